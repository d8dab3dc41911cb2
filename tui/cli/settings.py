"""From a command's sources and options to a config and its data."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from perceptui.core.errors import PerceptuiError
from perceptui.tui.cli.common import note, progress

if TYPE_CHECKING:
    from perceptui.core.data.dataset import Dataset
    from perceptui.core.formats.sources import Opened
    from perceptui.core.model.config import Config


def _setting(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help)


Test = Annotated[Path | None, _setting("FILE", "Test on this file, and hold nothing back.")]
Holdback = Annotated[str | None, _setting("PERCENT", "The share of rows to test on (20).")]
Seed = Annotated[str | None, _setting("N", "Decides the split and the starting weights (0).")]
Recipe = Annotated[str | None, _setting("NAME", "auto, classic (evolve's way) or elektor.")]
Hidden = Annotated[str | None, _setting("WIDTHS", "Hidden layers, such as 40,40 or none.")]
Activation = Annotated[str | None, _setting("NAME", "relu, tanh, sigmoid or linear.")]
Optimizer = Annotated[str | None, _setting("NAME", "adamw, momentum or sgd.")]
LearningRate = Annotated[str | None, _setting("RATE", "The size of each step.")]
BatchSize = Annotated[str | None, _setting("ROWS", "Rows in each update.")]
Epochs = Annotated[str | None, _setting("N", "Passes over the training rows.")]
Iterations = Annotated[str | None, _setting("N", "Updates in all, in place of epochs.")]
Others = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Any setting of a config. May be repeated."),
]


def configure(
    sources: list[str],
    typed: Mapping[str, str | None],
    *,
    targets: list[str] | None = None,
    test: Path | None = None,
    recipe: str | None = None,
    others: list[str] | None = None,
) -> "Opened":
    """Open the sources, then apply the recipe, the typed settings and --set, in that order."""
    from perceptui.core.formats.sources import open_sources
    from perceptui.core.model.config import with_settings
    from perceptui.core.model.options import full_key, parse_setting
    from perceptui.core.model.recipes import with_recipe

    with progress("Downloading") as report:
        opened = open_sources(sources, report)
    config = with_recipe(opened.config, recipe) if recipe else opened.config
    texts = {full_key(name): text for name, text in typed.items() if text is not None}
    for other in others or ():
        name, equals, text = other.partition("=")
        if not equals:
            raise PerceptuiError(f"--set {other} needs a value, as in --set momentum=0.8.")
        texts[full_key(name)] = text
    settings = {key: parse_setting(key, text) for key, text in texts.items()}
    if targets:
        settings["data.targets"] = targets
    if test:
        settings["data.test"] = str(test.resolve())
    config = with_settings(config, settings)
    if config.data.test in config.data.sources:
        note("The test file is also training data, so its score says nothing about new rows.")
    if 0 < (percent := settings.get("data.holdback") or 0) < 1:
        note(f"Holding back {percent:g}% of the rows. For {percent:.0%}, give {percent * 100:g}.")
    return opened._replace(config=config)


def read_data(config: "Config") -> "Dataset":
    """Read and prepare the data, say what was chosen, and have the kernels ready."""
    from concurrent.futures import ThreadPoolExecutor

    from perceptui.core.data.dataset import load_dataset
    from perceptui.core.net.trainer import warm_up

    if not config.data.sources:
        raise PerceptuiError("This network comes with no data. Give a data file beside it.")
    with ThreadPoolExecutor(1) as background:
        kernels = background.submit(warm_up, _say_compiling)
        with progress("Reading") as report:
            dataset = load_dataset(config.data, config.seed, report)
        for line in dataset.notes:
            note(line)
        kernels.result()
    return dataset


def _say_compiling() -> None:
    note("Compiling the training kernels for this processor. This happens once.")
