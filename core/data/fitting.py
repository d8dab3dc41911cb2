"""A column's scaling or labels, from its training rows alone."""

import math
import re
from collections.abc import Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from perceptui.core.data.cells import Cells, label_key
from perceptui.core.data.coarse import grid_step, outward
from perceptui.core.data.encoder import BLANK, LabelColumn, NumberColumn
from perceptui.core.data.limits import FLOAT32_MAX
from perceptui.core.data.names import tidy
from perceptui.core.data.outliers import find_outliers, means_missing, missing_in_target
from perceptui.core.data.roles import ColumnRole
from perceptui.core.data.settings import USUAL_RAMPS, ColumnSettings, Encoding, Scaling
from perceptui.core.data.table import Table
from perceptui.core.data.thresholds import Gap
from perceptui.core.errors import PerceptuiError

# Inputs are clamped this far beyond the training range, as a share of it. The board spends its
# 16 bits on the whole span, so a wider margin costs precision.
CLASSIFIER_MARGIN, REGRESSION_MARGIN = 0.25, 0.5
_TINY = 1e-30  # below this a float32 is as good as zero
# A board has 22 bits or more for a column with ramps, so even the narrowest has 256 steps.
_NARROWEST_RAMP = 2**-14
_FLOAT32_STEPS = 2**-19  # 16 of them, as a share of the value
_ROWS_FOR_MEANS = 256
_SPARSE_SPAN = 2  # the most that a mostly constant column may span once z-scored


def fit_number(
    name: str,
    values: np.ndarray,
    chosen: ColumnSettings,
    scaling: Scaling,
    margin: float,
    ramps: int = 0,
    thresholds: Sequence[Gap] = (),
) -> NumberColumn:
    may_take_log = not (chosen.scaling or chosen.range) and scaling != "log"
    scaling = chosen.scaling or ("min-max" if chosen.range else scaling)
    ordered = _known(values)
    codes, flag_codes = chosen.missing_codes, False
    if codes is None:
        codes, glitches = find_outliers(ordered)
        if chosen.missing in (None, "flag"):
            flag_codes = bool(codes)
        else:  # with no flag to keep a code apart, filling it in would lose it
            codes = tuple(code for code in codes if means_missing(code, ordered))
        usual = ordered[~np.isin(ordered, codes + glitches)] if codes or glitches else ordered
    else:
        usual = ordered[~np.isin(ordered.astype(np.float32), np.array(codes, np.float32))]
    coded = bool(codes) and not flag_codes and len(usual) < len(ordered)
    had_missing = len(ordered) < len(values) or coded
    if not len(usual):
        usual = np.zeros(1)

    least, most = float(usual[0]), float(usual[-1])
    reach = margin * (most - least) or max(abs(most), 1.0)
    slack = (most - least) / 4

    def beyond(value: float, way: int, slack: float = slack) -> float:
        """The ends may be one row's values, so none is stored as it is."""
        return min(max(float(outward(value, slack, way)), -FLOAT32_MAX), FLOAT32_MAX)

    low, high = beyond(least - reach, -1), beyond(most + reach, 1)
    shift = 0.0
    if scaling == "log":
        shift = 0.0 if least > _TINY else max(1, -least / 1000) - beyond(least, -1, -least / 2)
        half = (least + shift) / 2
        low = max(low, beyond(half, -1, half / 2) - shift)
    center, scale = _center_and_scale(np.log(usual + shift) if scaling == "log" else usual, scaling)
    if chosen.range and scaling == "min-max":
        start, end = chosen.range
        if not -FLOAT32_MAX < start < end < FLOAT32_MAX:
            raise PerceptuiError(f"The range of '{name}' must go from a lower number to a higher.")
        center, scale = start, end - start
        low = start if start <= least else beyond(least, -1)
        high = end if most <= end else beyond(most, 1)

    fill = float(usual.mean()) if chosen.missing == "mean" else _quantile(usual, 0.5)
    if chosen.missing == "zero":
        fill = min(max(0.0, low), high) if scaling == "log" else 0.0
        low, high = min(low, fill), max(high, fill)
    flag = chosen.missing == "flag" or (chosen.missing is None and had_missing)
    column = NumberColumn(
        name, scaling, center, scale, low, high, fill, shift, tuple(codes), flag, flag_codes
    )
    if thresholds:
        base = _at_quantiles(column, usual, USUAL_RAMPS, may_take_log)
        if knots := _around(base, usual, thresholds):
            return _centred(replace(base, knots=knots), usual)
    if ramps > 1:
        return _centred(_at_quantiles(column, usual, ramps, may_take_log), usual)
    return column


def _at_quantiles(
    column: NumberColumn, ordered: np.ndarray, ramps: int, may_take_log: bool
) -> NumberColumn:
    """Values that span many decades leave ramps too narrow for a board, but for their logarithm."""
    # Each is a value of the column, so that no ramp lies between the two values of a switch.
    quantiles = ordered[np.rint(np.linspace(0, len(ordered) - 1, ramps + 1)).astype(np.intp)]
    column = replace(column, knots=_knots(column, quantiles))
    if may_take_log and column.ramps < ramps and len(sizes := np.abs(ordered[ordered != 0])):
        least = max(sizes.min(), _TINY * max(sizes.max(), 1))
        shift = float(outward(least / 2, least / 4, -1))
        logged = replace(column, scaling="log", log_shift=shift, signed_log=True)
        center, scale = _center_and_scale(logged.logged(ordered), "log")
        logged = replace(logged, center=center, scale=scale)
        if len(knots := _knots(logged, quantiles)) > len(column.knots):
            return replace(logged, knots=knots)
    return column


