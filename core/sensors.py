"""The sensors that our sketch can read: what each measures, how fast, and how it is wired."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from perceptui.core.boards import Board
from perceptui.core.errors import PerceptuiError
from perceptui.core.pins import BUILTIN_LED, pin_name

Driver = Literal["analog", "tcs34725", "mpu6050", "custom"]

FORMS = "analog:PINS, tcs34725, mpu6050 or custom:KEY,KEY"
LONGEST_KEY = 40
MOST_KEYS = 1024
SLOWEST_RATE, FASTEST_RATE = 0.01, 1000.0
_USUAL_RATE = 20.0


class Channel(NamedTuple):
    """One of the numbers in a reading."""

    key: str  # its name in the stream, and so in the data
    unit: str = ""
    full_scale: tuple[float, float] | None = None  # the least and the most that it can read
    pin: str | None = None  # of an analog input
    alias: str | None = None  # another name that data may have for it


class Sensor(NamedTuple):
    """What a sketch reads, `rate` times a second. `find_sensor` makes one from its `spec`.

    It describes the sensor and holds no state. The C that reads it is in sketches/sensors/, under
    the name of its `driver`; that of a custom sensor is the user's to write.
    """

    driver: Driver
    title: str
    channels: tuple[Channel, ...]
    rate: float = _USUAL_RATE
    fastest: float = FASTEST_RATE  # beyond this rate, it would repeat its readings
    i2c: bool = False
    wires: tuple[tuple[str, str], ...] = ()  # its other pins, each with the board's
    flash: int = 0  # the bytes that its driver takes on an Uno
    ram: int = 0
    when_all_zero: str = ""  # what is wrong if all its readings stay near zero

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(channel.key for channel in self.channels)

    @property
    def pins(self) -> tuple[str, ...]:
        """The pins that it takes, beside those of the I2C bus."""
        analog = (channel.pin for channel in self.channels if channel.pin)
        return (*analog, *(pin for _, pin in self.wires))

    @property
    def spec(self) -> str:
        """As a config or `--sensor` gives it."""
        if self.driver in _CHIPS:
            return self.driver
        parts = (
            f"{channel.key}={channel.pin}"
            if channel.pin not in (None, channel.key)
            else channel.key
            for channel in self.channels
        )
        return f"{self.driver}:{','.join(parts)}"

    def on(self, board: Board) -> "Sensor":
        """With the full scale of that board's analog inputs, and its pin for the LED."""
        scale = (0.0, float(board.analog_top))
        channels = (it._replace(full_scale=scale) if it.pin else it for it in self.channels)
        lamp = board.pins and board.pins.sensor_led
        wires = tuple((name, str(lamp or pin)) for name, pin in self.wires)
        return self._replace(channels=tuple(channels), wires=wires)

    def with_keys(self, keys: Sequence[str]) -> "Sensor":
        """The same readings under other names."""
        pairs = zip(self.channels, keys, strict=True)
        return self._replace(channels=tuple(channel._replace(key=key) for channel, key in pairs))

    def wiring(self, board: Board) -> list[tuple[str, str]]:
        """Each wire, from the sensor to the board."""
        wires = [(f"{it.key}'s signal", f"pin {it.pin}") for it in self.channels if it.pin]
        if self.driver != "custom":
            wires = [("power", board.supply), ("GND", "GND"), *wires]
        if self.i2c:
            pins = [f"pin {pin}" for pin in board.pins.i2c] if board.pins else ["SDA", "SCL"]
            wires += zip(("SDA", "SCL"), pins, strict=True)
        return [*wires, *((name, f"pin {pin}") for name, pin in self.wires)]

    def position(self, key: str) -> int | None:
        """Which channel has this key or alias, in any case."""
        for at, channel in enumerate(self.channels):
            if key.casefold() in (channel.key.casefold(), channel.alias):
                return at
        return None


_CHIPS: dict[str, Sensor] = {
    "tcs34725": Sensor(
        "tcs34725",
        "TCS34725 colour sensor",
        # Each is that colour's share of all the light.
        tuple(
            Channel(name[0].upper(), "", (0, 255), alias=name) for name in ("red", "green", "blue")
        ),
        rate=19.6,
        fastest=19.6,
        i2c=True,
        wires=(("LED", "10"),),
        when_all_zero="The sensor is dark. Check its LED, and bring the card closer.",
        flash=3_600,
        ram=240,
    ),
    "mpu6050": Sensor(
        "mpu6050",
        "MPU-6050 motion sensor",
        (
            *(Channel(f"a{axis}", "g", (-8, 8)) for axis in "xyz"),
            *(Channel(f"g{axis}", "deg/s", (-1998, 1998)) for axis in "xyz"),
        ),
        rate=100.0,
        i2c=True,
        flash=3_600,
        ram=240,
    ),
}
_USUAL_KEYS = {
    name.casefold(): channel.key
    for chip in _CHIPS.values()
    for channel in chip.channels
    for name in (channel.key, channel.alias or channel.key)
}


