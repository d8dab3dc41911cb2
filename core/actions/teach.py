"""Correcting a model at the bench: readings and their right label join the training rows."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from perceptui.core.actions.board_history import BoardHistory
from perceptui.core.actions.deploy import Port, push
from perceptui.core.actions.reporting import NeedsConsent, Reporter
from perceptui.core.actions.teach_board import TaughtBoard, teach_board
from perceptui.core.actions.train import Storage, Trained, prepare_data, train
from perceptui.core.boards import PUSH_PRECISION
from perceptui.core.data.dataset import Dataset
from perceptui.core.data.matching import model_inputs
from perceptui.core.data.motion.recordings import at_model_rate
from perceptui.core.data.motion.windowing import WindowedPart
from perceptui.core.data.names import match_names
from perceptui.core.data.part import Part
from perceptui.core.data.table import Table
from perceptui.core.device.bench import Bench
from perceptui.core.device.capture import checked_label
from perceptui.core.device.corrections import save_correction, take_back
from perceptui.core.errors import PerceptuiError
from perceptui.core.files import real_path
from perceptui.core.firmware.quantize import quantize
from perceptui.core.formats.corrections import corrections_folder, with_corrections
from perceptui.core.formats.sources import Opened, open_sources
from perceptui.core.model.model import Model
from perceptui.core.training.before_after import BeforeAfter, before_and_after
from perceptui.core.training.run import POINTS
from perceptui.core.training.workspace import Workspace
from perceptui.core.wording import counted

if TYPE_CHECKING:
    from perceptui.core.actions.here import Here
    from perceptui.core.actions.inputs import Data

_READINGS, _WINDOWS = 40, 8
_SECONDS_FOR_READINGS = 12.0  # with the time that a board takes to restart
_POLL_SECONDS = 0.05


@dataclass(frozen=True, repr=False)
class Taught:
    trained: Trained
    file: Path  # of the correction
    label: str  # as the model has it
    readings: int  # that were trained on; for motion, gestures or windows
    right: int  # of those readings, by the new model as a board runs it
    change: BeforeAfter | None  # from the model that was corrected
    seconds: float
    not_pushed: PerceptuiError | None  # why the board still has the old weights
    notes: tuple[str, ...]

    @property
    def model(self) -> Model:
        return self.trained.model

    def summary(self) -> str:
        window = self.model.window
        unit = "reading" if not window else "gesture" if window.trigger else "window"
        gets = f"{self.right} of its {counted(self.readings, unit)} right"
        if self.readings == 1:
            gets = f"that {unit} {'right' if self.right else 'wrong'}"
        return f"Taught {self.label} in {self.seconds:.1f} s: the model now gets {gets}."

    def __repr__(self) -> str:
        # The push has said the same, if the board held the model that was corrected.
        change = None if str(self.change) in self.notes else self.change
        return "\n".join(map(str, filter(None, [self.summary(), change])))


def require_teachable(model: Model) -> None:
    if len(model.encoder.targets) > 1 or not model.encoder.labels:
        raise PerceptuiError("Only a model with one column of classes can be corrected.")
    if model.imported:
        raise PerceptuiError("Correcting needs the data that the model was trained on.")


def teach(
    model: Model,
    raw: np.ndarray,
    label: str,
    opened: Opened,
    workspace: Workspace,
    reporter: Reporter,
    *,
    table: Table | None = None,
    port: Port | None = None,
    history: BoardHistory | None = None,
    force: bool = False,
    starts: Sequence[int] = (),
) -> Taught:
    """Save `model`'s raw rows under `label`, train `opened` anew with them, and push the result.

    For motion they are samples, and `starts` are those that begin a further take.
    `table` is the config's data, if that has been read already. A push that fails or needs
    consent loses nothing: the new model is returned, with the reason.
    """
    require_teachable(model)
    started, label = time.monotonic(), checked_label(label)
    label = match_names([label], model.encoder.labels)[0] or label
    folder = corrections_folder(opened.config, workspace.root)
    file = real_path(save_correction(model, raw, label, folder, starts))
    config = with_corrections(opened.config, workspace.root)
    try:
        dataset = prepare_data(config, reporter, table)
        if not _rows_of(file, dataset, dataset).rows:
            why = [note for note in dataset.left_out if file.name in note]
            raise PerceptuiError(" ".join([f"None of the readings of {label} can be used.", *why]))
    except PerceptuiError:
        take_back(file, workspace.undone)  # or it would come with the data from now on
        raise
    opened = Opened(opened.name, config)
    trained = train(
        opened, reporter, Storage(workspace), dataset=dataset, points=POINTS, corrected=model
    )
    change = before_and_after(model, trained.model, dataset)

    not_pushed: PerceptuiError | None = None
    if trained.run.trainer.diverged:
        not_pushed = NeedsConsent("Training diverged, so these weights may be useless.")
    elif port:
        if history:
            history.dataset = dataset
        try:
            push(trained.model, port, reporter, history=history, force=force)
        except PerceptuiError as error:
            not_pushed = error

    # The rows and the label are those of the new model: a setting may have changed its inputs,
    # and 007 is 7 among labels that are all numbers.
    taught, encoder = _rows_of(file, dataset, trained.model), trained.model.encoder
    wanted = taught.answers[:, 0]
    is_right = quantize(trained.model, PUSH_PRECISION).classify(taught.raw) == wanted
    if isinstance(taught, WindowedPart):
        is_right = is_right & taught.cuts.fired | taught.at_rest
    right = int(is_right.sum())
    label = encoder.labels[int(wanted[0])] if encoder.labels else label
    seconds = time.monotonic() - started
    return Taught(
        trained, file, label, taught.rows, right, change, seconds, not_pushed, reporter.notes
    )


def correct(
    here: "Here",
    label: str,
    reporter: Reporter,
    *,
    data: "Data | None" = None,
    port: str | None = None,
    force: bool = False,
) -> Taught | TaughtBoard:
    """`teach` a project's current model what its sensor is being shown, or the rows of `data`.

    With `data`, it is taught even if there is no board to push the result to. A board that
    learns by itself is taught in the model's place.
    """
    if here.project is None:
        raise PerceptuiError("Correct in a project (see perceptui new), or in the workbench.")
    if here.learns:
        with here.connected(port, reporter) as bench:
            if data is None:
                bench.emulation.hold_for(label, here.project.takes)
            return teach_board(bench, label, reporter, data)
    model, label = here.model(), checked_label(label)
    require_teachable(model)
    opened = open_sources([here.project.root], workspace=here.root)
    raw, starts = (None, []) if data is None else _given_rows(model, data, reporter)
    lesson = partial(
        teach,
        label=label,
        opened=opened,
        workspace=here.workspace,
        reporter=reporter,
        starts=starts,
    )
    if raw is not None and port is None and not here.usual_port:
        reporter.note("This project has no port yet, so nothing is pushed. Use push --port PORT.")
        return lesson(model, raw)

    port = here.port(port, reporter)
    bench, history = here.bench(port, reporter, model), here.history
    for form in bench.require_model()[1:3]:
        history.know(form.hash, model)
    try:
        bench.connect(port, here.baud(None, port))
    except PerceptuiError as error:
        if raw is None:
            raise
        return replace(lesson(model, raw), not_pushed=error)
    try:
        if raw is None:
            if model.window and bench.emulated:  # for its sensor to act out
                bench.use_data(prepare_data(opened.config, Reporter()))
            is_gesture = bool(model.window and model.window.trigger)
            bench.emulation.hold_for(label, here.project.takes, is_gesture)
            raw = (_next_motion if model.window else _steady_rows)(bench, reporter)
        here.used(port, bench.baud)
        taught = lesson(model, raw, port=bench, history=history, force=force)
        reporter.note(None if taught.not_pushed else f"Pushed the new model to {port}.")
        return replace(taught, notes=reporter.notes)
    finally:
        bench.disconnect()


def _rows_of(file: Path, dataset: Dataset, model: Model | Dataset) -> Part:
    """Those of a correction's rows that are trained on, as `model` takes them."""
    table, rows = dataset.table, dataset.pool.corrections
    own = np.array([path == file for path in table.files])[table.recordings[rows]]
    windowing = dataset.pool.windowing
    if windowing and model.window and own.any():
        return windowing.test_part(table, model.encoder, model.window, rows[own])
    return Part(table, model.encoder, rows[own])


