"""The commands that put a model on a board and check it there."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from perceptui.core.boards import BOARDS, Precision
from perceptui.core.errors import PerceptuiError
from perceptui.core.sensors import FORMS
from perceptui.tui.cli.common import (
    Json,
    ModelFile,
    Port,
    RunNumber,
    WorkspaceFolder,
    reporting,
    show,
    show_json,
)

BoardName = Annotated[
    str | None,
    typer.Option(
        "--board",
        "--fqbn",
        metavar="NAME",
        help=f"One of {', '.join(BOARDS)}; or any other's FQBN, such as arduino:samd:mkr1000.",
    ),
]
PrecisionChoice = Annotated[
    Precision | None,
    typer.Option(help="By default int16, or wider where that would change answers."),
]
DataFile = Annotated[
    Path | None,
    typer.Option("--data", metavar="FILE", help="Measure on these rows."),
]
SensorSpec = Annotated[
    str | None, typer.Option("--sensor", metavar="SENSOR", help=f"What to read: {FORMS}.")
]
Rate = Annotated[str | None, typer.Option("--rate", metavar="HZ", help="Readings a second.")]
Outputs = Annotated[
    str | None,
    typer.Option("--outputs", metavar="PINS", help="Pins for the answer: open=2,speed=9:0..100."),
]
Rename = Annotated[
    bool, typer.Option("--rename", help="The model's inputs are the readings under other names.")
]


def export(
    model: ModelFile = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="The sketch folder: by default the project's. With --onnx or --evolve, a file.",
        ),
    ] = None,
    run: RunNumber = None,
    board: BoardName = None,
    precision: PrecisionChoice = None,
    data: DataFile = None,
    name: Annotated[
        str, typer.Option(metavar="PREFIX", help="The prefix of the C names in model.h.")
    ] = "model",
    sketch: Annotated[
        Literal["general", "traffic-light"] | None,
        typer.Option(help="In place of the config's sensor: your own, or the traffic light."),
    ] = None,
    sensor: SensorSpec = None,
    rate: Rate = None,
    outputs: Outputs = None,
    rename: Rename = False,
    onnx: Annotated[
        bool, typer.Option("--onnx", help="Write an ONNX file, from raw rows to scores, instead.")
    ] = False,
    evolve: Annotated[
        bool, typer.Option("--evolve", help="Write the network in evolve's state format instead.")
    ] = False,
    force: Annotated[
        bool,
        typer.Option("--force", help="Replace an earlier export, but no edited file."),
    ] = False,
    workspace: WorkspaceFolder = None,
) -> None:
    """Write an Arduino sketch with the model in model.h."""
    from perceptui.core.actions import deploy
    from perceptui.core.actions.here import Here

    here = Here(workspace)
    if onnx:
        from perceptui.core.actions.exchange import export_onnx

        if out is None or evolve or precision:
            raise PerceptuiError("With --onnx, give --out FILE, and no --evolve or --precision.")
        with reporting() as reporter:
            chosen = here.model(model, run)
            show(export_onnx(chosen, out, reporter, force=force, workspace=here.root))
        return
    if evolve:
        if out is None:
            raise PerceptuiError("With --evolve, give --out FILE.")
        with reporting() as reporter:
            deploy.export_state(
                here.model(model, run), out, reporter, data=data, force=force, workspace=workspace
            )
        show(f"Wrote {out}. Its network takes normalized rows.")
        return
    with reporting() as reporter:
        exported = here.export(
            model,
            out,
            reporter,
            run,
            board=board,
            precision=precision,
            data=data,
            sketch=sketch,
            name=name,
            force=force,
            wiring={"sensor": sensor, "rate": rate, "outputs": outputs},
            rename=rename,
        )
    show(str(exported))


def flash(
    model: Annotated[
        Path | None,
        typer.Argument(
            metavar="MODEL", help="By default the project's. With none, the sketch only streams."
        ),
    ] = None,
    port: Port = None,
    run: RunNumber = None,
    board: BoardName = None,
    precision: PrecisionChoice = None,
    data: DataFile = None,
    sketch: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="An export that you edited; or general or traffic-light."),
    ] = None,
    sensor: SensorSpec = None,
    rate: Rate = None,
    outputs: Outputs = None,
    rename: Rename = False,
    force: Annotated[
        bool, typer.Option("--force", help="Replace your own sketch, or a clearly better model.")
    ] = False,
    workspace: WorkspaceFolder = None,
) -> None:
    """Compile a sketch with the model in it, and upload it."""
    from perceptui.core.actions.here import Here

    with reporting() as reporter:
        flashed = Here(workspace).flash(
            model,
            port,
            reporter,
            run,
            board=board,
            precision=precision,
            data=data,
            sketch=sketch,
            wiring={"sensor": sensor, "rate": rate, "outputs": outputs},
            rename=rename,
            force=force,
        )
    show(str(flashed))


def push(
    model: ModelFile = None,
    port: Port = None,
    run: RunNumber = None,
    data: DataFile = None,
    force: Annotated[
        bool,
        typer.Option(
            "--force", help="Push a clearly worse model, or one whose answers int16 changes."
        ),
    ] = False,
    rename: Rename = False,
    workspace: WorkspaceFolder = None,
) -> None:
    """Send new weights to one of our sketches, with no compile."""
    from perceptui.core.actions.here import Here

    with reporting() as reporter:
        pushed = Here(workspace).push(
            model, port, reporter, run, data=data, force=force, rename=rename
        )
    show(str(pushed))


def pull(
    port: Port = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where to save: by default the project, or else pulled/."),
    ] = None,
    workspace: WorkspaceFolder = None,
) -> None:
    """Bring back what a board has learned by itself.

    Its new readings become takes, and its network a model. No file is replaced.
    """
    from perceptui.core.actions.here import Here

    with reporting() as reporter:
        pulled = Here(workspace).pull(port, out, reporter)
    show(str(pulled))


def verify(
    model: ModelFile = None,
    port: Port = None,
    run: RunNumber = None,
    data: DataFile = None,
    rows: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Replay only this many rows, evenly spaced."),
    ] = None,
    precision: Annotated[
        Precision | None, typer.Option(help="By default, whichever the board holds.")
    ] = None,
    as_json: Json = False,
    workspace: WorkspaceFolder = None,
) -> None:
    """Check that the board gives the PC's answers, bit for bit."""
    from perceptui.core.actions.here import Here

    with reporting() as reporter:
        verified = Here(workspace).verify(
            model, port, reporter, run, data=data, rows=rows, precision=precision
        )
    if as_json:
        show_json(verified.figures())
    else:
        show(str(verified))
    if verified.problem:
        raise PerceptuiError(verified.problem)
