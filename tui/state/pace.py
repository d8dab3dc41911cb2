"""How fast a run trains and how often it is drawn. Neither ever changes the result."""

import math
import time
from typing import NamedTuple

_SMALL_DATA_ROWS = 10_000
_DOUBLINGS_PER_RUN = 12
_STILL_TYPING, _BETWEEN_FRAMES_WHILE_TYPING = 0.2, 1.0  # seconds


class Pace(NamedTuple):
    """A speed to watch a run at: so many steps a second, or so many seconds for all of them."""

    name: str
    steps_per_second: float = 0
    seconds: float = 0  # for a whole run, in place of a rate

    def after(self, done: float, length: int, elapsed: float) -> float:
        """How many of a run's `length` steps should be done, `elapsed` seconds after `done`."""
        if not self.seconds:
            return done + elapsed * self.steps_per_second
        if done >= length:  # it has outlasted its expected length, so it is most likely stuck
            return done * 2 ** min(_DOUBLINGS_PER_RUN * elapsed / self.seconds, 10)
        # Most learning happens in the first few steps, so start slowly and keep speeding up.
        return length * (math.sqrt(done / length) + elapsed / self.seconds) ** 2


WATCH = Pace("6 s run", seconds=6)
FULL = Pace("full speed", math.inf)
PACES = (
    Pace("1 step/s", 1),
    *(Pace(f"{rate} steps/s", rate) for rate in (3, 10, 30)),
    Pace("60 s run", seconds=60),
    Pace("20 s run", seconds=20),
    WATCH,
    FULL,
)


def default_pace(rows: int) -> Pace:
    return WATCH if rows <= _SMALL_DATA_ROWS else FULL


class FrameGate:
    """Lowers the frame rate while the user types, so that keys do not queue behind frames."""

    def __init__(self) -> None:
        self._key_at = self._frame_at = -math.inf

    def note_key(self) -> None:
        """The first key of a burst is answered with a frame of its own, so none need follow it."""
        now = time.monotonic()
        if now - self._key_at >= _STILL_TYPING:
            self._frame_at = now
        self._key_at = now

    def admits(self) -> bool:
        now = time.monotonic()
        typing = now - self._key_at < _STILL_TYPING
        if typing and now - self._frame_at < _BETWEEN_FRAMES_WHILE_TYPING:
            return False
        self._frame_at = now
        return True
