import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

TABLE = "kind,size,gain,shape\nb,10,4,round\na,20,4,\n\nb,,4,flat\na,50,4,round\n"


@pytest.fixture
def table():
    Path("data.csv").write_text(TABLE)
    return "data.csv"


def normalized(cli, *arguments):
    result = cli("normalize", *arguments, "--out", "out.tsv")
    assert result.code == 0, result.err
    return [line.split("\t") for line in Path("out.tsv").read_text().splitlines()]


def test_inspect_shows_roles_split_baseline_and_findings(cli, public_data):
    result = cli("inspect", public_data / "colour-sensor/traffic-light-photos.csv")
    lines = [" ".join(line.split()) for line in result.out.splitlines()]
    assert "1 image ignore label 1,484 labels names or free text" in lines
    assert "3 r input number 16 to 239" in lines
    assert "Always guessing the commonest answer scores 60.9%." in lines
    assert "Split: 20% of the rows" in result.out and "imbalanced" in result.out


def test_inspect_takes_an_example_and_prints_json(cli):
    report = json.loads(cli("inspect", "xor", "--json").out)
    assert [column["role"] for column in report["columns"]] == ["input", "input", "target"]
    assert (report["split"], report["baseline_accuracy"]) == ("none", 0.5)


def test_inspect_lists_the_columns_of_data_that_cannot_be_trained_on(cli):
    Path("red.csv").write_text("R,G,label\n1,2,red\n3,4,red\n")
    result = cli("inspect", "red.csv")
    assert "1 to 3" in result.out
    assert result.code == 1 and "Every row has the same label" in result.err


def test_normalize_moves_outputs_to_the_end_and_writes_a_dictionary(cli, table):
    assert normalized(cli, table, "--target", "kind", "--rownum", "--dictionary", "d.json") == [
        ["size", "shape", "kind", "rownum"],
        ["0", "1", "1", "2"],
        ["0.25", "0", "0", "3"],
        ["0.25", "0.5", "1", "5"],
        ["1", "1", "0", "6"],
    ]
    dictionary = json.loads(Path("d.json").read_text())
    size, shape = dictionary["inputs"]
    assert (size["min"], size["max"], size["fill"]) == (10, 50, 20)
    assert shape["labels"] == {"": 0, "flat": 0.5, "round": 1}
    assert dictionary["outputs"][0]["labels"] == {"a": 0, "b": 1}
    assert dictionary["ignored"] == {"gain": "constant"}


@pytest.mark.parametrize(
    ("options", "first_line", "lines"),
    [
        ("--skip-incomplete --keep-columns", "size gain shape kind", 3),
        ("--no-write-header", "0 1 1", 4),
        (
            "--encoding one-hot --missing flag",
            "size size missing shape= shape=flat shape=round kind",
            5,
        ),
        ("--target size", "shape kind size", 4),
    ],
)
def test_normalize_options(cli, table, options, first_line, lines):
    rows = normalized(cli, table, "--target", "1", *options.split())
    assert (" ".join(rows[0]), len(rows)) == (first_line, lines)


@pytest.mark.parametrize("cell", ["", "inf", "#DIV/0!"])
def test_normalize_says_that_it_filled_in_a_cell_with_no_number(cli, cell):
    rows = "".join(f"{size * 7 % 31},{'ab'[size % 2]}\n" for size in range(30))
    Path("data.csv").write_text(f"size,kind\n{rows}{cell},a\n")
    assert "missing numbers of size" in cli("normalize", "data.csv", "--out", "out.tsv").err


def test_normalize_with_and_without_a_header(cli):
    Path("data.csv").write_text("410,435\n1,2.5\n3,4.5\n")
    assert normalized(cli, "data.csv", "--header") == [["410", "435"], ["0", "0"], ["1", "1"]]
    assert normalized(cli, "data.csv", "--no-header", "--force")[0] == ["field0", "field1"]


def test_normalize_overwrites_nothing_unasked(cli, table):
    Path("d.json").write_text("mine")
    result = cli("normalize", table, "--out", "out.tsv", "--dictionary", "d.json")
    assert result.code == 1 and "--force" in result.err
    assert Path("d.json").read_text() == "mine" and not Path("out.tsv").exists()


def test_normalized_mushrooms_agree_with_evolves_own_rows(cli, public_data):
    cli("normalize", public_data / "mushrooms", "--target", "class", "--rownum", "--out", "m.tsv")
    ours = pd.read_csv("m.tsv", sep="\t", index_col="rownum")
    theirs = np.loadtxt(public_data / "evolve/mushrooms-output.tsv", skiprows=1)
    assert ours.shape == (61_069, 21) and (ours.min() == 0).all() and (ours.max() == 1).all()
    same_rows = ours.loc[theirs[:, -1].astype(int)]
    np.testing.assert_allclose(same_rows["stem-height"], theirs[:, 8], atol=0.00051)
