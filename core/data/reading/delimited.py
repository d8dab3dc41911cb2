"""Separated text to a table. Rows that are not data are left out and noted."""

import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isclose
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from perceptui.core.data.cells import Cells, NumberCells, Source, TextCells, join_cells
from perceptui.core.data.names import unique_names
from perceptui.core.data.notation import MISSING
from perceptui.core.data.reading.bases import (
    LETTERED,
    are_lettered_decimals,
    binary_doubt,
    hexadecimal_doubt,
)
from perceptui.core.data.reading.shapes import HEX
from perceptui.core.data.reading.small_tables import parse_small
from perceptui.core.data.reading.sniffing import (
    OTHER_HEADER,
    RULE,
    SPACES,
    Layout,
    find_decimal,
    is_other_header,
)
from perceptui.core.data.reading.verbatim import SeparatedText
from perceptui.core.data.table import Table, line_ranges
from perceptui.core.data.units import find_unit
from perceptui.core.errors import PerceptuiError
from perceptui.core.wording import counted

if TYPE_CHECKING:
    import pandas as pd

_CHUNK_CELLS = 2_000_000  # parsed between two reports of progress
_PLAIN = {
    mark: re.compile(rf"[-+]?(0|[1-9][0-9]*|(?=[{mark}][0-9]))([{mark}][0-9]+)?([eE][-+]?[0-9]+)?")
    for mark in ".,"
}
_MOST_CODES = 16  # different texts, such as 1a or 0101, that may be a column's classes
_RUN_ON = re.compile(r"[-+]?[\d.]+([^\W\d]{3,})")
_WRITTEN = re.compile(rb"[A-Za-z?]")
_CONVERTED = {"true", "false", "inf", "infinity"}
_TOTALS = re.compile(r"(grand )?totals?:?|sum:?|average:?|mean:?", re.IGNORECASE)


def read_delimited(
    content: bytes,
    layout: Layout,
    path: Path,
    progress: Callable[[float], None],
    verbatim: bool = False,
) -> Table:
    """With `verbatim`, the cells can be written back exactly as the file has them."""
    body = content.split(b"\n", layout.start)[-1] if layout.body else b""
    *columns, overflow = _parse(body, layout, path, progress)
    names = unique_names(layout.header or [""] * layout.width)
    lines = layout.start + _line_numbers(body, [*columns, overflow], layout, path)
    table = Table.of_file(path, dict(zip(names, columns, strict=True)), lines)
    table.has_header = layout.header is not None
    if layout.skipped:
        table.notes.append(f"Skipped {line_ranges(layout.skipped)}, above the data.")

    dropped = np.zeros(table.rows, bool)
    text = _RowTexts(body, table.lines - layout.start - 1, layout)
    for reason, rows in _not_data(table, overflow, text).items():
        table.notes += table.left_out(rows & ~dropped, reason) if reason else []
        dropped |= rows
    header = layout.separator.join(layout.header or ())
    moved = text.where(dropped, lambda line: is_other_header(line.decode(), header))
    if moved.any() and not dropped[moved.argmax() :].all():
        raise PerceptuiError(f"In {path}, line {table.lines[moved][0]}, {OTHER_HEADER}.")
    if layout.header and (padded := _padded(table, text) & ~dropped).any():
        table.notes.append(
            f"Read the absent last cells of {counted(padded.sum(), 'short row')} as missing: "
            f"{table.where(padded)}."
        )
    if dropped.any():
        table = table.take(np.flatnonzero(~dropped))
    for cells in table.columns.values():
        if isinstance(cells, TextCells) and (doubt := _other_base(cells, table.has_header)):
            raise PerceptuiError(f"In {path}, {doubt}.")
    if verbatim:
        _remember_spelling(table, body, layout, path, ~dropped)
    for name, given in reversed([*zip(names, layout.header or [""] * layout.width, strict=True)]):
        if not given and table.columns[name].blank.all():
            del table.columns[name]
        elif not layout.header:
            break  # here an empty column keeps the others in their places
    return table


def _other_base(cells: TextCells, named: bool) -> str:
    """What is wrong, if a column that would be read as decimal numbers may be in another base."""
    texts = [text for text in cells.tidied if text not in MISSING]
    if not (numbers := list(filter(str.isdecimal, texts))):
        return ""
    if others := [text for text in texts if not text.isdecimal()]:
        if not all(re.fullmatch(HEX, text) for text in others):
            return ""
        codes = [text for text in others if text[1:] and LETTERED.match(text)]
        # A few such texts are labels, and long ones are identifiers.
        measured = cells.numeric or (len(texts) > _MOST_CODES and max(map(len, texts)) <= 4)
        typed = named and are_lettered_decimals(codes, numbers)
        return hexadecimal_doubt(codes[0]) if codes and measured and not typed else ""
    return "" if named and len(texts) <= _MOST_CODES else binary_doubt(texts)


