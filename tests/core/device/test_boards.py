"""One suite for the virtual board and the real firmware, so that they cannot drift apart."""

import random
import re
from contextlib import ExitStack

import numpy as np
import pytest

from perceptui.core.device import protocol
from perceptui.core.device.emulated.pretend.colour import COLOURS
from perceptui.core.device.emulated.rig import make_rig
from perceptui.core.device.ports import open_port
from perceptui.core.device.protocol import parse_answer, parse_identity
from perceptui.core.device.replay import replay
from perceptui.core.errors import PerceptuiError
from perceptui.core.firmware.quantize import quantize
from tests.core.data.logs import reading_in
from tests.core.device.boards import Talk, needs_simulator, on_board, trained
from tests.core.firmware.random_models import labels, make_model, number, ramped


@pytest.fixture(params=["virtual://", pytest.param("sim://uno?fast", marks=needs_simulator)])
def connect(request):
    with ExitStack() as ports:

        def start(model):
            rig = make_rig(request.param, model)
            rig.sensor.show(rig.sensor.FIRST_LABELS[0], noise=0)
            talk = Talk(ports.enter_context(open_port(request.param, rig=rig)))
            talk.greeting = parse_identity(talk.wait_for("ready "))
            return talk

        yield start


def send_part(talk, blob, chunks):
    assert talk.ask(protocol.load_line(blob)).startswith("ok load")
    for offset in range(0, len(blob), protocol.CHUNK)[:chunks]:
        assert talk.ask(protocol.data_line(blob, offset)) == "ok data"


def sees_red(line):
    return re.match(r"R:149 G:56 B:61 #ms=\d+ # red", line)


def answers_as(talk, model):
    row = np.float32([[120.5, 80, 61]])
    return talk.client.infer(row[0]).scores == tuple(model.predict(row)[0])


def test_a_board_says_who_it_is_at_boot_and_when_asked(connect):
    talk = connect(on_board())
    identity = talk.client.identify()
    assert identity == talk.greeting
    assert identity.board == ("virtual" if talk.port.port == "virtual://" else "uno")
    assert identity[2:8] == ("traffic-light", on_board().hash, "flash", 1012, True, ("R", "G", "B"))


def test_streamed_lines_give_the_readings_and_the_answer(connect):
    talk = connect(on_board())
    for colour, label in [("red", "red"), ("amber", "amber"), ("blue", "unknown")]:
        talk.port.sensor.show(colour)
        line = talk.wait_for("R:{} G:{} B:{} ".format(*COLOURS[colour]))
        assert reading_in(line)[:2] == (("R", "G", "B"), COLOURS[colour])
        answer, row = parse_answer(line), np.float32([COLOURS[colour]])
        assert (answer.label, answer.index) == (label, on_board().classify(row)[0])
        assert answer.scores == pytest.approx(on_board().predict(row)[0], abs=0.00051)


def test_a_model_with_ramps_is_pushed_and_gives_its_twins_bits(connect):
    talk, plain = connect(on_board()), [number(name, 0, 255) for name in "RGB"]
    model = ramped(make_model(plain, [labels("class", 3)], (4,)))
    board_model = quantize(model, "int16")
    assert board_model.shape.ramps
    assert talk.client.push(board_model).source == "pushed"
    assert replay(talk.client, model, board_model, model.example_rows[:12]).mismatches == 0


def test_a_sketch_with_no_model_streams_and_takes_a_push(connect):
    talk = connect(None)
    assert (talk.greeting.model, talk.greeting.source) == (None, "none")
    assert re.fullmatch(r"R:149 G:56 B:61 #ms=\d+", talk.wait_for("R:"))
    assert talk.ask("infer 1 2 3") == "error infer no model yet: push or flash one"
    talk.client.push(on_board())
    assert parse_answer(talk.wait_for("R:")).label == "red"


def test_a_person_can_type_commands(connect):
    talk = connect(on_board())
    assert talk.ask("  Infer 149.0, 5.6e1\t+61 \r").startswith("ok infer red (0) ")
    assert talk.ask("infer nan 56 61").startswith("ok infer unknown (-1) ")
    assert talk.ask("help").endswith("infer R,G,B")
    assert talk.ask("infer 1 2") == "error infer wrong number of values"
    assert talk.ask("infer 1 two 3") == "error infer bad value"
    assert talk.ask("hello") == "error line not a command: type help"


def test_streaming_stops_and_starts(connect):
    talk = connect(on_board())
    talk.client.stream(False)
    assert talk.channel.receive(0.3) is None
    talk.client.stream(True)
    talk.wait_for("R:149")


@pytest.mark.parametrize(
    ("trouble", "notice"),
    [
        ({"connected": False}, "# sensor missing"),
        ({"strength": 0}, "# too dark"),
        ({"strength": 3}, "# saturated"),  # 18,000 counts: under full scale, but over 3/4 of it
    ],
)
def test_sensor_trouble_is_reported_and_recovered_from(connect, trouble, notice):
    talk = connect(on_board())
    vars(talk.port.sensor).update(trouble)
    talk.wait_for(notice)
    vars(talk.port.sensor).update(connected=True, strength=1)
    talk.wait_for(sees_red)


