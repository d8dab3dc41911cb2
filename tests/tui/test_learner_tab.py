"""The workbench with a board that learns by itself."""

import re
from pathlib import Path

from perceptui import core
from tests.core.device.cables import CabledBoard
from tests.core.device.learners import learner_config


async def test_it_is_made_taught_tested_and_pulled_by_keys(bench):
    async with bench() as ui:
        await ui.press("ctrl+n", *"lamp", "enter", "down", "enter", "enter", "down", "enter")
        await ui.press("enter")
        await ui.sees("a button")
        await ui.press("enter")
        await ui.sees("0 of 4 classes taught")
        board = ui.session.device.bench
        for count, (key, label) in enumerate([("5", "red"), ("7", "green")], 1):
            await ui.press(key)
            await ui.sees(f"{count} of 4 classes taught")
            await ui.sees(f"Answer: {label}")
        await ui.until(lambda: re.search(r"7 ▸ green +● 4 +5 of 15", ui.text()), "its LED")
        assert re.search(r"5 +red +○ 2 +5 of 15", ui.text())
        assert f"after {board.listener.learning[-1].steps} steps" in ui.text()
        await ui.press("w")
        await ui.sees("takes no push")
        await ui.press("escape")

        await ui.show("test")
        await ui.press("space", "n", "space")
        await ui.sees("Passed: 20 of 20 right. Skipped: red.")
        await ui.press("W")
        await ui.sees("learned_1.json")
        await ui.until(lambda: ui.session.data.dataset, "the takes")
        await ui.sees("3-6-4")
        await ui.press("e", "enter", "y")
        await ui.sees("the learner sketch")

        ui.session.open(["lamp/learned_1.json"])
        await ui.loaded()
        assert ui.session.network is ui.session.training.model.network
    assert sorted(it.name for it in Path("lamp/takes").glob("*.csv")) == [
        "green_1.csv",
        "red_1.csv",
    ]


async def test_learning_that_is_typed_is_plotted_and_counted(bench):
    core.new("xor", "custom:a,b", learn=True, outputs="off=2,on=3")
    async with bench("xor/perceptui.toml") as ui:
        await ui.sees("0 of 2 classes taught")
        await ui.show("monitor")
        await ui.press("enter")
        for line in ("stream off", "teach off 0 0", "teach on 0 1", "learn"):
            await ui.press(*line, "enter")
        await ui.sees("ok learn")
        await ui.sees("─╮╭─ The board's error")  # beside the text, where it has the height
        await ui.press("escape", "v")
        await ui.sees("2 of 2 classes taught")
        await ui.find("forget")
        await ui.press("down", "down", "enter", "y")
        await ui.sees("0 of 2 classes taught")
        await ui.sees("press its button")


async def test_a_real_board_is_taught_by_its_keys_and_by_a_correction(bench):
    with CabledBoard(config=learner_config()) as board:
        async with bench("xor", port=board.url) as ui:
            await ui.press("i")
            await ui.sees("0 of 4 classes taught")
            await ui.press("6")
            await ui.sees("Taught the board amber")
            await ui.press("x", "enter")
            await ui.sees("Taught the board red")
            taught = {"red": 5, "amber": 5, "green": 0, "blue": 0}
            await ui.until(lambda: ui.session.device.bench.classes == taught, repr(taught))
