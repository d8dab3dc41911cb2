"""Makes windows of rows that have been split, so that no two sides share a sample."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from msgspec import structs

from perceptui.core.data.encoder import Encoder, NumberColumn
from perceptui.core.data.fitting import CLASSIFIER_MARGIN, fit_number
from perceptui.core.data.motion import fitting
from perceptui.core.data.motion.augmentation import (
    as_other_takes,
    between_takes,
    scattered,
    varied_features,
)
from perceptui.core.data.motion.cutting import (
    Cuts,
    active_spans,
    cut,
    first_windows,
    scored_cuts,
    sliding,
    stream_activity,
    stream_levels,
)
from perceptui.core.data.motion.gestures import LONGEST_GESTURE, gesture_starts
from perceptui.core.data.motion.relevance import feature_weights
from perceptui.core.data.motion.samples import (
    USUAL_RATE,
    Samples,
    breaks_in,
    gather,
    rates_of,
    resampled,
)
from perceptui.core.data.motion.window import EIGHTHS, Window
from perceptui.core.data.part import Part
from perceptui.core.data.settings import Motion
from perceptui.core.data.table import Table, raw_values

# To train on, where variation or overlap can make so many.
_GESTURE_WINDOWS, _SLIDING_WINDOWS = 1000, 4000
_AMPLE_TAKES, _STRETCHED_WINDOWS = 3, 300  # with fewer of a class, so many windows are varied
_WARM_TO_FIRST = 3  # sliding windows for each that is cut as the first of a stream
_MOST_VARIATIONS = 60  # of one gesture
# So many features, with the default network and the check, answer within 8 ms on an Uno.
_FEATURES, _MOST_FEATURES, _FEW_CLASSES = 32, 48, 8


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class WindowedPart(Part):
    """A part whose rows are windows. Its `source_rows` are where they start."""

    window: Window
    cuts: Cuts
    windowing: "Windowing"
    sample_rows: np.ndarray  # into the table: those that the windows were cut from

    @property
    def table_rows(self) -> np.ndarray:
        return self.sample_rows

    @cached_property
    def raw(self) -> np.ndarray:
        return np.asfortranarray(self.cuts.raw)

    @cached_property
    def answers(self) -> np.ndarray:
        """Those at each window's last sample, which is when a board answers."""
        return Part(self.table, self.encoder, self.cuts.lasts).answers

    @property
    def at_rest(self) -> np.ndarray:
        """Flags the takes of a class that is no gesture which, rightly, did not fire."""
        labels = [it in self.windowing.background for it in self.encoder.labels]
        return ~self.cuts.fired & np.isin(self.answers[:, 0], np.flatnonzero(labels))

    def with_leeway(self) -> np.ndarray:
        """The raw rows to fit the unknown check on.

        The windows of one recording of continuous motion are far more alike than the next one's
        will be. Gestures have been varied already.
        """
        if self.window.trigger:
            return self.raw
        raw, breaks = self.raw.copy(), self.windowing.breaks(self.table)[self.sample_rows]
        if np.count_nonzero(breaks) < _AMPLE_TAKES * len(self.encoder.labels):
            samples = self.windowing.samples(self.table, self.sample_rows)
            some = slice(None, None, max(self.rows // _STRETCHED_WINDOWS, 2))
            starts = samples.rows.searchsorted(self.source_rows[some])
            raw[some] = as_other_takes(
                self.window, stream_levels(self.window, samples), samples, starts
            )
        return scattered(self.window, raw)

    def take(self, rows: np.ndarray) -> "WindowedPart":
        cuts = self.cuts.take(rows)
        return replace(
            self, source_rows=cuts.firsts, cuts=cuts, find_units=lambda: self.units[rows]
        )

    def of_rows(
        self, table: Table, rows: np.ndarray, find_units: Callable[[], np.ndarray] | None = None
    ) -> "WindowedPart":
        return self.windowing.test_part(table, self.encoder, self.window, rows, find_units)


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

    def samples(self, table: Table, rows: np.ndarray, names: Sequence[str] = ()) -> Samples:
        samples = gather(table, names or self.channels, rows, self.breaks(table))
        rates = rates_of(samples, table.times if self.by_clock else None)
        return resampled(samples, rates, self.rate)

    def training_part(
        self, table: Table, targets: Encoder, rows: np.ndarray, find_units: Callable[[], np.ndarray]
    ) -> WindowedPart:
        """Fit the window stage and an encoder for its features, which has these `targets`."""
        samples = self.samples(table, rows)
        window = fitting.fit_scales(self.channels, samples.readings, self.rate)
        levels = stream_levels(window, samples)
        if self.motion == "gesture":
            window, cuts = self._gestures(table, targets, window, levels, samples)
        else:
            window = _keeping_all(structs.replace(window, length=self.length))
            fewest = int(samples.sizes.max() < window.length)  # training needs something
            cuts = sliding(window, levels, samples, _training_step(window, samples), fewest)
            starting = first_windows(window, levels, samples, len(cuts.raw) // _WARM_TO_FIRST + 1)
            cuts = cuts.followed_by(starting)
        labelled, weights = Part(table, targets, cuts.lasts), np.ones(len(window.kept))
        takes = np.cumsum(self.breaks(table))[cuts.firsts]
        if has_kinds := self.motion == "continuous" and len(targets.labels) > 1:
            weights = feature_weights(window, cuts.raw, labelled.answers[:, 0], takes)
        few = len(targets.labels) <= _FEW_CLASSES and not targets.detects
        count = _FEATURES if few else _MOST_FEATURES
        kept = fitting.most_useful(window, cuts.raw, labelled.targets, count, weights)
        window, cuts = structs.replace(window, kept=kept), cuts._replace(raw=cuts.raw[:, kept])
        inputs = tuple(map(_input, window.features, cuts.raw.T, weights[list(kept)].tolist()))
        moved = between_takes(cuts.raw, takes, labelled.answers[:, 0]) if has_kinds else None
        if moved is not None:
            cuts = cuts.followed_by(cuts._replace(raw=moved))
        return WindowedPart(
            table,
            structs.replace(targets, inputs=inputs),
            cuts.firsts,
            self._units(table, rows, cuts, find_units),
            window=window,
            cuts=cuts,
            windowing=self,
            sample_rows=rows,
        )

    def test_part(
        self,
        table: Table,
        encoder: Encoder,
        window: Window,
        rows: np.ndarray,
        find_units: Callable[[], np.ndarray] | None = None,
        span: int = 0,
    ) -> WindowedPart:
        """The windows that a score counts, as `scored_cuts` gives them."""
        samples = self.samples(table, rows, [channel.name for channel in window.channels])
        cuts = scored_cuts(window, samples, span)
        units = self._units(table, rows, cuts, find_units)
        return WindowedPart(
            table,
            encoder,
            cuts.firsts,
            units,
            window=window,
            cuts=cuts,
            windowing=self,
            sample_rows=rows,
        )

    def _units(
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
        background = np.isin(
            classes, np.flatnonzero([it in self.background for it in targets.labels])
        )
        channels = fitting.lively_channels(levels)
        activity = stream_activity(levels[list(channels)], samples)
        peaks = np.maximum.reduceat(activity, samples.firsts)
        threshold = fitting.fit_threshold(peaks, classes, background)
        starts, ends, fired = active_spans(activity, threshold, samples)
        gestures = fired & ~background if (fired & ~background).any() else slice(None)
        length = self.length or fitting.gesture_length((ends - starts)[gestures], samples.sizes)
        trigger = fitting.trigger_for(channels, threshold, length)
        window = _keeping_all(structs.replace(window, length=length, trigger=trigger))

        cuts = cut(window, levels, samples, np.arange(count), starts)._replace(fired=fired)
        # A number, such as how hard a punch was, would not survive a change of gain or speed.
        copies = min(_GESTURE_WINDOWS // count, _MOST_VARIATIONS) if targets.classifies else 0
        if not copies:
            return window, cuts
        takes = np.tile(np.arange(count), copies)
        varied = varied_features(window, levels, samples, takes, starts[takes])
        return window, cuts.followed_by(cuts.take(takes)._replace(raw=varied))

    def _break_long_takes(self, table: Table, breaks: np.ndarray) -> None:
        samples = gather(table, self.channels, np.arange(table.rows), breaks)
        rates = rates_of(samples, table.times if self.by_clock else None)
        for span, own in zip(samples.spans(), rates, strict=True):
            rate = self.rate if np.isnan(own) else own
            longest = max(LONGEST_GESTURE * (rate or USUAL_RATE), 2 * (self.length or 0), 16)
            if span.stop - span.start > longest:
                breaks[span.start + gesture_starts(samples.readings[span], rate)] = True


def _input(name: str, values: np.ndarray, weight: float) -> NumberColumn:
    column = fit_number(name, values.astype(float), fitting.PLAIN, "z-score", CLASSIFIER_MARGIN)
    return structs.replace(column, scale=column.scale / weight)


def _keeping_all(window: Window) -> Window:
    return structs.replace(window, kept=tuple(range(len(window.all_features))))


def _training_step(window: Window, samples: Samples) -> int:
    return int(
        np.clip(len(samples.rows) // _SLIDING_WINDOWS, window.length // EIGHTHS, window.length)
    )
