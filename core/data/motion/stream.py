"""When windows start and end in a stream of samples. A board keeps the same time."""

from typing import NamedTuple

import numpy as np

from perceptui.core.data.motion.features import HISTORY, features_at, smoothed, to_levels
from perceptui.core.data.motion.window import Trigger, Window

_SUMMED = 4  # movements in an activity
ACTIVITY_HISTORY = HISTORY + _SUMMED - 1


class Windows(NamedTuple):
    """Some windows of a stream. A board answers at the last sample of each."""

    firsts: np.ndarray  # samples, from 0 at the start of the stream
    lasts: np.ndarray
    raw: np.ndarray  # float32 [window, feature]


def activity_of(levels: np.ndarray) -> np.ndarray:
    """How much the channels move at each sample of levels [channel, sample, ...]. It fits 16 bits.

    A sample's movement adds up each channel's distance from the mean of its last 16 levels, over
    16. Its activity is the sum of the last four movements.
    """
    x = np.concatenate([levels[:, :1].repeat(ACTIVITY_HISTORY, axis=1), levels], axis=1)
    movement = (np.abs(x[:, HISTORY:] - smoothed(x, 4)[-1]) >> 4).sum(axis=0, dtype=np.int32)
    pairs = movement[1:] + movement[:-1]
    return pairs[2:] + pairs[:-2]


def firings(
    trigger: Trigger, activity: np.ndarray, length: int, at: int = 0, armed: bool = True
) -> tuple[list[int], int, bool]:
    """The samples from `at` on that start a whole window; then where and how to take up again."""
    count = len(activity)
    above = np.append(np.flatnonzero(activity > trigger.threshold), count)
    samples = np.arange(count)
    busy = np.maximum.accumulate(np.where(activity < trigger.release, -1, samples))
    calm = np.append(np.flatnonzero(samples - busy >= trigger.calm), count)
    starts: list[int] = []
    while True:
        if not armed:
            at = int(calm[calm.searchsorted(at)])
            if at == count:
                return starts, at, False
            at += 1
        at = int(above[above.searchsorted(at)])
        if at + length > count:
            return starts, at, True
        starts.append(at)
        at, armed = at + length - 1, False


class Stream:
    """Takes samples as they come, any number at a time, and gives the windows that they end.

    It is the twin of a board's `model_feed`, up to the raw row. A new one is as after
    `model_reset`.
    """

    def __init__(self, window: Window) -> None:
        self.window = window
        self.samples = 0  # so far
        self.activity = 0  # of the latest sample, where there is a trigger
        self._levels = np.zeros((len(window.channels), 0), np.int16)  # of the latest samples
        self._next = 0  # the first sample that may yet start a window, or arm the trigger
        self._armed = True

    @property
    def collecting(self) -> bool:
        """Whether a window has begun and not ended."""
        return self._armed and self._next < self.samples

    def feed(self, readings: np.ndarray) -> Windows:
        """`readings` are [sample, channel], in the sensor's own units."""
        before = self._levels[:, -1] if self.samples else None
        return self._take(to_levels(self.window, readings, before))

    def finish(self) -> Windows:
        """At the end of a recording: a gesture under way ends as if the sensor then lay still."""
        begun = self.window.trigger and self.collecting
        missing = self._next + self.window.length - self.samples if begun else 0
        return self._take(self._levels[:, -1:].repeat(missing, axis=1))

    def _take(self, new: np.ndarray) -> Windows:
        window, trigger = self.window, self.window.trigger
        origin = self.samples - self._levels.shape[1]
        levels = np.concatenate([self._levels, new], axis=1)
        self.samples += new.shape[1]
        if trigger and new.size:
            activity = activity_of(levels[list(trigger.channels)])
            found, at, self._armed = firings(
                trigger, activity, window.length, self._next - origin, self._armed
            )
            starts, self._next = np.array(found, np.intp) + origin, at + origin
            self.activity = int(activity[-1])
        else:
            starts = np.arange(self._next, self.samples - window.length + 1, window.hop)
            self._next += len(starts) * window.hop
        needed = self._next - origin - ACTIVITY_HISTORY - (trigger.calm if trigger else 0)
        self._levels = levels[:, max(needed, 0) :]
        raw = features_at(window, levels, starts - origin)
        return Windows(starts, starts + window.length - 1, raw)


def windows_in(window: Window, readings: np.ndarray) -> Windows:
    """Those of one whole recording. The last may end after it; see `Stream.finish`."""
    stream = Stream(window)
    parts = zip(stream.feed(readings), stream.finish(), strict=True)
    return Windows(*map(np.concatenate, parts))
