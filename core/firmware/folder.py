"""Users' sketch folders: writing one, bringing it up to date, and building what it holds.

Each file that we write there ends in a seal: a checksum of the rest. A file that matches its seal
is ours to replace. Any other is the user's, and is kept.
"""

import re
import zlib
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from perceptui.core.boards import Board, find_board
from perceptui.core.errors import PerceptuiError
from perceptui.core.files import read_bytes, real_path, write_atomic
from perceptui.core.firmware.circuit import KINDS, TRAFFIC_LIGHT, Circuit, circuit_for, output_notes
from perceptui.core.firmware.keys import keys_taken, stream_keys
from perceptui.core.firmware.sensor_match import FASTEST_OWN_RATE, require_known_rate
from perceptui.core.firmware.sketch import DRIVER_FILE, GENERATED, Sketch, main_file, make_sketch
from perceptui.core.model.config import Config
from perceptui.core.outputs import Writer
from perceptui.core.pins import PWM_RANGE, Output, pin_name
from perceptui.core.sensors import custom_sensor, find_sensor, with_rate
from perceptui.core.wording import listing

if TYPE_CHECKING:
    from perceptui.core.firmware.quantize import BoardModel

_LARGEST_SOURCE = 16 << 20
_SOURCE_SUFFIXES = {".c", ".cpp", ".h", ".hpp", ".ino", ".S"}
_DEFINE = re.compile(r'^#define +(\w+) +"?([^"\s]+)', re.MULTILINE)
_PIN_LINE = re.compile(r'^ *\{"(.*)", *(\w+), *([^,]+), *([^,}]+)\}', re.MULTILINE)
_SEAL = re.compile(rb"// perceptui ([0-9a-f]{8}): .*")
# Format 1 had no seals. These are the checksums of its two sketches and their headers.
_FORMAT_1 = {
    *("493d4fb4", "a8b61677", "c50adcf1", "8109993a", "52c39173"),
    *("8050903b", "4583ae59", "0804feb2", "1be1b1d8", "ceafbadc"),
}


class Written(NamedTuple):
    """What became of a sketch folder."""

    circuit: Circuit
    edited: tuple[str, ...]  # the files that were kept because the user has changed them
    notes: tuple[str, ...]


def export_sketch(
    model: "BoardModel",
    folder: Path,
    board: Board,
    force: bool = False,
    kind: str | None = None,
    name: str = "model",
    writer: Writer | None = None,
    rename: bool = False,
) -> Written:
    """Write a sketch folder. With `force`, over an earlier one, whose edited files are kept."""
    _require_sketch_name(folder)
    present, circuit = _Folder(folder), export_circuit(model, folder, kind)
    require_known_rate(circuit.sensor, model.window, model.config.rate)
    present.require_keys_in_place(circuit)
    sketch = present.stock(model, board, circuit, name, rename)
    if not force and any(file in present.files for file in sketch.files(folder)):
        raise PerceptuiError(
            f"{folder} already holds a sketch. Choose another name, or add --force, which"
            f" replaces the model and keeps your changes to {main_file(folder).name}."
        )
    writer, ours = writer or Writer(), present.to_replace(sketch)
    for file in ours:
        writer.check(folder / file)  # all of them first, so as not to leave half a sketch
    for file, content in ours.items():
        writer.write(folder / file, content)
    return present.written(sketch, model)


def export_circuit(model: "BoardModel", folder: Path, kind: str | None = None) -> Circuit:
    """What `export_sketch` writes a sketch for. A folder with an edited .ino keeps its sensor."""
    present = _Folder(folder)
    built = present.circuit() if present.main_is_edited else None
    return circuit_for(model.config, model, kind, built and _adapted(built, model))


