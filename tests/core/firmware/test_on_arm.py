"""model.h on an emulated Cortex-M0, which faults on an unaligned read, and on an M4F."""

import numpy as np
import pytest

from perceptui.core.boards import PRECISIONS
from perceptui.core.firmware.header import render_header
from perceptui.core.firmware.quantize import quantize
from tests.core.data.motion.windows import random_recording
from tests.core.firmware import rig
from tests.core.firmware.random_models import extreme_rows, random_detector, random_model
from tests.core.firmware.rig.arm import CHIPS, needs_qemu
from tests.core.firmware.rig.feeding import assert_feeds_as_twin
from tests.core.firmware.window_models import window_model

pytestmark = [needs_qemu, pytest.mark.parametrize("chip", CHIPS)]


def assert_replays_as_twin(folder, chip, model, precision):
    on_board = quantize(model, precision)
    raw = np.vstack([model.example_rows[:50], extreme_rows(model, 150, 0)]).astype("<f4")
    program = rig.build(folder, render_header(on_board), *CHIPS[chip].compiler(*rig.STRICT))
    rig.parse(CHIPS[chip].run(program, raw.tobytes()), len(raw)).assert_matches(on_board, raw)


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("seed", [5, 12])
def test_a_model_of_rows_gives_the_twins_bits(chip, precision, seed, tmp_path):
    assert_replays_as_twin(tmp_path, chip, random_model(seed, wild=seed % 2), precision)


def test_a_fault_detector_gives_the_twins_bits(chip, tmp_path):
    assert_replays_as_twin(tmp_path, chip, random_detector(0), "int16")


@pytest.mark.parametrize("precision", PRECISIONS)
def test_a_model_of_motion_gives_the_twins_bits(chip, precision, tmp_path):
    """Each chip gets gestures and continuous motion, and each precision gets both too."""
    gesture = (PRECISIONS.index(precision) + [*CHIPS].index(chip)) % 2 == 0
    model = quantize(window_model(3, gesture, length=32), precision)
    random = np.random.default_rng(0)
    recordings = [random_recording(random, 3) for _ in range(2)]
    assert assert_feeds_as_twin(tmp_path, model, recordings, chip) >= 4
