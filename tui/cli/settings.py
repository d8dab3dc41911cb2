"""From a command's sources and options to a config and its data."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from perceptui.core.errors import PerceptuiError
from perceptui.core.wording import as_typed
from perceptui.tui.cli.common import reporting

if TYPE_CHECKING:
    from perceptui.core.data.dataset import Dataset
    from perceptui.core.formats.sources import Opened
    from perceptui.core.model.config import Config

_SETTING = re.compile(r"(data\.columns\..+?\.\w+|[^=]*)=(.*)", re.S)  # a column's name may hold =


def _setting(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help)


Test = Annotated[Path | None, _setting("FILE", "Hold back this file, and nothing else.")]
Holdback = Annotated[str | None, _setting("PERCENT", "The share of rows to hold back (20).")]
Split = Annotated[str | None, _setting("HOW", "What to hold back: auto, rows, tail or files.")]
Ignore = Annotated[list[str] | None, _setting("NAME", "A column to leave out. May be repeated.")]
Window = Annotated[str | None, _setting("LENGTH", "Of motion: auto, none, readings, or as 1.5s.")]
Motion = Annotated[str | None, _setting("KIND", "gesture or continuous.")]
Rate = Annotated[str | None, _setting("HZ", "Readings a second, where the data has no clock.")]
Seed = Annotated[str | None, _setting("N", "Decides the split and the starting weights (0).")]
Recipe = Annotated[str | None, _setting("NAME", "auto, classic (evolve's way) or elektor.")]
Hidden = Annotated[str | None, _setting("WIDTHS", "Hidden layers, such as 40,40 or none.")]
Activation = Annotated[str | None, _setting("NAME", "relu, tanh, sigmoid or linear.")]
Optimizer = Annotated[str | None, _setting("NAME", "adamw, momentum or sgd.")]
LearningRate = Annotated[str | None, _setting("RATE", "The size of each step.")]
BatchSize = Annotated[str | None, _setting("ROWS", "Rows in each step.")]
Epochs = Annotated[str | None, _setting("N", "Passes over the training rows.")]
Iterations = Annotated[
    str | None,
    typer.Option("--steps", "--iterations", metavar="N", help="Steps in all, in place of epochs."),
]
Others = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Any setting of a config. May be repeated."),
]


def configure(
    sources: list[str] | None,
    typed: Mapping[str, Any],
    *,
    targets: list[str] | None = None,
    test: Path | None = None,
    recipe: str | None = None,
    others: list[str] | None = None,
    workspace: Path | None = None,
) -> "Opened":
    """Open the sources or the project, with the options given. --set comes after the named ones."""
    from perceptui.core.actions import inputs
    from perceptui.core.actions.here import Here

    given = {**typed, "targets": targets or None, "test": test}
    settings = {name: value for name, value in given.items() if value is not None}
    for other in others or ():
        if not (parts := _SETTING.fullmatch(other)):
            raise PerceptuiError(
                f"--set {as_typed(other)} needs a value, as in --set momentum=0.8."
            )
        settings[parts[1]] = parts[2]
    here = Here(workspace, sources)
    with reporting() as reporter:
        return inputs.configure(here.sources(), settings, recipe, reporter, here.root)


def read_data(config: "Config") -> "Dataset":
    from perceptui.core.actions import train

    with reporting() as reporter:
        return train.prepare_data(config, reporter)