def refresh_sketch(
    folder: Path, config: Config, model: "BoardModel | None" = None, writer: Writer | None = None
) -> Written:
    """Make `folder` hold the sketch for the config's board, sensor and outputs, and for `model`.

    It may be called at any time. The folder is made if need be, a file that is right already is
    not touched, and nor is one that the user has written or edited. The exception is a generated
    header such as settings.h: `writer` keeps a copy of an edited one before replacing it.
    """
    _require_sketch_name(folder)
    model = None if config.buttons else model  # a board that learns by itself holds none
    present, circuit = _Folder(folder), circuit_for(config, model)
    require_known_rate(circuit.sensor, model.window if model else None, config.rate)
    present.require_keys_in_place(circuit)
    sketch = present.stock(model, find_board(config.board), circuit)
    for file, content in present.to_replace(sketch).items():
        if file not in present.files or _is_ours(present.files[file]):
            write_atomic(folder / file, content)
        else:
            (writer or Writer()).write(folder / file, content)
    return present.written(sketch, model)


def edited_sketch(
    model: "BoardModel | None",
    board: Board,
    folder: Path,
    config: Config | None = None,
    rename: bool = False,
) -> Sketch:
    """A folder as its owner has edited it, but with `model` in it. The folder is not changed.

    `config`, by default the model's, may give the folder's sensor another rate and other outputs.
    """
    if not main_file(folder).is_file():
        raise PerceptuiError(
            f"There is no sketch {main_file(folder)}. Give --sketch a folder that export wrote,"
            f" or one of {', '.join(KINDS)}."
        )
    present, config = _Folder(folder), config or (model.config if model else Config())
    built = present.circuit()
    if built and built.buttons and model:
        raise PerceptuiError(f"The sketch in {folder} learns by itself, and takes no model.")
    circuit = circuit_for(config, model, built=built)
    if built:
        circuit = circuit._replace(sensor=built.sensor._replace(rate=circuit.sensor.rate))
        if model:
            keys_taken(model, built.sensor.keys, f"The sketch in {folder}", rename)
    sketch = present.stock(model, board, circuit, rename=rename)
    contents = present.files | present.to_replace(sketch)
    return Sketch(contents.pop(main_file(folder).name), contents, circuit)


def sketch_for(
    model: "BoardModel | None",
    board: Board,
    sketch: str | Path | None = None,
    config: Config | None = None,
    rename: bool = False,
) -> Sketch:
    """The sources to build. `sketch` is one of ours by name, or a user's folder.

    `config`, by default the model's, gives the sensor and the output pins. With `rename`, the
    model's inputs may have other names than the sensor's keys.
    """
    config = config or (model.config if model else Config())
    if isinstance(sketch, Path) or (sketch is not None and sketch not in KINDS):
        return edited_sketch(model, board, Path(sketch), config, rename)
    circuit = circuit_for(config, model, sketch)
    require_known_rate(circuit.sensor, model.window if model else None, config.rate)
    return make_sketch(model, board, circuit, rename=rename)


def folder_circuit(folder: Path) -> Circuit | None:
    """What the sketch in a folder was written for, if it is one of ours."""
    return _Folder(folder).circuit()


