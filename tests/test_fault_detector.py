"""Training on normal readings alone, through the commands, the Python API and a board."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from perceptui import core
from tests.core.device.boards import needs_simulator
from tests.test_docs import run_python


def motor(rows, seed, extra_current=0.0):
    """Generated readings, whose current follows the speed. A fault adds to the current."""
    random = np.random.default_rng(seed)
    speed = random.uniform(1000, 3000, rows)
    current = speed / 1000 + random.normal(0, 0.05, rows) + extra_current
    return pd.DataFrame({"speed": speed.round(), "current": current.round(3), "trips": 0})


@pytest.fixture
def normal():
    motor(600, 0).to_csv("normal.csv", index=False)
    return "normal.csv"


def test_train_scores_false_alarms_and_predict_gives_the_novelty(cli, normal):
    done = cli("train", normal, "--target", "none", "--out", "m.json", "--json")
    figures = json.loads(done.out)
    assert figures["inputs"] == ["speed", "current", "trips"] and "fault detector" in done.err
    assert figures["false_alarms"] == figures["unknown"] / figures["test_rows"] <= 0.02
    assert (figures["problem"], figures["faults"], figures["baseline"]) == (None, 0, None)

    # The first fault keeps within each column's own range.
    rows = "speed,current,trips\n2000,2,0\n1200,2.2,0\n1200,2.9,0\n2000,2,1\n0,0,0\n"
    Path("new.csv").write_text(rows)
    answers = pd.read_csv(io.StringIO(cli("predict", "m.json", "new.csv").out))
    assert answers.prediction.tolist() == ["normal", *["unknown"] * 4]
    assert answers.familiar.tolist() == (answers.novelty <= 1).tolist()
    assert answers.novelty[0] < 1 < answers.novelty[1] < answers.novelty[2]


@pytest.mark.parametrize("seed", range(3))
def test_the_interval_covers_the_false_alarms_on_fresh_rows(seed):
    model = core.train(motor(300, seed), "none", seed=seed)
    low, high = model.metrics.interval
    assert low <= core.predict(model, motor(5000, 99)).familiar.mean() <= high


@pytest.mark.parametrize("label, target", [("ok", None), ("ok", "none"), (0, "label")])
def test_one_class_gives_a_detector_that_answers_with_it(label, target):
    model = core.train(motor(200, 0).assign(label=label), target)
    assert core.predict(model, motor(1, 0).assign(speed=2000, current=2)).prediction[0] == str(
        label
    )
    assert "False alarms" in model.summary() and "Guessing" not in model.summary()


def test_with_no_target_a_column_of_classes_is_no_input_and_one_called_none_is_a_target():
    mixed = motor(200, 0).assign(label=["idle", "busy"] * 100)
    model = core.train(mixed, "none")
    assert model.figures()["inputs"] == ["speed", "current", "trips"]
    assert not core.train(mixed.rename(columns={"label": "none"}), "none").encoder.detects


def test_recordings_are_held_back_whole_and_their_names_are_no_classes():
    Path("takes").mkdir()
    for seed, name in enumerate(["monday", "tuesday", "friday", "sunday"]):
        motor(100, seed).to_csv(f"takes/{name}.csv", index=False)
    model = core.train("takes", "none")
    assert (model.encoder.labels, model.metrics.split) == (("normal",), "files")
    assert model.metrics.false_alarms <= 0.03


def test_faults_in_a_test_file_are_counted_apart(cli, normal):
    good, bad = motor(100, 1).assign(label="normal"), motor(40, 2, 1.0).assign(label="stall")
    pd.concat([good, bad]).to_csv("both.csv", index=False)
    bad.to_csv("bad.csv", index=False)
    motor(50, 3).to_csv("plain.csv", index=False)

    def tested(name):
        model = core.train(normal, "none", test=name)
        return model.metrics.scores.rows, model.metrics.faults.rows, model.metrics.faults.caught

    assert [*map(tested, ["both.csv", "bad.csv", "plain.csv"])] == [
        (100, 40, 40),
        (0, 40, 40),
        (50, 0, 0),
    ]
    assert (
        "not measured"
        in cli("train", normal, "--target=none", "--test=bad.csv", "--out=m.json").out
    )
    assert "40 caught in 40 other rows" in cli("predict", "m.json", "both.csv").err


def test_a_detector_that_cries_wolf_or_misses_its_faults_is_no_success(normal):
    motor(50, 1, 1.0).to_csv("later.csv", index=False)
    motor(50, 1).assign(label="worn").to_csv("subtle.csv", index=False)
    assert "false alarm on 100%" in core.train(normal, "none", test="later.csv").warning
    assert "catches only" in core.train(normal, "none", test="subtle.csv").warning


@pytest.mark.parametrize("command", ["sweep", "explain"])
def test_commands_for_networks_say_that_it_has_none(cli, normal, command):
    done = cli(command, normal, "--target", "none")
    assert done.code == 1 and "has no network" in done.err


def test_it_cannot_be_written_as_a_bare_network(cli, normal):
    core.train(normal, "none").save("m.json")
    assert "has no network" in cli("export", "m.json", "--evolve", "--out", "state.json").err


def test_the_manuals_example_runs():
    detector = run_python("unknown.md")["detector"]
    assert core.predict(detector, [[2000, 2.0], [1200, 2.5]]).familiar.tolist() == [True, False]


def test_too_few_rows_are_refused():
    with pytest.raises(core.PerceptuiError, match="needs 10 rows"):
        core.train(motor(6, 0), "none")


@pytest.mark.parametrize("port", ["virtual://", pytest.param("sim://uno", marks=needs_simulator)])
def test_a_board_gives_the_same_novelty(port, normal):
    model, rows = core.train(normal, "none"), pd.concat([motor(10, 1), motor(10, 2, 1.0)])
    core.export(model, "motor")
    assert "MODEL_OUTPUT_NOVELTY" in Path("motor/model.h").read_text()
    assert core.push(model, port).identity.source == "pushed"
    result = core.verify(model, port, data=rows)
    assert (result.mismatches, result.unknown, result.max_error) == (0, 10, 0)
