"""Cuts windows out of rows that have been split, so that no two sides share a sample."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec import structs

from perceptui.core.data.encoder import Encoder
from perceptui.core.data.fitting import CLASSIFIER_MARGIN, fit_number
from perceptui.core.data.motion import fitting
from perceptui.core.data.motion.augmentation import varied_features
from perceptui.core.data.motion.detection import LONGEST_GESTURE, gesture_starts
from perceptui.core.data.motion.features import features_at, to_levels
from perceptui.core.data.motion.samples import (
    USUAL_RATE,
    Samples,
    breaks_in,
    counting_up,
    gather,
    rates_of,
    resampled,
)
from perceptui.core.data.motion.window import EIGHTHS, Motion, Window
from perceptui.core.data.part import Part
from perceptui.core.data.table import Table, raw_values

_WINDOWS = 2000  # to train on, where overlap or variation can make so many
_MOST_VARIATIONS = 60  # of one gesture
# So many features, with the default network and the check, answer within 8 ms on an Uno.
_MOST_FEATURES, _GESTURE_FEATURES, _FEW_CLASSES = 48, 32, 8


class Cuts(NamedTuple):
    """Some windows. Each array has an entry for each."""

    firsts: np.ndarray  # rows of the table
    lasts: np.ndarray
    raw: np.ndarray  # float32 [window, feature]
    fired: np.ndarray  # False for a take that the trigger missed

    def take(self, chosen: np.ndarray) -> "Cuts":
        return Cuts(*(values[chosen] for values in self))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class WindowedPart(Part):
    """A part whose rows are windows. Its `source_rows` are where they start."""

    window: Window
    cuts: Cuts
    windowing: "Windowing"

    @cached_property
    def raw(self) -> np.ndarray:
        return np.asfortranarray(self.cuts.raw)

    @cached_property
    def answers(self) -> np.ndarray:
        """Those at each window's last sample, which is when a board answers."""
        return Part(self.table, self.encoder, self.cuts.lasts).answers

    @property
    def at_rest(self) -> np.ndarray:
        """Flags the takes of a class that is no gesture, to which the trigger rightly kept still."""
        labels = [it in self.windowing.background for it in self.encoder.labels]
        return ~self.cuts.fired & np.isin(self.answers[:, 0], np.flatnonzero(labels))

    def take(self, rows: np.ndarray) -> "WindowedPart":
        cuts = self.cuts.take(rows)
        return replace(self, source_rows=cuts.firsts, cuts=cuts, find_units=lambda: self.units[rows])

    def of_rows(
        self, table: Table, rows: np.ndarray, find_units: Callable[[], np.ndarray] | None = None
    ) -> "WindowedPart":
        cuts = _test_cuts(self.window, self.windowing.samples(table, rows))
        units = self.windowing.units(table, rows, cuts, find_units)
        return replace(self, table=table, source_rows=cuts.firsts, cuts=cuts, find_units=units)


