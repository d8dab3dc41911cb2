"""Plain gradient descent on one row at a time, with no gradient to store.

A narrow layer updates only the transposed copy of its weights, until `copy_weights_back`.
"""

from perceptui.core.net.kernels.activations import activate, compute_deltas, softmax
from perceptui.core.net.kernels.compiler.language import Units, kernel, lanes, prefetch
from perceptui.core.net.kernels.compiler.vectors import Vector, splat
from perceptui.core.net.kernels.products import add_outer, dot_products, transpose, weighted_sum
from perceptui.core.net.kernels.sampling import (
    add_to_hot_rows,
    hot_sum,
    load_example,
    next_example,
    output_error,
)
from perceptui.core.net.kernels.structs import SOFTMAX, Job, Layer


@kernel
def _pass_back(layer: Layer, units: Units) -> Vector:
    """The errors of some of a layer's inputs. Each transposed weight is used, then updated."""
    weights, inputs = layer.weights_transposed, layer.inputs[0, units]
    errors, other_half = splat(0), splat(0)  # two sums take turns, so that neither waits
    for i in range(weights.shape[0]):
        old = weights[i, units]
        errors, other_half = other_half + layer.passed_back[0, i] * old, errors
        weights[i, units] = old + layer.steps[0, i] * inputs
    return errors + other_half


@kernel
def learn_row(job: Job, rate: float) -> None:
    examples, last = job.examples, job.depth - 1
    load_example(job, 0, next_example(job))

    # Forward: each layer's sums and values.
    for index in range(job.depth):
        layer = job.layers[index]
        inputs, weights = layer.inputs, layer.weights.values
        for units in lanes(layer.sums.shape[1]):
            sums = layer.biases.values[0, units]
            if layer.narrow:
                sums += dot_products(inputs, layer.weights_transposed, 0)
            else:
                sums = weighted_sum(sums, inputs, weights, 0, units, inputs.shape[1])
            if index == 0 and examples.hot.shape[1]:
                sums += hot_sum(examples, weights, 0, units)
            activate(layer, 0, units, sums)
    if job.layers[last].activation == SOFTMAX:
        softmax(job.layers[last], (0, 1))

    # Backward: errors, deltas, and weights −= rate × inputs × deltas.
    for index in range(last, -1, -1):
        layer = job.layers[index]
        for units in lanes(layer.errors.shape[1]):
            if index == last:
                errors = output_error(examples, layer, 0, units)
            else:
                errors = _pass_back(job.layers[index + 1], units)
            steps = -rate * compute_deltas(layer, 0, units, errors)
            layer.steps[0, units] = steps
            if job.update.learn_biases:
                layer.biases.values[0, units] += steps
            if not layer.narrow:
                add_outer(layer.weights.values, layer.inputs, units, steps)
            if index == 0:
                weights = layer.weights.values
                add_to_hot_rows(examples, weights, (0, weights.shape[0]), 0, units, steps)

    first = job.layers[0]
    if first.narrow:
        # With so little to do for each input, the wait for memory is worth overlapping.
        upcoming = examples.order[0, job.progress.position]
        for units in lanes(first.inputs.shape[1]):
            prefetch(examples.all_dense, (upcoming, units))
            add_outer(first.weights_transposed, first.steps, units, first.inputs[0, units])


@kernel
def copy_weights_back(job: Job) -> None:
    for index in range(job.depth):
        layer = job.layers[index]
        if job.row_by_row and layer.narrow:
            transposed = layer.weights_transposed
            transpose(layer.weights.values, transposed, (0, transposed.shape[0]))
