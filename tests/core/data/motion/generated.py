"""Generated motion, at any rate, in any unit and on any number of channels."""

import numpy as np
import pandas as pd

CLASSES = ("jab", "loop", "shake")


def gesture(random, label, rate=100, channels=3, seconds=1.0, rest=0.4, noise=0.01):
    """One take: rest, the class's own strokes at about that length, and rest."""
    own = np.random.default_rng(CLASSES.index(label))
    cycles, phases = own.uniform(0.6, 3, channels), own.uniform(0, 6, channels)
    length = int(rate * seconds * random.uniform(0.85, 1.15))
    time = np.linspace(0, 1, length)[:, None]
    strokes = np.sin(2 * np.pi * cycles * time + phases + random.normal(0, 0.2, channels))
    strokes *= np.sqrt(np.sin(np.pi * time).clip(0)) * random.uniform(0.7, 1.3, channels)
    before, after = (int(rate * rest * random.uniform(0.5, 1.5)) for _ in range(2))
    take = np.pad(strokes, ((before, after), (0, 0)))
    return take + (np.arange(channels) % 3 == 2) + random.normal(0, noise, take.shape)


def vibration(random, label, rate=100, channels=3, seconds=10.0, noise=0.1):
    """One take of a machine. The classes differ in pitch, and not in how far they swing."""
    pitch = {"jab": 0.04, "loop": 0.11, "shake": 0.3}[label] * random.uniform(0.95, 1.05)
    angles = 2 * np.pi * pitch * np.arange(int(rate * seconds))[:, None]
    take = 0.3 * np.sin(angles + random.uniform(0, 6, channels))
    return take + (np.arange(channels) % 3 == 2) + random.normal(0, noise, take.shape)


def frame_of(readings, rate=None, names=None):
    frame = pd.DataFrame(readings, columns=names or [f"ch{at}" for at in range(readings.shape[1])])
    if rate:
        frame.insert(0, "time_s", np.arange(len(frame)) / rate)
    return frame


def write_takes(folder, make, count, rate=100, *, clock=True, unit=1, labels=CLASSES, **settings):
    """`count` files for each class. Gives the folder."""
    random = np.random.default_rng(count)
    folder.mkdir(parents=True, exist_ok=True)
    for label in labels:
        for number in range(1, count + 1):
            frame = frame_of(unit * make(random, label, rate, **settings), clock and rate)
            frame.to_csv(folder / f"{label}_{number}.csv", index=False, float_format="%.7g")
    return folder


def noise_of(takes):
    """Each channel's deviation in the calmest tenth of the takes."""
    blocks = np.concatenate([it[: len(it) // 8 * 8].reshape(-1, 8, it.shape[1]) for it in takes])
    return np.quantile(blocks.std(axis=1, ddof=1), 0.1, axis=0)


def joined(random, takes, rate, noise, glide=True):
    """One recording with 1.5 to 3 s of rest before each take, and the sample at which each starts.

    A rest glides from one take's last pose to the next one's first, or else holds it and jumps.
    """
    parts, pose = [], takes[0][-1]
    for take in [*takes, takes[-1][-1:]]:
        rest = np.linspace(pose, take[0] if glide else pose, int(rate * random.uniform(1.5, 3)))
        parts += [rest + random.normal(0, noise, rest.shape), take]
        pose = take[-1]
    return np.concatenate(parts), np.cumsum([len(part) for part in parts])[:-2:2]
