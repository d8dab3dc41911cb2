"""A sketch that was exported for an Uno, on cores with other storage and other ports."""

import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from perceptui import core
from perceptui.core.boards import BOARDS
from perceptui.core.device import protocol
from perceptui.core.firmware.circuit import circuit_for
from perceptui.core.firmware.sketch import make_sketch
from perceptui.core.model.config import Config
from tests.core.device.boards import on_board, trained
from tests.core.device.on_pc import Firmware, needs_compiler, push_lines
from tests.core.firmware import rig
from tests.core.firmware.rig.arm import CHIPS, needs_qemu

MICROBIT = Path(__file__).parent / "microbit"
SENSOR = "analog:R=A0,G=A1,B=A2"
NOT_CLASSIC = "LINK_CLASSIC_AVR=0"


def sketch_for_uno(model, **outputs):
    circuit = circuit_for(Config(sensor=SENSOR, outputs=outputs), model)
    return make_sketch(model, BOARDS["uno"], circuit)


@contextmanager
def emulated_m0(folder):
    """Builds the sketch in `folder`, and gives the URL of the emulated board's serial port."""
    chip = CHIPS["cortex-m0"]
    flags = "-std=gnu++17 -nostdinc++ -fno-exceptions -fno-threadsafe-statics"
    flags += " -Wall -Wextra -Werror -c -Os"
    source = [f"-I{MICROBIT}", f"-I{folder}", MICROBIT / "main.cpp"]
    rig.run("arm-none-eabi-g++", chip.flags, "-mthumb", *flags.split(), *source, "-o", "main.o")
    rig.run(*chip.compiler("main.o", "-o", "board", "-lm"))
    Path("in").touch()
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = f"socket,id=port,fd={server.fileno()},server=on,wait=off,nodelay=on"
        command = [*chip.qemu("board"), "-chardev", port, "-serial", "chardev:port"]
        qemu = subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=[server.fileno()])
        try:
            yield f"socket://127.0.0.1:{server.getsockname()[1]}"
        finally:
            qemu.kill()
            qemu.wait()


@needs_qemu
def test_on_a_cortex_m0_it_verifies_and_takes_a_push_into_ram(cli):
    flashed, pushed = trained(), trained(hidden=(60,))  # too large for the Uno's own EEPROM
    core.export(flashed, "sketch", sensor=SENSOR, outputs="none")
    with emulated_m0("sketch") as url:
        verified = core.verify(flashed, url, rows=40)
        assert (verified.rows, verified.mismatches, verified.identity.kept) == (40, 0, None)

        pushed.save("pushed.json")
        result = cli("push", "pushed.json", "--port", url, "--force")
        assert result.code == 0, result.err
        assert "RAM" in result.err and "To make them last, use flash" in result.err
        verified = core.verify(pushed, url, rows=40)
        assert (verified.model, verified.mismatches) == (on_board(hidden=(60,)).hash, 0)


def after_push_and_restart(firmware, blank, *models):
    """Who the board says it is after the last push, and after a power cycle."""
    lines = firmware.run(b"".join(push_lines(model.blob()) for model in models), blank)
    done = [line for line in lines if line.startswith("ok done")]
    assert len(done) == len(models)
    greeting = firmware.run(b"", firmware.eeprom.read_bytes())[0]
    return protocol.parse_identity(done[-1]), protocol.parse_identity(greeting)


@needs_compiler
@pytest.mark.parametrize(
    ("macros", "board"),
    [
        ("ARDUINO_ARCH_ESP32 ARDUINO_ESP32_DEV", "esp32"),
        ("ARDUINO_ARCH_RENESAS ARDUINO_MINIMA", "uno-r4"),
    ],
)
def test_weights_last_in_a_cores_eeprom_library(macros, board, tmp_path):
    macros = [NOT_CLASSIC, "EEPROM_SIZE=4096", *macros.split()]
    firmware, new = Firmware(tmp_path, sketch_for_uno(on_board()), macros), on_board(hidden=(60,))
    for identity in after_push_and_restart(firmware, bytes(4096), on_board(hidden=(9,)), new):
        assert (identity.board, identity.model, identity.kept) == (board, new.hash, None)
    firmware.run(b"forget\n", firmware.eeprom.read_bytes())
    assert "source=flash" in firmware.run(b"", firmware.eeprom.read_bytes())[0]


@needs_compiler
def test_a_nano_every_keeps_what_fits_its_small_eeprom_and_says_when_it_cannot(tmp_path):
    small, large = on_board("xor", (3,)), on_board("xor", (40,))
    macros = [NOT_CLASSIC, "EEPROM_SIZE=256", "ARDUINO_ARCH_MEGAAVR"]
    firmware = Firmware(tmp_path, make_sketch(on_board("xor"), BOARDS["uno"]), macros)
    now, later = after_push_and_restart(firmware, b"\xff" * 256, large, small)
    assert (now.kept, later.model) == (None, small.hash)
    now, later = after_push_and_restart(firmware, b"\xff" * 256, small, large)
    assert (now.model, now.kept, later.source) == (large.hash, "ram", "flash")


@needs_compiler
def test_a_zero_answers_on_its_native_port_and_forgets_a_push_as_it_restarts(tmp_path):
    firmware = Firmware(tmp_path, sketch_for_uno(on_board()), [NOT_CLASSIC, "ARDUINO_ARCH_SAMD"])
    now, later = after_push_and_restart(firmware, bytes(1024), on_board(hidden=(9,)))
    assert (now.source, now.kept, later.source) == ("pushed", "ram", "flash")


@needs_compiler
def test_on_an_esp32_it_leaves_the_flash_chips_pins_alone(tmp_path):
    names = [*on_board().labels, "unknown"]
    for pin, is_driven in [(12, True), (10, False)]:
        sketch = sketch_for_uno(on_board(), **dict.fromkeys(names, pin))
        firmware = Firmware(tmp_path, sketch, [NOT_CLASSIC, "CONFIG_IDF_TARGET_ESP32"])
        lines = firmware.run(b"")
        assert (f"pin {pin} 255" in lines) == is_driven
        assert any("in use on this board" in line for line in lines) != is_driven
