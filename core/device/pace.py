"""How fast readings come, and whether any are missing."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from perceptui.core.wording import counted

_FEWEST = 8
_GAP = 1.75  # usual steps. A clock of whole milliseconds makes a step up to half as long again.
_GAP_IN_ARRIVAL = 0.25  # seconds, since lines arrive in bursts


class Pace(NamedTuple):
    rate: float  # readings a second, between the gaps
    gaps: int
    missing: int  # readings that the gaps would hold

    def __str__(self) -> str:
        rate = f"{self.rate:.0f}" if self.rate >= 20 else f"{self.rate:.3g}"
        lost = f"{counted(self.gaps, 'gap')} ({counted(self.missing, 'reading')} missing)"
        return f"{rate} Hz, {lost if self.gaps else 'no gaps'}"


def pace_of(times: Sequence[float], clocked: bool) -> Pace | None:
    """None if there are too few to tell. The times are the board's own, or those of arrival."""
    steps = np.diff(times)
    if len(steps) < _FEWEST or not steps.sum() > 0:
        return None
    if clocked:
        longest = _GAP * max(np.median(steps), 0.001)
    else:
        longest = max(_GAP_IN_ARRIVAL, 3 * np.quantile(steps, 0.9))
    gaps = steps[steps > longest]
    usual = float(steps[steps <= longest].mean())
    if not usual:
        return None
    return Pace(1 / usual, len(gaps), int(np.round(gaps / usual - 1).sum()))
