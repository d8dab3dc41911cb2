"""Repeated measurements of a few objects: told by a column that numbers them, by runs or by clumps.

A test on more rows of the same objects shows only that the network can recognise those objects.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from perceptui.core.data.correlation import MOST_ROWS, class_means, ranks, sample
from perceptui.core.data.settings import Kind
from perceptui.core.data.table import Table

_FEWEST = 8  # objects
_MOST_OTHERS = 8  # columns that one is judged against
_PROBES, _MOST_CLUMPS = 24, 1000
_APART = 2  # the step from a row's last neighbour in its clump to the first one outside it
_JUMP = 7  # from one object's run to the next, in small steps between neighbouring rows


def names_subjects(
    table: Table, name: str, targets: Mapping[str, Kind], inputs: Sequence[str], counts: bool
) -> bool:
    """Whether a column's values are names, each of an object with readings of its own.

    A setting fixes the readings too, but they follow its order. `counts` says that the column
    keeps step with the rows; any other must also give each object one answer.
    """
    cells = table.columns[name]
    if not _FEWEST <= cells.variety <= table.rows / 2:
        return False
    if cells.numeric and not (cells.whole and np.mean(np.diff(cells.distinct) == 1) >= 0.9):
        return False
    rows = sample(np.flatnonzero(~cells.blank))
    values = cells.numbers if cells.numeric else cells.labels.codes
    subjects = np.unique(values[rows], return_inverse=True)[1]
    target, kind = next(iter(targets.items()))
    answers, classes = table.columns[target], np.zeros(len(rows), np.intp)
    if kind == "label":
        classes = answers.labels.codes[rows]
    answer = classes.astype(float) if kind == "label" else ranks(answers.numbers[rows])
    if not counts and (
        _share_between(answer, subjects) < 0.98
        or (classes.any() and cells.variety < 2 * answers.variety)
    ):
        return False

    def has_own(other: str) -> bool:
        readings = ranks(table.columns[other].numbers[rows])
        own = readings - class_means(readings, classes)
        if _share_between(own, subjects) <= 0.5:
            return False
        return not (cells.numeric and _follows_order(readings, subjects, classes))

    others = [it for it in inputs if it != name and table.columns[it].numeric][:_MOST_OTHERS]
    return 2 * sum(map(has_own, others)) > len(others)


def _follows_order(readings: np.ndarray, subjects: np.ndarray, classes: np.ndarray) -> bool:
    """Whether neighbouring values of one class have far more like readings than any two have."""
    sizes = np.bincount(subjects)
    means, kinds = np.bincount(subjects, readings) / sizes, np.zeros(len(sizes), np.intp)
    kinds[subjects] = classes
    order = np.argsort(kinds, kind="stable")
    steps = np.diff(means[order])[np.diff(kinds[order]) == 0]
    if not len(steps):
        return True
    # With no order, the mean square step is twice the variance.
    variance = np.square(means - class_means(means, kinds)).sum() / len(steps)
    return bool(np.mean(steps**2) < 0.8 * variance)


def _share_between(values: np.ndarray, groups: np.ndarray) -> float:
    """How much of the variance lies between the groups, beyond chance."""
    spare = len(values) - groups.max() - 1
    if not (spare and values.var()):
        return 0.0
    return float(1 - np.square(values - class_means(values, groups)).sum() / spare / values.var())


def find_runs(columns: Sequence[np.ndarray], classes: np.ndarray) -> np.ndarray | None:
    """Each row's run of near-copies, if the table is of objects measured one after another.

    Neighbouring rows are then alike, as in a log, but no run takes after the one before it.
    """
    if not columns:
        return None
    # Exact copies are no evidence: a logger may outrun its sensor.
    values = np.array([column[:MOST_ROWS] for column in columns])
    rows = np.flatnonzero(np.append(True, (values[:, 1:] != values[:, :-1]).any(axis=0)))
    first, own = list(values[:, rows]), classes[rows]
    runs = _between_jumps(first, own)
    if not max(_FEWEST, 2 * len(np.unique(own))) <= runs[-1] + 1 <= 0.6 * len(runs):
        return None
    starts = np.flatnonzero(np.diff(runs, prepend=-1))
    by_class = np.argsort(own[starts], kind="stable")
    objects = 0
    for readings in map(ranks, first):
        readings -= class_means(readings, own)
        if _share_between(readings, runs) > 0.8:
            means = class_means(readings, runs)[starts]
            # With no order, the mean square step is twice the variance.
            step = min(np.mean(np.diff(it) ** 2) for it in (means, means[by_class]))
            objects += step > 1.2 * means.var()
    return _between_jumps(columns, classes) if 2 * objects >= len(columns) else None


def _between_jumps(columns: Sequence[np.ndarray], classes: np.ndarray) -> np.ndarray:
    """Number the stretches of rows in which neither the class changes nor the readings jump."""
    squares = np.zeros(len(classes) - 1)
    for column in columns:
        steps = np.abs(np.diff(np.where(np.isfinite(column), column, np.nan)))
        # Under half, since with two rows of each object every other step is a jump.
        if len(moves := np.sort(steps[steps > 0])):
            squares += np.nan_to_num(steps / moves[len(moves) * 2 // 5]).clip(max=1e6) ** 2
    return np.append(0, np.cumsum((squares > _JUMP**2 * len(columns)) | (np.diff(classes) != 0)))


def find_clumps(values: np.ndarray) -> np.ndarray | None:
    """Each row's clump of near-copies, if most rows lie in one. `values` is [column, row]."""
    points = np.nan_to_num(values, posinf=0, neginf=0).astype(np.float64)
    points /= points.std(axis=1, keepdims=True) + 1e-300
    if not (radius := _clump_radius(points)):
        return None
    clumps, left = np.arange(points.shape[1]), np.arange(points.shape[1])
    for _ in range(_MOST_CLUMPS):
        near = _distances(points[:, left], points[:, left[0]]) <= radius
        clumps[left[near]] = left[0]
        if not len(left := left[~near]):
            break
    clumps = np.unique(clumps, return_inverse=True)[1]
    return clumps if clumps.max() + 1 >= _FEWEST else None


def _clump_radius(points: np.ndarray) -> float:
    """The middle of the empty space around a usual row's clump; 0 if there is none."""
    probes = points[:, np.random.default_rng(0).choice(points.shape[1], _PROBES)]
    # On a line, the nearest neighbour is often much nearer than the next by chance.
    first, radii = 1 if len(points) > 1 else 3, []
    for probe in probes.T:
        around = np.unique(_distances(points, probe))[first : points.shape[1] // 4]
        if len(around) > 1 and (steps := around[1:] / around[:-1]).max() >= _APART:
            radii.append(np.sqrt(steps.max()) * around[steps.argmax()])
    return float(np.median(radii)) if 2 * len(radii) > _PROBES else 0.0


def _distances(points: np.ndarray, point: np.ndarray) -> np.ndarray:
    offsets = points - point[:, None]
    return np.sqrt(np.einsum("cr,cr->r", offsets, offsets))
