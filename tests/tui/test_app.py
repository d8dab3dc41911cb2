import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

from perceptui.core.training.workspace import Workspace


async def test_a_newcomer_goes_through_all_four_tabs_by_keys(bench):
    async with bench() as ui:
        await ui.sees("traffic-light")
        await ui.sees("label")
        assert "o open" in ui.text() and "q quit" in ui.text()
        await ui.press("2")
        await ui.sees("learning rate")
        await ui.press("3")
        await ui.sees("Press t to train")
        await ui.press("t")
        await ui.sees("held-back accuracy")
        await ui.press("4")
        await ui.sees("virtual")
        await ui.until(lambda: ui.session.training.finished)
        assert ui.session.training.model.metrics.scores.accuracy >= 0.97
        await ui.sees("current model")
        await ui.press("q")
    assert ui.app.return_code == 0


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("missing.csv", None, "no file"),
        ("empty.csv", "", "empty"),
        ("wrong.toml", '[data]\nsources = ["example:xor.csv"]\ntargets = ["nope"]', "nope"),
        ("model.json", '{"format_version": 1, "weights": []}', "damaged"),
    ],
)
async def test_bad_input_gets_a_message_and_the_workbench_stays_open(bench, name, content, message):
    if content is not None:
        Path(name).write_text(content)
    async with bench(name, size=(120, 24)) as ui:
        assert message in ui.session.design.problem
        await ui.sees(message)
        await ui.press("2", "4", "3", "t")
        await ui.sees("Press o to open data")
        ui.session.open(["xor"])
        await ui.loaded()
        assert ui.session.design.problem is None and ui.session.data.dataset.train.rows == 4


async def test_a_file_that_cannot_be_opened_costs_nothing_that_was_open(bench):
    async with bench("xor") as ui:
        await ui.train()
        model = ui.session.training.model
        ui.session.open(["[/]nothing.csv"])
        await ui.sees("[/]nothing.csv")
        assert ui.session.data.name == "xor" and ui.session.training.model is model


async def test_a_data_edit_that_cannot_work_is_taken_back(bench):
    async with bench("xor") as ui:
        before = ui.session.design.config
        ui.session.design.change({"data.targets": ["nope"]})
        await ui.sees("nope")
        assert ui.session.design.config == before and not ui.session.design.can_undo


async def test_a_change_upstream_marks_the_run_stale_until_it_is_undone(bench):
    async with bench("xor") as ui:
        await ui.train()
        ui.session.design.change({"board": "mega"})
        await ui.sees("Mega: fits")
        assert "Train*" not in ui.text()
        ui.session.design.change({"data.scaling": "z-score"})
        await ui.loaded()
        await ui.sees("3 Train* 4 Device*")
        await ui.sees("Press r to restart")
        await ui.press("u")
        await ui.loaded()
        assert "*" not in ui.text().splitlines()[0] and not ui.session.training.model_stale


async def test_t_trains_a_network_that_was_redesigned_in_mid_run(bench):
    async with bench("xor") as ui:
        await ui.press("3", *"<<<<<<", "t")
        await ui.sees("Run 1 · training")
        await ui.press("2", "a", "t")
        await ui.sees("Run 2 · training")
        assert ui.session.training.run.network.widths == (2, 4, 4, 1)


async def test_edits_outlive_opening_other_data_and_quitting(bench):
    async with bench("xor") as ui:
        await ui.press("2", "a")
        edited = ui.session.design.config
        await ui.press("o", *"nand", "enter")
        await ui.sees("Your edits are kept as xor.toml")
        await ui.press("o", "enter")
        await ui.until(lambda: ui.session.data.name == "xor")
        assert ui.session.design.config == edited
        await ui.press("a", "q")
    async with bench() as ui:
        await ui.press("o", "enter")
        await ui.sees("2-4-4-4-1")


async def test_settings_that_were_trained_saved_or_undone_are_not_set_aside(bench):
    async with bench("xor") as ui:
        await ui.press("2", "a", "u", "o", *"and", "enter")
        await ui.loaded()
        await ui.press("a", "s", "enter", "o", *"nand", "enter")
        await ui.loaded()
        await ui.press("a", "3", "n")
        await ui.sees("Run 1")
        await ui.press("q")
    assert Path("and.toml").exists() and not (Workspace().root / "unsaved").exists()


