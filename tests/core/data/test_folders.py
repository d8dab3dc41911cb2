from pathlib import Path

import pytest

from perceptui.core.data.reading.class_names import class_names
from perceptui.core.data.reading.files import read_table
from perceptui.core.errors import PerceptuiError
from tests.core.data.conftest import content


@pytest.mark.parametrize(
    ("files", "classes"),
    [
        ("red_1.csv red_2.csv light_green_1.csv", "red red light_green"),
        ("red.5e6e.csv blue.abc.csv.gz", "red blue"),
        ("red1.txt red2.txt blue1.txt", "red red blue"),
        ("co2.csv no2.csv", "co2 no2"),
        ("coin_10.csv coin_20.csv coin_50.csv empty.csv", "coin_10 coin_20 coin_50 empty"),
        ("digit_0.csv digit_1.csv", "digit_0 digit_1"),
        ("normal_1.csv normal_2.csv normal_4.csv", "normal normal normal"),
        ("fan0.csv fan1.csv", "fan fan"),
        ("ok/fan.csv ok/fan(2).csv ok/fan(3).csv", "fan fan fan"),
        ("coin_1.csv coin_2.csv coin_5.csv", "coin_1 coin_2 coin_5"),
        ("coin_10.csv coin_20.csv coin_50.csv", "coin_10 coin_20 coin_50"),
        ("slow/fan_1.csv fast/fan_2.csv", "slow fast"),
        ("3_1.csv 3_2.csv 7_1.csv", "3 3 7"),
        ("red-2026-01-07.csv blue(2).csv blue_take3.csv", "red blue blue"),
        ("1_red.csv 2_red.csv 3_blue.csv", "red red blue"),
        ("5_cm.csv 10_cm.csv none.csv", "5_cm 10_cm none"),
        ("0.25.csv 0.5.csv ph_6.5.csv", "0.25 0.5 ph_6.5"),
        ("cat/tom.csv cat/felix.csv dog/rex.csv", "cat cat dog"),
        ("cat/rec_a.csv cat/rec_b.csv dog/rec_a.csv", "cat cat dog"),
        ("dim/red.csv dim/blue.csv bright/red.csv bright/blue.csv", "red blue red blue"),
        ("old/red_1.csv old/red_2.csv new/blue_1.csv", "red red blue"),
        ("red/1.csv red/2.csv blue/1.csv", "red red blue"),
        ("monday/red.csv monday/blue.csv tuesday/red.csv", "red blue red"),
    ],
)
def test_class_names(files, classes):
    assert class_names([Path(name) for name in files.split()]) == classes.split()


def test_a_folder_gives_one_recording_for_each_file(write):
    write("R,G\n1,2\n3,4\n", "takes/red_1.csv")
    write("g;r\n6,5;5\n", "takes/red_2.csv")
    write("R: 7 G: 8\nR: 9 G: 10\n", "takes/green.txt")
    write("R,G\n", "takes/blue_1.csv")
    write("Recorded at the bench.", "takes/README.txt")
    table = read_table([Path("takes")])
    assert content(table) == {
        "R": [7, 9, 1, 3, 5],
        "G": [8, 10, 2, 4, 6.5],
        "label": ["green", "green", "red", "red", "red"],
    }
    assert table.recordings.tolist() == [0, 0, 1, 1, 2]
    merged, skipped = table.notes
    assert merged.startswith("Took red_1 and red_2 as takes of one class, red.")
    assert skipped == "Skipped blue_1.csv: it holds no rows."


def test_a_file_with_no_suffix_is_not_skipped_silently(write):
    for name in ("red.csv", "blue.csv", "green", "README"):
        write("x\n1\n2\n", name)
    [note] = read_table([Path()]).notes
    assert note.startswith("Skipped green:")


def test_a_column_gives_the_class_before_a_files_name_does(write):
    table = read_table([write("x,label\n1,a\n", "one.csv"), write("x,label\n2,b\n", "two.csv")])
    assert content(table) == {"x": [1, 2], "label": ["a", "b"]}


@pytest.mark.parametrize("names", [("part1", "part2"), ("train", "test"), ("jan", "feb")])
def test_pieces_of_one_table_are_not_classes(write, names):
    paths = [write("x,kind\n1,a\n2,b\n3,a\n", f"{name}.csv") for name in names]
    assert read_table(paths).names == ("x", "kind")


def test_files_with_other_columns_are_refused(write):
    with pytest.raises(
        PerceptuiError, match=r"b.csv has the columns u and v, but a.csv has x and y"
    ):
        read_table([write("x,y\n1,2\n", "a.csv"), write("u,v\n1,2\n", "b.csv")])


def test_a_subfolder_that_is_not_read_is_noted(write):
    for name in ("red", "green", "more/blue"):
        write("x\n1\n", f"takes/{name}.csv")
    assert "Skipped more/" in read_table([Path("takes")]).notes[0]


@pytest.mark.parametrize(
    ("names", "classes"),
    [("fan_1 fan_2", ["fan_1", "fan_2"]), ("coin_10 coin_20 empty", ["coin", "coin", "empty"])],
)
def test_without_takes_files_have_the_classes_that_runs_of_format_1_learned(write, names, classes):
    for at, name in enumerate(names.split()):
        write(f"a,b\n{at},2\n", f"set/{name}.csv")
    assert content(read_table([Path("set")], takes=False))["label"] == classes
