"""The commands that put a model on a board and check it there."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple, get_args

import typer

from perceptui.core.boards import BOARDS, find_board
from perceptui.core.errors import PerceptuiError
from perceptui.core.files import refuse_overwrite
from perceptui.tui.cli.common import Json, ModelFile, Port, note, progress, show, show_json

if TYPE_CHECKING:
    import numpy as np

    from perceptui.core.device.client import BoardClient
    from perceptui.core.device.protocol import Identity
    from perceptui.core.firmware.quantize import BoardModel
    from perceptui.core.model.model import Model

Precision = Literal["int16", "int8", "float"]

BoardName = Annotated[
    str | None, typer.Option("--board", metavar="NAME", help=f"One of {', '.join(BOARDS)}.")
]
PrecisionChoice = Annotated[
    Precision | None,
    typer.Option(help="By default int16, or wider where that would change answers."),
]
DataFile = Annotated[
    Path | None,
    typer.Option("--data", metavar="FILE", help="Measure on these rows."),
]


class _Loaded(NamedTuple):
    model: "Model"
    rows: "np.ndarray | None"  # from --data

    def quantized(self, precision: Precision | None) -> "BoardModel":
        from perceptui.core.firmware.quantize import quantize

        return quantize(self.model, precision or self.model.config.precision, self.rows)


def export(
    model: ModelFile,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The sketch folder to write; with --evolve, a file.")
    ],
    board: BoardName = None,
    precision: PrecisionChoice = None,
    data: DataFile = None,
    name: Annotated[
        str, typer.Option(metavar="PREFIX", help="The prefix of the C names in model.h.")
    ] = "model",
    sketch: Annotated[
        Literal["general", "traffic-light"] | None,
        typer.Option(help="By default traffic-light for inputs R, G and B, else general."),
    ] = None,
    evolve: Annotated[
        bool, typer.Option("--evolve", help="Write the network in evolve's state format instead.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Replace an earlier export, but not your edited .ino.")
    ] = False,
) -> None:
    """Write an Arduino sketch with the model in model.h."""
    from perceptui.core.firmware.estimate import estimate_shape
    from perceptui.core.firmware.sketch import export_sketch, kind_for, main_file
    from perceptui.core.formats.evolve import save_state

    loaded = _load(model, data)
    if evolve:
        refuse_overwrite(out, force)
        save_state(loaded.model, out)
        show(f"Wrote {out}. Its network takes normalized rows.")
        return
    target = find_board(board or loaded.model.config.board)
    board_model = loaded.quantized(precision)
    kind = sketch or kind_for(board_model)
    if export_sketch(board_model, out, target, force, kind, name):
        kind = "edited"
        note(f"Kept your edited {main_file(out)}. Check it against the inputs in the new model.h.")
    show(f"Wrote {out} for the {target.title}: the {kind} sketch, with model {board_model.hash}.")
    show(board_model.report.text())
    show(estimate_shape(board_model.shape, target).text(target))


def flash(
    port: Port,
    model: Annotated[
        Path | None,
        typer.Argument(metavar="MODEL", help="Leave it out for a sketch that only reads colours."),
    ] = None,
    board: BoardName = None,
    precision: PrecisionChoice = None,
    data: DataFile = None,
    sketch: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="An export that you edited; or general or traffic-light."),
    ] = None,
) -> None:
    """Compile a sketch with the model in it, and upload it."""
    from perceptui.core.device import flashing
    from perceptui.core.device.ports import board_on

    loaded = _load(model, data) if model else None
    usual = loaded.model.config.board if loaded else "uno"
    target = find_board(board or board_on(port) or usual)
    board_model = loaded.quantized(precision) if loaded else None
    if board_model:
        note(board_model.report.text())
    _show_holding(flashing.flash(board_model, port, target, note, sketch), port)


def push(model: ModelFile, port: Port, data: DataFile = None) -> None:
    """Send new weights to one of our sketches, with no compile."""
    from perceptui.core.firmware.quantize import MAX_CHANGED

    board_model = _load(model, data).quantized("int16")
    note(board_model.report.text())
    if (changed := board_model.report.changed) > MAX_CHANGED:
        note(
            f"A push is always int16, which changes {changed:.2%} of this model's answers."
            " To keep them, use flash, which can take float."
        )
    with _connected(port, board_model) as client, progress("Pushing") as report:
        identity = client.push(board_model, report)
    _show_holding(identity, port)


def verify(
    model: ModelFile,
    port: Port,
    data: DataFile = None,
    rows: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Replay only this many rows, evenly spaced."),
    ] = None,
    precision: Annotated[
        Precision | None, typer.Option(help="By default, whichever the board holds.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Check that the board gives the PC's answers, bit for bit."""
    import numpy as np

    from perceptui.core.device import verify as verification

    loaded = _load(model, data)
    raw = loaded.model.sample if loaded.rows is None else loaded.rows
    if rows and rows < len(raw):
        raw = raw[np.linspace(0, len(raw) - 1, rows).astype(int)]

    expected = loaded.quantized(precision)
    # Nothing here depends on the wall clock, so a simulated board need not wait for it.
    url = f"{port}?fast" if port in ("sim://uno", "sim://mega") else port
    with _connected(url, expected) as client, progress("Verifying") as report:
        held = client.identify().model
        if held not in (None, expected.hash) and precision is None:
            forms = map(loaded.quantized, get_args(Precision))
            expected = next((form for form in forms if form.hash == held), expected)
        result = verification.verify(client, loaded.model, expected, raw, report)

    if as_json:
        show_json(
            {
                "rows": result.report.rows,
                "mismatches": result.mismatches,
                "label_agreement": result.report.label_agreement,
                "max_error": result.report.max_error,
                "board": result.board.board,
                "model": held,
                "precision": expected.precision,
            }
        )
    else:
        _show_holding(result.board, port)
        show(result.text())
    if result.mismatches:
        raise PerceptuiError("The board and the PC differ. Check the cable, and flash again.")


def _load(path: Path, data: Path | None) -> _Loaded:
    from perceptui.core.data.reading.files import read_table
    from perceptui.core.formats.sources import load_model, suited_to

    model = load_model(path)
    if data is None:
        return _Loaded(model, None)
    table = read_table([data], expected=model.encoder.inputs)
    model = suited_to(model, table)
    for remark in table.notes:
        note(remark)
    return _Loaded(model, table.raw(model.encoder.inputs))


@contextmanager
def _connected(url: str, model: "BoardModel") -> Iterator["BoardClient"]:
    from perceptui.core.device.client import BoardClient, PortChannel
    from perceptui.core.device.ports import open_port

    with open_port(url, model=model) as port:
        yield BoardClient(PortChannel(port))


def _show_holding(identity: "Identity", url: str) -> None:
    title = BOARDS[identity.board].title if identity.board in BOARDS else f"{identity.board} board"
    board = f"The simulated {title}" if url.startswith("sim://") else f"The {title}"
    if identity.model is None:
        show(f"{board} runs the {identity.sketch} sketch, with no model yet.")
    else:
        source = "pushed" if identity.source == "pushed" else "flashed"
        show(f"{board} runs the {identity.sketch} sketch, with {source} model {identity.model}.")
