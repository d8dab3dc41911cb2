"""How closely columns go together, judged on a bounded sample of the rows."""

import numpy as np

MOST_ROWS = 2000


def sample(rows: np.ndarray, most: int = MOST_ROWS) -> np.ndarray:
    """Some of the rows, in their own order. They are drawn at random, so as to miss no cycle."""
    if len(rows) <= most:
        return rows
    return rows[np.sort(np.random.default_rng(0).choice(len(rows), most, replace=False))]


def ranks(values: np.ndarray) -> np.ndarray:
    """Each value's place among them, from -1 to 1. Ties share a place, and NaN is in the middle."""
    ordered = np.sort(values[~np.isnan(values)])
    places = np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")
    return np.where(np.isnan(values), 0, places / max(len(ordered), 1) - 1)


def class_means(values: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """For each row, the mean of the values in its class."""
    return (np.bincount(classes, values) / np.bincount(classes).clip(1))[classes]


def explained(x: np.ndarray, y: np.ndarray) -> float:
    """The share of y's variance that a straight line through x accounts for."""
    known = ~(np.isnan(x) | np.isnan(y))
    x, y = x[known], y[known]
    if len(x) < 3 or not np.ptp(x) or not np.ptp(y):
        return 0.0
    x, y = x - x.mean(), y - y.mean()
    x, y = x / np.abs(x).max(), y / np.abs(y).max()
    return float((x @ y) ** 2 / (x @ x * (y @ y)))


def residuals(y: np.ndarray, *terms: np.ndarray) -> np.ndarray:
    """What a least-squares fit of a constant and the terms leaves of y."""
    design = np.column_stack([np.ones(len(y)), *terms])
    return y - design @ np.linalg.lstsq(design, y, rcond=None)[0]


def beyond_chance(before: np.ndarray, after: np.ndarray, terms: int) -> bool:
    """Whether so many more terms shrank the residuals by far more than random ones would."""
    gain = (before.var() - after.var()) * (len(after) - terms)
    return bool(gain > (terms + 5 * np.sqrt(2 * terms)) * after.var() + 1e-9)
