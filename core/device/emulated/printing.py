"""Numbers and answers as text, to the letter as sketches/link/printing.h and commands.h have it."""

import math
import re
from collections.abc import Sequence

import numpy as np

from perceptui.core.boards import UNKNOWN_LABEL
from perceptui.core.device.protocol import UNKNOWN

_TEN, _HALF, _THOUSAND = np.float32(10), np.float32(0.5), np.float32(1000)
_LEAST_DIGITS = np.float32(99999.95)


def number_text(number: float) -> str:
    """Whole numbers in full, and others to six significant digits, in a board's 32 bits."""
    if not math.isfinite(number):
        return str(float(number))
    sign, value = "-" * (number < 0), np.float32(abs(number))
    if value < 1e9 and (value >= 1e5 or value == int(value)):
        return sign + str(int(value + _HALF if value < 1e6 else value))
    exponent = 5
    while value >= 999999.5:
        value, exponent = value / _TEN, exponent + 1
    while value < _LEAST_DIGITS:
        value, exponent = value * _TEN, exponent - 1
    if -4 <= exponent <= 5:
        return sign + decimal_text(int(value + _HALF), 5 - exponent)
    return f"{sign}{decimal_text(int(value + _HALF), 5)}e{exponent}"


def answer_text(index: int, scores: Sequence[float], labels: Sequence[str]) -> str:
    """Such as `red (0) 0.991 0.004 0.005`."""
    label = UNKNOWN_LABEL if index == UNKNOWN else labels[index] if labels else "value"
    numbers = (
        decimal_text(int(np.float32(score) * _THOUSAND + _HALF), 3)
        if labels and 0 <= score <= 1
        else number_text(score)
        for score in scores
    )
    return re.sub(r"[\x00-\x1f]", " ", f"{label} ({index}) {' '.join(numbers)}")


def decimal_text(digits: int, decimals: int) -> str:
    whole, part = divmod(digits, 10**decimals)
    return f"{whole}.{part:0{decimals}}".rstrip("0").removesuffix(".")
