"""The Device tab with each kind of sensor, and no hardware."""

import csv
from pathlib import Path

import numpy as np
import pytest

from perceptui import core
from tests.core.device.boards import needs_simulator, trained
from tests.core.device.cables import Cable

CURRENT = "holds the current model"


def device(ui):
    return ui.session.device.bench


def pins_on(ui):
    return {pin: duty for pin, duty in (device(ui).emulation.pins or {}).items() if duty}


async def choose(ui, scene):
    await ui.until(lambda: device(ui).sensor and scene in device(ui).sensor.scenes)
    sensor = device(ui).sensor
    for _ in sensor.scenes:
        if sensor.cycling or sensor.showing != scene:
            await ui.press("right")
    await ui.sees(f"[{scene}]")


def glove(outputs="fist = 2\nopen = 4"):
    """A config, and readings as a real glove might have given them."""
    chance, levels = np.random.default_rng(0), {"fist": (700, 650), "open": (310, 280)}
    rows = [[*chance.normal(at, 6).round(), name] for name, at in levels.items() for _ in range(60)]
    with Path("glove.csv").open("w") as file:
        csv.writer(file).writerows([["A0", "A1", "label"], *rows])
    config = f'sensor = "analog:A0,A1"\n[outputs]\n{outputs}\n[data]\nsources = ["glove.csv"]\n'
    Path("glove.toml").write_text(config)
    return "glove.toml"


@pytest.mark.parametrize(
    ("port", "untaught"),
    [
        ("virtual://?sensor=analog:A0", "high"),
        ("virtual://?sensor=custom:heat,damp", "high"),
        pytest.param("sim://uno?sensor=mpu6050", "over", marks=needs_simulator),
        pytest.param("sim://uno?sensor=custom:heat,damp", "high", marks=needs_simulator),
    ],
)
async def test_any_sensor_is_captured_trained_tested_and_corrected_by_keys(bench, port, untaught):
    async with bench(port=port) as ui:
        await ui.sees("holds no model")
        # Six channels take more rows than two to show their spread.
        await ui.set("readings in a take", ("100" if "mpu" in port else "25"))
        assert "amber" not in ui.text()
        for label in ("fist", "open"):
            await ui.press("a", *label, "enter", "space")
            await ui.sees(f"Saved {label}_1.csv")
        await ui.press("t")
        if port.startswith("sim"):
            await ui.sees("w pushes")
            await ui.press("w")
        await ui.sees("board  open")
        assert ui.session.design.config.sensor == port.partition("=")[2]
        assert " red " not in ui.text() and "looks" not in ui.text()

        await ui.show("test")
        await ui.press("space")
        for step in (1, 2):
            await ui.sees(f"{step} of 2")
            await ui.press("space")
        await ui.sees("Passed")

        await ui.show("live")
        await choose(ui, untaught)
        await ui.sees("board  unknown")
        await ui.until(lambda: len(device(ui).readings.steady()) >= 20, "steady readings")
        await ui.press("x", "end", "enter", *"wave", "enter")
        await ui.sees("board  wave")
        await choose(ui, "fist")
        await ui.sees("board  fist")


async def test_the_pretend_sensor_shows_the_data_s_classes_and_the_panel_their_pins(bench):
    async with bench(glove()) as ui:
        await ui.press("t", "4")
        await ui.sees(CURRENT)
        await choose(ui, "open")
        await ui.until(lambda: pins_on(ui) == {4: 255})
        await ui.sees("board  open", "● 4 open", "○ 2 fist", "Analog inputs")

        ui.session.design.change({"outputs": {"open": 12}})
        await ui.until(lambda: device(ui).circuit.outputs[0].pin == "12")
        await choose(ui, "open")
        await ui.sees("● 12 open")
        assert "2 fist" not in ui.text()


async def test_a_number_s_pin_shows_its_duty(bench):
    rows = "".join(
        f"{level},{level / 10 + level % 3 / 10}\n"
        for level in np.random.default_rng(0).integers(0, 1000, 200)
    )
    Path("valve.csv").write_text(f"A0,flow\n{rows}")
    config = 'sensor = "analog:A0"\n[outputs]\nflow = { pin = 9, range = [0, 100] }\n'
    Path("valve.toml").write_text(f'{config}[data]\nsources = ["valve.csv"]\ntargets = ["flow"]')
    async with bench("valve.toml") as ui:
        await ui.press("t", "4")
        await ui.sees(CURRENT)
        device(ui).sensor.show((400,), noise=0)
        await ui.until(lambda: pins_on(ui) == {9: pytest.approx(102, abs=4)})
        await ui.until(lambda: f"{pins_on(ui).get(9)}/255" in ui.text())
        assert "● 9 flow" in ui.text() and "wrong answer" not in ui.text()


