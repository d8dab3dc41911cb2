"""Turns a trained model into the program that a board runs."""

import math
from collections.abc import Iterator
from weakref import WeakKeyDictionary

import numpy as np

from perceptui.core.boards import Precision
from perceptui.core.data.encoder import (
    BLANK,
    UNSEEN,
    Column,
    LabelColumn,
    NumberColumn,
    is_one_hot,
)
from perceptui.core.firmware.blob import UNITS, ActivationCode, Flag, Input, Layer, Program
from perceptui.core.firmware.blocks import corners, with_blocks
from perceptui.core.firmware.scales import (
    FloatLayer,
    Scale,
    Span,
    scale_input,
    scale_layer,
    scale_ramps,
    unit_scale,
)
from perceptui.core.firmware.shape import ACTIVATION_CODES, Shape
from perceptui.core.firmware.twin.floating import LIMIT
from perceptui.core.model.familiarity import as_float32
from perceptui.core.model.model import Model
from perceptui.core.model.profile import Profile
from perceptui.core.net.backprop import ACTIVATIONS

_EXTREME_ROWS, _EXTREME_COLUMNS = 512, 3
_FLOAT_LAYERS = WeakKeyDictionary[Model, list[FloatLayer]]()  # every precision starts from them


def translate(model: Model, shape: Shape) -> Program:
    encoder, familiarity = model.encoder, model.familiarity
    inputs, scales = [], []
    watched, complete = set(familiarity.watched), set(familiarity.complete)
    for position, column in enumerate(encoder.inputs):
        record, column_scales = _input(column, shape.precision)
        flags = record.flags | Flag.WATCHED if position in watched else record.flags
        flags = flags | Flag.COMPLETE if position in complete else flags
        if encoder.detects:  # no layer reads it
            record = record._replace(scaling=(), log_shift=0.0, widths=())
            if Flag.LABEL not in flags:
                flags &= ~(Flag.LOG | Flag.SIGNED | Flag.RAMPS)
        inputs.append(record._replace(flags=flags))
        scales += column_scales
    scale = Scale(*map(np.concatenate, zip(unit_scale(shape.precision, 0), *scales, strict=True)))
    layers, scale = ([], scale) if encoder.detects else _layers(model, scale, shape.precision)
    return Program(
        precision=shape.precision,
        inputs=tuple(inputs),
        layers=tuple(layers),
        units=_units(model, scale) if "UNITS" in shape.features else np.zeros(0, UNITS),
        bounds=familiarity.bounds(),
        box_labels=familiarity.labels,
        allowance=familiarity.allowance,
        axes=familiarity.axes,
        centres=tuple(sorted(familiarity.centres, key=lambda centre: -centre.radius)),
        labels=encoder.labels,
        spread="SPREAD" in shape.features,
        window=model.window,
    )


def _layers(model: Model, scale: Scale, precision: Precision) -> tuple[list[Layer], Scale]:
    """The layers for inputs at `scale`, and the scale of the outputs."""
    layers: list[Layer] = []
    if model not in _FLOAT_LAYERS:
        _FLOAT_LAYERS[model] = list(_float_layers(model))
    for trained, name in zip(_FLOAT_LAYERS[model], model.network.activations, strict=True):
        layer, scale = scale_layer(trained, scale, precision)
        layers.append(layer)
        if not trained.hidden and trained.activation in (
            ActivationCode.SIGMOID,
            ActivationCode.SOFTMAX,
        ):
            scale = unit_scale("float", len(trained.biases))
        if name == "tanh":  # tanh(x) = 2 sigmoid(2x) - 1
            scale = Scale(scale.zero - 1, scale.step * 2, scale.top)
    return layers, scale


