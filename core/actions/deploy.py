"""Putting a model on a board, and checking it there: export, flash, push and verify.

A `port` is a URL, which is opened for the one action, or a `Bench` that is connected already.
An emulated board that is opened for `push` or `verify` runs the sketch in `folder`, if given.
`data` gives rows to measure on, in place of the model's profile. A board or a precision that
is left out is the one in the model's config. `wiring` has settings that overrule the config's
`sensor`, `rate` and `outputs`, as values or as typed. `rename` lets a model's inputs have other
names than the readings that they are given. With a `history`, a model that is clearly worse than
the board's needs consent.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from perceptui.core.actions.measuring import measured_on
from perceptui.core.actions.reporting import NeedsConsent, Reporter
from perceptui.core.actions.wiring import (
    Wiring,
    config_to_build,
    lost_lessons,
    notes_on_push,
    require_nothing_lost,
    require_sensor,
    with_wiring,
)
from perceptui.core.boards import (
    PRECISIONS,
    PUSH_PRECISION,
    Board,
    Precision,
    find_board,
    title_of,
)
from perceptui.core.device import ports
from perceptui.core.device.bench import Bench
from perceptui.core.device.client import BoardClient, PortChannel
from perceptui.core.device.emulated.address import is_simulated
from perceptui.core.device.emulated.rig import make_rig
from perceptui.core.device.protocol import BAUD, Identity
from perceptui.core.errors import PerceptuiError
from perceptui.core.firmware.circuit import GENERAL, Circuit, moved_note
from perceptui.core.firmware.estimate import estimate_shape
from perceptui.core.firmware.folder import export_circuit, export_sketch
from perceptui.core.firmware.keys import stream_keys
from perceptui.core.firmware.quantize import MAX_CHANGED, BoardModel
from perceptui.core.model.config import Config, data_paths, hardware, with_settings
from perceptui.core.model.model import Model
from perceptui.core.model.profile import Profile
from perceptui.core.outputs import Writer
from perceptui.core.wording import counted, listing

if TYPE_CHECKING:
    from perceptui.core.actions.board_history import BoardHistory
    from perceptui.core.actions.inputs import Data

Port = str | Bench

_IN_RAM = (
    "These weights are in the board's RAM, so it loses them when it restarts."
    " To make them last, use flash."
)


@dataclass(frozen=True, repr=False)
class Exported:
    folder: Path
    board: Board
    sketch: str  # one of ours by name, or "edited"
    on_board: BoardModel
    circuit: Circuit
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        return (
            f"Wrote {self.folder} for the {self.board.title}: the {self.sketch} sketch, with model"
            f" {self.on_board.hash}.\n{self.on_board.report.text()}\n"
            f"{estimate_shape(self.on_board.shape, self.board, self.circuit).text(self.board)}"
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
        title = title_of(name) or f"{'pretend' if name == 'virtual' else name} board"
        board = f"The simulated {title}" if is_simulated(self.port) else f"The {title}"
        runs = f"the {sketch} sketch"
        if self.identity.sensor not in (None, "custom") and sketch == GENERAL:
            runs += f" for the {self.identity.sensor} sensor"
        if self.identity.folder:
            runs += f" from {self.identity.folder}"
        if classes := self.identity.classes:
            taught = listing([label for label, count in classes if count]) or "nothing yet"
            return f"{board} runs {runs}, and has been taught {taught}."
        if self.model is None:
            return f"{board} runs {runs}, with no model yet."
        source = "pushed" if self.identity.source == "pushed" else "flashed"
        return f"{board} runs {runs}, with {source} model {self.model}."


@dataclass(frozen=True, repr=False)
class Verified(Deployed):
    rows: int
    mismatches: int  # rows where any bit differs from the PC's own fixed-point result
    unknown: int  # rows that the board refused
    generated: bool  # the rows were, for want of data
    label_agreement: float | None  # with the trained model
    max_error: float  # against the trained model
    precision: Precision
    distance: str  # the last two figures in words
    samples: int | None = None  # that a model of motion was fed; its rows are windows

    @property
    def problem(self) -> str | None:
        if self.mismatches:
            cure = "pull" if self.identity.classes else "flash"
            return f"The board and the PC differ. Check the cable, and {cure} again."
        return None

    def figures(self) -> dict[str, Any]:
        """What `verify --json` prints."""
        counts = ("rows", "generated", "mismatches", "unknown")
        names: tuple[str, ...] = (*counts, "label_agreement", "max_error", "model", "precision")
        names += ("samples",) if self.samples else ()
        return {name: getattr(self, name) for name in names} | {"board": self.identity.board}

    def comparison(self) -> str:
        noun, compared = "row", ""
        if self.samples:
            noun, compared = "window", ", in their timing, features and answers"
        replayed = counted(self.rows, noun)
        rows = f"these {noun}s, generated to be like the data" if self.generated else "them"
        replayed += f" in {counted(self.samples, 'reading')}" if self.samples else ""
        return (
            f"{replayed}, {self.mismatches:,} mismatches between the board and the PC{compared}."
            f"\nThe board answered unknown to {self.unknown:,} of {rows}."
            f"\nThe cost of rounding the model to {self.precision}: {self.distance}."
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
    wiring: Wiring | None = None,
    rename: bool = False,
) -> Exported:
    """Write a sketch folder. `force` replaces an earlier export, but no file that was edited."""
    target = find_board(board or model.config.board)
    config = with_wiring(model.config, {**(wiring or {}), "board": target.key})
    model = model.with_hardware(hardware(config))
    on_board = measured_on(model, data, reporter).quantized(precision)
    sensor = export_circuit(on_board, folder, sketch).sensor
    require_sensor(sensor, model.config, wiring or {}, sketch or folder)
    writer = _writer(model, data, workspace, reporter)
    circuit, edited, notes = export_sketch(
        on_board, folder, target, force, sketch, name, writer, rename
    )
    if edited:
        reporter.note(f"Kept your edited {listing([folder / file for file in edited])}.")
    reporter.note(*notes, moved_note(circuit, target))
    kind = "edited" if edited else circuit.kind
    return Exported(folder, target, kind, on_board, circuit, reporter.notes)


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


def flash(
    model: Model | None,
    port: Port,
    reporter: Reporter,
    *,
    board: str | None = None,
    precision: Precision | None = None,
    data: "Data | None" = None,
    sketch: str | None = None,
    wiring: Wiring | None = None,
    rename: bool = False,
    force: bool = False,
    history: "BoardHistory | None" = None,
) -> Deployed:
    """Compile a sketch, upload it, and check that the board answers with `model`.

    `sketch` is one of ours by name, or a user's folder. With no model, it only streams readings.
    Without `sketch` or `force`, it raises `NeedsConsent` rather than replace a user's own sketch.
    """
    from perceptui.core.device import flashing

    config = with_wiring(model.config if model else Config(), wiring or {})
    target = ports.board_for(_url(port), board, config.board)
    config = with_settings(config, {"board": target.key} | ({"buttons": None} if model else {}))
    model = model and model.with_hardware(hardware(config))
    on_board = measured_on(model, data, reporter).quantized(precision) if model else None
    reporter.note(on_board.report.text() if on_board else None)
    config = config_to_build(config, wiring or {}, sketch, on_board, reporter)
    risks: list[str | None] = []
    if sketch is None and not force:
        try:
            require_nothing_lost(port, config, on_board)
        except NeedsConsent as refusal:
            risks.append(refusal.risk)
    if config.buttons and not force:
        risks.append(lost_lessons(port, config, sketch))
    if model and on_board and history:
        identity = port.identity if isinstance(port, Bench) else None
        held = identity.model if identity else history.last_on(_url(port))
        risks.append(history.risk(model, on_board.hash, held, reporter))
    _require_consent(risks, force, reporter)
    urls = [_url(port)]  # and then the port that the board comes back on, if that is another
    upload = partial(
        flashing.flash, on_board, urls[0], target, reporter.begin, sketch, on_move=urls.append
    )
    if isinstance(port, str):
        identity = upload(config, rename)
    elif port.emulated:  # it ends with its port, so it is started afresh around the new model
        port.restart_emulated(on_board, config, sketch, rename)
        with port.client() as client:
            identity = client.identify()
    else:
        with port.released():
            identity = upload(config, rename)
            port.url, port.baud = urls[-1], BAUD
    if len(urls) > 1:
        reporter.note(f"The board is now on {urls[-1]}.")
    if model and on_board and history:
        history.record(urls[-1], on_board.hash, model)
    return Deployed(urls[-1], identity, reporter.notes)


def push(
    model: Model,
    port: Port,
    reporter: Reporter,
    *,
    data: "Data | None" = None,
    force: bool = False,
    rename: bool = False,
    folder: Path | None = None,
    history: "BoardHistory | None" = None,
) -> Deployed:
    """Send int16 weights to one of our sketches.

    Raises `NeedsConsent` if that changes answers, and `NeedsRename` if the board's keys and the
    model's inputs differ in name. A `Bench` remembers a rename that was allowed.
    """
    measured = measured_on(model, data, reporter)
    on_board = measured.quantized(PUSH_PRECISION)
    reporter.note(on_board.report.text())
    changed = on_board.report.changed
    if measured.rows is not None:
        changed = max(changed, on_board.measure(measured.model).changed)
    risks: list[str | None] = []
    if changed > MAX_CHANGED:
        risks.append(
            f"A push is always int16, which changes {changed:.2%} of this model's answers."
            " To keep them, use flash, which can take float."
        )
    with _client(port, on_board, folder, rename) as client:
        if history:
            fresh = isinstance(port, str) and ports.is_emulated(port)  # it starts with this model
            held = history.last_on(_url(port)) if fresh else client.identify().model
            risks.append(history.risk(model, on_board.hash, held, reporter))
        _require_consent(risks, force, reporter)
        if isinstance(port, Bench):
            names = client.identify().keys, stream_keys(on_board)
            rename = rename or names in port.renames
        identity = client.push(on_board, reporter.progress("Pushing"), rename)
    if isinstance(port, Bench):
        port.renames.add(names)
    if history:
        history.record(_url(port), on_board.hash, model)
    reporter.note(*notes_on_push(on_board, identity), _IN_RAM if identity.kept else None)
    return Deployed(_url(port), identity, reporter.notes)


def verify(
    model: Model,
    port: Port,
    reporter: Reporter,
    *,
    data: "Data | None" = None,
    rows: int | None = None,
    precision: Precision | None = None,
    folder: Path | None = None,
) -> Verified:
    """Replay rows through the board, and compare its answers with the PC's, bit for bit.

    A model of motion is fed whole recordings, and its rows are their windows.
    `rows` takes only so many, evenly spaced. The precision is by default whichever the board holds.
    """
    measured = measured_on(model, data, reporter)
    if rows is not None and rows < 1:
        raise PerceptuiError("Verify at least 1 row.")
    expected = measured.quantized(precision)
    with _client(port, expected, folder) as client:
        identity = client.identify()
        held = identity.model
        if held not in (None, expected.hash) and precision is None and not identity.classes:
            forms = map(measured.quantized, PRECISIONS)
            expected = next((form for form in forms if form.hash == held), expected)
        form = None if identity.classes else expected
        result = measured.replay(client, form, rows, reporter.progress("Verifying"))
    report = result.report
    return Verified(
        _url(port),
        result.board,
        reporter.notes,
        rows=report.rows,
        mismatches=result.mismatches,
        unknown=result.unknown,
        generated=data is None and bool(model.window or isinstance(model.profile, Profile)),
        label_agreement=report.label_agreement,
        max_error=report.max_error,
        precision=report.precision,
        distance=report.distance(),
        samples=result.samples,
    )


def _require_consent(risks: list[str | None], force: bool, reporter: Reporter) -> None:
    """To all the risks at once, since one consent covers them all."""
    if any(risks) and not force:
        raise NeedsConsent(" ".join(filter(None, risks)))
    reporter.note(*risks)


def _url(port: Port) -> str:
    return port if isinstance(port, str) else port.url


@contextmanager
def _client(
    port: Port, flashed: BoardModel, folder: Path | None, rename: bool = False
) -> Iterator[BoardClient]:
    """An emulated board that is opened here starts with `flashed`."""
    if isinstance(port, Bench):
        with port.client() as client:
            yield client
        return
    rig = make_rig(port, flashed, None, folder, rename) if ports.is_emulated(port) else None
    if rig and not rig.address.replay:  # nothing here depends on the wall clock
        rig = replace(rig, address=rig.address._replace(fast=True))
    with ports.open_port(port, rig=rig) as opened:
        yield BoardClient(PortChannel(opened))
