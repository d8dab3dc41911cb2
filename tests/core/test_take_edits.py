"""Relabelling, leaving out and deleting single takes."""

import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from perceptui.core.actions.take_edits import delete_take, relabelled, restore_take, with_use
from perceptui.core.data.reading import files
from perceptui.core.data.take_list import find_take, list_takes
from perceptui.core.errors import PerceptuiError
from perceptui.core.formats.sources import load_data, open_sources, read_data
from perceptui.core.model.config import load_config, save_config, with_settings
from tests.takes import ROWS, SECOND_RED, csv, files_here, readings, record, write

LAYOUTS = pytest.mark.parametrize("layout", SECOND_RED)


def data(config):
    return load_data(config.data, config.seed)


def opened(*sources, name="red_2.csv", **settings):
    config = with_settings(open_sources(sources).config, settings)
    dataset = data(config)
    return config, dataset, find_take(list_takes(dataset), name)


def takes_of_each_class(config):
    part = data(config).all_rows.train
    labels = np.array(part.encoder.labels)[part.answers[:, 0].astype(int)]
    return {label: count / ROWS for label, count in Counter(labels.tolist()).items()}


def edited(config):
    return {take.name: take.remark for take in list_takes(data(config)) if take.remark}


@LAYOUTS
def test_edits_change_what_is_learned_and_no_file(layout):
    config, dataset, take = opened(record(layout), name=SECOND_RED[layout])
    before = files_here()
    assert (take.name, take.label, take.rows) == (SECOND_RED[layout], "red", ROWS)
    for changed, green in (
        (relabelled(config, dataset, {take: " GREEN"}), 6),
        (with_use(config, dataset, {take: False}), 5),
    ):
        assert files_here() == before
        save_config(changed, Path("perceptui-runs/edited.toml"))
        again = load_config(Path("perceptui-runs/edited.toml"))
        assert takes_of_each_class(again) == {"amber": 5, "green": green, "red": 4}


@LAYOUTS
@pytest.mark.parametrize("place", [0, 11, 14])
def test_a_deleted_take_is_gone_and_comes_back_to_the_byte(layout, place):
    config, dataset, _ = opened(record(layout), name=SECOND_RED[layout])
    before, takes = files_here(), list_takes(dataset)
    deleted = delete_take(config, dataset, takes.pop(place))
    left = list_takes(data(deleted.config))
    assert [(it.origin.id, it.label) for it in left] == [(it.origin.id, it.label) for it in takes]
    assert Path(deleted.note.rpartition(" as ")[2]).read_bytes() in before.values()
    assert restore_take(deleted.deletion, config)[0] == config
    assert files_here() == before


def test_leaving_a_take_out_is_the_same_as_not_having_it():
    config, dataset, take = opened(record())
    left_out = data(with_use(config, dataset, {take: False}))
    Path("takes/red_2.csv").unlink()
    gone = data(config)
    assert left_out.encoder == gone.encoder
    assert np.array_equal(left_out.train.raw, gone.train.raw)


def test_taking_an_edit_back_leaves_nothing_in_the_config():
    config, dataset, take = opened(record())
    changed = with_use(relabelled(config, dataset, {take: "blue"}), dataset, {take: False})
    assert edited(changed) == {"red_2.csv": "left out, was red"}
    assert with_use(relabelled(changed, dataset, {take: "red"}), dataset, {take: True}) == config


