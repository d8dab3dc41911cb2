"""Runs, checkpoints, drafts, captures and logs on disk. Several processes may share one."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import msgspec
import numpy as np
from msgspec.structs import replace

from perceptui.core.data.dataset import Dataset, prepare
from perceptui.core.data.reading.files import read_table
from perceptui.core.data.reasons import Reason
from perceptui.core.data.settings import ColumnSettings
from perceptui.core.errors import PerceptuiError
from perceptui.core.files import (
    FORMAT_VERSION,
    encode_json,
    explaining,
    read_json,
    replacing,
    require_version,
    write_atomic,
)
from perceptui.core.holders import holder_of_run, try_lock
from perceptui.core.model.choice import Choice
from perceptui.core.model.config import Config, located, portable, with_settings
from perceptui.core.model.model import Model
from perceptui.core.net.engine_choice import KERNELS
from perceptui.core.net.metrics import Scores
from perceptui.core.project import default_workspace
from perceptui.core.training.history import Point
from perceptui.core.training.migration import (
    checkpoint_from_format_1,
    split_arrays,
    split_of_format_1,
    with_stored_split,
)
from perceptui.core.training.run import Run

if TYPE_CHECKING:
    from filelock import BaseFileLock


class RunRecord(msgspec.Struct, frozen=True):
    """What run.json holds: enough to list, compare and replay a run without its checkpoint."""

    format_version: int
    number: int
    name: str
    saved: float  # seconds since 1970
    config: Config
    resolved: Config  # with the defaults that were chosen
    fingerprint: str
    widths: tuple[int, ...]
    step: int
    total_steps: int
    finished: bool
    diverged: bool
    scores: Scores | None
    points: int
    history: list[Point]
    engine: str = KERNELS  # the one that trained it last; format 1 had no other
    problem: str | None = None  # why its model is no success
    caution: str | None = None  # why its score may mislead
    choice: Choice | None = None  # of the search
    detects: bool = False  # a fault detector, whose network nothing runs


class Draft(msgspec.Struct, frozen=True):
    """What a workbench had open."""

    name: str
    config: Config
    run: int | None = None
    saved: float = 0.0
    format_version: int = FORMAT_VERSION
    model: str | None = None  # a file that was opened, relative to the workspace


Stored = TypeVar("Stored", RunRecord, Draft)


class Workspace:
    """The folder that keeps a project's runs, drafts, captures and logs.

    Each run has a numbered folder with its record, its checkpoint and its model. Several processes
    may share a workspace: each holds a lock on its draft and on its unfinished runs. Nothing is
    created on disk until there is something to keep.
    """

    def __init__(self, root: Path | None = None) -> None:
        # The system frees a lock however its process ends, so a free lock means no owner.
        self._locks: dict[Path, BaseFileLock] = {}
        self.move_to(root or default_workspace())

    def move_to(self, root: Path) -> None:
        """Become another folder's workspace. No run of this one may still be saving itself."""
        self.close()
        self.root = root.absolute()
        self.captures = self.root / "captures"
        self.undone = self.captures / "undone"
        self.logs = self.root / "logs"
        self.reports = self.root / "reports"
        self.sweeps = self.root / "sweeps"
        self._runs = self.root / "runs"
        self.draft = self.root / "drafts" / f"{os.urandom(6).hex()}.json"
        self._last_draft = self.root / "last.json"

    def folder(self, number: int) -> Path:
        return self._runs / str(number)

    def model_path(self, number: int) -> Path:
        return self.folder(number) / "model.json"

    def new_number(self) -> int:
        """Reserve the next run's number. Making its folder decides a race."""
        with explaining("write", self._runs):
            self._runs.mkdir(parents=True, exist_ok=True)
            number = max(self._numbers(), default=0)
            while True:
                number += 1
                with suppress(FileExistsError):
                    self.folder(number).mkdir()
                    return number

    def save(self, number: int, run: Run, name: str, model: Model | None = None) -> RunRecord:
        """Checkpoint a run, with its model if one is given. A name given earlier stays."""
        folder, trainer = self.folder(number), run.trainer
        with suppress(PerceptuiError):
            earlier = self.record(number)
            name, steps = earlier.name, (trainer.step, trainer.total_steps)
            if earlier.finished and (earlier.step, earlier.total_steps) == steps:
                return earlier  # it was only brought back, and keeps its model and its date
        if not run.concluded:
            self._hold(folder / "run.json")
        latest = run.history[-1:] and (run.history[-1].test or run.history[-1].train)
        record = RunRecord(
            format_version=FORMAT_VERSION,
            number=number,
            name=name,
            saved=time.time(),
            config=run.config,
            resolved=run.resolved,
            choice=run.choice,
            fingerprint=run.dataset.table.fingerprint,
            widths=trainer.network().widths,
            detects=run.dataset.encoder.detects,
            step=trainer.step,
            total_steps=trainer.total_steps,
            finished=run.concluded,
            diverged=trainer.diverged,
            scores=model.metrics.scores if model and model.metrics else latest or None,
            points=run.points,
            history=run.history,
            engine=trainer.engine,
            problem=model.metrics.problem if model and model.metrics else None,
            caution=model.metrics.caution if model and model.metrics else None,
        )
        encoded = _encode(record, folder)
        # The checkpoint holds its own copy of the record, so the two can never be out of step.
        arrays = run.state() | split_arrays(run.dataset.folds, run.dataset.split)
        arrays["record"] = np.frombuffer(encoded, np.uint8)
        with replacing(folder / "checkpoint.npz") as file:
            np.savez(file, allow_pickle=False, **arrays)
        if model:
            write_atomic(self.model_path(number), model.file_content(self.model_path(number)))
        write_atomic(folder / "run.json", encoded)
        if run.concluded:
            self._let_go(folder / "run.json")
        return record

    def record(self, number: int) -> RunRecord:
        path = self.folder(number) / "run.json"
        return replace(_decode(read_json(path), RunRecord, path), number=number)

    def records(self) -> list[RunRecord]:
        """Every readable run, newest first."""
        records = []
        for number in sorted(self._numbers(), reverse=True):
            with suppress(PerceptuiError):
                records.append(self.record(number))
        return records

    def in_use(self, number: int) -> bool:
        """Whether another process is in the middle of this run."""
        return self._held_elsewhere(self.folder(number) / "run.json")

    def require_free(self, number: int) -> None:
        if not self.in_use(number):
            return
        if holder := holder_of_run(self.root, number):
            raise PerceptuiError(
                f"Run {number} is open in {holder}. Close that, or start perceptui here: it "
                "offers to take the run over."
            )
        raise PerceptuiError(f"Run {number} is open in another perceptui. Close that first.")

    def restore(self, number: int, dataset: Dataset) -> Run:
        """The run as of its last checkpoint. `dataset` is prepared from its record's config."""
        from zipfile import BadZipFile

        self.require_free(number)
        path = self.folder(number) / "checkpoint.npz"
        try:
            with explaining("read", path), np.load(path) as archive:
                state = dict(archive)
            record = _decode(msgspec.json.decode(state["record"].tobytes()), RunRecord, path)
            divided = any(origin.take or origin.testing for origin in dataset.table.origins)
            widened = dataset.encoder.input_width != record.widths[0]
            if record.format_version == 1 and (divided or widened or dataset.window):
                record, dataset = _as_format_1_read_it(record)
            if record.fingerprint != dataset.table.fingerprint:
                raise PerceptuiError(f"The data has changed since run {number}. Start a new run.")
            config = record.config
            if record.choice:
                dataset = dataset.with_inputs(*record.choice.picks.inputs_for(config))
            if record.format_version == 1:
                state = checkpoint_from_format_1(state, record.widths)
                state |= split_of_format_1(dataset, config)
                if state["split"][0] in ("files", "tail"):  # it keeps the weights that it had
                    config = with_settings(config, {"training.all_rows": False})
            dataset = with_stored_split(dataset, state)
        except (ValueError, TypeError, KeyError, EOFError, BadZipFile) as error:
            raise PerceptuiError(f"The checkpoint {path} is damaged. Start a new run.") from error
        if dataset.encoder.input_width != record.widths[0]:
            raise PerceptuiError(
                f"Run {number} took other columns as inputs than this version does. "
                "Start a new run."
            )
        # From the settings that it started with, whatever today's defaults would be.
        run = Run(replace(record.resolved, changes=record.config.changes), dataset, record.points)
        run.config, run.choice = config, record.choice
        run.restore(state, record.history)
        if record.step and record.engine != run.trainer.engine:
            run.notes.append(
                f"Run {number} changes engine, from {record.engine} to {run.trainer.engine}. "
                "They round differently, so it will not end on exactly the same weights."
            )
        if not record.finished:
            self._hold(self.folder(number) / "run.json")
        return run

    def rename(self, number: int, name: str) -> None:
        self.require_free(number)
        folder = self.folder(number)
        write_atomic(folder / "run.json", _encode(replace(self.record(number), name=name), folder))

    def delete(self, number: int) -> None:
        self.require_free(number)
        self._let_go(self.folder(number) / "run.json")
        with explaining("delete", self.folder(number)):
            shutil.rmtree(self.folder(number))
            self.folder(number).mkdir()  # so that no later run takes its number

    def save_draft(self, draft: Draft, last: bool = False) -> None:
        """Keep what this process has open: against a crash, or as the `last` work when it quits."""
        path = self._last_draft if last else self.draft
        if not last:
            self._hold(path)
        write_atomic(path, _encode(replace(draft, saved=time.time()), path.parent))

    def last_draft(self) -> Draft | None:
        with suppress(PerceptuiError):
            return _decode(read_json(self._last_draft), Draft, self._last_draft)
        return None

    def abandoned_drafts(self) -> dict[Path, Draft]:
        """The drafts whose process is gone, newest first."""
        drafts = {}
        for path in self.draft.parent.glob("*.json"):
            with suppress(PerceptuiError):
                if path != self.draft and not self._held_elsewhere(path):
                    drafts[path] = _decode(read_json(path), Draft, path)
        return dict(sorted(drafts.items(), key=lambda item: -item[1].saved))

    def discard_draft(self, path: Path | None = None) -> None:
        """Delete an abandoned draft, or by default our own."""
        path = path or self.draft
        with suppress(OSError):
            path.unlink(missing_ok=True)
            self._let_go(path)
            path.with_suffix(".lock").unlink(missing_ok=True)

    def close(self) -> None:
        """Let other processes take up our unfinished runs and our draft."""
        for path in list(self._locks):
            self._let_go(path)

    def _numbers(self) -> list[int]:
        return [int(path.name) for path in self._runs.glob("*") if path.name.isdecimal()]

    def _hold(self, path: Path) -> None:
        if path not in self._locks:
            lock = try_lock(path)
            if lock is None:
                raise PerceptuiError(f"{path.parent} is in use by another perceptui.")
            self._locks[path] = lock

    def _let_go(self, path: Path) -> None:
        if lock := self._locks.pop(path, None):
            lock.release()

    def _held_elsewhere(self, path: Path) -> bool:
        if path in self._locks or not path.with_suffix(".lock").exists():
            return False
        if lock := try_lock(path):
            lock.release()
        return lock is None


