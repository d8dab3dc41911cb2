import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from perceptui import core
from perceptui.core.firmware.quantize import quantize
from perceptui.core.formats.sources import load_data
from perceptui.core.model.config import load_config
from perceptui.core.training.workspace import Workspace

FORMAT_1 = Path(__file__).parents[2] / "fixtures" / "format-1"


@pytest.fixture(scope="module")
def plants():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"height": random.normal(50, 10, 80), "soil": random.choice(["clay", "sand"], 80)}
    )
    frame["kind"] = np.where(frame.height > 50, "tall", np.where(frame.soil == "clay", "a", "b"))
    frame.loc[::9, "height"] = np.nan
    return frame


@pytest.fixture(scope="module")
def model(plants):
    return core.train(plants, "kind", hidden=[3])


def test_a_saved_model_predicts_the_same_bits(model, plants):
    model.save("m.json")
    loaded = core.load_model("m.json")
    pd.testing.assert_frame_equal(core.predict(loaded, plants), core.predict(model, plants))
    assert loaded.metrics == model.metrics
    np.testing.assert_array_equal(loaded.example_rows, model.example_rows)


def test_columns_are_matched_by_name_or_else_by_position(model, plants):
    expected = core.predict(model, plants)
    shuffled = plants[["soil", "height"]].rename(columns={"soil": "Soil "})
    pd.testing.assert_frame_equal(core.predict(model, shuffled), expected)
    assert core.predict(model, [[70, "clay"]]).prediction[0] == "tall"
    with pytest.raises(core.PerceptuiError, match="no column 'soil'"):
        core.predict(model, plants[["height"]])


def test_the_same_seed_gives_the_same_model(model, plants):
    again, other = (core.train(plants, "kind", hidden="3", seed=seed) for seed in (0, 1))
    np.testing.assert_array_equal(again.network.weights[0], model.network.weights[0])
    assert not np.array_equal(other.network.weights[0], model.network.weights[0])


def test_the_api_takes_a_dataframes_column_numbers_as_its_names(plants):
    numbered = pd.DataFrame(plants.to_numpy())
    place = list(plants.columns).index("kind")
    for data, target in ((numbered, place), (plants.to_numpy(), [place + 1])):
        model = core.train(data, target, hidden=3, iterations=10)
        assert set(model.encoder.labels) == set(plants.kind)
    with pytest.raises(core.PerceptuiError, match="same table"):
        core.train(plants[["height"]], plants.kind)


def test_the_api_gives_an_imported_network_the_range_of_its_data():
    state = '{"Weights": [[[2]]], "Biases": [[[1]]]}'
    Path("s.json").write_text(
        f'{{"Layers": [1, 1], "ActivationFunction": "Linear", "State": {state}}}'
    )
    assert core.predict(core.load_model("s.json"), [[5], [-3]]).out0.tolist() == [11, -5]


def test_the_api_exports_a_sketch(model):
    core.export(model, "plants")
    assert "model_predict" in Path("plants/model.h").read_text()


def _places(tree, path=()):
    children = tree.items() if isinstance(tree, dict) else []
    for key, child in enumerate(tree[:3]) if isinstance(tree, list) else children:
        yield (*path, key)
        yield from _places(child, (*path, key))


@settings(max_examples=300)
@given(st.data())
def test_a_damaged_model_works_or_gets_a_message(model, data):
    model.save("m.json")
    tree = branch = json.loads(Path("m.json").read_text())
    *parents, last = data.draw(st.sampled_from(list(_places(tree))))
    for key in parents:
        branch = branch[key]
    odd = [None, -1, 0, 1e300, -1e300, 10**30, "", "x", [], [[]], {}, "delete"]
    branch[last] = data.draw(st.sampled_from(odd))
    if branch[last] == "delete":
        del branch[last]
    Path("m.json").write_text(json.dumps(tree))
    try:
        loaded = core.load_model("m.json")
        assert np.isfinite(loaded.predict(model.example_rows).scores).all()
        assert np.isfinite(quantize(loaded).predict(model.example_rows)).all()
    except core.PerceptuiError as error:
        assert str(error).endswith(".")


def test_a_model_from_a_newer_release_says_so():
    Path("m.json").write_text('{"format_version": 3, "anything": "else"}')
    with pytest.raises(core.PerceptuiError, match="newer perceptui"):
        core.load_model("m.json")


def test_files_of_format_1_open_whole():
    shutil.copytree(FORMAT_1, "old")
    config, model = load_config(Path("old/config.toml")), core.load_model("old/model.json")
    assert config == model.config
    assert config.training.learning_rate == 0.02 and config.changes[0].step == 100
    expected = pd.read_csv("old/predictions.csv")
    predicted = core.predict(model, "old/plants.csv")
    assert predicted.prediction.tolist() == expected.prediction.tolist()
    assert predicted.familiar.tolist() == expected.familiar.tolist()
    np.testing.assert_allclose(predicted.score_tall, expected.score_tall, atol=1e-4)

    workspace = Workspace(Path("old/workspace"))
    [record] = workspace.records()
    assert (record.config, record.finished) == (config, False)
    run = workspace.restore(record.number, load_data(config.data, config.seed))
    assert run.history == record.history
    # Another processor adds up in another order.
    finished = run.finish().trainer.network()
    np.testing.assert_allclose(finished.weights[0], model.network.weights[0], atol=0.02)
