"""The command line that repeats a config headless."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from perceptui.core.formats.corrections import with_corrections
from perceptui.core.formats.project_file import project_config
from perceptui.core.model.config import COLUMNS, Config, differences, load_config, with_settings
from perceptui.core.model.examples import EXAMPLES, FOLDER
from perceptui.core.model.options import OPTIONS, format_setting
from perceptui.core.project import find_project, project_named
from perceptui.core.wording import as_typed, from_here

# The settings that `train` has an option for. The rest go through --set.
FLAGS = {
    "data.holdback": "--holdback",
    "data.split": "--split",
    "data.window": "--window",
    "data.motion": "--motion",
    "seed": "--seed",
    "network.hidden": "--hidden",
    "network.activation": "--activation",
    "training.optimizer": "--optimizer",
    "training.learning_rate": "--learning-rate",
    "training.batch_size": "--batch-size",
    "training.epochs": "--epochs",
    "training.iterations": "--iterations",
}


def train_command(name: str, config: Config) -> str:
    """`name` is what was opened: an example's name stands for its data and settings."""
    sources, base = _starting_point(name, config)
    words = ["perceptui", "train", *sources]
    changed = {key: value for key, (_, value) in differences(base, config).items()}
    changed.pop("data.sources", None)
    if config.training.epochs and config.training.iterations:
        changed["training.iterations"] = config.training.iterations  # --epochs alone clears it
    elif "training.epochs" in changed and config.training.epochs:
        changed.pop("training.iterations", None)
    for key, value in changed.items():
        if key == "data.targets" and value:
            words += [word for target in value for word in ("--target", target)]
        elif key == "data.test" and value:
            words += ["--test", _short(value)]
        elif key.startswith(COLUMNS) and key.endswith(".role") and value == "ignore":
            words += ["--ignore", key.removeprefix(COLUMNS).removesuffix(".role")]
        elif key in FLAGS and value is not None:
            words += [FLAGS[key], format_setting(value)]
        else:
            text = format_setting(value) if key in OPTIONS or value is None else _toml(value)
            words += ["--set", f"{key}={text}"]
    return as_typed(*words)


def _starting_point(name: str, config: Config) -> tuple[Sequence[str], Config]:
    """The command's sources, and the config that they open as."""
    sources = config.data.sources
    if len(sources) == 1 and (project := project_named(Path(sources[0]))):
        words = [] if project == find_project() else [_short(str(project.root))]
        return words, with_corrections(project_config(project))
    if name in EXAMPLES:
        example = load_config(FOLDER / f"{name}.toml")
        if example.data.sources == sources:
            return [name], with_corrections(example)
    bare = with_settings(Config(), {"data.sources": sources})
    return list(map(_short, sources)), with_corrections(bare)


def _short(path: str) -> str:
    """Relative if inside the current folder, and never taken for an option or an example."""
    relative = str(from_here(Path(path)))
    return f"./{relative}" if relative.startswith(("-", "~")) or relative in EXAMPLES else relative


def _toml(value: Any) -> str:
    value = msgspec.to_builtins(value)
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}={_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)
