"""A Textual app that suits a slow link and a plain terminal."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress

from rich.console import RenderableType
from textual._compositor import ChopsUpdate, LayoutUpdate
from textual.app import App
from textual.binding import Binding
from textual.driver import Driver
from textual.filter import LineFilter
from textual.screen import Screen
from textual.strip import Strip

from perceptui.tui.terminal.ascii import AsciiFilter, terminal_needs_ascii
from perceptui.tui.terminal.painter import Painter
from perceptui.tui.terminal.typeahead import Typeahead, keep_escape_apart

_ARROWS = ("up", "down", "left", "right")
# Reports of mouse motion and of focus. After a dropped link they would go on, into the shell.
_UNASKED_REPORTS = ("\x1b[?1003h", "\x1b[?1004h")


class TerminalApp(App[None]):
    """Joins this package's parts to Textual, so that the workbench needs only its public names.

    Output goes through the `painter`, which sends only what has changed, and in ASCII mode through
    a filter. Keys that are put in the `typeahead` queue are delivered one at a time.
    """

    def __init__(self, ascii_only: bool | None) -> None:
        super().__init__()
        self.ascii_only = terminal_needs_ascii() if ascii_only is None else ascii_only
        keep_escape_apart()
        self.typeahead = Typeahead(self, super().on_event)
        self.painter = Painter(None if self.no_color else self.console.color_system)
        self._own_filters = [AsciiFilter()] if self.ascii_only else []
        self._event_loop: asyncio.AbstractEventLoop | None = None

    def on_load(self) -> None:
        self._event_loop = asyncio.get_running_loop()

    def call_soon(self, callback: Callable[[], object]) -> None:
        """Run `callback` on the UI's thread, unless the app is closing.

        Unlike `call_from_thread` it never waits, since a stalled link can block that thread.
        """

        def unless_closing() -> None:
            if self.is_running and not self._exit:
                callback()

        if self._event_loop:
            with suppress(RuntimeError):  # the loop has closed
                self._event_loop.call_soon_threadsafe(self.call_later, unless_closing)

    def screen_lines(self) -> list[Strip]:
        """What the screen shows now."""
        return self.screen._compositor.render_strips()

    def get_key_display(self, binding: Binding) -> str:
        if self.ascii_only and binding.key in _ARROWS and not binding.key_display:
            return binding.key  # ^ v < > are other keys
        return super().get_key_display(binding)

    def get_driver_class(self) -> type[Driver]:
        class QuietDriver(super().get_driver_class()):  # type: ignore[misc]
            def write(self, data: str) -> None:
                if data not in _UNASKED_REPORTS:
                    super().write(data)

        return QuietDriver

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [*super().get_line_filters(), *self._own_filters]

    def _display(self, screen: Screen, renderable: RenderableType | None) -> None:
        if isinstance(renderable, LayoutUpdate | ChopsUpdate) and not self._batch_count:
            renderable = self.painter.paint(renderable)  # type: ignore[assignment]
        super()._display(screen, renderable)
