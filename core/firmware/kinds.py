"""Which kind of sketch suits a model, and the keys under which it prints the model's inputs."""

import re
import zlib
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # talking to a board must not wait for numpy
    from perceptui.core.firmware.quantize import BoardModel
    from perceptui.core.firmware.shape import Shape

GENERAL = "general"
TRAFFIC_LIGHT = "traffic-light"
COLOUR_KEYS = ("R", "G", "B")

_LONGEST_KEY = 40


def stream_keys(model: "BoardModel | Shape | None") -> tuple[str, ...]:
    """What a sketch calls each input, in characters that cannot be taken for separators."""
    if model is None:
        return COLOUR_KEYS
    keys = (re.sub(r"[^\w.-]+", "_", column.name).strip("_.-") for column in model.encoder.inputs)
    return tuple((key if key[:1].isalpha() else f"in{key}")[:_LONGEST_KEY] for key in keys)


def keys_line_up(ours: Sequence[str], theirs: Sequence[str]) -> bool:
    """Whether readings for one list suit the other. A key may be renamed, but not moved."""
    ours, theirs = ([key.casefold() for key in keys] for keys in (ours, theirs))
    return len(ours) == len(theirs) and all(
        key == other or key not in theirs for key, other in zip(ours, theirs, strict=True)
    )


def input_codes(model: "BoardModel | None") -> str | None:
    """A hash of how the inputs' labels are numbered, since a sketch has the numbers compiled in."""
    labels = [getattr(column, "labels", ()) for column in model.encoder.inputs] if model else []
    return f"{zlib.crc32(ascii(labels).encode()):08x}" if any(labels) else None


def kind_for(model: "BoardModel | Shape | None") -> str:
    """The traffic light for a model of a colour, and for no model at all."""
    keys = [key.casefold() for key in stream_keys(model)]
    return TRAFFIC_LIGHT if keys in (["r", "g", "b"], ["red", "green", "blue"]) else GENERAL
