"""A table made ready to train on: roles, a split, and columns fitted on the training rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from msgspec import structs

from perceptui.core.data.column_notes import cautions, ignored_notes, target_notes, value_notes
from perceptui.core.data.encoder import UNSEEN, Column, Encoder, Inputs
from perceptui.core.data.fitting import (
    CLASSIFIER_MARGIN,
    REGRESSION_MARGIN,
    fit_labels,
    fit_number,
    with_target_codes,
)
from perceptui.core.data.groups import RowGroups, group_rows
from perceptui.core.data.matching import source_columns
from perceptui.core.data.names import match_names
from perceptui.core.data.reading.files import read_table, with_file_class
from perceptui.core.data.roles import ColumnRole, assign_roles, column_settings
from perceptui.core.data.settings import ColumnSettings, DataSettings
from perceptui.core.data.split import DEFAULT_HOLDBACK, Split, hold_back, units_of
from perceptui.core.data.table import Table, join_tables, raw_values
from perceptui.core.errors import PerceptuiError
from perceptui.core.wording import counted


@dataclass(frozen=True, eq=False, repr=False)
class Part:
    """The training rows or the test rows of a dataset.

    It holds only their row numbers, and makes each array when it is first needed: `raw` and
    `answers` in the data's own units, and `inputs` and `targets` as the network sees them.
    """

    table: Table
    encoder: Encoder
    source_rows: np.ndarray  # into the table
    groups: RowGroups | None = None  # of the first rows; any others go by their recordings

    @property
    def rows(self) -> int:
        return len(self.source_rows)

    @cached_property
    def raw(self) -> np.ndarray:
        """float32 [row, input column], stored column by column."""
        return self._values(self.encoder.inputs, np.float32)

    @cached_property
    def answers(self) -> np.ndarray:
        """[row, target]: a number, or a label's index. A test file's own label is UNSEEN."""
        return self._values(self.encoder.targets, np.float64)

    @cached_property
    def inputs(self) -> Inputs:
        return self.encoder.encode(self.raw)

    @cached_property
    def targets(self) -> np.ndarray:
        return self.encoder.encode_targets(self.answers)

    @cached_property
    def units(self) -> np.ndarray:
        """Each row's independent unit, numbered from 0. Rows of one unit may be near-copies."""
        own = np.zeros(0, np.intp) if self.groups is None else units_of(self.groups)
        others = self.table.recordings[self.source_rows[len(own) :]]
        return np.append(own, own.max(initial=-1) + 1 + np.unique(others, return_inverse=True)[1])

    def _values(self, columns: Sequence[Column], dtype: type) -> np.ndarray:
        block: np.ndarray = np.empty((len(columns), self.rows), dtype)
        for values, column in zip(block, columns, strict=True):
            values[:] = raw_values(self.table.columns[column.name], column, self.source_rows)
        return block.T


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """A table with everything decided that training needs. `prepare` makes one.

    Each column has a role, the rows are split into `train` and `test`, and the encoder is fitted
    on the training rows alone. The same table, settings and seed always give the same dataset.
    """

    table: Table  # the source's rows, then those of the corrections and the test file
    encoder: Encoder
    train: Part
    test: Part
    split: Split
    columns: tuple[ColumnRole, ...]
    notes: list[str]  # what was chosen, and what was left out
    left_out: list[str]  # those notes that tell of rows, columns or cells that are not used
    _groups: RowGroups  # of the training rows, less the corrections, which come last

    def validation(self, seed: int) -> "Dataset":
        """The training rows alone, split again: for choices that must not see the test rows."""
        percent = None if self.split.kind == "none" else DEFAULT_HOLDBACK
        held, split = hold_back(self._groups, percent, seed + 1)
        own, corrections = np.split(self.train.source_rows, [len(held)])
        return replace(
            self,
            train=Part(self.table, self.encoder, np.append(own[~held], corrections)),
            test=Part(self.table, self.encoder, own[held]),
            split=split,
            _groups=self._groups.take(~held),
        )


