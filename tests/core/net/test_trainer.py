import io
import time
from weakref import WeakSet

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from perceptui.core.data.encoder import Inputs
from perceptui.core.errors import PerceptuiError
from perceptui.core.net.kernels import team
from perceptui.core.net.metrics import row_losses
from perceptui.core.net.network import Network
from perceptui.core.net.settings import Change
from perceptui.core.net.trainer import Trainer
from tests.core.net.problems import flat, in_float64, problem, resolved

pytestmark = [pytest.mark.usefixtures("engine"), pytest.mark.filterwarnings("error")]

WAYS = {
    "adamw": {"weight_decay": 0.1},
    "momentum": {"optimizer": "momentum", "batch_size": 7},
    "row by row": {"optimizer": "sgd", "batch_size": 1},
    "classic": {"optimizer": "sgd", "batch_size": 1, "rule": "classic", "target_error": 1e-9},
}


def trainer_for(seed=0, rows=50, **settings):
    example = problem((9, 20, 33, 2), rows, "tanh", "linear", one_hot=(4,))
    return Trainer(*example, resolved(**settings), seed)


def final_bits(trainer):
    trainer.advance(10**9)
    return flat(trainer.network()).tobytes()


def through_a_file(state):
    file = io.BytesIO()
    np.savez(file, **state)
    file.seek(0)
    return dict(np.load(file, allow_pickle=False))


def test_the_seed_decides_the_model():
    assert final_bits(trainer_for(1)) == final_bits(trainer_for(1)) != final_bits(trainer_for(2))


@pytest.mark.parametrize("way", WAYS)
@given(chunks=st.lists(st.integers(0, 60), max_size=6))
def test_pace_never_changes_the_result(way, chunks):
    paced = trainer_for(**WAYS[way])
    for steps in chunks:
        paced.advance(steps)
    assert final_bits(paced) == final_bits(trainer_for(**WAYS[way]))
    assert (paced.step, paced.samples) == (200, 200 * paced.settings.batch_size)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("batch_size", [1, 13])
def test_a_resumed_run_ends_on_the_same_bits(way, batch_size):
    unbroken, resumed = trainer_for(**WAYS[way]), trainer_for(**WAYS[way])
    unbroken.advance(61)
    unbroken.apply(Change(61, 0.02, batch_size, momentum=0.5, more_steps=300))
    unbroken.advance(17)
    resumed.restore(through_a_file(unbroken.state()))
    assert final_bits(resumed) == final_bits(unbroken)
    assert (resumed.step, resumed.samples) == (361, unbroken.samples)
    assert resumed.settings == unbroken.settings


@pytest.mark.parametrize(
    "damage",
    [
        lambda state: state.pop("weights2_mean"),
        lambda state: state.update(weights1=state["weights1"][:-1]),
        lambda state: state["biases3"].fill(np.nan),
        lambda state: state["order"].put(0, 10**6),
        lambda state: state["progress"]["position"].fill(50),
        lambda state: state["settings"].fill(0),
    ],
)
def test_a_damaged_checkpoint_is_refused(damage):
    trainer = trainer_for()
    state = trainer.state()
    damage(state)
    with pytest.raises(PerceptuiError, match="damaged"):
        trainer.restore(state)


@pytest.mark.parametrize("optimizer", ["sgd", "momentum", "adamw"])
def test_changes_in_mid_run_match_backprop_in_float64(optimizer):
    network, inputs, targets = problem((5, 30, 2), 12)
    settings = resolved(optimizer=optimizer, batch_size=12, iterations=20)
    trainer = Trainer(network, inputs, targets, settings, 0)
    trainer.advance(8)
    trainer.apply(Change(8, learning_rate=0.03, weight_decay=2))
    trainer.advance(12)
    assert trainer.settings.learning_rate == 0.03
    expected = in_float64(network, inputs, targets, [settings] * 8 + [trainer.settings] * 12)
    np.testing.assert_allclose(flat(trainer.network()), expected, atol=1e-5)


def test_rows_and_batches_hand_their_weights_to_each_other():
    network, inputs, targets = problem((40, 30, 2), 1)
    inputs, targets = inputs.take(np.zeros(4, int)), targets.repeat(4, axis=0)  # any order will do
    settings = resolved(optimizer="sgd", batch_size=1)
    trainer = Trainer(network, inputs, targets, settings, 0)
    for batch_size in (4, 1, 3, 1):
        trainer.apply(Change(trainer.step, batch_size=batch_size))
        trainer.advance(2)
    expected = in_float64(network, inputs, targets, [settings] * 8)
    np.testing.assert_allclose(flat(trainer.network()), expected, atol=1e-6)


def test_training_further_starts_a_new_schedule():
    trainer = trainer_for()
    trainer.advance(100)
    assert trainer.learning_rate == pytest.approx(0.005)
    before = final_bits(trainer)
    assert trainer.finished and trainer.learning_rate == 0
    trainer.apply(Change(200, more_steps=50))
    assert not trainer.finished and trainer.learning_rate == 0.01
    assert final_bits(trainer) != before and trainer.step == 250


@pytest.mark.parametrize("batch_size", [1, 8])
@pytest.mark.parametrize("pace", [1, 1000])
def test_divergence_stops_the_run_and_keeps_the_last_good_weights(batch_size, pace):
    trainer = trainer_for(optimizer="sgd", batch_size=batch_size)
    trainer.advance(50)
    good = flat(trainer.network())
    trainer.apply(Change(50, learning_rate=100))
    while not trainer.finished:
        trainer.advance(pace)
    assert trainer.diverged and np.array_equal(flat(trainer.network()), good)
    trainer.apply(Change(trainer.step, learning_rate=0.01, more_steps=20))
    assert final_bits(trainer) != good.tobytes() and not trainer.diverged


