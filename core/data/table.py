"""Rows from one or more files, and where each came from."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from perceptui.core.data.cells import Cells, NumberCells, join_cells, label_key
from perceptui.core.data.encoder import BLANK, UNSEEN, Column, LabelColumn
from perceptui.core.data.names import match_names, position_in
from perceptui.core.data.notation import format_numbers, parse_numbers
from perceptui.core.data.settings import Role
from perceptui.core.data.times import TIME_COLUMN
from perceptui.core.errors import PerceptuiError
from perceptui.core.wording import counted, listing


class RoleHint(NamedTuple):
    """The role that a file format gives a column. It beats our guess, but not the user's choice."""

    role: Role
    reason: str  # as users read it


class Origin(NamedTuple):
    """Where a recording came from: a whole file, or one of the takes in a file."""

    file: Path
    take: int = 0  # its place in the file, from 1; 0 where the file is one recording
    testing: bool = False  # whether the source itself sets it aside for testing
    unit: str = "line"  # what `Table.lines` counts here: a JSON document has no useful lines
    id: str = ""  # made from its readings; see `reading/take_ids.py`

    @property
    def name(self) -> str:
        """What users call it: "punch.csv", or "punch.csv, take 3"."""
        return f"{self.file.name}, take {self.take}" if self.take else self.file.name


@dataclass(eq=False, repr=False)
class Table:
    """Named columns of equal length, as read from the user's files.

    A table knows nothing of targets, scaling or splits; `dataset.prepare` adds those. It keeps
    each row's recording and line, so that a message can point at the row, and `notes` on whatever
    the reader skipped. A recording is a file, or one of several takes in a file. Code that knows
    another program's format adds `hints` and `aliases`.
    """

    columns: dict[str, Cells]
    origins: tuple[Origin, ...]  # one for each recording
    recordings: np.ndarray  # each row's index into `origins`
    lines: np.ndarray  # each row's line in its file, from 1
    notes: list[str] = field(default_factory=list)
    has_header: bool = True
    is_log: bool = False  # readings in the order in which a sensor gave them
    file_class: str | None = None  # the column that we made from the files' names
    hints: dict[str, RoleHint] = field(default_factory=dict)  # by column
    aliases: dict[str, str] = field(default_factory=dict)  # another name for a column: its own
    # Each row's time in seconds, from any origin. It may fall where a clock or a file starts again,
    # and is NaN for a row that has none.
    times: np.ndarray | None = None
    shape: str = ""  # the format of a log's lines, as users read it

    @classmethod
    def of_file(cls, path: Path, columns: dict[str, Cells], lines: np.ndarray) -> "Table":
        return cls(columns, (Origin(path),), np.zeros(len(lines), np.int32), lines)

    @cached_property
    def files(self) -> tuple[Path, ...]:
        """Each recording's file. One that holds several takes comes once for each."""
        return tuple(origin.file for origin in self.origins)

    @property
    def testing(self) -> np.ndarray:
        """The rows that the source itself sets aside for testing."""
        return np.array([origin.testing for origin in self.origins], bool)[self.recordings]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.columns)

    @property
    def rows(self) -> int:
        return len(self.lines)

    @property
    def title(self) -> str:
        """What to call the data in a message."""
        return listing([path.name for path in dict.fromkeys(self.files)], most=2)

    @property
    def shape_note(self) -> list[str]:
        shape = self.shape if len(self.shape) <= 200 else f"{self.shape[:200]}..."
        return [f"Read the lines as: {shape}"] if shape else []

    @property
    def account(self) -> str:
        """How a log was read, to add to a refusal: the lines left out, and the others' shape."""
        return " ".join([*self.notes[:4], *self.shape_note])

    @cached_property
    def fingerprint(self) -> str:
        """The same for the same names and values, however the files were saved."""
        digest = hashlib.sha256(self.recordings.tobytes())
        for name, cells in self.columns.items():
            if name == self._stamps:
                continue
            digest.update(name.encode())
            if cells.numeric:
                digest.update(cells.numbers.astype(np.float32).tobytes())
                continue
            codes, labels = cells.labels
            ranks = np.argsort(np.argsort(np.array(labels, object))).astype(np.uint16)
            digest.update("\0".join(sorted(labels)).encode() + ranks[codes].tobytes())
        return digest.hexdigest()[:16]

    @property
    def _stamps(self) -> str | None:
        """The column that we made from the stamps on a log's lines."""
        return TIME_COLUMN if self.shape else None

    def number_columns(self) -> list[str]:
        """The file's own columns of numbers. An empty one counts, as numbers that are missing."""
        return [
            name
            for name, cells in self.columns.items()
            if name not in (self.file_class, self._stamps) and (cells.numeric or not cells.variety)
        ]

    def take(self, rows: np.ndarray) -> "Table":
        columns = {name: cells.take(rows) for name, cells in self.columns.items()}
        return replace(
            self,
            columns=columns,
            recordings=self.recordings[rows],
            lines=self.lines[rows],
            times=None if self.times is None else self.times[rows],
        )

    def where(self, rows: np.ndarray) -> str:
        """Where some rows are, for a message: "lines 3 and 7-9", with file names if need be."""
        places = []
        # A file's first recording stands for all its takes, whose lines run on from one another.
        firsts = np.array([place - max(it.take - 1, 0) for place, it in enumerate(self.origins)])
        files = firsts[self.recordings[rows]]
        found = np.flatnonzero(np.bincount(files))
        for first in found[:3]:
            origin = self.origins[first]
            lines = line_ranges(self.lines[rows][files == first], origin.unit)
            places.append(f"{lines} of {origin.file.name}" if firsts.any() else lines)
        if len(found) > 3:
            places.append(f"in {counted(len(found) - 3, 'more file')}")
        return "; ".join(places)

    def left_out(self, rows: np.ndarray, reason: str) -> list[str]:
        """A note on the flagged rows, if there are any."""
        count = int(np.count_nonzero(rows))
        return (
            [f"Left out {counted(count, 'row')} ({reason}): {self.where(rows)}."] if count else []
        )

    def locate(self, wanted: Sequence[str]) -> list[str]:
        """Our name for each wanted column: by name, by alias, or as there are just so many.

        For a model, `matching.match_columns` also goes by the data that it was trained on.
        """
        own = [name for name in self.columns if name not in (self.file_class, self._stamps)]
        # The names that we made up for two files' columns say nothing of which are the same.
        names = [name for name in self.names if self.has_header or position_in(name) is None]
        found = match_names(wanted, names)
        named = [name for name in found if name is not None]
        if named == found:
            return named
        made_up = all(position_in(name) is not None for name in wanted)
        if (made_up or not self.has_header) and len(own) == len(wanted):
            return own
        if all(name in self.aliases for name in wanted):
            return [self.aliases[name] for name in wanted]
        if not self.has_header and len(numbers := self.number_columns()) == len(wanted):
            return numbers
        missing = [f"'{name}'" for name, ours in zip(wanted, found, strict=True) if ours is None]
        if not self.has_header:
            raise PerceptuiError(
                f"{self.title} has no header and {counted(len(own), 'column')}, where "
                f"{listing(wanted)} are needed. Add a header line that names them."
            )
        raise PerceptuiError(
            f"{self.title} has no column {listing(missing)}. Its columns are {listing(own)}."
        )

    def raw(self, columns: Sequence[Column], names: Sequence[str] = ()) -> np.ndarray:
        """Raw rows for a model's columns, from ours of these `names`: float32 [row, column]."""
        raw = np.empty((len(columns), self.rows), np.float32)
        names = names or self.locate([column.name for column in columns])
        for values, column, name in zip(raw, columns, names, strict=True):
            cells = self.columns[name]
            if isinstance(column, LabelColumn):
                values[:] = raw_values(cells, column)
                continue
            if not cells.numeric:
                self._require_numbers(name)
            values[:] = cells.compact
        return raw.T

    def _require_numbers(self, name: str) -> None:
        cells = self.columns[name]
        words = np.flatnonzero(cells.words)
        if len(words) and np.isnan(cells.numbers).all():
            raise PerceptuiError(
                f"Column '{name}' of {self.title} should hold numbers, but has "
                f"{listing([repr(cells.texts(words[:1])[0])])} on {self.where(words[:1])}."
            )


