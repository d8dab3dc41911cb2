"""Which takes are like one another, judged from their readings and with no network."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from perceptui.core.data.dataset import Dataset
from perceptui.core.data.part import Part
from perceptui.core.data.take_list import Take

_MOST_INPUTS, _MOST_ROWS = 32, 500  # that a take's summary is made from
_SHRINKAGE = 0.1  # of the covariance, which a few takes cannot fix
_NEAR = 0.2  # the quantile of its distances to a class's takes that is its distance to the class
# How many times further from its class a take must be than from the other, and than is usual.
# Among a window's many features, all distances are more alike.
_MARGINS, _WINDOW_MARGINS = (1.5, 2), (1.2, 1.3)


class Likeness:
    """Distances between whole takes.

    A take is summed up by each input's mean, deviation and mean step; or for motion, by the mean
    of its windows' features. Distances are Mahalanobis ones, by how the takes of a class differ, so
    drift that every class has counts for little.
    """

    def __init__(self, dataset: Dataset, takes: Sequence[Take]) -> None:
        self._takes = takes
        self._points = _mean_features(dataset) if dataset.window else _summaries(dataset, takes)
        self._margins = _WINDOW_MARGINS if dataset.window else _MARGINS
        self._classes: dict[str | None, list[int]] = defaultdict(list)
        for take in takes:
            if take.label and take.use != "left out" and not np.isnan(self._points[take.number, 0]):
                self._classes[take.label].append(take.number)
        self._offsets = {label: self._offsets_of(own) for label, own in self._classes.items()}

    def belongs_to(self, take: int, label: str) -> bool:
        """Whether a take is unusually far from its own class, and clearly nearer to that one."""
        own_label = self._takes[take].label
        own = [other for other in self._classes.get(own_label, ()) if other != take]
        if label not in self._classes or np.isnan(self._points[take, 0]):
            return False
        offsets = np.concatenate([*(self._offsets | {own_label: self._offsets_of(own)}).values()])
        if not len(offsets):  # nothing shows how much a class varies
            return True
        covariance = offsets.T @ offsets / len(offsets)
        floor = _SHRINKAGE * covariance.diagonal().mean() + 1e-6
        whiten = np.linalg.inv(np.linalg.cholesky(covariance + floor * np.eye(len(covariance)))).T

        def lengths(vectors: np.ndarray) -> np.ndarray:
            return np.linalg.norm(vectors @ whiten, axis=1)

        def distance(members: list[int]) -> float:
            return float(np.quantile(lengths(self._points[members] - self._points[take]), _NEAR))

        usual, to_other = float(np.median(lengths(offsets))), distance(self._classes[label])
        nearer, unusual = self._margins
        if not own:  # a class of its own may be a slip of the keys
            return to_other < unusual * usual
        return distance(own) > max(nearer * to_other, unusual * usual)

    def _offsets_of(self, members: list[int]) -> np.ndarray:
        """From the middle of their class. One take alone shows none."""
        points = self._points[members[:: len(members) // _MOST_ROWS + 1]]
        return points - np.median(points, axis=0) if len(members) > 1 else points[:0]


def _mean_features(dataset: Dataset) -> np.ndarray:
    """[take, feature], and NaN for a take that is shorter than a window."""
    table = dataset.takes.relabelled
    windows = dataset.train.of_rows(table, np.arange(table.rows))
    takes, features = table.recordings[windows.source_rows], windows.inputs.matrix()
    sums = np.zeros((len(table.origins), features.shape[1]))
    np.add.at(sums, takes, features)
    counts = np.bincount(takes, minlength=len(sums))
    return sums / np.where(counts, counts, np.nan)[:, None]


def _summaries(dataset: Dataset, takes: Sequence[Take]) -> np.ndarray:
    """[take, 3 × input], of the inputs as the network gets them."""
    rows = [np.arange(t.first_row, t.first_row + t.rows, t.rows // _MOST_ROWS + 1) for t in takes]
    inputs = Part(dataset.takes.relabelled, dataset.encoder, np.concatenate(rows)).inputs.matrix()
    inputs = inputs[:, :: (inputs.shape[1] - 1) // _MOST_INPUTS + 1].astype(np.float64)
    sizes = np.array(list(map(len, rows)))
    starts = np.cumsum(sizes) - sizes

    def mean(values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, starts) / sizes[:, None]

    means, steps = mean(inputs), np.abs(np.diff(inputs, axis=0, prepend=0))
    steps[starts] = 0
    deviations = np.sqrt(mean(np.square(inputs - means.repeat(sizes, axis=0))))
    return np.hstack([means, deviations, mean(steps)])
