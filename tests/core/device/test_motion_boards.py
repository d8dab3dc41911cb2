"""A model of motion in the whole sketch, on the virtual and the simulated boards."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest

from perceptui.core import api
from perceptui.core.actions import deploy
from perceptui.core.actions.reporting import Reporter
from perceptui.core.boards import find_board
from perceptui.core.data.motion.stream import Stream
from perceptui.core.device.emulated.held_model import expected_answers
from perceptui.core.device.emulated.pretend.recording import Recording
from perceptui.core.device.emulated.rig import make_rig
from perceptui.core.device.ports import open_port
from perceptui.core.device.protocol import parse_answer
from perceptui.core.device.recording_replay import generated_recordings, replay_recordings
from perceptui.core.errors import PerceptuiError
from perceptui.core.firmware.estimate import estimate_shape
from perceptui.core.firmware.folder import refresh_sketch
from tests.core.device.boards import Talk, needs_simulator, trained, until
from tests.core.device.stack_watch import least_spare, watch_stack
from tests.core.device.test_emulated_sensors import save, untimed, values_in
from tests.core.device.test_sampling import lateness, next_readings
from tests.core.firmware.gadgets import chooser, int16
from tests.core.firmware.window_models import AXES, window_model, with_window

BOARDS = ["virtual://", pytest.param("sim://uno", marks=needs_simulator)]
CUSTOM = "custom:c0,c1"


@cache
def wand(rate=119, **settings):
    return window_model(AXES, True, 120, 32, rate=rate, sensor="mpu6050", **settings)


def fan(seed=0, length=16, gesture=False, rate=50):
    """Small enough to push."""
    settings = {"sensor": CUSTOM, "outputs": {f"class{at}": 2 + at for at in range(4)}}
    return window_model(2, gesture, length, 6, 4, seed=seed, rate=rate, **settings)


def gestures(count):
    """With values as long to print as the sensor's can be."""
    random = np.random.default_rng(0)
    moving = np.arange(200 * count)[:, None] % 200 > 90
    return -1.111 * np.repeat([1, 111], 3) * (1 + moving * random.uniform(0, 3, (len(moving), 6)))


def playing(board, model, rows, sketch=None):
    rig = make_rig(f"{board}?fast&replay={saved(model, rows)}", model, sketch=sketch)
    return open_port(board, rig=rig)


def saved(model, rows):
    save("recording.csv", [channel.name for channel in model.window.channels], rows)
    return "recording.csv"


def export(model, folder, force=False, **wiring):
    return deploy.export(model, Path(folder), Reporter(), force=force, wiring=wiring)


def events_in(lines):
    return {at: answer.index for at, line in enumerate(lines) if (answer := parse_answer(line))}


def expected_events(model, readings):
    windows = Stream(model.window).feed(readings)
    return dict(zip(windows.lasts, expected_answers(model, windows.raw)[0], strict=True))


