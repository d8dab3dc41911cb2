"""Small tables are parsed without pandas, and must come out as larger ones do with it."""

import subprocess
import sys

import numpy as np
import pytest

from perceptui.core.data import numbering
from perceptui.core.data.reading import delimited
from perceptui.core.data.reading.files import read_table

ODD = ["", " ", "NA", "?", "nan", "NAN", "inf", "-", " 7", "7 ", "007", "+3", "1e3", "1_0", "0x1F"]
ODD += ["12345678901234567", "é", " red", "TRUE", "1.5.2", "#4", "٣", ".5", "5.", "-0"]


@pytest.mark.parametrize("seed", range(60))
def test_both_parsers_give_the_same_table(seed, tmp_path, monkeypatch):
    random = np.random.default_rng(seed)
    rows = [
        [f"{random.normal():.3f}", str(at % 9), "red" if at % 3 else "blue"] for at in range(400)
    ]
    for _ in range(seed % 4):
        rows[random.integers(300, 400)][random.integers(3)] = random.choice(ODD)
    lines = ["x,n,colour", *map(",".join, rows)]
    if seed % 5 < 2:
        lines.insert(350, random.choice(["", "  ", "1,2", "-,-,-,1", "1,2,red,,5"]))
    path = tmp_path / "rows.csv"
    path.write_text("\n".join(lines).replace(",", [",", ", ", "\t"][seed % 3]) + "\n" * (seed % 2))

    def read():
        table = read_table([path])
        cells = [(it.numeric, it.texts(slice(None))) for it in table.columns.values()]
        return table.fingerprint, cells, table.lines.tolist(), table.notes

    small = read()
    monkeypatch.setattr(delimited, "parse_small", lambda *_: None)
    assert small == read()


@pytest.mark.parametrize("values", [[3.5, np.nan, 1, 3.5, np.nan], ["b", "", "a", "b"], [9, 2, 9]])
def test_values_are_numbered_alike_without_pandas(values, monkeypatch):
    import pandas as pd

    values = np.array(values, object if "b" in values else None)
    expected = pd.factorize(values, use_na_sentinel=False)
    monkeypatch.delitem(sys.modules, "pandas")
    np.testing.assert_equal(numbering.factorize(values), expected)


def test_training_on_a_small_table_and_exporting_load_no_heavy_library(tmp_path):
    script = (
        "import sys; from perceptui.tui.cli.main import run;"
        "assert run(['train', 'traffic-light', '--epochs', '1', '--out', 'model.json']) == 0;"
        "assert run(['export', 'model.json', '--out', 'sketch']) == 0;"
        "assert not {'pandas', 'pydantic', 'rich'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, capture_output=True)
