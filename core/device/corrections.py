"""Readings that the user has given their right label, as files to train on."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from perceptui.core.data.motion.samples import USUAL_RATE
from perceptui.core.data.times import TIME_COLUMN
from perceptui.core.device.answers import named_values
from perceptui.core.device.capture import checked_label, labelled_csv, numbered_path
from perceptui.core.files import explaining, unused_path, write_atomic
from perceptui.core.model.model import Model

_PAUSE = 20  # samples, and a second more


def save_correction(
    model: Model, raw: np.ndarray, label: str, folder: Path, starts: Sequence[int] = ()
) -> Path:
    """Write rows and their right label under the model's own column names.

    For a model of motion, the rows are samples at the model's rate. `starts` are those that
    begin a further take, and a pause in the file's clock then stands before each.
    """
    label, encoder = checked_label(label), model.sample_encoder
    header = [column.name for column in (*encoder.inputs, encoder.targets[0])]
    rows = (list(named_values(model, row).values()) for row in raw)
    if model.window and len(starts):
        takes = np.searchsorted(starts, np.arange(len(raw)), "right")
        times = (np.arange(len(raw)) + _PAUSE * takes) / (model.window.rate or USUAL_RATE) + takes
        header.insert(-1, TIME_COLUMN)
        rows = ([*row, round(time, 6)] for row, time in zip(rows, times.tolist(), strict=True))
    path = numbered_path(folder, label)
    write_atomic(path, labelled_csv(rows, label, header))
    return path


def take_back(correction: Path, undone: Path) -> Path:
    """Move a correction to the folder of `undone` takes, where no data will find it."""
    import shutil

    with explaining("move", correction):
        undone.mkdir(parents=True, exist_ok=True)
        return Path(shutil.move(correction, unused_path(undone / correction.name)))