class _Folder:
    """The source files that a sketch folder holds now, and what its settings.h says."""

    def __init__(self, path: Path) -> None:
        self.path, self._main = path, main_file(path).name
        found = [*path.glob("*"), *(path / "src").rglob("*")]
        self.files = {
            file.relative_to(path).as_posix(): read_bytes(file, _LARGEST_SOURCE)
            for file in found
            if file.suffix in _SOURCE_SUFFIXES and file.is_file()
        }
        self._text = self.files.get("settings.h", b"").decode(errors="replace")
        self._settings = dict(_DEFINE.findall(self._text))

    @property
    def main_is_edited(self) -> bool:
        return self._is_edited(self._main)

    def circuit(self) -> Circuit | None:
        settings = self._settings
        if "SKETCH_KEYS" not in settings:
            return None
        keys = settings["SKETCH_KEYS"].split(",")
        try:
            if "SKETCH_SENSOR" not in settings and settings.get("SKETCH_NAME") == TRAFFIC_LIGHT:
                example = circuit_for(Config(), kind=TRAFFIC_LIGHT)  # as format 1 wrote it
                return example._replace(sensor=example.sensor.with_keys(keys))
            driver = settings.get("SKETCH_SENSOR", "custom")
            pins = f":{settings.get('SKETCH_SENSOR_PINS')}" if driver == "analog" else ""
            sensor = custom_sensor(keys) if driver == "custom" else find_sensor(driver + pins)
            lamp = settings.get("SKETCH_SENSOR_PINS", "")
            sensor = sensor._replace(wires=tuple((end, lamp or pin) for end, pin in sensor.wires))
            rate = float(settings.get("SKETCH_RATE", sensor.rate))
            outputs = tuple(_output(*line) for line in _PIN_LINE.findall(self._text))
            limit = FASTEST_OWN_RATE if driver == "custom" else sensor.fastest
            checked = with_rate(sensor._replace(fastest=limit), rate)
            return Circuit(
                sensor.with_keys(keys)._replace(rate=checked.rate), outputs, self._buttons()
            )
        except (PerceptuiError, ValueError) as error:
            raise PerceptuiError(
                f"Cannot read {self.path / 'settings.h'} ({str(error).rstrip('.')})."
                " Undo your change to it, or delete it and export again."
            ) from error

    def _buttons(self) -> tuple[Output, ...]:
        line = re.search(r"^#define +LEARNER_LABELS +(.*)", self._text, re.MULTILINE)
        if line is None:
            return ()
        labels, pins = re.findall(r'"([^"]*)"', line[1]), self._settings.get("LEARNER_BUTTONS", "")
        return tuple(Output(*it) for it in zip(labels, map(pin_name, pins.split(",")), strict=True))

    def require_keys_in_place(self, circuit: Circuit) -> None:
        """An edited read_sensor fills its inputs by position, so no key may move."""
        if not (self.main_is_edited or self._is_edited(DRIVER_FILE)):
            return
        if not (built := self.circuit()):
            return
        reader = self._main if built.sensor.driver == "custom" else DRIVER_FILE
        old, new = ([key.casefold() for key in it.sensor.keys] for it in (built, circuit))
        moved = any(key in old and old.index(key) != at for at, key in enumerate(new))
        same_sensor = 2 * len({*old} & {*new}) > len(old)
        if moved and same_sensor and self._is_edited(reader):
            keys = ",".join(circuit.sensor.keys)
            raise PerceptuiError(
                f"Your read_sensor in {reader} gives {', '.join(built.sensor.keys)} in that order,"
                f" so {keys} would mix up its readings. Put the sensor back to {built.sensor.spec}."
                f" Or adapt read_sensor, and then set SKETCH_KEYS in settings.h to {keys}."
            )

    def stock(
        self,
        model: "BoardModel | None",
        board: Board,
        circuit: Circuit,
        name: str | None = None,
        rename: bool = False,
    ) -> Sketch:
        """Our own sketch, with this folder's name, its prefix and its claim on the EEPROM."""
        settings = self._settings
        # We write 0 too, where there is no room. That is no claim, and its comment says so.
        claims_eeprom = settings.get("SKETCH_EEPROM") == "0" and "no room for" not in self._text
        sketch = make_sketch(
            model,
            board,
            circuit,
            name=name or settings.get("flashed_label_char", "model").removesuffix("_label_char"),
            takes_pushes=not claims_eeprom,
            folder=re.sub(r"[^A-Za-z0-9_.-]", "_", real_path(self.path).name),
            rename=rename,
        )
        outdated = self._outdated_edits(sketch)
        if outdated and model and (model.window or model.channels < len(circuit.sensor.keys)):
            need = "takes windows of" if model.window else "leaves out some of"
            raise PerceptuiError(
                f"This model {need} the readings, which your edited"
                f" {listing(outdated)} may not allow for. Move that out of {self.path}."
            )
        return sketch

    def to_replace(self, sketch: Sketch) -> dict[str, bytes]:
        """The files of `sketch` that belong in this folder and are not there yet, sealed."""
        ours = {file: _sealed(content) for file, content in sketch.files(self.path).items()}
        holds_back = self._outdated_edits(sketch)
        return {
            file: content
            for file, content in ours.items()
            if file not in self.files
            or (
                self.files[file] != content
                and (file in GENERATED or not (holds_back or self._is_edited(file)))
            )
        }

    def written(self, sketch: Sketch, model: "BoardModel | None") -> Written:
        circuit, built = sketch.circuit, self.circuit()
        ours = [file for file in sketch.files(self.path) if file not in GENERATED]
        edited = tuple(filter(self._is_edited, ours))
        notes = [*output_notes(circuit, model)] if model else []
        readers = [file for file in edited if file in (self._main, DRIVER_FILE)]
        if readers and built and built.sensor.spec != circuit.sensor.spec:
            notes.append(
                f"Your edited {listing(readers)} was written for {built.sensor.spec}, and the"
                f" sensor is now {circuit.sensor.spec}. Adapt it, or move it away to get ours."
            )
        if outdated := self._outdated_edits(sketch):
            notes.append(
                f"Your edited {listing(outdated)} comes from another version of perceptui, so the"
                " files around it stay as they are too. Move it away to get the current ones."
            )
        elif built and {*circuit.outputs} - {*built.outputs} and self._lacks(b"link_set_pins"):
            notes.append(f"For the output pins to work, call link_set_pins() in {self._main}.")
        if model and model.window and self._lacks(b"link_next_reading") and self._calls_report:
            notes.append(
                f"This model needs a steady rate, and gives no answer until {self._main} takes its"
                " readings with link_next_reading(read_sensor, inputs)."
            )
        return Written(circuit, edited, tuple(notes))

    @property
    def _calls_report(self) -> bool:
        return not self._lacks(b"link_report")

    def _lacks(self, call: bytes) -> bool:
        return self.main_is_edited and call not in self.files[self._main]

    def _is_edited(self, file: str) -> bool:
        return file in self.files and not _is_ours(self.files[file])

    def _outdated_edits(self, sketch: Sketch) -> list[str]:
        """Edited headers that began as another version's. Ours might not compile beside them."""
        return [
            file
            for file, content in sketch.support.items()
            if file not in (*GENERATED, DRIVER_FILE)
            and self._is_edited(file)
            and _seal_in(self.files[file]) != _checksum(content)
        ]


