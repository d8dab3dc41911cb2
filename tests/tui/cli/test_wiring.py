"""The sensor, the pins, and the guards against a wrong model or sketch."""

from contextlib import nullcontext
from pathlib import Path

import pytest

from perceptui import core
from perceptui.core.actions import deploy  # noqa: F401 - loaded before open_port is replaced
from perceptui.core.device import flashing, ports
from perceptui.core.firmware.folder import folder_circuit
from tests.core.device.boards import Talk, needs_simulator, on_board, trained
from tests.core.firmware.gadgets import chooser, int16, scaler


@pytest.fixture
def plugged_in(monkeypatch):
    """Makes COM3 a board that runs `model`."""

    def plug_in(model):
        board = ports.open_port("virtual://", model=model)
        monkeypatch.setattr(ports, "open_port", lambda url, *_, **__: nullcontext(board))
        return Talk(board).client

    return plug_in


def test_options_and_keywords_wire_a_sketch_alike(cli):
    scaler({"fan": 0.1}, ["x", "y"], sensor=None).save("fan.json")
    options = ("--sensor", "analog:x=A3,y=A0", "--rate", "50", "--outputs", "fan=9:0..100")
    result = cli("export", "fan.json", "--out", "typed", *options)
    assert (result.code, result.err) == (0, "")
    outputs = {"fan": {"pin": 9, "range": [0, 100]}}
    core.export("fan.json", "called", sensor="analog:x=A3,y=A0", rate=50, outputs=outputs)
    sensor, pins, _ = circuit = folder_circuit(Path("typed"))
    assert circuit == folder_circuit(Path("called"))
    assert (sensor.pins, sensor.rate, pins) == (("A3", "A0"), 50, (("fan", "9", (0, 100)),))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--sensor", "analog:A0,A1,A2"), "reads A0, A1, A2, but this model takes R, G, B"),
        (("--sensor", "mpu6050", "--sketch", "general"), "reads custom:R,G,B, not mpu6050"),
        (("--outputs", "red"), "such as open=2"),
        (("--outputs", "red=10"), "taken by the sensor"),
        (("--rate", "fast"), "from 0.01 to 1000"),
    ],
)
def test_wrong_wiring_writes_nothing(cli, options, message):
    trained().save("lamp.json")
    result = cli("export", "lamp.json", "--out", "lamp", *options)
    assert (result.code, Path("lamp").exists()) == (1, False)
    assert message in result.err


@needs_simulator
def test_a_folder_is_flashed_with_its_own_pins_unless_others_are_given():
    core.export(trained(), "lamp", outputs={"red": 7})
    own = core.flash(trained(), "sim://uno", sketch="lamp")
    assert own.identity.wiring == folder_circuit(Path("lamp")).hash
    assert "lamp keeps its own pins" in own.notes[-1]
    usual = core.flash(trained(), "sim://uno", sketch="lamp", outputs=trained().config.outputs)
    assert usual.identity.sketch == "traffic-light"


def test_a_weather_model_goes_on_the_colour_sketch_only_on_request(cli, plugged_in):
    weather = chooser(["dry", "wet"], "dry", ["temp", "damp", "wind"], sensor=None)
    weather.save("weather.json")
    board = plugged_in(on_board())
    for options in ((), ("--force",)):
        refused = cli("push", "weather.json", "--port", "COM3", *options)
        assert refused.code == 1
        assert "reads R, G, B, but this model takes temp, damp, wind" in refused.err
    with pytest.raises(core.PerceptuiError, match="--rename"):
        core.push(weather, "COM3")
    assert board.identify().model == on_board().hash
    assert cli("push", "weather.json", "--port", "COM3", "--rename").code == 0
    assert board.identify().model == core.push(weather, "COM3", rename=True).model


def test_a_model_without_a_dead_channel_is_pushed_and_verified(plugged_in):
    plugged_in(int16(scaler({"fan": 1})))
    narrower = scaler({"fan": 2}, ["A0", "A2"])
    core.push(narrower, "COM3")
    assert core.verify(narrower, "COM3", rows=20).mismatches == 0


def test_a_push_says_that_it_moves_no_pins(plugged_in):
    plugged_in(int16(chooser("ab", "a", outputs={"a": 2})))
    same, moved = (core.push(chooser("ab", "b", outputs={"a": pin}), "COM3") for pin in (2, 3))
    assert "pins" not in " ".join(same.notes) and "keeps its own pins" in " ".join(moved.notes)


@pytest.mark.parametrize(
    ("greeting", "risk"),
    [
        ("sketch=general {} keys=a sensor=custom wiring=0000 folder=mine", "own sketch from mine"),
        ("sketch=general {} keys=a", "your own sketch"),
        ("sketch=general {} keys=a sensor=analog wiring=0000 rate=20", "analog, and would stop"),
        ("sketch=general {} keys=R,G,B blob=1 sensor=tcs34725 wiring=0000 rate=20", ""),
    ],
)
def test_flash_replaces_a_user_s_own_sketch_only_on_request(cli, monkeypatch, greeting, risk):
    def reset(url):
        port = ports.open_port("loop://")
        fields = greeting.format("model=none source=none room=0 stream=on")
        port.write(f"\0ready protocol=1 board=uno {fields}\r\n".encode())
        return port

    uploads = []
    monkeypatch.setattr(flashing, "open_port", reset)
    monkeypatch.setattr(
        flashing, "flash", lambda *_, **__: uploads.append(1) or flashing.greeting_on("")
    )
    result = cli("flash", "--port", "COM3")
    assert (risk in result.err, len(uploads)) == (True, not risk)
    assert cli("flash", "--port", "COM3", "--force").code == 0
