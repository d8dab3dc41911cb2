"""What a newcomer needs is on a small screen, or the screen says where it is."""

import re
from collections import namedtuple
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from textual._xterm_parser import XTermParser

from perceptui.tui.course.lessons import numbered
from perceptui.tui.tabs.device.motion_traces import _marks
from perceptui.tui.tabs.train.status import in_full
from perceptui.tui.terminal.typeahead import keep_escape_apart
from tests.tui.test_course import do_task


def words(ui):
    return " ".join(ui.text().replace("│", " ").split())


async def test_a_caution_can_be_read_whole_and_goes_wherever_the_score_does(
    bench, cli, monkeypatch
):
    caution = "Doubt this score" + ", and doubt it again" * 9 + ", to the last word."
    monkeypatch.setattr("perceptui.core.training.outcome._one_sitting", lambda _: [caution])
    async with bench("and") as ui:
        await ui.train()
        await ui.sees("… i shows all")
        assert "100.0% !" in ui.text()
        await ui.press("+")
        assert "has a caution: press i" in words(ui)
        await ui.press("i")
        assert caution in words(ui)
        await ui.press("escape", "-")
        await ui.show("runs")
        await ui.sees("100.0% !")
        await ui.press("4")
        await ui.sees("! Doubt this score")
    assert caution in cli("runs").out


async def test_the_target_and_the_rows_that_are_scored_show_on_opening(bench):
    rows = np.random.default_rng(0).random((100, 6)).round(3)
    lines = [",".join([*map(str, row), "AB"[int(row[0] + row[1] > 1.3)]]) for row in rows]
    Path("wide.csv").write_text("\n".join(["a,b,c,d,e,f,house", *lines]))
    async with bench("wide.csv") as ui:
        await ui.sees("target: house")
        assert "The target is house" in ui.text() and re.search(r"│ ↓ \w +input", ui.text())
        share = np.mean(rows[:, 0] + rows[:, 1] <= 1.3)
        await ui.until(lambda: f"guessing scores {share:.1%} on all 100" in words(ui))
        await ui.press("end")
        assert re.search(r"│ ↑ \w +input", ui.text()) and not re.search(r"↓ \w +input", ui.text())


async def test_the_first_lesson_shows_all_its_weights(bench):
    async with bench(lesson=numbered(1)) as ui:
        await ui.sees("▸ a         0", "  constant  0")


async def test_the_lesson_key_is_harmless_after_a_task_that_went_on_by_itself(bench):
    async with bench(lesson=numbered(11)) as ui:
        await do_task(ui)
        await ui.press("escape", "l")
        await ui.sees("The next task is already above")
        assert "chooses your board" not in ui.text()
        await ui.press("l")
        await ui.sees("Go on with lesson 11")


async def test_a_message_is_whole_and_covers_nothing(bench):
    async with bench("gestures") as ui:
        await ui.press("4")
        await ui.show("test")
        await ui.sees("← → show", "answered")
        ui.app.notify(f"{'a' * 39} {'b' * 39} [b]The end.")
        whole = re.compile(r"╰─+╯\n ← → show.*\n(.*\n)+ a{39} *\n b{39} \[b\]The end\. *\n t train")
        await ui.until(lambda: whole.search(ui.text()), "the message")
        assert all(f" {name} " in ui.text().split("← →")[0] for name in ("circle", "wave"))
        await ui.press("escape")
        assert "The end" not in ui.text()
        await ui.press("?")
        ui.app.notify("News that comes while a dialog is open.")
        await ui.sees("News that comes while a dialog is open.", "esc close")


async def test_names_are_whole_and_apart(bench):
    async with bench("vibration") as ui:
        await ui.sees("unbalanced")
        assert re.search(r"normal  +off  +rattling  +unbalanced", ui.text())
    async with bench("gestures") as ui:
        await ui.press("3")
        assert re.search(r"│ ↓ hidden neurons +\d+ auto", ui.text())
        await ui.press("4")
        await ui.sees("← → show")
        scenes = {"←", "→", "show", "…", "cycle", *ui.session.device.bench.sensor.scenes}
        for _ in scenes:
            row = next(line for line in ui.text().splitlines() if "← → show" in line)
            assert "[" in row and {*re.findall(r"[^ \[\]]+", row)} <= scenes
            await ui.press("right")


def test_a_mark_that_scrolls_out_loses_its_label_whole():
    answer = SimpleNamespace(index=0, label="circle")
    events = SimpleNamespace(
        model=SimpleNamespace(encoder=SimpleNamespace(labels=["circle"])),
        window=SimpleNamespace(trigger=True),
        recent=lambda: [namedtuple("Event", "first last answer")(100, 109, answer)],
    )
    marks = {_marks(events, end, 1, 30).plain.strip("┌─┐ ") for end in range(100, 145)}
    assert marks == {"", "circle"}


async def test_the_score_in_full_says_each_thing_once(bench):
    async with bench("citrus") as ui:
        await ui.set("hidden neurons", "auto")
        await ui.set("try networks", "yes")
        await ui.train()
        chosen = ui.session.training.run.choice.line(True)
        assert in_full(ui.session).plain.count(chosen) == 1


async def test_the_palette_lists_quit_once_and_says_when_nothing_matches(bench):
    async with bench("xor") as ui:
        await ui.press("ctrl+p", *"quit")
        assert ui.text().count("Quit") == 1
        await ui.press(*"zz", "enter")
        assert "Nothing has those words" in ui.text()


@pytest.mark.parametrize(
    ("sent", "keys"),
    [
        ("\x1b1\x10s", ["escape", "1", "ctrl+p", "s"]),
        ("\x1bt\x1b\x10", ["escape", "t", "escape", "ctrl+p"]),
        ("\x1b[A\x1bOB\x1b[1;5D", ["up", "down", "ctrl+left"]),
        ("\x1bf\x1bb", ["escape", "f", "escape", "b"]),
        ("\x1b\t\x1b\x7f\x1b\r", ["escape", "tab", "escape", "backspace", "escape", "enter"]),
        ("\x1b[", ["escape", "left_square_bracket"]),
        ("\x1b[t", ["escape", "left_square_bracket", "t"]),
    ],
)
def test_a_key_that_arrives_together_with_esc_is_a_key_of_its_own(sent, keys, monkeypatch):
    keep_escape_apart()
    parser = XTermParser()
    monkeypatch.setattr("textual.constants.ESCAPE_DELAY", 0)  # nothing more comes
    assert [event.key for event in (*parser.feed(sent), *parser.tick())] == keys
