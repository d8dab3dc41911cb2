"""The blob: a model as the bytes that the C runtime reads, little-endian and in this order.

Header, 26 bytes: u8 version, u8 bits (8, 16 or 32), u16 inputs, u16 outputs, u16 labels, u32 hash,
    u16 boxes, u8 columns that may be out of range, u8 whether the labels share one output, u8
    whether output units follow, u8 layers (0 for a fault detector), u32 offset of the check, u32
    offset of the labels. The hash is the CRC-32 of the blob with that field set to zero.
Each layer: u16 levels read, u16 neurons, u8 activation, u8 bits by which its sums are shifted left.
The window, in version 3, whose columns are then its features: u8 channels, u8 whether it is for
    gestures, u16 samples in an eighth, u32 2^18 over that, u16 threshold, u16 release, u8 calm
    samples, f32 rate or 0.
Each of its channels: u8 150 less the exponent, i32 offset, u8 whether it counts for the trigger,
    u32 bits for the features kept: its own from bit 0, and from bit 24 those of the pair it starts.
Each column: u8 flags; for a label, u16 count and u16 blank label plus 1; for a number, u8 count and
    f32 missing codes; f32 shift if log; a normalization unless one-hot or in a detector; then, with
    ramps, u8 count and the u24 width of each (f32 for float).
A normalization: u8 largest exponent, i32 offset, u16 top level, u16 level when missing; with ramps,
    the last two are one u32 position when missing. For float: f32 low, high, centre, gain, level
    when missing.
Each neuron: 24-bit bias, weights with half their range added, u16 gain. For float: f32 bias and
    weights. Those of labels and knots follow the others, after a zero for unseen labels.
Each output's units: u8 whether to take the exponential, f32 gain, offset and shift.
The check: from version 2, u8 centres. For each watched column, f32 low and high in each box; then,
    if there are centres, f32 gain, f32 offset and u8 shift. A coordinate is the distance of the
    bits of `raw * gain + offset` from those of 1.5, shifted right and capped at 2,047.
In version 5, which has no centres, each box then has the u8 label of the one answer that it allows.
Each centre, the widest first: u8 radius, and an i8 position for each watched column.
Labels: `unknown`, then each label, in UTF-8 and ended by a zero byte.
"""

import struct
import zlib
from collections.abc import Iterator
from enum import IntEnum, IntFlag
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from perceptui.core.boards import UNKNOWN_LABEL, Precision
from perceptui.core.data.motion.window import Window
from perceptui.core.errors import PerceptuiError
from perceptui.core.firmware.window_record import pack_window, record_size, unpack_window
from perceptui.core.model.centres import Axis, Centre

# Version 2 has no ramps, and 1 no centres, code flags or detectors. Each is made where it will do.
VERSION = 4
LABELLED_VERSION = 5  # its boxes have labels. No sketch takes it by a push
WINDOW_VERSION = 3  # has a window stage. A sketch takes either such blobs or the others
BITS: dict[Precision, int] = {"int8": 8, "int16": 16, "float": 32}
MAX_COUNT = 32_767  # of inputs, neurons or labels: an `int` has 16 bits on an AVR
MAX_CODES = 255
UNKNOWN = -1  # in place of a label's index

HEADER = struct.Struct("<BBHHHIHBBBBII")
SHAPE = struct.Struct("<HHBB")  # levels read, neurons, activation, shift of the sums
LABELS = struct.Struct("<HH")
AXIS = struct.Struct("<ffB")
UNITS = np.dtype([("exp", "u1"), ("gain", "<f4"), ("offset", "<f4"), ("log_shift", "<f4")])
_HASH = slice(8, 12)


