"""One column of a table, readable as numbers or as labels."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from perceptui.core.data.encoder import BLANK
from perceptui.core.data.limits import FLOAT32_MAX
from perceptui.core.data.names import tidy
from perceptui.core.data.notation import (
    MISSING,
    NO_NUMBER,
    Amounts,
    format_numbers,
    parse_amounts,
    parse_numbers,
)
from perceptui.core.data.numbering import factorize
from perceptui.core.data.units import find_unit

COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*[mK]")  # a terminal's
_SAMPLE, _GLIMPSE = 500, 100  # texts, rows
_FLOAT32_WHOLE = 1 << 24  # it holds every whole number up to this


class Coded(NamedTuple):
    """A column as its different texts, and each row's index among them."""

    codes: np.ndarray
    texts: list[str]

    def counts(self) -> np.ndarray:
        return np.bincount(self.codes, minlength=len(self.texts))

    def where(self, wanted: Sequence[bool] | np.ndarray) -> np.ndarray:
        """The rows whose text is wanted, given a flag for each text."""
        flags = np.asarray(wanted, bool)
        return flags[self.codes] if flags.any() else np.zeros(len(self.codes), bool)


class SourceText(Protocol):
    """A file's own text for the rows of its table. See `reading/verbatim.py`."""

    def cells(self, position: int) -> Sequence[str] | np.ndarray | None:
        """A column as it was written; None if parsing has changed nothing in it."""

    def lines(self, positions: Sequence[int]) -> Iterator[str] | None:
        """These columns as CSV, where that is quick. No cell may hold a quote or a line break."""


class Source(NamedTuple):
    text: SourceText
    position: int


def label_key(label: str) -> str:
    """The same for spellings of one label. One-letter codes keep their case: a is not A."""
    plain = unicodedata.normalize("NFKC", label)
    plain = plain.removesuffix(".") or plain
    return plain.casefold() if len(plain) > 1 else plain


