"""A circuit, a model and our sources in sketches/, put together as an Arduino sketch."""

import operator
import re
from functools import lru_cache
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec.structs import replace

from perceptui.core.boards import PUSH_PRECISION, Board
from perceptui.core.data.settings import column_option
from perceptui.core.errors import PerceptuiError
from perceptui.core.files import real_path
from perceptui.core.firmware.circuit import Circuit, circuit_for, require_pins
from perceptui.core.firmware.keys import input_codes, keys_taken, legend, value_names
from perceptui.core.firmware.sampling import queue_for
from perceptui.core.firmware.sensor_match import require_match
from perceptui.core.model.config import Config
from perceptui.core.outputs import Writer
from perceptui.core.pins import PWM_RANGE

# Talking to a board needs this module but not numpy, so whatever loads numpy is imported late.
if TYPE_CHECKING:
    from jinja2 import Template

    from perceptui.core.data.motion.window import Window
    from perceptui.core.firmware.blob import Room
    from perceptui.core.firmware.quantize import BoardModel
    from perceptui.core.firmware.shape import Shape

DRIVER_FILE = "sensor_driver.h"
GENERATED = ("model.h", "pushed.h", "settings.h", "model_calls.h")  # the rest are copied

_SOURCES = files("perceptui.sketches")
_PUSH_RECORDS = 15  # bytes of storage for the records of its two slots, and the end of a legend
_PUSH_FLASH = 11_200  # what taking pushes adds to a sketch on an AVR, at the most
_PUSHED_WINDOW_FLASH = 4_000


class Sketch(NamedTuple):
    """The files of an Arduino sketch, held in memory until they are written or compiled."""

    main: bytes  # the .ino, which users may edit
    support: dict[str, bytes]  # the files beside it, by name
    circuit: Circuit

    def files(self, folder: Path) -> dict[str, bytes]:
        return {main_file(folder).name: self.main} | self.support

    def write(self, folder: Path, writer: Writer | None = None) -> None:
        writer, contents = writer or Writer(), self.files(folder)
        for name in contents:
            writer.check(folder / name)  # all of them first, so as not to leave half a sketch
        for name, content in contents.items():
            writer.write(folder / name, content)


def main_file(folder: Path) -> Path:
    """Arduino's tools want the .ino to have its folder's name."""
    return folder / f"{real_path(folder).name}.ino"


def push_room(inputs: int, board: Board, window: "Window | None" = None) -> "Room":
    """The largest network that a push may bring. Its buffers have to fit the board's stack.

    `window` is that of the flashed model.
    """
    from perceptui.core.firmware.blob import Room

    scale = board.push_scale
    if window:
        features, kind = min(32 * scale, 128), (len(window.channels), bool(window.trigger))
        return Room(features, 16 * scale, 32 * scale, 1, *kind)
    return Room(inputs=inputs, outputs=16 * scale, widest=64 * scale, boxes=16 * scale + 4)


def make_sketch(
    model: "BoardModel | None",
    board: Board,
    circuit: Circuit | None = None,
    *,
    name: str = "model",
    takes_pushes: bool = True,
    folder: str | None = None,
    rename: bool = False,
) -> Sketch:
    """Our sketch for a circuit, by default that of the model's config.

    `name` starts the C names in model.h. `folder` is the name of the user's folder that the sketch
    is for, which the board then reports. `rename` is as for `keys_taken`.
    """
    from perceptui.core.firmware.estimate import require_fit
    from perceptui.core.firmware.header import render_header, render_runtime

    config = replace(model.config if model else Config(), board=board.key)
    circuit = circuit.on(board) if circuit else circuit_for(config, model)
    circuit = circuit._replace(buttons=()) if model else circuit
    sensor = circuit.sensor
    require_pins(circuit, board, model)
    window = model.window if model else None
    room, generated = push_room(len(sensor.keys), board, window), {}
    facts = _circuit_facts(circuit, board) | {"folder": folder, "prefix": None}
    takes_pushes &= not circuit.buttons
    facts["queue"] = queue_for(sensor, board, model is not None, window is not None)
    if model is not None:
        facts |= _model_facts(model, circuit, rename) | {"prefix": name}
        require_fit(model, board, circuit)
        generated["model.h"] = render_header(model, name)
    has_space = model is None or _has_space_for_push(model.shape, board, circuit)
    eeprom = board.storage if takes_pushes and has_space else 0
    if eeprom:
        generated["pushed.h"] = render_runtime(room)
    outputs = max(model.outputs if model else 1, room.outputs if eeprom else 1)
    facts |= {"eeprom": eeprom, "takes_pushes": takes_pushes, "outputs": outputs}
    if model and window:
        facts |= {
            "motion": window.motion,
            "features": max(model.inputs, bool(eeprom) * room.inputs),
        }

    if learner := circuit.learner:
        facts |= {"learner": learner, "outputs": len(learner.labels)}

    link, drivers = _SOURCES / "link", _SOURCES / "sensors"
    sources = [*link.iterdir(), *((_SOURCES / "learner").iterdir() if learner else ())]
    support = {file.name: file.read_text() for file in sources if file.name.endswith(".h")}
    if learner:
        del support["weight_store.h"]
    support[DRIVER_FILE] = (drivers / f"{sensor.driver}.h").read_text()
    if sensor.i2c:
        support["i2c_registers.h"] = (drivers / "i2c_registers.h").read_text()
    templates = {file: (link / f"{file}.jinja").read_text() for file in GENERATED[2:]}
    ours = [*templates.values(), generated.get("pushed.h", ""), *support.values()]
    _require_no_clash(name, generated.get("model.h", ""), "\n".join(ours))
    support |= generated | {file: _render(text, facts) for file, text in templates.items()}
    main = _render((_SOURCES / "sketch.ino.jinja").read_text(), facts)
    return Sketch(main.encode(), {file: text.encode() for file, text in support.items()}, circuit)