class Flag(IntFlag):
    """The bits of the byte that starts an input column's record."""

    LABEL = 1
    ONE_HOT = 2  # of a label
    SIGNED = 2  # of a logarithm: it is log(1 + |x| / log_shift), with the sign of x
    LOG = 4
    FLAGGED = 8  # a second level tells whether the value was missing
    COMPLETE = 16  # a blank is unfamiliar; so is a code, unless it has a flag
    WATCHED = 32  # it has limits in each box of familiar readings, and an axis if there are centres
    CODE_FLAGS = 64  # then a level for each missing-value code tells whether it was that one
    RAMPS = 128  # its scaling gives a position along its ramps, and no level


class ActivationCode(IntEnum):
    """An activation as the blob numbers it. A tanh is stored as 2 sigmoid(2x) - 1."""

    LINEAR = 0
    RELU = 1
    SIGMOID = 2
    SOFTMAX = 3


class Room(NamedTuple):
    """The largest model that a sketch's buffers take by `push`."""

    inputs: int  # of the network, which are features where there is a window
    outputs: int
    widest: int  # hidden layer
    boxes: int
    channels: int = 0  # a sketch for windows takes only those of its own channels and motion
    gestures: bool = False

    @property
    def levels(self) -> int:
        """The most that the first layer may read: at least a value and a flag for each input."""
        return max(self.widest, self.inputs if self.channels else 2 * self.inputs)


class Input(NamedTuple):
    """One input column: how the board turns its raw value into what the first layer reads."""

    flags: Flag
    scaling: tuple[float, ...] = ()  # the last entry is the level of a missing value
    labels: int = 0
    blank: int = 0  # the blank label's index plus 1, or 0
    codes: tuple[float, ...] = ()
    log_shift: float = 0.0
    widths: tuple[float, ...] = ()  # of its ramps

    @property
    def choices(self) -> int:
        """How many of each neuron's weights it picks from: one for each label, or each knot."""
        if Flag.RAMPS in self.flags:
            return len(self.widths) + 1
        return self.labels if Flag.ONE_HOT in self.flags else 0

    @property
    def flagged_codes(self) -> tuple[float, ...]:
        return self.codes if Flag.CODE_FLAGS in self.flags else ()

    @property
    def levels(self) -> int:
        """How many dense levels it gives."""
        value = bool(self.scaling) and Flag.RAMPS not in self.flags
        return value + (Flag.FLAGGED in self.flags) + len(self.flagged_codes)


class Layer(NamedTuple):
    """One layer, with its weights as the board stores them."""

    activation: ActivationCode
    sum_shift: int  # bits by which its sums are shifted left before a sigmoid or a softmax
    neurons: np.ndarray  # of `neuron_type`


class Program(NamedTuple):
    """Everything in a blob, as Python values.

    `translate` makes one from a trained model, `pack` turns it into bytes, and `unpack` reads it
    back. A *level* is a value as a layer reads it on the board: a small unsigned integer in fixed
    point, and a float32 otherwise.
    """

    precision: Precision
    inputs: tuple[Input, ...]
    layers: tuple[Layer, ...]  # a fault detector has none
    units: np.ndarray  # of UNITS, for every output or for none
    bounds: np.ndarray  # float32 [watched column, box, low or high]
    allowance: int  # columns of a familiar reading that may be out of range
    axes: tuple[Axis, ...]
    centres: tuple[Centre, ...]  # the widest first
    labels: tuple[str, ...]
    spread: bool  # the labels share the first output
    window: Window | None = None  # whose features are the inputs
    box_labels: tuple[int, ...] = ()

    @property
    def outputs(self) -> int:
        return len(self.layers[-1].neurons) if self.layers else 1

    @property
    def version(self) -> int:
        """The lowest that can hold it, so that the most boards can take it."""
        if self.window:
            return WINDOW_VERSION
        if self.box_labels:
            return LABELLED_VERSION
        if any(Flag.RAMPS in column.flags for column in self.inputs):
            return VERSION
        flagged = any(column.flagged_codes for column in self.inputs)
        return 2 if self.centres or flagged or not self.layers else 1


