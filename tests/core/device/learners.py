"""Boards that learn by themselves, for tests and benchmarks."""

from contextlib import contextmanager

from perceptui.core.actions.learner import with_buttons
from perceptui.core.device.emulated.rig import make_rig
from perceptui.core.device.ports import open_port
from perceptui.core.device.teaching import Teacher
from perceptui.core.model.config import Config, with_settings
from tests.core.device.boards import Talk


def learner_config(sensor="tcs34725", labels=()):
    outputs = {label: 2 + at for at, label in enumerate(labels)} or None
    return with_buttons(with_settings(Config(), {"sensor": sensor, "outputs": outputs}))


@contextmanager
def learner_on(url, config, folder=None):
    """A `Talk` that also has the `rig` and a `teacher`."""
    rig = make_rig(url, None, config, folder)
    with open_port(url, rig=rig) as port:
        talk = Talk(port)
        talk.wait_for("ready ")
        talk.rig, talk.teacher = rig, Teacher(talk.client)
        yield talk
