"""What a split needs to know of each row: its class, its copies and its recording."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from perceptui.core.data.cells import Cells
from perceptui.core.data.clumps import find_clumps
from perceptui.core.data.correlation import sample
from perceptui.core.data.order import Order, join_sittings, measure_order
from perceptui.core.data.reasons import Reason
from perceptui.core.data.roles import ColumnRole
from perceptui.core.data.screening import runs_in_order
from perceptui.core.data.set_points import are_set_points
from perceptui.core.data.subjects import (
    are_specimens,
    find_rounds,
    find_runs,
    have_one_answer,
    names_people,
)
from perceptui.core.data.table import Table

FEWEST_SUBJECTS = 5  # unless they are people
_MOST_TRUTH_INPUTS = 12
_MOST_MEASURED_COLUMNS = 16
MOST_CLUMPED_ROWS, _MOST_CLUMPED_LOG_ROWS = 4000, 1000
_LEAST_LOG_CLUMP = 5  # rows, on average


class RowGroups(NamedTuple):
    """The groups that each row belongs to. Every array has one entry for each row.

    A split takes a like share from each stratum. It keeps the rows of one sitting, of one
    subject or with the same inputs on one side, since a test on near-copies of training rows
    would flatter the score.
    """

    strata: np.ndarray  # its class; or for a number, its decile
    classified: bool  # whether the strata are classes
    hashes: np.ndarray  # equal for rows with the same inputs
    recordings: np.ndarray  # numbered in the order in which they were made, as far as we can tell
    sittings: np.ndarray  # the same, but recordings that were cut from one stream are one
    order: Order
    memory: float  # about how many consecutive rows tell as much as one independent row
    truth_table: bool
    subjects: np.ndarray | None  # equal for the rows of one patient, say, who was measured again
    subject_name: str  # the column that holds their id; empty where like rows tell them
    clumps: np.ndarray | None  # near-copies that may be subjects; -1 for a row that was not judged
    levels: (
        np.ndarray | None
    )  # the target of a calibration: one number for each take, or set points

    @property
    def classes(self) -> np.ndarray:
        """All 0 where the target is a number."""
        return self.strata if self.classified else np.zeros_like(self.strata)

    @property
    def in_time_order(self) -> bool:
        return self.order in (Order.TIME, Order.LIKELY)

    def take(self, rows: np.ndarray) -> "RowGroups":
        return RowGroups._make(it[rows] if isinstance(it, np.ndarray) else it for it in self)


def group_rows(table: Table, roles: Sequence[ColumnRole], rows: np.ndarray) -> RowGroups:
    def numbers(chosen: Sequence[ColumnRole]) -> list[np.ndarray]:
        names = [column.name for column in chosen if column.kind == "number"]
        columns = [
            table.columns[n].numbers for n in names[:: len(names) // _MOST_MEASURED_COLUMNS + 1]
        ]
        return columns if len(rows) == table.rows else [column[rows] for column in columns]

    inputs = [column for column in roles if column.role == "input"]
    targets = [column for column in roles if column.role == "target"]
    classified, answers = targets[0].kind == "label", table.columns[targets[0].name]
    strata = answers.labels.codes[rows] if classified else _deciles(answers.numbers[rows])
    strata = strata.astype(np.int16)
    classes = strata if classified else np.zeros_like(strata)
    labels = {
        c.name: table.columns[c.name].labels.codes for c in inputs + targets if c.kind == "label"
    }
    hashes = row_hashes(
        [labels[c.name] if c.name in labels else table.columns[c.name].compact for c in inputs]
    )[rows]

    kinds = row_hashes(list(labels.values()))[rows] if labels else classes
    order, memory = measure_order(numbers(inputs), numbers(targets), classes, kinds, hashes)
    clocks = [c for c in roles if c.reason is Reason.TIME and runs_in_order(table, c.name)]
    recordings = sittings = _recordings(table, roles)[rows]
    if several := bool(np.ptp(recordings)):
        sittings = join_sittings(numbers(inputs + targets), numbers(clocks), recordings, classes)
    subject = repeating_identifier(table, roles)
    subjects = _subjects(table.columns[subject], rows) if subject else None
    answer = classes if classified else answers.numbers[rows]
    levels = levels_of(answer, recordings) if several and not classified else None
    timed, clumps = bool(several or clocks or table.is_log), subjects
    # Like rows are found in numbers, which say too little of a row that is mostly labels.
    measured = 2 * sum(c.kind == "number" for c in inputs) > len(inputs)
    # Where subjects were read at several values, it is they that must be held back.
    may_be_set = not (several or classified) and (
        subjects is None or levels_of(answer, subjects) is not None
    )
    if measured and may_be_set and are_set_points(numbers(inputs), answer):
        levels, sittings = answer, np.unique(answer, return_inverse=True)[1]
        subjects = subjects if subjects is not None else sittings
    elif measured and subjects is None:
        subject = ""
        subjects, clumps = _like_rows(numbers(inputs), classes, answer, order, timed)
    if timed:
        repeats = subjects is not None and levels is None and _recur(subjects, recordings, answer)
        order = Order.REPEATS if repeats else Order.TIME
        subjects = subjects if repeats or subject else None
    elif subjects is not None and not subject:
        order = Order.NONE
    elif order is Order.LIKELY and (subject or any(c.reason is Reason.SWEPT for c in inputs)):
        order = Order.PERHAPS  # that may be all that makes neighbours alike
    return RowGroups(
        strata,
        classified,
        hashes,
        recordings,
        sittings,
        order,
        memory,
        _is_truth_table([table.columns[column.name] for column in inputs], hashes, strata),
        subjects,
        subject,
        clumps,
        levels,
    )


def _like_rows(
    columns: list[np.ndarray], classes: np.ndarray, answers: np.ndarray, order: Order, timed: bool
) -> tuple[np.ndarray | None, np.ndarray | None]:
    """The subjects, where no column names them; and the clumps, which may or may not be some."""
    if not timed and (runs := find_runs(columns, classes)) is not None:
        return runs, runs
    # A long log is full of small clumps, where it lingers or passes again.
    is_log = order is Order.LIKELY or (timed and order is Order.PERHAPS)
    some = sample(np.arange(len(classes)), _MOST_CLUMPED_LOG_ROWS if is_log else MOST_CLUMPED_ROWS)
    judged = [column[some] for column in columns], classes[some]
    clumps = find_rounds(columns, classes)
    found = find_clumps(*judged) if clumps is None else clumps[some]
    if found is None or not have_one_answer(found, answers[some]):
        return None, None
    if is_log and len(found) < _LEAST_LOG_CLUMP * len(np.unique(found)):
        return None, None
    if clumps is None:
        clumps = np.full(len(classes), -1, np.int32)
        clumps[some] = found
    return clumps if clumps.min() >= 0 and are_specimens(*judged, found) else None, clumps


def _recur(subjects: np.ndarray, recordings: np.ndarray, answers: np.ndarray) -> bool:
    """Whether later rows or other takes would only ask again about the same subjects."""
    _, firsts, sizes = np.unique(subjects, return_index=True, return_counts=True)
    lasts = len(subjects) - 1 - np.unique(subjects[::-1], return_index=True)[1]
    come_back = (lasts - firsts >= 3 * sizes) | (recordings[firsts] != recordings[lasts])
    return bool(come_back.mean() > 0.5) and have_one_answer(subjects, answers)


def row_hashes(columns: Sequence[np.ndarray]) -> np.ndarray:
    """A 64-bit hash of each row's values."""
    hashes = np.zeros(len(columns[0]), np.uint64)
    for values in columns:
        if values.dtype.kind == "f":
            values = (values.astype(np.float32, copy=False) + 0).view(
                np.uint32
            )  # + 0 makes -0 into 0
        hashes += values.astype(np.uint64)
        hashes *= np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    return hashes


