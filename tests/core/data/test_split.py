from pathlib import Path

import numpy as np
import pytest

from perceptui.core.data.encoder import UNSEEN
from perceptui.core.data.settings import ColumnSettings, DataSettings
from perceptui.core.errors import PerceptuiError
from perceptui.core.formats.sources import load_data

random = np.random.default_rng(0)
PLAIN = {"x": random.normal(size=500).round(4), "label": ["common"] * 450 + ["rare"] * 50}


def record(write, name, rows=50, label=None):
    lines = [f"{x},{y}" for x, y in random.integers(0, 999, (rows, 2))]
    if label:
        return write("R,G,label\n" + "".join(f"{line},{label}\n" for line in lines), name)
    return write("R,G\n" + "\n".join(lines), name)


def files_of(part):
    return {part.table.files[index].name for index in part.table.recordings[part.source_rows]}


def test_a_plain_table_holds_back_a_seeded_share_of_each_class(dataset):
    first = dataset(PLAIN)
    assert first.split.kind == "rows"
    assert np.bincount(first.test.answers[:, 0].astype(int)).tolist() == [90, 10]
    assert sorted([*first.train.source_rows, *first.test.source_rows]) == list(range(500))
    assert dataset(PLAIN).test.source_rows.tolist() == first.test.source_rows.tolist()
    assert dataset(PLAIN, seed=1).test.source_rows.tolist() != first.test.source_rows.tolist()
    assert dataset(PLAIN, holdback=10).test.rows == 50


def test_identical_rows_stay_on_one_side(dataset):
    x = random.integers(0, 100, 600)
    prepared = dataset({"x": x, "id": range(600), "label": x % 2})
    assert not set(prepared.train.raw[:, 0]) & set(prepared.test.raw[:, 0])
    assert 100 <= prepared.test.rows <= 140


def test_every_class_keeps_a_row_to_train_on(dataset):
    labels = [f"c{row // 2}" for row in range(99)]
    prepared = dataset(
        {"x": random.normal(size=99), "label": labels}, targets=("label",), holdback=90
    )
    assert len(set(prepared.train.answers[:, 0])) == 50 and prepared.test.rows == 49


def test_a_number_target_is_held_back_across_its_range(dataset):
    prepared = dataset({"x": random.normal(size=200), "y": np.arange(200) + 0.5})
    assert np.histogram(prepared.test.answers, 10, (0, 200))[0].tolist() == [4] * 10


def test_truth_tables_and_tiny_tables_hold_nothing_back(dataset):
    bits = [[row >> bit & 1 for row in range(32)] * 3 for bit in range(5)]
    parity = dataset(dict(zip("abcde", bits, strict=True)) | {"y": np.sum(bits, axis=0) % 2})
    assert (parity.test.rows, parity.split.kind) == (0, "none")
    assert "truth table" in parity.split.description
    assert parity.validation(0).test.rows == 0
    tiny = dataset({"x": [1.5, 2.5, 3.5], "y": [2.5, 4, 7]})
    assert "too few" in tiny.split.description and tiny.test.inputs.rows == 0
    assert dataset(PLAIN, holdback=0).train.rows == 500


def test_whole_recordings_are_held_back_or_else_their_tails(write):
    for name in ("red_1", "red_2", "red_3", "green_1"):
        record(write, f"takes/{name}.csv")
    prepared = load_data(DataSettings(sources=("takes",)), seed=0)
    assert prepared.split.kind == "files"
    assert files_of(prepared.train) & files_of(prepared.test) == {"green_1.csv"}
    assert prepared.test.source_rows[:10].tolist() == list(range(40, 50))
    assert prepared.test.rows == 60

    validation = prepared.validation(0)
    assert validation.split.kind == "files"
    rows = sorted([*validation.train.source_rows, *validation.test.source_rows])
    assert rows == prepared.train.source_rows.tolist()


def test_one_file_with_a_running_clock_is_a_recording(dataset):
    columns = {
        "millis": 50 * np.arange(100),
        "x": PLAIN["x"][:100],
        "label": ["a"] * 50 + ["b"] * 50,
    }
    prepared = dataset(columns)
    assert prepared.split.kind == "tail"
    assert prepared.test.source_rows.tolist() == [*range(40, 50), *range(90, 100)]