def _input(column: Column, precision: Precision) -> tuple[Input, list[Scale]]:
    """A column's record, and the scale of each dense level that it gives."""
    if isinstance(column, LabelColumn):
        count = len(column.labels)
        blank = column.labels.index(BLANK) + 1 if BLANK in column.labels else 0
        if is_one_hot(column):
            return Input(Flag.LABEL | Flag.ONE_HOT, (), count, blank), []
        last = max(count, 2)  # the board numbers labels from 1
        scaling, scale = scale_input(Span(1, last, 1, last - 1, (1 + last) / 2), precision)
        return Input(Flag.LABEL, scaling, count, blank), [scale]

    flags = Flag.FLAGGED if column.flag_missing else Flag(0)
    if column.flagged_codes:
        flags |= Flag.CODE_FLAGS
    marks = list(corners(column) if column.knots else (column.low, column.high))
    marks.append(min(max(column.fill, column.low), column.high))
    if column.signed_log:
        flags |= Flag.LOG | Flag.SIGNED
        marks = column.logged(np.array(marks)).tolist()
    elif column.scaling == "log":
        flags |= Flag.LOG
        marks = [math.log(mark + column.log_shift) for mark in marks]
    log_shift, *codes = as_float32(np.array([column.log_shift, *column.missing_codes])).tolist()
    record = Input(flags, codes=tuple(codes), log_shift=log_shift)
    flag_scales = [unit_scale(precision) for _ in range(column.width - (column.ramps or 1))]
    if column.knots:
        scaling, widths = scale_ramps(np.array(marks[:-1]), marks[-1], precision)
        return record._replace(
            flags=flags | Flag.RAMPS, scaling=scaling, widths=widths
        ), flag_scales
    low, high, fill = marks
    scaling, scale = scale_input(Span(low, high, column.center, column.scale, fill), precision)
    return record._replace(scaling=scaling), [scale, *flag_scales]


def _float_layers(model: Model) -> Iterator[FloatLayer]:
    """Each layer, with its inputs and sums on ordinary rows and on some extreme ones.

    The work is in float64, so that every machine rounds alike and arrives at the same hash.
    """
    network, ordinary = model.network, len(model.example_rows)
    raw = np.vstack([model.example_rows, _extreme_rows(model)])
    values = model.encoder.encode(raw).matrix().astype(np.float64)
    for number, name in enumerate(network.activations, 1):
        weights = network.weights[number - 1].astype(np.float64)
        biases = network.biases[number - 1].astype(np.float64)
        sums = values @ weights.T + biases
        stretch = 2 if name == "tanh" else 1
        hidden = number < len(network.weights)
        means, extremes = values[:ordinary].mean(axis=0), sums
        if isinstance(model.profile, Profile):  # it knows the real rows, and these are generated
            real = model.profile.layers[number - 1]
            means, extremes = np.array(real.means), np.vstack([sums, real.least, real.most])
        layer = FloatLayer(
            stretch * weights,
            stretch * biases,
            ACTIVATION_CODES[name],
            hidden,
            (),
            values[:ordinary],
            means,
            extremes,
        )
        yield with_blocks(layer, model.encoder) if number == 1 else layer
        values = ACTIVATIONS[name](sums).clip(-LIMIT, LIMIT)


def _extreme_rows(model: Model) -> np.ndarray:
    """Ordinary rows with a few cells blank, random or at their limits."""
    limits = np.array([_limits(column) for column in model.encoder.inputs])
    random = np.random.RandomState(0)  # its sequence is the same in every numpy
    rows = model.example_rows[np.arange(_EXTREME_ROWS) % len(model.example_rows)]
    for _ in range(_EXTREME_COLUMNS):
        columns = random.randint(len(limits), size=_EXTREME_ROWS)
        low, high = limits[columns].T
        rare = np.array([low, high, random.uniform(low, high), np.full(_EXTREME_ROWS, np.nan)])
        values = random.randint(len(rare), size=_EXTREME_ROWS).choose(rare)
        rows[np.arange(_EXTREME_ROWS), columns] = as_float32(values)
    return rows


def _limits(column: Column) -> tuple[float, float]:
    if isinstance(column, NumberColumn):
        return column.low, column.high
    return UNSEEN, len(column.labels) - 0.5  # an index is cut to a whole number


def _units(model: Model, scale: Scale) -> np.ndarray:
    """For each output, the gain and offset that put it in its target's units."""
    units = np.zeros(model.encoder.output_width, UNITS)
    columns = [column for column in model.encoder.targets for _ in range(column.width)]
    for index, column in enumerate(columns):
        exp, gain, offset, log_shift = False, scale.step[index], scale.zero[index], 0.0
        if isinstance(column, NumberColumn):
            exp, log_shift = column.scaling == "log", column.log_shift
            gain, offset = gain * column.scale, offset * column.scale + column.center
        units[index] = (exp, *as_float32(np.array([gain, offset, log_shift])))
    return units
