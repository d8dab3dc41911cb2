"""A board that learns by itself: what it can be asked to learn, and the sizes of its sketch."""

import math
import re
import zlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from perceptui.core.boards import UNKNOWN_LABEL, Board
from perceptui.core.errors import PerceptuiError
from perceptui.core.sensors import Sensor

if TYPE_CHECKING:
    import numpy as np

MOST_INPUTS, MOST_CLASSES = 8, 6
FASTEST_RATE, USUAL_RATE = 50.0, 20.0
STORAGE_BYTES = 1024  # an Uno's. Every board uses no more, so that they all learn alike
VALUE_BYTES = 4
SMALLEST_VALUE, LARGEST_VALUE = 1e-30, 1e30
ROUND_STEPS = 60

INSTEAD = "Train it on the PC instead, in a project without --learn."

_MOST_HELD, _LONGEST_LESSON = 20, 5
_LABEL = re.compile(r"[\w.+-]{1,16}", re.ASCII)
_CORES_WITH_EEPROM = ("arduino:avr", "arduino:renesas_uno", "esp32:esp32")
_UNIT_STEPS = {"g": 0.02, "deg/s": 2.0}  # what a steady hand adds


class LearnerPlan(NamedTuple):
    """The sizes of the learner for a sensor and some classes, as its settings.h has them."""

    labels: tuple[str, ...]
    inputs: int
    hidden: int
    holds: int  # readings of each class
    lesson: int  # readings that one press of a button takes
    sensor_steps: tuple[float, ...]  # the least change of each input that counts; 0 if not known
    stamp: int  # stored readings count only for a sketch with the same

    @property
    def index_bytes(self) -> int:
        return 1 + len(self.labels) * (1 + self.holds) + 4

    @property
    def storage_bytes(self) -> int:
        slots = len(self.labels) * self.holds + self.lesson
        return 2 * self.index_bytes + slots * self.inputs * VALUE_BYTES


def hidden_for(classes: int) -> int:
    return 6 if classes <= 4 else 8


def plan_learner(sensor: Sensor, labels: Sequence[str]) -> LearnerPlan:
    """As many readings of each class as the storage holds and one round of learning meets."""
    steps = tuple(
        0.0 if sensor.driver == "custom" else _UNIT_STEPS.get(channel.unit, 1.0)
        for channel in sensor.channels
    )
    plan = LearnerPlan(tuple(labels), len(steps), hidden_for(len(labels)), 0, 0, steps, 0)
    for holds in range(min(_MOST_HELD, ROUND_STEPS // len(labels)), 0, -1):
        plan = plan._replace(holds=holds, lesson=min(_LONGEST_LESSON, 2 * holds // 3))
        if plan.storage_bytes <= STORAGE_BYTES:
            break
    facts = sensor.driver, sensor.keys, plan.labels, plan.holds
    lesson = min(plan.lesson, math.ceil(sensor.rate))  # a slow sensor is not waited for
    return plan._replace(lesson=lesson, stamp=zlib.crc32(ascii(facts).encode()))


def as_kept(values: Sequence[float]) -> "np.ndarray | None":
    """A reading as a board keeps it: float32, and 0 if it is tiny. None if it is refused."""
    import numpy as np  # talking to a board needs this module but not numpy

    with np.errstate(over="ignore"):
        exact = np.array(values, "<f4")
    if not (np.abs(exact) <= LARGEST_VALUE).all():
        return None
    exact[np.abs(exact) < SMALLEST_VALUE] = 0
    return exact


def require_learnable(sensor: Sensor, labels: Sequence[str], board: Board) -> None:
    """Refuse a job that the learner cannot do, with the reason."""
    inputs = len(sensor.keys)
    if inputs > MOST_INPUTS or len(labels) > MOST_CLASSES:
        raise PerceptuiError(
            f"A board learns up to {MOST_INPUTS} inputs and {MOST_CLASSES} classes by itself,"
            " which is what an Uno's memory holds. This job has"
            f" {f'{inputs} inputs' if inputs > MOST_INPUTS else f'{len(labels)} classes'}."
            f" {INSTEAD}"
        )
    if len(labels) < 2:
        raise PerceptuiError(
            "A board that learns needs at least 2 classes, each with a button. An output named"
            f" {UNKNOWN_LABEL} is not a class: it lights for whatever the board was not taught."
        )
    if sensor.rate > FASTEST_RATE:
        raise PerceptuiError(
            f"A board learns from single readings, at up to {FASTEST_RATE:g} a second. It has no"
            f" room for the windows of motion that {sensor.rate:g} a second are for. Lower the"
            " rate, or train on the PC, in a project without --learn."
        )
    if board.is_known and board.core not in _CORES_WITH_EEPROM:
        raise PerceptuiError(
            f"The {board.title} has no {STORAGE_BYTES:,} bytes of EEPROM in which to keep what it"
            f" is taught. {INSTEAD}"
        )
    taken = {UNKNOWN_LABEL: UNKNOWN_LABEL}
    for label in labels:
        if not _LABEL.fullmatch(label):
            raise PerceptuiError(
                f"The class {label!r} could not be typed after teach. Name it with one word of up"
                " to 16 English letters, digits, _ and -."
            )
        if (other := taken.get(key := _as_read(label))) and other.lower() != label.lower():
            raise PerceptuiError(
                f"The classes {other} and {label} would be one and the same in a CSV file, such as"
                " a take. Give one of them another name."
            )
        if other:
            raise PerceptuiError(
                f"The name {label} is taken, in any case. Give that class another."
            )
        taken[key] = label


def _as_read(label: str) -> str:
    """The same for labels that a table does not tell apart, such as 01, 1 and 1.0."""
    try:
        return repr(float(label) + 0)
    except ValueError:
        return label.lower().removesuffix(".")
