import csv
import random
from pathlib import Path

import pytest

from perceptui.core.data.settings import DataSettings
from perceptui.core.device.answers import raw_rows
from perceptui.core.device.capture import Collection, Take
from perceptui.core.device.guided import READINGS_PER_CLASS, SETTLING_READINGS, GuidedTest
from perceptui.core.device.listener import Listener
from perceptui.core.device.transcript import RECEIVED, Line
from perceptui.core.errors import PerceptuiError
from perceptui.core.formats.sources import load_data
from tests.core.device.boards import trained

OUT = Path("take.csv")


def lines(*texts):
    return [Line(0, RECEIVED, f"{text}\r\n".encode()) for text in texts]


def feed(take, *texts):
    for line in lines(*texts):
        take.add(Listener().hear([line]))


def listening_to(rows, keys="RGB"):
    listener = Listener()
    listener.hear(lines(*(" ".join(map("{}:{}".format, keys, row)) for row in rows)))
    return listener


def jittered(colour, count):
    noise = random.Random(0)
    return [[part + noise.randint(-2, 2) for part in colour] for _ in range(count)]


def saved(path=OUT):
    """Less the times."""
    return [row[:-2] + row[-1:] for row in csv.reader(path.read_text().splitlines())]


def test_elektors_lines_are_on_disk_as_they_arrive_under_the_sketchs_keys():
    take = Take(OUT, "red", 100)
    feed(take, "R:\t149\tG:\t56\tB:\t61")
    assert saved() == [["R", "G", "B", "label"], ["149", "56", "61", "red"]]
    feed(take, "R:\t150.25\tG:\t-1\tB:\t4294967295")
    assert saved()[2] == ["150.25", "-1", "4294967295", "red"]
    assert not take.finished.is_set()


def test_the_commonest_shape_is_kept_and_the_rest_is_explained():
    take = Take(OUT, "red", 4)
    feed(take, "Gain: 4", "Found sensor", "x=1 y=2", "x=nan y=2", "x=3 y=4", "x=5")
    feed(take, "x=5 y=6", "x=7 y=8", "x=9 y=10", "x=1 y=1")
    assert [row[0] for row in saved()] == ["x", "1", "3", "5", "7"]
    assert take.finished.is_set()
    reasons = "\n".join(take.left_out())
    assert "nan in place of a number, as in 'x=nan y=2'" in reasons
    assert "2 lines: cut short, or unlike the other lines, as in 'x=5'" in reasons
    assert "'Found sensor'" in reasons


def test_a_banner_cannot_fill_a_take_of_one_row():
    take = Take(OUT, "red", 1)
    feed(take, "Version: 2.1 Build: 7", "5", "6", "7", "8")
    assert saved() == [["field0", "label"], ["5", "red"]]


@pytest.mark.parametrize("order", [1, -1])
def test_lines_that_take_turns_are_one_reading_whichever_comes_first(order):
    take = Take(OUT, "red", 10)
    feed(take, *["T: 20", "R: 1 G: 2 B: 3"][::order] * 12)
    header, *rows = saved()
    assert [dict(zip(header, row, strict=True)) for row in rows] == [
        {"T": "20", "R": "1", "G": "2", "B": "3", "label": "red"}
    ] * 10


def test_labels_and_keys_stay_text():
    take = Collection(Path("set")).start('=../a, "b"', 3)
    feed(take, *["label: 1"] * 3)
    assert take.path == Path("set/a-b_1.csv")
    assert saved(take.path)[:2] == [["label_2", "label"], ["1", '\'=../a, "b"']]


@pytest.mark.parametrize("label", ["", "  ", "a" * 41, "a\x1b[2J"])
def test_a_bad_label_is_refused(label):
    with pytest.raises(PerceptuiError, match="A label is"):
        Take(OUT, label, 10)


def test_a_take_that_cannot_be_written_ends_with_the_reason():
    take = Take(OUT, "red", 10)
    feed(take, "1,2")
    OUT.unlink()
    feed(take, "3,4")
    assert take.finished.is_set()
    assert "Cannot write take.csv" in take.problem


def record(collection, label, colour):
    take = collection.start(label, 20)
    feed(take, *("R:{} G:{} B:{}".format(*row) for row in jittered(colour, 20)))
    collection.keep(take.path)


