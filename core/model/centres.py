"""How far a reading lies from the training rows: its distance to the nearest of a few centres.

Each watched column becomes a whole-number coordinate, and each centre has a radius of its own.
A reading's *novelty* is its distance in radii from the centre that suits it best, so up to 1 is
familiar. sketches/runtime/novelty.h takes the same steps, and gets the same bits.
"""

from collections.abc import Iterator, Sequence
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta, Struct

from perceptui.core.data.limits import FLOAT32_MAX

MAX_CENTRES, MAX_RADIUS, MAX_POSITION = 255, 255, 127  # each is stored in a byte
MAX_AXES, MAX_COORDINATE = 256, 2047  # so that a squared distance fits 32 bits
ORIGIN = 1.5  # midway between two powers of two
_ORIGIN_BITS = int(np.float32(ORIGIN).view(np.int32))
_VALUES_PER_BLOCK = 1 << 17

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
    gain, offset, shift = np.array([(a.gain, a.offset, a.shift) for a in axes]).T[:, :, None]
    with np.errstate(all="ignore"):
        moved = watched * gain.astype(np.float32) + offset.astype(np.float32)
    steps = np.maximum(moved.view(np.int32), 0) - _ORIGIN_BITS
    values = np.sign(steps) * np.minimum(np.abs(steps) >> shift.astype(np.int32), MAX_COORDINATE)
    known = ~np.isnan(watched)
    if known.all():
        return Points(values.astype(dtype), None)
    return Points((values * known).astype(dtype), known.astype(dtype))


def is_near(axes: Sequence[Axis], centres: Sequence[Centre], watched: np.ndarray) -> np.ndarray:
    """Whether each row lies within the radius of some centre. With no centres, every row does."""
    near = np.ones(watched.shape[1], bool)
    for rows, squares, radii in _blocks(axes, centres, watched):
        near[rows] = (squares <= radii**2).any(axis=0)
    return near


def radii_away(axes: Sequence[Axis], centres: Sequence[Centre], watched: np.ndarray) -> np.ndarray:
    """float32 for each row: the least of its distances, each rounded up and over its radius."""
    scores = np.zeros(watched.shape[1], np.float32)
    for rows, squares, radii in _blocks(axes, centres, watched):
        distances = np.ceil(np.sqrt(squares, out=squares), out=squares)
        scores[rows] = (distances.astype(np.float32) / radii.astype(np.float32)).min(axis=0)
    return scores


def _blocks(
    axes: Sequence[Axis], centres: Sequence[Centre], watched: np.ndarray
) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
    """As many rows at a time as fit the processor's cache, their squared distances, the radii."""
    if not centres:
        return
    positions = np.array([centre.position for centre in centres], np.float64)
    radii = np.array([[centre.radius] for centre in centres], np.float64)
    block = _VALUES_PER_BLOCK // max(positions.shape) + 1
    for start in range(0, watched.shape[1], block):
        rows = slice(start, start + block)
        yield rows, place(axes, watched[:, rows]).squared_distances(positions), radii
