"""Tells motion from steady readings, and gestures from continuous motion, by their values."""

import re
from collections.abc import Sequence

import numpy as np

from perceptui.core.data.motion.samples import USUAL_RATE, Samples, counting_up
from perceptui.core.data.motion.window import AXES
from perceptui.core.data.names import words_in

LONGEST_GESTURE = 6.0  # seconds; a longer take may hold several
SHORTEST_REST = 0.5  # seconds, between two gestures of one take

_SLOWEST_RATE, _FAST_RATE = 4.0, 20.0  # Hz
_SHORTEST_PIECE, _LONGEST_PIECE, _MOST_PIECES = 16, 1024, 240
_PIECES_OF_A_CLASS = 8
_MOVING, _MOSTLY_MOVING, _ONLY_MOVING = 0.2, 0.5, 0.8  # of the variance, which is within pieces
_TELLING, _CLEARLY_BETTER = 0.2, 0.15  # of the way from guessing to a perfect score
_SWING = 0.5  # how negative the autocorrelation is, half a cycle on
_RIPPLE = 0.03  # of a level: less is flicker on a steady reading
_UNEVEN = 0.3  # a gesture's calmest part moves less than this share of its wildest
_AT_REST = 0.15  # of a take's strong movements
_ALIKE = 0.15  # the cosine between the shapes of two takes of a class
_MOTION_WORDS = re.compile(r"acc\w*|gyr\w*|vib\w*|imu|[ag][xyz]")


def are_axes(names: Sequence[str]) -> bool:
    """Whether three names differ only as x, y and z."""
    lowered = [name.casefold() for name in names]
    return len(names) == AXES and any(
        lowered == [lowered[0][:at] + axis + lowered[0][at + 1 :] for axis in "xyz"]
        for at in range(len(lowered[0]))
    )


