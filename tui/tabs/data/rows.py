"""The same rows twice, side by side: as the file has them, and as the network gets them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from rich.cells import cell_len
from rich.text import Text

from perceptui.core.data.dataset import Dataset
from perceptui.core.data.encoder import Column, NumberColumn, is_one_hot
from perceptui.core.data.summary import network_values, normalized
from perceptui.core.data.table import Table, raw_values
from perceptui.tui.style import ACCENT, GOOD, MUTED, WARN
from perceptui.tui.tabs.base import View
from perceptui.tui.tabs.data.sheet import Entry, Sheet, features_of
from perceptui.tui.text import fit, number, printable
from perceptui.tui.widgets.listing import CursorList

_WIDEST_CELL = 14
_MOST_SPELLED_OUT = 6  # one-hot inputs
_GAP = 2


class _Strip(NamedTuple):
    """One column's header and cells."""

    texts: list[str]
    style: str
    selected: bool

    @property
    def width(self) -> int:
        header, *cells = (cell_len(printable(text)) for text in self.texts)
        return min(max(min(header, 10), *cells, 1), _WIDEST_CELL)

    def cell(self, line: int, width: int) -> Text:
        text = fit(self.texts[line], width, right=cell_len(self.texts[line]) <= width)
        if line:
            text.stylize(self.style)
        else:
            text.stylize("bold reverse" if self.selected else MUTED)
        return text


class RowsView(CursorList, View):
    NAME, TITLE = "rows", "The rows, raw and normalized"
    HELP = (
        "On the left, rows as the file has them; on the right, what the network gets. A row "
        "marked held is held back, and one marked out is not used. Left and right change column. "
        "With motion, each row is the features of a window, which starts at that line."
    )

    def __init__(self, sheet: Sheet) -> None:
        super().__init__(classes="panel")
        self._sheet = sheet
        self._first = 0  # the leftmost column in view
        self._uses: tuple[Dataset | None, np.ndarray] = None, np.zeros(0)

    def draw(self, width: int, height: int) -> Sequence[Text]:
        table = self._sheet.rows
        if table is None or height < 2:
            return []
        shown = self.window(self.cursor, self.length, height - 1)
        rows = np.arange(shown.start, shown.stop)
        places = _Strip(["line", *map(str, table.lines[rows])], MUTED, False)
        uses = _Strip(["", *self._use_of(rows)], MUTED, False)
        room = width - 2 - (places.width + 1) - (uses.width + 1) - 2
        pairs = self._columns_in_view(table, rows, room)
        left = [(raw, raw.width) for raw, _ in pairs]
        right = [(scaled, scaled.width) for _, scaled in pairs if scaled]
        lines = []
        for line, margin in enumerate([Text("  "), *map(self.pointer, shown)]):
            parts = [
                margin,
                places.cell(line, places.width),
                Text(" "),
                uses.cell(line, uses.width),
            ]
            for strip, cells in left:
                parts += [Text(" " * _GAP), strip.cell(line, cells)]
            parts.append(Text("  → " if line else "    ", MUTED))
            for strip, cells in right:
                parts += [strip.cell(line, cells), Text(" " * _GAP)]
            lines.append(Text.assemble(*parts))
        return lines

    def _columns_in_view(
        self, table: Table, rows: np.ndarray, room: int
    ) -> list[tuple[_Strip, _Strip | None]]:
        """As many as fit, scrolled as little as it takes to show the selected one."""
        entries, selected = self._shown_entries()

        def fitting(positions: range) -> Iterator[tuple[_Strip, _Strip | None]]:
            used = 0
            for at in positions:
                pair = _strips(table, entries[at], rows, at == selected)
                used += sum(strip.width + _GAP for strip in pair if strip)
                if used > room and at != positions[0]:
                    return
                yield pair

        reach = len(list(fitting(range(selected, -1, -1))))
        self._first = max(min(self._first, selected), selected - reach + 1)
        return list(fitting(range(self._first, len(entries))))

    def _shown_entries(self) -> tuple[list[Entry], int]:
        """And the selected one. With motion, a channel's first feature stands for it."""
        sheet, entry = self._sheet, self._sheet.entry
        if not sheet.windows:
            return sheet.entries, sheet.selected
        entries = sorted(
            (it for it in sheet.entries if it.fitted), key=lambda it: not it.is_feature
        )
        wanted = [entry] if entry.fitted else features_of(entry.name, entries)
        return entries, entries.index(wanted[0]) if wanted else 0

    def _use_of(self, rows: np.ndarray) -> list[str]:
        dataset = self._sheet.dataset
        if dataset is None:
            return [""] * len(rows)
        if windows := self._sheet.windows:
            return ["held" if held else "    " for held in windows.held_back[rows]]
        if self._uses[0] is not dataset:
            uses = np.zeros(dataset.table.rows, np.int8)
            uses[dataset.train.table_rows], uses[dataset.test.table_rows] = 1, 2
            self._uses = dataset, uses
        return [("out ", "    ", "held")[use] for use in self._uses[1][rows]]


def _strips(
    table: Table, entry: Entry, rows: np.ndarray, selected: bool
) -> tuple[_Strip, _Strip | None]:
    cells = table.columns[entry.name]
    style = {"target": WARN, "ignore": MUTED}.get(entry.role or "")
    texts = cells.texts(rows)
    if entry.kind == "number":  # cutting a long number short could hide its exponent
        pairs = zip(texts, cells.numbers[rows], strict=True)
        texts = [number(x, 7) if len(text) > _WIDEST_CELL and x == x else text for text, x in pairs]
    raw = _Strip([entry.name, *texts], style or ACCENT, selected)
    if entry.fitted is None:
        return raw, None
    values = network_texts(entry.fitted, raw_values(cells, entry.fitted, rows))
    return raw, _Strip([entry.name, *values], style or GOOD, selected)


def network_texts(column: Column, raw: np.ndarray) -> list[str]:
    """What the network gets for each raw value."""
    values = network_values(column, raw)
    if isinstance(column, NumberColumn) and (ramps := column.ramps):  # how many of them are up
        return [
            " ".join([f"{up:z.2f} of {ramps}", *(f"{flag:.0f}" for flag in row[ramps:])])
            for up, row in zip(normalized(column, raw), values, strict=True)
        ]
    if not is_one_hot(column):
        return [" ".join([_short(row[0]), *(f"{flag:.0f}" for flag in row[1:])]) for row in values]
    if column.width <= _MOST_SPELLED_OUT:
        return [" ".join(f"{value:.0f}" for value in row) for row in values]
    return [f"{row.argmax() + 1 if row.any() else 'none'} of {len(row)}" for row in values]


def _short(value: float) -> str:
    return f"{value:z.2f}" if abs(value) < 100 else number(value)
