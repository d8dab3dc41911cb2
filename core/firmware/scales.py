"""Chooses the scale of every input and neuron, and rounds the weights to fit."""

import math
from typing import NamedTuple

import numpy as np

from perceptui.core.boards import Precision
from perceptui.core.firmware.blob import ActivationCode, Layer, neuron_type
from perceptui.core.firmware.twin.fixed import (
    FIXED_POINT,
    GAIN_ONE,
    SOFTMAX_STEP,
    TOTAL_BITS,
    FixedPoint,
)
from perceptui.core.firmware.twin.floating import LIMIT
from perceptui.core.model.familiarity import as_float32

_TOTAL_LIMIT = (1 << (TOTAL_BITS - 1)) - 1
_FINE_TOP = (1 << 23) - 3  # of a position along ramps, which the board doubles in 24 bits
# How far a hidden neuron may go past the sums seen, as a share of their range.
_HEADROOM = {8: 0.05, 16: 1.0}


class Span(NamedTuple):
    """An input that the network sees as `(x - centre) / scale`, with x from low to high."""

    low: float
    high: float
    centre: float
    scale: float
    fill: float


class Scale(NamedTuple):
    """A level, from 0 to `top`, stands for `zero + step * level`. Each array is [unit]."""

    zero: np.ndarray
    step: np.ndarray
    top: np.ndarray


class FloatLayer(NamedTuple):
    """A trained layer in float64, with the inputs and sums from which its scales are chosen."""

    weights: np.ndarray  # [neuron, input]: the dense inputs, then the blocks
    biases: np.ndarray
    activation: ActivationCode
    hidden: bool
    blocks: tuple[int, ...]  # the width of each run of weights from which a column picks
    inputs: np.ndarray  # [row, input] on ordinary rows
    means: np.ndarray  # of each input
    sums: np.ndarray  # [row, neuron] on ordinary and extreme rows
    ramps: tuple[slice, ...] = ()  # the blocks that hold summed weights, as runs of inputs


def scale_input(span: Span, precision: Precision) -> tuple[tuple[float, ...], Scale]:
    """A column's scaling record, and what its levels stand for."""
    low, high, centre = as_float32(np.array(span[:3])).tolist()
    if precision == "float":
        gain = float(as_float32(1 / span.scale))
        fill = float(np.clip((span.fill - span.centre) / span.scale, -LIMIT, LIMIT))
        lost = (centre - span.centre) / span.scale
        return (low, high, centre, gain, fill), _scale(lost, 1, 1)

    top = FIXED_POINT[precision].top
    power = _power(low, high, top)
    offset = round(math.ldexp(low, power))
    top = min(round(math.ldexp(high, power)) - offset, top)
    fill_level = min(max(round(math.ldexp(span.fill, power)) - offset, 0), top)
    step = math.ldexp(1 / span.scale, -power)
    zero = (math.ldexp(offset, -power) - span.centre) / span.scale
    return (149 - power, -offset, top, fill_level), _scale(zero, step if top else 0, top)


def scale_ramps(
    knots: np.ndarray, fill: float, precision: Precision
) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """The scaling record of a column of ramps, and their widths. It clamps at the outer knots."""
    low, high = as_float32(knots[[0, -1]]).tolist()
    marks = np.append(knots, fill).clip(low, high)
    if precision == "float":
        gain = float(as_float32(1 / max(high - low, 1e-37)))
        *places, fill = ((marks - low) * gain).tolist()
        return (low, high, low, gain, fill), tuple(as_float32(np.diff(places)).tolist())
    power = _power(low, high, _FINE_TOP)
    offset = round(math.ldexp(low, power))
    *places, fill = (round(math.ldexp(mark, power)) - offset for mark in marks)
    return (149 - power, -offset, fill), tuple(np.diff([0, *places[1:]]).tolist())


def _power(low: float, high: float, top: int) -> int:
    """Of two, by which the values from low to high come nearest to filling 0 to `top`.

    That costs the board only a shift, and keeps whole readings exact.
    """
    finest = 23 - math.frexp(max(abs(low), abs(high)))[1]  # a float has no more digits
    filling = math.frexp((top + 1) / max(high - low, 1e-40))[1] - 1
    return max(min(finest, filling, 100), -105)  # so that the exponent fits a byte


