"""The windows of many streams at once, as `Stream` gives them for each."""

from typing import NamedTuple

import numpy as np

from perceptui.core.data.motion.features import features_at, to_levels
from perceptui.core.data.motion.samples import Samples, counting_up
from perceptui.core.data.motion.stream import ACTIVITY_HISTORY, activity_of, firings
from perceptui.core.data.motion.window import Window


class Cuts(NamedTuple):
    """Some windows. Each array has an entry for each."""

    firsts: np.ndarray  # rows of the table
    lasts: np.ndarray
    raw: np.ndarray  # float32 [window, feature]
    fired: np.ndarray  # False for a take that the trigger missed

    def take(self, chosen: np.ndarray) -> "Cuts":
        return Cuts(*(values[chosen] for values in self))

    def followed_by(self, more: "Cuts") -> "Cuts":
        return Cuts(*map(np.concatenate, zip(self, more, strict=True)))


def answered_cuts(window: Window, samples: Samples) -> Cuts:
    """Every window that a board would answer. A gesture may be cut short by its stream's end."""
    levels, trigger = stream_levels(window, samples), window.trigger
    if trigger is None:
        return sliding(window, levels, samples, window.hop)
    activity, starts = stream_activity(levels[list(trigger.channels)], samples), []
    for span in samples.spans():
        whole, at, armed = firings(trigger, activity[span], window.length)
        begun = [at] if armed and span.start + at < span.stop else []
        starts += [span.start + start for start in whole + begun]
    found = np.array(starts, np.intp)
    return cut(window, levels, samples, samples.edges.searchsorted(found, "right") - 1, found)


def scored_cuts(window: Window, samples: Samples, span: int = 0) -> Cuts:
    """One window for each gesture's take, or else windows that do not overlap.

    Those end every `span` samples, if that is longer.
    """
    levels, trigger = stream_levels(window, samples), window.trigger
    if trigger is None or not len(samples.rows):
        span = max(span, window.length)
        streams, places = counting_up(samples.sizes // span)
        ends = samples.firsts[streams] + (places + 1) * span
        return cut(window, levels, samples, streams, ends - window.length)
    activity = stream_activity(levels[list(trigger.channels)], samples)
    starts, _, fired = active_spans(activity, trigger.threshold, samples)
    return cut(window, levels, samples, np.arange(len(starts)), starts)._replace(fired=fired)


def sliding(
    window: Window, levels: np.ndarray, samples: Samples, step: int, fewest: int = 0
) -> Cuts:
    """A window every `step` samples. A stream is padded if it must give the `fewest`."""
    streams, places = counting_up(((samples.sizes - window.length) // step + 1).clip(fewest))
    return cut(window, levels, samples, streams, samples.firsts[streams] + places * step)


def first_windows(window: Window, levels: np.ndarray, samples: Samples, count: int) -> Cuts:
    """Windows from anywhere, each as it would be if its stream began with it.

    A board's first window is so: its filters have no history, which shows in the slow bands.
    """
    room = (samples.sizes - window.length + 1).clip(0)
    edges = np.cumsum(room)
    shares = (np.arange(count) + np.random.RandomState(0).uniform(size=count)) / count
    places = np.unique((shares * edges[-1]).astype(np.intp))[: edges[-1]]
    streams = edges.searchsorted(places, "right")
    starts = samples.firsts[streams] + places - (edges - room)[streams]
    lasts = starts + window.length - 1
    raw = features_at(window, levels, starts, starts, lasts)
    return Cuts(samples.rows[starts], samples.rows[lasts], raw, np.ones(len(starts), bool))


def cut(
    window: Window, levels: np.ndarray, samples: Samples, streams: np.ndarray, starts: np.ndarray
) -> Cuts:
    firsts, lasts = samples.firsts[streams], samples.lasts[streams]
    raw = features_at(window, levels, starts, firsts, lasts)
    ends = np.minimum(starts + window.length - 1, lasts)
    return Cuts(samples.rows[starts], samples.rows[ends], raw, np.ones(len(starts), bool))


def stream_levels(window: Window, samples: Samples) -> np.ndarray:
    """int16 [channel, sample]. A missing reading takes nothing from the stream before its own."""
    if not np.isnan(samples.readings).any():
        return to_levels(window, samples.readings)
    return np.hstack([to_levels(window, samples.readings[span]) for span in samples.spans()])


def stream_activity(levels: np.ndarray, samples: Samples) -> np.ndarray:
    """The activity at each sample, starting afresh with each stream."""
    activity = activity_of(levels)
    openings = samples.firsts + np.arange(ACTIVITY_HISTORY)[:, None]
    inside = openings <= samples.lasts
    activity[openings[inside]] = activity_of(levels.take(openings, axis=1, mode="clip"))[inside]
    return activity


def active_spans(activity: np.ndarray, threshold: int, samples: Samples) -> tuple[np.ndarray, ...]:
    """Each stream's first and last sample above the threshold, or its ends; and if it has any."""
    above = np.append(np.flatnonzero(activity > threshold), len(activity))
    first = above[above.searchsorted(samples.firsts)]
    last, fired = above[above.searchsorted(samples.edges[1:]) - 1], first <= samples.lasts
    return np.where(fired, first, samples.firsts), np.where(fired, last, samples.lasts), fired
