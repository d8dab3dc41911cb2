"""The monitor's text: what the board and the PC have said, and a line to send."""

from collections.abc import Sequence

from rich.text import Text
from textual.binding import Binding
from textual.widgets import Input

from perceptui.core.device.transcript import NOTE, SENT, Line, clock
from perceptui.core.errors import PerceptuiError
from perceptui.tui.keys import Key
from perceptui.tui.style import ACCENT, MUTED
from perceptui.tui.text import printable
from perceptui.tui.widgets.canvas import Canvas


class Console(Canvas):
    """Follows the newest lines. Paused, it keeps the lines that it had, and scrolls over them."""

    timestamps = False
    as_hex = False
    _lines: Sequence[Line] = ()
    _back: int | None = None  # while paused, how many lines lie below the view
    _found: int | None = None  # the line of the search's last match
    _query = ""
    _pan = 0

    @property
    def paused(self) -> bool:
        return self._back is not None

    @property
    def position(self) -> str:
        return f"line {len(self._lines) - (self._back or 0):,} of {len(self._lines):,}"

    def follow(self, lines: Sequence[Line]) -> None:
        if not self.paused:
            self._lines = lines
            self.redraw()

    def resume(self) -> None:
        self._back = self._found = None

    def scroll_back(self, lines: int) -> None:
        """Scrolling pauses, or the lines would run away."""
        rows = 1 if self.as_hex else self.size.height
        self._back = max(min((self._back or 0) + lines, len(self._lines) - rows), 0)
        self.redraw()

    def pan(self, cells: int) -> None:
        self._pan = max(self._pan + cells, 0)
        self.redraw()

    def search(self, query: str) -> None:
        """Show the newest line that has `query`, in any case."""
        self._query, self._found = query, None
        if query:
            self.find_next(-1)
        self.redraw()

    def find_next(self, direction: int) -> None:
        if not self._query:
            raise PerceptuiError(f"Press {Key.FIND} to search first.")
        count, wanted = len(self._lines), self._query.casefold()
        start = count if self._found is None else self._found
        for step in range(1, count + 1):
            at = (start + step * direction) % count
            if wanted in self._searched(self._lines[at]).casefold():
                self._found, self._back = at, 0
                self.scroll_back(count - 1 - at - (0 if self.as_hex else self.size.height // 2))
                return
        raise PerceptuiError(f"'{self._query}' is not in the last {count:,} lines.")

    def _searched(self, line: Line) -> str:
        return f"{line.text} {line.raw.hex(' ')}" if self.as_hex else line.text

    def draw(self, width: int, height: int) -> Sequence[Text]:
        if not self._lines:
            return self.centered("What the board prints appears here.")
        rows: list[Text] = []
        for at in reversed(range(len(self._lines) - (self._back or 0))):
            rows[:0] = self._rows(self._lines[at], at == self._found, width)
            if len(rows) >= height:
                break
        return rows[-height:]

    def _rows(self, line: Line, found: bool, width: int) -> list[Text]:
        margin = f"{clock(line.time)} " * self.timestamps + {SENT: "> ", NOTE: "-- "}.get(
            line.direction, ""
        )
        room = width - len(margin)
        if self.as_hex and line.direction != NOTE:
            parts = _hex_rows(line.raw, room)
        else:
            parts = [printable(line.text.expandtabs(4))[self._pan : self._pan + room]]
        style = {SENT: ACCENT, NOTE: MUTED}.get(line.direction, "")
        rows = []
        for part in parts:
            text = Text(part, style)
            if self._query:
                look = "bold reverse" if found else "bold underline"
                text.highlight_words([self._query], look, case_sensitive=False)
            rows.append(Text.assemble((margin, MUTED), text))
            margin = " " * len(margin)
        return rows


def _hex_rows(raw: bytes, width: int) -> list[str]:
    across = max((width - 1) // 16, 1) * 4  # each byte takes three cells, and one as a character
    pieces = (raw[at : at + across] for at in range(0, len(raw), across))
    return [
        f"{piece.hex(' '):<{3 * across}} "
        + "".join(chr(b) if 32 <= b < 127 else "." for b in piece)
        for piece in pieces
    ]


class SendLine(Input):
    """Remembers what was sent."""

    HELP = "Type a line for the board. Up and down bring back earlier ones."
    BINDINGS = [
        Binding("enter", "submit", "send"),
        Binding("up", "recall(-1)", "earlier"),
        Binding("down", "recall(1)", "later"),
        Binding("escape", "leave", "leave"),
    ]

    def __init__(self) -> None:
        super().__init__(placeholder="enter: type a line", compact=True, select_on_focus=False)
        self.cursor_blink = False
        self._sent: list[str] = []
        self._recalled = 0

    def take(self) -> str:
        """The typed line, which now joins the history."""
        line, self.value = self.value, ""
        if line and self._sent[-1:] != [line]:
            self._sent.append(line)
        self._recalled = len(self._sent)
        return line

    def action_recall(self, step: int) -> None:
        self._recalled = min(max(self._recalled + step, 0), len(self._sent))
        self.value = [*self._sent, ""][self._recalled]
        self.cursor_position = len(self.value)

    def action_leave(self) -> None:
        self.screen.focus_previous()
