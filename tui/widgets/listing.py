"""Lists with a cursor."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rich.text import Text
from textual import events
from textual.binding import Binding
from textual.message import Message

from perceptui.tui.style import KEY, MUTED
from perceptui.tui.text import fit, safe
from perceptui.tui.widgets.canvas import Canvas

Cell = Text | str
_GAP = 2
_NARROWEST_CUT = 12


class CursorList(Canvas, can_focus=True):
    """Moves a cursor over `length` items, and keeps it in view. Arrows show where more lie."""

    BINDINGS = [
        Binding("up", "move(-1)", "up", show=False),
        Binding("down", "move(1)", "down", show=False),
        Binding("pageup", "page(-1)", "page up", show=False),
        Binding("pagedown", "page(1)", "page down", show=False),
        Binding("home", "move(-1_000_000_000)", "first", show=False),
        Binding("end", "move(1_000_000_000)", "last", show=False),
    ]

    @dataclass
    class Moved(Message):
        listing: "CursorList"

        @property
        def control(self) -> "CursorList":
            return self.listing

    cursor = 0
    length = 0
    always_points = False  # for a list whose cursor is moved from elsewhere
    _top = 0
    _arrows: Mapping[int, str] = {}  # by line

    def set_length(self, length: int) -> None:
        self.length = length
        self.cursor = max(min(self.cursor, length - 1), 0)
        self.redraw()

    def action_move(self, rows: int) -> None:
        self.cursor += rows
        self.set_length(self.length)
        self.post_message(self.Moved(self))

    def action_page(self, pages: int) -> None:
        self.action_move(pages * max(self.size.height - 2, 1))

    def on_mouse_scroll_down(self) -> None:
        self.action_move(1)

    def on_mouse_scroll_up(self) -> None:
        self.action_move(-1)

    def watch_has_focus(self, _has_focus: bool) -> None:
        super().watch_has_focus(_has_focus)
        self.redraw()

    def window(self, line: int, lines: int, height: int) -> range:
        """The lines to show, so that `line` is among them, and clear of those with an arrow."""
        edge = int(height > 2)
        top = max(min(self._top, line - edge), line + edge - height + 1)
        self._top = max(min(top, lines - height), 0)
        shown = range(self._top, min(self._top + height, lines))
        self._arrows = {shown.start: "↑"} if shown.start else {}
        self._arrows |= {shown.stop - 1: "↓"} if shown.stop < lines else {}
        return shown

    def pointer(self, index: int, line: int | None = None) -> Text:
        """The margin of an item. `line` is its place, where headings stand among the items."""
        if index != self.cursor or (not self.can_focus and not self.always_points):
            style = MUTED if self.app.has_class("-ascii") else KEY  # where it looks like the key v
            arrow = self._arrows.get(index if line is None else line)
            return Text.assemble((arrow, style), " ") if arrow else Text("  ")
        return Text("▸ ", KEY if self.has_focus else MUTED)


class Listing(CursorList):
    """Aligned columns under a header. Only the rows in view are read, so they may be lazy."""

    BINDINGS = [Binding("enter", "choose", "choose", show=False)]

    @dataclass
    class Chosen(Message):
        listing: "Listing"

        @property
        def control(self) -> "Listing":
            return self.listing

    _header: Sequence[str] = ()
    _rows: Sequence[Sequence[Cell]] = ()
    _right: Sequence[int] = ()
    _empty = ""

    def show(
        self,
        header: Sequence[str],
        rows: Sequence[Sequence[Cell]],
        *,
        right: Sequence[int] = (),
        empty: str = "",
    ) -> None:
        """`right` names the columns that are aligned to the right."""
        self._header, self._rows, self._right, self._empty = header, rows, right, empty
        self.set_length(len(rows))

    def action_choose(self) -> None:
        if self.length:
            self.post_message(self.Chosen(self))

    def on_click(self, event: events.Click) -> None:
        if offset := event.get_content_offset(self):
            self.action_move(self._top + offset.y - bool(self._header) - self.cursor)

    def draw(self, width: int, height: int) -> Sequence[Text]:
        if not self._rows:
            return self.centered(self._empty)
        shown = self.window(self.cursor, self.length, height - bool(self._header))
        most = width // (_GAP + 1)
        table = [
            [safe(cell) if isinstance(cell, str) else cell for cell in self._rows[index][:most]]
            for index in shown
        ]
        margins = [self.pointer(index) for index in shown]
        if self._header:
            table.insert(0, [safe(name, MUTED) for name in self._header[:most]])
            margins.insert(0, Text("  "))
        widths = _column_widths(table, width - 2)
        lines = []
        for margin, row in zip(margins, table, strict=True):
            cells = (
                fit(cell, room, right=column in self._right)
                for column, (cell, room) in enumerate(zip(row, widths, strict=False))
            )
            line = Text.assemble(margin, Text(" " * _GAP).join(cells))
            if margin.plain == "▸ " and self.has_focus:
                line.stylize("bold")
            lines.append(line)
        return lines


def _column_widths(table: list[list[Text]], room: int) -> list[int]:
    """Each column's widest cell. If they do not all fit, the last go, and the widest give way."""
    widths = [
        min(max(cell.cell_len for cell in cells), room) for cells in zip(*table, strict=False)
    ]
    while sum(min(width, _NARROWEST_CUT) + _GAP for width in widths) > room + _GAP and widths:
        widths.pop()
    while widths and sum(widths) + _GAP * (len(widths) - 1) > room:
        widths[widths.index(max(widths))] -= 1
    return widths
