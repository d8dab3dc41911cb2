import numpy as np
import pytest

from perceptui.core.data.encoder import Inputs
from perceptui.core.errors import PerceptuiError
from perceptui.core.net.network import Network
from perceptui.core.net.trace import trace_row
from perceptui.core.net.trainer import Trainer
from tests.core.net.problems import flat, problem, resolved

MAZUR = (
    Network(
        tuple(np.float32([[[0.15, 0.20], [0.25, 0.30]], [[0.40, 0.45], [0.50, 0.55]]])),
        tuple(np.float32([[0.35, 0.35], [0.60, 0.60]])),
        "sigmoid",
        "sigmoid",
    ),
    Inputs(np.float32([[0.05, 0.10]]), np.zeros((1, 0), np.int32), 2),
    np.float32([[0.01, 0.99]]),
)
PLAIN = {"optimizer": "sgd", "schedule": "constant", "batch_size": 1, "learning_rate": 0.5}


def test_mazurs_figures():
    trace = trace_row(*MAZUR, 0, resolved(**PLAIN), learn_biases=False)
    hidden, output = trace.layers
    for found, published in [
        (hidden.new_weights, [[0.14978072, 0.19956143], [0.24975114, 0.29950229]]),
        (output.new_weights, [[0.35891648, 0.40866619], [0.51130127, 0.56137012]]),
        ([hidden.new_biases, output.new_biases], [[0.35, 0.35], [0.60, 0.60]]),
        (
            [hidden.values, hidden.values_after],
            [[0.59326999, 0.59688438], [0.59325676, 0.59686941]],
        ),
        (
            [output.values, output.values_after],
            [[0.75136507, 0.77292847], [0.74208811, 0.77528497]],
        ),
        ([trace.error, trace.error_after], [0.29837111, 0.29102777]),
    ]:
        np.testing.assert_allclose(found, published, atol=1e-6, rtol=0)


def test_mazurs_first_step_on_each_engine(engine):
    trainer = Trainer(*MAZUR, resolved(**PLAIN), 0, learn_biases=False)
    trainer.advance(1)
    published = [0.14978072, 0.19956143, 0.24975114, 0.29950229]
    published += [0.35891648, 0.40866619, 0.51130127, 0.56137012, 0.35, 0.35, 0.6, 0.6]
    np.testing.assert_allclose(flat(trainer.network()), published, atol=1e-7, rtol=0)


def test_mazurs_step_counts(engine):
    settings = resolved(**PLAIN, iterations=100_000, target_error=0.0001)
    trainer = Trainer(*MAZUR, settings, 0, learn_biases=False)
    trainer.advance(100_000)
    assert trainer.milestones == pytest.approx({0.001: 1088, 0.0005: 1836, 0.0001: 5493}, rel=0.01)
    assert trainer.step == trainer.milestones[0.0001]


@pytest.mark.parametrize("rule", ["textbook", "classic"])
@pytest.mark.parametrize(("output", "loss"), [("tanh", "squared"), ("softmax", "cross-entropy")])
def test_each_number_follows_from_the_ones_before(rule, output, loss):
    network, inputs, targets = problem((7, 40, 3), 5, "sigmoid", output, one_hot=(4,))
    trace = trace_row(
        network, inputs, targets, 3, resolved(rule=rule, loss=loss, learning_rate=0.1)
    )
    hidden, last = trace.layers
    passed_back = last.errors if rule == "classic" else last.deltas
    pairs = [
        (last.values, network.forward(inputs)[3]),
        (trace.outputs_after, trace.after.forward(inputs)[3]),
        (last.errors, last.values - targets[3]),
        (hidden.errors, passed_back @ last.weights),
    ]
    for layer in trace.layers:
        pairs += [
            (layer.sums, layer.weights @ layer.inputs + layer.biases),
            (layer.deltas, layer.errors * layer.slopes),
            (layer.new_weights, layer.weights - 0.1 * np.outer(layer.deltas, layer.inputs)),
            (layer.new_biases, layer.biases - 0.1 * layer.deltas),
        ]
    for found, expected in pairs:
        np.testing.assert_allclose(found, expected, atol=1e-6)


def test_a_trace_is_the_trainers_own_step(monkeypatch):
    monkeypatch.setenv("PERCEPTUI_ENGINE", "numpy")
    example, settings = problem((4, 6, 2), 1, output="sigmoid"), resolved(**PLAIN)
    trainer = Trainer(*example, settings, 0)
    trainer.advance(1)
    assert np.array_equal(flat(trace_row(*example, 0, settings).after), flat(trainer.network()))


def test_a_margin_moves_the_targets_in():
    network, inputs, _ = MAZUR
    trace = trace_row(network, inputs, np.float32([[0, 1]]), 0, resolved(target_margin=0.01))
    assert trace.targets == pytest.approx([0.01, 0.99])


def test_a_row_that_does_not_exist_is_refused():
    with pytest.raises(PerceptuiError, match="from 1 to 1"):
        trace_row(*MAZUR, 1, resolved())


def test_a_step_that_diverges_is_refused():
    network, inputs, targets = problem((4, 6, 2), 1)
    with pytest.raises(PerceptuiError, match="diverge"):
        trace_row(network, inputs, targets * 1e30, 0, resolved(learning_rate=1e6))
