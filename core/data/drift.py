"""Inputs that tell classes apart only because they drifted while those were recorded in turn."""

from collections.abc import Mapping, Sequence

import numpy as np

from perceptui.core.data.correlation import class_means, explained
from perceptui.core.data.settings import Kind
from perceptui.core.data.table import Table

_PARTS = 4  # of each class's rows
_FEWEST_ROWS, _MOST_ROWS, _MOST_COLUMNS = 20, 500, 64  # the rows of one class
_EDGE = 5  # rows on each side of a boundary


def drifting_inputs(table: Table, inputs: Sequence[str], targets: Mapping[str, Kind]) -> list[str]:
    """Those that give the class away, yet take no notice when it changes, as a battery does."""
    (target, kind), *more = targets.items()
    names = [name for name in inputs if table.columns[name].numeric]
    if more or kind != "label" or len(names) > _MOST_COLUMNS:
        return []
    answers = table.columns[target]
    starts = np.flatnonzero(np.diff(answers.labels.codes)) + 1
    if not 0 < len(starts) < 2 * answers.variety:
        return []
    blocks = [it for it in np.split(np.arange(table.rows), starts) if len(it) >= _FEWEST_ROWS]
    if len(blocks) < 2:
        return []
    blocks = [it[np.linspace(0, len(it) - 1, min(len(it), _MOST_ROWS), dtype=int)] for it in blocks]
    classes = answers.labels.codes[np.concatenate(blocks)]
    columns = {name: [table.columns[name].numbers[rows] for rows in blocks] for name in names}
    if any(map(_is_sorted, columns.values())):
        return []  # the order is that column's, and not time's
    one_stream = len(table.origins) == 1
    return [name for name, parts in columns.items() if _drifts(parts, classes, one_stream)]


def _is_sorted(blocks: list[np.ndarray]) -> bool:
    steps = np.diff(np.concatenate(blocks))
    one_way = (steps >= 0).all() or (steps <= 0).all()
    return bool(one_way and np.count_nonzero(steps) >= _FEWEST_ROWS)


def _drifts(blocks: list[np.ndarray], classes: np.ndarray, one_stream: bool) -> bool:
    values = np.concatenate(blocks)
    known = ~np.isnan(values)
    if explained(values[known], class_means(values[known], classes[known])) < 0.5:
        return False
    blocks = [block[~np.isnan(block)] for block in blocks]
    if min(map(len, blocks)) < _FEWEST_ROWS // 2:
        return False
    parts = [np.array_split(block, _PARTS) for block in blocks]
    means = np.array([[part.mean() for part in own] for own in parts])
    steps = np.diff(means)
    if not one_stream:  # files may be in any order, and only a steady trend shows theirs
        if abs(np.sign(steps).sum()) < steps.size:
            return False
        order = np.argsort(means[:, 0] * np.sign(steps[0, 0]))
        blocks, means = [blocks[at] for at in order], means[order]
    # A slow sensor has settled by the second half of a class, and a drift has not.
    late = _size(steps[:, 1:])
    noise = _size(np.concatenate([np.diff(block) for block in blocks])) / np.sqrt(len(parts[0][0]))
    across = _size(means[1:, 0] - means[:-1, -1])
    edges = np.convolve(np.concatenate(blocks), np.repeat([1, -1], _EDGE), "valid")
    jumps = edges[np.cumsum([len(block) for block in blocks[:-1]]) - _EDGE]
    smooth = _size(jumps) <= 4 * np.quantile(np.abs(edges), 0.7)
    return bool(late > 2 * noise and across <= 2.5 * late and smooth)


def _size(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(values))))
