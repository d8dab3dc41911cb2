"""The rows that a split divides, and the encoder that is fitted for each division."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from perceptui.core.data.encoder import Column, Encoder
from perceptui.core.data.fitting import (
    CLASSIFIER_MARGIN,
    REGRESSION_MARGIN,
    fit_labels,
    fit_number,
)
from perceptui.core.data.groups import RowGroups
from perceptui.core.data.matching import source_columns
from perceptui.core.data.motion.windowing import Windowing
from perceptui.core.data.one_class import FEWEST_ROWS
from perceptui.core.data.part import Part
from perceptui.core.data.roles import ColumnRole
from perceptui.core.data.selection import Selector
from perceptui.core.data.settings import ColumnSettings, DataSettings
from perceptui.core.data.split import (
    NEVER,
    Split,
    deal,
    no_split,
    tested_units,
    training_units,
)
from perceptui.core.data.table import Table
from perceptui.core.errors import PerceptuiError


@dataclass(frozen=True, eq=False, repr=False)
class Pool:
    """The rows that a split divides, and all that is needed to make a dataset of any division."""

    rows: np.ndarray  # into the table
    groups: RowGroups
    corrections: np.ndarray  # rows that are always trained on
    fit: Callable[..., Encoder]  # from training rows; of the targets alone for windows
    selector: Selector
    windowing: Windowing | None = None

    def deal(self, percent: float | None, seed: int) -> tuple[np.ndarray, Split]:
        """Each row's fold, as `split.deal` gives it. A gesture is never cut in two."""
        folds, split = deal(self.groups, percent, seed)
        if not (self.windowing and self.windowing.motion == "gesture") or split.kind == "none":
            return folds, split
        takes = self.groups.recordings
        folds[np.isin(takes, takes[1:][(np.diff(folds) != 0) & (np.diff(takes) == 0)])] = NEVER
        if not (held := len(np.unique(takes[folds == 0]))):
            return no_split(self.groups, "each class has only one take")
        return folds, Split("files", f"{held:,} of the {len(np.unique(takes)):,} takes, whole")

    def take(self, flags: np.ndarray) -> "Pool":
        return replace(self, rows=self.rows[flags], groups=self.groups.take(flags))

    def parts(self, table: Table, held: np.ndarray) -> tuple[Encoder, Part, Part]:
        """The encoder, fitted without the `held` rows, and the training and the test part."""
        groups, trained = self.groups, np.append(self.rows[~held], self.corrections)
        encoder = self.fit(trained)

        def in_training() -> np.ndarray:
            return np.append(
                training_units(groups.take(~held)), np.full(len(self.corrections), NEVER)
            )

        def in_test() -> np.ndarray:
            whole = ~np.isin(groups.sittings[held], groups.sittings[~held])
            return tested_units(groups.take(held), whole)

        if self.windowing:
            train: Part = self.windowing.training_part(table, encoder, trained, in_training)
        else:
            train = Part(table, encoder, trained, in_training)
        return train.encoder, train, train.of_rows(table, self.rows[held], in_test)


def fit_encoder(
    table: Table,
    chosen: dict[str, ColumnSettings],
    settings: DataSettings,
    selector: Selector,
    used: Sequence[ColumnRole],
    trained: np.ndarray,
    labelled: np.ndarray,
    ramps: int | None = None,
    top_columns: int | None = None,
    thresholds: int | None = None,
    unselected: frozenset[str] | None = None,
) -> Encoder:
    """Inputs are fitted on the `trained` rows. A target has the labels of the `labelled` ones."""
    ramps = settings.ramps if ramps is None else ramps
    top_columns = settings.top_columns if top_columns is None else top_columns
    if unselected is None:
        unselected = selector.left_out(trained, top_columns or 0)
    used = [column for column in used if column.name not in unselected]
    thresholds = settings.thresholds if thresholds is None else thresholds
    numbers = (it.name for it in used if (it.role, it.kind) == ("input", "number"))
    free = [name for name in numbers if chosen[name].ramps is None]
    gaps = selector.thresholds(free, trained, thresholds) if thresholds and free else {}
    regression = any(column.role == "target" and column.kind == "number" for column in used)
    margin = REGRESSION_MARGIN if regression else CLASSIFIER_MARGIN
    inputs: list[Column] = []
    targets: list[Column] = []
    for name, role, kind, _ in used:
        cells, own = table.columns[name], chosen[name]
        if kind == "number":
            count = (ramps if own.ramps is None else own.ramps) if role == "input" else 0
            values = cells.compact.take(trained)
            number = fit_number(
                name, values, own, settings.scaling, margin, count or 0, gaps.get(name, ())
            )
            if number.flag_codes and not settings.flag_codes:
                number = structs.replace(number, flag_missing=True, flag_codes=False)
            if role == "input":
                inputs.append(number)
            else:
                targets.append(structs.replace(number, flag_missing=False))
        elif role == "input":
            inputs.append(fit_labels(name, cells, trained, own, settings.encoding))
        else:
            target = fit_labels(name, cells, labelled, own, settings.encoding)
            alone = sum(column.role == "target" for column in used) == 1
            if len(target.labels) < 2 and not (alone and len(labelled) >= FEWEST_ROWS):
                detector = f" A fault detector needs {FEWEST_ROWS} rows or more." * alone
                raise PerceptuiError(
                    f"Every row has the same {name}, '{target.labels[0]}', so there is nothing "
                    "to learn. Add rows of another class, or choose another target with --target."
                    + detector
                )
            if len(target.labels) == 2 and own.encoding is None:
                target = structs.replace(target, encoding="spread")
            targets.append(target)
    return Encoder(tuple(inputs), tuple(targets), source_columns(table))
