"""The units that sensors print after a number, and how one converts to another."""

import unicodedata
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

MULTIPLES = {"k": 1e3, "M": 1e6}  # on their own, as in 4.7k


class Unit(NamedTuple):
    base: str  # the same for all units that convert to one another
    size: float = 1.0  # in base units
    zero: float = 0.0  # where the base unit's 0 lies


_PREFIXES = {"p": 1e-12, "n": 1e-9, "u": 1e-6, "μ": 1e-6, "m": 1e-3, "K": 1e3, **MULTIPLES}
_METRIC = {name: Unit(name) for name in ("m", "g", "s", "V", "A", "W", "Wh", "Pa", "Hz", "T", "F")}
_METRIC |= {"L": Unit("l"), "l": Unit("l"), "lx": Unit("lx"), "bar": Unit("Pa", 1e5)}
_METRIC |= dict.fromkeys(("Ω", "ohm", "ohms", "Ohm", "Ohms"), Unit("Ω"))
_OTHERS = {
    "cm": Unit("m", 0.01),
    "in inch inches": Unit("m", 0.0254),
    "ft feet": Unit("m", 0.3048),
    "meter meters metre metres": Unit("m"),
    "lb lbs": Unit("g", 453.59237),
    "oz": Unit("g", 28.349523125),
    "gram grams": Unit("g"),
    "sec seconds": Unit("s"),
    "min mins minutes": Unit("s", 60),
    "h hr hrs hour hours": Unit("s", 3600),
    "day days": Unit("s", 86_400),
    "hpa": Unit("Pa", 100),
    "psi": Unit("Pa", 6894.757),
    "volt volts": Unit("V"),
    "amp amps": Unit("A"),
    "lux": Unit("lx"),
    "ppm": Unit("ppm"),
    "ppb": Unit("ppm", 1e-3),
    "m/s": Unit("m/s"),
    "km/h kmh kph": Unit("m/s", 1 / 3.6),
    "mph": Unit("m/s", 0.44704),
    "% percent": Unit("%"),
    "° deg degrees": Unit("°"),
    "°c degc celsius": Unit("°C"),
    "°f degf fahrenheit": Unit("°C", 5 / 9, 32),
    "kelvin": Unit("°C", 1, 273.15),
    **{name: Unit(name) for name in ("rh", "%rh", "rpm", "bpm", "db", "dbm", "dps", "counts")},
}
_ANY_CASE = {name: unit for names, unit in _OTHERS.items() for name in names.split()}
_LETTERS = {"C": "°c", "F": "°f", "K": "kelvin"}


@lru_cache(maxsize=1024)
def find_unit(text: str) -> Unit | None:
    text = unicodedata.normalize("NFKC", text.replace("º", "°").replace("*", "°")).replace(" ", "")
    if text != "H" and (unit := _ANY_CASE.get(_LETTERS.get(text, text.lower()))):
        return unit
    if text[:1] in _PREFIXES and (unit := _METRIC.get(text[1:])):
        return unit._replace(size=unit.size * _PREFIXES[text[0]])
    rate = text.count("/") == 1 and all(map(find_unit, text.rstrip("^23").split("/")))
    return _METRIC.get(text) or (Unit(text) if rate or text == "rad" else None)


def common_unit(names: Collection[str]) -> str | None:
    """The unit to convert these to: the smallest, and Celsius before others. None if they clash."""
    units = {name: unit for name in sorted(names) if (unit := find_unit(name))}
    if len(units) < len(names) or len({unit.base for unit in units.values()}) != 1:
        return None
    return min(units, key=lambda name: (units[name].zero, units[name].size))


def convert(value: float, source: str, target: str) -> float:
    old, new = find_unit(source), find_unit(target)
    if old == new or not (old and new):
        return value
    # Rounding makes 3.97 m into 397 cm, and not 397.00000000000006.
    return float(f"{(value - old.zero) * old.size / new.size + new.zero:.12g}")
