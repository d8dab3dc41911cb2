"""The command that lists takes, and edits them."""

from pathlib import Path
from typing import Annotated, Any

import typer

from perceptui.core.errors import PerceptuiError
from perceptui.core.wording import as_typed
from perceptui.tui.cli.common import (
    Force,
    Json,
    Sources,
    Targets,
    WorkspaceFolder,
    reporting,
    show,
    show_json,
)
from perceptui.tui.cli.settings import Others, configure


def _names(help: str, metavar: str = "TAKE") -> Any:
    return typer.Option(metavar=metavar, help=f"{help} May be repeated.")


def takes(
    sources: Sources = None,
    relabel: Annotated[list[str] | None, _names("Give a take another label.", "TAKE=LABEL")] = None,
    leave_out: Annotated[list[str] | None, _names("Neither train nor score on a take.")] = None,
    use: Annotated[list[str] | None, _names("Use a take that was left out.")] = None,
    delete: Annotated[list[str] | None, _names("Delete a take; the workspace keeps it.")] = None,
    save: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A config for the edits, where SOURCE is none."),
    ] = None,
    target: Targets = None,
    others: Others = None,
    force: Force = False,
    json: Json = False,
    workspace: WorkspaceFolder = None,
) -> None:
    """List and edit the takes, and mark likely mislabels.

    A TAKE is a name from the list; punch:3 is short for "punch.csv, take 3".
    """
    from perceptui.core.actions import takes as action

    labels = {}
    for pair in relabel or ():
        name, equals, labels[name] = pair.rpartition("=")
        if not equals:
            raise PerceptuiError(
                f"--relabel {as_typed(pair)} needs a label, as in --relabel red_2.csv=amber."
            )
    changes = action.Changes(labels, leave_out or (), use or (), delete or ())
    opened = configure(sources, {}, targets=target, others=others, workspace=workspace)
    with reporting() as reporter:
        review = action.takes(
            opened, changes, reporter, save=save, force=force, workspace=workspace
        )
    if json:
        show_json(review.figures())
    else:
        show(str(review))
