"""A number that was set to a few values, in takes or in one table."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from perceptui import core
from perceptui.core.data.settings import ColumnSettings, DataSettings
from perceptui.core.formats.sources import load_data

AS_NUMBER = {"data.columns.label.kind": "number"}


def load_cell(grams):
    return 50 + 900 * grams / (grams + 150)


def record(weights, takes=2, seed=0, name="{grams}_{take}.csv", labelled=True):
    random = np.random.default_rng(seed)
    for grams in weights:
        for take in range(1, takes + 1):
            readings = load_cell(grams) + random.normal(0, 1) + random.normal(0, 2, 60)
            frame = pd.DataFrame({"A0": readings.round()} | ({"label": grams} if labelled else {}))
            path = Path("takes", name.format(grams=grams, take=take))
            path.parent.mkdir(parents=True, exist_ok=True)
            frame.to_csv(path, index=False)


@pytest.mark.parametrize("takes", [1, 3])
@pytest.mark.parametrize("seed", range(3))
def test_each_value_between_the_ends_is_held_back_whole_and_the_ends_never_are(takes, seed):
    record([0, 10, 20, 50, 100], takes)
    settings = DataSettings(("takes",), columns={"label": ColumnSettings(kind="number")})
    dataset = load_data(settings, seed)
    unseen = []
    for turn in [dataset, *dataset.rotation()]:
        trained, tested = ({*part.answers[:, 0]} for part in (turn.train, turn.test))
        assert trained >= {0, 100}
        assert trained & tested <= {0, 100}
        unseen += tested - trained
    assert sorted(unseen) == [10, 20, 50]


@pytest.mark.parametrize(
    ("name", "labelled"),
    [("{grams}_{take}.csv", True), ("{grams}g_{take}.csv", False), ("{grams}/{take}.csv", False)],
)
def test_the_score_is_about_what_weights_in_between_get(name, labelled):
    record([10, 20, 50], name=name, labelled=labelled)
    model = core.train("takes", **AS_NUMBER)
    grams = np.linspace(10, 50, 200)
    answers = core.predict(model, pd.DataFrame({"A0": load_cell(grams)}))
    error = np.abs(answers["prediction"] - grams).mean()
    assert answers["familiar"].all()
    assert model.warning is None
    assert error < 1
    assert error / 2 < model.metrics.scores.mean_abs_error < 2


def test_numbered_classes_come_with_a_note_and_two_values_with_a_caution():
    record([10, 50])
    assert "only values are 10 and 50" in core.train("takes", **AS_NUMBER).metrics.cautions[-1]
    record([20])
    assert any("label.kind=number" in note for note in core.inspect("takes").notes)
    assert not any("kind=number" in note for note in core.inspect("takes", **AS_NUMBER).notes)


def table(grams, random):
    """A load cell that drifts with the temperature."""
    degrees = random.uniform(15, 30, len(grams))
    reading = 200 + 1.5 * grams + 2 * degrees + random.normal(0, 2, len(grams))
    return pd.DataFrame({"A0": reading, "degrees": degrees, "grams": grams})


@pytest.mark.parametrize("order", ["shuffled", "sorted", "logged"])
@pytest.mark.parametrize("points", [4, 15])
def test_set_points_in_one_table_are_a_calibration_too(points, order):
    random = np.random.default_rng(points)
    grams = np.linspace(0.5, 400.5, points).repeat(30)
    rows = table(random.permutation(grams) if order == "shuffled" else grams, random)
    if order == "logged":
        rows.insert(0, "time_ms", 100 * rows.index)
    model = core.train(rows, "grams")
    fresh = table(random.uniform(0.5, 400.5, 500), random)
    error = np.abs(core.predict(model, fresh).prediction - fresh.grams).mean()
    assert "every row of" in model.metrics.split_description
    assert error < 3  # the noise alone gives 1.1
    assert model.metrics.scores.mean_abs_error > error / 2


def test_a_rounded_number_and_unrelated_specimens_are_no_calibration():
    random = np.random.default_rng(0)
    rounded = table(random.uniform(0, 400, 300), random)
    rounded["grams"] = rounded.grams // 80 + 0.5
    specimens = pd.DataFrame(random.normal(size=(30, 4)).repeat(10, axis=0)).add_prefix("x")
    specimens.iloc[:, :3] += random.normal(0, 0.02, (300, 3))
    assert core.inspect(rounded, "grams").split == "rows"
    assert core.inspect(specimens, "x3").split == "rows"
