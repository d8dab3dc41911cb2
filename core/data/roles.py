"""What each column is for: the target, an input, or nothing; and why."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from perceptui.core.data.cells import Cells
from perceptui.core.data.limits import MAX_LABELS
from perceptui.core.data.names import CLASS_WORDS, TARGET_WORDS, find_column, position_in, words_in
from perceptui.core.data.reasons import Reason
from perceptui.core.data.screening import (
    is_serial,
    reason_to_ignore,
    restated_target,
    unnamed_identifier,
)
from perceptui.core.data.settings import ColumnSettings, DataSettings, Kind, Role
from perceptui.core.data.table import Table
from perceptui.core.errors import PerceptuiError
from perceptui.core.wording import counted

_MOST_NUMBERED_CLASSES = 20
_ANSWER_NAMES = re.compile(r"y|out(put)?|result|answer|colou?r|type|quality", re.I)
_AMOUNT_WORDS = {"price", "cost", "charges", "sales", "salary", "amount", "total", "count", "cnt"}
_AMOUNT_WORDS |= {"age", "rings", "score", "years", "days", "hours", "minutes", "quantity"}


class ColumnRole(NamedTuple):
    """What one column is used for, whether it is read as numbers or as labels, and why."""

    name: str
    role: Role
    kind: Kind
    reason: Reason | str  # plain text where it names a column or a file format


def column_settings(table: Table, settings: DataSettings) -> dict[str, ColumnSettings]:
    """The user's choices for every column, under the table's own names."""
    given = {find_column(name, table.names): own for name, own in settings.columns.items()}
    return dict.fromkeys(table.names, ColumnSettings()) | given


def assign_roles(table: Table, settings: DataSettings) -> tuple[ColumnRole, ...]:
    """A role for every column: the user's choice, else the format's hint, else our guess."""
    chosen = column_settings(table, settings)
    targets: dict[str, str] = {
        find_column(name, table.names): Reason.CHOSEN for name in settings.targets
    } or {name: Reason.CHOSEN for name, own in chosen.items() if own.role == "target"}
    ignored: dict[str, str] = {
        name: Reason.CHOSEN for name, own in chosen.items() if own.role == "ignore"
    }
    free = [name for name, own in chosen.items() if own.role in (None, "target")]
    free = [name for name in free if name not in targets]
    unsuitable = {name: reason for name in free if (reason := reason_to_ignore(table, name))}
    if not targets:
        usable = [name for name in free if name not in unsuitable or name == table.file_class]
        targets = _suggest_targets(table, usable if len(usable) > 1 else free)

    kinds = {
        name: _kind(name, cells, chosen[name], name in targets)
        for name, cells in table.columns.items()
    }
    answers = {name: kinds[name] for name in targets}
    for name in free:
        if name in targets or name in unsuitable:
            continue
        if target := restated_target(table, name, answers):
            unsuitable[name] = f"restates {target}"
        elif reason := unnamed_identifier(table, name, answers):
            unsuitable[name] = reason
    others = [name for name in table.names if name not in targets and name not in ignored]
    if all(name in unsuitable for name in others):
        # With nothing else to learn from, a counter is the x of y = f(x), and a copy is an input.
        unsuitable = {
            n: why for n, why in unsuitable.items() if not _usable_as_last_resort(table, n)
        }
    ignored |= unsuitable

    def role(name: str) -> ColumnRole:
        if name in targets:
            return ColumnRole(name, "target", kinds[name], targets[name])
        if name in ignored:
            return ColumnRole(name, "ignore", kinds[name], ignored[name])
        return ColumnRole(
            name, "input", kinds[name], Reason.CHOSEN if chosen[name].role else Reason.NONE
        )

    roles = tuple(map(role, table.names))
    _check(table, roles)
    return roles


def _usable_as_last_resort(table: Table, name: str) -> bool:
    cells = table.columns[name]
    plain = cells.numeric or 2 * cells.variety <= table.rows or table.rows < 10
    return plain and cells.variety > 1 and name != table.file_class


def _suggest_targets(table: Table, names: Sequence[str]) -> dict[str, str]:
    if not names:
        raise PerceptuiError("No column is left to be the target. Choose one with --target.")
    hints = {name: table.hints[name] for name in names if name in table.hints}
    if hinted := {name: hint.reason for name, hint in hints.items() if hint.role == "target"}:
        return hinted
    # A class column with one label or none is still the target, and the user is told what it lacks.
    for name in reversed(table.names):
        usable = name in names or (table.columns[name].variety <= 1 and not table.file_class)
        if usable and name != table.file_class and name.casefold() in TARGET_WORDS:
            return {name: Reason.TARGET_NAME}
    if table.file_class in names:
        return {str(table.file_class): Reason.CLASS_FROM_FILES}
    last = names[-1]
    first = names[1] if len(names) > 2 and is_serial(table, names[0]) else names[0]
    named = [name for name in names if words_in(name)[-1] in TARGET_WORDS]
    if named and not _ANSWER_NAMES.fullmatch(last):
        return {named[-1]: Reason.TARGET_NAME}
    answers = _ANSWER_NAMES.fullmatch(last) or _is_amount(last)
    if not answers and not _has_classes(table.columns[last]):
        # Wholly numbered classes in front are the custom of files with no header.
        cells = table.columns[first]
        if _has_classes(cells) and not (cells.numeric and table.has_header):
            return {first: Reason.FIRST_COLUMN}
    return {last: Reason.LAST_COLUMN}


def _is_amount(name: str) -> bool:
    return words_in(name)[-1] in _AMOUNT_WORDS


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


def _kind(name: str, cells: Cells, chosen: ColumnSettings, is_target: bool) -> Kind:
    if chosen.kind:
        return chosen.kind
    if not cells.numeric or chosen.labels:
        return "label"
    if not is_target or chosen.scaling or chosen.range:
        return "number"
    if _is_amount(name) and cells.variety > 2:
        return "number"
    named = position_in(name) is None and words_in(name)[-1] in CLASS_WORDS
    numbered = named and cells.whole and cells.variety <= MAX_LABELS
    return "label" if numbered or _has_classes(cells) else "number"


def _check(table: Table, roles: Sequence[ColumnRole]) -> None:
    for name, role, kind, _ in roles:
        cells = table.columns[name]
        if role == "ignore":
            continue
        if kind == "number" and not len(cells.distinct):
            raise PerceptuiError(
                f"Column '{name}' holds no numbers. Leave it out or choose another."
            )
        if kind == "label" and cells.variety > MAX_LABELS:
            raise PerceptuiError(
                f"Column '{name}' has {counted(cells.variety, 'label')}; the limit is "
                f"{MAX_LABELS:,}. Leave it out, or choose another target with --target."
            )
    if not any(column.role == "input" for column in roles):
        reasons = "; ".join(f"{c.name}: {c.reason}" for c in roles[:6] if c.role == "ignore")
        cause = f"({reasons})" if reasons else "besides the target"
        raise PerceptuiError(
            f"{table.title} has no column to learn from {cause}. It needs inputs and a target; "
            "for one file per class, open the files together."
        )
