"""Motion in the workbench: its traces, and the whole loop at the bench with no hardware."""

import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from perceptui import core
from perceptui.core.device import guided
from perceptui.core.device.emulated import schedule
from perceptui.tui.widgets.dots import Dots
from tests.tui.test_pretend_boards import choose, device


@pytest.fixture(autouse=True)
def hurried(monkeypatch):
    """The virtual board's clock runs fast, and the guided test asks for little."""
    monkeypatch.setattr(schedule, "time", SimpleNamespace(monotonic=lambda: 4 * time.monotonic()))
    monkeypatch.setattr(guided, "WINDOWS_PER_CLASS", 2)


def has_dots(text):
    return any("\u2801" <= character <= "\u28ff" for character in text)


async def next_answers(ui, count):
    """Those to windows that begin from now on."""
    events = device(ui).events
    start = events.samples + events.rate

    def new():
        return [event for event in events.recent() if event.first > start]

    await ui.until(lambda: len(new()) >= count, "answers")
    return new()[:count]


def known_labels(events):
    """Which takes are acted out depends on timing, and the odd one is unknown to the model."""
    return {event.board.label for event in events} - {"unknown"}


async def take_the_test(ui, classes):
    await ui.show("test")
    await ui.press("space")
    for step in range(1, classes + 1):
        await ui.sees(f"{step} of {classes}:")
        await ui.press("space")
    await ui.until(lambda: not device(ui).test.asking, "the verdict")


def test_a_trace_is_joined_up_and_keeps_a_spike_that_is_narrower_than_a_dot():
    dots = Dots(2, 1)
    dots.trace(np.array([0, 0, np.nan, 0, 0.0]), (0, 1), (-1, 1), "red")
    assert [line.plain for line in dots.lines(plain=False)] == ["⠒⠒"]
    dots.trace(np.eye(1000)[900], (0, 1), (-1, 1), "red")
    assert [line.plain for line in dots.lines(plain=False)] == ["⠒⠚"]
    assert dots.lines(plain=True)[0].plain.isascii()


async def test_the_data_tab_draws_each_class_with_its_window_and_lists_the_features(bench):
    async with bench("gestures") as ui:
        await ui.sees("punch 12 takes")
        assert ui.text().count("window─┘") == 4 and has_dots(ui.text())
        dataset = ui.session.data.dataset
        await ui.press("v")
        await ui.sees("features → normalized")
        assert f" {dataset.train.raw[0, 0]:.0f} " in ui.text()
        assert f" {dataset.train.inputs.matrix()[0, 0]:.2f} " in ui.text()
        await ui.press("end", "enter", "d", "g", "space")
        assert f"{dataset.window.features[-1]} →" in ui.text()
        assert ui.session.data.dataset is dataset
        await ui.press("home", "space", "v")
        await ui.sees("its features, normalized")


async def test_the_window_the_motion_and_the_rate_are_overruled_in_the_data_tab(bench):
    async with bench("gestures") as ui:
        await ui.press("c", "down", "down", "enter", *"1.6s", "enter", "escape")
        await ui.sees("Gestures, in windows of 80 readings (1.6 s at 50 Hz)")
        await ui.set("background", "twist")
        await ui.set("sample rate", "25")
        await ui.sees("windows of 40 readings (1.6 s at 25 Hz)")
        assert ui.session.data.dataset.pool.windowing.background == ("twist",)
        await ui.set("window", "16")
        await ui.sees("windows of 16 readings")
        await ui.set("motion", "continuous")
        await ui.sees("Continuous motion, in windows of 16")
        await ui.set("window", "none")
        await ui.sees("raw → normalized")
        assert ui.session.data.dataset.window is None
        await ui.set("motion", "gesture")
        await ui.sees("Gestures, in windows")


