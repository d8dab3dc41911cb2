"""Named sets of settings: our defaults, and the ways of the two founding articles."""

from typing import Any

from msgspec.structs import replace

from perceptui.core.errors import PerceptuiError
from perceptui.core.model.config import Config, with_settings

_PLAIN_BACKPROPAGATION = {
    "network.activation": "sigmoid",
    "network.output": "sigmoid",
    "training.loss": "squared",
    "training.optimizer": "sgd",
    "training.schedule": "constant",
    "training.batch_size": 1,
    "training.weight_decay": 0,
    "training.balance": False,
    "training.all_rows": False,
}

RECIPES: dict[str, dict[str, Any]] = {
    "auto": {},
    "classic": {
        **_PLAIN_BACKPROPAGATION,
        "data.scaling": "min-max",
        "data.encoding": "spread",
        "network.weight_range": (-1, 1),
        "network.bias_range": (-1, 1),
        "training.rule": "classic",
        "training.learning_rate": 0.01,
    },
    "elektor": {
        **_PLAIN_BACKPROPAGATION,
        "data.scaling": "min-max",
        "network.hidden": (6,),  # with every weight positive, a larger network starts saturated
        "network.weight_range": (0.25, 0.75),
        "network.bias_range": (0.25, 0.75),
        "network.learn_biases": False,
        "training.learning_rate": 0.5,
        "training.target_margin": 0.01,
        "training.target_error": 0.0005,
    },
}


def is_plain_backpropagation(config: Config) -> bool:
    """Whether it learns as the founding articles do."""
    return (config.training.optimizer, config.training.loss) == ("sgd", "squared")


def with_recipe(config: Config, name: str) -> Config:
    """The same data and roles, with the recipe's normalization, network and training."""
    if name.lower() not in RECIPES:
        raise PerceptuiError(f"There is no recipe {name}. Choose from {', '.join(RECIPES)}.")
    fresh = Config()
    cleared = replace(config, network=fresh.network, training=fresh.training, changes=())
    inputs = "scaling", "encoding", "ramps", "thresholds", "top_columns"
    defaults = dict.fromkeys(f"data.{name}" for name in inputs)
    return with_settings(cleared, defaults | RECIPES[name.lower()])
