"""Repeated measurements of a few objects: told by a column, or by runs, rounds or clumps of rows.

A test on more rows of the same objects shows only that the network can recognise those objects.
"""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from perceptui.core.data.clumps import without_glitches
from perceptui.core.data.correlation import MOST_ROWS, class_means, ranks, sample
from perceptui.core.data.names import words_in
from perceptui.core.data.numbering import factorize
from perceptui.core.data.settings import Kind
from perceptui.core.data.table import Table

_FEWEST = 8  # objects
_FEWEST_PEOPLE = 3
_PEOPLE = {"person", "participant", "volunteer", "wearer"}
_PERHAPS_PEOPLE = {"subject", "patient", "user"}
_NAMING_WORDS = {"id", "name", "no", "nr", "number"}
_MOST_OTHERS = 8  # columns that one is judged against
_MANY, _MANY_IN_A_CLASS = 12, 4  # objects: fewer may be all that there are, such as cards or keys
_MOST_REPEATS = 50  # rows of one object: with more, it may be a state that a log comes back to
_ALIKE = 0.25  # the least correlation between rows that are a round apart
_STEADY = 1.15  # the variance within runs, over what the steps between their rows account for
_TIGHT = 0.05  # a share of the variance: with so little within them, runs need not be steady


def names_people(table: Table, name: str) -> bool:
    """Whether a column's heading says that it tells who was measured, however few they were."""
    cells, words = table.columns[name], words_in(name)
    words = words[:-1] if words[1:] and words[-1] in _NAMING_WORDS else words
    if words[-1] not in _PEOPLE | _PERHAPS_PEOPLE or "per" in words:
        return False
    if not _FEWEST_PEOPLE <= cells.variety <= table.rows / 2:
        return False
    if cells.numeric:
        return cells.whole
    # A subject may be maths, and a user an admin; but not S1.
    return words[-1] in _PEOPLE or all(it[-1:].isdigit() for it in cells.labels.texts if it)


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


def have_one_answer(subjects: np.ndarray, answers: np.ndarray) -> bool:
    """Whether the rows of each subject agree. The answers are numbers, or the classes' indices."""
    some = sample(np.arange(len(subjects)))
    numbered = np.unique(subjects[some], return_inverse=True)[1]
    return _share_between(ranks(answers[some].astype(float)), numbered) > 0.7


def find_runs(columns: Sequence[np.ndarray], classes: np.ndarray) -> np.ndarray | None:
    """Each row's run of near-copies, if the table is of objects measured one after another.

    Neighbouring rows are then alike, as in a log, but no run takes after the one before it.
    """
    if not columns:
        return None

    def runs_of(count: int) -> tuple[np.ndarray, ...]:
        # Exact copies are no evidence: a logger may outrun its sensor.
        values = _held_over_gaps(given := without_glitches([it[:count] for it in columns]))
        new = np.append(True, (values[:, 1:] != values[:, :-1]).any(axis=0))
        own = classes[:count][new]
        readings = _readings(values[:, new], own)
        return _between_jumps(readings, own), readings, given[:, new], own, new

    runs, readings, given, own, new = runs_of(MOST_ROWS)
    if not max(_FEWEST, 2 * len(np.unique(own))) <= runs[-1] + 1 <= 0.6 * len(runs):
        return None
    # Any coarse column has runs by chance, but then neighbours are no more alike than other rows.
    by_chance = min(_ALIKE, 4 / np.sqrt(readings.size)) * np.square(readings).sum()
    if np.sum(readings[:, 1:] * readings[:, :-1]) <= by_chance:
        return None
    # A log that wanders can be cut into runs too, but it goes on wandering within them.
    inside = np.diff(runs) == 0
    spread = np.array([np.square(it - class_means(it, runs)).sum() for it in readings])
    steady = spread <= _STEADY * np.square(np.diff(readings)[:, inside]).sum(axis=1) / 2
    tight = spread <= _TIGHT * np.square(readings).sum(axis=1)
    shared = np.bincount(runs)[runs] > 1  # an odd row alone shows nothing
    others = np.unique(runs[shared], return_inverse=True)[1]
    readings = _readings(given, own)  # a value that was held over is no evidence
    if not (
        others.any() and _are_unrelated(readings[:, shared], others, own[shared], steady | tight)
    ):
        return None
    if len(classes) > MOST_ROWS:
        runs, *_, new = runs_of(len(classes))
    return runs[np.cumsum(new) - 1]


def _held_over_gaps(values: np.ndarray) -> np.ndarray:
    """[column, row], with each missing value taken from the side that is more like its row."""
    if (known := np.isfinite(values)).all():
        return values
    places = np.arange(values.shape[1])
    last = np.maximum.accumulate(np.where(known, places, 0), axis=1)
    coming = np.minimum.accumulate(np.where(known, places, places[-1])[:, ::-1], axis=1)[:, ::-1]
    before, after = (np.take_along_axis(values, it, axis=1) for it in (last, coming))
    ranked = _readings(values, np.zeros_like(places))
    back, ahead = (
        np.square(ranked - np.take_along_axis(ranked, it, axis=1)).sum(axis=0, where=known)
        for it in (np.roll(last, 1, axis=1), np.roll(coming, -1, axis=1))
    )
    return np.where(np.isnan(before) | ((ahead < back) & ~np.isnan(after)), after, before)


