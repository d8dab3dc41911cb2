"""Backpropagation in plain numpy: the whole algorithm, and the place to start reading.

One update has three parts. `forward` computes each layer's values from those of the layer below.
`backward` carries the error down the layers, which gives the gradient of every weight and bias.
`Optimizer.update` moves each of them a little way against its gradient.

Inputs, sums, values, errors and deltas are matrices [row, unit], with one row for each example.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

BETA_2 = 0.999  # the share of its mean square that Adam keeps at each update
EPSILON = 1e-8  # keeps Adam from dividing by 0
FLOOR = 1e-16  # keeps an idle weight's running means from fading into slow, denormal numbers


@dataclass(frozen=True)
class ActivationFunction:
    """What a unit makes of its sum, and the derivative of that, written in terms of the result."""

    value: Callable[[np.ndarray], np.ndarray]
    slope: Callable[[np.ndarray], np.ndarray]

    def __call__(self, sums: np.ndarray) -> np.ndarray:
        return self.value(sums)


def sigmoid(sums: np.ndarray) -> np.ndarray:
    """1 / (1 + exp(−sum)), in a form that cannot overflow."""
    return 0.5 + 0.5 * np.tanh(0.5 * sums)


def softmax(sums: np.ndarray) -> np.ndarray:
    """Each unit's share of exp(sum). Taking away the largest sum first changes no share."""
    powers = np.exp(sums - sums.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


ACTIVATIONS = {
    "linear": ActivationFunction(lambda z: z, np.ones_like),
    "relu": ActivationFunction(lambda z: np.maximum(z, 0), lambda a: (a > 0).astype(a.dtype)),
    "sigmoid": ActivationFunction(sigmoid, lambda a: a * (1 - a)),
    "tanh": ActivationFunction(np.tanh, lambda a: 1 - a * a),
    # Softmax always learns by cross-entropy, which cancels its slope: see `backward`.
    "softmax": ActivationFunction(softmax, np.ones_like),
}


class Layer(NamedTuple):
    weights: np.ndarray  # [to, from]
    biases: np.ndarray  # [to]
    activation: str


class Forward(NamedTuple):
    """One layer's part of the forward pass."""

    inputs: np.ndarray
    sums: np.ndarray
    values: np.ndarray


class Backward(NamedTuple):
    """One layer's part of the backward pass."""

    errors: np.ndarray
    slopes: np.ndarray
    deltas: np.ndarray  # the derivative of the loss with respect to each unit's sum


def forward(layers: Sequence[Layer], inputs: np.ndarray) -> list[Forward]:
    """Each unit adds its weighted inputs to its bias, and applies its activation to the sum."""
    passes = []
    for weights, biases, activation in layers:
        sums = inputs @ weights.T + biases
        values = ACTIVATIONS[activation](sums)
        passes.append(Forward(inputs, sums, values))
        inputs = values
    return passes


def backward(
    layers: Sequence[Layer], passes: Sequence[Forward], targets: np.ndarray, loss: str, rule: str
) -> list[Backward]:
    """Apply the chain rule, from the outputs down to the first layer.

    The "squared" loss is ½ Σ (output − target)², whose derivative is output − target. That of
    "cross-entropy" is the same divided by the output's slope, so there the slope cancels out.

    The "textbook" rule hands each layer's deltas down, which gives the true gradient. The
    "classic" rule hands its errors down, without the slopes.
    """
    results = []
    errors = passes[-1].values - targets
    for index in reversed(range(len(layers))):
        weights, _, activation = layers[index]
        if loss == "cross-entropy" and index == len(layers) - 1:
            slopes = np.ones_like(errors)
        else:
            slopes = ACTIVATIONS[activation].slope(passes[index].values)
        deltas = errors * slopes
        results.append(Backward(errors, slopes, deltas))
        if index > 0:
            errors = (errors if rule == "classic" else deltas) @ weights
    return results[::-1]


def gradients(
    layers: Sequence[Layer], inputs: np.ndarray, targets: np.ndarray, loss: str, rule: str
) -> list[np.ndarray]:
    """The gradients of the rows' summed loss: for each layer, of its weights and of its biases.

    A weight's gradient is its unit's delta times its input. A bias has an input of 1.
    """
    passes = forward(layers, inputs)
    results = []
    for ahead, back in zip(passes, backward(layers, passes, targets, loss, rule), strict=True):
        results += [back.deltas.T @ ahead.inputs, back.deltas.sum(axis=0)]
    return results


@dataclass
class Optimizer:
    """Gradient descent: plain ("sgd"), with "momentum", or by Adam's rule ("adamw").

    Each list holds one array for each layer's weights and one for its biases, as `gradients` does.
    The parameters and their running means are changed in place.
    """

    method: str
    parameters: Sequence[np.ndarray]
    means: Sequence[np.ndarray]  # of the gradients; they start at 0
    squares: Sequence[np.ndarray]  # Adam's running means of the gradients' squares
    momentum: float = 0.0  # also Adam's β₁
    weight_decay: float = 0.0
    learn_biases: bool = True
    # Running means that start at 0 are too small at first. Adam divides them by these.
    mean_correction: float = 0.0  # 1 − β₁ᵗ after t updates
    square_correction: float = 0.0  # 1 − β₂ᵗ

    def update(self, gradients: Sequence[np.ndarray], rate: float) -> None:
        """Take one step, given the gradients of a batch's mean loss."""
        self.mean_correction += (1 - self.momentum) * (1 - self.mean_correction)
        self.square_correction += (1 - BETA_2) * (1 - self.square_correction)
        for parameter, gradient, mean, square in zip(
            self.parameters, gradients, self.means, self.squares, strict=True
        ):
            is_bias = parameter.ndim == 1
            if self.weight_decay and not is_bias:
                parameter *= 1 - rate * self.weight_decay
            if self.learn_biases or not is_bias:
                parameter -= rate * self._direction(gradient, mean, square)

    def _direction(self, gradient: np.ndarray, mean: np.ndarray, square: np.ndarray) -> np.ndarray:
        if self.method == "sgd":
            return gradient
        gradient = gradient + FLOOR
        if self.method == "momentum":
            mean[:] = self.momentum * mean + gradient
            return mean
        mean[:] = self.momentum * mean + (1 - self.momentum) * gradient
        square[:] = BETA_2 * square + (1 - BETA_2) * gradient * gradient
        return mean / self.mean_correction / (np.sqrt(square / self.square_correction) + EPSILON)
