"""A table's own cells, and more columns beside them, as CSV or TSV."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, groupby, islice, takewhile, zip_longest
from typing import BinaryIO

import numpy as np

from perceptui.core.data.cells import Cells, Coded, NumberCells, TextCells
from perceptui.core.data.names import unique_names
from perceptui.core.data.notation import format_rows, is_number
from perceptui.core.data.table import Table
from perceptui.core.files import spreadsheet_safe
from perceptui.core.wording import printable

_CHUNK_CELLS = 100_000
_SAMPLE, _COMBINATIONS = 10_000, 4096
_SIGNIFICANT_DIGITS = 7  # what a float32 holds
_NEEDS_CARE = re.compile(r"""[",\t\n\r]|^[-=+@]""")
_POWERS = np.array([float(10**n) for n in range(23)])  # all that a float64 holds exactly
_SPELLED = "as the file spells it"

# A part of each of some rows' lines. It is asked for the rows in order, and for each only once.
Piece = Callable[[slice], Sequence[str] | np.ndarray]


def write_csv(table: Table, extra: Mapping[str, np.ndarray | Coded], out: BinaryIO) -> None:
    """Write a table as its files have it, then `extra` columns of numbers, booleans or text."""
    # The new columns keep their names: a script that reads `prediction` must get ours.
    names = unique_names([*extra, *table.names])
    columns = [*table.columns.values(), *map(_as_cells, extra.values())]
    write_columns(dict(zip(names[len(extra) :] + names[: len(extra)], columns, strict=True)), out)


def write_columns(
    columns: Mapping[str, Cells], out: BinaryIO, separator: str = ",", header: bool = True
) -> None:
    """A terminal is sent no control characters; a file or a pipe gets every one."""

    def write(text: str) -> None:
        out.write((printable(text, keep="\t\n") if out.isatty() else text).encode(errors="replace"))

    if header:
        write(separator.join(_quoted(name, separator) for name in columns) + "\n")
    cells = list(columns.values())
    pieces = list(_pieces(cells, separator))
    rows, step = len(cells[0]), max(_CHUNK_CELLS // len(cells), 1)
    for start in range(0, rows, step):
        lines = np.empty((min(step, rows - start), len(pieces)), object)
        for place, piece in enumerate(pieces):
            lines[:, place] = piece(slice(start, start + step))
        write("".join(lines.ravel().tolist()))


def _pieces(columns: Sequence[Cells], separator: str) -> Iterator[Piece]:
    """A formatter for each run of like columns: a line of fewer pieces is joined faster."""
    ended = [*((cells, separator) for cells in columns[:-1]), (columns[-1], "\n")]
    own = list(takewhile(lambda cells: cells.source or cells.parts, columns))
    if own and separator == "," and (lines := _whole_lines(own)):
        yield from _in_turn(lines, ended[len(own) - 1][1])
        del ended[: len(own)]
    for kind, group in groupby(ended, lambda pair: _kind(pair[0])):
        run = list(group)
        if kind == _SPELLED:
            for cells, end in run:
                files = (_spelled(part, separator) for part in cells.parts or [cells])
                yield from _in_turn(chain.from_iterable(files), end)
        elif kind:
            numbers = [cells.values for cells, _ in run if isinstance(cells, NumberCells)]
            yield partial(_number_lines, numbers, separator, run[-1][1])
        else:
            for codes, texts in _merged(_finished(cells, separator, end) for cells, end in run):
                yield partial(_text_lines, codes, np.array(texts, object))


def _whole_lines(columns: Sequence[Cells]) -> Iterator[str] | None:
    """The files' own lines, if they are these columns and no cell in them needs escaping."""
    files = []
    for parts in zip_longest(*(cells.parts or [cells] for cells in columns)):
        sources = [part.source for part in parts if part is not None and part.source]
        texts = (part.written.texts for part in parts if isinstance(part, TextCells))
        if len(sources) < len(parts) or not all(map(_are_plain, texts)):
            return None
        files.append(sources[0].text.lines([source.position for source in sources]))
    return None if None in files else chain.from_iterable(filter(None, files))


def _are_plain(texts: list[str]) -> bool:
    """Whether none of these cells has a quote or a line break in it, or looks like a formula."""
    together = "".join(texts)
    signed = (text for text in texts if text.startswith(("-", "=", "+", "@", "\t")))
    return not any(it in together for it in '"\n') and all(_guarded(it) == it for it in signed)


def _in_turn(texts: Iterator[str], end: str) -> Iterator[Piece]:
    yield lambda rows: list(islice(texts, rows.stop - rows.start))
    yield lambda rows: [end]


def _spelled(cells: Cells, separator: str) -> Iterable[str]:
    """One file's cells as it has them, quoted where need be."""
    texts = _source_cells(cells)
    if texts is None:
        return _text_lines(*_finished(cells, separator, ""), slice(None))
    if isinstance(cells, NumberCells):
        return (f'"{text}"' if separator in text else text for text in texts)
    return (_quoted(text, separator) for text in texts)


def _source_cells(cells: Cells) -> Sequence[str] | np.ndarray | None:
    return cells.source.text.cells(cells.source.position) if cells.source else None


def _kind(cells: Cells) -> str | None:
    return _SPELLED if cells.parts or _source_cells(cells) is not None else _number_kind(cells)


def _number_kind(cells: Cells) -> str | None:
    """The dtype kind of a column to format cell by cell; None for text or for repeating numbers."""
    if not isinstance(cells, NumberCells):
        return None
    sample = np.sort(cells.values[:: len(cells) // _SAMPLE + 1])
    repeats = len(cells) > 10 * _SAMPLE and 2 * np.count_nonzero(np.diff(sample)) < len(sample)
    return None if repeats else cells.values.dtype.kind


def _number_lines(columns: list[np.ndarray], separator: str, end: str, rows: slice) -> list[str]:
    return format_rows(np.array([values[rows] for values in columns]).T, separator, end)


def _text_lines(codes: np.ndarray, texts: Sequence[str] | np.ndarray, rows: slice) -> np.ndarray:
    return np.asarray(texts, object).take(codes[rows])


def _finished(cells: Cells, separator: str, end: str) -> Coded:
    codes, texts = cells.written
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
    text = _guarded(text)
    if any(special in text for special in (separator, '"', "\n", "\r")):
        return '"' + text.replace('"', '""') + '"'
    return text


def _guarded(text: str) -> str:
    """Never a formula. A number such as -1,5 or +3% is none, and stays as it is."""
    guarded = spreadsheet_safe(text)
    return text if guarded != text and is_number(text) else guarded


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
        places = _SIGNIFICANT_DIGITS - 1 - np.floor(np.log10(np.abs(values)))
    places[~np.isfinite(places)] = 0
    factor = _POWERS.take(places.clip(0, len(_POWERS) - 1).astype(np.intp))
    rounded = np.round(values * factor) / factor + 0
    tiny = places >= len(_POWERS)
    rounded[tiny] = [float(f"{value:.{_SIGNIFICANT_DIGITS}g}") for value in values[tiny].tolist()]
    return rounded
