"""Readings that are wild, crowded, far apart or contradictory, on the board and once pulled."""

import numpy as np
import pytest

from perceptui.core.firmware.quantize import quantize
from perceptui.core.firmware.twin.learning import learn
from perceptui.core.formats.learned import learned_model, rows_around_boxes
from perceptui.core.model.config import Config
from tests.core.device.boards import needs_simulator
from tests.core.device.learners import learner_config, learner_on

LABELS = [f"c{at}" for at in range(6)]
CONFIG = learner_config("custom:a", LABELS)
WILD = [[100, 101, 99, 102, 1023], [200, 201, 199, 202]]
LEARNABLE = [
    [[10], [20], [30], [40], [300], [1000]],
    [[100], [200], [20_000]],
    [[1], [10], [100], [1000], [10_000], [100_000]],
    [[101_325], [101_327]],
    [[-5000, -5100], [3, 4], [9, 10], [40_000, 42_000]],
    WILD,
]
TANGLED = [[100, 102, 104, 5], [101, 103, 5], [20_000]]


@pytest.fixture(params=["virtual://?fast", pytest.param("sim://uno?fast", marks=needs_simulator)])
def board(request):
    with learner_on(request.param, CONFIG) as talk:
        yield talk


def teach(board, classes):
    board.ask("forget")
    for label, values in zip(LABELS, classes, strict=False):
        for value in values:
            board.ask(f"teach {label} {value}")
    return board.ask("learn")


def answers(board, values):
    return [board.client.infer([value]).index for value in values]


def pulled(learned):
    readings = dict(zip(LABELS, learned.readings, strict=True))
    return learned_model(learned, ["a", "label"], readings, (), Config())


def test_it_knows_what_it_was_taught_and_nothing_that_a_wild_reading_spans(board):
    for classes in LEARNABLE:
        teach(board, classes)
        for label, values in enumerate(classes):
            assert answers(board, values) == [label] * len(values)
        learned = board.teacher.network()
        assert learned.hash == learn(board.rig.circuit.learner, learned.readings)[0].hash
        assert not board.teacher.identity.missed
    assert answers(board, [-500, 700, 1900, 105, 195]) == [-1, -1, -1, 0, 1]


def test_a_reading_that_it_cannot_learn_is_unknown_and_it_says_so(board):
    assert teach(board, TANGLED).startswith("ok learn 3000 ")
    assert board.wait_for("# could not learn some readings of c")
    for label, values in enumerate(TANGLED):
        assert {*answers(board, values)} <= {label, -1}
    assert answers(board, [5, 20_000]) == [-1, 2]
    board.ask("teach c2 9000")  # which counts only once it is learned
    rows, learned = np.float32([*range(0, 300, 7), 9000])[:, None], board.teacher.network()
    assert answers(board, rows[:, 0]) == learned.answers(rows)[0].tolist()
    assert board.teacher.identity.missed and learned.trust[2].tolist() == [128, 0]


@pytest.mark.parametrize("classes", [*LEARNABLE, TANGLED, [[0, 2, 4, 90], [1, 3, 5, 100]]])
def test_the_pulled_model_and_its_export_compute_what_the_board_does(classes):
    with learner_on("virtual://?fast", CONFIG) as board:
        teach(board, classes)
        learned = board.teacher.network()
    model = pulled(learned)
    rows = np.vstack([*learned.readings, rows_around_boxes(model, 200), [[-1e6], [1e6]]])
    (indices, scores), pc = learned.answers(rows), model.predict(rows.astype(np.float32))
    assert np.abs(scores[:, : len(classes)] - pc.scores).max() < 0.06
    clear = scores.max(axis=1) > 0.6
    assert (np.where(pc.familiar, pc.answers[:, 0], -1) == indices)[clear].all()
    assert (quantize(model, "float").classify(rows) == indices)[clear].all()
