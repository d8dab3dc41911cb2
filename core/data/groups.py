"""What a split needs to know of each row: its class, its duplicates and its recording."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from perceptui.core.data.cells import Cells
from perceptui.core.data.reasons import Reason
from perceptui.core.data.roles import ColumnRole
from perceptui.core.data.screening import runs_in_order
from perceptui.core.data.table import Table

FEWEST_SUBJECTS = 5
_MOST_TRUTH_INPUTS = 12


class RowGroups(NamedTuple):
    """The groups that each row belongs to. Every array has one entry for each row.

    A split takes a like share from each stratum. It keeps the rows of one recording, of one
    subject or with the same inputs on one side, since a test on near-copies of training rows
    would flatter the score.
    """

    strata: np.ndarray  # its class; or for a number, its decile
    classified: bool  # whether the strata are classes
    hashes: np.ndarray  # equal for rows with the same inputs
    recordings: np.ndarray | None  # None in a plain table
    truth_table: bool
    subjects: np.ndarray | None  # equal for the rows of one patient, say, where an id repeats
    subject_name: str  # the column that holds that id

    def take(self, rows: np.ndarray) -> "RowGroups":
        return self._replace(
            strata=self.strata[rows],
            hashes=self.hashes[rows],
            recordings=None if self.recordings is None else self.recordings[rows],
            subjects=None if self.subjects is None else self.subjects[rows],
        )


def group_rows(table: Table, roles: Sequence[ColumnRole], rows: np.ndarray) -> RowGroups:
    target = next(column for column in roles if column.role == "target")
    answers = table.columns[target.name]
    strata = (
        answers.labels.codes[rows] if target.kind == "label" else _deciles(answers.numbers[rows])
    )
    inputs = [(table.columns[c.name], c.kind) for c in roles if c.role == "input"]
    hashes = row_hashes(
        [cells.numbers if kind == "number" else cells.labels.codes for cells, kind in inputs]
    )[rows]
    recordings = _recordings(table, roles)
    subject = _repeating_identifier(table, roles)
    return RowGroups(
        strata.astype(np.int16),
        target.kind == "label",
        hashes,
        None if recordings is None else recordings[rows],
        _is_truth_table([cells for cells, _ in inputs], hashes, strata),
        _subjects(table.columns[subject])[rows] if subject else None,
        subject,
    )


def row_hashes(columns: Sequence[np.ndarray]) -> np.ndarray:
    """A 64-bit hash of each row's values."""
    hashes = np.zeros(len(columns[0]), np.uint64)
    for values in columns:
        if values.dtype.kind == "f":
            values = (values.astype(np.float32) + 0).view(np.uint32)  # + 0 makes -0 into 0
        hashes += values.astype(np.uint64)
        hashes *= np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    return hashes


def _deciles(values: np.ndarray) -> np.ndarray:
    parts = min(10, len(values) // 10)
    edges = np.sort(values)[np.arange(1, parts) * len(values) // max(parts, 1)]
    return np.searchsorted(edges, values, side="right")


def _recordings(table: Table, roles: Sequence[ColumnRole]) -> np.ndarray | None:
    named = [table.columns[c.name].labels.codes for c in roles if c.reason is Reason.RECORDING]
    if named:
        # Each class may count its takes from 1, so a recording ends wherever its name changes.
        names = row_hashes([table.recordings, *named])
        stretches = np.cumsum(np.diff(names, prepend=names[0]) != 0)
        shuffled = 3 * stretches[-1] > table.rows
        return np.unique(names, return_inverse=True)[1] if shuffled else stretches
    timed = any(c.reason is Reason.TIME and runs_in_order(table, c.name) for c in roles)
    return table.recordings if len(table.files) > 1 or table.is_log or timed else None


def _repeating_identifier(table: Table, roles: Sequence[ColumnRole]) -> str:
    """The identifier with the fewest values that are still enough to split by, if any."""
    varieties = {
        c.name: table.columns[c.name].variety for c in roles if c.reason is Reason.IDENTIFIER
    }
    fit = [name for name, count in varieties.items() if FEWEST_SUBJECTS <= count < table.rows]
    return min(fit, key=varieties.__getitem__, default="")


def _subjects(cells: Cells) -> np.ndarray:
    # A row with no id shares it with no other.
    return np.where(cells.blank, -1 - np.arange(len(cells)), cells.labels.codes)


def _is_truth_table(inputs: Sequence[Cells], hashes: np.ndarray, strata: np.ndarray) -> bool:
    if len(inputs) > _MOST_TRUTH_INPUTS or any(cells.variety != 2 for cells in inputs):
        return False
    # A survey of yes-or-no answers has every combination too, but with differing outcomes.
    outcomes = row_hashes([hashes, strata])
    return len(np.unique(hashes)) == len(np.unique(outcomes)) == 2 ** len(inputs)