def is_motion(
    samples: Samples, classes: np.ndarray, names: Sequence[str], rate: float | None, is_log: bool
) -> bool:
    """Whether a stretch of samples says what one sample does not. `classes` are the streams'.

    Steady readings differ more between takes than within them, or move in ways that say nothing
    of their class. Without `is_log`, the rows may be a table that is only sorted by class.
    """
    sizes = samples.sizes
    if (rate and rate < _SLOWEST_RATE) or np.median(sizes) < _SHORTEST_PIECE:
        return False
    pieces, streams = _pieces(samples, classes, rate)
    classes = classes[streams]
    centred = pieces - pieces.mean(axis=2, keepdims=True)
    spreads = np.square(centred).mean(axis=2)
    totals = pieces.var(axis=(0, 2))
    if len(pieces) < 4 or not totals.any():
        return False
    moving = float(np.mean(spreads.mean(axis=0)[totals > 0] / totals[totals > 0]))
    if moving < _MOVING:
        return False

    alike = _autocorrelations(centred / np.sqrt(totals + 1e-300)[:, None])
    swinging = alike.min(axis=1) < -max(_SWING, 3 / np.sqrt(pieces.shape[2]))
    ripple = (spreads.mean(axis=0) > np.square(_RIPPLE * pieces.mean(axis=(0, 2)))).any()
    swings = ripple and np.mean(swinging) > 0.25
    inertial = any(are_axes(names[at : at + AXES]) for at in range(len(names)))
    inertial |= any(_MOTION_WORDS.fullmatch(word) for name in names for word in words_in(name))
    # The rows of a mere table are not correlated with their neighbours, however slightly.
    neighbours = np.abs(alike[:, 1:5].mean(axis=0) + 1 / pieces.shape[2]).max()
    is_log |= bool(inertial and neighbours > 4 / np.sqrt(pieces[:, 0].size))
    # Nothing steady that is sampled fast keeps changing its sign.
    inertial |= bool(
        rate and rate >= _FAST_RATE and (spreads > np.square(pieces.mean(axis=2))).all(axis=0).any()
    )
    if moving > _MOSTLY_MOVING and (
        swings or (inertial and is_log and (rate or moving > _ONLY_MOVING))
    ):
        return True
    smooth = np.average(alike[:, 1], weights=(spreads / (totals + 1e-300)).sum(axis=1)) > _SWING
    if moving > _ONLY_MOVING and smooth and ripple and is_log:
        return True
    if not (np.ptp(classes) and (is_log or swings or inertial)):
        return False
    by_movement = _told_by(_movements(centred), classes, streams)
    luck = 4 / np.sqrt(len(pieces) * (len(np.unique(classes)) - 1))
    if by_movement < max(_TELLING, luck):
        return False
    if swings or (inertial and smooth and moving > _MOSTLY_MOVING):
        return True
    instants = pieces[:, :, :: pieces.shape[2] // 3][:, :, :3].swapaxes(1, 2)
    by_instant = _told_by(instants.reshape(-1, len(names)), classes.repeat(3), streams.repeat(3), 3)
    # Plain noise with no clock may be a table's, whose classes differ in their spread.
    in_time = rate or inertial or smooth or moving > _ONLY_MOVING
    return bool(in_time and by_movement > by_instant + _CLEARLY_BETTER * (moving < _ONLY_MOVING))


def are_gestures(samples: Samples, classes: np.ndarray, rate: float | None) -> bool:
    """Whether the takes hold movements that begin and end."""
    second = rate or USUAL_RATE
    chosen = slice(None, None, len(classes) // _MOST_PIECES + 1)
    scales = _deviations(samples.readings)
    longest = int(60 * second)
    takes = [_filled(samples.readings[span][:longest]) / scales for span in samples.spans()[chosen]]
    kept = [at for at, take in enumerate(takes) if len(take) >= _SHORTEST_PIECE]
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
    take = _filled(readings[: count * size]) / _deviations(readings)
    movement = _movement(take, count)
    calm, wild = np.quantile(movement, [0.1, 0.98])
    moving = np.flatnonzero(movement > calm + _AT_REST * (wild - calm))
    rests = np.flatnonzero(np.diff(moving) > 2)
    return (moving[rests] + 1 + moving[rests + 1]) * size // 2


def _filled(readings: np.ndarray) -> np.ndarray:
    """As float64, with each channel's mean in place of what is missing."""
    known = np.isfinite(readings)
    values = np.where(known, readings, 0).astype(np.float64)
    return values if known.all() else np.where(known, values, values.sum(0) / known.sum(0).clip(1))


def _deviations(readings: np.ndarray) -> np.ndarray:
    return _filled(readings[:: len(readings) // 20_000 + 1]).std(axis=0) + 1e-300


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


def _pieces(
    samples: Samples, classes: np.ndarray, rate: float | None
) -> tuple[np.ndarray, np.ndarray]:
    """Stretches of one length, [piece, channel, sample], and the stream of each."""
    sizes, second = samples.sizes, rate or USUAL_RATE
    usual, of_a_class = np.median(sizes), sizes.sum() / len(np.unique(classes))
    length = usual if usual <= LONGEST_GESTURE * second else 2 * second
    length = max(min(length, of_a_class / _PIECES_OF_A_CLASS), _SHORTEST_PIECE)
    if len(sizes) >= 3 * len(np.unique(classes)) and usual <= LONGEST_GESTURE * second:
        length = usual
    streams, places = counting_up((sizes / length + 0.25).astype(np.intp))
    chosen = np.unique(np.linspace(0, len(streams) - 1, _MOST_PIECES).astype(np.intp))
    streams, starts = streams[chosen], (places[chosen] * length).astype(np.intp)
    steps = np.arange(0, int(length), int(length) // _LONGEST_PIECE + 1)
    at = np.minimum(
        (samples.firsts[streams] + starts)[:, None] + steps, samples.lasts[streams, None]
    )
    pieces = _filled(samples.readings[at.ravel()]).reshape(*at.shape, -1)
    return np.ascontiguousarray(pieces.swapaxes(1, 2)), streams


def _autocorrelations(centred: np.ndarray) -> np.ndarray:
    """[piece, lag], of all the channels together, up to half a piece."""
    length = centred.shape[2]
    power = np.square(np.abs(np.fft.rfft(centred, 2 * length))).sum(axis=1)
    sums = np.fft.irfft(power)[:, : length // 2 + 1]
    return sums / (sums[:, :1] + 1e-300)


def _movements(centred: np.ndarray) -> np.ndarray:
    """How each piece moves, whatever its level: how far, how fast, and in what order."""
    changes = [centred, *(centred[:, :, lag:] - centred[:, :, :-lag] for lag in (1, 4))]
    sizes = np.stack([np.abs(change).mean(axis=2) for change in changes], axis=2)
    sizes = np.log(sizes + 0.01 * sizes.mean(axis=0) + 1e-300)
    quarters = np.add.reduceat(centred, np.arange(4) * centred.shape[2] // 4, axis=2)
    return np.concatenate([sizes, quarters], axis=2).reshape(len(centred), -1)


def _told_by(points: np.ndarray, classes: np.ndarray, streams: np.ndarray, run: int = 1) -> float:
    """How far beyond guessing a point's nearest neighbour in another take gives its class.

    Where a class has one take, the neighbour only has to be outside the point's `run` of points.
    """
    classes = np.unique(classes, return_inverse=True)[1]
    sizes = np.bincount(classes)
    points = (points - points.mean(axis=0)) / (points.std(axis=0) + 1e-300)
    members = np.eye(len(sizes))[classes]
    explained = (np.square(members.T @ points) / sizes[:, None]).sum(axis=0) / len(points)
    points *= np.sqrt(explained)  # so that columns which say nothing do not drown the others
    lone = np.bincount(classes[np.unique(streams, return_index=True)[1]])[classes] == 1
    units = np.where(lone, -1 - np.arange(len(points)) // run, streams)
    distances = np.square(points).sum(axis=1) - 2 * points @ points.T
    distances[units[:, None] == units] = np.inf
    right = classes[distances.argmin(axis=1)] == classes
    chance = 1 / len(sizes)
    return float((np.mean(np.bincount(classes, right) / sizes) - chance) / max(1 - chance, 0.5))
