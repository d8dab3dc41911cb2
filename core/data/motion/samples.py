"""A table's rows as streams of evenly spaced samples, at a model's rate."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from perceptui.core.data.table import Table

_GAP_STEPS, _GAP_SECONDS = 10, 0.25  # a pause past both ends a stream
_SAME_RATE = 0.05  # a sensor's own clock is no better
_GLITCH = 100  # times as far out as 99% of the readings
_LOBES = 4  # of the Lanczos kernel
USUAL_RATE = 64.0  # Hz: what lengths in seconds go by where the rate is not known


class Samples(NamedTuple):
    """Streams, end to end. Each is a stretch of one recording with no break in it."""

    readings: np.ndarray  # float32 [sample, channel]
    rows: np.ndarray  # each sample's row in the table; the nearest, once resampled
    edges: np.ndarray  # where each stream starts, and then where the last ends

    @property
    def firsts(self) -> np.ndarray:
        return self.edges[:-1]

    @property
    def lasts(self) -> np.ndarray:
        return self.edges[1:] - 1

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.edges)

    def spans(self) -> list[slice]:
        return list(map(slice, self.edges[:-1].tolist(), self.edges[1:].tolist()))


def breaks_in(table: Table, columns: Sequence[str] = ()) -> np.ndarray:
    """Flags the rows that start a stream: a recording, a pause, or a change in some `columns`."""
    breaks = np.diff(table.recordings, prepend=-1) != 0
    for name in columns:
        breaks[1:] |= np.diff(table.columns[name].labels.codes) != 0
    if table.times is not None:
        steps = np.diff(table.times)
        pause = max(_GAP_STEPS * _usual_step(steps), _GAP_SECONDS)
        breaks[1:] |= np.abs(steps) > pause
    return breaks


def samples_of(readings: np.ndarray, rows: np.ndarray, breaks: np.ndarray) -> Samples:
    """`readings` are those of the `rows`. Where rows are left out, a stream ends."""
    starts = breaks[rows] | (np.diff(rows, prepend=-2) != 1)
    return Samples(readings, rows, np.append(np.flatnonzero(starts), len(rows)))


def gather(table: Table, names: Sequence[str], rows: np.ndarray, breaks: np.ndarray) -> Samples:
    readings = np.empty((len(names), len(rows)), np.float32)
    for values, name in zip(readings, names, strict=True):
        values[:] = table.columns[name].numbers[rows]
    return samples_of(readings.T, rows, breaks)


def rates_of(samples: Samples, times: np.ndarray | None) -> np.ndarray:
    """Each stream's rate by its clock. NaN without one, or where it ticks too seldom to tell."""
    rates = np.full(len(samples.sizes), np.nan)
    if times is None or not len(rates):
        return rates
    own = times[samples.rows]
    # A coarse clock is exact only where it ticks, so the count runs from tick to tick.
    ticks = np.flatnonzero(np.diff(own) > 0) + 1
    first, last = (
        ticks.searchsorted(samples.firsts, "right"),
        ticks.searchsorted(samples.edges[1:]) - 1,
    )
    timed = np.flatnonzero(last - first >= 2)
    first, last = ticks[first[timed]], ticks[last[timed]]
    seconds = own[last] - own[first]
    rates[timed] = (last - first) / np.where(seconds > 0, seconds, np.nan)
    return rates


def usual_rate(rates: np.ndarray, sizes: np.ndarray) -> float | None:
    """That of most samples, to four digits."""
    timed = np.flatnonzero(~np.isnan(rates))
    if not len(timed):
        return None
    timed = timed[np.argsort(rates[timed])]
    counts = np.cumsum(sizes[timed])
    return float(f"{rates[timed[counts.searchsorted(counts[-1] / 2)]]:.4g}")


def differs(rates: np.ndarray, rate: float) -> np.ndarray:
    return np.abs(rates / rate - 1) > _SAME_RATE


def resampled(samples: Samples, rates: np.ndarray, rate: float | None) -> Samples:
    """With each stream whose rate differs as a sensor would have given it at `rate`."""
    if rate is None or not (other := differs(rates, rate)).any():
        return samples
    readings, rows = [], []
    for span, own, change in zip(samples.spans(), rates, other, strict=True):
        values, places = samples.readings[span], np.arange(span.stop - span.start)
        if change:
            at = np.arange(int(places[-1] * rate / own + 1e-6) + 1) * (own / rate)
            values, places = interpolated(values, at), np.rint(at).astype(np.intp)
        readings.append(values)
        rows.append(samples.rows[span][places])
    edges = np.cumsum([0, *map(len, rows)])
    return Samples(np.concatenate(readings), np.concatenate(rows), edges)


def interpolated(values: np.ndarray, at: np.ndarray) -> np.ndarray:
    """Nothing is filtered out first: a board that samples slowly gets the aliases too."""
    below = at.astype(np.intp)
    sums, weights = np.zeros((len(at), values.shape[1])), np.zeros((len(at), 1))
    with np.errstate(invalid="ignore", over="ignore"):
        for tap in range(1 - _LOBES, _LOBES + 1):
            distance = (at - below - tap)[:, None]
            weight = np.sinc(distance) * np.sinc(distance / _LOBES)
            sums += weight * values[(below + tap).clip(0, len(values) - 1)]
            weights += weight
        return (sums / weights).astype(np.float32)


def _usual_step(steps: np.ndarray) -> float:
    forwards = steps[steps > 0]
    return float(np.median(forwards[:: len(forwards) // 10_000 + 1])) if len(forwards) else np.inf


def counting_up(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For so many items of each owner: each item's owner, and its place among the owner's."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]


def filled(readings: np.ndarray) -> np.ndarray:
    """As float64, with each channel's mean in place of what is missing."""
    known = np.isfinite(readings)
    values = np.where(known, readings, 0).astype(np.float64)
    return values if known.all() else np.where(known, values, values.sum(0) / known.sum(0).clip(1))


def without_glitches(readings: np.ndarray) -> np.ndarray:
    """With NaN for the rare readings that lie far beyond all others, such as a code of -9999."""
    some = filled(readings[:: len(readings) // 20_000 + 1])
    middle = np.median(some, axis=0)
    reach = _GLITCH * np.quantile(np.abs(some - middle), 0.99, axis=0)
    far = (np.abs(readings - middle) > reach) & (reach > 0)
    return np.where(far, np.nan, readings) if far.any() else readings
