"""One side of a split."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from perceptui.core.cores import blocks, for_each
from perceptui.core.data.encoder import Column, Encoder, Inputs, LabelColumn, NumberColumn
from perceptui.core.data.limits import MAX_RAMP_CELLS
from perceptui.core.data.table import Table, raw_values
from perceptui.core.errors import PerceptuiError


@dataclass(frozen=True, eq=False, repr=False)
class Part:
    """The training rows or the test rows of a dataset.

    It holds only their row numbers, and makes each array when it is first needed: `raw` and
    `answers` in the data's own units, and `inputs` and `targets` as the network sees them.
    """

    table: Table
    encoder: Encoder
    source_rows: np.ndarray  # into the table
    find_units: Callable[[], np.ndarray] | None = None  # by default, each row is its own

    @property
    def rows(self) -> int:
        return len(self.source_rows)

    @property
    def table_rows(self) -> np.ndarray:
        """All the table's rows that it was made from. Each is one of its own, but for windows."""
        return self.source_rows

    @cached_property
    def raw(self) -> np.ndarray:
        """float32 [row, input column], stored column by column."""
        return self._values(self.encoder.inputs, np.float32)

    @cached_property
    def answers(self) -> np.ndarray:
        """[row, target]: a number, or a label's index. A test file's own label is UNSEEN."""
        return self._values(self.encoder.targets, np.float64)

    @cached_property
    def inputs(self) -> Inputs:
        ramps = sum(it.ramps for it in self.encoder.inputs if isinstance(it, NumberColumn))
        if ramps * self.rows > MAX_RAMP_CELLS:
            raise PerceptuiError(
                f"{ramps:,} ramps for each of {self.rows:,} rows pass the limit of"
                f" {MAX_RAMP_CELLS:,} values. Use fewer ramps, or give them to fewer columns."
            )
        return self.encoder.encode(self.raw, by_row=True)

    @cached_property
    def targets(self) -> np.ndarray:
        return self.encoder.encode_targets(self.answers)

    @cached_property
    def units(self) -> np.ndarray:
        """Each row's independent unit, from 0. A correction, which is never left out, has -1."""
        return self.find_units() if self.find_units else np.arange(self.rows)

    def take(self, rows: np.ndarray) -> "Part":
        return Part(self.table, self.encoder, self.source_rows[rows], lambda: self.units[rows])

    def take_encoded(self, rows: np.ndarray) -> "Part":
        """As `take`, with its arrays cut from these, which is quicker where many are taken."""
        part = self.take(rows)
        vars(part).update(
            answers=self.answers[rows], inputs=self.inputs.take(rows), targets=self.targets[rows]
        )
        return part

    def of_rows(
        self, table: Table, rows: np.ndarray, find_units: Callable[[], np.ndarray] | None = None
    ) -> "Part":
        """Other rows to test on, made ready in the same way."""
        return Part(table, self.encoder, rows, find_units)

    def sample(self, most: int, among: np.ndarray | None = None) -> "Part":
        """At most so many rows, or so many of the flagged ones. They are the same every time."""
        if among is None and self.rows <= most:
            return self
        rows = np.arange(self.rows) if among is None else np.flatnonzero(among)
        if len(rows) > most:
            rows = rows[np.random.default_rng(0).choice(len(rows), most, replace=False)]
        return self.take_encoded(rows) if "inputs" in vars(self) else self.take(rows)

    def _values(self, columns: Sequence[Column], dtype: type) -> np.ndarray:
        block: np.ndarray = np.empty((len(columns), self.rows), dtype)

        def fill(positions: slice) -> None:
            for values, column in zip(block[positions], columns[positions], strict=True):
                cells = self.table.columns[column.name]
                if isinstance(column, LabelColumn):
                    values[:] = raw_values(cells, column, self.source_rows)
                elif cells.compact.dtype == dtype:  # in any other mode, `take` makes a copy
                    cells.compact.take(self.source_rows, out=values, mode="wrap")
                else:
                    values[:] = cells.compact.take(self.source_rows)

        for_each(fill, blocks(len(columns), self.rows))
        return block.T
