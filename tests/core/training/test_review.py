"""Each take as a network that has not seen it answers it, and the marks on likely mislabels."""

from pathlib import Path

import pytest

from perceptui.core.actions.reporting import Reporter
from perceptui.core.actions.takes import Changes, takes
from perceptui.core.formats.sources import open_sources
from perceptui.core.model.config import with_settings
from tests.core.training import test_calibration as calibration
from tests.takes import csv, readings, record, write


def reviewed(*sources, **settings):
    opened = open_sources(sources)
    opened = opened._replace(config=with_settings(opened.config, settings))
    return {take.name: take for take in takes(opened, Changes(), Reporter()).takes}


def marked(review):
    return {name: take.answer for name, take in review.items() if take.suspect}


@pytest.mark.parametrize("count", [2, 5])
@pytest.mark.parametrize("settings", [{}, {"data.holdback": 0}, {"data.split": "rows"}])
def test_the_mislabelled_take_is_marked_whatever_the_split(count, settings):
    review = reviewed(record(takes=count, slip=True), **settings)
    assert marked(review) == {"red_2.csv": "green"}
    assert review["red_2.csv"].right == 0


def test_good_takes_are_right_and_unmarked():
    review = reviewed(record())
    assert marked(review) == {}
    assert sum(take.right for take in review.values()) > 0.9 * len(review)


def test_a_take_that_only_memory_could_answer_gets_nothing_right_even_with_a_copy():
    for name in ("red_8", "red_9"):
        write(f"takes/{name}.csv", csv(readings("red", 50) + 300, "red"))
    review = reviewed(record())
    assert [review[f"red_{n}.csv"].right for n in (8, 9)] == [0, 0]
    assert marked(review) == {}  # it is like no other class either


def test_corrections_test_files_and_takes_that_are_left_out_are_judged_too():
    write("fix.csv", csv(readings("green", 50), "red"))
    write("exam.csv", csv(readings("amber", 51), "blue"))
    write("takes/unsure.csv", csv(readings("amber", 52), "?"))
    settings = {
        "data.corrections": [Path("fix.csv").resolve()],
        "data.test": "exam.csv",
        "data.edits": [{"take": "green_1.csv", "use": False}],
    }
    review = reviewed(record(), **settings)
    assert marked(review) == {"fix.csv": "green", "exam.csv": "amber"}
    assert review["green_1.csv"].right > 0.9
    assert (review["unsure.csv"].right, review["unsure.csv"].answer) == (None, "amber")


def test_a_class_with_one_take_is_judged_by_its_last_rows():
    review = reviewed(record(takes=1))
    assert marked(review) == {}
    assert all(take.right > 0.5 for take in review.values())


def test_a_fault_detector_answers_unknown_for_the_odd_take():
    for number in range(6):
        write(f"takes/{number}.csv", csv(readings("red" if number else "green", number), "normal"))
    review = reviewed("takes")
    assert [take.answer for take in review.values()] == [None, *["normal"] * 5]


@pytest.mark.parametrize("count", [1, 3])
def test_a_wrong_number_is_marked_and_the_ends_of_the_range_are_not(count):
    calibration.record([0, 20, 40, 60, 80, 100], count)
    assert marked(reviewed("takes", **calibration.AS_NUMBER)) == {}
    slip = {"data.edits": [{"take": "60_1.csv", "label": 6}]}
    found = marked(reviewed("takes", **calibration.AS_NUMBER, **slip))
    assert list(found) == ["60_1.csv"]
    assert float(found["60_1.csv"]) == pytest.approx(60, abs=4)


def test_on_real_recordings_that_drift(public_data):
    source = public_data / "colour-sensor" / "ldr-recordings"
    review = reviewed(source)
    assert sum(take.right < 0.5 for take in review.values()) >= 4  # a failure alone marks nothing
    assert len(marked(review)) <= 1
    slip = {"data.edits": [{"take": "black.a1f8822d760f.csv", "label": "white"}]}
    assert marked(reviewed(source, **slip))["black.a1f8822d760f.csv"] == "black"


@pytest.mark.parametrize("example", ["gestures", "vibration"])
def test_motion_is_judged_by_its_windows(example):
    first, *others = reviewed(example).values()
    assert not any(take.suspect for take in (first, *others))
    assert sum(take.right for take in others) > 0.9 * len(others)
    wrong = next(take.label for take in others if take.label != first.label)
    slip = {"data.edits": [{"take": first.name, "label": wrong}]}
    assert marked(reviewed(example, **slip)) == {first.name: first.label}