def find_sensor(spec: str, rate: float | None = None) -> Sensor:
    """`analog:A0,A1`, `analog:thumb=A0,index=A1`, `tcs34725`, `mpu6050` or `custom:KEY,KEY`."""
    name, _, listed = spec.partition(":")
    name, parts = re.sub(r"[\s_-]", "", name).lower(), re.sub(r"\s*=\s*", "=", listed)
    words = parts.replace(",", " ").split()
    if name in _CHIPS and not words:
        sensor = _CHIPS[name]
    elif name == "analog" and words:
        sensor = Sensor("analog", "analog inputs", tuple(map(_analog, words)), flash=400)
    elif name == "custom" and words:
        sensor = custom_sensor([*map(_checked_key, words)])
    else:
        raise PerceptuiError(
            f"There is no sensor {spec!r}. Choose from {FORMS}, as in analog:A0,A1,A2."
        )
    _require_distinct(sensor)
    return with_rate(sensor, rate)


def custom_sensor(keys: Sequence[str]) -> Sensor:
    return Sensor("custom", "your own sensor", tuple(map(Channel, keys)))


def sensor_with_driver(driver: str | None, keys: Sequence[str]) -> Sensor:
    """As much as a board's identity tells of its sensor."""
    if driver in _CHIPS and len(_CHIPS[driver].keys) == len(keys):
        return _CHIPS[driver].with_keys(keys)
    if driver == "analog":
        return Sensor("analog", "analog inputs", (_analog("A0"),) * len(keys)).with_keys(keys)
    return custom_sensor(keys)


def with_rate(sensor: Sensor, rate: float | None) -> Sensor:
    if rate is None:
        return sensor
    if not SLOWEST_RATE <= rate <= sensor.fastest:
        raise PerceptuiError(
            f"The rate must be from {SLOWEST_RATE:g} to {sensor.fastest:g} readings a second for"
            f" the sensor {sensor.driver}."
        )
    return sensor._replace(rate=rate)


def chip_with_keys(keys: Sequence[str]) -> Sensor | None:
    """The chip that gives exactly these readings, in this order."""
    for chip in _CHIPS.values():
        if len(keys) == len(chip.keys) and [*map(chip.position, keys)] == [*range(len(keys))]:
            return chip
    return None


def chip_among(names: Iterable[str]) -> Sensor | None:
    """A chip whose readings are all among these, as someone else's sketch may print them."""
    keys = set(map(usual_key, names))
    return next((chip for chip in _CHIPS.values() if keys.issuperset(chip.keys)), None)


def usual_key(name: str) -> str:
    """The key of a chip's reading for any of its names. Other names stay as they are."""
    return _USUAL_KEYS.get(name.strip(" _-").casefold(), name)


def key_for(column: str) -> str:
    """A column's name, in characters that cannot be taken for separators in the stream."""
    key = re.sub(r"[^\w.-]+", "_", column).strip("_.-")
    return (key if key[:1].isalpha() else f"in{key}")[:LONGEST_KEY]


def _analog(word: str) -> Channel:
    key, named, written = word.rpartition("=")
    pin = pin_name(written)
    if pin == BUILTIN_LED:
        raise PerceptuiError(f"{written} is not an analog input. Name one such as A0.")
    usual = pin if pin.startswith("A") else f"pin{pin}"
    return Channel(_checked_key(key) if named else usual, "", (0, 1023), pin)


def _checked_key(key: str) -> str:
    # The reader of a stream would take the last three for values, and the rest for two fields.
    if key != key_for(key) or re.search(r"\b(nan|inf|ovf)\b", key, re.IGNORECASE):
        raise PerceptuiError(
            f"{key!r} cannot name a reading. Use up to {LONGEST_KEY} letters, digits and _, with"
            " a letter first, and not nan, inf or ovf."
        )
    return key


def _require_distinct(sensor: Sensor) -> None:
    if len(sensor.keys) > MOST_KEYS:
        raise PerceptuiError(f"A sensor may have at most {MOST_KEYS:,} keys.")
    for names in (sensor.pins, sensor.keys):
        seen = set()
        for name in names:
            if name.casefold() in seen:
                raise PerceptuiError(f"The sensor names {name} twice.")
            seen.add(name.casefold())
