"""Training for tests that only need the model."""

from perceptui.core.formats.sources import load_data
from perceptui.core.training.search import start_run


def train(config):
    return start_run(config, load_data(config.data, config.seed), points=0).finish().model()
