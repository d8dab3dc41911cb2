"""A saved model holds none of the user's rows, and needs none."""

import dataclasses
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from perceptui import core
from perceptui.core.firmware.quantize import quantize
from perceptui.core.model.centres import place
from perceptui.core.model.profile import HeldRows

FORMAT_1 = Path(__file__).parents[2] / "fixtures" / "format-1"
INPUTS = ["age", "weight", "pressure"]


@pytest.fixture(scope="module")
def patients():
    """Two usual classes, then three rows that stand out: one is a class, and one is repeated."""
    random = np.random.default_rng(0)
    usual = random.normal([50, 70, 120], [8, 9, 10], (300, 3))
    odd = [[97.31, 131.77, 201.53], [11.93, 23.41, 64.19], *[[88.67, 31.13, 187.91]] * 6]
    frame = pd.DataFrame(np.vstack([usual, odd]).round(2), columns=INPUTS)
    frame["label"] = np.where(frame.weight > 70, "heavy", "light")
    frame.loc[301, "label"] = "child"
    return frame


@pytest.fixture(scope="module")
def model(patients):
    return core.train(patients, holdback=0)


def number_lists(tree):
    children = list(tree.values()) if isinstance(tree, dict) else tree
    if isinstance(children, list):
        yield [child for child in children if isinstance(child, float | int)]
        for child in children:
            yield from number_lists(child)


def rows_in(path, rows):
    """How many rows have every value in one list of the file, to within a thousandth."""
    found = np.zeros(len(rows), bool)
    for numbers in filter(None, number_lists(json.loads(Path(path).read_text()))):
        found |= np.isclose(rows[:, :, None], numbers, 1e-3, 0).any(axis=2).all(axis=1)
    return found.sum()


def test_no_row_is_in_the_file(model, patients):
    model.save("m.json")
    assert rows_in("m.json", patients[INPUTS].to_numpy()) == 0


def test_no_centre_lies_on_a_row_that_stands_out_though_its_class_is_known(model, patients):
    odd, familiarity = np.float32(patients[INPUTS][300:303]), model.familiarity
    centres = np.array([centre.position for centre in familiarity.centres], float)
    assert place(familiarity.axes, odd.T).squared_distances(centres).min() > 1
    assert model.predict(odd).familiar[1:].all()


def test_a_format_1_model_loses_its_rows_when_saved_and_nothing_else():
    shutil.copytree(FORMAT_1, "old")
    old = core.load_model("old/model.json")
    old.save("new.json")
    assert "sample" not in json.loads(Path("new.json").read_text())
    pd.testing.assert_frame_equal(*(core.predict(it, "old/plants.csv") for it in (old, "new.json")))
    assert core.verify("new.json", "virtual://").mismatches == 0


def test_a_format_1_model_gives_a_board_the_bytes_that_it_always_did():
    model = core.load_model(FORMAT_1 / "model.json")
    hashes = [quantize(model, precision).hash for precision in ("int8", "int16", "float")]
    assert hashes == ["6a1633a3", "f11e8020", "33bcd0db"]  # as version 0.1.0 printed them
    assert core.push(model, "virtual://").model == "f11e8020"


@pytest.mark.parametrize("precision", ["int8", "int16"])
def test_fixed_point_is_as_close_as_with_the_rows_and_is_reported_on_them(
    model, patients, precision
):
    model.save("m.json")
    rows, loaded = np.float32(patients[INPUTS]), core.load_model("m.json")
    report = quantize(loaded, precision).report
    assert report == quantize(loaded, precision, rows).report and not report.generated
    with_rows = quantize(dataclasses.replace(model, profile=HeldRows(rows)), precision).report
    assert report.max_error <= 1.5 * with_rows.max_error


def test_push_still_knows_that_int16_changes_answers():
    """Most rows lie in a ten-thousandth of the range, which generated rows would not show."""
    x = np.append(np.random.default_rng(0).uniform(0, 1e-4, 270), np.linspace(0.1, 1, 30))
    core.train(pd.DataFrame({"x": x, "y": 3 * x}).sample(frac=1, random_state=0), hidden=[]).save(
        "m.json"
    )
    assert quantize(core.load_model("m.json")).precision == "float"
    with pytest.raises(core.PerceptuiError, match=r"changes .* of this model's answers"):
        core.push("m.json", "virtual://")


def test_verify_tries_every_class_on_generated_rows_and_counts_refusals(model, patients):
    model.save("m.json")
    result = core.verify("m.json", "virtual://")
    expected = model.predict(model.example_rows)
    assert (result.generated, result.mismatches) == (True, 0)
    assert result.unknown == np.sum(~expected.familiar) < 0.1 * result.rows
    assert len(np.unique(expected.answers)) >= 2

    given = core.verify(
        "m.json", "virtual://", data=pd.concat([patients[:5], patients[INPUTS][:3] * 0])
    )
    assert (given.figures()["unknown"], given.rows, given.generated) == (3, 8, False)
    assert "unknown to 3 of them" in repr(given)


def test_a_lone_outlier_leaves_no_exact_trace_in_the_extremes():
    def stored(fever):
        usual = np.random.default_rng(0).normal([70, 36.7, 97], [6, 0.2, 1], (99, 3))
        frame = pd.DataFrame([*usual, fever], columns=INPUTS).assign(label=["a", "b"] * 50)
        model = core.train(frame, holdback=0, iterations=200)
        limits = [(column.low, column.high) for column in model.encoder.inputs]
        return model, (limits, model.familiarity.boxes, model.familiarity.axes)

    model, extremes = stored(fever := [143, 39.87, 83.4])
    assert extremes == stored([142.6, 39.85, 83.5])[1]
    inputs, first = model.encoder.encode(np.float32([fever])).matrix(), model.profile.layers[0]
    sums = inputs @ model.network.weights[0].T + model.network.biases[0]
    assert np.isclose(sums, [first.least, first.most], rtol=2e-3).sum() <= 1
    assert max(group.deviations[0] for group in model.profile.groups) < 6