class Cells(ABC):
    """One column of a table, before anything is decided about its use.

    The same cells can be read as `numbers`, as `labels`, or as they were `written`, so a user can
    change a column's kind without the file being read again. Each reading is cached. `NumberCells`
    holds plain numbers, and `TextCells` everything else.
    """

    strings = False  # a script gave them as strings, so the label "007" is not the number 7
    missing = MISSING  # less any such text that is known to be a label here, as NA may be
    # Only for rows that are to be written back, and only as read: `take` keeps neither.
    source: Source | None = None
    parts: Sequence["Cells"] = ()  # each file's own cells, where several were joined

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def take(self, rows: np.ndarray) -> "Cells": ...

    @property
    @abstractmethod
    def written(self) -> Coded:
        """The cells as the file has them."""

    @property
    @abstractmethod
    def labels(self) -> Coded:
        """The cells as labels, spellings merged, with BLANK for a missing value."""

    @property
    @abstractmethod
    def numbers(self) -> np.ndarray:
        """float64, with NaN for a cell that is no number."""

    @property
    @abstractmethod
    def blank(self) -> np.ndarray:
        """The rows with a missing value."""

    @property
    @abstractmethod
    def words(self) -> np.ndarray:
        """The rows that hold neither a number nor a sign for a missing one."""

    @property
    @abstractmethod
    def numeric(self) -> bool:
        """Whether this is a column of numbers, perhaps with the odd word among them."""

    @property
    def compact(self) -> np.ndarray:
        """The `numbers`, but as float32 where that is quicker and loses nothing."""
        return self.numbers

    @cached_property
    def distinct(self) -> np.ndarray:
        """The different numbers, in order."""
        return _distinct(self.compact)

    @cached_property
    def glimpse(self) -> np.ndarray:
        """The different numbers among a few rows. It spares most columns a sort of all theirs."""
        return _distinct(self.compact[:: len(self) // _GLIMPSE + 1])

    @cached_property
    def whole(self) -> bool:
        return self.numeric and _are_whole(self.glimpse) and _are_whole(self.compact)

    @property
    def variety(self) -> int:
        """How many different values there are, not counting a missing one."""
        if self.numeric:
            return len(self.distinct)
        return len(self.labels.texts) - (BLANK in self.labels.texts)

    def has_variety(self, count: float) -> bool:
        """Whether `variety` is at least so much."""
        return (self.numeric and len(self.glimpse) >= count) or self.variety >= count

    def texts(self, rows: np.ndarray | slice) -> list[str]:
        """Some cells as the file has them."""
        codes, texts = self.written
        return [texts[code] for code in codes[rows]]


class NumberCells(Cells):
    """A column in which the parser found nothing but plain numbers and blanks."""

    def __init__(self, values: np.ndarray, unit: str = "") -> None:
        self.unit = unit  # as a log printed it after every one of them
        self.values = values  # whole numbers stay int64, so that a long id keeps its digits

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: np.ndarray) -> Cells:
        return NumberCells(self.values[rows], self.unit)

    def texts(self, rows: np.ndarray | slice) -> list[str]:
        return format_numbers(self.values[rows])

    @cached_property
    def written(self) -> Coded:
        codes, values = factorize(self.values)
        return Coded(codes, format_numbers(values))

    @property
    def labels(self) -> Coded:
        return self.written

    @cached_property
    def numbers(self) -> np.ndarray:
        return _within_float32(self.values.astype(np.float64, copy=False))

    @cached_property
    def compact(self) -> np.ndarray:
        values = self.values
        if values.dtype.kind == "i" and _is_within(values, _FLOAT32_WHOLE):
            return values.astype(np.float32)
        return _within_float32(values) if values.dtype == np.float32 else self.numbers

    @cached_property
    def blank(self) -> np.ndarray:
        return np.isnan(self.values)

    @property
    def words(self) -> np.ndarray:
        return np.zeros(len(self), bool)

    @property
    def numeric(self) -> bool:
        return True


class TextCells(Cells):
    """A column of text, which may spell numbers. Each different text is parsed only once."""

    def __init__(self, codes: np.ndarray, texts: list[str], decimal: str = ".") -> None:
        self._written = Coded(codes, texts)
        self.decimal = decimal

    @classmethod
    def of(cls, cells: Sequence[str] | np.ndarray, decimal: str = ".") -> "TextCells":
        codes, texts = factorize(np.asarray(cells, object))
        return cls(codes, ["" if text != text else str(text) for text in texts], decimal)

    def __len__(self) -> int:
        return len(self._written.codes)

    def take(self, rows: np.ndarray) -> Cells:
        codes, texts = self._written
        used = np.bincount(codes[rows], minlength=len(texts)) > 0
        kept = [texts[code] for code in np.flatnonzero(used)]
        taken = TextCells(_narrow(np.cumsum(used) - 1)[codes[rows]], kept, self.decimal)
        taken.strings, taken.missing = self.strings, self.missing
        return taken

    @property
    def written(self) -> Coded:
        return self._written

    @cached_property
    def tidied(self) -> list[str]:
        texts = self._written.texts
        return [tidy(COLOUR_CODE.sub("", it) if "\x1b" in it else it) for it in texts]

    @cached_property
    def labels(self) -> Coded:
        texts = self.tidied
        if self.numeric and not self.strings:  # 1 and 1.0 are one label
            numbers = format_numbers(self._values)
            texts = [number or text for number, text in zip(numbers, texts, strict=True)]
        texts = [BLANK if text in self.missing else text for text in texts]
        keys = list(map(label_key, texts))
        if len(set(keys)) == len(keys):
            return Coded(self._written.codes, texts)
        spellings: dict[str, str] = {}
        for code in np.argsort(-self._written.counts(), kind="stable"):
            spellings.setdefault(keys[code], texts[code])  # the commonest one
        index = {key: position for position, key in enumerate(spellings)}
        merged = _narrow(np.array([index[key] for key in keys]))
        return Coded(merged[self._written.codes], list(spellings.values()))

    @cached_property
    def amounts(self) -> Amounts:
        """For each different text."""
        return parse_amounts(self.tidied, self.decimal)

    @cached_property
    def _values(self) -> np.ndarray:
        return _within_float32(self.amounts.values)

    @cached_property
    def _is_word(self) -> np.ndarray:
        return np.isnan(self._values) & np.array([t not in NO_NUMBER for t in self.tidied], bool)

    @cached_property
    def numbers(self) -> np.ndarray:
        return self._values[self._written.codes]

    @cached_property
    def blank(self) -> np.ndarray:
        return self._written.where([text in self.missing for text in self.tidied])

    @property
    def words(self) -> np.ndarray:
        return self._written.where(self._is_word)

    @cached_property
    def numeric(self) -> bool:
        sample = self.tidied[:: len(self.tidied) // _SAMPLE + 1]
        if np.isnan(parse_numbers(sample, self.decimal)).all():
            return False
        counts = self._written.counts()
        is_number = ~np.isnan(self._values)
        if self.amounts.clashing:
            return True  # to be refused by name, and not learnt as so many labels
        numbers, words = counts[is_number].sum(), counts[self._is_word].sum()
        # Among a few different numbers, a word that keeps coming back is a label: 2, 4, more.
        # Beside 10p and 20p, whose letter is no unit, so is `none`.
        varied = is_number.sum() > max(10, 8 * self._is_word.sum())
        if not varied and (unit := self.amounts.unit).isalpha() and not find_unit(unit):
            words = counts[~is_number & [text not in self.missing for text in self.tidied]].sum()
        mostly = numbers > words and (varied or words <= max(1, numbers // 30))
        return bool(mostly and (varied or not self._has_lettered_twin()))

    def _has_lettered_twin(self) -> bool:
        """Whether a number comes both with a letter and without: 1 and 1a are two codes."""
        lettered = np.array([text[-1:].isalpha() for text in self.tidied], bool)
        return bool(np.isin(self._values[lettered], self._values[~lettered]).any())


def join_cells(parts: Sequence[Cells]) -> Cells:
    """One column below another."""
    if len(parts) == 1:
        return parts[0]
    joined = _joined(parts)
    if any(part.source for part in parts):
        joined.parts = parts
    return joined


def _joined(parts: Sequence[Cells]) -> Cells:
    plain = [part.values for part in parts if isinstance(part, NumberCells)]
    units = {part.unit for part in parts if isinstance(part, NumberCells)} - {""}
    if len(plain) == len(parts) and len(units) < 2:
        return NumberCells(np.concatenate(plain), *units)
    marks = {part.decimal if isinstance(part, TextCells) else "." for part in parts}
    index: dict[str, int] = {}
    blocks = []
    for part in parts:
        codes, texts = part.written
        if len(marks) > 1 and isinstance(part, TextCells) and part.decimal == "," and part.numeric:
            codes, texts = part.labels  # with decimal points, like the other parts
        if isinstance(part, NumberCells) and part.unit:  # which may differ from the others'
            texts = [f"{text} {part.unit}" if text else "" for text in texts]
        renumbered = np.array([index.setdefault(text, len(index)) for text in texts], np.int32)
        blocks.append(_narrow(renumbered)[codes])
    joined = TextCells(np.concatenate(blocks), list(index), "," if marks == {","} else ".")
    joined.missing = MISSING.intersection(*(p.missing for p in parts if isinstance(p, TextCells)))
    return joined


def _narrow(codes: np.ndarray) -> np.ndarray:
    return codes.astype(np.int16 if codes.max(initial=0) < 1 << 15 else np.int32)


def _within_float32(values: np.ndarray) -> np.ndarray:
    if _is_within(values, FLOAT32_MAX):
        return values
    beyond = np.abs(values) > FLOAT32_MAX
    return np.where(beyond, np.nan, values) if beyond.any() else values


def _is_within(values: np.ndarray, limit: float) -> bool:
    """False if any is NaN."""
    return bool(-limit <= values.min(initial=0) and values.max(initial=0) <= limit)


def _distinct(numbers: np.ndarray) -> np.ndarray:
    ordered = np.sort(numbers)
    first = ordered == ordered  # NaN is no number
    first[1:] &= ordered[1:] != ordered[:-1]
    return ordered[first].astype(np.float64, copy=False)


def _are_whole(numbers: np.ndarray) -> bool:
    return not (np.floor(numbers) < numbers).any()
