"""What an answer does to the output pins. It is the twin of sketches/link/output_pins.h."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from perceptui.core.boards import UNKNOWN_LABEL, Board
from perceptui.core.device.protocol import UNKNOWN, Answer
from perceptui.core.firmware.circuit import Circuit, pin_number
from perceptui.core.firmware.keys import value_names
from perceptui.core.pins import PWM_RANGE, Output

if TYPE_CHECKING:
    from perceptui.core.firmware.quantize import BoardModel

FULL_DUTY = 255  # a pin that is high


def pin_duties(
    outputs: Sequence[Output], answer: Answer | None, labels: Sequence[str], values: Sequence[str]
) -> dict[str, int]:
    """From 0 to 255, by pin. `values` has the name of each output of the model that is a number."""
    duties: dict[str, int] = {}
    for output in outputs:
        duties[output.pin] = max(duties.get(output.pin, 0), _duty(output, answer, labels, values))
    return duties


def _duty(
    output: Output, answer: Answer | None, labels: Sequence[str], values: Sequence[str]
) -> int:
    label, value = find_name(output.name, labels), find_name(output.name, values)
    if answer is None:
        return 0
    if label is not None:
        return FULL_DUTY * (answer.index == label)
    if value is None:
        return FULL_DUTY * (answer.index == UNKNOWN and output.name.lower() == UNKNOWN_LABEL)
    if answer.index == UNKNOWN or value >= len(answer.scores):
        return 0
    number, low, high = np.array([answer.scores[value], *(output.range or PWM_RANGE)], np.float32)
    with np.errstate(all="ignore"):
        duty = (number - low) / (high - low) * np.float32(FULL_DUTY)
    return int(min(duty + np.float32(0.5), FULL_DUTY)) if duty > 0 else 0


def find_name(name: str, names: Sequence[str]) -> int | None:
    """As it is written, or else in any case. A board knows the cases of ASCII letters only."""
    if name in names:
        return names.index(name)
    plain = [other.encode(errors="replace").lower() for other in (*names, name)]
    return at if (at := plain.index(plain[-1])) < len(names) else None


class PinState(NamedTuple):
    pin: str
    names: tuple[str, ...]  # of the answers that are tied to it; none if the user's code drives it
    duty: float
    is_number: bool = False
    in_model: bool = True  # False if the model never gives that answer


def pin_states(
    circuit: Circuit,
    model: "BoardModel | None",
    answer: Answer | None,
    measured: Mapping[int, float] | None,
    board: Board | None,
) -> list[PinState]:
    """The output pins as they were `measured` on `board`, or else as `answer` should set them."""
    labels, values = (model.labels, value_names(model)) if model else ((), [])
    if answer and answer.index != UNKNOWN and labels:  # it may be another model's
        index = find_name(answer.label, labels)
        answer = None if index is None else answer._replace(index=index)
    expected, pins = pin_duties(circuit.outputs, answer, labels, values), board and board.pins
    unclaimed: dict[int | str, float] = dict((measured or {}).items())
    states = []
    for pin, outputs in circuit.by_pin().items():
        names = tuple(output.name for output in outputs)
        answers = [*labels, *values, UNKNOWN_LABEL]
        known = tuple(name for name in names if not model or find_name(name, answers) is not None)
        duty = expected[pin] if measured is None else unclaimed.pop(pin_number(pin, pins), 0)
        is_number = bool(outputs[0].range) or find_name(names[0], values) is not None
        states.append(PinState(pin, known or names, duty, is_number, bool(known)))
    for pin in circuit.sensor.pins:
        unclaimed.pop(pin_number(pin, pins), None)
    return [*states, *(PinState(str(number), (), duty) for number, duty in unclaimed.items())]
