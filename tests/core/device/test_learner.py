"""One suite for the board that learns by itself: the virtual one, and the real firmware."""

import re
from itertools import count, product

import numpy as np
import pytest

from perceptui.core.device.emulated.pretend.colour import COLOURS
from perceptui.core.device.protocol import UNKNOWN, parse_identity
from perceptui.core.device.teaching import shortest_decimal
from perceptui.core.errors import PerceptuiError
from perceptui.core.firmware.twin.learning import learn
from tests.core.device.boards import needs_simulator, on_board, until
from tests.core.device.learners import cycles_a_step, learner_config, learner_on, spare_on_uno

LIGHTS = ("red", "amber", "green")
BUTTONS, LEDS = {"red": 6, "amber": 7}, {"red": 2, "amber": 3}


@pytest.fixture(params=["virtual://?fast", pytest.param("sim://uno?fast", marks=needs_simulator)])
def board(request):
    with learner_on(request.param, learner_config()) as talk:
        yield talk


def type_in(board, *cards):
    for card in cards:
        assert board.ask(f"teach {card} {' '.join(map(str, COLOURS[card]))}").startswith("ok teach")


def show(board, card):
    board.rig.sensor.show(card, noise=2)
    board.wait_for(lambda line: line.startswith("R:") and abs(red_in(line) - COLOURS[card][0]) <= 2)


def red_in(line):
    return int(line.split()[0][2:])


def answer(board, values):
    return board.ask(f"infer {' '.join(map(str, values))}").split()[2]


def test_it_learns_colours_from_its_sensor_in_under_a_second_as_its_twin_does(board):
    assert board.ask("infer 149 56 61") == "ok infer unknown (-1) 0 0 0 0"
    for card in LIGHTS:
        show(board, card)
        assert board.ask(f"teach {card.upper()}") == f"ok teach {card} 5"
    progress = []
    lesson = board.teacher.learn(progress.append)
    assert lesson.microseconds < 1e6 and cycles_a_step(lesson) <= 10_000
    assert progress[-1].steps == lesson.steps and progress[-1].error < 0.03 < progress[0].error
    assert [answer(board, it) for it in COLOURS.values()] == [*LIGHTS, *["unknown"] * 5]

    twin, _ = learn(board.rig.circuit.learner, [*board.teacher.readings().values()])
    assert twin.hash == board.teacher.network().hash == board.teacher.identity.model
    rows = np.float32([(140, 60, 61), (90, 90, 75), (np.nan, 0, np.inf), (-3e38, 3e38, 1e-40)])
    for row, index, scores in zip(rows, *twin.answers(rows), strict=True):
        assert board.client.infer(row) == (index, "", tuple(scores))

    type_in(board, "blue")
    board.teacher.learn()
    assert [answer(board, COLOURS[it]) for it in (*LIGHTS, "blue")] == [*LIGHTS, "blue"]


def test_a_button_teaches_its_class_and_then_its_led_answers(board):
    for card, pin in BUTTONS.items():
        show(board, card)
        board.port.press(pin)
        assert board.wait_for("# taught") == f"# taught {card} 5"
        assert (card, 5) in parse_identity(board.wait_for("# now")).classes
    for card, lit in [*LEDS.items(), ("green", None)]:
        show(board, card)
        wanted = [pin for pin in [lit] if pin]
        until(lambda wanted=wanted: [pin for pin in range(2, 6) if board.port.pins[pin]] == wanted)

    for pin in BUTTONS.values():
        board.port.set_button(pin, True)
    after = parse_identity(
        board.wait_for(lambda line: line.startswith("# now") and "=none" in line)
    )
    assert not any(count for _, count in after.classes)


def test_it_knows_the_same_after_a_restart_and_writes_only_when_taught(board):
    type_in(board, *LIGHTS)
    writes = board.rig.eeprom.writes
    assert writes < 3 * 25 + 2 * board.rig.circuit.learner.index_bytes
    board.teacher.learn()
    assert "classes=red:1,amber:1,green:1,blue:0 holds=15" in board.power_cycle()
    assert board.client.identify() == board.teacher.identity
    assert answer(board, COLOURS["amber"]) == "amber"
    assert board.ask("forget blue").startswith("ok forget")
    assert board.rig.eeprom.writes == writes

    assert board.teacher.forget("amber").classes[:2] == (("red", 1), ("amber", 0))
    assert [answer(board, COLOURS[it]) for it in LIGHTS] == ["red", "unknown", "green"]
    assert board.teacher.forget().model is None
    assert "red:0,amber:0,green:0" in board.power_cycle()


