"""Each kind of sensor, the output pins and replays, on the virtual and the simulated board."""

import re
from pathlib import Path

import numpy as np
import pytest

from perceptui.core.device.emulated.rig import make_rig
from perceptui.core.device.ports import open_port
from perceptui.core.errors import PerceptuiError
from perceptui.core.firmware.folder import refresh_sketch
from perceptui.core.model.config import Config, with_settings
from tests.core.device.boards import Talk, needs_simulator, until
from tests.core.firmware.gadgets import chooser, int16, scaler

BOARDS = ["virtual://", pytest.param("sim://uno", marks=needs_simulator)]
MOTION = ("ax", "ay", "az", "gx", "gy", "gz")


def save(name, header, rows):
    Path(name).parent.mkdir(exist_ok=True)
    np.savetxt(name, rows, "%.9g", ",", header=",".join(header), comments="")


def lines_from(port, count):
    talk = Talk(port)
    return [talk.wait_for(lambda line: "#ms=" in line) for _ in range(count)]


def values_in(lines):
    return np.array([re.findall(r":(\S+)", line.partition("#")[0]) for line in lines], float)


def untimed(lines):
    return [re.sub(r"#ms=\d+", "", line) for line in lines]


def movement(rows):
    chance = np.random.default_rng(0)
    return np.hstack([chance.uniform(-4, 4, (rows, 3)), chance.uniform(-900, 900, (rows, 3))])


@needs_simulator
@pytest.mark.parametrize(
    ("sensor", "keys", "rows"),
    [
        ("analog:A0,A1,A2", ("A0", "A1", "A2"), np.arange(1026).reshape(-1, 3) % 1024),
        ("tcs34725", "RGB", np.random.default_rng(0).integers(0, 256, (40, 3))),
        ("mpu6050", MOTION, movement(60)),
        ("custom:t,p", "tp", [[21.5, 101325], [-0.00012345, 3e-9], [np.nan, 4e12], [1 / 3, 1e5]]),
    ],
    ids=["analog", "tcs34725", "mpu6050", "custom"],
)
def test_both_boards_say_the_same_lines_for_a_recording(sensor, keys, rows):
    save("Takes/Mine.csv", keys, rows)
    model = int16(chooser(("on", "off"), "on", tuple(keys), sensor=sensor, rate=19))
    said = []
    for board in ("virtual://", "sim://uno"):
        with open_port(f"{board}?replay=Takes/Mine.csv&fast", model=model) as port:
            said.append(lines_from(port, len(rows) + 1))
    assert untimed(said[0]) == untimed(said[1])
    again = np.vstack([rows, rows[:1]])
    assert values_in(said[1]) == pytest.approx(
        again, rel=1e-5, abs=0.09 * (keys == MOTION), nan_ok=True
    )


@pytest.mark.parametrize("board", BOARDS)
def test_no_sample_of_a_timed_recording_is_lost_on_its_way_through_the_mpu6050(board):
    rows = movement(1200)
    save("wave.csv", ("time_s", *MOTION), np.column_stack([np.arange(1200) / 119, rows]))
    with open_port(f"{board}?fast&replay=wave.csv") as port:
        lines = lines_from(port, len(rows))
        recording = port.sensor.recording
        assert (port.rig.circuit.sensor.driver, recording.skipped, recording.repeated) == (
            "mpu6050",
            0,
            0,
        )
    assert np.abs(values_in(lines) - rows).max(axis=0) == pytest.approx(
        [0.0006] * 3 + [0.08] * 3, rel=0.1
    )
    times = [int(line.partition("#ms=")[2]) for line in lines]
    assert times[-1] - times[1] == pytest.approx(1198 / 0.119, abs=2)


@pytest.mark.parametrize("board", BOARDS)
def test_a_sketch_that_cannot_keep_up_says_so_and_its_times_show_the_losses(board):
    save("wave.csv", MOTION, movement(500))
    with open_port(f"{board}?fast&replay=wave.csv&rate=400") as port:
        talk = Talk(port)
        talk.wait_for("# too slow")
        times = [int(talk.wait_for("ax:").partition("#ms=")[2]) for _ in range(100)]
        assert times[-1] - times[0] > 1.5 * 100 / 0.4


