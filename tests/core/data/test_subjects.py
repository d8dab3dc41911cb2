"""Repeated measurements of objects, and tables that only look so. The data is generated."""

import numpy as np
import pytest

from perceptui import core
from perceptui.core.data.settings import DataSettings
from perceptui.core.data.split import deal
from perceptui.core.formats.sources import load_data
from perceptui.core.training.validation import Validation
from tests.core.training.sensors import Sensor


def table(readings, answers):
    return {f"ch{at}": it.round(3) for at, it in enumerate(readings.T)} | {"label": answers}


def measured(count, repeats, noise, order, seed=0):
    """The columns, and each row's object."""
    random, which = np.random.default_rng(seed), np.arange(count).repeat(repeats)
    if order != "runs":
        which = np.tile(np.arange(count), repeats)
    if order == "shuffled":
        which = random.permutation(which)
    readings = random.normal(random.normal(size=(count, 5))[which], noise)
    return table(readings, np.array(["raw", "ripe"])[random.permutation(count) % 2][which]), which


def leak(prepared, which):
    """The share of the held-back rows whose object is also trained on, over all divisions."""
    turns = [prepared, *prepared.rotation(), prepared.validation(0)]
    sides = [(turn.test.source_rows, turn.train.source_rows) for turn in turns]
    trained = prepared.train.source_rows
    sides += [(trained[it], np.delete(trained, it)) for it in Validation(prepared, 0, 4).folds]
    return np.concatenate([np.isin(which[held], which[others]) for held, others in sides]).mean()


@pytest.mark.parametrize("count", [6, 8, 12, 20])
@pytest.mark.parametrize("form", ["classes", "number", "clock"])
def test_named_subjects_are_whole_in_every_division_and_are_the_units(dataset, count, form):
    columns, which = measured(count, 12, 0.2, "rounds")
    if form == "number":
        columns["label"] = np.random.default_rng(0).normal(size=count).round(3)[which]
    clock = {"millis": 5000 * np.arange(len(which))} if form == "clock" else {}
    prepared = dataset(clock | {"subject": which + 1} | columns)
    assert prepared.split.by_subject and leak(prepared, which) == 0
    assert prepared.test.units.max() + 1 == len(set(which[prepared.test.source_rows]))


def activities(count, name, values):
    """Each person does all three. The columns, and each row's person."""
    random = np.random.default_rng(count)
    which, doing = random.integers(0, count, 300), random.integers(0, 3, 300)
    readings = random.normal(random.normal(size=(count, 3, 4))[which, doing], 0.6)
    labels = np.array(["sit", "walk", "run"])[doing]
    return {name: np.array(values)[which]} | table(readings, labels), which


@pytest.mark.parametrize("count", [3, 4, 5, 7])
@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("person", range(1, 8)),
        ("person", ["ann", "bob", "cy", "di", "ed", "flo", "gus"]),
        ("subject", [f"S{it}" for it in range(7)]),
        ("subject_id", range(1, 8)),
    ],
)
def test_a_few_people_are_held_back_whole(dataset, count, name, values):
    columns, which = activities(count, name, values)
    prepared = dataset(columns)
    assert name not in [it.name for it in prepared.encoder.inputs]
    for turn in (prepared, *prepared.rotation()):
        assert not np.isin(which[turn.test.source_rows], which[turn.train.source_rows]).any()


def test_one_of_three_people_is_held_back_however_many_their_rows(dataset):
    columns, _ = activities(7, "person", [1, 1, 1, 2, 2, 3, 3])
    groups = dataset(columns).pool.groups
    assert all(deal(groups, 10, seed)[1].by_subject for seed in range(8))


@pytest.mark.parametrize(
    ("name", "values"), [("subject", ["maths", "art", "music"]), ("rooms_per_person", [1, 2, 3])]
)
def test_a_heading_that_only_mentions_people_stays_an_input(dataset, name, values):
    prepared = dataset(activities(3, name, values)[0])
    assert name in [it.name for it in prepared.encoder.inputs] and not prepared.split.by_subject


def test_a_test_file_of_two_subjects_has_two_units(dataset, write):
    columns, which = measured(12, 12, 0.2, "runs")
    rows = [",".join(map(str, it)) for it in zip(which + 1, *columns.values(), strict=True)]
    header = ",".join(["subject", *columns])
    test = write("\n".join([header, *rows[-24:]]), "new.csv")
    prepared = dataset("\n".join([header, *rows[:-24]]), test=str(test))
    assert prepared.test.rows == 24 and prepared.test.units.max() == 1


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("order", "noise", "form"),
    [
        ("runs", 0.45, "plain"),
        ("runs", 0.15, "glitches"),
        ("rounds", 0.45, "plain"),
        ("rounds", 0.15, "clock"),
        ("shuffled", 0.15, "plain"),
        ("shuffled", 0.15, "clock"),
        ("shuffled", 0.15, "number"),
        ("shuffled", 0.1, "a noise column"),
        ("shuffled", 0.1, "skewed"),
    ],
)
def test_objects_with_no_name_are_found(dataset, order, noise, form, seed):
    columns, which = measured(40, 8, noise, order, seed)
    random = np.random.default_rng(9)
    if form == "clock":
        columns = {"millis": 5000 * np.arange(len(which))} | columns
    elif form == "number":
        columns["label"] = random.normal(size=40).round(3)[which]
    elif form == "a noise column":
        columns["ch0"] = random.normal(size=len(which)).round(3)
    elif form == "glitches":
        columns["ch0"][::13], columns["ch1"][5::17] = np.nan, 99
    elif form == "skewed":
        columns |= {f"ch{at}": np.exp(columns[f"ch{at}"] + 3).round(3) for at in range(5)}
    prepared = dataset(columns)
    assert prepared.split.by_subject and leak(prepared, which) < 0.1


