"""Tables that could flatter a model, or wrong a good one. All the data here is generated."""

import numpy as np
import pandas as pd
import pytest

from perceptui import core
from perceptui.core.data.clocks import rises_in_step
from tests.core.training.sensors import fresh_accuracy

IN_TURN = np.repeat([0, 1, 2], 300)
NAMES = np.array(["x", "y", "z"])


def inputs(model):
    return [column.name for column in model.encoder.inputs]


def apples(count=30, seed=1):
    random, which = np.random.default_rng(seed), np.tile(np.arange(count), 10)
    own = random.normal(500, 50, (count, 4))
    frame = pd.DataFrame(random.normal(own[which], 2).round(), columns=list("RGBC"))
    return frame.assign(apple=which + 1, label=NAMES[which % 2])


@pytest.mark.parametrize("form", ["rounds", "shuffled", "words"])
def test_a_column_that_names_the_objects_keeps_each_on_one_side(form):
    frame = apples() if form == "rounds" else apples().sample(frac=1, random_state=0)
    if form == "words":
        frame["apple"] = "a" + frame["apple"].astype(str)
    model = core.train(frame)
    low, high = model.metrics.interval
    assert "one apple together" in model.metrics.split_description and "apple" not in inputs(model)
    assert low <= fresh_accuracy(model, apples(400, 2)) <= high < 0.9


