"""The whole loop for scripts and notebooks. docs/reference/python.md has examples.

Each function parses its arguments and calls the action that the commands and the workbench call.
Inside a project, the data, the model and a port that was used before may be left out.
Notes go to the `perceptui` logger: as warnings where something was left out, else as information.
"""

import logging
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from perceptui.core.actions.here import Here
from perceptui.core.actions.inputs import configure, paths_in, table_of
from perceptui.core.actions.predict_frame import predict_frame
from perceptui.core.actions.reporting import Reporter
from perceptui.core.boards import Precision
from perceptui.core.data.table import Table
from perceptui.core.errors import PerceptuiError
from perceptui.core.files import user_path
from perceptui.core.formats.sources import Opened
from perceptui.core.model.model import Model

if TYPE_CHECKING:
    from perceptui.core.actions.deploy import Deployed, Verified
    from perceptui.core.actions.inspect import Inspection
    from perceptui.core.actions.project import Started
    from perceptui.core.actions.pull import Pulled
    from perceptui.core.actions.runs import Runs
    from perceptui.core.actions.takes import Review
    from perceptui.core.actions.teach import Taught
    from perceptui.core.actions.teach_board import TaughtBoard
    from perceptui.core.formats.import_columns import Choices
    from perceptui.core.training.before_after import BeforeAfter

ModelOrPath = Model | str | Path | None
Data = str | Path | pd.DataFrame | np.ndarray | list  # files, or the rows themselves
Target = str | int | Sequence[str | int] | None

_log = logging.getLogger("perceptui")


def new(
    folder: str | Path,
    sensor: str,
    board: str | None = None,
    *,
    rate: float | None = None,
    outputs: dict[str, Any] | str | None = None,
    takes: str | Path | None = None,
    learn: bool = False,
    buttons: dict[str, int | str] | str | None = None,
) -> "Started":
    """Start a project: a config, a folder for takes, and a sketch that streams the sensor.

    With `learn` or `buttons`, its board learns by itself.
    """
    from perceptui.core.actions import project

    wiring = {"sensor": sensor, "board": board, "rate": rate, "outputs": outputs}
    earlier, reporter = user_path(takes) if takes else None, Reporter(_log.info)
    return project.new(
        user_path(folder), wiring | {"buttons": buttons}, reporter, earlier, learn=learn
    )


def inspect(data: Data | None = None, target: Target = None, **settings: Any) -> "Inspection":
    """The columns and their roles, the split, the notes and the findings. It trains nothing."""
    from perceptui.core.actions import inspect

    reporter = Reporter()
    opened, table = _open(data, target, None, settings, reporter)
    return inspect.inspect(opened.config, reporter, table)


def takes(
    source: str | Path | list | None = None,
    target: Target = None,
    *,
    relabel: Mapping[str, str | float] | None = None,
    leave_out: str | Sequence[str] = (),
    use: str | Sequence[str] = (),
    delete: str | Sequence[str] = (),
    save: str | Path | None = None,
    force: bool = False,
    workspace: str | Path | None = None,
    **settings: Any,
) -> "Review":
    """Edit takes by their names, and list them all with the likely mislabels among `suspects`.

    Edits are written to the config `save`, or else to the project or the config that was opened.
    """
    from perceptui.core.actions import takes

    reporter = Reporter(_log.warning)
    opened, table = _open(source, target, None, settings, reporter)
    if table:
        raise PerceptuiError("Takes are kept in files. Give a folder, files or a config.")
    labels = {str(name): str(label) for name, label in (relabel or {}).items()}
    names = ([it] if isinstance(it, str | Path) else it for it in (leave_out, use, delete))
    return takes.takes(
        opened,
        takes.Changes(labels, *(list(map(str, it)) for it in names)),
        reporter,
        save=user_path(save) if save else None,
        force=force,
        workspace=user_path(workspace) if workspace else None,
    )


