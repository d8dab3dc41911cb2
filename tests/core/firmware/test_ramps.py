"""Numbers as ramps on a board: the C against its twin, and the twin against the trained model."""

from dataclasses import replace

import numpy as np
import pytest

from perceptui.core.boards import BOARDS
from perceptui.core.firmware.estimate import wired
from perceptui.core.firmware.header import render_header
from perceptui.core.firmware.quantize import quantize
from perceptui.core.firmware.sketch import is_pushable
from perceptui.core.model.config import Config
from perceptui.core.net.network import Network
from tests.core.firmware import rig
from tests.core.firmware.random_models import (
    PRECISIONS,
    extreme_rows,
    labels,
    make_model,
    number,
    ramped,
    random_model,
)

on_avr = rig.needs("gcc", "avr-gcc", "simavr")
EIGHT = tuple(np.linspace(0.1, 0.9, 9).tolist())


@pytest.mark.parametrize(
    "seed, replay",
    [pytest.param(seed, rig.replay_on_pc, marks=rig.needs("gcc")) for seed in range(3)]
    + [pytest.param(seed, rig.replay_on_avr, marks=on_avr) for seed in range(3, 9)],
)
def test_the_c_gives_the_twins_bits(seed, replay, tmp_path):
    model = ramped(random_model(seed, wild=seed % 2), seed, size=100 if seed % 2 else 1)
    board_model, raw = quantize(model, PRECISIONS[seed % 3]), extreme_rows(model, 80, seed)
    assert board_model.shape.ramps and len(board_model.blob()) == board_model.shape.blob_bytes
    replay(tmp_path, render_header(board_model), raw).assert_matches(board_model, raw)


@on_avr
@pytest.mark.parametrize("flags", [["-O2", "-flto"], ["-O0"]])
def test_other_compiler_settings_give_the_same_bits(flags, tmp_path):
    model = ramped(random_model(15), 1)
    board_model, raw = quantize(model, "int16"), extreme_rows(model, 30, 0)
    replay = rig.replay_on_avr(tmp_path, render_header(board_model), raw, flags=flags)
    replay.assert_matches(board_model, raw)


@pytest.mark.parametrize("precision, share", [("int8", 0.05), ("int16", 1e-3), ("float", 1e-4)])
@pytest.mark.parametrize("signs", [[1], [1, -1], [1] * 32 + [-1] * 32])
def test_no_run_of_summed_weights_overflows(precision, share, signs):
    """Weights of one sign have the largest sum, and alternating ones the largest steps."""
    column = number("x", knots=tuple(np.linspace(0.02, 0.98, 65).tolist()), flag_missing=True)
    model = make_model([column, labels("kind", 3), column], [number("y")], output="linear")
    weights = np.resize(np.float32(signs), model.network.weights[0].shape)
    model = replace(model, network=Network((weights,), model.network.biases, "relu", "linear"))
    raw = extreme_rows(model, 2000, 0)
    expected = model.scores(raw)
    error = quantize(model, precision).predict(raw) - expected
    assert np.abs(error).max() < share * np.ptp(expected)


@on_avr
@pytest.mark.parametrize("precision", PRECISIONS)
def test_eight_ramps_cost_far_less_than_eight_inputs(precision, tmp_path):
    def cost(**fields):
        model = make_model([number("x", **fields)] * 12, [labels("class", 4)], (16,))
        header = render_header(quantize(model, precision))
        return rig.cost_on_uno(tmp_path, header, model.example_rows[:8])[0]

    plain, with_ramps = cost(), cost(knots=EIGHT)
    assert with_ramps.cycles < 2 * plain.cycles and with_ramps.ram < 2 * plain.ram


@pytest.mark.parametrize("hidden, pushable", [(4, True), (16, False)])
def test_the_shape_tells_whether_a_push_would_fit(hidden, pushable):
    inputs = [number(name, knots=EIGHT) for name in "rgb"]
    board_model = quantize(make_model(inputs, [labels("class", 3)], (hidden,)), "int16")
    circuit = wired(Config(), board_model.shape)
    assert is_pushable(board_model.shape, BOARDS["uno"], circuit) == pushable
    assert (len(board_model.blob()) <= 1012) == pushable
