"""Which rows to hold back, so that their score is the one that new data will get.

Rows are held back in *units*, within which they may be near-copies of each other: a recording, a
stretch of a log, a subject, the rows of one value in a calibration, or some identical rows. Each
unit is dealt to a *fold*. Fold 0 is held back. Where it is small, the other folds are then held
back in turn.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from perceptui.core.data.groups import RowGroups
from perceptui.core.data.numbering import factorize
from perceptui.core.data.order import Order
from perceptui.core.data.settings import SplitChoice
from perceptui.core.errors import PerceptuiError
from perceptui.core.wording import counted

DEFAULT_HOLDBACK = 20.0  # percent
NEVER = -1  # the fold of a row that is always trained on
_FOLDS = 5
AMPLE_UNITS = 200  # held back: with fewer, the score would hang on the seed
_AMPLE_IN_A_CLASS = 5
_FEWEST_ROWS = 20  # different ones, below which a held-back score would mean nothing
# So many identical rows, and such a share of their stratum, are no copies: new data has them too.
_PLATEAU_ROWS, _PLATEAU_SHARE = 8, 0.05
_MEMORIES_IN_A_BLOCK = 3
_FEWEST_BLOCKS = 8  # of each class, in training rows

SplitKind = Literal["none", "rows", "files", "tail", "given"]


class Split(NamedTuple):
    """How the held-back rows were chosen. Code reads `kind`; `description` is only for users."""

    kind: SplitKind
    description: str
    by_subject: bool = False
    spared: str = ""  # for users too: why some rows are in no turn's score


def overruled(rows: RowGroups, choice: SplitChoice) -> RowGroups:
    """The groups as they are if the user's choice of split is the right one."""
    if choice == "auto":
        return rows
    if choice == "files" and not np.ptp(rows.recordings):
        raise PerceptuiError(
            "The split cannot be by files, since the data is one take. Choose tail or rows."
        )
    return rows._replace(
        order=Order.NONE if choice == "rows" else Order.TIME,
        sittings=rows.recordings if choice == "files" else np.zeros_like(rows.recordings),
        truth_table=False,
        levels=None,
        subjects=rows.subjects if rows.subject_name else None,
    )


def deal(
    rows: RowGroups, percent: float | None, seed: int, as_format_1: bool = False
) -> tuple[np.ndarray, Split]:
    """Each row's fold, and how they were chosen. A `percent` asks for fold 0 alone.

    `as_format_1` keeps identical rows together however many, and rounds each stratum on its own.
    """
    if percent == 0:
        return no_split(rows, "its share is set to 0%")
    if percent is None and rows.truth_table:
        return no_split(rows, "a truth table needs every row")
    if percent is None and len(rows.strata) < _FEWEST_ROWS:
        return no_split(rows, "too few rows")
    share, rotate = (percent or DEFAULT_HOLDBACK) / 100, percent is None
    random = np.random.default_rng(seed)
    if rows.levels is not None:
        folds, split = _by_level(rows, rows.levels, share, random, rotate)
    elif rows.in_time_order:
        folds, split = _by_recording(rows, share, random, rotate)
    else:
        copies = _numbered(rows.hashes) if as_format_1 else _copies(rows)
        if percent is None and copies.max() + 1 < _FEWEST_ROWS:
            return no_split(rows, "too few different rows")
        by_subject = _by_subject(rows, copies, share, random, rotate, not as_format_1)
        folds = _by_row(rows, copies, share, random, rotate) if by_subject is None else by_subject
        alike = f"those of one {rows.subject_name}" if rows.subject_name else "near-copies"
        also = "" if by_subject is None else f" and {alike}"
        description = f"{share * 100:g}% of the rows at random, copies{also} together"
        spared = _spared(rows, copies, folds, by_subject is not None)
        split = Split("rows", description, by_subject is not None, spared)
    return (folds, split) if (folds == 0).any() else no_split(rows, "too few rows")