def _as_format_1_read_it(record: RunRecord) -> tuple[RunRecord, Dataset]:
    """A run of format 1 and its data: no takes or testing part, and one flag for all codes."""
    data = replace(record.config.data, takes=False, flag_codes=False, window="none")
    table = read_table(list(map(Path, data.sources)), header=data.header, takes=False)
    table.origins = tuple(origin._replace(testing=False) for origin in table.origins)
    dataset = prepare(table, data, record.config.seed)
    if dataset.encoder.input_width > record.widths[0]:  # it left out a sweep, or a switch
        doubtful = [c.name for c in dataset.columns if c.reason in (Reason.SWEPT, Reason.DECIDES)]
        left_out = dict.fromkeys(doubtful, ColumnSettings(role="ignore"))
        data = replace(data, columns=data.columns | left_out)
        dataset = prepare(table, data, record.config.seed)
    elif dataset.encoder.input_width < record.widths[0]:  # it learned from a drift, name or blank
        reasons = (Reason.DRIFTS, Reason.SUBJECT, Reason.BLANKS_LEAK)
        doubtful = [c.name for c in dataset.columns if c.reason in reasons]
        kept = dict.fromkeys(doubtful, ColumnSettings(role="input"))
        data = replace(data, columns=data.columns | kept)
        dataset = prepare(table, data, record.config.seed)
    earlier = {"takes": False, "flag_codes": False, "window": "none", "columns": data.columns}
    resolved = replace(record.resolved, data=replace(record.resolved.data, **earlier))
    return replace(record, config=replace(record.config, data=data), resolved=resolved), dataset


def _encode(stored: RunRecord | Draft, folder: Path) -> bytes:
    stored = replace(stored, config=portable(stored.config, folder))
    if isinstance(stored, RunRecord):
        stored = replace(stored, resolved=portable(stored.resolved, folder))
    return encode_json(stored)


def _decode(tree: dict, kind: type[Stored], path: Path) -> Stored:
    require_version(tree.get("format_version"), path)
    try:
        stored = msgspec.convert(tree, kind)
    except msgspec.ValidationError as error:
        raise PerceptuiError(f"{path} is damaged: {error}.") from error
    if isinstance(stored, RunRecord):
        stored = replace(stored, resolved=located(stored.resolved, path.parent))
    return replace(stored, config=located(stored.config, path.parent))
