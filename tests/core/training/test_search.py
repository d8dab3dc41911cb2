import json
from pathlib import Path
from threading import Event

import numpy as np
import pandas as pd
import pytest

from perceptui import core
from perceptui.core.boards import BOARDS
from perceptui.core.data.settings import InputSettings
from perceptui.core.firmware.estimate import estimate_shape
from perceptui.core.firmware.quantize import quantize
from perceptui.core.formats.sources import load_data, open_sources
from perceptui.core.model.choice import Choice, Picks
from perceptui.core.model.config import with_settings
from perceptui.core.training.run import Run
from perceptui.core.training.search import Search, start_corrected_run, start_run
from perceptui.core.training.workspace import Workspace


def opened(answer, rows=400, columns=3, **settings):
    x = np.random.default_rng(0).normal(size=(rows, columns)).round(3)
    pd.DataFrame(x).add_prefix("x").assign(y=answer(x)).to_csv("d.csv", index=False)
    config = with_settings(open_sources(["d.csv"]).config, settings)
    return config, load_data(config.data, config.seed)


def stripes(x):
    """Edges that are easy for ramps, and hard for a few neurons."""
    return np.where((x[:, None, 0] > [-1.15, -0.67, -0.32, 0, 0.32, 0.67]).sum(1) % 2, "p", "q")


def weights(model):
    return [layer.tolist() for layer in model.network.weights]


def test_a_line_is_taken_where_it_is_enough_and_every_front_end_says_so(cli):
    opened(lambda x: (x @ [1, 2, 3] + np.random.default_rng(1).normal(size=len(x))).round(3))
    figures = json.loads(cli("train", "d.csv", "--json", "--out", "m.json").out)
    assert figures["layers"] == [3, 1] and figures["search"]["chosen"]["hidden"] == []
    assert figures["search"]["linear_score"] == pytest.approx(14 / 15, abs=0.02)
    assert "no hidden layer" in core.load_model("m.json").summary()
    assert "a linear model is enough" in cli("train", "d.csv").out


def test_ramps_are_chosen_alike_on_any_cores_and_after_a_break(monkeypatch, cli):
    config, dataset = opened(stripes, columns=8)
    whole = start_run(config, dataset).finish()
    assert whole.choice.picks.thresholds and whole.choice.score > whole.choice.linear + 0.2
    model = whole.model()
    assert model.metrics.scores.top_label_accuracy > 0.85 and model.metrics.turns == 5
    assert estimate_shape(quantize(model).shape, BOARDS["uno"]).fits

    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    workspace = Workspace()
    workspace.save(workspace.new_number(), start_run(config, dataset).finish(until=100), "d")
    workspace.close()
    assert cli("train", "d.csv", "--resume", "--out", "m.json").code == 0
    resumed = core.load_model("m.json")
    assert weights(resumed) == weights(model) and resumed.metrics.choice == whole.choice
    assert resumed.metrics.scores == model.metrics.scores
    assert cli("explain", "m.json").code == 0

    # An edit leaves the other choices alone, and with those written in its config repeats it.
    edited = with_settings(config, {"training.learning_rate": 0.02})
    kept = start_run(edited, dataset, kept=whole.choice, on_progress=pytest.fail).finish()
    assert kept.plan.network == whole.plan.network
    filled = kept.choice.picks.fill(kept.config)
    again = start_run(filled, load_data(filled.data, 0), on_progress=pytest.fail)
    assert np.array_equal(
        again.finish().trainer.network().weights[0], kept.model().network.weights[0]
    )


def test_a_rare_class_beyond_thresholds_is_learned_and_exported(cli):
    opened(lambda x: np.where((x[:, 0] > 2) | ((x[:, 1] > 1) & (x[:, 2] < -1)), "p", "q"), 1000, 6)
    assert "thresholds" in cli("train", "d.csv", "--out", "m.json").out
    model = core.load_model("m.json")
    assert model.metrics.recall["p"] > 0.85 and model.metrics.scores.top_label_accuracy > 0.99
    assert quantize(model).precision == "int16"


def test_thresholds_are_found_without_the_rows_that_judge_them():
    config, dataset = opened(stripes)
    folds = Search(config, dataset).validation.datasets(InputSettings(thresholds=8))
    assert len({fold.encoder.inputs[0].knots for fold in folds}) > 1


def test_given_ramps_overrule_the_thresholds_that_were_chosen():
    config = with_settings(opened(stripes)[0], {"data.ramps": 0})
    assert Picks(thresholds=16).fill(config) == config


def test_held_back_rows_have_no_say():
    config, dataset = opened(stripes, rows=200)
    search = Search(config, dataset)
    first = search.run(lambda _: None, Event())
    for fold in search.validation.datasets(InputSettings()):
        seen = {*fold.train.source_rows}, {*fold.test.source_rows}, {*dataset.test.source_rows}
        assert sum(map(len, seen)) == len(set().union(*seen)) == 200
    frame = pd.read_csv("d.csv")
    frame.loc[dataset.test.source_rows, ["x0", "x1", "x2"]] *= -3
    frame.to_csv("d.csv", index=False)
    other = load_data(config.data, 0)
    assert np.array_equal(other.folds, dataset.folds)
    assert start_run(config, other).choice == first


def test_a_turn_is_scored_with_what_was_chosen_without_its_rows():
    runs = (start_run(*opened(stripes, 100, 8, seed=seed)) for seed in range(10))
    run = next(it for it in runs if set(it.choice.turns) != {it.choice.picks})  # a close race
    turns = run.dataset.rotation()
    for number, (turn, picks) in enumerate(zip(turns, run.choice.turns, strict=True)):
        plan = (run.other_choice(number, turn) or run).plan
        assert (plan.network.hidden, plan.training.weight_decay) == (
            picks.hidden,
            picks.weight_decay,
        )


