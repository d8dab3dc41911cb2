"""Histograms in block characters."""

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
