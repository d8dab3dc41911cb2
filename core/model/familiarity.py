"""Tells readings like the training rows from readings unlike any of them.

Each class gets one box, or a few, around its rows. A reading is familiar when it lies in a box
and holds no label or blank that training never saw. The test is only float32 comparisons of raw
values, so the PC and the board cannot disagree.
"""

from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta, Struct

from perceptui.core.data.encoder import UNSEEN, Encoder, LabelColumn, NumberColumn
from perceptui.core.data.limits import FLOAT32_MAX
from perceptui.core.errors import PerceptuiError

MAX_ALLOWANCE = 254  # the board counts out-of-range columns in a byte

_INTERVALS = 256  # boxes times watched columns: 2 kB of a board's flash
_FEWEST_WATCHED = 8
_SPARE_BOXES = 4  # for classes that lie in several clumps
# A box reaches past its rows by these shares of its own width and of the column's range.
_WIDTH_MARGIN, _RANGE_MARGIN = 0.25, 0.12
_GAP = 3 * _RANGE_MARGIN  # an empty stretch this wide parts two clumps
_REFUSED = 0.005  # the share of ordinary rows that cross-validation may refuse
_MAX_STRETCH = 2.5
_FOLDS, _FEWEST_TRIAL_ROWS, _MOST_TRIAL_ROWS = 5, 30, 2000
_VALUES_PER_BLOCK = 1 << 18


class Box(Struct, frozen=True):
    """Raw bounds for each watched column."""

    low: tuple[float, ...]
    high: tuple[float, ...]


class Familiarity(Struct, frozen=True, omit_defaults=True):
    """The novelty check of a model: which readings are like its training rows.

    A board answers "unknown" to the others. Columns are given by their position among the
    encoder's inputs.
    """

    watched: tuple[int, ...] = ()  # the number columns that the boxes bound, in order
    boxes: tuple[Box, ...] = ()
    complete: tuple[int, ...] = ()  # the number columns that were never blank
    allowance: Annotated[int, Meta(ge=0, le=MAX_ALLOWANCE)] = 0  # columns that may be out

    def check(self, encoder: Encoder) -> None:
        """Refuse one that was not made for these columns, as in a damaged model file."""
        numbers = set(_number_columns(encoder))
        if (
            not numbers.issuperset(self.watched + self.complete)
            or list(self.watched) != sorted(set(self.watched))
            or any(not len(box.low) == len(box.high) == len(self.watched) for box in self.boxes)
            or bool(self.watched) != bool(self.boxes)
        ):
            raise PerceptuiError("The ranges of familiar readings do not fit the columns.")

    def bounds(self) -> np.ndarray:
        """float32 [watched column, box, low or high]. With no column to bound, one box is all."""
        bounds = np.array([(box.low, box.high) for box in self.boxes], np.float64)
        shape = (len(self.boxes) or 1, 2, len(self.watched))
        return as_float32(bounds).reshape(shape).transpose(2, 0, 1)

    def accepts(self, encoder: Encoder, raw: np.ndarray) -> np.ndarray:
        """Whether each raw row is familiar."""
        outside, watched = np.zeros(len(raw), np.int32), []
        bounded, complete = set(self.watched), set(self.complete)
        for position, column in enumerate(encoder.inputs):
            values = np.ascontiguousarray(raw[:, position], np.float32)
            if isinstance(column, LabelColumn):
                outside += column.indices(values) == UNSEEN
                continue
            missing = column.is_missing(values)
            if position in complete:
                outside += missing
            if position in bounded:
                watched.append(np.where(missing, np.nan, values))
        return outside + fewest_outside(self.bounds(), watched) <= self.allowance


