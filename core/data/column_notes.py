"""What to tell the user about the guesses that were made for each column."""

from collections.abc import Iterator, Sequence

import numpy as np

from perceptui.core.data.cells import Cells, TextCells
from perceptui.core.data.encoder import Encoder, NumberColumn
from perceptui.core.data.matching import words_as_missing
from perceptui.core.data.motion.detection import axes_among
from perceptui.core.data.outliers import find_outliers, means_missing
from perceptui.core.data.reasons import Reason
from perceptui.core.data.restatements import Matcher, is_cut_from
from perceptui.core.data.roles import ColumnRole, leave_out
from perceptui.core.data.settings import Kind, column_option
from perceptui.core.data.table import Table
from perceptui.core.wording import counted, listing

_MOST_VALUE_NOTES = 8
_TOLD_ELSEWHERE = (Reason.CHOSEN, Reason.BLANKS_LEAK)  # by the user, and by a caution
_FEWEST_LEVELS = 200  # that a float32 must leave of a column's range


def target_notes(roles: Sequence[ColumnRole], encoder: Encoder) -> list[str]:
    if encoder.detects:
        return [
            f"Every row is of one class, {encoder.labels[0]}, so this makes a fault detector: it "
            "answers unknown to readings unlike these. To tell classes apart, add another's rows."
        ]
    by_name = {column.name: column for column in roles}
    notes, axes = [], axes_among(list(by_name))
    for target in encoder.targets[:5]:
        task = "a number to predict"
        if not isinstance(target, NumberColumn):
            task = f"{len(target.labels):,} classes ({listing(target.labels, 6)})"
        role = by_name[target.name]
        why = "" if role.reason is Reason.CHOSEN else f" ({role.reason})"
        notes.append(f"The target is {target.name}{why}: {task}.")
        if role.reason is Reason.LAST_COLUMN and axes and isinstance(target, NumberColumn):
            notes[-1] += " If these are normal readings, --target none makes a fault detector."
    return notes


def ignored_notes(roles: Sequence[ColumnRole]) -> list[str]:
    """The columns that we left out, with one note for each reason."""
    ignored: dict[str, list[str]] = {}
    for column in roles:
        if column.role == "ignore" and column.reason not in _TOLD_ELSEWHERE:
            ignored.setdefault(column.reason, []).append(column.name)
    return [f"Not using {listing(names, 6)}: {why}." for why, names in ignored.items()]


def value_notes(table: Table, encoder: Encoder) -> list[str]:
    """Notes on the words and the far values among numbers."""
    notes: list[str] = []
    for column in encoder.inputs + encoder.targets:
        if isinstance(column, NumberColumn):
            notes += _value_notes(table, column, column in encoder.targets)
    if len(notes) <= _MOST_VALUE_NOTES:
        return notes
    shown = _MOST_VALUE_NOTES - 1
    return [*notes[:shown], f"{len(notes) - shown:,} more notes like these."]


def _value_notes(table: Table, column: NumberColumn, is_target: bool) -> Iterator[str]:
    name, cells = column.name, table.columns[column.name]

    def told(codes: Sequence[float]) -> tuple[str, str]:
        rows = counted(np.isin(cells.numbers, codes).sum(), "row")
        return listing([f"{code:.10g}" for code in codes]), f"in {name} ({rows})"

    if isinstance(cells, TextCells) and cells.amounts.converted:
        yield f"Converted {listing(cells.amounts.converted)} to {cells.amounts.unit} in {name}."
    yield from words_as_missing(table, name)
    apart = special_values(column, cells)
    if missing := [code for code in column.missing_codes if code not in apart]:
        codes, where = told(missing)
        if column.flag_codes:
            yield f"Read {codes} as missing {where}; {_own_input(missing)}, in case it is real."
        else:
            yield (
                f"Read {codes} as missing {where}; if that is a real value, "
                "empty the column's missing_codes."
            )
    if apart:
        codes, where = told(apart)
        yield f"Kept {codes} apart from the other values {where}: {_own_input(apart)}."
    if is_target:
        known = np.sort(cells.numbers[~np.isnan(cells.numbers)])
        if kept := [c for c in find_outliers(known).codes if c not in column.missing_codes]:
            codes, where = told(kept)
            yield (
                f"Kept {codes} as real {where}, though far from its other values; if that means "
                "no reading, put it in the column's missing_codes."
            )


def _own_input(codes: Sequence[float]) -> str:
    return f"{'each' if codes[1:] else 'it'} has an input of its own"


def special_values(column: NumberColumn, cells: Cells) -> list[float]:
    """A column's codes that nothing marks as missing values, such as the keys of a keypad."""
    return [code for code in column.flagged_codes if not means_missing(code, cells.distinct)]


def giveaways(table: Table, roles: Sequence[ColumnRole]) -> dict[str, str]:
    """Inputs that may make the score too good, with a caution for the first of each kind."""
    targets = listing([column.name for column in roles if column.role == "target"], 3)
    notes = {}
    if names := deciding_columns(table, roles):
        notes[names[0]] = (
            f"One column decides {targets} by itself: {' or '.join(names[:3])}. If the board "
            f"will not measure that, {leave_out(names[0])}."
        )
    if names := _cut_with_target(table, roles, "label"):
        notes[names[0]] = (
            f"One column gives away the range of {targets}: {' or '.join(names[:3])}. If it was "
            f"worked out from {targets}, {leave_out(names[0])}."
        )
    if names := [column.name for column in roles if column.reason is Reason.BLANKS_TELL]:
        notes[names[0]] = (
            f"Kept {_telling_blanks(table, roles, names)}. That is fair if the board will miss "
            f"the same readings; if not, {leave_out(names[0])}."
        )
    return notes


