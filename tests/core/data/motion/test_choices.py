"""What is taken for motion, of which kind, and how it is split."""

from pathlib import Path

import numpy as np
import pytest

from perceptui.core.data.settings import DataSettings
from perceptui.core.errors import PerceptuiError
from perceptui.core.formats.sources import load_data
from tests.core.data.motion.generated import CLASSES, gesture, vibration, write_takes


def prepared(source, seed=0, **settings):
    return load_data(DataSettings(sources=(str(source),), **settings), seed)


def takes(make, count, rate=50, /, **settings):
    return write_takes(Path("takes"), make, count, rate, **settings)


def colour(random, label, rate, noise=0.03, drift=0.0):
    level = np.random.default_rng(CLASSES.index(label)).uniform(100, 900, 3)
    wander = np.exp(np.cumsum(random.normal(0, drift, (150, 1)), axis=0))
    return level * wander * random.normal(1, noise, (150, 3))


def with_glitches(random, label, rate):
    take = vibration(random, label, rate)
    return np.where(random.random(take.shape) < 0.003, -9999, take)


def several_gestures(random, label, rate):
    return np.vstack([gesture(random, label, rate, rest=0.9) for _ in range(6)])


@pytest.mark.parametrize(
    ("make", "count", "rate", "settings", "motion"),
    [
        (gesture, 5, 20, {"channels": 1}, "gesture"),
        (gesture, 2, 100, {"channels": 5, "unit": 1e-4, "clock": False}, "gesture"),
        (gesture, 5, 200, {"channels": 12, "unit": 16384}, "gesture"),
        (gesture, 5, 50, {"rest": 0}, "gesture"),
        (gesture, 4, 50, {"rest": 4}, "gesture"),
        (several_gestures, 1, 50, {}, "gesture"),
        (vibration, 1, 50, {"channels": 2, "unit": 1000, "clock": False}, "continuous"),
        (with_glitches, 2, 50, {}, "continuous"),
        (vibration, 10, 100, {"seconds": 1}, "continuous"),
        (vibration, 2, 4000, {"seconds": 1, "channels": 1}, "continuous"),
        (colour, 1, 10, {"clock": False}, None),
        (colour, 4, 50, {"noise": 0.2}, None),
        (colour, 4, 10, {"drift": 0.03}, None),
    ],
)
def test_the_samples_show_what_they_are(make, count, rate, settings, motion):
    window = prepared(takes(make, count, rate, **settings)).window
    assert (window and window.motion) == motion
    if window:
        assert window.rate == (pytest.approx(rate) if settings.get("clock", True) else None)


@pytest.mark.parametrize(
    ("name", "motion"),
    [
        *(
            (f"motion/{name}", "gesture")
            for name in ("nano-gestures", "magic-wand", "microbit-wand")
        ),
        *((f"motion/{name}", "continuous") for name in ("ei-motion", "uci-fan")),
        *((f"colour-sensor/{name}", None) for name in ("tcs3200", "ldr-recordings")),
        *((f"tables/{name}", None) for name in ("robot.csv", "occupancy/datatraining.txt")),
    ],
)
def test_real_data_is_taken_for_what_it_is(public_data, name, motion):
    window = prepared(public_data / name, seed=7).window
    assert (window and window.motion) == motion


def test_settings_overrule():
    source = takes(gesture, 5)
    assert prepared(source, window="none").window is None
    assert prepared(source, split="rows").window is None
    assert prepared(source, window="0.8s").window.length == 40
    assert prepared(source, window="500ms", rate=32).window.length == 16
    forced = prepared(source, motion="continuous", window=30).window
    assert (forced.motion, forced.length) == ("continuous", 32)
    assert prepared(write_takes(Path("steady"), colour, 3), window=16).window.length == 16


@pytest.mark.parametrize(
    ("data", "settings", "complaint"),
    [
        ({"clock": False}, {"window": "1s"}, "needs the sample rate"),
        ({}, {"window": 3}, "8 to 4,096 readings"),
        ({}, {"window": 2000}, "longer than any training take"),
        ({}, {"window": 200}, "shorter than a window"),
        ({}, {"window": 64, "split": "rows"}, "cannot be split by rows"),
        ({"channels": 13}, {"motion": "continuous"}, "up to 12 channels"),
        ({}, {"rate": 900}, "cannot be made into 900"),
    ],
)
def test_what_cannot_be_is_refused(data, settings, complaint):
    with pytest.raises(PerceptuiError, match=complaint):
        prepared(takes(vibration, 1, **data), **settings)


def covered(part):
    """How many of a part's windows each row of the table lies in."""
    edges = np.zeros(part.table.rows + 1, int)
    np.add.at(edges, part.cuts.firsts, 1)
    np.add.at(edges, part.cuts.lasts + 1, -1)
    return np.cumsum(edges)


@pytest.mark.parametrize(
    ("make", "count"), [(gesture, 6), (several_gestures, 1), (vibration, 1), (vibration, 4)]
)
def test_no_division_tests_on_a_sample_that_it_learned_from(make, count):
    dataset = prepared(takes(make, count))
    for division in (dataset, *dataset.rotation(), dataset.validation(0)):
        learned, tested = covered(division.train), covered(division.test)
        assert tested.max() == 1 and learned.max() > 1 and not (learned * tested).any()
    assert not covered(dataset.test)[dataset.validation(0).pool.rows].any()


@pytest.mark.parametrize(("make", "count"), [(gesture, 6), (vibration, 1)])
def test_held_back_samples_have_no_say_in_the_training_windows(make, count):
    from perceptui.core.data.cells import NumberCells
    from perceptui.core.data.dataset import prepare

    dataset = prepared(takes(make, count))
    table = dataset.table
    for name in ("ch0", "ch1"):
        values = table.columns[name].numbers.copy()
        values[dataset.test.table_rows] *= 3
        table.columns[name] = NumberCells(values)
    again = prepare(table, DataSettings(), 0)
    assert again.window == dataset.window and np.array_equal(again.train.raw, dataset.train.raw)
    assert not np.array_equal(again.test.raw, dataset.test.raw)


def test_a_take_at_another_rate_is_resampled_and_a_pause_ends_a_stream():
    from tests.core.data.motion.generated import frame_of

    source, random = takes(vibration, 2), np.random.default_rng(0)
    fast = frame_of(vibration(random, "jab", 100), 100)
    fast.loc[500:, "time_s"] += 5
    fast.to_csv(source / "jab_3.csv", index=False)
    dataset = prepared(source, holdback=0)
    assert "Resampled 2 takes from 100 Hz to 50 Hz." in dataset.notes
    samples = dataset.pool.windowing.samples(dataset.table, dataset.pool.rows)
    assert sorted(samples.sizes) == [250, 250, *[500] * 6]


@pytest.mark.parametrize("rows", [60, 100, 1000])
@pytest.mark.parametrize("tilted", [(0, -0.87, 0.5), (0, 0, -1)])
def test_still_poses_of_an_imu_are_judged_one_row_at_a_time(rows, tilted):
    random = np.random.default_rng(0)
    Path("poses").mkdir()
    for label, gravity in (("flat", (0, 0, 1)), ("tilted", tilted)):
        readings = random.normal((*gravity, 0, 0, 0), [0.006] * 3 + [0.6] * 3, (rows, 6))
        table = np.c_[readings, np.arange(rows) / 100]
        columns, row = "ax,ay,az,gx,gy,gz,time_s,label", "%.3f," * 7 + label
        np.savetxt(f"poses/{label}_1.csv", table, row, header=columns, comments="")
    assert prepared("poses").window is None
