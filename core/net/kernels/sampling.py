"""Choosing rows, and reading their inputs and targets."""

import numpy as np

from perceptui.core.net import engine
from perceptui.core.net.kernels.compiler.language import (
    Units,
    kernel,
    lanes,
    lanes_at,
    prefetch,
    within,
)
from perceptui.core.net.kernels.compiler.vectors import Vector, splat
from perceptui.core.net.kernels.structs import PADDING, Examples, Job, Layer, Matrix, Span

MULTIPLIER, INCREMENT = np.uint64(engine.MULTIPLIER), np.uint64(engine.INCREMENT)
HALF = np.uint64(32)
# A shuffled row is seldom in the cache, so its first lines are asked for some rows early.
LOOK_AHEAD, LINES_AHEAD = 8, 4


@kernel
def next_example(job: Job) -> int:
    """Each pass over the rows starts with a Fisher-Yates shuffle."""
    order, progress = job.examples.order, job.progress
    position = progress.position
    if position == 0:
        for i in range(order.shape[1]):
            progress.random = progress.random * MULTIPLIER + INCREMENT
            j = (progress.random >> HALF) * np.uint64(i + 1) >> HALF
            order[0, i], order[0, j] = order[0, j], order[0, i]
    if position + LOOK_AHEAD < order.shape[1]:
        for line in range(LINES_AHEAD):
            prefetch(
                job.examples.all_dense, (order[0, position + LOOK_AHEAD], lanes_at(line * PADDING))
            )
    progress.position = position + 1 if position + 1 < order.shape[1] else 0
    return order[0, position]


@kernel
def load_example(job: Job, row: int, example: int) -> None:
    """Copy an example's inputs and targets into a row of the current block."""
    examples, inputs = job.examples, job.layers[0].inputs
    for units in lanes(inputs.shape[1]):
        inputs[row, units] = within(inputs.shape[1], units, examples.all_dense[example, units], 0)
    for units in lanes(examples.others.shape[1]):
        examples.others[row, units] = examples.all_others[example, units]


@kernel
def output_error(examples: Examples, layer: Layer, row: int, units: Units) -> Vector:
    targets = within(examples.targets.shape[1], units, examples.targets[row, units], 0)
    return layer.values[row, units] - targets


@kernel
def hot_sum(examples: Examples, weights: Matrix, row: int, units: Units) -> Vector:
    """A one-hot column has a single input of 1, so its product is one row of the weights."""
    sums = splat(0)
    for column in range(examples.hot.shape[1]):
        active = examples.hot[row, column]
        if active >= 0:
            sums += weights[active, units]
    return sums


@kernel
def add_to_hot_rows(
    examples: Examples, out: Matrix, inputs: Span, row: int, units: Units, addend: Vector
) -> None:
    """As `add_outer`, for those of one row's one-hot inputs that lie among `inputs`."""
    for column in range(examples.hot.shape[1]):
        active = examples.hot[row, column]
        if inputs[0] <= active < inputs[1]:
            out[active, units] += addend
