"""Parses a small table with numpy, in less time than it takes to import pandas."""

import re
from collections.abc import Sequence

import numpy as np

from perceptui.core.data.cells import Cells, NumberCells, TextCells
from perceptui.core.data.notation import MISSING

_MOST_BYTES = 1 << 22
_EXACT = 2**53  # a float64 holds every whole number below this
_MINUS_ZERO = re.compile(rb"-0+(?![.0-9])")  # pandas reads it as 0 among whole numbers


def parse_small(body: bytes, separator: str, numbers: Sequence[bool]) -> list[Cells] | None:
    """The cells as pandas would give them, given a flag for each column of plain `numbers`.

    One more column holds whatever a line has too many. None if the table needs pandas.
    """
    if len(body) > _MOST_BYTES or b'"' in body or _MINUS_ZERO.search(body) or not body.strip():
        return None
    lines, width = body.decode().removesuffix("\n").split("\n"), len(numbers)
    if columns := _parsed(lines, separator, numbers):
        cells = [*map(_cells, columns, numbers), TextCells(np.zeros(len(lines), np.int8), [""])]
    else:
        padded = [line + separator * width for line in lines]
        texts = np.loadtxt(
            padded, object, comments=None, delimiter=separator, usecols=range(width + 1), ndmin=2
        )
        cells = list(map(_cells, texts.T, [*numbers, False]))
    large = any(isinstance(it, NumberCells) and (abs(it.values) >= _EXACT).any() for it in cells)
    return None if large else cells


def _parsed(lines: list[str], separator: str, numbers: Sequence[bool]) -> list[np.ndarray] | None:
    """Numbers or strings, missing for an empty line. None if another line does not fit them."""
    filled = np.fromiter(map(bool, lines), bool, len(lines))
    fields = np.dtype([("", np.float64 if number else object) for number in numbers])
    columns = [np.full(len(lines), np.nan if it else "", float if it else object) for it in numbers]
    if not filled.any():
        return columns
    try:
        rows = np.loadtxt(lines, fields, comments=None, delimiter=separator, ndmin=1)
    except ValueError:
        return None
    for column, name, number in zip(columns, fields.names or (), numbers, strict=True):
        if number and np.isnan(rows[name]).any():  # only some spellings of NaN are a missing value
            return None
        column[filled] = rows[name]
    return columns


def _cells(values: np.ndarray, number: bool) -> Cells:
    if values.dtype != object:
        return NumberCells(values)
    codes, texts = TextCells.of(values).written
    texts = [text.lstrip(" ") for text in texts]
    if number:
        texts = ["" if text in MISSING else text for text in texts]
        if parsed := _parsed(texts, '"', [True]):
            return NumberCells(parsed[0][codes])
    merged = TextCells.of(texts).written
    return TextCells(merged.codes[codes], merged.texts)
