"""Real firmware on a simulated AVR: builds and runs sketches/simulator/runner.c."""

import os
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from perceptui.core.device.emulated.eeprom import PowerCut
from perceptui.core.errors import PerceptuiError
from perceptui.core.firmware.toolchain import AVR_CORE, cached_build
from perceptui.core.firmware.tools import run_tool

if TYPE_CHECKING:
    from perceptui.core.device.emulated.rig import Rig

INSTALL_SIMULATOR = (
    "On Debian and Ubuntu run `sudo apt install gcc simavr libsimavr-dev libelf-dev`."
    " virtual:// needs nothing."
)

_POWER_CYCLE, _BUTTON_DOWN, _BUTTON_UP, _BUTTON_PRESS = range(4)


class _Chip(NamedTuple):
    mcu: str
    bootloader: str
    pins: list[str]  # the port and bit of each of Arduino's pins


def _pins(ports: str) -> list[str]:
    """`D01 B5` is D0, D1 and B5."""
    return [word[0] + bit for word in ports.split() for bit in word[1:]]


_CHIPS = {
    "uno": _Chip(
        "atmega328p", "optiboot/optiboot_atmega328.hex", _pins("D01234567 B012345 C012345")
    ),
    "mega": _Chip(
        "atmega2560",
        "stk500v2/stk500boot_v2_mega2560.hex",
        _pins(
            "E0145 G5 E3 H3456 B4567 J10 H10 D3210 A01234567 C76543210 D7 G210 L76543210 B3210"
            " F01234567 K01234567"
        ),
    ),
}


def bootloader(board: str) -> Path:
    path = AVR_CORE / "bootloaders" / _CHIPS[board].bootloader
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
    """A chip with its UART on the pty `device`. It stands still until `start`.

    A thread answers the runner's questions from the rig's pretend sensor, and notes the `pins`.
    sketches/simulator/world.h describes those lines.
    """

    def __init__(self, rig: "Rig") -> None:
        self.pins: dict[int, float] = {}  # each output's duty from 0 to 255, by Arduino's number
        self._rig, self._chip = rig, _CHIPS[rig.address.board]
        self._runner = build_runner()
        self._started = threading.Event()
        import tty  # only now: on Windows, which has none, build_runner has said why not

        self._chip_end, self._our_end = os.openpty()
        tty.setraw(self._our_end)
        self.device = os.ttyname(self._our_end)

    def start(self, hex_file: Path) -> None:
        address = self._rig.address
        pace = "true" if not address.fast else "rush" if address.replay else "fast"
        self._control, control = socket.socketpair()
        self._world, world = socket.socketpair()
        descriptors = (self._chip_end, control.fileno(), world.fileno())
        options = [pace, *map(str, descriptors), *["stand-in"] * self._rig.stands_in]
        with control, world:
            self.process = subprocess.Popen(
                [self._runner, self._chip.mcu, hex_file, *options],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=descriptors,
            )
        os.close(self._chip_end)  # so that the runner's end looks like an unplug
        self._rig.sensor.restart()
        self._server = threading.Thread(target=self._serve, name="simulated sensor", daemon=True)
        self._server.start()
        self._started.wait()

    def power_cycle(self) -> None:
        self._control.sendall(bytes([_POWER_CYCLE, 0, 0]))

    def set_button(self, pin: int, down: bool) -> None:
        """Press or release a button between a pin and ground."""
        self._order(_BUTTON_DOWN if down else _BUTTON_UP, pin)

    def press(self, pin: int) -> None:
        self._order(_BUTTON_PRESS, pin)

    def _order(self, kind: int, pin: int) -> None:
        port, bit = self._chip.pins[pin][0], self._chip.pins[pin][1]
        self._control.sendall(bytes([kind, ord(port), int(bit)]))

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
        self._server.join()
        self._control.close()
        os.close(self._our_end)
        if self._rig.eeprom:
            self._rig.eeprom.save()

    def _serve(self) -> None:
        """If this ends for any reason, so does the runner, which would else wait for ever."""
        try:
            with suppress(ConnectionError), self._world, self._world.makefile("r") as lines:
                for line in lines:
                    if line.endswith("\n"):
                        self._hear(*line.split())
        finally:
            self._started.set()

    def _hear(self, kind: str, *words: str) -> None:
        if kind == "pins":
            duties = dict(word.split("=") for word in words)
            pins = enumerate(self._chip.pins)
            self.pins = {number: float(duties[pin]) for number, pin in pins if pin in duties}
            self._started.set()
            return
        sensor, eeprom, answer = self._rig.sensor, self._rig.eeprom, ""
        if kind == "eeprom":
            answer = " ".join(map(str, eeprom.cells)) if eeprom else ""
        elif kind == "write" and eeprom:
            try:
                eeprom.write(int(words[0]), bytes([int(words[1])]))
            except PowerCut:
                answer = "1"
        elif sensor.has(words[0]):
            values = [1] if kind == "find" else sensor.signal(words[0], float(words[1]))
            answer = " ".join(map(str, values))
        self._world.sendall(f"{answer}\n".encode())
        if eeprom and kind == "measure":
            eeprom.save()
