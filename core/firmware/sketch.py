"""A model and our sources in sketches/, put together as an Arduino sketch."""

import re
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from perceptui.core.boards import Board
from perceptui.core.errors import PerceptuiError
from perceptui.core.files import read_bytes, real_path
from perceptui.core.firmware.kinds import (
    COLOUR_KEYS,
    GENERAL,
    TRAFFIC_LIGHT,
    input_codes,
    keys_line_up,
    kind_for,
    stream_keys,
)
from perceptui.core.outputs import Writer

# Talking to a board needs this module but not numpy, so whatever loads numpy is imported late.
if TYPE_CHECKING:
    from perceptui.core.firmware.blob import Room
    from perceptui.core.firmware.quantize import BoardModel

KINDS = (GENERAL, TRAFFIC_LIGHT)

_SOURCES = files("perceptui.sketches")
_PUSH_FLASH = 9_000  # what taking pushes adds to a sketch on an AVR, at the most
_GENERATED = ("model.h", "pushed.h", "settings.h")
_LARGEST_SOURCE = 16 << 20
_DEFINE = re.compile(r'^#define +(\w+) +"?([^"\s]+)', re.MULTILINE)
_SOURCE_SUFFIXES = {".c", ".cpp", ".h", ".hpp", ".ino", ".S"}


class Sketch(NamedTuple):
    """The files of an Arduino sketch, held in memory until they are written or compiled."""

    main: bytes  # the .ino, which users may edit
    support: dict[str, bytes]  # the files beside it, by name

    def write(self, folder: Path, writer: Writer | None = None) -> None:
        writer, contents = writer or Writer(), {main_file(folder).name: self.main} | self.support
        for name in contents:
            writer.check(folder / name)  # all of them first, so as not to leave half a sketch
        for name, content in contents.items():
            writer.write(folder / name, content)


def main_file(folder: Path) -> Path:
    """Arduino's tools want the .ino to have its folder's name."""
    return folder / f"{real_path(folder).name}.ino"


def push_room(inputs: int, board: Board) -> "Room":
    """The largest network that a push may bring. Its buffers have to fit the board's stack."""
    from perceptui.core.firmware.blob import Room

    scale = board.ram // 2048
    return Room(inputs=inputs, outputs=16 * scale, widest=64 * scale, boxes=16 * scale + 4)


def make_sketch(
    model: "BoardModel | None",
    board: Board,
    kind: str | None = None,
    name: str = "model",
    takes_pushes: bool = True,
) -> Sketch:
    from jinja2 import Template

    from perceptui.core.firmware.estimate import require_fit
    from perceptui.core.firmware.header import render_header, render_runtime

    kind, keys = kind or kind_for(model), stream_keys(model)
    if kind not in KINDS:
        raise PerceptuiError(f"There is no sketch called {kind}. Choose from {', '.join(KINDS)}.")
    if kind == TRAFFIC_LIGHT and len(keys) != len(COLOUR_KEYS):
        raise PerceptuiError(
            f"The traffic light reads R, G and B, but this model has {len(keys)} inputs."
            " Use the general sketch."
        )

    room = push_room(len(keys), board)
    generated = {}
    if model is not None:
        require_fit(model, board)
        generated["model.h"] = render_header(model, name)
    eeprom = board.eeprom if takes_pushes and _has_space_for_push(model, board) else 0
    if eeprom:
        generated["pushed.h"] = render_runtime(room)
    template = (_SOURCES / "link" / "settings.h.jinja").read_text()
    generated["settings.h"] = Template(template, trim_blocks=True).render(
        sketch=kind,
        board=board.name,
        inputs=len(keys),
        keys=",".join(keys),
        codes=input_codes(model),
        outputs=max(model.outputs if model else 1, room.outputs if eeprom else 1),
        eeprom=eeprom,
        prefix=name if model else None,
    )
    support = {
        source.name: source.read_bytes()
        for folder in ("link", _folder_of(kind))
        for source in (_SOURCES / folder).iterdir()
        if source.name.endswith(".h")
    }
    ours = [template, generated.get("pushed.h", ""), *map(bytes.decode, support.values())]
    _require_no_clash(name, generated.get("model.h", ""), "\n".join(ours))
    support |= {file: text.encode() for file, text in generated.items()}
    return Sketch(_our_main(kind), support)


