"""The memory that the kernels work in.

The kernels check no bounds, so every shape and index is checked here, and every matrix that they
see is allocated here, with the padding that they rely on.
"""

from itertools import pairwise
from math import prod

import numpy as np

from perceptui.core.data.encoder import UNSEEN, Inputs
from perceptui.core.errors import PerceptuiError
from perceptui.core.net.defaults import check_size
from perceptui.core.net.kernels.structs import ACTIVATIONS, PADDING, Examples, Layer, Parameters
from perceptui.core.net.network import Network
from perceptui.core.net.settings import Hyperparameters

BLOCK_ROWS = 128  # a larger batch goes through in blocks that stay in the processor's cache
_CACHE_LINE = 64
_SUM_OF_LANES_COST = 6  # in vector multiplications


class Buffers:
    """`repeats` says how often each row comes up in a pass."""

    def __init__(
        self,
        network: Network,
        inputs: Inputs,
        targets: np.ndarray,
        repeats: np.ndarray | int,
        settings: Hyperparameters,
    ) -> None:
        check_size(network.widths)
        _check_examples(network, inputs, targets)
        self.widths = network.widths
        self.activation, self.output = network.activation, network.output
        block = min(BLOCK_ROWS, inputs.rows)
        self.examples = _examples(inputs, targets, repeats, block)
        zeros = _zeros(_round_up(max(self.widths)))
        self.zeros = np.broadcast_to(zeros, (block, len(zeros)))

        # Each field of `parameters` is flat: every layer's weights, then a row of its biases.
        shapes = [(_round_up(a) + 1, _stride(b)) for a, b in pairwise(self.widths)]
        ends = np.cumsum([prod(shape) for shape in shapes])
        self.parameters = Parameters(*(_zeros(ends[-1]) for _ in Parameters._fields))

        layers, below = [], _matrix(block, inputs.dense.shape[1])
        for index, (before, after) in enumerate(pairwise(self.widths)):
            span = slice(ends[index] - prod(shapes[index]), ends[index])
            grids = [flat[span].reshape(shapes[index]) for flat in self.parameters]
            sums, values, slopes, errors, deltas = (_matrix(block, after) for _ in range(5))
            layers.append(
                Layer(
                    activation=ACTIVATIONS[network.activations[index]],
                    cross_entropy=settings.loss == "cross-entropy" and index == len(shapes) - 1,
                    narrow=before == below.shape[1] and _is_narrow(before, after),
                    weights=Parameters(*(grid[:before, :after] for grid in grids)),
                    biases=Parameters(*(_repeating(grid[-1, :after]) for grid in grids)),
                    weights_transposed=_matrix(after, before),
                    inputs=below,
                    inputs_transposed=below.T,
                    sums=sums,
                    values=values,
                    slopes=slopes,
                    errors=errors,
                    deltas=deltas,
                    passed_back=errors if settings.rule == "classic" else deltas,
                    steps=_matrix(1, after),
                )
            )
            below = values
        self.layers = tuple(layers)
        self.set_network(network)

    def network(self) -> Network:
        return Network(
            tuple(layer.weights.values.T.copy() for layer in self.layers),
            tuple(layer.biases.values[0].copy() for layer in self.layers),
            self.activation,
            self.output,
        )

    def set_network(self, network: Network) -> None:
        wanted = (self.widths, self.activation, self.output)
        if (network.widths, network.activation, network.output) != wanted:
            raise PerceptuiError("These weights are for another network. Start a new run.")
        for layer, weights, biases in zip(
            self.layers, network.weights, network.biases, strict=True
        ):
            layer.weights.values[:] = weights.T
            layer.biases.values[0] = biases

    def copy_transposed(self) -> None:
        """Learning row by row keeps these copies up to date, but must start from true ones."""
        for layer in self.layers:
            np.asarray(layer.weights_transposed.base).fill(0)  # divergence spoils the padding too
            layer.weights_transposed[:] = layer.weights.values.T


def _check_examples(network: Network, inputs: Inputs, targets: np.ndarray) -> None:
    width, outputs = network.widths[0], network.widths[-1]
    dense, hot, rows = inputs.dense, inputs.hot, inputs.rows
    if not 0 < rows < 2**30:
        raise PerceptuiError(f"Cannot train on {rows:,} rows.")
    if not (
        dense.ndim == hot.ndim == 2
        and inputs.width == width
        and len(hot) == rows
        and dense.shape[1] <= width
        and targets.shape == (rows, outputs)
        and hot.min(initial=UNSEEN) >= UNSEEN
        and hot.max(initial=UNSEEN) < width
    ):
        raise PerceptuiError(
            f"The data does not fit a network of {width} inputs and {outputs} outputs."
        )
    if not (np.isfinite(dense).all() and np.isfinite(targets).all()):
        raise PerceptuiError("The training rows hold a value that is not a finite number.")


def _is_narrow(inputs: int, units: int) -> bool:
    """Whether a dot product for each unit, at two loads a step, beats a vector for each input."""
    from perceptui.core.net.kernels.compiler.processor import LANES

    return units <= LANES and units * (2 * inputs // LANES + _SUM_OF_LANES_COST) < inputs


def _round_up(count: int) -> int:
    return -(-count // PADDING) * PADDING


def _stride(columns: int) -> int:
    """An odd number of cache lines, so that a column does not crowd into a few cache sets."""
    return _round_up(columns) | PADDING


def _zeros(*shape: int) -> np.ndarray:
    """Starting on a cache line."""
    size = 4 * prod(shape)
    memory = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return memory[start : start + size].view(np.float32).reshape(shape)


def _matrix(rows: int, columns: int) -> np.ndarray:
    return _zeros(_round_up(rows), _stride(columns))[:rows, :columns]


def _repeating(row: np.ndarray) -> np.ndarray:
    """A matrix of one row, which a kernel finds at any row number."""
    return np.lib.stride_tricks.as_strided(row, (1, len(row)), (0, row.itemsize))


def _examples(
    inputs: Inputs, targets: np.ndarray, repeats: np.ndarray | int, block: int
) -> Examples:
    """Each row's values lie side by side, so that fetching a shuffled row misses the cache once."""
    dense, outputs, hot = inputs.dense.shape[1], targets.shape[1], inputs.hot.shape[1]
    size = inputs.rows * (dense + outputs + hot)
    table = _zeros(size + PADDING)[:size].reshape(inputs.rows, -1)
    table[:, :dense] = inputs.dense
    table[:, dense : dense + outputs] = targets
    table.view(np.int32)[:, dense + outputs :] = inputs.hot
    others = _matrix(block, outputs + hot)
    return Examples(
        order=np.arange(inputs.rows, dtype=np.int32).repeat(repeats)[None],
        all_dense=table[:, :dense],
        all_others=table[:, dense:],
        others=others,
        targets=others[:, :outputs],
        hot=others.view(np.int32)[:, outputs:],
    )
