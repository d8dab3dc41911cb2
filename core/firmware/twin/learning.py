"""The twin of backprop.h, support.h and learner.h in sketches/learner/, equal to the bit."""

import zlib
from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np

from perceptui.core.firmware.learner import ROUND_STEPS, LearnerPlan
from perceptui.core.firmware.twin.scaling import SIGNAL_ONE, Scaling, fit_scaling

WEIGHT_ONE = 4096
MOST_HIDDEN = 15

_MOST_WEIGHT, _MOST_DELTA = 6 * WEIGHT_ONE, WEIGHT_ONE // 4
_MOST_SUM = 32767
_MOST_ROUNDS, _FIRST_RATE, _SMALL_ERROR = 50, 32, WEIGHT_ONE // 32
_FULL_TRUST = 128


class Learned(NamedTuple):
    """What a board has learned, in its own numbers.

    A weight is its number over WEIGHT_ONE, and a neuron's last is its bias. The hidden layer is
    ReLU, cut off at MOST_HIDDEN. The scores are a softmax in base 2, among the `taught` classes.
    An answer is unknown unless the reading lies in one of the `boxes` of that class.
    """

    scaling: Scaling
    hidden: np.ndarray  # int [neuron, input and bias]
    output: np.ndarray  # int [class, hidden neuron and bias]
    readings: tuple[np.ndarray, ...]  # float32 [reading, input] for each class
    trust: tuple[np.ndarray, ...]  # int [reading]: its share of the class's reach, or 0 for none

    @property
    def taught(self) -> np.ndarray:
        """bool [class]"""
        return self.scaling.reach > 0

    @property
    def hash(self) -> str:
        """The board's `model`."""
        scaling = self.scaling.numbers().astype("<f4")
        weights = np.concatenate([self.hidden.ravel(), self.output.ravel()]).astype("<i2")
        return f"{zlib.crc32(scaling.tobytes() + weights.tobytes()):08x}"

    def with_new(self, label: int, kept: np.ndarray, added: int) -> "Learned":
        """The class now has these readings. The last ones are new, and so not yet trusted."""
        readings, trust = [*self.readings], [*self.trust]
        readings[label], trust[label] = kept, np.pad(trust[label], (0, added))[-len(kept) :]
        return self._replace(readings=tuple(readings), trust=tuple(trust))

    def boxes(self, label: int) -> tuple[np.ndarray, np.ndarray]:
        """The lows and the highs around each reading, [reading, input]. NaN if it has no trust."""
        with np.errstate(all="ignore"):
            reach = self.scaling.reach[label] * self.trust[label].astype(np.float32) / _FULL_TRUST
            margin = np.where(reach, reach, np.nan)[:, None] / self.scaling.gain
            return self.readings[label] - margin, self.readings[label] + margin

    def near(self, rows: np.ndarray, label: int) -> np.ndarray:
        """bool [row, reading of that class]"""
        (low, high), rows = self.boxes(label), np.asarray(rows, np.float32)[:, None]
        return np.all((rows >= low) & (rows <= high), axis=2)

    def best(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The class that the network gives each raw row, and its scores."""
        taught = self.taught.tolist()
        passes = [_forward(self, it, taught) for it in self.scaling.signals(rows)]
        scores = np.array([it[1] for it in passes], np.float32) / WEIGHT_ONE
        return np.array([it[2] for it in passes], int), scores

    def answers(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The same, but with -1 for unknown."""
        rows, (best, scores) = np.asarray(rows), self.best(rows)
        for label in {*best.tolist()}:
            own = np.flatnonzero(best == label)
            best[own[~self.near(rows[own], label).any(axis=1)]] = -1
        return best, scores


class Progress(NamedTuple):
    steps: int
    error: int  # the mean of a round, over WEIGHT_ONE
    missed: tuple[int, ...] = ()  # in the last: the classes with readings that it gets wrong


def learn(plan: LearnerPlan, readings: Sequence[np.ndarray]) -> tuple[Learned, list[Progress]]:
    """`readings` has float32 [reading, input] for each class, and is not empty in all of them."""
    scaling = fit_scaling(plan, readings)
    trust = tuple(np.full(len(it), _FULL_TRUST) for it in readings)
    learned = Learned(scaling, *_start_weights(plan), tuple(readings), trust)
    taught, progress = learned.taught.tolist(), []
    turns = cycle([(at, cycle(scaling.signals(it))) for at, it in enumerate(readings) if len(it)])
    for round in range(_MOST_ROUNDS):
        rate = _FIRST_RATE - _FIRST_RATE * round // _MOST_ROUNDS
        steps = islice(turns, ROUND_STEPS)
        errors = [_step(learned, next(rows), label, rate, taught) for label, rows in steps]
        progress.append(Progress((round + 1) * ROUND_STEPS, sum(errors) // ROUND_STEPS))
        if max(errors) <= _SMALL_ERROR:
            break
    else:
        progress[-1] = progress[-1]._replace(missed=_check_readings(learned))
    return learned, progress


def _check_readings(learned: Learned) -> tuple[int, ...]:
    """Takes the support away from each wrong answer, and gives the classes that had one."""
    missed = set()
    for label, rows in enumerate(learned.readings):
        for row, best in zip(rows, learned.best(rows)[0].tolist(), strict=True):
            if best != label:
                missed.add(label)
                while (near := learned.near(row[None], best)[0]).any():
                    learned.trust[best][near] //= 2
    return tuple(sorted(missed))


def _forward(
    learned: Learned, inputs: np.ndarray, taught: list[bool]
) -> tuple[np.ndarray, list[int], int]:
    hidden = np.full(len(learned.hidden) + 1, SIGNAL_ONE)
    hidden[:-1] = np.minimum(np.maximum(learned.hidden @ inputs >> 12, 0), MOST_HIDDEN * SIGNAL_ONE)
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