def unit_scale(precision: Precision, count: int = 1) -> Scale:
    """For values from 0 to 1."""
    top = 1 if precision == "float" else FIXED_POINT[precision].top
    return Scale(np.zeros(count), np.full(count, 1 / top), np.full(count, top))


def _scale(zero: float, step: float, top: int) -> Scale:
    return Scale(np.array([zero]), np.array([step]), np.array([top]))


def scale_layer(layer: FloatLayer, incoming: Scale, precision: Precision) -> tuple[Layer, Scale]:
    """The layer as stored, and the scale of its outputs (of its sums, if it is last and linear)."""
    dense = len(incoming.step)
    biases = layer.biases + layer.weights[:, :dense] @ incoming.zero
    one_hot = 1 if precision == "float" else FIXED_POINT[precision].one_hot_level
    steps = np.concatenate([incoming.step, np.full(sum(layer.blocks), 1 / one_hot)])
    zeros = np.concatenate([incoming.zero, np.zeros(sum(layer.blocks))])
    # From here on, the layer reads levels.
    per_level = np.where(steps == 0, np.inf, steps)
    layer = layer._replace(
        weights=layer.weights * steps,
        biases=biases,
        inputs=(layer.inputs - zeros) / per_level,
        means=(layer.means - zeros) / per_level,
    )
    if precision == "float":
        neurons = _records(precision, layer.weights.clip(-LIMIT, LIMIT), layer.blocks, 0)
        neurons["bias"] = biases.clip(-(LIMIT**2), LIMIT**2)
        return Layer(layer.activation, 0, neurons), unit_scale(precision, len(biases))
    return _fixed_layer(layer, incoming.top, precision)


def _fixed_layer(layer: FloatLayer, tops: np.ndarray, precision: Precision) -> tuple[Layer, Scale]:
    numbers, count = FIXED_POINT[precision], len(layer.biases)
    lowest, highest = (
        layer.biases + bound for bound in _input_bounds(layer, layer.weights, tops, numbers)
    )
    clipped = layer.hidden and layer.activation != ActivationCode.SIGMOID
    zero, ceiling = np.zeros(count), np.zeros(count)
    if clipped:
        zero, ceiling = _working_range(layer, lowest, highest, _HEADROOM[numbers.bits])

    # The least that one count of a neuron's total can be worth, for weights and total to fit.
    largest = np.abs(layer.weights).max(axis=1) / (numbers.weight_offset - 1)
    for block in layer.ramps:  # so must the step between two summed weights, once both are rounded
        steps = np.abs(np.diff(layer.weights[:, block])).max(axis=1)
        largest = np.maximum(largest, steps / (numbers.weight_offset - 2))
    finest = np.maximum(
        largest * 2**numbers.dropped_bits,
        np.maximum(np.abs(lowest - zero), np.abs(highest - zero)) / _TOTAL_LIMIT,
    ).clip(min=1e-100)
    products = len(tops) + len(layer.ramps)
    while True:
        step, sum_shift = _sum_step(layer, finest, (ceiling - zero) / numbers.top, numbers)
        gains = np.ceil(finest / step * GAIN_ONE).clip(1, GAIN_ONE - 1)
        total_step = np.maximum(gains * step / GAIN_ONE, finest)
        # The board rounds a sum down; half a step more makes that the nearest.
        biases = layer.biases - zero + (step / 2 if clipped else 0)
        weights, totals = _round(layer, biases, total_step, tops, numbers)
        # Rounding can push a total past its limit, and each product can lose one count more.
        bound = np.array(_input_bounds(layer, weights, tops, numbers)) / 2**numbers.dropped_bits
        overflows = np.abs(totals + bound).max(axis=0) + products > _TOTAL_LIMIT
        if not overflows.any():
            break
        finest = np.where(overflows, total_step * 1.02, finest)

    neurons = _records(precision, weights, layer.blocks, numbers.weight_offset)
    # Each block adds one stored weight, offset included.
    offsets = len(layer.blocks) * numbers.weight_offset * numbers.one_hot_level
    stored = totals.astype(np.int64) - (offsets >> numbers.dropped_bits)
    neurons["bias"] = stored[:, None] >> np.array([0, 8, 16]) & 0xFF
    neurons["gain"] = gains
    scale = unit_scale(precision, count)
    if layer.activation in (ActivationCode.LINEAR, ActivationCode.RELU):
        constant = clipped & (ceiling == zero)
        scale = Scale(zero, np.where(constant, 0, step), scale.top)
    return Layer(layer.activation, sum_shift, neurons), scale


