"""The Data tab's list of takes, and its edits."""

import random
from pathlib import Path

import pytest

from perceptui.core.data.take_list import list_takes
from tests.core.device.boards import needs_simulator
from tests.core.training import test_calibration as calibration
from tests.takes import SECOND_RED, files_here, record


def remarks(ui):
    return {it.name: it.remark for it in list_takes(ui.session.data.dataset) if it.remark}


def line_of(ui, text):
    return next(line for line in ui.text().splitlines() if text in line)


@pytest.mark.parametrize("size", [(80, 24), (160, 50)])
async def test_a_mislabelled_take_is_marked_and_put_right(bench, size):
    async with bench(record(slip=True), size=size) as ui:
        assert "15 takes" in ui.text()
        await ui.press("v")
        await ui.sees("1 may be mislabelled")
        await ui.press("n")
        line = line_of(ui, "▸ ! red_2.csv")
        assert all(part in line for part in (" red ", " 30 ", "0%", "looks like green"))
        assert set(line) & set("▁▂▃▄▅▆▇")
        await ui.press("enter", "enter")  # the likely label is offered
        await ui.sees("none looks mislabelled")
        assert " green " in line_of(ui, "was red")
        await ui.press("u")
        await ui.sees("1 may be mislabelled")


@pytest.mark.parametrize("layout", ["column", "zip of blank lines", "createai"])
async def test_a_burst_of_edits_is_undone_in_order(bench, layout):
    async with bench(record(layout)) as ui:
        files, design = files_here(), ui.session.design
        start = design.config
        await ui.press(
            "enter",
            "down",
            "down",
            "+",
            "escape",
            "v",
            "d",
            "down",
            "delete",
            "enter",
            *"red",
            "enter",
        )
        await ui.loaded()
        takes = list_takes(ui.session.data.dataset)
        assert [it.remark for it in takes] == ["left out", "was amber", *[""] * 12]
        assert "Deleted " in ui.text()
        await ui.press("u")
        await ui.loaded()
        assert list(remarks(ui).values()) == ["left out"]
        assert files_here() != files
        await ui.press("u", "u")
        await ui.loaded()
        assert (files_here(), remarks(ui)) == (files, {})
        assert len(list_takes(ui.session.data.dataset)) == 15
        assert design.config != start
        await ui.press("u", "delete", "u")
        await ui.loaded()
        assert (design.config, files_here(), design.can_undo) == (start, files, False)


async def test_a_deletion_says_where_the_take_is_and_makes_the_model_stale(bench):
    async with bench(record("folder"), size=(120, 30)) as ui:
        await ui.train()
        await ui.press("1", "v", "/", *SECOND_RED["folder"], "enter", "delete")
        await ui.sees("Deleted red/2.csv. It is kept as perceptui-runs/replaced/")
        assert not Path("takes/red/2.csv").exists()
        assert ui.session.training.stale


async def test_a_projects_edits_last_in_a_copy_of_it(bench, cli):
    assert cli("new", "glove", "--sensor", "custom:R,G,B").code == 0
    Path("glove/takes").rename("empty")
    Path(record()).rename("glove/takes")
    async with bench("glove") as ui:
        await ui.press("v", "d", "down", "enter", *"red", "enter", "down", "delete")
        await ui.loaded()
        await ui.train()
        trained = ui.session.training.model
    Path("glove").rename("clone")
    async with bench("clone") as ui:
        assert remarks(ui) == {"amber_1.csv": "left out", "amber_2.csv": "was amber"}
        await ui.train()
        assert (ui.session.training.model.network.weights[0] == trained.network.weights[0]).all()


async def test_numbers_become_a_number_and_a_word_is_then_refused(bench):
    calibration.record([10, 20, 50])
    async with bench("takes") as ui:
        await ui.find("takes labels as a number")
        await ui.sees("off by")
        assert not ui.session.data.dataset.encoder.labels
        await ui.press("enter", *"heavy", "enter")
        await ui.sees("heavy is none")


@needs_simulator
async def test_a_calibration_from_capture_to_a_pwm_pin(bench, cli, monkeypatch):
    cli("new", "scale", "--sensor", "analog:A0", "--outputs", "label=9")
    monkeypatch.chdir("scale")
    async with bench(port="sim://uno") as ui:
        board = ui.session.device.bench

        async def weigh(grams):
            board.sensor.show((reading := 100 + 15 * grams,))

            def is_held():
                steady = board.readings.steady()
                return len(steady) >= 20 and abs(steady[-1].values[0] - reading) < 9

            await ui.until(is_held, f"{grams} grams")

        await ui.sees("holds no model")
        await ui.set("readings in a take", "20")
        for grams in (10, 20, 50):
            await ui.press("a", *str(grams), "enter")
            await weigh(grams)
            await ui.press("space")
            await ui.sees(f"Saved {grams}_1.csv")
        await ui.press("t")
        await ui.sees("The labels are numbers")
        await ui.press("enter")
        await ui.sees("w pushes")
        await ui.press("w")
        await ui.sees("holds the current model")
        await weigh(35)
        await ui.until(lambda: abs(board.emulation.pins.get(9, 0) - 35) <= 2, "a duty of 35")
    assert 'kind = "number"' in Path("perceptui.toml").read_text()


@pytest.mark.parametrize("layout", ["folder", "blank lines"])
async def test_whatever_the_keys_and_the_size_undoing_them_all_gives_every_file_back(bench, layout):
    chance = random.Random(layout)
    keys = [
        *"dunN",
        "delete",
        "delete",
        "by_name_kind",
        "down",
        "down",
        "end",
        "enter",
        "enter",
        "escape",
        "x",
        "7",
    ]
    async with bench(record(layout, takes=4, slip=True), ascii_only=True) as ui:
        files, design = files_here(), ui.session.design
        start = design.config
        await ui.press("v")
        for size in [(30, 8), (160, 50), (4, 2), (60, 18)]:
            await ui.pilot.resize_terminal(*size)
            await ui.press(*chance.choices(keys, k=12))
            assert ui.text().isascii()
        await ui.press("escape")
        assert files_here() != files
        while design.can_undo or ui.session.data.loading:
            await ui.press("u")
        assert (files_here(), design.config) == (files, start)
