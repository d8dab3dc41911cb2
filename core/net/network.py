"""A network's weights, and what it computes with them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from perceptui.core.cores import SMALL_PRODUCT, blocks, for_each, in_pieces, one_blas_thread
from perceptui.core.data.encoder import Inputs
from perceptui.core.errors import PerceptuiError
from perceptui.core.net.backprop import ACTIVATIONS, Layer, forward
from perceptui.core.net.settings import Activation, OutputActivation


def row_blocks(rows: int, widths: Sequence[int]) -> list[slice]:
    """Divide the rows into blocks, so that a network of these widths takes bounded memory."""
    return blocks(rows, max(widths) // 2, fewest=64)


@dataclass(frozen=True, eq=False)
class Network:
    """A stack of fully connected layers, as it stands at one moment of training.

    It reads encoded inputs and gives raw outputs, and knows nothing of columns or labels: a `Model`
    adds those. It never changes; training makes new ones. Its arithmetic is that of `backprop`.
    """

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

    @cached_property
    def widths(self) -> tuple[int, ...]:
        """Inputs, each hidden layer, outputs."""
        return (self.weights[0].shape[1], *(len(biases) for biases in self.biases))

    @property
    def activations(self) -> tuple[OutputActivation, ...]:
        """The activation of each layer."""
        return (*[self.activation] * (len(self.weights) - 1), self.output)

    @cached_property
    def layers(self) -> tuple[Layer, ...]:
        return tuple(map(Layer, self.weights, self.biases, self.activations))

    @property
    def parameters(self) -> list[np.ndarray]:
        """Each layer's weights, then its biases."""
        return [array for pair in zip(self.weights, self.biases, strict=True) for array in pair]

    def with_parameters(self, parameters: Sequence[np.ndarray]) -> "Network":
        """A network with the same activations, and copies of these weights and biases."""
        copies = tuple(array.copy() for array in parameters)
        return Network(copies[::2], copies[1::2], self.activation, self.output)

    def layer_values(self, inputs: Inputs) -> list[np.ndarray]:
        """The inputs, then what each layer gives: each [row, unit]."""
        matrix = inputs.matrix()
        return [matrix, *(layer.values for layer in forward(self.layers, matrix))]

    def values_from(self, first_sums: np.ndarray) -> list[np.ndarray]:
        """What each layer gives, from the sums of the first."""
        first, *others = self.layers
        values = ACTIVATIONS[first.activation](first_sums)
        return [values, *(layer.values for layer in forward(others, values))]

    def forward(self, inputs: Inputs) -> np.ndarray:
        """The outputs [row, unit]."""
        if inputs.rows * self._largest_layer <= SMALL_PRODUCT:
            return self._outputs(inputs).T
        parts = row_blocks(inputs.rows, self.widths)
        with one_blas_thread():
            return np.hstack(for_each(lambda rows: self._outputs(inputs.take(rows)), parts)).T

    def _outputs(self, inputs: Inputs) -> np.ndarray:
        """`backprop.forward` arranged for speed.

        Values are [piece, unit, row], and a last unit of ones brings in the biases.
        """
        matrix, (first, *others) = inputs.matrix().T, self._affine
        if len(matrix) < len(first):  # then a copy costs less than adding the biases
            sums = _next_sums(first, in_pieces(matrix, self._largest_layer))
        else:
            sums = first[:, :-1] @ matrix
            sums += first[:, -1:]
            sums = in_pieces(sums, self._largest_layer)
        for weights in others:
            if self.activation == "relu":  # numpy is slow to compare with a lone 0
                np.maximum(sums, np.zeros(sums.shape[1:], np.float32), out=sums)
            else:
                sums[:, :-1] = ACTIVATIONS[self.activation](sums[:, :-1])
            sums = _next_sums(weights, sums)
        sums = sums[:, :-1].swapaxes(0, 1).reshape(self.widths[-1], -1)[:, : inputs.rows]
        return ACTIVATIONS[self.output](sums.T).T

    @cached_property
    def _largest_layer(self) -> int:
        return max(weights.size for weights in self.weights)

    @cached_property
    def _affine(self) -> list[np.ndarray]:
        """Each layer's weights, with its biases as a last column."""
        return [np.column_stack(pair) for pair in zip(self.weights, self.biases, strict=True)]


def _next_sums(weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    pieces, _, length = values.shape
    sums = np.empty((pieces, len(weights) + 1, length), np.float32)
    np.matmul(weights, values, out=sums[:, :-1])
    sums[:, -1] = 1
    return sums
