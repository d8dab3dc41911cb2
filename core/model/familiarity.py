"""Tells readings like the training rows from readings unlike any of them.

A reading is familiar when its columns keep within their limits, and it lies near one of a few
centres. Both tests give the same bits on the PC and on a board, at any precision.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta, Struct

from perceptui.core.cores import blocks, for_each
from perceptui.core.data.encoder import UNSEEN, Encoder, LabelColumn, NumberColumn
from perceptui.core.data.limits import FLOAT32_MAX
from perceptui.core.errors import PerceptuiError
from perceptui.core.model.centres import MAX_AXES, MAX_CENTRES, Axis, Centre, Neighbourhood
from perceptui.core.model.clustering import (
    CLASSIFIER,
    DETECTOR,
    ROWS_PER_CENTRE,
    VARIED,
    Trial,
    fit_centres,
)
from perceptui.core.model.ranges import (
    FEWEST_TRIAL_ROWS,
    FOLDS,
    MAX_ALLOWANCE,
    extent_of,
    fit_limits,
)

OUT_OF_RANGE = 2  # the least novelty of a reading that breaks the limits

_MOST_WATCHED = 64  # columns of a classifier, whose network needs the board's flash too
_CENTRE_BYTES = 240  # or more, for many classes; a small model then still fits a push
_MOST_CENTRES = 48
_MOST_TRIAL_ROWS = 2000


class Box(Struct, frozen=True, omit_defaults=True):
    """Raw limits for each watched column. With a `label`, it holds only for that answer."""

    low: tuple[float, ...]
    high: tuple[float, ...]
    label: Annotated[int, Meta(ge=0, le=7)] | None = None  # all of a model's have one, or none


class CheckSize(NamedTuple):
    """What decides the bytes and the time that a `Familiarity` takes on a board."""

    watched: int
    boxes: int  # at least 1
    centres: int
    labelled: bool = False  # whether the boxes are


class Familiarity(Struct, frozen=True, omit_defaults=True, dict=True):
    """The novelty check of a model: which readings are like its training rows.

    A board answers "unknown" to the others. A reading must lie in a box, but for `allowance`
    columns, and near one of the `centres` if there are any. `fit_familiarity` makes one box; a
    model of format 1 has several, and no centres. Columns are given by their position among the
    encoder's inputs.
    """

    watched: tuple[int, ...] = ()  # the number columns that boxes and centres have, in order
    boxes: tuple[Box, ...] = ()
    complete: tuple[int, ...] = ()  # the number columns that were never blank
    allowance: Annotated[int, Meta(ge=0, le=MAX_ALLOWANCE)] = 0  # columns that may be out
    axes: tuple[Axis, ...] = ()
    centres: tuple[Centre, ...] = ()

    @property
    def size(self) -> CheckSize:
        return CheckSize(
            len(self.watched), len(self.boxes) or 1, len(self.centres), bool(self.labels)
        )

    @property
    def labels(self) -> tuple[int, ...]:
        """Of the boxes, if they have any."""
        return tuple(box.label for box in self.boxes if box.label is not None)

    def check(self, encoder: Encoder) -> None:
        """Refuse one that was not made for these columns, as in a damaged model file."""
        numbers, width = set(encoder.number_inputs), len(self.watched)
        if (
            not numbers.issuperset(self.watched + self.complete)
            or list(self.watched) != sorted(set(self.watched))
            or any(not len(box.low) == len(box.high) == width for box in self.boxes)
            or bool(self.watched) != bool(self.boxes)
            or (self.labels and (self.centres or len(self.labels) != len(self.boxes)))
            or len(self.axes) != (width if self.centres else 0)
            or any(not 0 < len(centre.position) == width <= MAX_AXES for centre in self.centres)
            or len(self.centres) > MAX_CENTRES
        ):
            raise PerceptuiError("The ranges of familiar readings do not fit the columns.")

    def bounds(self) -> np.ndarray:
        """float32 [watched column, box, low or high]. With no column to bound, one box is all."""
        bounds = np.array([(box.low, box.high) for box in self.boxes], np.float64)
        shape = (len(self.boxes) or 1, 2, len(self.watched))
        return as_float32(bounds).reshape(shape).transpose(2, 0, 1)

    def accepts(
        self, encoder: Encoder, raw: np.ndarray, answers: np.ndarray | None = None
    ) -> np.ndarray:
        """Whether each raw row is familiar: as one of that label, if `answers` has one for each."""
        within, watched = self._within_limits(encoder, raw)
        if self.labels and answers is not None:
            within &= supported(self._bounds, self.labels, watched, answers)
        return within & self._neighbourhood.holds(watched)

    def novelty(self, encoder: Encoder, raw: np.ndarray) -> np.ndarray:
        """How unlike the training rows each raw row is, as a float32. Up to 1 is familiar."""
        within, watched = self._within_limits(encoder, raw)
        return raised_outside(self._neighbourhood.radii_away(watched), within)

    @cached_property
    def _neighbourhood(self) -> Neighbourhood:
        return Neighbourhood(self.axes, self.centres)

    @cached_property
    def _bounds(self) -> np.ndarray:
        return self.bounds()

    def _within_limits(self, encoder: Encoder, raw: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Also gives the watched values: [column, row], and NaN where missing."""
        watched = _known_values(encoder, raw, self.watched)
        outside = fewest_outside(self._bounds, watched)
        blanks = _blanks(encoder, _columns(raw, self.complete), self.complete)
        if np.count_nonzero(blanks):
            outside = outside + blanks.sum(axis=0)
        for position in encoder.coded_inputs:
            if isinstance(column := encoder.inputs[position], LabelColumn):
                outside += column.indices(np.ascontiguousarray(raw[:, position])) == UNSEEN
        return outside <= self.allowance, watched