def with_blanks(columns, share, glitches=0.0):
    random = np.random.default_rng(3)
    for name in sorted(columns.keys() - {"label"}):
        draws = random.random(len(columns[name]))
        columns[name][draws < share], columns[name][draws > 1 - glitches] = np.nan, 1023
    return columns


@pytest.mark.parametrize("order", ["runs", "rounds", "shuffled"])
@pytest.mark.parametrize(("share", "glitches"), [(0.05, 0), (0.15, 0), (0.1, 0.005), (0, 0.01)])
def test_blanks_and_glitches_do_not_take_rows_from_their_objects(dataset, order, share, glitches):
    columns, which = measured(30, 20, 0.05, order)
    subjects = dataset(with_blanks(columns, share, glitches)).pool.groups.subjects
    together = sum(np.bincount(subjects[which == it]).max() for it in range(30))
    assert together > 0.97 * len(which) and len(set(subjects)) > 20


@pytest.mark.parametrize("width", [2, 3, 5])
@pytest.mark.parametrize("share", [0.1, 0.3])
def test_blanks_make_no_objects_of_a_plain_table(dataset, width, share):
    for seed in range(3):
        readings = np.random.default_rng(seed).normal(size=(300, width))
        columns = table(readings, np.array(["low", "high"])[(readings[:, 0] > readings[:, 1]) * 1])
        assert dataset(with_blanks(columns, share)).pool.groups.clumps is None


def look_alike(kind):
    random = np.random.default_rng(0)
    if kind == "cards":  # each is a class
        which = np.tile(np.arange(16), 20)
        return table(random.normal(random.normal(size=(16, 3))[which], 0.03), which + 1)
    if kind == "grid":
        bits = random.integers(0, 2, (480, 5))
        return table(random.normal(bits, 0.05), np.array(["even", "odd"])[bits.sum(axis=1) % 2])
    if kind == "coarse":
        readings = random.integers(0, 6, (400, 3)) + random.normal(size=(400, 3)) * [0, 0, 1]
    elif kind == "states":  # that a long log comes back to
        which = random.integers(0, 20, 150).repeat(20)
        readings = random.normal(random.normal(size=(20, 3))[which], 0.03)
        return {"millis": 5000 * np.arange(3000)} | table(readings, which % 2)
    elif kind == "wandering":
        readings = random.normal(size=(600, 3)).cumsum(axis=0)
    else:
        readings = random.standard_t(1, (400, 3))
    return table(readings, np.array(["low", "high"])[(readings[:, 0] > readings[:, 1]) * 1])


@pytest.mark.parametrize("kind", ["cards", "grid", "coarse", "states", "wandering", "outliers"])
def test_rows_that_the_board_will_meet_again_are_no_objects(dataset, kind):
    assert dataset(look_alike(kind)).pool.groups.subjects is None


@pytest.mark.parametrize("name", ["robot.csv", "concrete.csv", "sonar.csv"])
def test_real_tables_have_no_objects(public_data, name):
    groups = load_data(DataSettings(sources=(str(public_data / "tables" / name),)), 0).pool.groups
    assert groups.subjects is None and groups.clumps is None


def test_runs_in_the_few_numbers_of_a_table_of_labels_are_no_objects(public_data, dataset):
    text = (public_data / "mushrooms" / "secondary_data_generated.csv").read_text()
    header, *lines = text.splitlines()
    prepared = dataset("\n".join([header, *lines[::20]]))  # each species' sizes make a run
    assert prepared.split.description.endswith("at random, copies together")


@pytest.mark.parametrize("seed", [5013, 5060])  # takes that lie apart; a sensor at its limits
def test_a_sensors_own_clumps_and_runs_are_no_objects(seed):
    assert not load_data(DataSettings(sources=(str(Sensor(seed).record()),)), 0).split.by_subject


def test_the_traffic_lights_rounds_are_its_classes():
    metrics = core.train("traffic-light", iterations=1).metrics
    assert metrics.split_description.endswith("at random, copies together")


def coarse_table(seed):
    """Independent rows of a few switches and coarse numbers, with up to 40% of them blank."""
    random = np.random.default_rng(seed)
    switches = random.integers(0, 2, (200, 2))
    readings = np.column_stack([switches, random.normal(20, 4, 200).round(seed % 2)])
    readings = readings[:, seed % 3 // 2 :]
    sums = (readings / readings.std(axis=0)) @ random.normal(size=readings.shape[1])
    readings[random.random(readings.shape) < random.choice([0.05, 0.1, 0.2, 0.4])] = np.nan
    return table(readings, np.array(["low", "high"])[(sums > np.median(sums)) * 1])


def test_switches_with_blanks_make_no_objects(dataset):
    groups = [dataset(coarse_table(seed)).pool.groups for seed in range(70)]
    assert all(it.clumps is None and it.subjects is None for it in groups)


def test_rows_that_no_turn_scores_are_accounted_for(dataset, write):
    columns, which = measured(20, 10, 0.3, "runs")
    for name in sorted(columns.keys() - {"label"}):
        columns[name][[5, 15, 25, 35, 45, 55]] = 0.5
    columns["label"][-10:] = "rare"
    prepared = dataset({"subject": which + 1} | columns)
    metrics = core.train("data.csv", iterations=20).metrics
    assert metrics.test_rows == 200 - 16 and metrics.split_description.endswith(
        "turns; never held back: 6 rows with the same inputs as another subject, "
        "and 10 rows that their class cannot spare"
    )
    assert prepared.split.spared in metrics.split_description
