"""What an emulated board is set up with: its sketch, its model and its pretend sensor."""

import re
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

from perceptui.core.boards import BOARDS, Board, find_board
from perceptui.core.data.motion.samples import USUAL_RATE
from perceptui.core.device.emulated.address import Address, parse_address
from perceptui.core.device.emulated.eeprom import Eeprom, eeprom_file
from perceptui.core.device.emulated.pretend.analog import AnalogInputs
from perceptui.core.device.emulated.pretend.colour import ColourSensor
from perceptui.core.device.emulated.pretend.custom import CustomSensor
from perceptui.core.device.emulated.pretend.motion import MotionSensor
from perceptui.core.device.emulated.pretend.sensor import PretendSensor
from perceptui.core.errors import PerceptuiError
from perceptui.core.firmware.circuit import KINDS, Circuit, circuit_for, pin_number, require_pins
from perceptui.core.firmware.folder import folder_circuit, sketch_for
from perceptui.core.firmware.keys import keys_taken
from perceptui.core.firmware.learner import LearnerPlan
from perceptui.core.firmware.sensor_match import require_known_rate, require_match
from perceptui.core.firmware.sketch import Sketch
from perceptui.core.model.config import Config, with_settings
from perceptui.core.sensors import Driver

if TYPE_CHECKING:
    from perceptui.core.device.emulated.pretend.replay_file import ReplayFile
    from perceptui.core.firmware.quantize import BoardModel

PRETEND: dict[Driver, type[PretendSensor]] = {
    "analog": AnalogInputs,
    "tcs34725": ColourSensor,
    "mpu6050": MotionSensor,
    "custom": CustomSensor,
}

_SLOWEST_REPLAY = 1.0  # readings a second; at a slower rate the board would look silent
_READ_SENSOR = re.compile(
    rb"^[ \t]*(?:(?:static|inline)\s+)*bool(?:ean)?(\s+)read_sensor(?=\s*\([^)]*\)[^;{]*\{)", re.M
)
_RENAMED = rb"bool read_sensor(float *); bool\1own_read_sensor"  # on one line, so that none moves


@dataclass(frozen=True, eq=False)
class Rig:
    """All that decides what `virtual://` or `sim://` does once its port is open.

    `make_rig` makes one, from the port's URL and from what the caller has open. The same rig may
    start a board any number of times, and its `sensor` is then still shown what it was shown.
    """

    address: Address
    model: "BoardModel | None"  # as if flashed
    circuit: Circuit
    sensor: PretendSensor
    stands_in: bool  # whether that sensor takes the place of a custom sensor's function
    sources: Sketch | None  # for a simulated board
    folder: Path | None  # the user's own, if they come from one
    notes: tuple[str, ...]
    eeprom: Eeprom | None = None  # of a board that learns; any other starts with an empty one

    @property
    def button_pins(self) -> dict[int, int]:
        """By Arduino's number, each with the index of its class."""
        numbers = (pin_number(button.pin, self.board.pins) for button in self.circuit.buttons)
        return {int(number): label for label, number in enumerate(numbers)}

    @property
    def board(self) -> Board:
        return BOARDS[self.address.board]

    @property
    def senses(self) -> bool:
        """Whether our sketch gets readings. One for a table's model has no sensor to read."""
        return self.stands_in or self.circuit.sensor.driver != "custom"

    @cached_property
    def firmware(self) -> Path:
        """The sketch of a simulated board, compiled."""
        from perceptui.core.firmware.toolchain import HEX_FILE, compile_sketch

        assert self.sources
        return compile_sketch(self.sources, self.board, reuse=self.folder is None) / HEX_FILE