class Section(NamedTuple):
    title: str
    content: bytes


def scaling_format(precision: Precision, ramps: bool = False) -> struct.Struct:
    """Float: low, high, centre, gain, fill. Fixed point: exponent, offset, (top,) fill."""
    return struct.Struct("<5f" if precision == "float" else "<BiI" if ramps else "<BiHH")


def width_bytes(precision: Precision) -> int:
    """Of each ramp's width."""
    return 4 if precision == "float" else 3


def neuron_type(precision: Precision, weights: int) -> np.dtype:
    if precision == "float":
        return np.dtype([("bias", "<f4"), ("weights", "<f4", (weights,))])
    weight = f"<u{BITS[precision] // 8}"
    return np.dtype([("bias", "u1", (3,)), ("weights", weight, (weights,)), ("gain", "<u2")])


def pack(program: Program) -> list[Section]:
    """The blob, in titled pieces. The last two are the bounds and the labels."""
    widths = [_dense_levels(program.inputs), *(len(layer.neurons) for layer in program.layers)]
    shapes = b"".join(
        SHAPE.pack(levels, neurons, layer.activation, layer.sum_shift)
        for (levels, neurons), layer in zip(pairwise(widths), program.layers, strict=True)
    )
    body = [
        Section("layer shapes", shapes),
        Section("window", pack_window(program.window)),
        Section("columns", b"".join(_pack_inputs(program))),
        *(
            Section(f"layer {number}", layer.neurons.tobytes())
            for number, layer in enumerate(program.layers, 1)
        ),
        Section("output units", program.units.tobytes()),
        Section("familiar readings", b"".join(_pack_check(program))),
        Section("labels", label_text(program.labels)),
    ]
    ends = HEADER.size + np.cumsum([len(section.content) for section in body])
    header = bytearray(
        HEADER.pack(
            program.version,
            BITS[program.precision],
            len(program.inputs),
            program.outputs,
            len(program.labels),
            0,
            program.bounds.shape[1],
            program.allowance,
            program.spread,
            bool(len(program.units)),
            len(program.layers),
            *ends[-3:-1],
        )
    )
    digest = zlib.crc32(header + b"".join(section.content for section in body))
    header[_HASH] = digest.to_bytes(4, "little")
    return [Section("header", bytes(header)), *body]


def blob_hash(blob: bytes) -> str:
    return blob[_HASH][::-1].hex()


def label_text(labels: tuple[str, ...]) -> bytes:
    texts = (
        label.replace("\0", " ").encode(errors="replace") for label in (UNKNOWN_LABEL, *labels)
    )
    return b"".join(text + b"\0" for text in texts)


def _dense_levels(columns: tuple[Input, ...]) -> int:
    return sum(column.levels for column in columns)


def _pack_inputs(program: Program) -> Iterator[bytes]:
    for column in program.inputs:
        precision, ramps = program.precision, Flag.RAMPS in column.flags
        yield bytes([column.flags])
        if Flag.LABEL in column.flags:
            yield LABELS.pack(column.labels, column.blank)
        else:
            yield struct.pack(f"<B{len(column.codes)}f", len(column.codes), *column.codes)
        if Flag.LOG in column.flags:
            yield struct.pack("<f", column.log_shift)
        if column.scaling:
            yield scaling_format(precision, ramps).pack(*column.scaling)
        if ramps:
            widths = np.array(column.widths, "<f4" if precision == "float" else "<u4")
            yield bytes([len(widths)])
            yield widths.view("u1").reshape(-1, 4)[:, : width_bytes(precision)].tobytes()


def _pack_check(program: Program) -> Iterator[bytes]:
    if program.version > 1:
        yield bytes([len(program.centres)])
    for position, limits in enumerate(program.bounds):
        yield limits.astype("<f4").tobytes()
        if program.centres:
            axis = program.axes[position]
            yield AXIS.pack(axis.gain, axis.offset, axis.shift)
    yield bytes(program.box_labels)
    for centre in program.centres:
        yield struct.pack(f"<B{len(centre.position)}b", centre.radius, *centre.position)


