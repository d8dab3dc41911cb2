"""What is wired to a board: the sensor that a sketch reads, and the pins that it drives."""

import zlib
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from perceptui.core.boards import BOARDS, UNKNOWN_LABEL, Board, find_board
from perceptui.core.errors import PerceptuiError
from perceptui.core.firmware.keys import input_codes, stream_keys, value_names
from perceptui.core.firmware.learner import LearnerPlan, plan_learner, require_learnable
from perceptui.core.firmware.sensor_match import at_window_rate, rate_notes
from perceptui.core.model.config import Config, load_config, sensor_of
from perceptui.core.model.examples import FOLDER
from perceptui.core.pinouts import UNO, Pinout
from perceptui.core.pins import BUILTIN_LED, PWM_RANGE, Output, outputs_in
from perceptui.core.sensors import Sensor, chip_with_keys, custom_sensor, find_sensor, with_rate
from perceptui.core.wording import listing

if TYPE_CHECKING:
    from perceptui.core.firmware.quantize import BoardModel
    from perceptui.core.firmware.shape import Shape

# The circuits that `--sketch` takes by name: nothing wired yet, and that of the example.
GENERAL = "general"
TRAFFIC_LIGHT = "traffic-light"
KINDS = (GENERAL, TRAFFIC_LIGHT)
LEARNER = "learner"  # what a sketch with buttons calls itself

_EXAMPLE_PINS = UNO.traffic_light
_BEYOND_RANGE = 0.1  # the share of its range by which a number may overshoot without a note


class Circuit(NamedTuple):
    """A sensor, and the pins that follow the answer. With a board, it decides a whole sketch.

    With `buttons`, one for each class, the board learns by itself and holds no model of the PC's.
    """

    sensor: Sensor
    outputs: tuple[Output, ...] = ()
    buttons: tuple[Output, ...] = ()

    @property
    def learner(self) -> LearnerPlan | None:
        labels = [button.name for button in self.buttons]
        return plan_learner(self.sensor, labels) if labels else None

    @property
    def kind(self) -> str:
        """The name by which a sketch for it introduces itself."""
        if self.buttons:
            return LEARNER
        lights = (set(_traffic_light(board.pins)) for board in BOARDS.values() if board.pins)
        same = self.sensor.driver == _example().sensor.driver and {*self.outputs} in lights
        return TRAFFIC_LIGHT if same else GENERAL

    def on(self, board: Board) -> "Circuit":
        """The same for a board. The example's traffic light moves to pins that it can spare."""
        outputs, pins = self.outputs, board.pins
        if pins and pins.traffic_light != _EXAMPLE_PINS and {*outputs} == {*_example().outputs}:
            outputs = _traffic_light(pins)
        return Circuit(self.sensor.on(board), outputs, self.buttons)

    @property
    def hash(self) -> str:
        """Four digits, by which a board tells whether it was built for this circuit."""
        outputs = sorted((name, pin, ends or PWM_RANGE) for name, pin, ends in self.outputs)
        facts = self.sensor.driver, self.sensor.pins, f"{self.sensor.rate:g}", outputs
        buttons = "".join(f"{name}={pin}" for name, pin, _ in self.buttons)
        return f"{zlib.crc32((ascii(facts) + buttons).encode()) & 0xFFFF:04x}"

    def wiring(self, board: Board) -> list[str]:
        """A line for each wire."""
        sensor = self.sensor
        lines = [f"{sensor.title}: {end} -> {pin}" for end, pin in sensor.wiring(board)]
        for pin, outputs in self.by_pin().items():
            names = " or ".join(output.name for output in outputs)
            wire = "the board's own LED" if pin == BUILTIN_LED else "220 ohms -> an LED -> GND"
            lines.append(f"pin {pin}, for {names} -> {wire}")
        return lines + [
            f"pin {pin}, for {name} -> a button -> GND" for name, pin, _ in self.buttons
        ]

    def by_pin(self) -> dict[str, list[Output]]:
        pins = defaultdict(list)
        for output in self.outputs:
            pins[output.pin].append(output)
        return pins


