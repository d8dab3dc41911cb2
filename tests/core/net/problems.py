"""Random problems to train on, and what `backprop` makes of them in float64."""

from itertools import pairwise

import numpy as np

from perceptui.core.data.encoder import Inputs, LabelColumn, NumberColumn
from perceptui.core.net import backprop
from perceptui.core.net.network import Network
from perceptui.core.net.settings import Hyperparameters


def in_float64(network, inputs, targets, settings_by_step, learn_biases=True):
    """The flat weights after one update on all the rows for each of the settings."""
    network = network.with_parameters([array.astype(float) for array in network.parameters])
    means, squares = ([np.zeros_like(array) for array in network.parameters] for _ in range(2))
    optimizer = backprop.Optimizer(
        settings_by_step[0].optimizer, network.parameters, means, squares, learn_biases=learn_biases
    )
    for step, settings in enumerate(settings_by_step):
        optimizer.momentum, optimizer.weight_decay = settings.momentum, settings.weight_decay
        sums = backprop.gradients(
            network.layers, inputs.matrix(), targets, settings.loss, settings.rule
        )
        left = 1 - step / settings.iterations if settings.schedule == "linear" else 1
        optimizer.update([total / inputs.rows for total in sums], settings.learning_rate * left)
    return flat(network)


def problem(widths, rows, activation="tanh", output="linear", one_hot=(), seed=0):
    """A random network, inputs and targets. `one_hot` gives the width of each label column."""
    random = np.random.default_rng(seed)
    dense = random.normal(size=(rows, widths[0] - sum(one_hot))).astype(np.float32)
    hot, start = np.empty((rows, len(one_hot)), np.int32), dense.shape[1]
    for column, width in zip(hot.T, one_hot, strict=True):
        labels = random.integers(-1, width, rows)
        column[:] = np.where(labels < 0, -1, start + labels)
        start += width
    targets = random.random((rows, widths[-1]), np.float32)
    if output == "softmax":
        targets = np.eye(widths[-1], dtype=np.float32)[targets.argmax(axis=1)]
    network = Network(
        tuple(random.normal(0, a**-0.5, (b, a)).astype(np.float32) for a, b in pairwise(widths)),
        tuple(random.normal(0, 0.3, width).astype(np.float32) for width in widths[1:]),
        activation,
        output,
    )
    return network, Inputs(dense, hot, widths[0]), targets


def resolved(**settings):
    usual = {"loss": "squared", "learning_rate": 0.01, "weight_decay": 0.0, "iterations": 200}
    rest = {"optimizer": "adamw", "rule": "textbook", "schedule": "linear", "momentum": 0.9}
    rest |= {"batch_size": 8, "target_error": 0.0, "target_margin": 0.0, "balance": False}
    return Hyperparameters(**usual | rest | settings)


def flat(network):
    return np.concatenate([array.ravel() for array in (*network.weights, *network.biases)])


def number_column(name, center=0.0, scale=1.0):
    return NumberColumn(name, "z-score", center, scale, low=-1e9, high=1e9, fill=center)


def label_column(name, count, encoding="one-hot"):
    return LabelColumn(name, tuple(f"label {index}" for index in range(count)), encoding)
