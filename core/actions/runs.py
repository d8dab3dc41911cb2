"""The kept runs: listing them, and choosing the one whose model is current."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from perceptui.core.actions.reporting import Reporter
from perceptui.core.errors import PerceptuiError
from perceptui.core.formats.project_file import project_config, save_changes
from perceptui.core.formats.sources import load_model
from perceptui.core.model.config import Config, hardware, with_settings
from perceptui.core.model.metrics import score_words
from perceptui.core.model.model import Model
from perceptui.core.outputs import Writer
from perceptui.core.project import Project
from perceptui.core.training.memory import recall, remember
from perceptui.core.training.workspace import RunRecord, Workspace
from perceptui.core.wording import aligned, from_here


@dataclass(frozen=True, repr=False)
class Runs(Sequence[dict[str, Any]]):
    """A workspace's runs, the newest first. Each item is what `runs --json` prints of one."""

    workspace: Workspace
    records: list[RunRecord]
    current: int | None

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return list(self)[index]
        record = self.records[index]
        model, scores = self.workspace.model_path(record.number), record.scores
        return {
            "run": record.number,
            "name": record.name,
            "saved": time.strftime("%Y-%m-%d %H:%M", time.localtime(record.saved)),
            "layers": () if record.detects else record.widths,
            "accuracy": scores and scores.accuracy,
            "r2": scores and scores.r2,
            "data": record.fingerprint[:8],
            "corrections": len(record.config.data.corrections),
            "finished": record.finished,
            "problem": record.problem,
            "caution": record.caution,
            "current": record.number == self.current,
            "model": str(model) if model.is_file() else None,
        }

    def __repr__(self) -> str:
        if not self.records:
            return f"There are no runs in {from_here(self.workspace.root)} yet."
        rows = [["run", "saved", "name", "network", "score", "data", "corrections", ""]]
        for record, run in zip(self.records, self, strict=True):
            flags = {
                "current": run["current"],
                "unfinished": not record.finished,
                "poor": record.problem or record.diverged,
                "caution": record.caution,
            }
            rows.append(
                [
                    *(str(record.number), run["saved"], record.name),
                    "-".join(map(str, run["layers"])) or "detector",
                    score_words(record.scores) if record.scores else "",
                    *(run["data"], str(run["corrections"])),
                    ", ".join(name for name, is_set in flags.items() if is_set),
                ]
            )
        cautions = {it.caution: None for it in self.records if it.caution}
        return "\n".join([aligned(rows), *(f"Caution: {it}" for it in cautions)])


def list_runs(workspace: Workspace, project: Project | None) -> Runs:
    records = workspace.records()
    current = project and current_run(workspace, project_config(project), records)
    return Runs(workspace, records, current.number if current else None)


def current_run(
    workspace: Workspace,
    config: Config | None = None,
    records: Sequence[RunRecord] | None = None,
    *,
    unfinished: bool = False,
) -> RunRecord | None:
    """The run that was last trained or chosen; with a `config`, among those on its data."""
    memory = recall(workspace.root)
    runs = [
        record
        for record in (workspace.records() if records is None else records)
        if (unfinished or record.finished)
        and (config is None or record.config.data.sources == config.data.sources)
    ]

    def last_touched(record: RunRecord) -> tuple[float, int]:
        return max(record.saved, memory.chosen * (record.number == memory.run)), record.number

    return max(runs, key=last_touched, default=None)


def choose(workspace: Workspace, number: int) -> None:
    remember(workspace.root, run=number, chosen=time.time())


def model_of(workspace: Workspace, number: int) -> Model:
    """A run's model needs none of its data, so it outlasts any change to that."""
    return load_model(model_file(workspace, number))


def model_file(workspace: Workspace, number: int) -> Path:
    path = workspace.model_path(number)
    if not path.with_name("run.json").is_file():
        raise PerceptuiError(
            f"There is no run {number} in {from_here(workspace.root)}. perceptui runs lists them."
        )
    if not path.is_file():
        raise PerceptuiError(f"Run {number} has no model yet. Finish it with train --resume.")
    return path


def bring_back(
    workspace: Workspace, number: int, project: Project | None, reporter: Reporter
) -> Model:
    """Make a run the current one. In a project, its settings become the project's."""
    model = model_of(workspace, number)
    if project:
        now = project_config(project)
        if model.config.data.sources != now.data.sources:
            raise PerceptuiError(
                f"Run {number} was trained on other data than this project's. To put it on a board"
                f" all the same, use push --run {number}."
            )
        writer = Writer(workspace=workspace.root, on_note=reporter.note)
        if save_changes(project, now, settings_brought_back(model.config, now), writer):
            reporter.note(f"{project.file.name} now has the settings of run {number}.")
    choose(workspace, number)
    return model


def settings_brought_back(earlier: Config, now: Config) -> Config:
    """An earlier run's settings, with the wiring and the data of today."""
    data = replace(earlier.data, corrections=now.data.corrections, edits=now.data.edits)
    config = replace(earlier, about=now.about, data=data)
    return with_settings(config, hardware(now))
