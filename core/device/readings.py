"""The numbers in a sketch's stream: the latest ones, their history, and what looks wrong."""

import time
from collections import Counter, defaultdict, deque
from collections.abc import Mapping, Sequence
from itertools import pairwise, takewhile
from statistics import median

from msgspec import Struct

from perceptui.core.data.limits import FULL_SCALES
from perceptui.core.data.names import unique_names
from perceptui.core.data.reading.serial_line import Reading

Shape = tuple[str, ...]

LONGEST_HISTORY = 10_000
MOST_TRACES = 8
_RECENT = 40
_FRESH_SECONDS = 3.0
_COLOUR_KEYS = {"r", "g", "b", "c", "red", "green", "blue", "clear"}
_DARK = 3  # counts


def commonest(counts: Mapping[Shape, int]) -> Shape:
    """Shapes that take turns are never more than one apart, and then the widest is chosen."""
    most = max(counts.values())
    return max(counts, key=lambda shape: (counts[shape] >= most - 1, len(shape), shape))


class _Point(Struct, gc=False):
    """What the plot needs of a reading. Like a Line, it is kept from the garbage collector."""

    shape: Shape
    values: tuple[float, ...]


class Readings:
    """Filled by the link's thread, and read by any other."""

    def __init__(self) -> None:
        self._recent: deque[Reading] = deque(maxlen=_RECENT)
        self._history: deque[_Point] = deque(maxlen=LONGEST_HISTORY)
        self._heard_at = 0.0

    def add(self, reading: Reading) -> None:
        self._recent.append(reading)
        self._history.append(_Point(reading.keys[:MOST_TRACES], reading.values[:MOST_TRACES]))
        self._heard_at = time.monotonic()

    @property
    def flowing(self) -> bool:
        return bool(self._recent) and time.monotonic() - self._heard_at < _FRESH_SECONDS

    def recent(self) -> list[Reading]:
        """The latest readings of the commonest shape, oldest first."""
        recent = list(self._recent)
        if not recent:
            return []
        shape = commonest(Counter(reading.shape for reading in recent))
        return [reading for reading in recent if reading.shape == shape]

    def steady(self) -> list[Reading]:
        """The readings since the sensor was last shown something else."""
        recent = self.recent()
        columns = list(zip(*(reading.values for reading in recent), strict=True))
        bands = [(median(column[-5:]), _tolerance(column)) for column in columns]

        def alike(reading: Reading) -> bool:
            return all(
                abs(value - level) <= tolerance
                for value, (level, tolerance) in zip(reading.values, bands, strict=True)
            )

        return list(takewhile(alike, reversed(recent)))[::-1]

    def traces(self, length: int) -> dict[str, list[float]]:
        """Each key's values in the last `length` readings. Stray shapes of line are left out."""
        history = list(self._history)[-length:]
        by_shape: defaultdict[Shape, list[tuple[float, ...]]] = defaultdict(list)
        for point in history:
            by_shape[point.shape].append(point.values)
        traces: dict[str, list[float]] = {}
        for shape, rows in sorted(by_shape.items()):  # a steady order keeps the colours steady
            if len(rows) * MOST_TRACES >= len(history):
                for name, column in zip(unique_names(shape), zip(*rows, strict=True), strict=True):
                    traces.setdefault(name, list(column))
        return dict(list(traces.items())[:MOST_TRACES])

    def fault(self) -> str:
        """Says so if the sensor is dark, saturated or stuck."""
        recent = self.recent()
        if len(recent) < 5:
            return ""
        rows = [reading.values for reading in recent]
        columns = dict(zip(recent[0].names, zip(*rows, strict=True), strict=True))
        colours = [max(column[-5:]) for name, column in columns.items() if _is_colour(name)]
        if len(colours) >= 3 and max(colours) <= _DARK:
            return "The sensor is dark. Check its LED, and bring the card closer."
        for name, column in columns.items():
            if column[-1] in FULL_SCALES and len(set(column[-5:])) == 1:
                return f"{name} is saturated at {column[-1]:g}. Use less light or a lower gain."
        if len(rows) >= _RECENT // 2 and len(set(rows)) == 1:
            return "The readings are stuck. Check the wiring, or move the card a little."
        variety = {name: len(set(column)) for name, column in columns.items()}
        stillest = min(variety, key=variety.__getitem__)
        if variety[stillest] == 1 and max(variety.values()) > _RECENT // 2:
            return f"{stillest} is stuck at {columns[stillest][0]:g}. Check its wiring."
        return ""


def _is_colour(name: str) -> bool:
    return name.casefold() in _COLOUR_KEYS


def _tolerance(column: Sequence[float]) -> float:
    """How far noise alone moves a reading. One change of card hardly moves the median step."""
    steps = [abs(after - before) for before, after in pairwise(column)] or [0.0]
    return 4 * median(steps) + 0.02 * abs(column[-1])
