"""Generated readings of a motion sensor: gestures by hand, and the vibration of a fan.

Each is [sample, channel], with accelerations in g and then turn rates in degrees a second. The
pretend sensor acts them out, and the examples are made of them.
"""

import zlib
from typing import NamedTuple

import numpy as np


class Swing(NamedTuple):
    """A sine along one gesture, which fades in and out."""

    size: float = 0.0
    cycles: float = 1.0
    phase: float = 0.0  # in cycles


class Gesture(NamedTuple):
    seconds: float
    swings: dict[str, Swing]  # x, y and z push, in g; roll, pitch and yaw turn, in degrees


class Fan(NamedTuple):
    turns: float  # a second
    unbalance: float  # in g, once a turn
    blades: float  # in g, three times a turn
    air: float  # in g, at random
    knocks: float = 0.0  # a second


_FREEDOMS = ("x", "y", "z", "roll", "pitch", "yaw")
GESTURES = {
    "punch": Gesture(0.6, {"x": Swing(2.2), "z": Swing(0.4, 1.5), "pitch": Swing(15, 0.5)}),
    "wave": Gesture(1.0, {"y": Swing(1.1, 2.5), "roll": Swing(15, 2.5), "yaw": Swing(-25, 2.5)}),
    "circle": Gesture(
        1.0, {"y": Swing(1.0, 1.5), "z": Swing(1.0, 1.5, 0.25), "pitch": Swing(18, 1.5, 0.75)}
    ),
    "twist": Gesture(0.8, {"roll": Swing(85, 0.5), "z": Swing(0.3)}),
}
FANS = {
    "off": Fan(0, 0, 0, 0),
    "normal": Fan(14, 0.03, 0.02, 0.012),
    "unbalanced": Fan(13.5, 0.11, 0.02, 0.014),
    "rattling": Fan(14, 0.04, 0.02, 0.014, knocks=6),
}
_NOISE = np.repeat([0.004, 0.15], 3)  # of the chip itself
_TREMOR = np.repeat([0.008, 0.8], 3)  # of a hand that holds it


def gesture_named(name: str) -> Gesture:
    """One of ours, or else one that is made up from the name, and so is always the same."""
    if known := GESTURES.get(name.casefold()):
        return known
    random = np.random.RandomState(zlib.crc32(name.casefold().encode()))
    swings = {
        freedom: Swing(most * random.uniform(0.2, 1), random.randint(2, 6) / 2, random.uniform())
        for freedom, most in zip(_FREEDOMS, (1.4, 1.4, 1.4, 30, 30, 30), strict=True)
    }
    return Gesture(random.uniform(0.7, 1.1), swings)


def performed(
    gesture: Gesture, rate: float, random: np.random.RandomState, rest: float = 0.0
) -> np.ndarray:
    """Never twice with the same speed, size or grip. `rest` is the seconds before and after it."""
    seconds = gesture.seconds * np.exp(random.uniform(-0.2, 0.2))
    times = np.arange(-rest, seconds + rest + 1 / rate, 1 / rate)
    along = (times / seconds).clip(0, 1) ** np.exp(random.uniform(-0.15, 0.15))
    fade, size = np.sin(np.pi * along) ** 2, np.exp(random.uniform(-0.25, 0.25))

    def course(freedom: str, stray: float) -> np.ndarray:
        slip = Swing(random.normal(0, stray), random.uniform(0.5, 2.5), random.uniform())
        swings = gesture.swings.get(freedom, Swing()), slip
        waves = (it.size * np.sin(2 * np.pi * (it.cycles * along + it.phase)) for it in swings)
        return size * fade * sum(waves)

    x, y, z = (course(freedom, 0.15) for freedom in _FREEDOMS[:3])
    angles = np.array([course(freedom, 4) for freedom in _FREEDOMS[3:]])
    roll, pitch, yaw = np.radians(angles + random.normal(0, 6, (3, 1)))
    x, y = _turned(x, y, yaw)
    z, x = _turned(z + 1, x, pitch)  # with gravity
    y, z = _turned(y, z, roll)
    exact = np.column_stack([x, y, z, *np.gradient(angles, 1 / rate, axis=1)])
    tremor = np.sin(2 * np.pi * (times[:, None] * random.uniform(6, 10, 6) + random.rand(6)))
    return exact + _TREMOR * tremor + _NOISE * random.normal(size=exact.shape)


def running(fan: Fan, seconds: float, rate: float, random: np.random.RandomState) -> np.ndarray:
    """One run of a fan, whose speed wanders a little. The sensor is never fixed quite level."""
    count = round(seconds * rate)
    wander = 0.01 * np.sin(np.arange(count) / rate + random.uniform(0, 2 * np.pi))
    speed = fan.turns * (random.uniform(0.96, 1.04) + wander)
    angle = 2 * np.pi * (np.cumsum(speed) / rate + random.uniform())
    shaking = fan.unbalance * np.array([np.cos(angle), np.sin(angle), 0.2 * np.cos(angle)])
    shaking += fan.blades * np.outer([0.3, 0.3, 1], np.sin(3 * angle))
    shaking += fan.air * random.normal(size=shaking.shape)
    knocks = (random.rand(count) < fan.knocks / rate) * random.uniform(0.1, 0.25, count)
    shaking += np.outer([0.5, 0.3, 1], np.convolve(knocks, [1, -0.7, 0.4, -0.2])[:count])
    gravity = [*random.normal(0, 0.01, 2), 1]
    accelerations = gravity + shaking.T * random.uniform(0.88, 1.12)
    exact = np.column_stack([accelerations, 20 * shaking[::-1].T])
    return exact + _NOISE * random.normal(size=exact.shape)


def _turned(a: np.ndarray, b: np.ndarray, angle: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two parts of a vector, as a sensor has them that is turned by `angle` in their plane."""
    return a * np.cos(angle) + b * np.sin(angle), b * np.cos(angle) - a * np.sin(angle)
