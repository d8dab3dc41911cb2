"""Columns that say what the target says: the target written again, or a very good sensor.

The first must be left out, since a board will not have it. The second must stay. Where the
values and names leave it open, the column stays, and the user is told that it decides alone.

Being blank is a value too: a cost that is filled in only after a breakdown restates the breakdown.
"""

from functools import cached_property
from math import lgamma, log
from typing import NamedTuple

import numpy as np

from perceptui.core.data.cells import Cells, NumberCells
from perceptui.core.data.correlation import MOST_ROWS, explained, sample
from perceptui.core.data.names import TARGET_WORDS, words_in
from perceptui.core.data.outliers import find_outliers, means_missing
from perceptui.core.data.settings import Kind
from perceptui.core.data.table import Table
from perceptui.core.data.times import TIME_COLUMN
from perceptui.core.wording import listing

FEWEST_ROWS = 20  # to tell a match from chance
_GLANCE = 12  # rows
_FEWEST_OTHERS = 5  # rows outside the largest class
_MOST_ON_A_THRESHOLD = 0.05  # of the rows: rounding may give their value to both classes
_WIDEST_GAP = 8  # at a threshold, in mean steps between a column's values
_CODE_WORDS = {"code", "coded", "encoded", "num", "numeric", "number", "index", "idx", "name"}
_READING_WORDS = {"raw", "adc", "sensor", "measured", "reading"}
# These get no reading when nothing is there, which may be the very thing to tell.
_SENSING_WORDS = {"distance", "dist", "range", "cm", "mm", "echo", "sonar", "ultrasonic", "lidar"}
_SENSING_WORDS |= {"radar", "tof", "ir", "proximity", "rssi", "rfid", "gps", "pulse", "bpm"}
# Rows that break the rule, as a share of those on its smaller side: for a leak, and for a caution.
_NEARLY_EXACT, _MOSTLY = 0.2, 0.4
_ODDS = 200  # against any column of a table matching by luck
# Gain and offset. Temperatures; then lengths, speeds, weights, g and degrees.
_UNITS = [(1.8, 32), (1, 273.15), (1.8, -459.67)]
_UNITS += [(gain, 0) for gain in (2.54, 25.4, 3.28084, 1.609344, 3.6, 2.20462, 9.80665, 57.2958)]


class Blanks(NamedTuple):
    """How a column's missing values follow the target."""

    rule: str  # as in "has no value exactly where state is fine"
    leak: bool  # they follow it closely, and nothing says that a sensor gave them


