"""Pretend voltages on analog inputs."""

from collections.abc import Sequence

from perceptui.core.device.emulated.pretend.sensor import Measured, PretendSensor

INPUTS = 16  # as a Mega has
_TOP = 1023


class AnalogInputs(PretendSensor):
    def signal(self, part: str, seconds: float) -> Sequence[float]:
        """The count of each input from A0 on. One with nothing wired to it is at 0."""
        counts = dict(zip(self.sensor.pins, self._counts(seconds), strict=True))
        return [counts.get(f"A{at}", 0) for at in range(INPUTS)]

    def read(self, seconds: float) -> Measured:
        return Measured(self._counts(seconds) if self.connected else (0,) * len(self.spans))

    def _spans(self) -> list[tuple[float, float]]:
        return [(0, _TOP)] * len(self.sensor.channels)

    def _counts(self, seconds: float) -> tuple[int, ...]:
        return tuple(round(min(max(value, 0), _TOP)) for value in self.values(seconds))
