"""The commands that look at data: `inspect` and `normalize`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from perceptui.core.data.settings import Encoding, Scaling
from perceptui.tui.cli.common import (
    Force,
    Header,
    Json,
    Sources,
    Targets,
    WorkspaceFolder,
    reporting,
    show,
    show_json,
)
from perceptui.tui.cli.settings import Ignore, Motion, Rate, Split, Window, configure


def inspect(
    sources: Sources = None,
    target: Targets = None,
    header: Header = None,
    split: Split = None,
    ignore: Ignore = None,
    window: Window = None,
    motion: Motion = None,
    rate: Rate = None,
    json: Json = False,
) -> None:
    """Show the columns, the split, and what may spoil the result."""
    from perceptui.core.actions import inspect as action

    typed = {"header": header, "split": split, "ignore": ignore}
    typed |= {"window": window, "motion": motion, "rate": rate}
    opened = configure(sources, typed, targets=target)
    try:
        with reporting() as reporter:
            inspection = action.inspect(opened.config, reporter)
    except action.UnusableTable as error:
        if not json:
            show(error.columns)
        raise
    if json:
        show_json(inspection.figures())
    else:
        show(str(inspection))


def normalize(
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the table, as TSV.")],
    sources: Sources = None,
    dictionary: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Also write how each column is normalized, as JSON."),
    ] = None,
    target: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="A column to move to the end as an output. May be repeated."
        ),
    ] = None,
    header: Header = None,
    write_header: Annotated[bool, typer.Option(help="Start the table with its names.")] = True,
    scaling: Annotated[
        Scaling,
        typer.Option(metavar="NAME", help="For numbers: min-max, z-score, robust, log or none."),
    ] = "min-max",
    encoding: Annotated[
        Encoding, typer.Option(metavar="NAME", help="For labels: spread or one-hot.")
    ] = "spread",
    ramps: Annotated[
        int | None, typer.Option(metavar="N", help="Make each input number this many ramps.")
    ] = None,
    missing: Annotated[
        Literal["median", "mean", "zero", "flag"],
        typer.Option(
            metavar="NAME",
            help="For a missing number: median, mean, zero, or flag, which adds a 0/1 column.",
        ),
    ] = "median",
    skip_incomplete: Annotated[
        bool, typer.Option("--skip-incomplete", help="Leave out rows with a missing value.")
    ] = False,
    keep_columns: Annotated[
        bool, typer.Option("--keep-columns", help="Keep constants and identifiers too.")
    ] = False,
    rownum: Annotated[
        bool, typer.Option("--rownum", help="Append each row's line number in its file.")
    ] = False,
    force: Force = False,
    workspace: WorkspaceFolder = None,
) -> None:
    """Write the data as a TSV of numbers: inputs, then outputs."""
    from perceptui.core.actions import normalize as action

    typed = {"header": header, "scaling": scaling, "encoding": encoding, "ramps": ramps}
    opened = configure(sources, typed, targets=target, workspace=workspace)
    with reporting() as reporter:
        action.normalize(
            opened,
            out,
            reporter,
            dictionary=dictionary,
            missing="drop-row" if skip_incomplete else missing,
            keep_columns=keep_columns,
            write_header=write_header,
            rownum=rownum,
            force=force,
            workspace=workspace,
        )
