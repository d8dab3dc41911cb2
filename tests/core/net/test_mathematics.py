"""Both engines against finite differences, outside references, and `backprop` in float64."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.neural_network import MLPRegressor

from perceptui.core.data.encoder import Inputs
from perceptui.core.net.network import Network
from perceptui.core.net.trainer import Trainer
from tests.core.net.problems import flat, in_float64, problem, resolved

pytestmark = pytest.mark.usefixtures("engine")

# The definitions, which share no code with either engine.
UNITS = {
    "linear": lambda z: z,
    "relu": lambda z: np.maximum(z, 0),
    "sigmoid": lambda z: 1 / (1 + np.exp(-z)),
    "tanh": np.tanh,
    "softmax": lambda z: np.exp(z) / np.exp(z).sum(axis=1, keepdims=True),
}
HIDDEN = ["relu", "tanh", "sigmoid", "linear"]
OUTPUTS = [(unit, "squared") for unit in HIDDEN] + [
    ("sigmoid", "cross-entropy"),
    ("softmax", "cross-entropy"),
]


def mean_loss(network, inputs, targets, loss):
    y = inputs.matrix()
    for weights, biases, unit in network.layers:
        y = UNITS[unit](y @ weights.T + biases)
    if loss == "squared":
        return 0.5 * ((y - targets) ** 2).sum() / len(y)
    if network.output == "softmax":
        return -(targets * np.log(y)).sum() / len(y)
    return -(targets * np.log(y) + (1 - targets) * np.log(1 - y)).sum() / len(y)


def assert_follows_backprop(network, inputs, targets, settings, learn_biases=True):
    """Each batch is the whole set, so the order of the rows does not matter."""
    trainer = Trainer(network, inputs, targets, settings, 0, learn_biases=learn_biases)
    trainer.advance(settings.iterations)
    exact = in_float64(network, inputs, targets, [settings] * settings.iterations, learn_biases)
    moved, expected = flat(trainer.network()) - flat(network), exact - flat(network)
    np.testing.assert_allclose(moved, expected, rtol=1e-3, atol=2e-6)


@pytest.mark.parametrize("activation", HIDDEN)
@pytest.mark.parametrize(("output", "loss"), OUTPUTS)
def test_a_step_descends_the_slope_of_the_loss(activation, output, loss):
    network, inputs, targets = problem((6, 5, 4, 3), 9, activation, output, one_hot=(3,))
    settings = resolved(loss=loss, optimizer="sgd", learning_rate=1, batch_size=9, iterations=1)
    trainer = Trainer(network, inputs, targets, settings, 0)
    trainer.advance(1)
    slopes, exact = [], network.with_parameters([a.astype(float) for a in network.parameters])
    for array in (*exact.weights, *exact.biases):
        for cell in np.ndindex(array.shape):
            losses, original = [], array[cell]
            for nudge in (1e-6, -1e-6):
                array[cell] = original + nudge
                losses.append(mean_loss(exact, inputs, targets, loss))
            array[cell] = original
            slopes.append((losses[0] - losses[1]) / 2e-6)
    np.testing.assert_allclose(flat(network) - flat(trainer.network()), slopes, atol=2e-6)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("optimizer", "theirs"),
    [
        ("sgd", {"solver": "sgd", "momentum": 0}),
        ("momentum", {"solver": "sgd", "momentum": 0.9, "nesterovs_momentum": False}),
        ("adamw", {"solver": "adam", "epsilon": 1e-10}),
    ],
)
def test_the_optimizers_agree_with_scikit_learn(optimizer, theirs):
    network, inputs, targets = problem((4, 6, 1), 12)
    peer = MLPRegressor(
        hidden_layer_sizes=(6,), activation="tanh", alpha=0, learning_rate_init=0.01, **theirs
    )
    x, y = inputs.dense.astype(float), targets[:, 0].astype(float)
    peer.partial_fit(x, y)  # makes its arrays
    del peer._optimizer
    peer.coefs_ = [weights.T.astype(float) for weights in network.weights]
    peer.intercepts_ = [biases.astype(float) for biases in network.biases]
    for _ in range(10):
        peer.partial_fit(x, y)
    settings = resolved(optimizer=optimizer, schedule="constant", batch_size=12)
    trainer = Trainer(network, inputs, targets, settings, 0)
    trainer.advance(10)
    expected = [array.T.ravel() for array in peer.coefs_ + peer.intercepts_]
    np.testing.assert_allclose(flat(trainer.network()), np.concatenate(expected), atol=1e-5)


def test_decay_shrinks_the_weights_apart_from_the_gradient_and_spares_the_biases():
    network, inputs, targets = problem((4, 6, 2), 8)
    ends = []
    for decay in (0.0, 5.0):
        trainer = Trainer(network, inputs, targets, resolved(weight_decay=decay), 0)
        trainer.advance(1)
        ends.append(flat(trainer.network()))
    weights = np.concatenate([*(array.ravel() for array in network.weights), np.zeros(6 + 2)])
    np.testing.assert_allclose(ends[0] - ends[1], 0.01 * 5 * weights, atol=1e-6)


def test_the_classic_rule_hands_the_error_down_without_the_slope():
    """Every sum is 0, so every value is ½ and every slope ¼. The output's error is −½."""
    network = Network(
        tuple(np.float32([[[0]], [[2]]])), tuple(np.float32([[0], [-1]])), "sigmoid", "sigmoid"
    )
    inputs = Inputs(np.ones((1, 1), np.float32), np.zeros((1, 0), np.int32), 1)
    for rule, first_weight in (("classic", 2 / 2 / 4), ("textbook", 2 / 2 / 4 / 4)):
        settings = resolved(optimizer="sgd", rule=rule, learning_rate=1)
        trainer = Trainer(network, inputs, np.ones((1, 1)), settings, 0)
        trainer.advance(1)
        assert flat(trainer.network())[:2] == pytest.approx([first_weight, 2 + 1 / 16])