def test_useless_columns_are_left_out_and_the_model_still_takes_whole_rows(cli):
    opened(lambda x: np.where((x[:, 5] > 0) ^ (x[:, 9] > 0), "p", "q"), 400, 150)
    said = cli("train", "d.csv", "--out", "m.json")
    assert "Using only x5 and x9" in said.err and "does not fit" not in said.err
    model, frame = core.load_model("m.json"), pd.read_csv("d.csv")
    assert model.metrics.scores.top_label_accuracy > 0.9
    for rows in (frame, frame.drop(columns="y").to_numpy()):
        assert (core.predict(model, rows).prediction == frame.y).mean() > 0.95
    assert cli("explain", "m.json").code == cli("export", "m.json", "--out", "sketch").code == 0


def test_top_columns_are_picked_without_the_rows_that_judge_them():
    noise = np.random.default_rng(1).choice(["p", "q"], 80)
    config, dataset = opened(lambda x: noise, 80, 200, **{"data.columns.x7.role": "input"})
    folds = Search(config, dataset).validation.datasets(InputSettings(top_columns=3))
    chosen = [frozenset(fold.encoder.input_names()) for fold in folds]
    assert len(set(chosen)) > 1 and all(len(it) == 4 and "x7" in it for it in chosen)
    top = dataset.with_inputs(None, 3)
    assert sum(column.role == "input" for column in top.columns) == 4
    assert top.all_rows.unselected == top.unselected != top.rotation()[0].unselected


def test_a_poor_line_is_not_called_enough():
    assert "enough" not in Choice(Picks(hidden=()), 5, 0.3, 0.3).line(False)
    assert "enough" not in Choice(Picks(hidden=()), 5, 0.965, 0.965, guessing=0.96).line(True)


def test_train_says_when_a_model_does_not_fit_its_board(cli):
    opened(stripes)
    wide = "train", "d.csv", "--hidden", "200,200", "--iterations", "1"
    assert "does not fit the Uno" in cli(*wide).err
    assert "does not fit" not in cli(*wide, "--set", "board=esp32").err


def kill(run):
    network = run.trainer.network()
    run.trainer.set_network(network.with_parameters([0 * it for it in network.parameters]))


def curve(**settings):
    given = {"network.hidden": (8,), "training.iterations": 500} | settings
    return Run(*opened(lambda x: x[:, 0] ** 2 + x[:, 1], **given)).finish().conclude()


def test_the_scored_weights_are_kept_if_learning_from_all_rows_fails():
    assert curve(**{"data.split": "tail"}).model().metrics.final_rows == 400
    run = curve(**{"data.split": "tail"})
    kill(run._follow_up.final)
    model = run.model()
    assert np.array_equal(model.network.weights[0], run.trainer.network().weights[0])
    assert model.metrics.final_rows is None and "scored weights were kept" in model.summary()


def test_other_turns_do_not_hide_that_the_saved_one_failed():
    assert curve().model().metrics.turns == 5
    kill(run := curve())
    metrics = run.model().metrics
    assert metrics.turns == 1 and metrics.scores.r2 < 0.01 and metrics.problem


def test_what_is_too_big_for_the_board_gives_way():
    config, dataset = opened(lambda x: np.where(x[:, 0] * x[:, 1] > 0, "p", "q"), 150, 110)
    usual, chosen = Run(config, dataset), start_run(config, dataset)
    shapes = (quantize(run.model(), "int16").shape for run in (usual, chosen))
    assert [estimate_shape(shape, BOARDS["uno"]).fits for shape in shapes] == [False, True]


@pytest.mark.parametrize(
    "settings",
    [{"network.hidden": (5,)}, {"training.search": False}, {"training.optimizer": "sgd"}],
)
def test_a_designed_classifier_is_left_alone(settings):
    assert start_run(*opened(stripes, **settings), on_progress=pytest.fail).choice is None


def test_a_skipped_search_gives_the_usual_network():
    config, dataset = opened(stripes)
    skip = Event()
    run = start_run(config, dataset, on_progress=lambda done: done and skip.set(), skip=skip)
    assert run.plan == Run(config, dataset).plan and not run.choice.tried


def test_a_line_gives_way_to_a_correction_that_it_cannot_learn():
    config, dataset = opened(lambda x: np.where(x[:, 0] > 0, "p", "q"), rows=200, columns=2)
    line = Choice(Picks(hidden=(), weight_decay=0.01))
    for x0, bends in ((-2.5, False), (2.5, True)):
        Path("fix.csv").write_text("x0,x1,y\n" + "".join(f"{x0},0.{n},q\n" for n in range(10)))
        taught = with_settings(config, {"data.corrections": ["fix.csv"]})
        dataset = load_data(taught.data, 0)
        runs = start_corrected_run(taught, dataset, 0, line), start_run(taught, dataset)
        for run in runs:
            model = run.finish().model()
            assert model.predict(np.float32([[x0, 0.5]])).answers[0, 0] == 1
        assert bool(runs[0].plan.network.hidden) == bends


def test_a_very_rare_class_is_not_given_up_for_a_smaller_network():
    x = np.random.default_rng(0).uniform(-1, 1, (6000, 2))
    x[:, 0] += np.sign(x[:, 0]) * 0.2
    y = np.where(x[:, 0] > 0, "p", "q")
    x[::300], y[::300] = x[::300] / 50 + [0.7, 0], "r"
    near = (np.abs(x - [0.7, 0]).max(axis=1) < 0.1) & (y != "r")
    frame = pd.DataFrame(x.round(4), columns=["a", "b"]).assign(y=y)[~near]
    assert core.train(frame, "y").metrics.recall["r"] > 0.7
