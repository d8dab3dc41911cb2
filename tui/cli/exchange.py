"""The `import` command: a network that was trained elsewhere."""

from pathlib import Path
from typing import Annotated, Any

import typer

from perceptui.tui.cli.common import (
    Force,
    Header,
    Json,
    WorkspaceFolder,
    note,
    reporting,
    show,
    show_json,
)
from perceptui.tui.cli.settings import Ignore


def _names(help: str) -> Any:
    return typer.Option(metavar="A,B,...", help=help)


def _split(names: str | None) -> list[str]:
    import csv

    return next(csv.reader([" ".join(names.splitlines())], skipinitialspace=True)) if names else []


def import_(
    network: Annotated[
        Path, typer.Argument(metavar="NET.onnx", help="From scikit-learn, Keras or PyTorch.")
    ],
    data: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="ROWS",
            help="Names the inputs and gives their ranges, and a score if it has the target.",
        ),
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="MODEL", help="Save the model here.")] = None,
    target: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="The column of answers. May be repeated."),
    ] = None,
    inputs: Annotated[str | None, _names("The input columns, in the network's order.")] = None,
    labels: Annotated[str | None, _names("The classes, in the order of its outputs.")] = None,
    ignore: Ignore = None,
    header: Header = None,
    json: Json = False,
    force: Force = False,
    workspace: WorkspaceFolder = None,
) -> None:
    """Make a model of a dense network in an ONNX file."""
    from perceptui.core.actions.exchange import import_onnx
    from perceptui.core.formats.import_columns import Choices

    choices = Choices(target or (), _split(inputs), ignore or (), _split(labels))
    with reporting() as reporter:
        model = import_onnx(
            network,
            data,
            choices,
            reporter,
            header=header,
            out=out,
            force=force,
            workspace=workspace,
        )
    for line in model.notes:
        if json or not (model.metrics and line in model.metrics.notes):  # else the summary has it
            note(line)
    if json:
        show_json(model.figures() | {"model": out and str(out)})
    else:
        show(model.summary(notes=False))
    note(f"Saved {out}." if out else "Nothing was saved: give --out MODEL.")
