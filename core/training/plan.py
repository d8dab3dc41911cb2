"""A plan: a config with nothing left open."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import asdict, replace

from perceptui.core.data.dataset import Dataset
from perceptui.core.data.encoder import Encoder
from perceptui.core.data.motion.window import Window
from perceptui.core.firmware.estimate import fitting_hidden
from perceptui.core.model.config import Config
from perceptui.core.net.defaults import resolve
from perceptui.core.net.settings import (
    Architecture,
    Hyperparameters,
    NetworkSettings,
    TrainingSettings,
)

_FEW_LEVELS = 20

# Hidden units and weight decay. Kinds of vibration differ in small ways, which decay would erase.
_MOTION_DEFAULTS = {"gesture": (16, 0.1), "continuous": (32, 0.003)}
# Continuous motion is learned slowly.
_STEPS_A_WINDOW, _STEPS, _CONTINUOUS_RATE = 2.5, (2000, 20_000), 0.03


class Plan(NamedTuple):
    """The network to build and how to train it, with our defaults for the data filled in."""

    network: Architecture
    training: Hyperparameters


def candidate_plans(config: Config, dataset: Dataset) -> list[Plan]:
    """The usual plan, then any with other decays that need a trial. It trains nothing."""
    groups, rows = dataset.pool.groups, dataset.train.rows
    if dataset.encoder.detects:  # it needs no network, so its run is the least that there can be
        least = NetworkSettings(hidden=()), TrainingSettings(iterations=1)
        config = replace(config, network=least[0], training=least[1])
    elif dataset.window:
        config = _for_windows(config, dataset.encoder, dataset.window, rows)
    memory = groups.memory if groups.in_time_order and dataset.split.kind != "files" else 1
    kinds = is_calibration(dataset), bool(dataset.window)
    given = config.network, config.training
    network, choices = resolve(*given, dataset.encoder, rows, memory, *kinds)
    return [Plan(network, training) for training in choices]


def is_calibration(dataset: Dataset) -> bool:
    """Whether its number takes only a few values, each with readings of its own."""
    levels = dataset.pool.groups.levels
    return levels is not None and len(np.unique(levels)) <= _FEW_LEVELS


def _for_windows(config: Config, encoder: Encoder, window: Window, rows: int) -> Config:
    """One hidden layer, which the config's board can hold, and run between two samples."""
    network, training = config.network, config.training
    hidden, decay = _MOTION_DEFAULTS[window.motion]
    if network.hidden is None and not network.weights:
        network = replace(network, hidden=(fitting_hidden(encoder, window, config, hidden),))
    if training.weight_decay is None and training.optimizer == "adamw":
        training = replace(training, weight_decay=decay)
    if not (window.trigger or training.learning_rate) and training.optimizer == "adamw":
        training = replace(training, learning_rate=_CONTINUOUS_RATE)
    if not (window.trigger or training.epochs or training.iterations or training.batch_size):
        training = replace(training, iterations=int(np.clip(_STEPS_A_WINDOW * rows, *_STEPS)))
    return replace(config, network=network, training=training)


def resolved_config(config: Config, plans: Sequence[Plan]) -> Config:
    """`config` with every value written in on which the plans agree: to show, or to store."""
    network, first = plans[0]
    training = {
        name: value
        for name, value in asdict(first).items()
        if all(getattr(plan.training, name) == value for plan in plans)
    }
    del training["target_error"]  # never chosen by us, and a config spells 0 as None
    return replace(
        config,
        network=replace(
            config.network,
            hidden=network.hidden,
            activation=network.activation,
            output=network.output,
        ),
        training=replace(config.training, **training),
    )
