import dataclasses
import json
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest

from perceptui.core.boards import BOARDS
from perceptui.core.device import ports
from perceptui.core.firmware.estimate import estimate_shape
from perceptui.core.firmware.quantize import quantize
from perceptui.core.model.profile import HeldRows
from tests.core.device.boards import needs_simulator, on_board, trained
from tests.core.firmware.random_models import make_model, number


@pytest.fixture
def lamp():
    trained().save("lamp.json")
    return "lamp.json"


def verified(cli, model, *options):
    result = cli("verify", model, "--port", "sim://uno", "--json", *options)
    assert result.code == 0, result.err
    report = json.loads(result.out)
    assert (report["board"], report["mismatches"]) == ("uno", 0)
    return report


@needs_simulator
class TestVerifyOnTheSimulatedUno:
    def test_the_traffic_light(self, cli):
        cli("train", "traffic-light", "--out", "lamp.json")
        assert verified(cli, "lamp.json")["label_agreement"] >= 0.999

    def test_the_default_mushrooms_model(self, cli, public_data):
        data = public_data / "mushrooms" / "secondary_data_generated.csv"
        cli("train", data, "--target", "class", "--out", "mushrooms.json")
        report = verified(cli, "mushrooms.json")
        assert report["rows"] >= 1000
        assert report["label_agreement"] >= 0.999

    def test_a_regression(self, cli, public_data):
        data = public_data / "tables" / "penguins.csv"
        cli("train", data, "--target", "body_mass_g", "--out", "mass.json")
        report = verified(cli, "mass.json", "--data", data)
        assert (report["rows"], report["label_agreement"]) == (344, None)
        assert report["max_error"] < 10  # grams

    def test_elektor_s_network(self, cli, public_data):
        model = public_data / "elektor" / "traffic-light-weights.json"
        assert verified(cli, model, "--rows", 300)["max_error"] <= 0.01

    @pytest.mark.parametrize("precision", ["int16", "int8"])
    def test_evolve_s_network(self, cli, public_data, precision):
        folder = public_data / "evolve"
        options = ("--data", folder / "mushrooms-output.tsv", "--rows", 200)
        report = verified(cli, folder / "mushrooms-final.json", *options, "--precision", precision)
        assert (report["rows"], report["precision"]) == (200, precision)
        assert report["label_agreement"] >= 0.99


def test_verify_says_that_the_virtual_board_is_pretend(cli, lamp):
    result = cli("verify", lamp, "--port", "virtual://", "--rows", 50)
    assert "The pretend board" in result.out
    assert "50 rows, 0 mismatches" in result.out


def test_verify_finds_out_which_precision_was_flashed(cli, lamp, monkeypatch):
    board = ports.open_port("virtual://", model=quantize(trained(), "int8"))
    monkeypatch.setattr(ports, "open_port", lambda url, rig: board)
    result = cli("verify", lamp, "--port", "COM3", "--rows", 5, "--json")
    assert json.loads(result.out)["precision"] == "int8"


def test_export_writes_a_sketch_and_says_how_close_it_is(cli, lamp):
    result = cli("export", lamp, "--out", "lamp", "--name", "eye", "--precision", "int8")
    assert "largest error" in result.out
    needs = estimate_shape(quantize(trained(), "int8").shape, BOARDS["uno"])
    assert f"{needs.flash:,} bytes of flash, {needs.ram} of RAM" in result.out
    assert f"{needs.milliseconds:.2g} ms" in result.out
    assert "TCS34725" in Path("lamp/sensor_driver.h").read_text()
    assert "eye_predict" in Path("lamp/model.h").read_text()
    assert "--force" in cli("export", lamp, "--out", "lamp").err


def test_a_model_too_large_for_the_board_is_not_exported(cli):
    trained(hidden=(150, 150)).save("large.json")
    result = cli("export", "large.json", "--out", "large")
    assert (result.code, Path("large").exists()) == (1, False)
    assert "does not fit" in cli("flash", "large.json", "--port", "virtual://").err
    assert cli("export", "large.json", "--out", "large", "--board", "mega").code == 0


def test_push(cli, lamp):
    assert f"pushed model {on_board().hash}" in cli("push", lamp, "--port", "virtual://").out


def test_push_says_where_int16_changes_answers_and_verify_then_agrees(cli, monkeypatch):
    model = make_model([number("x", -1e6, 1e6, scale=1.0)], [number("y")], output="linear")
    model = dataclasses.replace(
        model, profile=HeldRows(np.linspace(-1, 1, 50, dtype=np.float32)[:, None])
    )
    model.save("fine.json")
    board = ports.open_port("virtual://", model=quantize(model))
    monkeypatch.setattr(ports, "open_port", lambda url, rig: nullcontext(board))
    assert "model to float" in cli("verify", "fine.json", "--port", "COM3").out
    refused = cli("push", "fine.json", "--port", "COM3")
    assert refused.code == 1 and "always int16, which changes" in refused.err
    assert "model to float" in cli("verify", "fine.json", "--port", "COM3").out
    assert cli("push", "fine.json", "--port", "COM3", "--force").code == 0
    result = cli("verify", "fine.json", "--port", "COM3")
    assert result.code == 0 and "0 mismatches" in result.out and "model to int16" in result.out


@needs_simulator
@pytest.mark.parametrize("board", ["Uno", "Mega"])
def test_flash_goes_through_the_bootloader(cli, lamp, board):
    result = cli("flash", lamp, "--port", f"sim://{board.lower()}")
    assert result.out == (
        f"The simulated {board} runs the traffic-light sketch,"
        f" with flashed model {on_board().hash}.\n"
    )


@needs_simulator
def test_flash_with_no_model(cli):
    assert "no model yet" in cli("flash", "--port", "sim://uno").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("flash", "--port", "no-such-port"), "There is no port"),
        (("flash", "--port", "loop://"), "use push"),
        (("flash", "--port", "virtual://", "--board", "toaster"), "Choose from uno"),
        (("flash", "--port", "virtual://", "--sketch", "general"), "runs no C"),
        (("flash", "--port", "sim://uno", "--sketch", "traffic_light"), "general, traffic-light"),
        (("verify", "--port", "virtual://", "--data", "none.csv"), "none.csv"),
    ],
)
def test_bad_input_gets_one_message(cli, lamp, arguments, message):
    result = cli(*arguments, lamp)
    assert (result.code, result.out) == (1, "")
    assert message in result.err


def test_doctor_says_what_to_install(cli, monkeypatch):
    monkeypatch.setenv("PATH", "")
    result = cli("doctor")
    assert result.code == 0
    assert "apt install arduino-builder" in result.out
    assert "libsimavr-dev" in result.out


def test_the_first_row_of_headerless_data_is_replayed_too(cli):
    Path("d.csv").write_text("sky,wind,play\n" + "sun,calm,yes\nrain,gale,no\nsun,gale,no\n" * 5)
    cli("train", "d.csv", "--header", "--out", "m.json")
    Path("new.csv").write_text("sun,calm\nrain,gale\n")
    result = cli("verify", "m.json", "--port", "virtual://", "--data", "new.csv", "--json")
    assert result.code == 0, result.err
    assert json.loads(result.out)["rows"] == 2
