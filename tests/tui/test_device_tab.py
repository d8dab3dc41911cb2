import csv
import dataclasses
from pathlib import Path

import numpy as np
import pytest

from perceptui.core.actions import deploy
from perceptui.core.device import flashing
from perceptui.core.device.emulated.pretend.colour import COLOURS
from perceptui.core.device.ports import open_port
from perceptui.core.device.protocol import Identity
from perceptui.core.firmware.quantize import quantize
from perceptui.core.model.profile import HeldRows
from tests.core.device.boards import needs_simulator, trained
from tests.core.device.cables import NOISE, Cable, CabledBoard
from tests.core.firmware.random_models import make_model, number

CURRENT = "holds the current model"


def device(ui):
    return ui.session.device.bench


async def show_card(ui, colour):
    for _ in COLOURS:
        if f"[{colour}]" not in ui.text():
            await ui.press("right")
    assert f"[{colour}]" in ui.text()


async def hold_until(ui, answer):
    """Wait for the board's answer, and for enough readings of this card to teach from."""
    await ui.sees(f"board  {answer}")
    await ui.until(lambda: len(device(ui).readings.steady()) >= 20, "steady readings")


async def connected(ui):
    await ui.until(lambda: device(ui).link.connected, "the port")


@pytest.fixture
def model_file():
    trained().save("lamp.json")
    return "lamp.json"


async def test_a_newcomer_presses_t_then_4_and_sees_the_network_run(bench):
    async with bench() as ui:
        await ui.press("t", "4")
        await ui.sees(CURRENT)
        assert "pretend board" in ui.text()
        await ui.sees("board  amber", "AMBER", "│     red      │")


@needs_simulator
async def test_from_a_bare_simulated_sensor_to_a_corrected_traffic_light(bench):
    async with bench(port="sim://uno") as ui:
        await ui.sees("holds no model")
        await ui.set("readings in a take", "30")
        for colour in ("red", "amber", "green"):
            await show_card(ui, colour)
            await ui.press("space")
            await ui.sees(f"Saved {colour}_1.csv: 30 rows")
            await ui.press("down")
        await ui.find("takes in the data tab")
        await ui.sees("90 rows")
        await ui.press("t", "4")
        await ui.sees("holds no model: w pushes", "Device*")
        await ui.press("w")
        await ui.until(lambda: CURRENT in ui.text() and "Device*" not in ui.text())

        await ui.until(lambda: (seen := device(ui).latest()) and seen.board)
        await ui.show("test")
        await ui.press("space")
        for step, colour in enumerate(ui.session.training.model.encoder.labels, 1):
            await ui.sees(f"{step} of 3: show the sensor {colour}")
            await show_card(ui, colour)
            await ui.press("space")
        await ui.sees("Passed")
        (report,) = Path("perceptui-runs/reports").iterdir()
        assert "Passed" in report.read_text() and "pretend board" in report.read_text()

        held_back = ui.session.data.dataset.test.raw.tolist()
        await ui.show("live")
        await show_card(ui, "blue")
        await hold_until(ui, "unknown")
        await ui.press("x", "end", "enter", *"blue", "enter")
        await ui.sees("Taught blue")
        await ui.sees("board  blue")
        assert device(ui).identity.source == "pushed"
        assert ui.session.data.dataset.test.raw.tolist() == held_back
        await show_card(ui, "red")
        await ui.sees("board  red")


async def test_t_in_capture_trains_on_the_takes_and_more_takes_keep_the_settings(bench):
    async def record(name):
        await ui.press("space")
        await ui.sees(f"Saved {name}.csv")

    async with bench(port="virtual://") as ui:
        await connected(ui)
        await ui.set("readings in a take", "10")
        await record("red_1")
        await ui.press("down")
        await record("amber_1")
        await ui.press("t")
        await ui.sees("= same")
        assert set(ui.session.training.model.encoder.labels) == {"red", "amber"}

        ui.session.design.change({"network.hidden": [5]})
        await ui.show("capture")
        await ui.press("down")
        await record("green_1")
        await ui.press("t")
        await ui.until(
            lambda: (
                ui.session.training.model and ui.session.training.model.network.widths == (3, 5, 3)
            )
        )


async def test_a_wrong_answer_is_corrected_to_a_label_that_the_model_has(bench):
    async with bench() as ui:
        await ui.press("t", "4")
        await ui.sees(CURRENT)
        device(ui).sensor.show((141, 62, 61))
        await hold_until(ui, "red")
        await ui.press("x", "down", "enter")
        await ui.sees("Taught amber")
        await ui.sees("board  amber")
        assert ui.session.training.model.encoder.labels == ("red", "amber", "green", "other")


