"""Starting a project, and keeping its sketch in step with its config."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from perceptui.core.actions.deploy import Deployed, Port
from perceptui.core.actions.learner import note_on_poses, require_rows, with_buttons
from perceptui.core.actions.reporting import Reporter
from perceptui.core.actions.wiring import with_wiring
from perceptui.core.boards import Board, find_board
from perceptui.core.data.settings import TakeEdit
from perceptui.core.device.emulated.address import is_virtual
from perceptui.core.errors import PerceptuiError
from perceptui.core.files import DEFAULT_WORKSPACE, explaining, read_bytes, real_path, unused_path
from perceptui.core.firmware.circuit import Circuit, circuit_for
from perceptui.core.firmware.folder import folder_circuit, refresh_sketch
from perceptui.core.firmware.quantize import quantize
from perceptui.core.firmware.sketch import main_file, make_sketch
from perceptui.core.formats.corrections import with_corrections
from perceptui.core.formats.project_file import first_text, save_changes
from perceptui.core.model.config import Config, hardware, with_settings
from perceptui.core.model.model import Model
from perceptui.core.outputs import Writer
from perceptui.core.project import Project
from perceptui.core.wording import aligned, counted, from_here, listing

_IGNORED = f"{DEFAULT_WORKSPACE}/"
_LARGEST_FILE = 1 << 30


@dataclass(frozen=True, repr=False)
class Started:
    project: Project
    board: Board
    circuit: Circuit
    notes: tuple[str, ...]

    @property
    def folder(self) -> Path:
        return self.project.root

    def __repr__(self) -> str:
        sensor, sketch = self.circuit.sensor, self.project.sketch
        streams = f"streams {listing(sensor.keys)} from the {self.board.title}"
        if learner := self.circuit.learner:
            streams = f"has the {self.board.title} learn {listing(learner.labels)}"
        if sensor.driver == "custom":
            streams += f", once you fill in read_sensor() in {main_file(sketch).name}"
        places = [
            (self.project.file.name, "the sensor, output pins and other settings"),
            (f"{self.project.takes.name}/", "your takes"),
            (f"{sketch.name}/", streams),
        ]
        lines = [f"Made the project {from_here(self.folder)}:", *_indented(aligned(places))]
        if wires := self.circuit.wiring(self.board):
            lines += ["Wire it up:", *_indented("\n".join(wires))]
        return "\n".join(lines)


def new(
    folder: Path,
    wiring: Mapping[str, Any],
    reporter: Reporter,
    takes: Path | None = None,
    edits: Sequence[TakeEdit] | None = None,
    learn: bool = False,
) -> Started:
    """Make a project in a folder, which may exist already. No file in it is replaced.

    `wiring` has the `sensor` and any of `board`, `rate` and `outputs`, as values or as typed.
    It starts with copies of the `takes` in a folder, and of their corrections: by default those
    that the workbench has recorded from such a sensor in the project's own folder. Their `edits`
    come with them: by default those of the last run on them.

    With `learn`, or with `buttons` in the wiring, its board learns by itself.
    """
    project, config = Project(real_path(folder)), with_wiring(Config(), wiring)
    if config.sensor is None:
        raise PerceptuiError("Name the sensor, as in --sensor analog:A0,A1,A2.")
    if learn or config.buttons:
        config = with_buttons(config)
        reporter.note(note_on_poses(config))
    require_free(project)
    require_buildable(config)
    board, circuit = find_board(config.board), circuit_for(config)
    keys = circuit.sensor.keys
    if takes and not takes_fit(keys, takes):
        raise PerceptuiError(f"{takes} holds no takes with the columns {listing(keys)}.")
    takes = takes or _earlier_takes(project, keys, reporter)

    writer = Writer(workspace=project.workspace, on_note=reporter.note)
    reporter.note(*refresh_sketch(project.sketch, config, None, writer).notes)
    writer.write(project.takes / ".gitkeep", "")  # git keeps no empty folder
    if takes and real_path(takes) != project.takes:
        _copy_takes(real_path(takes), project, writer, reporter)
    elif project.takes.is_dir():
        _copy_corrections(project.takes, project, writer)
    _ignore_workspace(project, writer)
    writer.write(project.file, first_text(config))  # last, so that a failure can be tried again
    if takes and (edits := _last_edits(takes, project) if edits is None else edits):
        save_changes(project, config, with_settings(config, {"data.edits": edits}), writer)
    return Started(project, board, circuit, reporter.notes)


def require_buildable(config: Config) -> None:
    """Refuse a sensor or a pin that the board cannot have."""
    require_rows(config)
    make_sketch(None, find_board(config.board), circuit_for(config))


def require_free(project: Project) -> None:
    """Refuse a folder that cannot become a new project."""
    root = from_here(project.root)
    with explaining("read", root):
        if project.file.exists():
            raise PerceptuiError(f"{root} is a project already. Run perceptui there to open it.")
        for folder in (project.root, project.takes, project.sketch):
            if folder.exists() and not folder.is_dir():
                raise PerceptuiError(f"{from_here(folder)} is a file. Choose another folder.")
        if any(project.sketch.glob("*.ino")) and not folder_circuit(project.sketch):
            raise PerceptuiError(
                f"{from_here(project.sketch)} holds a sketch of yours, where the project's would"
                " go. Rename it, or choose another folder."
            )


def flash_project(
    project: Project,
    config: Config,
    flash: Callable[..., Deployed],
    model: Model | None,
    port: Port,
    reporter: Reporter,
    **consents: bool,
) -> Deployed:
    """`flash` is `deploy.flash` with its options. The sketch folder then has what the board has."""
    model = None if config.buttons else model and model.with_hardware(hardware(config))
    sketch = follow_wiring(project, config, model, reporter)
    runs_no_c = isinstance(port, str) and is_virtual(port)
    folder = None if runs_no_c and not config.buttons else str(sketch)
    flashed = flash(model, port, reporter, sketch=folder, wiring=hardware(config), **consents)
    if model:
        try:
            update_sketch(project, config, model, reporter)
        except PerceptuiError as error:
            reporter.note(f"The board has the model, but {from_here(sketch)} has not. {error}")
    return replace(flashed, notes=reporter.notes)


def follow_wiring(
    project: Project, config: Config, model: Model | None, reporter: Reporter
) -> Path:
    """The project's sketch, written again if it is missing or has other wiring than the config.

    Otherwise it is left alone: a clone has no runs, and yet its sketch may hold a model.
    """
    require_rows(config)
    built = folder_circuit(project.sketch) if main_file(project.sketch).is_file() else None
    wanted = circuit_for(config)
    if not built or (built.hash, built.sensor.keys) != (wanted.hash, wanted.sensor.keys):
        try:
            update_sketch(project, config, model, reporter)
        except PerceptuiError:  # the model may be for the sensor that was there before
            update_sketch(project, config, None, reporter)
    return project.sketch


def update_sketch(
    project: Project, config: Config, model: Model | None, reporter: Reporter
) -> None:
    """Give the project's sketch this wiring and this model. Edited files are kept."""
    on_board = quantize(model, config.precision) if model and not config.buttons else None
    writer = Writer(workspace=project.workspace, on_note=reporter.note)
    notes = refresh_sketch(project.sketch, config, on_board, writer).notes
    reporter.note(*(note for note in notes if note not in reporter.notes))


