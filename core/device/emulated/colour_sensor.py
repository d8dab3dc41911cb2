"""The pretend colour sensor of the virtual and the simulated board."""

import random
import time
from typing import NamedTuple

from perceptui.core.errors import PerceptuiError

Colour = tuple[float, float, float]

# Each channel's count over the clear count, times 255. The first four are Elektor's readings.
COLOURS: dict[str, Colour] = {
    "red": (149, 56, 61),
    "amber": (123, 77, 61),
    "green": (67, 100, 90),
    "other": (92, 90, 82),
    "blue": (30, 70, 170),
    "magenta": (140, 35, 130),
    "white": (255, 255, 255),
    "black": (0, 0, 0),
}
SEQUENCE = ("red", "amber", "green", "amber")
SECONDS_PER_LIGHT = 1.5
FULL_SCALE = 21504  # where a TCS34725 saturates when it integrates for 50 ms
_USUAL_CLEAR = 6000  # the clear count at a brightness of 1


class Counts(NamedTuple):
    clear: int
    red: int
    green: int
    blue: int

    def readings(self) -> tuple[int, ...]:
        """R, G and B as the traffic-light sketch works them out."""
        if not self.clear:
            return (0, 0, 0)
        return tuple(min((count * 255 + self.clear // 2) // self.clear, 255) for count in self[1:])


class Sensor:
    """Sees a traffic light go through its sequence, until it is shown something else."""

    def __init__(self, seed: int = 0) -> None:
        self.brightness = 1.0  # below about 0.01 readings get coarse; above 3.6 they saturate
        self.noise = 2.0  # each reading is off by up to this much
        self.connected = True
        self._shown: str | Colour | None = None
        self._cycling_since = time.monotonic()
        self._random = random.Random(seed)

    def show(
        self, colour: str | Colour, brightness: float | None = None, noise: float | None = None
    ) -> None:
        if isinstance(colour, str) and colour not in COLOURS:
            raise PerceptuiError(f"No colour is called {colour}. Choose from {', '.join(COLOURS)}.")
        self._shown = colour
        self.brightness = self.brightness if brightness is None else brightness
        self.noise = self.noise if noise is None else noise

    def cycle(self) -> None:
        self._shown, self._cycling_since = None, time.monotonic()

    @property
    def cycling(self) -> bool:
        return self._shown is None

    @property
    def showing(self) -> str:
        seen = self._seen()
        return seen if isinstance(seen, str) else ", ".join(f"{part:g}" for part in seen)

    def counts(self) -> Counts:
        """One measurement."""
        seen = self._seen()
        clear = _USUAL_CLEAR * self.brightness
        channels = [
            clear * (part + self._random.uniform(-self.noise, self.noise)) / 255
            for part in (COLOURS[seen] if isinstance(seen, str) else seen)
        ]
        return Counts(*(min(max(round(count), 0), FULL_SCALE) for count in [clear, *channels]))

    def _seen(self) -> str | Colour:
        lights_passed = int((time.monotonic() - self._cycling_since) / SECONDS_PER_LIGHT)
        return self._shown or SEQUENCE[lights_passed % len(SEQUENCE)]
