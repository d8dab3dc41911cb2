"""Numbers in another base, with no 0x or 0b to say so. They are refused.

Only the values could show the base, and 49 in one file does not show what 4A does in the next. So
one column would be read in two ways.
"""

import re
from collections.abc import Collection, Sequence

# A word is no evidence, unless it is a byte such as FF.
LETTERED = re.compile(
    r"(?<![\w.])(?!\d+\b|0b[01]+\b|\d+e[-+\d])(?=\w*\d|[A-F]{1,2}\b)[0-9A-Fa-f]{1,8}(?![\w.])"
)


def hexadecimal_doubt(value: str) -> str:
    return (
        f"{value} may be hexadecimal or garbled. Print 0x before each value of its column, or "
        "delete its line"
    )


def are_lettered_decimals(codes: Sequence[str], numbers: Sequence[str]) -> bool:
    """As a hand-typed 23C is among 20 to 25, and 4A among 40 to 49 is not."""
    low, high = min(map(float, numbers)), max(map(float, numbers))
    within = all(own[:-1].isdecimal() and low <= float(own[:-1]) <= high for own in codes)
    return within and len({own[-1].upper() for own in codes}) <= 2


def binary_doubt(values: Collection[str]) -> str:
    """What is wrong, if a column has only the digits 0 and 1 and is more than 0, 1, 10 and 100."""
    if any(own.strip("01") for own in values):
        return ""
    padded = [own for own in values if re.match(r"0(?=...)0*1.", own)]
    mixed = sorted({own for own in values if own.count("1") > 1})
    found = padded or mixed[4:]
    return f"{found[0]} may be binary. Print 0b before it, or print it in decimal" if found else ""
