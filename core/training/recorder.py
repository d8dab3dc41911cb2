"""Keeps a run in the workspace while it trains."""

import time
from collections.abc import Callable
from pathlib import Path

from perceptui.core.errors import PerceptuiError
from perceptui.core.model.model import Model
from perceptui.core.training.run import Run
from perceptui.core.training.workspace import Workspace

SECONDS_BETWEEN_CHECKPOINTS = 2.0


class Recorder:
    """Writes one run's checkpoints, under a number that it reserves with the first of them.

    If the workspace cannot be written, training goes on: `on_problem` is told once, and again
    only after a checkpoint has succeeded in between.
    """

    def __init__(
        self,
        workspace: Workspace,
        name: str,
        on_problem: Callable[[str], object],
        number: int | None = None,
    ) -> None:
        self.number = number
        self.model_path: Path | None = None  # where the latest save put the run's model
        self._workspace, self._name, self._on_problem = workspace, name, on_problem
        self._saved_at = time.monotonic()
        self._failing = False

    def checkpoint(self, run: Run) -> None:
        """Save an unfinished run, if the last save was long enough ago."""
        if not run.concluded and time.monotonic() - self._saved_at > SECONDS_BETWEEN_CHECKPOINTS:
            self.save(run)

    def save(self, run: Run, model: Model | None = None) -> None:
        self.model_path = None
        try:
            self.number = self.number or self._workspace.new_number()
            self._workspace.save(self.number, run, self._name, model)
        except PerceptuiError as error:
            if not self._failing:
                self._on_problem(f"{error} The run is not kept; --workspace keeps runs elsewhere.")
            self._failing = True
        else:
            self._failing = False
            self.model_path = self._workspace.model_path(self.number) if model else None
        self._saved_at = time.monotonic()