@needs_simulator
def test_six_axes_at_119_hz_lose_no_sample_to_answers_printing_or_commands():
    model, rows, said = int16(wand()), gestures(6), []
    with playing("sim://uno", model, rows) as port:
        talk, lines, times = Talk(port), [], []
        for command in ["id\n" * 5, "help", "nonsense", "feed 1 2 3 4 5 6", "stream on"] * 4:
            more, their_times = next_readings(talk, len(rows) // 20, said)
            lines, times = lines + more, np.append(times, their_times)
            talk.channel.send(command)
        talk.wait_for("ok stream")
        assert (port.sensor.recording.skipped, port.sensor.recording.repeated) == (0, 0)
    assert values_in(lines) == pytest.approx(rows, abs=0.09)
    assert lateness(times, 119).max() <= 3  # millis() moves in steps of up to 2
    assert len(said) > 10 and all(line.startswith(("ready", "ok ", "error ")) for line in said)
    assert events_in(lines) == expected_events(model, values_in(lines))
    assert len(events_in(lines)) == 5


@needs_simulator
def test_the_estimate_covers_the_ram_of_a_sketch_that_reads_its_sensor_during_an_answer():
    settings = {"rate": 150, "sensor": "mpu6050", "outputs": {"class0": 2}}
    model, said = int16(window_model(AXES, False, 32, 48, 32, **settings)), []
    circuit = refresh_sketch(Path("deep"), model.config, model).circuit
    watch_stack(Path("deep/deep.ino"))
    with playing("sim://uno", model, gestures(2), "deep") as port:
        talk = Talk(port)
        for _ in range(12):
            talk.channel.send("id")
            next_readings(talk, 30, said)
        assert port.sensor.recording.skipped == 0
    uno = find_board("uno")
    guess, used = estimate_shape(model.shape, uno, circuit), uno.ram - least_spare(said)
    assert guess.fits and used <= guess.sketch_ram <= 1.05 * used


@needs_simulator
@pytest.mark.parametrize("gesture", [False, True])
def test_both_boards_say_the_same(gesture):
    model, said = int16(fan(gesture=gesture)), []
    rows = generated_recordings(model.window)[0].readings[:200]
    commands = ["help", "infer 1 2", "feed 1 2", "reset", "feed", "feed 1", "reset", "feed 1 x"]
    commands += ["reset", "feed 0 0" + " 3 1 0 2" * 20, "feed 1,2 nan 4", "resume", "feed 1 2"]
    for board in ("virtual://", "sim://uno"):
        with playing(board, model, rows) as port:
            talk = Talk(port)
            said.append([*untimed(next_readings(talk, len(rows))[0]), *map(talk.ask, commands)])
    assert said[0] == said[1] and len(events_in(said[0])) >= 4


@pytest.mark.parametrize("board", BOARDS)
def test_where_the_wire_is_too_slow_the_model_still_gets_every_sample(board):
    model, said = int16(fan(length=64, rate=500)), []
    rows = np.random.default_rng(0).normal(size=(1500, 2))
    with playing(board, model, rows) as port:
        lines, times = next_readings(Talk(port), 600, said)
        assert port.sensor.recording.skipped == 0
    assert any(line.startswith("# too slow to print") for line in said) and times[-1] > 1500
    assert np.diff(times[list(events_in(lines))]) == pytest.approx(64, abs=2)


@needs_simulator
def test_a_loop_that_stalls_says_so_and_its_window_starts_again():
    model, said = int16(fan()), []
    refresh_sketch(Path("busy"), model.config, model)
    main = Path("busy/busy.ino")
    stall = "if (label != LINK_WAITING) delay(100);"
    main.write_text(main.read_text().replace("(void)label;", stall))
    with playing("sim://uno", model, np.ones((99, 2)), "busy") as port:
        lines, _ = next_readings(Talk(port), 70, said)
    assert any(line.startswith("# too slow: readings are being missed") for line in said)
    assert list(events_in(lines)) == [15, 31, 47, 63]  # whole windows, and not their halves


@needs_simulator
def test_a_sketch_with_no_steady_rate_gets_no_answer_and_is_told_why():
    model, said = int16(fan()), []
    refresh_sketch(Path("own"), model.config, model)
    main, paced = Path("own/own.ino"), "link_wait(20), read_sensor(inputs)"
    main.write_text(main.read_text().replace("link_next_reading(read_sensor, inputs)", paced))
    assert "steady rate" in refresh_sketch(Path("own"), model.config, model).notes[-1]
    with playing("sim://uno", model, np.ones((99, 2)), "own") as port:
        assert not events_in(next_readings(Talk(port), 40, said)[0])
    assert any(line.startswith("# no steady rate") for line in said)


@pytest.mark.parametrize("board", BOARDS)
def test_pins_keep_the_last_event_until_the_sensor_fails(board):
    model = int16(fan(gesture=True))
    readings = generated_recordings(model.window)[0].readings
    last, label = next(it for it in expected_events(model, readings).items() if it[1] >= 0)
    rows = np.vstack([readings[: last + 1], np.repeat(readings[last : last + 1], 9000, axis=0)])
    rig = make_rig(board, model)
    rig.sensor.play(Recording(rows, np.full(len(rows), 0.02)))
    with open_port(board, rig=rig) as port:
        next_readings(Talk(port), last + 12)
        assert {pin for pin, duty in port.pins.items() if duty} == {2 + label}
        port.sensor.connected = False
        until(lambda: not any(port.pins.values()) or port.read(port.in_waiting) is None)


@pytest.mark.parametrize("board", BOARDS)
def test_verify_replays_recordings_whole(board):
    model, rows = trained("gestures"), gestures(3)[:-95]  # the last gesture is cut short
    given = api.verify(model, board, data=saved(model, rows))
    assert (given.rows, given.mismatches, given.generated) == (3, 0, False)
    assert given.figures()["samples"] > len(rows)
    generated = api.verify(model, board, rows=2)
    assert (generated.rows, generated.mismatches, generated.generated) == (2, 0, True)
    assert "2 windows in" in str(generated)


def test_verify_resamples_data_at_another_rate_and_needs_some_movement():
    rows = np.repeat(gestures(2), 2, axis=0)
    save("fast.csv", ("time_s", *AXES), np.column_stack([np.arange(len(rows)) / 100, rows]))
    model = trained("gestures")
    verified = api.verify(model, "virtual://", data="fast.csv")
    assert verified.rows == 2 and verified.samples < 450 and "Resampled" in verified.notes[-1]
    with pytest.raises(PerceptuiError, match="nothing to compare"):
        api.verify(model, "virtual://", data=saved(model, rows[:50]))


@pytest.mark.parametrize("fault", ["feature", "score", "timing"])
def test_verify_notices_each_kind_of_difference(fault):
    model = fan()
    on_board, recording = int16(model), generated_recordings(model.window)[0]
    with open_port("virtual://", model=on_board) as port:
        client = Talk(port).client
        honest = client.feed

        def feed(values):
            fed = honest(values)
            if fed.samples != recording.windows.lasts[2] + 1:
                return fed
            return {
                "feature": fed._replace(features=(fed.features[0] + 1, *fed.features[1:])),
                "score": fed._replace(answer=fed.answer._replace(scores=(0.3,) * 4)),
                "timing": fed._replace(answer=None),
            }[fault]

        client.feed = feed
        assert replay_recordings(client, model, on_board, [recording]).mismatches == 1


@pytest.mark.parametrize("board", ["virtual://", pytest.param("sim://mega", marks=needs_simulator)])
def test_a_push_may_change_the_window_but_not_its_kind_or_rate(board):
    first, second = int16(fan()), fan(seed=1, length=24)
    recordings = [generated_recordings(second.window)[0]]
    with open_port(f"{board}?fast", model=first) as port:
        talk = Talk(port)
        assert talk.client.push(int16(second)).source == "pushed"
        talk.power_cycle()
        assert replay_recordings(talk.client, second, int16(second), recordings).mismatches == 0
        answers = [parse_answer(line) for line in next_readings(talk, 48)[0]]
        assert [at for at, answer in enumerate(answers) if answer] == [23, 35, 47]
        for other, why in [
            (fan(gesture=True), "for continuous motion, and this model for gestures"),
            (fan(rate=60), "at 50 Hz, but this model is for 60 Hz"),
            (chooser("ab", "a", ("c0", "c1"), sensor=CUSTOM), "this model for single readings"),
        ]:
            with pytest.raises(PerceptuiError, match=rf"{why}\. Use flash"):
                talk.client.push(int16(other))


@pytest.mark.parametrize("board", BOARDS)
def test_a_model_too_large_to_push_is_flashed(board):
    with pytest.raises(PerceptuiError, match="Use flash"):
        api.push(wand(), board)
    assert api.flash(wand(), board).identity.rate == 119


def test_the_sketch_takes_the_models_rate_and_no_other():
    assert export(wand(), "wand").circuit.sensor.rate == 119
    with pytest.raises(PerceptuiError, match="read at 100 Hz, but this model is for 119 Hz"):
        export(wand(), "other", rate=100)
    with pytest.raises(PerceptuiError, match=r"for 4000 Hz\. Train it again with --rate 100"):
        export(wand(4000), "other")
    with pytest.raises(PerceptuiError, match="no clock"):
        export(wand(None), "other")
    assert export(wand(None), "stated", rate=100).notes == ()
    assert "a guess" in export(fan(rate=None), "custom").notes[-1]
    for _ in range(2):  # the second time, the folder is read
        assert export(fan(rate=4000), "quick", force=True).circuit.sensor.rate == 4000


@pytest.mark.parametrize(
    "fields, why",
    [
        ({"magnitudes": (9.8, 50)}, "gravity is 1 in g, and about 9.8"),
        ({"exponents": (2,) * 6}, "ax is in g"),
        ({"exponents": (10,) * 6}, "gx is in deg/s"),
    ],
    ids=["m/s2", "mg", "rad/s"],
)
def test_a_sensor_in_other_units_is_refused(fields, why):
    model = with_window(wand(), **fields)
    with pytest.raises(PerceptuiError, match=why):
        export(model, "wand")
    port = open_port("virtual://", model=int16(wand()))
    with port, pytest.raises(PerceptuiError, match=why):
        Talk(port).client.push(int16(model))
    assert export(model, "wand", sensor="custom:" + ",".join(AXES)).circuit.sensor.rate == 119
