"""The commands for a project as a whole: `new`, `runs` and `correct`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from perceptui.core.errors import PerceptuiError
from perceptui.core.sensors import FORMS
from perceptui.core.wording import aligned, as_typed, from_here
from perceptui.tui.cli.board import BoardName, Outputs, Rate
from perceptui.tui.cli.common import Json, Port, WorkspaceFolder, note, reporting, show, show_json


def new(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The project's folder.")],
    sensor: Annotated[
        str, typer.Option("--sensor", metavar="SENSOR", help=f"What to read: {FORMS}.")
    ],
    board: BoardName = None,
    rate: Rate = None,
    outputs: Outputs = None,
    takes: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Start with copies of these takes.")
    ] = None,
    learn: Annotated[
        bool,
        typer.Option("--learn", help="The board learns by itself, from a button for each class."),
    ] = False,
    buttons: Annotated[
        str | None,
        typer.Option(metavar="PINS", help="Choose those buttons' pins, such as open=5,fist=6."),
    ] = None,
) -> None:
    """Start a project for a sensor: a config, takes and a sketch."""
    from perceptui.core.actions import project

    wiring = {"sensor": sensor, "board": board, "rate": rate, "outputs": outputs}
    with reporting() as reporter:
        started = project.new(folder, wiring | {"buttons": buttons}, reporter, takes, learn=learn)
    show(str(started))
    steps = [("perceptui", "opens the workbench, ready to record")]
    if started.circuit.buttons:
        steps = [("perceptui flash --port PORT", "then show it something, and press its button")]
    if started.folder != Path.cwd():
        steps.insert(0, (as_typed("cd", from_here(started.folder)), ""))
    note("Next:\n" + aligned([(f"  {step}", what) for step, what in steps]))


def runs(
    use: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="Bring this run back, with its settings, as the current one."
        ),
    ] = None,
    json: Json = False,
    workspace: WorkspaceFolder = None,
) -> None:
    """List the kept runs, or bring one back.

    Any of them goes to a board with push --run N.
    """
    from perceptui.core.actions import runs as action
    from perceptui.core.actions.here import Here

    here = Here(workspace)
    if use is not None:
        with reporting() as reporter:
            action.bring_back(here.workspace, use, here.project, reporter)
    listed = action.list_runs(here.workspace, here.project)
    if json:
        show_json({"runs": list(listed), "current": listed.current})
    else:
        show(str(listed))


def correct(
    label: Annotated[
        str, typer.Option(metavar="NAME", help="The right answer for what the sensor is shown.")
    ],
    port: Port = None,
    data: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Take these rows in place of the sensor's.")
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Push even if the model is clearly worse for it.")
    ] = False,
    workspace: WorkspaceFolder = None,
) -> None:
    """Teach a project the right answer for what its sensor is shown.

    It keeps a few steady readings under that class, trains again and pushes. A board that
    learns by itself keeps them, and learns again.
    """
    from perceptui.core.actions import teach
    from perceptui.core.actions.here import Here
    from perceptui.core.actions.reporting import NeedsConsent

    here = Here(workspace)
    with closing(here.workspace), reporting() as reporter:
        taught = teach.correct(here, label, reporter, data=data, port=port, force=force)
    show(str(taught))
    if not isinstance(taught, teach.Taught):
        return
    note(f"Saved the correction as {from_here(taught.file)}; delete that to take it back.")
    if isinstance(refusal := taught.not_pushed, NeedsConsent):
        again = as_typed("perceptui", "push", "--force", *(["--port", port] if port else []))
        raise PerceptuiError(f"Not pushed. {refusal.risk} To push it anyway: {again}")
    if refusal:
        raise PerceptuiError(f"Not pushed. {refusal}")
