"""A table made ready to train on: roles, a split, and columns fitted on the training rows."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from msgspec import structs

from perceptui.core.cores import core_count
from perceptui.core.data.calibration import numbered_classes, untested_range
from perceptui.core.data.column_notes import (
    cautions,
    giveaways,
    ignored_notes,
    target_notes,
    value_notes,
)
from perceptui.core.data.correlation import sample
from perceptui.core.data.encoder import UNSEEN, Encoder
from perceptui.core.data.extra import kept_apart, read_corrections, read_more
from perceptui.core.data.fitting import (
    fit_number,
    with_target_codes,
)
from perceptui.core.data.groups import MOST_CLUMPED_ROWS, group_rows, repeating_identifier
from perceptui.core.data.motion.choices import (
    choose_windowing,
    motion_notes,
    regrouped,
    with_channels,
)
from perceptui.core.data.motion.window import Window
from perceptui.core.data.motion.windowing import WindowedPart
from perceptui.core.data.one_class import with_one_class
from perceptui.core.data.order import Order
from perceptui.core.data.part import Part
from perceptui.core.data.pool import Pool, fit_encoder
from perceptui.core.data.reasons import Reason
from perceptui.core.data.roles import ColumnRole, assign_roles, column_settings, kind_of
from perceptui.core.data.selection import Selector
from perceptui.core.data.settings import ColumnSettings, DataSettings, InputSettings, SplitChoice
from perceptui.core.data.split import (
    DEFAULT_HOLDBACK,
    NEVER,
    Split,
    by_clump,
    no_split,
    overruled,
    tested_units,
)
from perceptui.core.data.subjects import have_one_answer
from perceptui.core.data.table import Table, join_tables
from perceptui.core.data.take_edits import EditedTakes
from perceptui.core.errors import PerceptuiError
from perceptui.core.wording import counted, listing


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """A table with everything decided that training needs. `prepare` makes one.

    Each column has a role, the rows are split into `train` and `test`, and the encoder is fitted
    on the training rows alone. The same table, settings and seed always give the same dataset.

    Its methods divide the same rows in other ways. Each gives a whole dataset, whose encoder too
    has seen only its own training rows.

    For motion, it is the samples that are split. The parts' rows are then windows of them, and the
    encoder's inputs are a `window`'s features.
    """

    table: Table  # the source's rows, then those of the corrections and the test file
    encoder: Encoder
    train: Part
    test: Part
    split: Split
    roles: tuple[ColumnRole, ...]  # before `data.top_columns` leaves any out
    notes: list[str]  # what was chosen, and what was left out
    left_out: list[str]  # those notes that tell of rows, columns or cells that are not used
    cautions: list[str]  # those notes that belong beside a score
    giveaways: dict[str, str]  # those cautions that say an input tells the answer, by its name
    pool: Pool
    folds: np.ndarray  # of the pool's rows
    takes: EditedTakes  # `table` is the one that it has `used`

    @cached_property
    def columns(self) -> tuple[ColumnRole, ...]:
        return tuple(
            it._replace(role="ignore", reason=Reason.TELLS_LITTLE)
            if it.name in self.unselected
            else it
            for it in self.roles
        )

    @cached_property
    def unselected(self) -> frozenset[str]:
        """The inputs that `data.top_columns` has left out."""
        names = () if self.window else self.pool.selector.names
        return frozenset(names) - {column.name for column in self.encoder.inputs}

    @property
    def window(self) -> Window | None:
        return self.train.window if isinstance(self.train, WindowedPart) else None

    @property
    def sample_encoder(self) -> Encoder:
        """With the table's own columns as inputs: the window's channels, if there is one."""
        return _of_samples(self.train)

    @property
    def tested(self) -> Part:
        """The held-back rows; the training rows where there are none."""
        return self.test if self.test.rows else self.train

    @cached_property
    def has_objects(self) -> bool:
        """Whether whole objects are held back, each of which is of one class."""
        if not (self.split.by_subject and self.encoder.classifies):
            return False
        return have_one_answer(self.train.units, self.train.answers[:, 0])

    def divided(self, folds: np.ndarray, split: Split, pool: Pool | None = None) -> "Dataset":
        """With fold 0 held back."""
        pool = pool or self.pool
        encoder, train, test = pool.parts(self.table, folds == 0)
        return replace(
            self, encoder=encoder, train=train, test=test, split=split, pool=pool, folds=folds
        )

    def rotation(self) -> list["Dataset"]:
        """With each further fold held back in turn. There are none where fold 0 is ample."""
        turns = [
            np.where(self.folds == it, 0, NEVER) for it in np.unique(self.folds[self.folds > 0])
        ]
        with ThreadPoolExecutor(core_count()) as pool:  # cutting windows takes a while
            datasets = pool.map(partial(self.divided, split=self.split), turns)
            return [dataset for dataset in datasets if dataset.test.rows]

    def validation(self, seed: int) -> "Dataset":
        """The training rows alone, split again: for choices that must not see the test rows."""
        pool = self.pool.take(self.folds != 0)
        percent = None if self.split.kind == "none" else DEFAULT_HOLDBACK
        return self.divided(*pool.deal(percent, seed + 1), pool)

    def with_inputs(self, *settings: int | None) -> "Dataset":
        """The same rows, as `prepare` gives them with these `InputSettings`."""
        key = InputSettings(*settings)
        if not key.given() or self.window:
            return self
        if key not in self._refitted:
            fit = partial(self.pool.fit, **key.given())
            encoder, pool = fit(self.train.source_rows), replace(self.pool, fit=fit)
            train, test = (replace(part, encoder=encoder) for part in (self.train, self.test))
            self._refitted[key] = replace(self, encoder=encoder, train=train, test=test, pool=pool)
        return self._refitted[key]

    def with_encoder(self, encoder: Encoder) -> "Dataset":
        """The same rows, as a network with its own normalization of these columns sees them."""

        def outline(of: Encoder) -> list[tuple[str, tuple[str, ...]]]:
            return [(it.name, getattr(it, "labels", ())) for it in (*of.inputs, *of.targets)]

        if self.window or encoder == self.encoder or outline(encoder) != outline(self.encoder):
            return self
        if encoder not in self._encoded:
            train, test = (replace(part, encoder=encoder) for part in (self.train, self.test))
            self._encoded[encoder] = replace(self, encoder=encoder, train=train, test=test)
        return self._encoded[encoder]

    @cached_property
    def _encoded(self) -> dict[Encoder, "Dataset"]:
        return {}

    @cached_property
    def _refitted(self) -> dict[InputSettings, "Dataset"]:
        return {}

    def other_ways(self, seed: int) -> dict[str, "Dataset"]:
        """The splits that would be right if the rows meant something else, where they could.

        "rows" or "tail" takes a log for a table, or the reverse. "clumps" takes clumps of
        near-copies for objects that will not be met again.
        """
        ways, groups = {}, self.pool.groups
        if not (self.folds == 0).any():
            return {}
        if groups.order in (Order.PERHAPS, Order.LIKELY):
            kind: SplitChoice = "rows" if groups.in_time_order else "tail"
            pool = replace(self.pool, groups=overruled(groups, kind))
            ways[str(kind)] = self.divided(*pool.deal(DEFAULT_HOLDBACK, seed), pool)
        if not self.window and (by_clumps := self._by_clumps(seed)):
            ways["clumps"] = by_clumps
        return ways

    def _by_clumps(self, seed: int) -> "Dataset | None":
        clumps = self.pool.groups.clumps
        if clumps is None or self.split.kind == "files" or self.split.by_subject:
            return None
        pool = self.pool.take(some := sample(np.flatnonzero(clumps >= 0), MOST_CLUMPED_ROWS))
        clumps = np.unique(clumps[some], return_inverse=True)[1]
        held = self.folds[some] == 0
        if 2 * np.isin(clumps[held], clumps[~held]).sum() <= held.sum():
            return None  # they were held back whole already
        if (folds := by_clump(pool.groups, clumps, seed)) is None:
            return None
        # It is trained as the saved model is, and so refuses as much as that would.
        other = self.divided(folds, self.split, pool)
        units = np.unique(clumps[folds == 0], return_inverse=True)[1]
        return replace(other, test=replace(other.test, find_units=lambda: units))

    @cached_property
    def all_rows(self) -> "Dataset":
        """With nothing held back, but for a test file. It has the same input columns."""
        pool = replace(self.pool, fit=partial(self.pool.fit, unselected=self.unselected))
        return self.divided(*no_split(pool.groups, "the score was measured before"), pool)


def prepare(table: Table, settings: DataSettings, seed: int) -> Dataset:
    try:
        return _prepare(table, settings, seed)
    except PerceptuiError as error:
        if table.shape:  # what is wrong with a log may be how we read it
            error.args = (f"{error} {table.account}",)
        raise


def _prepare(table: Table, settings: DataSettings, seed: int) -> Dataset:
    table, settings = with_one_class(table, settings)
    # Before any relabelling, after which a copy of the old labels would pass for an input.
    roles = assign_roles(EditedTakes.of(table, settings.edits).without_left_out(table), settings)
    used = [column for column in roles if column.role != "ignore"]
    corrections, unfit = read_corrections(settings.corrections, table, used)
    tests = [settings.test] if settings.test else []
    subject = repeating_identifier(table, roles)
    given = [
        read_more(path, table, used, settings.header, settings.takes, subject) for path in tests
    ]
    recorded = (
        join_tables([table, *corrections, *given], table.names) if corrections or given else table
    )
    target = next(column.name for column in roles if column.role == "target")
    takes = EditedTakes.of(recorded, settings.edits, target)
    whole = takes.used
    if takes.edits:
        table, roles = _as_edited(whole, len(table.origins), roles, settings)
        used = [column for column in roles if column.role != "ignore"]
    chosen = with_target_codes(table, roles, column_settings(table, settings))
    first_test_take = len(whole.origins) - sum(len(extra.origins) for extra in given)
    test_start = int(np.searchsorted(whole.recordings, first_test_take))

    usable, dropped = _usable_rows(whole, table.rows, used, chosen)
    own, added, tested = np.split(usable, np.searchsorted(usable, [table.rows, test_start]))
    if not len(own) or (given and not len(tested)):
        empty = table if not len(own) else given[0]
        raise PerceptuiError(f"No row of {empty.title} is left to use. {' '.join(dropped)}")
    aside = table.testing[own]
    if not given and (settings.holdback, settings.split) == (None, "auto") and not aside.all():
        own, tested = own[~aside], own[aside]
    if given:
        own, tested, overlap = kept_apart(whole, used, own, tested)
        dropped += overlap

    groups = overruled(group_rows(table, roles, own), settings.split)
    targets = [column for column in used if column.role == "target"]
    numbers = [it.name for it in used if (it.role, it.kind) == ("input", "number")]
    selector = Selector(whole, [name for name in numbers if not chosen[name].role], targets)
    fit = partial(fit_encoder, whole, chosen, settings, selector, labelled=np.append(own, added))
    pool = Pool(own, groups, added, partial(fit, used), selector)

    def dealt() -> tuple[np.ndarray, Split]:
        if given or len(tested):
            return no_split(pool.groups, "the held-back file is the training data")
        return pool.deal(settings.holdback, seed)

    folds, split = dealt()
    # Rows that were drawn at random are no recording, and leave none to judge by.
    seen = own if split.kind == "rows" else own[folds != 0]
    if windowing := choose_windowing(whole, roles, settings, groups, seen):
        roles = with_channels(roles, windowing)
        groups = regrouped(groups, windowing, own, windowing.breaks(whole))
        fit = partial(fit, targets, unselected=frozenset())
        pool = Pool(own, groups, added, fit, selector, windowing)
        folds, split = dealt()
    encoder, train, test = pool.parts(whole, folds == 0)
    if len(tested):
        source = f"of {given[0].title}" if given else "that the source holds back"
        split = Split("given", f"the rows {source}")
        test = train.of_rows(whole, tested, partial(_given_units, whole, roles, tested))
    if windowing and split.kind != "none" and not test.rows:
        raise PerceptuiError(
            f"What is held back ({split.description}) is shorter than a window of "
            f"{windowing.length} readings. Give a shorter --window or a larger --holdback, or "
            "record for longer."
        )

    unused = [*takes.warnings(), *ignored_notes(roles), *unfit, *dropped]
    unused += value_notes(whole, _of_samples(train))
    telling = giveaways(table, roles)
    doubts = [*telling.values(), *cautions(table, roles), *untested_range(groups)]
    unused += doubts
    notes = [*table.shape_note, *whole.notes, *takes.notes(), *target_notes(roles, encoder)]
    if len(added):
        files = listing([extra.title for extra in corrections], 4)
        notes.append(f"Also trains on {counted(len(added), 'corrected row')}: {files}.")
    if split.by_subject and not groups.subject_name:
        notes.append(
            "The rows look like repeated measurements of objects, so the score is for new ones. "
            "If the board will meet only these, give --split rows."
        )
    if isinstance(train, WindowedPart):
        notes += motion_notes(train, own, settings)
    notes += [*numbered_classes(table, roles, chosen, groups), *unused]
    if (
        len(tested)
        and encoder.classifies
        and not encoder.detects
        and (strange := (test.answers == UNSEEN).any(axis=1)).any()
    ):
        notes.append(
            f"{counted(strange.sum(), 'held-back row')} with a label that no training row has "
            f"cannot be answered rightly: {whole.where(test.source_rows[strange])}."
        )
    left_out = [*whole.notes, *unused]
    return Dataset(
        whole,
        encoder,
        train,
        test,
        split,
        roles,
        notes,
        left_out,
        doubts,
        telling,
        pool,
        folds,
        takes,
    )


def _of_samples(part: Part) -> Encoder:
    if isinstance(part, WindowedPart):
        return structs.replace(part.encoder, inputs=part.window.channels)
    return part.encoder


def _as_edited(
    whole: Table, sources: int, roles: Sequence[ColumnRole], settings: DataSettings
) -> tuple[Table, tuple[ColumnRole, ...]]:
    """The rows of the first takes, the sources' own; and roles that suit their new labels."""
    table = whole.take(np.flatnonzero(whole.recordings < sources))
    table.origins = table.origins[:sources]
    chosen = column_settings(table, settings)
    return table, tuple(
        column._replace(kind=kind_of(name, table.columns[name], chosen[name], True))
        if column.role == "target" and table.columns[name].variety > 1
        else column
        for column, name in zip(roles, table.names, strict=True)
    )


def _given_units(table: Table, roles: Sequence[ColumnRole], tested: np.ndarray) -> np.ndarray:
    groups = group_rows(table, roles, tested)
    return tested_units(groups, np.full(len(tested), bool(np.ptp(groups.sittings))))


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
