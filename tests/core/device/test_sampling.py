"""The sketch on a simulated Uno: its drivers, its schedule and its PWM.

Times are the board's own, which the simulator counts in cycles whatever this computer is doing.
"""

import re
from pathlib import Path

import numpy as np
import pytest

from perceptui.core.device.emulated.rig import make_rig
from perceptui.core.device.ports import open_port
from perceptui.core.device.protocol import parse_answer
from perceptui.core.firmware.folder import refresh_sketch
from perceptui.core.model.config import Config, with_settings
from tests.core.device.boards import Talk, needs_simulator, until
from tests.core.firmware.gadgets import int16, scaler
from tests.core.firmware.random_models import labels, make_model, number

pytestmark = needs_simulator

URL = "sim://uno"
MOTION = with_settings(Config(), {"sensor": "mpu6050", "rate": 120})
AXES = ("ax", "ay", "az", "gx", "gy", "gz")
LONGEST = (-7.777, -7.777, -7.777, -1777.7, -1777.7, -1777.7)  # to print


def opened(model=None, config=None, sketch=None):
    return open_port(URL, rig=make_rig(URL, model, config, sketch))


def next_readings(talk, count, said=None):
    """Their lines and their times. Other lines go to `said`."""
    lines = []
    while len(lines) < count:
        line = talk.wait_for(lambda _: True)
        (lines if "#ms=" in line else [] if said is None else said).append(line)
    return lines, np.array([int(re.search(r"#ms=(\d+)", line)[1]) for line in lines])


def lateness(times, rate):
    """Of each reading, in milliseconds, against an even schedule."""
    behind = times - np.arange(len(times)) * 1000 / rate
    return behind - behind.min()


def test_a_push_that_doubles_a_number_doubles_its_pwm():
    with opened(int16(scaler({"fan": 0.1}, outputs={"fan": 9}))) as port:
        port.sensor.show((100, 200, 600), noise=0)
        until(lambda: port.pins.get(9) == pytest.approx(60, abs=0.5))
        talk = Talk(port)
        talk.client.push(int16(scaler({"fan": 0.2})))
        until(lambda: port.pins[9] == pytest.approx(120, abs=0.5))
        talk.power_cycle()
        port.sensor.show((100, 200, 300))
        until(lambda: port.pins.get(9) == pytest.approx(60, abs=0.5))


def test_the_mpu6050_gives_g_and_degrees_a_second_and_comes_back_after_a_loose_wire():
    with opened(config=MOTION) as port:
        talk, line = Talk(port), "ax:0.5 ay:-0.25 az:1 gx:250 gy:-10 gz:0 #ms="
        port.sensor.show((0.5, -0.25, 1, 250, -10, 0), noise=0)
        talk.wait_for(line)
        port.sensor.connected = False
        talk.wait_for("# sensor missing")
        port.sensor.connected = True
        talk.wait_for(line)
        port.sensor.show((9, 0, 0, 0, 0, 0))
        talk.wait_for("# saturated")


@pytest.mark.parametrize("has_model", [False, True])
def test_six_axes_stream_evenly_at_120_hz_and_no_command_costs_a_reading(has_model):
    inputs = [number(axis, -2000, 2000) for axis in AXES]
    model = int16(make_model(inputs, [labels("gesture", 4)], [16])) if has_model else None
    with opened(model, MOTION) as port:
        talk, said = Talk(port), []
        port.sensor.show(LONGEST, noise=0)
        talk.wait_for("ax:-7.777 ay:-7.777 az:-7.777 gx:-1777.7 gy:-1777.7 gz:-1777.7")
        next_readings(talk, 10)
        lines, times = next_readings(talk, 120, said)
        # millis() moves in steps of up to 2, and the longest line with its answer takes 2 more.
        jitter = 4.5 if has_model else 2.5
        assert lateness(times, 120).max() <= jitter
        assert any(map(parse_answer, lines)) == has_model

        for command in ("id", "help", "infer 1 2 3 4 5 6", "nonsense"):
            talk.channel.send(command)
            replies = len(said)
            while len(said) == replies:
                times = np.append(times, next_readings(talk, 40, said)[1])
        times = np.append(times, next_readings(talk, 40, said)[1])
        late = lateness(times, 120)
        assert late.max() <= (20 if has_model else jitter) and late[-1] <= jitter
        assert [line for line in said if not line.startswith(("ok ", "error "))] == []


@pytest.mark.parametrize(("milliseconds", "keeps_up"), [(12, True), (30, False)])
def test_work_in_the_loop_does_not_slow_the_rate_until_the_sketch_says_so(milliseconds, keeps_up):
    config = with_settings(Config(), {"sensor": "analog:A0", "rate": 50})
    refresh_sketch(Path("busy"), config)
    main = Path("busy/busy.ino")
    main.write_text(main.read_text().replace("(void)label;", f"delay({milliseconds});"))
    with opened(config=config, sketch="busy") as port:
        talk, said = Talk(port), []
        _, times = next_readings(talk, 40, said)
        assert (lateness(times, 50).max() <= 2.5) == keeps_up
        assert any(line.startswith("# too slow") for line in said) != keeps_up
        assert talk.client.identify().rate == 50