def test_garbage_and_overlong_lines_do_not_hang_a_board(connect):
    talk = connect(on_board())
    talk.port.write(random.Random(1).randbytes(1500) + b"\ninfer " + b"1 " * 500 + b"9" * 1000)
    assert talk.client.identify(timeout=60).model == on_board().hash
    assert answers_as(talk, on_board())


def test_extreme_inputs_arrive_and_return_bit_for_bit(connect):
    special = [0.1, -0.0, 1e-45, 3.4e38, -np.inf, np.nan, 2**24 + 2, 148.99999, 16777215]
    raw = np.random.default_rng(0).choice(np.float32(special), (30, 3))
    assert replay(connect(on_board()).client, trained(), on_board(), raw).mismatches == 0


def test_pushed_weights_outlive_a_power_cycle_until_forgotten(connect):
    talk = connect(on_board())
    for hidden in [(9,), (4, 5)]:
        pushed, fractions = on_board(hidden=hidden), []
        identity = talk.client.push(pushed, fractions.append)
        assert (identity.model, identity.source, fractions[-1]) == (pushed.hash, "pushed", 1)
        assert f"model={pushed.hash} source=pushed" in talk.power_cycle()
        assert answers_as(talk, pushed)
    assert talk.client.forget().model == on_board().hash
    assert "source=flash" in talk.power_cycle()


def test_a_paused_board_takes_no_readings_until_it_is_resumed_or_left_alone(connect):
    talk = connect(on_board())
    for wake in (lambda: talk.ask("resume"), lambda: None):
        assert talk.ask("pause") == "ok pause"
        assert talk.channel.receive(0.2) is None
        wake()
        talk.wait_for(sees_red)


def test_a_push_cut_short_leaves_the_last_weights(connect):
    talk, pushed = connect(on_board()), on_board(hidden=(9,))
    talk.client.push(pushed)
    send_part(talk, on_board(hidden=(4, 5)).blob(), chunks=3)
    talk.port.write(b"data x60 x12")
    talk.wait_for("# push cut short")
    assert parse_identity(talk.wait_for("ready ")).model == pushed.hash
    assert talk.ask("id").startswith("ok id")
    talk.wait_for(sees_red)


@pytest.mark.parametrize("flashed", [True, False])
def test_a_cut_push_of_large_weights_leaves_a_working_model(connect, flashed):
    first, second = on_board(hidden=(20,)), on_board(hidden=(22,))
    assert len(first.blob()) + len(second.blob()) > 1024
    talk = connect(on_board() if flashed else None)
    talk.client.push(first)
    send_part(talk, second.blob(), chunks=-1)
    survivor = on_board() if flashed else first
    assert f"model={survivor.hash}" in talk.power_cycle()
    assert answers_as(talk, survivor)
    talk.client.push(second)
    assert f"model={second.hash}" in talk.power_cycle()


def test_damaged_chunks_and_missing_chunks_are_refused(connect):
    talk, blob = connect(on_board()), on_board(hidden=(9,)).blob()
    send_part(talk, blob, chunks=2)
    damaged = protocol.data_line(blob, 64).replace("x00000040", "x00000060", 1)
    assert talk.ask(damaged) == "error data bad checksum"
    assert talk.ask(protocol.data_line(blob, 4096)) == "error data outside the load"
    assert talk.ask("done") == "error done bad checksum"
    assert talk.client.identify().source == "flash"


def test_a_board_refuses_weights_for_other_inputs(connect):
    talk = connect(on_board())
    send_part(talk, on_board("xor").blob(), chunks=None)
    assert talk.ask("done") == "error done not for this sketch: flash this model"
    assert answers_as(talk, on_board())


def test_what_cannot_be_pushed_says_to_flash(connect):
    client = connect(on_board()).client
    for model, reason in [
        (on_board(hidden=(30, 30)), "room to push 1,012"),
        (on_board("xor"), "reads R, G, B"),
        (quantize(trained(), "int8"), "Only int16"),
    ]:
        with pytest.raises(PerceptuiError, match=f"{reason}.*flash"):
            client.push(model)
    assert client.identify().model == on_board().hash


def test_a_push_may_not_renumber_the_labels_that_the_sketch_passes_in(connect):
    def model(towns, seed):
        inputs = [number("x"), labels("town", towns)]
        return quantize(make_model(inputs, [labels("class", 3)], seed=seed), "int16")

    client = connect(model(towns=3, seed=0)).client
    assert client.push(model(towns=3, seed=1)).source == "pushed"
    with pytest.raises(PerceptuiError, match=r"other labels.*flash"):
        client.push(model(towns=4, seed=1))


def test_verify_refuses_a_board_that_holds_another_model(connect):
    other = on_board(hidden=(9,))
    with pytest.raises(PerceptuiError, match=f"holds model {on_board().hash}"):
        replay(connect(on_board()).client, trained(hidden=(9,)), other)
