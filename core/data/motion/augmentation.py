"""Training windows as they might come out another time."""

import numpy as np

from perceptui.core.data.motion.features import HISTORY, batches, features_of
from perceptui.core.data.motion.fitting import sensors_in
from perceptui.core.data.motion.samples import Samples, interpolated
from perceptui.core.data.motion.window import AXES, MAX_LEVEL, Window

_SHIFT = 0.07  # of a window, either way
_SPEED = _GAIN = 0.2  # natural logarithms, either way
_TILT = 0.15  # radians about each axis, as a standard deviation
_EARLY = 0.2  # the share that start as far back as their take, as when the hand's approach fires
_FROM_REST = 0.5  # the share that come from another take's last pose, and not from their own first
_NEAR_ZERO = 12  # deviations: a sensor that rests further out has its zero elsewhere

# How continuous motion differs between recordings, taken as standard deviations.
_WOBBLE = 0.05 * 256 / np.log(2)  # 5% in a logarithmic feature
_LEAN = 0.02  # of a channel's distance from zero, in its mean
_DRIFT, _SWELL = 0.07, 0.15  # in its speed and its strength, at the most

_NEIGHBOURS, _REACH = 4, 0.6  # takes of the same class; the most of the way to one, or from it
_GAPLESS_TAKES = 1000  # so many leave no gaps


def between_takes(raw: np.ndarray, takes: np.ndarray, classes: np.ndarray) -> np.ndarray | None:
    """Each window of continuous motion, moved towards or away from a similar take of its class.

    A machine is recorded at a few speeds, and later runs at those between them. There are none
    where some class has a single take, since that class alone would stay narrow.
    """
    _, firsts, takes, sizes = np.unique(takes, True, True, True)
    classes = classes[firsts]
    others = (classes[:, None] == classes).sum(axis=1) - 1 if len(sizes) < _GAPLESS_TAKES else 0
    if not np.all(others):
        return None
    means = np.transpose([np.bincount(takes, values) / sizes for values in raw.T])
    points = (means - means.mean(axis=0)) / (raw.std(axis=0) + 1e-9)
    distances = np.square(points).sum(axis=1) - 2 * points @ points.T  # less each row's constant
    distances[(classes[:, None] != classes) | np.eye(len(sizes), dtype=bool)] = np.inf
    random = np.random.RandomState(0)
    ranks = random.randint(np.minimum(others, _NEIGHBOURS)[takes])
    ways = means[distances.argsort(axis=1, kind="stable")[takes, ranks]] - means[takes]
    return (raw + ways * random.uniform(-_REACH, _REACH, (len(raw), 1))).astype(np.float32)


