"""When the virtual board takes its readings, as sketches/link/schedule.h has it."""

import time

from perceptui.core.device.protocol import BAUD
from perceptui.core.firmware.sampling import Queue

_BYTE_SECONDS = 10 / BAUD
_SENDING_BUFFER = 63  # bytes; a sketch that prints more than this ahead of the wire has to wait
_LEAST_LATE = 0.025
_MOST_BEHIND = 0.5  # seconds


class Schedule:
    """The board's own clock, on which readings are evenly spaced and the wire takes its time.

    It follows the wall clock. If the computer is too busy for that, it falls behind, so the board
    never loses a reading that a real one would have taken.
    """

    def __init__(self, rate: float, queue: Queue) -> None:
        self._queue = queue
        self.period = round(1 / rate, 6)
        self.due = self.period  # the time of the next reading
        self._started = time.monotonic()
        self._wire_free_at = 0.0

    @property
    def now(self) -> float:
        behind = time.monotonic() - self._started - self.due
        self._started += max(behind - _MOST_BEHIND, 0)
        return time.monotonic() - self._started

    def skip_ahead(self) -> None:
        """Bring the next reading's time forward to now."""
        self._started -= max(self.due - self.now, 0)

    def start_afresh(self) -> None:
        """After a pause, the readings that fell in it are not made up."""
        self.due = self.now + self.period

    def take(self) -> tuple[float, bool]:
        """The time of the next reading, and whether printing has made it miss any."""
        at = self.due if self._queue.length else max(self.due, self._printed_at)
        missed = at - self.due >= max(self.period, _LEAST_LATE)
        self.due = (at if missed else self.due) + self.period
        return at, missed

    def has_time_to_print(self, at: float) -> bool:
        """Whether enough of the queue is still free when the reading of that time has its turn."""
        waiting = (self._printed_at - at) // self.period
        return not self._queue.length or self._queue.length - waiting >= self._queue.reserve

    @property
    def _printed_at(self) -> float:
        return self._wire_free_at - _SENDING_BUFFER * _BYTE_SECONDS

    def wire_is_idle(self, at: float) -> bool:
        return self._wire_free_at <= at + 2 * _BYTE_SECONDS  # the UART itself holds two bytes

    def send(self, at: float, size: int) -> None:
        self._wire_free_at = max(at, self._wire_free_at) + size * _BYTE_SECONDS