@needs_simulator
async def test_a_simulated_board_starts_with_the_model_that_is_opened(bench):
    trained().save("lamp.json")
    async with bench("lamp.json", port="sim://uno") as ui:
        await ui.sees(CURRENT)
        assert device(ui).identity.source == "flash"


@needs_simulator
async def test_f_on_a_simulated_board_runs_the_exported_sketch_with_its_edits(bench):
    core.train(glove()).save("glove.json")
    async with bench("glove.json", port="sim://uno") as ui:
        await ui.sees(CURRENT)
        await ui.press("e", *"Mine", "enter")
        await ui.sees("Wrote Mine")
        main = Path("Mine/Mine.ino")
        stock = main.read_text()
        main.write_text(stock.replace("(void)label;", "nonsense();"))
        await ui.press("f")
        await ui.sees("did not compile")
        assert device(ui).link.connected

        main.write_text(stock.replace("(void)label;", "analogWrite(10, 50 + label);"))
        await ui.press("f")
        await ui.sees("from Mine")
        await choose(ui, "open")
        await ui.until(lambda: pins_on(ui) == {4: 255, 10: 51})
        await ui.sees(" 51/255", "10 your code")


async def test_a_model_of_other_readings_leaves_the_board_bare_and_says_why(bench):
    trained().save("lamp.json")
    async with bench("lamp.json", port="virtual://?sensor=analog:A0") as ui:
        await ui.sees("The board starts with no model.")
        await ui.until(lambda: device(ui).readings.flowing)


async def test_a_replay_runs_in_the_panel_and_its_classes_can_be_picked(bench):
    async with bench(glove(), port="virtual://?replay=glove.csv") as ui:
        await ui.sees("of 120 from glove.csv")
        await ui.press("t")
        await ui.sees(CURRENT)
        await choose(ui, "open")
        await ui.sees("board  open", "of 60 from glove.csv")


async def test_a_table_s_rows_come_shuffled_with_their_labels_while_its_data_is_there(bench):
    chance = np.random.default_rng(0)
    rows = [
        f"{chance.normal(at):.3f},{name}\n"
        for at, name in ((0, "small"), (20, "big"))
        for _ in range(50)
    ]
    Path("sorted.csv").write_text("size,label\n" + "".join(rows))
    core.train("sorted.csv").save("sorted.json")
    async with bench("sorted.json", port="virtual://") as ui:
        await ui.sees("true   ")
        assert "A row of the data" in ui.text() and "noise" not in ui.text()
        shown = [device(ui).replay(turn) for turn in range(12)]
        assert {it.truth for it in shown} == {"small", "big"}
        assert all(f"{it.values['size']:.3f},{it.truth}\n" in rows for it in shown)

    Path("sorted.csv").unlink()
    async with bench("sorted.json", port="virtual://") as ui:
        await ui.sees("A generated row")
        assert "true   " not in ui.text()


async def test_a_fault_detector_shows_its_novelty_and_the_alarm_pin(bench):
    rows = np.random.default_rng(0).normal((40, 101_300), (1, 50), (200, 2))
    np.savetxt("pump.csv", rows, "%.2f,%.0f,normal", header="heat,press,label", comments="")
    config = 'sensor = "custom:heat,press"\n[outputs]\nunknown = 13\n[data]\nsources = ["pump.csv"]'
    Path("pump.toml").write_text(config)
    async with bench("pump.toml") as ui:
        await ui.press("t", "4")
        await ui.sees(CURRENT)
        await choose(ui, "normal")
        await ui.sees("board  normal", "○ 13 unknown")
        await choose(ui, "high")
        await ui.sees("board  unknown", "● 13 unknown", "novelty", "the limit")


async def test_a_real_board_with_other_readings_gets_no_traffic_light(bench):
    with Cable() as cable:
        async with bench(port=cable.url) as ui:
            await ui.until(lambda: device(ui).link.connected)
            assert "amber" in ui.text()
            await ui.until(lambda: cable.say(b"thumb:512 index:300\n") or "thumb " in ui.text())
            assert "amber" not in ui.text()
            await ui.show("capture")
            assert "amber" not in ui.text()
