"""Clumps of near-copies, wherever their rows stand in the table.

Any cloud of rows can be cut into clusters. They are clumps only if there is empty space between
them, and that is judged on rows that had no say in the cuts.
"""

from collections.abc import Sequence

import numpy as np

from perceptui.core.data.correlation import class_means

_FEWEST_CLUMPS = 8
_FEWEST_ROWS = 24
_FEWEST_NUMBERS = 3  # in a row that has blanks
_PROBES, _TRIED_ROWS = 48, 150
_THINNING = 1.4  # how much faster distances grow at a clump's edge than beyond it
_WIDE = 20  # the largest value over the least
_FAR = 2  # from a column's middle, in spans of its middle 90%
_DONORS = 6  # rows that are asked for a blank's value; if none has it, their object may lack it
_BETWEEN = 0.2  # the share of rows that may lie between clumps; with no gaps it is about half


def find_clumps(columns: Sequence[np.ndarray], classes: np.ndarray) -> np.ndarray | None:
    """Each row's clump, if most rows lie in one. The rows of a clump have one class."""
    values, random = without_glitches(columns), np.random.default_rng(0)
    known = np.isfinite(values)
    if not (kept := 2 * known.sum(axis=1) > len(classes)).any():
        return None
    steps = np.array([[_step(it[own])] for it, own in zip(values[kept], known[kept], strict=True)])
    values, known = np.array([_filled(column) for column in values[kept]]), known[kept]
    # Exact copies are no evidence, and nor are the gaps between a column's steps: a coarse sensor
    # has both. So copies count once, and each value is spread over its step.
    keys = random.random(len(values)) @ _standardized(values, classes) + classes
    _, distinct, copies = np.unique(keys, return_index=True, return_inverse=True)
    if len(distinct) < _FEWEST_ROWS:
        return None
    values += random.random(values.shape) * steps
    shuffled = random.permutation(len(distinct))
    forms = [values]
    # Over a wide range, the noise may or may not grow with the reading.
    lowest = values.min(axis=1, keepdims=True)
    if (wide := (lowest > 0) & (values.max(axis=1, keepdims=True) > _WIDE * lowest)).any():
        forms.append(np.where(wide, np.log(values.clip(1e-300)), values))
    rows = distinct[shuffled]
    points = (_standardized(it, classes).T[rows] for it in forms)
    found = [_clumps_despite_blanks(it, known.T[rows], classes[rows]) for it in points]
    _, clumps = min(filter(None, found), key=lambda it: it[0], default=(1.0, None))
    return None if clumps is None else clumps[np.argsort(shuffled)][copies]