def train(
    data: Data | None = None, target: Target = None, *, recipe: str | None = None, **settings: Any
) -> Model:
    """Train on a SOURCE, a list of files or a table. Settings are named as in a config.

    A project keeps the run, whose model is then its current one. Other training writes nothing.
    """
    from perceptui.core.actions import train
    from perceptui.core.training.run import DIVERGED
    from perceptui.core.training.workspace import Workspace

    reporter = Reporter()
    opened, table = _open(data, target, recipe, settings, reporter)
    with closing(Workspace(opened.project.workspace if opened.project else None)) as workspace:
        storage = train.Storage(workspace) if opened.project else None
        trained = train.train(opened, reporter, storage, table=table)
    if change := trained.change:
        _log.log(logging.WARNING if change.worse else logging.INFO, str(change))
    dataset = trained.run.dataset
    _log_notes(trained.notes, routine=set(dataset.notes) - set(dataset.left_out))
    if trained.run.trainer.diverged:
        warnings.warn(DIVERGED, RuntimeWarning, stacklevel=2)
    return trained.model


def import_onnx(
    path: str | Path, data: Data, target: Target = None, **names: Sequence[str | int] | str
) -> Model:
    """A dense network in an ONNX file, with rows that name its inputs and give their ranges.

    Where the file does not say them, `inputs` and `labels` give the network's order of columns and
    of classes. `ignore` leaves columns out.
    """
    from perceptui.core.actions import exchange

    choices = _choices(data, target, **names)
    model = exchange.import_onnx(user_path(path), data, choices, Reporter())
    _log_notes(model.notes, routine=set())
    return model


def from_sklearn(
    estimator: Any, data: Data, target: Target = None, **names: Sequence[str | int] | str
) -> Model:
    """A fitted MLP or linear model, bare or in a pipeline. The rest is as for `import_onnx`."""
    from perceptui.core.actions import exchange

    model = exchange.from_sklearn(estimator, data, _choices(data, target, **names), Reporter())
    _log_notes(model.notes, routine=set())
    return model


def runs(*, use: int | None = None, workspace: str | Path | None = None) -> "Runs":
    """The kept runs, the newest first. `use` first brings one back as the current one."""
    from perceptui.core.actions import runs

    here = Here(workspace)
    if use is not None:
        runs.bring_back(here.workspace, use, here.project, Reporter(_log.info))
    return runs.list_runs(here.workspace, here.project)


def compare(before: ModelOrPath, after: ModelOrPath = None) -> "BeforeAfter":
    """Both models' held-back scores, and whether the second is clearly `worse` on its data."""
    from perceptui.core.actions.board_history import compare

    here = Here()
    if result := compare(here.model(before), here.model(after), here.root):
        return result
    raise PerceptuiError(
        "These models cannot be compared. They must predict the same column, and the data of one"
        " of them must still be in its files."
    )


def correct(
    label: str, data: Data | None = None, *, port: str | None = None, force: bool = False
) -> "Taught | TaughtBoard":
    """In a project: keep the sensor's readings under their right label, train again and push.

    Rows that are given as `data` take the sensor's place. The port is by default the project's.
    """
    from perceptui.core.actions import teach

    here = Here()
    with closing(here.workspace):
        reporter = Reporter(_log.info)
        taught = teach.correct(here, str(label), reporter, data=data, port=port, force=force)
    if not isinstance(taught, teach.Taught):
        return taught
    if taught.not_pushed:
        _log.warning("Not pushed. %s", taught.not_pushed)
    elif taught.change and taught.change.worse:
        _log.warning(str(taught.change))
    return taught


def predict(
    model: ModelOrPath = None, data: Data | None = None, *, rate: float | None = None
) -> pd.DataFrame:
    """`prediction`, a score per output and `familiar` for each row, with `attrs["notes"]`.

    For motion there is a row for each event or window, with its `first_line` and `last_line`.
    `rate` is that of a recording with no clock.
    """
    if data is None:
        raise PerceptuiError("Give the rows to answer for, as in predict(data=rows).")
    model = model if isinstance(model, Model) else Here().model(model)
    frame, problems = predict_frame(model, data, rate)
    if notes := frame.attrs["notes"]:
        _log_notes(notes, routine=set(notes) - set(problems))
    return frame


def export(
    model: ModelOrPath = None,
    folder: str | Path | None = None,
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
    run: int | None = None,
) -> str:
    """Write a sketch folder, and say how far its arithmetic is from the float model."""
    exported = Here(workspace).export(
        model,
        None if folder is None else user_path(folder),
        Reporter(_log.warning),
        run,
        board=board,
        precision=precision,
        data=data,
        sketch=sketch,
        name=name,
        force=force,
        wiring={"sensor": sensor, "rate": rate, "outputs": outputs},
        rename=rename,
    )
    return str(exported)


