"""Teaches a board that learns by itself, and reads back what it knows."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from perceptui.core.device import protocol
from perceptui.core.device.client import LONGEST_LEARNING, BoardClient
from perceptui.core.device.protocol import Identity, Learning
from perceptui.core.errors import PerceptuiError
from perceptui.core.firmware.twin.learning import Learned
from perceptui.core.firmware.twin.scaling import Scaling
from perceptui.core.wording import listing

_GARBLED = "The board's answer came garbled. Check the cable."


class Lesson(NamedTuple):
    """How long a board took to learn."""

    steps: int
    microseconds: int


class Teacher:
    """Speaks to a learner through a client. `identity` is kept up to date with each change."""

    def __init__(self, client: BoardClient) -> None:
        self._client = client
        self.identity = client.identify()
        if not self.identity.classes:
            raise PerceptuiError(
                "This board does not learn by itself. Make a project for that with"
                " perceptui new --learn, and flash it."
            )

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(label for label, _ in self.identity.classes)

    def teach(self, label: str, values: Iterable[float] | None = None) -> Identity:
        """Give it one reading, or have it take a few from its sensor. It does not learn yet."""
        line, patience = f"teach {self._named(label)}", 2 / (self.identity.rate or 1)
        if values is None:
            self._client.ask(line, attempts=1, patience=LONGEST_LEARNING + patience)
        else:
            with np.errstate(over="ignore"):
                bits = np.array([*values], np.float32).view(np.uint32).tolist()
            if len(bits) != len(self.identity.keys):
                raise PerceptuiError(f"A reading has {', '.join(self.identity.keys)}: give each.")
            with self._client.paused(self.identity):
                self._client.ask(f"{line} {protocol.hex_words(bits)}", attempts=1)
        return self._identify()

    def learn(self, progress: Callable[[Learning], None] | None = None) -> Lesson:
        """Have it learn from all that it keeps. `progress` gets its error as it goes."""

        def hear(line: str) -> None:
            if progress and (learning := protocol.parse_learning(line)):
                progress(learning)

        text = self._client.ask("learn", patience=LONGEST_LEARNING, hear=hear).text
        if not re.fullmatch(r"[0-9]{1,5} [0-9]{1,10}", text):
            raise PerceptuiError(_GARBLED)
        self._identify()
        return Lesson(*map(int, text.split()))

    def forget(self, label: str | None = None) -> Identity:
        """Everything, or one class, without which it then learns the others again."""
        self._client.ask("forget" if label is None else f"forget {self._named(label)}")
        return self._identify()

    def readings(self) -> dict[str, np.ndarray]:
        """float32 [reading, input] for each class, the oldest first, exactly as it keeps them."""
        readings, inputs = {}, len(self.identity.keys)
        for label, count in self._identify().classes:
            values = _floats(self._client.ask(f"readings {label}").text.split())
            if len(values) != count * inputs:
                raise PerceptuiError(_GARBLED)
            readings[label] = values.reshape(count, inputs)
        return readings

    def network(self) -> Learned:
        """What it has learned, checked against its hash."""
        readings = tuple(self.readings().values())
        words = self._client.ask("network").text.split()
        inputs, classes = len(self.identity.keys), len(self.labels)
        floats = inputs * (2 + classes) + classes
        try:
            scaling = Scaling.from_numbers(_floats(words[:floats]), inputs)
            *trust, weights = np.split(
                np.array(words[floats:], int), np.cumsum([*map(len, readings)])
            )
            hidden = (len(weights) - classes) // (inputs + 1 + classes)
            first, second = np.split(weights, [hidden * (inputs + 1)])
            layers = first.reshape(hidden, -1), second.reshape(classes, -1)
            learned = Learned(scaling, *layers, readings, tuple(trust))
        except (ValueError, IndexError, OverflowError, ZeroDivisionError):
            raise PerceptuiError(_GARBLED) from None
        if learned.hash != self._identify().model:
            raise PerceptuiError(_GARBLED)
        return learned

    def _identify(self) -> Identity:
        self.identity = self._client.identify()
        return self.identity

    def _named(self, label: str) -> str:
        if label.lower() not in map(str.lower, self.labels):
            raise PerceptuiError(
                f"The board has no class {label}. It has {', '.join(self.labels)}."
            )
        return label


def missed_note(identity: Identity) -> str | None:
    """What to say of a board whose network gets some of its own readings wrong."""
    if not identity.missed:
        return None
    return (
        f"The board could not learn some readings of {listing(identity.missed)}, and answers"
        " unknown there. They may be too like another class's: forget one, and teach it again."
    )


def shortest_decimal(value: float) -> float:
    """For a value that a board keeps: 2.1, even if the board read that a bit or two away."""
    exact, short = np.float32(value), float(f"{value:.6g}")
    is_near = exact % 1 and abs(np.float32(short) - exact) <= 2 * np.spacing(abs(exact))
    return short if is_near else float(str(exact))


def _floats(words: list[str]) -> np.ndarray:
    if not all(re.fullmatch(r"x[0-9a-f]{8}", word) for word in words):
        raise PerceptuiError(_GARBLED)
    return np.array([int(word[1:], 16) for word in words], np.uint32).view(np.float32)