class _Reader:
    def __init__(self, blob: bytes) -> None:
        self.blob, self.at = blob, 0

    def fields(self, layout: struct.Struct | str) -> tuple:
        layout = struct.Struct(layout) if isinstance(layout, str) else layout
        self.at += layout.size
        return layout.unpack_from(self.blob, self.at - layout.size)

    def array(self, dtype: np.dtype, count: int) -> np.ndarray:
        values = np.frombuffer(self.blob, dtype, count, self.at)
        self.at += values.nbytes
        return values


def unpack(blob: bytes) -> Program:
    try:
        program = _read_program(_Reader(blob))
        whole = b"".join(section.content for section in pack(program)) == blob
    except (struct.error, ValueError, KeyError, IndexError, ZeroDivisionError, PerceptuiError):
        whole = False
    if not whole:
        raise PerceptuiError("These bytes are not a model that this version of perceptui made.")
    return program


def _read_program(reader: _Reader) -> Program:
    version, bits, inputs, outputs, _, _, boxes, *rest = reader.fields(HEADER)
    allowance, spread, units, depth, _, _ = rest
    precision = {count: name for name, count in BITS.items()}[bits]
    shapes = [reader.fields(SHAPE) for _ in range(depth)]
    window = unpack_window(reader.blob, reader.at) if version == WINDOW_VERSION else None
    if window:
        reader.at += record_size(len(window.channels))
        window.check(inputs)
    columns = tuple(_read_input(reader, precision, bool(depth)) for _ in range(inputs))
    choices = sum(column.choices for column in columns)
    layers, weights = [], _dense_levels(columns) + choices + bool(choices)
    for _, neurons, activation, sum_shift in shapes:
        stored = reader.array(neuron_type(precision, weights), neurons)
        layers.append(Layer(ActivationCode(activation), sum_shift, stored))
        weights = neurons
    restore = reader.array(UNITS, outputs * units)
    watched = sum(Flag.WATCHED in column.flags for column in columns)
    (count,) = reader.fields("B") if version > 1 else (0,)
    bounds, axes = np.empty((watched, boxes, 2), np.float32), []
    for limits in bounds:
        limits.flat = reader.array(np.dtype("<f4"), limits.size)
        if count:
            axes.append(Axis(*reader.fields(AXIS)))
    box_labels = reader.fields(f"{boxes}B") if version == LABELLED_VERSION else ()
    records = [reader.fields(f"<B{watched}b") for _ in range(count)]
    check = bounds, allowance, tuple(axes), tuple(Centre(it[1:], it[0]) for it in records)
    labels = tuple(reader.blob[reader.at :].decode().split("\0")[1:-1])
    return Program(
        precision, columns, tuple(layers), restore, *check, labels, spread, window, box_labels
    )


def _read_input(reader: _Reader, precision: Precision, scaled: bool) -> Input:
    flags = Flag(*reader.fields("B"))
    labels, blank, codes = 0, 0, ()
    if Flag.LABEL in flags:
        labels, blank = reader.fields(LABELS)
    else:
        codes = reader.fields(f"<{reader.fields('B')[0]}f")
    (log_shift,) = reader.fields("<f") if Flag.LOG in flags else (0.0,)
    scaled &= Flag.LABEL | Flag.ONE_HOT not in flags
    scaling = reader.fields(scaling_format(precision, Flag.RAMPS in flags)) if scaled else ()
    (ramps,) = reader.fields("B") if Flag.RAMPS in flags else (0,)
    if precision == "float":
        widths = reader.fields(f"<{ramps}f")
    else:
        widths = tuple(int.from_bytes(it, "little") for it in reader.fields("3s" * ramps))
    return Input(flags, scaling, labels, blank, codes, log_shift, widths)
