"""What only the simulated board has: LEDs, a slow EEPROM, a small buffer, and a process."""

import subprocess
import sys

import psutil
import pytest

from perceptui.core.device import protocol
from perceptui.core.device.ports import open_port
from perceptui.core.errors import PerceptuiError
from tests.core.device.boards import PATIENCE, Talk, needs_simulator, on_board, until

pytestmark = needs_simulator


@pytest.mark.parametrize("url", ["sim://uno", "sim://mega"])
def test_the_leds_show_the_answer(url):
    with open_port(url, model=on_board()) as port:
        for colour, lit in [("green", {4: 255}), ("blue", {}), ("red", {2: 255})]:
            port.sensor.show(colour, noise=0)
            until(lambda lit=lit: port.pins == {2: 0, 3: 0, 4: 0, 10: 255} | lit)


def test_a_mega_takes_a_larger_push():
    large = on_board(hidden=(30, 30))
    with open_port("sim://mega?fast", model=on_board()) as port:
        talk = Talk(port)
        talk.client.push(large)
        assert f"model={large.hash}" in talk.power_cycle()


def test_chunks_sent_without_waiting_overrun_the_board_as_on_a_real_one():
    blob = on_board(hidden=(9,)).blob()
    with open_port("sim://uno?fast", model=on_board()) as port:
        talk = Talk(port)
        talk.client.identify(PATIENCE)
        talk.ask(protocol.load_line(blob))
        offsets = range(0, len(blob), protocol.CHUNK)
        talk.channel.send("\n".join(protocol.data_line(blob, at) for at in offsets))
        said = []
        talk.wait_for(lambda line: said.append(line) or line == "# push cut short")
        assert 0 < said.count("ok data") < len(offsets) / 2


def test_a_simulator_that_dies_looks_like_an_unplug():
    with open_port("sim://uno", model=on_board()) as port:
        talk = Talk(port)
        talk.client.identify(PATIENCE)
        port.simulator.process.kill()
        port.simulator.process.wait()
        with pytest.raises(PerceptuiError, match="Lost the board"):
            talk.client.push(on_board(hidden=(9,)))


def test_the_simulator_ends_with_its_port():
    with open_port("sim://uno") as port:
        assert port.simulator.process.poll() is None
    assert port.simulator.process.poll() is not None


def test_the_simulator_does_not_outlive_a_killed_parent():
    script = (
        "from perceptui.core.device.ports import open_port\n"
        "port = open_port('sim://uno')\n"
        "print(port.simulator.process.pid, flush=True)\n"
        "input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as parent:
        runner = psutil.Process(int(parent.stdout.readline()))
        parent.kill()

    def has_ended():
        try:
            return runner.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    until(has_ended)