def _remember_spelling(
    table: Table, body: bytes, layout: Layout, path: Path, kept: np.ndarray
) -> None:
    def parse_as_text(text: bytes, places: Sequence[int], spaced: bool) -> "Iterator[pd.DataFrame]":
        source = _with_positions(text, layout)
        return _frames(source, layout, spaced, usecols=places, dtype=object, na_filter=False)

    decimal = find_decimal(layout, path)
    numbers = [place for place in range(layout.width) if not _type(layout, place, decimal)]
    text = SeparatedText(body, layout.separator, kept, numbers, layout.width, parse_as_text)
    for position, cells in enumerate(table.columns.values()):
        cells.source = Source(text, position)


@dataclass
class _RowTexts:
    """The rows as the file has them, for what their parsed cells no longer show."""

    body: bytes
    places: np.ndarray  # each row's index among the lines
    layout: Layout

    @cached_property
    def _lines(self) -> list[bytes]:
        return self.body.split(b"\n")

    def where(self, suspects: np.ndarray, test: Callable[[bytes], object]) -> np.ndarray:
        """The flagged rows whose line passes a test."""
        found = suspects.copy()
        found[suspects] = [bool(test(self._lines[place])) for place in self.places[suspects]]
        return found

    def shorter(self, suspects: np.ndarray, width: int) -> np.ndarray:
        mark = None if self.layout.separator == SPACES else self.layout.separator.encode()
        # After an odd number of quotes, a cell goes on in the next line.
        return self.where(
            suspects, lambda line: len(line.split(mark)) < width and line.count(b'"') % 2 == 0
        )


def _parse(
    body: bytes, layout: Layout, path: Path, progress: Callable[[float], None]
) -> list[Cells]:
    """Every line's cells, and one more column for whatever a line has too many."""
    decimal = find_decimal(layout, path)
    positions = range(layout.width + 1)
    types = {position: _type(layout, position, decimal) for position in positions}
    if decimal == "." and layout.separator != SPACES:
        numbers = [not types[position] for position in range(layout.width)]
        if columns := parse_small(body, layout.separator, numbers):
            progress(1.0)
            return columns
    import pandas as pd

    missing: Any = {position: MISSING for position, kind in types.items() if not kind}

    source = _with_positions(body, layout)
    chunks: list[list[Cells]] = []
    try:
        for frame in _frames(
            source,
            layout,
            usecols=positions,
            dtype={position: kind for position, kind in types.items() if kind},
            decimal="." if layout.separator == "," else decimal,
            keep_default_na=False,
            na_values=missing,
        ):
            chunks.append([_cells(series, decimal) for _, series in frame.items()])
            progress(source.tell() / max(len(body), source.tell()))
    except pd.errors.ParserError as error:
        opened = re.search(r"EOF inside string starting at row (\d+)", str(error))
        if opened:
            raise _open_quote(path, layout.start + int(opened[1])) from error
        raise PerceptuiError(f"Cannot read {path} as a table: {error}") from error
    return [join_cells(parts) for parts in zip(*chunks, strict=True)]


def _with_positions(body: bytes, layout: Layout) -> io.BytesIO:
    """A first line of the full width tells pandas how many columns to expect."""
    positions = layout.separator.join(map(str, range(layout.width + 1)))
    return io.BytesIO(positions.encode() + b"\n" + body)