@pytest.mark.parametrize("board", BOARDS)
def test_a_recording_plays_at_its_own_times(board):
    save("slow.csv", ("time_s", "A0"), [[0, 10], [0.2, 20], [0.4, 30], [1.0, 40], [1.2, 50]])
    with open_port(f"{board}?fast&replay=slow.csv&sensor=analog:A0&rate=25") as port:
        values = values_in(lines_from(port, 33))[:, 0].tolist()
        assert "it repeats some" in port.rig.notes[0]
    assert [values.count(level) for level in (10, 20, 30, 40, 50)] == [3, 5, 10, 10, 5]


@pytest.mark.parametrize("board", [*BOARDS, pytest.param("sim://mega", marks=needs_simulator)])
def test_pins_follow_labels_and_numbers_and_go_off_when_unknown(board):
    outputs = {
        "a": "A5",
        "b": "LED_BUILTIN",
        "unknown": 7,
        "x": 9,
        "y": {"pin": 5, "range": [0, 40]},
    }
    off = {59 if "mega" in board else 19: 0, 13: 0, 7: 0, 9: 0, 5: 0}
    with open_port(board, model=int16(chooser("ab", "b", top=500, outputs=outputs))) as port:
        port.sensor.show((200, 200, 200), noise=0)
        until(lambda: port.pins == off | {13: 255})
        port.sensor.show((1023, 1023, 1023))
        until(lambda: port.pins == off | {7: 255})
        Talk(port).client.push(int16(scaler({"x": 0.25, "y": 0.02})))
        port.sensor.show((500, 500, 400))
        until(lambda: port.pins == off | {9: 100, 5: 51})


@pytest.mark.parametrize("board", BOARDS)
def test_a_motion_sensor_that_is_unplugged_is_missed_and_found_again(board):
    with open_port(f"{board}?sensor=mpu6050") as port:
        talk = Talk(port)
        port.sensor.show("over", noise=0)
        talk.wait_for("ax:0 ay:0 az:-1 gx:0 gy:0 gz:0 ")
        port.sensor.connected = False
        talk.wait_for("# sensor missing: check the MPU-6050")
        port.sensor.connected = True
        port.sensor.show("shake", strength=8)
        talk.wait_for("# saturated")


def own_sketch(sensor, body):
    """A folder whose read_sensor has this body."""
    refresh_sketch(Path("Mine"), with_settings(Config(), {"sensor": sensor}))
    main = Path("Mine/Mine.ino")
    main.write_text(main.read_text().replace("return false;", body))


@needs_simulator
def test_a_custom_function_runs_on_pretend_inputs_and_only_a_replay_takes_its_place():
    own_sketch("custom:volts,two", "inputs[0] = analogRead(A3); inputs[1] = 2; return true;")
    with open_port("sim://uno?sketch=Mine") as port:
        port.sensor.show("high", noise=0)
        Talk(port).wait_for("volts:870 two:2 ")
        assert not port.sensor.replaces_function
    save("rows.csv", ("Two", "Volts"), [[7, 8], [9, 10]])
    with open_port("sim://uno?sketch=Mine&replay=rows.csv") as port:
        assert values_in(lines_from(port, 2)).tolist() == [[8, 7], [10, 9]]
        assert port.sensor.replaces_function

    Path("Mine/Mine.ino").write_text("void setup() {}\nvoid loop() {}\n")
    with pytest.raises(PerceptuiError, match="Add it, or replay on virtual"):
        open_port("sim://uno?sketch=Mine&replay=rows.csv")


def test_the_virtual_board_takes_a_folder_s_circuit_but_runs_none_of_its_code():
    own_sketch("custom:heat", "inputs[0] = 1; return true;")
    with open_port("virtual://", rig=make_rig("virtual://", sketch=Path("Mine"))) as port:
        port.sensor.show((33.5,), noise=0)
        Talk(port).wait_for("heat:33.5 ")
    with pytest.raises(PerceptuiError, match="runs no C"):
        open_port("virtual://?sketch=Mine")
