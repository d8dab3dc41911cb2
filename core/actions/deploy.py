"""Putting a model on a board, and checking it there: export, flash, push and verify.

A `port` is a URL, which is opened for the one action, or a `Bench` that is connected already.
`data` gives rows to measure on, in place of the model's own sample. A board or a precision that
is left out is the one in the model's config.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from perceptui.core.actions.reporting import NeedsConsent, Reporter
from perceptui.core.boards import (
    BOARDS,
    DEFAULT_BOARD,
    PRECISIONS,
    PUSH_PRECISION,
    Board,
    Precision,
    find_board,
)
from perceptui.core.data.matching import model_inputs
from perceptui.core.device import ports
from perceptui.core.device.bench import Bench
from perceptui.core.device.client import BoardClient, PortChannel
from perceptui.core.device.protocol import BAUD, Identity
from perceptui.core.device.replay import replay
from perceptui.core.errors import PerceptuiError
from perceptui.core.firmware.estimate import estimate_shape
from perceptui.core.firmware.quantize import MAX_CHANGED, BoardModel, quantize
from perceptui.core.firmware.sketch import export_sketch, kind_for, main_file
from perceptui.core.model.config import data_paths, with_settings
from perceptui.core.model.model import Model
from perceptui.core.outputs import Writer
from perceptui.core.wording import counted

if TYPE_CHECKING:
    from perceptui.core.actions.inputs import Data

Port = str | Bench


@dataclass(frozen=True, repr=False)
class Exported:
    folder: Path
    board: Board
    sketch: str  # one of ours by name, or "edited"
    on_board: BoardModel
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        return (
            f"Wrote {self.folder} for the {self.board.title}: the {self.sketch} sketch, with model"
            f" {self.on_board.hash}.\n{self.on_board.report.text()}\n"
            f"{estimate_shape(self.on_board.shape, self.board).text(self.board)}"
        )


@dataclass(frozen=True, repr=False)
class Deployed:
    """What a board holds after `flash` or `push`."""

    port: str
    identity: Identity
    notes: tuple[str, ...]

    @property
    def model(self) -> str | None:
        """The hash of the model that answers."""
        return self.identity.model

    def __repr__(self) -> str:
        name, sketch = self.identity.board, self.identity.sketch
        title = BOARDS[name].title if name in BOARDS else f"{name} board"
        board = f"The simulated {title}" if self.port.startswith("sim://") else f"The {title}"
        if self.model is None:
            return f"{board} runs the {sketch} sketch, with no model yet."
        source = "pushed" if self.identity.source == "pushed" else "flashed"
        return f"{board} runs the {sketch} sketch, with {source} model {self.model}."


@dataclass(frozen=True, repr=False)
class Verified(Deployed):
    rows: int
    mismatches: int  # rows where any bit differs from the PC's own fixed-point result
    label_agreement: float | None  # with the trained model
    max_error: float  # against the trained model
    precision: Precision
    distance: str  # the last two figures in words

    @property
    def problem(self) -> str | None:
        if self.mismatches:
            return "The board and the PC differ. Check the cable, and flash again."
        return None

    def figures(self) -> dict[str, Any]:
        """What `verify --json` prints."""
        names = ("rows", "mismatches", "label_agreement", "max_error", "model", "precision")
        return {name: getattr(self, name) for name in names} | {"board": self.identity.board}

    def comparison(self) -> str:
        return (
            f"{counted(self.rows, 'row')}, {self.mismatches:,} mismatches between the board and"
            f" the PC.\nAs {self.precision}, against the trained model: {self.distance}."
        )

    def __repr__(self) -> str:
        return f"{super().__repr__()}\n{self.comparison()}"


def export(
    model: Model,
    folder: Path,
    reporter: Reporter,
    *,
    board: str | None = None,
    precision: Precision | None = None,
    data: "Data | None" = None,
    sketch: str | None = None,
    name: str = "model",
    force: bool = False,
    workspace: Path | str | None = None,
) -> Exported:
    """Write a sketch folder. `force` replaces an earlier export, but never an edited .ino."""
    target = find_board(board or model.config.board)
    on_board = _measured(model, data, reporter).quantized(precision)
    kind = sketch or kind_for(on_board)
    writer = _writer(model, data, workspace, reporter)
    if export_sketch(on_board, folder, target, force, kind, name, writer):
        kind = "edited"
        reporter.note(
            f"Kept your edited {main_file(folder)}. Check it against the inputs in the new model.h."
        )
    return Exported(folder, target, kind, on_board, reporter.notes)


def export_state(
    model: Model,
    path: Path,
    reporter: Reporter,
    *,
    data: "Data | None" = None,
    force: bool = False,
    workspace: Path | None = None,
) -> None:
    """Write the bare network, in evolve's state format."""
    from perceptui.core.formats.evolve import save_state

    writer = _writer(model, data, workspace, reporter)
    writer.check(path, force)
    save_state(model, path, writer)


def _writer(
    model: Model, data: "Data | None", workspace: Path | str | None, reporter: Reporter
) -> Writer:
    inputs = [model.path, *data_paths(model.config)]
    if data is not None:
        from perceptui.core.actions.inputs import paths_in  # pandas is slow to load

        inputs += paths_in(data)
    return Writer(inputs, workspace, reporter.note)


