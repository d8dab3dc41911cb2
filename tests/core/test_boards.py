"""Finding a board, its pins, and finding it again after an upload."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from perceptui import core
from perceptui.core.actions import deploy
from perceptui.core.actions.reporting import Reporter
from perceptui.core.boards import BOARDS, find_board
from perceptui.core.device import flashing, ports
from perceptui.core.device.ports import board_for
from perceptui.core.errors import PerceptuiError
from perceptui.core.firmware.circuit import circuit_for
from perceptui.core.firmware.folder import folder_circuit
from perceptui.core.firmware.sketch import make_sketch
from perceptui.core.model.config import Config, with_settings
from tests.core.device.boards import needs_simulator, on_board, trained

XIAO = "esp32:esp32:XIAO_ESP32C3:CDCOnBoot=cdc"


def usb(device, vendor, product):
    return SimpleNamespace(device=device, vid=vendor, pid=product, description="USB")


@pytest.mark.parametrize(
    ("usb_id", "asked", "configured", "fqbn"),
    [
        ((0x2341, 0x003D), None, "uno", "arduino:sam:arduino_due_x_dbg"),
        ((0x2341, 0x003E), "due", "uno", "arduino:sam:arduino_due_x"),
        ((0x03EB, 0x2157), None, "uno", "arduino:samd:arduino_zero_edbg"),
        ((0x2341, 0x0069), None, "uno", "arduino:renesas_uno:minima"),
        ((0x2341, 0x1002), "uno-r4", "uno", "arduino:renesas_uno:unor4wifi"),
        ((0x2E8A, 0x000A), None, "rp2040:rp2040:rpipico", "rp2040:rp2040:rpipico"),
        ((0x2341, 0x805A), None, "mega", "arduino:mbed_nano:nano33ble"),
        ((0x2341, 0x0058), None, "uno", "arduino:megaavr:nona4809"),
        ((0x303A, 0x1001), None, "uno", "esp32:esp32:esp32s3:CDCOnBoot=cdc"),
        ((0x303A, 0x1001), None, XIAO, XIAO),
        ((0x1A86, 0x7523), None, "nano-old", "arduino:avr:nano:cpu=atmega328old"),
        ((0x2341, 0x0043), "mega", "uno", "arduino:avr:mega:cpu=atmega2560"),
    ],
)
def test_the_port_tells_the_board_and_its_edition(usb_id, asked, configured, fqbn, monkeypatch):
    monkeypatch.setattr(ports, "comports", lambda: [usb("COM3", *usb_id)])
    board = board_for("COM3", asked, configured)
    assert board.fqbn == fqbn and find_board(board.key) == board


def test_an_fqbn_of_one_of_our_boards_brings_its_limits():
    assert find_board("arduino:avr:nano:cpu=atmega328old") == BOARDS["nano-old"]
    assert find_board("arduino:avr:mega").flash == BOARDS["mega"].flash
    assert find_board("esp32:esp32:esp32:CPUFreq=80").pins == BOARDS["esp32"].pins
    assert not find_board("arduino:avr:nano:cpu=atmega168").is_known


@pytest.mark.parametrize("typed", ["a:b", "a:b:c:d", 'a:b:c"', "a:b:c d", "-x:b:c", "a:b:c\nd"])
def test_what_is_no_fqbn_is_refused(typed):
    with pytest.raises(PerceptuiError, match="is not an FQBN"):
        with_settings(Config(), {"board": typed})


def test_any_other_board_is_exported_for_by_its_fqbn(cli):
    trained().save("m.json")
    result = cli("export", "m.json", "--out", "lamp", "--fqbn", XIAO)
    assert result.code == 0, result.err
    assert "for the XIAO_ESP32C3" in result.out and " ms" not in result.out
    assert with_settings(Config(), {"board": XIAO}).board == XIAO


def test_only_an_avr_board_gets_a_time():
    for name, board in BOARDS.items():
        exported = core.export(trained(), name, board=name)
        assert (" ms " in str(exported)) == (board.processor == "avr")


@pytest.mark.parametrize(
    ("board", "lights", "lamp"),
    [
        ("uno", "2334", "10"),
        ("leonardo", "5667", "10"),
        ("pico", "6778", "10"),
        ("esp32", ["25", "26", "26", "27"], "23"),
    ],
)
def test_the_traffic_light_takes_pins_that_the_board_can_spare(board, lights, lamp):
    exported = deploy.export(trained(), Path("lamp"), Reporter(), board=board)
    built = folder_circuit(Path("lamp"))
    assert ([output.pin for output in built.outputs], built.sensor.pins) == ([*lights], (lamp,))
    assert (built.kind, built.hash) == ("traffic-light", exported.circuit.hash)
    assert any(f"red is on pin {lights[0]}" in it for it in exported.notes) == (board != "uno")


@pytest.mark.parametrize(
    ("board", "sensor", "pin", "message"),
    [
        ("leonardo", "mpu6050", 2, "taken by the sensor's I2C bus. Give on another, such as 5"),
        ("leonardo", "analog:A6", 4, "taken by the sensor"),
        ("pico", "mpu6050", 4, "I2C bus"),
        ("pico", "mpu6050", 23, "power supply"),
        ("esp32", "mpu6050", 3, "serial port"),
        ("esp32", "mpu6050", 10, "flash chip"),
        ("esp32", "mpu6050", 34, "no output pin 34"),
        ("esp32", "analog:A1", 25, "no analog input A1. It has A0, A3"),
        ("esp32-s3", "mpu6050", 19, "USB"),
        ("esp32-s3", "analog:A18", 4, "taken by USB"),
        ("uno-r4", "mpu6050", "A4", "I2C bus"),
        ("nano-33-ble", "mpu6050", 19, "I2C bus"),
        ("nano-old", "mpu6050", "A7", "no output pin A7"),
        ("due", "mpu6050", 1, "serial port"),
        ("nano-every", "mpu6050", {"pin": 11, "range": [0, 1]}, "has no PWM"),
    ],
)
def test_a_pin_that_a_board_cannot_spare_is_refused(board, sensor, pin, message):
    config = with_settings(Config(), {"board": board, "sensor": sensor, "outputs": {"on": pin}})
    with pytest.raises(PerceptuiError, match=message):
        make_sketch(None, BOARDS[board], circuit_for(config))


@pytest.mark.parametrize("back_on", ["COM3", "COM4"])
def test_after_an_upload_the_board_is_waited_for_and_followed(back_on, monkeypatch):
    """The bootloader's port still opens at first, and then goes. COM9 is another Leonardo."""
    opened, moves = [], []

    def present():
        ours = ["COM3"] if len(opened) < 2 else [back_on] if len(opened) > 3 else []
        return [usb(device, 0x2341, 0x8036) for device in [*ours, "COM9"]]

    def open_port(url, rig=None):
        is_there = url in [port.device for port in present()]
        opened.append(url)
        if not is_there:
            raise PerceptuiError(f"There is no port {url}.")
        port = ports.open_port("virtual://", model=on_board())
        if len(opened) == 2:
            port.write = lambda line: open_port("gone")
        return port

    monkeypatch.setattr(ports, "comports", present)
    monkeypatch.setattr(flashing, "open_port", open_port)
    monkeypatch.setattr(flashing, "compile_sketch", lambda *given, reuse: Path("firmware"))
    monkeypatch.setattr(flashing, "upload", lambda firmware, board, url: url)
    identity = flashing.flash(on_board(), "COM3", BOARDS["leonardo"], on_move=moves.append)
    assert (identity.model, moves) == (on_board().hash, [back_on] * (back_on != "COM3"))
    assert "COM9" not in opened


@needs_simulator
def test_an_upload_goes_through_a_megas_bootloader():
    identity = flashing.flash(on_board("xor"), "sim://mega", BOARDS["mega"])
    assert (identity.board, identity.model, identity.room) == ("mega", on_board("xor").hash, 4_084)
