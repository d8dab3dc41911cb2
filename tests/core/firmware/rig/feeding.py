"""Feeds recordings to the exported header of a model of motion, on the PC or an emulated chip."""

from typing import NamedTuple

import numpy as np

from perceptui.core.data.motion.stream import Stream
from perceptui.core.device.emulated.held_model import expected_answers
from perceptui.core.firmware.header import render_header
from tests.core.firmware import rig
from tests.core.firmware.rig.arm import CHIPS

SOURCE = rig.HERE / "feed.c"
_RESET = np.uint32(0xFFFFFFFF).view(np.float32)


class FeedCost(NamedTuple):
    """What `model_feed` adds to a program, at -Os."""

    sample_cycles: float  # the mean of the samples that end no window
    answer_cycles: int  # the most of those that do
    flash: int
    ram: int  # static data and stack


def assert_feeds_as_twin(folder, model, recordings, mcu=None, flags=()):
    """With `model_reset` between the recordings. Gives the number of answers."""
    compiler = ["gcc", "-std=c99", *rig.SANITIZED]
    if chip := CHIPS.get(mcu):
        compiler = chip.compiler()
    elif mcu:
        compiler = ["avr-gcc", f"-mmcu={mcu}", "-std=c99", "-Os"]
    program = rig.build(folder, render_header(model), *compiler, *rig.STRICT, *flags, source=SOURCE)
    reset = np.full((1, model.channels), _RESET)
    samples = np.vstack([part for it in recordings for part in (np.float32(it), reset)])
    if chip:
        written = chip.run(program, samples.tobytes())
    else:
        runner = [rig.stopwatch(), mcu] if mcu else []
        written = rig.run(*runner, program, feed=samples.tobytes()).stdout
    answers = _parse(model, written, model.inputs)

    starts = np.cumsum([0, *(len(recording) + 1 for recording in recordings[:-1])])
    windows = [Stream(model.window).feed(recording) for recording in recordings]
    raw = np.vstack([it.raw for it in windows])
    labels, outputs = expected_answers(model, raw)
    lasts = np.concatenate([it.lasts + start for it, start in zip(windows, starts, strict=True)])
    np.testing.assert_array_equal(answers["sample"], lasts)
    np.testing.assert_array_equal(answers["features"], raw)
    np.testing.assert_array_equal(answers["label"], labels)
    np.testing.assert_array_equal(answers["outputs"], outputs.view("u4"))
    return len(raw)


def feed_cost_on_uno(folder, model, recording):
    def build(*flags):
        compiler = "avr-gcc", "-mmcu=atmega328p", "-std=c99", "-Os", "-DFEED_ONLY", *flags
        return rig.build(folder, render_header(model), *compiler, source=SOURCE)

    bare = rig.sizes(build("-DWITHOUT_MODEL"))
    program = build()
    text, data, bss = rig.sizes(program) - bare
    done = rig.run(rig.stopwatch(), "atmega328p", program, feed=np.float32(recording).tobytes())
    cycles, stack = np.array(done.stderr.split(), int).reshape(-1, 2).T
    ends = _parse(model, done.stdout, 0)["sample"]
    return FeedCost(
        float(np.delete(cycles, ends).mean()),
        int(cycles[ends].max()),
        int(text + data),
        int(data + bss + stack.max()),
    )


def _parse(model, answers, features):
    fields = [("sample", "<i4"), ("label", "<i4"), ("outputs", "<u4", (model.outputs,))]
    return np.frombuffer(answers, [*fields, ("features", "<i2", (features,))])
