"""The `sweep` command."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from perceptui.core.errors import PerceptuiError
from perceptui.tui.cli import settings
from perceptui.tui.cli.common import (
    Json,
    Sources,
    Targets,
    WorkspaceFolder,
    note,
    progress,
    show,
    show_json,
    show_table,
    stop_on_signals,
)

if TYPE_CHECKING:
    from perceptui.core.training.sweep import Candidate


def sweep(
    sources: Sources = None,
    vary: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=A/B/C", help="A setting and its values. May be repeated."),
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, metavar="N", help="Runs of each combination.")] = 3,
    random: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Try N combinations, not the whole grid.")
    ] = None,
    smallest: Annotated[
        float | None,
        typer.Option(
            min=0,
            metavar="POINTS",
            help="Find the smallest network that fits the board and loses at most this much.",
        ),
    ] = None,
    board: Annotated[
        str | None, typer.Option(metavar="NAME", help="The board to fit (uno).")
    ] = None,
    json: Json = False,
    target: Targets = None,
    test: settings.Test = None,
    holdback: settings.Holdback = None,
    split: settings.Split = None,
    ignore: settings.Ignore = None,
    seed: settings.Seed = None,
    recipe: settings.Recipe = None,
    epochs: settings.Epochs = None,
    others: settings.Others = None,
    workspace: WorkspaceFolder = None,
) -> None:
    """Search settings on all cores. Stop with Ctrl-C; the same command goes on from there."""
    from perceptui.core.actions.here import Here
    from perceptui.core.training.sweep import DEFAULT_SPACE, SIZES, Sweep, parse_space
    from perceptui.tui.command_line import train_command

    typed: dict[str, Any] = {"holdback": holdback, "seed": seed, "epochs": epochs, "board": board}
    typed |= {"split": split, "ignore": ignore or None}
    opened = settings.configure(
        sources, typed, targets=target, test=test, recipe=recipe, others=others, workspace=workspace
    )
    space = parse_space(vary or ())
    space = {**SIZES, **space} if smallest is not None else space or DEFAULT_SPACE
    dataset = settings.read_data(opened.config)
    folder = Here(workspace, sources).workspace.sweeps
    search = Sweep(opened.config, dataset, space, seeds=seeds, count=random, folder=folder)
    if search.done:
        note(f"{search.done:,} of {search.total:,} runs were done before.")
    with progress("Sweeping") as report, stop_on_signals() as stop:
        for fraction in search.run(stop, smallest):
            report(fraction)

    ranking, rows = search.ranking(), search.validation.test.rows
    note(
        f"Ranked on {rows:,} of the training rows; the held-back rows played no part."
        if rows
        else "Ranked on the training rows: there are too few to set any aside."
    )
    for caution in dataset.cautions:
        note(caution)
    chosen = search.best() if smallest is None else search.smallest(smallest)
    command = chosen and train_command(opened.name, chosen.config)
    if json:
        results = list(map(_described, ranking))
        best = chosen and _described(chosen) | {"reason": search.reason(smallest)}
        show_json({"results": results, "best": best, "command": command})
    else:
        _show_ranking(ranking, dataset.encoder.classifies, opened.config.board)
        if chosen:
            show(f"\n{'Best' if smallest is None else 'Smallest'}: {chosen.label}")
            show(f"{search.reason(smallest)}\n{command}")
    if search.done < search.total:
        note(f"Stopped after {search.done:,} of {search.total:,} runs. Run this again to go on.")
        raise typer.Exit(130)
    if not search.best():
        raise PerceptuiError("Every combination diverged. Try lower learning rates.")
    if not chosen:
        raise PerceptuiError(
            f"No network within {smallest:g} points of the best fits the {opened.config.board}. "
            "Allow a larger loss, or choose another --board."
        )


def _described(candidate: "Candidate") -> dict[str, Any]:
    names = ("settings", "widths", "score", "spread", "flash", "fit", "fits", "diverged")
    return {name: getattr(candidate, name) for name in names} | {"seeds": len(candidate.trials)}


def _show_ranking(ranking: list["Candidate"], classifies: bool, board: str) -> None:
    style = ".2%" if classifies else ".4f"
    rows = [["accuracy" if classifies else "R2", "spread", "flash", board, "settings"]]
    for it in ranking:
        scores = (
            ["diverged", ""] if it.diverged else [f"{it.score:{style}}", f"{it.spread:{style}}"]
        )
        rows.append([*scores, f"{it.flash:,}", it.fit, it.label])
    show_table(rows)
