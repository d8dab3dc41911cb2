"""The `train` command."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from perceptui.core.errors import PerceptuiError
from perceptui.core.wording import counted, from_here, printable
from perceptui.tui.cli import settings
from perceptui.tui.cli.common import (
    Force,
    Header,
    Json,
    Sources,
    Targets,
    WorkspaceFolder,
    note,
    reporting,
    show,
    show_json,
    stop_on_signals,
)


def train(
    sources: Sources = None,
    out: Annotated[Path | None, typer.Option(metavar="MODEL", help="Save the model here.")] = None,
    json: Json = False,
    target: Targets = None,
    header: Header = None,
    test: settings.Test = None,
    holdback: settings.Holdback = None,
    split: settings.Split = None,
    ignore: settings.Ignore = None,
    window: settings.Window = None,
    motion: settings.Motion = None,
    rate: settings.Rate = None,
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
    """Train a network, and score it on rows that it has not seen."""
    from perceptui.core.actions import train as action
    from perceptui.core.actions.here import Here
    from perceptui.core.training.run import DIVERGED

    typed = {
        "header": header,
        "holdback": holdback,
        "split": split,
        "ignore": ignore or None,
        "window": window,
        "motion": motion,
        "rate": rate,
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
        sources, typed, targets=target, test=test, recipe=recipe, others=others, workspace=workspace
    )
    storage = action.Storage(Here(workspace, sources).workspace, out, force)
    try:
        with closing(storage.workspace), reporting() as reporter:
            if resume:
                chosen = any(
                    it is not None for it in (*typed.values(), target, test, recipe, others)
                )
                trained = action.resume(
                    opened, reporter, storage, same_settings=chosen, interruptible=stop_on_signals
                )
            else:
                trained = action.train(opened, reporter, storage, interruptible=stop_on_signals)
    except action.Interrupted as interruption:
        note(str(interruption))
        raise typer.Exit(130) from None

    run = trained.run
    if json:
        show_json(trained.figures())
    elif opened.experiment:
        from perceptui.core.formats.evolve import output_lines

        for line in output_lines(trained.model.network, run.dataset.tested):
            print("\t".join(map(printable, line.split("\t"))))
    else:
        show(trained.model.summary(notes=False))  # they were printed before the training
        for error, step in run.trainer.milestones.items():
            show(f"The error fell below {error} after {counted(step, 'step')}.")
    if (json or opened.experiment) and trained.model.metrics:  # else the summary has them
        for remark in trained.model.metrics.notes:
            note(remark)
    if trained.change and not json:
        show(f"{'Clearly worse than the last model. ' * trained.change.worse}{trained.change}")
    if trained.saved:
        note(f"Saved the model as {from_here(trained.saved)}")
    if run.trainer.diverged:
        raise PerceptuiError(DIVERGED)
