"""What someone meets who follows a guide to the letter."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from perceptui import core
from perceptui.core.model.metrics import Metrics
from perceptui.core.net.metrics import Scores
from perceptui.tui.cli.common import show
from tests.projects import POSES, glove


@pytest.mark.parametrize("is_sensor", [True, False])
def test_a_steady_sensor_is_not_taken_for_a_copy_of_the_label(cli, is_sensor):
    random = np.random.default_rng(0)
    Path("takes").mkdir()
    for label, level in (("open", 400), ("fist", 700)):
        take = {"A0": level + random.integers(3, size=60) * is_sensor, "A1": random.random(60)}
        take |= {"time_s": np.arange(60) / 20, "label": label}
        pd.DataFrame(take).to_csv(f"takes/{label}_1.csv", index=False)
    result = cli("inspect", "takes")
    assert ("d in the Data tab, or with --ignore A0" in result.out + result.err) != is_sensor


def test_the_monitor_finds_the_model_that_was_flashed_to_a_pretend_board(cli):
    monitor = "monitor", "--port", "virtual://", "--lines", "1"
    assert "No model was flashed" in cli(*monitor).err
    core.train("citrus", hidden=[2], iterations=200).save("fruit.json")
    flashed = cli("flash", "fruit.json", "--port", "virtual://").out.split()[-1].rstrip(".")
    assert f"model={flashed}" in cli(*monitor).out
    cli("flash", "--port", "virtual://")
    assert f"model={flashed}" not in cli(*monitor).out


async def test_commands_use_the_port_that_the_workbench_recorded_from(bench, cli, monkeypatch):
    glove(monkeypatch, takes=False)
    async with bench() as ui:
        await ui.sees("holds no model")
        await ui.set("readings in a take", "5")
        await ui.press("space")
        await ui.sees("Saved open_1.csv")
    assert "Wrote 2 rows" in cli("capture", "--label", "fist", "--rows", "2").out


async def test_a_correction_that_is_taken_back_leaves_no_trace(bench, monkeypatch):
    glove(monkeypatch)
    core.train()
    async with bench() as ui:
        await ui.press("4")
        await ui.sees("holds the current model")
        board = ui.session.device.bench
        board.sensor.show(POSES["point"])
        await ui.sees("board  unknown")
        await ui.until(lambda: len(board.readings.steady()) >= 20, "steady readings")
        await ui.press("x", "end", "enter")
        await ui.sees("A new class")
        assert "readings show?" not in ui.text()
        await ui.press(*"point", "enter")
        await ui.sees("right before")
        await ui.until(lambda: "point" in board.sensor.scenes, "the new class")
        await ui.press("u")
        await ui.sees("board  unknown")
        await ui.until(lambda: "point" not in board.sensor.scenes, "the class to go")
        ui.app.clear_notifications()
        await ui.sees("Score: ")
        assert "right before" not in ui.text()


def test_a_terminal_gets_whole_words_and_whole_commands(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "24")
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    show("Split  the last rows of each class\nRun: perceptui push --run 2 --force")
    assert capsys.readouterr().out.splitlines() == [
        "Split  the last rows of",
        "       each class",
        "Run: perceptui push --run 2 --force",
    ]


def test_windows_are_not_counted_again_once_it_has_learned_from_all():
    figures = "files", "", 1040, 20, 0, 0.0, Scores(20, 0.0), None
    (said,) = Metrics(*figures, final_rows=1008, motion="gesture").remarks()
    assert "held-back takes too" in said[1] and "1,008" not in said[1]
