"""What stands in for a sensor that the user's own function reads."""

import math
from collections.abc import Sequence

from perceptui.core.device.emulated.pretend import analog, colour, motion
from perceptui.core.device.emulated.pretend.sensor import Measured, PretendSensor, Typical, Values
from perceptui.core.sensors import Sensor, find_sensor

_GRAINS_IN_SPAN = 500
_DEVIATIONS_TO_END = 25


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

    def know(self, typical: Typical) -> None:
        """Nothing else tells of its units, so its own scenes move to where these readings lie."""
        columns = [] if self.recording else zip(*typical.scenes.values(), strict=True)
        for at, column in enumerate(columns):
            (low, high), least, most = self.spans[at], min(column), max(column)
            deviation = typical.deviations[at] if typical.deviations else 0
            reach = max(most - least, _DEVIATIONS_TO_END * deviation)
            if least < low or most > high or 0 < reach < (high - low) / 100:
                middle = (least + most) / 2
                reach = reach or abs(middle)
                self.spans[at] = middle - reach, middle + reach
        in_use = {name: scene for name, scene in self._own.items() if name == self._shown}
        self._own = {} if self.recording else self._own_scenes() | in_use
        super().know(typical)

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
