"""Numbers as ramps, wherever a user meets them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from perceptui import core
from perceptui.core.data.encoder import Inputs

X = np.random.default_rng(0).permutation(np.tile(np.arange(81), 2))
ROWS = pd.DataFrame({"x": X, "lit": np.arange(162) % 5 // 3, "y": np.abs(X - 40.5)})


@pytest.fixture
def rows():
    ROWS.to_csv("rows.csv", index=False)
    return "rows.csv"


async def test_the_data_tab_gives_a_number_ramps_and_takes_them_away(bench, rows):
    async with bench(rows, size=(160, 50)) as ui:
        for encoding, ramps, shown in [("4 ramps", 4, " of 4"), ("one input", 0, "z-score")]:
            await ui.set("encoding", encoding)
            assert ui.session.data.dataset.encoder.inputs[0].ramps == ramps
            await ui.sees(shown)


def test_inspect_and_normalize_show_the_knots(cli, rows):
    inspection = core.inspect(rows, "y", ramps=4, holdback=0)
    assert [it.knots for it in inspection.columns] == [(0, 20, 40, 60, 80), (), ()]
    assert "as 4 ramps" in str(inspection)
    cli("normalize", rows, "--ramps", "4", "--out", "n.tsv", "--dictionary", "n.json")
    table = pd.read_csv("n.tsv", sep="\t")
    assert list(table) == ["x 0..20", "x 20..40", "x 40..60", "x 60..80", "lit", "y"]
    entry, ramp = json.loads(Path("n.json").read_text())["inputs"][0], np.clip(X / 20 - 1, 0, 1)
    assert entry["knots"] == [0, 20, 40, 60, 80] and entry["ramp_means"][1] == round(ramp.mean(), 2)
    assert table["x 20..40"].tolist() == pytest.approx(ramp - entry["ramp_means"][1])


def test_evolves_network_reads_the_table_that_normalize_writes(cli, rows):
    model = core.train(rows, "y", recipe="classic", ramps=4, holdback=0, iterations=200)
    model.save("m.json")
    cli("export", "m.json", "--evolve", "--out", "net.json")
    cli("normalize", "m.json", "--out", "n.tsv")
    inputs = pd.read_csv("n.tsv", sep="\t").to_numpy(np.float32)[:, :-1]
    raw = ROWS[["x", "lit"]].to_numpy(np.float32)
    expected = model.network.forward(model.encoder.encode(raw))
    given = Inputs(inputs, np.empty((len(inputs), 0), np.int32), inputs.shape[1])
    assert core.load_model("net.json").network.forward(given) == pytest.approx(expected, abs=1e-5)
