"""How far a reading lies from the training rows: its distance to the nearest of a few centres.

Each watched column becomes a whole-number coordinate, and each centre has a radius of its own.
A reading's *novelty* is its distance in radii from the centre that suits it best, so up to 1 is
familiar. sketches/runtime/novelty.h takes the same steps, and gets the same bits.
"""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta, Struct

from perceptui.core.cores import blocks, in_pieces
from perceptui.core.data.limits import FLOAT32_MAX

MAX_CENTRES, MAX_RADIUS, MAX_POSITION = 255, 255, 127  # each is stored in a byte
MAX_AXES, MAX_COORDINATE = 256, 2047  # so that a squared distance fits 32 bits
ORIGIN = 1.5  # midway between two powers of two
_ORIGIN_BITS = int(np.float32(ORIGIN).view(np.int32))
_OUT_OF_REACH = MAX_POSITION + MAX_RADIUS + 1  # a coordinate that is near no centre
_FLOAT32_AXES = 64  # with coordinates up to that, a float32 holds sums of so many squares exactly

_Float32 = Annotated[float, Meta(ge=-FLOAT32_MAX, le=FLOAT32_MAX)]


class Axis(Struct, frozen=True):
    """Turns a column's raw value into a coordinate.

    The coordinate is how far the bits of the float32 `raw * gain + offset` lie from those of
    ORIGIN, without the lowest `shift` of them. A float's bits rise in step with it between two
    powers of two, and as its logarithm across many. So one formula, which costs a board no call,
    gives a linear axis where the gain is small and a logarithmic one where it is large.
    """

    gain: Annotated[float, Meta(ge=1e-37, le=FLOAT32_MAX)]
    offset: _Float32
    shift: Annotated[int, Meta(ge=8, le=31)]


class Centre(Struct, frozen=True):
    """The mean coordinates of several training rows, and how far from it a reading may lie."""

    position: tuple[Annotated[int, Meta(ge=-MAX_POSITION, le=MAX_POSITION)], ...]
    radius: Annotated[int, Meta(ge=1, le=MAX_RADIUS)]


class Points(NamedTuple):
    """Rows as coordinates. A missing value has no coordinate, and adds to no distance."""

    values: np.ndarray  # [axis, row], and 0 where missing
    known: np.ndarray | None  # 1 or 0 for each of those; None if nothing is missing

    def take(self, rows: np.ndarray) -> "Points":
        return Points(self.values[:, rows], None if self.known is None else self.known[:, rows])

    def squared_distances(self, positions: np.ndarray) -> np.ndarray:
        """[centre, row]. Exact for whole float64 numbers, whatever the order of the additions."""
        values, squares = self.values, positions**2
        lengths = np.einsum("ar,ar->r", values, values)
        if self.known is None:
            known, squares = np.ones_like(lengths), squares.sum(axis=1)
        else:
            known = self.known
        # |x - c|² = c·(-2x) + |c|² + |x|², as one product.
        centres = np.column_stack([-2 * positions, squares, np.ones(len(positions), values.dtype)])
        return centres @ np.vstack([values, known, lengths])


def place(axes: Sequence[Axis], watched: np.ndarray, dtype: type = np.float64) -> Points:
    """The coordinates of raw values, which are float32 [axis, row] and NaN where missing."""
    return _Axes(axes, MAX_COORDINATE).place(watched, dtype)


class _Axes:
    """Axes as arrays, whose coordinates stop at `limit`."""

    def __init__(self, axes: Sequence[Axis], limit: int) -> None:
        self._gain = np.array([[axis.gain] for axis in axes], np.float32)
        self._offset = np.array([[axis.offset] for axis in axes], np.float32)
        self._shift = np.array([[axis.shift] for axis in axes], np.int32)
        reach = limit << self._shift.astype(np.int64)
        self._least = np.maximum(_ORIGIN_BITS - reach, 0).astype(np.int32)
        self._most = np.minimum(_ORIGIN_BITS + reach, 2**31 - 1).astype(np.int32)

    @np.errstate(all="ignore")
    def coordinates(self, watched: np.ndarray) -> np.ndarray:
        """As int32. That of a missing value means nothing."""
        moved = watched * self._gain
        moved += self._offset
        steps = moved.view(np.int32)
        steps.clip(self._least, self._most, out=steps)
        steps -= _ORIGIN_BITS
        sizes = np.abs(steps)
        sizes >>= self._shift
        sizes *= np.sign(steps, out=steps)
        return sizes

    def place(self, watched: np.ndarray, dtype: type) -> Points:
        values: np.ndarray = self.coordinates(watched).astype(dtype)
        known = ~np.isnan(watched)
        return Points(values, None) if known.all() else Points(values * known, known.astype(dtype))


class Neighbourhood:
    """Axes and centres as arrays, to measure rows against. Rows come as for `place`."""

    def __init__(self, axes: Sequence[Axis], centres: Sequence[Centre]) -> None:
        self._axes, self._near_axes = _Axes(axes, MAX_COORDINATE), _Axes(axes, _OUT_OF_REACH)
        self._positions = np.array([centre.position for centre in centres], np.float64)
        self._radii = np.array([[centre.radius] for centre in centres], np.float64)
        if centres:
            # |x - c|² - r² = (-2c, |c|² - r²)·(x, 1) + |x|²
            terms = np.square(self._positions).sum(axis=1, keepdims=True) - self._radii**2
            exact = np.float32 if len(axes) <= _FLOAT32_AXES else np.float64
            self._factors = np.hstack([-2 * self._positions, terms]).astype(exact)

    def holds(self, watched: np.ndarray) -> np.ndarray:
        """Whether each row lies within the radius of some centre. With no centres, all do."""
        near = np.ones(watched.shape[1], bool)
        for rows in self._blocks(watched):
            block = watched[:, rows]
            if np.count_nonzero(np.isnan(block)):
                squares = self._axes.place(block, np.float64).squared_distances(self._positions)
                near[rows] = (squares <= self._radii**2).any(axis=0)
                continue
            factors = self._factors
            points = in_pieces(self._near_axes.coordinates(block), factors.size, factors.dtype)
            least = np.minimum.reduce(factors @ points, axis=1)
            least += np.add.reduce(np.square(points, out=points), axis=1)
            near[rows] = least.ravel()[: block.shape[1]] <= 1  # the unit of ones has added 1
        return near

    def radii_away(self, watched: np.ndarray) -> np.ndarray:
        """float32 for each row: the least of its distances, each rounded up and over its radius."""
        scores, radii = np.zeros(watched.shape[1], np.float32), self._radii.astype(np.float32)
        for rows in self._blocks(watched):
            points = self._axes.place(watched[:, rows], np.float64)
            squares = points.squared_distances(self._positions)
            distances = np.ceil(np.sqrt(squares, out=squares), out=squares)
            scores[rows] = (distances.astype(np.float32) / radii).min(axis=0)
        return scores

    def _blocks(self, watched: np.ndarray) -> list[slice]:
        return blocks(watched.shape[1], max(self._positions.shape) // 2) if len(self._radii) else []
