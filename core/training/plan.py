"""A plan: a config with nothing left open."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import asdict, replace

from perceptui.core.data.dataset import Dataset
from perceptui.core.model.config import Config
from perceptui.core.net.defaults import resolve
from perceptui.core.net.settings import (
    Architecture,
    Hyperparameters,
    NetworkSettings,
    TrainingSettings,
)

_FEW_LEVELS = 20


class Plan(NamedTuple):
    """The network to build and how to train it, with our defaults for the data filled in."""

    network: Architecture
    training: Hyperparameters


def candidate_plans(config: Config, dataset: Dataset) -> list[Plan]:
    """One plan, or several where only a trial can choose. It trains nothing, so it is quick."""
    groups, rows = dataset.pool.groups, dataset.train.rows
    if dataset.encoder.detects:  # it needs no network, so its run is the least that there can be
        least = NetworkSettings(hidden=()), TrainingSettings(iterations=1)
        config = replace(config, network=least[0], training=least[1])
    memory = groups.memory if groups.in_time_order and dataset.split.kind != "files" else 1
    few = groups.levels is not None and len(np.unique(groups.levels)) <= _FEW_LEVELS
    network, choices = resolve(config.network, config.training, dataset.encoder, rows, memory, few)
    return [Plan(network, training) for training in choices]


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