def test_an_edit_follows_its_readings_and_not_its_name():
    config, dataset, take = opened(record())
    config = with_use(config, dataset, {take: False})
    Path("takes/red_2.csv").rename("takes/red_9.csv")
    write("takes/red_2.csv", csv(readings("red", 50), "red"))
    assert edited(config) == {"red_9.csv": "left out"}
    # As a spreadsheet or git on Windows would save it.
    text = Path("takes/red_9.csv").read_text().replace(",", ";").replace(".", ",")
    write("takes/red_9.csv", text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert edited(config) == {"red_9.csv": "left out"}
    Path("takes/red_9.csv").unlink()
    assert edited(config) == {}
    assert "Did not apply the edit of red_2.csv" in " ".join(data(config).left_out)


def test_an_edit_follows_its_take_within_a_file():
    config, dataset, take = opened(record("blank lines"), name="red:4")
    config = relabelled(config, dataset, {take: "amber"})
    config = delete_take(config, data(config), find_take(list_takes(dataset), "red:1")).config
    assert edited(config) == {"red.csv, take 3": "was red"}
    old = Path("takes/red.csv").read_text().removeprefix("R,G,B\n")
    write("takes/red.csv", f"{csv(readings('red', 50))}\n{old}")
    assert edited(config) == {"red.csv, take 4": "was red"}


def test_of_two_copies_only_the_one_that_was_meant_is_edited():
    shutil.copy(Path(record(), "red_2.csv"), "takes/red_7.csv")
    config, dataset, take = opened("takes", name="red_7")
    assert edited(with_use(config, dataset, {take: False})) == {"red_7.csv": "left out"}


def test_an_edit_written_by_hand_needs_only_a_name():
    record("folder")
    text = '[data]\nsources = ["takes"]\n[[data.edits]]\ntake = "%s"\nlabel = 7\n'
    write("mine.toml", text % "red/2.csv")
    assert takes_of_each_class(load_config(Path("mine.toml")))["7"] == 1
    write("mine.toml", text % "2.csv")
    with pytest.raises(PerceptuiError, match="give its folder too"):
        data(load_config(Path("mine.toml")))


def test_a_new_label_stays_in_its_column_and_its_old_code_stays_out():
    for code, label in enumerate(["amber", "green", "red"] * 2):
        text = csv(readings(label, code), f"{code % 3},{label}")
        write(f"takes/{label}_{code}.csv", text.replace("label", "colour_code,colour"))
    config, dataset, take = opened("takes")
    config = relabelled(config, dataset, {take: "green"})
    assert [it.name for it in data(config).encoder.inputs] == ["R", "G", "B"]
    other = data(with_settings(config, {"data.targets": ["R"]}))
    assert not np.isnan(other.table.columns["R"].numbers).any()


def test_a_correction_and_a_test_file_are_takes_too():
    write("more/red_2.csv", csv(readings("green", 50), "red"))
    write("exam.csv", csv(readings("red", 51), "red"))
    extra = {"data.corrections": [Path("more/red_2.csv").resolve()], "data.test": "exam.csv"}
    config, dataset, take = opened(record(), name="more/red_2.csv", **extra)
    assert edited(config) == {"more/red_2.csv": "correction", "exam.csv": "test"}
    assert takes_of_each_class(relabelled(config, dataset, {take: "green"}))["green"] == 6
    assert data(with_use(config, dataset, {take: False})).test.rows == ROWS
    assert takes_of_each_class(with_use(config, dataset, {take: False}))["red"] == 5
    assert delete_take(config, dataset, take).config.data.corrections == ()


def test_undoing_a_deletion_keeps_a_new_take_that_has_its_name():
    config, dataset, take = opened(*sorted(Path(record()).iterdir()))
    old, deleted = Path("takes/red_2.csv").read_text(), delete_take(config, dataset, take)
    write("takes/red_2.csv", new := csv(readings("red", 50), "red"))
    config, note = restore_take(deleted.deletion, config)
    assert [Path(f"takes/red_{n}.csv").read_text() for n in (2, 6)] == [new, old]
    assert note == "Brought red_2.csv back, as red_6.csv."
    assert take.origin.id in [it.origin.id for it in list_takes(data(config))]


def test_undoing_a_deletion_keeps_what_the_file_has_gained():
    config, dataset, take = opened(record("blank lines"), name="red:2")
    file, more = Path("takes/red.csv"), csv(readings("red", 50), header=False) + "\n"
    old, deleted = file.read_text(), delete_take(config, dataset, take)
    shorter = file.read_text()
    write(file, more + shorter)
    with pytest.raises(PerceptuiError, match=r"has changed since .* still in perceptui-runs"):
        restore_take(deleted.deletion, config)
    write(file, shorter + more)
    restore_take(deleted.deletion, config)
    assert file.read_text() == old + more


def test_a_take_that_the_others_classes_hang_on_is_only_left_out():
    for name, label in (("cat/tom", "red"), ("cat/felix", "red"), ("dog/rex", "green")):
        write(f"pets/{name}.csv", csv(readings(label, len(name))))
    before, deleted = files_here(), delete_take(*opened("pets", name="felix"))
    assert (deleted.deletion, files_here()) == (None, before)
    assert "would not be read as they are now" in deleted.note
    assert takes_of_each_class(deleted.config) == {"cat": 1, "dog": 1}


def test_what_is_not_deleted():
    config, dataset, take = opened(record())
    write("takes/red_2.csv", csv(readings("red", 50), "red"))
    before = files_here()
    with pytest.raises(PerceptuiError, match="has changed since it was read"):
        delete_take(config, dataset, take)
    with pytest.raises(PerceptuiError, match="the only take"):
        delete_take(*opened("traffic-light", name="traffic-light"))
    assert files_here() == before


def test_reading_again_parses_only_the_files_that_have_changed(monkeypatch):
    settings, parsed = open_sources([record()]).config.data, files.Parsed()
    read_data(settings, parsed=parsed)
    write("takes/red_2.csv", csv(readings("red", 50), "red"))
    fresh, read, real = read_data(settings), [], files.read_text
    monkeypatch.setattr(files, "read_text", lambda *it: read.append(it[1].name) or real(*it))
    again = read_data(settings, parsed=parsed)
    assert read == ["red_2.csv"]
    assert (again.fingerprint, again.notes) == (fresh.fingerprint, fresh.notes)


def test_ids_are_as_configs_have_stored_them():
    write("a.csv", "x,y,label\n1,2.5,red\n,-0,red\n")
    assert read_data(open_sources(["a.csv"]).config.data).origins[0].id == "3d5e944aec29"


def test_a_take_of_an_example_is_only_left_out():
    config = open_sources(["gestures"]).config
    dataset = data(config)
    deleted = delete_take(config, dataset, list_takes(dataset)[0])
    assert (deleted.deletion, deleted.dataset.takes.left_out) == (None, [0])
    assert "part of an example" in deleted.note
