"""What a unit does with its sum on the way forward, and with its error on the way back."""

from math import inf, log

from perceptui.core.net.kernels.compiler.language import Units, kernel, lanes, subroutine, within
from perceptui.core.net.kernels.compiler.vectors import (
    Vector,
    as_exponent,
    is_positive,
    largest,
    maximum,
    minimum,
    splat,
    total,
)
from perceptui.core.net.kernels.structs import RELU, SIGMOID, TANH, Layer, Span

LN_2 = log(2)
ROUNDER = 1.5 * 2**23  # adding this leaves a float32 no room for a fraction
EXP_LIMIT = 25.0  # smaller outputs would only breed slow, denormal numbers


@kernel
def exp(x: Vector) -> Vector:
    """eˣ = 2ⁿ eʳ, where r is small enough for a short Taylor series."""
    x = minimum(EXP_LIMIT, maximum(-EXP_LIMIT, x))
    rounded = x * (1 / LN_2) + ROUNDER
    r = x - (rounded - ROUNDER) * LN_2
    r2 = r * r
    low_terms = (1 + r) + r2 * (1 / 2 + r * (1 / 6))
    high_terms = (1 / 24 + r * (1 / 120)) + r2 * (1 / 720)
    return (low_terms + r2 * r2 * high_terms) * as_exponent(rounded)


@subroutine
def softmax(layer: Layer, rows: Span) -> None:
    sums, values, width = layer.sums, layer.values, layer.sums.shape[1]
    for row in range(rows[0], rows[1]):
        peak = splat(-inf)
        for units in lanes(width):
            peak = maximum(peak, within(width, units, sums[row, units], -inf))
        peak, powers = largest(peak), splat(0)
        for units in lanes(width):
            values[row, units] = power = within(width, units, exp(sums[row, units] - peak), 0)
            powers += power
        share = 1 / total(powers)
        for units in lanes(width):
            values[row, units] = values[row, units] * share


@kernel
def activate(layer: Layer, row: int, units: Units, sums: Vector) -> None:
    """Store the units' sums, values and slopes. Softmax needs the whole row, so it comes later."""
    if layer.activation == SIGMOID:
        power = exp(sums)
        values = power / (power + 1)
        slopes = values * (1 - values)
    elif layer.activation == RELU:
        values, slopes = maximum(0, sums), is_positive(sums)
    elif layer.activation == TANH:
        power = exp(sums + sums)
        values = (power - 1) / (power + 1)
        slopes = 1 - values * values
    else:
        values, slopes = sums, splat(1)
    layer.sums[row, units] = sums
    layer.values[row, units] = within(layer.values.shape[1], units, values, 0)
    # The slope of cross-entropy cancels that of the output units.
    layer.slopes[row, units] = splat(1) if layer.cross_entropy else slopes


@kernel
def compute_deltas(layer: Layer, row: int, units: Units, errors: Vector) -> Vector:
    """Store and return the deltas: the derivative of the loss with respect to each unit's sum."""
    deltas = errors * layer.slopes[row, units]
    layer.errors[row, units] = errors
    layer.deltas[row, units] = deltas
    return deltas
