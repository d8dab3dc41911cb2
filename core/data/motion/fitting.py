"""The parts of a window stage, each chosen from the training samples alone."""

import math
from collections.abc import Sequence

import numpy as np

from perceptui.core.data.fitting import CLASSIFIER_MARGIN, fit_number
from perceptui.core.data.motion.detection import are_axes
from perceptui.core.data.motion.samples import USUAL_RATE, Samples, without_glitches
from perceptui.core.data.motion.window import (
    AXES,
    EIGHTHS,
    MAX_EXPONENT,
    MAX_LENGTH,
    MAX_LEVEL,
    MAX_OFFSET,
    MIN_EXPONENT,
    MIN_LENGTH,
    Trigger,
    Window,
)
from perceptui.core.data.names import position_in
from perceptui.core.data.settings import ColumnSettings

PLAIN = ColumnSettings(missing_codes=(), missing="median")  # no input but the number's own

_MOST_SAMPLES, _MOST_TAKES = 20_000, 30  # that statistics are taken from; takes of each class
_UNCLIPPED = 0.999
_LIKE_SPREADS = 16  # unnamed channels further apart than this are not one sensor's

_SECONDS, _USUAL_MOST = 2.0, 512  # of a window of continuous motion; and in samples
_CYCLES, _WINDOWS_OF_A_CLASS = 2, 10

_THRESHOLD, _HIGHEST = 0.35, 0.5  # of the weaker gestures' peak activity
_FAINT = 0.1  # of the usual gesture's
_RELEASE = 0.7  # of the threshold
_STILL = 3.0  # times the deviation at rest: a class that varies more than this moves
_SPARE = 1.25  # a gesture's window, over the time that the longer ones move
_LIVELY = 2.5  # how far a channel's movement must vary to be more than noise

_RIDGE = 0.3
# In continuous motion, how the axes go together often names the take and not its class.
_RIDGE_OF_A_PAIR = 10.0


def whole_length(samples: float) -> int:
    """The nearest that a window can be."""
    return min(max(EIGHTHS * round(samples / EIGHTHS), MIN_LENGTH), MAX_LENGTH)


