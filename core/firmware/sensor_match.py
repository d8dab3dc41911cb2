"""Whether a sensor gives a model of motion the rate and the units that it was trained on."""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import TYPE_CHECKING

from perceptui.core.errors import PerceptuiError
from perceptui.core.sensors import SLOWEST_RATE, Channel, Sensor

if TYPE_CHECKING:  # talking to a board must not wait for numpy
    from perceptui.core.data.motion.window import Window

FASTEST_OWN_RATE = 100_000  # of a custom sensor, which may be on a board that is fast enough
_SAME_RATE, _NEAR_RATE = 0.002, 0.02  # as shares; a ceramic resonator is off by up to 0.005
_GRAVITY = 0.3, 5.0  # in g, the usual length of an accelerometer's reading
_LEAST_TURNING = 40  # deg/s. A gesture reaches far more, and far less in rad/s
_VOLTS = 5


def at_window_rate(sensor: Sensor, window: "Window | None") -> Sensor:
    """The sensor at the model's rate, if that is known and the sensor can keep it."""
    rate = window.rate if window else None
    if not rate or abs(sensor.rate / rate - 1) <= _SAME_RATE:
        return sensor
    fastest = FASTEST_OWN_RATE if sensor.driver == "custom" else sensor.fastest
    return sensor._replace(rate=float(f"{rate:.5g}")) if SLOWEST_RATE <= rate <= fastest else sensor


def rates_differ(rate: float, trained: float | None) -> bool:
    return trained is not None and abs(rate / trained - 1) > _NEAR_RATE


def require_match(sensor: Sensor, taken: Sequence[bool], window: "Window | None") -> None:
    """`taken` tells which of the sensor's channels the model takes."""
    if window is None:
        return
    if rates_differ(sensor.rate, window.rate):
        can_keep_it = at_window_rate(sensor, window) != sensor
        cure = f"Give --rate {window.rate:.4g}, or train" if can_keep_it else "Train"
        raise PerceptuiError(
            f"The sensor would be read at {sensor.rate:g} Hz, but this model is for"
            f" {window.rate:.4g} Hz. {cure} it again with --rate {sensor.rate:g}."
        )
    require_units(sensor, taken, window)


def require_known_rate(sensor: Sensor, window: "Window | None", stated: float | None) -> None:
    """A custom sensor is let through with a note, since its user has yet to write its code."""
    if window and not (window.rate or stated or sensor.driver == "custom"):
        raise PerceptuiError(
            "This model's takes have no clock, so the sketch cannot know how fast to read the"
            " sensor. Give the rate at which they were made, with --rate HZ."
        )


def require_units(sensor: Sensor, taken: Sequence[bool], window: "Window") -> None:
    if problem := next(_unit_problems([*compress(sensor.channels, taken)], window), None):
        raise PerceptuiError(
            f"This model was trained in other units than the sensor {sensor.driver} gives:"
            f" {problem}. Record with this sensor, convert the data and train again, or use a"
            " custom sensor that gives the data's units."
        )


def rate_notes(sensor: Sensor, window: "Window | None", stated_rate: float | None) -> list[str]:
    if window is None or window.rate or stated_rate:
        return []
    return [
        f"The takes have no clock, so {sensor.rate:g} readings a second is a guess."
        " The model is right only at their own rate: give it with --rate HZ."
    ]


def _unit_problems(channels: list[Channel], window: "Window") -> Iterator[str]:
    from perceptui.core.data.motion.window import AXES, MAX_LEVEL

    for first, length in zip(range(0, len(channels), AXES), window.magnitudes, strict=False):
        units = [channel.unit for channel in channels[first : first + AXES]]
        if units == ["g"] * AXES and not _GRAVITY[0] <= length <= _GRAVITY[1]:
            yield f"gravity is 1 in g, and about {length:g} in the data"
    for channel, exponent, offset in zip(channels, window.exponents, window.offsets, strict=True):
        if channel.full_scale is None:
            continue
        # The data strays from its middle by between half of `reach` and all of it.
        middle, reach = offset / 2**exponent, MAX_LEVEL / 2**exponent
        low, high = channel.full_scale
        if channel.pin:  # other boards count further
            is_other = middle < 0 or middle + reach / 2 <= _VOLTS
        else:
            is_other = not low <= middle <= high or reach / 2 > high - low
            is_other |= channel.unit == "deg/s" and bool(window.trigger) and reach < _LEAST_TURNING
        if is_other:
            yield (
                f"{channel.key} is in {channel.unit or 'counts'}, and the data keeps within"
                f" {reach:.2g} of {middle:.3g}"
            )
