"""Fits the centres of familiar readings, with radii that rows left out of the fit still fall in.

The rows are taken as a mixture of round Gaussians. Each radius is where its Gaussian falls to one
density, so noisy regions get wide balls and a few stray rows get none. Whole takes, blocks of a
log or groups of identical rows are then left out in turn, and the radii grow to allow for their
drift. Last, spare centres take in any correction or rare class that is still outside.
"""

import math
from typing import NamedTuple

import numpy as np

from perceptui.core.data.coarse import outward
from perceptui.core.model.centres import (
    MAX_CENTRES,
    MAX_COORDINATE,
    MAX_POSITION,
    MAX_RADIUS,
    ORIGIN,
    Axis,
    Centre,
    Points,
    place,
)

FEWEST_MEMBERS = 5  # of a centre, so that a saved model gives no row away
ROWS_PER_CENTRE = 10
SPARE_CENTRES = 8  # for taught rows that the mixture leaves out

_DEVIATION_BITS = 6  # a column's deviation is 64 coordinates, or fewer where they must fit a byte
_DEVIATION = 1 << _DEVIATION_BITS
_LINEAR_BITS = 7  # an axis is linear for 64 deviations either way, at the most
_SKEWED = 1.0
_BLANK_POSITION = 4 * _DEVIATION  # where every member is blank, far from the rows that are not
_LEAST_RADIUS = 0.45 * _DEVIATION
_NEAR_SEED = 0.6 * _DEVIATION
_ROUNDS = 6
_FEWEST_RARE, _MOST_RARE = 3, 30  # rows of a class
_RARE_STRETCH = 6  # new rows of a class of six may lie twice as far out as those do
_LONE_DRIFT = 4  # a lone recording may drift this many times as far as others were seen to


class Leniency(NamedTuple):
    covered: float  # the share of training rows that the radii hold, at the least
    tail: float  # how far they reach past 90% of left-out rows, in steps from 50% to 90%


CLASSIFIER = Leniency(0.985, 1.7)
DETECTOR = Leniency(0.997, 2.2)  # a false alarm costs more than an answer withheld
VARIED = Leniency(0.85, 0.6)  # for gestures, whose variations are a margin already


class Trial(NamedTuple):
    """What cross-validation needs to know of each row."""

    classes: np.ndarray
    folds: np.ndarray  # -1 for a correction, which is never left out
    recordings: np.ndarray | None  # where the rows are in time order
    more_recordings: bool  # the classes have others, which are held back


class _Balls(NamedTuple):
    positions: np.ndarray  # [centre, axis]
    radii: np.ndarray

    def excess(self, points: Points) -> np.ndarray:
        """How far each row lies outside each ball, [centre, row]. It is negative inside."""
        return np.sqrt(points.squared_distances(self.positions).clip(min=0)) - self.radii[:, None]


class _Mixture(NamedTuple):
    positions: np.ndarray
    variances: np.ndarray  # along one axis
    sizes: np.ndarray  # in rows
    surprise: np.ndarray  # [centre, row]: -2 log density, less a constant


def fit_centres(
    watched: np.ndarray, trial: Trial, count: int, leniency: Leniency
) -> tuple[tuple[Axis, ...], tuple[Centre, ...]]:
    """About `count` centres for raw values, which are float32 [axis, row]; the widest first."""
    axes = tuple(map(_fit_axis, watched))
    points = place(axes, watched, np.float32)
    seeds = _seeds(points, trial.classes, count)
    shares = _shares(points, seeds)
    positions, radii = balls = _balls(points, shares, leniency.covered)
    # A few tight clumps, as short captures give, understate how readings vary and leave room.
    least = _LEAST_RADIUS * (2 - len(seeds) / count)
    radii = np.maximum(radii + _margin(points, shares, balls, trial, leniency), least)
    room = min(len(radii) + SPARE_CENTRES, MAX_CENTRES)
    balls = _covering_rare(points, _Balls(positions, radii), trial.classes, room)
    balls = _blurred(points, _covering_taught(points, balls, trial, room))
    return _in_bytes(axes, balls, watched)


