"""Training a network, from the start or from where a run was interrupted."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any, NamedTuple

from perceptui.core.actions.reporting import Reporter
from perceptui.core.data.dataset import Dataset, prepare
from perceptui.core.data.table import Table
from perceptui.core.errors import PerceptuiError
from perceptui.core.files import is_model
from perceptui.core.formats.project_file import project_config
from perceptui.core.formats.sources import Opened, load_data
from perceptui.core.model.config import Config, differences
from perceptui.core.model.model import Model
from perceptui.core.net.settings import MAX_COUNT
from perceptui.core.net.trainer import warm_up
from perceptui.core.outputs import Writer
from perceptui.core.project import Project
from perceptui.core.training.recorder import Recorder
from perceptui.core.training.run import Run
from perceptui.core.training.search import start_corrected_run, start_run
from perceptui.core.training.trials import too_big_note
from perceptui.core.training.workspace import RunRecord, Workspace
from perceptui.core.wording import counted, from_here, listing

if TYPE_CHECKING:
    from perceptui.core.training.before_after import BeforeAfter

_POINTS = 20  # enough of a curve to compare in the workbench, at little cost
_COMPILING = "Compiling the training kernels for this processor. This happens once."

# Gives an event that stops the training at a clean place, for as long as it trains.
Interruptible = Callable[[], AbstractContextManager[Event | None]]


class Storage(NamedTuple):
    """Where a run and its model are kept. With none, training writes nothing."""

    workspace: Workspace
    out: Path | None = None  # for the model, beside its place in the workspace
    force: bool = False


class Interrupted(PerceptuiError):
    """Training was stopped, and can be resumed."""


class Trained(NamedTuple):
    model: Model
    run: Run
    number: int | None  # of the run in the workspace
    saved: Path | None  # where the model is
    notes: tuple[str, ...]  # those that were reported, then those that go beside the score
    change: "BeforeAfter | None" = None  # in a project: from the model that was current until now

    def figures(self) -> dict[str, Any]:
        """What `train --json` prints."""
        trainer = self.run.trainer
        return (
            self.model.figures()
            | ({"steps_to_error": trainer.milestones} if trainer.milestones else {})
            | {"diverged": trainer.diverged, "model": self.saved and str(self.saved)}
            | {"run": self.number, "notes": self.notes}
            | ({"comparison": self.change.figures()} if self.change else {})
        )


def train(
    opened: Opened,
    reporter: Reporter,
    storage: Storage | None = None,
    *,
    table: Table | None = None,
    dataset: Dataset | None = None,
    points: int = _POINTS,
    corrected: Model | None = None,
    interruptible: Interruptible = nullcontext,
) -> Trained:
    """Train to the end, and test the result.

    The rows are the prepared `dataset`, or else `table`, or else the config's own data.
    What the config leaves open is chosen by a search, or as it was for the `corrected` model.
    A run that diverges is returned with its last good weights. Raises `Interrupted`.
    """
    _protect(storage, opened)
    dataset = dataset or prepare_data(opened.config, reporter, table)
    if corrected:
        kept = corrected.metrics.choice if corrected.metrics else None
        run = start_corrected_run(opened.config, dataset, points, kept)
    else:
        run = start_run(opened.config, dataset, points, on_progress=reporter.progress("Choosing"))
    return _complete(run, None, opened, reporter, storage, interruptible)


def resume(
    opened: Opened,
    reporter: Reporter,
    storage: Storage,
    *,
    same_settings: bool = False,
    interruptible: Interruptible = nullcontext,
) -> Trained:
    """Finish the last interrupted run with this config or, unless `same_settings`, on its data."""
    record = _interrupted(storage.workspace, opened.config, same_settings)
    opened = opened._replace(config=record.config)  # which may name a test file as well
    _protect(storage, opened)
    run = storage.workspace.restore(record.number, prepare_data(record.config, reporter))
    reporter.note(f"Resuming run {record.number} {_stage(run)}, with its own settings.")
    reporter.note(*run.notes)
    return _complete(run, record.number, opened, reporter, storage, interruptible)


def prepare_data(config: Config, reporter: Reporter, table: Table | None = None) -> Dataset:
    """Prepare the data and note what was chosen, while the training engine loads.

    The dataset's cautions are left for the caller to put beside its scores.
    """
    if not (table or config.data.sources):
        raise PerceptuiError("This network comes with no data. Give a data file beside it.")
    with ThreadPoolExecutor(1) as background:
        engine_note = background.submit(warm_up, lambda: reporter.begin(_COMPILING))
        if table:
            dataset = prepare(table, config.data, config.seed)
        else:
            dataset = load_data(config.data, config.seed, reporter.progress("Reading"))
        reporter.note(*(note for note in dataset.notes if note not in dataset.cautions))
        reporter.note(engine_note.result())
    return dataset


def _protect(storage: Storage | None, opened: Opened) -> None:
    """`out` may replace an earlier model. Anything else is more likely a slip."""
    writer = Writer(opened.inputs)
    if storage and (out := storage.out):
        writer.check(out, storage.force or is_model(out))
    if storage and opened.experiment and (state := opened.experiment.final_network_state_path):
        writer.check(Path(state))


def _interrupted(workspace: Workspace, config: Config, same_settings: bool) -> RunRecord:
    unfinished = [
        record
        for record in workspace.records()
        if not record.finished and record.config.data.sources == config.data.sources
    ]
    records = [record for record in unfinished if not workspace.in_use(record.number)]
    if unfinished and not records:
        workspace.require_free(unfinished[0].number)
    if not records:
        raise PerceptuiError(
            f"There is no interrupted run on this data in {from_here(workspace.root)}. "
            "Leave out --resume to start a new one."
        )
    record = next((it for it in records if it.config == config), records[0])
    if same_settings and (others := differences(record.config, config)):
        raise PerceptuiError(
            f"The interrupted run {record.number} differs in {listing(list(others))}. Give "
            "--resume with no settings to finish it, or leave out --resume to start a new one."
        )
    return record


def _complete(
    run: Run,
    number: int | None,
    opened: Opened,
    reporter: Reporter,
    storage: Storage | None,
    interruptible: Interruptible,
) -> Trained:
    recorder = storage and Recorder(storage.workspace, opened.name, reporter.note, number)
    report_every = (opened.experiment and opened.experiment.training_report_interval) or MAX_COUNT
    with interruptible() as stop:
        _advance(run, report_every, reporter, recorder, stop)
    if not run.concluded:
        if recorder:
            recorder.save(run)
        raise Interrupted(f"Stopped {_stage(run)}. Add --resume to go on from here.")

    model = run.model()
    change = _from_current(model, run, opened, storage) if storage and opened.project else None
    number = saved = None
    if storage and recorder:
        recorder.save(run, model)
        number = recorder.number if recorder.model_path else None
        saved = _save(model, run, opened, storage, reporter) or recorder.model_path
    if not run.trainer.diverged:  # each front end has its own way to say that
        reporter.note(run.diagnosis())
    reporter.note(_top_columns(run.dataset), too_big_note(model))
    if number and opened.project:
        reporter.note(_unkept_settings(opened.project, opened.config, number))
    beside_score = model.metrics.notes if model.metrics else ()
    return Trained(model, run, number, saved, reporter.notes + beside_score, change)


def _top_columns(dataset: Dataset) -> str | None:
    if not dataset.unselected:
        return None
    names = listing([column.name for column in dataset.encoder.inputs], 12)
    return (
        f"Using only {names}, and not the {counted(len(dataset.unselected), 'other column')}. "
        "To use them all: --set top_columns=0"
    )


def _from_current(model: Model, run: Run, opened: Opened, storage: Storage) -> "BeforeAfter | None":
    from perceptui.core.actions.runs import current_run, model_of
    from perceptui.core.training.before_after import before_and_after

    if record := current_run(storage.workspace, opened.config):
        with suppress(PerceptuiError):
            return before_and_after(model_of(storage.workspace, record.number), model, run.dataset)
    return None


def _unkept_settings(project: Project, config: Config, number: int) -> str | None:
    with suppress(PerceptuiError):
        others = differences(project_config(project), config)
        if names := [key for key in others if key != "data.corrections"]:
            return (
                f"{project.file.name} is unchanged, so {listing(names)} held for this run only."
                f" To keep that: perceptui runs --use {number}"
            )
    return None


def _stage(run: Run) -> str:
    return "in its last stage" if run.finished else f"at {run.fraction:.0%}"


def _advance(
    run: Run, report_every: int, reporter: Reporter, recorder: Recorder | None, stop: Event | None
) -> None:
    def on_progress(stage: str, fraction: float) -> None:
        reporter.progress(stage)(fraction)
        if recorder:
            recorder.checkpoint(run)

    while not run.finished and not (stop and stop.is_set()):
        next_report = (run.trainer.step // report_every + 1) * report_every
        run.finish(partial(on_progress, "Training"), stop, until=next_report)
        if run.trainer.step == next_report:
            scores = run.scores()
            reporter.begin(
                f"iteration {next_report}\tmin {scores.min_abs_error:.6f}"
                f"\tmax {scores.max_abs_error:.6f}\tmean {scores.mean_abs_error:.6f}"
            )
    run.conclude(partial(on_progress, "Finishing"), stop)


def _save(
    model: Model, run: Run, opened: Opened, storage: Storage, reporter: Reporter
) -> Path | None:
    """Write the files that the user named, and give the model's."""
    out, writer = storage.out, Writer(opened.inputs, storage.workspace.root, reporter.note)
    if out and run.trainer.diverged and out.is_file() and not storage.force:
        reporter.note(f"Left the earlier {out} as it was.")
        out = None
    if out:
        writer.write(out, model.file_content(out))
    if opened.experiment and (state := opened.experiment.final_network_state_path):
        from perceptui.core.formats.evolve import save_state

        save_state(model, Path(state), writer)
    return out
