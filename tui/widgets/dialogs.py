"""Small questions, asked over the current tab."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.containers import Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Input

from perceptui.core.errors import PerceptuiError
from perceptui.core.files import real_path, user_path
from perceptui.core.outputs import Writer
from perceptui.tui.bindings import bind
from perceptui.tui.keys import Key
from perceptui.tui.style import BAD, MUTED
from perceptui.tui.text import paragraphs, printable, safe
from perceptui.tui.widgets.canvas import Lines
from perceptui.tui.widgets.footer import KeyBar
from perceptui.tui.widgets.listing import Listing
from perceptui.tui.widgets.message import MessageBar

_SECONDS_TO_READ_A_PATH = 12


class Dialog(ModalScreen[None]):
    """A titled box around `compose_body`, with room for an error and a line of keys."""

    DEFAULT_CSS = """
    Dialog { align: center middle; background: $background 70%; }
    Dialog > #box {
        width: 68; max-width: 100%; height: auto; max-height: 100%; padding: 0 1;
        background: $background; border: round $border; border-title-style: bold;
    }
    Dialog Lines { height: auto; }
    Dialog VerticalScroll { height: auto; max-height: 100%; }
    Dialog VerticalScroll > Lines { padding-right: 1; }
    Dialog > MessageBar { dock: bottom; margin-bottom: 1; }
    Dialog KeyBar { dock: bottom; height: 2; background: $background; padding: 1 0 0 0; }
    """
    BINDINGS = [Binding("escape", "close", "close")]

    def __init__(self, title: str) -> None:
        super().__init__()
        self._title = title
        self._error = Lines()
        self._finished = False

    def compose(self) -> ComposeResult:
        with Vertical(id="box") as box:
            box.border_title = safe(self._title)
            yield from self.compose_body()
            yield self._error
            yield KeyBar()
        yield MessageBar()

    def compose_body(self) -> Iterable[Widget]:
        return ()

    def action_close(self) -> None:
        if self.is_active:
            self.dismiss()

    def complain(self, message: str) -> None:
        self._error.show([paragraphs(message, BAD)] if message else [])

    def finish(self, accept: Callable[[], object]) -> None:
        """Close once `accept` has run. If it refuses, stay open and say why."""
        if not self.is_active:
            return
        try:
            accept()
        except PerceptuiError as error:
            self.complain(str(error))
        else:
            self._finished, self.query_one("#box").visible = True, False
            self.action_close()

    def on_screen_resume(self) -> None:
        """`accept` may have opened the next question over this one, so that it could not close."""
        if self._finished:
            self.action_close()


def _message(text: Text) -> Lines:
    lines = Lines()
    lines.show([text] if text else [])
    return lines


def text_field(value: str = "", placeholder: str = "") -> Input:
    """A one-line input with a steady cursor, since a blinking one never stops writing."""
    field = Input(printable(value), placeholder, compact=True)
    field.cursor_blink = False
    return field


class Prompt(Dialog):
    """Asks for a line of text."""

    BINDINGS = [Binding("enter", "submit", "ok", priority=True)]

    def __init__(
        self, title: str, accept: Callable[[str], object], value: str = "", hint: str = ""
    ) -> None:
        super().__init__(title)
        self._accept, self._value, self._hint = accept, value, hint

    def compose_body(self) -> Iterable[Widget]:
        yield _message(paragraphs(self._hint, MUTED))
        yield text_field(self._value)

    def action_submit(self) -> None:
        self.finish(lambda: self._accept(self.query_one(Input).value.strip()))


class Choose(Dialog):
    """Asks for one of `choices`, which maps what is shown to what `accept` gets."""

    DEFAULT_CSS = "Choose Listing { max-height: 65vh; }"
    BINDINGS = [Binding("enter", "choose", "choose", priority=True)]

    def __init__(
        self,
        title: str,
        choices: Mapping[str, Any],
        accept: Callable[[Any], object],
        current: object = None,
    ) -> None:
        super().__init__(title)
        self._values, self._accept = list(choices.values()), accept
        self._listing = Listing()
        self._listing.styles.height = max(len(choices), 1)
        self._listing.cursor = self._values.index(current) if current in self._values else 0
        self._listing.show((), [[label] for label in choices], empty="Nothing to choose from.")

    def compose_body(self) -> Iterable[Widget]:
        yield self._listing

    def action_choose(self) -> None:
        if self._values:
            self.finish(lambda: self._accept(self._values[self._listing.cursor]))


class Confirm(Dialog):
    """Asks yes or no."""

    BINDINGS = [Binding("y", "yes", "yes"), Binding("n", "close", "no")]

    def __init__(
        self, question: str, accept: Callable[[], object], title: str = "Are you sure?"
    ) -> None:
        super().__init__(title)
        self._question, self._accept = question, accept

    def compose_body(self) -> Iterable[Widget]:
        yield _message(paragraphs(self._question))

    def action_yes(self) -> None:
        self.finish(self._accept)


class Notice(Dialog):
    """Shows text that may be longer than the screen."""

    BINDINGS = [bind(Key.QUIT, "close", show=False, also="enter")]

    def __init__(self, title: str, text: Text | str) -> None:
        super().__init__(title)
        self._text = paragraphs(text) if isinstance(text, str) else text

    def compose_body(self) -> Iterable[Widget]:
        yield VerticalScroll(_message(self._text))

    def on_resize(self) -> None:
        self.call_after_refresh(self._offer_scrolling)

    def _offer_scrolling(self) -> None:
        more = self.query_one(VerticalScroll).max_scroll_y
        self.query_one("#box").border_subtitle = "arrows scroll" if more else ""


def ask_to_save(
    app: App, title: str, default: Path, writer: Writer, write: Callable[[Path, Writer], object]
) -> None:
    """Ask where to save, and ask again before replacing a file."""

    def save(path: Path) -> None:
        write(path, writer)
        if writer.kept:
            app.notify(f"Saved {path}\n{writer.kept[-1]}", timeout=_SECONDS_TO_READ_A_PATH)
        else:
            app.notify(f"Saved {path}")

    def accept(name: str) -> None:
        path = typed_path(name)
        writer.check(path)
        if real_path(path).exists():
            question = f"{path} already exists. Replace it? The workspace keeps a copy."
            app.push_screen(Confirm(question, lambda: save(path)))
        else:
            save(path)

    app.push_screen(Prompt(title, accept, str(default)))


def typed_path(name: str) -> Path:
    """A path as a person types it, with `~` for their home folder."""
    path = user_path(name)
    if not path.name:
        raise PerceptuiError("Type a file name.")
    return path