def without_glitches(columns: Sequence[np.ndarray]) -> np.ndarray:
    """[column, row], with NaN for a value that is far outside its column, alone in its row."""
    values = np.array(columns, np.float64)
    values[~np.isfinite(values)] = np.nan
    far = np.zeros(values.shape, bool)
    for flags, column in zip(far, values, strict=True):
        if len(ordered := np.sort(column[~np.isnan(column)])):
            low, high = ordered[len(ordered) // 20], ordered[-1 - len(ordered) // 20]
            if low < high:
                flags[:] = np.abs(column / 2 - low / 4 - high / 4) > _FAR * (high / 2 - low / 2)
    return np.where(far & (far.sum(axis=0) == 1), np.nan, values)


def _clumps_despite_blanks(
    points: np.ndarray, known: np.ndarray, classes: np.ndarray
) -> tuple[float, np.ndarray] | None:
    """As `_clumps`. A row with few numbers is near some other by luck, and so is no evidence."""
    telling = known.sum(axis=1) >= min(_FEWEST_NUMBERS, known.shape[1])
    telling |= ~np.isin(classes, classes[telling])  # it has no clump to join
    some, own = points[telling], classes[telling]
    if len(some) < _FEWEST_ROWS or not _thins_out(some := _steadied(some, own), own):
        return None
    if not known[telling].all():
        some = _steadied(_completed(some, known[telling], own), own)
        if not _thins_out(some, own):
            return None
    if (found := _clumps(some, own)) is None:
        return None
    clumps, rest = np.empty(len(points), np.intp), np.flatnonzero(~telling)
    squares = _distances_where_known(points[rest], known[rest], classes[rest], points[telling], own)
    clumps[telling], clumps[rest] = found[1], found[1][squares.argmin(axis=1)]
    return found[0], clumps


def _clumps(points: np.ndarray, classes: np.ndarray) -> tuple[float, np.ndarray] | None:
    """The share of the points that lie between clumps, and each one's clump. They are shuffled."""
    tried = min(len(points) // 4, _TRIED_ROWS)
    fitted, own = points[tried:], classes[tried:]
    firsts, clusters = np.unique(_cluster(fitted, own), return_inverse=True)
    centres, kinds = np.array([class_means(it, clusters)[firsts] for it in fitted.T]).T, own[firsts]
    if len(centres) < max(_FEWEST_CLUMPS, 2 * len(np.unique(classes))):
        return None
    # The centre of a small clump is less sure, and so is a share of a few rows.
    most = min(_BETWEEN + 0.5 * len(centres) / len(points), 0.6 - 1.7 / np.sqrt(tried))
    if (between := _share_in_gaps(points[:tried], classes[:tried], centres, kinds)) > most:
        return None
    nearest = _squared_distances(points[:tried], classes[:tried], fitted, own).argmin(axis=1)
    sizes = np.bincount(clumps := np.append(clusters[nearest], clusters))
    # A crowd or two and some stray rows are no clumps.
    even = len(points) ** 2 / (sizes @ sizes) >= max(len(sizes) / 2, 0.75 * _FEWEST_CLUMPS)
    return (between, clumps) if even else None


def _filled(column: np.ndarray) -> np.ndarray:
    known = np.isfinite(column)
    return np.where(known, column, column[known].mean() if known.any() else 0).astype(np.float64)


def _completed(points: np.ndarray, known: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """With each blank filled from the rows that are nearest in the other columns.

    Left at its column's mean, it would take the row out of its clump.
    """
    completed, lacking = points.copy(), np.flatnonzero(~known.all(axis=1))
    for rows in np.array_split(lacking, len(lacking) // 256 + 1):
        squares = _distances_where_known(points[rows], known[rows], classes[rows], points, classes)
        places, blank = np.arange(len(rows)), ~known[rows]
        squares[places, rows] = np.inf
        for _ in range(_DONORS):
            nearest = squares.argmin(axis=1)
            given = blank & known[nearest] & np.isfinite(squares[places, nearest, None])
            completed[rows] = np.where(given, points[nearest], completed[rows])
            blank &= ~given
            squares[places, nearest] = np.inf
    return completed


def _step(column: np.ndarray) -> float:
    gaps = np.diff(np.unique(column))
    return float(np.median(gaps)) if len(gaps) else 0.0


def _standardized(values: np.ndarray, classes: np.ndarray) -> np.ndarray:
    values = values / (np.abs(values).max(axis=1, keepdims=True) + 1e-300)
    centred = np.array([column - class_means(column, classes) for column in values])
    return centred / (centred.std(axis=1, keepdims=True) + 1e-12)


def _steadied(points: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """With less weight on the columns in which even the nearest rows differ: they are noise."""
    probes = np.arange(min(_PROBES, len(points)))
    for _ in range(3):
        squares = _squared_distances(points[probes], classes[probes], points, classes)
        squares[probes, probes] = np.inf
        noise = np.abs(points[probes] - points[squares.argmin(axis=1)]).mean(axis=0) + 1e-12
        if (weights := np.minimum(1.2 * np.median(noise) / noise, 1) ** 2).min() > 0.8:
            break
        points = points * weights
    return points


def _squared_distances(
    points: np.ndarray, classes: np.ndarray, others: np.ndarray, kinds: np.ndarray
) -> np.ndarray:
    """[point, other]. Those of different classes are infinitely far apart."""
    squares = points @ (-2 * others.T)
    squares += np.square(points).sum(axis=1)[:, None]
    squares += np.square(others).sum(axis=1)
    squares[classes[:, None] != kinds] = np.inf
    return squares.clip(1e-12, out=squares)


def _distances_where_known(
    points: np.ndarray,
    known: np.ndarray,
    classes: np.ndarray,
    others: np.ndarray,
    kinds: np.ndarray,
) -> np.ndarray:
    """As `_squared_distances` in the columns that each point has, less its own squared length."""
    squares = known @ np.square(others).T - 2 * (known * points) @ others.T
    squares[classes[:, None] != kinds] = np.inf
    return squares


def _thins_out(points: np.ndarray, classes: np.ndarray) -> bool:
    """A quick first look: whether a row's neighbours get scarce, and then plentiful again.

    In an even cloud, the distance grows by one factor whenever the count of neighbours doubles.
    """
    around = np.sort(_squared_distances(points[:_PROBES], classes[:_PROBES], points, classes))
    counts = 2 ** np.arange(
        int(np.log2(max(np.median(np.isfinite(around).sum(axis=1)) - 1, 1))) + 1
    )
    around = around[np.isfinite(around[:, counts[-1]])][:, counts]
    if len(counts) < 3 or not len(around):
        return False
    expected = np.diff(np.append(0, np.cumsum(1 / np.arange(1, counts[-1])))[counts - 1])
    growth = np.diff(np.log(around)).mean(axis=0) / expected
    least = _THINNING + len(points) / 4000  # a closer look at more rows takes longer
    return bool((np.maximum.accumulate(growth) > least * growth).any())


def _cluster(points: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The first point of each one's cluster, by Ward's method, up to where joins get far dearer."""
    costs, parents = np.full(len(points), np.inf), np.arange(len(points))
    for kind in np.unique(classes):
        members = np.flatnonzero(classes == kind)
        costs[members], joined = _ward(points[members])
        parents[members] = members[joined]
    ordered = np.sort(costs)[::-1]  # so many clusters are left by the joins that cost less
    counts = np.arange(_FEWEST_CLUMPS, int(0.65 * len(points)))
    fewer, more = (counts / 1.2).astype(int), (counts * 1.2).astype(int)
    steepness = np.log(np.nan_to_num(ordered[fewer], posinf=1e-300) / ordered[more].clip(max=1e9))
    # To join two objects does no harm, but to cut one in two would leak.
    count = int(0.95 * counts[steepness.argmax()]) if len(counts) else 0
    roots = np.where(
        costs < ordered[max(count, _FEWEST_CLUMPS) - 1], parents, np.arange(len(points))
    )
    while (roots != roots[roots]).any():
        roots = roots[roots]
    return roots


def _ward(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What it costs to join the cluster that each point heads to an earlier one, and to which."""
    costs, parents = np.full(len(points), np.inf), np.arange(len(points))
    heads, centres, sizes = parents.copy(), points.copy(), np.ones(len(points))
    while len(heads) > 1:
        places, alike = np.arange(len(heads)), np.zeros(len(heads), bool)
        joins = _squared_distances(centres, alike, centres, alike)
        joins /= 1 / sizes[:, None] + 1 / sizes
        joins[places, places] = np.inf
        nearest = joins.argmin(axis=1)
        # All the pairs that are nearest to each other can be joined at once.
        gone = np.flatnonzero((nearest[nearest] == places) & (nearest < places))
        if not len(gone):  # ties that were rounded apart
            gone = joins.min(axis=1).argmin(keepdims=True)
        kept = nearest[gone]
        costs[heads[gone]], parents[heads[gone]] = joins[gone, kept], heads[kept]
        sizes[kept] += sizes[gone]
        centres[kept] += (centres[gone] - centres[kept]) * (sizes[gone] / sizes[kept])[:, None]
        heads, centres, sizes = (np.delete(it, gone, axis=0) for it in (heads, centres, sizes))
    return costs, parents


def _share_in_gaps(
    points: np.ndarray, classes: np.ndarray, centres: np.ndarray, kinds: np.ndarray
) -> float:
    """The share of the points that are over a quarter of the way from a centre to the next."""
    squares = _squared_distances(points, classes, centres, kinds)
    nearest = squares.argsort(axis=1)[:, :2]
    own, other = np.take_along_axis(squares, nearest, axis=1).T
    apart = np.square(centres[nearest[:, 0]] - centres[nearest[:, 1]]).sum(axis=1)
    judged = np.isfinite(other)  # a class that is one cluster shows nothing
    if 2 * judged.sum() < len(points):
        return 1.0
    return float(np.mean(other[judged] - own[judged] < apart[judged] / 2))
