"""Boards that learn by themselves, for tests and benchmarks."""

from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from perceptui.core.actions.learner import with_buttons
from perceptui.core.device.emulated.rig import make_rig
from perceptui.core.device.ports import open_port
from perceptui.core.device.teaching import Teacher
from perceptui.core.firmware.folder import refresh_sketch
from perceptui.core.firmware.sketch import main_file
from perceptui.core.firmware.twin.learning import learn
from perceptui.core.model.config import Config, with_settings
from tests.core.device.boards import Talk
from tests.core.device.stack_watch import least_spare, watch_stack
from tests.core.firmware.rig import sizes

SIX_CLASSES = [letter * 16 for letter in "abcdef"]  # with the longest names


def learner_config(sensor="tcs34725", labels=()):
    outputs = {label: 2 + at for at, label in enumerate(labels)} or None
    return with_buttons(with_settings(Config(), {"sensor": sensor, "outputs": outputs}))


@contextmanager
def learner_on(url, config, folder=None, seed=0):
    """A `Talk` that also has the `rig` and a `teacher`. The seed is that of the sensor's noise."""
    rig = make_rig(url, None, config, folder)
    rig = replace(rig, sensor=type(rig.sensor)(rig.circuit.sensor, seed))
    with open_port(url, rig=rig) as port:
        talk = Talk(port)
        talk.wait_for("ready ")
        talk.rig, talk.teacher = rig, Teacher(talk.client)
        yield talk


def cycles_a_step(lesson):
    """With its share of working out the scaling, and of printing the error."""
    return 16 * lesson.microseconds / lesson.steps


def spare_on_uno(folder, sensor):
    """The flash and the RAM that a full learner of six classes leaves, and its longest lesson.

    The sketch has the stack's watcher in it, so both are a little less than they would be.
    """
    config = with_settings(
        learner_config(sensor, SIX_CLASSES), {"rate": 19.6 if "tcs" in sensor else 50}
    )
    refresh_sketch(folder, config)
    with main_file(folder).open("a") as sketch:  # names that are the user's to take
        sketch.write("int weights, learn, scaling, kept, lesson, forget, trust, INPUTS, Signals;\n")
    watch_stack(main_file(folder))
    with learner_on("sim://uno?fast", config, folder) as talk:
        plan, dice = talk.rig.circuit.learner, np.random.default_rng(0)
        for label in plan.labels * plan.holds:  # nothing tells them apart, so it takes every step
            talk.teacher.teach(label, dice.normal(size=plan.inputs))
        talk.teacher.teach(plan.labels[0])
        lesson, readings = talk.teacher.learn(), talk.teacher.readings()
        assert talk.teacher.network().hash == learn(plan, [*readings.values()])[0].hash
        talk.ask("infer" + " 0.5" * plan.inputs)
        ram = least_spare([talk.wait_for("# spare")])
        text, data, _ = sizes(talk.rig.firmware.with_name("sketch.ino.elf"))
        return talk.rig.board.flash - text - data, ram, lesson