def edited_sketch(model: "BoardModel | None", board: Board, folder: Path) -> Sketch:
    """An exported folder as its owner has edited it, but with `model` in it."""
    if not main_file(folder).is_file():
        raise PerceptuiError(
            f"There is no sketch {main_file(folder)}. Give --sketch a folder that export wrote,"
            f" or one of {', '.join(KINDS)}."
        )
    main = read_bytes(main_file(folder), _LARGEST_SOURCE)
    theirs = {
        path.relative_to(folder).as_posix(): read_bytes(path, _LARGEST_SOURCE)
        for path in [*folder.iterdir(), *(folder / "src").rglob("*")]
        if path.suffix in _SOURCE_SUFFIXES and path != main_file(folder)
    }
    settings = dict(_DEFINE.findall(theirs.get("settings.h", b"").decode(errors="replace")))
    keys, ours = settings.get("SKETCH_KEYS"), stream_keys(model)
    if keys and not keys_line_up(ours, keys.split(",")):
        raise PerceptuiError(
            f"{folder} was written to read {keys}, but this would read {','.join(ours)}."
            " Name its own model, or export the new one there with --force and adapt your code."
        )
    name = settings.get("flashed_answer", "model").removesuffix("_answer")
    takes_pushes = settings.get("SKETCH_EEPROM") != "0"
    fresh = make_sketch(model, board, settings.get("SKETCH_NAME"), name, takes_pushes)
    kept = {name: content for name, content in theirs.items() if name not in _GENERATED}
    return Sketch(main, fresh.support | kept)


def export_sketch(
    model: "BoardModel",
    folder: Path,
    board: Board,
    force: bool = False,
    kind: str | None = None,
    name: str = "model",
    writer: Writer | None = None,
) -> bool:
    """Write a sketch folder. An .ino that its owner has edited is kept; the result says so."""
    if folder.is_file() or folder.suffix in _SOURCE_SUFFIXES:
        raise PerceptuiError(
            f"{folder} names a file, but a sketch is a folder. Name one, and find model.h in it."
        )
    if not re.fullmatch(r"\w[\w.-]{0,62}", real_path(folder).name, re.ASCII):
        raise PerceptuiError(
            f"Arduino's tools do not open a sketch called '{real_path(folder).name}'."
            " Name the folder with letters, digits, _ and - only."
        )
    sketch = make_sketch(model, board, kind, name)
    main = main_file(folder)
    if not force and any(path.exists() for path in [main, *map(folder.joinpath, sketch.support)]):
        raise PerceptuiError(
            f"{folder} already holds a sketch. Choose another name, or add --force, which"
            f" replaces the headers and keeps your changes to {main.name}."
        )
    present = read_bytes(main, _LARGEST_SOURCE) if main.exists() else sketch.main
    edited = present not in map(_our_main, KINDS)
    (sketch._replace(main=present) if edited else sketch).write(folder, writer)
    return edited


def _require_no_clash(name: str, header: str, sketch: str) -> None:
    prefixed = re.compile(rf"\b{re.escape(name)}_\w+", re.IGNORECASE)
    if clashes := set(prefixed.findall(header)) & set(prefixed.findall(sketch)):
        raise PerceptuiError(f"The sketch itself uses {min(clashes)}. Choose another --name.")


def _has_space_for_push(model: "BoardModel | None", board: Board) -> bool:
    from perceptui.core.firmware.estimate import estimate_shape

    if model is None:
        return True
    needs, room = estimate_shape(model.shape, board), push_room(model.inputs, board)
    stack = 4 * room.widest + 6 * room.inputs + 8 * room.outputs + room.boxes
    return needs.sketch_flash + _PUSH_FLASH <= board.flash and needs.sketch_ram + stack <= board.ram


def _folder_of(kind: str) -> str:
    return kind.replace("-", "_")


def _our_main(kind: str) -> bytes:
    return (_SOURCES / _folder_of(kind) / f"{_folder_of(kind)}.ino").read_bytes()