def _around(column: NumberColumn, ordered: np.ndarray, gaps: Sequence[Gap]) -> tuple[float, ...]:
    """Knots with a ramp across each gap, which is widened if it is too narrow for a board."""
    below, above = column.scaled(np.clip(gaps, ordered[0], ordered[-1])).T
    lacking = (2 * _narrowest(column) / column.scale - (above - below)).clip(0) / 2
    sides = column.unscaled(np.append(below - lacking, above + lacking))
    return _knots(column, np.sort([ordered[0], *sides, ordered[-1]]).clip(ordered[0], ordered[-1]))


def _centred(column: NumberColumn, ordered: np.ndarray) -> NumberColumn:
    if not column.knots:
        return column
    some = ordered[:: len(ordered) // _ROWS_FOR_MEANS + 1]
    return replace(column, ramp_means=tuple(column.ramped(some).mean(axis=1).round(2).tolist()))


def _narrowest(column: NumberColumn) -> float:
    """The least width of a ramp, after any logarithm."""
    start, end = column.logged(np.array([column.low, column.high])).tolist()
    least_size = 1 if column.scaling == "log" else _TINY / _FLOAT32_STEPS
    return max(_NARROWEST_RAMP * (end - start), _FLOAT32_STEPS * max(-start, end, least_size))


def _knots(column: NumberColumn, marks: np.ndarray) -> tuple[float, ...]:
    """Rising values, without those that are too close. None where that leaves only one ramp.

    They are rounded, as is all that a model keeps of single rows.
    """
    places, narrowest, last = column.logged(marks).tolist(), _narrowest(column), len(marks) - 1
    kept = [0]
    for at in range(1, last):
        if min(places[at] - places[kept[-1]], places[-1] - places[at]) >= narrowest:
            kept.append(at)
    if len(kept) < 2:
        return ()
    knots = marks[[*kept, last]]
    gaps = np.diff(knots, prepend=-np.inf, append=np.inf)
    step = grid_step(np.minimum(gaps[:-1], gaps[1:]) / 10)
    rounded = (float(f"{knot:.12g}") for knot in np.rint(knots / step) * step + 0)
    return tuple(min(max(knot, column.low), column.high) for knot in rounded)


def with_target_codes(
    table: Table, roles: Sequence[ColumnRole], chosen: Mapping[str, ColumnSettings]
) -> dict[str, ColumnSettings]:
    """The choices, completed with which far values of each number target are missing ones."""
    completed = dict(chosen)
    inputs = [table.columns[column.name] for column in roles if column.role == "input"]
    for name, role, kind, _ in roles:
        if role == "target" and kind == "number":
            own, values = replace(chosen[name], missing="drop-row"), table.columns[name].numbers
            if own.missing_codes is None and (codes := find_outliers(_known(values)).codes):
                own = replace(own, missing_codes=missing_in_target(codes, values, inputs))
            completed[name] = own
    return completed


def _known(values: np.ndarray) -> np.ndarray:
    ordered = np.sort(values)
    known = ordered[: ordered.searchsorted(ordered.dtype.type(np.nan))]
    return known.astype(np.float64, copy=False)


def _center_and_scale(ordered: np.ndarray, scaling: Scaling) -> tuple[float, float]:
    span = float(ordered[-1] - ordered[0])
    if scaling == "none":
        return 0.0, 1.0
    if scaling == "min-max" or not span:
        return float(ordered[0]), span or 1.0
    mean = float(ordered.sum()) / len(ordered)
    squares = ordered - mean
    deviation = math.sqrt(np.square(squares, out=squares).sum() / len(ordered))
    quartiles = _quantile(ordered, 0.75) - _quantile(ordered, 0.25)
    median = _quantile(ordered, 0.5)
    if median in (ordered[0], ordered[-1]) or not quartiles:
        # A pixel that is nearly always dark has a tiny deviation, which would blow up its rare ink.
        deviation = max(deviation, span / _SPARSE_SPAN)
    if scaling == "robust":
        return median, quartiles or deviation
    return mean, deviation


def _quantile(ordered: np.ndarray, share: float) -> float:
    place, part = divmod(share * (len(ordered) - 1), 1)
    below, above = ordered[int(place)], ordered[min(int(place) + 1, len(ordered) - 1)]
    return float(below + part * (above - below))


def fit_labels(
    name: str, cells: Cells, rows: np.ndarray, chosen: ColumnSettings, encoding: Encoding
) -> LabelColumn:
    """The labels that the user listed, in that order, then the rows' others in sorted order."""
    codes, texts = cells.labels
    seen = np.flatnonzero(np.bincount(codes.take(rows)))
    found = sorted((texts[code] for code in seen), key=_sorting_key)
    labels: dict[str, str] = {}
    for label in [*map(tidy, chosen.labels or ()), *found]:
        labels.setdefault(label_key(label), label)
    listed = tuple(labels.values()) or (BLANK,)
    return LabelColumn(name, listed, chosen.encoding or encoding, cells.strings and cells.numeric)


def _sorting_key(label: str) -> tuple[int, float, str, str]:
    """A blank first, then numbers by their value, then words."""
    if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", label):
        return 1, float(label), label, label
    return (2 if label else 0), 0, label.casefold(), label
