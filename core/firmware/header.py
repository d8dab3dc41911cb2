"""Writes model.h, and the runtime for pushed models, from the sources in sketches/runtime."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from anyascii import anyascii
from jinja2 import Environment, PackageLoader, StrictUndefined

from perceptui.core.boards import PUSH_PRECISION, Precision
from perceptui.core.data.encoder import LabelColumn
from perceptui.core.data.motion.window import BANDS, MAX_LENGTH
from perceptui.core.errors import PerceptuiError
from perceptui.core.firmware.blob import BITS, VERSION, WINDOW_VERSION, Room
from perceptui.core.firmware.quantize import BoardModel
from perceptui.core.firmware.shape import FEATURES
from perceptui.core.firmware.twin.fixed import EXP2_TABLE, FIXED_POINT
from perceptui.core.firmware.window_record import PAIR_SUMS, kept_sums, record_size

_LONGEST_NAME = 40
_SIGNS = {"+": "PLUS", "-": "MINUS", "<": "BELOW", ">": "ABOVE"}
_SIGN = re.compile(r"[+<>]|(?<![A-Z0-9 ])-|-$")  # a hyphen between words is not a sign


class Constant(NamedTuple):
    name: str
    value: int
    note: str


def render_header(model: BoardModel, name: str = "model") -> str:
    """One self-contained C file, whose names all start with `name`."""
    _require_prefix(name)
    shape, (*network, bounds, text) = model.shape, model.sections
    features = shape.features
    if any(layer.sum_shift for layer in model.program.layers):
        features.add("SUM_SHIFT")
    sizes = {
        "BLOB_BYTES": len(model.blob()),
        "UNROLLED": shape.unrolled,
        "MAX_EVEN": shape.buffers[0],
        "MAX_ODD": shape.buffers[1],
        "MAX_PICKS": shape.picks or 1,
        "MAX_OUTPUTS": model.outputs,
        "MAX_BOXES": shape.check.boxes,
        "USES_BOX_LABELS": bool(model.program.box_labels),
        "MAX_AXES": shape.axes or 1,
    }
    if window := model.window:
        sizes |= _window_sizes(model.channels, bool(window.trigger), window.length, model.inputs)
        sizes |= {"EARLIER_SUMS": kept_sums(window) or 1, "IN_PLACE": shape.in_place}
    title = f"A neural network exported by perceptui: {'-'.join(map(str, shape.widths))}"
    if shape.encoder.detects:
        title = "A fault detector exported by perceptui: its output is the novelty"
    return (
        _templates()
        .get_template("model.h.jinja")
        .render(
            name=name,
            NAME=name.upper(),
            model=model,
            title=title,
            rate=model.window and model.window.rate and float(f"{model.window.rate:.7g}"),
            groups=_constants(model),
            runtime=_runtime(name, model.precision, sizes, features, pushed=False),
            parts={"network": network, "bounds": [bounds], "text": [text]},
            longest_label=max(map(len, text.content.split(b"\0"))),
        )
    )


def render_runtime(room: Room, name: str = "pushed") -> str:
    """C that runs any int16 blob that fits `room`, read through the sketch's `NAME_byte`."""
    sizes = {
        "VERSION": WINDOW_VERSION if room.channels else VERSION,
        "WINDOW_VERSION": WINDOW_VERSION,
        "MAX_INPUTS": room.inputs,
        "MAX_EVEN": room.levels,
        "MAX_ODD": room.widest,
        "MAX_PICKS": room.inputs,
        "MAX_OUTPUTS": room.outputs,
        "MAX_BOXES": room.boxes,
        "USES_BOX_LABELS": False,
        "MAX_AXES": room.inputs,
    }
    features = {*FEATURES, "SUM_SHIFT"}
    if room.channels:
        sizes |= _window_sizes(room.channels, room.gestures, MAX_LENGTH, room.inputs)
        sums = (len(BANDS) + PAIR_SUMS) * room.channels  # whatever a blob asks to keep
        sizes |= {"EARLIER_SUMS": sums, "IN_PLACE": False, "MAX_PICKS": 1}
        features -= {"LABELS", "ONE_HOT", "RAMPS"}  # a feature is a plain number
    return _runtime(name, PUSH_PRECISION, sizes, features, pushed=True) + "\n"


