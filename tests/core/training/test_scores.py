"""Data that used to give a wrong model behind a fine score. The files are generated."""

import json
import logging
from pathlib import Path
from threading import Event

import numpy as np
import pandas as pd
import pytest

from perceptui import core
from perceptui.core.formats.sources import load_data, load_model, open_sources
from perceptui.core.model.config import with_settings
from perceptui.core.training.run import Run
from perceptui.core.training.workspace import Workspace
from tests.conftest import ROOT

CASES = ROOT / "tests" / "fixtures" / "scores"


@pytest.fixture
def trained(cli):
    def call(*arguments):
        result = cli("train", *arguments, "--json", "--out", "model.json")
        assert result.code == 0, result.err
        return json.loads(result.out)

    return call


def test_unrelated_drifts_predict_nothing_and_both_scores_are_shown(trained):
    figures = trained(CASES / "drift-log.txt")
    assert figures["split"] == "tail" and figures["r2"] <= 0 and figures["problem"]
    assert figures["other_split"]["split"] == "rows" and figures["other_split"]["r2"] > 0.5
    assert "--split rows" in load_model("model.json").summary()
    chosen = trained(CASES / "drift-log.txt", "--split", "rows")
    assert chosen["r2"] > 0.5 and "other_split" not in chosen


def test_one_sitting_a_class_is_tested_on_its_last_files(trained):
    prepared = load_data(open_sources([CASES / "back-to-back"]).config.data, 0)
    held = {
        prepared.table.files[at].name for at in prepared.table.recordings[prepared.test.source_rows]
    }
    last = ("1657742706000", "1657742708000")
    assert held == {f"{name}.{time}.csv" for name in ("air", "coffee", "tea") for time in last}
    assert trained(CASES / "back-to-back")["accuracy"] < 0.9


def test_the_saved_model_knows_both_takes_and_says_when_it_was_scored(trained):
    figures = trained(CASES / "brighter")
    assert (figures["test_rows"], figures["final_rows"], figures["turns"]) == (300, 300, 2)
    assert figures["top_label_accuracy"] == 1 and figures["wrong"] == 0
    assert figures["accuracy"] == pytest.approx(1 - figures["unknown"] / 300)
    model = load_model("model.json")
    assert "counted in 6 takes" in model.summary() and "measured before" in model.summary()
    for path in (CASES / "brighter").iterdir():
        answers = core.predict(model, path)
        assert (answers["familiar"] & (answers["prediction"] == path.stem[:-2])).mean() >= 0.96


def test_the_score_is_what_predict_gives_on_the_held_back_rows():
    files = sorted((CASES / "brighter").iterdir())
    test = pd.concat(pd.read_csv(path).assign(label=path.stem[:-2]) for path in files[1::2])
    test.iloc[:60, 3] -= 80
    test.iloc[:10, -1] = "red"
    test.to_csv("later.csv", index=False)
    model = core.train(files[::2], test="later.csv")
    answers, figures = core.predict(model, test), model.figures()
    right = answers["prediction"].to_numpy() == test["label"].to_numpy()
    assert figures["unknown"] == (~answers["familiar"]).sum() > 0
    assert figures["wrong"] == (answers["familiar"] & ~right).sum() > 0
    assert figures["accuracy"] == (answers["familiar"] & right).mean()
    assert figures["top_label_accuracy"] == right.mean() and figures["final_rows"] is None


@pytest.mark.parametrize("flags", [("--recipe", "classic"), ("--set", "all_rows=no")])
def test_a_recipe_keeps_the_weights_that_were_scored(trained, flags):
    assert trained(CASES / "brighter", *flags)["final_rows"] is None


@pytest.mark.parametrize("seed", range(3))
def test_two_classes_with_the_same_readings_are_tested_and_named(trained, seed):
    figures = trained(CASES / "identical-class.csv", "--seed", seed)
    assert 0.7 < figures["accuracy"] < 0.8 and not figures["untested"]
    assert figures["lost"] and set(figures["lost"]) <= {"off", "fault"}
    assert "fault and off have the same readings" in figures["advice"][0]


def test_a_test_file_inside_the_folder_is_not_trained_on(trained):
    folder = CASES / "coin-flips"
    figures = trained(folder, "--test", folder / "test.csv")
    alone = trained(folder / "train.csv", "--test", folder / "test.csv")
    assert figures["train_rows"] == 60 and figures["accuracy"] == alone["accuracy"] < 0.75


def test_a_poor_model_says_so_wherever_it_goes(cli, caplog):
    with caplog.at_level(logging.WARNING, "perceptui"):
        model = core.train(CASES / "identical-class.csv")
    assert model.warning in caplog.messages and model.warning in model.notes
    model.save("poor.json")
    for command in (("export", "--out", "sketch"), ("push", "--port", "virtual://")):
        result = cli(command[0], "poor.json", *command[1:])
        assert result.code == 0 and model.warning in " ".join(result.err.split())
    assert "Problem" in cli("train", CASES / "identical-class.csv").out
    assert core.train("traffic-light").warning is None


