"""Folds of the training rows, on which the search compares its candidates."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from msgspec import structs

from perceptui.core.data.dataset import Dataset
from perceptui.core.data.settings import InputSettings
from perceptui.core.data.split import NEVER

_FOLDS = 4
_FEWEST_ROWS, _AMPLE_ROWS, _MOST_ROWS = 20, 2_000, 20_000


class Validation:
    """A dataset's training rows, of which some folds are each set aside in turn.

    The folds are dealt as the held-back rows were: whole takes or subjects, copies together, or
    stretches of a log from its end backwards. There are only as many as it takes to validate on
    ample rows, `most_folds` at most, and none where the rows are too few. Rows are numbered as in
    the training part.
    """

    def __init__(self, dataset: Dataset, seed: int, most_folds: int) -> None:
        self._dataset, self._seed, self._most_folds = dataset, seed, most_folds
        self._in_pool = np.flatnonzero(dataset.folds != 0)  # all but the corrections, which follow
        self._used = np.arange(count := len(self._in_pool))
        if count > _MOST_ROWS:
            self._used = np.sort(np.random.default_rng(seed).choice(count, _MOST_ROWS, False))

    @cached_property
    def folds(self) -> list[np.ndarray]:
        pool, left = self._dataset.pool, self._used
        folds: list[np.ndarray] = []
        if len(left) < _FEWEST_ROWS or pool.groups.truth_table:
            return folds
        for to_come in range(_FOLDS, 1, -1):
            dealt, split = pool.take(self._in_pool[left]).deal(100 / to_come, self._seed + to_come)
            # Where too few subjects are left to deal, rows at random would flatter a large network.
            leaks = self._dataset.split.by_subject and not split.by_subject
            if leaks or not (held := dealt == 0).any():
                return folds
            folds.append(left[held])
            left = left[~held]
            if sum(map(len, folds)) >= _AMPLE_ROWS or len(folds) >= self._most_folds:
                return folds
        # So is the rest, unless it has a log's start, a range's ends or a class's only rows.
        classes = pool.groups.classes[self._in_pool]
        is_table = not pool.groups.in_time_order and pool.groups.levels is None
        is_taught = np.isin(classes[left], np.delete(classes, left)).all()
        return [*folds, left] if is_table and is_taught else folds

    @cached_property
    def rows(self) -> np.ndarray:
        """Those of every fold, in order."""
        return np.concatenate(self.folds)

    def held_back_by_turn(self) -> list[np.ndarray]:
        """For each further turn of the dataset's test, flags the `rows` that it will hold back."""
        turns = self._dataset.folds[self._in_pool]
        return [turns[self.rows] == turn for turn in np.unique(turns[turns != NEVER])]

    def datasets(self, settings: InputSettings) -> list[Dataset]:
        """One for each fold. They share the dataset's encoder, which has seen no held-back row.

        Top columns and thresholds are picked by the answers, so each fold picks its own.
        """
        dataset = self._dataset.with_inputs(*settings)
        rows = np.append(self._used, np.arange(len(self._in_pool), dataset.train.rows))

        def fold(held: np.ndarray) -> Dataset:
            sides = rows[~np.isin(rows, held)], held
            if not (settings.top_columns or settings.thresholds):
                train, test = map(dataset.train.take_encoded, sides)
                return replace(dataset, train=train, test=test)
            inputs = dataset.pool.fit(dataset.train.source_rows[sides[0]]).inputs
            encoder = structs.replace(dataset.encoder, inputs=inputs)
            train, test = map(replace(dataset.train, encoder=encoder).take, sides)
            return replace(dataset, encoder=encoder, train=train, test=test)

        return list(map(fold, self.folds))
