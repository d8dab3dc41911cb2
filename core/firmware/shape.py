"""What decides a model's size and code on a board, before any weight is known."""

import operator
from typing import NamedTuple

from msgspec.structs import replace

from perceptui.core.boards import Precision
from perceptui.core.data.encoder import Column, Encoder, LabelColumn, NumberColumn, is_one_hot
from perceptui.core.data.motion.window import Window
from perceptui.core.firmware.blob import (
    AXIS,
    BITS,
    HEADER,
    LABELS,
    SHAPE,
    UNITS,
    ActivationCode,
    label_text,
    neuron_type,
    scaling_format,
    width_bytes,
)
from perceptui.core.firmware.window_record import record_size
from perceptui.core.model.familiarity import CheckSize

ACTIVATION_CODES = {
    "linear": ActivationCode.LINEAR,
    "relu": ActivationCode.RELU,
    "sigmoid": ActivationCode.SIGMOID,
    "softmax": ActivationCode.SOFTMAX,
    "tanh": ActivationCode.SIGMOID,
}
# The parts of the C runtime that a model can do without.
FEATURES = (
    *("LABELS", "ONE_HOT", "CODES", "LOG", "FLAGS", "RAMPS"),  # for inputs
    *("HIDDEN_SIGMOID", "HIDDEN_CLIP"),
    *("SIGMOID", "SOFTMAX", "LINEAR", "UNITS", "EXP", "SPREAD"),  # for outputs
    *("NETWORK", "DETECTOR", "CENTRES"),
)
_UNROLLED_FROM = 300  # weights


