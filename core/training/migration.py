"""Reading the checkpoints of earlier formats."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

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
