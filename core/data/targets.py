"""Which column to suggest as the target, and whether its numbers are classes."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from perceptui.core.data.cells import Cells
from perceptui.core.data.limits import MAX_LABELS
from perceptui.core.data.names import CLASS_WORDS, TARGET_WORDS, position_in, words_in
from perceptui.core.data.reasons import Reason
from perceptui.core.data.restatements import Matcher
from perceptui.core.data.screening import is_serial
from perceptui.core.data.sweeps import Ramp
from perceptui.core.data.table import Table
from perceptui.core.errors import PerceptuiError

_MOST_NUMBERED_CLASSES = 20
_ANSWER_NAMES = re.compile(r"y|out(put)?|result|answer|colou?r|type|quality", re.I)
_AMOUNT_WORDS = {"price", "cost", "charges", "sales", "salary", "amount", "total", "count", "cnt"}
_AMOUNT_WORDS |= {"age", "rings", "score", "years", "days", "hours", "minutes", "quantity"}
_NEVER = (
    Reason.TIME,
    Reason.ROW_NUMBER,
    Reason.IDENTIFIER,
    Reason.CHECKSUM,
    Reason.EMPTY,
    Reason.NEARLY_EMPTY,
)


def suggest_targets(
    table: Table, free: Sequence[str], unsuitable: Mapping[str, str], ramps: Mapping[str, Ramp]
) -> tuple[dict[str, str], dict[str, str]]:
    """The targets among the `free` columns, and the columns passed over as restating one.

    Each comes with its reason.
    """
    names = _candidates(table, free, unsuitable, ramps)
    targets, copies = _by_name_or_place(table, names), []
    # A sketch prints a reading, and then the same in other units: 21.5 °C, 70.7 °F.
    while (last := names[-1:]) and targets == {last[0]: Reason.LAST_COLUMN} and len(names) > 2:
        if _is_answer(last[0]) or is_classes(last[0], table.columns[last[0]]):
            break
        matcher = Matcher(table, last[0], "number")
        if not any(name not in ramps and matcher.decides(name) for name in names[:-1]):
            break
        copies.append(names.pop())
        targets = _by_name_or_place(table, names)
    matchers = [Matcher(table, target, "number") for target in targets]
    return targets, {
        name: f"restates {it.target}" for name in copies for it in matchers if it.decides(name)
    }


def is_classes(name: str, cells: Cells) -> bool:
    """Whether a target holds classes, and not a number to predict."""
    if cells.numeric and _is_amount(name) and cells.variety > 2:
        return False
    named = position_in(name) is None and words_in(name)[-1] in CLASS_WORDS
    return (named and cells.whole and cells.variety <= MAX_LABELS) or _has_classes(cells)


def _candidates(
    table: Table, free: Sequence[str], unsuitable: Mapping[str, str], ramps: Mapping[str, Ramp]
) -> list[str]:
    """The columns that could be a target. A clock, a counter or an empty column cannot."""
    usable = [name for name in free if name not in unsuitable or name == table.file_class]
    timed = any(reason in (Reason.TIME, Reason.ROW_NUMBER) for reason in unsuitable.values())
    timed |= any(ramp.counts and ramp.looks_timed for ramp in ramps.values())

    def is_calibrated(ramp: Ramp, reading: str) -> bool:
        other = ramps.get(reading)
        # Two clocks go together closely too.
        if other is ramp or (timed and other and other.looks_timed and ramp.looks_timed):
            return False
        return ramp.is_measured_by(reading)

    clocks = {
        name: ramp.reason
        for name, ramp in ramps.items()
        if not (_is_answer(name) or name in table.hints or name == table.file_class)
        and not any(is_calibrated(ramp, other) for other in usable[:20])
    }
    reasons = {**unsuitable, **clocks}
    if len(usable) < 2:
        # In a small table, a class may look like free text, or a second one may be lacking.
        usable = [
            name
            for name in free
            if name in usable or not (reasons[name] in _NEVER or table.columns[name].numeric)
        ]
    names = [name for name in usable if name not in clocks]
    if not names and not _named_target(table, names):
        found = "; ".join(f"{name}: {reason}" for name, reason in list(reasons.items())[:6])
        raise PerceptuiError(
            f"{table.title} has no column to predict{f' ({found})' if found else ''}. "
            "Record the readings and what they mean, or choose a target with --target."
        )
    return names


def _named_target(table: Table, names: Sequence[str]) -> str | None:
    """A column that is called `label` or the like. With one class it is still the target."""
    named = [
        name
        for name in reversed(table.names)
        if name != table.file_class and name.casefold() in TARGET_WORDS
    ]
    for name in named:
        if name in names or (table.columns[name].variety == 1 and not table.file_class):
            return name
    if not table.file_class and (empty := [n for n in named if not table.columns[n].variety]):
        raise PerceptuiError(
            f"No row of {table.title} is left to use, since its column {empty[0]} is empty. "
            "Fill that in, or choose another target with --target."
        )
    return None


def _by_name_or_place(table: Table, names: Sequence[str]) -> dict[str, str]:
    hints = {name: table.hints[name] for name in names if name in table.hints}
    if hinted := {name: hint.reason for name, hint in hints.items() if hint.role == "target"}:
        return hinted
    if target := _named_target(table, names):
        return {target: Reason.TARGET_NAME}
    if table.file_class in names:
        return {str(table.file_class): Reason.CLASS_FROM_FILES}
    last = names[-1]
    first = names[1] if len(names) > 2 and is_serial(table, names[0]) else names[0]
    named = [name for name in names if words_in(name)[-1] in TARGET_WORDS]
    if named and not _ANSWER_NAMES.fullmatch(last):
        return {named[-1]: Reason.TARGET_NAME}
    if not _is_answer(last) and not _has_classes(table.columns[last]):
        # Wholly numbered classes in front are the custom of files with no header.
        cells = table.columns[first]
        if _has_classes(cells) and not (cells.numeric and table.has_header):
            return {first: Reason.FIRST_COLUMN}
    return {last: Reason.LAST_COLUMN}


def _is_amount(name: str) -> bool:
    return words_in(name)[-1] in _AMOUNT_WORDS


def _is_answer(name: str) -> bool:
    """Whether a name says that its column is what was to be found."""
    if _ANSWER_NAMES.fullmatch(name):
        return True
    return words_in(name)[-1] in TARGET_WORDS | _AMOUNT_WORDS


def _has_classes(cells: Cells) -> bool:
    if not cells.numeric:
        return True
    if set(cells.distinct[:3]) == {0, 1}:
        return True
    few = 1 < cells.variety <= min(_MOST_NUMBERED_CLASSES, len(cells) // 3)
    if not (few and cells.whole and np.ptp(cells.distinct) <= 2 * _MOST_NUMBERED_CLASSES):
        return False
    if cells.variety <= 10:
        return True
    # So many classes are numbered from 0 or 1 and of like sizes; an amount thins out at its ends.
    counts = np.unique(cells.numbers, return_counts=True)[1][: cells.variety]
    return bool(cells.distinct[0] in (0, 1) and 5 * counts.min() >= counts.max())
