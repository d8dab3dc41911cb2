"""The Device tab puts neither a wrong model nor the stock sketch on a user's board unasked."""

from pathlib import Path

import pytest

from perceptui import core
from perceptui.core.device import flashing
from perceptui.core.device.protocol import parse_identity
from tests.core.device.boards import on_board, trained
from tests.core.device.cables import Cable, CabledBoard
from tests.core.firmware.gadgets import chooser

READY = (
    "ready protocol=1 board=uno sketch=general model=none source=none room=0 stream=on keys=R,G,B"
    " sensor=custom wiring=0000 folder=mine\r\n"
)


@pytest.fixture
def uploads(monkeypatch):
    sketches = []

    def upload(model, url, board, progress, sketch, *_, **__):
        sketches.append(sketch)
        return parse_identity(READY)

    monkeypatch.setattr(flashing, "flash", upload)
    return sketches


async def hears(ui, cable, line):
    bench = ui.session.device.bench
    await ui.until(lambda: bench.link.connected, "the port")
    await ui.until(lambda: cable.say(line.encode()) or bench.runs_users_sketch, "the sketch")


async def test_f_finds_the_folder_that_the_board_names(bench, uploads):
    core.export(trained(), "mine", sketch="general")
    with Cable() as cable:
        async with bench(port=cable.url) as ui:
            await hears(ui, cable, READY)
            await ui.press("f")
            await ui.sees("your sketch in mine")
            await ui.press("y")
            await ui.sees("sketch from mine")
    assert uploads == ["mine"]


@pytest.mark.parametrize("line", [READY, "R:1 G:2 B:3\r\n"])
async def test_f_asks_for_a_folder_where_the_board_runs_an_own_sketch(bench, uploads, line):
    core.export(trained(), "far/mine", sketch="general")
    with Cable() as cable:
        async with bench(port=cable.url) as ui:
            await hears(ui, cable, line)
            await ui.press("f")
            await ui.sees("Where is your sketch folder?")
            await ui.press("end", "ctrl+u", *"mine", "enter")
            await ui.sees("There is no sketch")
            await ui.press("home", *"far/", "enter", "y")
            await ui.sees("sketch from mine")
    assert uploads == [str(Path("far/mine"))]


async def test_w_asks_once_before_it_renames_inputs(bench):
    chooser(["dry", "wet"], "dry", ["temp", "damp", "wind"], sensor=None).save("weather.json")
    with CabledBoard(on_board()) as board:
        async with bench("weather.json", port=board.url) as ui:
            await ui.sees("holds another model")
            await ui.press("w")
            await ui.sees("reads R, G, B, but this model takes temp, damp, wind")
            await ui.press("n")
            assert ui.session.device.bench.identity.model == on_board().hash
            await ui.press("w")
            await ui.sees("same readings")
            await ui.press("y")
            await ui.sees("with pushed model")
            await ui.show("live")
            await ui.press("w")
            await ui.sees("with pushed model")
