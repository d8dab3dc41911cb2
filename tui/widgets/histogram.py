"""Histograms and small traces in block characters."""

import numpy as np

BINS = 24
_HEIGHTS = " ▁▂▃▄▅▆▇█"


def bars(counts: np.ndarray, width: int, height: int = 1) -> list[str]:
    """A histogram of `width` cells, top line first. Any row at all shows as a bar."""
    if width < 1 or not counts.any():
        return [""] * height
    # Bins are added up where there are too many, and repeated where there are too few.
    counts = np.add.reduceat(counts, np.arange(width) * len(counts) // width)
    tallest = height * 8 - 2  # short of the line above, where there may be another histogram
    eighths = np.ceil(counts / counts.max() * tallest).astype(int)
    return [
        "".join(_HEIGHTS[part] for part in (eighths - 8 * line).clip(0, 8))
        for line in reversed(range(height))
    ]


def trace(values: np.ndarray, low: float, high: float, width: int) -> str:
    """Values in order, in `width` cells. Each shows the one of its values that strays furthest."""
    if width < 1 or not len(known := values[np.isfinite(values)]):
        return ""
    edges = np.arange(width) * len(known) // width
    lows, highs = np.minimum.reduceat(known, edges), np.maximum.reduceat(known, edges)
    shown = np.where(highs + lows > 2 * known.mean(), highs, lows)
    eighths = 1 + np.round((shown - low) / (high - low or 1) * 6).clip(0, 6).astype(int)
    return "".join(_HEIGHTS[part] for part in eighths)
