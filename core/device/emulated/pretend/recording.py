"""Rows that a pretend sensor plays back, each at its own time."""

from collections.abc import Sequence

import numpy as np

_MOST_CLASSES = 256


class Recording:
    """Gives the row that is nearest to a time on the board's clock, and goes round at its end.

    It starts when it is first read. It knows nothing of the rate at which it is read, so a sketch
    that is late loses rows as it would lose samples: `skipped` counts those, and `repeated` the
    readings that found no new row.
    """

    def __init__(
        self, rows: np.ndarray, lengths: np.ndarray, labels: Sequence[str] | None = None
    ) -> None:
        """`lengths` has the seconds from each row to the next, and `labels` each row's class."""
        self.rows, self._labels = rows, labels
        self._times = np.append(0, np.cumsum(lengths))
        self._handovers = self._times[:-1] + lengths / 2
        self.classes: dict[str, Recording] = {}  # the rows of each alone
        codes = {name: code for code, name in enumerate(dict.fromkeys(labels or ()))}
        if labels and len(codes) <= _MOST_CLASSES:
            each = np.fromiter(map(codes.__getitem__, labels), np.int16)
            for name in filter(None, codes):
                own = np.flatnonzero(each == codes[name])
                self.classes[name] = Recording(rows[own], lengths[own])
        self.rewind()

    def rewind(self) -> None:
        self.readings = self.skipped = self.repeated = 0
        self._origin, self._position = 0.0, -1
        for part in self.classes.values():
            part.rewind()

    @property
    def row(self) -> int:
        """The one that was last read."""
        return max(self._position, 0) % len(self.rows)

    @property
    def label(self) -> str:
        return "" if self._labels is None else self._labels[self.row]

    @property
    def spans(self) -> list[tuple[float, float]]:
        known = np.where(np.isfinite(self.rows), self.rows, 0)
        return list(zip(known.min(axis=0).tolist(), known.max(axis=0).tolist(), strict=True))

    def __call__(self, seconds: float) -> tuple[float, ...]:
        if not self.readings:
            self._origin = seconds
        laps, into = divmod(seconds - self._origin, self._times[-1])
        row = int(np.searchsorted(self._handovers, into))
        # A driver's first reading comes straight after it has started its chip, and out of step.
        if self.readings == row == 1:
            self._origin += into - self._times[row]
        position = int(laps) * len(self.rows) + row
        self.skipped += max(position - self._position - 1, 0)
        self.repeated += position == self._position
        self.readings, self._position = self.readings + 1, position
        return tuple(self.rows[self.row].tolist())


def usual_step(times: np.ndarray | None) -> float | None:
    """The seconds from one row to the next, but for pauses. None if the times do not tell."""
    steps = _steps(times) if times is not None else np.zeros(0)
    steps = steps[steps > 0]
    return float(steps[steps < 3 * np.median(steps)].mean()) if len(steps) else None


def row_lengths(times: np.ndarray | None, recordings: np.ndarray, rate: float) -> np.ndarray:
    """The seconds for which each row lasts: by its own times, or else as one reading at `rate`."""
    usual = usual_step(times) or round(1 / rate, 6)  # a sketch counts whole microseconds
    if times is None:
        return np.full(len(recordings), usual)
    steps = _steps(times)
    return np.append(np.where((steps > 0) & (np.diff(recordings) == 0), steps, usual), usual)


def _steps(times: np.ndarray) -> np.ndarray:
    """A serial monitor gives one stamp to a burst of lines. They share the time to the next."""
    firsts = np.flatnonzero(np.diff(times, prepend=np.nan) != 0)
    sizes = np.diff(firsts, append=len(times))
    return np.repeat(np.diff(times[firsts], append=np.nan) / sizes, sizes)[:-1]
