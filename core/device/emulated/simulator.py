"""Real firmware on a simulated AVR: builds and runs sketches/simulator/runner.c."""

import os
import shutil
import socket
import struct
import subprocess
import sys
import threading
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from perceptui.core.boards import BOARDS, Board
from perceptui.core.device.emulated.colour_sensor import Sensor
from perceptui.core.errors import PerceptuiError
from perceptui.core.firmware.toolchain import AVR_CORE, cached_build, run_tool

INSTALL_SIMULATOR = (
    "On Debian and Ubuntu run `sudo apt install gcc simavr libsimavr-dev libelf-dev`."
    " virtual:// needs nothing."
)
LEDS = ("red", "amber", "green")

_SHOW_LIGHT, _REMOVE_SENSOR, _POWER_CYCLE = range(3)
_ORDER = struct.Struct("5H")


class _Chip(NamedTuple):
    mcu: str
    led_pins: str  # the port and bit of Arduino's pins 2, 3 and 4
    bootloader: str


_CHIPS = {
    "uno": _Chip("atmega328p", "D2D3D4", "optiboot/optiboot_atmega328.hex"),
    "mega": _Chip("atmega2560", "E4E5G5", "stk500v2/stk500boot_v2_mega2560.hex"),
}


class SimulatedBoard(NamedTuple):
    board: Board
    fast: bool  # skip ahead of the wall clock while the chip is busy

    @classmethod
    def from_url(cls, url: str) -> "SimulatedBoard":
        chip, _, option = url.lower().removeprefix("sim://").partition("?")
        if (chip := chip.removesuffix("/")) not in _CHIPS or option not in ("", "fast"):
            raise PerceptuiError(f"There is no simulator {url}. Use sim://uno or sim://mega.")
        return cls(BOARDS[chip], bool(option))

    @property
    def bootloader(self) -> Path:
        path = AVR_CORE / "bootloaders" / _CHIPS[self.board.name].bootloader
        if not path.exists():
            raise PerceptuiError(
                "A simulated upload needs a bootloader. Run `sudo apt install arduino-core-avr`."
            )
        return path


def simavr_headers() -> Path | None:
    """Where libsimavr's headers are, if this computer can build the simulator."""
    if sys.platform == "win32" or not shutil.which("cc"):
        return None
    folders = (Path(prefix, "include", "simavr") for prefix in ("/usr", "/usr/local"))
    return next((folder for folder in folders if folder.is_dir()), None)


def build_runner() -> Path:
    headers = simavr_headers()
    if headers is None:
        raise PerceptuiError(f"The simulator needs simavr and a C compiler. {INSTALL_SIMULATOR}")
    folder = Path(str(files("perceptui.sketches") / "simulator"))

    def build(result: Path) -> None:
        command = ["cc", "-O2", f"-I{headers}", str(folder / "runner.c"), "-lsimavr"]
        run_tool([*command, "-o", result / "runner"], "The simulator did not compile:")

    sources = [*sorted(folder.glob("*.[ch]")), headers / "sim_avr.h"]
    return cached_build([source.read_bytes() for source in sources], build) / "runner"


class Simulator:
    """A chip with its UART on the pty `device`. It stands still until `start`."""

    def __init__(self, simulated: SimulatedBoard, sensor: Sensor) -> None:
        self.sensor = sensor
        self.lit: tuple[str, ...] = ()  # the LEDs that are on
        self._simulated = simulated
        self._runner = build_runner()
        import tty  # only now: on Windows, which has none, the line above has said why not

        self._chip_end, self._our_end = os.openpty()
        tty.setraw(self._our_end)
        self.device = os.ttyname(self._our_end)

    def start(self, hex_file: Path) -> None:
        chip = _CHIPS[self._simulated.board.name]
        self._control, theirs = socket.socketpair()
        self._measure()
        descriptors = (self._chip_end, theirs.fileno())
        pace = "fast" if self._simulated.fast else "true"
        with theirs:
            self.process = subprocess.Popen(
                [self._runner, chip.mcu, hex_file, chip.led_pins, pace, *map(str, descriptors)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=descriptors,
            )
        os.close(self._chip_end)  # so that the runner's end looks like an unplug
        with suppress(ConnectionError):
            self._control.recv(1)  # it is running, or it has ended
        self._server = threading.Thread(target=self._serve, name="simulated sensor", daemon=True)
        self._server.start()

    def power_cycle(self) -> None:
        self._control.sendall(_ORDER.pack(_POWER_CYCLE, 0, 0, 0, 0))

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
        self._server.join()
        self._control.close()
        os.close(self._our_end)

    def _serve(self) -> None:
        with suppress(ConnectionError):
            while reports := self._control.recv(64):
                self.lit = tuple(led for bit, led in enumerate(LEDS) if reports[-1] >> bit & 1)
                self._measure()

    def _measure(self) -> None:
        kind = _SHOW_LIGHT if self.sensor.connected else _REMOVE_SENSOR
        self._control.sendall(_ORDER.pack(kind, *self.sensor.counts()))
