"""Backpropagation in plain float64, sharing no code with the kernels, and problems to try it on."""

from itertools import pairwise

import numpy as np

from perceptui.core.data.encoder import Inputs, LabelColumn, NumberColumn
from perceptui.core.net.network import Network
from perceptui.core.net.settings import Hyperparameters

UNITS = {
    "linear": (lambda z: z, lambda a: np.ones_like(a)),
    "relu": (lambda z: np.maximum(z, 0), lambda a: a > 0),
    "sigmoid": (lambda z: 1 / (1 + np.exp(-z)), lambda a: a * (1 - a)),
    "tanh": (np.tanh, lambda a: 1 - a * a),
    "softmax": (lambda z: np.exp(z) / np.exp(z).sum(axis=1, keepdims=True), None),
}


class Oracle:
    def __init__(self, network, settings, learn_biases=True):
        self.weights = [layer.astype(float) for layer in network.weights]
        self.biases = [layer.astype(float) for layer in network.biases]
        self.units, self.settings, self.learn_biases = network.activations, settings, learn_biases
        self.means = [np.zeros_like(array) for array in self.parameters]
        self.squares = [np.zeros_like(array) for array in self.parameters]
        self.steps = 0

    @property
    def parameters(self):
        return self.weights + self.biases

    def values(self, x):
        values = [x.astype(float)]
        for weights, biases, unit in zip(self.weights, self.biases, self.units, strict=True):
            values.append(UNITS[unit][0](values[-1] @ weights.T + biases))
        return values

    def loss(self, x, t):
        y = self.values(x)[-1]
        if self.settings.loss == "squared":
            return 0.5 * ((y - t) ** 2).sum() / len(x)
        if self.units[-1] == "softmax":
            return -(t * np.log(y)).sum() / len(x)
        return -(t * np.log(y) + (1 - t) * np.log(1 - y)).sum() / len(x)

    def gradients(self, x, t):
        values = self.values(x)
        error, weights, biases = values[-1] - t, [], []
        for layer in reversed(range(len(self.weights))):
            cancels = self.settings.loss == "cross-entropy" and not weights
            delta = error if cancels else error * UNITS[self.units[layer]][1](values[layer + 1])
            weights.insert(0, delta.T @ values[layer] / len(x))
            biases.insert(0, delta.mean(axis=0) * self.learn_biases)
            error = (error if self.settings.rule == "classic" else delta) @ self.weights[layer]
        return weights + biases

    def step(self, x, t):
        settings, beta = self.settings, self.settings.momentum
        rate = settings.learning_rate
        if settings.schedule == "linear":
            rate *= 1 - self.steps / settings.iterations
        self.steps += 1
        gradients = self.gradients(x, t)
        for weights in self.weights:
            weights *= 1 - rate * settings.weight_decay
        for array, gradient, mean, square in zip(
            self.parameters, gradients, self.means, self.squares, strict=True
        ):
            if settings.optimizer == "sgd":
                array -= rate * gradient
            elif settings.optimizer == "momentum":
                mean[:] = beta * mean + gradient
                array -= rate * mean
            else:
                mean[:] = beta * mean + (1 - beta) * gradient
                square[:] = 0.999 * square + 0.001 * gradient**2
                spread = np.sqrt(square / (1 - 0.999**self.steps))
                array -= rate * mean / (1 - beta**self.steps) / (spread + 1e-8)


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
