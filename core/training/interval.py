"""95% intervals, counted in independent units and not in rows that may be near-copies."""

from math import exp, sqrt

import numpy as np

_Z = 1.959964
_STUDENT = (12.706, 4.303, 3.182, 2.776, 2.571)  # the same quantile, for 1 to 5 degrees of freedom
_DOUBTED_UNITS = 2
_ROTATED = 2  # times the variance: the turns share training rows, so their errors go together


def share_interval(right: np.ndarray, units: np.ndarray, rotated: bool) -> tuple[float, float]:
    """Wilson's interval, for as many independent rows as would vary as much as the units do.

    A few units cannot show how much units vary, and those without a mistake show nothing. So the
    count leans towards the worst case, in which each unit is right or wrong as a whole.
    """
    sizes, share = np.bincount(units).astype(float), float(right.mean())
    count = len(right) ** 2 / float(sizes @ sizes)  # fewer than the units, if their sizes differ
    if 0 < share < 1 and count > 1:
        residuals = np.bincount(units, right) - share * sizes
        of_the_worst = float(residuals @ residuals / (sizes @ sizes)) / (share * (1 - share))
        # Only a unit with some of the rarer outcome has anything to show.
        shown = np.count_nonzero(np.bincount(units, right if share < 0.5 else ~right))
        evidence = min(count - 1, float(shown))
        blend = (evidence * of_the_worst + _DOUBTED_UNITS) / (evidence + _DOUBTED_UNITS)
        count = min(count / blend, len(right))
    return wilson(share, count / _ROTATED if rotated else count)


def wilson(share: float, count: float) -> tuple[float, float]:
    extra = _Z**2 / count
    middle, reach = share + extra / 2, sqrt(extra * share * (1 - share) + extra**2 / 4)
    low, high = (middle - reach) / (1 + extra), (middle + reach) / (1 + extra)
    # Within one row of an end, Wilson's bound falls short of it too often.
    return (0.0 if share * count <= 1 else low), (1.0 if (1 - share) * count <= 1 else high)


def r2_interval(
    given: np.ndarray, actual: np.ndarray, units: np.ndarray, rotated: bool
) -> tuple[float, float] | None:
    """From the spread of log(1 − R²) as each unit is left out. The values are [row, target]."""
    varies = np.ptp(actual, axis=0) > 0
    given, actual, sizes = given[:, varies], actual[:, varies], np.bincount(units)
    if not varies.any() or (count := len(sizes)) < 2:
        return None
    centred, deviation = actual - actual.mean(axis=0), actual.std(axis=0)
    errors = np.bincount(units, np.square((given - actual) / deviation).mean(axis=1))
    spreads = np.bincount(units, np.square(centred / deviation).mean(axis=1))
    unexplained = float(errors.sum() / spreads.sum())
    without = np.log((errors.sum() - errors).clip(1e-30) / (spreads.sum() - spreads).clip(1e-30))
    variance = (count - 1) * without.var() * (_ROTATED if rotated else 1)
    reach = min(_student(count - 1) * sqrt(variance), 10)
    return 1 - unexplained * exp(reach), 1 - unexplained / exp(reach)


def _student(freedom: int) -> float:
    return _STUDENT[freedom - 1] if freedom <= len(_STUDENT) else _Z + 2.4 / (freedom - 1.1)
