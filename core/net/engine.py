"""What a trainer asks of an engine, and the state that the two share."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

PROGRESS = np.dtype(
    [
        ("step", np.int64),  # updates done
        ("position", np.int64),  # in this pass over the rows
        ("random", np.uint64),  # the state of the generator that shuffles
        ("mean_correction", np.float64),  # as in `backprop.Optimizer`
        ("square_correction", np.float64),
        ("error", np.float64),  # on the training rows, when last measured
        ("goal", np.float64),  # training pauses when the error falls below this
    ]
)

# Knuth's 64-bit linear congruential generator, of which only the upper half is used. Both engines
# shuffle with it, so a seed gives them the same rows in the same order.
MULTIPLIER, INCREMENT = 6364136223846793005, 1442695040888963407


class UpdateSettings(NamedTuple):
    """The settings of the coming updates. A change in mid-run makes new ones."""

    rate: float  # at step `start`
    start: int
    fall: float  # the share of the rate that each step takes away
    momentum: float
    decay: float
    batch_size: int
    learn_biases: int
    measure_every: int  # steps between measurements of the training error; 0 for none

    def rate_at(self, step: int) -> float:
        return self.rate * (1 - (step - self.start) * self.fall)


class Engine(ABC):
    """Does the arithmetic of training for a `Trainer`, which keeps the books.

    There are two: the compiled kernels, and `backprop` run by numpy. An engine owns three flat
    float32 arrays, laid out as suits it: every weight and bias, and the optimizer's two running
    means for each. They start at 0, and the trainer reads and writes them through `unpack`.
    The trainer lends it a PROGRESS record and the order of the rows, which it moves on in place.
    """

    values: np.ndarray
    means: np.ndarray
    squares: np.ndarray

    @abstractmethod
    def unpack(self, flat: np.ndarray) -> list[np.ndarray]:
        """Views of an array that is laid out as `values`: each layer's weights, then its biases."""

    @abstractmethod
    def prepare(self, update: UpdateSettings) -> None:
        """Called before training, and again whenever the settings or the weights were changed."""

    @abstractmethod
    def train(self, steps: int) -> None:
        """Take `steps` updates, or fewer if the training error falls below the goal."""
