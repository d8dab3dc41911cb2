"""Figures that are stored with a model, rounded so that no row can be worked out from them."""

import numpy as np


def grid_step(most: float | np.ndarray) -> np.ndarray:
    """The largest of 1, 2 and 5 times a power of ten that is at most `most`."""
    most = np.maximum(most, 1e-45)
    power = 10 ** np.floor(np.log10(most))
    return power * (1 + (most >= 2 * power) + 3 * (most >= 5 * power))


def outward(
    limits: float | np.ndarray, slack: float | np.ndarray, way: int | np.ndarray
) -> np.ndarray:
    """Rounded down (`way` is -1) or up (1), to a grid whose step is at most `slack`."""
    step = grid_step(slack)
    return way * np.ceil(way * limits / step) * step + 0
