"""Keeps a headless run in the workspace, and takes up one that was interrupted."""

import time
from pathlib import Path

from perceptui.core.errors import PerceptuiError
from perceptui.core.model.config import Config, differences
from perceptui.core.model.model import Model
from perceptui.core.training import workspace
from perceptui.core.training.run import Run
from perceptui.core.wording import listing
from perceptui.tui.cli.common import from_here, note
from perceptui.tui.cli.settings import read_data


class Keeper:
    """If the workspace cannot be written, training still goes on."""

    def __init__(self, folder: Path | None, name: str) -> None:
        self.number: int | None = None
        self._workspace = workspace.Workspace(folder)
        self._name = name
        self._saved = time.monotonic()
        self._failed = False

    @property
    def model_path(self) -> Path | None:
        return self._workspace.model_path(self.number) if self.number else None

    def resume(self, config: Config, exactly: bool) -> Run:
        """The last interrupted run with this config or, unless `exactly`, on its data."""
        interrupted = [
            record
            for record in self._workspace.records()
            if not record.finished
            and record.config.data.sources == config.data.sources
            and not self._workspace.in_use(record.number)
        ]
        if not interrupted:
            raise PerceptuiError(
                f"There is no interrupted run on this data in {from_here(self._workspace.root)}. "
                "Leave out --resume to start a new one."
            )
        record = next((it for it in interrupted if it.config == config), interrupted[0])
        if exactly and (others := differences(record.config, config)):
            raise PerceptuiError(
                f"The interrupted run {record.number} differs in {listing(list(others))}. Give "
                "--resume with no settings to finish it, or leave out --resume to start a new one."
            )
        self.number = record.number
        run = self._workspace.restore(record.number, read_data(record.config))
        note(f"Resuming run {record.number} at {run.fraction:.0%}, with its own settings.")
        return run

    def checkpoint(self, run: Run) -> None:
        due = time.monotonic() - self._saved > workspace.SECONDS_BETWEEN_CHECKPOINTS
        if due and not run.finished:
            self.save(run)

    def save(self, run: Run, model: Model | None = None) -> None:
        try:
            self.number = self.number or self._workspace.new_number()
            self._workspace.save(self.number, run, self._name, model)
        except PerceptuiError as error:
            if not self._failed:
                note(f"{error} The run is not kept; use --workspace to keep runs elsewhere.")
            self._failed = True
            if model:
                self.number = None
        self._saved = time.monotonic()

    def close(self) -> None:
        self._workspace.close()