def _adapted(built: Circuit, model: "BoardModel") -> Circuit | None:
    """An edited folder's circuit for a new model, unless its sensor has other readings."""
    sensor = built.sensor
    if sensor.driver == "custom":
        return built._replace(sensor=custom_sensor(stream_keys(model))._replace(rate=sensor.rate))
    try:
        keys_taken(model, sensor.keys, "")
    except PerceptuiError:
        return None
    return built


def _output(name: str, pin: str, low: str, high: str) -> Output:
    text = re.sub(rb"\\([0-3][0-7]{2})", lambda code: bytes([int(code[1], 8)]), name.encode())
    ends = float(low), float(high)
    return Output(text.decode(errors="replace"), pin_name(pin), None if ends == PWM_RANGE else ends)


def _checksum(content: bytes) -> str:
    """Of its words, since git and editors change line ends, indents and byte order marks."""
    words = _SEAL.sub(b"", content.removeprefix(b"\xef\xbb\xbf")).split()
    return f"{zlib.crc32(b' '.join(words)):08x}"


def _sealed(content: bytes) -> bytes:
    seal = f"\n// perceptui {_checksum(content)}: a checksum, to tell if you have edited this.\n"
    return content + seal.encode()


def _seal_in(content: bytes) -> str | None:
    match = _SEAL.search(content)
    return match[1].decode() if match else None


def _is_ours(content: bytes) -> bool:
    return _checksum(content) in (_seal_in(content), *_FORMAT_1)


def _require_sketch_name(folder: Path) -> None:
    if folder.is_file() or folder.suffix in _SOURCE_SUFFIXES:
        raise PerceptuiError(
            f"{folder} names a file, but a sketch is a folder. Name one, and find model.h in it."
        )
    if not re.fullmatch(r"\w[\w.-]{0,62}", real_path(folder).name, re.ASCII):
        raise PerceptuiError(
            f"Arduino's tools do not open a sketch called '{real_path(folder).name}'."
            " Name the folder with letters, digits, _ and - only."
        )
