"""What holds for the views of every tab."""

import re
from pathlib import Path

import pytest
from rich.text import Text

from perceptui.tui.app import TABS
from perceptui.tui.text import flowed
from tests.test_words import misnamed

BORDERS = " │─╭╮╰╯"


async def every_view(ui):
    """Goes through them by keys."""
    for number, name in enumerate(TABS, 1):
        await ui.press(str(number))
        tab, seen = ui.app.tabs[name], []
        while tab.view not in seen:
            seen.append(tab.view)
            yield tab
            await ui.press("v")


def share_filled(ui, tab):
    """Of the lines of the panels in view, leaving out the Train tab's side."""
    area = tab.region if tab is ui.app.tabs["data"] else tab.view.region
    area = area.union(tab.filler.region) if tab.filler and tab.filler.display else area
    lines = [it.crop(area.x, area.right) for it in ui.app.screen_lines()[area.y : area.bottom]]
    tinted = [len({segment.style.bgcolor for segment in line}) > 1 for line in lines]
    written = [bool(line.text.strip(BORDERS)) for line in lines]
    return sum(map(any, zip(tinted, written, strict=True))) / len(lines)


async def test_no_tab_has_more_than_six_views_whatever_the_data(bench):
    async with bench("xor") as ui:
        for tab in ui.app.tabs.values():
            # A fault detector's notice stands in for all the others of its tab.
            assert len([view for view in tab.views if view.NAME != "detector"]) <= 6
            names = [it.NAME for view in tab.views for it in (view, *view.parts)]
            assert len(set(names)) == len(names)


@pytest.mark.parametrize(
    ("source", "trained", "spared"),
    [
        ("traffic-light", True, ()),
        ("xor", False, ()),
        ("gestures", False, ("live", "capture", "test")),  # a sensor at rest draws thin lines
    ],
)
async def test_no_view_is_mostly_empty_or_uses_another_word(bench, source, trained, spared):
    async with bench(source, size=(160, 50)) as ui:
        if trained:
            await ui.train()
        async for tab in every_view(ui):
            if (name := tab.view.NAME) not in spared:
                await ui.until(lambda tab=tab: share_filled(ui, tab) > 0.5, f"a full {name}")
            assert not misnamed(ui.text()), name


async def test_until_readings_come_a_large_screen_says_how_to_get_them(bench):
    async with bench("traffic-light", size=(160, 50), port="loop://") as ui:
        await ui.press("4")
        tab = ui.app.tabs["device"]
        for view in tab.views:
            await ui.show(view.NAME)
            await ui.sees("sim://mega")
            assert "SDA -> pin A4" in ui.text() and share_filled(ui, tab) > 0.5, view.NAME
        await ui.until(lambda: ui.session.device.bench.link.connected)
        ui.session.device.send("R:150 G:60 B:50\n" * 20)  # which loop:// sends back
        await ui.until(lambda: "To get readings" not in ui.text())
        await ui.sees("last 200")


async def test_arrows_change_a_views_own_form_and_plus_the_run(bench):
    async with bench("xor") as ui:
        await ui.press("3")
        for view, keys, changed in (("try", [], r"▸ a +0\.01"), ("sweep", ["end"], "2 points")):
            await ui.show(view)
            before = ui.session.in_use("training.learning_rate")
            assert re.search(r"\+/- rate +← → adjust", ui.text())
            await ui.press(*keys, "right")
            assert ui.session.in_use("training.learning_rate") == before
            await ui.press("+")
            assert ui.session.in_use("training.learning_rate") > before
            await ui.sees(f"The run's learning rate: {before:g} to ")
            assert re.search(changed, ui.text())


@pytest.mark.parametrize("width", range(15, 40, 3))
def test_a_legend_splits_no_label_and_counts_those_left_out(width):
    labels = ["circle", "punch", "twist", "wave", "unbalanced", "off"]
    lines = flowed(list(map(Text, labels)), width, 2)
    *shown, last = " ".join(line.plain for line in lines).split()
    assert len(lines) <= 2 and shown == labels[: len(shown)]
    assert last == f"+{len(labels) - len(shown)}" or [*shown, last] == labels


async def test_parts_take_turns_on_a_small_screen_and_no_choice_outlasts_its_data(bench):
    async with bench("xor") as ui:
        await ui.press("v", "2", "V", "3", "v")
        for title in ("Decision surface", "Weights", "Which columns matter", "Decision surface"):
            assert f"─ {title} " in ui.text().splitlines()[2]
            await ui.press("tab")
        ui.session.open(["circles"])
        await ui.sees("circles")
        assert "─ Error" in ui.text() and "─ Decision surface" in ui.text()
        await ui.press("v")
        assert "─ Decision surface" in ui.text().splitlines()[2]
        for key, first in (("1", "rows"), ("2", "design")):
            await ui.press(key)
            assert ui.app.tabs[ui.app.current].shows(first)
        assert "threshold" not in ui.text()
        await ui.find("threshold")
        await ui.sees("needs a truth table")


@pytest.mark.parametrize("size", [(80, 24), (160, 50)])
async def test_two_inputs_open_on_the_surface_beside_the_error(bench, size):
    rows = (f"{n % 7},{n % 11},{'ab'[n % 7 > 3]}\n" for n in range(77))
    Path("two.csv").write_text("".join(["wind,rain,kind\n", *rows]))
    async with bench("two.csv", size=size) as ui:
        await ui.press("3")
        top = ui.text().splitlines()[2]
        assert "Decision surface" in top and "Error" in top and "learning rate" in ui.text()
        assert "wind →" in ui.text() and "↑ rain" in ui.text()
        assert ("Hidden neurons" in ui.text()) == (size[0] > 80)
        await ui.set("across", "rain")
        await ui.sees("↑ wind")
        assert "↑ rain" not in ui.text()


async def test_runs_tell_what_was_changed_and_what_they_began_with(bench):
    async with bench("circles", size=(160, 50)) as ui:
        ui.session.design.change({"training.learning_rate": 0.01, "training.search": False})
        await ui.press("3", "n", "n", "enter", *"0.02", "enter", "enter", *"0.05", "enter")
        await ui.train()
        await ui.sees("rate 0.01 to 0.05")
        first = ui.session.training.run
        await ui.press("r")
        ui.session.training.hurry()
        await ui.sees("Run 2 · finished")
        second = ui.session.training.run
        before, now = (f"{run.plan.training.weight_decay:g}" for run in (first, second))
        assert before != now
        assert (
            f"Began with learning rate 0.05, weight decay {now} (auto), unlike run 1" in ui.text()
        )
        await ui.show("runs")
        await ui.sees(f"rate 0.01 to 0.05 at step 2, weight decay {before} (auto)")
        await ui.press("down")
        [row] = [line for line in ui.text().splitlines() if " 2  circles" in line]
        assert f"learning rate 0.05 throughout, weight decay {now} (auto)" in row