def export_onnx(
    model: ModelOrPath,
    path: str | Path,
    force: bool = False,
    *,
    workspace: str | Path | None = None,
    run: int | None = None,
) -> str:
    """Write an ONNX file that takes raw rows, as `model.h` does, and gives the scores."""
    from perceptui.core.actions import exchange

    here, reporter = Here(workspace), Reporter(_log.warning)
    return exchange.export_onnx(
        here.model(model, run), user_path(path), reporter, force=force, workspace=here.root
    )


def flash(
    model: ModelOrPath = None,
    port: str | None = None,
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
    run: int | None = None,
    workspace: str | Path | None = None,
) -> "Deployed":
    """Compile a sketch with the model in it, upload it, and check that the board answers."""
    folder = None if sketch is None else str(sketch)
    reporter = Reporter(_log.info)
    return Here(workspace).flash(
        model,
        port,
        reporter,
        run,
        board=board,
        precision=precision,
        data=data,
        sketch=folder,
        wiring={"sensor": sensor, "rate": rate, "outputs": outputs},
        rename=rename,
        force=force,
    )


def push(
    model: ModelOrPath = None,
    port: str | None = None,
    *,
    data: Data | None = None,
    force: bool = False,
    rename: bool = False,
    run: int | None = None,
    workspace: str | Path | None = None,
) -> "Deployed":
    """Send new weights, with no compile.

    It takes `force` where int16 would change answers, or the board's model is clearly better.
    A model whose inputs are the board's readings under other names takes `rename`.
    """
    reporter = Reporter(_log.info)
    return Here(workspace).push(model, port, reporter, run, data=data, force=force, rename=rename)


def pull(
    port: str | None = None,
    folder: str | Path | None = None,
    *,
    workspace: str | Path | None = None,
) -> "Pulled":
    """Save a learning board's new readings as `takes`, and its network as a `model`.

    The `folder` is by default the project's, or else `pulled`. No file is replaced.
    """
    return Here(workspace).pull(port, user_path(folder) if folder else None, Reporter(_log.info))


def verify(
    model: ModelOrPath = None,
    port: str | None = None,
    *,
    data: Data | None = None,
    rows: int | None = None,
    precision: Precision | None = None,
    run: int | None = None,
    workspace: str | Path | None = None,
) -> "Verified":
    """Replay rows through the board, and count the `mismatches` with the PC's answers."""
    reporter = Reporter(_log.warning)
    verified = Here(workspace).verify(
        model, port, reporter, run, data=data, rows=rows, precision=precision
    )
    reporter.note(verified.problem)
    return verified


def _log_notes(notes: Iterable[str], routine: set[str]) -> None:
    for note in notes:
        _log.log(logging.INFO if note in routine else logging.WARNING, note)


def _open(
    data: Data | None,
    target: Target,
    recipe: str | None,
    settings: dict[str, Any],
    reporter: Reporter,
) -> tuple[Opened, Table | None]:
    """The config, and the table where `data` holds the rows themselves."""
    if data is None:
        data = Here().require_project("Give the data.").root
    if isinstance(hidden := settings.get("hidden"), Integral):
        settings["hidden"] = [hidden]
    if target is not None:
        targets = target if isinstance(target, list | tuple) else [target]
        settings["targets"] = [_column(name, data) for name in targets]
    if isinstance(data, Model):
        raise PerceptuiError("To train or inspect with a model's settings, give the model's file.")
    sources = paths_in(data)
    return configure(sources, settings, recipe, reporter), None if sources else table_of(data)


def _choices(
    data: Data, target: Target, *, inputs: Any = None, ignore: Any = None, labels: Any = None
) -> "Choices":
    from perceptui.core.formats.import_columns import Choices

    def listed(names: Any) -> list:
        return [] if names is None else [names] if isinstance(names, str | Integral) else [*names]

    targets, named, ignored = (
        [_column(name, data) for name in listed(it)] for it in (target, inputs, ignore)
    )
    return Choices(targets, named, ignored, listed(labels))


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
