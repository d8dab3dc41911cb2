"""The numbers in a sketch's stream: the latest ones, their history, and what looks wrong."""

import time
from collections import deque
from collections.abc import Sequence
from itertools import pairwise, takewhile
from math import inf
from statistics import median

from msgspec import Struct

from perceptui.core.data.limits import FULL_SCALES
from perceptui.core.device.pace import Pace, pace_of
from perceptui.core.device.stream import Reading
from perceptui.core.sensors import chip_among

LONGEST_HISTORY = 10_000
MOST_TRACES = 12
_RECENT = 40
_FOR_PACE = 500  # readings
_FRESH_SECONDS = 3.0
_NEAR_ZERO = 3  # counts


class _Point(Struct, gc=False):
    """What the plot needs of a reading. Like a Line, it is kept from the garbage collector."""

    values: tuple[float, ...]
    time: float


class Readings:
    """Filled by the link's thread, and read by any other."""

    def __init__(self) -> None:
        self._recent: deque[Reading] = deque(maxlen=_RECENT)
        self._history: deque[_Point] = deque(maxlen=LONGEST_HISTORY)
        self._heard_at = 0.0
        self.count = 0  # so far

    def add(self, reading: Reading) -> None:
        if self._recent and self._recent[-1].keys != reading.keys:
            self._recent, self._history = deque(maxlen=_RECENT), deque(maxlen=LONGEST_HISTORY)
        self._history.append(_Point(reading.values[: MOST_TRACES + 1], reading.time))
        self._recent.append(reading)
        self.count += 1
        self._heard_at = time.monotonic()

    def revise(self, earlier: Sequence[Reading]) -> None:
        """Take the earlier readings as a new format has them, unless its keys are the same."""
        if earlier and (not self._recent or self._recent[-1].keys != earlier[-1].keys):
            for reading in earlier:
                self.add(reading)

    @property
    def flowing(self) -> bool:
        return bool(self._recent) and time.monotonic() - self._heard_at < _FRESH_SECONDS

    def recent(self) -> list[Reading]:
        """The latest readings, oldest first. They all have the same keys."""
        return list(self._recent)

    def steady(self) -> list[Reading]:
        """The readings since the sensor was last shown something else."""
        recent = self.recent()
        columns = list(zip(*(reading.values for reading in recent), strict=True))
        bands = [
            (median(column[-5:]), inf if key == recent[-1].clock else _tolerance(column))
            for key, column in zip(recent[-1].keys if recent else (), columns, strict=True)
        ]

        def alike(reading: Reading) -> bool:
            return all(
                abs(value - level) <= tolerance
                for value, (level, tolerance) in zip(reading.values, bands, strict=True)
            )

        return list(takewhile(alike, reversed(recent)))[::-1]

    def traces(self, length: int) -> dict[str, list[float]]:
        """Each key's values in the last `length` readings. A clock would dwarf the others."""
        recent, history = self._recent, self._history
        rows = [point.values for point in list(history)[-length:]]
        if not recent:
            return {}
        columns = zip(recent[-1].keys, zip(*rows, strict=False), strict=False)
        clock = recent[-1].clock if recent[-1].keys[1:] else ""
        return dict([(key, list(own)) for key, own in columns if key != clock][:MOST_TRACES])

    def pace(self) -> Pace | None:
        """That of the latest readings."""
        recent, points = self.recent(), list(self._history)[-_FOR_PACE:]
        return pace_of([point.time for point in points], recent[-1].clocked) if recent else None

    def fault(self) -> str:
        """Says so if the sensor is dark, saturated or stuck."""
        recent = self.recent()
        if len(recent) < 5:
            return ""
        rows = [reading.values for reading in recent]
        columns = dict(zip(recent[0].keys, zip(*rows, strict=True), strict=True))
        if len(columns) > 1:
            columns.pop(recent[-1].clock, None)
        chip, most = chip_among(columns), max(max(column[-5:]) for column in columns.values())
        if chip and chip.when_all_zero and most <= _NEAR_ZERO:
            return chip.when_all_zero
        for name, column in columns.items():
            if column[-1] in FULL_SCALES and len(set(column[-5:])) == 1:
                return f"{name} is saturated at {column[-1]:g}. Lower the signal or the gain."
        if len(rows) >= _RECENT // 2 and all(len(set(own)) == 1 for own in columns.values()):
            return "The readings are stuck. Check the wiring, or move the sensor a little."
        variety = {name: len(set(column)) for name, column in columns.items()}
        stillest = min(variety, key=variety.__getitem__)
        if variety[stillest] == 1 and max(variety.values()) > _RECENT // 2:
            return f"{stillest} is stuck at {columns[stillest][0]:g}. Check its wiring."
        return ""


def _tolerance(column: Sequence[float]) -> float:
    """How far noise alone moves a reading. One change of class hardly moves the median step."""
    steps = [abs(after - before) for before, after in pairwise(column)] or [0.0]
    return 4 * median(steps) + 0.02 * abs(column[-1])
