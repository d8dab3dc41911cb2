"""Gradient descent on batches, as products of matrices with one row for each example.

A step has two halves that threads can share. Going forward and back, each example is independent
of the others. In summing the gradients and changing the weights, each row of the weights is.
"""

from perceptui.core.net.kernels.activations import activate, compute_deltas, softmax
from perceptui.core.net.kernels.compiler.language import kernel, lanes, subroutine
from perceptui.core.net.kernels.compiler.vectors import splat
from perceptui.core.net.kernels.optimizers import current_rate, update_parameters
from perceptui.core.net.kernels.products import dot_products, multiply, transpose
from perceptui.core.net.kernels.sampling import add_to_hot_rows, hot_sum, load_example, output_error
from perceptui.core.net.kernels.structs import PADDING, PROPAGATE, SOFTMAX, UPDATE, Job, Span


@kernel
def _forward(job: Job, rows: Span) -> None:
    """Fill in each layer's sums and values, and the last one's errors."""
    examples, (first, last) = job.examples, rows
    for row in range(first, last):
        load_example(job, row, examples.chosen[0, row])
    for index in range(job.depth):
        layer = job.layers[index]
        inputs, weights, biases = layer.inputs, layer.weights.values, layer.biases.values
        if not layer.narrow:
            multiply(layer.sums, biases, inputs, weights, rows, inputs.shape[1])
        for units in lanes(layer.sums.shape[1]):
            for row in range(first, last):
                if layer.narrow:
                    sums = biases[0, units] + dot_products(inputs, layer.weights_transposed, row)
                else:
                    sums = layer.sums[row, units]
                if index == 0:
                    sums += hot_sum(examples, weights, row, units)
                activate(layer, row, units, sums)

    output = job.layers[job.depth - 1]
    if output.activation == SOFTMAX:
        softmax(output, rows)
    for row in range(first, last):
        for units in lanes(output.errors.shape[1]):
            output.errors[row, units] = output_error(examples, output, row, units)


@kernel
def _backward(job: Job, rows: Span) -> None:
    """Pass the errors down the layers, and fill in each one's deltas."""
    for index in range(job.depth - 1, -1, -1):
        layer = job.layers[index]
        width = layer.errors.shape[1]
        for units in lanes(width):
            for row in range(rows[0], rows[1]):
                compute_deltas(layer, row, units, layer.errors[row, units])
        if index > 0:
            errors = job.layers[index - 1].errors
            multiply(errors, job.zeros, layer.passed_back, layer.weights_transposed, rows, width)


@kernel
def _add_gradients(job: Job, index: int, inputs: Span, rows: int) -> None:
    """Add inputsᵀ @ deltas to the gradients of some inputs' weights. The first bring the biases."""
    layer = job.layers[index]
    gradients, dense = layer.weights.gradients, layer.inputs_transposed
    for units in lanes(layer.deltas.shape[1]):
        sums = layer.biases.gradients[0, units] if inputs[0] == 0 else splat(0)
        for row in range(rows):
            deltas = layer.deltas[row, units]
            sums += deltas
            if index == 0:
                add_to_hot_rows(job.examples, gradients, inputs, row, units, deltas)
        if inputs[0] == 0:
            layer.biases.gradients[0, units] = sums
    span = min(inputs[0], dense.shape[0]), min(inputs[1], dense.shape[0])
    multiply(gradients, gradients, dense, layer.deltas, span, rows)


@kernel
def _update(job: Job, index: int, inputs: Span) -> None:
    layer, update, rate = job.layers[index], job.update, current_rate(job)
    update_parameters(job, layer.weights, inputs, rate, update.decay)
    if inputs[0] == 0:
        update_parameters(job, layer.biases, (0, 1), rate * update.learn_biases, 0.0)
    if index > 0 or layer.narrow:
        transpose(layer.weights_transposed, layer.weights.values, inputs)


@kernel
def _share(count: int, part: int, parts: int) -> Span:
    """One part of so many rows. Parts meet between tiles, so a row is summed as if in one part."""
    if parts == 1:
        return 0, count
    tiles = (count + PADDING - 1) // PADDING
    first, last = tiles * part // parts, tiles * (part + 1) // parts
    return first * PADDING, min(last * PADDING, count)


@subroutine
def run_part(job: Job, stage: int, rows: int, part: int, parts: int) -> None:
    """One part of a stage, on a block of so many rows.

    PROPAGATE goes FORWARD and back. UPDATE does as ACCUMULATE does, and then changes the weights.
    """
    if stage <= PROPAGATE:
        examples = _share(rows, part, parts)
        _forward(job, examples)
        if stage == PROPAGATE:
            _backward(job, examples)
        return
    for index in range(job.depth):
        inputs = _share(job.layers[index].weights.values.shape[0], part, parts)
        if inputs[0] < inputs[1]:
            _add_gradients(job, index, inputs, rows)
            if stage == UPDATE:
                _update(job, index, inputs)
