"""What the kernels are given: named tuples of numbers and matrices, packed as C structs."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from perceptui.core.net.engine import UpdateSettings

PADDING = 16  # rows of a matrix have room for a whole number of the widest vectors

LINEAR, RELU, SIGMOID, TANH, SOFTMAX = range(5)
ACTIVATIONS = {"linear": LINEAR, "relu": RELU, "sigmoid": SIGMOID, "tanh": TANH, "softmax": SOFTMAX}
SGD, MOMENTUM, ADAMW = range(3)
OPTIMIZERS = {"sgd": SGD, "momentum": MOMENTUM, "adamw": ADAMW}
FORWARD, PROPAGATE, ACCUMULATE, UPDATE = range(4)  # the stages of `batches.run_part`
# The rows of `Job.signals`: the round that threads are working on, its stage and its rows of
# examples, how many parts it has and how many are done, then the last round that claimed each part.
ROUND, STAGE, ROWS, PARTS, DONE, CLAIMS = range(6)

Matrix = NDArray[np.float32]
Indices = NDArray[np.int32]
Span = tuple[int, int]  # of rows: the first, and the one after the last
Progress = np.recarray  # one record of `engine.PROGRESS`


class Parameters(NamedTuple):
    """Weights [from, to] or biases [1, to], and what the optimizer keeps for each."""

    values: Matrix
    gradients: Matrix
    means: Matrix
    squares: Matrix


class Layer(NamedTuple):
    activation: int
    cross_entropy: int  # true of the last layer alone
    narrow: int  # too few units to fill a vector, so its sums run along its inputs instead
    weights: Parameters
    biases: Parameters
    weights_transposed: Matrix  # a copy, so that the backward pass reads along rows too
    # The rest are [row, unit], for the current block of rows.
    inputs: Matrix
    inputs_transposed: Matrix  # a view
    sums: Matrix
    values: Matrix
    slopes: Matrix
    errors: Matrix
    deltas: Matrix
    passed_back: Matrix  # the deltas; under the classic rule, the errors
    steps: Matrix  # −rate × deltas, when learning row by row


class Examples(NamedTuple):
    """The training rows, in two views of one table, and the current block of them."""

    order: Indices  # [1, position]: the rows of one pass
    chosen: Indices  # [1, row]: the rows of the current block
    all_dense: Matrix
    all_others: Matrix  # a row's targets, then the bits of its one-hot indices
    others: Matrix
    targets: Matrix  # a view of `others`
    hot: Indices  # another: for each one-hot column, the input that is 1, or -1


class Job(NamedTuple):
    """Everything that one call of the kernels reads and writes."""

    progress: Progress
    examples: Examples
    method: int  # of the optimizer
    update: UpdateSettings
    row_by_row: int  # plain descent on one row needs no gradient to be stored
    zeros: Matrix  # of any shape
    signals: Indices  # between the threads that share a step
    depth: int
    layers: tuple[Layer, ...]  # last, as its size varies


def pack(job: Job) -> bytes:
    """Eight bytes for each field, and five fields for a matrix. The arrays are not copied."""
    return b"".join(_words(job))


def _words(value: object) -> Iterator[bytes]:
    if isinstance(value, tuple):
        for field in value:
            yield from _words(field)
    elif isinstance(value, np.recarray):
        yield struct.pack("Q", value.ctypes.data)
    elif isinstance(value, np.ndarray):
        steps = [stride // value.itemsize for stride in value.strides]
        yield struct.pack("Q4q", value.ctypes.data, *value.shape, *steps)
    else:
        yield struct.pack("d" if isinstance(value, float) else "q", value)
