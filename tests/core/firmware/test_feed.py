"""`model_feed`, under real compilers, against its Python twin; and what it costs an Uno."""

import numpy as np
import pytest
from msgspec.structs import replace

from perceptui.core.boards import BOARDS
from perceptui.core.data.motion.window import MAX_EXPONENT, MAX_OFFSET, MIN_EXPONENT, Trigger
from perceptui.core.firmware.estimate import estimate_shape, fitting_hidden
from perceptui.core.firmware.header import render_header, render_runtime
from perceptui.core.firmware.quantize import quantize
from perceptui.core.firmware.sketch import make_sketch, push_room
from perceptui.core.firmware.toolchain import compile_sketch
from perceptui.core.firmware.twin.runtime import BlobModel
from perceptui.core.model.config import Config
from tests.core.data.motion.windows import random_recording
from tests.core.firmware import rig
from tests.core.firmware.random_models import EXTREMES, PRECISIONS, random_model
from tests.core.firmware.rig.feeding import assert_feeds_as_twin, feed_cost_on_uno
from tests.core.firmware.window_models import (
    AXES,
    TARGETS,
    restless_recording,
    usual_window_model,
    window_model,
    with_window,
)

pytestmark = rig.needs("gcc")
on_avr = rig.needs("avr-gcc", "simavr")
UNO = BOARDS["uno"]
MCUS = [None, pytest.param("atmega2560", marks=on_avr)]


def recordings(model, seed=0):
    random = np.random.default_rng(seed)
    return [random_recording(random, model.channels, samples) for samples in (500, 3, 300)]