@pytest.mark.parametrize("optimizer", ["sgd", "momentum", "adamw"])
@pytest.mark.parametrize("rule", ["textbook", "classic"])
@pytest.mark.parametrize("rows", [1, 21])
@pytest.mark.parametrize(("decay", "learn_biases"), [(0.0, True), (0.0, False), (0.5, True)])
def test_updates_match_backprop_in_float64(optimizer, rule, rows, decay, learn_biases):
    example = problem((12, 13, 18, 5), rows, "sigmoid", "sigmoid", one_hot=(2, 3))
    settings = resolved(
        optimizer=optimizer, rule=rule, batch_size=rows, weight_decay=decay, iterations=8
    )
    assert_follows_backprop(*example, settings, learn_biases)


@given(
    dense=st.integers(0, 70),
    one_hot=st.lists(st.integers(1, 20), max_size=3),
    layers=st.lists(st.integers(2, 100), min_size=1, max_size=4),
    rows=st.one_of(st.just(1), st.integers(2, 300)),
    activation=st.sampled_from(["tanh", "sigmoid", "linear"]),
    output=st.sampled_from(OUTPUTS),
)
def test_any_shape_matches_backprop_in_float64(dense, one_hot, layers, rows, activation, output):
    widths = (max(dense + sum(one_hot), 1), *layers)
    example = problem(widths, rows, activation, output[0], one_hot)
    settings = resolved(loss=output[1], optimizer="sgd", batch_size=rows, iterations=3)
    assert_follows_backprop(*example, settings)


@pytest.mark.parametrize("batch_size", [1, 5])
def test_each_pass_presents_every_row_once_in_a_new_order(batch_size):
    rows = 20
    inputs = Inputs(np.eye(rows, dtype=np.float32), np.zeros((rows, 0), np.int32), rows)
    network = Network(
        (np.ones((1, rows), np.float32),), (np.zeros(1, np.float32),), *["linear"] * 2
    )
    settings = resolved(optimizer="sgd", batch_size=batch_size)
    trainer = Trainer(network, inputs, np.zeros((rows, 1)), settings, 0, learn_biases=False)
    seen = []
    for _ in range(2 * rows // batch_size):
        before = trainer.network().weights[0]
        trainer.advance(1)
        seen.extend(np.flatnonzero(trainer.network().weights[0] != before))
    assert sorted(seen[:rows]) == sorted(seen[rows:]) == list(range(rows))
    assert seen[:rows] != seen[rows:]


@pytest.mark.parametrize("unit", ["sigmoid", "tanh", "softmax"])
def test_units_are_accurate_over_the_whole_range(unit):
    sums = np.concatenate([np.linspace(-30, 30, 4001), [-300, 300]]).astype(np.float32)
    sums = sums[:-2] if unit == "softmax" else sums
    network = Network((sums[:, None],), (np.zeros_like(sums),), "linear", unit)
    inputs = Inputs(np.ones((1, 1), np.float32), np.zeros((1, 0), np.int32), 1)
    loss = "squared" if unit == "tanh" else "cross-entropy"
    settings = resolved(loss=loss, optimizer="sgd", learning_rate=1)
    trainer = Trainer(network, inputs, np.zeros((1, len(sums))), settings, 0)
    trainer.advance(1)
    # With targets of 0, each bias falls from 0 by its unit's delta.
    values = UNITS[unit](sums[None].astype(float))[0]
    deltas = values * (1 - values**2) if unit == "tanh" else values
    np.testing.assert_allclose(-trainer.network().biases[0], deltas, atol=3e-7, rtol=0)
    np.testing.assert_allclose(network.forward(inputs)[0], values, atol=3e-7, rtol=0)


def test_a_batch_of_many_blocks_is_one_update():
    example = problem((5000, 3, 2), 150, one_hot=(4990,))
    assert_follows_backprop(*example, resolved(optimizer="sgd", batch_size=150, iterations=2))
