"""Columns that keep step with the lines: clocks and counters, or inputs that were swept.

A counter from 0 to 199 and a setting swept from 0 to 199 hold the same numbers, so only the other
columns can tell them apart. Where they do not, the column is taken for a clock: a network that
learns from one scores well and fails on the board, which is the worse mistake.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from perceptui.core.data.clocks import FEWEST_STEPS, rises_in_step
from perceptui.core.data.correlation import (
    beyond_chance,
    class_means,
    explained,
    ranks,
    residuals,
    sample,
)
from perceptui.core.data.limits import FULL_SCALES
from perceptui.core.data.names import position_in
from perceptui.core.data.reasons import Reason
from perceptui.core.data.settings import Kind
from perceptui.core.data.table import Table

_ROUND_SCALES = (1, 3.3, 5, 90, 100, 180, 360)  # a share, volts, per cent and degrees
_MOST_OTHERS = 20  # columns that one is judged against
_GLANCE = 200  # rows
_CLOSE = 0.98  # of the variance of the ranks


class Ramp:
    """A column of numbers that only rises, or only counts down. `find_ramp` makes one.

    It is a clock or a counter unless `is_swept` finds a sign that someone set its values.
    """

    def __init__(self, table: Table, name: str) -> None:
        self._table, self.name = table, name
        self._cells = cells = table.columns[name]
        self._low, self._high = cells.distinct[[0, -1]]
        gaps = np.diff(cells.distinct)
        self._step = float(np.median(gaps))
        self._even = _is_even(cells.distinct)
        self.counts = cells.whole and np.mean(gaps == 1) >= 0.9
        steps = np.diff(cells.numbers[:5000])
        # It ticks more slowly than the lines come.
        self._lags = np.mean(steps == 0) > 0.2
        stays = np.diff(np.flatnonzero(steps))
        self._dwells = self._even and len(set(stays)) == 1 and stays[0] > 2  # so many rows at each

    @property
    def reason(self) -> Reason:
        """What it is, if it is no sweep."""
        return Reason.ROW_NUMBER if self.counts and not self._lags else Reason.TIME

    @property
    def covers_scale(self) -> bool:
        """Whether it goes from one end of a usual scale to the other, such as 0 to 255."""
        low, high, step = self._low, self._high, self._step
        if not self._even:
            return False
        if low == 0 and high in _ROUND_SCALES:
            return True
        numbers = self._cells.numbers
        # A packet counter covers 0 to 255 too, but is met part of the way round.
        wraps = numbers[0] not in (low, high) and self._cells.variety < len(numbers)
        reaches = high in FULL_SCALES or high + step - 1 in FULL_SCALES  # 4080 in steps of 16
        return bool(low <= step and reaches and not wraps)

    @property
    def looks_timed(self) -> bool:
        """Whether the numbers are those of a counter, of milliseconds or of seconds."""
        if self.covers_scale:
            return False
        if self._cells.whole:
            return bool(self.counts or self._high >= 1000 or (self._lags and not self._dwells))
        digits = self._step / 10 ** np.floor(np.log10(self._step))
        period = np.isclose(digits, (1, 2, 2.5, 5, 10), rtol=0.03).any()
        return bool(period and self._low <= 10 * self._step)

    def is_swept(self, targets: Mapping[str, Kind], inputs: Sequence[str]) -> bool:
        """Whether it was set, and did not just pass. `inputs` are the other usable columns."""
        table = self._table
        others = [n for n in inputs if n != self.name and table.columns[n].numeric][:_MOST_OTHERS]
        return any(
            self._sets_class(target, others) if kind == "label" else self._sets(target, others)
            for target, kind in targets.items()
        )

    def is_measured_by(self, name: str) -> bool:
        """Whether another column rises or falls with it closely, as in a calibration."""
        # Values that were plainly set need less proof.
        return self._agreement(name) >= (0.5 if self._even and not self.looks_timed else _CLOSE)

    def _agreement(self, name: str) -> float:
        other = self._table.columns[name]
        if not other.numeric:
            return 0.0
        rows = sample(np.flatnonzero(~np.isnan(self._cells.numbers + other.numbers)))
        return explained(ranks(self._cells.numbers[rows]), ranks(other.numbers[rows]))

    def _crosses(self, name: str) -> bool:
        """Whether the two make a grid, in which every pair of values comes equally often."""
        ours, theirs = self._cells, self._table.columns[name]
        pairs = ours.variety * theirs.variety
        if theirs.variety < 2 or len(ours) % pairs:
            return False
        first, second = (np.searchsorted(it.distinct, it.numbers) for it in (ours, theirs))
        counts = np.bincount(first * theirs.variety + second)
        return len(counts) == pairs and not np.ptp(counts)

    def _in_order(self, known: np.ndarray) -> np.ndarray:
        """A sample of the flagged rows, from its lowest value to its highest."""
        numbers = self._cells.numbers
        rows = sample(np.flatnonzero(known & ~np.isnan(numbers)))
        return rows[np.argsort(numbers[rows], kind="stable")]

    def _sets_class(self, target: str, others: Sequence[str]) -> bool:
        table, answers = self._table, self._table.columns[target]
        repeated = 2 * self._cells.variety <= table.rows and not self._lags
        named = position_in(self.name) is None
        if self.covers_scale and named and (repeated or not table.file_class):
            return True
        if not self._even:
            return False
        written = answers.labels.codes[sample(np.arange(table.rows))]
        changes = np.count_nonzero(np.diff(written))
        if changes > 4 * answers.variety and any(map(self._crosses, others)):
            return True
        # Classes that were recorded one after another come in blocks, which any clock tells apart.
        rows = self._in_order(~answers.blank)
        classes = answers.labels.codes[rows]
        if np.count_nonzero(np.diff(classes)) < max(len(rows) / 10, 4 * answers.variety, 1):
            return named and self._sorts_table(rows, classes, others)
        if repeated and any(self._agreement(name) > 0.7 for name in others):
            return True  # the same sweep for each class
        if self._cells.variety < table.rows and changes < len(written) / 10:
            return False  # still in blocks: it only started again with each
        places = ranks(self._cells.numbers[rows])
        return beyond_chance(places, places - class_means(places, classes), answers.variety)

    def _sorts_table(self, rows: np.ndarray, classes: np.ndarray, others: Sequence[str]) -> bool:
        """Whether it starts where no clock would, and nothing else accounts for the classes."""
        table = self._table
        if self.looks_timed or self._low <= self._step or table.is_log or table.origins[1:]:
            return False
        readings = (ranks(table.columns[name].numbers[rows]) for name in others)
        return not any(
            beyond_chance(it, it - class_means(it, classes), int(classes.max())) for it in readings
        )

    def _sets(self, target: str, others: Sequence[str]) -> bool:
        """Whether a number is a plain function of it, and not merely drifting as it passes."""
        answers = self._table.columns[target]
        if self.covers_scale or any(map(self._crosses, others)):
            return True
        if not answers.numeric or answers.variety < 2:
            return False
        if not self._even:
            # A reading that rises with set values is a calibration. Else it is a jittering clock.
            plausible = _is_even(answers.distinct) or not self.looks_timed
            return plausible and self.is_measured_by(target)
        rows = self._in_order(~np.isnan(answers.numbers))
        if len(rows) <= FEWEST_STEPS:
            return False
        x, y = ranks(self._cells.numbers[rows]), ranks(answers.numbers[rows])
        known = [ranks(self._table.columns[n].numbers[rows]) for n in others[: len(rows) // 10]]
        knots = np.linspace(-1, 1, min(max(len(rows) // 15, 2), 12), endpoint=False)
        without = residuals(y, *known)
        plain = residuals(y, *known, x, x**2, x**3, x**4)
        close = residuals(y, *known, *(np.maximum(x - knot, 0) for knot in knots))
        adds = close.var() < 0.8 * without.var() and beyond_chance(without, close, len(knots))
        cycles = without.var() - plain.var() < (without.var() - close.var()) / 2
        # Noise about a curve is new on each row, while a drift stays off the curve for a while.
        lasting = float(np.mean(close[1:] * close[:-1]))
        drifts = lasting > max(0.004 * y.var(), 2.5 / np.sqrt(len(rows)) * close.var())
        return adds and not cycles and not drifts


def find_ramp(table: Table, name: str) -> Ramp | None:
    cells = table.columns[name]
    if not cells.numeric or not cells.has_variety(FEWEST_STEPS + 1):
        return None
    unnamed = position_in(name) is not None
    if cells.whole and cells.variety == table.rows:
        low, high = cells.distinct[[0, -1]]
        if table.rows == high - low + 1 and low >= 0 and (unnamed or low in (0, 1)):
            return Ramp(table, name)  # in any order
    steps = np.diff(cells.compact[:_GLANCE])
    wavers = min(np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)) > _GLANCE // 8
    if wavers and table.recordings[len(steps)] == table.recordings[0]:
        return None  # as most columns do
    numbers, (low, high) = cells.numbers, cells.distinct[[0, -1]]
    if low < 0:
        return None
    if rises_in_step(numbers, table.recordings):
        return Ramp(table, name)
    if not cells.whole:
        return None
    if rises_in_step(-numbers[:5000], table.recordings):
        return Ramp(table, name)
    # The times of events come unevenly, as a sorted measurement does, but they come first.
    leads = name == table.names[0] and (unnamed or table.file_class or high > max(FULL_SCALES))
    uneven = (leads or table.is_log) and high >= 1000 and np.mean(np.diff(numbers) > 0) >= 0.95
    return Ramp(table, name) if uneven else None


def _is_even(distinct: np.ndarray) -> bool:
    """Whether the steps between values are all alike, as those of a loop are."""
    gaps = np.diff(distinct)
    usual = np.median(gaps)
    # Steps such as 1/3 are written rounded.
    slack = 0 if (distinct % 1 == 0).all() else 0.02 * usual
    return bool(np.mean(np.abs(gaps - usual) <= slack) >= 0.9)
