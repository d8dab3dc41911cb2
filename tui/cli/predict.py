"""The `predict` command."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from perceptui.core.errors import PerceptuiError
from perceptui.core.files import user_path
from perceptui.tui.cli.common import Force, Header, RunNumber, WorkspaceFolder, note


def predict(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="[MODEL] DATA",
            help="A model, which a project has by itself; then raw rows, or photos of a colour.",
        ),
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write here, not to standard output.")
    ] = None,
    at: Annotated[
        str | None, typer.Option(metavar="X,Y", help="Where to look in a photo (the centre).")
    ] = None,
    rate: Annotated[
        float | None, typer.Option(metavar="HZ", help="A recording's rate, where it has no clock.")
    ] = None,
    header: Header = None,
    run: RunNumber = None,
    force: Force = False,
    workspace: WorkspaceFolder = None,
) -> None:
    """Answer for each row of the data.

    The output is CSV: the row's own columns, prediction, a score per output, and familiar.
    For motion, each row is an event or a window, with its first_line and last_line.
    """
    from perceptui.core.actions import predict as action
    from perceptui.core.actions.here import Here
    from perceptui.core.formats.sources import is_definition_file
    from perceptui.core.outputs import refuse_redirection

    here, first = Here(workspace), user_path(files[0])
    model, data = first, files[1:]
    if (here.project or run is not None) and not is_definition_file(first):
        model, data = here.model_file(run), files
    elif run is not None:
        raise PerceptuiError("Give either a MODEL or --run, not both.")
    if not data:
        raise PerceptuiError("Give a MODEL, and then the DATA to answer for.")
    if not out:
        refuse_redirection(sys.stdout, [model, *data])
    predicted = action.predict(
        model,
        data,
        header=header,
        at=_point(at),
        rate=rate,
        out=out,
        force=force,
        workspace=workspace,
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