class Shape(NamedTuple):
    """A model's columns, layer widths, activations and precision, without its weights.

    These decide the size of the blob, the buffers, and which parts of the C runtime are compiled.
    So a network's cost on a board can be estimated from its shape before it is trained.
    """

    encoder: Encoder
    widths: tuple[int, ...]  # inputs, each hidden layer, outputs
    activation: str
    output: str
    precision: Precision
    check: CheckSize  # for unknown readings
    window: Window | None = None

    @property
    def sample_encoder(self) -> Encoder:
        """With the inputs that a sensor gives: the window's channels, if there is one."""
        return replace(self.encoder, inputs=self.window.channels) if self.window else self.encoder

    @property
    def axes(self) -> int:
        return self.check.watched if self.check.centres else 0

    @property
    def one_hot_columns(self) -> int:
        return 0 if self.encoder.detects else sum(map(is_one_hot, self.encoder.inputs))

    @property
    def ramps(self) -> list[int]:
        """How many there are in each column that has some."""
        numbers = [] if self.encoder.detects else _numbers(self.encoder.inputs)
        return [column.ramps for column in numbers if column.ramps]

    @property
    def picks(self) -> int:
        """The columns that pick a weight, instead of giving a level."""
        return self.one_hot_columns + len(self.ramps)

    @property
    def dense_widths(self) -> tuple[int, ...]:
        """The number of levels that each layer reads."""
        if self.encoder.detects:
            return (0,)
        dense = sum(column.width for column in self.encoder.inputs if not is_one_hot(column))
        return (dense - sum(self.ramps), *self.widths[1:-1])

    @property
    def features(self) -> set[str]:
        inputs, targets = _numbers(self.encoder.inputs), _numbers(self.encoder.targets)
        hidden = ACTIVATION_CODES[self.activation] if len(self.widths) > 2 else None
        linear = ACTIVATION_CODES[self.output] in (ActivationCode.LINEAR, ActivationCode.RELU)
        first = self.encoder.targets[0]
        shared = {
            "LABELS": len(inputs) < len(self.encoder.inputs),
            "CODES": any(column.missing_codes for column in inputs),
            "CENTRES": self.check.centres,
        }
        network = {
            "NETWORK": True,
            "ONE_HOT": self.one_hot_columns,
            "LOG": any(column.scaling == "log" for column in inputs),
            "FLAGS": any(column.flag_missing for column in inputs),
            "RAMPS": self.ramps,
            "HIDDEN_SIGMOID": hidden == ActivationCode.SIGMOID,
            "HIDDEN_CLIP": hidden in (ActivationCode.LINEAR, ActivationCode.RELU),
            "SIGMOID": ACTIVATION_CODES[self.output] == ActivationCode.SIGMOID,
            "SOFTMAX": self.output == "softmax",
            "LINEAR": linear,
            "UNITS": linear or self.output == "tanh" or not all(map(_is_unscaled, targets)),
            "EXP": any(column.scaling == "log" for column in targets),
            "SPREAD": isinstance(first, LabelColumn) and not is_one_hot(first),
        }
        needs = shared | ({"DETECTOR": True} if self.encoder.detects else network)
        return {feature for feature in FEATURES if needs.get(feature)}

    @property
    def network_bytes(self) -> int:
        """The part of the blob that comes before the check."""
        columns = sum(map(self._column_bytes, self.encoder.inputs))
        columns += record_size(len(self.window.channels)) if self.window else 0
        columns += len(self.ramps) + sum(self.ramps) * width_bytes(self.precision)
        if self.encoder.detects:
            return HEADER.size + columns
        # There is a summed weight for each knot, and a zero before all that are picked.
        fan_ins = (self.widths[0] + len(self.ramps) + bool(self.picks), *self.widths[1:-1])
        layers = sum(
            SHAPE.size + neurons * neuron_type(self.precision, weights).itemsize
            for weights, neurons in zip(fan_ins, self.widths[1:], strict=True)
        )
        units = UNITS.itemsize * self.widths[-1] if "UNITS" in self.features else 0
        return HEADER.size + columns + layers + units

    @property
    def check_bytes(self) -> int:
        watched, boxes, centres, labelled = self.check
        flagged = any(column.flagged_codes for column in _numbers(self.encoder.inputs))
        # As in Program.version.
        counted = bool(centres or flagged or self.encoder.detects or self.window or self.ramps)
        limits = boxes * (8 * watched + labelled)
        return (counted or labelled) + limits + AXIS.size * self.axes + centres * (1 + watched)

    @property
    def blob_bytes(self) -> int:
        return self.network_bytes + self.check_bytes + len(label_text(self.encoder.labels))

    @property
    def unrolled(self) -> bool:
        """Whether an AVR gains enough from a longer inner loop to pay for its flash."""
        return sum(map(operator.mul, self.dense_widths, self.widths[1:])) >= _UNROLLED_FROM

    @property
    def buffers(self) -> tuple[int, int]:
        """The levels in each of the two buffers that the layers take turns to read."""
        return max(self.dense_widths[::2]) or 1, max(self.dense_widths[1::2], default=1)

    @property
    def in_place(self) -> bool:
        """Whether a window's features can become levels where they lie, being as many and wide."""
        as_many = self.dense_widths[0] == len(self.encoder.inputs)
        return bool(self.window) and self.precision == "int16" and as_many

    @property
    def buffer_bytes(self) -> int:
        """The RAM that the network's buffers take on an AVR."""
        if self.encoder.detects:
            return 0
        sums = self.widths[-1] * (4 if self.precision == "float" else 3)
        levels = sum(self.buffers) - self.in_place * len(self.encoder.inputs)
        levels += self.picks * bool(self.ramps)
        return levels * BITS[self.precision] // 8 + 2 * self.picks + sums

    def _column_bytes(self, column: Column) -> int:
        scaled = not (is_one_hot(column) or self.encoder.detects)
        scaling = scaling_format(self.precision).size * scaled
        if isinstance(column, LabelColumn):
            return 1 + LABELS.size + scaling
        return 2 + 4 * (len(column.missing_codes) + (scaled and column.scaling == "log")) + scaling


def _numbers(columns: tuple[Column, ...]) -> list[NumberColumn]:
    return [column for column in columns if isinstance(column, NumberColumn)]


def _is_unscaled(column: NumberColumn) -> bool:
    return column.scaling != "log" and (column.center, column.scale) == (0, 1)
