"""How much "unknown" refuses of real colour readings: untaught classes, and good rows."""

from functools import cache

import numpy as np
import pytest

from perceptui import core
from perceptui.core.data.dataset import prepare
from perceptui.core.data.matching import model_inputs
from perceptui.core.firmware.quantize import quantize
from perceptui.core.formats.sources import open_sources, read_data
from perceptui.core.training.scoring import familiarity_of

TCS, PHOTOS, LDR = "tcs3200", "traffic-light-photos.csv", "ldr-recordings"


@cache
def opened(path):
    settings = open_sources([path]).config.data
    return read_data(settings), settings


@pytest.fixture
def colours(public_data):
    return lambda name: opened(public_data / "colour-sensor" / name)


def refused(dataset, raw):
    return ~familiarity_of(dataset).accepts(dataset.encoder, raw)


def good_rows_refused(dataset):
    """The share that the score counts: of the held-back rows, in every turn."""
    turns = [dataset, *dataset.rotation()]
    return np.concatenate([refused(turn, turn.test.raw) for turn in turns]).mean()


def leaving_out_each_class(table, settings, seeds):
    """Mean shares refused: of the class by the scored and the saved model, and of good rows."""
    classes = table.columns[prepare(table, settings, 0).encoder.targets[0].name].labels.codes
    scored, saved, good = [], [], []
    for left_out in np.unique(classes):
        taught = table.take(np.flatnonzero(classes != left_out))
        untaught = table.take(np.flatnonzero(classes == left_out))
        for seed in range(seeds):
            dataset = prepare(taught, settings, seed)
            raw = model_inputs(untaught, dataset.encoder)
            scored.append(refused(dataset, raw).mean())
            good.append(good_rows_refused(dataset))
        saved.append(refused(dataset.all_rows, raw).mean())
    return np.mean(scored), np.mean(saved), np.mean(good)


@pytest.mark.parametrize("name, seeds, least", [(TCS, 1, 0.3), (PHOTOS, 4, 0.75)])
def test_an_untaught_class_is_refused_and_good_rows_seldom_are(colours, name, seeds, least):
    """The split of tcs3200 is by time, and so the same at every seed."""
    scored, saved, good = leaving_out_each_class(*colours(name), seeds)
    assert min(scored, saved) >= least and good <= 0.015
    whole = [good_rows_refused(prepare(*colours(name), seed)) for seed in range(seeds)]
    assert np.mean(whole) <= 0.015


@pytest.mark.parametrize("seed", range(4))
def test_recordings_that_drift_are_seldom_refused(colours, seed):
    table, settings = colours(LDR)
    dataset = prepare(table, settings, seed)
    assert good_rows_refused(dataset) <= 0.1
    # The same for someone who has only the training recordings, one of most classes.
    fewer = prepare(table.take(dataset.train.source_rows), settings, seed).all_rows
    assert refused(fewer, dataset.test.raw).mean() <= 0.1


@pytest.mark.parametrize("name", [TCS, PHOTOS, LDR])
@pytest.mark.parametrize("seed", range(3))
def test_a_dead_sensor_is_unknown(colours, name, seed):
    dataset = prepare(*colours(name), seed)
    zeros = np.zeros((1, len(dataset.encoder.inputs)), np.float32)
    assert refused(dataset, zeros).all() and refused(dataset.all_rows, zeros).all()


def test_mushrooms_are_all_answered_rightly(public_data):
    scores = core.train(public_data / "mushrooms").metrics.scores
    assert scores.wrong == 0 and scores.unknown <= scores.rows / 1000


def test_the_default_traffic_light_fits_a_push_to_an_uno():
    model = core.train("traffic-light")
    assert core.push(model, "virtual://").identity.source == "pushed"
    assert len(quantize(model).blob()) <= 600
