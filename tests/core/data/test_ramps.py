"""Numbers as ramps: their fitting, and the inputs that they give."""

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace

from perceptui import core
from perceptui.core.data.encoder import Encoder
from perceptui.core.data.fitting import fit_number
from perceptui.core.data.settings import ColumnSettings
from perceptui.core.data.thresholds import Gap
from perceptui.core.firmware.quantize import quantize


def fitted(values, ramps=4, **chosen):
    return fit_number("x", np.array(values, float), ColumnSettings(**chosen), "z-score", 0.5, ramps)


def inputs(column, *values):
    """Before the ramps are centred."""
    column = replace(column, ramp_means=())
    return Encoder((column,), ()).encode(np.array(values)[:, None]).matrix()


def test_ramps_rise_in_turn_and_the_outer_ones_go_on_for_their_own_width():
    column = fitted(range(0, 81))
    assert column.knots == (0, 20, 40, 60, 80)
    expected = [[-1, 0, 0, 0], [-0.5, 0, 0, 0], [1, 0.25, 0, 0], [1, 1, 1, 1.5], [1, 1, 1, 2]]
    assert inputs(column, -np.inf, -10, 25, 90, 1e30) == pytest.approx(np.array(expected))


@pytest.mark.parametrize("values", [[0, 1] * 20, [0] * 39 + [1], [5] * 40, [np.nan] * 3, [7]])
def test_a_switch_or_a_constant_stays_as_it_is(values):
    assert fitted(values, 8) == fitted(values, 0)


def test_repeated_quantiles_are_merged():
    assert fitted([1] * 30 + [2] * 30 + [3] * 30, 8).knots == (1, 2, 3)


def test_with_log_the_ramps_are_told_apart_by_their_logarithms():
    random = np.random.default_rng(0)
    assert fitted(random.lognormal(0, 4, 500), 8, scaling="log").ramps == 8
    assert fitted(random.normal(0, 1e-20, 500), 8, scaling="log").ramps == 0  # all are log(1)


@pytest.mark.parametrize("zeros, signs", [(0, [1]), (100, [1]), (0, [-1]), (50, [1, -1])])
def test_values_over_many_decades_keep_their_ramps(zeros, signs):
    sizes = np.append(10 ** np.random.default_rng(0).uniform(-4, 5, 900), np.zeros(zeros))
    values = sizes * np.resize(signs, len(sizes))
    column = fitted(values, 8)
    assert (column.scaling, column.ramps) == ("log", 8)
    assert np.isfinite(inputs(column, -1, 0, np.nan, 1e9)).all()
    assert fitted(values, 8, scaling="z-score").scaling == "z-score"


def test_ramps_are_centred_so_that_many_of_them_kill_no_neuron():
    x = np.random.default_rng(0).normal(size=(500, 60))
    x[:, 30:] = x[:, 30:].clip(0)
    frame = pd.DataFrame(x).add_prefix("x").assign(y=np.where(abs(x[:, 0]) > 0.7, "p", "q"))
    model = core.train(frame, "y", ramps=16, hidden=(16,), iterations=300, holdback=0)
    encoded = model.encoder.encode(x).matrix()
    assert np.abs(encoded.mean(axis=0)).max() < 0.02
    sums = encoded @ model.network.weights[0].T + model.network.biases[0]
    assert (sums > 0).any(axis=0).all()


def test_a_missing_value_is_the_fill_and_a_flag():
    column = fitted([*range(81), np.nan])
    assert inputs(column, np.nan, 40).tolist() == [[1, 1, 0, 0, 1], [1, 1, 0, 0, 0]]
    assert Encoder((column,), ()).input_names()[-2:] == ["x 60..80", "x missing"]


def test_no_knot_gives_a_row_away():
    values = np.random.default_rng(0).normal(size=9)
    assert not set(fitted(values, 8).knots) & set(values)


def test_a_column_overrules_the_whole_and_the_held_back_rows_have_no_say(tmp_path):
    a, b = np.random.default_rng(0).uniform(size=(2, 200))
    frame = pd.DataFrame({"a": a, "b": b, "y": np.abs(a - 0.5) + b})
    settings = {"ramps": 4, "data.columns.b.ramps": 0, "iterations": 50, "split": "tail"}
    model = core.train(frame, "y", all_rows=False, **settings)
    assert [it.width for it in (*model.encoder.inputs, *model.encoder.targets)] == [4, 1, 1]
    frame.loc[190:, "a"] += 1
    assert core.train(frame, "y", all_rows=False, **settings).encoder.inputs == model.encoder.inputs
    model.save(tmp_path / "model.json")
    assert core.load_model(tmp_path / "model.json").encoder == model.encoder


def with_thresholds(frame, most=16):
    return core.train(frame, "y", thresholds=most, hidden=(), iterations=1, holdback=0).encoder


def test_a_step_gets_a_steep_ramp_and_noise_gets_none():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.uniform(0, 100, (500, 4)), columns=[*"abcd"])
    frame["y"] = 50 * (frame.a > 60) + 30 * ((frame.b > 30) & (frame.c < 50)) + random.random(500)
    frame.loc[::50, "d"] = np.nan
    *stepped, noise = with_thresholds(frame).inputs
    for column, threshold in zip(stepped, (60, 30, 50), strict=True):
        assert column.knots[1:-1] == pytest.approx([threshold] * 2, abs=1.5)
    assert not noise.knots
    assert [it.ramps for it in with_thresholds(frame, 1).inputs] == [3, 0, 0, 0]


def test_a_threshold_that_is_too_sharp_for_a_board_is_widened():
    values = np.append(np.arange(100.0), 50 + 1e-9)
    column = fit_number("x", values, ColumnSettings(), "z-score", 0.5, 0, [Gap(50, 50 + 1e-9)])
    _, below, above, _ = column.knots
    assert below < 50 < above and 2**-14 < (above - below) / (column.high - column.low) < 2**-12


def test_small_thresholds_of_either_sign_hold_on_a_board():
    random = np.random.default_rng(0)
    current = random.choice([-1, 1], 600) * 10 ** random.uniform(-4, 3, 600)
    state = np.select([current < -0.01, current > 0.01], ["drain", "charge"], "sleep")
    model = core.train(pd.DataFrame({"current": current, "y": state}), "y", thresholds=2, hidden=())
    raw = np.float32([[-900], [-0.02], [-0.005], [0], [0.005], [0.02], [900]])
    assert quantize(model, "int16").run(raw).top.tolist() == [1, 1, 2, 2, 2, 0, 0]


def test_the_check_for_unknown_readings_is_the_same_with_ramps():
    plain, with_ramps = (core.train("circles", ramps=ramps, iterations=20) for ramps in (0, 8))
    assert with_ramps.encoder.input_width == 16 and with_ramps.familiarity == plain.familiarity


def test_more_ramps_than_memory_should_hold_are_refused(monkeypatch):
    monkeypatch.setattr("perceptui.core.data.part.MAX_RAMP_CELLS", 1000)
    with pytest.raises(core.PerceptuiError, match="Use fewer ramps"):
        core.train("circles", ramps=64)
