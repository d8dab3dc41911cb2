"""What a network answers over a grid of two input columns."""

import numpy as np

from perceptui.core.data.encoder import Encoder, Inputs, is_one_hot
from perceptui.core.data.summary import network_values
from perceptui.core.net.backprop import ACTIVATIONS
from perceptui.core.net.network import Network

_LEAST_SPREAD = 0.02  # along a direction in which the rows hardly vary, a fit would run wild


def spread_rows(rows: int, most: int) -> np.ndarray:
    """At most `most` rows from all over a table. Golden steps keep time with no pattern in it."""
    if rows <= most:
        return np.arange(rows)
    return (np.arange(most) * (5**0.5 - 1) / 2 % 1 * rows).astype(int)


class Plane:
    """A grid over two input columns, each given as its position and its raw values.

    The other inputs follow these two as they do in `rows`, by least squares, so that the plane
    lies close to the data that is drawn on it. A first layer's sums are a plain total, so each
    axis goes through it alone: the grid is as quick with 2,000 columns as with two.
    """

    def __init__(
        self,
        encoder: Encoder,
        rows: Inputs,
        across: tuple[int, np.ndarray],
        up: tuple[int, np.ndarray],
    ) -> None:
        matrix = rows.matrix()
        self._middle = matrix.mean(axis=0)
        own = np.union1d(_inputs_of(encoder, across[0]), _inputs_of(encoder, up[0]))
        centred = matrix - self._middle
        slopes = np.linalg.lstsq(centred[:, own], centred, rcond=_LEAST_SPREAD)[0]
        slopes[:, own] = np.eye(len(own))

        def offsets(position: int, raw: np.ndarray) -> np.ndarray:
            inputs = _inputs_of(encoder, position)
            moved = network_values(encoder.inputs[position], raw) - self._middle[inputs]
            return moved @ slopes[np.searchsorted(own, inputs)]

        self._across, self._up = offsets(*across), offsets(*up) * (up[0] != across[0])

    def outputs(self, network: Network) -> np.ndarray:
        """float32 [y, x, output]."""
        weights = network.weights[0].T
        across = (self._middle + self._across) @ weights + network.biases[0]
        sums = (self._up @ weights)[:, None] + across
        values = ACTIVATIONS[network.activations[0]](sums.reshape(-1, sums.shape[-1]))
        if len(network.weights) > 1:
            rest = Network(
                network.weights[1:], network.biases[1:], network.activation, network.output
            )
            no_labels = np.empty((len(values), 0), np.int32)
            values = rest.forward(Inputs(values, no_labels, values.shape[1]))
        return values.reshape(*sums.shape[:2], -1)


def _inputs_of(encoder: Encoder, position: int) -> np.ndarray:
    """The network inputs that one column feeds."""
    order = sorted(range(len(encoder.inputs)), key=lambda at: is_one_hot(encoder.inputs[at]))
    first = sum(encoder.inputs[at].width for at in order[: order.index(position)])
    return first + np.arange(encoder.inputs[position].width)