@pytest.mark.parametrize("channels", range(1, 13))
def test_any_number_of_channels_gives_the_twins_bits_with_no_undefined_behaviour(
    channels, tmp_path
):
    target, precision = list(TARGETS)[channels // 2 % 3], PRECISIONS[channels % 3]
    model = window_model(channels, channels % 2, features=300, target=target, seed=channels)
    board_model = quantize(model, precision)
    assert assert_feeds_as_twin(tmp_path, board_model, recordings(board_model, channels)) > 3


@on_avr
@pytest.mark.parametrize("channels, gesture", [(1, False), (2, True), (3, False), (6, True)])
def test_a_simulated_uno_gives_the_twins_bits(channels, gesture, tmp_path):
    model = quantize(window_model(channels, gesture, seed=channels), "int16")
    assert assert_feeds_as_twin(tmp_path, model, recordings(model), "atmega328p") >= 3


@pytest.mark.parametrize("mcu", MCUS)
@pytest.mark.parametrize("length, gesture", [(512, True), (512, False), (4096, True)])
def test_the_largest_sums_do_not_wrap(length, gesture, mcu, tmp_path):
    model = quantize(window_model(2, gesture, length, features=300), "int16")
    steps = np.arange(length + 30)[:, None]
    waves = [99 * (-1.0) ** (steps // half) * [1, -1] for half in (1, 8)]
    step = np.where(steps > 2, [99.0, -99.0], 0)
    assert assert_feeds_as_twin(tmp_path, model, [*waves, step], mcu) == 3


@pytest.mark.parametrize("mcu", MCUS)
def test_readings_of_any_size_become_the_twins_levels(mcu, tmp_path):
    exponents = (MIN_EXPONENT, MAX_EXPONENT, 0, 0, 12, -3)
    offsets = (0, 0, MAX_OFFSET, -MAX_OFFSET, 40_000, 3)
    model = with_window(window_model(6, False, 8, 300), exponents=exponents, offsets=offsets)
    random = np.random.default_rng(0)
    near = (random.integers(-18_000, 18_000, (400, 6)) / 2 + offsets) / 2.0 ** np.array(exponents)
    wild = random.choice([*EXTREMES, *-EXTREMES], (200, 6))
    small = random.normal(size=(200, 6)) / 2.0 ** np.array(exponents)
    assert assert_feeds_as_twin(tmp_path, quantize(model, "int16"), [near, wild, small], mcu) > 190


@pytest.mark.parametrize("length, calm", [(8, 1), (8, 4), (16, 11), (16, 12), (64, 3), (24, 255)])
def test_the_trigger_settles_when_the_twins_does(length, calm, tmp_path):
    model = with_window(window_model(1, True, length), trigger=Trigger((0,), 60, 30, calm))
    random = np.random.default_rng(calm)
    bursts = random.random((30_000, 1)) < 1 / (calm + length + 10)
    assert assert_feeds_as_twin(tmp_path, quantize(model, "int16"), [3.0 * bursts]) > 20


def test_the_bytes_hold_the_whole_window():
    for seed in range(6):
        model = quantize(usual_window_model(seed), "int16")
        window = BlobModel(model.blob()).window
        assert replace(window, channels=model.window.channels) == model.window
        assert len(model.blob()) == model.shape.blob_bytes


@pytest.mark.parametrize(
    "compiler",
    [
        "gcc -std=c99 -O2",
        "g++ -std=c++11 -x c++ -O2",
        pytest.param("avr-g++ -mmcu=atmega328p -std=c++11 -x c++ -Os", marks=on_avr),
        pytest.param(
            "arm-none-eabi-gcc -std=c99 -Os -mcpu=cortex-m0plus -mthumb",
            marks=rig.needs("arm-none-eabi-gcc"),
        ),
    ],
)
def test_models_of_motion_and_of_rows_share_a_file_with_no_warning(compiler, tmp_path):
    models = {"wand": window_model(3, True, rate=119), "fan": window_model(1, False)}
    source = "".join(
        render_header(quantize(model, "int16"), name)
        for name, model in (models | {"rows": random_model(0)}).items()
    )
    source += """
        #if defined(FAN_RATE_HZ) || WAND_INPUTS != 3 || WAND_WAITING >= WAND_UNKNOWN
        #error
        #endif
        int all(const float *inputs) {
          wand_reset(), fan_reset(), rows_reset();
          return wand_feed(inputs) + fan_feed(inputs) + rows_feed(inputs) + (int)WAND_RATE_HZ;
        }
    """
    (tmp_path / "all.c").write_text(source)
    assert "WAND_RATE_HZ 119.0f" in source
    command = *compiler.split(), *rig.STRICT, "-c", tmp_path / "all.c", "-o", tmp_path / "all.o"
    assert not rig.run(*command).stderr


def test_no_damaged_push_overruns_a_buffer(tmp_path):
    model = quantize(window_model(3, False, 16, features=20, hidden=6), "int16")
    header = render_runtime(push_room(3, UNO, model.window))
    compiler = "gcc", "-std=c99", *rig.STRICT, "-fsanitize=address,bounds"
    program = rig.build(tmp_path, header, *compiler, source=rig.HERE / "pushed_feed.c")
    random, blobs = np.random.default_rng(0), [model.blob()]
    for _ in range(600):  # the header, the shapes and the window lie in the first 90 bytes
        blob = np.frombuffer(model.blob(), np.uint8).copy()
        blob[random.integers(90, size=2)] = random.integers(256, size=2)
        blobs.append(blob.tobytes())
    cases = b"".join(len(blob).to_bytes(4, "little") + blob for blob in blobs)
    answers = rig.run(program, feed=cases).stdout
    assert answers[0] == 7 and 100 < np.count_nonzero(list(answers)) < 600


@on_avr
@pytest.mark.parametrize("gesture, features, hidden", [(True, 48, 16), (False, 42, 32)])
def test_three_axes_keep_to_their_budgets_on_an_uno(gesture, features, hidden, tmp_path):
    """The largest default networks. A simulator counts cycles exactly, whatever the load."""
    model = quantize(window_model(3, gesture, 128, features, hidden), "int16")
    cost = feed_cost_on_uno(tmp_path, model, restless_recording(model))
    assert cost.sample_cycles <= 2_400 and cost.answer_cycles <= 8 * 16_000 and cost.ram <= 900


@on_avr
@pytest.mark.parametrize("seed", range(6))
def test_the_estimate_is_within_15_percent_of_a_simulated_uno(seed, tmp_path):
    model = quantize(usual_window_model(seed), "int16")
    guess = estimate_shape(model.shape, UNO)
    figures = 16_000 * guess.sample_milliseconds, guess.cycles, guess.flash, guess.ram
    cost = feed_cost_on_uno(tmp_path, model, restless_recording(model))
    assert figures == pytest.approx(cost, rel=0.15)


@rig.needs("arduino-builder")
def test_the_estimate_for_a_whole_sketch_is_close(tmp_path):
    model = quantize(window_model(AXES, True, 120, 32, rate=119, sensor="mpu6050"), "int16")
    sketch = make_sketch(model, UNO)
    text, data, _ = rig.sizes(compile_sketch(sketch, UNO) / "sketch.ino.elf")
    guess = estimate_shape(model.shape, UNO, sketch.circuit)
    assert guess.fits and guess.sketch_flash == pytest.approx(text + data, rel=0.1)


def test_the_default_network_gives_way_to_the_board():
    def width(model, **settings):
        return fitting_hidden(model.encoder, model.window, Config(**settings), 32)

    three, six, twelve = (window_model(count, False, 128, 48) for count in (3, 6, 12))
    assert width(three) == 32 == width(six, board="esp32")
    assert 16 <= width(six) < 32
    assert width(twelve) == 32  # no width would fit an Uno
