"""Arranges the first layer for a board, where some columns pick a weight instead of multiplying.

A one-hot column picks its label's weight. A column of ramps has a weight for each knot: the sum
that its ramps give there. Between two knots only one ramp moves, so the board picks the weight of
the knot below and goes part of the way to the next, however many ramps there are.
"""

import numpy as np

from perceptui.core.data.encoder import Encoder, NumberColumn, is_one_hot
from perceptui.core.firmware.scales import FloatLayer


def corners(column: NumberColumn) -> np.ndarray:
    """The knots as a board has them: the outer two are where their ramps stop."""
    first, last = column.ramp_limits()
    return np.array([first, *column.knots[1:-1], last])


def with_blocks(layer: FloatLayer, encoder: Encoder) -> FloatLayer:
    """The same sums, from the dense inputs and then a block for each column that picks."""
    places, start = {}, 0
    for at, column in sorted(enumerate(encoder.inputs), key=lambda it: is_one_hot(it[1])):
        places[at] = np.arange(start, start := start + column.width)

    inputs, biases = np.vstack([layer.inputs, layer.means]), layer.biases
    dense: list[int] = []
    blocks = []  # each is its weights, its inputs, and whether they are of ramps
    for at, column in enumerate(encoder.inputs):
        own = places[at]
        if is_one_hot(column):
            blocks.append((layer.weights[:, own], inputs[:, own], False))
            continue
        if isinstance(column, NumberColumn) and column.knots:
            ramps, own = np.split(own, [column.ramps])
            heights = column.ramped(corners(column))  # [ramp, knot]
            summed = layer.weights[:, ramps] @ heights
            # Summed weights can run far from zero. Centred on it, they need the fewest bits.
            middle = (summed.min(axis=1) + summed.max(axis=1)) / 2
            biases = biases + middle
            blocks.append((summed - middle[:, None], _shares(inputs[:, ramps], heights), True))
        dense += own.tolist()

    widths = tuple(weights.shape[1] for weights, _, _ in blocks)
    ends = (len(dense) + np.cumsum(widths, dtype=int)).tolist()
    inputs = np.hstack([inputs[:, dense], *(own for _, own, _ in blocks)])
    return layer._replace(
        weights=np.hstack([layer.weights[:, dense], *(weights for weights, _, _ in blocks)]),
        biases=biases,
        blocks=widths,
        inputs=inputs[:-1],
        means=inputs[-1],
        ramps=tuple(
            slice(end - width, end)
            for end, width, (_, _, ramped) in zip(ends, widths, blocks, strict=True)
            if ramped
        ),
    )


def _shares(ramps: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """[row, knot]: how much of each summed weight a row takes."""
    rises = (ramps - heights[:, 0]) / (heights[:, -1] - heights[:, 0])
    return -np.diff(rises, prepend=1, append=0, axis=1)