async def test_the_guided_test_fails_on_the_wrong_card(bench, model_file):
    async with bench(model_file, port="virtual://") as ui:
        await ui.sees("= same")
        await ui.show("test")
        await ui.press("space")
        await show_card(ui, "magenta")
        await ui.press("space")
        await ui.sees("2 of 4")
        await ui.press("n", "n", "n")
        await ui.sees("Failed: 0 of 20 right. Under 90%: red.")


async def test_keys_change_the_light_and_the_noise_and_faults_are_named(bench):
    async with bench(port="virtual://") as ui:
        await ui.sees("holds no model")
        await ui.show("capture")
        await ui.press(*"-----")
        await ui.sees("Too dark")
        await ui.press(*"+" * 9)
        await ui.sees("Saturated")
        await ui.press(*"----[[c", "enter", *"9999", "enter", "escape", "space")
        await ui.sees("stuck", "noise 0", "Recording red")


@pytest.mark.parametrize(
    ("example", "answer", "verdict"),
    [("xor", "board  1", "= same"), ("mazur", "board  0.", "apart")],
)
async def test_any_other_model_gets_the_panel_with_its_own_rows(bench, example, answer, verdict):
    async with bench(example) as ui:
        await ui.press("t", "4")
        await ui.sees(answer, "A row of the data", verdict)


async def test_an_emulated_board_rests_while_the_tab_is_hidden(bench):
    async with bench(port="virtual://") as ui:
        await ui.sees("holds no model")
        await ui.until(lambda: device(ui).readings.count > 5)
        await ui.press("1")
        await ui.until(lambda: not device(ui).identity.streaming)
        await ui.pilot.pause(0.3)
        await ui.press("4")
        await ui.until(lambda: device(ui).identity.streaming)
        count = device(ui).readings.count
        await ui.until(lambda: device(ui).readings.count > count and device(ui).readings.pace())
        assert not device(ui).readings.pace().gaps  # the rest was ours, and no fault of the board


async def test_the_monitor_sends_recalls_pauses_searches_and_plots(bench):
    with Cable() as cable:
        async with bench(port=cable.url) as ui:
            await connected(ui)
            await ui.show("monitor")
            cable.say(b"start\nNeedle\n" + b"".join(b"volts=%d\n" % n for n in range(300)))
            await ui.sees("volts=299")
            await ui.sees("━ volts")
            assert "Needle" not in ui.text()
            await ui.press("+")
            await ui.sees("last 500")

            await ui.press("enter", *"q1", "enter", "escape", "c", "down", "+", "escape")
            await ui.press("enter", "up", "enter", "escape")
            await ui.until(lambda: cable.heard() == b"q1\nq1\r\n")

            await ui.press("/", *"needle", "enter")
            cable.say(b"OK\n")
            await ui.until(lambda: device(ui).transcript.latest()[-1].text == "OK")
            assert "Needle" in ui.text() and "Paused" in ui.text() and "OK" not in ui.text()
            await ui.press("space")
            await ui.set("hexadecimal", "yes")
            await ui.sees("4f 4b 0a")
            await ui.press("c", "down", "down", "+", "down", "+", "escape")
            assert device(ui).transcript.log.read_text().splitlines()[-1][:12] + " OK" in ui.text()

            await ui.press("c", "enter", "home", "enter", "escape")
            await ui.sees("9600 baud, sends CRLF")


async def test_noise_and_an_unplug_in_a_take_lose_no_row_and_garble_nothing(bench):
    with Cable() as cable:
        async with bench(port=cable.url) as ui:
            await connected(ui)
            await ui.show("capture")
            await ui.press("a", *"[/]", "enter", "space")
            cable.say(b"start\nR: 1 G: 2 B: 3\n" + b"".join(NOISE) + b"R: 4 G: 5 B: 6\nR: 7 G")
            await ui.sees("Recording [/]: 2 of 100", "Left out")
            for view in [*"vvvvvvc", "down", "down", "+", "escape", *"vv"]:
                await ui.press(view)
                assert all(char.isprintable() for char in ui.text().replace("\n", ""))
            cable.unplug()
            await ui.sees("Plug")
            cable.plug()
            await connected(ui)
            cable.say(b"start\nR: 7 G: 8 B: 9\n")
            await ui.sees("3 of 100")
            await ui.press("space")
            (take,) = Path("perceptui-runs/captures/set-1").iterdir()
            assert [row[0] for row in csv.reader(take.open())] == ["R", "1", "4", "7"]
            await ui.press("u")
            assert not take.exists()


