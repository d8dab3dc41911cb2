"""A dataset of motion as the Data tab shows it: its windows, and the samples around them."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from perceptui.core.data.cells import Cells, NumberCells
from perceptui.core.data.dataset import Dataset
from perceptui.core.data.motion.cutting import Cuts
from perceptui.core.data.motion.windowing import WindowedPart
from perceptui.core.net.surface import spread_rows
from perceptui.tui.text import number

BEFORE, AFTER = 0.25, 0.25  # how much is shown beside a window, in windows
_MOST_OVERLAID = {"gesture": 10, "continuous": 2}

_MEANINGS = {
    "mean": "the mean level, which shows the pose",
    "high": "how far the highest reading is above the mean",
    "low": "how far the lowest reading is below the mean",
    "band": "the movement in one of 7 bands; 1 is the fastest",
    "drift": "how far it moves from each eighth of the window to the next",
    "sway": "how far the eighths of the window are from its mean",
    "shape": "the mean in one eighth of the window, less that of the whole",
    "correlation": "whether the two axes move together or against each other",
    "turn": "which way round the two axes turn",
}


def meaning(feature: str) -> str:
    return _MEANINGS[feature.rstrip("0123456789").split()[-1]]


class Overlay(NamedTuple):
    """Some windows of one class."""

    label: str
    windows: int  # that it has in all
    missed: int  # of those, the takes that did not fire the trigger
    traces: np.ndarray  # [window, sample, channel]; NaN beyond the ends of a take


class Windows:
    """One window for each gesture, or windows that do not overlap: those that a score counts.

    Training also has variations on them. `table` has a row for each, in the order of the files,
    with its features and its targets.
    """

    def __init__(self, dataset: Dataset) -> None:
        train, source = dataset.train, dataset.table
        assert isinstance(train, WindowedPart)
        self.window, self._dataset, self._windowing = train.window, dataset, train.windowing
        sides = [train.of_rows(source, train.table_rows), dataset.test]
        parts = [part.cuts for part in sides if isinstance(part, WindowedPart)]
        cuts = Cuts(*map(np.concatenate, zip(*parts, strict=True)))
        order = np.argsort(cuts.firsts, kind="stable")
        self._cuts, self.held_back = cuts.take(order), order >= sides[0].rows
        ends = source.take(self._cuts.lasts)
        columns: dict[str, Cells] = {
            name: NumberCells(values.astype(np.int64))
            for name, values in zip(self.window.features, self._cuts.raw.T, strict=True)
        }
        columns |= {target.name: ends.columns[target.name] for target in dataset.encoder.targets}
        self.table = replace(ends, columns=columns, lines=source.lines[self._cuts.firsts])

    def rank(self, name: str) -> int:
        """From 0, by how far a feature sets the classes apart. Any other name comes last."""
        return self._ranks.get(name, len(self._ranks))

    @cached_property
    def _ranks(self) -> dict[str, int]:
        raw, groups = self._cuts.raw, filter(len, self._classes().values())
        within = sum(len(members) * raw[members].var(axis=0) for members in groups)
        order = np.argsort((within + 1) / (raw.var(axis=0) + 1e-9))
        names = self.window.features
        return {names[at]: rank for rank, at in enumerate(order)}

    @cached_property
    def overlays(self) -> list[Overlay]:
        dataset, cuts, length = self._dataset, self._cuts, self.window.length
        rows = np.union1d(dataset.train.table_rows, dataset.test.table_rows)
        samples = self._windowing.samples(dataset.table, rows)
        steps = np.arange(-round(BEFORE * length), round((1 + AFTER) * length))
        overlays = []
        for label, members in self._classes().items():
            chosen = members[spread_rows(len(members), _MOST_OVERLAID[self.window.motion])]
            starts = samples.rows.searchsorted(cuts.firsts[chosen])[:, None]
            streams, at = samples.edges.searchsorted(starts, "right") - 1, starts + steps
            inside = (at >= samples.firsts[streams]) & (at <= samples.lasts[streams])
            traces = np.where(inside[..., None], samples.readings[at * inside], np.nan)
            missed = int((~cuts.fired[members]).sum()) * (label not in self._windowing.background)
            overlays.append(Overlay(label, len(members), missed, traces))
        return overlays

    def _classes(self) -> dict[str, np.ndarray]:
        """The windows of each label, or of each third of a number."""
        encoder = self._dataset.encoder
        answers = self.table.raw(encoder.targets[:1])[:, 0]
        if encoder.labels:
            return {name: np.flatnonzero(answers == at) for at, name in enumerate(encoder.labels)}
        thirds = filter(len, np.array_split(np.argsort(answers), 3))
        return {f"{number(answers[it[0]])} to {number(answers[it[-1]])}": it for it in thirds}
