"""A board's pins as people name them, and the answers that are tied to them."""

import math
import re
from collections.abc import Mapping
from typing import NamedTuple

from msgspec import Struct

from perceptui.core.errors import PerceptuiError

BUILTIN_LED = "LED_BUILTIN"
MOST_OUTPUTS = 64
PWM_RANGE = (0.0, 255.0)  # with no range given, a number is the duty that analogWrite takes

_LARGEST_END = 1e30
_TYPED_OUTPUT = re.compile(r"([^=]+)=\s*(\w+)\s*(?::(.+?)\.\.(.+))?", re.DOTALL)


class RangedPin(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The long form of a line in `[outputs]`: `speed = { pin = 9, range = [0, 100] }`."""

    pin: int | str
    range: tuple[float, float] | None = None


OutputTable = dict[str, int | str | RangedPin]


class Output(NamedTuple):
    """A pin that follows the answer: high for a label, or PWM for a number."""

    name: str  # of a label, or of a target that is a number
    pin: str  # as C names it: 9, A0 or LED_BUILTIN
    range: tuple[float, float] | None = None  # the numbers that give no duty and full duty


def pin_name(pin: int | str) -> str:
    """`d9` is `9`, and `a0` is `A0`."""
    text = str(pin).strip().upper()
    if match := re.fullmatch(r"(?:(A)|D|GPIO|GP)?([0-9]{1,2})", text):
        return f"{match[1] or ''}{int(match[2])}"
    if text in ("LED", BUILTIN_LED):
        return BUILTIN_LED
    raise PerceptuiError(f"{str(pin)!r} is not a pin. Write one as 9, A0 or {BUILTIN_LED}.")


def outputs_in(table: Mapping[str, int | str | RangedPin] | None) -> tuple[Output, ...]:
    """A config's `[outputs]`, checked."""
    if table and len(table) > MOST_OUTPUTS:
        raise PerceptuiError(f"There are {len(table):,} outputs. The limit is {MOST_OUTPUTS}.")
    return tuple(_output(name, entry) for name, entry in (table or {}).items())


def parse_outputs(text: str) -> OutputTable:
    """The table as it is typed on one line: `red=2, green=4, speed=9:0..100`, or `none`."""
    table: OutputTable = {}
    if text.strip().lower() == "none":
        return table
    # A name may itself hold commas, so only a comma after a pin or a range ends an entry.
    for entry in filter(str.strip, re.findall(r"([^=]*=[^,]*|.+),?", text, re.DOTALL)):
        match = _TYPED_OUTPUT.fullmatch(entry.strip())
        if match is None or match[1].strip() in table:
            raise ValueError(entry)
        name, pin, low, high = match.groups()
        pin = int(pin) if pin.isdecimal() else pin
        table[name.strip()] = RangedPin(pin, (float(low), float(high))) if low else pin
    return table


def format_outputs(table: OutputTable) -> str:
    """The inverse of `parse_outputs`."""
    entries = []
    for name, pin, ends in outputs_in(table):
        span = ":" + "..".join(repr(end).removesuffix(".0") for end in ends) if ends else ""
        entries.append(f"{name}={pin}{span}")
    return ", ".join(entries) or "none"


def _output(name: str, entry: int | str | RangedPin) -> Output:
    pin, ends = (entry.pin, entry.range) if isinstance(entry, RangedPin) else (entry, None)
    if not name.strip():
        raise PerceptuiError(f"The output on pin {pin} needs the name of a label or a number.")
    if ends and (math.isclose(*ends, rel_tol=1e-6, abs_tol=1e-30) or not _are_modest(ends)):
        raise PerceptuiError(f"The range of the output {name} needs two different numbers.")
    return Output(name.strip(), pin_name(pin), ends)


def _are_modest(ends: tuple[float, float]) -> bool:
    return all(abs(end) <= _LARGEST_END for end in ends)
