"""The features and the trigger."""

import math
from itertools import pairwise

import numpy as np
import pytest
from msgspec.structs import replace

from perceptui.core.data.motion.features import log_of, to_levels
from perceptui.core.data.motion.stream import Stream, windows_in
from perceptui.core.data.motion.window import Trigger
from tests.core.data.motion.windows import random_recording, random_window

RANDOM = np.random.default_rng


def plain(channels, gesture=False, length=64):
    window = random_window(RANDOM(0), channels, gesture, length)
    trigger = Trigger(tuple(range(channels)), 50, 30, 8) if gesture else None
    return replace(window, exponents=(10,) * channels, offsets=(0,) * channels, trigger=trigger)


def named(window, readings):
    return dict(zip(window.features, windows_in(window, readings).raw[-1], strict=True))


def test_readings_round_away_from_zero_saturate_and_repeat_where_missing():
    readings = np.array([[np.nan, 2.5, -2.5, np.nan, 1e30, -np.inf, 0.49]]).T / 1024
    window = replace(plain(1), offsets=(10,))
    assert to_levels(window, readings).tolist() == [[0, -7, -13, -13, 8191, -8191, -10]]


def test_the_logarithm_is_the_top_bit_and_the_next_eight():
    values = [1, 8, 9, 255, 511, 513, 2**31 - 1]
    tops = [int(math.log2(value)) for value in values]
    expected = [
        256 * top + (value << 8 >> top) - 256 for value, top in zip(values, tops, strict=True)
    ]
    assert log_of(np.array(values)).tolist() == expected


def test_a_full_scale_signal_overflows_nothing():
    window = plain(2, length=4096)
    swings = np.tile([[9.0, 9.0], [-9.0, -9.0]], (4096, 1))
    features = named(window, swings)
    assert features["c0 band 1"] == log_of(np.array([4096 * (4 * 8191 + 2)]))[0]
    assert features["c0/c1 correlation"] > 13 * 256
    assert named(window, np.full((4096, 2), -9.0))["c0 mean"] == -8191


def test_the_features_tell_pitch_direction_and_sense_of_a_turn():
    def circle(period, sense=1):
        angle = 2 * np.pi * np.arange(128) / period
        return named(
            plain(3), np.column_stack([np.cos(angle), sense * np.sin(angle), -np.cos(angle)])
        )

    slow, fast = circle(32), circle(4)
    assert slow["c0 band 7"] > slow["c0 band 1"] and fast["c0 band 7"] < fast["c0 band 1"]
    assert slow["c0/c1 turn"] > 1000 and circle(32, -1)["c0/c1 turn"] < -1000
    assert slow["c2/c0 correlation"] < -1000


def test_continuous_motion_is_answered_every_half_window():
    found = windows_in(plain(1), np.zeros((170, 1)))
    assert found.firsts.tolist() == [0, 32, 64, 96] and found.lasts.tolist() == [63, 95, 127, 159]


def test_a_movement_fires_once_however_long_and_rest_never():
    readings = RANDOM(0).normal(1, 0.005, (2000, 3))
    assert not len(windows_in(plain(3, True), readings).firsts)
    for first, last in (100, 130), (400, 900), (1990, 2000):
        readings[first:last] += RANDOM(1).choice([-1, 1], (last - first, 3))
    found = windows_in(plain(3, True), readings)
    assert found.firsts.tolist() == [100, 400, 1990] and found.lasts[-1] == 2053


@pytest.mark.parametrize("channels", [1, 2, 3, 5, 12])
@pytest.mark.parametrize("gesture", [False, True])
def test_a_stream_gives_the_same_however_it_is_fed(channels, gesture):
    random = RANDOM(channels)
    window, readings = random_window(random, channels, gesture), random_recording(random, channels)
    whole = windows_in(window, readings)
    assert len(whole.firsts) > 1 and whole.raw.shape[1] == len(window.all_features)
    for cuts in (range(501), [0, 0, *sorted(random.integers(0, 500, 30)), 500]):
        stream = Stream(window)
        parts = [stream.feed(readings[a:b]) for a, b in pairwise(cuts)] + [stream.finish()]
        for ours, theirs in zip(zip(*parts, strict=True), whole, strict=True):
            assert np.array_equal(np.concatenate(ours), theirs)
