"""The twin of sketches/runtime/maths.h and floating.h: float32 steps in the same order."""

import numpy as np
from numpy.typing import ArrayLike

from perceptui.core.firmware.blob import ActivationCode

LIMIT = 1e15  # of a level or a weight, so that no sum can overflow

# For each one-hot column and each column of ramps, the weight that each row picks. With ramps, also
# how far it goes on towards the next weight.
Picks = list[tuple[np.ndarray, np.ndarray | None]]

_LN2 = np.float32(0.6931472)
_EXP_SERIES = (0.009582854, 0.055906426, 0.24024099, 0.6931242, 1.0)
_LOG_SERIES = (0.2857143, 0.4, 0.6666667, 2.0)


def clamp(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """Unlike `np.clip`, this treats NaN and the sign of zero as the C does."""
    below, above = np.float32(low), np.float32(high)
    return np.where(values > below, np.where(values < above, values, above), below)


def exp(values: np.ndarray) -> np.ndarray:
    exponent = clamp(values, -80, 88) * np.float32(1.442695)
    whole = (exponent + np.float32(128.5)).astype(np.int32) - 128
    power = _horner(_EXP_SERIES, exponent - whole.astype(np.float32))
    return (power.view(np.int32) + (whole << 23)).view(np.float32)


def log(values: np.ndarray) -> np.ndarray:
    bits = clamp(values, 1e-37, np.inf).view(np.int32)
    whole = ((bits + 0x4AFB0D) >> 23) - 127
    rest = (bits - (whole << 23)).view(np.float32)
    ratio = (rest - 1) / (rest + 1)
    return whole.astype(np.float32) * _LN2 + ratio * _horner(_LOG_SERIES, ratio * ratio)


def signed_log(values: np.ndarray, unit: float) -> np.ndarray:
    sizes = log(np.abs(values) / np.float32(unit) + 1)
    return np.where(np.signbit(values), -sizes, sizes)


def _horner(coefficients: tuple[float, ...], values: np.ndarray) -> np.ndarray:
    total = np.full_like(values, coefficients[0])
    for coefficient in coefficients[1:]:
        total = values * total + np.float32(coefficient)
    return total


class Floating:
    top = 1
    level_type = np.float32

    def position(self, scaling: ArrayLike, raw: np.ndarray, fine: bool) -> np.ndarray:
        low, high, centre, gain, _ = np.asarray(scaling, np.float32)
        return self.clip(ActivationCode.LINEAR, (clamp(raw, low, high) - centre) * gain)

    def rise(self, positions: np.ndarray, widths: np.ndarray) -> np.ndarray:
        return positions / widths

    def sums(self, neurons: np.ndarray, levels: np.ndarray, picks: Picks) -> np.ndarray:
        weights = np.ascontiguousarray(neurons["weights"].T)
        totals = np.tile(neurons["bias"], (len(levels), 1))
        for column, column_weights in zip(levels.T, weights, strict=False):
            totals += column[:, None] * column_weights
        if picks:
            choices = weights[levels.shape[1] :]
            steps = np.roll(choices, -1, axis=0) - choices
            for index, rise in picks:
                if rise is not None:
                    rise = rise[:, None]
                    np.add(totals, steps[index] * rise, out=totals, where=rise > 0)
            totals += sum((choices[index] for index, _ in picks), np.float32(0))
        return totals

    def clip(self, activation: ActivationCode, sums: np.ndarray) -> np.ndarray:
        return clamp(sums, 0 if activation == ActivationCode.RELU else -LIMIT, LIMIT)

    def sigmoid(self, sums: np.ndarray, sum_shift: int) -> np.ndarray:
        odds = _exp_neg(np.abs(sums))
        return np.where(sums < 0, odds, 1) / (1 + odds)

    def score(self, levels: np.ndarray) -> np.ndarray:
        return levels

    def softmax(self, sums: np.ndarray, sum_shift: int) -> np.ndarray:
        powers = _exp_neg(sums.max(axis=1, keepdims=True) - sums)
        # A cumulative sum adds from left to right, as the C does.
        return powers * (1 / powers.cumsum(axis=1)[:, -1:])


def _exp_neg(gaps: np.ndarray) -> np.ndarray:
    return np.where(gaps < 60, exp(-gaps), 0)