def board_for(model: Model | None, port: Port, board: str | None = None) -> Board:
    """The board that is named, else the one that the port says it has, else the model's."""
    usual = model.config.board if model else DEFAULT_BOARD
    return find_board(board or ports.board_on(_url(port)) or usual)


def flash(
    model: Model | None,
    port: Port,
    reporter: Reporter,
    *,
    board: str | None = None,
    precision: Precision | None = None,
    data: "Data | None" = None,
    sketch: str | None = None,
) -> Deployed:
    """Compile a sketch, upload it, and check that the board answers with `model`.

    `sketch` is one of ours by name, or an exported folder. With no model, it only reads colours.
    """
    from perceptui.core.device import flashing

    target = board_for(model, port, board)
    on_board = _measured(model, data, reporter).quantized(precision) if model else None
    reporter.note(on_board.report.text() if on_board else None)
    if isinstance(port, str):
        identity = flashing.flash(on_board, port, target, reporter.begin, sketch)
    elif port.emulated:  # it ends with its port, so it is started afresh around the new model
        port.restart_emulated(on_board)
        with port.client() as client:
            identity = client.identify()
    else:
        with port.released():
            identity = flashing.flash(on_board, port.url, target, reporter.begin, sketch)
            port.baud = BAUD
    return Deployed(_url(port), identity, reporter.notes)


def push(
    model: Model,
    port: Port,
    reporter: Reporter,
    *,
    data: "Data | None" = None,
    force: bool = False,
) -> Deployed:
    """Send int16 weights to one of our sketches. Raises `NeedsConsent` if that changes answers."""
    measured = _measured(model, data, reporter)
    on_board = measured.quantized(PUSH_PRECISION)
    reporter.note(on_board.report.text())
    changed = on_board.report.changed
    if measured.rows is not None:
        changed = max(changed, on_board.measure(measured.model, measured.model.sample).changed)
    if changed > MAX_CHANGED:
        risk = (
            f"A push is always int16, which changes {changed:.2%} of this model's answers."
            " To keep them, use flash, which can take float."
        )
        if not force:
            raise NeedsConsent(risk)
        reporter.note(risk)
    with _client(port, on_board) as client:
        identity = client.push(on_board, reporter.progress("Pushing"))
    return Deployed(_url(port), identity, reporter.notes)


def verify(
    model: Model,
    port: Port,
    reporter: Reporter,
    *,
    data: "Data | None" = None,
    rows: int | None = None,
    precision: Precision | None = None,
) -> Verified:
    """Replay rows through the board, and compare its answers with the PC's, bit for bit.

    `rows` takes only so many, evenly spaced. The precision is by default whichever the board holds.
    """
    measured = _measured(model, data, reporter)
    raw = measured.model.sample if measured.rows is None else measured.rows
    if rows is not None and rows < 1:
        raise PerceptuiError("Verify at least 1 row.")
    if rows and rows < len(raw):
        raw = raw[np.linspace(0, len(raw) - 1, rows).astype(int)]
    expected = measured.quantized(precision)
    # Nothing here depends on the wall clock, so a simulated board need not wait for it.
    quick = f"{port}?fast" if port in ("sim://uno", "sim://mega") else port
    with _client(quick, expected) as client:
        held = client.identify().model
        if held not in (None, expected.hash) and precision is None:
            forms = map(measured.quantized, PRECISIONS)
            expected = next((form for form in forms if form.hash == held), expected)
        result = replay(client, measured.model, expected, raw, reporter.progress("Verifying"))
    report = result.report
    return Verified(
        _url(port),
        result.board,
        reporter.notes,
        rows=report.rows,
        mismatches=result.mismatches,
        label_agreement=report.label_agreement,
        max_error=report.max_error,
        precision=report.precision,
        distance=report.distance(),
    )


class _Measured(NamedTuple):
    """A model, and the user's raw rows to measure it on."""

    model: Model
    rows: np.ndarray | None

    def quantized(self, precision: Precision | None) -> BoardModel:
        config = self.model.config
        if precision:
            config = with_settings(config, {"precision": precision})  # which checks it
        return quantize(self.model, config.precision, self.rows)


def _measured(model: Model, data: "Data | None", reporter: Reporter) -> _Measured:
    reporter.note(model.warning)  # whichever way a poor model goes to a board, this goes with it
    if data is None:
        return _Measured(model, None)
    from perceptui.core.actions.inputs import rows_for  # pandas is slow to load

    model, table = rows_for(model, data)
    reporter.note(*table.notes)
    return _Measured(model, model_inputs(table, model.encoder))


def _url(port: Port) -> str:
    return port if isinstance(port, str) else port.url


@contextmanager
def _client(port: Port, flashed: BoardModel) -> Iterator[BoardClient]:
    """An emulated board that is opened here starts with `flashed`."""
    if isinstance(port, Bench):
        with port.client() as client:
            yield client
    else:
        with ports.open_port(port, model=flashed) as opened:
            yield BoardClient(PortChannel(opened))