@pytest.mark.parametrize("rows", [10, 300])
def test_the_run_stops_at_the_target_error(rows):
    network, inputs, _ = problem((3, 2), rows)
    targets = inputs.dense @ np.float32([[1, 0], [-1, 2], [0.5, 0]])
    settings = resolved(optimizer="sgd", batch_size=2, target_error=0.0003, iterations=10**6)
    trainer = Trainer(network, inputs, targets, settings, 0)
    trainer.advance(10**6)
    assert trainer.finished and trainer.step == trainer.total_steps < 10**4
    assert row_losses(trainer.network().forward(inputs), targets).mean() < 0.0003
    assert trainer.milestones[0.001] <= trainer.milestones[0.0005] <= trainer.step

    stopped = trainer.step
    trainer.apply(Change(stopped, more_steps=2000))
    trainer.advance(10**6)
    assert trainer.step == stopped + 2000 and 0.0001 in trainer.milestones


@pytest.mark.parametrize(
    ("ones", "balance", "answer"), [(5, False, 0.05), (5, True, 50 / 145), (30, True, 0.3)]
)
def test_balance_favours_only_a_rare_class(ones, balance, answer):
    inputs = Inputs(np.zeros((100, 1), np.float32), np.zeros((100, 0), np.int32), 1)
    classes = (np.arange(100) < ones).astype(int)
    network = problem((1, 1), 1, output="sigmoid")[0]
    settings = resolved(loss="cross-entropy", balance=balance, batch_size=100, iterations=3000)
    trainer = Trainer(network, inputs, classes[:, None], settings, 0, classes=classes)
    trainer.advance(3000)
    assert trainer.network().forward(inputs)[0, 0] == pytest.approx(answer, abs=0.01)


def test_training_goes_on_from_edited_weights():
    trainer = trainer_for(optimizer="sgd", batch_size=1)
    edited, inputs, targets = problem((9, 20, 33, 2), 50, one_hot=(4,))
    edited = Network(tuple(-layer for layer in edited.weights), edited.biases, "tanh", "linear")
    trainer.set_network(edited)
    assert final_bits(trainer) == final_bits(Trainer(edited, inputs, targets, trainer.settings, 0))
    with pytest.raises(PerceptuiError, match="another network"):
        trainer.set_network(problem((9, 20, 34, 2), 1)[0])


@pytest.mark.parametrize(
    "spoil",
    [
        lambda x, t: (x._replace(dense=np.zeros((20, 10), np.float32)), t),
        lambda x, t: (x._replace(width=10), t),
        lambda x, t: (x._replace(hot=x.hot + 9), t),
        lambda x, t: (x._replace(hot=x.hot - 9), t),
        lambda x, t: (x._replace(hot=x.hot[:-1]), t),
        lambda x, t: (x._replace(dense=x.dense * np.nan), t),
        lambda x, t: (x, t[:, :1]),
        lambda x, t: (x, t[:-1]),
        lambda x, t: (x.take(slice(0)), t[:0]),
    ],
)
def test_no_wrong_shape_reaches_an_engine(spoil):
    network, inputs, targets = problem((9, 5, 2), 20, one_hot=(4,))
    with pytest.raises(PerceptuiError):
        Trainer(network, *spoil(inputs, targets), resolved(), 0)


@pytest.mark.parametrize(
    ("widths", "one_hot", "settings"),
    [
        ((70, 45, 20, 3), (), {"batch_size": 150, "weight_decay": 0.01}),
        ((90, 30, 1), (40, 13), {"batch_size": 50, "optimizer": "momentum", "target_error": 1e-9}),
        ((3, 2), (), {"batch_size": 5, "optimizer": "sgd"}),
    ],
)
def test_the_number_of_threads_changes_no_bit(widths, one_hot, settings, monkeypatch):
    monkeypatch.setenv("PERCEPTUI_ENGINE", "kernels")

    def trained(threads):
        monkeypatch.setattr(team.Team, "size", lambda *_: threads)
        trainer = Trainer(*problem(widths, 300, one_hot=one_hot), resolved(**settings), 0)
        trainer.advance(200)
        return flat(trainer.network()).tobytes()

    assert trained(1) == trained(2) == trained(3) == trained(team.MOST_THREADS)


def test_only_large_steps_get_threads_and_trainings_divide_the_cores(monkeypatch):
    monkeypatch.setattr(team, "core_count", lambda: 4)
    monkeypatch.setattr(team, "_teams", WeakSet())
    first, second, large = team.Team(), team.Team(), 1 << 30
    assert (first.size(large, large), first.size(50_000, large), first.size(large, 0)) == (4, 1, 1)
    sizes = []
    second.run(lambda _: sizes.append(first.size(large, large)), 0, 0)
    assert sizes == [2]


def test_a_team_that_gets_no_processor_time_goes_on_alone(monkeypatch):
    monkeypatch.setattr(team, "core_count", lambda: 2)
    monkeypatch.setattr(team, "_teams", WeakSet())
    monkeypatch.setattr(team, "_FIRST_PAUSE", 1000)
    starved, threads, large = team.Team(), [], 1 << 30
    for _ in range(2):
        starved.run(lambda thread: (threads.append(thread), time.sleep(0.06)), large, large)
    assert sorted(threads) == [0, 0, 1]
