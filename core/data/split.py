"""Which rows to hold back, so that their score is the one that new data will get."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from perceptui.core.data.groups import FEWEST_OWNERS, Population
from perceptui.core.wording import counted

DEFAULT_HOLDBACK = 20.0  # percent
_FEWEST_ROWS = 20  # different ones, below which a held-back score would mean nothing

SplitKind = Literal["none", "rows", "files", "tail", "given"]


class Split(NamedTuple):
    kind: SplitKind
    description: str


def hold_back(rows: Population, percent: float | None, seed: int) -> tuple[np.ndarray, Split]:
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
        groups = _numbered(rows.patterns)
        if percent is None and groups.max() + 1 < _FEWEST_ROWS:
            return none("too few different rows")
        by_owner = _by_owner(rows, groups, share, random)
        held = _by_row(rows, groups, share, random) if by_owner is None else by_owner
        also = "" if by_owner is None else f" and those of one {rows.owner_name}"
        split = Split(
            "rows", f"{share * 100:g}% of the rows at random, identical rows{also} together"
        )
    return (held, split) if held.any() else none("too few rows")


def _numbered(patterns: np.ndarray) -> np.ndarray:
    """Number the patterns as they first appear, so that a split does not hang on the hash."""
    import pandas as pd

    return pd.factorize(patterns)[0]


def _by_owner(
    rows: Population, groups: np.ndarray, share: float, random: np.random.Generator
) -> np.ndarray | None:
    """All the rows of some identifiers; None where these cannot make a fair test."""
    if rows.owners is None:
        return None
    owners = _numbered(rows.owners)
    sizes = np.bincount(owners)
    if len(sizes) < FEWEST_OWNERS or 3 * sizes.max() > len(owners):
        return None
    held = _by_row(rows, owners, share, random)
    # A row that is identical to another owner's training row joins it, and gives nothing away.
    unseen = held & ~np.isin(groups, groups[~held])
    untaught = rows.classified and not np.isin(rows.strata, rows.strata[~unseen]).all()
    return unseen if 2 * unseen.sum() > held.sum() and not untaught else None


def _by_row(
    rows: Population, groups: np.ndarray, share: float, random: np.random.Generator
) -> np.ndarray:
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
    rows: Population, recordings: np.ndarray, share: float, random: np.random.Generator
) -> tuple[np.ndarray, Split]:
    classes = rows.strata if rows.classified else np.zeros_like(rows.strata)
    # Recordings that hold the same classes can stand in for each other.
    # Copies of one recording count as one, and are stacked: [copy, row].
    copies: dict[bytes, list[np.ndarray]] = {}
    for members in _grouped(recordings):
        content = rows.patterns[members].tobytes() + classes[members].tobytes()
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
