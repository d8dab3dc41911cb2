"""What Edge Impulse and micro:bit CreateAI export, and folders with a testing part."""

import json
import shutil
import zipfile
from collections import Counter
from pathlib import Path

import cbor2
import numpy as np
import pytest

from perceptui.core.data.reading import folders
from perceptui.core.data.reading.files import read_table
from perceptui.core.data.settings import DataSettings
from perceptui.core.errors import PerceptuiError
from perceptui.core.formats.sources import load_data
from tests.conftest import ROOT
from tests.core.data.conftest import content

AXES = ["accX", "accY", "accZ"]
VALUES = [[n, 0.5, 9.8] for n in range(12)]


def sample(values=VALUES, axes=AXES):
    sensors = [{"name": name, "units": "m/s2"} for name in axes]
    payload = {"device_type": "TEST", "interval_ms": 16, "sensors": sensors, "values": values}
    return {"protected": {"ver": "v1", "alg": "none"}, "signature": "0", "payload": payload}


ENCODED = {
    "json": json.dumps(sample()),
    "cbor": cbor2.dumps(sample()),
    "csv": "timestamp,accX,accY,accZ\n" + "".join(f"{16 * x},{x},{y},{z}\n" for x, y, z in VALUES),
}


def classes_of(table):
    """Each recording's class."""
    firsts = np.unique(table.recordings, return_index=True)[1]
    return table.columns["label"].texts(firsts)


def info(entries):
    files = [
        {"path": path, "category": path.partition("/")[0], "label": label}
        for path, label in entries.items()
    ]
    return json.dumps({"version": 1, "files": files})


def label(name):
    return {"type": "label", "label": name}


def test_loose_samples_take_their_classes_from_their_names():
    table = read_table([ROOT / "tests/fixtures/structured/edge-impulse"])
    assert table.names == (*AXES, "label")
    assert classes_of(table) == ["idle", "idle", "wave", "wave"]
    assert table.times.tolist() == pytest.approx([0.016 * n for n in range(15)] * 4)


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("labelled", [False, True])
@pytest.mark.parametrize("kind", ENCODED)
def test_an_export_opens_with_its_classes_and_parts(write, kind, labelled, packed):
    names = ["testing/coin_10", "testing/testing", "training/coin_10", "training/coin_20"]
    entries = {}
    for name in names:
        path = f"{name}.{kind}.5vn0qc5r.ingestion-76fbb8547d-9dzv6.s1.{kind}"
        write(ENCODED[kind], f"export/{path}")
        entries[path] = label(Path(name).name)
    write("# Exported dataset", "export/README.txt")
    if labelled:
        write(info(entries), "export/info.labels")
    source = shutil.make_archive("export", "zip", ".", "export") if packed else "export"
    table = read_table([Path(source)])
    assert classes_of(table) == ["coin_10", "", "coin_10", "coin_20"]
    assert [origin.testing for origin in table.origins] == [True, True, False, False]
    assert content(table)["accX"] == [*range(12)] * 4
    assert table.times[:3].tolist() == pytest.approx([0, 0.016, 0.032])
    [note] = table.notes
    assert note.startswith("No class is given for 1 take, such as testing.")


def test_a_labels_file_overrules_the_names(write):
    spans = [
        {"startIndex": 0, "endIndex": 2, "label": "up"},
        {"startIndex": 3, "endIndex": 11, "label": "down"},
    ]
    entries = {
        "training/a.1.json": label("relabelled"),
        "training/b.1.json": {"type": "unlabeled"},
        "training/c.1.json": {"type": "multi-label", "labels": spans},
        "training/deleted.1.json": label("gone"),
        "../outside.json": label("outside"),
    }
    for name in ("training/a.1", "training/b.1", "training/c.1", "training/d.1", "../outside"):
        write(ENCODED["json"], f"export/{name}.json")
    write("x,y\n1,2\n", "export/predictions.csv")
    table = read_table([write(info(entries), "export/info.labels")])
    expected = ["relabelled"] * 12 + [None] * 12 + ["up"] * 3 + ["down"] * 9 + ["d"] * 12
    assert content(table)["label"] == expected
    assert "deleted.1.json and outside.json" in table.notes[1]
    assert "predictions.csv" in table.notes[2]


def test_structured_labels_stand_beside_their_sample(write):
    write(ENCODED["json"], "export/updown.json")
    spans = {"updown.json": [{"startIndex": 1, "endIndex": 11, "label": "up"}]}
    write(json.dumps({"version": 1, "structuredLabels": spans}), "export/structured_labels.labels")
    assert content(read_table([Path("export")]))["label"] == [None] + ["up"] * 11


def test_a_clock_beats_the_stated_interval(read):
    table = read(json.dumps(sample([[20 * n, n % 2] for n in range(5)], ["timestamp", "x"])))
    assert table.times.tolist() == pytest.approx([0, 0.02, 0.04, 0.06, 0.08])


def test_one_sensor_may_have_bare_values(read):
    assert content(read(json.dumps(sample([1, 2, 3], ["audio"])))) == {"audio": [1, 2, 3]}


def action(name, *lengths):
    takes = [{"ID": 1, "data": {axis: [0.5] * n for axis in "xyz"}} for n in lengths]
    return {"ID": 1, "name": name, "icon": "Heart", "recordings": takes}


