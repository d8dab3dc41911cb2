"""The twin of sketches/learner/scaling.h, equal to the bit. All of it is in float32."""

from collections.abc import Sequence
from itertools import combinations, count, islice
from typing import NamedTuple

import numpy as np

from perceptui.core.firmware.learner import SMALLEST_VALUE, LearnerPlan

SIGNAL_ONE = 256
MOST_INPUT = 4  # either side of the centre, once normalized

_CROWDED = SIGNAL_ONE * 3 // 8
_SAMPLE, _QUARTILE = 24, 5
_SMALLEST = np.float32(SMALLEST_VALUE)


class Scaling(NamedTuple):
    """How a board that learns normalizes its inputs.

    An input is `(value - center) * gain / SIGNAL_ONE`, cut off at ±MOST_INPUT. One that has knots
    rises by 1 from each to the next instead, is 0 in their middle, and goes on for 1 at each end.
    """

    center: np.ndarray  # [input]
    gain: np.ndarray
    knot: np.ndarray  # [input, class]: rising, and then infinite
    reach: (
        np.ndarray
    )  # [class]: how far from its readings is near, times the gain; 0 if it has none

    @classmethod
    def from_numbers(cls, numbers: np.ndarray, inputs: int) -> "Scaling":
        classes = (len(numbers) - 2 * inputs) // (inputs + 1)
        center, gain, knot, reach = np.split(numbers, [inputs, 2 * inputs, -classes])
        return cls(center, gain, knot.reshape(inputs, classes), reach)

    def numbers(self) -> np.ndarray:
        """In the board's order."""
        return np.concatenate([part.ravel() for part in self])

    @property
    def knots(self) -> list[np.ndarray]:
        """Those of each input. Most have none."""
        return [own[own < np.inf] for own in self.knot]

    @np.errstate(all="ignore")
    def signals(self, rows: np.ndarray) -> np.ndarray:
        """Raw rows, normalized, each with a last signal of 1."""
        rows, most = np.asarray(rows, np.float32), MOST_INPUT * SIGNAL_ONE
        inputs = np.nan_to_num((rows - self.center) * self.gain, nan=-most)
        inputs = inputs.clip(-most, most).astype(np.int64)
        for at, knots in enumerate(self.knots):
            if len(knots):
                inputs[:, at] = _between_knots(rows[:, at], knots)
        return np.column_stack([inputs, np.full(len(inputs), SIGNAL_ONE)])


def _between_knots(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    at = np.sum(values[:, None] >= knots[1:-1], axis=1)
    part = np.nan_to_num((values - knots[at]) / np.diff(knots)[at], nan=-1).clip(-1, 2)
    return (part * SIGNAL_ONE).astype(np.int64) + (2 * at + 1 - len(knots)) * (SIGNAL_ONE // 2)


@np.errstate(over="ignore")
def fit_scaling(plan: LearnerPlan, readings: Sequence[np.ndarray]) -> Scaling:
    """For every input at once."""
    ordered = {label: np.sort(rows, axis=0) for label, rows in enumerate(readings) if len(rows)}
    whole = np.ptp(np.vstack(readings), axis=0)
    turns = (it[turn % len(it)] for turn in count() for it in readings if len(it))
    sample = np.sort([*islice(turns, _SAMPLE)], axis=0)
    lower, upper = sample[_QUARTILE], sample[-1 - _QUARTILE]
    scale = np.where(upper > lower, np.minimum(upper - lower, whole / 4), whole / 4)

    steps = np.array(plan.sensor_steps, np.float32)
    noise = finest = np.maximum(np.where(steps + whole > 0, steps, np.abs(lower) / 32), _SMALLEST)
    if len(spreads := np.sort([_spread(it) for it in ordered.values() if len(it) > 1], axis=0)):
        finest, noise = np.maximum(noise, spreads[[0, (len(spreads) - 1) // 2]])
    least = np.maximum(noise * np.minimum((scale / noise).max() or 1, 4, dtype="f4"), _SMALLEST)
    gain = SIGNAL_ONE / np.maximum(scale, least)

    medians = {label: rows[len(rows) // 2] for label, rows in ordered.items()}
    reach, needs_knots = np.zeros(len(readings), np.float32), np.zeros(plan.inputs, bool)
    reach[[*medians]] = SIGNAL_ONE / 2
    for first, second in combinations(medians, 2):
        gap = np.abs(medians[first] - medians[second])
        distance = (gap * gain).max()
        reach[[first, second]] = np.minimum(reach[[first, second]], distance * np.float32(0.375))
        needs_knots |= (distance < _CROWDED) & (gap > finest)
    reach[[*medians]] += np.maximum((noise * gain).max() * np.float32(2), _SMALLEST)

    knot = np.full((plan.inputs, len(readings)), np.inf, np.float32)
    for at in np.flatnonzero(needs_knots):
        knots: list[np.float32] = []
        for median in sorted(it[at] for it in medians.values()):
            if not knots or median - knots[-1] > finest[at]:
                knots.append(median)
        if len(knots) > 2:
            knot[at, : len(knots)] = knots
    return Scaling((lower + upper) / 2, gain, knot, reach)


def _spread(ordered: np.ndarray) -> np.ndarray:
    half = len(ordered) // 2
    tightest = (ordered[half:] - ordered[:-half]).min(axis=0)
    return np.minimum(ordered[-1] - ordered[0], 6 * tightest)
