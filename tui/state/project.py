"""The project that the workbench is in, kept in step with its files."""

import os
from contextlib import suppress
from pathlib import Path

from perceptui.core.errors import PerceptuiError
from perceptui.core.formats.project_file import save_changes
from perceptui.core.formats.sources import open_sources
from perceptui.core.model.config import Config, differences
from perceptui.core.outputs import Writer
from perceptui.core.project import Project
from perceptui.core.training.workspace import Workspace
from perceptui.tui.state.data import OpenData
from perceptui.tui.state.design import Design
from perceptui.tui.state.events import Changed, Events
from perceptui.tui.state.training import Training

Stamp = frozenset[tuple[str, int, int]]  # files, each with its size and time


class OpenProject:
    """While a project is `open`, its perceptui.toml and the workbench hold the same settings.

    An edit here is written to the file at once, so that a clone trains the same model. What is
    changed from outside, in the file or among the takes, is taken in by `refresh`.
    """

    def __init__(
        self,
        events: Events,
        workspace: Workspace,
        data: OpenData,
        design: Design,
        training: Training,
    ) -> None:
        self.open: Project | None = None  # None too while other data is open in its folder
        self._events, self._workspace = events, workspace
        self._data, self._design, self._training = data, design, training
        self._writer = Writer()
        self._saved = Config()  # what the file was last known to hold
        self._read: tuple[Stamp, Stamp] | None = None  # as `stamps` were when the files were read
        self._seen: tuple[Stamp, Stamp] | None = None
        events.listeners.append(self._follow_session)

    def enter(self, project: Project | None, read: tuple[Stamp, Stamp] | None = None) -> None:
        """The design now has this project's config, which was read when the files were so."""
        self.open, self._saved, self._read = project, self._design.config, read
        self._writer = Writer(workspace=self._workspace.root)  # it keeps the first version it finds

    def save(self) -> None:
        config = self._training.given_config
        if self.open and config != self._saved:
            before, self._saved = self._saved, config  # so that a failure is told only once
            try:
                save_changes(self.open, before, config, self._writer)
            except PerceptuiError as error:
                self._events.report(f"{error} The change is not saved there.")

    def refresh(self, at_once: bool = True) -> None:
        """Unless `at_once`, the files must have stood still since the last call."""
        if not self.open or self._data.opening or self._data.altering:
            return
        now, seen = stamps(self.open), self._seen
        self._seen = now
        if now == self._read or not (at_once or now == seen):
            return
        read, self._read = self._read, now
        if not read or now[1] != read[1]:
            self._data.reread(self._design.config)
        self.save()
        config = open_sources([self.open.root], workspace=self._workspace.root).config
        changed = {key: value for key, (_, value) in differences(self._saved, config).items()}
        self._saved = config
        self._design.change(changed)

    def _follow_session(self, changed: Changed) -> None:
        # A change to the data's settings is taken back if they fail, so it waits for the load.
        if changed != Changed.RUN and not self._data.loading:
            self.save()


def stamps(project: Project) -> tuple[Stamp, Stamp]:
    """Of the files that make up the config, and of the takes."""
    config = [project.file, *_files_under(project.corrections)]
    return _stamp(config), _stamp(_files_under(project.takes))


def _files_under(folder: Path) -> list[Path]:
    walk = os.walk(folder)
    return [Path(at, name) for at, _, names in walk for name in names if not name.startswith(".")]


def _stamp(files: list[Path]) -> Stamp:
    found = set()
    for file in files:
        with suppress(OSError):
            status = file.stat()
            found.add((str(file), status.st_size, status.st_mtime_ns))
    return frozenset(found)
