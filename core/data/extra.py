"""Rows from outside the sources: a test file, and corrections."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from perceptui.core.data.groups import row_hashes
from perceptui.core.data.matching import source_columns
from perceptui.core.data.names import match_names
from perceptui.core.data.one_class import all_of
from perceptui.core.data.reading.files import read_table, with_file_class
from perceptui.core.data.roles import ColumnRole
from perceptui.core.data.table import Table
from perceptui.core.errors import PerceptuiError
from perceptui.core.files import real_path

_FEWEST_ROWS = 20  # a truth table needs every row, and a test of it can only repeat them


def read_more(
    path: str,
    table: Table,
    used: Sequence[ColumnRole],
    header: bool | None = None,
    takes: bool = True,
    subject: str = "",
) -> Table:
    """Read a test file or a file of corrections, and give its columns the main table's names.

    It keeps the `used` ones, and the one that names each row's `subject` if it has that.
    """
    extra = read_table([Path(path)], header=header, takes=takes)
    names = [column.name for column in used]
    targets = [column.name for column in used if column.role == "target"]
    if not extra.has_header:
        theirs, own = source_columns(extra), source_columns(table)
        ours = own if len(own) == len(theirs) else [name for name in own if name in names]
        if len(ours) == len(theirs):
            columns = {n: c for n, c in extra.columns.items() if n not in theirs}
            columns |= {new: extra.columns[name] for name, new in zip(theirs, ours, strict=True)}
            extra = replace(extra, columns=columns, has_header=True)
    if len(targets) == 1 and match_names(targets, extra.names) == [None]:
        # A capture calls its class `label`, and a recording may have it in its name.
        classes = table.columns[targets[0]]
        if table.file_class and "label" not in extra.columns and classes.variety > 1:
            extra = with_file_class(extra)
        elif "label" not in extra.columns and classes.variety == 1:  # normal rows, for a detector
            normal = all_of(classes.texts(np.flatnonzero(~classes.blank)[:1])[0], extra)
            extra = replace(extra, columns=extra.columns | {"label": normal})
        if "label" in extra.columns:
            renamed = {targets[0] if n == "label" else n: c for n, c in extra.columns.items()}
            extra = replace(extra, columns=renamed, file_class=targets[0])
    inputs = [name for name in names if name not in targets]
    found = zip(inputs + targets, extra.locate(inputs) + extra.locate(targets), strict=True)
    columns = {name: extra.columns[theirs] for name, theirs in found}
    if subject and (theirs_too := match_names([subject], extra.names)[0]) is not None:
        columns[subject] = extra.columns[theirs_too]
    return replace(extra, columns=columns, notes=[f"{extra.title}: {n}" for n in extra.notes])


def read_corrections(
    paths: Sequence[str], table: Table, used: Sequence[ColumnRole]
) -> tuple[list[Table], list[str]]:
    """Those that fit the data, and a note on each other one.

    A correction comes with its data for good, so one from other columns must not bar the way.
    """
    fitting, notes = [], []
    for path in paths:
        try:
            fitting.append(read_more(path, table, used))
        except PerceptuiError as error:
            if not Path(path).is_file():
                raise
            notes.append(f"Left out the correction {Path(path).name}. {error}")
    return fitting, notes


def kept_apart(
    table: Table, used: Sequence[ColumnRole], own: np.ndarray, tested: np.ndarray
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The rows to train on and to test on, with none on both sides, and a note if some were.

    A test file may lie in a source folder, or have been copied from a source. But a coarse sensor
    gives the same row in two files by chance, about as often as it does twice in one.
    """
    files = np.array([str(real_path(path)) for path in table.files])
    again = np.isin(files, files[np.unique(table.recordings[tested])])[table.recordings[own]]
    cells = [(table.columns[column.name], column.kind) for column in used]
    hashes = row_hashes([it.numbers if kind == "number" else it.labels.codes for it, kind in cells])
    others = hashes[own[~again]]
    if len(others) >= _FEWEST_ROWS:
        counts = np.unique(others, return_counts=True)[1]
        by_chance = counts[counts > 1].sum() / len(others)
        error = np.sqrt(by_chance * (1 - by_chance) * (1 / len(tested) + 2 / len(others)))
        if np.isin(hashes[tested], others).mean() > by_chance + 3 * error:
            again |= np.isin(hashes[own], hashes[tested])
    flags = np.zeros(table.rows, bool)
    if again.all():  # nothing would be left to learn from, so the test gives way
        flags[tested] = np.isin(hashes[tested], hashes[own])
        return own, tested[~flags[tested]], table.left_out(flags, "trained on, so not held back")
    flags[own] = again
    return own[~again], tested, table.left_out(flags, "held back, so not trained on")
