"""What stands in for a sensor that the user's own function reads."""

import math
from collections.abc import Mapping, Sequence

from perceptui.core.device.emulated.pretend import analog, colour, motion
from perceptui.core.device.emulated.pretend.sensor import Measured, PretendSensor, Values
from perceptui.core.sensors import Sensor, find_sensor

_GRAINS_IN_SPAN = 500


class CustomSensor(PretendSensor):
    """Gives a value for each key, in place of `read_sensor`.

    That function may itself read analog inputs or a chip, so the simulated board finds each of
    those too, and they change with the scene.
    """

    def __init__(self, sensor: Sensor, seed: int = 0) -> None:
        super().__init__(sensor, seed)
        self.coded: frozenset[int] = frozenset()  # channels that hold a label's index
        inputs = ",".join(f"A{at}" for at in range(analog.INPUTS))
        self._parts: dict[str, PretendSensor] = {
            "analog": analog.AnalogInputs(find_sensor(f"analog:{inputs}"), seed),
            "tcs34725": colour.ColourSensor(find_sensor("tcs34725"), seed),
            "mpu6050": motion.MotionSensor(find_sensor("mpu6050"), seed),
        }

    def know(self, typical: Mapping[str, Values]) -> None:
        """Nothing else tells of its units, so the noise is made to suit these readings."""
        super().know(typical)
        still = [scene for scene in self._classes.values() if not callable(scene)]
        if still and not self.recording:
            self.grains = [
                (max(column) - min(column) or abs(column[0])) / _GRAINS_IN_SPAN
                for column in zip(*still, strict=True)
            ]

    def values(self, seconds: float) -> Values:
        values = enumerate(super().values(seconds))
        return tuple(_rounded(value, at in self.coded) for at, value in values)

    def has(self, part: str) -> bool:
        return self.connected

    def signal(self, part: str, seconds: float) -> Sequence[float]:
        self.replaces_function = part not in self._parts
        if self.replaces_function:
            return self.values(seconds)
        self._move_on(seconds)
        hardware = self._parts[part]
        hardware.strength, hardware.noise = self.strength, self.noise
        hardware.present(self.showing)
        return hardware.signal(part, seconds)

    def read(self, seconds: float) -> Measured:
        self.replaces_function = True
        return Measured(self.values(seconds) if self.connected else None)

    def _grains(self) -> list[float]:
        return [(high - low) / _GRAINS_IN_SPAN for low, high in self.spans]


def _rounded(value: float, whole: bool) -> float:
    """To what a sketch prints of it, so that the model gets just what a capture holds."""
    if not math.isfinite(value) or abs(value) >= 1e5:
        return value
    return round(value) if whole else float(f"{value:.6g}")
