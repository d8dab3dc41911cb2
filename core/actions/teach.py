"""Correcting a model at the bench: readings and their right label join the training rows."""

import time
from dataclasses import dataclass

import numpy as np

from perceptui.core.actions.deploy import Port, push
from perceptui.core.actions.reporting import NeedsConsent, Reporter
from perceptui.core.actions.train import Storage, Trained, train
from perceptui.core.boards import PUSH_PRECISION
from perceptui.core.data.names import match_names
from perceptui.core.data.table import Table
from perceptui.core.device.capture import checked_label
from perceptui.core.device.corrections import save_correction
from perceptui.core.errors import PerceptuiError
from perceptui.core.firmware.quantize import quantize
from perceptui.core.formats.sources import Opened
from perceptui.core.model.config import with_settings
from perceptui.core.model.model import Model
from perceptui.core.training.run import POINTS
from perceptui.core.training.workspace import Workspace
from perceptui.core.wording import counted


@dataclass(frozen=True, repr=False)
class Taught:
    trained: Trained  # its run's config names the correction's file
    label: str
    readings: int
    right: int  # of those readings, by the new model as a board runs it
    seconds: float
    not_pushed: PerceptuiError | None  # why the board still has the old weights
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        return (
            f"Taught {self.label} in {self.seconds:.1f} s: the model now gets {self.right} of its "
            f"{counted(self.readings, 'reading')} right."
        )


def require_teachable(model: Model) -> None:
    if len(model.encoder.targets) > 1 or not model.encoder.labels:
        raise PerceptuiError("Only a model with one column of labels can be corrected.")
    if model.imported:
        raise PerceptuiError("Correcting needs the data that the model was trained on.")


def teach(
    model: Model,
    raw: np.ndarray,
    label: str,
    opened: Opened,
    workspace: Workspace,
    reporter: Reporter,
    *,
    table: Table | None = None,
    port: Port | None = None,
) -> Taught:
    """Save `model`'s raw rows under `label`, train `opened` anew with them, and push the result.

    `table` is the config's data, if that has been read already. A push that fails or needs
    consent loses nothing: the new model is returned, with the reason.
    """
    require_teachable(model)
    started, label = time.monotonic(), checked_label(label)
    label = match_names([label], model.encoder.labels)[0] or label
    path = save_correction(model, raw, label, workspace.captures / "corrections")
    corrections = [*opened.config.data.corrections, path.resolve()]
    config = with_settings(opened.config, {"data.corrections": corrections})
    trained = train(
        Opened(opened.name, config), reporter, Storage(workspace), table=table, points=POINTS
    )
    not_pushed: PerceptuiError | None = None
    if trained.run.trainer.diverged:
        not_pushed = NeedsConsent("Training diverged, so these weights may be useless.")
    elif port:
        try:
            push(trained.model, port, reporter)
        except PerceptuiError as error:
            not_pushed = error
    right = _count_right(trained, label)
    seconds = time.monotonic() - started
    return Taught(trained, label, len(raw), right, seconds, not_pushed, reporter.notes)


def _count_right(trained: Trained, label: str) -> int:
    """The rows come from the new dataset, since a setting may have changed the inputs."""
    train = trained.run.dataset.train
    files = train.table.recordings[train.source_rows]
    on_board = quantize(trained.model, PUSH_PRECISION)
    answers = on_board.classify(train.raw[files == files.max()])
    return sum(index >= 0 and on_board.labels[index] == label for index in answers.tolist())