def _input_bounds(
    layer: FloatLayer, weights: np.ndarray, tops: np.ndarray, numbers: FixedPoint
) -> tuple[np.ndarray, np.ndarray]:
    """The least and the most that any input at all can add to each neuron."""
    dense, one_hot = np.split(weights, [len(tops)], axis=1)
    least, most = dense.clip(max=0) @ tops, dense.clip(min=0) @ tops
    if layer.blocks:
        starts = np.cumsum((0, *layer.blocks[:-1]))
        selected = one_hot * numbers.one_hot_level
        least += np.minimum.reduceat(selected, starts, axis=1).clip(max=0).sum(axis=1)
        most += np.maximum.reduceat(selected, starts, axis=1).clip(min=0).sum(axis=1)
    return least, most


def _working_range(
    layer: FloatLayer, lowest: np.ndarray, highest: np.ndarray, headroom: float
) -> tuple[np.ndarray, np.ndarray]:
    """Where a hidden ReLU or linear neuron saturates, below and above."""
    least, most = layer.sums.min(axis=0), layer.sums.max(axis=0)
    room = headroom * (most - least)
    if layer.activation == ActivationCode.RELU:
        return np.zeros(len(most)), np.minimum(most.clip(min=0) + room, highest).clip(0, LIMIT)
    floor = np.maximum(least - room, lowest).clip(-LIMIT, LIMIT)
    return floor, np.minimum(most + room, highest).clip(floor, LIMIT)


def _sum_step(
    layer: FloatLayer, finest: np.ndarray, level_step: np.ndarray, numbers: FixedPoint
) -> tuple[np.ndarray, int]:
    """What one step of each neuron's sum is worth, and by how many bits the board shifts it."""
    least = finest * GAIN_ONE / (GAIN_ONE - 1)  # a gain is below 1
    if layer.activation in (ActivationCode.SIGMOID, ActivationCode.SOFTMAX):
        step = numbers.sigmoid_step if layer.activation == ActivationCode.SIGMOID else SOFTMAX_STEP
        sum_shift = min(max(math.ceil(math.log2(least.max() / step)), 0), 255)
        return np.full(len(least), math.ldexp(step, sum_shift)), sum_shift
    # The outputs share one step, so that their sums can be compared.
    return np.maximum(least, level_step if layer.hidden else least.max()), 0


def _round(
    layer: FloatLayer,
    biases: np.ndarray,
    total_step: np.ndarray,
    tops: np.ndarray,
    numbers: FixedPoint,
) -> tuple[np.ndarray, np.ndarray]:
    """Whole weights, and biases that make up for the rounding on an average row."""
    dropped = 2**numbers.dropped_bits
    exact = layer.weights * dropped / total_step[:, None]
    weights = np.rint(exact)
    lost = (exact - weights) @ layer.means.clip(0, numbers.top + 1) / dropped
    products = (layer.inputs[:, : len(tops)] > 0.5).mean(axis=0).sum() + len(layer.ramps)
    truncated = (1 - 1 / dropped) / 2 * products
    return weights, np.rint(biases / total_step + lost + truncated)


def _records(
    precision: Precision, weights: np.ndarray, blocks: tuple[int, ...], offset: int
) -> np.ndarray:
    if blocks:  # an unseen label selects this weight of zero
        weights = np.insert(weights, weights.shape[1] - sum(blocks), 0, axis=1)
    neurons = np.zeros(len(weights), neuron_type(precision, weights.shape[1]))
    neurons["weights"] = weights + offset
    return neurons
