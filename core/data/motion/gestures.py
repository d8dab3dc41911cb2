"""Tells gestures from continuous motion, and finds those of a long take."""

from collections.abc import Sequence

import numpy as np

from perceptui.core.data.motion.samples import USUAL_RATE, Samples, filled

LONGEST_GESTURE = 6.0  # seconds; a longer take may hold several
SHORTEST_REST = 0.5  # seconds, between two gestures of one take

_UNEVEN = 0.3  # a gesture's calmest part moves less than this share of its wildest
_AT_REST = 0.15  # of a take's strong movements
_ALIKE = 0.15  # the cosine between the shapes of two takes of a class
_SHORTEST_TAKE, _MOST_TAKES = 16, 240  # that are looked at


def are_gestures(samples: Samples, classes: np.ndarray, rate: float | None) -> bool:
    """Whether the takes hold movements that begin and end."""
    second = rate or USUAL_RATE
    chosen = slice(None, None, len(classes) // _MOST_TAKES + 1)
    scales = _deviations(samples.readings)
    longest = int(60 * second)
    takes = [filled(samples.readings[span][:longest]) / scales for span in samples.spans()[chosen]]
    kept = [at for at, take in enumerate(takes) if len(take) >= _SHORTEST_TAKE]
    if not kept:
        return False
    long = np.median(samples.sizes) > LONGEST_GESTURE * second
    size = max(int(SHORTEST_REST * second), 4)
    parts = [_movement(takes[at], max(len(takes[at]) // size, 1) if long else 6) for at in kept]
    peaks = np.array([np.quantile(part, 0.9) if long else part.max() for part in parts])
    lively = np.flatnonzero(peaks > _AT_REST * np.quantile(peaks, 0.75))
    if not len(lively):
        return False
    if long:
        resting = [np.mean(parts[at] < _AT_REST * peaks[at]) for at in lively]
        return bool(np.quantile(resting, 0.25) > 0.3)
    if np.mean([parts[at].min() < _UNEVEN * peaks[at] for at in lively]) > 0.35:
        return True
    # Takes that were trimmed to their gesture have no rest, but each goes through the same strokes.
    own = np.array(kept)[lively]
    return _shapes_agree([takes[at] for at in own], classes[chosen][own])


def gesture_starts(readings: np.ndarray, rate: float | None) -> np.ndarray:
    """Where to cut a long take into one for each gesture: in the middle of each rest."""
    size = max(int(SHORTEST_REST * (rate or USUAL_RATE) / 2), 4)
    count = len(readings) // size
    take = filled(readings[: count * size]) / _deviations(readings)
    movement = _movement(take, count)
    calm, wild = np.quantile(movement, [0.1, 0.98])
    moving = np.flatnonzero(movement > calm + _AT_REST * (wild - calm))
    rests = np.flatnonzero(np.diff(moving) > 2)
    return (moving[rests] + 1 + moving[rests + 1]) * size // 2


def _deviations(readings: np.ndarray) -> np.ndarray:
    return filled(readings[:: len(readings) // 20_000 + 1]).std(axis=0) + 1e-300


def _movement(take: np.ndarray, parts: int) -> np.ndarray:
    """The deviation within each of so many equal parts, on the channels that show most."""
    blocks = take[: len(take) // parts * parts].reshape(parts, -1, take.shape[1])
    variances = blocks.var(axis=1)
    # What a channel always has is its noise, where other channels do come to rest.
    floor = variances.min(axis=0)
    uneven = variances.max(axis=0) > 25 * floor
    return np.sqrt(
        variances[:, uneven if 2 * uneven.sum() >= len(floor) else slice(None)].sum(axis=1)
    )


def _shapes_agree(takes: Sequence[np.ndarray], classes: np.ndarray) -> bool:
    shapes = []
    for take in takes:
        edges = np.arange(8) * len(take) // 8
        shape = np.add.reduceat(take - take.mean(axis=0), edges) / (len(take) / 8)
        # Over the take's whole deviation, so that many cycles, which blur in eighths, count little.
        shapes.append(shape.ravel() / (np.sqrt(8 * take.var(axis=0).sum()) + 1e-300))
    products = np.array(shapes) @ np.array(shapes).T
    pairs = np.triu(classes[:, None] == classes, 1)
    return bool(pairs.any() and products[pairs].mean() > _ALIKE + 0.5 / np.sqrt(pairs.sum()))