def raw_values(cells: Cells, column: Column, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
    """Numbers as they are and labels as their indices, with NaN for missing and UNSEEN for new."""
    if not isinstance(column, LabelColumn):
        return cells.compact[rows].astype(np.float64)
    codes, labels = cells.labels
    index = {label_key(label): float(place) for place, label in enumerate(column.labels)}
    index[BLANK] = np.nan
    keys = list(map(label_key, labels))
    if not all(key in index for key in keys):
        # A label 07 or 1.0 is 7 or 1 in a file in which the column holds only numbers.
        numbers = format_numbers(parse_numbers(column.labels, "."))
        index = {number: float(place) for place, number in enumerate(numbers)} | index
    return np.array([index.get(key, UNSEEN) for key in keys], np.float32).take(codes[rows])


def join_tables(tables: Sequence[Table], names: Sequence[str]) -> Table:
    """The named columns of each table, one below another, and blank where a table has none."""

    def cells(table: Table, name: str) -> Cells:
        return table.columns.get(name) or NumberCells(np.full(table.rows, np.nan))

    def times(table: Table) -> np.ndarray:
        return np.full(table.rows, np.nan) if table.times is None else table.times

    timed = any(table.times is not None for table in tables)
    firsts = np.cumsum([0, *(len(table.origins) for table in tables)], dtype=np.int32)
    return replace(
        tables[0],
        columns={name: join_cells([cells(table, name) for table in tables]) for name in names},
        origins=tuple(origin for table in tables for origin in table.origins),
        recordings=np.concatenate([t.recordings + n for t, n in zip(tables, firsts, strict=False)]),
        lines=np.concatenate([table.lines for table in tables]),
        notes=[note for table in tables for note in table.notes],
        times=np.concatenate(list(map(times, tables))) if timed else None,
    )


def line_ranges(lines: np.ndarray | Sequence[int], unit: str = "line") -> str:
    """ "line 3", or "lines 3, 7-9 and 12"."""
    lines = np.asarray(lines)
    breaks = np.flatnonzero(np.diff(lines) > 1)
    firsts, lasts = lines[np.append(0, breaks + 1)], lines[np.append(breaks, -1)]
    ranges = [str(a) if a == b else f"{a}-{b}" for a, b in zip(firsts[:8], lasts, strict=False)]
    if len(firsts) > 8:
        ranges.append(f"{np.count_nonzero(lines > lasts[7]):,} more")
    return f"{unit}{'s' if len(lines) > 1 else ''} {listing(ranges)}"