class Matcher:
    """Compares columns with one target."""

    def __init__(self, table: Table, target: str, kind: Kind) -> None:
        self._table, self.target, self._kind = table, target, kind
        self._answers = table.columns[target]
        self._rows = sample(np.arange(table.rows))

    def decides(self, name: str) -> bool:
        """Whether the target can be read from this column alone, in every row."""
        cells = self._table.columns[name]
        if self._table.rows < FEWEST_ROWS:
            return False
        if self._kind == "label":
            return self._is_lookup(cells) and not self._is_lucky_lookup(cells)
        return self._is_linear(cells)

    def restates(self, name: str) -> bool:
        """Whether a column is the target under other labels, codes or units."""
        cells, answers = self._table.columns[name], self._answers
        words, own = set(words_in(name)), set(words_in(self.target))
        if self._table.rows < FEWEST_ROWS:
            return False
        if self._kind == "label":
            named = words <= own | _CODE_WORDS | TARGET_WORDS
            # A switch gives a number, or one of two words.
            worded = not cells.numeric and cells.variety > 2
            return (named or worded) and cells.variety == answers.variety and self._is_lookup(cells)
        if not cells.numeric:
            return False
        if words & own and not words & _READING_WORDS:
            x, y = cells.numbers[self._rows], answers.numbers[self._rows]
            logs = [(np.log(a), b) for a, b in ((x, y), (y, x)) if not (a <= 0).any()]
            if any(explained(*pair) > 0.9999 for pair in [(x, y), *logs]):
                return True
            if self._is_linear(cells):
                return True
        return self._is_linear(cells) and self._converts(cells)

    def blanks(self, name: str) -> Blanks | None:
        """None unless a column's having no value tells a class, or a part of the target's range."""
        if self._table.rows < FEWEST_ROWS:
            return None
        if not (missing := _missing(self._table.columns[name], self._rows)).any():
            return None
        if self._kind == "label":
            return self._blanks_by_class(name, missing)
        if not is_cut_from(NumberCells(missing[self._rows].astype(np.int64)), self._sampled):
            return None
        # No leak for sure, since any sensor does so beyond its reach.
        return Blanks(f"has no value in a part of the range of {self.target}", leak=False)

    def _blanks_by_class(self, name: str, missing: np.ndarray) -> Blanks | None:
        (classes, texts), totals = self._answers.labels, self._class_sizes
        blank = np.bincount(classes[missing], minlength=len(totals)) * (totals > 0)
        marked = 2 * blank > totals
        rows, within = int(totals.sum()), int(totals[marked].sum())
        misses, fewer = int(np.minimum(blank, totals - blank).sum()), min(within, rows - within)
        if fewer < _FEWEST_OTHERS or misses > _MOSTLY * fewer:
            return None
        empty, filled = np.flatnonzero(marked), np.flatnonzero(~marked & (totals > 0))
        chances = _log_choices(rows, misses) + _log_choices(len(empty) + len(filled), len(empty))
        if self._is_luck(_log_choices(rows, int(blank.sum())) - chances):
            return None
        has, named = ("no", empty) if len(empty) <= len(filled) else ("a", filled)
        labels = listing(sorted(texts[it] for it in named), 3, "or")
        where = f"{'mostly' if misses else 'exactly'} where {self.target} is {labels}"
        leak = misses <= _NEARLY_EXACT * fewer and not self._is_sensed(name)
        return Blanks(f"has {has} value {where}", leak)

    def _is_sensed(self, name: str) -> bool:
        """Whether a board recorded the column, or it is named as a sensor's."""
        if self._table.is_log or TIME_COLUMN in self._table.columns:
            return True
        return not (_READING_WORDS | _SENSING_WORDS).isdisjoint(words_in(name))

    @cached_property
    def _sampled(self) -> Cells:
        return self._answers.take(self._rows)

    @cached_property
    def _class_sizes(self) -> np.ndarray:
        """0 for the rows with no class."""
        codes, texts = self._answers.labels
        return np.bincount(codes[~self._answers.blank], minlength=len(texts))

    def _is_lookup(self, cells: Cells) -> bool:
        """Whether each of its few values goes with one class."""
        count = self._answers.variety
        if cells.has_variety(min(max(count, 10), len(cells) // 2) + 1):
            return False
        if not 1 < count <= cells.variety:
            return False
        values = cells.numbers if cells.numeric else cells.labels.codes
        classes, known = self._answers.labels.codes, ~(cells.blank | self._answers.blank)
        for rows in (self._rows[known[self._rows]], known):  # most columns fail on the sample
            different, ours = np.unique(values[rows], return_inverse=True)
            partner = np.zeros(len(different), classes.dtype)
            partner[ours] = classes[rows]
            if (partner[ours] != classes[rows]).any():
                return False
        if len(np.unique(partner)) < 2:  # it is blank in the rows of the other classes
            return False
        # Blanks that all go with one class are one more value, however many they are.
        others = classes[cells.blank & ~self._answers.blank]
        return bool(2 * known.sum() > len(cells) or (others == others[:1]).all())

    def _is_lucky_lookup(self, cells: Cells) -> bool:
        """The one or two rows of a rare class may have values of their own by chance."""
        classes, known = self._answers.labels.codes, ~(cells.blank | self._answers.blank)
        rare = known & (classes != np.bincount(classes[known]).argmax())
        chances = _log_choices(*(len(np.unique(cells.labels.codes[it])) for it in (known, rare)))
        return self._is_luck(_log_choices(int(known.sum()), int(rare.sum())) - chances)

    def _is_luck(self, log_odds: float) -> bool:
        return log_odds < log(_ODDS * len(self._table.columns))

    def _pairs(self, cells: Cells) -> tuple[np.ndarray, np.ndarray]:
        x, y = cells.numbers[self._rows], self._answers.numbers[self._rows]
        known = ~np.isnan(x + y)
        return x[known], y[known]

    def _is_linear(self, cells: Cells) -> bool:
        """Whether a gain and an offset give the target, to its last written digit."""
        if not cells.numeric or not (cells.has_variety(3) and self._answers.has_variety(3)):
            return False
        at_lowest, at_highest = cells.compact[self._extremes]
        if (at_lowest < at_highest).any() and (at_lowest > at_highest).any():
            return False  # as for most columns: it is not always higher at one end of the target
        x, y = self._pairs(cells)
        if 2 * len(x) < len(self._rows) or explained(x, y) < 0.9:
            return False
        gain = float(np.mean((x - x.mean()) * (y - y.mean())) / x.var())
        return _within_rounding(x, y, gain, float(y.mean() - gain * x.mean()))

    @cached_property
    def _extremes(self) -> np.ndarray:
        """The rows with the lowest targets, and then those with the highest."""
        known = self._rows[~np.isnan(self._answers.numbers[self._rows])]
        ordered = known[np.argsort(self._answers.numbers[known])]
        count = min(_GLANCE, len(ordered) // 10)
        return np.array([ordered[:count], ordered[len(ordered) - count :]])

    def _converts(self, cells: Cells) -> bool:
        """Whether the two are one quantity, in the same or in well-known other units."""
        x, y = self._pairs(cells)
        if np.array_equal(x, y):
            return True
        return any(_within_rounding(a, b, *units) for units in _UNITS for a, b in ((x, y), (y, x)))


def is_cut_from(labels: Cells, numbers: Cells) -> bool:
    """Whether thresholds on the numbers give the labels, as a pass mark gives pass or fail.

    The numbers must run right up to each threshold. A good sensor leaves a gap between classes.
    """
    if len(labels) < FEWEST_ROWS or not numbers.numeric:
        return False
    for most in (5 * _GLANCE, MOST_ROWS):  # most columns fail on a few rows
        rows = np.arange(0, len(labels), len(labels) // most + 1)
        rows = rows[np.isfinite(numbers.compact[rows]) & ~labels.blank[rows]]
        if len(rows) < FEWEST_ROWS:
            return False
        values, places = np.unique(numbers.compact[rows], return_inverse=True)
        classes = labels.labels.codes[rows]
        owners = np.zeros(len(values), classes.dtype)
        owners[places] = classes
        shared = np.bincount(places, owners[places] != classes) > 0
        cuts = np.flatnonzero(np.diff(owners[~shared]))
        if len(cuts) > labels.variety:  # one class may lie at both ends, as "out of range" does
            return False
    sizes, values = np.bincount(classes), values[~shared].astype(np.float64)
    if not len(cuts) or shared[places].mean() > _MOST_ON_A_THRESHOLD:
        return False
    if len(rows) - sizes.max() < _FEWEST_OTHERS or len(rows) < 4 * len(cuts):
        return False
    widest = np.ptp(values) * min(_WIDEST_GAP / len(values), 0.25)
    return bool(np.median(np.diff(values)[cuts]) <= widest)


def _missing(cells: Cells, sampled: np.ndarray) -> np.ndarray:
    """The rows that a network would see flagged as missing: blanks, words, and codes like -999."""
    if not cells.numeric:
        return cells.blank
    missing, seen = np.isnan(cells.compact), cells.glimpse
    if ends := [it for it in (*seen[:1], *seen[-1:]) if means_missing(it, seen)]:
        codes = find_outliers(np.sort(cells.numbers[sampled[~missing[sampled]]])).codes
        missing |= np.isin(cells.numbers, np.intersect1d(ends, codes))
    return missing


def _log_choices(count: int, chosen: int) -> float:
    return lgamma(count + 1) - lgamma(chosen + 1) - lgamma(count - chosen + 1)


def _within_rounding(x: np.ndarray, y: np.ndarray, gain: float, offset: float) -> bool:
    # Rounding is off by 0.29 of a last digit, as a root mean square.
    allowed = 0.4 * np.hypot(gain * _last_digit(x), _last_digit(y)) + 2e-3 * y.std()
    return bool(np.sqrt(np.mean((gain * x + offset - y) ** 2)) <= allowed)


def _last_digit(values: np.ndarray) -> float:
    """0.01 for numbers that are written with two decimals."""
    for decimals in range(7):
        if np.array_equal(values.round(decimals), values):
            return 10.0**-decimals
    return 0.0
