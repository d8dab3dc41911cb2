import numpy as np
import pytest
from sklearn import metrics as peer

from perceptui.core.data.encoder import UNSEEN, Encoder
from perceptui.core.net.metrics import (
    Answers,
    Scores,
    baseline,
    evaluate,
    importance,
    network_answers,
)
from perceptui.core.net.network import Network
from tests.core.net.problems import label_column, number_column

COLOURS = Encoder((number_column("x"),), (label_column("colour", 3),))


def confusion(encoder, outputs, answers):
    targets = encoder.encode_targets(answers)
    return network_answers(encoder, outputs, targets, answers).confusion(encoder)


def scores_of(encoder, outputs, answers):
    answers = np.array(answers, float)
    return evaluate(encoder, np.float32(outputs), encoder.encode_targets(answers), answers)


def test_labels_are_scored_as_scikit_learn_does():
    random = np.random.default_rng(0)
    outputs, answers = random.random((200, 3)), random.integers(0, 3, (200, 1))
    scores, matrix = scores_of(COLOURS, outputs, answers), confusion(COLOURS, outputs, answers)
    pair = (answers[:, 0], outputs.argmax(axis=1))
    assert scores.accuracy == pytest.approx(peer.accuracy_score(*pair)) and scores.r2 is None
    assert matrix.counts.tolist() == peer.confusion_matrix(*pair).tolist()
    assert matrix.precision == pytest.approx(peer.precision_score(*pair, average=None))
    assert matrix.recall == pytest.approx(peer.recall_score(*pair, average=None))


def test_numbers_are_scored_in_their_own_units():
    encoder = Encoder(COLOURS.inputs, (number_column("price", center=100, scale=10),))
    scores = scores_of(encoder, [[0], [1], [3]], [[101], [110], [125]])
    errors = (scores.min_abs_error, scores.mean_abs_error, scores.max_abs_error)
    assert errors == pytest.approx((0, 2, 5), abs=1e-5)
    assert scores.r2 == pytest.approx(peer.r2_score([101, 110, 125], [100, 110, 130]))
    assert scores.loss == pytest.approx((0.1**2 + 0.5**2) / 2 / 3)
    assert scores.accuracy is None and scores.wrong is None


def test_a_row_is_right_only_if_every_label_is():
    gates = (label_column("sum", 2, "spread"), label_column("carry", 2, "spread"))
    encoder = Encoder(COLOURS.inputs, gates)
    assert scores_of(encoder, [[0.9, 0.1], [0.9, 0.6]], [[1, 0], [1, 0]]).wrong == 1


def test_a_label_never_trained_on_is_wrong():
    outputs, answers = np.eye(3)[[0, 2]], np.array([[0], [UNSEEN]])
    assert scores_of(COLOURS, outputs, answers).wrong == 1
    matrix = confusion(COLOURS, outputs, answers)
    assert matrix.counts.sum() == 1 and np.isnan(matrix.recall[1:]).all()


def test_scores_that_do_not_apply_are_none():
    encoder = Encoder(COLOURS.inputs, (number_column("y"),))
    assert scores_of(encoder, [[1]], [[2]]).r2 is None
    assert scores_of(encoder, np.zeros((0, 1)), np.zeros((0, 1))) == Scores(rows=0)


def test_the_baseline_guesses_from_the_training_rows_alone():
    train, test = np.array([[2.0], [2], [0]]), np.array([[0.0], [0], [0], [2]])
    assert baseline(COLOURS, train, test).accuracy == 0.25


def test_the_worst_rows_come_first():
    zeros = np.zeros((3, 1))
    assert Answers(zeros, zeros, np.array([0.1, 0.9, 0.5]), zeros).worst(2).tolist() == [1, 2]


def test_importance_ranks_the_columns_that_the_network_uses():
    inputs = (label_column("kind", 2), number_column("noise"), number_column("size"))
    encoder = Encoder(inputs, (number_column("y"),))
    network = Network((np.float32([[0, 1, -5, 5]]),), (np.float32([0]),), "linear", "linear")
    random = np.random.default_rng(0)
    raw = np.column_stack([random.integers(0, 2, 99), *random.normal(size=(2, 99))])
    ranked = importance(encoder, network, raw, network.forward(encoder.encode(raw)))
    assert [name for name, _ in ranked] == ["kind", "size", "noise"]
    assert ranked[1][1] > 0.5 and ranked[2][1] == 0
