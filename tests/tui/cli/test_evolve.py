"""perceptui in place of evolve, on evolve's own files."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.tui.cli.test_train import read_csv


@pytest.fixture
def lab(public_data):
    folder = Path("lab")
    folder.mkdir()
    for name in ("xor-config.json", "xor-data.tsv", "mushrooms-config.json"):
        shutil.copyfile(public_data / "evolve" / name, folder / name)
    return folder


def edit(path, **values):
    path.write_text(json.dumps(json.loads(path.read_text()) | values))


def test_the_xor_config_runs_unchanged(cli, lab):
    (lab / "xor-final.json").write_text("an earlier state")
    result = cli("train", lab / "xor-config.json")
    rows = read_csv(result.out, sep="\t")
    assert list(rows.columns) == ["in0", "in1", "out0", "exp0", "err0"]
    assert rows.exp0.tolist() == [0, 1, 1, 0] and (rows.out0 - rows.exp0).abs().max() < 0.05
    assert result.err.count("iteration ") == 40
    state = json.loads((lab / "xor-final.json").read_text())
    assert state["Layers"] == [2, 8, 1] and np.shape(state["State"]["Biases"][0]) == (8, 1)

    edit(lab / "xor-config.json", Network=state, TrainingIterations=1)
    further = read_csv(cli("train", lab / "xor-config.json").out, sep="\t")
    np.testing.assert_allclose(further.out0, rows.out0, atol=0.002)


def test_the_activation_function_is_honoured(cli, lab):
    network = {"Layers": [2, 8, 1], "ActivationFunction": "Tanh"}
    edit(lab / "xor-config.json", Network=network, TrainingIterations=50)
    trained = read_csv(cli("train", lab / "xor-config.json").out, sep="\t")
    state = json.loads((lab / "xor-final.json").read_text())["State"]
    values = trained[["in0", "in1"]].to_numpy().T
    for weights, biases in zip(state["Weights"], state["Biases"], strict=True):
        values = np.tanh(np.array(weights) @ values + biases)
    np.testing.assert_allclose(trained.out0, values[0], atol=0.001)


def test_the_mushroom_config_runs_on_what_normalize_makes(cli, lab, public_data):
    raw = public_data / "mushrooms" / "secondary_data_generated.csv"
    options = "--target class --rownum --out lab/mushrooms-data.tsv"
    assert cli("normalize", raw, *options.split()).code == 0
    edit(lab / "mushrooms-config.json", TrainingReportInterval=0)
    rows = read_csv(cli("train", lab / "mushrooms-config.json").out, sep="\t")
    assert len(rows) == pytest.approx(3053, abs=5) and rows.columns[-1] == "rownum"
    assert (rows.err0.abs() > 0.5).mean() < 0.01
    classes = pd.read_csv(raw, sep=";", usecols=["class"])["class"]
    assert ((classes[rows.rownum - 2] == "p").to_numpy() == rows.exp0).all()


def test_the_published_network_gives_the_published_output(cli, public_data):
    folder = public_data / "evolve"
    result = cli("predict", folder / "mushrooms-final.json", folder / "mushrooms-output.tsv")
    rows = read_csv(result.out)
    published = np.loadtxt(folder / "mushrooms-output.tsv", skiprows=1)
    np.testing.assert_allclose(rows.out0, published[:, 20], atol=0.001)
    assert (rows.prediction != published[:, 21]).sum() == 8 and "8 wrong" in result.err


def test_a_sigmoid_model_of_ours_is_saved_in_evolves_format(cli):
    cli("train", "xor", "--out", "m.json")
    assert cli("export", "m.json", "--evolve", "--out", "state.json").code == 0
    Path("rows.csv").write_text("0,0\n0,1\n1,0\n1,1\n")
    ours, theirs = (read_csv(cli("predict", m, "rows.csv").out) for m in ("m.json", "state.json"))
    assert theirs.out0.tolist() == ours.score_1.tolist()
    cli("train", "circles", "--out", "m.json")
    assert "one activation" in cli("export", "m.json", "--evolve", "--out", "other.json").err


def test_a_saved_state_takes_its_columns_in_the_order_that_normalize_writes(cli):
    rows = [f"{'xyz'[n % 3]},{n % 7 or ''},{int(n % 3 == 0 or n % 7 > 4)}\n" for n in range(63)]
    Path("d.csv").write_text("kind,size,good\n" + "".join(rows))
    cli("train", "d.csv", "--activation", "sigmoid", "--set", "ramps=0", "--out", "m.json")
    cli("export", "m.json", "--evolve", "--out", "state.json")
    cli("normalize", "m.json", "--out", "d.tsv")
    ours, theirs = cli("predict", "m.json", "d.csv"), cli("predict", "state.json", "d.tsv")
    np.testing.assert_allclose(read_csv(theirs.out).out0, read_csv(ours.out).score_1, atol=2e-4)
    assert "by position: kind=x, kind=y, kind=z, size and size missing" in theirs.err


def test_the_state_never_takes_the_place_of_the_data(cli, lab):
    data = (lab / "xor-data.tsv").read_bytes()
    edit(lab / "xor-config.json", FinalNetworkStatePath="xor-data.tsv")
    assert cli("train", lab / "xor-config.json").code == 1
    assert (lab / "xor-data.tsv").read_bytes() == data


@pytest.mark.parametrize(
    ("network", "message"),
    [
        ({"Layers": [5, 1]}, "has 3 columns"),
        ({"Layers": [2, 0, 1]}, "not in evolve's format"),
        ({"Layers": [2, 1], "State": {"Weights": [[[1]]], "Biases": [[[1]]]}}, "do not fit"),
    ],
)
def test_a_config_that_does_not_fit_gets_a_message(cli, lab, network, message):
    edit(lab / "xor-config.json", Network=network)
    assert message in cli("train", lab / "xor-config.json").err
