"""Bringing back what a board has learned, and the other commands on such a board."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from perceptui import core
from perceptui.core.actions.deploy import verify
from perceptui.core.actions.here import Here
from perceptui.core.actions.reporting import Reporter
from perceptui.core.device.teaching import Teacher
from tests.core.device.boards import needs_simulator
from tests.core.device.cables import CabledBoard
from tests.core.device.learners import learner_config

FAST = "virtual://?fast"
XOR = [("off", (0, 0)), ("on", (0, 1)), ("on", (1, 0)), ("off", (1, 1))]


@pytest.fixture
def gate(monkeypatch):
    core.new("gate", "custom:a,b", learn=True, outputs="off=2,spare=3,on=4")
    monkeypatch.chdir("gate")


def type_in(readings, port=FAST):
    with Here().connected(port, Reporter()) as bench, bench.client() as client:
        teacher = Teacher(client)
        for label, values in readings:
            teacher.teach(label, values)


def files():
    return {
        str(it): it.read_bytes() for it in [*Path().glob("*.json"), *Path().glob("takes/*.csv")]
    }


def test_a_pull_adds_only_what_is_new_and_replaces_nothing(cli, gate):
    type_in([*XOR, ("on", (0, 1)), ("on", (0.1, 1.1))])
    Path("takes/on_1.csv").write_text("a,b,label\n0,0,on\n")
    assert "6 readings of off and on" in cli("pull").out
    first = files()
    assert first["takes/on_1.csv"] == b"a,b,label\n0,0,on\n"
    assert first["takes/on_2.csv"] == b"a,b,label\n0,1,on\n1,0,on\n0,1,on\n0.1,1.1,on\n"
    again = core.pull()
    assert files() == first and not again.takes and again.file.name == "learned_1.json"

    take = Path("takes/on_2.csv").rename("takes/mine.csv")  # as a spreadsheet would save it
    take.write_text(take.read_text().replace(",", ";").replace(".", ","), "utf-8-sig")
    type_in([("on", (0, 1))])
    second, pulled = files(), core.pull()
    assert [it.read_text() for it in pulled.takes] == ["a,b,label\n0,1,on\n"]
    assert pulled.file.name == "learned_2.json" and second.items() < files().items()


def test_its_network_is_an_ordinary_model_with_no_score(cli, gate):
    type_in(XOR)
    assert "perceptui pull" in cli("predict", "perceptui.toml.csv").err
    assert "It has no score" in cli("pull").err
    rows = np.array([row for _, row in XOR] + [(9, 9)])
    answers = core.predict(data=rows)
    assert answers.prediction.tolist()[:4] == [label for label, _ in XOR]
    assert answers.familiar.tolist() == [True] * 4 + [False]
    model = core.load_model("learned_1.json")
    assert model.metrics is None and "no score" in str(model)
    explained = json.loads(cli("explain", "learned_1.json", "--json").out)
    assert explained["layers"][-1]["values"] == pytest.approx(model.scores(rows[:1])[0], abs=1e-5)
    assert "general sketch" in cli("export", "learned_1.json", "--out", "fixed").out
    assert "flashed model" in cli("verify", "learned_1.json", "--rows", "20").out


def test_one_class_comes_back_as_a_detector(cli, gate):
    type_in([("on", (1, 1))])
    model = core.pull().model
    assert core.predict(model, np.array([[1, 1], [5, 1]])).prediction.tolist() == ["on", "unknown"]
    assert core.verify(model, "virtual://", rows=20).mismatches == 0
    assert core.verify(rows=20).label_agreement == 1


@pytest.mark.parametrize("port", [FAST, pytest.param("sim://uno?fast", marks=needs_simulator)])
def test_the_model_gives_the_boards_answers_and_its_unknown(gate, port):
    dice, middles = np.random.default_rng(0), {"off": (100, 0.2), "on": (140, 0.5)}
    type_in([(it, dice.normal(at, (9, 0.05))) for it, at in [*middles.items()] * 6], port)
    model, rows = core.pull().model, dice.normal((120, 0.35), (60, 0.4), (200, 2))
    rows[0, 0] = np.nan
    with Here().connected(port, Reporter()) as bench, bench.client() as client:
        client.stream(False)
        board = [client.infer(row).index for row in rows.astype(np.float32)]
    board = np.array(["off", "spare", "on", "unknown"])[board]
    pc = model.predict(rows.astype(np.float32))
    assert (pc.familiar == (board != "unknown")).all() and 40 < pc.familiar.sum() < 160
    differ = pc.familiar & (np.array(model.encoder.labels)[pc.answers[:, 0].astype(int)] != board)
    assert differ.sum() <= 1 and (np.ptp(pc.scores[differ], axis=1) < 0.03).all()
    verified = core.verify(rows=40)
    assert verified.identity.classes and not verified.mismatches and verified.max_error < 0.03
    assert 0 < verified.unknown < 20


def test_outside_a_project_and_among_another_sensors_takes(cli, monkeypatch):
    with CabledBoard(config=learner_config("analog:A0", ["low", "high"])) as board:
        assert "taught nothing yet" in cli("pull", "--port", board.url).err
        assert not Path("pulled").exists()
        type_in([("low", [10]), ("high", [900])], board.url)
        assert "pulled/learned_1.json" in cli("pull", "--port", board.url).out
        verify = "verify", "pulled/learned_1.json", "--port", board.url, "--rows", "20"
        assert "learner sketch" in cli(*verify).out
        type_in([("low", [400])], board.url)
        core.new("lamp", "tcs34725")
        monkeypatch.chdir("lamp")
        assert "--out DIR" in cli("pull", "--port", board.url).err
        monkeypatch.chdir("..")
        assert "is not this model" in cli(*verify).err
    assert "does not learn by itself" in cli("pull", "--port", "virtual://").err


def test_a_correction_teaches_the_board(cli, gate):
    Path("rows.csv").write_text("b,a\n" + "".join(f"{at},1\n" for at in range(50)))
    taught = core.correct("ON", "rows.csv", port=FAST)
    assert (taught.label, taught.readings) == ("on", 20)
    assert "holds 5 readings" in cli("correct", "--label", "off").out
    assert "It has off, spare, on" in cli("correct", "--label", "blue").err
    Path("rows.csv").write_text("b,a\n1,2\n3,\n")
    assert "missing" in cli("correct", "--label", "off", "--data", "rows.csv").err
    assert core.pull().readings == {"off": 5, "on": 20}
    assert Path("takes/on_1.csv").read_text().endswith("\n1,49,on\n")


def test_what_it_could_not_learn_is_said_and_stays_unknown_in_an_export(cli, gate):
    type_in([*XOR, ("off", (0, 1))])
    assert "could not learn some readings" in cli("pull").err
    Path("rows.csv").write_text("a,b\n1,1\n")
    assert "could not learn" in cli("correct", "--label", "off", "--data", "rows.csv").err
    assert core.predict(data=np.array([[0, 1], [1, 0]])).familiar.tolist() == [False, True]


@needs_simulator
def test_an_exported_model_refuses_what_the_board_did(gate, monkeypatch):
    type_in([*XOR, ("off", (0, 1))])
    model = core.pull().model
    monkeypatch.chdir("..")
    verified = core.verify(model, "sim://uno", data=np.array([[0, 1], [1, 0], [0, 0]]))
    assert (verified.mismatches, verified.unknown, verified.identity.classes) == (0, 1, ())


def test_verify_fails_a_model_that_strays_from_the_board(cli, gate):
    type_in(XOR)
    model = core.pull().model
    network = model.network.with_parameters([it / 4 for it in model.network.parameters])
    with Here().connected(FAST, Reporter()) as bench:
        assert verify(model, bench, Reporter(), rows=20).problem is None
        astray = replace(model, network=network)
        assert "pull again" in verify(astray, bench, Reporter(), rows=20).problem


def test_classes_that_are_numbers_are_pulled_once(cli, monkeypatch):
    core.new("numbers", "custom:a", learn=True, outputs="01=2,2.0=3")
    monkeypatch.chdir("numbers")
    type_in([("01", [101325]), ("2.0", [101327.5])])
    assert len(core.pull().takes) == 2 and not core.pull().takes
    assert "0 wrong of 2" in cli("predict", "learned_1.json", "takes").err


def test_other_classes_need_consent_and_cost_no_lessons(cli, gate):
    type_in(XOR)
    config = Path("perceptui.toml")
    before = config.read_text()
    config.write_text(before.replace("buttons = {", "buttons = {x = 9, "))
    assert "has been taught off and on" in cli("flash", "--port", "virtual://").err
    assert cli("flash", "--force").code == 0 and cli("flash").code == 0
    type_in([("x", (5, 5))])
    config.write_text(before)
    assert core.pull().readings == {"off": 2, "on": 2}


def test_the_emulated_board_is_open_to_one_at_a_time(cli, gate):
    with Here().connected(FAST, Reporter()):
        assert "in use" in cli("monitor", "--port", FAST, "--lines", "1").err
        assert "in use" in cli("flash").err
    type_in(XOR)
