"""The samples that the virtual board gives a model of motion, as sketches/link/ does."""

from collections.abc import Sequence
from copy import copy

import numpy as np

from perceptui.core.data.motion.stream import Stream
from perceptui.core.device.emulated.held_model import HeldModel
from perceptui.core.device.protocol import Answer, Fed

_MOST_REPEATS = 3


class Feeding:
    """A model's stream of samples since it was last reset, and its `latest` answer."""

    def __init__(self, held: HeldModel) -> None:
        assert held.model.window
        self.held, self._window = held, held.model.window
        self.latest: Answer | None = None
        self.reset()

    def reset(self) -> None:
        self._stream, self._due = Stream(self._window), 0

    def take(self, readings: Sequence[Sequence[float] | None]) -> dict[int, Answer]:
        """The answers, by the reading that gave each. A reading stands in for a few that failed."""
        answers: dict[int, Answer] = {}
        positions: list[int] = []
        for at, reading in enumerate(readings):
            self._due += 1
            if reading is None:
                continue
            if self._due > _MOST_REPEATS:
                answers |= self._answers(readings, positions)
                self.reset()
                self.latest, positions = None, []
            positions += [at] * (self._due if positions or self._stream.samples else 1)
            self._due = 0
        answers |= self._answers(readings, positions)
        if self._due > _MOST_REPEATS:
            self.latest = None
        return answers

    def feed(self, samples: np.ndarray) -> Fed:
        """As the command does: those after the end of a window are left out."""
        before = copy(self._stream)
        windows = self._stream.feed(samples)
        if not len(windows.lasts):
            return Fed(self._stream.samples)
        if windows.lasts[0] + 1 < self._stream.samples:
            self._stream = before
            before.feed(samples[: windows.lasts[0] + 1 - before.samples])
        row = windows.raw[:1]
        return Fed(self._stream.samples, self.held.answers(row)[0], tuple(map(int, row[0])))

    def _answers(self, readings: Sequence, positions: list[int]) -> dict[int, Answer]:
        if not positions:
            return {}
        first = self._stream.samples
        samples = np.array([readings[at] for at in positions])[:, np.array(self.held.takes)]
        windows = self._stream.feed(samples)
        if not len(windows.lasts):
            return {}
        answers = self.held.answers(windows.raw)
        self.latest = answers[-1]
        return {
            positions[last - first]: it for last, it in zip(windows.lasts, answers, strict=True)
        }