def _window_sizes(channels: int, gestures: bool, length: int, features: int) -> dict[str, int]:
    return {
        "CHANNELS": channels,
        "GESTURES": gestures,
        "MAX_WINDOW": length,
        "FEATURES": features,
        "WINDOW_BYTES": record_size(channels),
    }


@cache
def _templates() -> Environment:
    return Environment(
        loader=PackageLoader("perceptui.sketches", "runtime"),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )


def _runtime(
    name: str, precision: Precision, sizes: dict[str, int], features: set[str], pushed: bool
) -> str:
    settings = {"BITS": BITS[precision], **sizes}
    tables, arithmetic = {}, ["floating.h"]
    if numbers := FIXED_POINT.get(precision):
        settings["SIGMOID_END"] = numbers.sigmoid_end
        tables = {"sigmoid_tail": numbers.sigmoid_tail, "exp2_table": EXP2_TABLE}
        arithmetic = ["multiply.h", "fixed.h"]
    settings["USES_SUM_SHIFT"] = "SUM_SHIFT" in features
    settings |= {f"USES_{feature}": feature in features for feature in FEATURES}
    parts = ["reader.h", "maths.h", *arithmetic, "columns.h", "novelty.h", "network.h"]
    parts += ["sums.h", "window.h", "features.h"] * ("CHANNELS" in sizes) + ["pushed.h"] * pushed
    source = _templates().get_template("runtime.h.jinja")
    text = source.render(settings=settings, tables=tables, parts=parts, pushed=pushed).rstrip()
    return re.sub(r"\bMODEL_", f"{name.upper()}_", re.sub(r"\bmodel_", f"{name}_", text))


def _require_prefix(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        raise PerceptuiError(
            f"{name!r} cannot start a C name. Use letters, digits and _, with a letter first."
        )


def _constants(model: BoardModel) -> list[tuple[str, list[Constant]]]:
    """Titled groups of named constants. Users' text reaches the C only through here."""
    taken: set[str] = set()

    def numbered(prefix: str, texts: Sequence[str]) -> list[Constant]:
        names = [f"{prefix}_{_identifier(text)}" for text in texts]
        uses, constants = Counter(names), []
        for index, (name, text) in enumerate(zip(names, texts, strict=True)):
            # Of `a` and `A`, neither gets the plain name, so that a wrong guess cannot compile.
            while uses[name] > 1 or name in taken:
                name += f"_AT_{index}"
            taken.add(name)
            constants.append(Constant(name, index, _comment(text)))
        return constants

    encoder = model.sample_encoder
    inputs = numbered("INPUT", [column.name for column in encoder.inputs])
    groups = [
        ("Where each column goes in `inputs`.", inputs),
        ("What each of `outputs` is.", numbered("OUTPUT", encoder.output_names())),
        ("The answers.", numbered("LABEL", encoder.labels)),
    ]
    for constant, column in zip(inputs, encoder.inputs, strict=True):
        if isinstance(column, LabelColumn):
            groups.append(
                (f"The labels of {constant.note}.", numbered(constant.name, column.labels))
            )
    return groups


def _identifier(text: str) -> str:
    spelled = _SIGN.sub(lambda sign: f" {_SIGNS[sign[0]]} ", anyascii(text).upper())
    words = re.findall(r"[A-Z0-9]+", spelled)
    return "_".join(words)[:_LONGEST_NAME] or ("SYMBOL" if text.strip() else "BLANK")


def _comment(text: str) -> str:
    """Text that cannot end a comment, open another, splice a line or form a trigraph."""
    printable = "".join(letter if letter.isprintable() else " " for letter in text[:80])
    return '"' + re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", printable) + '"'