def scattered(window: Window, raw: np.ndarray) -> np.ndarray:
    """Raw rows of continuous motion, each feature moved a little at random."""
    random = np.random.RandomState(0)
    spreads = np.full(len(window.all_features), _WOBBLE)
    for channel, position in enumerate(
        window.all_features.index(f"{it.name} mean") for it in window.channels
    ):
        level = window.magnitudes[channel // AXES] * 2.0 ** window.exponents[channel]
        same_sensor = len(set(window.exponents[channel // AXES * AXES :][:AXES])) == 1
        spreads[position] = _LEAN * (level if same_sensor else abs(window.offsets[channel]))
    return raw + (random.normal(size=raw.shape) * spreads[list(window.kept)]).astype(np.float32)


def as_other_takes(
    window: Window, levels: np.ndarray, samples: Samples, starts: np.ndarray
) -> np.ndarray:
    """Raw rows for windows of continuous motion, each at a slightly other speed and strength."""
    random = np.random.RandomState(0)
    streams = samples.edges.searchsorted(starts, "right") - 1
    speeds = np.exp(random.uniform(-_DRIFT, _DRIFT, len(starts)))
    gains = np.exp(random.uniform(-_SWELL, _SWELL, len(starts)))
    steps, rows = np.arange(-HISTORY, window.length)[:, None], []
    for batch in batches(len(starts), len(steps) * len(levels)):
        firsts, lasts = samples.firsts[streams[batch]], samples.lasts[streams[batch]]
        at = (starts[batch] + steps * speeds[batch]).clip(firsts, lasts)
        x = interpolated(levels.T, at.ravel()).T.reshape(-1, *at.shape)
        x += (x - x.mean(axis=1, keepdims=True)) * (gains[batch] - 1)
        rows.append(features_of(window, np.rint(x).clip(-MAX_LEVEL, MAX_LEVEL).astype(np.int16)))
    return np.hstack(rows)[list(window.kept)].T


def varied_features(
    window: Window, levels: np.ndarray, samples: Samples, takes: np.ndarray, starts: np.ndarray
) -> np.ndarray:
    """[window, feature] for a random variation on each of the `takes`, fired at its `starts`."""
    random, count = np.random.RandomState(0), len(takes)  # the same sequence in every numpy
    firsts, lasts = samples.firsts[takes], samples.lasts[takes]
    lead = np.minimum(starts - firsts, window.length / 2)
    origins = starts - firsts + window.length * random.uniform(-_SHIFT, _SHIFT, count)
    origins -= lead * random.uniform(size=count) * (random.uniform(size=count) < _EARLY)
    speeds = np.exp(random.uniform(-_SPEED, _SPEED, count))
    mixing, moved = _poses(window, random, count)

    values = np.append(levels, levels[:, -1:], axis=1).astype(np.float32)
    slopes = np.diff(values)
    approach = values[:, random.choice(samples.lasts, count)] - values[:, firsts]
    approach *= random.uniform(size=count) < _FROM_REST
    haste = np.exp(-random.uniform(0, np.log(window.length), count)).astype(np.float32)

    steps = np.arange(-HISTORY, window.length, dtype=np.float32)[:, None]
    origins, speeds, ends = (it.astype(np.float32) for it in (origins, speeds, lasts - firsts))
    rows = []
    for batch in batches(count, len(steps) * len(levels)):
        at = origins[batch] + steps * speeds[batch]
        inside = at.clip(0, ends[batch])
        whole = np.floor(inside)
        index = whole.astype(np.intp) + firsts[batch]
        x = slopes.take(index, axis=1)
        x *= inside - whole
        x += values.take(index, axis=1)
        early = np.count_nonzero((at < 0).any(axis=1))
        x[:, :early] += approach[:, None, batch] * (-at[:early] * haste[batch]).clip(0, 1)
        x = np.einsum("abw,btw->atw", mixing[:, :, batch], x) + moved[:, None, batch]
        rows.append(features_of(window, x.clip(-MAX_LEVEL, MAX_LEVEL, out=x).astype(np.int16)))
    return np.hstack(rows).T.astype(np.float32)


def _poses(window: Window, random: np.random.RandomState, count: int) -> tuple[np.ndarray, ...]:
    """A gain and a tilt for each window: a matrix [to, from, window] on levels, and a shift."""
    size = len(window.channels)
    mixing, moved = np.tile(np.eye(size), (count, 1, 1)), np.zeros((count, size))
    # Rodrigues' formula. The sensors of one board tilt together.
    turns = random.normal(0, _TILT, (count, AXES))
    angles = np.linalg.norm(turns, axis=1)[:, None, None]
    cross = np.cross(np.eye(AXES), turns[:, None]) / angles
    tilts = np.eye(AXES) + np.sin(angles) * cross + (1 - np.cos(angles)) * cross @ cross
    spreads = np.array([channel.scale for channel in window.channels])
    for axes in sensors_in([channel.name for channel in window.channels], spreads):
        if len(set(window.exponents[axes])) > 1:
            continue
        mixing[:, axes, axes] = tilts
        offsets = np.array(window.offsets[axes], float)
        deviation = spreads[axes].max() * 2.0 ** window.exponents[axes][0]
        if np.linalg.norm(offsets) < _NEAR_ZERO * deviation:  # gravity turns too
            moved[:, axes] = tilts @ offsets - offsets
    mixing *= np.exp(random.uniform(-_GAIN, _GAIN, count))[:, None, None]
    return tuple(
        np.ascontiguousarray(it, np.float32) for it in (mixing.transpose(1, 2, 0), moved.T)
    )
