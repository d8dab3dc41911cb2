"""What the tests of boards share: small trained models, and ways to talk to a board."""

import shutil
import time
from functools import cache

import pytest

from perceptui.core.device.client import BoardClient, PortChannel
from perceptui.core.device.emulated.simulator import simavr_headers
from perceptui.core.firmware.quantize import quantize
from perceptui.core.firmware.toolchain import find_compiler
from perceptui.core.formats.sources import open_sources
from perceptui.core.model.config import with_settings
from tests.training import train

PATIENCE = 60  # seconds; only a failing test waits this long

needs_simulator = pytest.mark.skipif(
    not (find_compiler() and simavr_headers() and shutil.which("avrdude")),
    reason="no Arduino toolchain or no simavr; `perceptui doctor` says what to install",
)


@cache
def trained(example="traffic-light", hidden=(6,)):
    return train(with_settings(open_sources([example]).config, {"network.hidden": hidden}))


@cache
def on_board(example="traffic-light", hidden=(6,)):
    return quantize(trained(example, hidden), "int16")


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class Talk:
    """A client, and the raw lines beneath it."""

    def __init__(self, port):
        self.port = port
        self.channel = PortChannel(port)
        self.client = BoardClient(self.channel, timeout=PATIENCE)

    def wait_for(self, wanted):
        """The next line that starts with `wanted`, or for which it is true."""
        deadline = time.monotonic() + PATIENCE
        while (line := self.channel.receive(deadline - time.monotonic())) is not None:
            if wanted(line) if callable(wanted) else line.startswith(wanted):
                return line
        raise AssertionError(f"the board never said {wanted}")

    def ask(self, line):
        self.channel.send(line)
        return self.wait_for(("ok ", "error "))

    def power_cycle(self):
        self.port.power_cycle()
        return self.wait_for(lambda line: "ready protocol=" in line)