def _render(template: str, facts: dict[str, Any]) -> str:
    return _compiled(template).render(facts)


@lru_cache
def _compiled(template: str) -> "Template":
    from jinja2 import Template

    return Template(template, trim_blocks=True, keep_trailing_newline=True)


def _circuit_facts(circuit: Circuit, board: Board) -> dict[str, Any]:
    outputs = [output for group in circuit.by_pin().values() for output in group]
    names = [output.name.encode(errors="replace") for output in outputs]
    return {
        "sketch": circuit.kind,
        "board": board.name,
        "hash": circuit.hash,
        "sensor": circuit.sensor,
        "custom": circuit.sensor.driver == "custom",
        "rate": f"{circuit.sensor.rate:g}",
        "wiring": [re.sub(r"[^ -~]|\\|\?\?", "_", line) for line in circuit.wiring(board)],
        "pins": [
            (_c_text(name), output.pin, *(output.range or PWM_RANGE))
            for name, output in zip(names, outputs, strict=True)
        ],
        "buttons": [button.pin for button in circuit.buttons],
        "longest_pin_name": max(map(len, names), default=0),
    }


def _model_facts(model: "BoardModel", circuit: Circuit, rename: bool) -> dict[str, Any]:
    sensor, codes = circuit.sensor, input_codes(model)
    taken = keys_taken(model, sensor.keys, f"The sensor {sensor.driver}", rename)
    require_match(sensor, taken, model.window)
    if codes and sensor.driver != "custom":
        column = next(column for column in model.encoder.inputs if hasattr(column, "labels"))
        raise PerceptuiError(
            f"The sensor gives numbers, but this model takes {column.name} as labels. Train it"
            f" again with {column_option(column.name, 'kind', 'number')}."
        )
    names = [*model.labels, *value_names(model)]
    return {
        "codes": codes,
        "spread": model.program.spread,
        "legend": _c_text(legend(model, taken)),
        "longest_name": max(len(name.encode(errors="replace")) for name in names),
    }


def _c_text(text: bytes) -> str:
    """For a C string: whatever could end it, or be misread there, is written in octal."""
    return re.sub(rb"[^\w .+-]", lambda byte: b"\\%03o" % byte[0][0], text).decode()


def _require_no_clash(name: str, header: str, sketch: str) -> None:
    prefixed = re.compile(rf"\b{re.escape(name)}_\w+", re.IGNORECASE)
    if clashes := set(prefixed.findall(header)) & set(prefixed.findall(sketch)):
        raise PerceptuiError(f"The sketch itself uses {min(clashes)}. Choose another --name.")


def is_pushable(shape: "Shape", board: Board, circuit: Circuit) -> bool:
    """Whether a sketch with a model of this shape would take another like it by `push`."""
    shape = shape._replace(precision=PUSH_PRECISION)
    room = push_room(len(circuit.sensor.keys), board, shape.window)
    needs = len(shape.encoder.inputs), shape.widths[-1], max(shape.widths[1:-1], default=0)
    names = sum(len(column.name.encode(errors="replace")) + 1 for column in shape.encoder.targets)
    return (
        shape.blob_bytes + names + room.inputs + _PUSH_RECORDS <= board.storage
        and all(map(operator.le, (*needs, shape.check.boxes), room))
        and not shape.check.labelled
        and shape.dense_widths[0] <= room.levels
        and _has_space_for_push(shape, board, circuit)
    )


def _has_space_for_push(shape: "Shape", board: Board, circuit: Circuit) -> bool:
    from perceptui.core.firmware.estimate import estimate_shape
    from perceptui.core.firmware.window_costs import stream_bytes

    needs = estimate_shape(shape, board, circuit)
    room, flash = push_room(len(circuit.sensor.keys), board, shape.window), _PUSH_FLASH
    ram = 4 * room.widest + 6 * room.inputs + 8 * room.outputs + room.boxes + board.storage_ram
    if window := shape.window:  # the two models share one stream, as large as the larger needs
        flash += _PUSHED_WINDOW_FLASH
        ram += stream_bytes(window, pushed=True) - stream_bytes(window)
    return needs.sketch_flash + flash <= board.flash and needs.sketch_ram + ram <= board.ram
