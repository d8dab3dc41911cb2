"""Finding movements with no model, the rate and gaps of a stream, and acting gestures out."""

from pathlib import Path

import numpy as np
import pytest

from perceptui import core
from perceptui.core.device.emulated.pretend.generated import GESTURES, performed
from perceptui.core.device.emulated.rig import PRETEND
from perceptui.core.device.hands_free import HandsFree
from perceptui.core.device.listener import Heard
from perceptui.core.device.movements import MovementFinder, last_movement
from perceptui.core.device.pace import pace_of
from perceptui.core.device.stream import Reading
from perceptui.core.formats.sources import load_data, open_sources
from perceptui.core.sensors import find_sensor

KEYS = ("ax", "ay", "az", "gx", "gy", "gz")


def readings(rows, rate=100):
    keys = KEYS[: len(rows[0])]
    return [Reading(keys, tuple(row), (), at / rate, "", True) for at, row in enumerate(rows)]


def movements(rows, rate=100):
    return [found for found in map(MovementFinder().add, readings(rows, rate)) if found]


def acted(spec, label, seconds, seed=0):
    sensor = PRETEND[spec.partition(":")[0]](find_sensor(spec, 100), seed)
    sensor.hold_for(label, gesture=True)
    return [sensor.read(at / 100).values for at in range(100 * seconds)]


def joined(takes, rate, noise, random):
    """With a rest of 1.5 s before each take and after the last, in which the pose drifts."""
    parts, pose = [], takes[0][0]
    for take in [*takes, takes[-1][-1:]]:
        rest = np.linspace(pose, take[0], round(1.5 * rate))
        parts += [rest + random.normal(0, noise, rest.shape), take]
        pose = take[-1]
    return np.vstack(parts)


@pytest.mark.parametrize("rate", [25, 100, 400])
@pytest.mark.parametrize("unit", [1, 1000])
def test_each_gesture_is_one_movement_with_rest_around_it_at_any_rate_and_in_any_unit(rate, unit):
    random = np.random.RandomState(0)
    takes = [performed(gesture, rate, random) for gesture in GESTURES.values()]
    rows = unit * joined(takes, rate, np.repeat([0.006, 0.5], 3), random)
    found = movements(rows, rate)
    assert [movement.fault for movement in found] == [""] * len(takes)
    for movement, take in zip(found, takes, strict=True):
        values = np.array([reading.values for reading in movement.readings]) / unit
        assert np.abs(values[:, 3:]).max() == pytest.approx(np.abs(take[:, 3:]).max())
        assert np.abs(values[[0, -1], 3:]).max() < 10 and len(values) < len(take) + rate


@pytest.mark.parametrize("noise", [0, 0.3, 3])
def test_a_sensor_at_rest_makes_no_movement_however_coarse_it_is(noise):
    rows = np.random.default_rng(0).normal((3, -20, 1000), noise, (6000, 3)).round()
    assert movements(rows) == [] and last_movement(readings(rows[:500])) == []


def test_a_long_shake_and_a_fidget_are_passed_over():
    random = np.random.RandomState(0)
    punches = [performed(GESTURES["punch"], 100, random) for _ in range(3)]
    fidget = punches[1][0] + 0.2 * (punches[1] - punches[1][0])
    shake = punches[0][0] + np.outer(np.sin(np.arange(700) / 4), [1, 1, 1, 90, 90, 90])
    takes = [punches[0], fidget, shake, punches[2]]
    found = movements(joined(takes, 100, np.repeat([0.003, 0.2], 3), random))
    first, slight, long, last = (movement.fault for movement in found)
    assert first == last == "" and "slighter" in slight and "over 5 s" in long


def test_the_rate_is_that_between_the_gaps():
    times = np.floor(np.arange(500) / 119 * 1000) / 1000
    assert str(pace_of(times, clocked=True)) == "119 Hz, no gaps"
    holes = np.delete(times, [50, 200, 201, 202])
    assert str(pace_of(holes, clocked=True)) == "119 Hz, 2 gaps (4 readings missing)"
    bursts = np.ceil(times / 0.03) * 0.03
    assert pace_of(bursts, clocked=False) == (pytest.approx(119, abs=1), 0, 0)
    assert pace_of(times[:3], clocked=True) is pace_of([0.0] * 50, clocked=False) is None


def record(label, heard, wanted=1000):
    take = HandsFree(Path("takes"), label, wanted)
    take.add([Heard(None, reading) for reading in heard])
    return take


def test_a_gesture_that_has_lost_many_readings_is_not_saved():
    heard = readings(acted("mpu6050", "wave", 6))
    take = record("wave", heard[:130] + heard[150:])
    assert [path.name for path in take.saved] == ["wave_1.csv"]
    assert take.left_out() == ["1 movement: many readings were missing. Lower the rate"]


@pytest.mark.parametrize("spec", ["mpu6050", "analog:A0,A1", "custom:a,b,c"])
def test_gestures_of_any_labels_recorded_hands_free_train_with_no_settings(spec):
    labels, keys = ["punch", "wave", "abracadabra"], find_sensor(spec).keys
    for label in labels:
        heard = [one._replace(keys=keys) for one in readings(acted(spec, label, 18))]
        take = record(label, heard, wanted=5)
        assert take.finished.is_set() and len(take.saved) == 5 and not take.left_out()
    model = core.train("takes")
    assert (model.window.motion, model.window.rate) == ("gesture", 100)
    for label in labels:
        rows = acted(spec, label, 16, seed=1)[:-100]
        np.savetxt("new.csv", rows, delimiter=",", header=",".join(keys), comments="")
        answers = list(core.predict(model, "new.csv").prediction)
        assert answers[:4] == [label] * 4 and len(answers) <= 6


@pytest.mark.parametrize("name", ["magic-wand", "microbit-wand", "nano-gestures"])
def test_real_gestures_between_rests_are_each_found_once(name, public_data):
    config = open_sources([public_data / "motion" / name]).config
    dataset = load_data(config.data, 0)
    samples = dataset.pool.windowing.samples(dataset.table, dataset.pool.rows)
    takes = [samples.readings[span] for span in samples.spans()[-10:]]
    noise = 0.02 * samples.readings.std(axis=0)
    rate = dataset.window.rate or 100
    found = movements(joined(takes, rate, noise, np.random.RandomState(0)), rate)
    assert 9 <= sum(not movement.fault for movement in found) <= 11
