"""The commands, the Python API and the workbench do the same jobs, and must agree."""

import json
import logging
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from perceptui import core
from perceptui.core.actions import deploy
from perceptui.core.firmware.quantize import quantize
from tests.core.device.cables import CabledBoard
from tests.tui.conftest import bench  # noqa: F401

SETTINGS = {"board": "mega", "precision": "int8", "seed": 3}


class Loop(NamedTuple):
    """What one front end made of train, export, push and verify."""

    model: dict
    figures: dict
    notes: tuple
    sketch: dict
    pushed: str
    verified: str


@pytest.fixture
def valves():
    """Whole-number classes, a column that says nothing, and a row with no target."""
    random = np.random.default_rng(0)
    state = random.integers(1, 4, 300)
    frame = pd.DataFrame(
        {
            "flow": (10 * state + random.normal(0, 1, 300)).round(2),
            "heat": (50 - 5 * state + random.normal(0, 1, 300)).round(2),
            "site": "north",
            "state": pd.array(state, "Int64"),
        }
    )
    frame.loc[7, "state"] = None
    frame.to_csv("valves.csv", index=False)
    return frame


def valve_board():
    """A board that holds an older model of the same data."""
    return CabledBoard(quantize(core.train("valves.csv", hidden=[2]), "int16"))


def stored(path):
    tree = json.loads(Path(path).read_text())
    del tree["metrics"]["train_seconds"]
    return tree


def scores(figures):
    figures = json.loads(json.dumps(figures))
    return {key: figures[key] for key in ("inputs", "targets", "layers", "accuracy", "test_rows")}


def files_in(folder):
    return {path.name: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def by_commands(cli, port):
    settings = [f"--set={key}={value}" for key, value in SETTINGS.items()]
    trained = cli("train", "valves.csv", "--out", "command.json", "--json", *settings)
    figures = json.loads(trained.out)
    assert all(note in " ".join(trained.err.split()) for note in figures["notes"])
    assert cli("export", "command.json", "--out", "command/valve").code == 0
    pushed = cli("push", "command.json", "--port", port).out.strip()
    verified = cli("verify", "command.json", "--port", port).out.strip()
    notes, sketch = tuple(figures["notes"]), files_in("command/valve")
    return Loop(stored("command.json"), scores(figures), notes, sketch, pushed, verified)


def by_python(port):
    model = core.train("valves.csv", **SETTINGS)
    model.save("python.json")
    core.export(model, "python/valve")
    pushed, verified = str(core.push(model, port)), str(core.verify(model, port))
    sketch = files_in("python/valve")
    return Loop(
        stored("python.json"), scores(model.figures()), model.notes, sketch, pushed, verified
    )


async def by_keys(start, port):
    async def outcome(*keys):
        await ui.press(*keys)
        await ui.until(lambda: not device.job and device.outcome)
        assert not device.outcome.problem
        return device.outcome.text

    async with start("valves.csv", port=port) as ui:
        device = ui.session.device
        ui.session.design.change(SETTINGS)
        await ui.loaded()
        await ui.press("3")
        await ui.train()
        await ui.press("s", *"keys.json", "enter", "4")
        await ui.until(lambda: device.bench.link.connected and not device.job)
        await outcome("e", *"keys/valve", "enter")
        pushed, verified = await outcome("w"), await outcome("y")
        figures, notes = ui.session.training.model.figures(), ui.session.training.model.notes
    return Loop(
        stored("keys.json"), scores(figures), notes, files_in("keys/valve"), pushed, verified
    )


async def test_all_three_give_the_same_files_figures_and_notes(valves, cli, bench):  # noqa: F811
    with valve_board() as board:
        commands = by_commands(cli, board.url)
    with valve_board() as board:
        python = by_python(board.url)
    with valve_board() as board:
        keys = await by_keys(bench, board.url)
    assert commands == python == keys

    assert any("site" in note for note in keys.notes)
    assert any("line 9" in note for note in keys.notes)
    assert b"int8" in keys.sketch["model.h"] and " 0 mismatches" in keys.verified


def test_a_model_exports_for_its_own_board_and_precision(valves):
    model = core.train("valves.csv", **SETTINGS)
    own = core.export(model, "own")
    assert "Mega" in own and "int8" in own
    other = core.export(model, "other", "uno", "int16")
    assert "Uno" in other and "int16" in other


def test_python_warns_of_what_is_left_out_and_of_nothing_else(valves, caplog):
    with caplog.at_level(logging.INFO, "perceptui"):
        model = core.train(valves)
    warned = [it.message for it in caplog.records if it.levelno == logging.WARNING]
    assert len(warned) == 2 and "site" in " ".join(warned) and "1 row" in " ".join(warned)
    assert all(note in model.notes and note in model.summary() for note in warned)
    assert core.inspect(valves).notes == model.notes


@pytest.mark.parametrize(
    "classes",
    [
        [1, 2, 3],
        [True, False, True],
        [-0.0, 1.0, 2.0],
        [2**53 + 1, 2**53 + 3, 2**53 + 1],
        ["1", "2", "3"],
        ["007", "010", "1"],
        ["007", "7", "b"],
    ],
)
def test_classes_come_back_as_they_were_given(valves, classes):
    frame = valves.dropna()
    frame["state"] = [classes[state - 1] for state in frame["state"]]
    core.train(frame, "state").save("valve.json")
    answers = core.predict("valve.json", frame)
    assert (answers.prediction == frame["state"]).mean() > 0.95


def test_no_front_end_pushes_changed_answers_unasked(valves, cli, monkeypatch):
    monkeypatch.setattr(deploy, "MAX_CHANGED", -1)
    model = core.train(valves)
    model.save("valve.json")
    with valve_board() as board:
        refused = cli("push", "valve.json", "--port", board.url)
        assert refused.code and "--force" in refused.err
        with pytest.raises(core.PerceptuiError, match="int16"):
            core.push(model, board.url)
        with pytest.raises(core.PerceptuiError, match="holds"):
            core.verify(model, board.url)
        assert core.push(model, board.url, force=True).model
