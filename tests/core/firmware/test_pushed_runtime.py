"""One compiled runtime, and blobs that it has never seen."""

import numpy as np
import pytest

from perceptui.core.firmware.blob import Room
from perceptui.core.firmware.header import render_runtime
from perceptui.core.firmware.quantize import quantize
from tests.core.firmware import rig
from tests.core.firmware.random_models import (
    extreme_rows,
    labels,
    make_model,
    number,
    ramped,
    random_detector,
    random_model,
)

pytestmark = rig.needs("gcc")
ROOM = Room(inputs=12, outputs=27, widest=23, boxes=13)


@pytest.fixture(scope="module")
def push(tmp_path_factory):
    compiler = ["gcc", "-std=c99", *rig.STRICT, *rig.SANITIZED]
    folder, source = tmp_path_factory.mktemp("pushed"), rig.HERE / "pushed.c"
    program = rig.build(folder, render_runtime(ROOM), *compiler, source=source)

    def run(blobs, raw):
        rows = np.pad(raw, ((0, 0), (0, max(ROOM.inputs - raw.shape[1], 0))))[:, : ROOM.inputs]
        cases = (len(blob).to_bytes(4, "little") + blob + rows.tobytes() for blob in blobs)
        return rig.run(program, len(raw), feed=b"".join(cases)).stdout

    return run


@pytest.mark.parametrize("seed", range(40, 90))
def test_any_int16_model_gives_its_twins_bits(push, seed):
    model = (random_model if seed < 80 else random_detector)(seed, wild=60 <= seed < 85)
    model = ramped(model, seed) if seed % 3 == 0 else model
    board_model, raw = quantize(model, "int16"), extreme_rows(model, 200, seed)
    answers = push([board_model.blob()], raw)
    assert answers[0] and board_model.fits(ROOM)
    rig.parse(answers[1:], len(raw)).assert_matches(board_model, raw)


@pytest.mark.parametrize(
    "inputs, hidden, classes, precision",
    [(13, 4, 2, "int16"), (2, 24, 2, "int16"), (2, 4, 28, "int16"), (2, 4, 2, "int8")],
)
def test_a_model_past_the_room_is_refused_on_both_sides(push, inputs, hidden, classes, precision):
    model = make_model([number("x")] * inputs, [labels("class", classes)], (hidden,))
    board_model = quantize(model, precision)
    assert push([board_model.blob()], model.example_rows[:1]) == b"\0"
    assert not board_model.fits(ROOM)


@pytest.mark.parametrize("codes", [3, 23, 24])
def test_one_input_may_bring_as_many_flags_as_the_buffer_holds(push, codes):
    key = number("key", missing_codes=tuple(map(float, range(codes))), flag_codes=True)
    board_model = quantize(make_model([key], [labels("class", 3)], (4,)), "int16")
    raw = np.array([[*range(codes), np.nan]], np.float32).T
    answers = push([board_model.blob()], raw)
    assert bool(answers[0]) == board_model.fits(ROOM) == (1 + codes <= ROOM.levels)
    if answers[0]:
        rig.parse(answers[1:], len(raw)).assert_matches(board_model, raw)


@pytest.mark.parametrize("seed", range(4))
def test_no_damaged_blob_overruns_a_buffer(push, seed):
    """The sanitizers stop the program at the first overrun."""
    model, random = (random_model if seed else random_detector)(seed), np.random.default_rng(seed)
    model = ramped(model) if seed == 3 else model
    blobs = np.tile(np.frombuffer(quantize(model, "int16").blob(), np.uint8), (1000, 1))
    for reach in (40, 120, blobs.shape[1]):
        places = random.integers(min(reach, blobs.shape[1]), size=len(blobs))
        blobs[np.arange(len(blobs)), places] = random.integers(256, size=len(blobs))
    answers = push(list(map(bytes, blobs)), extreme_rows(model, 3, seed))
    assert len(answers) > 10 * len(blobs)  # most of them were run, and not merely refused
