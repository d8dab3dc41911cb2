"""The twin of backprop.h, scaling.h and learner.h in sketches/learner/, equal to the bit."""

import zlib
from collections.abc import Iterator, Sequence
from itertools import count, cycle, islice
from typing import NamedTuple

import numpy as np

from perceptui.core.firmware.learner import (
    ROUND_STEPS,
    SMALLEST_VALUE,
    LearnerPlan,
    short_bytes,
    shortened,
)

SIGNAL_ONE, WEIGHT_ONE = 256, 4096
MOST_INPUT = 4  # either side of the centre, once normalized

_MOST_HIDDEN, _MOST_WEIGHT, _MOST_DELTA = 15 * SIGNAL_ONE, 6 * WEIGHT_ONE, WEIGHT_ONE // 4
_MOST_SUM = 32767
_MOST_ROUNDS, _FIRST_RATE, _SMALL_ERROR = 50, 32, WEIGHT_ONE // 32
_SAMPLE, _QUARTILE = 24, 5
_SMALLEST_SCALE = np.float32(SMALLEST_VALUE)


class Learned(NamedTuple):
    """What a board has learned, in its own numbers.

    An input is `(value - center) * gain / SIGNAL_ONE`, cut off at ±MOST_INPUT. A weight is its
    number over WEIGHT_ONE, and a neuron's last is its bias. The hidden layer is ReLU. The scores
    are a softmax in base 2, among the `taught` classes. A reading outside every box is unknown.
    """

    center: np.ndarray  # float32 [input]
    gain: np.ndarray
    low: np.ndarray  # float32 [class, input]: a box around each class
    high: np.ndarray
    hidden: np.ndarray  # int [neuron, input and bias]
    output: np.ndarray  # int [class, hidden neuron and bias]

    @property
    def taught(self) -> np.ndarray:
        """bool [class]. The others have an empty box."""
        return self.low[:, 0] <= self.high[:, 0]

    @property
    def hash(self) -> str:
        """The board's `model`."""
        scaling = np.array(self[:2], "<f4").tobytes() + short_bytes(np.array(self[2:4]))
        weights = np.concatenate([self.hidden.ravel(), self.output.ravel()]).astype("<i2")
        return f"{zlib.crc32(scaling + weights.tobytes()):08x}"

    def signals(self, rows: np.ndarray) -> np.ndarray:
        """Raw rows, normalized, each with a last signal of 1."""
        most = MOST_INPUT * SIGNAL_ONE
        with np.errstate(all="ignore"):
            inputs = (np.asarray(rows, np.float32) - self.center) * self.gain
        inputs = np.nan_to_num(inputs, nan=-most).clip(-most, most).astype(np.int64)
        return np.column_stack([inputs, np.full(len(inputs), SIGNAL_ONE)])

    def answers(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each raw row's class, or -1 for unknown; and its scores."""
        boxed, taught = np.asarray(rows, np.float32)[:, None], self.taught.tolist()
        familiar = np.any(np.all((boxed >= self.low) & (boxed <= self.high), axis=2), axis=1)
        _, scores, best = zip(
            *(_forward(self, it, taught) for it in self.signals(rows)), strict=True
        )
        return np.where(familiar, best, -1), np.array(scores, np.float32) / WEIGHT_ONE


class Progress(NamedTuple):
    steps: int
    error: int  # the mean of a round, over WEIGHT_ONE


def learn(plan: LearnerPlan, readings: Sequence[np.ndarray]) -> tuple[Learned, list[Progress]]:
    """`readings` has float32 [reading, input] for each class, and is not empty in all of them."""
    learned = Learned(*_fit_scaling(plan, readings), *_start_weights(plan))
    taught, progress = learned.taught.tolist(), []
    turns = cycle([(at, cycle(learned.signals(it))) for at, it in enumerate(readings) if len(it)])
    for round in range(_MOST_ROUNDS):
        rate = _FIRST_RATE - _FIRST_RATE * round // _MOST_ROUNDS
        steps = islice(turns, ROUND_STEPS)
        errors = [_step(learned, next(rows), label, rate, taught) for label, rows in steps]
        progress.append(Progress((round + 1) * ROUND_STEPS, sum(errors) // ROUND_STEPS))
        if max(errors) <= _SMALL_ERROR:
            break
    return learned, progress


def _forward(
    learned: Learned, inputs: np.ndarray, taught: list[bool]
) -> tuple[np.ndarray, list[int], int]:
    hidden = np.full(len(learned.hidden) + 1, SIGNAL_ONE)
    hidden[:-1] = np.minimum(np.maximum(learned.hidden @ inputs >> 12, 0), _MOST_HIDDEN)
    sums = _limited(learned.output @ hidden >> 12, _MOST_SUM).tolist()
    best = max((at for at, it in enumerate(taught) if it), key=sums.__getitem__)
    parts = [_halved(sums[best] - own) if it else 0 for own, it in zip(sums, taught, strict=True)]
    share = WEIGHT_ONE * WEIGHT_ONE // sum(parts)
    return hidden, [part * share >> 12 for part in parts], best


def _step(learned: Learned, inputs: np.ndarray, label: int, rate: int, taught: list[bool]) -> int:
    hidden, errors, _ = _forward(learned, inputs, taught)
    errors[label] -= WEIGHT_ONE
    deltas = np.array([error * rate + 128 >> 8 for error in errors])
    sent_back = deltas[:, None] * learned.output[:, :-1] + WEIGHT_ONE // 2 >> 12
    back = _limited(sent_back.sum(axis=0), _MOST_DELTA)
    _descend(learned.hidden, inputs, back * (hidden[:-1] > 0))
    _descend(learned.output, hidden, deltas)
    return -errors[label]


def _descend(weights: np.ndarray, signals: np.ndarray, deltas: np.ndarray) -> None:
    weights[:] = _limited(weights - (deltas[:, None] * signals + 128 >> 8), _MOST_WEIGHT)


def _limited(values: np.ndarray, most: int) -> np.ndarray:
    return np.minimum(np.maximum(values, -most), most)


def _halved(x: int) -> int:
    whole, part = divmod(x, 256)
    return WEIGHT_ONE - (part * (172 - (part * 44 >> 8)) >> 4) >> whole


def _start_weights(plan: LearnerPlan) -> tuple[np.ndarray, np.ndarray]:
    def numbers(seed: int = 1) -> Iterator[int]:
        while True:
            seed = (seed * 25173 + 13849) & 0xFFFF
            yield (seed ^ 0x8000) - 0x8000 >> 3

    def draw(rows: int, columns: int) -> np.ndarray:
        return np.fromiter(source, np.int64, rows * columns).reshape(rows, columns)

    source = numbers()
    hidden = np.full((plan.hidden, plan.inputs + 1), WEIGHT_ONE // 4, np.int64)
    hidden[::2, :-1] = draw(plan.hidden // 2, plan.inputs)
    hidden[1::2, :-1] = -hidden[::2, :-1]
    return hidden, draw(len(plan.labels), plan.hidden + 1) >> 1


def _fit_scaling(
    plan: LearnerPlan, readings: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """All in float32, for every input at once."""
    low = np.array([it.min(axis=0, initial=np.inf) for it in readings])
    high = np.array([it.max(axis=0, initial=-np.inf) for it in readings])
    counts, whole = np.array([len(it) for it in readings]), high.max(axis=0) - low.min(axis=0)
    turns = (it[turn % len(it)] for turn in count() for it in readings if len(it))
    sample = np.sort([*islice(turns, _SAMPLE)], axis=0)
    lower, upper = sample[_QUARTILE], sample[-1 - _QUARTILE]
    center = (lower + upper) / 2
    scale = np.where(upper > lower, np.minimum(upper - lower, whole / 4), whole / 4)

    steps, spreads = np.array(plan.sensor_steps, np.float32), np.sort((high - low)[counts > 1], 0)
    noise = np.maximum(np.where(steps + whole > 0, steps, np.abs(center) / 32), _SMALLEST_SCALE)
    if len(spreads):
        noise = np.maximum(noise, shortened(spreads[(len(spreads) - 1) // 2]))
    margin = np.where(counts[:, None], high - low + np.maximum(whole / 8, 2 * noise), 0)
    with np.errstate(over="ignore"):
        least = np.maximum(noise * np.minimum((scale / noise).max(), 4), _SMALLEST_SCALE)
    gain = SIGNAL_ONE / np.maximum(scale, least)
    return center, gain, shortened(low - margin), shortened(high + margin)
