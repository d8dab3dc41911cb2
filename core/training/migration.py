"""Reading the checkpoints of earlier formats."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from perceptui.core.data.dataset import Dataset
from perceptui.core.data.groups import FEWEST_SUBJECTS
from perceptui.core.data.order import Order
from perceptui.core.data.split import NEVER, Split, deal, overruled
from perceptui.core.model.config import Config
from perceptui.core.net.engine import PROGRESS
from perceptui.core.net.trainer import STATE_SUFFIXES, array_names

# These describe stored files, so they stay as they are whatever becomes of the kernels.
_FORMAT_1_ARRAYS = ("values", "means", "squares", "good")  # in the order of STATE_SUFFIXES
_FORMAT_1_PADDING = 16  # on every processor


def checkpoint_from_format_1(
    old: Mapping[str, np.ndarray], widths: Sequence[int]
) -> dict[str, np.ndarray]:
    """Format 1 stored the kernels' padded memory. This cuts the plain arrays out of it.

    Raises KeyError, TypeError or ValueError if the checkpoint is damaged.
    """
    state = {name: array for name, array in old.items() if name not in _FORMAT_1_ARRAYS}
    state["order"] = old["order"].ravel()
    state["progress"] = old["progress"].astype(PROGRESS)  # two of its fields had other names
    for name, suffix in zip(_FORMAT_1_ARRAYS, STATE_SUFFIXES, strict=True):
        arrays = _without_padding(old[name], widths)
        state.update(zip(array_names(len(widths) - 1, suffix), arrays, strict=True))
    return state


def split_arrays(folds: np.ndarray, split: Split) -> dict[str, np.ndarray]:
    """How a checkpoint stores its split, so that a run keeps it whatever we would choose later."""
    words = [split.kind, split.description] + ["by subject"] * split.by_subject
    return {"folds": folds.astype(np.int8), "split": np.array(words)}


def split_of_format_1(dataset: Dataset, config: Config) -> dict[str, np.ndarray]:
    """Format 1 stored no split, and knew only of copies, identifiers, takes and clocks."""
    if config.data.test:
        return split_arrays(dataset.folds, dataset.split)
    groups = dataset.pool.groups
    name = groups.subject_name
    enough = name and dataset.table.columns[name].variety >= FEWEST_SUBJECTS
    named = groups.subjects if enough else None
    order = Order.TIME if groups.order in (Order.TIME, Order.REPEATS) else Order.NONE
    groups = groups._replace(order=order, sittings=groups.recordings, levels=None, subjects=named)
    folds, split = deal(groups, config.data.holdback, config.seed, as_format_1=True)
    return split_arrays(np.where(folds == 0, 0, NEVER), split)


def with_stored_split(dataset: Dataset, state: Mapping[str, np.ndarray]) -> Dataset:
    kind, description, *by_subject = state["split"].tolist()
    folds, split = state["folds"], Split(kind, description, bool(by_subject))
    if folds.shape != dataset.folds.shape:
        raise ValueError("the split is of other rows")
    if np.array_equal(folds == 0, dataset.folds == 0):
        return dataset
    groups = overruled(dataset.pool.groups, "rows" if kind == "rows" and not by_subject else "auto")
    return dataset.divided(folds, split, replace(dataset.pool, groups=groups))


def _without_padding(flat: np.ndarray, widths: Sequence[int]) -> list[np.ndarray]:
    """Each layer is a grid: its weights [from, to], spare rows, and a last row of biases."""
    arrays = []
    for before, after in pairwise(widths):
        rows, columns = _padded(before) + 1, _padded(after) | _FORMAT_1_PADDING
        grid, flat = flat[: rows * columns].reshape(rows, columns), flat[rows * columns :]
        arrays += [grid[:before, :after].T, grid[-1, :after]]
    if flat.size:
        raise ValueError("more weights than the network has")
    return arrays


def _padded(count: int) -> int:
    return -(-count // _FORMAT_1_PADDING) * _FORMAT_1_PADDING
