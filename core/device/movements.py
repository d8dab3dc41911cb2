"""Where movements begin and end in a stream of readings, with no model to go by.

A model's trigger is fitted to takes, and cuts windows of one length. Before there are takes, all
that is known is how still the sensor is at rest, and each movement is as long as it lasts.
"""

from collections import deque
from collections.abc import Sequence
from itertools import islice
from typing import Literal, NamedTuple

import numpy as np

from perceptui.core.device.stream import Reading

LONGEST = 5.0  # seconds
_SMOOTHING, _ADAPTING = 0.06, 1.0  # time constants in seconds: of activity, and of that at rest
_SETTLING, _LEAD, _CALM = 0.6, 0.3, 0.45  # seconds of rest: at first, in a take, to end one
_STARTS, _COUNTS, _ENDS = 3.5, 5.5, 2.5  # times the activity at rest
_ENDS_OF_PEAK = 0.1
_SLIGHT = 0.3  # of the usual movement
_MOST_KEPT = 20_000  # readings

State = Literal["settling", "resting", "moving"]


class Movement(NamedTuple):
    readings: list[Reading]  # with some rest before and after
    fault: str = ""  # why it is no gesture


class MovementFinder:
    """Is given readings one by one, and gives each movement once the sensor is at rest again.

    A channel's activity is its distance from its own recent trend, as a multiple of that at rest.
    So it works in any units, on a table or in a hand, and a slow turn back is no movement.
    """

    def __init__(self) -> None:
        self.state: State = "settling"
        self._readings: deque[Reading] = deque(maxlen=_MOST_KEPT)
        self._sizes: list[np.ndarray] = []  # of the movements so far, by channel

    def add(self, reading: Reading) -> Movement | None:
        before = self._readings[-1] if self._readings else None
        pairs = zip(reading.keys, reading.values, strict=True)
        values = np.array([value for key, value in pairs if key != reading.clock] or [0.0])
        if before is None or before.keys != reading.keys:
            self._start(reading, values)
            return None
        self._readings.append(reading)
        self._follow(values, reading.time)
        if self.state == "moving":
            return self._move(reading.time)
        if self.state == "settling":
            self._settle(reading.time)
        elif (level := self._level()) > _STARTS:
            self.state, self._since, self._busy_at = "moving", reading.time, reading.time
            self._peak, self._size = 0.0, self._activity
        else:
            # What was taken for rest may have been a movement, and is then soon forgotten.
            seconds = _ADAPTING if level > 0.5 else _SMOOTHING
            self._rest += (self._activity - self._rest) * min(self._step / seconds, 0.2)
        return None

    def _start(self, reading: Reading, values: np.ndarray) -> None:
        self._readings, self._sizes = deque([reading], _MOST_KEPT), []
        self._mean = self._values = values
        self._activity, self._rest, self._lag = np.zeros((3, len(values)))
        self._grain = np.full(len(values), np.inf)  # the smallest change that each has shown
        self._step, self._counted, self._since = 0.0, 0, reading.time
        self.state = "settling"

    def _follow(self, values: np.ndarray, time: float) -> None:
        # Readings with no clock of their own arrive in bursts, so the step is that of many.
        span = min(len(self._readings) - 1, 64)
        self._step = (time - self._readings[-1 - span].time) / span
        share = min(max(self._step / _SMOOTHING, 0.01), 0.5)
        change, self._values = np.abs(values - self._values), values
        self._grain = np.where(change > 0, np.minimum(change, self._grain), self._grain)
        offset = values - self._mean
        self._activity = self._activity + share * (np.abs(offset - self._lag) - self._activity)
        self._mean = self._mean + share / 2 * offset
        self._lag = self._lag + share / 2 * (offset - self._lag)

    def _level(self) -> float:
        """A channel that is coarser than its noise is not still for that."""
        return float(np.mean(self._activity / np.maximum(self._rest, self._grain / 2)))

    def _settle(self, time: float) -> None:
        self._counted += 1
        self._rest += (self._activity - self._rest) / min(self._counted, 8)
        if time - self._since >= _SETTLING and self._counted >= 8:
            self.state = "resting"

    def _move(self, time: float) -> Movement | None:
        level = self._level()
        self._peak, self._size = max(self._peak, level), np.maximum(self._size, self._activity)
        if level > max(_ENDS, _ENDS_OF_PEAK * self._peak):
            self._busy_at = time
        if self._busy_at - self._since > LONGEST:
            self.state, self._since = "settling", time
            return Movement([], f"it lasted over {LONGEST:g} s. Rest between gestures")
        if time - self._busy_at < _CALM:
            return None
        # It may have been picked up, and then it rests less still than before.
        self.state, self._rest = "resting", np.maximum(self._rest, self._activity / 2)
        if self._peak < _COUNTS:
            return None
        if self._sizes and (self._size <= _SLIGHT * np.median(self._sizes, axis=0)).all():
            return Movement([], "it was much slighter than the others")
        self._sizes.append(self._size)
        ages = time - self._busy_at - _LEAD, time - self._since + _LEAD
        newest, oldest = (round(age / (self._step or _LEAD)) for age in ages)
        return Movement(list(islice(reversed(self._readings), newest, oldest + 1))[::-1])


def last_movement(readings: Sequence[Reading]) -> list[Reading]:
    """The readings of the last whole movement among these, if there is one."""
    finder = MovementFinder()
    found = [it.readings for it in map(finder.add, readings) if it and not it.fault]
    return found[-1] if found else []
