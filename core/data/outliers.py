"""Values far outside the rest of a column: a sensor's error code, or a lone glitch."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from perceptui.core.data.cells import Cells
from perceptui.core.data.correlation import beyond_chance, class_means, ranks, residuals, sample

_MOST_ODD_VALUES = 8  # different ones, at each end
_USUAL_CODES = {999, 9999, 99999, 32767, 65535, 4294967295, -99, -127, -200, -999, -9999, -32768}
_OUT_OF_RANGE = {8190, 8191}  # a VL53L0X's
_MOST_INPUTS = 30  # that a plateau is judged by


class Outliers(NamedTuple):
    codes: tuple[float, ...] = ()  # repeated, so they mean something: a key, a limit or "missing"
    glitches: tuple[float, ...] = ()


def find_outliers(ordered: np.ndarray) -> Outliers:
    """`ordered` holds a column's known values, sorted."""
    if _has_close_ends(ordered):
        return Outliers()
    starts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
    if len(starts) < 3:
        return Outliers()
    values, counts = ordered[starts], np.diff(starts, append=len(ordered))
    if len(starts) <= 5:
        return _among_few(values, counts)
    spare = min(_MOST_ODD_VALUES, max(len(values) // 8, 1))
    # Each end is judged against the other's inner edge, so that two codes cannot hide each other.
    top = _odd_end(values[::-1], counts[::-1], spare, values[spare])
    bottom = _odd_end(values, counts, spare, values[-1 - spare])
    if not top + bottom:
        return Outliers()
    odd = np.r_[:bottom, len(values) - top : len(values)]
    repeated = counts[odd] > 1
    return Outliers(tuple(values[odd[repeated]].tolist()), tuple(values[odd[~repeated]].tolist()))


def _has_close_ends(ordered: np.ndarray) -> bool:
    """A quick test that clears most columns: the outermost values differ, and have no wide gap."""
    count = _MOST_ODD_VALUES + 1
    if len(ordered) < 2 * count:
        return False
    lowest, highest = ordered[:count].tolist(), ordered[-count:].tolist()
    gaps = [above - below for end in (lowest, highest) for below, above in pairwise(end)]
    return min(gaps) > 0 and max(gaps) < (highest[0] - lowest[-1]) / 10


def means_missing(code: float, values: np.ndarray) -> bool:
    """Whether a code is a customary sign for no reading, or the one negative among the values."""
    return _is_customary(code) or _is_only_negative(code, values)


def missing_in_target(
    codes: Sequence[float], target: np.ndarray, inputs: Sequence[Cells]
) -> tuple[float, ...]:
    """Those of a target's codes that are no plateau, such as a controller's at its limit."""

    def missing(code: float) -> bool:
        no_amount = _is_nines(code) or _is_only_negative(code, target)
        if code < 0 and no_amount and _is_customary(code):
            return True
        return means_missing(code, target) and not _inputs_foretell(code, target, inputs)

    return tuple(filter(missing, codes))


def _is_nines(code: float) -> bool:
    return bool(re.fullmatch(r"-99+|999+", f"{code:.10g}".replace(".", "")))  # 999.9 too


def _is_customary(code: float) -> bool:
    return code in _USUAL_CODES | _OUT_OF_RANGE or _is_nines(code)


def _is_only_negative(code: float, values: np.ndarray) -> bool:
    return code < 0 and bool((values[values < 0] == code).all())


def _inputs_foretell(code: float, target: np.ndarray, inputs: Sequence[Cells]) -> bool:
    """Whether the inputs show which rows hold the code. A sensor's failures come at any values."""
    rows = np.append(sample(np.flatnonzero(target == code)), sample(np.flatnonzero(target != code)))
    held = (target[rows] == code).astype(float)
    terms = []
    for cells in inputs[:_MOST_INPUTS]:
        if cells.numeric:
            # Inputs that fail along with the target foretell nothing.
            places = ranks(np.where(cells.numbers[rows] == code, np.nan, cells.numbers[rows]))
            working = (cells.numbers[rows] != code) & ~np.isnan(cells.numbers[rows])
            terms += [places, (places**2 - 1 / 3) * working]
        elif 10 * cells.variety <= len(rows):
            terms.append(class_means(held, cells.labels.codes[rows]))
    left = residuals(held, *terms)
    fitted = ranks(held - left)
    apart = fitted[held == 1].mean() - fitted[held == 0].mean()  # 1 where they do not overlap
    return bool(terms) and apart > 0.7 and beyond_chance(held, left, len(terms))


def _among_few(values: np.ndarray, counts: np.ndarray) -> Outliers:
    """So few values say little about what is far, so only a well-known code counts: 0, 1, -999."""
    for end, others in ((0, values[1:]), (-1, values[:-1])):
        code = float(values[end])
        far = np.abs(others - code).min() > 30 * np.ptp(others)
        if far and code in _USUAL_CODES and counts[end] > 1:
            return Outliers((code,))
    return Outliers()


def _odd_end(values: np.ndarray, counts: np.ndarray, spare: int, far_edge: float) -> int:
    """How many of the first different values lie beyond a wide gap."""
    edge = values[: spare + 1].tolist()
    for count in range(spare, 0, -1):
        outer, inner = edge[count - 1], edge[count]
        gap, extent = abs(outer - inner), abs(far_edge - inner)
        if gap < extent / 10 or 0 in edge[:count]:  # zero is a real reading, however far off
            continue
        odd, total = counts[:count].sum(), counts.sum()
        repeated = counts[count - 1] > 1
        if count == 1 and repeated and outer in _USUAL_CODES:
            only_negative = outer < 0 <= min(inner, far_edge)
            if gap > extent / 2 or only_negative:
                return 1
        # The fewer values a column has, the less its range says about what is far.
        varied = len(values) - count >= 20
        # Many rows on several values are a class; on one or two whole ones, a code.
        is_code = repeated and count <= 2 and outer % 1 == 0 and odd < 0.9 * total
        if is_code and gap > (3 if varied else 30) * extent:
            return count
        if odd <= max(1, total // 200) and varied and gap > 10 * extent:
            return count
    return 0