def make_rig(
    url: str,
    model: "BoardModel | None" = None,
    config: Config | None = None,
    sketch: str | Path | None = None,
    rename: bool = False,
    earlier: Rig | None = None,
) -> Rig:
    """`config`, by default the model's, gives the sensor and the output pins.

    `sketch` is a user's folder, or one of ours by name. The virtual board runs no C, and takes
    only the circuit from it. The URL's options overrule both. The sensor of an `earlier` rig
    stays, if it is still the right one. A config or a folder with buttons makes a board that learns
    by itself, which holds no `model`.
    """
    learns = bool(config and config.buttons)
    address, config = parse_address(url), config or (model.config if model else Config())
    if address.sketch and not address.simulated:
        raise PerceptuiError("virtual:// runs no C, so it takes no sketch. Use sim://uno.")
    kind = sketch if isinstance(sketch, str) and sketch in KINDS and not address.sketch else None
    folder = address.sketch or (None if kind or sketch is None else Path(sketch))
    if model and (learns or (folder and (built := folder_circuit(folder)) and built.buttons)):
        model = None
    replay = _replay_file(address, model)
    config = _as_addressed(config, address, model, replay, is_free=not (kind or folder))

    board, sources = BOARDS[address.board], None
    if address.simulated:
        config = with_settings(config, {"board": board.name})
        sources = sketch_for(model, board, kind or folder, config, rename)
        circuit = sources.circuit
    else:
        circuit = circuit_for(config, model, kind, folder_circuit(folder) if folder else None)
        require_pins(circuit, find_board(config.board), model)
        if model:
            sensor = circuit.sensor
            taken = keys_taken(model, sensor.keys, f"The sensor {sensor.driver}", rename)
            require_match(sensor, taken, model.window)
            require_known_rate(sensor, model.window, config.rate or bool(folder))
    if address.sensor and circuit.sensor.spec != config.sensor:
        raise PerceptuiError(
            f"The sketch reads {circuit.sensor.spec}, not {config.sensor}. Leave out sensor=."
        )

    has_sensor = bool(config.sensor or replay or not model or model.window)
    stands_in = circuit.sensor.driver == "custom" and has_sensor
    if sources and stands_in:
        sources = _with_stand_in(sources, replaces=replay is not None)
    if earlier and not replay and (earlier.address, earlier.circuit) == (address, circuit):
        pretend = earlier.sensor
    else:
        pretend = _pretend_sensor(circuit, model, replay)
    notes = tuple(replay.notes if replay else ())
    eeprom = _eeprom(address, folder, plan, earlier) if (plan := circuit.learner) else None
    return Rig(address, model, circuit, pretend, stands_in, sources, folder, notes, eeprom)


def _eeprom(
    address: Address, folder: Path | None, plan: LearnerPlan, earlier: Rig | None
) -> Eeprom:
    """A project's own board remembers what it was taught from one command to the next."""
    file = eeprom_file(folder, plan) if folder and not address.sketch else None
    kept = earlier.eeprom if earlier else None
    return kept if kept and kept.file == file else Eeprom(file, plan)


def _replay_file(address: Address, model: "BoardModel | None") -> "ReplayFile | None":
    if address.replay is None:
        return None
    from perceptui.core.device.emulated.pretend.replay_file import ReplayFile  # pandas is slow

    return ReplayFile(address.replay, model.sample_encoder if model else None)


def _as_addressed(
    config: Config,
    address: Address,
    model: "BoardModel | None",
    replay: "ReplayFile | None",
    is_free: bool,
) -> Config:
    """With the URL's sensor and rate. What nothing else decides, a recording does."""
    if address.sensor:
        before, config = config.sensor, with_settings(config, {"sensor": address.sensor})
        if before and before.partition(":")[0] != str(config.sensor).partition(":")[0]:
            config = with_settings(config, {"rate": None, "outputs": None})  # the other sensor's
        is_free &= before is None
    elif config.sensor:
        is_free = False
    elif replay and is_free and not model:
        config = with_settings(config, {"sensor": replay.sensor_spec()})
    rate = address.rate
    is_free &= not (model and model.window and model.window.rate)
    if rate is None and is_free and config.rate is None and replay and replay.rate:
        rate = min(max(replay.rate, _SLOWEST_REPLAY), circuit_for(config, model).sensor.fastest)
    elif rate is None and is_free and config.rate is None and model and model.window:
        rate = None if model.window.rate or replay else USUAL_RATE  # rather than in slow motion
    return config if rate is None else with_settings(config, {"rate": rate})


def _pretend_sensor(
    circuit: Circuit, model: "BoardModel | None", replay: "ReplayFile | None"
) -> PretendSensor:
    sensor = PRETEND[circuit.sensor.driver](circuit.sensor)
    if model and isinstance(sensor, CustomSensor):
        inputs = enumerate(model.sample_encoder.inputs)
        sensor.coded = frozenset(at for at, column in inputs if hasattr(column, "labels"))
    if replay:
        sensor.play(replay.recording(circuit.sensor, sensor.FEWEST_REPLAYED))
    elif model and model.window and model.window.trigger:  # until it is shown the data
        for label in model.labels:
            sensor.invent_gesture(label)
    return sensor


def _with_stand_in(sketch: Sketch, replaces: bool) -> Sketch:
    """With stand_in.cpp in front of the sketch's `read_sensor`."""
    before = {"": sketch.main} | sketch.support
    contents = {name: _READ_SENSOR.sub(_RENAMED, content) for name, content in before.items()}
    if contents == before and replaces:
        raise PerceptuiError(
            "A replay takes the place of the function `bool read_sensor(float *inputs)`, which this"
            " sketch does not have. Add it, or replay on virtual://."
        )
    if contents != before:
        source = (files("perceptui.sketches") / "simulator" / "stand_in.cpp").read_bytes()
        contents["simulator_stand_in.cpp"] = b"#define IS_REPLAY\n" * replaces + source
    return sketch._replace(main=contents.pop(""), support=contents)
