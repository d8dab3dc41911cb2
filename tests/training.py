"""Training for tests that only need the model."""

from perceptui.core.formats.sources import load_data
from perceptui.core.training.run import Run


def train(config):
    return Run(config, load_data(config.data, config.seed), points=0).finish().model()