def noise(rows=300, seed=0):
    random = np.random.default_rng(seed)
    return pd.DataFrame(random.normal(size=(rows, 3)).round(3), columns=list("abc")), random


@pytest.mark.parametrize("seed", range(4))
def test_guessing_is_no_success(seed):
    frame, random = noise(60, seed)
    assert "guessing" in core.train(frame.assign(label=random.choice(["p", "q"], 60))).warning


def test_finding_a_rare_class_is_a_success_even_below_the_accuracy_of_guessing():
    frame, _ = noise(3000)
    rare = np.arange(3000) % 50 == 0
    frame.loc[rare, "a"] += 3
    metrics = core.train(frame.assign(label=np.where(rare, "fault", "fine"))).metrics
    assert metrics.scores.accuracy < metrics.baseline and metrics.problem is None


def test_a_class_that_cannot_be_tested_is_named():
    frame, _ = noise()
    frame["label"] = np.where(frame["a"] > 0, "high", "low")
    frame.loc[0, ["b", "label"]] = 4, "lone"
    model = core.train(frame)
    assert model.figures()["untested"] == ("lone",) and "few rows of lone" in model.summary()


def test_advice_names_a_column_that_was_left_out_before_any_units(trained):
    frame, _ = noise()
    frame.assign(label=np.where(frame["c"] > 0, "high", "low")).to_csv("data.csv", index=False)
    figures = trained("data.csv", "--ignore", "c", "--ignore", "2")
    assert figures["inputs"] == ["a"] and "column c was left out" in figures["advice"][0]
    assert "units" not in " ".join(figures["notes"])
    assert core.train("data.csv", ignore="C").figures()["inputs"] == ["a", "b"]


def test_advice_names_the_take_whose_rows_are_wrong():
    Path("takes").mkdir()
    for take in range(12):
        name, level = ("red", 0) if take % 2 else ("green", 9)
        (noise(40, take)[0] + (9 if take == 5 else level)).to_csv(
            f"takes/{name}_{take}.csv", index=False
        )
    assert core.train("takes").metrics.advice[0].startswith("red_5.csv is taken for green.")


def test_the_score_of_few_recordings_hardly_hangs_on_the_seed(public_data):
    source = public_data / "colour-sensor" / "ldr-recordings"
    scores = [core.train(source, seed=seed).metrics.scores.top_label_accuracy for seed in range(4)]
    assert np.ptp(scores) < 0.15  # one split alone gives 45% to 71%


@pytest.mark.parametrize("with_date", [True, False])
def test_occupancy_is_split_by_time_and_holds_for_a_later_week(public_data, with_date):
    folder = public_data / "tables" / "occupancy"
    source = folder / "datatraining.txt"
    if not with_date:
        pd.read_csv(source).drop(columns="date").to_csv(source := "undated.csv", index=False)
    model = core.train(source)
    later = pd.read_csv(folder / "datatest2.txt")
    answers = core.predict(model, later)
    assert model.metrics.split == "tail"
    assert (answers["familiar"] & (answers["prediction"] == later["Occupancy"])).mean() >= 0.9


def test_a_run_that_stops_in_its_last_stage_resumes_to_the_same_model(cli):
    config = with_settings(open_sources([CASES / "brighter"]).config, {"seed": 1})
    run = Run(config, load_data(config.data, 1))
    run.advance(700)
    run.change(learning_rate=0.003)
    stop, workspace = Event(), Workspace()
    run.finish().conclude(lambda fraction: stop.set(), stop)
    assert run.finished and not run.concluded
    record = workspace.save(workspace.new_number(), run, "brighter")
    assert not record.finished
    restored = workspace.restore(1, load_data(config.data, 1))
    assert restored.state()["final_progress"]["step"] == run.state()["final_progress"]["step"] > 0
    workspace.close()

    assert "last stage" in cli("train", CASES / "brighter", "--resume", "--out", "m.json").err
    resumed = load_model("m.json")
    unbroken, unchanged = (Run(it, run.dataset, 0).finish().model() for it in (run.config, config))
    assert all(map(np.array_equal, resumed.network.weights, unbroken.network.weights))
    assert not np.array_equal(resumed.network.weights[0], unchanged.network.weights[0])
    assert resumed.metrics.scores == unbroken.metrics.scores


def test_a_resumed_run_keeps_its_split_whatever_we_would_choose_now():
    config = open_sources([CASES / "drift-log.txt"]).config
    by_rows = load_data(with_settings(config, {"data.split": "rows"}).data, 0)
    workspace = Workspace()
    workspace.save(workspace.new_number(), Run(config, by_rows).finish(until=100), "log")
    restored = workspace.restore(1, load_data(config.data, 0)).dataset
    assert restored.split == by_rows.split and restored.encoder == by_rows.encoder