def circuit_for(
    config: Config,
    model: "BoardModel | Shape | None" = None,
    kind: str | None = None,
    built: Circuit | None = None,
) -> Circuit:
    """The config's circuit. Where it names no sensor, the model's inputs suggest one.

    A `kind`, or the circuit that a folder was `built` for, overrules a config that names another
    sensor, and fills in for one that leaves things open. Where the config has no rate, that of
    a model of motion overrules both. Buttons count only where there is no model.
    """
    named, board = sensor_of(config), find_board(config.board)
    base = _named_circuit(kind, model, named) if kind else built
    window = model.window if model else None
    if base and named and named.driver != base.sensor.driver:
        buttons = () if model else base.buttons
        return Circuit(at_window_rate(base.sensor, window), base.outputs, buttons).on(board)
    if named:
        sensor, outputs = named, base.outputs if base else ()
        sensor = with_rate(sensor, config.rate or (base or Circuit(named)).sensor.rate)
    else:
        sensor, outputs, _ = base or _suggested(model)
        sensor = with_rate(sensor, config.rate)
    if config.rate is None:
        sensor = at_window_rate(sensor, window)
    outputs = outputs if config.outputs is None else outputs_in(config.outputs)
    buttons = outputs_in(config.buttons) or (base.buttons if base else ())
    return Circuit(sensor, outputs, () if model or kind else buttons).on(board)


def require_pins(circuit: Circuit, board: Board, model: "BoardModel | None") -> None:
    """Refuse a pin that the board lacks, that is in use, or that cannot do its job."""
    pins, taken = board.pins, _pins_taken(circuit.sensor, board)
    numbers = {name.casefold() for name in value_names(model)} if model else set()
    for pin, outputs in circuit.by_pin().items():
        name, number = outputs[0].name, pin_number(pin, pins)
        if pins and pins.number(pin) not in pins.outputs:
            raise PerceptuiError(f"The {board.title} has no output pin {pin}, which {name} is on.")
        if number in taken:
            cure = f"Give {name} another{_spare(circuit, board)}"
            raise PerceptuiError(f"Pin {pin} is taken by {taken[number]}. {cure}.")
        taken[number] = name
        for output in outputs:
            if not (output.range or output.name.casefold() in numbers):
                continue
            if len(outputs) > 1:
                raise PerceptuiError(f"{output.name} is a number, so it needs pin {pin} to itself.")
            if pins and number not in pins.pwm:
                raise PerceptuiError(
                    f"{output.name} is a number, but pin {pin} of the {board.title} has no PWM."
                    f" These have: {listing(pins.pwm, most=len(pins.pwm))}."
                )
    if circuit.buttons:
        _require_buttons(circuit, board, taken)


def _require_buttons(circuit: Circuit, board: Board, taken: dict[int | str, str]) -> None:
    require_learnable(circuit.sensor, [button.name for button in circuit.buttons], board)
    for name, pin, _ in circuit.buttons:
        number = pin_number(pin, board.pins)
        if board.pins and number not in board.pins.outputs:
            raise PerceptuiError(f"The {board.title} has no pin {pin} for the button of {name}.")
        owner = taken.get(number)
        if owner or pin == BUILTIN_LED or (board.pins and number == board.pins.led):
            raise PerceptuiError(
                f"Pin {pin} is taken by {owner or 'an LED of the board'}. Give the button of {name}"
                f" another{_spare(circuit, board)}."
            )
        taken[number] = f"the button of {name}"
    known = {UNKNOWN_LABEL, *(button.name.lower() for button in circuit.buttons)}
    for output in circuit.outputs:
        if output.range:
            raise PerceptuiError(f"A board learns classes, not numbers such as {output.name}.")
        if output.name.lower() not in known:
            raise PerceptuiError(
                f"{output.name} has an output pin but no button, so the board could not learn it."
                f" Give it one{_spare(circuit, board)}."
            )


def spare_pins(circuit: Circuit, board: Board) -> list[int | str]:
    """Those that nothing takes yet, the handiest first."""
    pins = board.pins or UNO
    used = {*_pins_taken(circuit.sensor, board), *pins.reserved, pins.led}
    used |= {pin_number(it.pin, pins) for it in (*circuit.outputs, *circuit.buttons)}
    choices = (
        *pins.traffic_light,
        *pins.outputs[2:],
        *pins.outputs[:2],
    )  # 0 and 1 are often serial
    printed = {} if board.core.startswith("esp32") else pins.analog  # an Uno says A0, and not 14
    names = {number: name for name, number in printed.items()}
    return [names.get(pin, pin) for pin in dict.fromkeys(choices) if pin not in used]