def _telling_blanks(table: Table, roles: Sequence[ColumnRole], names: Sequence[str]) -> str:
    """The columns, and the rule that the first one's blanks follow."""
    matchers = (Matcher(table, it.name, it.kind) for it in roles if it.role == "target")
    # There may be none, where takes were relabelled after the roles were given.
    found = next(filter(None, (matcher.blanks(names[0]) for matcher in matchers)), None)
    rule = f": {names[0] if names[1:] else 'it'} {found.rule}" if found else ""
    return f"{listing(names, 3)}, whose blanks give the answer away{rule}"


def cautions(table: Table, roles: Sequence[ColumnRole]) -> list[str]:
    """What else a reader of the score should know about the columns behind it."""

    def named(reason: Reason) -> list[str]:
        return [column.name for column in roles if column.reason is reason]

    notes = []
    if names := named(Reason.BLANKS_LEAK):
        notes.append(
            f"Left out {_telling_blanks(table, roles, names)}. If the board will measure it, and "
            f"miss the same readings, use it: {column_option(names[0], 'role', 'input')}, or d in "
            "the Data tab."
        )
    if names := named(Reason.SWEPT):
        notes.append(
            f"Took {listing(names, 3)} to be swept, and so an input. If it is only a clock or a "
            f"counter, the score means little, so {leave_out(names[0])}."
        )
    if names := named(Reason.ONLY_INPUT):
        notes.append(
            f"The only input, {names[0]}, keeps step with the rows. If it is a clock or a counter, "
            "the score says nothing about another take."
        )
    if names := named(Reason.ONLY_DRIFT):
        notes.append(
            f"Every input ({listing(names, 3)}) drifts on from one class into the next, so the "
            "score may show only when each was recorded. Record the classes again in another order."
        )
    for name in blurred_columns(table, roles)[:3]:
        values = table.columns[name].distinct
        notes.append(
            f"The values of {name} differ only past the seven digits that a float32 keeps, here "
            f"and on a board: subtract {values[len(values) // 2]:.15g} from them, in the data and "
            "in the sketch."
        )
    return notes


def deciding_columns(table: Table, roles: Sequence[ColumnRole]) -> list[str]:
    """The inputs from which the target can be read: by a lookup, a straight line or a threshold."""
    found = [column.name for column in roles if column.reason is Reason.DECIDES]
    found += _cut_with_target(table, roles, "number")
    return [name for name in found if not _is_measured(table, name, roles)]


def _is_measured(table: Table, name: str, roles: Sequence[ColumnRole]) -> bool:
    """Whether it flickers in a timed recording while the class stays, as only a sensor does."""
    cells, target = table.columns[name], next(it for it in roles if it.role == "target")
    if table.times is None or not cells.numeric or target.kind != "label":
        return False
    same_class = np.diff(table.columns[target.name].labels.codes) == 0
    moves = np.abs(np.diff(cells.numbers)) > 0
    return bool(same_class.mean() > 0.9 and np.sum(moves & same_class) > 2 * cells.variety)


def _cut_with_target(table: Table, roles: Sequence[ColumnRole], kind: Kind) -> list[str]:
    """The inputs of one kind that pair with a target of the other, as pass or fail with a mark."""
    inputs = [column for column in roles if column.role == "input"]
    targets = [column for column in roles if column.role == "target"]
    if not inputs[1:] or any(target.kind == kind for target in targets):
        return []

    def cut(own: Cells, target: Cells) -> bool:
        return is_cut_from(own, target) if kind == "label" else is_cut_from(target, own)

    return [
        it.name
        for it in inputs
        if (it.kind, it.reason) == (kind, Reason.NONE)
        and all(cut(table.columns[it.name], table.columns[target.name]) for target in targets)
    ]


def blurred_columns(table: Table, roles: Sequence[ColumnRole]) -> list[str]:
    """The number columns in use whose differences lie in digits that a float32 drops."""

    def middle(values: np.ndarray) -> np.ndarray:
        """So that a 0 or a glitch does not hide it."""
        return values[len(values) // 10 : len(values) - len(values) // 10]

    def spread_out(values: np.ndarray) -> bool:
        low, high = values[[0, -1]].tolist() if len(values) else (0, 0)
        return bool(high - low >= _FEWEST_LEVELS * np.spacing(np.float32(max(-low, high))))

    def blurred(cells: Cells) -> bool:
        if cells.compact.dtype == np.float32:
            return False
        if len(cells.glimpse) >= 50 and spread_out(middle(cells.glimpse)):
            return False
        values = middle(cells.distinct)
        return not spread_out(values) and bool((np.diff(values.astype(np.float32)) == 0).any())

    return [
        name
        for name, role, kind, _ in roles
        if role != "ignore" and kind == "number" and blurred(table.columns[name])
    ]
