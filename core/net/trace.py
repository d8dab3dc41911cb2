"""One update, number by number, read from the kernels' own buffers."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from perceptui.core.data.encoder import Inputs
from perceptui.core.errors import PerceptuiError
from perceptui.core.net.metrics import row_losses
from perceptui.core.net.network import Network
from perceptui.core.net.settings import Hyperparameters, OutputActivation
from perceptui.core.net.trainer import Trainer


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
    inputs: np.ndarray
    targets: np.ndarray  # with any margin
    layers: tuple[LayerTrace, ...]
    before: Network
    after: Network
    error: float  # ½ Σ (target − output)²
    error_after: float
    outputs_after: np.ndarray
    learning_rate: float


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
    plain = replace(
        settings,
        optimizer="sgd",
        schedule="constant",
        batch_size=1,
        weight_decay=0.0,
        iterations=2,
        target_error=0.0,
    )
    only = slice(row, row + 1)
    trainer = Trainer(
        network, inputs.take(only), targets[only], plain, 0, learn_biases=learn_biases
    )
    rate, buffers = trainer.learning_rate, trainer.buffers.layers

    def read(name: str) -> list[np.ndarray]:
        return [getattr(layer, name)[0].copy() for layer in buffers]

    trainer.advance(1)
    if trainer.diverged:
        raise PerceptuiError("This one step makes the weights diverge. Lower the learning rate.")
    sums, values, errors, slopes, deltas = map(
        read, ("sums", "values", "errors", "slopes", "deltas")
    )
    after = trainer.network()
    trainer.advance(1)  # its forward pass shows what the first step did
    values_after = read("values")

    row_inputs, aims = inputs.take(only).matrix()[0], trainer.buffers.examples.targets
    layers = map(
        LayerTrace,
        network.activations,
        [row_inputs, *values],
        sums,
        values,
        errors,
        slopes,
        deltas,
        network.weights,
        network.biases,
        after.weights,
        after.biases,
        values_after,
    )
    error, error_after = row_losses(np.stack([values[-1], values_after[-1]]), aims).tolist()
    return Trace(
        row_inputs,
        aims[0],
        tuple(layers),
        network,
        after,
        error,
        error_after,
        values_after[-1],
        rate,
    )
