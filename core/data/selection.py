"""Which number columns tell most about the target, judged on the training rows alone."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from perceptui.core.data.correlation import MOST_ROWS, ranks, sample
from perceptui.core.data.roles import ColumnRole
from perceptui.core.data.table import Table
from perceptui.core.data.thresholds import Gap, find_thresholds

_BINS = 8
_MOST_CELLS, _FEWEST_ROWS = 500_000, 500
_MOST_SPLIT_CELLS = 120_000
_MOST_PICKS, _MOST_OUTPUTS = 32, 16
_MOST_PAIRED_COLUMNS, _MOST_PAIRED_OUTPUTS = 512, 4
_SOME_SIGN = 2  # standard deviations
_MOST_WITH_A_SIGN = 0.4
_BY_LUCK = 0.3  # the lower, the fewer useless columns are picked


class Ranking:
    """Forward selection among columns, on their ranks.

    Each round picks what best explains the part of the target that is still unexplained: a trend
    in a column, any shape over its quantiles, or else the product of two columns. It ends when
    nothing does better than the luckiest of so many useless columns would.

    `places` is [column, row], and `outputs` is [row, output].
    """

    def __init__(self, places: np.ndarray, outputs: np.ndarray) -> None:
        self._trends, self._outputs = _standardized(places.T).T, outputs - outputs.mean(axis=0)
        bins = ((places + 1) * _BINS / 2).astype(np.intp)
        members = (bins[:, None] == np.arange(_BINS)[:, None]).astype(np.float32)
        counts = members.sum(axis=2, keepdims=True)
        self._shapes = members / np.sqrt(counts.clip(1))  # [column, bin, row], orthonormal
        self._freedom = (np.count_nonzero(counts, axis=(1, 2)) - 1).clip(1)

    @property
    def is_sparse(self) -> bool:
        """Whether most of the columns show no sign of mattering."""
        signs = self._strengths(self._outputs).max(axis=0) > _SOME_SIGN
        return bool(signs.mean() <= _MOST_WITH_A_SIGN)

    @property
    def order(self) -> list[int]:
        """Every column, the most telling first."""
        return self._selected[0]

    @property
    def telling(self) -> int:
        """How many of the first tell more than chance would."""
        return self._selected[1]

    @cached_property
    def _selected(self) -> tuple[list[int], int]:
        left, picked = self._outputs, np.zeros(len(self._trends))  # with what strength
        for _ in range(_MOST_PICKS):
            strengths = self._strengths(left)
            is_shape, column = np.unravel_index(strengths.argmax(), strengths.shape)
            if (strength := float(strengths.max())) > _luckiest(strengths.size):
                columns = [int(column)]
                basis = self._shapes[column] if is_shape else self._trends[column][None]
            else:
                columns, strength = self._best_pair(left)
                if strength <= _luckiest(len(picked) ** 2 / 2 + 1):
                    break
                basis = _standardized(self._trends[columns].prod(axis=0)[:, None]).T
            picked[columns] = np.maximum(picked[columns], strength)
            left = left - basis.T @ (basis @ left)
        order = np.lexsort((-strengths.max(axis=0), -picked))
        return order.tolist(), int(np.count_nonzero(picked))

    def _strengths(self, left: np.ndarray) -> np.ndarray:
        """[trend or shape, column], in standard deviations above chance."""
        left = _standardized(left) * len(left) ** 0.5
        trends = np.square(self._trends @ left).sum(axis=1)
        sums = self._shapes.reshape(-1, len(left)) @ left
        shapes = np.square(sums).reshape(len(trends), -1).sum(axis=1)
        outputs = left.shape[1]
        return np.array([_as_normal(trends, outputs), _as_normal(shapes, self._freedom * outputs)])

    def _best_pair(self, left: np.ndarray) -> tuple[list[int], float]:
        """The two columns whose product explains most, and its strength."""
        if len(trends := self._trends) > _MOST_PAIRED_COLUMNS:
            return [], 0
        outputs = _standardized(left).T[:_MOST_PAIRED_OUTPUTS] * len(left)
        squares = np.triu(sum(np.square((trends * it) @ trends.T) for it in outputs), 1)
        pair = divmod(int(squares.argmax()), len(trends))
        return list(pair), float(_as_normal(squares.max(), len(outputs)))


class Selector:
    """Makes the choices about number inputs that go by the answers of some given rows.

    It ranks the inputs that the user has not asked for by name, and finds thresholds.
    """

    def __init__(self, table: Table, names: Sequence[str], targets: Sequence[ColumnRole]) -> None:
        self.names, self._table, self._targets = names, table, targets
        self._rankings: dict[bytes, Ranking] = {}

    def ranking(self, rows: np.ndarray) -> Ranking:
        rows = sample(rows, min(max(_MOST_CELLS // len(self.names), _FEWEST_ROWS), MOST_ROWS))
        if (key := rows.tobytes()) not in self._rankings:
            places = [ranks(self._table.columns[name].compact.take(rows)) for name in self.names]
            outputs = np.hstack([self._outputs(target, rows) for target in self._targets])
            self._rankings[key] = Ranking(np.array(places, np.float32), outputs.astype(np.float32))
        return self._rankings[key]

    def left_out(self, rows: np.ndarray, kept: int) -> frozenset[str]:
        """All but so many of the most telling. With 0, all are kept."""
        if not 0 < kept < len(self.names):
            return frozenset()
        if all(self._table.columns[it.name].variety < 2 for it in self._targets):
            return frozenset()  # a fault detector, to which any column may matter
        return frozenset(self.names[at] for at in self.ranking(rows).order[kept:])

    def thresholds(self, names: Sequence[str], rows: np.ndarray, most: int) -> dict[str, list[Gap]]:
        """Those of each of these number inputs, and `most` in all."""
        rows = sample(rows, max(_MOST_SPLIT_CELLS // len(names), _FEWEST_ROWS))
        values = np.array([self._table.columns[name].compact.take(rows) for name in names])
        outputs = np.hstack([self._outputs(it, rows, _to_unit_range) for it in self._targets])
        found = find_thresholds(values, outputs.T.astype(np.float32, order="C"), most)
        return dict(zip(names, found, strict=True))

    def _outputs(
        self,
        target: ColumnRole,
        rows: np.ndarray,
        scaled: Callable[[np.ndarray], np.ndarray] = ranks,
    ) -> np.ndarray:
        cells = self._table.columns[target.name]
        if target.kind == "number":
            return scaled(cells.numbers[rows])[:, None]
        classes = np.unique(cells.labels.codes[rows], return_inverse=True)[1] % _MOST_OUTPUTS
        # Of two classes, one says it all.
        return classes[:, None] == np.arange(classes.max() + 1 if classes.max() > 1 else 1)


def _to_unit_range(values: np.ndarray) -> np.ndarray:
    return (values - values.min()) / (np.ptp(values) or 1)


def _standardized(columns: np.ndarray) -> np.ndarray:
    """Each with a mean of 0 and a length of 1, or 0 if it is constant."""
    centred = columns - columns.mean(axis=0)
    lengths = np.linalg.norm(centred, axis=0)
    return centred / np.where(lengths > 1e-4, lengths, np.float32(np.inf))


def _as_normal(chi_square: np.ndarray, freedom: np.ndarray | int) -> np.ndarray:
    """As many standard deviations as are equally unlikely, by the signed root of the deviance."""
    ratio = np.maximum(chi_square / freedom, 1e-9)
    root = np.sqrt(np.abs(freedom * (ratio - 1 - np.log(ratio))))
    return np.sign(ratio - 1) * root + np.sqrt(2 / (9 * freedom))


def _luckiest(tests: float) -> float:
    """What the best of so many useless tests seldom passes, in standard deviations."""
    return float(np.sqrt(2 * np.log(tests / _BY_LUCK)))