def _spared(rows: RowGroups, copies: np.ndarray, folds: np.ndarray, by_subject: bool) -> str:
    """A clause on the rows that cannot be held back, if there are any."""
    never, causes = folds == NEVER, []
    if by_subject and rows.subjects is not None:
        owners = np.zeros(copies.max() + 1, rows.subjects.dtype)
        owners[copies] = rows.subjects
        shared = never & (np.bincount(copies, owners[copies] != rows.subjects) > 0)[copies]
        if count := int(shared.sum()):
            other = rows.subject_name or "object"
            causes.append(f"{counted(count, 'row')} with the same inputs as another {other}")
        never &= ~shared
    if (folds > 0).any() and (count := int(never.sum())):
        causes.append(
            f"{counted(count, 'row')} that {'their' if count > 1 else 'its'} class cannot spare"
        )
    return f"; never held back: {', and '.join(causes)}" if causes else ""


def no_split(rows: RowGroups, reason: str) -> tuple[np.ndarray, Split]:
    description = f"nothing held back ({reason}); scores are on training rows"
    return np.full(len(rows.strata), NEVER, np.int8), Split("none", description)


def by_clump(rows: RowGroups, clumps: np.ndarray, seed: int) -> np.ndarray | None:
    """Folds that hold back whole clumps of near-copies. None where that cannot make a fair test."""
    if clumps.max() + 1 < 2 * len(np.unique(rows.classes)):
        return None
    rows, random = rows._replace(subjects=clumps), np.random.default_rng(seed)
    return _by_subject(rows, _copies(rows), 2 * DEFAULT_HOLDBACK / 100, random, False)


def training_units(rows: RowGroups) -> np.ndarray:
    """Each row's unit, numbered from 0. A class that has only one sitting is cut into blocks."""
    if not rows.in_time_order:
        return _table_units(rows)
    return _blocks(rows, ~_has_other_sitting(rows), rows.classes, _FEWEST_BLOCKS)


def tested_units(rows: RowGroups, whole: np.ndarray) -> np.ndarray:
    """The same for held-back rows, where `whole` flags those that have all their sitting with them.

    The classes of one stretch of a log drift together, so they share its blocks.
    """
    if not rows.in_time_order:
        return _table_units(rows)
    return _blocks(rows, ~whole, rows.sittings, 1 if np.ptp(rows.sittings) else 2)


def _table_units(rows: RowGroups) -> np.ndarray:
    return _copies(rows) if rows.subjects is None else _numbered(rows.subjects)


