"""The Python twin against the model as trained. test_header.py ties the C to the twin."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from perceptui.core.data.reading.files import read_table
from perceptui.core.errors import PerceptuiError
from perceptui.core.firmware.quantize import quantize
from perceptui.core.firmware.twin import floating
from perceptui.core.firmware.twin.runtime import BlobModel
from perceptui.core.formats.sources import load_model
from perceptui.core.model.profile import HeldRows
from perceptui.core.net.network import Network
from tests.core.firmware.random_models import (
    PRECISIONS,
    extreme_rows,
    labels,
    make_model,
    number,
    random_model,
)

seeds = st.integers(0, 999)


@pytest.mark.parametrize("precision, share", [("int8", 0.2), ("int16", 0.005), ("float", 3e-5)])
@given(seed=seeds)
def test_every_kind_of_model_stays_close_to_the_trained_one(precision, share, seed):
    """Within a share of the range of the network's outputs."""
    model = random_model(seed)
    # An int8 neuron saturates just past the sums that the sample gave it.
    raw = model.example_rows if precision == "int8" else extreme_rows(model, 200, seed)
    expected = model.network.forward(model.encoder.encode(raw))
    slack = share * max(np.ptp(expected), 1)
    least, most = (model.encoder.scores(expected + by) for by in (-slack, slack))
    outputs = quantize(model, precision).predict(raw)
    rounding = 1e-6 * np.abs(outputs)
    assert ((least - rounding <= outputs) & (outputs <= most + rounding)).all()


@given(seed=seeds, precision=st.sampled_from(PRECISIONS))
def test_absurd_models_and_inputs_give_numbers_and_the_same_verdict_as_predict(seed, precision):
    model = random_model(seed, wild=True)
    board_model, raw = quantize(model, precision), extreme_rows(model, 200, seed)
    assert not np.isnan(board_model.predict(raw)).any()
    assert (
        board_model.familiar(raw).tolist() == model.familiarity.accepts(model.encoder, raw).tolist()
    )
    assert len(board_model.blob()) == board_model.shape.blob_bytes


@pytest.mark.parametrize("size", [1e-30, 1e4, 1e30])
@pytest.mark.parametrize("output", ["sigmoid", "softmax"])
def test_tiny_and_huge_weights_keep_their_answers(size, output):
    model = make_model([number("x"), number("y")], [labels("class", 3)], output=output, size=size)
    assert quantize(model, "int16").report.label_agreement >= 0.99


def test_the_published_networks_keep_their_answers(public_data):
    light = load_model(public_data / "elektor" / "traffic-light-weights.json")
    colours = np.random.default_rng(1).integers(0, 256, (20_000, 3)) / np.float32(255)
    board_model = quantize(light, rows=colours)
    assert board_model.precision == "int16"
    assert np.abs(board_model.predict(colours) - light.scores(colours)).max() <= 0.01

    mushrooms = load_model(public_data / "evolve" / "mushrooms-final.json")
    raw = read_table([public_data / "evolve" / "mushrooms-output.tsv"]).raw(
        mushrooms.encoder.inputs
    )
    expected = mushrooms.predict(raw)
    assert np.abs(quantize(mushrooms).predict(raw) - expected.scores).max() <= 0.01
    assert np.mean(quantize(mushrooms, "int8").classify(raw) == expected.answers[:, 0]) >= 0.998


@pytest.mark.parametrize(
    "target, output", [(labels("class", 2, "spread"), "sigmoid"), (number("y"), "linear")]
)
def test_the_default_widens_where_int16_would_change_answers(target, output):
    """The readings use a millionth of the column's range, which 14 bits cannot resolve."""
    model = make_model([number("x", -1e6, 1e6, scale=1.0)], [target], output=output)
    model = dataclasses.replace(
        model, profile=HeldRows(np.linspace(-1, 1, 200, dtype=np.float32)[:, None])
    )
    widened, forced = quantize(model), quantize(model, "int16")
    assert (widened.precision, widened.report.changed) == ("float", 0)
    assert (forced.precision, forced.report.widened) == ("int16", None)
    assert f"int16 changed {forced.report.changed:.2%} of answers" in widened.report.text()