@pytest.mark.parametrize(
    ("example", "scene", "title"),
    [("gestures", "twist", "The last gesture"), ("vibration", "rattling", "The last window")],
)
async def test_an_example_is_marked_live_and_takes_the_guided_test(bench, example, scene, title):
    async with bench(example) as ui:
        await ui.train()
        await ui.press("3")
        assert "score  runs" in ui.text()  # "try" has stepped aside
        await ui.press("4")
        await ui.sees("holds the current model")
        await choose(ui, scene)
        events = await next_answers(ui, 4)
        assert known_labels(events) == {scene}
        for event in events:
            assert event.board.label == event.pc.label
            assert event.board.scores == pytest.approx(event.pc.scores, abs=0.02)
        await ui.sees(f"─{scene}─")
        await ui.sees(title, "Hz, no gaps")
        assert has_dots(ui.text())
        assert not device(ui).listener.warning  # though vibration has no gx
        await take_the_test(ui, 4)
        await ui.sees("of 8 right")
        counts = np.array(device(ui).test.counts)
        assert counts.trace() + counts[:, -1].sum() == 8 and counts.trace() >= 6


async def test_rest_gets_no_answer_and_a_gesture_too_weak_for_the_trigger_is_missed(bench):
    async with bench("gestures") as ui:
        await ui.train()
        await ui.press("4")
        await ui.sees("holds the current model")
        await choose(ui, "rest")
        events = device(ui).events
        start = events.samples + 3 * events.rate
        await ui.until(lambda: events.samples > start + 5 * events.rate, "some rest")
        assert all(event.first < start for event in events.recent())
        await ui.show("test")
        await ui.press(*"----", "space", "space")
        await ui.sees("2 of 4:")
        await ui.press(*"nnn")
        await ui.sees("Failed: 0 of 2 right")
        test = device(ui).test
        assert test.counts[0][test.answers.index("missed")] == 2


async def test_a_project_is_recorded_hands_free_trained_and_corrected(bench, monkeypatch):
    core.new("wand", "mpu6050")
    monkeypatch.chdir("wand")
    async with bench(size=(160, 50)) as ui:
        await ui.sees("holds no model")
        await ui.sees("records gestures, hands-free")
        for label in ("punch", "wave"):
            await ui.sees(f"Show the sensor {label}")
            await ui.press("enter")
            await ui.until(lambda: device(ui).take.done >= 5, "five gestures")
            await ui.sees("100 Hz, no gaps")
            await ui.press("down")  # which ends the recording
            await ui.sees(f"gestures of {label}")
        await ui.press("t")
        await ui.sees("holds the current model")
        window = ui.session.training.model.window
        assert (window.motion, window.rate) == ("gesture", 100)
        await ui.show("live")
        await choose(ui, "wave")
        assert known_labels(await next_answers(ui, 3)) == {"wave"}

        device(ui).sensor.hold_for("twist", gesture=True)
        await next_answers(ui, 1)
        await ui.press("x")
        await ui.sees("Which gesture was the last one?")
        await ui.press("end", "enter", *"twist", "enter")
        await ui.sees("now gets that gesture right")
        [correction] = Path("corrections").glob("twist*.csv")
        assert np.loadtxt(correction, delimiter=",", skiprows=1, usecols=3).max() > 150


async def test_a_slip_is_undone_while_recording_and_leaving_the_view_stops_it(bench):
    async with bench(port="virtual://?sensor=mpu6050") as ui:
        await ui.sees("holds no model")
        await ui.show("capture")
        await ui.press("enter")
        take = device(ui).take
        await ui.sees("Saved punch_")
        await ui.press("u")
        assert len(list(ui.session.workspace.undone.glob("punch*"))) == 1
        await ui.until(lambda: take.done >= 2, "more gestures")
        await ui.show("live")
        assert take.finished.is_set() and sorted(take.folder.glob("*.csv")) == sorted(take.saved)


async def test_continuous_motion_is_corrected_by_its_last_windows(bench):
    async with bench("vibration") as ui:
        await ui.train()
        await ui.press("4")
        await ui.sees("holds the current model")
        await choose(ui, "shake")
        assert {event.board.label for event in await next_answers(ui, 8)} == {"unknown"}
        await ui.press("x", "end", "enter", *"shaken", "enter")
        await ui.sees("windows right")
        await ui.sees("board  shaken")
        await choose(ui, "normal")
        await ui.sees("board  normal")
