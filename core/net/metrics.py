"""How good a network's outputs are.

Throughout, `outputs` and `targets` are [row, output] as the network sees them, and `answers` is
[row, target]: a label's index, or a number in its own units.
"""

from typing import NamedTuple

import numpy as np
from msgspec import Struct

from perceptui.core.data.encoder import Encoder, LabelColumn, NumberColumn, is_one_hot
from perceptui.core.net.network import Network

_IMPORTANCE_ROWS = (300, 2_000)  # the more columns there are to shuffle, the fewer rows are tried
_IMPORTANCE_CELLS = 600_000


class Scores(Struct, frozen=True):
    """The absolute errors are over every output, with numbers in their own units."""

    rows: int
    loss: float | None = None  # the mean over rows of ½ Σ (target − output)²
    min_abs_error: float | None = None
    mean_abs_error: float | None = None
    max_abs_error: float | None = None
    accuracy: float | None = None  # the share of rows with every label right
    wrong: int | None = None
    r2: float | None = None  # the mean over the number targets that vary


class Confusion(NamedTuple):
    labels: tuple[str, ...]
    counts: np.ndarray  # [actual, predicted]

    @property
    def precision(self) -> np.ndarray:
        """How often each label is right when given; NaN if it never is given."""
        return self._right_over(self.counts.sum(axis=0))

    @property
    def recall(self) -> np.ndarray:
        """How often each label is given when right; NaN if it has no rows."""
        return self._right_over(self.counts.sum(axis=1))

    def _right_over(self, totals: np.ndarray) -> np.ndarray:
        return self.counts.diagonal() / np.where(totals, totals, np.nan)


def row_losses(outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
    errors = np.subtract(outputs, targets, dtype=np.float64)
    return 0.5 * np.einsum("ij,ij->i", errors, errors)


def evaluate(
    encoder: Encoder, outputs: np.ndarray, targets: np.ndarray, answers: np.ndarray
) -> Scores:
    rows = len(outputs)
    if not rows:
        return Scores(rows)
    scores = encoder.scores(outputs)
    errors = np.abs(scores - encoder.scores(targets))
    predicted = encoder.answers(scores)
    is_label = np.array([isinstance(column, LabelColumn) for column in encoder.targets])
    wrong = int((predicted != answers)[:, is_label].any(axis=1).sum()) if is_label.any() else None
    return Scores(
        rows=rows,
        loss=float(row_losses(outputs, targets).mean()),
        min_abs_error=float(errors.min()),
        mean_abs_error=float(errors.mean(dtype=np.float64)),
        max_abs_error=float(errors.max()),
        accuracy=None if wrong is None else 1 - wrong / rows,
        wrong=wrong,
        r2=_r2(predicted[:, ~is_label], answers[:, ~is_label]),
    )


def _r2(predicted: np.ndarray, actual: np.ndarray) -> float | None:
    varies = np.ptp(actual, axis=0) > 0
    if not varies.any():
        return None
    unexplained = np.square(predicted - actual).mean(axis=0)[varies]
    return float(1 - np.mean(unexplained / actual.var(axis=0, dtype=np.float64)[varies]))


def baseline(encoder: Encoder, train_answers: np.ndarray, answers: np.ndarray) -> Scores:
    """The scores on `answers` of always guessing the commonest training label, or the mean."""
    guess = [
        values.mean() if isinstance(column, NumberColumn) else _commonest(values)
        for column, values in zip(encoder.targets, train_answers.T, strict=True)
    ]
    outputs = np.tile(encoder.encode_targets(np.array([guess])), (len(answers), 1))
    return evaluate(encoder, outputs, encoder.encode_targets(answers), answers)


def _commonest(indices: np.ndarray) -> float:
    values, counts = np.unique(indices, return_counts=True)
    return values[counts.argmax()]


def confusion(encoder: Encoder, outputs: np.ndarray, answers: np.ndarray) -> Confusion:
    """For the first target, which must be a label. Rows of an unseen label are left out."""
    size = len(encoder.labels)
    known = answers[:, 0] >= 0
    cells = answers[known, 0] * size + encoder.answers(outputs)[known, 0]
    counts = np.bincount(cells.astype(np.intp), minlength=size * size)
    return Confusion(encoder.labels, counts.reshape(size, size))


def worst_rows(outputs: np.ndarray, targets: np.ndarray, count: int = 50) -> np.ndarray:
    """The positions of the rows with the largest error, worst first."""
    return np.argsort(-row_losses(outputs, targets), kind="stable")[:count]


def importance(
    encoder: Encoder, network: Network, raw: np.ndarray, targets: np.ndarray, seed: int = 0
) -> list[tuple[str, float]]:
    """How much the loss rises when each input column is shuffled, largest first."""
    random = np.random.default_rng(seed)
    count = np.clip(_IMPORTANCE_CELLS // encoder.input_width, *_IMPORTANCE_ROWS)
    # A small table is repeated, so that one lucky shuffle does not decide.
    chosen = np.resize(random.permutation(len(raw)), count)
    inputs, targets = encoder.encode(raw[chosen]).matrix(), targets[chosen]
    changes = inputs[random.permutation(count)] - inputs
    weights = network.weights[0].T
    sums = inputs @ weights + network.biases[0]

    def loss(first_sums: np.ndarray) -> float:
        return float(row_losses(network.values_from(first_sums)[-1], targets).mean())

    intact, rises, start = loss(sums), [], 0
    for column in sorted(encoder.inputs, key=is_one_hot):
        own = slice(start, start := start + column.width)
        rises.append((column.name, loss(sums + np.dot(changes[:, own], weights[own])) - intact))
    return sorted(rises, key=lambda pair: -pair[1])