def fewest_outside(bounds: np.ndarray, watched: list[np.ndarray]) -> np.ndarray | int:
    """For each row, how many watched columns lie outside its best box. NaN lies outside none."""
    if not watched:
        return 0
    fewest = np.empty(len(watched[0]), np.uint16)
    block = max(_VALUES_PER_BLOCK // bounds.shape[1], 4096)
    for start in range(0, len(fewest), block):
        rows = slice(start, start + block)
        outside = np.zeros((bounds.shape[1], len(fewest[rows])), np.uint16)
        for values, intervals in zip(watched, bounds, strict=True):
            outside += (values[rows] < intervals[:, :1]) | (values[rows] > intervals[:, 1:])
        fewest[rows] = outside.min(axis=0)
    return fewest


class _Boxes(NamedTuple):
    """Each is [box, column]."""

    low: np.ndarray
    high: np.ndarray
    margin: np.ndarray


def fit_familiarity(encoder: Encoder, raw: np.ndarray, classes: np.ndarray | None) -> Familiarity:
    """Fit on raw training rows; `classes` is each row's class, or None for a regression."""
    numbers = np.array(_number_columns(encoder), np.intp)
    values = np.array(raw.T[numbers], np.float64, order="C")  # [column, row]
    for position, column_values in zip(numbers, values, strict=True):
        column = encoder.inputs[position]
        assert isinstance(column, NumberColumn)
        column_values[column.is_missing(raw[:, position])] = np.nan
    complete = numbers[~np.isnan(values).any(axis=1)]
    values[np.isinf(values)] = np.nan

    groups = np.zeros(len(raw), np.intp) if classes is None else np.asarray(classes, np.intp)
    trial = np.random.default_rng(0).permutation(len(raw))[:_MOST_TRIAL_ROWS]
    chosen = _most_telling(values, groups, trial, _most_watched(len(np.unique(groups))))
    values, spare = values[chosen], 0 if classes is None else _SPARE_BOXES

    reach = _held_out_reach(values[:, trial], groups[trial], spare)
    allowance, stretch = _calibrate(np.hstack([reach, _lone_label_reach(encoder, raw, trial)]))
    low, high, margin = _enclose(values, groups, spare)
    boxes = map(Box, _tidy(low - stretch * margin), _tidy(high + stretch * margin))
    return Familiarity(
        watched=tuple(numbers[chosen].tolist()),
        boxes=tuple(boxes) if len(chosen) else (),
        complete=tuple(complete.tolist()),
        allowance=allowance,
    )


def usual_size(encoder: Encoder) -> tuple[int, int]:
    """The boxes and watched columns to expect, before there is a fit."""
    classes = len(encoder.labels) or 1
    watched = min(len(_number_columns(encoder)), _most_watched(classes))
    return classes if watched else 1, watched


def _most_watched(classes: int) -> int:
    return max(_INTERVALS // classes, _FEWEST_WATCHED)


def _number_columns(encoder: Encoder) -> list[int]:
    return [at for at, column in enumerate(encoder.inputs) if isinstance(column, NumberColumn)]


def _most_telling(
    values: np.ndarray, groups: np.ndarray, trial: np.ndarray, room: int
) -> np.ndarray:
    """The `room` columns whose variance the classes explain best, in their own order."""
    filled = np.flatnonzero(~np.isnan(values).all(axis=1))
    if len(filled) <= room:
        return filled
    known, groups = np.nan_to_num(values[:, trial][filled]), groups[trial]
    within = sum(
        known[:, groups == group].var(axis=1) * np.mean(groups == group)
        for group in np.unique(groups)
    )
    explained = 1 - (within + 1e-300) / (known.var(axis=1) + 1e-300)
    return np.sort(filled[np.argsort(-explained, kind="stable")[:room]])


def _extent(values: np.ndarray) -> np.ndarray:
    """The lowest and highest value of each column; NaN for one that is all blank."""
    return np.array([np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)])


def _usual_range(values: np.ndarray) -> np.ndarray:
    """Each column's range less its most extreme values, so that a glitch widens no margin."""
    ordered = np.sort(values[:, :: values.shape[1] // _MOST_TRIAL_ROWS + 1], axis=1)
    counts, columns = np.sum(~np.isnan(ordered), axis=1), np.arange(len(ordered))
    extremes = np.where(counts < _FEWEST_TRIAL_ROWS, 0, counts // 100 + 1)
    return ordered[columns, counts - 1 - extremes] - ordered[columns, extremes]


def _enclose(values: np.ndarray, groups: np.ndarray, spare: int) -> _Boxes:
    """A box for each class, cut at the widest gaps while there are boxes to spare."""
    whole = np.nan_to_num(_extent(values))
    span = _usual_range(values)
    for fallback in (whole[1] - whole[0], np.abs(whole[1])):
        span = np.where(span > 0, span, fallback)
    clumps = [values[:, groups == group] for group in np.unique(groups)]
    cuts = min(spare, _INTERVALS // len(values) - len(clumps)) if len(values) else 0
    gaps = [_widest_gap(clump, span) for clump in clumps] if cuts > 0 else []
    for _ in range(cuts):
        widest = gaps.index(max(gaps))
        share, column, edge = gaps.pop(widest)
        if share < _GAP:
            break
        clump = clumps.pop(widest)
        above = clump[column] > edge
        clumps += [clump[:, ~above], clump[:, above]]
        gaps += [_widest_gap(part, span) for part in clumps[-2:]]
    extents = np.array([_extent(clump) for clump in clumps])
    low, high = np.where(np.isnan(extents), whole, extents).transpose(1, 0, 2)
    return _Boxes(low, high, _WIDTH_MARGIN * (high - low) + _RANGE_MARGIN * span)


def _widest_gap(clump: np.ndarray, span: np.ndarray) -> tuple[float, int, float]:
    """The gap as a share of its column's range, the column, and the value below the gap."""
    ordered = np.sort(clump, axis=1)
    steps = np.nan_to_num(np.diff(ordered, axis=1, append=ordered[:, -1:]))
    shares = steps.max(axis=1) / np.where(span > 0, span, 1)
    column = int(shares.argmax())
    return shares[column], column, ordered[column, steps[column].argmax()]


def _held_out_reach(values: np.ndarray, groups: np.ndarray, spare: int) -> np.ndarray:
    """How many margins each value lies outside the nearest box made without it: [row, column]."""
    reach = np.zeros(values.shape[::-1])
    if len(groups) < _FEWEST_TRIAL_ROWS or not len(values):
        return reach
    folds = np.arange(len(groups)) % _FOLDS
    for fold in range(_FOLDS):
        held = folds == fold
        low, high, margin = _enclose(values[:, ~held], groups[~held], spare)
        rows = values.T[held, None]
        outside = np.fmax(np.fmax(low - rows, rows - high), 0) / np.maximum(margin, 1e-60)
        nearest = np.minimum(outside, _MAX_STRETCH).sum(axis=2).argmin(axis=1)
        reach[held] = outside[np.arange(len(rows)), nearest]
    return reach


def _lone_label_reach(encoder: Encoder, raw: np.ndarray, trial: np.ndarray) -> np.ndarray:
    """Infinite where no other training row has the label, which shows how often new ones come."""
    reach = [np.zeros(len(trial))]  # so that there is always one more column than the allowance
    for position, column in enumerate(encoder.inputs):
        if isinstance(column, LabelColumn) and len(raw) >= _FEWEST_TRIAL_ROWS:
            indices = column.indices(np.ascontiguousarray(raw[:, position])) - UNSEEN
            reach.append(np.where(np.bincount(indices)[indices[trial]] == 1, np.inf, 0))
    return np.column_stack(reach)


def _calibrate(reach: np.ndarray) -> tuple[int, float]:
    """The smallest allowance, then the least stretch of the margins, that pass ordinary rows."""
    worst_first = -np.sort(-reach, axis=1)[:, : MAX_ALLOWANCE + 1]
    # A glitch or two in a short capture must not open the boxes to everything.
    refused = min(max(int(len(reach) * _REFUSED), 2), len(reach) - 1)
    needed = np.sort(worst_first, axis=0)[-1 - refused]
    allowance = min(int(np.sum(needed > _MAX_STRETCH)), len(needed) - 1)
    return allowance, float(needed[allowance].clip(1, _MAX_STRETCH))


def as_float32(values: float | np.ndarray) -> np.ndarray:
    """The nearest float32 values, with the largest finite one in place of an overflow."""
    return np.clip(values, -FLOAT32_MAX, FLOAT32_MAX).astype(np.float32)


def _tidy(bounds: np.ndarray) -> list[tuple[float, ...]]:
    """The shortest decimals that read back as the same float32 values."""
    return [tuple(float(str(bound)) for bound in box) for box in as_float32(bounds)]