def fit_scales(names: Sequence[str], readings: np.ndarray, rate: float | None) -> Window:
    """A window with its channels and their levels, but no length, trigger or features yet."""
    some = without_glitches(readings[:: len(readings) // _MOST_SAMPLES + 1]).astype(np.float64)
    some[np.isinf(some)] = np.nan
    channels = tuple(
        fit_number(name, values, PLAIN, "z-score", CLASSIFIER_MARGIN)
        for name, values in zip(names, some.T, strict=True)
    )
    medians = np.array([channel.fill for channel in channels])
    some = np.where(np.isnan(some), medians, some)
    distances = np.abs(some - medians)
    reach = np.quantile(distances, _UNCLIPPED, axis=0)
    reach = np.where(reach > 0, reach, distances.max(axis=0))
    for axes in sensors_in(names, reach):
        reach[axes] = reach[axes].max()
    reach = np.where(reach > 0, reach, np.maximum(np.abs(medians), 1))
    scales = np.minimum(MAX_LEVEL / reach, (MAX_OFFSET - 1) / (np.abs(medians) + 1e-300))
    exponents = np.floor(np.log2(scales)).clip(MIN_EXPONENT, MAX_EXPONENT)
    lengths = [np.linalg.norm(some[:, at : at + AXES], axis=1) for at in range(0, len(names), AXES)]
    return Window(
        channels,
        tuple(map(int, exponents)),
        tuple(map(int, np.rint(medians * 2**exponents).clip(-MAX_OFFSET, MAX_OFFSET))),
        MIN_LENGTH,
        (),
        rate=rate,
        magnitudes=tuple(float(f"{np.median(length):.3g}") for length in lengths),
    )


def sensors_in(names: Sequence[str], spreads: np.ndarray) -> list[slice]:
    """The threes of channels that are one sensor's x, y and z."""
    unnamed = len(names) % AXES == 0 and all(position_in(name) is not None for name in names)
    threes = [slice(at, at + AXES) for at in range(0, len(names) - AXES + 1, AXES)]
    return [
        axes
        for axes in threes
        if are_axes(names[axes])
        or (unnamed and spreads[axes].max() <= _LIKE_SPREADS * spreads[axes].min())
    ]


def continuous_length(samples: Samples, classes: np.ndarray, rate: float | None) -> int:
    """About two seconds, or two cycles of a slow motion; less where the recordings are short."""
    wanted = min(_SECONDS * (rate or USUAL_RATE), _USUAL_MOST)
    wanted = max(wanted, min(_CYCLES * _slow_period(samples, int(8 * wanted)), 4 * wanted))
    sizes, classes = samples.sizes, np.unique(classes, return_inverse=True)[1]
    order = np.argsort(sizes)
    # Nine samples in ten, and some of each class, lie in streams that hold a window.
    most = sizes[order][np.cumsum(sizes[order]).searchsorted(0.1 * sizes.sum())]
    longest = np.zeros(classes.max() + 1, np.intp)
    np.maximum.at(longest, classes, sizes)
    plenty = max(np.median(np.bincount(classes, sizes)) / _WINDOWS_OF_A_CLASS, 2 * MIN_LENGTH)
    room = min(most, longest.min(), plenty) // EIGHTHS * EIGHTHS
    return whole_length(min(wanted, room))


def _slow_period(samples: Samples, longest: int) -> float:
    """In samples, of the slowest of the streams that swing clearly. 0 if none does."""
    periods = [0.0]
    for span in samples.spans()[:: len(samples.sizes) // 40 + 1]:
        values = np.nan_to_num(samples.readings[span][:longest], posinf=0, neginf=0).astype(float)
        power = np.square(np.abs(np.fft.rfft(values - values.mean(axis=0), axis=0)))
        power = (power / (power.sum(axis=0) + 1e-300)).mean(axis=1)
        cycles = int(power.argmax())
        if cycles >= 3 and power[cycles - 1 : cycles + 2].sum() > 0.4:
            periods.append(len(values) / cycles)
    return float(np.quantile(periods, 0.9))


def lively_channels(levels: np.ndarray) -> tuple[int, ...]:
    """Those that rest and move. One that is only noise would keep the trigger from resting."""
    size = min(16, levels.shape[1])
    blocks = levels[:, : levels.shape[1] // size * size].reshape(len(levels), -1, size)
    spreads = blocks[:, :: blocks.shape[1] // 2000 + 1].std(axis=2, dtype=np.float32)
    calm, wild = np.quantile(spreads, [0.1, 0.95], axis=1)
    lively = np.flatnonzero(wild > _LIVELY * calm)
    return tuple(lively.tolist() or range(len(levels)))


def still_classes(levels: np.ndarray, samples: Samples, classes: np.ndarray) -> list[int]:
    """Those whose takes vary no more than the sensor does at rest, beside a class that moves."""
    steps = np.abs(np.diff(levels[:, :_MOST_SAMPLES]))
    # A coarse sensor may show no noise at all, and then flicker by one step.
    flicker = np.square(np.where(steps > 0, steps, np.inf).min(axis=1, initial=MAX_LEVEL) / 2)
    flicker = flicker[steps.any(axis=1)].sum()
    found = np.unique(classes)
    spans, moves, rests = samples.spans(), [], []
    for label in found:
        own = np.flatnonzero(classes == label)
        takes = [levels[:, spans[at]] for at in own[:: len(own) // _MOST_TAKES + 1]]
        moves.append(np.quantile([take.var(axis=1).sum() for take in takes], 0.8))
        rests.append(np.median([_calm_variance(take) for take in takes]))
    # Takes that were trimmed to their gesture have no rest of their own.
    noise = np.minimum(rests, np.median(rests)) + flicker
    return found[moves < np.minimum(_STILL**2 * noise, max(moves) / _STILL**2)].tolist()


def _calm_variance(take: np.ndarray) -> float:
    """Of levels [channel, sample], in one of their calmer stretches."""
    size = min(MIN_LENGTH, take.shape[1])
    blocks = take[:, : take.shape[1] // size * size].reshape(len(take), -1, size)
    return float(np.quantile(blocks.var(axis=2).sum(axis=0), 0.2))


def fit_threshold(peaks: np.ndarray, classes: np.ndarray, background: np.ndarray) -> int:
    """Well below the weakest class of gestures, and above the takes at rest if there is room."""
    gestures = [peaks[classes == it] for it in np.unique(classes[~background | background.all()])]
    weak = min(np.quantile(own, 0.1) for own in gestures)
    faint = _FAINT * np.median([np.median(own) for own in gestures])
    calm, wild = np.quantile(peaks[background], [0.1, 0.8]) if background.any() else (0, 0)
    # A network that has been shown other movements can turn them down, so fainter ones may fire.
    threshold = faint if wild > _THRESHOLD * weak else max(_THRESHOLD * weak, 2 * wild)
    return max(int(min(max(threshold, 1.5 * calm), _HIGHEST * weak)), 2)


def gesture_length(durations: np.ndarray, sizes: np.ndarray) -> int:
    """From how long each gesture moves, once it has fired the trigger, and how long takes are."""
    moving = np.quantile(durations, 0.9)
    return whole_length(max(min(_SPARE * moving, max(np.median(sizes), moving)), 2 * MIN_LENGTH))


def trigger_for(channels: tuple[int, ...], threshold: int, length: int) -> Trigger:
    calm = min(max(length // EIGHTHS, 4), 255)
    return Trigger(channels, threshold, math.ceil(_RELEASE * threshold), calm)


def most_useful(
    window: Window, features: np.ndarray, targets: np.ndarray, count: int, heard: np.ndarray
) -> tuple[int, ...]:
    """The features that are left once a ridge regression has lost, in turn, each it misses least.

    Where the targets do not vary, as for a fault detector, those go that the others restate.
    A line cannot see every way in which a feature parts classes, so the fully `heard` go last.
    """
    doubtful = np.array(window.of_pairs) & (window.trigger is None)
    count = min(count, int(np.sum(~doubtful)))
    if features.shape[1] <= count:
        return tuple(range(features.shape[1]))
    every = len(features) // 4000 + 1
    points, targets = features[::every].astype(np.float64), targets[::every]
    points = (points - points.mean(axis=0)) / (points.std(axis=0) + 1e-9)
    covariance = points.T @ points / len(points)
    inverse = np.linalg.inv(covariance + np.diag(np.where(doubtful, _RIDGE_OF_A_PAIR, _RIDGE)))
    varied = np.ptp(targets, axis=0).any()
    shared = points.T @ targets / len(points) if varied else covariance[:, ~doubtful]
    weights, kept = inverse @ shared, np.ones(len(covariance), bool)
    while kept.sum() > count:
        losses = np.square(weights).sum(axis=1) / np.where(kept, inverse.diagonal(), 1)
        worst = np.lexsort((losses, heard == 1, ~kept))[0]
        change = inverse[worst] / inverse[worst, worst]
        weights -= np.outer(change, weights[worst])
        inverse -= np.outer(change, inverse[worst])
        kept[worst] = False
    return tuple(np.flatnonzero(kept).tolist())
