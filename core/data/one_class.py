"""Data of one class, from which a fault detector is made: every row is taken as normal."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from msgspec import structs

from perceptui.core.data.cells import Cells, TextCells
from perceptui.core.data.motion.detection import axes_among, names_motion
from perceptui.core.data.names import TARGET_WORDS, find_column, unique_names
from perceptui.core.data.reasons import Reason
from perceptui.core.data.screening import reason_to_ignore
from perceptui.core.data.settings import ColumnSettings, DataSettings
from perceptui.core.data.table import Table

NO_TARGET = "none"  # as the target, unless a column has that name
NORMAL = "normal"  # the class of rows that come with none
_CLOCKS = (Reason.TIME, Reason.ROW_NUMBER)
FEWEST_ROWS = 10
_BARE_MOTION = (
    "Took the columns as a motion sensor's axes, with no class. To predict one of them from the "
    "others, give --target."
)


def has_no_target(columns: Iterable[str], settings: DataSettings) -> bool:
    named = [name.casefold() for name in settings.targets]
    return named == [NO_TARGET] and NO_TARGET not in map(str.casefold, columns)


def with_one_class(table: Table, settings: DataSettings) -> tuple[Table, DataSettings]:
    """Where the target is `none`, a column of one class takes its place. Else nothing changes.

    So it is, unless a target is chosen, for a recording of nothing but a motion sensor's axes.
    A board will not be told the class, so a column of classes does not become an input.
    """
    if not has_no_target(table.names, settings):
        if not _is_bare_motion(table, settings):
            return table, settings
        table = replace(table, notes=[*table.notes, _BARE_MOTION])
    classes = [
        name
        for name in table.names
        if name == table.file_class
        or name.casefold() in TARGET_WORDS
        or (name in table.hints and table.hints[name].role == "target")
    ]
    columns = {find_column(name, table.names): own for name, own in settings.columns.items()}
    classes = [name for name in classes if columns.get(name, ColumnSettings()).role is None]
    target = next((name for name in classes if _is_one_class(table.columns[name])), None)
    others = [name for name in classes if name not in (target, table.file_class)]
    for name in others:
        columns[name] = structs.replace(columns.get(name, ColumnSettings()), role="ignore")
    notes = [f"Not using {name}: every row counts as normal, whatever it says." for name in others]
    table = replace(table, notes=[*table.notes, *notes])
    if target is None:
        own = {name: cells for name, cells in table.columns.items() if name != table.file_class}
        target = unique_names([*own, "label"])[-1]
        table = replace(table, columns=own | {target: all_of(NORMAL, table)}, file_class=target)
    return table, structs.replace(settings, targets=(target,), columns=columns)


def all_of(label: str, table: Table) -> Cells:
    """A column that has `label` in each of the table's rows."""
    return TextCells.of(np.array([label], object)).take(np.zeros(table.rows, np.intp))


def _is_bare_motion(table: Table, settings: DataSettings) -> bool:
    """With no clock, plain x, y and z may as well be a table of z = f(x, y)."""
    roles = [it.role for it in settings.columns.values()] + [it.role for it in table.hints.values()]
    if settings.targets or table.file_class or "target" in roles:
        return False
    axes = axes_among(table.names)
    if not axes or (table.times is None and not names_motion(axes)):
        return False
    return all(
        cells.numeric if name in axes else reason_to_ignore(table, name) in _CLOCKS
        for name, cells in table.columns.items()
    )


def _is_one_class(cells: Cells) -> bool:
    return cells.variety == 1 and not cells.blank.any()
