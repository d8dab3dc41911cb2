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
    """The absolute errors are over every output, with numbers in their own units.

    A model's answer to a row is right, unknown or wrong. A bare network, as the curves measure
    it, has no `unknown`. The errors and R² are the network's, on every row.
    """

    rows: int
    loss: float | None = None  # the mean over rows of ½ Σ (target − output)²
    min_abs_error: float | None = None
    mean_abs_error: float | None = None
    max_abs_error: float | None = None
    accuracy: float | None = None  # the share of rows answered, and with every label right
    wrong: int | None = None
    r2: float | None = None  # the mean over the number targets that vary
    unknown: int | None = None
    top_label_accuracy: float | None = None  # if no row were refused

    @property
    def quality(self) -> float:
        """Accuracy or R², where 1 is perfect. With neither, it is 1."""
        return next((value for value in (self.accuracy, self.r2) if value is not None), 1.0)


class Answers(NamedTuple):
    """What was answered for some rows, beside the truth. Every array has an entry for each row."""

    actual: np.ndarray  # [row, target]
    given: np.ndarray  # [row, target]
    losses: np.ndarray
    errors: np.ndarray  # [row, output], absolute
    familiar: np.ndarray | None = None  # None for a bare network

    def top_label_right(self, encoder: Encoder) -> np.ndarray:
        return (self.given == self.actual)[:, is_label(encoder)].all(axis=1)

    def right(self, encoder: Encoder) -> np.ndarray:
        return self.top_label_right(encoder) & (True if self.familiar is None else self.familiar)

    def scores(self, encoder: Encoder) -> Scores:
        if not (rows := len(self.actual)):
            return Scores(rows)
        labels, right = is_label(encoder), int(self.right(encoder).sum())
        unknown = None if self.familiar is None else rows - int(self.familiar.sum())
        top = None if unknown is None else float(self.top_label_right(encoder).mean())
        return Scores(
            rows=rows,
            loss=float(self.losses.mean()),
            min_abs_error=float(self.errors.min()),
            mean_abs_error=float(self.errors.mean(dtype=np.float64)),
            max_abs_error=float(self.errors.max()),
            accuracy=right / rows if labels.any() else None,
            wrong=rows - right - (unknown or 0) if labels.any() else None,
            r2=_r2(self.given[:, ~labels], self.actual[:, ~labels]),
            unknown=unknown,
            top_label_accuracy=top if labels.any() else None,
        )

    def worst(self, count: int = 50) -> np.ndarray:
        """The positions of the rows with the largest error, worst first."""
        return np.argsort(-self.losses, kind="stable")[:count]

    def confusion(self, encoder: Encoder) -> "Confusion":
        """For the first target, which must be a label. Rows of an unseen label are left out."""
        size, known = len(encoder.labels), self.actual[:, 0] >= 0
        width, given = size, self.given[:, 0]
        if self.familiar is not None and not self.familiar.all():
            width, given = size + 1, np.where(self.familiar, given, size)
        cells = (self.actual[:, 0] * width + given)[known].astype(np.intp)
        return Confusion(
            encoder.labels, np.bincount(cells, minlength=size * width).reshape(size, -1)
        )


class Confusion(NamedTuple):
    labels: tuple[str, ...]
    counts: np.ndarray  # [actual, given]; a further column counts unknown, if there is any

    @property
    def precision(self) -> np.ndarray:
        """How often each label is right when given; NaN if it never is given."""
        return self._right_over(self.counts.sum(axis=0)[: len(self.labels)])

    @property
    def recall(self) -> np.ndarray:
        """How often each label is given when right; NaN if it has no rows."""
        return self._right_over(self.counts.sum(axis=1))

    def _right_over(self, totals: np.ndarray) -> np.ndarray:
        return self.counts.diagonal() / np.where(totals, totals, np.nan)


def row_losses(outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
    errors = np.subtract(outputs, targets, dtype=np.float64)
    return 0.5 * np.einsum("ij,ij->i", errors, errors)


def is_label(encoder: Encoder) -> np.ndarray:
    """A flag for each target."""
    return np.array([isinstance(column, LabelColumn) for column in encoder.targets])


def network_answers(
    encoder: Encoder, outputs: np.ndarray, targets: np.ndarray, answers: np.ndarray
) -> Answers:
    scores = encoder.scores(outputs)
    errors = np.abs(scores - encoder.scores(targets))
    return Answers(answers, encoder.answers(scores), row_losses(outputs, targets), errors)


def evaluate(
    encoder: Encoder, outputs: np.ndarray, targets: np.ndarray, answers: np.ndarray
) -> Scores:
    return network_answers(encoder, outputs, targets, answers).scores(encoder)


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
