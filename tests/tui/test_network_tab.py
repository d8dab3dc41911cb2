import json
import re
import shlex
import time
from pathlib import Path

import numpy as np
import pytest

from perceptui.core.formats.sources import load_model
from perceptui.core.model.config import load_config
from perceptui.tui.tabs.network import steps
from perceptui.tui.widgets.form import Form


async def show(ui, view):
    await ui.press("2")
    await ui.show(view)


async def go_to(ui, label):
    form = ui.app.focused
    assert isinstance(form, Form)
    await ui.press("home", *["down"] * [field.label for field in form.fields].index(label))


async def test_layers_are_added_resized_removed_and_undone(bench):
    async with bench("xor") as ui:
        await show(ui, "design")
        assert "17 parameters: fits the Uno" in ui.text()
        await ui.press("a", "down", "down", "plus")
        assert ui.session.design.widths == (2, 4, 5, 1)
        assert "43 parameters" in ui.text()
        await ui.press("up", "enter", *"4000", "enter")
        assert "too big for the Uno" in ui.text()
        await ui.press("enter", "0", "enter")
        assert "must be" in ui.text()
        await ui.press("escape", "d")
        assert ui.session.design.widths == (2, 5, 1)
        await ui.press("d")
        assert ui.session.design.widths == (2, 1)
        await ui.press("u", "u")
        assert ui.session.design.widths == (2, 4000, 5, 1)


async def test_the_command_and_the_saved_config_repeat_the_run(bench, cli):
    async with bench("silverware", size=(160, 50)) as ui:
        await ui.set("normalized by", "min-max")
        await ui.press("2", "a")
        await ui.loaded()
        await go_to(ui, "rule")
        await ui.press("right")
        assert ui.session.design.config.training.rule == "classic"
        command = re.search(r"\$ perceptui (.*)", ui.text())[1]
        await ui.press("s", "enter")
        await ui.train()
        trained, config = ui.session.training.model.network, ui.session.design.config
        await ui.press("2", "u", "u", "o", *"silverware.toml", "enter")
        await ui.until(lambda: ui.session.design.config == config)
    assert load_config(Path("silverware.toml")) == config
    assert cli(*shlex.split(command), "--out", "model.json").code == 0
    assert all(map(np.array_equal, load_model("model.json").network.weights, trained.weights))


async def test_a_recipe_sets_everything_at_once(bench):
    async with bench("traffic-light") as ui:
        await show(ui, "design")
        await go_to(ui, "recipe")
        await ui.press("right")
        await ui.loaded()
        assert re.search(r"recipe +classic", ui.text())
        assert ui.session.design.config.training.rule == "classic"


async def test_weights_and_biases_are_edited_by_hand(bench):
    async with bench("mazur") as ui:
        await show(ui, "weights")
        assert "w1 (i1 → h1) = 0.15" in ui.text() and "h1  0.59" in ui.text()
        await ui.press("down", "down", "right", "minus")
        assert "w6 (h2 → o1) = 0.35" in ui.text()
        await ui.press("home", "left", "left", "enter", *"-9", "enter")
        assert "h1  0.00" in ui.text()
        await ui.press("enter", *"1e9", "enter")
        assert "must lie within" in ui.text()
        given = ui.session.design.config.network
        assert (given.weights[1][0][1], given.biases[0][0]) == pytest.approx((0.35, -9))
        await ui.press("escape", "V")
        await go_to(ui, "given weights")
        await ui.press("right")
        assert ui.session.design.config.network.weights is None


async def test_stepping_shows_the_formulas_and_learning_keeps_the_update(bench, cli):
    after = json.loads(cli("explain", "mazur", "--json").out)
    async with bench("mazur") as ui:
        await show(ui, "steps")
        await ui.sees("i2 = 0.1")
        await ui.press("right")
        assert "0.15 * 0.05 + 0.2 * 0.1 + 0.35 = 0.3775" in ui.text()
        await ui.press("down", "down", "down")
        assert "new w5 = w5 - rate * delta(o1) * h1" in ui.text() and "0.358916" in ui.text()
        await ui.press("enter")
        await ui.sees("= 0.3589165 - 0.5 *")
        assert ui.session.network.weights[0].tolist() == after["layers"][0]["new_weights"]


async def test_keys_typed_ahead_of_the_working_are_not_lost(bench, monkeypatch):
    explain = steps.explain_row
    monkeypatch.setattr(steps, "explain_row", lambda *args: time.sleep(0.2) or explain(*args))
    async with bench("mazur") as ui:
        await ui.press("2", "v", "v", "enter", *["down"] * 4)
        await ui.sees("= 0.3589165 - 0.5 *")


async def test_another_gate_is_chosen_without_leaving_the_view(bench):
    async with bench("nand") as ui:
        await show(ui, "perceptron")
        await ui.press("space")
        await ui.press("c", "down", "down", "enter")
        await ui.sees("Press n")
        await ui.press("space")
        assert "repeat for ever. (0,1) and (1,0) must fire and (0,0) and (1,1)" in ui.text()


async def test_it_counts_updates_and_stuck_seeds(bench):
    async with bench("mazur") as ui:
        await ui.train()
        await show(ui, "seeds")
        assert re.search(r"below 0.0001 +after 5,\d{3} steps", ui.text())
        ui.session.open(["xor"])
        await ui.loaded()
        ui.session.design.change({"network.hidden": [], "training.iterations": 200, "seed": 5})
        await ui.loaded()
        await ui.show("seeds")
        await ui.press("space")
        await ui.sees("Stuck on 100 of 100 seeds")
        await ui.press("enter")
        assert ui.session.design.config.seed == 0


@pytest.mark.parametrize("size", [(80, 24), (30, 9)])
async def test_every_view_draws_in_ascii_with_a_deep_and_wide_network(bench, size):
    async with bench("traffic-light", size=size, ascii_only=True) as ui:
        ui.session.design.change({"network.hidden": [300, 1, 40, 7, 7, 7, 7, 7]})
        await ui.press("2")
        for _ in range(6):
            await ui.press("end", "right", "v")
            assert ui.text().isascii()


async def test_any_other_board_is_chosen_by_typing_its_fqbn(bench):
    async with bench("xor") as ui:
        await show(ui, "design")
        await go_to(ui, "  FQBN")
        await ui.press("enter", *"esp32:esp32:esp32s3", "enter")
        assert "fits the ESP32-S3" in ui.text() and "if it were an Uno" in ui.text()
        await ui.press("enter", *"esp32:esp32:XIAO_C3", "enter")
        assert ui.session.design.config.board == "esp32:esp32:XIAO_C3"
        assert "for the XIAO_C3" in ui.text() and "fits the" not in ui.text()
        await ui.press("enter", *"a:b", "enter")
        assert "is not an FQBN" in ui.text()
