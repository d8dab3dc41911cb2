"""Readings that the user has given their right label, as files to train on."""

from pathlib import Path

import numpy as np

from perceptui.core.device.answers import named_values
from perceptui.core.device.capture import checked_label, labelled_csv, numbered_path
from perceptui.core.files import explaining, unused_path, write_atomic
from perceptui.core.model.model import Model


def save_correction(model: Model, raw: np.ndarray, label: str, folder: Path) -> Path:
    """Write rows and their right label under the model's own column names.

    For a model of motion, the rows are the samples of one take, at the model's rate.
    """
    label, encoder = checked_label(label), model.sample_encoder
    header = [column.name for column in (*encoder.inputs, encoder.targets[0])]
    rows = (list(named_values(model, row).values()) for row in raw)
    path = numbered_path(folder, label)
    write_atomic(path, labelled_csv(rows, label, header))
    return path


def take_back(correction: Path, undone: Path) -> Path:
    """Move a correction to the folder of `undone` takes, where no data will find it."""
    import shutil

    with explaining("move", correction):
        undone.mkdir(parents=True, exist_ok=True)
        return Path(shutil.move(correction, unused_path(undone / correction.name)))
