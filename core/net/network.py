"""A network's weights, and what it computes with them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from perceptui.core.data.encoder import Inputs
from perceptui.core.errors import PerceptuiError
from perceptui.core.net.settings import Activation, OutputActivation

_VALUES_PER_BLOCK = 1 << 18  # rows go through in blocks that stay in the processor's cache


def _softmax(sums: np.ndarray) -> np.ndarray:
    powers = np.exp(sums - sums.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "linear": lambda sums: sums,
    "relu": lambda sums: np.maximum(sums, 0),
    "sigmoid": lambda sums: 0.5 + 0.5 * np.tanh(0.5 * sums),
    "softmax": _softmax,
    "tanh": np.tanh,
}


@dataclass(frozen=True, eq=False)
class Network:
    weights: tuple[np.ndarray, ...]  # float32 [to, from] for each layer
    biases: tuple[np.ndarray, ...]
    activation: Activation
    output: OutputActivation

    def __post_init__(self) -> None:
        if not self.weights or len(self.weights) != len(self.biases):
            raise PerceptuiError("Each layer needs both weights and biases.")
        width = self.weights[0].shape[-1]
        for number, (weights, biases) in enumerate(zip(self.weights, self.biases, strict=True), 1):
            if biases.ndim != 1 or weights.shape != (len(biases), width) or not weights.size:
                raise PerceptuiError(f"The weights and biases of layer {number} do not fit.")
            if not (np.isfinite(weights).all() and np.isfinite(biases).all()):
                raise PerceptuiError(f"Layer {number} holds a value that is not a finite number.")
            width = len(biases)

    @property
    def widths(self) -> tuple[int, ...]:
        """Inputs, each hidden layer, outputs."""
        return (self.weights[0].shape[1], *(len(biases) for biases in self.biases))

    @property
    def activations(self) -> tuple[OutputActivation, ...]:
        """The activation of each layer."""
        return (*[self.activation] * (len(self.weights) - 1), self.output)

    def layer_values(self, inputs: Inputs) -> list[np.ndarray]:
        """The inputs, then what each layer gives: each [row, unit]."""
        matrix = inputs.matrix()
        return [matrix, *self.values_from(matrix @ self.weights[0].T + self.biases[0])]

    def values_from(self, first_sums: np.ndarray) -> list[np.ndarray]:
        """What each layer gives, from the sums of the first."""
        first, *others = self.activations
        values = [ACTIVATIONS[first](first_sums)]
        for weights, biases, name in zip(self.weights[1:], self.biases[1:], others, strict=True):
            values.append(ACTIVATIONS[name](values[-1] @ weights.T + biases))
        return values

    def forward(self, inputs: Inputs) -> np.ndarray:
        outputs = np.empty((inputs.rows, self.widths[-1]), np.float32)
        block = max(_VALUES_PER_BLOCK // max(self.widths), 64)
        for start in range(0, inputs.rows, block):
            rows = slice(start, start + block)
            outputs[rows] = self.layer_values(inputs.take(rows))[-1]
        return outputs