def _in_bytes(
    axes: tuple[Axis, ...], balls: _Balls, watched: np.ndarray
) -> tuple[tuple[Axis, ...], tuple[Centre, ...]]:
    """On axes coarse enough for each figure to fit a byte. Rounding puts no row outside."""
    excess = balls.excess(place(axes, watched))
    inside = np.flatnonzero(excess.min(axis=0) < 1)
    holders = excess[:, inside].argmin(axis=0)
    room = MAX_RADIUS - 2 * math.sqrt(len(axes)) - 1  # for that rounding
    reach = max(np.abs(balls.positions).max() / MAX_POSITION, balls.radii.max() / room, 1)
    coarser = math.ceil(math.log2(reach))
    axes = tuple(Axis(axis.gain, axis.offset, axis.shift + coarser) for axis in axes)
    positions, radii = np.rint(balls.positions / 2**coarser), balls.radii / 2**coarser
    squares = place(axes, watched).squared_distances(positions.astype(np.float64))
    np.maximum.at(radii, holders, np.sqrt(squares[holders, inside]))
    return axes, tuple(
        Centre(tuple(map(int, positions[at])), min(math.ceil(radii[at]), MAX_RADIUS))
        for at in np.argsort(-radii, kind="stable")
    )


def _fit_axis(values: np.ndarray) -> Axis:
    """Linear; or logarithmic for a positive column with a long tail, whose noise grows with it."""
    known = np.sort(values[np.isfinite(values)]).astype(np.float64)
    known = known if len(known) else np.zeros(1)
    glitches = len(known) // 200
    strays = min(glitches, FEWEST_MEMBERS - 1)
    usual, ends = known.clip(known[glitches], known[-1 - glitches]), known[[strays, -1 - strays]]
    middle, bits = usual[len(usual) // 2], _LINEAR_BITS
    logarithmic = usual[0] >= 0 and middle > 0 and _skew(usual) > _SKEWED
    if logarithmic:
        usual = 2 * middle * np.log1p(usual / middle)  # as steep as before at the middle
    # A column that is nearly always the same would otherwise outweigh the rest when it is not.
    span = np.ptp(usual)
    deviation = max(usual.std(), float(outward(span, span / 8, 1)) / 8) or abs(middle) / 8 or 1.0
    if logarithmic:
        bits = round(np.clip(math.log2(2 * middle / ORIGIN / deviation), 0, bits))
    gain = np.float32(np.clip(2.0**-bits / deviation, 2e-37, 1e37))
    offset = np.float32(ORIGIN - middle * float(gain))
    axis = Axis(float(str(gain)), float(str(offset)), 23 - bits - _DEVIATION_BITS)
    # Rows that are far off need coordinates of their own, if they are enough for a centre.
    while np.abs(place([axis], ends[None].astype(np.float32)).values).max() == MAX_COORDINATE:
        axis = Axis(axis.gain, axis.offset, axis.shift + 1)
    return axis


def _skew(values: np.ndarray) -> float:
    centred = (values - values.mean()) / (values.std() or 1)
    return float(centred**2 @ centred) / len(values)


def _shares(points: Points, seeds: np.ndarray) -> np.ndarray:
    """How much of each row belongs to each centre, [centre, row], by expectation-maximization."""
    squares = points.squared_distances(seeds)
    shares = (squares.argmin(axis=0) == np.arange(len(squares))[:, None]).astype(np.float32)
    for _ in range(_ROUNDS):
        mixture = _mixture(points, shares)
        odds = np.log(mixture.sizes)[:, None] - mixture.surprise / 2
        shares = np.exp((odds - odds.max(axis=0)).clip(min=-30))
        shares /= shares.sum(axis=0)
    return shares


def _seeds(points: Points, classes: np.ndarray, count: int) -> np.ndarray:
    """k-means++ from one row of each class. It stops once every row is near enough to a seed."""
    random = np.random.RandomState(0)  # its sequence is the same in every numpy
    rows = points.values.T
    chosen = [random.choice(np.flatnonzero(classes == it)) for it in np.unique(classes)[:count]]
    nearest = points.squared_distances(rows[chosen]).min(axis=0)
    while len(chosen) < count:
        farthest = np.partition(nearest, -FEWEST_MEMBERS)[-FEWEST_MEMBERS]  # but for strays
        if farthest <= _NEAR_SEED**2:
            break
        odds = nearest.clip(0, farthest).cumsum()
        chosen.append(odds.searchsorted(random.uniform() * odds[-1]))
        nearest = np.minimum(nearest, points.squared_distances(rows[chosen[-1:]])[0])
    return rows[chosen]


def _mixture(points: Points, shares: np.ndarray) -> _Mixture:
    """The Gaussians that fit these shares, less those of too few rows."""
    sizes = shares.sum(axis=1)
    kept = sizes >= FEWEST_MEMBERS
    shares = shares[kept] if kept.any() else shares.sum(axis=0, keepdims=True)
    sizes, axes = shares.sum(axis=1), len(points.values)
    counts = sizes[:, None] if points.known is None else shares @ points.known.T
    means = shares @ points.values.T / np.maximum(counts, 0.5)
    positions = np.where(counts > 0.5, means, _BLANK_POSITION)
    squares = points.squared_distances(positions)
    spreads = np.einsum("cr,cr->c", shares, squares).clip(min=0)
    # A few rows say little about their spread, so it leans on that of all the rows.
    usual = spreads.sum() / sizes.sum()
    variances = (spreads + FEWEST_MEMBERS * usual) / (sizes + FEWEST_MEMBERS) / axes + 1
    squares /= variances[:, None]
    squares += axes * np.log(variances)[:, None]
    return _Mixture(positions, variances, sizes, squares)


def _balls(points: Points, shares: np.ndarray, covered: float) -> _Balls:
    positions, variances, _, surprise = _mixture(points, shares)
    squares = variances * (
        _quantile(surprise.min(axis=0), covered) - positions.shape[1] * np.log(variances)
    )
    kept = squares >= min(0, squares.max())
    return _Balls(positions[kept], np.sqrt(squares[kept].clip(min=0)))


def _margin(
    points: Points, shares: np.ndarray, balls: _Balls, trial: Trial, leniency: Leniency
) -> float:
    """What to add to every radius, for rows that the fit has not seen to fall inside."""
    excess = np.full(len(trial.folds), np.nan)
    for fold in np.unique(trial.folds[trial.folds >= 0]):
        held = trial.folds == fold
        if np.count_nonzero(~held) >= FEWEST_MEMBERS:
            without = _balls(points.take(~held), shares[:, ~held], leniency.covered)
            excess[held] = without.excess(points.take(held)).min(axis=0)
    margin = _reach(excess, leniency.tail)
    if trial.recordings is None or not (trial.more_recordings or np.ptp(trial.recordings)):
        return margin

    # A class with one recording cannot show how far the next will drift. The other classes'
    # recordings stand in for it, as far as the drift that some class did show allows.
    distances, drift = balls.excess(points), 0.0
    nearest = distances.argmin(axis=0)
    for label in np.unique(trial.classes[trial.folds >= 0]):
        own = (trial.classes == label) & (trial.folds >= 0)
        takes = np.unique(trial.recordings[own])
        if len(takes) > 1:
            medians = (_quantile(excess[own & (trial.recordings == it)], 0.5) for it in takes)
            drift = max(drift, *medians)
            continue
        owned, all_rows = (np.bincount(nearest, it, len(distances)) for it in (own, None))
        if (others := 2 * owned <= all_rows).any():
            excess[own] = distances[:, own][others].min(axis=0)
    limit = math.inf if trial.more_recordings else _LONE_DRIFT * drift
    return max(margin, min(_reach(excess, leniency.tail), limit))


def _reach(excess: np.ndarray, tail: float) -> float:
    """Where the tail ends, judged from its start, so that one odd stretch of rows opens nothing."""
    median, upper = _quantile(excess, 0.5), _quantile(excess, 0.9)
    return max(upper + tail * (upper - median), 0)


def _quantile(values: np.ndarray, share: float) -> float:
    """Of those that are not NaN; 0 if there are none."""
    known = np.sort(values[~np.isnan(values)])
    return float(known[int(share * len(known))]) if len(known) else 0.0


def _covering_rare(points: Points, balls: _Balls, classes: np.ndarray, room: int) -> _Balls:
    """A ball for each rare class that needs one, as wide as its few rows leave likely.

    The mixture and its margin suit the common classes, which may be much tighter.
    """
    sizes = np.bincount(classes)
    rare = (sizes >= _FEWEST_RARE) & (sizes <= _MOST_RARE) & (10 * sizes < sizes.max())
    for label in np.flatnonzero(rare):
        own = points.take(classes == label)
        middle = _mixture(own, np.ones((1, sizes[label]), np.float32)).positions
        stretch = 1 + _RARE_STRETCH / sizes[label]
        likely = own._replace(values=middle.T + stretch * (own.values - middle.T))
        if own.known is not None:
            likely.values[:] *= own.known
        if len(balls.radii) < room and (balls.excess(likely).min(axis=0) > 0).any():
            # One row far from its class is more likely a wrong label.
            distances = np.sqrt(likely.squared_distances(middle).clip(min=0))
            radius = max(min(distances.max(), 3 * np.median(distances)), _LEAST_RADIUS)
            balls = _Balls(np.vstack([balls.positions, middle]), np.append(balls.radii, radius))
    return balls


def _covering_taught(points: Points, balls: _Balls, trial: Trial, room: int) -> _Balls:
    """More or wider balls, until they hold every correction, and each class that they missed."""
    refused = balls.excess(points).min(axis=0) > 0
    missed = 2 * np.bincount(trial.classes, refused) > np.bincount(trial.classes)
    taught = points.take(refused & (missed[trial.classes] | (trial.folds < 0)))
    while taught.values.size:
        positions, radii = balls
        squares = taught.squared_distances(taught.values.T[:1])[0]
        if len(squares) >= FEWEST_MEMBERS and len(radii) < room:
            near = max(np.sort(squares)[FEWEST_MEMBERS - 1], _LEAST_RADIUS**2)
            members = (squares <= near).astype(np.float32)
            positions = np.vstack([positions, _mixture(taught, members[None]).positions])
            balls, ball = _Balls(positions, np.append(radii, 0)), len(radii)
        else:
            ball = int(balls.excess(taught)[:, 0].argmin())
        balls.radii[ball] += balls.excess(taught)[ball, 0] + _LEAST_RADIUS
        taught = taught.take(balls.excess(taught)[ball] > 0)
    return balls


def _blurred(points: Points, balls: _Balls) -> _Balls:
    """The mean of a few rows that repeat would be one of them, so it moves to a coarse grid."""
    distinct = np.unique(np.random.RandomState(0).rand(len(points.values)) @ points.values, True)[1]
    nearest = points.take(distinct).squared_distances(balls.positions).argmin(axis=0)
    few = np.bincount(nearest, minlength=len(balls.radii)) < FEWEST_MEMBERS
    step = _DEVIATION / 2
    moved = np.where(few[:, None], (balls.positions // step + 0.5) * step - balls.positions, 0)
    return _Balls(balls.positions + moved, balls.radii + np.linalg.norm(moved, axis=1))
