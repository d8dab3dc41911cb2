"""Bringing back what a board has learned by itself: its readings as takes, and its network."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from perceptui.core.actions.reporting import Reporter
from perceptui.core.data.encoder import LabelColumn, NumberColumn
from perceptui.core.data.names import unique_names
from perceptui.core.data.reading.files import read_table
from perceptui.core.device.bench import Bench
from perceptui.core.device.capture import LABEL_COLUMN, labelled_csv, numbered_path
from perceptui.core.device.protocol import Identity
from perceptui.core.device.teaching import Teacher, missed_note, shortest_decimal
from perceptui.core.errors import PerceptuiError
from perceptui.core.files import explaining, real_path
from perceptui.core.firmware.circuit import circuit_for
from perceptui.core.firmware.twin.learning import Learned
from perceptui.core.formats.learned import learned_model
from perceptui.core.formats.sources import load_model
from perceptui.core.model.config import Config, hardware, with_settings
from perceptui.core.model.model import Model
from perceptui.core.outputs import Writer
from perceptui.core.project import Project, find_project, pulled_models
from perceptui.core.sensors import sensor_with_driver
from perceptui.core.wording import counted, from_here, listing

USUAL_FOLDER = Path("pulled")  # outside a project


@dataclass(frozen=True, repr=False)
class Pulled:
    model: Model
    file: Path  # of the model
    is_new: bool  # False if an earlier pull had saved this network there
    readings: dict[str, int]  # that the board holds, of each class that it has been taught
    takes: tuple[Path, ...]  # that were written, with the readings that no take had yet
    folder: Path  # of the takes
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        held = f"{counted(sum(self.readings.values()), 'reading')} of {listing([*self.readings])}"
        folder, file = from_here(self.folder), from_here(self.file)
        takes = f"{folder} has them all already."
        if self.takes:
            takes = f"Wrote the new ones to {folder}, as {counted(len(self.takes), 'take')}."
        network = f"Wrote its network to {file}." if self.is_new else f"Its network is {file}."
        return f"The board holds {held}. {takes}\n{network}"


def pull(bench: Bench, folder: Path | None, project: Project | None, reporter: Reporter) -> Pulled:
    """Save the takes and the model in `folder`: by default the project's. No file is replaced."""
    identity, readings, learned = _read(bench, reporter)
    home = Project(real_path(folder or (project.root if project else USUAL_FOLDER)))
    _require_same_sensor(home, identity)
    columns, writer = _columns(identity), Writer()
    sources, new = _find_readings(home.takes, columns, readings)
    takes = []
    for label, rows in new.items():
        takes.append(numbered_path(home.takes, label))
        cells = ([shortest_decimal(value) for value in row] for row in rows)
        writer.write(takes[-1], labelled_csv(cells, label, columns))

    files = sorted(map(str, [*sources, *takes]))
    model = learned_model(learned, columns, readings, files, _hardware(bench, identity))
    earlier = pulled_models(home.root)
    is_new = not (earlier and _holds(earlier[max(earlier)], model))
    file = home.pulled_model(max(earlier, default=0) + is_new)
    if is_new:
        writer.write(file, model.file_content(file))
    counts = {label: len(rows) for label, rows in readings.items() if len(rows)}
    reporter.note(*model.notes)
    if model.encoder.detects:
        reporter.note("With one class taught, it only tells that class from unknown.")
    return Pulled(load_model(file), file, is_new, counts, tuple(takes), home.takes, reporter.notes)


def model_on_board(bench: Bench, reporter: Reporter) -> Model:
    """The model that `pull` would save."""
    identity, readings, learned = _read(bench, reporter)
    return learned_model(learned, _columns(identity), readings, (), _hardware(bench, identity))


def _read(bench: Bench, reporter: Reporter) -> tuple[Identity, dict[str, np.ndarray], Learned]:
    reporter.begin("Reading what the board has learned")
    with bench.client() as client:
        teacher = Teacher(client)
        if not any(count for _, count in teacher.identity.classes):
            raise PerceptuiError(
                "The board has been taught nothing yet. Show its sensor a class, and press that"
                " class's button."
            )
        teacher.learn()  # it may hold readings that were typed since it last did
        known = teacher.identity
        learned = teacher.network()
    if (known.model, known.classes) != (teacher.identity.model, teacher.identity.classes):
        raise PerceptuiError("The board was taught while it was being read. Try again.")
    reporter.note(missed_note(known))
    return known, dict(zip(teacher.labels, learned.readings, strict=True)), learned


def _columns(identity: Identity) -> list[str]:
    """A reading that is called `label` gives way to ours, as in any take."""
    return [*unique_names((LABEL_COLUMN, *identity.keys))[1:], LABEL_COLUMN]


def _hardware(bench: Bench, identity: Identity) -> Config:
    """The config's, if that is for this sensor. The model is for a sketch that has no buttons."""
    config = bench.config
    if config and config.sensor and circuit_for(config).sensor.keys == identity.keys:
        return with_settings(Config(), hardware(config) | {"buttons": None})
    if identity.sensor == "analog":  # the board does not tell its pins
        return Config()
    sensor = sensor_with_driver(identity.sensor, identity.keys)
    return with_settings(Config(), {"sensor": sensor.spec, "rate": identity.rate})


def _require_same_sensor(home: Project, identity: Identity) -> None:
    from perceptui.core.formats.project_file import project_config

    if find_project(home.root) == home and (config := project_config(home)).sensor:
        keys = circuit_for(config).sensor.keys
        if keys != identity.keys:
            raise PerceptuiError(
                f"The board reads {listing(identity.keys)}, but {home.name} is for {listing(keys)}."
                " Check the port, or pull to another folder with --out DIR."
            )


def _find_readings(
    folder: Path, columns: list[str], readings: Mapping[str, np.ndarray]
) -> tuple[list[Path], dict[str, list[list[float]]]]:
    """The takes that hold some of the readings, and for each class those that no take holds.

    It goes by content, so a take may have been renamed, moved within the folder or saved again.
    """
    labels = [*readings]
    written = (
        np.array([[*map(shortest_decimal, row)] for row in it], "f4") for it in readings.values()
    )
    rows = [(*row, at) for at, own in enumerate(written) for row in own.tolist()]
    missing, sources = Counter(rows), []
    wanted = [NumberColumn(name, "none", 0, 1, 0, 1, 0) for name in columns[:-1]]
    with explaining("read", folder):
        paths = sorted(folder.rglob("[!.]*.csv"))
    for path in paths:
        with suppress(PerceptuiError):  # such as a take of another sensor
            target = LabelColumn(columns[-1], tuple(labels), "one-hot")
            raw = read_table([path], expected=[*wanted, target]).raw([*wanted, target])
            if found := missing & Counter(map(tuple, raw.tolist())):
                missing -= found
                sources.append(path)
    new: dict[str, list[list[float]]] = {}
    for row in rows:
        if missing[row]:
            missing[row] -= 1
            new.setdefault(labels[row[-1]], []).append([*row[:-1]])
    return sources, new


def _holds(file: Path, model: Model) -> bool:
    with suppress(PerceptuiError):
        saved = load_model(file)
        same = saved.encoder == model.encoder and saved.familiarity == model.familiarity
        return same and saved.origin == model.origin
    return False
