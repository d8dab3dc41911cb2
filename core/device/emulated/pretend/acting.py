"""Scenes that are movements, and the actor who performs them for a pretend sensor."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

_REST = 1.0  # seconds, before and after each gesture
_FEWEST_AT_REST = 40  # samples, for a trigger to arm itself again at a low rate
_SHORTEST_RUN = 5.0  # seconds of continuous motion
_VARIATION = 0.08  # of a recorded gesture's speed and size, as a logarithm


class Movement(NamedTuple):
    """A gesture, which is made again after each rest, or continuous motion."""

    make: Callable[[np.random.RandomState], np.ndarray]  # one performance: [sample, channel]
    rate: float
    is_gesture: bool


def of_takes(takes: Sequence[np.ndarray], rate: float, is_gesture: bool) -> Movement:
    """Any one of these takes each time. A gesture is never made twice in just the same way."""

    def make(random: np.random.RandomState) -> np.ndarray:
        take = takes[random.randint(len(takes))]
        if not is_gesture:  # at the level of the first, since a jump would be a jolt
            take = take - take.mean(axis=0) + takes[0].mean(axis=0)
            return np.tile(take, (int(np.ceil(_SHORTEST_RUN * rate / len(take))), 1))
        speed, size = np.exp(random.uniform(-_VARIATION, _VARIATION, 2))
        places = np.arange(0, len(take) - 0.5, speed)
        paced = np.transpose([np.interp(places, np.arange(len(take)), own) for own in take.T])
        # A take may begin or end in full swing, and is then joined to its rest.
        pose, steps = resting_pose(take), len(take) // 16 + 1
        ways = np.linspace(pose, take[0], steps, False), np.linspace(pose, take[-1], steps, False)
        return pose + size * (np.vstack([ways[0], paced, ways[1][::-1]]) - pose)

    return Movement(make, rate, is_gesture)


def resting_pose(take: np.ndarray) -> np.ndarray:
    """The mean of the calmer end of a gesture's take."""
    count, spread = len(take) // 8 + 1, take.std(axis=0) + 1e-30
    calmer = min(take[:count], take[-count:], key=lambda end: (end.std(axis=0) / spread).sum())
    return calmer.mean(axis=0)


class Actor:
    """Performs movements on the board's clock. A gesture that has begun is always finished."""

    def __init__(self, seed: int) -> None:
        self.movement: Movement | None = None
        self.moving = False  # rather than resting, at the time that was last asked for
        self.varies: list[bool] = []  # for each channel; one that was not recorded does not
        self._random = np.random.RandomState(seed)
        self._samples = np.zeros((0, 0))
        self._began = 0.0
        self._moves = range(0)  # the samples between the two rests

    def is_done(self, seconds: float) -> bool:
        return not 0 <= self._sample(seconds) < len(self._samples)

    def is_free(self, seconds: float) -> bool:
        """Whether it may be given something else to do."""
        movement = self.movement
        return not (movement and movement.is_gesture and self._sample(seconds) in self._moves)

    def begin(self, movement: Movement, seconds: float, pose: Sequence[float] | None) -> None:
        """While it rests before a gesture, it turns slowly from `pose` to where that starts."""
        samples, before, after = movement.make(self._random), 0, 0
        if movement.is_gesture:
            before = after = max(round(_REST * movement.rate), _FEWEST_AT_REST)
            turning = np.linspace(samples[0] if pose is None else pose, samples[0], before)
            samples = np.vstack([turning, samples, samples[-1:].repeat(after, axis=0)])
        self.movement, self._samples, self._began = movement, samples, seconds
        self.varies = np.ptp(samples, axis=0).astype(bool).tolist()
        self._moves = range(before, len(samples) - after)

    def values(self, seconds: float) -> tuple[float, ...]:
        sample = self._sample(seconds)
        self.moving = sample in self._moves
        return tuple(self._samples[sample].tolist())

    def _sample(self, seconds: float) -> int:
        # A quarter of a sample keeps readings that come a little early or late on their own.
        return int((seconds - self._began) * self.movement.rate + 0.25) if self.movement else -1
