"""How the keys of a sketch's readings meet a model's inputs, and its outputs their names."""

import zlib
from collections.abc import Sequence
from typing import TYPE_CHECKING

from perceptui.core.errors import PerceptuiError
from perceptui.core.sensors import chip_with_keys, find_sensor, key_for

if TYPE_CHECKING:  # talking to a board must not wait for numpy
    from perceptui.core.firmware.quantize import BoardModel
    from perceptui.core.firmware.shape import Shape

_LEGEND_MARK = b"\1"


class NeedsRename(PerceptuiError):
    """A model has as many inputs as a sketch has keys, but under other names."""

    def __init__(self, risk: str) -> None:
        super().__init__(
            f"{risk} If these are the same readings in the same order, add --rename."
            " If not, flash the model with a sketch that reads its own."
        )
        self.risk = risk


def stream_keys(model: "BoardModel | Shape") -> tuple[str, ...]:
    """What a sketch calls each of the model's inputs."""
    return tuple(key_for(column.name) for column in model.sample_encoder.inputs)


def keys_taken(
    model: "BoardModel", keys: Sequence[str], reader: str, rename: bool = False
) -> tuple[bool, ...]:
    """For each of the `keys` that `reader` reads, whether it is one of the model's inputs.

    The inputs have to be those keys, in their order. A model that was made for a sensor with
    these keys may leave some out. With `rename`, a key may have another name, but no other place.
    """
    chip = chip_with_keys(keys)

    def plain(key: str) -> str:
        at = chip.position(key) if chip else None
        return (key if chip is None or at is None else chip.keys[at]).casefold()

    inputs = stream_keys(model)
    wanted, given = [*map(plain, inputs)], [*map(plain, keys)]
    taken = tuple(key in wanted for key in given)
    made_for = find_sensor(model.config.sensor).keys if model.config.sensor else inputs
    if given in (wanted, [*map(plain, made_for)]) and wanted == [k for k in given if k in wanted]:
        return taken

    risk = f"{reader} reads {', '.join(keys)}, but this model takes {', '.join(inputs)}."
    if sorted(given) in (sorted(wanted), sorted(map(plain, made_for))):
        raise PerceptuiError(
            f"{risk} Only the order differs, and a model has that of its data. List the sensor's"
            " readings in that order (in a project, in perceptui.toml), and flash."
        )
    if len(wanted) != len(given) or any(
        ours != theirs and ours in given for ours, theirs in zip(wanted, given, strict=True)
    ):
        raise PerceptuiError(f"{risk} Use flash, with a sensor or a sketch that reads those.")
    if not rename:
        raise NeedsRename(risk)
    return (True,) * len(keys)


def input_codes(model: "BoardModel | Shape | None") -> str | None:
    """A hash of how the inputs' labels are numbered, since a sketch has the numbers compiled in."""
    labels = [getattr(column, "labels", ()) for column in model.encoder.inputs] if model else []
    return f"{zlib.crc32(ascii(labels).encode()):08x}" if any(labels) else None


def value_names(model: "BoardModel") -> list[str]:
    """For each output, its target's name if that is a number, else nothing."""
    return [
        "" if hasattr(column, "labels") else column.name.replace("\0", " ")
        for column in model.encoder.targets
        for _ in range(column.width)
    ]


def legend(model: "BoardModel", taken: Sequence[bool]) -> bytes:
    """What a sketch has to know of a model beside its blob. sketches/link/legend.h reads it."""
    left_out = b"" if all(taken) else bytes(not flag for flag in taken)
    return (left_out + "\0".join(value_names(model)).encode(errors="replace")).rstrip(b"\0")


def with_legend(blob: bytes, legend: bytes) -> bytes:
    """What a push sends. A blob ends in 0, so the mark tells that a legend follows it."""
    legend = legend[:0xFFFF]  # no board has room for more, and the push will say so
    return blob + legend + len(legend).to_bytes(2, "little") + _LEGEND_MARK if legend else blob


def split_legend(pushed: bytes) -> tuple[bytes, bytes]:
    """The inverse of `with_legend`."""
    if not pushed.endswith(_LEGEND_MARK):
        return pushed, b""
    start = len(pushed) - 3 - int.from_bytes(pushed[-3:-1], "little")
    return pushed[:start], pushed[start:-3]
