"""What the order of the rows means, judged from their values and not from any name."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

# Correlations between a column and its previous row. Real logs have a median of 0.86 or more over
# their columns, and independent tables up to 0.76.
_IN_TIME_ORDER, _PERHAPS_IN_TIME_ORDER = 0.8, 0.5
_SOME_DRIFT = 0.15  # of one column's variance
_FOLLOWS, _STEADY = 0.88, 0.95  # rank correlations with what is swept
_REGULAR = 0.75  # of a column's steps
_FEWEST_PAIRS, _MOST_PAIRS = 15, 2000
_MOST_CODES = 24
_STRETCHES = 5  # of each class, over which drift is measured


class Order(Enum):
    NONE = auto()  # a plain table, or a designed one
    PERHAPS = auto()  # taken for a table, though neighbouring rows are alike
    LIKELY = auto()  # taken for a log, though it has no clock
    TIME = auto()  # a log by its clock or its format, or several recordings
    REPEATS = auto()  # the same, but it comes back to the same objects, and is split as a table


class Likeness(NamedTuple):
    order: Order = Order.NONE
    memory: float = 1.0  # about how many consecutive rows tell as much as one independent row


def measure_order(
    inputs: list[np.ndarray],
    targets: list[np.ndarray],
    classes: np.ndarray,
    kinds: np.ndarray,
    hashes: np.ndarray,
) -> Likeness:
    """Compare each row with the row of its class before it, in the number columns given.

    `kinds` is equal for rows with the same labels, input labels included. Each kind's mean is
    taken out first, so that a table that is only sorted by a label shows no order. Neither do
    copies, which have equal `hashes`.
    """
    by_class = np.argsort(classes, kind="stable")
    firsts = np.flatnonzero((np.diff(classes[by_class]) == 0) & (np.diff(hashes[by_class]) != 0))
    firsts = firsts[:: len(firsts) // _MOST_PAIRS + 1]
    if len(firsts) < _FEWEST_PAIRS:
        return Likeness()
    pairs = by_class[np.concatenate([firsts, firsts + 1])]
    kind = np.unique(kinds[pairs], return_inverse=True)[1]
    coded = [codes for column in inputs if (codes := _label_codes(column[pairs])) is not None]
    for codes in coded:
        kind = np.unique(kind * _MOST_CODES + codes, return_inverse=True)[1]
    ranked = [_centred(_ranks(column[pairs]), kind).reshape(2, -1) for column in inputs + targets]
    if not (ranked := [ranks for ranks in ranked if np.ptp(ranks) > 1e-6]):
        return Likeness()

    own = np.unique(classes[pairs[: len(firsts)]], return_inverse=True)[1]
    alike = [_correlation(*ranks) for ranks in ranked]
    drifts = [_drift(ranks[0], own) for ranks in ranked]
    usual, stretch = float(np.median(alike)), len(classes) / (own.max() + 1) / _STRETCHES
    memory = max(1.0, max(drifts) * stretch, (1 + usual) / max(1 - usual, 1e-3))
    # Noise can hide a log's order from one row to the next, but not its drift over many.
    chance = 3 * np.sqrt(2 * (own.max() + 1) * (_STRETCHES - 1)) / len(firsts)
    drifting = np.mean(drifts) > chance / np.sqrt(len(drifts)) or max(drifts) > 1.5 * chance
    lasting = drifting and 2 * len(coded) < len(inputs) and _in_spells(classes)
    some_order = usual >= _PERHAPS_IN_TIME_ORDER or (drifting and max(drifts) >= _SOME_DRIFT)
    if not (lasting or some_order):
        return Likeness(Order.NONE, memory)
    if _designed([it[:_MOST_PAIRS] for it in inputs], [it[:_MOST_PAIRS] for it in targets]):
        return Likeness(Order.NONE, memory)
    sample = pairs[: len(firsts)]
    swept = _swept([it[sample] for it in inputs], [it[sample] for it in targets], own)
    likely = (usual >= _IN_TIME_ORDER or lasting) and not swept
    return Likeness(Order.LIKELY if likely else Order.PERHAPS, memory)


def join_sittings(
    columns: Sequence[np.ndarray],
    clocks: Sequence[np.ndarray],
    recordings: np.ndarray,
    classes: np.ndarray,
) -> np.ndarray:
    """Join each recording to the one of its class before it, if it carries on where that ended.

    Recordings are numbered in the order in which they were made.
    """
    starts = np.flatnonzero(np.diff(recordings, prepend=-1))
    ends = np.append(starts[1:], len(recordings)) - 1
    inside = np.flatnonzero(np.diff(recordings) == 0)
    if len(starts) > len(np.unique(recordings[starts])) or not len(inside):
        return recordings  # shuffled
    pure = np.array_equal(classes[inside], classes[inside + 1])
    owners = classes[starts] if pure else np.zeros(len(starts), int)
    order = np.lexsort([recordings[starts], owners])
    starts, ends, owners = starts[order], ends[order], owners[order]
    seams = np.flatnonzero(np.diff(owners) == 0)
    if not len(seams):
        return recordings

    inside = inside[:: len(inside) // _MOST_PAIRS + 1]
    before, after = ends[seams], starts[seams + 1]
    joined = np.zeros(len(starts), bool)
    for clock in clocks:
        gaps, tick = clock[after] - clock[before], np.median(clock[inside + 1] - clock[inside])
        joined[seams + 1] |= (gaps > 0) & (gaps <= 3 * tick)
    # Takes that all start and end at rest meet as well in any order. Pieces of a sitting do not.
    first, count = np.searchsorted(owners, owners[seams]), np.bincount(owners)[owners[seams]]
    strangers = starts[first + (seams + 1 - first + count // 2) % count]
    steps = [(it, np.sqrt(_mean_square(it[inside + 1] - it[inside]))) for it in columns]
    if steps := [(column, step) for column, step in steps if step > 0]:
        seam, strange = (
            np.sqrt(_mean_square(np.array([(it[rows] - it[before]) / step for it, step in steps])))
            for rows in (after, strangers)
        )
        if np.median(seam) <= 2 and np.median(strange) >= 2 * max(np.median(seam), 1):
            joined[seams + 1] |= seam <= 4
    sittings = np.zeros(recordings.max() + 1, recordings.dtype)
    sittings[recordings[starts]] = np.cumsum(~joined) - 1
    return sittings[recordings] if joined.any() else recordings


def _in_spells(classes: np.ndarray) -> bool:
    """Whether each class lasts and comes back, as a state does: not shuffled, not sorted."""
    shares = np.bincount(classes) / len(classes)
    changes = np.count_nonzero(np.diff(classes))
    return bool(
        2 * np.count_nonzero(shares) <= changes < 0.6 * len(classes) * (1 - shares @ shares)
    )


def _label_codes(pairs: np.ndarray) -> np.ndarray | None:
    """Numbers that stand for labels seldom change, and then to any other: not to a near one."""
    values, codes = np.unique(pairs, return_inverse=True)
    first, second = codes.reshape(2, -1)
    jumps, any_two = np.abs(first - second), np.abs(first - second[::-1])
    if len(values) > _MOST_CODES or not 0 < np.count_nonzero(jumps) < len(jumps) / 2:
        return None
    return (
        codes
        if jumps[jumps > 0].mean() > 0.7 * any_two.sum() / max(np.count_nonzero(any_two), 1)
        else None
    )


def _designed(inputs: list[np.ndarray], targets: list[np.ndarray]) -> bool:
    """A grid or a sweep: one column is stepped by hand, and that explains every input.

    A log's counter or hour is stepped too, but its sensors go their own ways.
    """
    free = [column for column in inputs if _wanders(column) and not _stepped(column)]
    for driver in filter(_stepped, inputs + targets):
        steps = np.sign(np.nan_to_num(np.diff(driver)))
        in_a_pass = steps != -(np.sign(steps.sum()) or 1)
        ranks = _centred(_ranks(driver))
        if all(
            abs(_correlation(_centred(_ranks(column)), ranks)) > _FOLLOWS
            or np.sum((changes := np.diff(column) != 0) & in_a_pass) < 0.1 * changes.sum()
            for column in free
        ):
            return True
    return False


def _wanders(values: np.ndarray) -> bool:
    """Whether a column has any order to explain. Plain noise has none."""
    ranks = _centred(_ranks(values))
    return _correlation(ranks[1:], ranks[:-1]) > _SOME_DRIFT


def _stepped(values: np.ndarray) -> bool:
    """Whether values change at even intervals, by even steps or through a list that repeats."""
    changes = np.flatnonzero(np.diff(values, prepend=np.nan) != 0)
    if len(changes) < 4 or np.mean(np.diff(changes, 2) == 0) < _REGULAR:
        return False
    levels = values[changes]
    steps = np.diff(levels)
    if np.isclose(steps[1:], steps[:-1], rtol=0.01, atol=0).mean() >= _REGULAR:
        return True
    order = np.argsort(levels[:-1], kind="stable")
    met_again = np.diff(levels[:-1][order]) == 0
    same_next = np.diff(levels[1:][order])[met_again] == 0
    return bool(met_again.mean() >= 0.4 and same_next.mean() >= _REGULAR)


def _swept(inputs: list[np.ndarray], targets: list[np.ndarray], classes: np.ndarray) -> bool:
    """A sorted table, or a calibration in which everything rises or falls throughout."""
    place = _centred(np.arange(len(classes), dtype=float), classes)
    place /= np.bincount(classes)[classes]

    def trend(column: np.ndarray) -> float:
        parts = np.split(column, np.flatnonzero(np.diff(classes)) + 1)
        ranks = np.concatenate([_ranks(part) / len(part) for part in parts])
        return abs(_correlation(_centred(ranks, classes), place))

    if min(map(trend, inputs), default=1) < _FOLLOWS:
        return False
    steps = [np.diff(column)[np.diff(classes) == 0] for column in inputs + targets]
    is_sorted = any((it >= 0).all() or (it <= 0).all() for it in steps)
    return is_sorted or (bool(targets) and min(map(trend, inputs + targets)) > _STEADY)


def _drift(values: np.ndarray, classes: np.ndarray) -> float:
    """The share of the variance that lies between a few long stretches, beyond chance."""
    place = np.arange(len(classes)) - np.searchsorted(classes, classes)
    stretches = classes * _STRETCHES + place * _STRETCHES // np.bincount(classes)[classes]
    spare = len(values) - len(np.unique(stretches))
    within = np.square(_centred(values, stretches)).sum()
    return float(1 - within / spare / np.square(values).mean()) if spare and values.any() else 0.0


def _ranks(values: np.ndarray) -> np.ndarray:
    """Equal values share their mean rank, and a missing one gets the middle."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks, missing = (np.cumsum(counts) - counts / 2)[places], np.isnan(values)
    return np.where(missing, np.count_nonzero(~missing) / 2, ranks)


def _centred(values: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
    if groups is None:
        return values - values.mean()
    return values - (np.bincount(groups, values) / np.bincount(groups).clip(1))[groups]


def _mean_square(values: np.ndarray) -> np.ndarray:
    return np.square(np.nan_to_num(values, posinf=0, neginf=0)).mean(axis=0)


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Of values whose mean has been taken out."""
    return float(first @ second / (np.sqrt((first @ first) * (second @ second)) or 1))
