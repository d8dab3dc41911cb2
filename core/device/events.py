"""A model of motion at the bench: the answer to each gesture or window, and its samples."""

import threading
from collections import deque
from collections.abc import Sequence
from itertools import islice, takewhile
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from perceptui.core.data.motion.features import features_at, to_levels
from perceptui.core.data.motion.samples import USUAL_RATE, differs
from perceptui.core.data.motion.stream import ACTIVITY_HISTORY, Stream
from perceptui.core.device.answers import pc_answer, raw_rows
from perceptui.core.device.listener import Heard
from perceptui.core.device.movements import last_movement
from perceptui.core.device.pace import pace_of
from perceptui.core.device.protocol import Answer
from perceptui.core.device.stream import Reading
from perceptui.core.errors import PerceptuiError

if TYPE_CHECKING:
    from perceptui.core.model.model import Model

_KEPT_SECONDS = 20
_KEPT_EVENTS = 200
_MOST_TO_TEACH = 8  # windows of continuous motion


class Event(NamedTuple):
    """The answers to one window. Samples count from the first that `Events` was given."""

    first: int
    last: int
    board: Answer | None  # only from a board that holds the model
    pc: Answer | None  # None if the window began before the readings did

    @property
    def answer(self) -> Answer:
        answer = self.board or self.pc
        assert answer
        return answer


class Events:
    """Follows the readings of one connection for one windowed model.

    Where the board holds the model, it says when a window ends, and the PC answers for the same
    samples. Otherwise the PC cuts the windows itself. The link's thread feeds it, and any other
    may read it.
    """

    def __init__(self, model: "Model") -> None:
        assert model.window
        self.model, self.window = model, model.window
        self.rate = model.window.rate or USUAL_RATE
        self.samples = 0  # so far
        self.problem = "The board is not sending the readings that the model takes."
        kept = max(round(_KEPT_SECONDS * self.rate), _MOST_TO_TEACH * self.window.length)
        self._readings: deque[Reading] = deque(maxlen=min(kept, 50_000))
        self._events: deque[Event] = deque(maxlen=_KEPT_EVENTS)
        self._stream, self._in_order = Stream(self.window), False
        self._lock = threading.Lock()

    @property
    def moving(self) -> bool:
        """Whether a gesture has fired the trigger, and its window has not ended."""
        return bool(self.window.trigger) and self._stream.collecting

    @property
    def latest(self) -> Event | None:
        return self._events[-1] if self._events else None

    def recent(self) -> list[Event]:
        """Oldest first."""
        return list(self._events)

    def hear(self, heard: Sequence[Heard], held: bool) -> list[Event]:
        """The events that these lines bring."""
        keys = next((one.parsed.keys for one in reversed(heard) if one.parsed), None)
        pairs = [(it.parsed, it.answer) for it in heard if it.parsed and it.parsed.keys == keys]
        readings = [reading for reading, _ in pairs]
        if not readings or (rows := raw_rows(self.model, readings, held)) is None:
            return []
        with self._lock:
            if self._readings and self._readings[-1].keys != keys:
                self._readings.clear()
            start, self._in_order = self.samples, held
            self._readings.extend(readings)
            self.samples += len(rows)
        cut = self._stream.feed(rows)
        if held or len(cut.lasts) or not start:
            self.problem = "" if held else self._other_rate()
        if held:
            ends = [(start + at, answer) for at, (_, answer) in enumerate(pairs) if answer]
            events = [self._beside(last, answer) for last, answer in ends]
        else:
            windows = () if self.problem else zip(*cut, strict=True)
            events = [Event(a, b, None, pc_answer(self.model, raw)) for a, b, raw in windows]
        self._events.extend(events)
        return events

    def to_correct(self) -> np.ndarray:
        """The samples of the last gesture, or of the motion since the answer last changed."""
        if self.problem:
            raise PerceptuiError(self.problem)
        events = self.recent()
        if self.window.trigger:
            return self._last_gesture(events[-1] if events else None)
        if not events:
            raise PerceptuiError("No whole window has come yet. Keep it moving for a moment.")
        latest = events[-1].answer.index
        alike = list(takewhile(lambda it: it.answer.index == latest, events[::-1]))
        # The first of them may have begun while the sensor was doing something else.
        return self.since(alike[min(max(len(alike) - 2, 0), _MOST_TO_TEACH - 1)])

    def since(self, event: Event) -> np.ndarray:
        """The samples from the start of that window to the end of the latest."""
        return self._rows(self._between(event.first, self._events[-1].last))

    def _last_gesture(self, event: Event | None) -> np.ndarray:
        """It is looked for afresh, since the trigger may have missed it."""
        with self._lock:
            readings = list(self._readings)
        found = last_movement(readings)
        if event:
            answered = self._between(event.first - ACTIVITY_HISTORY, event.last)
            whole = len(answered) >= self.window.length
            if whole and (not found or answered[0].time > found[-1].time):
                found = answered
        if not found:
            raise PerceptuiError("No gesture has just been made. Make it, and then correct it.")
        return self._rows(found)

    def _beside(self, last: int, board: Answer) -> Event:
        window, first = self.window, last - self.window.length + 1
        readings = self._between(first - ACTIVITY_HISTORY, last)
        if len(readings) < window.length:
            return Event(first, last, board, None)
        start = np.array([len(readings) - window.length])
        raw = features_at(window, to_levels(window, self._rows(readings)), start)
        return Event(first, last, board, pc_answer(self.model, raw[0]))

    def _between(self, first: int, last: int) -> list[Reading]:
        """As many of those as are still kept."""
        with self._lock:
            ages = self.samples - 1 - last, self.samples - first
            return list(islice(reversed(self._readings), *ages))[::-1]

    def _rows(self, readings: Sequence[Reading]) -> np.ndarray:
        rows = raw_rows(self.model, readings, self._in_order) if readings else None
        if rows is None:
            raise PerceptuiError("The board is not sending the readings that the model takes.")
        return rows

    def _other_rate(self) -> str:
        readings, wanted = self._between(0, self.samples - 1), self.window.rate
        pace = pace_of([reading.time for reading in readings], readings[-1].clocked)
        is_sure = readings[-1].clocked or readings[-1].time - readings[0].time > 1
        if wanted and pace and is_sure and differs(np.array(pace.rate), wanted):
            return (
                f"The readings come at {pace.rate:.4g} Hz, and the model takes {wanted:.4g} Hz. "
                "Flash the model, or change the sketch's rate."
            )
        return ""
