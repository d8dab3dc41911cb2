"""What each board's pins can do, and which of them it cannot spare. The numbers are Arduino's."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from perceptui.core.pins import BUILTIN_LED

_SERIAL = "the serial port"
_FLASH = "the flash chip"


class Pinout(NamedTuple):
    """One board's pins, as its core's variant files give them."""

    outputs: tuple[int, ...]  # those that can be driven, the reserved ones among them
    analog: Mapping[str, int]  # the number of each analog input, by its name
    pwm: tuple[int, ...]
    i2c: tuple[str, str]  # SDA and SCL
    reserved: Mapping[int, str] = {}  # each with what takes it
    led: int = 13  # LED_BUILTIN
    traffic_light: tuple[int, int, int] = (2, 3, 4)  # red, amber and green
    sensor_led: int = 10  # the colour sensor's

    def number(self, pin: str) -> int | None:
        """One pin may have two names, such as A0 and 14. None for an analog input that it lacks."""
        if pin == BUILTIN_LED:
            return self.led
        return self.analog.get(pin) if pin.startswith("A") else int(pin)


def _analog(numbers: Iterable[int], first: int = 0) -> dict[str, int]:
    return {f"A{at}": number for at, number in enumerate(numbers, first)}


UNO = Pinout(
    tuple(range(20)),
    _analog(range(14, 20)),
    (3, 5, 6, 9, 10, 11),
    ("A4", "A5"),
    {0: _SERIAL, 1: _SERIAL},
)
NANO = UNO._replace(analog=_analog(range(14, 22)))  # A6 and A7 are inputs only
MEGA = UNO._replace(
    outputs=tuple(range(70)),
    analog=_analog(range(54, 70)),
    pwm=(*range(2, 14), 44, 45, 46),
    i2c=("20", "21"),
)
LEONARDO = Pinout(
    tuple(range(24)),
    _analog([*range(18, 24), 4, 6, 8, 9, 10, 12]),
    (3, 5, 6, 9, 10, 11, 13),
    ("2", "3"),
    traffic_light=(5, 6, 7),
)
UNO_R4 = UNO._replace(reserved={})  # its pins 0 and 1 are a second serial port
NANO_EVERY = Pinout(tuple(range(22)), NANO.analog, (3, 5, 6, 9, 10), UNO.i2c)
NANO_33_BLE = NANO_EVERY._replace(pwm=NANO_EVERY.outputs)
DUE = MEGA._replace(outputs=tuple(range(66)), analog=_analog(range(54, 66)), pwm=(*range(2, 14),))
ZERO = Pinout(tuple(range(22)), UNO.analog, (*range(3, 14), 15, 16), ("20", "21"))

_PICO = tuple(range(29))
_PICO_SUPPLY = {23: "the power supply", 24: "the power supply"}
PICO = Pinout(
    _PICO,
    _analog(range(26, 30)),
    tuple(pin for pin in _PICO if pin not in _PICO_SUPPLY),
    ("4", "5"),
    _PICO_SUPPLY,
    led=25,
    traffic_light=(6, 7, 8),
)

_ESP32 = (*range(20), 21, 22, 23, 25, 26, 27, 32, 33)  # 34 to 39 are inputs only
_ESP32_RESERVED = {0: "the BOOT button", 1: _SERIAL, 3: _SERIAL} | dict.fromkeys(
    range(6, 12), _FLASH
)
ESP32 = Pinout(
    _ESP32,
    {"A0": 36}
    | _analog([39, 32, 33, 34, 35], 3)
    | _analog([4, 0, 2, 15, 13, 12, 14, 27, 25, 26], 10),
    tuple(pin for pin in _ESP32 if pin not in _ESP32_RESERVED),
    ("21", "22"),
    _ESP32_RESERVED,
    led=2,
    traffic_light=(25, 26, 27),
    sensor_led=23,
)

_ESP32_S3 = (*range(22), *range(26, 49))
_ESP32_S3_RESERVED = (
    {0: "the BOOT button", 19: "USB", 20: "USB", 43: _SERIAL, 44: _SERIAL}
    | dict.fromkeys(range(26, 33), _FLASH)
    | dict.fromkeys(range(33, 38), "the memory of some modules")
)
ESP32_S3 = Pinout(
    _ESP32_S3,
    _analog(range(1, 21)),
    tuple(pin for pin in _ESP32_S3 if pin not in _ESP32_S3_RESERVED),
    ("8", "9"),
    _ESP32_S3_RESERVED,
    led=48,
    traffic_light=(4, 5, 6),
)
