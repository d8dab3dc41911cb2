"""Models of motion with random weights, whose columns suit their own recordings."""

from dataclasses import replace

import numpy as np
from msgspec import structs

from perceptui.core.data.motion.stream import Stream
from perceptui.core.model.config import Config, with_settings
from perceptui.core.model.familiarity import fit_familiarity
from perceptui.core.model.profile import HeldRows
from tests.core.data.motion.windows import random_recording, random_window
from tests.core.firmware.random_models import labels, make_model, number

AXES = ("ax", "ay", "az", "gx", "gy", "gz")
TARGETS = {
    "classes": ([labels("class", 4)], "softmax"),
    "number": ([number("speed", 0, 50)], "linear"),
    "detector": ([labels("state", 1, "spread")], "sigmoid"),
}


def window_model(
    channels,
    gesture,
    length=None,
    features=48,
    hidden=16,
    target="classes",
    seed=0,
    rate=None,
    **settings,
):
    """`channels` is their number, or their names. `settings` are the config's."""
    random = np.random.default_rng(seed)
    names = [f"c{at}" for at in range(channels)] if isinstance(channels, int) else channels
    window = random_window(random, len(names), gesture, length)
    window = structs.replace(
        window,
        channels=tuple(number(name, -9, 9) for name in names),
        kept=tuple(sorted(random.permutation(window.kept)[:features].tolist())),
        rate=rate,
    )
    samples = max(4000, 30 * window.length)
    raw = Stream(window).feed(random_recording(random, len(names), samples)).raw
    if names == AXES:  # turning is in degrees a second, and so 256 times as large
        exponents = [*window.exponents[:3], *(it - 8 for it in window.exponents[3:])]
        window = structs.replace(window, exponents=tuple(exponents))
    ranges = zip(window.features, raw.min(axis=0).tolist(), raw.max(axis=0).tolist(), strict=True)
    targets, output = TARGETS[target]
    inputs = [number(name, low - 1, high + 1) for name, low, high in ranges]
    model = make_model(inputs, targets, [hidden] * (target != "detector"), output=output, seed=seed)
    classes = None if target == "number" else random.integers(len(targets[0].labels), size=len(raw))
    return replace(
        model,
        familiarity=fit_familiarity(model.encoder, raw, classes),
        profile=HeldRows(raw),
        config=with_settings(Config(), settings),
        window=window,
    )


def with_window(model, **fields):
    return replace(model, window=structs.replace(model.window, **fields))


def usual_window_model(seed):
    """One of the kinds and sizes that people train."""
    random = np.random.default_rng(seed)
    return window_model(
        int(random.choice([1, 2, 3, 3, 3, 4, 6, 6])),
        gesture=seed % 2,
        length=8 * int(2 ** random.uniform(2, 5)),
        features=int(random.integers(16, 49)),
        hidden=int(random.choice([8, 16, 32])),
        target="classes" if seed % 5 else "detector",
        seed=seed,
    )


def restless_recording(model):
    """Noise from end to end, so that nearly every sample lies in a window: the dearest case."""
    window = model.window
    samples = window.length + 8 if window.trigger else 3 * window.length
    levels = np.random.default_rng(0).normal(0, 3000, (samples, len(window.channels)))
    return (levels + window.offsets) / 2.0 ** np.array(window.exponents)
