"""Continuous motion at settings between those that were recorded."""

import numpy as np
import pytest

from perceptui import core
from perceptui.core.data.motion.augmentation import between_takes
from tests.core.data.motion import generated


def machine(random, pitch, strength):
    angles = 2 * np.pi * pitch * np.arange(1500)[:, None] + random.uniform(0, 6, 3)
    return generated.frame_of(strength * np.sin(angles) + random.normal(0, 0.03, angles.shape), 100)


def test_windows_move_only_along_the_ways_between_takes_of_their_own_class():
    means = np.array([[0, 0], [10, 0], [0, 50], [0, 60]], np.float32)
    takes, classes = np.arange(4).repeat(200), np.array([0, 0, 1, 1]).repeat(200)
    moved = between_takes(means[takes], takes, classes) - means[takes]
    assert not moved[classes == 0, 1].any() and not moved[classes == 1, 0].any()
    assert 5.5 < np.abs(moved).max() <= 6
    assert between_takes(means[takes], takes, np.array([0, 0, 0, 1]).repeat(200)) is None


@pytest.mark.parametrize("takes", [1, 3])
def test_a_class_on_both_sides_of_another_does_not_swallow_it(tmp_path, takes):
    random, settings = np.random.default_rng(takes), {"bad": (0.15, 0.6), "good": (0.28, 0.32)}
    for label, strengths in settings.items():
        for number, strength in enumerate(strengths * takes):
            take = machine(random, 0.1, strength * random.uniform(0.97, 1.03))
            take.to_csv(tmp_path / f"{label}_{number}.csv", index=False)
    model = core.train(tmp_path, holdback=0)
    for strength, label in (0.15, "bad"), (0.3, "good"), (0.6, "bad"):
        answers = core.predict(model, machine(random, 0.1, strength))
        assert (answers["prediction"] == label).mean() > 0.9