def _between_jumps(readings: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Number the stretches of rows in which neither the class changes nor the readings jump.

    Neighbouring stretches are joined, the likest first, while noise can explain their difference.
    """
    # Under half, since with two rows of each object every other step is a jump.
    moves = [np.sort(steps[steps > 0]) for steps in np.abs(np.diff(readings))]
    noise = np.array([[it[len(it) * 2 // 5] / 0.74 if len(it) else 1] for it in moves])
    limit = len(readings) + 4 * np.sqrt(2 * len(readings)) + 4  # far out in χ²
    starts, sums = np.arange(len(classes)), readings / noise
    while len(starts) > 1:
        sizes = np.diff(starts, append=len(classes))
        costs = np.square(np.diff(sums / sizes)) / (1 / sizes[1:] + 1 / sizes[:-1])
        if len(readings) > 2:  # a glitch in one column of one row is no jump
            np.minimum(
                costs,
                np.where(np.minimum(sizes[1:], sizes[:-1]) > 1, np.inf, 0.6 * limit),
                out=costs,
            )
        costs = costs.sum(axis=0)
        costs /= np.sqrt((sizes[1:] + sizes[:-1]) / 2)  # one odd row must not cut a long run
        costs += np.arange(len(costs)) % 2 * 1e-9  # or ties would be joined one at a time
        costs[np.diff(classes[starts]) != 0] = np.inf
        beside = np.minimum(np.append(np.inf, costs[:-1]), np.append(costs[1:], np.inf))
        if not (joined := (costs < limit) & (costs <= beside)).any():
            break
        kept = np.flatnonzero(np.append(True, ~joined))
        starts, sums = starts[kept], np.add.reduceat(sums, kept, axis=1)
    return np.repeat(np.arange(len(starts)), np.diff(starts, append=len(classes)))


def find_rounds(columns: Sequence[np.ndarray], classes: np.ndarray) -> np.ndarray | None:
    """Each row's place in its round, if the same objects were measured in turn again and again."""
    own = classes[:MOST_ROWS]
    if len(own) < 2 * _FEWEST:
        return None
    readings = _readings([column[:MOST_ROWS] for column in columns], own)
    power = np.square(np.abs(np.fft.rfft(readings, 2 * len(own)))).sum(axis=0)
    likeness = np.fft.irfft(power)[: len(own) // 2 + 1]  # of rows so many apart
    length = 1 + int(np.argmax(likeness[1:] >= 0.9 * likeness[1:].max()))  # and no multiple of it
    if length < _FEWEST or likeness[length] <= _ALIKE * likeness[0]:
        return None
    if np.mean(own[length:] != own[:-length]) > 0.02:
        return None
    # A row that is missing further on would put the rest out of step.
    places, some = np.arange(len(classes)) % length, sample(np.arange(len(classes)))
    numbered = np.unique(places[some], return_inverse=True)[1]
    readings = _readings([column[some] for column in columns], classes[some])
    return places if _are_unrelated(readings, numbered, classes[some]) else None


def are_specimens(columns: Sequence[np.ndarray], classes: np.ndarray, clumps: np.ndarray) -> bool:
    """Whether the clumps are a sample of many objects, so that the board will meet others.

    A few clumps, the points of a grid and the states of a long log may be all that there are.
    """
    clumps = factorize(clumps)[0]
    count = clumps.max() + 1
    fewest = max(_MANY, _MANY_IN_A_CLASS * len(np.unique(classes)), len(clumps) / _MOST_REPEATS)
    if count < fewest or len(columns) < 2:
        return False
    if 2 * sum(_has_levels(it, clumps) for it in without_glitches(columns)) > len(columns):
        return False
    return _are_unrelated(_readings(columns, classes), clumps, classes)


def _has_levels(column: np.ndarray, clumps: np.ndarray) -> bool:
    """Whether the clumps share a few values of this column, as those of a grid do."""
    if not (known := np.isfinite(column)).any():
        return False
    column, clumps = column[known].clip(-1e38, 1e38), clumps[known]
    centres = class_means(column, clumps)
    noise = float((column - centres).std())
    means = np.sort(centres[np.unique(clumps, return_index=True)[1]])
    levels = np.append(0, np.cumsum(np.diff(means) > 3 * noise))
    return bool(
        0 < levels[-1] < len(means) / 2 and (means - class_means(means, levels)).std() <= noise
    )


def _readings(columns: Iterable[np.ndarray], classes: np.ndarray) -> np.ndarray:
    """[column, row]: ranks, less the mean of their class."""

    def ranked(column: np.ndarray) -> np.ndarray:
        if len(column) <= 10 * MOST_ROWS:
            return ranks(column)
        return np.searchsorted(np.sort(sample(column)), column) * 2 / MOST_ROWS  # far quicker

    return np.array([it - class_means(it, classes) for it in map(ranked, columns)])


def _are_unrelated(
    readings: np.ndarray, groups: np.ndarray, classes: np.ndarray, sound: np.ndarray | bool = True
) -> bool:
    """Whether each group has readings of its own, which do not take after the group before it.

    That must hold in half of the columns, and only the `sound` ones can count.
    """
    firsts = np.unique(groups, return_index=True)[1]
    by_class = np.argsort(classes[firsts], kind="stable")

    def holds(column: np.ndarray) -> bool:
        means = class_means(column, groups)[firsts]
        # With no order, the mean square step is twice the variance.
        step = min(np.mean(np.diff(it) ** 2) for it in (means, means[by_class]))
        return _share_between(column, groups) > 0.5 and bool(step > 1.2 * means.var())

    return bool(np.mean(np.array(list(map(holds, readings))) & sound) >= 0.5)
