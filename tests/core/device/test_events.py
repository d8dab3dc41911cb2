"""A model of motion beside a sketch that is not ours, and the acting out of recorded classes."""

import numpy as np
import pytest

from perceptui import core
from perceptui.core.data.motion.stream import windows_in
from perceptui.core.device.emulated.pretend.generated import GESTURES, performed
from perceptui.core.device.emulated.pretend.typical import typical_of_windows
from perceptui.core.device.emulated.rig import make_rig
from perceptui.core.device.events import Events
from perceptui.core.device.listener import Heard
from perceptui.core.firmware.quantize import quantize
from perceptui.core.formats.sources import load_data, open_sources
from tests.core.device.test_movements import joined, readings


@pytest.fixture(scope="module")
def model():
    return core.train("gestures")


def followed(model, names, rate=50, size=1.0):
    random = np.random.RandomState(5)
    takes = [performed(GESTURES[name], rate, random) for name in names]
    takes = [take[0] + size * (take - take[0]) for take in takes]
    heard = readings(joined(takes, rate, np.repeat([0.004, 0.3], 3), random), rate)
    events = Events(model)
    for first in range(0, len(heard), 7):
        events.hear([Heard(None, reading) for reading in heard[first : first + 7]], held=False)
    return events, takes


def test_the_pc_answers_once_for_each_gesture(model):
    events, _ = followed(model, GESTURES)
    assert [(it.board, it.pc.label) for it in events.recent()] == [(None, it) for it in GESTURES]


def test_readings_at_another_rate_get_no_answer_and_cannot_be_taught(model):
    events, _ = followed(model, ["punch"], rate=100)
    assert events.recent() == []
    with pytest.raises(core.PerceptuiError, match="come at 100 Hz, and the model takes 50 Hz"):
        events.to_correct()


def test_a_gesture_that_the_trigger_missed_can_be_corrected(model):
    events, takes = followed(model, ["wave", "twist"], size=0.1)
    assert events.recent() == []
    assert events.to_correct()[:, 3].max() == pytest.approx(takes[1][:, 3].max())


def test_real_gestures_are_acted_out_so_that_their_model_knows_them(public_data):
    source = public_data / "motion" / "nano-gestures"
    model, dataset = core.train(source), load_data(open_sources([source]).config.data, 0)
    sensor = make_rig("virtual://", quantize(model)).sensor
    sensor.know(typical_of_windows(sensor.sensor, dataset))
    times = iter(np.arange(10_000) / sensor.sensor.rate)

    def answers(scene):
        sensor.show(scene)
        rows = np.array([sensor.read(next(times)).values for _ in range(1200)])
        raw = windows_in(model.window, rows[200:]).raw
        return [model.encoder.labels[int(at)] for at in model.predict(raw).answers[:, 0]]

    for label in model.encoder.labels:
        assert answers(label).count(label) >= 3
    sensor.show("rest")
    rest = np.array([sensor.read(next(times)).values for _ in range(1200)])
    assert not len(windows_in(model.window, rest[300:]).raw)