def identity_model(target, sample):
    """It predicts its one input, which runs from 0 to 1."""
    model = make_model([number("x", center=0.0, scale=1.0)], [target], output="linear")
    network = Network((np.float32([[1]]),), (np.float32([0]),), "relu", "linear")
    return dataclasses.replace(
        model, network=network, profile=HeldRows(np.float32(sample)[:, None])
    )


def test_a_few_huge_predictions_do_not_excuse_errors_in_the_rest():
    target = number("y", center=0.0, scale=1.0)
    assert quantize(identity_model(target, np.linspace(0, 1, 200))).precision == "int16"
    spiked = quantize(identity_model(target, [*np.linspace(0, 1e-4, 195), 1, 1, 1, 1, 1]))
    assert (spiked.precision, spiked.report.blurred) == ("float", ())


def test_a_few_easy_rows_to_measure_on_do_not_hide_what_the_sample_shows():
    model = identity_model(number("y", center=0.0, scale=1.0), [*np.linspace(0, 1e-4, 199), 1])
    easy = np.float32([[0], [0.5], [1]])
    assert quantize(model, "int16", easy).report.changed == 0
    assert quantize(model, rows=easy).precision == "float"


def test_a_target_with_more_digits_than_a_float_is_named_and_not_widened_in_vain():
    target = number("y", 1e9, 1e9 + 1000, center=1e9, scale=1000.0)
    board_model = quantize(identity_model(target, np.linspace(0, 1, 200)))
    assert board_model.precision == "int16"
    assert "too few for y" in board_model.report.text()


def test_the_report_gives_the_true_distance():
    model = make_model([number("x"), number("y")], [labels("class", 6)], (20,), seed=3)
    raw = np.random.default_rng(0).random((5000, 2), np.float32)
    board_model, expected = quantize(model, "int8", raw), model.predict(raw)
    agreement = np.mean(board_model.top(raw) == expected.answers[:, 0])
    assert board_model.report.label_agreement == pytest.approx(agreement) != 1
    assert board_model.report.max_error == np.abs(board_model.predict(raw) - expected.scores).max()


def test_the_best_label_wins_even_where_every_score_rounds_to_zero():
    model = make_model([number("x")], [labels("class", 3)])
    weights, biases = np.zeros((3, 1), np.float32), np.float32([-15, -13, -14])
    network = Network((weights,), (biases,), "relu", "sigmoid")
    board_model = quantize(dataclasses.replace(model, network=network))
    assert board_model.predict(model.example_rows).max() == 0
    assert set(board_model.classify(model.example_rows)) == {1}


def test_the_hash_follows_the_model_and_survives_saving(tmp_path):
    model = random_model(5)
    model.save(tmp_path / "model.json")
    again = quantize(load_model(tmp_path / "model.json"), "int16", rows=model.example_rows[:3])
    others = quantize(model, "int8"), quantize(random_model(10), "int16")
    assert quantize(model, "int16").hash == again.hash not in [other.hash for other in others]


@given(position=st.integers(0, 10_000), flip=st.integers(1, 255), cut=st.booleans())
def test_a_damaged_blob_is_refused(position, flip, cut):
    blob = bytearray(quantize(random_model(1), "int16").blob())
    position %= len(blob)
    blob[position] ^= flip
    with pytest.raises(PerceptuiError, match="not a model"):
        BlobModel(blob[:position] if cut else blob)


def test_a_layer_too_wide_to_count_on_a_board_is_refused():
    with pytest.raises(PerceptuiError, match="at most 32,767"):
        quantize(make_model([number("x")], [labels("class", 2)], (32_768,)))


def test_our_exponential_and_logarithm_are_accurate():
    powers = np.linspace(-80, 88, 20_001, dtype=np.float32)
    np.testing.assert_allclose(floating.exp(powers), np.exp(powers.astype(float)), rtol=1e-5)
    values = np.exp(powers)
    np.testing.assert_allclose(floating.log(values), np.log(values.astype(float)), 2e-7, 1e-7)