@pytest.mark.parametrize("wrap", [lambda actions: actions, lambda actions: {"data": actions}])
def test_createai_gives_a_take_for_each_recording(read, wrap):
    table = read(json.dumps(wrap([action("clap", 90, 90), action("new"), action("", 90)])))
    assert table.names == ("x", "y", "z", "label")
    assert classes_of(table) == ["clap", "clap", ""]
    assert table.origins[1].name == "data.csv, take 2"
    assert table.times[89:92].tolist() == pytest.approx([1.78, 0, 0.02])
    assert table.where(np.array([0, 95])) == "samples 1 and 96"


@pytest.mark.parametrize(
    ("name", "saved", "message"),
    [
        ("a.json", json.dumps(sample([[1, 2, 3], [1, 2]])), "sample 2: the number of values is 2"),
        ("a.json", json.dumps(sample([["high", 2, 3]])), "not in Edge Impulse's format"),
        ("a.cbor", ENCODED["cbor"][:-9], "is damaged"),
        ("a.cbor", cbor2.dumps([1, 2]), "not an Edge Impulse sample"),
        ("a.json", json.dumps([action("clap")]), "holds no takes"),
        ("a.json", json.dumps([action("clap", 2)]).replace("0.5, ", "", 1), r"take 1 \(clap\)"),
        ("info.labels", info({"training/cat.jpg": label("cat")}), "Pictures and sound"),
        ("info.labels", '{"files": [', "is damaged"),
        ("export.zip", b"PK\x03\x04 and no more", "damaged zip"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_export_gets_a_message(write, name, saved, message):
    with pytest.raises(PerceptuiError, match=message):
        read_table([write(saved, name)])


def test_a_zip_is_refused_by_the_size_that_it_unpacks_to(monkeypatch):
    monkeypatch.setattr(folders, "MAX_BYTES", 1 << 20)
    with zipfile.ZipFile("large.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("red.csv", b"1,2\n" * (1 << 19))
    with pytest.raises(PerceptuiError, match="unpacks to more than the limit"):
        read_table([Path("large.zip")])


def test_any_zip_opens_as_its_folder_would():
    with zipfile.ZipFile("takes.zip", "w") as archive:
        for name in ("takes/red/1.csv", "takes/blue/1.csv", "__MACOSX/takes/red/._1.csv"):
            archive.writestr(name, "x\n1\n")
    assert content(read_table([Path("takes.zip")])) == {"x": [1, 1], "label": ["blue", "red"]}


def test_train_and_test_may_each_hold_a_folder_for_each_class(write):
    for name in ("test/cat/tom", "train/cat/felix", "train/dog/rex"):
        write("x\n1\n2\n", f"pets/{name}.csv")
    table = read_table([Path("pets")])
    assert classes_of(table) == ["cat", "cat", "dog"]
    assert table.testing.tolist() == [True] * 2 + [False] * 4


def test_a_test_file_without_answers_leaves_the_training_file_its_own(write):
    write("x,y,label\n1,2,a\n3,4,b\n", "set/train.csv")
    write("x,y\n5,6\n", "set/test.csv")
    table = read_table([Path("set")])
    assert content(table) == {"x": [5, 1, 3], "y": [6, 2, 4], "label": [None, "a", "b"]}


def test_a_folder_that_is_only_called_test_has_no_testing_part(write):
    for name in ("red", "blue"):
        write("x\n1\n2\n", f"test/{name}.csv")
    assert not read_table([Path("test")]).testing.any()


@pytest.mark.parametrize(
    ("name", "axes", "takes", "hertz"),
    [
        ("nano-gestures", 6, {"circ": 48, "flex": 26, "hori": 98, "punch": 16, "vert": 77}, None),
        ("magic-wand", 3, {"negative": 101, "ring": 101, "slope": 103, "wing": 101}, None),
        (
            "microbit-wand",
            3,
            {"Not a spell": 12, "poke": 10, "waggle": 11, "flick": 11, "circle": 10},
            50,
        ),
        ("ei-motion", 6, {"Idle": 12, "Lift": 12, "Maritime": 12, "Terrestrial": 12, "": 6}, 59),
    ],
)
def test_public_motion_sets_open_with_their_takes(public_data, name, axes, takes, hertz):
    table = read_table([public_data / "motion" / name])
    assert Counter(classes_of(table)) == takes
    assert len(table.number_columns()) == axes == len(table.names) - 1
    assert not any(table.columns[axis].blank.any() for axis in table.number_columns())
    assert not any("Left out" in note for note in table.notes)
    if hertz:
        assert 1 / np.median(np.diff(table.times)) == pytest.approx(hertz, rel=0.02)


def test_an_exports_own_testing_part_is_held_back(public_data):
    dataset = load_data(DataSettings(sources=(str(public_data / "motion/ei-motion"),)), 0)
    assert dataset.encoder.targets[0].labels == ("Idle", "Lift", "Maritime", "Terrestrial")
    for part, folder, takes in ((dataset.train, "training", 40), (dataset.test, "testing", 8)):
        recordings = np.unique(dataset.table.recordings[part.source_rows])
        assert [dataset.table.files[it].parent.name for it in recordings] == [folder] * takes


def test_the_fan_has_a_take_for_each_layout_and_speed(public_data):
    dataset = load_data(DataSettings(sources=(str(public_data / "motion/uci-fan"),)), 0)
    assert dataset.encoder.targets[0].labels == ("1", "2", "3")
    table = dataset.table
    assert np.bincount(table.recordings).tolist() == [3000] * 51
    assert Counter(table.columns[table.names[0]].numbers[::3000]) == {1: 17, 2: 17, 3: 17}