def prepare(table: Table, settings: DataSettings, seed: int) -> Dataset:
    roles = assign_roles(table, settings)
    chosen = with_target_codes(table, roles, column_settings(table, settings))
    used = [column for column in roles if column.role != "ignore"]
    corrections = [_read_more(path, table, used) for path in settings.corrections]
    given = [_read_more(settings.test, table, used, settings.header)] if settings.test else []
    whole = (
        join_tables([table, *corrections, *given], table.names) if corrections or given else table
    )
    test_start = whole.rows - sum(extra.rows for extra in given)

    usable, dropped = _usable_rows(whole, table.rows, used, chosen)
    own, added, tested = np.split(usable, np.searchsorted(usable, [table.rows, test_start]))
    if not len(own) or (given and not len(tested)):
        empty = table if not len(own) else given[0]
        raise PerceptuiError(f"No row of {empty.title} is left to use. {' '.join(dropped)}")
    groups = group_rows(table, roles, own)
    if given:
        held, split = np.zeros(len(own), bool), Split("given", f"the rows of {given[0].title}")
    else:
        held, split = hold_back(groups, settings.holdback, seed)
        tested = own[held]
    trained = np.append(own[~held], added)

    encoder = _fit(whole, used, chosen, settings, trained, np.append(own, added))
    train, test = Part(whole, encoder, trained, groups.take(~held)), Part(whole, encoder, tested)
    unused = [*ignored_notes(roles), *dropped, *value_notes(whole, encoder)]
    unused += cautions(table, roles)
    notes = [*whole.notes, *target_notes(roles, encoder), *unused]
    if given and encoder.classifies and (strange := (test.answers == UNSEEN).any(axis=1)).any():
        notes.append(
            f"{counted(strange.sum(), 'test row')} with a label that no training row has "
            f"will count as wrong: {whole.where(tested[strange])}."
        )
    left_out = [*whole.notes, *unused]
    return Dataset(whole, encoder, train, test, split, roles, notes, left_out, groups.take(~held))


def _read_more(
    path: str, table: Table, used: Sequence[ColumnRole], header: bool | None = None
) -> Table:
    """Read a test file or a file of corrections, and give its columns the main table's names."""
    extra = read_table([Path(path)], header=header)
    names = [column.name for column in used]
    targets = [column.name for column in used if column.role == "target"]
    own = [name for name in table.names if name != table.file_class]
    if not extra.has_header and len(extra.names) - bool(extra.file_class) == len(own):
        columns = dict(zip([*own, *extra.names[len(own) :]], extra.columns.values(), strict=True))
        extra = replace(extra, columns=columns, has_header=True)
    if len(targets) == 1 and match_names(targets, extra.names) == [None]:
        # A capture calls its class `label`, and a recording may have it in its name.
        if table.file_class and "label" not in extra.columns:
            extra = with_file_class(extra)
        if "label" in extra.columns:
            renamed = {targets[0] if n == "label" else n: c for n, c in extra.columns.items()}
            extra = replace(extra, columns=renamed, file_class=targets[0])
    inputs = [name for name in names if name not in targets]
    found = zip(inputs + targets, extra.locate(inputs) + extra.locate(targets), strict=True)
    columns = {name: extra.columns[theirs] for name, theirs in found}
    return replace(extra, columns=columns, notes=[f"{extra.title}: {n}" for n in extra.notes])


def _usable_rows(
    table: Table, own_rows: int, used: Sequence[ColumnRole], chosen: dict[str, ColumnSettings]
) -> tuple[np.ndarray, list[str]]:
    """The rows with no missing target or `drop-row` column, and notes on the others."""
    dropped = np.zeros(table.rows, bool)
    notes = []
    for name, role, kind, _ in used:
        if role != "target" and chosen[name].missing != "drop-row":
            continue
        cells = table.columns[name]
        missing = cells.blank
        if kind == "number":
            column = fit_number(name, cells.numbers[:own_rows], chosen[name], "none", 0)
            missing = column.is_missing(cells.numbers.astype(np.float32))
        notes += table.left_out(missing & ~dropped, f"no {name}")
        dropped |= missing
    return np.flatnonzero(~dropped), notes


def _fit(
    table: Table,
    used: Sequence[ColumnRole],
    chosen: dict[str, ColumnSettings],
    settings: DataSettings,
    trained: np.ndarray,
    labelled: np.ndarray,
) -> Encoder:
    regression = any(column.role == "target" and column.kind == "number" for column in used)
    margin = REGRESSION_MARGIN if regression else CLASSIFIER_MARGIN
    inputs: list[Column] = []
    targets: list[Column] = []
    for name, role, kind, _ in used:
        cells, own = table.columns[name], chosen[name]
        if kind == "number":
            number = fit_number(name, cells.numbers[trained], own, settings.scaling, margin)
            if role == "input":
                inputs.append(number)
            else:
                targets.append(structs.replace(number, flag_missing=False))
        elif role == "input":
            inputs.append(fit_labels(name, cells, trained, own, settings.encoding))
        else:
            target = fit_labels(name, cells, labelled, own, settings.encoding)
            if len(target.labels) < 2:
                raise PerceptuiError(
                    f"Every row has the same {name}, '{target.labels[0]}', so there is nothing "
                    "to learn. Add rows of another class, or choose another target with --target."
                )
            if len(target.labels) == 2 and own.encoding is None:
                target = structs.replace(target, encoding="spread")
            targets.append(target)
    return Encoder(tuple(inputs), tuple(targets), source_columns(table))
