"""The memory that the kernels work in.

The kernels check no bounds. They rely on the trainer's `check_examples` for every shape and index,
and on the padding of the matrices that are allocated here.
"""

from itertools import pairwise
from math import prod

import numpy as np
from numpy.lib.array_utils import byte_bounds

from perceptui.core.cores import blocks
from perceptui.core.data.encoder import Inputs
from perceptui.core.net.kernels.compiler.processor import LANES
from perceptui.core.net.kernels.structs import ACTIVATIONS, PADDING, Examples, Layer, Parameters
from perceptui.core.net.network import Network
from perceptui.core.net.settings import Hyperparameters

BLOCK_ROWS = 128  # a larger batch goes through in blocks that stay in the processor's cache
_CACHE_LINE = 64
_WIDE_ROW = 64  # values
_SUM_OF_LANES_COST = 6  # in vector multiplications


class Buffers:
    """All the arrays of one network's training, laid out for the kernels.

    Each row of a matrix starts on a cache line and is padded to a whole number of vectors. There
    are the training rows, a `Layer` of working matrices for each layer, and `parameters`,
    whose flat arrays hold every layer's weights and then a row of its biases, all 0 at first.
    """

    def __init__(
        self,
        network: Network,
        inputs: Inputs,
        targets: np.ndarray,
        order: np.ndarray,
        settings: Hyperparameters,
    ) -> None:
        self.widths = network.widths
        block = min(BLOCK_ROWS, inputs.rows)
        self.examples = _examples(inputs, targets, order, block)
        zeros = _zeros(_round_up(max(self.widths)))
        self.zeros = np.broadcast_to(zeros, (block, len(zeros)))

        self._shapes = [(_round_up(a) + 1, _stride(b)) for a, b in pairwise(self.widths)]
        self._ends = np.cumsum([prod(shape) for shape in self._shapes])
        self.parameters = Parameters(*(_zeros(self._ends[-1]) for _ in Parameters._fields))
        fields = [self.split(flat) for flat in self.parameters]

        layers, below = [], _matrix(block, inputs.dense.shape[1])
        for index, (before, after) in enumerate(pairwise(self.widths)):
            weights, biases = zip(*(field[index] for field in fields), strict=True)
            is_last = index == len(self._shapes) - 1
            sums, values, slopes, errors, deltas = (_matrix(block, after) for _ in range(5))
            layers.append(
                Layer(
                    activation=ACTIVATIONS[network.activations[index]],
                    cross_entropy=settings.loss == "cross-entropy" and is_last,
                    narrow=before == below.shape[1] and _is_narrow(before, after),
                    weights=Parameters(*weights),
                    biases=Parameters(*map(_repeating, biases)),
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

    def split(self, flat: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """Views of each layer's weights [from, to] and biases, without the padding."""
        grids = map(np.ndarray.reshape, np.split(flat, self._ends[:-1]), self._shapes)
        return [
            (grid[:before, :after], grid[-1, :after])
            for grid, (before, after) in zip(grids, pairwise(self.widths), strict=True)
        ]

    def copy_transposed(self) -> None:
        """Refresh the transposed weights, which the kernels then keep up to date."""
        for layer in self.layers:
            np.asarray(layer.weights_transposed.base).fill(0)  # divergence spoils the padding too
            layer.weights_transposed[:] = layer.weights.values.T


def _is_narrow(inputs: int, units: int) -> bool:
    """Whether a layer has so few units that a dot product for each is the faster way to sum."""
    return units <= LANES and units * (2 * inputs // LANES + _SUM_OF_LANES_COST) < inputs


def _round_up(count: int) -> int:
    return -(-count // PADDING) * PADDING


def _stride(columns: int) -> int:
    """An odd number of cache lines, so that a column does not crowd into a few cache sets."""
    return _round_up(columns) | PADDING


def _zeros(*shape: int) -> np.ndarray:
    """A float32 array that starts on a cache line."""
    size = 4 * prod(shape)
    memory = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return memory[start : start + size].view(np.float32).reshape(shape)


def _matrix(rows: int, columns: int) -> np.ndarray:
    return _zeros(_round_up(rows), _stride(columns))[:rows, :columns]


def _repeating(row: np.ndarray) -> np.ndarray:
    """A matrix of one row, which a kernel finds at any row number."""
    return np.lib.stride_tricks.as_strided(row, (1, len(row)), (0, row.itemsize))


def _is_padded(matrix: np.ndarray) -> bool:
    """Whether it is float32, stored by row, and followed by room for a vector."""
    owner = matrix.base
    return (
        matrix.dtype == np.float32
        and matrix.flags.c_contiguous
        and isinstance(owner, np.ndarray)
        and byte_bounds(owner)[1] - byte_bounds(matrix)[1] >= _CACHE_LINE
    )


def _examples(inputs: Inputs, targets: np.ndarray, order: np.ndarray, block: int) -> Examples:
    """Each row's values lie side by side, so that fetching a shuffled row misses the cache once.

    Wide rows gain nothing by that, so they are read where they are if that can be done.
    """
    in_place = inputs.dense.shape[1] >= _WIDE_ROW and _is_padded(inputs.dense)
    dense = 0 if in_place else inputs.dense.shape[1]
    outputs, hot = targets.shape[1], inputs.hot.shape[1]
    size = inputs.rows * (dense + outputs + hot)
    table = _zeros(size + PADDING)[:size].reshape(inputs.rows, -1)
    for rows in blocks(len(table), 8 * table.shape[1], PADDING):
        table[rows, :dense] = inputs.dense[rows, :dense]
        table[rows, dense : dense + outputs] = targets[rows]
        table.view(np.int32)[rows, dense + outputs :] = inputs.hot[rows]
    others = _matrix(block, outputs + hot)
    return Examples(
        order=order[None],
        chosen=np.zeros((1, block), np.int32),
        all_dense=inputs.dense if in_place else table[:, :dense],
        all_others=table[:, dense:],
        others=others,
        targets=others[:, :outputs],
        hot=others.view(np.int32)[:, outputs:],
    )