def test_a_full_class_gives_up_its_own_oldest_reading(board):
    type_in(board, "amber")
    replies = [board.ask(f"teach red {at}.1 0 0") for at in range(17)]
    assert replies[13:] == ["ok teach red 14", *["ok teach red 15"] * 3]
    readings = board.teacher.readings()
    assert [*map(shortest_decimal, readings["red"][:, 0])] == [at + 0.1 for at in range(2, 17)]
    assert readings["amber"].tolist() == [[*COLOURS["amber"]]]


@pytest.mark.parametrize("change", ["teach green 67 100 90", "forget amber"])
def test_power_failing_at_any_write_leaves_the_old_readings_or_the_new(board, change):
    type_in(board, "red", "amber")
    board.ask("stream off")
    eeprom, old = board.rig.eeprom, readings_of(board)
    new = {**old, "amber": []} if "forget" in change else {**old, "green": [[67, 100, 90]]}
    cuts = 0
    for cuts in count():  # each try finds the writes before the last cut done, and goes one further
        eeprom.fails_at = eeprom.writes + bool(cuts)
        board.channel.send(change)
        if board.wait_for(lambda line: line.startswith("ok ") or "ready " in line)[:2] == "ok":
            break
        assert readings_of(board) == old
        assert cuts < 100
    eeprom.fails_at = None
    board.power_cycle()
    assert cuts >= 3 and readings_of(board) == new


def readings_of(board):
    return {label: rows.tolist() for label, rows in board.teacher.readings().items()}


def test_what_it_cannot_do_gets_an_error_with_the_reason(board):
    refusals = {
        "learn": "no readings yet: teach some",
        "network": "nothing learned yet",
        "teach purple 1 2 3": "unknown label: type help",
        "forget purple": "unknown label: type help",
        "teach": "wrong number of values",
        "teach red 1 2": "wrong number of values",
        "teach red 1 2 three": "bad value",
        "teach red 1 2 nan": "value missing or too large",
        "teach red 1 2 1e31": "value missing or too large",
    }
    for line, why in refusals.items():
        assert board.ask(line) == f"error {line.split()[0]} {why}"
    assert board.ask("help").endswith("infer R,G,B | labels: red amber green blue")
    with pytest.raises(PerceptuiError, match="learns by itself"):
        board.client.push(on_board())
    board.rig.sensor.connected = False
    board.wait_for("# sensor missing")
    board.channel.send("teach red\nid")  # the second waits for the first
    assert board.wait_for(("ok", "error")) == "error teach no readings from the sensor"
    assert re.match("ok id .* classes=red:0,", board.wait_for(("ok", "error")))
    assert board.rig.eeprom.writes == 0


@pytest.mark.parametrize("sensor", ["custom:a,b", "analog:A0,A1"])
def test_it_learns_every_gate_of_two_inputs_as_typed(sensor):
    rows = [*product((0, 1), repeat=2)]
    with learner_on("virtual://?fast", learner_config(sensor, ("0", "1"))) as board:
        for table, order in product(product("01", repeat=4), (1, -1)):
            board.ask("forget")
            for (a, b), label in [*zip(rows, table, strict=True)][::order]:
                board.ask(f"teach {label} {a} {b}")
            assert re.fullmatch(r"ok learn \d{2,3} \d+", board.ask("learn"))
            assert tuple(answer(board, row) for row in rows) == table


def test_inputs_that_are_only_noise_or_wild_do_not_spoil_the_others():
    plan = learner_config("custom:a,b,c,d,e,f,g,h", "xyz")
    with learner_on("virtual://?fast", plan) as board:
        dice, truth = np.random.default_rng(0), np.arange(330) % 3
        rows = dice.normal(500, 3, (len(truth), 8)) + np.outer(truth, [100, *[0] * 7])
        rows[0, 0] = -8190
        for row, label in zip(rows[:30], truth, strict=False):
            board.teacher.teach("xyz"[label], row)
        board.teacher.learn()
        assert np.mean(board.teacher.network().answers(rows[30:])[0] == truth[30:]) >= 0.97
        assert board.client.infer([600, 700, *[500] * 6]).index == UNKNOWN


@needs_simulator
def test_the_largest_sketch_leaves_room_for_the_users_code(tmp_path):
    flash, ram, _ = spare_on_uno(tmp_path / "sketch", "mpu6050")
    assert flash >= 8_192 and ram >= 500
