"""The `predict` command."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from perceptui.core.errors import PerceptuiError
from perceptui.tui.cli.common import Force, Header, ModelFile, WorkspaceFolder, note


def predict(
    model: ModelFile,
    data: Annotated[
        list[Path], typer.Argument(metavar="DATA", help="Raw rows, or a photo of a colour.")
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write here, not to standard output.")
    ] = None,
    at: Annotated[
        str | None, typer.Option(metavar="X,Y", help="Where to look in a photo (the centre).")
    ] = None,
    header: Header = None,
    force: Force = False,
    workspace: WorkspaceFolder = None,
) -> None:
    """Answer for each row of the data.

    The output is CSV: the row's own columns, prediction, a score per output, and familiar.
    """
    from perceptui.core.actions import predict as action
    from perceptui.core.outputs import refuse_redirection

    if not out:
        refuse_redirection(sys.stdout, [model, *data])
    predicted = action.predict(
        model, data, header=header, at=_point(at), out=out, force=force, workspace=workspace
    )
    if not out:
        predicted.write_csv(sys.stdout.buffer)
        sys.stdout.buffer.flush()
    for line in predicted.notes:
        note(line)


def _point(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    try:
        x, y = map(int, text.split(","))
    except ValueError:
        raise PerceptuiError("--at takes pixels from the top left, such as --at 120,80.") from None
    return x, y
