"""The twin of sketches/runtime/multiply.h and fixed.h: the same integers, for many rows at once."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from perceptui.core.boards import Precision
from perceptui.core.cores import blocks, for_each
from perceptui.core.firmware.blob import ActivationCode
from perceptui.core.firmware.twin.floating import Picks

TOTAL_BITS = 24  # of a neuron's running total
GAIN_ONE = 1 << 16
SOFTMAX_STEP = math.log(2) / 4096  # what one step of a softmax's sum is worth
# 2 to the minus 0, 1/64, 2/64 ... 1.
EXP2_TABLE = np.rint(2 ** (14 - np.arange(65) / 64)).astype(np.uint16)


def _sigmoid_tail(top: int, sums: np.ndarray) -> np.ndarray:
    return np.rint(top / (1 + np.exp(sums))).astype(np.min_scalar_type(top))


class FixedPoint(NamedTuple):
    """The int8 or int16 arithmetic. `floating.Floating` has the same methods for float."""

    bits: int  # of a weight
    top: int  # the highest level
    one_hot_level: int  # also that of a ramp that is fully up
    sigmoid_step: float  # what one step of a sigmoid's sum is worth
    sigmoid_end: int  # the step from which the tail is zero
    sigmoid_tail: np.ndarray  # the sigmoid of minus each sum; at 16 bits, of some of them

    @property
    def level_type(self) -> type[np.int64]:
        return np.int64

    @property
    def dropped_bits(self) -> int:
        """The low bits that are cut from each product of a weight and a level."""
        return self.bits - 8

    @property
    def weight_offset(self) -> int:
        return 1 << (self.bits - 1)

    def position(self, scaling: ArrayLike, raw: np.ndarray, fine: bool) -> np.ndarray:
        largest_exponent, offset, top = np.asarray(scaling, np.int64)[:3]
        top = 0xFFFFFF if fine else top
        bits = raw.view(np.int32).astype(np.int64)
        shift = largest_exponent - (bits >> 23 & 0xFF)
        size = ((((bits & 0x7FFFFF) | 0x800000) >> np.minimum(np.maximum(shift, 0), 32)) + 1) >> 1
        size[shift < 0] = 0xFFFFFF
        return (np.where(bits < 0, -size, size) + offset).clip(0, top)

    def rise(self, positions: np.ndarray, widths: np.ndarray) -> np.ndarray:
        return positions * self.one_hot_level // widths

    def sums(self, neurons: np.ndarray, levels: np.ndarray, picks: Picks) -> np.ndarray:
        weights = neurons["weights"].astype(np.int64)
        dense, choices = np.split(weights, [levels.shape[1]], axis=1)
        totals = neurons["bias"] @ (1 << np.array([0, 8, 16])) + self._dot(levels, dense)
        totals -= levels.sum(axis=1, keepdims=True) << 7
        choices = np.ascontiguousarray(choices.T)
        steps = (np.roll(choices, -1, axis=0) - choices + self.weight_offset) % (1 << self.bits)
        for index, rise in picks:
            totals += choices[index] * (self.one_hot_level >> self.dropped_bits)
            if rise is not None:
                totals += (steps[index] - self.weight_offset) * rise[:, None] >> self.dropped_bits
        half = 1 << (TOTAL_BITS - 1)
        totals, gains = (totals + half) % (2 * half) - half, neurons["gain"]
        return (totals * gains - (totals & 0xFF) * (gains & 0xFF)) // GAIN_ONE

    def _dot(self, levels: np.ndarray, weights: np.ndarray) -> np.ndarray:
        # These totals stay below 2**53, so the fast floating-point product is exact.
        totals = (levels.astype(float) @ weights.T.astype(float)).astype(np.int64)
        if self.dropped_bits:
            level_bytes, weight_bytes = levels.astype(np.uint8), weights.astype(np.uint8)

            def cut_low_bytes(rows: slice) -> None:
                totals[rows] -= (level_bytes[rows, None] * weight_bytes).sum(2, np.int32)

            for_each(cut_low_bytes, blocks(len(levels), weights.size // 2))
        return totals >> self.dropped_bits

    def clip(self, activation: ActivationCode, sums: np.ndarray) -> np.ndarray:
        return sums.clip(0, self.top)

    def sigmoid(self, sums: np.ndarray, sum_shift: int) -> np.ndarray:
        places = _shift_sums(np.where(sums < 0, ~sums, sums), sum_shift, self.sigmoid_end)
        table = self.sigmoid_tail.astype(np.int64)
        if self.bits == 8:
            tail = table[places]
        else:
            tail = _interpolate(table, np.minimum(places, 0x3000 + (places >> 2)))
        return np.where(sums < 0, tail, self.top - tail)

    def score(self, levels: np.ndarray) -> np.ndarray:
        return (levels * 257 / 2**16 if self.bits == 8 else levels / self.top).astype(np.float32)

    def softmax(self, sums: np.ndarray, sum_shift: int) -> np.ndarray:
        places = _shift_sums(sums.max(axis=1, keepdims=True) - sums, sum_shift, 0xFFFF)
        powers = (
            _interpolate(EXP2_TABLE.astype(np.int64), (places & 0xFFF) << 2) << 1 >> (places >> 12)
        )
        return (powers * (2**30 // powers.sum(axis=1, keepdims=True)) / 2**30).astype(np.float32)


def _shift_sums(steps: np.ndarray, sum_shift: int, limit: int) -> np.ndarray:
    """A saturating left shift. A layer with very large weights has its sums in coarser steps."""
    return np.minimum(steps << min(sum_shift, 16), limit)


def _interpolate(table: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Linear interpolation in a falling table, whose entries lie 256 places apart."""
    before, after = table[places >> 8], table[(places >> 8) + 1]
    return before - (((before - after) * (places & 0xFF) + 128) >> 8)


FIXED_POINT: dict[Precision, FixedPoint] = {
    "int8": FixedPoint(
        bits=8,
        top=255,
        one_hot_level=256,
        sigmoid_step=1 / 64,
        sigmoid_end=399,
        sigmoid_tail=_sigmoid_tail(255, (np.arange(400) + 0.5) / 64),
    ),
    "int16": FixedPoint(
        bits=16,
        top=1 << 14,
        one_hot_level=1 << 12,
        sigmoid_step=1 / 4096,
        sigmoid_end=42 * 1024,
        sigmoid_tail=_sigmoid_tail(1 << 14, np.r_[0 : 4 : 1 / 16, 4 : 11 : 1 / 4]),
    ),
}