def test_a_column_can_name_the_recordings(dataset):
    takes = np.arange(120) // 20 % 3
    prepared = dataset({"take": takes, "x": PLAIN["x"][:120], "label": ["a"] * 60 + ["b"] * 60})
    assert prepared.split[:2] == ("files", "2 of the 6 takes, whole")
    assert len(set(prepared.test.source_rows // 20)) == 2 and prepared.encoder.input_width == 1


@pytest.mark.parametrize("patients", [6, 40])
@pytest.mark.parametrize("target", ["own class", "mixed classes", "number"])
def test_the_rows_of_one_identifier_stay_on_one_side(dataset, patients, target):
    ids = np.random.default_rng(0).permutation(240) % patients
    x = np.random.default_rng(1).random(240)
    x[:10] = x[10:20]
    y = {"own class": ids // 2 % 2, "mixed classes": np.arange(240) % 6, "number": ids + x}[target]
    for seed in range(5):
        prepared = dataset({"patient_id": ids, "x": x, "y": y}, seed=seed)
        trained, held = prepared.train.source_rows, prepared.test.source_rows
        assert len(held) > 20 and not set(x[trained]) & set(x[held])
        assert not set(ids[trained[trained >= 20]]) & set(ids[held])
    assert "one patient_id" in prepared.split.description


def test_an_identifier_of_the_class_does_not_hold_a_class_back(dataset):
    ids = np.arange(240) % 8
    prepared = dataset({"class_id": ids, "x": PLAIN["x"][:240], "label": ids})
    assert len(np.unique(prepared.train.answers)) == len(np.unique(prepared.test.answers)) == 8


def test_a_copy_of_a_recording_is_no_other_recording(write):
    paths = [record(write, name) for name in ("red.csv", "green.csv")]
    paths.append(write(paths[0].read_text(), "red - Copy.csv"))
    prepared = load_data(DataSettings(tuple(map(str, paths))), 0)
    assert prepared.test.rows
    assert not set(map(tuple, prepared.train.raw)) & set(map(tuple, prepared.test.raw))


def test_the_header_setting_holds_for_the_sources_and_the_test_file(write):
    paths = [str(write("410,435\n1,2\n3,5\n", name)) for name in ("a.csv", "b.csv")]
    prepared = load_data(DataSettings((paths[0],), header=True, test=paths[1]), 0)
    assert (prepared.table.names, prepared.train.rows, prepared.test.rows) == (("410", "435"), 2, 2)


def test_a_test_file_takes_the_place_of_a_split(dataset, write):
    write("Label;X\nrare;99,5\nother;1\n", "test.csv")
    prepared = dataset(PLAIN, test="test.csv")
    assert (prepared.split.kind, prepared.train.rows) == ("given", 500)
    assert prepared.test.raw.tolist() == [[99.5], [1]]
    assert prepared.test.answers.tolist() == [[1], [UNSEEN]]
    assert prepared.encoder == dataset(PLAIN, holdback=0).encoder
    assert "line 3 of test.csv" in prepared.notes[-1]

    write("0.5,rare\n0.7,common\n", "test.csv")
    assert dataset(PLAIN, test="test.csv").test.answers.tolist() == [[1], [0]]
    write("z,label\n1,rare\n", "test.csv")
    with pytest.raises(PerceptuiError, match=r"test\.csv has no column 'x'"):
        dataset(PLAIN, test="test.csv")


def test_a_test_recording_gets_its_class_from_its_name(write):
    sources = tuple(str(record(write, name)) for name in ("green_1.csv", "red_1.csv"))
    test = str(record(write, "red_9.csv", rows=3))
    assert load_data(DataSettings(sources, test=test), 0).test.answers.tolist() == [[1]] * 3


def test_corrections_are_trained_on_and_leave_the_split_alone(write):
    for name in ("red_1", "red_2", "green_1", "green_2"):
        record(write, f"takes/{name}.csv")
    fix = record(write, "fix.csv", rows=7, label="blue")
    before = load_data(DataSettings(sources=("takes",)), seed=3)
    after = load_data(DataSettings(sources=("takes",), corrections=(str(fix),)), seed=3)
    assert after.encoder.labels == ("blue", "green", "red")
    assert after.test.source_rows.tolist() == before.test.source_rows.tolist()
    assert after.train.rows == before.train.rows + 7
    assert "fix.csv" in files_of(after.validation(0).train) - files_of(after.validation(0).test)


def test_the_held_back_rows_have_no_say_in_the_scaling_or_the_labels(dataset):
    columns = {"x": PLAIN["x"].copy(), "kind": ["a", "b"] * 250, "label": PLAIN["label"]}
    first = dataset(columns)
    columns["x"][first.test.source_rows] += 1000
    for row in first.test.source_rows:
        columns["kind"][row] = "new"
    second = dataset(columns)
    assert second.test.source_rows.tolist() == first.test.source_rows.tolist()
    assert second.encoder == first.encoder
    assert (second.test.raw[:, 1] == UNSEEN).all()


def test_rows_with_no_target_or_a_required_value_missing_are_reported(dataset):
    saved = "x,z,y\n1,2,3.5\n,2.5,4\n3,1,\n4,7,oops\n5,9,6\n"
    prepared = dataset(saved, columns={"x": ColumnSettings(missing="drop-row")})
    assert prepared.train.source_rows.tolist() == [0, 4]
    assert "Left out 1 row (no x): line 3." in prepared.notes
    assert "Left out 2 rows (no y): lines 4-5." in prepared.notes


@pytest.mark.parametrize(
    ("source", "rows", "target", "inputs", "split"),
    [
        ("mushrooms", 61_069, "class", 20, "rows"),
        ("colour-sensor/tcs3200", 3076, "label", 4, "tail"),
        ("colour-sensor/ldr-recordings", 33_531, "color_label", 5, "files"),
        ("colour-sensor/traffic-light-photos.csv", 1484, "label", 3, "rows"),
        ("tables/penguins.csv", 344, "species", 7, "rows"),
        ("tables/iris.data", 150, "field4", 4, "rows"),
        ("evolve/xor-data.tsv", 4, "field2", 2, "none"),
        ("evolve/mushrooms-output.tsv", 3053, "exp0", 20, "rows"),
    ],
)
def test_the_public_data_opens_with_no_settings(public_data, source, rows, target, inputs, split):
    prepared = load_data(DataSettings(sources=(str(public_data / Path(source)),)), seed=0)
    assert prepared.train.rows + prepared.test.rows == rows
    assert [column.name for column in prepared.encoder.targets] == [target]
    assert (len(prepared.encoder.inputs), prepared.split.kind) == (inputs, split)
    assert prepared.pool.groups.subjects is None and prepared.pool.groups.clumps is None


def test_few_rows_are_each_held_back_once_and_never_beside_a_copy(dataset):
    x = random.integers(0, 400, 300)
    first = dataset({"x": x, "label": x % 3})
    turns = [first, *first.rotation()]
    assert sorted(row for turn in turns for row in turn.test.source_rows) == list(range(300))
    for turn in turns:
        assert not set(x[turn.train.source_rows]) & set(x[turn.test.source_rows])
        assert turn.encoder.inputs[0].center == pytest.approx(x[turn.train.source_rows].mean())


def test_ample_rows_and_a_chosen_holdback_are_not_rotated(dataset):
    assert not dataset(PLAIN, holdback=20).rotation()
    assert not dataset({"x": random.normal(size=2000), "label": ["a", "b"] * 1000}).rotation()


def test_recordings_rotate_whole_and_are_the_units(write):
    for name in ("red_1", "red_2", "red_3", "green_1", "green_2"):
        record(write, f"takes/{name}.csv")
    first = load_data(DataSettings(sources=("takes",)), seed=0)
    turns = [first, *first.rotation()]
    assert sum(len(files_of(turn.test)) for turn in turns) == 5
    for turn in turns:
        assert not files_of(turn.train) & files_of(turn.test)
        assert len(set(turn.train.answers[:, 0])) == 2
        assert len(set(turn.test.units)) == len(files_of(turn.test))
    # Green has one recording left, which is cut into blocks.
    red = first.train.answers[:, 0] == 1
    assert len(set(first.train.units[red])) == 2 and len(set(first.train.units[~red])) >= 8
    assert first.all_rows.train.rows == 250 and len(set(first.all_rows.train.units)) == 5


def test_a_plateau_is_dealt_like_any_other_rows(dataset):
    prepared = dataset({"x": [0] * 450 + list(PLAIN["x"][:50]), "label": PLAIN["label"]})
    assert np.bincount(prepared.test.answers[:, 0].astype(int)).tolist() == [90, 10]


@pytest.mark.parametrize("source", ["all.csv", "folder"])
def test_rows_of_the_test_file_are_not_trained_on_wherever_they_lie(write, source):
    rows = [f"{x},{y},{'ab'[x % 2]}\n" for x, y in random.integers(0, 9999, (100, 2))]
    for name, chosen in (
        ("all.csv", rows),
        ("folder/first.csv", rows[:70]),
        ("folder/later.csv", rows[70:]),
    ):
        write("x,y,label\n" + "".join(chosen), name)
    prepared = load_data(DataSettings((source,), test="folder/later.csv"), 0)
    assert (prepared.train.rows, prepared.test.rows) == (70, 30)
    assert any("Left out 30 rows (held back" in note for note in prepared.notes)


def test_readings_that_two_files_share_by_chance_stay(dataset, write):
    x = random.integers(0, 10, 200)
    write("x,label\n" + "".join(f"{value},{value % 2}\n" for value in range(10)), "test.csv")
    assert dataset({"x": x, "label": x % 2}, test="test.csv").train.rows == 200


def test_the_training_file_as_its_own_test_file_is_no_test(dataset):
    prepared = dataset(PLAIN, test="data.csv")
    assert (prepared.split.kind, prepared.train.rows, prepared.test.rows) == ("none", 500, 0)
