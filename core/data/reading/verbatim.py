"""Gives back a file's own spelling of its numbers, which parsing loses: 1.10, 1E2, a long id.

Only `predict` needs it, so nothing here is worked out until the cells are written.
"""

import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, compress
from typing import TYPE_CHECKING

import numpy as np

from perceptui.core.data.cells import COLOUR_CODE, Cells, NumberCells, Source
from perceptui.core.data.table import Table

if TYPE_CHECKING:
    import pandas as pd

_BLOCK_BYTES = 1 << 18
_NEWLINE, _QUOTE, _COMMA = b'\n",'
_COLOUR_CODE = re.compile(COLOUR_CODE.pattern.encode())
_NOT_AN_END = bytes(set(range(1, 256)) - {_NEWLINE})
# A number that stands alone: no part of a name, a time, a date or a longer number.
_NUMBER = re.compile(
    r"[-+\d](?<![\w.].)(?<!\d[-:/].)\d*(?<=\d)(?:\.\d+)?(?:[eE][-+]?\d+)?(?![\d.]|[-:/]\d)",
    re.ASCII,
)


@dataclass(eq=False)
class SeparatedText:
    """The lines of a CSV or TSV file, below its header."""

    body: bytes
    separator: str
    kept: np.ndarray  # a flag for each row that was parsed: whether the table has it
    numbers: Sequence[int]  # the positions of the columns that were parsed as numbers
    width: int
    # Some columns of a body, with or without the spaces that begin their cells.
    parse_as_text: Callable[[bytes, Sequence[int], bool], "Iterator[pd.DataFrame]"]
    coloured: bool = False  # the body has colour codes, which the parsed cells lack

    def restore_colours(self, written: bytes) -> None:
        """Take the body from the file as it was, unless its codes would divide it otherwise."""
        body = b"\n".join(written.split(b"\n")[-1 - self.body.count(b"\n") :])
        separator = self.separator.encode()
        divides = any(separator in code for code in _COLOUR_CODE.findall(body))
        quotes = re.search(_COLOUR_CODE.pattern + b' *"(?![\n%b])' % re.escape(separator), body)
        if without_colours(body) == self.body and not (divides or quotes or separator == b" "):
            self.body, self.coloured = body, True

    @cached_property
    def _spaced(self) -> bool:
        """Whether spaces begin some cells, and are not just the file's way to separate them."""
        if self.separator == " " or b" " not in self.body:
            return False
        separator = self.separator.encode()
        first = self.body[:_BLOCK_BYTES].lstrip().partition(b"\n")[0]
        if first.count(separator + b" ") == first.count(separator):
            return False
        marks = rb"(?:^|\n|%b) +" % re.escape(separator)
        some = self.body.startswith(b" ") or b"\n " in self.body or separator + b" " in self.body
        return some and not (b' "' in self.body and re.search(marks + b'"', self.body))

    def cells(self, position: int) -> Sequence[str] | np.ndarray | None:
        return self._texts.get(position)

    def lines(self, positions: Sequence[int]) -> Iterator[str] | None:
        if self.coloured:
            return None
        source, blocks, counts = io.BytesIO(self.body), [], []
        while block := source.read(_BLOCK_BYTES) + source.readline():
            block = _divided(block.removesuffix(b"\n") + b"\n", self.separator, self._spaced)
            ends = np.frombuffer(block.translate(None, _NOT_AN_END), np.uint8)
            counts.append(np.diff(np.flatnonzero(ends), prepend=-1))
            blocks.append(_with_commas(block))
        widths, wanted = np.concatenate(counts), len(positions)
        if len(widths) != len(self.kept) or list(positions) != list(range(wanted)):
            return None
        widths = widths[self.kept]
        spare = int(widths[0]) - wanted  # as after a separator that ends each line
        if widths.min() != widths.max() or spare < 0 or (spare and any(b'"' in b for b in blocks)):
            return None
        lines: Iterator[str] = chain.from_iterable(it.decode().split("\n")[:-1] for it in blocks)
        lines = lines if self.kept.all() else compress(lines, self.kept.tolist())
        return (line.rsplit(",", spare)[0] for line in lines) if spare else lines

    @cached_property
    def _texts(self) -> dict[int, np.ndarray]:
        changed = range(self.width) if self.coloured or self._spaced else self.numbers
        frames = list(self.parse_as_text(self.body, changed, self._spaced)) if changed else []
        return {
            position: np.concatenate([it[position].to_numpy(object) for it in frames])[self.kept]
            for position in changed
        }