async def test_edits_that_cannot_be_set_aside_are_not_dropped_unasked(bench):
    Path("in-the-way").write_text("mine")
    async with bench("xor", workspace=Path("in-the-way")) as ui:
        await ui.press("2", "a", "q")
        await ui.sees("Are you sure?")
        await ui.press("n", "o", *"nand", "enter")
        await ui.sees("Cannot write")
        assert ui.session.design.widths == (2, 4, 4, 1)
        await ui.press("o", *"nand", "enter")
        await ui.until(lambda: ui.session.data.name == "nand")


async def test_help_footer_and_palette_follow_what_works_now(bench):
    async with bench("xor") as ui:
        await ui.press("3")
        footer = ui.text().splitlines()[-1]
        assert "t train" in footer and "restart" not in footer
        assert footer.endswith("? help  q quit ")
        await ui.press("?")
        assert "Train for a single step" in ui.text() and "Save the error" not in ui.text()
        await ui.press("escape", "ctrl+p", *"single step", "enter")
        await ui.until(lambda: ui.session.training.model)
        assert ui.session.training.run.now.step == 1 and "Run 1 · paused" in ui.text()
        assert "r restart" in ui.text().splitlines()[-1]


async def test_themes_take_turns(bench):
    async with bench("xor") as ui:
        seen = set()
        for _ in range(3):
            await ui.press("ctrl+t")
            seen.add(ui.app.theme)
        assert seen == {"dark", "light", "terminal"}


async def test_a_saved_model_opens_even_when_its_data_is_gone(bench):
    Path("gate.csv").write_text("a,b,out\n0,0,0\n0,1,1\n1,0,1\n1,1,1\n")
    async with bench("gate.csv") as ui:
        await ui.train()
        await ui.press("s", "enter")
    Path("gate.csv").unlink()
    async with bench("gate.json") as ui:
        await ui.press("3")
        await ui.sees("100.0%")
        await ui.sees("not its data")


async def test_a_model_of_json_data_is_saved_beside_it(bench):
    data = '[["a", "b", "out"], [0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 1]]'
    Path("gate.json").write_text(data)
    async with bench("gate.json") as ui:
        await ui.train()
        await ui.press("s", "enter")
    assert Path("gate.json").read_text() == data
    async with bench("gate-model.json") as ui:
        await ui.press("3")
        await ui.sees("100.0%")


async def test_two_workbenches_in_one_folder_keep_apart(bench):
    async with bench("xor") as first:
        await first.press("3", "n")
        await first.sees("Run 1")
        async with bench("and") as second:
            assert "Pick up" not in second.text()
            await second.train()
            assert second.session.training.run.number == 2
    assert [record.name for record in Workspace().records()] == ["and", "xor"]


async def test_a_workspace_that_cannot_be_written_gives_a_message_and_still_trains(bench):
    Path("in-the-way").write_text("mine")
    async with bench("xor", workspace=Path("in-the-way")) as ui:
        await ui.train()
        await ui.sees("Cannot write")
        assert ui.session.training.model.metrics.scores.wrong == 0
    assert Path("in-the-way").read_text() == "mine"


async def test_a_full_disk_gives_a_message_and_harms_no_earlier_file(bench, monkeypatch):
    def kept():
        return {path: path.read_bytes() for path in Workspace().folder(1).glob("*")}

    def full(_descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    async with bench("xor") as ui:
        await ui.press("3", "n")
        await ui.until(lambda: ui.session.training.model)
        before = kept()
        monkeypatch.setattr(os, "fsync", full)
        await ui.press("n")
        await ui.sees("no space left")
        await ui.until(lambda: ui.session.training.run.now.step == 2)
        assert kept() == before


def test_the_first_frame_waits_for_no_heavy_library():
    script = "import sys, perceptui.tui.app; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"pandas", "numba", "llvmlite", "plotext"} & set(loaded)


async def test_the_engines_note_is_shown(bench, monkeypatch):
    monkeypatch.setattr("perceptui.tui.state.session.warm_up", lambda _: "Training with numpy.")
    async with bench("xor") as ui:
        await ui.sees("Training with numpy.")
