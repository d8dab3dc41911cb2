"""Another program's network, followed step by step and folded into fully connected layers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from perceptui.core.errors import PerceptuiError
from perceptui.core.net.backprop import Layer
from perceptui.core.net.defaults import check_size
from perceptui.core.net.settings import MAX_LAYERS


class Unsupported(PerceptuiError):
    """A step that our layers cannot take. Its message goes on from the step's name."""


@dataclass(frozen=True, eq=False)
class Signal:
    """The values at one point of a foreign network, as a function of a raw row.

    It is some finished `layers`, and then an affine map that no activation has closed yet. Scalers,
    batch normalization and linear layers all multiply into that map, which is how they are folded
    in. Until a matrix is met, each value is one source times a factor, and is stored so. All the
    arithmetic is in float64.
    """

    layers: tuple[Layer, ...]
    sources: int  # the values that the layers give; or the raw inputs, if there are no layers
    weights: np.ndarray  # [value, source], or with `picks` a factor for each value
    biases: np.ndarray
    picks: np.ndarray | None  # each value's source
    fills: Mapping[int, float] = field(default_factory=dict)  # for raw inputs that are missing
    scaler: "Signal | None" = None  # what went into the first matrix

    @classmethod
    def of_inputs(cls, count: int) -> "Signal":
        check_size([count, 1])
        return cls((), count, np.ones(count), np.zeros(count), np.arange(count))

    @property
    def width(self) -> int:
        return len(self.biases)

    @property
    def ends_in(self) -> str | None:
        """The last layer's activation, if nothing has been done to its values since."""
        untouched = (
            self.picks is not None
            and np.array_equal(self.picks, np.arange(self.sources))
            and (self.weights == 1).all()
            and not self.biases.any()
        )
        return self.layers[-1].activation if self.layers and untouched else None

    def scaled(self, factors: np.ndarray | float, shifts: np.ndarray | float = 0) -> "Signal":
        """Each value times its factor, plus its shift."""
        factors = np.broadcast_to(np.asarray(factors, np.float64), self.width)
        weights = (self.weights.T * factors).T
        return replace(self, weights=weights, biases=self.biases * factors + shifts)

    def taken(self, indices: np.ndarray) -> "Signal":
        picks = None if self.picks is None else self.picks[indices]
        check_size([self.sources if picks is None else 1, len(indices)])
        return replace(
            self, weights=self.weights[indices], biases=self.biases[indices], picks=picks
        )

    def multiplied(self, matrix: np.ndarray) -> "Signal":
        """By a matrix [to, from]."""
        if matrix.ndim != 2 or matrix.shape[1] != self.width:
            raise Unsupported("has weights that do not fit its inputs")
        check_size([self.sources, len(matrix)])
        matrix, scaler = matrix.astype(np.float64), self.scaler
        if self.picks is None:
            weights = matrix @ self.weights
        else:
            weights = np.zeros((len(matrix), self.sources))
            np.add.at(weights.T, self.picks, (matrix * self.weights).T)
            scaler = scaler if self.layers else self
        return replace(
            self, weights=weights, biases=matrix @ self.biases, picks=None, scaler=scaler
        )

    def imputed(self, values: np.ndarray) -> "Signal":
        """With these in place of missing values."""
        if self.layers or self.picks is None or not self.weights.all():
            raise Unsupported("fills in missing values after the inputs have been mixed")
        raw = (values - self.biases) / self.weights
        fills = dict(zip(self.picks.tolist(), raw.tolist(), strict=True))
        return replace(self, fills=fills | dict(self.fills))

    def activated(self, activation: str) -> "Signal":
        if activation == "linear" or activation == self.ends_in == "relu":
            return self
        if len(self.layers) > MAX_LAYERS:
            raise Unsupported(f"is past the limit of {MAX_LAYERS} hidden layers")
        layers = (*self.layers, Layer(self.matrix(), self.biases, activation))
        check_size([layers[0].weights.shape[1], *(len(layer.biases) for layer in layers)])
        fresh = Signal.of_inputs(self.width)
        return replace(fresh, layers=layers, fills=self.fills, scaler=self.scaler)

    def matrix(self) -> np.ndarray:
        if self.picks is None:
            return self.weights
        check_size([self.sources, self.width])
        matrix = np.zeros((self.width, self.sources))
        matrix[np.arange(self.width), self.picks] = self.weights
        return matrix

    def second_of_two(self) -> "Signal | None":
        """The p of values that are 1 − p and p, where p is a sigmoid's."""
        if self.width != 2 or not self.layers or self.layers[-1].activation != "sigmoid":
            return None
        weights, biases, _ = self.layers[-1]
        if self.ends_in and not (weights.sum(axis=0).any() or biases.sum()):  # of −z and z
            last = Layer(weights[1:], biases[1:], "sigmoid")
            return replace(self.taken(np.array([0])), layers=(*self.layers[:-1], last), sources=1)
        if self.matrix().tolist() == [[-1], [1]] and self.biases.tolist() == [1, 0]:
            return self.taken(np.array([1]))
        return None

    def finished(self) -> tuple[Layer, ...]:
        """All the layers, where these values are the outputs."""
        if self.ends_in:
            return self.layers
        return (*self.layers, Layer(self.matrix(), self.biases, "linear"))


def joined(signals: Sequence[Signal]) -> Signal:
    """Side by side. They must all come straight from the same layer."""
    first = signals[0]
    if any(signal.layers is not first.layers for signal in signals):
        raise Unsupported("joins branches, as a skip connection does")
    fills = {source: fill for signal in signals for source, fill in signal.fills.items()}
    for signal in () if first.layers else signals:
        read = np.flatnonzero(signal.weights.any(axis=0)) if signal.picks is None else signal.picks
        if any(signal.fills.get(source) != fills.get(source) for source in read.tolist()):
            raise Unsupported("fills in one input's missing values in two ways")
    biases = np.concatenate([signal.biases for signal in signals])
    picks = [signal.picks for signal in signals if signal.picks is not None]
    if len(picks) == len(signals):
        check_size([1, len(biases)])
        weights = np.concatenate([signal.weights for signal in signals])
        return replace(
            first, weights=weights, biases=biases, picks=np.concatenate(picks), fills=fills
        )
    check_size([first.sources, len(biases)])
    weights = np.concatenate([signal.matrix() for signal in signals])
    return replace(first, weights=weights, biases=biases, picks=None, fills=fills)


class Foreign(NamedTuple):
    """A network that was trained elsewhere, with whatever its source says about its columns."""

    origin: str  # a file's name, or an estimator's
    outputs: Signal
    inputs: tuple[str, ...] = ()  # their names
    classes: tuple[str | int | float | bool, ...] = ()  # in the order of the outputs
    regression: bool = False  # its outputs are known to be numbers
    notes: tuple[str, ...] = ()