@dataclass(frozen=True, eq=False, repr=False)
class Windowing:
    """What is settled about a dataset's windows, however its rows are divided.

    The rest of the window stage is fitted anew on each division's training rows, as the encoder
    is. A stream is a run of rows on one side of the split, and no filter looks beyond its stream.
    """

    motion: Motion
    channels: tuple[str, ...]
    dividers: tuple[str, ...]  # the columns whose every change ends a stream
    rate: float | None
    by_clock: bool  # whether streams are resampled to that rate by their times
    length: int | None  # None leaves a gesture's to each fit
    background: tuple[str, ...] = ()  # the classes that are no gesture
    _breaks: dict[Table, np.ndarray] = field(default_factory=dict)

    def breaks(self, table: Table) -> np.ndarray:
        """Flags the rows that start a stream. Each gesture of a long take starts one."""
        if table not in self._breaks:
            breaks = breaks_in(table, self.dividers)
            if self.motion == "gesture":
                self._break_long_takes(table, breaks)
            self._breaks[table] = breaks
        return self._breaks[table]

    def samples(self, table: Table, rows: np.ndarray) -> Samples:
        samples = gather(table, self.channels, rows, self.breaks(table))
        rates = rates_of(samples, table.times if self.by_clock else None)
        return resampled(samples, rates, self.rate)

    def training_part(
        self, table: Table, targets: Encoder, rows: np.ndarray, find_units: Callable[[], np.ndarray]
    ) -> WindowedPart:
        """Fit the window stage and an encoder for its features, which has these `targets`."""
        samples = self.samples(table, rows)
        window = fitting.fit_scales(self.channels, samples.readings, self.rate)
        levels = _levels(window, samples)
        if self.motion == "gesture":
            window, cuts = self._gestures(table, targets, window, levels, samples)
        else:
            window = _keeping_all(structs.replace(window, length=self.length))
            cuts = _sliding(window, levels, samples, _training_step(window, samples), padded=True)
        few = window.trigger and len(targets.labels) <= _FEW_CLASSES
        wanted = Part(table, targets, cuts.lasts).targets
        kept = fitting.most_useful(cuts.raw, wanted, _GESTURE_FEATURES if few else _MOST_FEATURES)
        window, cuts = structs.replace(window, kept=kept), cuts._replace(raw=cuts.raw[:, kept])
        inputs = tuple(
            fit_number(name, values.astype(np.float64), fitting.PLAIN, "z-score", CLASSIFIER_MARGIN)
            for name, values in zip(window.features, cuts.raw.T, strict=True)
        )
        return WindowedPart(
            table,
            structs.replace(targets, inputs=inputs),
            cuts.firsts,
            self.units(table, rows, cuts, find_units),
            window=window,
            cuts=cuts,
            windowing=self,
        )

    def units(
        self, table: Table, rows: np.ndarray, cuts: Cuts, of_rows: Callable[[], np.ndarray] | None
    ) -> Callable[[], np.ndarray] | None:
        """Each window has the unit of its first row."""
        if of_rows is None:
            return None

        def units() -> np.ndarray:
            by_row = np.zeros(table.rows, np.int64)
            by_row[rows] = of_rows()
            own = by_row[cuts.firsts]
            return np.unique(own, return_inverse=True)[1] - bool((own < 0).any())

        return units

    def _gestures(
        self, table: Table, targets: Encoder, window: Window, levels: np.ndarray, samples: Samples
    ) -> tuple[Window, Cuts]:
        """Each take's window as the trigger cuts it, and then variations on those."""
        target, count = targets.targets[0], len(samples.sizes)
        classes = np.zeros(count, np.intp)
        if targets.labels:
            own = raw_values(table.columns[target.name], target, samples.rows[samples.firsts])
            classes = own.astype(np.intp)
        background = np.isin(classes, np.flatnonzero([it in self.background for it in targets.labels]))
        channels = fitting.lively_channels(levels)
        activity = fitting.take_activity(levels[list(channels)], samples)
        peaks = np.maximum.reduceat(activity, samples.firsts)
        threshold = fitting.fit_threshold(peaks, classes, background)
        starts, ends, fired = _above(activity, threshold, samples)
        gestures = fired & ~background if (fired & ~background).any() else slice(None)
        length = self.length or fitting.gesture_length((ends - starts)[gestures], samples.sizes)
        trigger = fitting.trigger_for(channels, threshold, length)
        window = _keeping_all(structs.replace(window, length=length, trigger=trigger))

        cuts = _cut(window, levels, samples, np.arange(count), starts)._replace(fired=fired)
        # A number, such as how hard a punch was, would not survive a change of gain or speed.
        copies = min(_WINDOWS // count, _MOST_VARIATIONS) if targets.classifies else 0
        if not copies:
            return window, cuts
        takes = np.tile(np.arange(count), copies)
        varied = varied_features(window, levels, samples, takes, starts[takes])
        more = cuts.take(takes)._replace(raw=varied)
        return window, Cuts(*map(np.concatenate, zip(cuts, more, strict=True)))

    def _break_long_takes(self, table: Table, breaks: np.ndarray) -> None:
        samples = gather(table, self.channels, np.arange(table.rows), breaks)
        rates = rates_of(samples, table.times if self.by_clock else None)
        for span, own in zip(samples.spans(), rates, strict=True):
            rate = self.rate if np.isnan(own) else own
            longest = max(LONGEST_GESTURE * (rate or USUAL_RATE), 2 * (self.length or 0), 16)
            if span.stop - span.start > longest:
                breaks[span.start + gesture_starts(samples.readings[span], rate)] = True


def _keeping_all(window: Window) -> Window:
    return structs.replace(window, kept=tuple(range(len(window.all_features))))


def _levels(window: Window, samples: Samples) -> np.ndarray:
    if not np.isnan(samples.readings).any():
        return to_levels(window, samples.readings)
    return np.hstack([to_levels(window, samples.readings[span]) for span in samples.spans()])


def _test_cuts(window: Window, samples: Samples) -> Cuts:
    """One window for each gesture's take, or else windows that do not overlap."""
    levels = _levels(window, samples)
    if not (window.trigger and len(samples.rows)):
        return _sliding(window, levels, samples, window.length)
    activity = fitting.take_activity(levels[list(window.trigger.channels)], samples)
    starts, _, fired = _above(activity, window.trigger.threshold, samples)
    return _cut(window, levels, samples, np.arange(len(starts)), starts)._replace(fired=fired)


def _above(activity: np.ndarray, threshold: int, samples: Samples) -> tuple[np.ndarray, ...]:
    """Each take's first and last sample above the threshold, or its ends; and whether it has any."""
    above = np.append(np.flatnonzero(activity > threshold), len(activity))
    first = above[above.searchsorted(samples.firsts)]
    last, fired = above[above.searchsorted(samples.edges[1:]) - 1], first <= samples.lasts
    return np.where(fired, first, samples.firsts), np.where(fired, last, samples.lasts), fired


def _training_step(window: Window, samples: Samples) -> int:
    return int(np.clip(len(samples.rows) // _WINDOWS, window.length // EIGHTHS, window.length))


def _sliding(window: Window, levels: np.ndarray, samples: Samples, step: int, padded: bool = False) -> Cuts:
    """If no stream holds a window, each gives a `padded` one: training needs something."""
    counts = ((samples.sizes - window.length) // step + 1).clip(0)
    if not counts.any() and padded:
        counts += 1
    streams, places = counting_up(counts)
    return _cut(window, levels, samples, streams, samples.firsts[streams] + places * step)


def _cut(
    window: Window, levels: np.ndarray, samples: Samples, streams: np.ndarray, starts: np.ndarray
) -> Cuts:
    firsts, lasts = samples.firsts[streams], samples.lasts[streams]
    raw = features_at(window, levels, starts, firsts, lasts)
    ends = np.minimum(starts + window.length - 1, lasts)
    return Cuts(samples.rows[starts], samples.rows[ends], raw, np.ones(len(starts), bool))