def _given_rows(model: Model, data: "Data", reporter: Reporter) -> tuple[np.ndarray, list[int]]:
    """The rows, and for motion those that begin a further take."""
    from perceptui.core.actions.inputs import rows_for

    table = rows_for(model, data)[1]
    raw = model_inputs(table, model.sample_encoder)
    if model.window is None:
        return raw, []
    samples, notes = at_model_rate(model.window, table, raw)
    reporter.note(*notes)
    return samples.readings, samples.firsts[1:].tolist()


def _next_motion(bench: Bench, reporter: Reporter) -> np.ndarray:
    """The next gesture, or the next few windows."""
    window = bench.require_model().model.window
    assert window
    wanted = 1 if window.trigger else _WINDOWS
    report = reporter.progress("Make the gesture" if window.trigger else "Keep it going")
    deadline = time.monotonic() + _SECONDS_FOR_READINGS + wanted * (window.seconds or 0)
    count = 0
    while count < wanted and time.monotonic() < deadline:
        count = len(bench.events.recent()) if bench.events else 0
        report(count / wanted)
        time.sleep(_POLL_SECONDS)
    if window.trigger or not (bench.events and count):
        return bench.steady_rows()
    return bench.events.since(bench.events.recent()[0])


def _steady_rows(bench: Bench, reporter: Reporter) -> np.ndarray:
    deadline, report = time.monotonic() + _SECONDS_FOR_READINGS, reporter.progress("Hold it steady")
    while time.monotonic() < deadline:
        count = len(bench.readings.steady()) if bench.readings.flowing else 0
        if count >= _READINGS:
            break
        report(count / _READINGS)
        time.sleep(_POLL_SECONDS)
    return bench.steady_rows()
