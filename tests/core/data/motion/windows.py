"""Window stages and recordings, made up at random."""

import numpy as np
from msgspec.structs import replace

from perceptui.core.data.encoder import NumberColumn
from perceptui.core.data.motion.window import Trigger, Window


def random_window(random, channels, gesture, length=None):
    """It keeps every feature."""
    watched = sorted(random.choice(channels, random.integers(1, channels + 1), replace=False))
    threshold = 60 * len(watched)
    trigger = Trigger(
        tuple(map(int, watched)), threshold, threshold // 2, int(random.integers(1, 9))
    )
    window = Window(
        tuple(NumberColumn(f"c{at}", "z-score", 0, 1, -9, 9, 0) for at in range(channels)),
        tuple(random.integers(9, 12, channels).tolist()),
        tuple(random.integers(-900, 900, channels).tolist()),
        length or 8 * int(random.integers(1, 8)),
        (),
        trigger if gesture else None,
    )
    return replace(window, kept=tuple(range(len(window.all_features))))


def random_recording(random, channels, samples=500):
    """Bursts between rests, with readings that saturate, are missing or lie on a half."""
    loud = np.repeat(random.choice([0.002, 0.002, 0.3, 20], samples // 25 + 1), 25)[:samples]
    readings = random.normal(size=(samples, channels)) * loud[:, None]
    odd = random.random(readings.shape) < 0.01 * (loud[:, None] > 0.1)
    readings[odd] = random.choice([np.nan, np.inf, -1e30, 2.5 / 1024, -2.5 / 1024], odd.sum())
    return readings.astype(np.float32)