def test_takes_are_counted_undone_and_found_again():
    collection = Collection.latest(Path("captures"))
    record(collection, "red", (149, 56, 61))
    assert "one more class" in collection.advice()
    record(collection, "dark green", (67, 100, 90))
    record(collection, "red", (150, 50, 60))
    assert collection.undo().path.name == "red_2.csv"
    assert len(saved(Path("captures/undone/red_2.csv"))) == 21

    again = Collection.latest(Path("captures")).by_label()
    assert {label: [take.rows for take in takes] for label, takes in again.items()} == {
        "red": [20],
        "dark green": [20],
    }
    assert Collection.new(Path("captures")).recordings == []


def test_each_take_is_a_recording_for_the_split():
    collection = Collection(Path("set"))
    for drift in range(3):
        record(collection, "red", (149 + drift, 56, 61))
        record(collection, "green", (67 + drift, 100, 90))
    dataset = load_data(DataSettings(sources=("set",)), seed=0)
    assert (dataset.split.kind, dataset.test.rows) == ("files", 40)
    assert [column.name for column in dataset.encoder.inputs] == ["R", "G", "B"]


@pytest.mark.parametrize(
    ("rows", "keys", "warning"),
    [
        (jittered((149, 56, 61), 40), "RGB", ""),
        ([[0, 1, 0], [1, 0, 2]] * 5, "RGB", "dark"),
        ([[0.01 * n, 0.02, -0.01 * n] for n in range(10)], "xyz", ""),
        ([[1023, n, n] for n in range(10)], "xyz", "x is saturated at 1023"),
        ([[149, 56, 61]] * 20, "RGB", "stuck"),
        ([[n, 7, n] for n in range(40)], "xyz", "y is stuck at 7"),
    ],
)
def test_sensor_warnings(rows, keys, warning):
    found = listening_to(rows, keys).warning
    assert warning in found if warning else found == ""


def test_only_the_card_now_shown_counts_as_steady():
    red, amber = jittered((149, 56, 61), 25), jittered((123, 77, 61), 15)
    steady = listening_to([*red, *amber]).readings.steady()
    assert [list(reading.values) for reading in steady] == amber


def test_traces_follow_each_key_and_leave_out_stray_lines():
    listener = Listener()
    listener.hear(lines("Gain: 4", *(text for n in range(9) for text in (f"T: {n}", f"H: {-n}"))))
    assert listener.readings.traces(100) == {"T": [*range(9)], "H": [*range(0, -9, -1)]}
    assert listener.readings.traces(2) == {"T": [7, 8], "H": [-7, -8]}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Blue: 3 Clear: 9 Red: 1 Green: 2", [[1, 2, 3]]),
        ("1, 2, 3", [[1, 2, 3]]),
        ("1, 2", None),
        ("x: 1 y: 2 z: 3", None),
    ],
)
def test_readings_are_matched_to_a_models_inputs(text, expected):
    raw = raw_rows(trained(), [Listener().hear(lines(text))[0].parsed], in_order=False)
    assert (None if raw is None else raw.tolist()) == expected


def measured(test, *answers):
    test.measure()
    for answer in [-1] * SETTLING_READINGS + [*answers] * READINGS_PER_CLASS:
        test.add(answer)


def test_the_guided_test_counts_answers_and_names_what_failed():
    test = GuidedTest(["red", "amber", "green"])
    test.add(1)  # not measuring yet
    measured(test, 0)
    assert test.asking == "amber"
    measured(test, 1, 1, 0, -1)
    test.next_class()
    assert test.asking is None
    assert test.counts == [[20, 0, 0, 0], [5, 10, 0, 5], [0, 0, 0, 0]]
    assert test.verdict() == "Failed: 30 of 40 right. Under 90%: amber. Skipped: green."
    report = [" ".join(line.split()) for line in test.report({"Port": "COM3"}).splitlines()]
    assert {"Port: COM3", "amber 5 10 0 5", test.verdict()} <= set(report)


def test_a_test_with_every_class_skipped_is_not_passed():
    test = GuidedTest(["red"])
    test.next_class()
    assert not test.passed
