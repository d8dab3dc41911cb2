"""A model as the virtual board holds it, and the answers that a sketch gives with it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from perceptui.core.device.emulated.printing import answer_text
from perceptui.core.device.protocol import UNKNOWN, Answer
from perceptui.core.firmware.twin.runtime import BlobModel


def expected_answers(model: BlobModel, raw: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The index and the scores that a sketch gives for each row."""
    if model.labels:
        return model.answers(raw)
    return np.where(model.familiar(raw), 0, UNKNOWN), model.predict(raw)


class Held(ABC):
    """Whatever answers on the virtual board."""

    labels: Sequence[str]
    takes: tuple[bool, ...]  # which of the keys are its inputs
    values: Sequence[str]  # the name of each output that is a number

    @abstractmethod
    def answers(self, raw: np.ndarray) -> list[Answer]: ...

    def answers_to(self, readings: Sequence[Sequence[float]]) -> list[Answer]:
        with np.errstate(over="ignore"):
            return self.answers(np.array(readings, np.float32)[:, np.array(self.takes)])

    def text(self, answer: Answer) -> str:
        return answer_text(answer.index, answer.scores, self.labels)


@dataclass
class HeldModel(Held):
    """A model in the board's flash or EEPROM, with what its legend says."""

    model: BlobModel
    takes: tuple[bool, ...]
    values: Sequence[str]
    size: int = 0  # in the EEPROM

    def __post_init__(self) -> None:
        self.labels = self.model.labels

    def answers(self, raw: np.ndarray) -> list[Answer]:
        indices, scores = expected_answers(self.model, raw)
        pairs = zip(indices.tolist(), scores.tolist(), strict=True)
        return [Answer(index, "", tuple(row)) for index, row in pairs]
