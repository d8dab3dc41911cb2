import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from perceptui.core.data.encoder import Inputs
from perceptui.core.net.network import Network
from perceptui.core.net.trace import trace_row
from perceptui.core.net.trainer import Trainer
from tests.core.net.oracle import UNITS, Oracle, flat, problem, resolved

HIDDEN = ["relu", "tanh", "sigmoid", "linear"]
OUTPUTS = [(unit, "squared") for unit in HIDDEN] + [
    ("sigmoid", "cross-entropy"),
    ("softmax", "cross-entropy"),
]


def assert_follows_oracle(network, inputs, targets, settings, learn_biases=True):
    """Each batch is the whole set, so the order of the rows does not matter."""
    trainer = Trainer(network, inputs, targets, settings, 0, learn_biases=learn_biases)
    oracle = Oracle(network, settings, learn_biases)
    trainer.advance(settings.iterations)
    for _ in range(settings.iterations):
        oracle.step(inputs.matrix(), targets)
    moved, expected = flat(trainer.network()) - flat(network), flat(oracle) - flat(network)
    np.testing.assert_allclose(moved, expected, rtol=1e-3, atol=2e-6)


@pytest.mark.parametrize("activation", HIDDEN)
@pytest.mark.parametrize(("output", "loss"), OUTPUTS)
def test_a_step_descends_the_slope_of_the_loss(activation, output, loss):
    network, inputs, targets = problem((6, 5, 4, 3), 9, activation, output, one_hot=(3,))
    settings = resolved(loss=loss, optimizer="sgd", learning_rate=1, batch_size=9, iterations=1)
    trainer, oracle = Trainer(network, inputs, targets, settings, 0), Oracle(network, settings)
    trainer.advance(1)
    slopes = []
    for array in oracle.parameters:
        for cell in np.ndindex(array.shape):
            losses, original = [], array[cell]
            for nudge in (1e-6, -1e-6):
                array[cell] = original + nudge
                losses.append(oracle.loss(inputs.matrix(), targets))
            array[cell] = original
            slopes.append((losses[0] - losses[1]) / 2e-6)
    np.testing.assert_allclose(flat(network) - flat(trainer.network()), slopes, atol=2e-6)


@pytest.mark.parametrize("optimizer", ["sgd", "momentum", "adamw"])
@pytest.mark.parametrize("rule", ["textbook", "classic"])
@pytest.mark.parametrize("rows", [1, 21])
@pytest.mark.parametrize(("decay", "learn_biases"), [(0.0, True), (0.0, False), (0.5, True)])
def test_updates_match_the_oracle(optimizer, rule, rows, decay, learn_biases):
    example = problem((12, 13, 18, 5), rows, "sigmoid", "sigmoid", one_hot=(2, 3))
    settings = resolved(
        optimizer=optimizer, rule=rule, batch_size=rows, weight_decay=decay, iterations=8
    )
    assert_follows_oracle(*example, settings, learn_biases)


@given(
    dense=st.integers(0, 70),
    one_hot=st.lists(st.integers(1, 20), max_size=3),
    layers=st.lists(st.integers(2, 100), min_size=1, max_size=4),
    rows=st.one_of(st.just(1), st.integers(2, 300)),
    activation=st.sampled_from(["tanh", "sigmoid", "linear"]),
    output=st.sampled_from(OUTPUTS),
)
def test_any_shape_matches_the_oracle(dense, one_hot, layers, rows, activation, output):
    widths = (max(dense + sum(one_hot), 1), *layers)
    example = problem(widths, rows, activation, output[0], one_hot)
    settings = resolved(loss=output[1], optimizer="sgd", batch_size=rows, iterations=3)
    assert_follows_oracle(*example, settings)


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
    settings = resolved(loss="cross-entropy" if unit == "softmax" else "squared")
    trace = trace_row(network, inputs, np.zeros((1, len(sums))), 0, settings)
    expected = UNITS[unit][0](sums[None].astype(float))[0]
    np.testing.assert_allclose(trace.layers[0].values, expected, atol=3e-7, rtol=0)