def raised_outside(novelty: np.ndarray, within: np.ndarray) -> np.ndarray:
    return np.where(within, novelty, np.maximum(novelty, OUT_OF_RANGE))


def supported(
    bounds: np.ndarray, labels: Sequence[int], watched: np.ndarray, answers: np.ndarray
) -> np.ndarray:
    """Whether each row lies in a box that has the label of its answer."""
    inside = np.zeros(len(answers), bool)
    for label in set(labels):
        own = answers == label
        inside[own] = fewest_outside(bounds[:, np.equal(labels, label)], watched[:, own]) == 0
    return inside


def fewest_outside(bounds: np.ndarray, watched: np.ndarray) -> np.ndarray:
    """For each row, how many watched columns lie outside its best box. NaN lies outside none."""
    fewest = np.zeros(watched.shape[1], np.uint16)
    low, high = bounds[:, :, :1], bounds[:, :, 1:]
    for rows in blocks(len(fewest), low.size, fewest=256):
        values = watched[:, None, rows]
        outside = (values < low) | (values > high)
        if np.count_nonzero(outside):
            fewest[rows] = outside.sum(axis=0, dtype=np.uint16).min(axis=0)
    return fewest


def fit_familiarity(
    encoder: Encoder,
    raw: np.ndarray,
    classes: np.ndarray | None,
    units: np.ndarray | None = None,
    recordings: np.ndarray | None = None,
    more_recordings: bool = False,
    varied: bool = False,
) -> Familiarity:
    """Fit on raw training rows. All but the limits come from a bounded sample of them.

    `classes` is each row's class. A regression has None, and gets no centres, since it is meant to
    answer between its rows. Cross-validation leaves out the rows of one of the `units` together,
    and never those of a negative one, which are corrections. Rows in time order have `recordings`;
    `more_recordings` says that there are others, which are held back. `varied` rows are mostly
    variations that were made up, which reach further than real ones.
    """
    numbers = encoder.number_inputs
    extent, blank = np.empty((2, len(numbers))), np.empty(len(numbers), bool)

    def survey(block: slice) -> None:
        blank[block] = _blanks(encoder, _columns(raw, numbers[block]), numbers[block]).any(axis=1)
        extent[:, block] = extent_of(_finite_values(encoder, raw, numbers[block]))

    for_each(survey, blocks(len(numbers), len(raw)))
    groups = np.zeros(len(raw), np.intp) if classes is None else np.asarray(classes, np.intp)
    units = np.arange(len(raw)) if units is None else units
    rows = _trial_rows(groups, units)
    groups, folds = groups[rows], _folds(groups[rows], units[rows])

    chosen = np.flatnonzero(~np.isnan(extent[0]))
    values = _finite_values(encoder, raw.T.take(rows, axis=1).T, [numbers[at] for at in chosen])
    telling = _most_telling(values, groups, _most_watched(encoder))
    chosen, values = chosen[telling], values[telling]
    low, high, allowance = fit_limits(
        extent[:, chosen], values, folds, _new_labels(encoder, raw, rows)
    )
    axes: tuple[Axis, ...] = ()
    centres: tuple[Centre, ...] = ()
    count = min(_most_centres(encoder, len(chosen)), len(rows) // ROWS_PER_CENTRE)
    if count and classes is not None:
        takes = None if recordings is None else recordings[rows]
        trial = Trial(groups, folds, takes, more_recordings)
        axes, centres = fit_centres(
            values, trial, count, DETECTOR if encoder.detects else VARIED if varied else CLASSIFIER
        )
    return Familiarity(
        watched=tuple(numbers[at] for at in chosen),
        boxes=(Box(_tidy(low), _tidy(high)),) if len(chosen) else (),
        complete=tuple(numbers[at] for at in np.flatnonzero(~blank)),
        allowance=allowance,
        axes=axes,
        centres=centres,
    )


def usual_size(encoder: Encoder) -> CheckSize:
    """The size to expect, before there is a fit."""
    watched = min(len(encoder.number_inputs), _most_watched(encoder))
    return CheckSize(watched, 1, _most_centres(encoder, watched))


def _most_watched(encoder: Encoder) -> int:
    return _MOST_WATCHED if len(encoder.labels) > 1 else MAX_AXES


def _most_centres(encoder: Encoder, watched: int) -> int:
    # Centres see only numbers. Where labels are most of a row, the numbers say little about it.
    mostly_labels = 2 * len(encoder.number_inputs) < len(encoder.inputs)
    if not (watched and encoder.labels) or (mostly_labels and not encoder.detects):
        return 0
    return min(max(_CENTRE_BYTES // (watched + 1), len(encoder.labels) + 4), _MOST_CENTRES)


def _columns(raw: np.ndarray, positions: Sequence[int]) -> np.ndarray:
    """float32 [column, row] for rising `positions`. It may be a view."""
    if positions and positions[-1] - positions[0] == len(positions) - 1:
        return np.ascontiguousarray(raw.T[positions[0] : positions[-1] + 1], np.float32)
    return np.ascontiguousarray(raw.T[list(positions)], np.float32)


def _coded(encoder: Encoder, positions: Sequence[int]) -> list[tuple[int, NumberColumn]]:
    """The columns with missing-value codes, each with its place among `positions`."""
    if not encoder.coded_inputs:
        return []
    columns = enumerate(encoder.inputs[position] for position in positions)
    return [(at, it) for at, it in columns if isinstance(it, NumberColumn) and it.missing_codes]


def _blanks(encoder: Encoder, columns: np.ndarray, positions: Sequence[int]) -> np.ndarray:
    """A missing-value code counts as a blank, unless the network can tell the two apart."""
    blanks = np.isnan(columns)
    for at, column in _coded(encoder, positions):
        if not column.flagged_codes:
            blanks[at] = column.is_missing(columns[at])
    return blanks


def _known_values(encoder: Encoder, raw: np.ndarray, positions: Sequence[int]) -> np.ndarray:
    """Some number columns as float32 [column, row], with NaN for every missing value."""
    values = _columns(raw, positions)
    if coded := _coded(encoder, positions):
        values = values.copy()
        for at, column in coded:
            values[at, column.is_missing(values[at])] = np.nan
    return values


def _finite_values(encoder: Encoder, raw: np.ndarray, positions: Sequence[int]) -> np.ndarray:
    values = _known_values(encoder, raw, positions)
    return np.where(infinite, np.nan, values) if (infinite := np.isinf(values)).any() else values


def _trial_rows(groups: np.ndarray, units: np.ndarray) -> np.ndarray:
    """A bounded sample, from which neither a small class nor the corrections can drop out."""
    if len(groups) <= _MOST_TRIAL_ROWS:
        return np.arange(len(groups))
    strata = np.where(units < 0, 0, groups + 1)
    sizes = np.bincount(strata).clip(min=1)
    fewest = _MOST_TRIAL_ROWS / 4 / len(sizes)
    shares = np.maximum(_MOST_TRIAL_ROWS / len(groups), fewest / sizes)
    shares[0] = _MOST_TRIAL_ROWS / 2 / sizes[0]
    return np.flatnonzero(np.random.RandomState(0).rand(len(groups)) < shares[strata])


def _folds(groups: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Deals the units out class by class, so that no fold takes a whole class that has several."""
    _, first, numbered = np.unique(units, return_index=True, return_inverse=True)
    shuffled = np.random.RandomState(0).permutation(len(first))
    order = shuffled[np.argsort(groups[first][shuffled], kind="stable")]
    return np.where(units < 0, -1, np.argsort(order)[numbered] % FOLDS)


def _most_telling(values: np.ndarray, groups: np.ndarray, room: int) -> np.ndarray:
    """The `room` columns whose variance the classes explain best, in their own order."""
    if len(values) <= room:
        return np.arange(len(values))
    members = (groups[:, None] == np.unique(groups)).astype(np.float64)
    explained = np.empty(len(values))
    for block in blocks(len(values), 8 * values.shape[1]):
        known = np.where(np.isnan(values[block]), 0, values[block]).astype(np.float64)
        known -= known.mean(axis=1, keepdims=True)
        between = np.square(known @ members) @ (1 / members.sum(axis=0))
        explained[block] = between / (np.einsum("cr,cr->c", known, known) + 1e-300)
    return np.sort(np.argsort(-explained, kind="stable")[:room])


def _new_labels(encoder: Encoder, raw: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """How many labels of each of `rows` no other row has, which shows how often new ones come."""
    counts = np.zeros(len(rows), np.intp)
    for position, column in enumerate(encoder.inputs):
        if isinstance(column, LabelColumn) and len(raw) >= FEWEST_TRIAL_ROWS:
            indices = column.indices(np.ascontiguousarray(raw[:, position])) - UNSEEN
            counts += np.bincount(indices)[indices[rows]] == 1
    return counts


def as_float32(values: float | np.ndarray) -> np.ndarray:
    """The nearest float32 values, with the largest finite one in place of an overflow."""
    return np.minimum(np.maximum(values, -FLOAT32_MAX), FLOAT32_MAX).astype(np.float32)


def _tidy(limits: np.ndarray) -> tuple[float, ...]:
    """The shortest decimals that read back as the same float32 values."""
    return tuple(float(str(limit)) for limit in as_float32(limits))