def test_a_setting_that_the_readings_follow_names_no_object():
    random, gear = np.random.default_rng(0), np.random.default_rng(1).integers(1, 13, 300)
    frame = pd.DataFrame({"gear": gear, "rpm": random.normal(100 * gear, 9)})
    assert "gear" in inputs(core.train(frame.assign(label=NAMES[gear // 5]), iterations=50))


@pytest.mark.parametrize("clock", [False, True])
def test_many_objects_with_no_name_are_scored_as_new_ones(clock):
    frame = apples().drop(columns="apple")
    model = core.train(frame.assign(millis=frame.index * 100) if clock else frame)
    metrics, (low, high) = model.metrics, model.metrics.interval
    assert low <= fresh_accuracy(model, apples(400, 2)) <= high < 0.9
    assert metrics.counted_in == "30 groups of like rows" and metrics.final_rows == 300
    assert "give --split rows" in model.summary()


@pytest.mark.parametrize(("count", "split"), [(10, "auto"), (30, "rows")])
def test_clumps_that_may_be_all_there_are_get_both_scores(count, split):
    model = core.train(apples(count).drop(columns="apple"), split=split)
    metrics, fresh = model.metrics, fresh_accuracy(model, apples(400, 2))
    assert metrics.other_split.split == "clumps" and metrics.remarks()[0][0] == "Caution"
    assert metrics.doubt.startswith("On new objects it gets only")
    assert metrics.interval[0] <= fresh < 0.6 and metrics.scores.accuracy > 0.9


def cards(count, classes, seed):
    """30 readings of each colour card in turn, and then the same again."""
    random, which = np.random.default_rng(seed), np.arange(count).repeat(30)
    own = random.uniform(20, 235, (count, 3))[which]
    frames = (pd.DataFrame(random.normal(own, 4).round(1), columns=list("RGB")) for _ in "ab")
    return [it.assign(label=np.array(list("uvwxyz"))[which % classes]) for it in frames]


@pytest.mark.parametrize(("count", "classes"), [(12, 3), (18, 3), (20, 4), (24, 2), (24, 6)])
def test_the_saved_model_knows_its_few_objects_and_the_score_is_for_new_ones(count, classes):
    taught, again = cards(count, classes, seed=count)
    model = core.train(taught)
    metrics = model.metrics
    assert fresh_accuracy(model, again) > 0.95 and metrics.taught > 0.95
    assert metrics.scores.accuracy < 0.7 and metrics.interval[0] < 1 / classes
    assert "its score is for new objects" in model.summary()


def test_a_line_is_kept_where_it_is_right_about_new_objects():
    frame = pots(20, 10)
    frame["size0"] += 500 * (frame["label"] == "x")
    assert core.train(frame).metrics.choice.picks.hidden == ()


def test_the_interval_counts_objects_however_few_a_turn_holds_back():
    metrics = core.train(apples(12), iterations=200).metrics
    assert metrics.counted_in == "12 groups by apple" and np.ptp(metrics.interval) > 0.3


def test_clumps_that_a_class_explains_get_one_score():
    frame = apples().drop(columns="apple")
    frame["R"] += 400 * (frame["label"] == "x")
    frame = pd.concat([frame[["R", "label"]]] * 2)
    assert core.train(frame).metrics.other_split is None


def pots(count, repeats, columns=3, seed=0):
    """Each is measured in consecutive rows, and has a label drawn at random."""
    random, which = np.random.default_rng(seed), np.arange(count).repeat(repeats)
    own = random.uniform(10, 60, (count, columns))
    frame = pd.DataFrame(random.normal(own[which], 0.3).round(1)).add_prefix("size")
    return frame.assign(label=NAMES[random.permutation(count) % 2][which])


@pytest.mark.parametrize("shape", [(20, 10), (60, 2), (30, 5, 1), (12, 30, 6)])
def test_runs_of_like_rows_are_held_back_whole_and_in_turns(shape):
    metrics = core.train(pots(*shape)).metrics
    assert "near-copies together" in metrics.split_description
    assert metrics.scores.rows > 0.8 * shape[0] * shape[1] and metrics.interval[0] < 0.5
    assert metrics.problem or metrics.doubt


def test_runs_whose_readings_tell_the_label_score_well():
    frame = pots(40, 5)
    frame["size0"] += 100 * (frame["label"] == "x")
    metrics = core.train(frame).metrics
    assert metrics.scores.accuracy > 0.9 and not metrics.problem and not metrics.doubt


def test_runs_that_take_after_each_other_are_a_log():
    frame = pots(60, 5)
    steps = np.random.default_rng(0).normal(0, 30, (60, 3))
    frame.iloc[:, :3] += steps.cumsum(axis=0).repeat(5, axis=0)
    assert core.train(frame, iterations=50).metrics.split == "tail"


def test_a_score_whose_interval_reaches_guessing_has_a_caution():
    frame = pots(10, 20)
    frame["size0"] += 500 * (frame["label"] == "x")
    model = core.train(frame[["size0", "label"]], split="tail")
    metrics = model.metrics
    assert metrics.interval[0] < metrics.baseline and not metrics.problem
    assert "could be luck" in metrics.doubt and metrics.doubt in model.notes
    assert ("Caution", metrics.doubt) in metrics.lines()


def in_turn(column, seed=0):
    random = np.random.default_rng(seed)
    noisy = random.normal(column, 0.005).round(3)
    return pd.DataFrame({"v": noisy, "a": random.normal(0.7 * IN_TURN), "label": NAMES[IN_TURN]})


@pytest.mark.parametrize(
    "drift", [np.linspace(4.2, 3.8, 900), 1 - np.exp(-np.linspace(0, 1.5, 900))], ids="ab"
)
def test_an_input_that_drifts_through_the_classes_is_left_out_and_named(drift):
    model = core.train(in_turn(drift))
    assert inputs(model) == ["a"] and model.metrics.scores.accuracy < 0.7
    assert "data.columns.v.role=input" in model.metrics.advice[0]
    alone = core.train(in_turn(drift).drop(columns="a"))
    assert alone.metrics.scores.accuracy < 0.8 and "Every input (v) drifts" in alone.summary()


def test_a_drift_is_found_in_files_of_any_order(tmp_path):
    (folder := tmp_path / "takes").mkdir()
    for label, rows in in_turn(np.linspace(4.2, 3.8, 900)).groupby("label"):
        name = {"x": "tea", "y": "air", "z": "coffee"}[label]
        rows[["v", "a"]].to_csv(folder / f"{name}.csv", index=False)
    model = core.train(folder, iterations=200)
    assert inputs(model) == ["a"]
    assert "Each class: scored only within its one sitting" in model.summary()


@pytest.mark.parametrize("lag", [0.1, 10, 50])
def test_a_sensor_that_answers_to_the_class_is_no_drift(lag):
    settling = pd.Series(IN_TURN).ewm(halflife=lag, adjust=False).mean()
    frame = in_turn(settling + np.linspace(0, 0.2, 900))
    assert inputs(core.train(frame, iterations=50)) == ["v", "a"]


@pytest.mark.parametrize("rows", [150, 300, 400])
def test_irregular_gaps_are_no_clock(rows):
    for seed in range(10):
        chosen = np.random.default_rng(seed).choice(600, rows, replace=False)
        assert not rises_in_step(np.sort(chosen).astype(float))
        assert not rises_in_step(np.sort(np.random.default_rng(seed).integers(0, 200, 3 * rows)))


def sorted_by(values):
    noise = np.random.default_rng(0).normal(22, 2, len(values))
    thirds = np.arange(len(values)) * 3 // len(values)
    return pd.DataFrame({"depth": values, "temp": noise, "label": NAMES[thirds]})


@pytest.mark.parametrize(
    "values",
    [np.arange(10, 400, 2), np.sort(np.random.default_rng(1).choice(600, 300, replace=False))],
    ids="ab",
)
def test_a_table_sorted_by_its_deciding_input_keeps_it(values):
    assert core.train(sorted_by(values)).metrics.scores.accuracy > 0.9


@pytest.mark.parametrize("values", [np.arange(0, 400, 2), np.arange(40), np.arange(300) * 50])
def test_the_advice_names_a_sweep_that_passed_for_a_clock(values):
    assert "data.columns.depth.role=input" in core.train(sorted_by(values)).metrics.advice[0]


def kitchen(rows, fires, seed):
    random = np.random.default_rng(seed)
    kind = random.permutation(np.repeat([0, 1, 2], [rows - rows // 10 - fires, rows // 10, fires]))
    gas = random.normal(100 + kind**3 * 80, 10 + kind * 20).round()
    labels = np.array(["ok", "cook", "fire"])[kind]
    return pd.DataFrame({"t": random.normal(20 + kind * 6).round(1), "gas": gas, "label": labels})


@pytest.mark.parametrize("seed", range(3))
def test_a_rare_class_is_tested_in_turns_and_answered(seed):
    model, fresh = core.train(kitchen(1500, 8, seed)), kitchen(1000, 300, 9)
    metrics = model.metrics
    assert metrics.turns == 5 and metrics.problem is None and metrics.recall["fire"] >= 0.75
    assert fresh_accuracy(model, fresh[fresh["label"] == "fire"]) > 0.9


def test_a_rare_class_is_not_judged_on_two_rows():
    metrics = core.train(kitchen(1500, 8, 0), holdback=20).metrics
    assert metrics.untested == ("fire",) and "fire" not in metrics.recall and not metrics.problem