def takes_fit(keys: tuple[str, ...], folder: Path) -> bool:
    """Whether a folder holds takes, and all of them have these readings."""
    from perceptui.core.device.capture import Collection

    takes = Collection(folder).recordings
    return bool(takes) and all({*keys} <= {*take.columns} for take in takes)


def _earlier_takes(project: Project, keys: tuple[str, ...], reporter: Reporter) -> Path | None:
    """The newest set of this sensor's readings that was recorded before there was a project."""
    sets = sorted(project.workspace.glob("captures/set-*"), key=lambda it: (len(it.name), it.name))
    sets = [it for it in sets if takes_fit(keys, it)]
    if sets[1:]:
        others = listing([from_here(it) for it in sets[:-1]], 3)
        reporter.note(f"There are more takes in {others}. Copy any that you want into takes/.")
    return sets[-1] if sets else None


def _last_edits(takes: Path, project: Project) -> Sequence[TakeEdit]:
    from perceptui.core.training.workspace import Workspace  # slow to import

    records = [*Workspace(project.workspace).records(), *Workspace().records()]
    ours = (it.config.data for it in records if it.config.data.sources == (str(real_path(takes)),))
    return next((data.edits for data in ours), ())


def _copy_takes(folder: Path, project: Project, writer: Writer, reporter: Reporter) -> None:
    """The originals stay, since earlier runs were trained on them."""
    takes = _copy(sorted(folder.glob("*.csv")), project.takes, writer)
    corrections = _copy_corrections(folder, project, writer)
    also = f" and {counted(corrections, 'correction')}" if corrections else ""
    reporter.note(f"Copied {counted(takes, 'take')}{also} from {from_here(folder)}.")


def _copy_corrections(takes: Path, project: Project, writer: Writer) -> int:
    config = with_corrections(with_settings(Config(), {"data.sources": [takes]}), project.workspace)
    return _copy([*map(Path, config.data.corrections)], project.corrections, writer)


def _copy(files: list[Path], folder: Path, writer: Writer) -> int:
    for file in files:
        writer.write(unused_path(folder / file.name), read_bytes(file, _LARGEST_FILE))
    return len(files)


def _ignore_workspace(project: Project, writer: Writer) -> None:
    path = project.root / ".gitignore"
    present = read_bytes(path, _LARGEST_FILE) if path.exists() else b""
    if _IGNORED.encode() not in present.split():
        lines = f"# Runs, logs and the port that you use.\n{_IGNORED}\n".encode()
        writer.write(path, present + b"\n" * bool(present) + lines)


def _indented(text: str) -> list[str]:
    return [f"  {line}" for line in text.splitlines()]
