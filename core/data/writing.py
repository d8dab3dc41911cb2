"""A table's own cells, and more columns beside them, as CSV or TSV."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby
from typing import BinaryIO

import numpy as np

from perceptui.core.data.cells import Cells, Coded, NumberCells, TextCells
from perceptui.core.data.names import unique_names
from perceptui.core.data.notation import format_rows
from perceptui.core.data.table import Table
from perceptui.core.files import spreadsheet_safe

_CHUNK_CELLS = 100_000
_SAMPLE, _COMBINATIONS = 10_000, 4096
_SIGNIFICANT_DIGITS = 7  # what a float32 holds
_NEEDS_CARE = re.compile(r"""[",\t\n\r]|^[-=+@]""")

Piece = Callable[[slice], Sequence[str] | np.ndarray]  # a part of each of some rows' lines


def write_csv(table: Table, extra: Mapping[str, np.ndarray | Coded], out: BinaryIO) -> None:
    """Write a table, then `extra` columns of numbers, booleans or text (fastest as `Coded`)."""
    # The new columns keep their names: a script that reads `prediction` must get ours.
    names = unique_names([*extra, *table.names])
    columns = [*table.columns.values(), *map(_as_cells, extra.values())]
    write_columns(dict(zip(names[len(extra) :] + names[: len(extra)], columns, strict=True)), out)


def write_columns(
    columns: Mapping[str, Cells], out: BinaryIO, separator: str = ",", header: bool = True
) -> None:
    if header:
        out.write((separator.join(_quoted(name, separator) for name in columns) + "\n").encode())
    cells = list(columns.values())
    pieces = list(_pieces(cells, separator))
    rows, step = len(cells[0]), max(_CHUNK_CELLS // len(cells), 1)
    for start in range(0, rows, step):
        lines = np.empty((min(step, rows - start), len(pieces)), object)
        for place, piece in enumerate(pieces):
            lines[:, place] = piece(slice(start, start + step))
        out.write("".join(lines.ravel().tolist()).encode())


def _pieces(columns: Sequence[Cells], separator: str) -> Iterator[Piece]:
    """A formatter for each run of like columns: a line of fewer pieces is joined faster."""
    for kind, group in groupby(enumerate(columns, 1), lambda pair: _number_kind(pair[1])):
        run = [(cells, separator if place < len(columns) else "\n") for place, cells in group]
        if kind:
            numbers = [cells.values for cells, _ in run if isinstance(cells, NumberCells)]
            yield partial(_number_lines, numbers, separator, run[-1][1])
            continue
        for codes, texts in _merged(_finished(cells, separator, end) for cells, end in run):
            yield partial(_text_lines, codes, np.array(texts, object))


def _number_kind(cells: Cells) -> str | None:
    """The dtype kind of a column to format cell by cell; None for text or for repeating numbers."""
    if not isinstance(cells, NumberCells):
        return None
    sample = np.sort(cells.values[:: len(cells) // _SAMPLE + 1])
    repeats = len(cells) > 10 * _SAMPLE and 2 * np.count_nonzero(np.diff(sample)) < len(sample)
    return None if repeats else cells.values.dtype.kind


def _number_lines(columns: list[np.ndarray], separator: str, end: str, rows: slice) -> list[str]:
    return format_rows(np.array([values[rows] for values in columns]).T, separator, end)


def _text_lines(codes: np.ndarray, texts: np.ndarray, rows: slice) -> np.ndarray:
    return texts.take(codes[rows])


def _finished(cells: Cells, separator: str, end: str) -> Coded:
    codes, texts = cells.written
    commas = isinstance(cells, TextCells) and cells.decimal == ","
    if commas and cells.numeric and any("," in text for text in texts):
        codes, texts = cells.labels  # with decimal points, as the other columns have
    return Coded(codes, [_quoted(text, separator) + end for text in texts])


def _merged(columns: Iterable[Coded]) -> list[Coded]:
    """Neighbouring columns as one, as long as their texts have few combinations."""
    merged: list[Coded] = []
    for codes, texts in columns:
        if merged and len(merged[-1].texts) * len(texts) <= min(_COMBINATIONS, len(codes) // 10):
            left = merged.pop()
            codes = left.codes.astype(np.int16) * len(texts) + codes.astype(np.int16)
            texts = [before + after for before in left.texts for after in texts]
        merged.append(Coded(codes, texts))
    return merged


def _quoted(text: str, separator: str) -> str:
    if not _NEEDS_CARE.search(text):
        return text
    text = spreadsheet_safe(text)
    if any(special in text for special in (separator, '"', "\n", "\r")):
        return '"' + text.replace('"', '""') + '"'
    return text


def _as_cells(values: np.ndarray | Coded) -> Cells:
    if isinstance(values, Coded):
        return TextCells(*values)
    if values.dtype.kind == "b":
        return TextCells(values.view(np.uint8), ["false", "true"])
    if values.dtype.kind in "iu":
        return NumberCells(values)
    if values.dtype.kind == "f":
        return NumberCells(_rounded(values.astype(np.float64)))
    return TextCells.of(values)


def _rounded(values: np.ndarray) -> np.ndarray:
    """Without the noise digits that a float32 gains as a float64."""
    with np.errstate(divide="ignore", invalid="ignore"):
        places = np.nan_to_num(_SIGNIFICANT_DIGITS - 1 - np.floor(np.log10(np.abs(values))))
    factor = (10.0 ** np.arange(13)).take(places.clip(0, 12).astype(np.intp))
    return np.round(values * factor) / factor + 0
