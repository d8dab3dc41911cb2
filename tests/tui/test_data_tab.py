import re
import threading
from pathlib import Path

import pytest

from perceptui.core.data.encoder import LabelColumn
from perceptui.core.model.config import load_config, setting
from perceptui.tui.state import data
from perceptui.tui.tabs.data.columns import ColumnList

FRUIT = "id,weight,skin,fruit\n" + "".join(
    f"{n + 1},{weight},{skin},{fruit}\n"
    for n, (weight, skin, fruit) in enumerate(
        [(100, "smooth", "apple"), (150, "rough", "orange"), (300, "smooth", "pear")] * 4
        + [("", "rough", "orange"), (120, "smooth", "")]
    )
)


@pytest.fixture
def fruit():
    Path("fruit.csv").write_text(FRUIT)
    return "fruit.csv"


def line_with(ui, pattern):
    found = [line for line in ui.text().splitlines() if re.search(pattern, line)]
    assert found, f"No line matches {pattern}:\n{ui.text()}"
    return found[0]


def normalized(ui, line):
    """The right half of a row of the preview."""
    return line_with(ui, rf"^│ . +{line} .*→").partition("→")[2].strip(" │").split()


async def press(ui, *keys):
    await ui.press(*keys)
    await ui.loaded()


async def test_it_shows_columns_rows_the_split_and_what_was_left_out(bench, fruit):
    async with bench(fruit, size=(160, 50)) as ui:
        await ui.sees("Always guessing scores 38.5%")
        line_with(ui, r"id +unused +number +1 to 14")
        line_with(ui, r"weight +input +number +100 to 300 +1 .*z-score")
        line_with(ui, r"fruit +target +label +3 labels")
        line_with(ui, r" 3 +2 +150 +rough +orange +→ +-0\.\d\d 0 +1 0 +0 1 0")
        assert "nothing held back" in ui.text()
        assert "Left out 1 row (no fruit): line 15" in ui.text()


async def test_a_caution_comes_before_the_notes_that_fill_a_small_screen(bench):
    rows = [(n * 37 % 23, n * 53 % 89 + 0.5, n * n % 7 < 2) for n in range(100)]
    lines = [
        f"{age},{cost if bad else ''},{'broken' if bad else 'fine'}" for age, cost, bad in rows
    ]
    Path("machines.csv").write_text("\n".join(["age,cost,state", *lines]))
    async with bench("machines.csv", size=(80, 24)) as ui:
        await ui.sees("! Left out cost")
        assert "more line" in ui.text()


async def test_each_choice_changes_the_preview_and_is_saved_in_the_config(bench, fruit):
    async with bench(fruit) as ui:
        await press(ui, "down")
        await ui.set("normalized by", "min-max")
        assert [normalized(ui, line)[0] for line in (2, 3, 4)] == ["0.00", "0.25", "1.00"]
        await ui.set("missing value", "the mean")
        assert normalized(ui, 2) == ["0.00", "0", "1", "1", "0", "0"]  # the flag is gone
        await press(ui, "down")
        await ui.set("encoding", "spread")
        assert normalized(ui, 2)[1] == "1.00"
        await press(ui, "enter", "end", "enter", "right", "enter", "escape")
        assert normalized(ui, 2)[1] == "0.00"
        await press(ui, "2", "s", "enter")
        columns = load_config(Path("fruit.toml")).data.columns
        assert (columns["weight"].scaling, columns["weight"].missing) == ("min-max", "mean")
        assert (columns["skin"].encoding, columns["skin"].labels) == ("spread", ("smooth", "rough"))


async def test_roles_and_types_are_overruled_by_key_and_undone(bench, fruit):
    def roles():
        return [column.role for column in ui.session.data.dataset.columns]

    async with bench(fruit) as ui:
        await press(ui, "d")
        assert roles() == ["input", "input", "input", "target"]
        await press(ui, "down", "down", "g")
        assert roles()[2] == "target" != roles()[3]
        await press(ui, "d")
        await ui.sees("skin is the target")
        await press(ui, "u", "u", "up")
        await ui.set("type", "label")
        assert roles() == ["ignore", "input", "input", "target"]
        assert isinstance(ui.session.data.dataset.encoder.inputs[0], LabelColumn)
        await press(ui, "down", "enter", "down", "+", "escape")
        await ui.sees("holds no numbers")
        assert setting(ui.session.design.config, "data.columns.skin.kind") is None


async def test_a_missing_code_is_reported_and_can_be_overruled(bench):
    rows = [f"{-200 if n % 10 == 0 else 20 + n % 37 / 10},{'ab'[n % 2]}" for n in range(200)]
    Path("air.csv").write_text("\n".join(["level,label", *rows]))
    async with bench("air.csv") as ui:
        line_with(ui, r"level +input +number +20 to 23.6 +20 ")
        await ui.press("i")
        line_with(ui, "-200.* missing")
        await press(ui, "escape")
        await ui.set("missing codes", "none")
        line_with(ui, r"level +input +number +-200 to 23.6 +0 ")
        await ui.set("held back", "50")
        assert ui.session.data.dataset.test.rows == pytest.approx(100, abs=12)


