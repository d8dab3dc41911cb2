"""What each column is for: the target, an input, or nothing; and why."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from perceptui.core.data.cells import Cells, TextCells
from perceptui.core.data.drift import drifting_inputs
from perceptui.core.data.limits import MAX_LABELS
from perceptui.core.data.names import find_column, position_in
from perceptui.core.data.reasons import Reason
from perceptui.core.data.restatements import Matcher
from perceptui.core.data.screening import reason_to_ignore, runs_in_order, unnamed_identifier
from perceptui.core.data.settings import ColumnSettings, DataSettings, Kind, Role, column_option
from perceptui.core.data.subjects import names_people, names_subjects
from perceptui.core.data.sweeps import find_ramp
from perceptui.core.data.table import Table
from perceptui.core.data.targets import is_classes, suggest_targets
from perceptui.core.errors import PerceptuiError
from perceptui.core.wording import as_typed, counted, listing

_CLOCKS = (Reason.TIME, Reason.ROW_NUMBER)
_INPUT_NAME = re.compile(r"(x|in|input)[0-9]*", re.I)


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


def leave_out(name: str) -> str:
    """How to, in the workbench and in a command."""
    return f"drop it with d in the Data tab, or with --ignore {as_typed(name)}"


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
    ramps = {n: ramp for n in free if n not in unsuitable and (ramp := find_ramp(table, n))}
    if not targets:
        targets, restated = suggest_targets(table, free, unsuitable, ramps)
        unsuitable |= restated

    kinds = {
        name: kind_of(name, cells, chosen[name], name in targets)
        for name, cells in table.columns.items()
    }
    one_class = _is_one_class(table, targets, chosen)
    if one_class:
        kinds |= dict.fromkeys(targets, "label")
        # A reading that never moves in normal running tells of a fault when it does.
        steady = [n for n, why in unsuitable.items() if why is Reason.CONSTANT]
        unsuitable = {
            n: why for n, why in unsuitable.items() if n not in steady or kinds[n] == "label"
        }
    answers = {name: kinds[name] for name in targets}
    matchers = [] if one_class else [Matcher(table, *answer) for answer in answers.items()]
    others = [name for name in table.names if name not in targets and name not in ignored]
    inputs = [name for name in others if name not in unsuitable]
    remarks: dict[str, str] = {name: Reason.CHOSEN for name in inputs if chosen[name].role}
    for name in inputs:
        if name in remarks:
            continue
        at_an_end = name in inputs[:3] or name in inputs[-3:]
        if names_people(table, name) or (
            at_an_end and names_subjects(table, name, answers, inputs, name in ramps)
        ):
            unsuitable[name] = Reason.SUBJECT
            continue
        if name in ramps:
            if not one_class and ramps[name].is_swept(answers, inputs):
                remarks[name] = Reason.SWEPT
            else:
                unsuitable[name] = ramps[name].reason
                continue
        if match := next((it for it in matchers if it.restates(name)), None):
            unsuitable[name] = f"restates {match.target}"
        elif name in ramps:
            continue
        elif reason := unnamed_identifier(table, name, answers):
            unsuitable[name] = reason
        elif inputs[1:] and (found := [it for each in matchers if (it := each.blanks(name))]):
            leaks = any(it.leak for it in found)
            remarks[name] = Reason.BLANKS_LEAK if leaks else Reason.BLANKS_TELL
        elif inputs[1:] and matchers and all(matcher.decides(name) for matcher in matchers):
            remarks[name] = Reason.DECIDES
    inputs = [name for name in inputs if name not in unsuitable]
    leaking = [name for name in inputs if remarks.get(name) is Reason.BLANKS_LEAK]
    if len(leaking) < len(inputs):
        unsuitable |= dict.fromkeys(leaking, Reason.BLANKS_LEAK)
        inputs = [name for name in inputs if name not in unsuitable]
    else:  # with nothing else to learn from, they are what was measured
        remarks |= dict.fromkeys(leaking, Reason.BLANKS_TELL)
    drifting = [name for name in drifting_inputs(table, inputs, answers) if name not in remarks]
    if len(drifting) < len(inputs):
        unsuitable |= dict.fromkeys(drifting, Reason.DRIFTS)
    else:
        remarks |= dict.fromkeys(drifting, Reason.ONLY_DRIFT)
    if all(name in unsuitable for name in others):
        for name in others:
            if _usable_as_last_resort(table, name, unsuitable[name], answers, not others[1:]):
                in_step = unsuitable.pop(name) in _CLOCKS
                remarks[name] = Reason.ONLY_INPUT if in_step else Reason.NONE
    ignored |= unsuitable

    def role(name: str) -> ColumnRole:
        if name in targets:
            return ColumnRole(name, "target", kinds[name], targets[name])
        if name in ignored:
            return ColumnRole(name, "ignore", kinds[name], ignored[name])
        return ColumnRole(name, "input", kinds[name], remarks.get(name, Reason.NONE))

    roles = tuple(map(role, table.names))
    _check_units(table, roles, chosen)
    _check(table, roles)
    return roles


def _is_one_class(
    table: Table, targets: Mapping[str, str], chosen: Mapping[str, ColumnSettings]
) -> bool:
    """Whether there is one target, and it is the same in every row: even 0 is then a class."""
    name, *others = targets
    as_number = chosen[name].kind == "number" or chosen[name].scaling or chosen[name].range
    return table.columns[name].variety == 1 and table.rows > 1 and not (others or as_number)


def _usable_as_last_resort(
    table: Table, name: str, reason: str, targets: Mapping[str, Kind], alone: bool
) -> bool:
    """With nothing else to learn from, a copy is an input, and a counter is the x of y = f(x)."""
    cells = table.columns[name]
    if cells.variety < 2 or name == table.file_class:
        return False
    if reason in _CLOCKS:
        if not (alone and cells.numeric):
            return False
        if "label" not in targets.values() or _INPUT_NAME.fullmatch(name):
            return True
        # Any clock tells apart classes that were recorded in turn.
        ramp = None if reason_to_ignore(table, name) else find_ramp(table, name)
        return ramp is not None and not ramp.looks_timed and position_in(name) is None
    if reason is Reason.IDENTIFIER and (runs_in_order(table, name) or not alone):
        return False
    return cells.numeric or 2 * cells.variety <= table.rows or table.rows < 10


def kind_of(name: str, cells: Cells, chosen: ColumnSettings, is_target: bool) -> Kind:
    if chosen.kind:
        return chosen.kind
    if not cells.numeric or chosen.labels:
        return "label"
    if not is_target or chosen.scaling or chosen.range:
        return "number"
    return "label" if is_classes(name, cells) else "number"


def _check_units(
    table: Table, roles: Sequence[ColumnRole], chosen: dict[str, ColumnSettings]
) -> None:
    for name, role, kind, _ in roles:
        cells = table.columns[name]
        if role == "ignore" or (kind == "label" and chosen[name].kind):
            continue
        if isinstance(cells, TextCells) and cells.numeric and (units := cells.amounts.clashing):
            raise PerceptuiError(
                f"Column '{name}' of {table.title} has values in {listing(units)}, which do not "
                f"convert to one unit. Write them all in one, or {leave_out(name)}."
            )


def _check(table: Table, roles: Sequence[ColumnRole]) -> None:
    for name, role, kind, _ in roles:
        cells = table.columns[name]
        if role == "ignore":
            continue
        if kind == "number" and not (len(cells.glimpse) or len(cells.distinct)):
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
        targets = [c.name for c in roles if c.role == "target"]
        timed = [c.name for c in roles if c.reason in _CLOCKS and c.kind == "number"]
        overrule = (
            f" If a sensor or a setting gives {timed[0]}, use it with "
            f"{column_option(timed[0], 'role', 'input')}, or d in the Data tab."
            if timed
            else ""
        )
        raise PerceptuiError(
            f"{table.title} has no column to learn from {cause}. That leaves only "
            f"{listing(targets, 3)}, and a network needs inputs as well as a target; "
            f"for one file per class, open the files together, and for a fault detector give "
            f"--target none.{overrule}"
        )
