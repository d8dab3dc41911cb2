"""The exported C, under real compilers, against its Python twin."""

import dataclasses

import numpy as np
import pytest

from perceptui.core.data.encoder import LabelColumn
from perceptui.core.errors import PerceptuiError
from perceptui.core.firmware.header import render_header
from perceptui.core.firmware.quantize import quantize
from perceptui.core.net.network import Network
from tests.core.firmware import rig
from tests.core.firmware.random_models import (
    PRECISIONS,
    extreme_rows,
    labels,
    make_model,
    number,
    random_detector,
    random_model,
)

pytestmark = rig.needs("gcc")
on_avr = rig.needs("avr-gcc", "simavr")


def case(seed, rows):
    model = random_model(seed, wild=seed % 2 == seed // 20 % 2)
    return quantize(model, PRECISIONS[seed % 3]), extreme_rows(model, rows, seed)


@pytest.mark.parametrize("seed", range(20))
def test_the_portable_path_gives_the_twins_bits_with_no_undefined_behaviour(seed, tmp_path):
    board_model, raw = case(seed, 600)
    replay = rig.replay_on_pc(tmp_path, render_header(board_model), raw)
    replay.assert_matches(board_model, raw)


@on_avr
@pytest.mark.parametrize("seed", range(20, 40))
def test_the_tuned_path_gives_the_twins_bits_on_a_simulated_uno(seed, tmp_path):
    board_model, raw = case(seed, 60)
    replay = rig.replay_on_avr(tmp_path, render_header(board_model), raw)
    replay.assert_matches(board_model, raw)


@pytest.mark.parametrize(
    "seed, replay",
    [(seed, rig.replay_on_pc) for seed in range(3)]
    + [pytest.param(seed, rig.replay_on_avr, marks=on_avr) for seed in range(3, 6)],
)
def test_a_fault_detector_gives_the_novelty_that_predict_gives(seed, replay, tmp_path):
    model = random_detector(seed, wild=seed % 2)
    board_model = quantize(model, PRECISIONS[seed % 3])
    raw = np.vstack([model.example_rows[:40], extreme_rows(model, 100, seed)])
    answers, expected = replay(tmp_path, render_header(board_model), raw), model.predict(raw)
    answers.assert_matches(board_model, raw)
    np.testing.assert_array_equal(answers.outputs, expected.scores)
    assert (
        set(answers.labels) == {0, -1} and len(board_model.blob()) == board_model.shape.blob_bytes
    )


@on_avr
@pytest.mark.parametrize("flags", [["-DMODEL_PORTABLE"], ["-O2", "-flto"], ["-O0"]])
def test_an_uno_gives_the_same_bits_under_other_compiler_settings(flags, tmp_path):
    board_model, raw = case(15, 30)
    replay = rig.replay_on_avr(tmp_path, render_header(board_model), raw, flags=flags)
    replay.assert_matches(board_model, raw)


@on_avr
@pytest.mark.parametrize("precision", PRECISIONS)
def test_a_mega_runs_a_model_that_reaches_past_64_kb_of_flash(precision, tmp_path):
    width = {"int8": 270, "int16": 190, "float": 130}[precision]
    model = make_model([number("x"), labels("kind", 5)], [labels("class", 3)], (width, width))
    board_model, raw = quantize(model, precision), extreme_rows(model, 3, 0)
    assert len(board_model.blob()) > 65_536
    replay = rig.replay_on_avr(tmp_path, render_header(board_model), raw, "atmega2560", ["-flto"])
    replay.assert_matches(board_model, raw)


@pytest.mark.parametrize("seed", [2, 5, 23])
def test_an_optimizer_that_fuses_multiplies_and_adds_changes_no_bit(seed, tmp_path):
    board_model, raw = case(seed, 300)
    flags = ["-O2", "-march=native", "-ffp-contract=fast"]
    replay = rig.replay_on_pc(tmp_path, render_header(board_model), raw, flags)
    replay.assert_matches(board_model, raw)


@pytest.mark.parametrize("precision", ["int16", "int8"])
def test_the_largest_possible_sums_saturate_and_do_not_wrap(precision, tmp_path):
    model = make_model([number(f"x{index}") for index in range(900)], [labels("class", 2)])
    weights = np.full((2, 900), 30, np.float32) * np.float32([[1], [-1]])
    network = Network((weights,), (np.zeros(2, np.float32),), "relu", "sigmoid")
    board_model = quantize(dataclasses.replace(model, network=network), precision)
    raw = np.repeat(np.float32([[np.inf], [1], [0], [-3e38]]), 900, axis=1)
    outputs = rig.replay_on_pc(tmp_path, render_header(board_model), raw).outputs
    np.testing.assert_allclose(outputs, [[1, 0], [1, 0], [0, 1], [0, 1]], atol=1e-4)


@pytest.mark.parametrize(
    "compiler",
    [
        pytest.param(command.split(), id=command, marks=rig.needs(command.split()[0]))
        for command in (
            "gcc -std=c99 -O2",
            "g++ -x c++ -std=c++20 -O2",
            "avr-g++ -x c++ -std=gnu++11 -Os -mmcu=atmega32u4",
            "arm-none-eabi-gcc -std=c99 -Os -mcpu=cortex-m0plus -mthumb",
        )
    ],
)
def test_three_models_share_a_file_with_no_warning(compiler, tmp_path):
    source = ""
    for seed, name in enumerate(["model", "Second", "third_one"], 3):
        (tmp_path / f"{name}.h").write_text(render_header(case(seed, 1)[0], name))
        source += f'#include "{name}.h"\n' * 2
        source += f"const char *try_{name}(const float *in) {{"
        source += f" if ({name}_novelty(in) > 9) return 0;"
        source += f" return {name}_label({name}_classify(in)); }}\n"
    (tmp_path / "all.c").write_text(source)
    assert not rig.run(*compiler, *rig.STRICT, "-c", "all.c").stderr


def test_names_and_labels_of_any_kind_compile_and_come_back_whole(tmp_path):
    texts = (
        "*/ x /*",
        '"\\',
        "红",
        "Ω??/",
        "a",
        "A",
        "",
        "unknown",
        "line\nbreak",
        "\u202e%s",
        "-1",
        "1",
        "B0",
    )
    inputs = [*map(number, texts), LabelColumn("PI */", texts, "one-hot")]
    board_model = quantize(make_model(inputs, [LabelColumn("{{ x }}", texts, "one-hot")]))
    (tmp_path / "spell.c").write_text(
        '#include <stdio.h>\n#include "model.h"\n'
        "int main(void) {\n"
        '  printf("%d %d %d %d", MODEL_INPUT_HONG, MODEL_LABEL_A_AT_5, MODEL_LABEL_1,'
        " MODEL_INPUT_PI_BLANK);\n"
        '  for (int at = -1; at <= MODEL_LABELS; at++) printf("|%s", model_label(at));\n'
        "}\n"
    )
    compiler = ["gcc", "-std=c99", *rig.STRICT, *rig.SANITIZED]
    program = rig.build(tmp_path, render_header(board_model), *compiler, source="spell.c")
    assert rig.run(program).stdout.decode().split("|") == ["2 5 11 6", "unknown", *texts, "unknown"]


@pytest.mark.parametrize("name", ["", "2fast", "my-model", "_x", "é"])
def test_a_prefix_must_be_a_c_name(name):
    with pytest.raises(PerceptuiError, match="cannot start a C name"):
        render_header(case(0, 1)[0], name)
