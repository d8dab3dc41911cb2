"""Which rows to hold back, so that their score is the one that new data will get."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from perceptui.core.data.groups import FEWEST_SUBJECTS, RowGroups
from perceptui.core.wording import counted

DEFAULT_HOLDBACK = 20.0  # percent
_FEWEST_ROWS = 20  # different ones, below which a held-back score would mean nothing

SplitKind = Literal["none", "rows", "files", "tail", "given"]


class Split(NamedTuple):
    """How the held-back rows were chosen. Code reads `kind`; `description` is only for users."""

    kind: SplitKind
    description: str


def hold_back(rows: RowGroups, percent: float | None, seed: int) -> tuple[np.ndarray, Split]:
    """A flag for each held-back row, and how they were chosen."""
    nothing = np.zeros(len(rows.strata), bool)

    def none(reason: str) -> tuple[np.ndarray, Split]:
        return nothing, Split("none", f"nothing held back ({reason}); scores are on training rows")

    if percent == 0:
        return none("as you asked")
    if percent is None and rows.truth_table:
        return none("a truth table needs every row")
    if percent is None and len(nothing) < _FEWEST_ROWS:
        return none("too few rows")
    share = (percent or DEFAULT_HOLDBACK) / 100
    random = np.random.default_rng(seed)
    if rows.recordings is not None:
        held, split = _by_recording(rows, rows.recordings, share, random)
    else:
        groups = _numbered(rows.hashes)
        if percent is None and groups.max() + 1 < _FEWEST_ROWS:
            return none("too few different rows")
        by_subject = _by_subject(rows, groups, share, random)
        held = _by_row(rows, groups, share, random) if by_subject is None else by_subject
        also = "" if by_subject is None else f" and those of one {rows.subject_name}"
        split = Split(
            "rows", f"{share * 100:g}% of the rows at random, identical rows{also} together"
        )
    return (held, split) if held.any() else none("too few rows")


def units_of(rows: RowGroups) -> np.ndarray:
    """Each row's recording; a block of it where its class has no other; else its identical rows."""
    if rows.recordings is None:
        return _numbered(rows.hashes if rows.subjects is None else rows.subjects)
    units = rows.recordings.astype(np.int64) * 10
    for members in _grouped(rows.strata if rows.classified else np.zeros_like(rows.strata)):
        if not np.ptp(units[members]):
            units[members] += np.arange(len(members)) * 10 // len(members)
    return _numbered(units)


def _numbered(hashes: np.ndarray) -> np.ndarray:
    """Number the hashes as they first appear, so that a split does not hang on the hash."""
    import pandas as pd

    return pd.factorize(hashes)[0]


def _by_subject(
    rows: RowGroups, groups: np.ndarray, share: float, random: np.random.Generator
) -> np.ndarray | None:
    """Hold back all the rows of some subjects. None where that cannot make a fair test."""
    if rows.subjects is None:
        return None
    subjects = _numbered(rows.subjects)
    sizes = np.bincount(subjects)
    if len(sizes) < FEWEST_SUBJECTS or 3 * sizes.max() > len(subjects):
        return None
    held = _by_row(rows, subjects, share, random)
    # A row that is identical to another subject's training row joins it, and gives nothing away.
    unseen = held & ~np.isin(groups, groups[~held])
    untaught = rows.classified and not np.isin(rows.strata, rows.strata[~unseen]).all()
    return unseen if 2 * unseen.sum() > held.sum() and not untaught else None


def _by_row(
    rows: RowGroups, groups: np.ndarray, share: float, random: np.random.Generator
) -> np.ndarray:
    """Hold back whole groups at random: about `share` of the rows of each stratum."""
    sizes = np.bincount(groups)
    strata = np.empty(len(sizes), np.int16)
    strata[groups] = rows.strata
    mixed = not rows.classified or not np.array_equal(strata[groups], rows.strata)
    if mixed and len(sizes) < 2 * len(np.unique(rows.strata)):
        strata[:] = 0  # too few groups to take some of each kind
    held = np.zeros(len(sizes), bool)
    shuffled = random.permutation(len(sizes))
    owed = 0.0  # carried from class to class, so that many small classes still give their share
    for members in _grouped(strata[shuffled]):
        candidates = shuffled[members]
        owed += share * sizes[candidates].sum()
        candidates = candidates[:-1]  # every class keeps something to train on
        taken = candidates[np.cumsum(sizes[candidates]) - sizes[candidates] / 2 <= owed]
        held[taken] = True
        owed = float(np.clip(owed - sizes[taken].sum(), -0.5, 0.5))
    return held[groups]


def _by_recording(
    rows: RowGroups, recordings: np.ndarray, share: float, random: np.random.Generator
) -> tuple[np.ndarray, Split]:
    """Hold back whole recordings where a class has several, and else the end of its only one."""
    classes = rows.strata if rows.classified else np.zeros_like(rows.strata)
    # Recordings that hold the same classes can stand in for each other.
    # Copies of one recording count as one, and are stacked: [copy, row].
    copies: dict[bytes, list[np.ndarray]] = {}
    for members in _grouped(recordings):
        content = rows.hashes[members].tobytes() + classes[members].tobytes()
        copies.setdefault(content, []).append(members)
    alike: dict[bytes, list[np.ndarray]] = {}
    for same in copies.values():
        present = np.flatnonzero(np.bincount(classes[same[0]]))
        alike.setdefault(present.tobytes(), []).append(np.array(same))

    held = np.zeros(len(classes), bool)
    whole = tails = 0
    for takes in alike.values():
        if len(takes) > 1:
            count = min(max(round(share * len(takes)), 1), len(takes) - 1)
            for take in random.permutation(len(takes))[:count]:
                held[takes[take]] = True
            whole += count
            continue
        tails += 1
        for members in _grouped(classes[takes[0][0]]):
            kept = max(len(members) - round(share * len(members)), 1)
            held[takes[0][:, members[kept:]]] = True

    tail = f"the last {share * 100:g}% of"
    if not whole:
        return held, Split("tail", f"{tail} each recording")
    total = sum(map(len, alike.values()))
    rest = f", and {tail} {counted(tails, 'other')}" if tails else ""
    return held, Split("files", f"{whole} of the {total} recordings, whole{rest}")


def _grouped(keys: np.ndarray) -> Iterator[np.ndarray]:
    """The positions of each key, in order; keys come as they first appear."""
    order = np.argsort(keys, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)
    return iter(sorted(groups, key=lambda members: members[0]))
