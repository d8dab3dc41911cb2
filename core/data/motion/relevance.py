"""Which features of continuous motion tell its classes apart, and which only its takes."""

from itertools import combinations

import numpy as np

from perceptui.core.data.motion.window import BANDS, Window

_CLEAR = 3.0  # a take is clearly this many times further from another class than from its own
_ODD = 0.25  # the share of a class's takes that may be unlike the others
_LEAST_WEIGHT = 0.03
_MOST_TAKES = 40  # of a class


def feature_weights(
    window: Window, features: np.ndarray, classes: np.ndarray, takes: np.ndarray
) -> np.ndarray:
    """How much of each feature the network should hear, up to 1.

    Most features follow a take's strength and pitch. Together they would drown the one or two that
    tell the classes, such as the mean of a tilted sensor, and the network would learn the takes by
    heart. So where some feature clearly parts each two classes, over several takes of each, those
    that part none are turned down. The unknown check still watches them all.
    """
    names, weights = window.features, np.ones(features.shape[1])
    # Pitch shows in the difference of two bands, whatever the strength.
    firsts = np.flatnonzero([name.endswith(BANDS[:-1]) for name in names])
    values = np.hstack([features, features[:, firsts] - features[:, firsts + 1]])
    summaries = [_summary(values, takes, classes == label) for label in np.unique(classes)]
    if len(summaries) < 2 or any(len(means) < 2 for means, _ in summaries):
        return weights
    best = np.zeros(values.shape[1])
    for one, other in combinations(summaries, 2):
        apart = np.minimum(_apart(*one, other[0]), _apart(*other, one[0]))
        if apart.max() < _CLEAR:
            return weights
        best = np.maximum(best, apart)
    best, of_pitch = np.split(best, [len(names)])
    for bands in firsts, firsts + 1:
        best[bands] = np.maximum(best[bands], of_pitch)
    # Steeply, since twenty features may all part a few takes by the same chance.
    return ((best / _CLEAR) ** 4).clip(_LEAST_WEIGHT, 1)


def _summary(
    values: np.ndarray, takes: np.ndarray, own: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For one class: the means [take, feature], and the usual deviation within a take."""
    found = np.unique(takes[own])
    some = [values[takes == take] for take in found[:: len(found) // _MOST_TAKES + 1]]
    means = np.array([rows.mean(axis=0, dtype=float) for rows in some])
    return means, np.median([rows.std(axis=0, dtype=float) for rows in some], axis=0) + 1


def _apart(means: np.ndarray, deviation: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each feature, how many times nearer a class's takes lie to their own than to `others`.

    It goes by near neighbours, so a class may have several modes, and it passes over odd takes.
    """

    def ranked(values: np.ndarray, skipped: int = 0) -> np.ndarray:
        return np.sort(values, axis=0)[skipped + int(_ODD * (len(values) - 1))]

    foreign = ranked(np.abs(others[:, None] - means))
    own = ranked(np.abs(means[:, None] - means), skipped=1)
    return ranked(foreign / (own + deviation))
