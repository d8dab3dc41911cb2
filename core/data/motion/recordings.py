"""New recordings, made ready for a model's window stage."""

from collections.abc import Sequence

import numpy as np

from perceptui.core.data.motion.samples import (
    Samples,
    breaks_in,
    differs,
    rates_of,
    resampled,
    samples_of,
)
from perceptui.core.data.motion.window import Window
from perceptui.core.data.table import Table
from perceptui.core.errors import PerceptuiError
from perceptui.core.wording import listing

# Of the model's rate. Slower samples lack the fast detail, on which vibration depends most.
_SLOWEST = {"gesture": 0.45, "continuous": 0.8}


def at_model_rate(
    window: Window, table: Table, readings: np.ndarray, rate: float | None = None
) -> tuple[Samples, list[str]]:
    """The table's `readings` as streams at the window's rate, and notes. A `rate` beats its clock.

    Raises `PerceptuiError` where they are too slow to be resampled.
    """
    samples = samples_of(readings, np.arange(table.rows), breaks_in(table))
    if rate is not None and not 0 < rate < np.inf:
        raise PerceptuiError("The rate must be a number of readings a second, above 0.")
    rates = np.full(len(samples.sizes), rate) if rate else rates_of(samples, table.times)
    if window.rate is None:
        unsure = "The model does not know its own rate, so the readings are taken as they are."
        return samples, [] if np.isnan(rates).all() else [f"{unsure} Train it with --rate HZ."]
    ours = f"the model's {window.rate:.4g} Hz"
    if np.isnan(rates).all():
        return samples, [
            f"The data has no clock, so it is taken to be at {ours}. If not, give --rate."
        ]
    if (slow := rates < _SLOWEST[window.motion] * window.rate).any():
        raise PerceptuiError(
            f"{table.title} is sampled at {in_hertz(rates[slow])}, too slow to resample to {ours}. "
            f"Record it at that rate, or train with --rate {np.nanmin(rates):.4g}. "
            "If its clock is wrong, give its real --rate."
        )
    other = rates[differs(rates, window.rate)]
    notes = [f"Resampled from {in_hertz(other)} to {ours}."] if len(other) else []
    return resampled(samples, rates, window.rate), notes


def in_hertz(rates: Sequence[float] | np.ndarray) -> str:
    rounded = sorted({float(f"{rate:.3g}") for rate in rates})
    return listing([f"{rate:g}" for rate in rounded], 4) + " Hz"
