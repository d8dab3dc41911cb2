"""Traces in braille dots, two across and four up in each cell."""

from itertools import groupby

import numpy as np
from rich.text import Text

Range = tuple[float, float]

_BITS = np.array([[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]])
_UPPER, _LOWER = int(_BITS[:2].sum()), int(_BITS[2:].sum())
_BRAILLE = [" ", *(chr(0x2800 + code) for code in range(1, 256))]
_PLAIN = [" '.:"[bool(code & _UPPER) + 2 * bool(code & _LOWER)] for code in range(256)]


class Dots:
    """A small picture with no axes, for where a `Plot` would be too large or too slow.

    A cell has one colour: that of the last trace through it.
    """

    def __init__(self, width: int, height: int) -> None:
        self.width, self.height = max(width, 1), max(height, 1)
        self._codes = np.zeros((self.height, self.width), np.intp)
        self._colours = np.zeros_like(self._codes)
        self._styles = [""]

    def trace(self, values: np.ndarray, along: Range, up: Range, style: str) -> None:
        """Join evenly spaced `values`. The first and last lie `along` the width, from 0 to 1."""
        columns, rows = 2 * self.width, 4 * self.height
        places = np.linspace(*along, len(values)) * columns
        known = np.isfinite(values)
        places, values = places[known], values[known]
        if not len(values):
            return
        edges = np.arange(max(np.ceil(places[0]), 0), min(places[-1], columns) + 1e-9)
        # A column has its own values, and those at which the line comes in and goes out.
        crossings = np.interp(edges, places, values)
        at = np.floor(np.concatenate([places, edges, edges - 1])).astype(np.intp)
        shares = (np.concatenate([values, crossings, crossings]) - up[0]) / (up[1] - up[0] or 1)
        # An odd number of levels keeps noise around the middle on one of them.
        depths = np.rint((1 - shares.clip(0, 1)) * (rows - 2)).astype(np.intp)
        inside = (at >= 0) & (at < columns)
        top, bottom = np.full(columns, rows), np.full(columns, -1)
        np.minimum.at(top, at[inside], depths[inside])
        np.maximum.at(bottom, at[inside], depths[inside])
        depth = np.arange(rows)[:, None]
        dots = ((depth >= top) & (depth <= bottom)).reshape(self.height, 4, self.width, 2)
        codes = (dots * _BITS[:, None, :]).sum(axis=(1, 3))
        if style not in self._styles:
            self._styles.append(style)
        self._codes |= codes
        self._colours[codes > 0] = self._styles.index(style)

    def lines(self, plain: bool, outside: tuple[int, int, str] | None = None) -> list[Text]:
        """`plain` is in ASCII. The cells `outside` from one column up to another get that style."""
        glyphs, colours, styles = _PLAIN if plain else _BRAILLE, self._colours.copy(), self._styles
        if outside:
            first, end, style = outside
            styles = [*styles, style]
            colours[:, :first] = colours[:, end:] = len(styles) - 1
        lines = []
        for codes, row in zip(self._codes.tolist(), colours.tolist(), strict=True):
            line = Text()
            for colour, run in groupby(zip(row, codes, strict=True), key=lambda cell: cell[0]):
                line.append("".join(glyphs[code] for _, code in run), styles[colour])
            lines.append(line)
        return lines
