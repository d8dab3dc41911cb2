"""The whole loop for scripts and notebooks. docs/python.md has examples.

Each function parses its arguments and calls the action that the commands and the workbench call.
Notes go to the `perceptui` logger: as warnings where something was left out, else as information.
"""

import logging
import warnings
from collections.abc import Iterable, Sequence
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from perceptui.core.actions.inputs import Data, configure, paths_in, table_of
from perceptui.core.actions.reporting import Reporter
from perceptui.core.boards import Precision
from perceptui.core.data.table import Table
from perceptui.core.errors import PerceptuiError
from perceptui.core.files import user_path
from perceptui.core.formats.sources import Opened, load_model
from perceptui.core.model.model import Model

if TYPE_CHECKING:
    from perceptui.core.actions.deploy import Deployed, Verified
    from perceptui.core.actions.inspect import Inspection

ModelOrPath = Model | str | Path
Target = str | int | Sequence[str | int] | None

_log = logging.getLogger("perceptui")


def inspect(data: Data, target: Target = None, **settings: Any) -> "Inspection":
    """The columns and their roles, the split, the notes and the findings. It trains nothing."""
    from perceptui.core.actions import inspect

    reporter = Reporter()
    opened, table = _open(data, target, None, settings, reporter)
    return inspect.inspect(opened.config, reporter, table)


def train(
    data: Data, target: Target = None, *, recipe: str | None = None, **settings: Any
) -> Model:
    """Train on a SOURCE, a list of files or a table. Settings are named as in a config."""
    from perceptui.core.actions import train
    from perceptui.core.training.run import DIVERGED

    reporter = Reporter()
    opened, table = _open(data, target, recipe, settings, reporter)
    trained = train.train(opened, reporter, table=table)
    dataset = trained.run.dataset
    _log_notes(trained.notes, routine=set(dataset.notes) - set(dataset.left_out))
    if trained.run.trainer.diverged:
        warnings.warn(DIVERGED, RuntimeWarning, stacklevel=2)
    return trained.model


def predict(model: ModelOrPath, data: Data) -> pd.DataFrame:
    """`prediction`, a score per output and `familiar` for each row, with `attrs["notes"]`."""
    from perceptui.core.actions import predict

    predicted = predict.predict(_model(model), data)
    _log_notes(predicted.notes, routine=set(predicted.notes) - set(predicted.table.notes))
    frame = predicted.frame()
    if isinstance(data, pd.DataFrame):
        frame.index = data.index
    frame.attrs["notes"] = predicted.notes
    return frame


def export(
    model: ModelOrPath,
    folder: str | Path,
    board: str | None = None,
    precision: Precision | None = None,
    force: bool = False,
    *,
    data: Data | None = None,
    sketch: str | None = None,
    name: str = "model",
    workspace: str | Path | None = None,
    sensor: str | None = None,
    rate: float | None = None,
    outputs: dict[str, Any] | str | None = None,
    rename: bool = False,
) -> str:
    """Write a sketch folder, and say how far its arithmetic is from the float model."""
    from perceptui.core.actions import deploy

    exported = deploy.export(
        _model(model),
        user_path(folder),
        Reporter(_log.warning),
        board=board,
        precision=precision,
        data=data,
        sketch=sketch,
        name=name,
        force=force,
        workspace=workspace,
        wiring={"sensor": sensor, "rate": rate, "outputs": outputs},
        rename=rename,
    )
    return str(exported)


def flash(
    model: ModelOrPath | None,
    port: str,
    board: str | None = None,
    precision: Precision | None = None,
    *,
    data: Data | None = None,
    sketch: str | Path | None = None,
    sensor: str | None = None,
    rate: float | None = None,
    outputs: dict[str, Any] | str | None = None,
    rename: bool = False,
    force: bool = False,
) -> "Deployed":
    """Compile a sketch with the model in it, upload it, and check that the board answers."""
    from perceptui.core.actions import deploy

    folder = None if sketch is None else str(sketch)
    reporter = Reporter(_log.info)
    return deploy.flash(
        _model(model) if model else None,
        port,
        reporter,
        board=board,
        precision=precision,
        data=data,
        sketch=folder,
        wiring={"sensor": sensor, "rate": rate, "outputs": outputs},
        rename=rename,
        force=force,
    )


def push(
    model: ModelOrPath,
    port: str,
    *,
    data: Data | None = None,
    force: bool = False,
    rename: bool = False,
) -> "Deployed":
    """Send new weights, with no compile. Where int16 would change answers, it takes `force`.

    A model whose inputs are the board's readings under other names takes `rename`.
    """
    from perceptui.core.actions import deploy

    return deploy.push(
        _model(model), port, Reporter(_log.info), data=data, force=force, rename=rename
    )


def verify(
    model: ModelOrPath,
    port: str,
    *,
    data: Data | None = None,
    rows: int | None = None,
    precision: Precision | None = None,
) -> "Verified":
    """Replay rows through the board, and count the `mismatches` with the PC's answers."""
    from perceptui.core.actions import deploy

    reporter = Reporter(_log.warning)
    verified = deploy.verify(
        _model(model), port, reporter, data=data, rows=rows, precision=precision
    )
    reporter.note(verified.problem)
    return verified


def _model(model: ModelOrPath) -> Model:
    return model if isinstance(model, Model) else load_model(model)


def _log_notes(notes: Iterable[str], routine: set[str]) -> None:
    for note in notes:
        _log.log(logging.INFO if note in routine else logging.WARNING, note)


def _open(
    data: Data, target: Target, recipe: str | None, settings: dict[str, Any], reporter: Reporter
) -> tuple[Opened, Table | None]:
    """The config, and the table where `data` holds the rows themselves."""
    if isinstance(hidden := settings.get("hidden"), Integral):
        settings["hidden"] = [hidden]
    if target is not None:
        targets = target if isinstance(target, list | tuple) else [target]
        settings["targets"] = [_column(name, data) for name in targets]
    if isinstance(data, Model):
        raise PerceptuiError("To train or inspect with a model's settings, give the model's file.")
    sources = paths_in(data)
    return configure(sources, settings, recipe, reporter), None if sources else table_of(data)


def _column(target: object, data: Data) -> str:
    """A name, or a position from 1. A DataFrame's own column numbers are its names."""
    if not isinstance(target, str | Integral):
        raise PerceptuiError(
            "The target is the name or position of a column of the data. "
            "Put the answers in the same table, as with np.column_stack([x, y])."
        )
    numbered = isinstance(data, pd.DataFrame) and isinstance(data.columns, pd.RangeIndex)
    numbers: list = list(data.columns) if numbered else []  # type: ignore[union-attr]
    return str(numbers.index(target) + 1 if target in numbers else target)
