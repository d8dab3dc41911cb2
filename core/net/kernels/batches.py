"""Gradient descent on batches, as products of matrices with one row for each example."""

from perceptui.core.net.backprop import BETA_2
from perceptui.core.net.kernels.activations import activate, compute_deltas, softmax
from perceptui.core.net.kernels.compiler.language import kernel, lanes, subroutine
from perceptui.core.net.kernels.optimizers import update_parameters
from perceptui.core.net.kernels.products import dot_products, multiply, transpose
from perceptui.core.net.kernels.sampling import (
    add_to_hot_rows,
    hot_sum,
    load_example,
    next_example,
    output_error,
)
from perceptui.core.net.kernels.structs import SOFTMAX, Job


@subroutine
def forward(job: Job, rows: int) -> None:
    """Fill in each layer's sums and values, and the last one's errors."""
    for index in range(job.depth):
        layer = job.layers[index]
        inputs, weights, biases = layer.inputs, layer.weights.values, layer.biases.values
        if index > 0 or layer.narrow:
            transpose(layer.weights_transposed, weights)
        if not layer.narrow:
            multiply(layer.sums, biases, inputs, weights, rows, inputs.shape[1])
        for units in lanes(layer.sums.shape[1]):
            for row in range(rows):
                if layer.narrow:
                    sums = biases[0, units] + dot_products(inputs, layer.weights_transposed, row)
                else:
                    sums = layer.sums[row, units]
                if index == 0:
                    sums += hot_sum(job.examples, weights, row, units)
                activate(layer, row, units, sums)

    last = job.layers[job.depth - 1]
    if last.activation == SOFTMAX:
        softmax(last, rows)
    for row in range(rows):
        for units in lanes(last.errors.shape[1]):
            last.errors[row, units] = output_error(job.examples, last, row, units)


@kernel
def _backward(job: Job, rows: int) -> None:
    """Pass the errors down the layers, and add inputsᵀ @ deltas to each one's gradients."""
    for index in range(job.depth - 1, -1, -1):
        layer = job.layers[index]
        width, gradients = layer.errors.shape[1], layer.weights.gradients
        for units in lanes(width):
            bias_gradients = layer.biases.gradients[0, units]
            for row in range(rows):
                deltas = compute_deltas(layer, row, units, layer.errors[row, units])
                bias_gradients += deltas
                if index == 0:
                    add_to_hot_rows(job.examples, gradients, row, units, deltas)
            layer.biases.gradients[0, units] = bias_gradients
        inputs = layer.inputs_transposed
        multiply(gradients, gradients, inputs, layer.deltas, inputs.shape[0], rows)
        if index > 0:
            errors = job.layers[index - 1].errors
            multiply(errors, job.zeros, layer.passed_back, layer.weights_transposed, rows, width)


@subroutine
def learn_batch(job: Job, rate: float) -> None:
    update, progress = job.update, job.progress
    remaining = update.batch_size
    while remaining:
        rows = min(remaining, job.examples.targets.shape[0])
        for row in range(rows):
            load_example(job, row, next_example(job))
        forward(job, rows)
        _backward(job, rows)
        remaining -= rows

    progress.mean_correction += (1 - update.momentum) * (1 - progress.mean_correction)
    progress.square_correction += (1 - BETA_2) * (1 - progress.square_correction)
    for index in range(job.depth):
        update_parameters(job, job.layers[index].weights, rate, update.decay)
        update_parameters(job, job.layers[index].biases, rate * update.learn_biases, 0.0)
