"""Fits the limits of familiar readings: a range for each column, and how many may break theirs."""

import math

import numpy as np

from perceptui.core.data.coarse import outward

MAX_ALLOWANCE = 254  # the board counts out-of-range columns in a byte
FOLDS, FEWEST_TRIAL_ROWS = 5, 30

# Limits reach past the rows by these shares of their whole range and of their usual range.
_WIDTH_MARGIN, _RANGE_MARGIN = 0.25, 0.12
_REFUSED = 0.005  # the share of ordinary rows that cross-validation may refuse
_MAX_STRETCH = 2.5
_CLEAR_OF_ZERO = 0.025  # of a column's usual size


def fit_limits(
    extent: np.ndarray, values: np.ndarray, folds: np.ndarray, new_labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray, int]:
    """The low and the high limits, and the allowance.

    `extent` is `extent_of` all the rows. `values` are some of them, [column, row], with the fold of
    each, and with `new_labels`, how many of its labels no other row has.
    """
    shuffled = np.random.RandomState(0).permutation(len(folds)) % FOLDS
    # Rows that are out by chance set the allowance. Drift between units only widens the limits.
    by_chance = _worst_first(_held_out_reach(values, shuffled), new_labels)
    # A glitch or two in a short capture must not open the limits to everything.
    refused = min(max(int(len(folds) * _REFUSED), 2), len(folds) - 1)
    allowance = min(int(np.sum(by_chance[-1 - refused] > _MAX_STRETCH)), by_chance.shape[1] - 1)
    by_drift = _worst_first(_held_out_reach(values, folds), new_labels)
    stretch = max(1, *(_stretch(it[:, allowance], refused) for it in (by_chance, by_drift)))

    usual = _usual_extent(values)
    margin = stretch * _margin(extent, usual)
    ways = np.array([[-1], [1]])
    low, high = outward(extent + ways * margin, margin / 2, ways)
    # A dead sensor reads zero, so a column that keeps well clear of zero has its limit short of it.
    positive = (extent[0] > 0) & (usual[0] > _CLEAR_OF_ZERO * usual[1])
    negative = (extent[1] < 0) & (usual[1] < _CLEAR_OF_ZERO * usual[0])
    short = outward(extent / 4, np.abs(extent) / 8, ways)
    low = np.where(positive, np.maximum(low, short[0]), low)
    return low, np.where(negative, np.minimum(high, short[1]), high), allowance


def extent_of(values: np.ndarray) -> np.ndarray:
    """The lowest and highest value of each column; NaN for one that is all blank."""
    return np.array([np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)], np.float64)


def _usual_extent(values: np.ndarray) -> np.ndarray:
    """The same without the most extreme values, so that a glitch widens no margin."""
    ordered = np.sort(values, axis=1)
    counts, columns = np.sum(~np.isnan(ordered), axis=1), np.arange(len(ordered))
    extremes = np.where(counts < FEWEST_TRIAL_ROWS, 0, counts // 100 + 1)
    return np.array([ordered[columns, extremes], ordered[columns, counts - 1 - extremes]], float)


def _margin(extent: np.ndarray, usual: np.ndarray) -> np.ndarray:
    width, span = extent[1] - extent[0], usual[1] - usual[0]
    for fallback in (width, np.abs(extent[1])):
        span = np.where(span > 0, span, fallback)
    return _WIDTH_MARGIN * width + _RANGE_MARGIN * span


def _held_out_reach(values: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """How many margins each value lies outside limits made without its fold: [column, row]."""
    reach = np.zeros(values.shape)
    if len(folds) < FEWEST_TRIAL_ROWS:
        return reach
    for fold in range(FOLDS):
        held = folds == fold
        if held.any() and not held.all():
            rows, others = values[:, held], values[:, ~held]
            low, high = extent = extent_of(others)
            margin = np.maximum(_margin(extent, _usual_extent(others)), 1e-60)
            outside = np.maximum(low[:, None] - rows, rows - high[:, None])
            reach[:, held] = np.fmax(outside / margin[:, None], 0)
    return reach


def _worst_first(reach: np.ndarray, new_labels: np.ndarray) -> np.ndarray:
    """[row, n]: the reach that the rows need if n of their columns are excused, in rising order."""
    # One line more than can be out, so that some allowance always passes.
    labels = np.where(np.arange(new_labels.max() + 1)[:, None] < new_labels, math.inf, 0)
    return np.sort(-np.sort(-np.vstack([reach, labels]).T)[:, : MAX_ALLOWANCE + 1], axis=0)


def _stretch(needed: np.ndarray, refused: int) -> float:
    """Enough for all but the `refused` rows, and for those too where they are no glitches."""
    near = needed[needed <= _MAX_STRETCH]
    usual = near[-1 - int(len(near) * _REFUSED)] if len(near) else 0
    return float(min(max(needed[-1 - refused], usual), _MAX_STRETCH))
