"""Tells motion from steady readings, by their values."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from perceptui.core.data.motion.gestures import LONGEST_GESTURE
from perceptui.core.data.motion.samples import USUAL_RATE, Samples, counting_up, filled
from perceptui.core.data.motion.window import AXES
from perceptui.core.data.names import words_in

_SLOWEST_RATE, _FAST_RATE = 4.0, 20.0  # Hz
_SHORTEST_PIECE, _LONGEST_PIECE, _MOST_PIECES = 16, 1024, 240
_FEWEST_PIECES, _PIECES_OF_A_CLASS = 3, 8
_MOVING, _MOSTLY_MOVING, _ONLY_MOVING = 0.2, 0.5, 0.8  # of the variance, which is within pieces
_TELLING, _CLEARLY_BETTER = 0.2, 0.15  # of the way from guessing to a perfect score
_SWING = 0.5  # how negative the autocorrelation is, half a cycle on
_RIPPLE = 0.03  # of a level: less is flicker on a steady reading
_MOTION_WORDS = re.compile(r"acc\w*|gyr\w*|vib\w*|imu|[ag][xyz]")


def are_axes(names: Sequence[str]) -> bool:
    """Whether three names differ only as x, y and z."""
    lowered = [name.casefold() for name in names]
    return len(names) == AXES and any(
        lowered == [lowered[0][:at] + axis + lowered[0][at + 1 :] for axis in "xyz"]
        for at in range(len(lowered[0]))
    )


def axes_among(names: Sequence[str]) -> list[str]:
    """Those that stand in threes, as x, y and z."""
    threes = (names[at : at + AXES] for at in range(len(names)))
    return [name for three in threes if are_axes(three) for name in three]


def names_motion(names: Sequence[str]) -> bool:
    """Whether any is named as an accelerometer's or a gyroscope's reading is."""
    return any(_MOTION_WORDS.fullmatch(word) for name in names for word in words_in(name))


def is_motion(
    samples: Samples, classes: np.ndarray, names: Sequence[str], rate: float | None, is_log: bool
) -> bool:
    """Whether a stretch of samples says what one sample does not. `classes` are the streams'.

    Steady readings differ more between takes than within them, or move in ways that say nothing
    of their class. Without `is_log`, the rows may be a table that is only sorted by class.
    """
    if (rate and rate < _SLOWEST_RATE) or np.median(samples.sizes) < _SHORTEST_PIECE:
        return False
    pieces, streams = _pieces(samples, classes, rate)
    if len(pieces) < _FEWEST_PIECES or not np.ptp(pieces, axis=2).any():
        return False
    signs, classes = _signs(pieces), classes[streams]
    fast, one_class = bool(rate and rate >= _FAST_RATE), not np.ptp(classes)
    inertial = bool(axes_among(names)) or names_motion(names)
    shaken = inertial and signs.correlated  # in a still pose, most axes are plain noise
    is_log |= shaken
    if one_class and fast and (inertial or signs.alternates):
        return True
    if signs.moving < _MOVING:
        return False

    # Where the level says little, the look of the samples is enough.
    if signs.moving > _MOSTLY_MOVING and (signs.swings or (shaken and rate)):
        return True
    if signs.moving > _ONLY_MOVING and is_log and (shaken or signs.smooth):
        return True

    # Else the way that they move has to tell their classes.
    if one_class or not (is_log or signs.swings or inertial):
        return False
    by_movement = _told_by(_movements(pieces), classes, streams)
    luck = 4 / np.sqrt(len(pieces) * (len(np.unique(classes)) - 1))
    if by_movement < max(_TELLING, luck):
        return False
    if signs.swings or (inertial and signs.smooth and signs.moving > _MOSTLY_MOVING):
        return True
    instants = pieces[:, :, :: pieces.shape[2] // 3][:, :, :3].swapaxes(1, 2)
    by_instant = _told_by(instants.reshape(-1, len(names)), classes.repeat(3), streams.repeat(3), 3)
    if signs.moving > _ONLY_MOVING:
        return by_movement > by_instant
    # Plain noise that is not known to be fast may be a steady reading's, or a table's.
    lively = fast or inertial or signs.smooth or bool(rate and signs.correlated)
    return lively and by_movement > by_instant + _CLEARLY_BETTER


class _Signs(NamedTuple):
    """What some pieces of recordings look like, whatever their classes."""

    moving: float  # the share of their variance that lies within pieces
    swings: bool  # to and fro, by more than flicker
    smooth: bool  # each sample is like the one before, and they move by more than flicker
    correlated: bool  # with their neighbours, however slightly, as a mere table's rows are not
    alternates: bool  # some channel keeps changing its sign


def _signs(pieces: np.ndarray) -> _Signs:
    levels, spreads, totals = pieces.mean(axis=2), pieces.var(axis=2), pieces.var(axis=(0, 2))
    scales, length = totals + 1e-300, pieces.shape[2]
    alike = _autocorrelations((pieces - levels[:, :, None]) / np.sqrt(scales)[:, None])
    ripple = (spreads.mean(axis=0) > np.square(_RIPPLE * levels.mean(axis=0))).any()
    swinging = alike.min(axis=1) < -max(_SWING, 3 / np.sqrt(length))
    neighbours = np.abs(alike[:, 1:5].mean(axis=0) + 1 / length).max()  # less the estimate's bias
    return _Signs(
        float(np.mean((spreads.mean(axis=0) / scales)[totals > 0])),
        bool(ripple and np.mean(swinging) > 0.25),
        bool(ripple and np.average(alike[:, 1], weights=(spreads / scales).sum(axis=1)) > _SWING),
        bool(neighbours > 4 / np.sqrt(len(pieces) * length)),
        bool((spreads > np.square(levels)).all(axis=0).any()),
    )


def _pieces(
    samples: Samples, classes: np.ndarray, rate: float | None
) -> tuple[np.ndarray, np.ndarray]:
    """Stretches of one length, [piece, channel, sample], and the stream of each."""
    sizes, second = samples.sizes, rate or USUAL_RATE
    usual, of_a_class = np.median(sizes), sizes.sum() / len(np.unique(classes))
    length = usual if usual <= LONGEST_GESTURE * second else 2 * second
    length = max(min(length, of_a_class / _PIECES_OF_A_CLASS), _SHORTEST_PIECE)
    if len(sizes) >= _FEWEST_PIECES and usual <= LONGEST_GESTURE * second:
        length = usual
    streams, places = counting_up((sizes / length + 0.25).astype(np.intp))
    chosen = np.unique(np.linspace(0, len(streams) - 1, _MOST_PIECES).astype(np.intp))
    streams, starts = streams[chosen], (places[chosen] * length).astype(np.intp)
    steps = np.arange(0, int(length), int(length) // _LONGEST_PIECE + 1)
    at = np.minimum(
        (samples.firsts[streams] + starts)[:, None] + steps, samples.lasts[streams, None]
    )
    pieces = filled(samples.readings[at.ravel()]).reshape(*at.shape, -1)
    return np.ascontiguousarray(pieces.swapaxes(1, 2)), streams


def _autocorrelations(centred: np.ndarray) -> np.ndarray:
    """[piece, lag], of all the channels together, up to half a piece."""
    length = centred.shape[2]
    power = np.square(np.abs(np.fft.rfft(centred, 2 * length))).sum(axis=1)
    sums = np.fft.irfft(power)[:, : length // 2 + 1]
    return sums / (sums[:, :1] + 1e-300)


def _movements(pieces: np.ndarray) -> np.ndarray:
    """How each piece moves, whatever its level: how far, how fast, and in what order."""
    centred = pieces - pieces.mean(axis=2, keepdims=True)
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
