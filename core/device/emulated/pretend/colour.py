"""A pretend TCS34725 colour sensor, which is shown cards."""

from collections.abc import Sequence

from perceptui.core.device.emulated.pretend.sensor import (
    Measured,
    PretendSensor,
    Scene,
    Typical,
    Values,
)

# Each channel's count over the clear count, times 255. The first four are Elektor's readings.
COLOURS: dict[str, Values] = {
    "red": (149, 56, 61),
    "amber": (123, 77, 61),
    "green": (67, 100, 90),
    "other": (92, 90, 82),
    "blue": (30, 70, 170),
    "magenta": (140, 35, 130),
    "white": (255, 255, 255),
    "black": (0, 0, 0),
}
_TRAFFIC_LIGHT = ("red", "amber", "green", "amber")
_FULL_SCALE = 21504  # where a TCS34725 saturates when it integrates for 50 ms
_SATURATED = _FULL_SCALE * 3 // 4  # from which the sketch warns
_USUAL_CLEAR = 6000  # the clear count at a strength of 1
_TOO_DARK = 100


class ColourSensor(PretendSensor):
    """Its strength is the light. Below about 0.01 readings get coarse; above 2.7 they saturate."""

    STRENGTH_WORD = "light"
    STRENGTHS = (0.0, 0.01, 0.05, 0.25, 0.5, 1.0, 2.0, 3.0, 4.0, 8.0)
    FIRST_LABELS = _TRAFFIC_LIGHT[:3]

    def know(self, typical: Typical) -> None:
        """A class that is named after a card keeps that card."""
        scenes = {name: it for name, it in typical.scenes.items() if name.casefold() not in COLOURS}
        super().know(typical._replace(scenes=scenes))

    def signal(self, part: str, seconds: float) -> Sequence[int]:
        """The clear, red, green and blue counts."""
        clear = _USUAL_CLEAR * self.strength
        counts = [clear, *(clear * share / 255 for share in self.values(seconds))]
        return [round(min(max(count, 0), _FULL_SCALE)) for count in counts]

    def read(self, seconds: float) -> Measured:
        if not self.connected:
            return Measured(None, "sensor missing: check the TCS34725's VIN, GND, SDA and SCL")
        clear, *counts = self.signal(self.sensor.driver, seconds)
        shares = tuple(clear and min((count * 255 + clear // 2) // clear, 255) for count in counts)
        if clear < _TOO_DARK:
            return Measured(shares, "too dark: move the sensor closer")
        return Measured(shares, "saturated: move the sensor further away" * (clear >= _SATURATED))

    def _spans(self) -> list[tuple[float, float]]:
        return [(20, 180)] * 3

    def _own_scenes(self) -> dict[str, Scene]:
        return dict(COLOURS)

    def _sequence(self) -> Sequence[str]:
        return list(self._classes) if len(self._classes) > 1 else (*_TRAFFIC_LIGHT, *self._classes)

    def _strengthened(self, values: Values) -> Values:
        return values  # shares of the light, however much of it there is
