"""A calibration within one table: a number that was set to a few values, and read often at each."""

from collections.abc import Sequence

import numpy as np

from perceptui.core.data.correlation import residuals, sample

_FEWEST_ROWS, _FEWEST_REPEATS = 20, 3
_FEW = 12  # values: with more, readings that do not follow them are of unrelated specimens
_GAP = 4  # deviations between neighbours. A rounded number, whose readings leave no gaps, has 2.7


def are_set_points(columns: Sequence[np.ndarray], answers: np.ndarray) -> bool:
    """Whether the readings of each value stand clear of the next value's.

    No row then shows what lies between, so a staircase would score as well as the true curve.
    """
    rows = sample(np.arange(len(answers)))
    if not columns or _FEWEST_REPEATS * len(np.unique(answers[rows])) > len(rows):
        return False
    readings = np.array([column[rows] for column in columns], float)
    whole = np.isfinite(readings).all(axis=0)
    readings, answers = readings[:, whole], answers[rows[whole]].astype(float)
    values, points = np.unique(answers, return_inverse=True)
    if len(values) < 2 or len(answers) < max(_FEWEST_ROWS, _FEWEST_REPEATS * len(columns)):
        return False
    # A straight line through all the columns takes out whatever else they vary with.
    guesses = answers - residuals(answers, *readings)
    middles = np.array([np.median(guesses[points == it]) for it in range(len(values))])
    deviation = 1.48 * np.median(np.abs(guesses - middles[points]))
    gaps = np.abs(np.diff(middles)) if len(values) < _FEW else np.diff(middles)
    return bool(np.mean(gaps > _GAP * deviation) > 0.6)