async def test_scatter_and_histograms_are_legible_in_ascii(bench):
    async with bench("traffic-light", ascii_only=True) as ui:
        await ui.press("down", "down", "space")
        await ui.sees("B >")
        plot = ui.text().partition("Scatter")[2]
        assert "* red  o amber  + green  x other" in plot
        assert plot.count("*") > 3
        await ui.press("v", "end")
        line_with(ui, r"other +900 +#+ +0 0 0 1")
        assert ui.text().isascii()
        await ui.press("home")
        await ui.pilot.resize_terminal(8, 24)  # no room for a histogram
        await ui.press("down")
        await ui.pilot.resize_terminal(80, 24)
        await ui.sees("z-score: (x - 84")


async def test_a_column_among_hundreds_is_found_and_previewed(bench):
    names = [f"c{n}" for n in range(300)]
    rows = [[str((row * 7 + n) % 13) for n in range(300)] + ["ab"[row % 2]] for row in range(30)]
    Path("wide.csv").write_text("\n".join(map(",".join, [[*names, "label"], *rows])))
    async with bench("wide.csv") as ui:
        await ui.press("slash", *"C25", "enter")
        line_with(ui, r"▸ c25 ")
        line_with(ui, r"line .* c25 .* c25 ")
        await ui.press("tab", "end")
        line_with(ui, r"▸ +31 ")


async def test_names_and_cells_stay_text(bench):
    Path("odd.csv").write_text("t [degC],[/],label\n" + "1,\x1b[31mx,[b]\n2,赤,[/]\n3,赤,[b]\n")
    async with bench("odd.csv", size=(160, 50)) as ui:
        await ui.press("down", "space", "enter", "end", "enter")
        await ui.press("escape", "escape", "down", "2", "v", "v", "1")
        assert "t [degC]" in ui.text() and "[b]" in ui.text()
        assert "\x1b" not in ui.text()


async def test_data_that_cannot_be_prepared_is_shown_so_that_it_can_be_mended(bench):
    Path("one.csv").write_text("a,b,label\n1,0,x\n2,1,x\n4,0,x\n")
    async with bench("one.csv") as ui:
        await ui.sees("Every row has the same label")
        await press(ui, "down", "g")
        assert ui.session.data.dataset.encoder.targets[0].name == "b"


async def test_loading_shows_progress_and_keys_still_work(bench, fruit, monkeypatch):
    go_on, read_data = threading.Event(), data.read_data

    def slowly(settings, progress, parsed):
        progress(0.4)
        go_on.wait()
        return read_data(settings, progress)

    async with bench("no-such-file.csv") as ui:
        await ui.sees("Press o to open")
        monkeypatch.setattr(data, "read_data", slowly)
        await ui.press("o", *"fruit", "enter")
        await ui.until(lambda: ui.text().count("40%") == 2)
        await ui.press("2")
        assert "design" in ui.text()
        go_on.set()
        await ui.loaded()
        ui.app.show_tab("data")
        assert isinstance(ui.app.focused, ColumnList)  # at once, or the next key would be lost
        await press(ui, "down")
        await ui.set("normalized by", "min-max")
        assert "min-max" in ui.text()


async def test_the_picker_opens_examples_files_folders_and_recent_ones(bench):
    Path("takes").mkdir()
    for shift, name in enumerate(("red", "green", "blue")):
        rows = "".join(f"{n * 7 % 11 + 20 * shift},{n * 5 % 13}\n" for n in range(30))
        Path(f"takes/{name}.csv").write_text(f"u,v\n{rows}")
    async with bench("xor") as ui:
        await press(ui, "o", *"nor", "enter")
        assert ui.session.data.name == "nor"
        await press(ui, "o", *"takes", "enter", "enter")
        assert ui.session.data.dataset.encoder.labels == ("blue", "green", "red")
        await press(ui, "o", *"takes/", "down", "tab", "down", "tab", "enter")
        assert ui.session.data.dataset.encoder.labels == ("blue", "red")
        await ui.press("o")
        line_with(ui, r"▸ recent +blue.csv and 1 more")
        await press(ui, "down", "enter")
        assert ui.session.data.dataset.encoder.labels == ("blue", "green", "red")
        await ui.press("o", *"nowhere/x", "enter")
        assert "no such file" in ui.text()


async def test_codes_keep_their_own_inputs_until_the_user_calls_them_missing(bench):
    keypad = Path(__file__).parents[1] / "fixtures" / "guesses" / "keypad.csv"
    async with bench(str(keypad), size=(160, 50)) as ui:
        await ui.sees("Kept 512 and 1023 apart")
        line_with(ui, r"adc +input +number +0 to 34, 512")
        assert [normalized(ui, line)[1:3] for line in (2, 3)] == [["1", "0"], ["0", "1"]]
        await ui.set("missing codes", "512, 1023")
        assert normalized(ui, 3)[1:3] == ["0", "1"]
        await ui.set("missing codes", "1023")
        await ui.sees("Read 1023 as missing")