def _frames(
    source: io.BytesIO, layout: Layout, spaced: bool = False, **options: Any
) -> "Iterator[pd.DataFrame]":
    import pandas as pd

    return pd.read_csv(
        source,
        sep=r"\s+" if layout.separator == SPACES else layout.separator,
        header=0,
        names=range(layout.width + 1),
        index_col=False,
        skipinitialspace=not spaced,
        skip_blank_lines=False,
        low_memory=False,
        chunksize=max(_CHUNK_CELLS // (layout.width + 1), 5000),
        **options,
    )


def _type(layout: Layout, position: int, decimal: str) -> Any:
    """The type that pandas should give a column; None lets it parse plain numbers."""
    sample = set(layout.column(position)) - MISSING
    if sample and decimal != layout.separator and all(map(_PLAIN[decimal].fullmatch, sample)):
        return None
    # Categories cost no Python object per cell. But pandas sorts them, and it rewrites
    # 007 and TRUE where a column has no other word.
    has_word = any(cell[0].isalpha() and cell.lower() not in _CONVERTED for cell in sample)
    return "category" if has_word and 2 * len(sample) <= len(layout.body) else object


def _cells(series: "pd.Series", decimal: str) -> Cells:
    import pandas as pd

    values = series.array
    if isinstance(values, pd.Categorical):
        return TextCells(values.codes, list(map(str, values.categories.tolist())), decimal)
    if series.dtype.kind in "iuf":
        return NumberCells(series.to_numpy())
    return TextCells.of(series.to_numpy(object), decimal)


def _line_numbers(body: bytes, columns: list[Cells], layout: Layout, path: Path) -> np.ndarray:
    """The line on which each row starts, from 1."""
    lines = np.arange(1, len(columns[0]) + 1, dtype=np.int32)
    if b'"' not in body:
        return lines
    for cells in columns:
        if not isinstance(cells, TextCells) or "\n" not in "".join(cells.written.texts):
            continue
        codes, texts = cells.written
        # Two stray quotes would swallow the rows between them.
        swallowed = cells.written.where([_holds_rows(text, layout) for text in texts])
        if swallowed.any():
            raise _open_quote(path, layout.start + lines[swallowed][0])
        breaks = np.array([text.count("\n") for text in texts], np.int32)[codes]
        lines += np.cumsum(breaks, dtype=np.int32) - breaks
    return lines


def _holds_rows(cell: str, layout: Layout) -> bool:
    breaks = cell.count("\n")
    return breaks > 0 and cell.count(layout.separator) >= breaks * max(layout.width - 1, 2)


def _open_quote(path: Path, line: int) -> PerceptuiError:
    return PerceptuiError(f'{path}, line {line}: a quote (") is not closed. Close or remove it.')


def _not_data(table: Table, overflow: Cells, source: _RowTexts) -> dict[str, np.ndarray]:
    """Rows to leave out, by reason. Empty ones need none."""
    columns = list(table.columns.values())
    texts = [cells for cells in columns if isinstance(cells, TextCells)]
    filled, numbers, words, repeats = np.zeros((4, table.rows), np.int16)
    for name, cells in table.columns.items():
        filled += ~cells.blank
        if cells.numeric:
            numbers += ~np.isnan(cells.numbers)
        if isinstance(cells, TextCells):
            repeats += cells.written.where([text == name for text in cells.tidied])
            filled -= cells.written.where([bool(RULE.fullmatch(text)) for text in cells.tidied])
            if cells.numeric:
                words += cells.words

    totals = np.zeros(table.rows, bool)
    for cells in texts[:1]:
        named = np.array([bool(_TOTALS.fullmatch(text)) for text in cells.tidied], bool)
        if named.any():
            totals = cells.written.where(named & (cells.written.counts() == 1))
    for last in np.flatnonzero(filled)[-1:]:
        totals[last] |= _sums_the_rest(columns, last)
    # A banner or a footnote has no number where numbers go, and leaves most cells empty.
    lone = (filled == 1) & ((words == 1) | (len(columns) > 2) & _found_once(columns[0]))
    prose = (numbers == 0) & ((words > 1) | lone)
    empty = (filled == 0) & overflow.blank
    return {
        "every value is missing": source.where(empty, _WRITTEN.search),
        "": empty,
        "the header again": (repeats > 0) & (2 * repeats > filled),
        "a comment": _comments(columns[0]),
        "text, not data": prose,
        "more cells than there are columns": ~overflow.blank,
        "cut short": _cut_short(table, source) | _run_on(columns),
        "a total": totals & (np.cumsum(filled[::-1] > 0)[::-1] <= 3),
    }


def _sums_the_rest(columns: list[Cells], row: int) -> bool:
    """Whether a row holds nothing but its columns' sums, as a spreadsheet's AutoSum leaves it."""

    def is_sum(cells: Cells) -> bool:
        if not cells.numeric:
            return False
        above = cells.numbers[:row][np.abs(cells.numbers[:row]) > 0]
        # With values of both signs, or with only a few, the last could be their sum by chance.
        telling = len(above) >= 5 and (above > 0).all()
        return bool(telling and isclose(above.sum(), cells.numbers[row], rel_tol=1e-9))

    return all(is_sum(cells) for cells in columns if not cells.blank[row])


def _comments(first: Cells) -> np.ndarray:
    if isinstance(first, TextCells):
        return first.written.where([text.startswith("# ") for text in first.tidied])
    return np.zeros(len(first), bool)


def _found_once(cells: Cells) -> np.ndarray:
    """The rows whose text no other row has."""
    if cells.numeric:
        return np.zeros(len(cells), bool)
    return cells.written.where(cells.written.counts() == 1) & ~cells.blank


def _cut_short(table: Table, text: _RowTexts) -> np.ndarray:
    """Rows with too few cells. Below a header these just end in blanks, but for an unended last."""
    layout, suspects = text.layout, table.columns[table.names[-1]].blank.copy()
    if layout.header is not None and layout.separator != SPACES:
        ragged = any(1 < len(row.cells) < layout.width for row in layout.body[:-1])
        suspects[: None if ragged or text.body.endswith(b"\n") else -1] = False
    return text.shorter(suspects, layout.width)


def _run_on(columns: list[Cells]) -> np.ndarray:
    """The odd row whose last number runs into a board's first words: `512,488,5Ready`."""
    found, last = np.zeros(len(columns[0]), bool), np.ones(len(columns[0]), bool)
    for cells in reversed(columns):
        if isinstance(cells, TextCells) and cells.numeric:
            words = map(_RUN_ON.match, cells.tidied)
            rows = cells.written.where([bool(own and not find_unit(own[1])) for own in words])
            found |= rows & last & (10 * rows.sum() <= len(rows))
        if not (last := last & cells.blank).any():
            break
    return found


def _padded(table: Table, text: _RowTexts) -> np.ndarray:
    """The rows that end before the last named column."""
    last = max((place for place, name in enumerate(text.layout.header or ()) if name), default=0)
    return text.shorter(table.columns[table.names[last]].blank, last + 1)
