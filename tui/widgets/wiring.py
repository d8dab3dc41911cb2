"""Neurons in columns and the wires between them, drawn in braille dots or in characters."""

from collections.abc import Sequence
from itertools import chain, groupby, repeat

import numpy as np
from rich.style import StyleType
from rich.text import Text

from perceptui.core.net.unit_names import Unit, Wire
from perceptui.tui.text import fit

_BRAILLE_BLANK = 0x2800
_BRAILLE_DOTS = np.array([[1, 8], [2, 16], [4, 32], [64, 128]])  # [row, column] of a cell
_SHORTEST_WIRE = 5
_LONGEST_WIRE = 44
_WIDEST_SPACING = 12
_LONGEST_NAME = 24


class Wiring:
    """A drawing of neurons in columns, to which wires are added one by one.

    `chips[level][position]` is the text of each neuron. Later wires cover earlier ones.
    """

    def __init__(
        self,
        chips: Sequence[Sequence[Text]],
        names: tuple[Sequence[str], Sequence[str]],
        width: int,
        height: int,
    ) -> None:
        """`names` are those of the first and the last column."""
        self._chips, self._names, self._size = chips, names, (width, height)
        self._chip_widths = [max(chip.cell_len for chip in level) for level in chips]
        gaps, room = len(chips) - 1, width - sum(self._chip_widths)
        before, after = (
            min(max((Text(name).cell_len + 1 for name in side), default=0), _LONGEST_NAME)
            for side in names
        )
        spare = max(room - gaps * _SHORTEST_WIRE - (room - gaps * _SHORTEST_WIRE) // 4, 0)
        left = min(before, max(spare // 2, spare - after))
        self._margins = left, min(after, spare - left)
        self._gap = min((room - sum(self._margins)) // gaps, _LONGEST_WIRE)
        self.fits = self._gap >= _SHORTEST_WIRE and max(map(len, chips)) <= height
        shape = gaps, height, max(self._gap, 0)
        self._dots = np.zeros(shape, int)
        self._pen_at = np.zeros(shape, int)
        self._pens: list[tuple[str, StyleType]] = [(" ", "")]

    def connect(self, wire: Wire, style: StyleType, thickness: int = 1, glyph: str = "") -> None:
        """A line of braille dots, or of `glyph` where one is given."""
        start, end = (4 * self._line(unit) + 2 for unit in wire)
        steps = 2 * self._gap if glyph else max(2 * self._gap, abs(end - start) + 1)
        xs = np.linspace(0, 2 * self._gap - 1, steps).round().astype(int)
        middle = np.linspace(start, end, steps).round().astype(int)
        if glyph:
            xs, middle = xs[::2], middle[::2]
        self._pens.append((glyph, style))
        for offset in (0, -1, 1)[: 1 if glyph else thickness]:
            ys = middle + offset
            cells = wire.start.level, ys // 4, xs // 2
            np.bitwise_or.at(self._dots, cells, _BRAILLE_DOTS[ys % 4, xs % 2])
            self._pen_at[cells] = len(self._pens) - 1

    def lines(self) -> list[Text]:
        last = len(self._chips) - 1
        columns = [self._named_column(0, self._names[0], self._margins[0])]
        for level in range(last):
            if level:
                columns.append(self._column(level, self._chips[level], self._chip_widths[level]))
            columns.append([self._wires(level, y) for y in range(self._size[1])])
        columns.append(self._named_column(last, self._names[1], self._margins[1]))
        return [Text.assemble(" " * self._indent, *parts) for parts in zip(*columns, strict=True)]

    def caption(self, words: Sequence[str], style: StyleType) -> Text:
        """A word under each column of neurons."""
        line, x = "", self._indent + self._margins[0]
        cramped = len(" ".join(words)) > self._size[0] - x
        for word, chip in zip(words, self._chip_widths, strict=True):
            word = word[: self._gap + chip - 1] if cramped else word
            line = line.ljust(max(x + (chip - len(word) + 1) // 2, len(line) + bool(line))) + word
            x += chip + self._gap
        return Text(line, style)

    @property
    def _indent(self) -> int:
        used = sum(self._margins) + sum(self._chip_widths) + self._gap * len(self._dots)
        return (self._size[0] - used) // 2

    def _column(self, level: int, cells: Sequence[Text | str], width: int) -> list[Text]:
        by_line = {self._line(Unit(level, at)): cell for at, cell in enumerate(cells)}
        return [fit(by_line.get(y, ""), width) for y in range(self._size[1])]

    def _named_column(self, level: int, names: Sequence[str], margin: int) -> list[Text]:
        """Names too long for the margin go above their neurons, if those lines are free."""
        width, first = margin + self._chip_widths[level], level == 0
        places = [self._line(Unit(level, at)) for at in range(len(self._chips[level]))]
        cramped = any(Text(name).cell_len >= margin for name in names)
        above = cramped and all(y and y - 1 not in places for y in places)
        cells: dict[int, Text | str] = {}
        for y, chip, name in zip(
            places, self._chips[level], chain(names, repeat("")), strict=False
        ):
            beside = "" if above else name
            if above:
                cells[y - 1] = name
            if first:
                cells[y] = fit(beside, margin - 1, right=True) + Text(" " * bool(margin)) + chip
            else:
                cells[y] = Text.assemble(chip, fit(f" {beside}", margin))
        return [fit(cells.get(y, ""), width, right=first) for y in range(self._size[1])]

    def _line(self, unit: Unit) -> int:
        height, count = self._size[1], len(self._chips[unit.level])
        spacing = min((height - 1) // max(count - 1, 1), _WIDEST_SPACING)
        if count < max(map(len, self._chips)):  # a narrower layer sits inside its neighbours
            spacing = min(spacing, max(height // count, 1))
        return (height - 1 - spacing * (count - 1)) // 2 + spacing * unit.position

    def _wires(self, level: int, y: int) -> Text:
        text = Text()
        cells = zip(self._pen_at[level, y].tolist(), self._dots[level, y].tolist(), strict=True)
        for pen, run in groupby(cells, key=lambda cell: cell[0]):
            glyph, style = self._pens[pen]
            text.append("".join(glyph or chr(_BRAILLE_BLANK + dots) for _, dots in run), style)
        return text
