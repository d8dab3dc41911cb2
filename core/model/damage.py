"""Checks that a stored model's columns make sense. Their types are checked as they are read."""

import numpy as np

from perceptui.core.data.encoder import Encoder, LabelColumn, NumberColumn
from perceptui.core.data.limits import FLOAT32_MAX
from perceptui.core.data.motion.window import Window
from perceptui.core.data.settings import MAX_RAMPS
from perceptui.core.errors import PerceptuiError


def check_columns(encoder: Encoder, window: Window | None) -> None:
    if not encoder.inputs or not encoder.targets:
        raise PerceptuiError("It has no inputs, or no target.")
    channels = window.channels if window else ()
    names = [column.name for column in channels or encoder.inputs]
    if encoder.source_columns and not set(names).issubset(encoder.source_columns):
        raise PerceptuiError("Its inputs are not among its source_columns.")
    for column in (*channels, *encoder.inputs, *encoder.targets):
        fault = _label_fault(column) if isinstance(column, LabelColumn) else _number_fault(column)
        if fault:
            raise PerceptuiError(f"In its column '{column.name}', {fault}.")


def _label_fault(column: LabelColumn) -> str | None:
    if not column.labels or len(set(column.labels)) < len(column.labels):
        return "the labels are missing or repeated"
    return None


def _number_fault(column: NumberColumn) -> str | None:
    raw = [(field, getattr(column, field)) for field in ("low", "high", "fill", "center")]
    for field, value in [*raw, *(("a missing code", code) for code in column.missing_codes)]:
        if abs(value) > FLOAT32_MAX:
            return f"{field} is {value:g}, which is beyond a float32's ±3.4e38"
    if column.low > column.high:
        return f"low ({column.low:g}) is above high ({column.high:g})"
    with np.errstate(all="ignore"):
        ends = column.scaled(np.array([column.low, column.high]))
    if column.scale <= 0 or not np.isfinite(ends).all():
        return "the normalization does not fit the range from low to high"
    if column.signed_log and not (column.scaling == "log" and column.knots):
        return "signed_log is only for ramps that are normalized by log"
    means = column.ramp_means
    if means and (len(means) != column.ramps or np.abs(means).max() > 2):
        return "the ramp_means do not fit the ramps"
    knots = np.array(column.knots)
    if len(knots) and not (
        3 <= len(knots) <= MAX_RAMPS + 1
        and column.low <= knots[0] < knots[-1] <= column.high
        and (np.diff(column.scaled(knots)) > 0).all()
    ):
        return f"the knots of its ramps are not 3 to {MAX_RAMPS + 1} rising values from low to high"
    return None
