"""Columns that say what the target says: the target written again, or a very good sensor.

The first must be left out, since a board will not have it. The second must stay. Where the
values and names leave it open, the column stays, and the user is told that it decides alone.
"""

from functools import cached_property

import numpy as np

from perceptui.core.data.cells import Cells
from perceptui.core.data.correlation import MOST_ROWS, explained, sample
from perceptui.core.data.names import TARGET_WORDS, words_in
from perceptui.core.data.settings import Kind
from perceptui.core.data.table import Table

FEWEST_ROWS = 20  # to tell a match from chance
_GLANCE = 12  # rows
_FEWEST_OTHERS = 5  # rows outside the largest class
_MOST_ON_A_THRESHOLD = 0.05  # of the rows: rounding may give their value to both classes
_WIDEST_GAP = 8  # at a threshold, in mean steps between a column's values
_CODE_WORDS = {"code", "coded", "encoded", "num", "numeric", "number", "index", "idx", "name"}
_READING_WORDS = {"raw", "adc", "sensor", "measured", "reading"}
# Gain and offset. Temperatures; then lengths, speeds, weights, g and degrees.
_UNITS = [(1.8, 32), (1, 273.15), (1.8, -459.67)]
_UNITS += [(gain, 0) for gain in (2.54, 25.4, 3.28084, 1.609344, 3.6, 2.20462, 9.80665, 57.2958)]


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
            few = not cells.has_variety(min(max(self._answers.variety, 10), len(cells) // 2) + 1)
            return few and 1 < self._answers.variety <= cells.variety and self._is_lookup(cells)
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
            return (named or worded) and cells.variety == answers.variety and self.decides(name)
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

    def _is_lookup(self, cells: Cells) -> bool:
        """Whether each of its values goes with one class."""
        values = cells.numbers if cells.numeric else cells.labels.codes
        classes, known = self._answers.labels.codes, ~(cells.blank | self._answers.blank)
        for rows in (self._rows[known[self._rows]], known):  # most columns fail on the sample
            different, ours = np.unique(values[rows], return_inverse=True)
            partner = np.zeros(len(different), classes.dtype)
            partner[ours] = classes[rows]
            if (partner[ours] != classes[rows]).any():
                return False
        return bool(2 * known.sum() > len(cells))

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