def _blocks(rows: RowGroups, cut: np.ndarray, streams: np.ndarray, fewest: int) -> np.ndarray:
    """Sittings, but with the `cut` rows of each stream in blocks that are unlike each other."""
    units, flagged = -1 - rows.sittings.astype(np.int64), np.flatnonzero(cut)
    for members in _grouped(streams[flagged]):
        members = _in_time_order(rows, flagged[members])
        memory = (rows.memory - 1) * len(np.unique(rows.classes[members]))  # it is one class's
        count = max(int(len(members) / (1 + _MEMORIES_IN_A_BLOCK * memory)), fewest)
        units[members] = members[np.arange(len(members)) * min(count, len(members)) // len(members)]
    return _numbered(units)


def _has_other_sitting(rows: RowGroups) -> np.ndarray:
    some = np.zeros(rows.classes.max(initial=0) + 1, rows.sittings.dtype)
    some[rows.classes] = rows.sittings
    return (np.bincount(rows.classes, rows.sittings != some[rows.classes]) > 0)[rows.classes]


def _numbered(hashes: np.ndarray) -> np.ndarray:
    """Number the hashes as they first appear, so that a split does not hang on the hash."""
    return factorize(hashes)[0]


def _copies(rows: RowGroups) -> np.ndarray:
    """Equal for identical rows, but not for those of a plateau, such as a current of 0."""
    same = _numbered(rows.hashes)
    sizes = np.bincount(same)[same]
    plateau = (sizes >= _PLATEAU_ROWS) & (
        sizes >= _PLATEAU_SHARE * np.bincount(rows.strata)[rows.strata]
    )
    return _numbered(np.where(plateau, -1 - np.arange(len(same)), same)) if plateau.any() else same


def _by_subject(
    rows: RowGroups,
    copies: np.ndarray,
    share: float,
    random: np.random.Generator,
    rotate: bool,
    carry: bool = True,
) -> np.ndarray | None:
    """Deal all the rows of a subject together. None where that cannot make a fair test."""
    if rows.subjects is None:
        return None
    subjects = _numbered(rows.subjects)
    if carry:  # or with very few subjects, the one that is drawn may be too large to hold back
        share = max(share, 0.51 * np.bincount(subjects).max() / len(subjects))
    usual_size = len(subjects) / (subjects.max() + 1) if carry else 1
    folds = _by_row(rows, subjects, share, random, rotate, usual_size)
    held = np.count_nonzero(folds == 0)
    # A row that is identical to another subject's training row joins it, and gives nothing away.
    for fold in range(folds.max() + 1):
        folds[(folds == fold) & np.isin(copies, copies[folds != fold])] = NEVER
    untaught = not np.isin(rows.classes, rows.classes[folds != 0]).all()
    return folds if 2 * np.count_nonzero(folds == 0) > held and not untaught else None


def _by_row(
    rows: RowGroups,
    units: np.ndarray,
    share: float,
    random: np.random.Generator,
    rotate: bool,
    usual_size: float = 1,
) -> np.ndarray:
    """Deal whole units at random: fold 0 gets about `share` of the rows of each stratum."""
    sizes = np.bincount(units)
    strata = np.empty(len(sizes), np.int16)
    strata[units] = rows.strata
    mixed = not rows.classified or not np.array_equal(strata[units], rows.strata)
    if mixed and len(sizes) < 2 * len(np.unique(rows.strata)):
        strata[:] = 0  # too few units to take some of each kind
    folds = np.full(len(sizes), NEVER, np.int8)
    shuffled, others = random.permutation(len(sizes)), []
    owed = 0.0  # carried from class to class, so that many small classes still give their share
    for members in _grouped(strata[shuffled]):
        candidates = shuffled[members]
        owed += share * sizes[candidates].sum()
        # Every class keeps something to train on.
        count = np.count_nonzero(
            (np.cumsum(sizes[candidates]) - sizes[candidates] / 2)[:-1] <= owed
        )
        folds[candidates[:count]] = 0
        owed -= sizes[candidates[:count]].sum()
        owed = float(np.clip(owed, -usual_size / 2, usual_size / 2))
        others.append(candidates[count:])
    rare = rows.classified and any(
        np.count_nonzero(folds[strata == it] == 0) < _AMPLE_IN_A_CLASS for it in np.unique(strata)
    )
    if rotate and (rare or np.count_nonzero(folds == 0) < AMPLE_UNITS):
        rest = np.concatenate(others)
        folds[rest] = 1 + np.arange(len(rest)) % (_FOLDS - 1)
        return _sparing_lone_units(rows, folds[units])
    return folds[units]


def _sparing_lone_units(rows: RowGroups, folds: np.ndarray) -> np.ndarray:
    """No turn of the rotation may hold back all of a class."""
    totals = np.bincount(rows.classes)
    for fold in range(1, folds.max() + 1):
        held = folds == fold
        all_held = np.bincount(rows.classes[held], minlength=len(totals)) == totals
        folds[held & all_held[rows.classes]] = NEVER
    return folds


def _by_recording(
    rows: RowGroups, share: float, random: np.random.Generator, rotate: bool
) -> tuple[np.ndarray, Split]:
    """Deal whole recordings where a class has several, and else hold back the end of its one."""
    classes, recordings = rows.classes, rows.sittings
    # Recordings that hold the same classes can stand in for each other.
    # Copies of one recording count as one, and are stacked: [copy, row].
    copies: dict[bytes, list[np.ndarray]] = {}
    for members in _grouped(recordings):
        members = _in_time_order(rows, members)
        content = rows.hashes[members].tobytes() + classes[members].tobytes()
        copies.setdefault(content, []).append(members)
    alike: dict[bytes, list[np.ndarray]] = {}
    for same in copies.values():
        present = np.flatnonzero(np.bincount(classes[same[0]]))
        alike.setdefault(present.tobytes(), []).append(np.array(same))

    folds = np.full(len(classes), NEVER, np.int8)
    whole = tails = 0
    for takes in alike.values():
        if len(takes) > 1:
            count = min(max(round(share * len(takes)), 1), len(takes) - 1)
            for turn, take in enumerate(random.permutation(len(takes))):
                folds[takes[take]] = 0 if turn < count else 1 + (turn - count) % (_FOLDS - 1)
            whole += count
            continue
        tails += 1
        for members in _grouped(classes[takes[0][0]]):
            kept = _before_tail(rows.recordings[takes[0][0][members]], share)
            folds[takes[0][:, members[kept:]]] = 0
    if not rotate or whole >= AMPLE_UNITS:
        folds[folds > 0] = NEVER

    cut = len(np.unique(rows.recordings)) > len(np.unique(recordings))
    noun, tail = "sitting" if cut else "take", f"the last {share * 100:g}% of"
    if whole:
        total = sum(map(len, alike.values()))
        rest = f", and {tail} {counted(tails, 'other')}" if tails else ""
        return folds, Split("files", f"{whole} of the {total} {noun}s, whole{rest}")
    if np.ptp(recordings):
        why = ", whose files run on from one another" if cut else ""
        return folds, Split("tail", f"{tail} each {noun}{why}")
    why = ", which look to be in time order" if rows.order is Order.LIKELY else ""
    each = "each class's" if classes.any() else "the"
    return folds, Split("tail", f"{tail} {each} rows{why}")


def _by_level(
    rows: RowGroups, levels: np.ndarray, share: float, random: np.random.Generator, rotate: bool
) -> tuple[np.ndarray, Split]:
    """Deal all the rows of a value together, since a calibration is for the values in between.

    It is not for values beyond its range, so the lowest and the highest are always learned. They
    are tested on one of their takes, or else on their last rows.
    """
    values, ranks = np.unique(levels, return_inverse=True)
    between = len(values) - 2
    count = min(max(round(share * between), 1), between)
    # Evenly spread, so that no turn leaves a wider gap than it must.
    first = ((np.arange(count) + random.random()) * between / max(count, 1)).astype(int)
    turns = np.zeros(between, np.int8)
    others = np.delete(np.arange(between), first)
    turns[others] = 1 + others % (_FOLDS - 1) if rotate and count < AMPLE_UNITS else NEVER
    folds = np.concatenate([[NEVER], turns, [NEVER]]).astype(np.int8)[ranks]
    for end in (0, len(values) - 1):
        members = _in_time_order(rows, np.flatnonzero(ranks == end))
        if len(sittings := np.unique(rows.sittings[members])) > 1:
            folds[members[rows.sittings[members] == random.choice(sittings)]] = 0
        else:
            folds[members[_before_tail(rows.recordings[members], share) :]] = 0
    ends = f"{values[0]:g} and {values[-1]:g}"
    if not between:
        return folds, Split("files", f"a part of {ends}; no value between them is held back")
    held = f"{values[1 + first[0]]:g}" if count == 1 else f"{count:,} of the {len(values):,} values"
    noun = "take" if np.ptp(rows.recordings) else "row"
    return folds, Split("files", f"every {noun} of {held}, and a part of the ends, {ends}")


def _before_tail(recordings: np.ndarray, share: float) -> int:
    """How many rows to keep. The tail starts with a recording, if one starts near enough."""
    length = round(share * len(recordings))
    lengths = len(recordings) - 1 - np.flatnonzero(np.diff(recordings))
    if (near := lengths[(2 * lengths >= length) & (lengths <= 2 * length)]).size:
        length = int(near[np.abs(near - length).argmin()])
    return max(len(recordings) - length, 1)


def _in_time_order(rows: RowGroups, members: np.ndarray) -> np.ndarray:
    return members[np.argsort(rows.recordings[members], kind="stable")]


def _grouped(keys: np.ndarray) -> Iterator[np.ndarray]:
    """The positions of each key, in order; keys come as they first appear."""
    order = np.argsort(keys, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(keys) else []
    return iter(sorted(groups, key=lambda members: members[0]))
