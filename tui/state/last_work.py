"""The work that a start outside a project offers to pick up."""

import time
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from perceptui.core.actions.runs import current_run
from perceptui.core.device.capture import Collection
from perceptui.core.formats.corrections import with_corrections
from perceptui.core.holders import Holder
from perceptui.core.model.config import Config, with_settings
from perceptui.core.training.memory import recall, remember
from perceptui.core.training.workspace import Draft, Workspace


class LastWork(NamedTuple):
    draft: Draft
    abandoned: Path | None = None  # its file, if its workbench was cut off

    def forget(self, workspace: Workspace) -> None:
        """Its runs and takes stay."""
        if self.abandoned:
            workspace.discard_draft(self.abandoned)
        remember(workspace.root, declined=time.time())


def cut_off_work(workspace: Workspace) -> LastWork | None:
    return next((LastWork(it, path) for path, it in workspace.abandoned_drafts().items()), None)


def work_of(workspace: Workspace, holder: Holder) -> LastWork | None:
    """What a workbench left as it handed over."""
    drafts = workspace.abandoned_drafts().items()
    own = (LastWork(it, path) for path, it in drafts if path.name == holder.holds.draft)
    return next(own, None) or finished_work(workspace)


def finished_work(workspace: Workspace) -> LastWork | None:
    """What a workbench had open as it quit, or a later run, or takes that were never trained on."""
    drafts = [workspace.last_draft(), _latest_run(workspace), _latest_takes(workspace)]
    draft = max(filter(None, drafts), key=lambda it: it.saved, default=None)
    if draft is None or draft.saved <= recall(workspace.root).declined:
        return None
    if draft.model is None:
        draft = replace(draft, config=with_corrections(draft.config, workspace.root))
    return LastWork(draft)


def _latest_run(workspace: Workspace) -> Draft | None:
    record = current_run(workspace, unfinished=True)
    if record is None or not record.config.data.sources:
        return None
    return Draft(record.name, record.config, record.number, record.saved)


def _latest_takes(workspace: Workspace) -> Draft | None:
    """With the settings and the model of the set's last run, if it has had one."""
    takes = Collection.latest(workspace.captures)
    if not takes.recordings:
        return None
    config = with_settings(Config(), {"data.sources": [takes.folder.resolve()]})
    saved = takes.recordings[-1].path.stat().st_mtime
    if record := current_run(workspace, config):
        return Draft(record.name, record.config, record.number, saved)
    return Draft(takes.folder.name, config, None, saved)
