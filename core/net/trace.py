"""One update, number by number, as `backprop` computes it."""

from typing import NamedTuple

import numpy as np

from perceptui.core.data.encoder import Inputs
from perceptui.core.errors import PerceptuiError
from perceptui.core.net import backprop
from perceptui.core.net.defaults import check_output
from perceptui.core.net.metrics import row_losses
from perceptui.core.net.network import Network
from perceptui.core.net.settings import Hyperparameters, OutputActivation
from perceptui.core.net.trainer import MAX_WEIGHT, check_examples, with_margin


class LayerTrace(NamedTuple):
    """`new_weights = weights − rate × deltas × inputs`. All else has one number for each unit."""

    activation: OutputActivation
    inputs: np.ndarray  # what the layer below gives
    sums: np.ndarray
    values: np.ndarray
    errors: np.ndarray  # output − target; below, Σ weight × delta (classic rule: weight × error)
    slopes: np.ndarray  # 1 for the outputs under cross-entropy, whose own slope cancels theirs
    deltas: np.ndarray  # errors × slopes
    weights: np.ndarray  # [to, from]
    biases: np.ndarray
    new_weights: np.ndarray
    new_biases: np.ndarray
    values_after: np.ndarray  # on the same row, with the new weights


class Trace(NamedTuple):
    """Every number of one update on one row, and the network before and after it."""

    inputs: np.ndarray
    targets: np.ndarray  # with any margin
    layers: tuple[LayerTrace, ...]
    before: Network
    after: Network
    error: float  # ½ Σ (target − output)²
    error_after: float
    outputs_after: np.ndarray
    learning_rate: float


@np.errstate(all="ignore")  # an overflow is reported below, in words
def trace_row(
    network: Network,
    inputs: Inputs,
    targets: np.ndarray,
    row: int,
    settings: Hyperparameters,
    learn_biases: bool = True,
) -> Trace:
    """One step of plain gradient descent, with the settings' rate, loss and rule."""
    if not 0 <= row < inputs.rows:
        raise PerceptuiError(f"There is no such row: choose one from 1 to {inputs.rows:,}.")
    inputs, targets = inputs.take(slice(row, row + 1)), targets[row : row + 1]
    check_output(network.output, settings.loss, network.widths[-1])
    check_examples(network, inputs, targets)
    targets = with_margin(targets, settings.target_margin, network.output == "softmax")
    matrix, targets = inputs.matrix(), targets.astype(np.float32)
    layers, loss, rule = network.layers, settings.loss, settings.rule
    passes = backprop.forward(layers, matrix)
    backs = backprop.backward(layers, passes, targets, loss, rule)

    parameters = [array.copy() for array in network.parameters]
    unused = [np.zeros_like(array) for array in parameters]  # plain descent keeps no means
    optimizer = backprop.Optimizer("sgd", parameters, unused, unused, learn_biases=learn_biases)
    rate = float(settings.learning_rate)
    optimizer.update(backprop.gradients(layers, matrix, targets, loss, rule), rate)
    if not all((np.abs(array) < MAX_WEIGHT).all() for array in parameters):
        raise PerceptuiError("This one step makes the weights diverge. Lower the learning rate.")
    after = network.with_parameters(parameters)
    values_after = after.layer_values(inputs)[1:]

    traces = tuple(
        LayerTrace(
            activation=activation,
            inputs=passes[index].inputs[0],
            sums=passes[index].sums[0],
            values=passes[index].values[0],
            errors=backs[index].errors[0],
            slopes=backs[index].slopes[0],
            deltas=backs[index].deltas[0],
            weights=network.weights[index],
            biases=network.biases[index],
            new_weights=after.weights[index],
            new_biases=after.biases[index],
            values_after=values_after[index][0],
        )
        for index, activation in enumerate(network.activations)
    )
    outputs = np.concatenate([passes[-1].values, values_after[-1]])
    error, error_after = row_losses(outputs, targets).tolist()
    return Trace(
        matrix[0], targets[0], traces, network, after, error, error_after, outputs[1], rate
    )
