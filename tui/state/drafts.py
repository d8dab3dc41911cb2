"""Keeps settings on disk: against a hang-up or a crash, and when the user moves on from them."""

from contextlib import suppress
from pathlib import Path

from perceptui.core.errors import PerceptuiError
from perceptui.core.files import explaining, unused_path
from perceptui.core.model.config import save_config
from perceptui.core.outputs import Writer
from perceptui.core.training.memory import stored_path
from perceptui.core.training.workspace import Draft, Workspace
from perceptui.tui.state.data import OpenData
from perceptui.tui.state.design import Design
from perceptui.tui.state.events import Changed, Events
from perceptui.tui.state.project import OpenProject
from perceptui.tui.state.recent import remember
from perceptui.tui.state.training import Training
from perceptui.tui.state.workers import Worker

_LONGEST_NAME = 50


class Drafts:
    """Sees to it that no edited setting is lost.

    From the first edit or run on, a draft in the workspace says what is open, and the next start
    offers it however this one ends. Settings that were neither trained nor saved are written to
    a file of their own when the user quits or opens something else. A project needs neither, since
    its own file has every edit.
    """

    def __init__(
        self,
        events: Events,
        workspace: Workspace,
        data: OpenData,
        design: Design,
        training: Training,
        project: OpenProject,
    ) -> None:
        self.wanted = False  # whether there is any work for a draft to keep
        self.on_disk = [design.config]  # the configs that a file or a run can bring back
        self.run: int | None = None  # the last one open; its model may outlast it
        self._project = project
        self._workspace, self._worker = workspace, Worker(events)
        self._data, self._design, self._training = data, design, training
        self._written: Draft | None = None
        events.listeners.append(self._follow_session)

    def save_config(self, path: Path, writer: Writer | None = None) -> None:
        save_config(self._training.repeatable_config, path, writer)
        self.on_disk.append(self._design.config)

    def save_unsaved(self) -> Path | None:
        """Save the settings if they exist nowhere else, and list them among the recent files."""
        if self._project.open or self._design.config in self.on_disk:
            return None
        folder = self._workspace.root / "unsaved"
        with explaining("write", folder):
            path = unused_path(folder / f"{Path(self._data.name).name[:_LONGEST_NAME]}.toml")
        self.save_config(path)
        remember(self._workspace.root, [str(path)])
        return path

    def note_run(self) -> None:
        if live := self._training.live:
            self.run = live.recorder.number

    def close(self, keep: bool) -> None:
        self._worker.wait()
        if self.wanted and not self._project.open:  # afresh, since a blocked screen lags the run
            with suppress(PerceptuiError):
                self._workspace.save_draft(self._draft(), last=not keep)
        if keep:
            return
        self._workspace.discard_draft()
        self.wanted, self._written = False, None

    def _draft(self) -> Draft:
        self.note_run()
        model = self._training.model
        file = model.path if model and self.run is None else None
        stored = stored_path(file, self._workspace.root) if file else None
        return Draft(self._data.name, self._design.config, self.run, model=stored)

    def _follow_session(self, changed: Changed) -> None:
        if changed == Changed.RUN or self._project.open:
            return
        live, run_config = self._training.live, self._training.run_config
        if live and run_config not in self.on_disk:
            self.on_disk.append(run_config)
        self.wanted |= live is not None or self._design.can_undo
        draft = self._draft()
        if self.wanted and draft != self._written:
            self._written = draft
            self._worker.cancel()
            # A failure goes unreported: the run's first checkpoint will say what is wrong.
            self._worker.submit(lambda _: self._workspace.save_draft(draft), failed=lambda _: None)