async def test_a_strangers_sketch_gets_the_pcs_answer(bench, model_file):
    with Cable() as cable:
        async with bench(model_file, port=cable.url) as ui:
            await connected(ui)

            def answered():
                cable.say(b"R:\t67\tG:\t100\tB:\t90\r\n")
                return "PC     green" in ui.text()

            await ui.until(answered)
            assert "no answer" in ui.text() and cable.heard() == b""


async def test_export_push_and_verify_by_key_through_an_unplug(bench, model_file):
    with CabledBoard() as board:
        async with bench(model_file, port=board.url) as ui:
            await connected(ui)
            board.pull_at = b"data"
            await ui.press("w")
            await ui.sees("The board is not connected")
            board.plug_in_again()
            await connected(ui)
            await ui.press("w")
            await ui.sees(CURRENT)
            await ui.press("y")
            await ui.sees("1,000 rows, 0 mismatches")

            await ui.press("e", *"lamp", "enter")
            await ui.sees("Wrote lamp for the Uno")
            assert "model_predict" in Path("lamp/model.h").read_text()
            await ui.press("e", "enter")
            await ui.sees("Replace its model?")


async def test_a_push_that_would_change_answers_is_asked_about_first(bench):
    model = make_model([number("x", -1e6, 1e6, scale=1.0)], [number("y")], output="linear")
    model = dataclasses.replace(
        model, profile=HeldRows(np.linspace(-1, 1, 50, dtype=np.float32)[:, None])
    )
    model.save("fine.json")
    async with bench("fine.json", port="virtual://") as ui:
        await ui.sees(CURRENT)
        await ui.press("w")
        await ui.sees("Push anyway?")
        await ui.press("n", "i")
        await ui.until(lambda: not ui.session.device.job)
        assert device(ui).identity.model == quantize(model, "float").hash
        await ui.press("w")
        await ui.sees("always int16")
        await ui.press("y")
        await ui.sees(f"pushed model {quantize(model, 'int16').hash}")


async def test_a_correction_that_int16_would_spoil_is_kept_but_not_pushed(
    bench, model_file, monkeypatch
):
    with CabledBoard() as board:
        board.sensor.show("red")  # or the card might change just before the correction
        async with bench(model_file, port=board.url) as ui:
            await connected(ui)
            await ui.press("w")
            await hold_until(ui, "red")
            before = device(ui).identity.model
            monkeypatch.setattr(deploy, "MAX_CHANGED", -1)
            await ui.press("x", "down", "enter")
            await ui.sees("Not pushed")
            await ui.sees("holds another model")
            assert device(ui).identity.model == before
            assert len(ui.session.training.model.config.data.corrections) == 1
            assert not ui.session.training.stale


async def test_an_export_is_for_the_board_and_precision_chosen_after_training(bench, model_file):
    async with bench(model_file) as ui:
        ui.session.design.change({"board": "mega", "precision": "int8"})
        await ui.press("4", "e", *"lamp", "enter")
        await ui.sees("Wrote lamp for the Mega")
        assert quantize(trained(), "int8").hash in Path("lamp/model.h").read_text()


async def test_flash_asks_first_and_has_the_port_to_itself(bench, monkeypatch):
    uploads = []

    def upload(model, url, board, progress, sketch, config, rename, on_move):
        open_port(url).close()  # fails while the monitor has the port
        uploads.append((model, board.name))
        return Identity(1, "uno", "colour", None, "none", 0, True, ())

    monkeypatch.setattr(flashing, "flash", upload)
    with Cable() as cable:
        async with bench(port=cable.url) as ui:
            await connected(ui)
            await ui.press("f", "n")
            await ui.press("f", "y")
            await ui.sees("The Uno runs the colour sketch, with no model yet.")
            await connected(ui)
            assert uploads == [(None, "uno")]


async def test_a_missing_port_is_waited_for_and_another_can_be_chosen(bench):
    async with bench(port=str(Path("ttyLATE").absolute())) as ui:
        await ui.sees("There is no port")
        with Cable("ttyLATE"):
            await connected(ui)
        await ui.press("w")
        await ui.sees("Press t to train")
        await ui.press("p", "end", "up", "enter", *"virtual://", "enter")
        await ui.sees("holds no model")
