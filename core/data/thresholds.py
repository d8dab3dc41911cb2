"""Where the target changes abruptly with a number, as a small decision tree finds it."""

from heapq import heappop, heappush
from typing import NamedTuple

import numpy as np

_FEWEST_ROWS = 3  # on each side of a threshold
_BY_LUCK = 0.1  # the lower, the fewer splits are taken that noise has made


class Gap(NamedTuple):
    """Two neighbouring values, between which a threshold lies."""

    below: float
    above: float


class _Split(NamedTuple):
    loss: float  # the squared error that it saves, negated so that the best sorts first
    first_row: int  # of its node, which breaks a tie
    column: int
    below: int  # how many of its rows
    order: np.ndarray  # [column, place]: the node's rows, sorted by each column


def find_thresholds(values: np.ndarray, outputs: np.ndarray, most: int) -> list[list[Gap]]:
    """For each column, the rising gaps at which a tree splits it, and `most` in all.

    `values` is [column, row], and `outputs` is [output, row]. The tree grows at its best split
    first, by squared error, for as long as that does better than luck would.
    """
    gaps: list[list[Gap]] = [[] for _ in values]
    splits: list[_Split] = []
    nodes = [np.argsort(values, axis=1)]
    for _ in range(2 * most):
        for node in nodes:
            if split := _best_split(values, outputs, node):
                heappush(splits, split)
        if not splits or sum(map(len, gaps)) == most:
            break
        _, _, column, count, order = heappop(splits)
        _add(gaps[column], Gap(*values[column, order[column, count - 1 : count + 1]].tolist()))
        is_below = np.zeros(values.shape[1], bool)
        is_below[order[column, :count]] = True
        below = is_below.take(order).ravel()
        nodes = [order.compress(side).reshape(len(order), -1) for side in (below, ~below)]
    return list(map(sorted, gaps))


def _best_split(values: np.ndarray, outputs: np.ndarray, order: np.ndarray) -> _Split | None:
    rows = order.shape[1]
    if rows < 2 * _FEWEST_ROWS:
        return None
    own = outputs[:, order[0]]
    varied = np.ptp(own, axis=1) > 0
    if not varied.any():
        return None
    gains = np.zeros(order.shape, np.float32)
    for output in outputs[varied] - own[varied].mean(axis=1, keepdims=True):
        sums = output.take(order).cumsum(axis=1)
        gains += np.square(sums, out=sums)
    counts = np.arange(1, rows, dtype=np.float32)
    sides = np.minimum(counts, rows - counts)
    gains = gains[:, :-1] * ((sides >= _FEWEST_ROWS) / (counts * (rows - counts)) * rows)
    ordered = values.take(order + np.arange(0, values.size, values.shape[1])[:, None])
    gains *= ordered[:, 1:] > ordered[:, :-1]  # nor is a blank split off, which has its own flag
    column, place = divmod(int(gains.argmax()), rows - 1)
    gain, error = float(gains[column, place]), float(own.var(axis=1).sum()) * rows
    if gain * rows <= 2 * np.log(len(order) * np.sqrt(rows) / _BY_LUCK) * (error - gain):
        return None
    return _Split(-gain, int(order[0, 0]), column, place + 1, order)


def _add(gaps: list[Gap], new: Gap) -> None:
    """A threshold that two branches find lies in both their gaps."""
    for at, old in enumerate(gaps):
        both = Gap(max(old.below, new.below), min(old.above, new.above))
        if both.below < both.above:
            gaps[at] = both
            return
    gaps.append(new)
