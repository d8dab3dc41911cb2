"""A pretend MPU-6050 motion sensor, which is held in a pose or moved."""

import math
from collections.abc import Sequence

import numpy as np

from perceptui.core.device.emulated.pretend.sensor import Measured, PretendSensor, Scene, Values

_FLAT = (0.0, 0.0, 1.0, 0.0, 0.0, 0.0)
_TILTS = {
    "flat": (0, 0),
    "left": (-60, 0),
    "right": (60, 0),
    "up": (0, 60),
    "down": (0, -60),
    "over": (180, 0),
}
# At the ranges that our driver sets: counts in a unit, and the steps to which it rounds a unit.
_COUNTS = np.repeat([4096, 16.4], 3)
_STEPS = np.repeat([1000, 10], 3).astype(np.float32)
_MOST, _LEAST = 32767, -32768


class MotionSensor(PretendSensor):
    """Its strength is how far it is tilted from flat, and how hard it is moved."""

    STRENGTH_WORD = "force"
    STRENGTHS = (0.0, 0.25, 0.5, 0.75, 1.0, 1.5, 2.0, 4.0, 8.0)
    FIRST_LABELS = ("flat", "left", "right")
    FEWEST_REPLAYED = 3  # many recordings have no turn rates

    def read(self, seconds: float) -> Measured:
        if not self.connected:
            return Measured(None, "sensor missing: check the MPU-6050's VCC, GND, SDA and SCL")
        counts = _nearest(np.clip(self.values(seconds) * _COUNTS, _LEAST, _MOST))
        steps = _nearest(counts.astype(np.float32) * (_STEPS / _COUNTS.astype(np.float32)))
        saturated = counts.max() == _MOST or counts.min() == _LEAST
        values = (steps.astype(np.float32) / _STEPS).tolist()
        return Measured(tuple(values), "saturated: move it more gently" * bool(saturated))

    def _spans(self) -> list[tuple[float, float]]:
        return [(-1.0, 1.0)] * 3 + [(-250.0, 250.0)] * 3

    def _grains(self) -> list[float]:
        return [0.005] * 3 + [0.5] * 3

    def _own_scenes(self) -> dict[str, Scene]:
        poses = {name: _pose(*angles) for name, angles in _TILTS.items()}
        return {**poses, "shake": _shake, "circle": _circle}

    def _scene_at(self, shares: Sequence[float]) -> Values:
        return _pose(300 * (shares[0] - 0.5), 140 * (shares[1] - 0.5))

    def _felt(self, motion: np.ndarray) -> np.ndarray:
        return motion

    def _strengthened(self, values: Values) -> Values:
        pairs = zip(values, _FLAT, strict=True)
        return tuple(rest + (value - rest) * self.strength for value, rest in pairs)


def _nearest(values: np.ndarray) -> np.ndarray:
    """Halves go away from zero, as in C."""
    return (values.astype(float) + np.copysign(0.5, values)).astype(int)


def _pose(roll: float, pitch: float) -> Values:
    """Gravity alone, at these angles in degrees."""
    roll, pitch = math.radians(roll), math.radians(pitch)
    level = math.cos(pitch)
    return (math.sin(pitch), level * math.sin(roll), level * math.cos(roll), 0, 0, 0)


def _shake(seconds: float) -> Values:
    """To and fro along x, four times a second."""
    angle = 4 * math.tau * seconds
    return (1.5 * math.sin(angle), 0, 1, 0, 0, 120 * math.cos(angle))


def _circle(seconds: float) -> Values:
    """Round a level circle, once a second."""
    x, y = math.cos(math.tau * seconds), math.sin(math.tau * seconds)
    return (0.6 * x, 0.6 * y, 1, 40 * y, -40 * x, 0)
