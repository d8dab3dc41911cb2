"""Models whose answers are known by construction, for the analog inputs A0, A1 and A2."""

import numpy as np

from perceptui.core.data.encoder import Encoder, LabelColumn
from perceptui.core.firmware.quantize import quantize
from perceptui.core.model.config import Config, with_settings
from perceptui.core.model.familiarity import fit_familiarity
from perceptui.core.model.model import Model
from perceptui.core.model.profile import HeldRows
from perceptui.core.net.network import Network
from tests.core.firmware.random_models import number

KEYS = ("A0", "A1", "A2")
SENSOR = "analog:A0,A1,A2"


def _raw(name):
    return number(name, -100.0, 1100.0, center=0.0, scale=1.0)


def _model(keys, targets, weights, biases, output, top, settings):
    encoder = Encoder(tuple(map(_raw, keys)), tuple(targets))
    network = Network((np.float32(weights),), (np.float32(biases),), "relu", output)
    sample = np.random.default_rng(0).uniform(0, top, (400, len(keys))).astype(np.float32)
    config = with_settings(Config(), {"sensor": SENSOR} | settings)
    return Model(encoder, network, fit_familiarity(encoder, sample, None), HeldRows(sample), config)


def chooser(labels, answer, keys=KEYS, top=1023, **settings):
    """Gives `answer` three times the score of each other label, for readings up to `top`."""
    biases = [np.log(3) * (label == answer) for label in labels]
    target = LabelColumn("class", tuple(labels), "one-hot")
    weights = np.zeros((len(labels), len(keys)))
    return _model(keys, [target], weights, biases, "softmax", top, settings)


def scaler(gains, keys=KEYS, **settings):
    """A number for each name in `gains`: that many times the last of its inputs."""
    weights = [[0] * (len(keys) - 1) + [gain] for gain in gains.values()]
    return _model(keys, map(_raw, gains), weights, [0] * len(gains), "linear", 1023, settings)


def int16(model):
    return quantize(model, "int16")