def _pins_taken(sensor: Sensor, board: Board) -> dict[int | str, str]:
    """By the board itself and by the sensor, each with what takes it."""
    pins = board.pins
    taken: dict[int | str, str] = dict(pins.reserved.items()) if pins else {}
    if pins and sensor.i2c:
        taken |= {pin_number(pin, pins): "the sensor's I2C bus" for pin in pins.i2c}
    for pin in (channel.pin for channel in sensor.channels if channel.pin):
        if pins is None:
            break
        # An AVR's analogRead takes a small number for a channel, and others for a pin.
        numbers = [] if board.processor == "avr" else map(str, pins.analog.values())
        if pin not in (*pins.analog, *numbers):
            names = [*pins.analog]
            has_gaps = names[-1] != f"A{len(names) - 1}"
            has = listing(names, most=len(names)) if has_gaps else f"A0 to {names[-1]}"
            raise PerceptuiError(f"The {board.title} has no analog input {pin}. It has {has}.")
        if owner := taken.get(pin_number(pin, pins)):
            raise PerceptuiError(f"Pin {pin} is taken by {owner}. Give the sensor another.")
    return taken | {pin_number(pin, pins): "the sensor" for pin in sensor.pins}


def _spare(circuit: Circuit, board: Board) -> str:
    """A pin to suggest, as the end of a sentence."""
    return next((f", such as {pin}" for pin in spare_pins(circuit, board) if board.pins), "")


def moved_note(circuit: Circuit, board: Board) -> str | None:
    """Where the traffic light went, on a board that cannot spare the example's pins."""
    pins = board.pins
    if not pins or pins.traffic_light == _EXAMPLE_PINS or circuit.outputs != _traffic_light(pins):
        return None
    red, amber, green = pins.traffic_light
    lamp = "".join(f", and the sensor's {name} on {pin}" for name, pin in circuit.sensor.wires)
    return (
        f"On the {board.title}, red is on pin {red}, amber on {amber} and green on {green}{lamp}."
    )


def output_notes(circuit: Circuit, model: "BoardModel") -> Iterator[str]:
    """Pins that this model will never turn on, numbers that outrun their pin, a guessed rate."""
    yield from rate_notes(circuit.sensor, model.window, model.config.rate)
    values = [name.casefold() for name in value_names(model)]
    known = {UNKNOWN_LABEL, *values, *(label.casefold() for label in model.labels)}
    for pin, outputs in circuit.by_pin().items():
        if not any(output.name.casefold() in known for output in outputs):
            answers = listing([*model.labels, *filter(None, value_names(model))])
            yield f"Pin {pin} is for {outputs[0].name}, and stays off: this model has {answers}."
        elif (name := outputs[0].name).casefold() in values:
            least, most = model.output_range(values.index(name.casefold()))
            low, high = sorted(outputs[0].range or PWM_RANGE)
            slack = _BEYOND_RANGE * (high - low)
            if least < low - slack or most > high + slack or most - least < slack / 2:
                yield (
                    f"{name} runs from {least:.3g} to {most:.3g}, but pin {pin} spreads its PWM"
                    f" over {low:g} to {high:g}. To change that, give the output a range."
                )


def pin_number(pin: str, pins: Pinout | None) -> int | str:
    """One pin may have two names, such as A0 and 14."""
    if pins is None:
        return pin
    number = pins.number(pin)
    return pins.analog["A0"] + int(pin[1:]) if number is None else number


@cache
def _example() -> Circuit:
    config = load_config(FOLDER / f"{TRAFFIC_LIGHT}.toml")
    return Circuit(find_sensor(str(config.sensor), config.rate), outputs_in(config.outputs))


def _traffic_light(pins: Pinout) -> tuple[Output, ...]:
    moved = dict(zip(map(str, _EXAMPLE_PINS), map(str, pins.traffic_light), strict=True))
    return tuple(output._replace(pin=moved[output.pin]) for output in _example().outputs)


def _named_circuit(kind: str, model: "BoardModel | Shape | None", named: Sensor | None) -> Circuit:
    if kind not in KINDS:
        raise PerceptuiError(f"There is no sketch called {kind}. Choose from {', '.join(KINDS)}.")
    example = _example()
    keys = stream_keys(model) if model else (named or example.sensor).keys
    if kind == GENERAL:
        return Circuit(custom_sensor(keys))
    if named and named.driver == example.sensor.driver:
        return example
    if len(keys) != len(example.sensor.keys):
        raise PerceptuiError(
            f"The {kind} sketch reads {listing(example.sensor.keys)}, but this model has"
            f" {len(keys)} inputs. Use the general sketch."
        )
    return example._replace(sensor=example.sensor.with_keys(keys))


def _suggested(model: "BoardModel | Shape | None") -> Circuit:
    """The example's, for a model of its readings or no model at all; else the user's own sensor."""
    example = _example()
    if model is None:
        return example
    keys = stream_keys(model)
    chip = None if input_codes(model) or model.window else chip_with_keys(keys)
    if chip and chip.driver == example.sensor.driver:
        return example._replace(sensor=chip.with_keys(keys))
    return Circuit(custom_sensor(keys))
