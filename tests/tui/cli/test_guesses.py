"""Small generated files that defaults once got wrong, from the file to the answers."""

import csv
import io
import json
import logging
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from perceptui import core
from perceptui.core.firmware.quantize import quantize
from tests.core.device.boards import needs_simulator

CASES = Path(__file__).parents[2] / "fixtures" / "guesses"


@pytest.fixture
def train(cli):
    def train(path):
        result = cli("train", CASES / path, "--out", "model.json", "--json")
        assert result.code == 0, result.err
        return json.loads(result.out)

    return train


@pytest.fixture
def predict(cli):
    def predict(path):
        result = cli("predict", "model.json", CASES / path)
        assert result.code == 0, result.err
        return pd.DataFrame(csv.DictReader(io.StringIO(result.out)))

    return predict


def test_every_key_of_a_keypad_is_told_apart_here_and_on_a_board(train, predict):
    train("keypad.csv")
    answers = predict("keypad.csv")
    assert (answers.prediction == answers.label).all() and (answers.familiar == "true").all()
    board = quantize(core.load_model("model.json"), "int16")
    labels = board.classify(answers[["adc"]].to_numpy(np.float32))
    assert [board.labels[label] for label in labels] == answers.label.tolist()


@needs_simulator
def test_the_keypad_on_the_simulated_uno(train, cli):
    train("keypad.csv")
    result = cli(
        "verify", "model.json", "--data", CASES / "keypad.csv", "--port", "sim://uno", "--json"
    )
    assert result.code == 0, result.err
    assert json.loads(result.out)["mismatches"] == 0


@pytest.mark.parametrize(
    "keys",
    [
        {"a": range(12), "b": range(20, 32), "c": [700], "d": [850], "e": [1023]},
        {"a": range(12), "b": range(20, 32), "c": [511, 512, 513], "none": [1023]},
        {"near": range(5, 40), "far": range(60, 90), "out": [8190], "fault": [8191], "off": [""]},
        {"cold": range(-5, 10), "warm": range(15, 30), "cut": [-127], "reset": [850], "off": [""]},
    ],
)
def test_other_keypads_and_fault_codes(train, predict, keys):
    rows = [
        (list(values)[row % len(values)], key) for row in range(80) for key, values in keys.items()
    ]
    np.random.default_rng(0).shuffle(rows)
    path = Path("keys.csv").resolve()
    path.write_text("adc,label\n" + "".join(f"{value},{key}\n" for value, key in rows))
    train(path)
    answers = predict(path)
    assert (answers.prediction == answers.label).all()


def test_a_saturated_target_is_learned(train, predict):
    train("saturated-target.csv")
    answers = predict("saturated-target.csv")[["err", "prediction"]].astype(float)
    assert answers.prediction[answers.err > 75].between(245, 265).all()


def test_a_reed_switch_stays_with_a_word(train, caplog):
    figures = train("reed-switch.csv")
    assert figures["inputs"] == ["reed", "light"] and figures["accuracy"] > 0.95
    word = "One column decides label by itself: reed."
    assert word in " ".join(figures["notes"]) and word in core.load_model("model.json").summary()
    with caplog.at_level(logging.WARNING):
        core.train(CASES / "reed-switch.csv")
    assert word in caplog.text


def test_a_swept_input_stays(train):
    figures = train("pwm-sweep.csv")
    assert figures["inputs"] == ["pwm", "volts"] and figures["r2"] > 0.99


def test_fahrenheit_is_neither_the_target_nor_an_input(train):
    figures = train("fahrenheit.txt")
    assert (figures["inputs"], figures["targets"]) == (["Humidity"], ["Temperature"])


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("clocks-only.csv", "no column to predict (Time: a date or time; Counter: a row number;"),
        ("empty-target.csv", "That leaves only field1"),
    ],
)
def test_a_file_with_nothing_to_learn_is_refused(cli, path, message):
    result = cli("train", CASES / path)
    assert result.code != 0 and message in " ".join(result.err.split())


def test_a_file_without_its_target_is_not_shifted(train, predict):
    train("headerless.csv")
    whole, new = predict("headerless.csv"), predict("headerless-new.csv")
    assert (new.prediction == whole.prediction).all()
    assert (new.prediction == whole.field0).mean() > 0.98


def test_nine_digits_get_a_word_on_float32_and_none_on_the_labels(train, cli):
    assert "seven digits that a float32 keeps" in " ".join(train("nine-digits.csv")["notes"])
    assert "check the labels" not in cli("inspect", CASES / "nine-digits.csv").out


def test_predict_warns_of_a_word_among_numbers(train, caplog):
    train("reed-switch.csv")
    Path("new.csv").write_text("reed,light\n0,400\n1,ERR\n1,500\n")
    with caplog.at_level(logging.WARNING):
        core.predict("model.json", "new.csv")
    assert "Read 'ERR' as missing in light: line 3." in caplog.text
