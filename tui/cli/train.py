"""The `train` command."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from perceptui.core.errors import PerceptuiError
from perceptui.core.net.settings import MAX_COUNT
from perceptui.tui.cli import settings
from perceptui.tui.cli.common import (
    Force,
    Json,
    Sources,
    Targets,
    WorkspaceFolder,
    from_here,
    note,
    progress,
    show_json,
    stop_on_signals,
)
from perceptui.tui.cli.data import Header

if TYPE_CHECKING:
    from perceptui.core.formats.evolve import Experiment
    from perceptui.core.model.config import Config
    from perceptui.core.model.model import Model
    from perceptui.core.training.run import Run
    from perceptui.tui.cli.keeper import Keeper

_POINTS = 20  # enough of a curve to compare in the workbench, at little cost


def train(
    sources: Sources,
    out: Annotated[Path | None, typer.Option(metavar="MODEL", help="Save the model here.")] = None,
    json: Json = False,
    target: Targets = None,
    header: Header = None,
    test: settings.Test = None,
    holdback: settings.Holdback = None,
    seed: settings.Seed = None,
    recipe: settings.Recipe = None,
    hidden: settings.Hidden = None,
    activation: settings.Activation = None,
    optimizer: settings.Optimizer = None,
    learning_rate: settings.LearningRate = None,
    batch_size: settings.BatchSize = None,
    epochs: settings.Epochs = None,
    iterations: settings.Iterations = None,
    others: settings.Others = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Finish the last interrupted run on this data.")
    ] = False,
    force: Force = False,
    workspace: WorkspaceFolder = None,
) -> None:
    """Train a network, and test it on rows that it has not seen."""
    from perceptui.core.training.run import DIVERGED, Run
    from perceptui.tui.cli.keeper import Keeper
    from perceptui.tui.cli.results import result_fields, show_summary

    typed = {
        "header": None if header is None else str(header),
        "holdback": holdback,
        "seed": seed,
        "hidden": hidden,
        "activation": activation,
        "optimizer": optimizer,
        "learning_rate": learning_rate,
        "batch_size": batch_size,
        "epochs": epochs,
        "iterations": iterations,
    }
    opened = settings.configure(
        sources, typed, targets=target, test=test, recipe=recipe, others=others
    )
    if out:
        _protect(out, opened.config, force)
    with closing(Keeper(workspace, opened.name)) as keeper:
        if resume:
            chosen = any((*typed.values(), target, test, recipe, others))
            run = keeper.resume(opened.config, exactly=chosen)
        else:
            run = Run(opened.config, settings.read_data(opened.config), _POINTS)
        with progress("Training") as report:
            _finish(run, opened.experiment, keeper, report)
        model = run.model()
        keeper.save(run, model)
    if out and run.trainer.diverged and out.is_file() and not force:
        note(f"Left the earlier {out} as it was.")
        out = None
    if out:
        model.save(out)
    saved = out or keeper.model_path

    if opened.experiment:
        _write_like_evolve(run, model, opened.experiment, show_rows=not json)
    if json:
        show_json(result_fields(run, model) | {"model": saved and str(saved), "run": keeper.number})
    elif not opened.experiment:
        show_summary(run, model)
    if saved:
        note(f"Saved the model as {from_here(saved)}")
    if run.trainer.diverged:
        raise PerceptuiError(DIVERGED)
    if diagnosis := run.diagnosis():
        note(diagnosis)


def _protect(out: Path, config: "Config", force: bool) -> None:
    """--out may replace an earlier model. Anything else is more likely a slip."""
    from perceptui.core.files import refuse_overwrite, refuse_own_input
    from perceptui.core.formats.sources import is_model

    refuse_own_input(out, [*config.data.sources, *config.data.corrections, config.data.test])
    refuse_overwrite(out, force or is_model(out))


def _finish(
    run: "Run", experiment: "Experiment | None", keeper: "Keeper", report: Callable[[float], None]
) -> None:
    """Train to the end. Ctrl-C and a hang-up stop between steps, and leave a checkpoint."""

    def on_progress(fraction: float) -> None:
        report(fraction)
        keeper.checkpoint(run)

    interval = (experiment and experiment.training_report_interval) or MAX_COUNT
    with stop_on_signals() as stop:
        while not run.finished and not stop.is_set():
            next_report = (run.trainer.step // interval + 1) * interval
            run.finish(on_progress, stop, until=next_report)
            if run.trainer.step == next_report:
                scores = run.scores()
                note(
                    f"iteration {next_report}\tmin {scores.min_abs_error:.6f}"
                    f"\tmax {scores.max_abs_error:.6f}\tmean {scores.mean_abs_error:.6f}"
                )
    if not run.finished:
        keeper.save(run)
        note(f"Stopped at {run.fraction:.0%}. Add --resume to go on from here.")
        raise typer.Exit(130)


def _write_like_evolve(
    run: "Run", model: "Model", experiment: "Experiment", show_rows: bool
) -> None:
    from perceptui.core.formats.evolve import output_lines, save_state
    from perceptui.tui.text import printable

    if path := experiment.final_network_state_path:
        save_state(model, Path(path))
    if show_rows:
        for line in output_lines(model.network, run.tested):
            print("\t".join(map(printable, line.split("\t"))))