def _deciles(values: np.ndarray) -> np.ndarray:
    parts = min(10, len(values) // 10)
    edges = np.sort(values)[np.arange(1, parts) * len(values) // max(parts, 1)]
    return np.searchsorted(edges, values, side="right")


def levels_of(values: np.ndarray, recordings: np.ndarray) -> np.ndarray | None:
    """The values, if each recording has just one and not all have the same."""
    one_of_each = np.zeros(recordings.max() + 1)
    one_of_each[recordings] = values
    return values if np.ptp(values) and (one_of_each[recordings] == values).all() else None


def _recordings(table: Table, roles: Sequence[ColumnRole]) -> np.ndarray:
    def natural(index: int) -> tuple[list[str], int]:
        origin = table.origins[index]
        parts = re.split(r"([0-9]+)", str(origin.file))
        return [part.zfill(30) if part.isdecimal() else part for part in parts], origin.take

    made = np.argsort(sorted(range(len(table.origins)), key=natural)).astype(np.int32)
    recordings = made[table.recordings]
    named = [table.columns[c.name].labels.codes for c in roles if c.reason is Reason.RECORDING]
    if not named:
        return recordings
    # Each class may count its takes from 1, so a recording ends wherever its name changes.
    names = row_hashes([recordings, *named])
    stretches = np.cumsum(np.diff(names, prepend=names[0]) != 0)
    shuffled = 3 * stretches[-1] > table.rows
    return np.unique(names, return_inverse=True)[1] if shuffled else stretches


def repeating_identifier(table: Table, roles: Sequence[ColumnRole]) -> str:
    """The identifier with the fewest values that are still enough to split by, if any."""
    named = [c.name for c in roles if c.reason in (Reason.IDENTIFIER, Reason.SUBJECT)]
    varieties = {name: table.columns[name].variety for name in named}
    fit = [it for it in named if FEWEST_SUBJECTS <= varieties[it] < table.rows]
    fit = fit or [it for it in named if names_people(table, it)]
    return min(fit, key=varieties.__getitem__, default="")


def _subjects(cells: Cells, rows: np.ndarray) -> np.ndarray | None:
    """None if these rows have no ids, or one id has too many of the rows to be held back."""
    codes, blank = cells.labels.codes, cells.blank
    parts = 3 if cells.variety >= FEWEST_SUBJECTS else 2
    if blank[rows].all() or parts * np.bincount(codes[~blank]).max() > len(cells):
        return None
    # A row with no id shares it with no other.
    return np.where(blank, codes.max() + np.arange(1, len(cells) + 1), codes)[rows]


def _is_truth_table(inputs: Sequence[Cells], hashes: np.ndarray, strata: np.ndarray) -> bool:
    if len(inputs) > _MOST_TRUTH_INPUTS or any(cells.variety != 2 for cells in inputs):
        return False
    # A survey of yes-or-no answers has every combination too, but with differing outcomes.
    outcomes = row_hashes([hashes, strata])
    return len(np.unique(hashes)) == len(np.unique(outcomes)) == 2 ** len(inputs)
