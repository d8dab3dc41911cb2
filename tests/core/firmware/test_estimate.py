import re
from bisect import bisect_left

import pytest

from perceptui.core.boards import BOARDS, find_board
from perceptui.core.errors import PerceptuiError
from perceptui.core.firmware.estimate import estimate, estimate_shape, require_fit
from perceptui.core.firmware.header import render_header
from perceptui.core.firmware.quantize import quantize
from perceptui.core.firmware.sketch import make_sketch
from perceptui.core.firmware.toolchain import compile_sketch
from perceptui.core.formats.sources import load_model
from perceptui.core.net.settings import Architecture
from tests.core.firmware import rig
from tests.core.firmware.random_models import (
    PRECISIONS,
    labels,
    make_model,
    number,
    ramped,
    usual_detector,
    usual_model,
)

UNO = BOARDS["uno"]
on_avr = rig.needs("gcc", "avr-gcc", "simavr")


def classifier(inputs, *hidden):
    return make_model([number(name) for name in inputs], [labels("class", 3)], hidden)


@on_avr
@pytest.mark.parametrize("seed", range(15))
def test_estimates_are_within_15_percent_of_a_simulated_uno(seed, tmp_path):
    model = usual_model(seed) if seed < 12 else ramped(usual_model(seed))
    board_model, network = quantize(model, PRECISIONS[seed % 3]), model.network
    cost, _ = rig.cost_on_uno(tmp_path, render_header(board_model), model.example_rows[:8])
    expected = estimate(
        model.encoder,
        Architecture(network.widths, network.activation, network.output),
        board_model.precision,
        "uno",
    )
    assert (expected.cycles, expected.flash, expected.ram) == pytest.approx(cost, rel=0.15)
    assert expected.milliseconds == pytest.approx(cost.cycles / 16_000, rel=0.15)


@on_avr
@pytest.mark.parametrize("seed", range(4))
def test_the_check_for_unknown_readings_is_estimated_too(seed, tmp_path):
    model = (usual_model if seed else usual_detector)(seed)
    board_model, raw = quantize(model, "int16"), model.example_rows[:30]
    header, expected = render_header(board_model), estimate_shape(board_model.shape, UNO)
    if model.encoder.detects:
        cost, _ = rig.cost_on_uno(tmp_path, header, raw)
        assert (expected.cycles, expected.flash, expected.ram) == pytest.approx(cost, rel=0.15)
    else:
        cost = rig.check_cost_on_uno(tmp_path, header, raw)
        assert expected.check_flash == pytest.approx(cost.flash, rel=0.15)
        assert expected.check_milliseconds == pytest.approx(cost.cycles / 16_000, rel=0.15)


@rig.needs("arduino-builder")
@pytest.mark.parametrize("inputs", ["rgb", "abcdefgh"])
def test_the_estimate_for_a_whole_sketch_is_close(inputs):
    board, board_model = UNO._replace(storage=0), quantize(classifier(inputs, 30, 30), "int16")
    built = compile_sketch(make_sketch(board_model, board), board)
    text, data, bss = rig.sizes(built / "sketch.ino.elf")
    expected = estimate_shape(board_model.shape, board)
    assert expected.sketch_flash == pytest.approx(text + data, rel=0.1)
    assert expected.sketch_ram > data + bss + expected.ram


@on_avr
@pytest.mark.parametrize(
    "file, precision, limits",
    [
        ("elektor/traffic-light-weights.json", "int16", rig.Cost(4_800, 2_048, 100)),
        ("evolve/mushrooms-final.json", "int16", rig.Cost(90_000, UNO.flash, UNO.ram)),
        ("evolve/mushrooms-final.json", "int8", rig.Cost(40_000, UNO.flash, UNO.ram)),
    ],
)
def test_the_published_networks_keep_to_their_budgets(
    file, precision, limits, public_data, tmp_path
):
    """A simulator counts cycles exactly, so this does not depend on the machine's load."""
    model = load_model(public_data / file)
    cost, _ = rig.cost_on_uno(
        tmp_path, render_header(quantize(model, precision)), model.example_rows[:30]
    )
    assert all(used <= limit for used, limit in zip(cost, limits, strict=True)), cost


def test_a_model_too_large_is_refused_with_cures_that_work():
    model = classifier("abcd", 130, 130)
    with pytest.raises(PerceptuiError, match="does not fit the Uno") as refusal:
        require_fit(quantize(model, "int16"), UNO)
    cures = r"--precision int8; or .* --hidden (\d+),\1; or --board mega\|uno-r4\|"
    width = int(re.search(cures, str(refusal.value))[1])
    require_fit(quantize(model, "int8"), UNO)
    require_fit(quantize(model, "int16"), BOARDS["mega"])
    require_fit(quantize(classifier("abcd", width, width), "int16"), UNO)
    with pytest.raises(PerceptuiError):
        require_fit(quantize(classifier("abcd", width + 1, width + 1), "int16"), UNO)


def test_ram_alone_can_rule_a_board_out():
    encoder = classifier([f"x{index}" for index in range(200)]).encoder
    needs = estimate(encoder, Architecture((200, 3), "relu", "softmax"), None, "uno")
    assert needs.sketch_flash < UNO.flash and not needs.fits
    assert estimate(encoder, Architecture((200, 3), "relu", "softmax"), None, "mega").fits


def test_an_unknown_board_gets_the_list():
    assert find_board(" ESP32") == BOARDS["esp32"]
    with pytest.raises(PerceptuiError, match=r"uno, nano, nano-old, mega, .* pico, or .* FQBN"):
        find_board("duo")


@rig.needs("arduino-builder")
@pytest.mark.parametrize("inputs", ["rgb", "ab"])
def test_the_largest_model_that_leaves_room_for_pushes_does_link(inputs):
    def sketch(width):
        return make_sketch(quantize(classifier(inputs, width, width), "int16"), UNO)

    first_without = bisect_left(
        range(80), True, lo=8, key=lambda width: "pushed.h" not in sketch(width).support
    )
    text, data, _ = rig.sizes(compile_sketch(sketch(first_without - 1), UNO) / "sketch.ino.elf")
    assert 0.93 * UNO.flash < text + data <= UNO.flash
