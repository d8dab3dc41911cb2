"""Keys that arrive in one burst, as they do over a slow link, take effect one after another.

Textual hands every key of a burst to the widget that had the focus before the first of them,
so the text typed after a key that opens a dialog would be lost, or run as commands. It also takes
esc and the key after it for one key with alt, so the dialog would stay open and swallow the rest.
"""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress

from textual._xterm_parser import XTermParser
from textual.app import App
from textual.dom import DOMNode
from textual.events import Event, Key

_PATIENCE = 0.05  # seconds between checks that a widget has not been removed meanwhile
_ESCAPE, _SEQUENCE_STARTS = "\x1b", "[O"
_PARAMETERS = re.compile(r"..[0-9;<=>?]{2}")
_textuals_keys = XTermParser._sequence_to_key_events


def keep_escape_apart() -> None:
    """Read esc and the key after it as two keys. Nothing in the workbench is bound to alt."""
    longest = ""  # what has followed the last esc, while it could still be a control sequence

    def keys(parser: XTermParser, sequence: str, alt: bool = False) -> Iterator[Key]:
        nonlocal longest
        longest = sequence if len(sequence) > 1 else longest
        if alt and not _PARAMETERS.match(longest):  # esc and [ were typed, and began no sequence
            sequence, alt = _ESCAPE + sequence, False
        elif len(sequence) != 2 or sequence[1] in _SEQUENCE_STARTS:
            yield from _textuals_keys(parser, sequence, alt)
            return
        for character in sequence:
            yield from _textuals_keys(parser, character, alt)

    XTermParser._sequence_to_key_events = keys  # type: ignore[method-assign, assignment]


class Typeahead:
    """A queue of keys. Each is delivered only when the one before has been fully handled."""

    def __init__(self, app: App, deliver: Callable[[Event], Awaitable[None]]) -> None:
        self._app, self._deliver = app, deliver
        self.waiting: asyncio.Queue[Event] = asyncio.Queue()
        self._free = asyncio.Event()
        self._free.set()

    def hold(self, held: bool) -> None:
        """Keys wait while what they would act on is about to move."""
        (self._free.clear if held else self._free.set)()

    async def run(self) -> None:
        app = self._app
        while True:
            event = await self.waiting.get()
            await self._free.wait()
            path = (app.focused or app.screen).ancestors_with_self
            app.call_later(self._deliver, event)
            for node in (app, *path):
                await _caught_up(node)
            await _caught_up(app.screen)  # a dialog that has just opened
            await _caught_up(app)
            self.waiting.task_done()


async def _caught_up(node: DOMNode) -> None:
    """Returns when `node` has handled every message that it has now."""
    reached = asyncio.Event()
    alive = node.call_later(reached.set)
    while alive and not reached.is_set():
        with suppress(TimeoutError):
            async with asyncio.timeout(_PATIENCE):
                await reached.wait()
        alive = node.is_running