def without_colours(content: bytes) -> bytes:
    return _COLOUR_CODE.sub(b"", content) if b"\x1b" in content else content


def _divided(block: bytes, separator: str, spaced: bool) -> bytes:
    """Whole lines with a NUL between their cells, less quotes and, unless `spaced`, padding."""
    if b'"' in block:
        text = np.frombuffer(block, np.uint8)
        ends = (text == ord(separator)) & ~np.logical_xor.accumulate(text == _QUOTE)
        block = (text * ~ends).tobytes()
    else:
        block = block.translate(bytes.maketrans(separator.encode(), b"\0"))
    if separator == " ":
        block = re.sub(rb"\0\0+", b"\0", block.replace(b"\t", b"\0")).lstrip(b"\0")
        block = block.replace(b"\n\0", b"\n").replace(b"\0\n", b"\n")
    elif not spaced and b" " in block:
        block = re.sub(rb"\n +", b"\n", re.sub(rb"\0 +", b"\0", block)).lstrip(b" ")
    return block.translate(None, b'"') if b'"' in block else block


def _with_commas(block: bytes) -> bytes:
    """`_divided` lines as CSV, with quotes around each cell that has a comma in it."""
    if b"," in block:
        text = np.frombuffer(block, np.uint8)
        marks = np.flatnonzero((text == 0) | (text == _NEWLINE) | (text == _COMMA))
        comma = text[marks] == _COMMA
        edges = np.flatnonzero(np.diff(comma, prepend=False))  # of each run of commas
        starts, ends = np.append(0, marks + 1)[edges[::2]], marks[edges[1::2]]
        block = np.insert(text, np.column_stack([starts, ends]).ravel(), _QUOTE).tobytes()
    return block.translate(bytes.maketrans(b"\0", b","))


@dataclass(eq=False)
class LogText:
    """Lines in any other form. A number is spelled as the first one there that has its value."""

    content: bytes
    first_lines: np.ndarray  # of each row, from 1
    numbers: dict[int, NumberCells]  # by position

    def cells(self, position: int) -> Sequence[str] | np.ndarray | None:
        return self._texts.get(position)

    def lines(self, positions: Sequence[int]) -> None:
        return None

    @cached_property
    def _texts(self) -> dict[int, np.ndarray]:
        lines = self.content.decode().split("\n")
        starts = (self.first_lines - 1).tolist()
        spans = zip(starts, [*starts[1:], len(lines)], strict=True)
        found = [_NUMBER.findall(" ".join(lines[start:end])) for start, end in spans]
        values = np.column_stack([cells.values for cells in self.numbers.values()])
        texts = np.empty(values.shape, object)
        # Nearly always a row's lines hold just its numbers, in order.
        done = np.fromiter(map(len, found), int) == len(self.numbers)
        if done.any():
            texts[done] = np.array(list(compress(found, done.tolist())), object)
            done[done] = (texts[done].astype(float) == values[done]).all(axis=1)
        if len(rest := np.flatnonzero(~done)):
            shortest = zip(*(cells.texts(rest) for cells in self.numbers.values()), strict=True)
            pairs = zip(shortest, compress(found, (~done).tolist()), strict=True)
            texts[rest] = np.array([_respelled(*pair) for pair in pairs], object)
        return dict(zip(self.numbers, texts.T, strict=True))


def _respelled(numbers: Sequence[str], written: list[str]) -> list[str]:
    spellings: dict[float, list[str]] = {}
    for text in reversed(written):
        spellings.setdefault(float(text), []).append(text)
    return [same.pop() if it and (same := spellings.get(float(it))) else it for it in numbers]


def remember_spelling(table: Table, content: bytes, written: bytes) -> None:
    """Complete what the reader kept of its source. `content` is `written` without its colours."""
    columns: list[Cells] = list(table.columns.values())
    source = columns[0].source if columns else None
    if source and isinstance(source.text, SeparatedText) and len(written) > len(content):
        source.text.restore_colours(written)
    numbers = {place: it for place, it in enumerate(columns) if isinstance(it, NumberCells)}
    if not any(cells.source for cells in columns) and (np.diff(table.lines) > 0).all():
        text = LogText(content, table.lines, numbers)
        for place, cells in numbers.items():
            cells.source = Source(text, place)
