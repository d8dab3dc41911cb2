"""The integer features of a window. A board gets the same bits, one sample at a time.

Every filter looks back a fixed number of samples, so a window's features depend only on its own
samples and the `HISTORY` before them. That lets numpy do all the windows side by side. Before a
stream's first sample, the history is copies of that sample.

With x a reading's level, x[-n] the level n samples before, y1 to y3 the moving means of 2, 4 and 8
levels, and lg 256 times log2:

mean: the mean m.
high, low: lg of the highest less m, and of m less the lowest.
band 1 to 7: lg of the summed sizes of x - 2x[-1] + x[-2], x - x[-1], x - x[-2], x - x[-3],
    y1 - y1[-2], g = y2 - y2[-4] and h = y3 - y3[-8]. This is the spectrum, from fast to slow.
drift, sway: lg of how far the means of the window's eighths lie from each other, and from m.
shape 1 to 8: each eighth's mean less m, which gives the order of a gesture's strokes.
correlation: for axes a and b, lg sum|a + b| - lg sum|a - b|, of h in gestures and else of band 2.
turn: the same for the positive and negative parts of sign(h_a) g_b - sign(h_b) g_a.
"""

import numpy as np

from perceptui.core.data.motion.window import EIGHTHS, MAX_LEVEL, Window

HISTORY = 15
_RECIPROCAL_BITS = 18  # the most at which a sum times the reciprocal of its count fits 32 bits
_FLOOR = 8  # under a logarithm, so that a level or two of noise moves it little
_VALUES_PER_BATCH = 1 << 17


def to_levels(window: Window, readings: np.ndarray, before: np.ndarray | None = None) -> np.ndarray:
    """Readings [sample, channel] as int16 [channel, sample]. Halves round away from zero.

    A missing reading repeats its channel's last level, which is at first `before`, or 0.
    """
    levels = np.empty(readings.shape[::-1], np.int16)
    for channel, values in enumerate(readings.T):
        with np.errstate(over="ignore"):
            scaled = np.asarray(values, np.float32).astype(np.float64)
        scaled *= 2.0 ** window.exponents[channel]
        whole = np.trunc(scaled + np.copysign(0.5, scaled)) - window.offsets[channel]
        if (missing := np.isnan(whole)).any():
            latest = np.maximum.accumulate(np.where(missing, -1, np.arange(len(whole))))
            whole = np.append(whole, 0 if before is None else before[channel])[latest]
        levels[channel] = whole.clip(-MAX_LEVEL, MAX_LEVEL)
    return levels


def features_at(
    window: Window,
    levels: np.ndarray,
    starts: np.ndarray,
    firsts: np.ndarray | int = 0,
    lasts: np.ndarray | int | None = None,
) -> np.ndarray:
    """Raw rows, float32 [window, kept feature], for the windows that begin at `starts`.

    `levels` may hold many streams. Each window then sees only its own, from `firsts` to `lasts`,
    whose ends are repeated where it reaches past them.
    """
    lasts = levels.shape[1] - 1 if lasts is None else lasts
    starts, firsts, lasts = np.broadcast_arrays(starts, firsts, lasts)
    steps = np.arange(-HISTORY, window.length)[:, None]
    rows = np.empty((len(window.kept), len(starts)), np.float32)
    for batch in batches(len(starts), len(steps) * len(levels)):
        samples = (starts[batch] + steps).clip(firsts[batch], lasts[batch])
        rows[:, batch] = features_of(window, levels.take(samples, axis=1))[list(window.kept)]
    return rows.T


def batches(count: int, size: int) -> list[slice]:
    """As many windows at a time, each of `size` values, as fit the processor's cache."""
    step = max(_VALUES_PER_BATCH // size, 32)
    return [slice(first, first + step) for first in range(0, count, step)]


def features_of(window: Window, x: np.ndarray) -> np.ndarray:
    """All the features, [feature, window], of int16 levels [channel, HISTORY + length, window]."""
    length = window.length

    def back(values: np.ndarray, lag: int = 0) -> np.ndarray:
        """For each sample of the window, the value `lag` samples before it."""
        end = values.shape[1] - lag
        return values[:, end - length : end]

    def energy(values: np.ndarray) -> np.ndarray:
        return log_of(np.abs(values).sum(axis=1, dtype=np.int32) + 2 * length)

    y1, y2, y3 = smoothed(x, 3)
    now = back(x)
    step = now - back(x, 1)
    g, h = back(y2) - back(y2, 4), back(y3) - back(y3, 8)
    bend = step - (back(x, 1) - back(x, 2))
    bands = bend, step, now - back(x, 2), now - back(x, 3), back(y1) - back(y1, 2), g, h

    size = length // EIGHTHS
    sums = now.reshape(len(x), EIGHTHS, size, -1).sum(axis=2, dtype=np.int32)
    eighths = sums * ((1 << _RECIPROCAL_BITS) // size) >> _RECIPROCAL_BITS
    least, most = now.min(axis=1), now.max(axis=1)
    mean = (eighths.sum(axis=1) >> 3).clip(least, most)
    shape = eighths - mean[:, None]
    own = [
        mean,
        log_of(most - mean + _FLOOR),
        log_of(mean - least + _FLOOR),
        *map(energy, bands),
        log_of(np.abs(np.diff(eighths, axis=1)).sum(axis=1) + _FLOOR),
        log_of(np.abs(shape).sum(axis=1) + _FLOOR),
        *(shape.swapaxes(0, 1) if window.trigger else ()),
    ]

    a, b = np.array(window.pairs, np.intp).reshape(-1, 2).T
    stroke = h if window.trigger else step  # a gesture is slow, and vibration is fast
    turn = np.sign(h[a]) * g[b] - np.sign(h[b]) * g[a]
    forwards = np.maximum(turn, 0)
    shared = [
        energy(stroke[a] + stroke[b]) - energy(stroke[a] - stroke[b]),
        energy(forwards) - energy(forwards - turn),
    ]
    return np.vstack([np.stack(it, axis=1).reshape(-1, x.shape[2]) for it in (own, shared)])


def smoothed(x: np.ndarray, count: int) -> list[np.ndarray]:
    """Moving means of 2, 4, 8... samples along axis 1, each the floored mean of two of the last."""
    means = []
    for lag in (1 << stage for stage in range(count)):
        x = (x[:, lag:] + x[:, :-lag]) >> 1
        means.append(x)
    return means


def log_of(values: np.ndarray) -> np.ndarray:
    """256 times the position of a positive number's top bit, plus its next 8 bits."""
    return (values.astype(np.float64).view(np.int64) >> 44) - (1023 << 8)
