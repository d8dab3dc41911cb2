"""What a sketch does with the answer, before and after a push. On the PC, A0..A2 read 100..300."""

import pytest

from perceptui.core.boards import BOARDS
from perceptui.core.firmware.circuit import circuit_for
from perceptui.core.firmware.keys import keys_taken, legend, with_legend
from perceptui.core.firmware.sketch import make_sketch
from tests.core.device.boards import on_board
from tests.core.device.on_pc import SILENCE, Firmware, needs_compiler, push_lines
from tests.core.firmware.gadgets import KEYS, chooser, int16, scaler

pytestmark = needs_compiler


def pushed(model):
    model = int16(model)
    return push_lines(with_legend(model.blob(), legend(model, keys_taken(model, KEYS, ""))))


def build(folder, model, code="", flashed=True):
    """`code` goes where the sketch says to act on the answer."""
    model = int16(model)
    sketch = make_sketch(model if flashed else None, BOARDS["uno"], circuit_for(model.config))
    main = sketch.main.replace(b"(void)label;", f"(void)label; {code}".encode())
    return Firmware(folder, sketch._replace(main=main))


def stages(firmware, *steps):
    """The pins that are on, and what the code last said: at first, and after each step."""
    typed = b"".join(step + SILENCE + b"help\n" for step in (b"", *steps))
    pins, said, found = {}, None, []
    for line in firmware.run(typed, silences=True):
        assert not line.startswith("error"), line
        if line.startswith("pin "):
            pin, duty = map(int, line.split()[1:])
            pins[pin] = duty
        elif line.startswith("said "):
            said = line.removeprefix("said ")
        elif line.startswith("ok help"):
            found.append(({pin: duty for pin, duty in pins.items() if duty}, said))
    return found


def pins_on(firmware, *steps):
    return [pins for pins, _ in stages(firmware, *steps)]


@pytest.mark.parametrize("flashed", [True, False])
def test_a_label_keeps_its_pin_when_a_push_adds_and_reorders_labels(tmp_path, flashed):
    outputs = {"open": 2, "fist": 3, 'é"\\??/': 4, "shut": 3, "unknown": "led"}
    first = chooser(["fist", "open"], "open", outputs=outputs)
    assert pins_on(
        build(tmp_path, first, flashed=flashed),
        pushed(chooser(["open", "new", "fist"], "open")),
        pushed(chooser(["open", "new", "fist"], "new")),
        pushed(chooser(["open", "new", "FIST"], "FIST")),
        pushed(chooser(["a", "b", "shut", "c"], "shut")),
        pushed(chooser(["Open", "open"], "Open")),
        pushed(chooser(["x", 'é"\\??/'], 'é"\\??/')),
        pushed(chooser(["fist", "open"], "open", top=10)),
        b"forget\n",
    ) == [
        {2: 255} if flashed else {},
        {2: 255},
        {},
        {3: 255},
        {3: 255},
        {},
        {4: 255},
        {13: 255},
        {2: 255} if flashed else {},
    ]


def test_a_number_keeps_its_pin_and_its_scale_through_a_push(tmp_path):
    outputs = {"fan": 9, "heat": {"pin": 10, "range": [1500, 0]}}
    assert pins_on(
        build(tmp_path, scaler({"fan": 0.2, "heat": 1}, outputs=outputs)),
        pushed(scaler({"fan": 0.4, "heat": 2})),
        pushed(scaler({"heat": 4, "other": 1, "fan": 0.1})),
        pushed(scaler({"fan": 9, "heat": -1})),
        pushed(scaler({"fan": -1})),
    ) == [{9: 60, 10: 204}, {9: 120, 10: 153}, {9: 30, 10: 51}, {9: 255, 10: 255}, {}]


def test_a_model_may_leave_out_a_reading_whether_flashed_or_pushed(tmp_path):
    firmware = build(tmp_path, scaler({"fan": 0.5}, ["A0", "A1"], outputs={"fan": 9}))
    steps = pushed(scaler({"fan": 0.5}, ["A0"])), pushed(scaler({"fan": 0.5}))
    assert pins_on(firmware, *steps) == [{9: 100}, {9: 50}, {9: 150}]
    said = firmware.run(b"help\ninfer 1 2 3\ninfer 0 100\n")
    assert said[1].endswith("infer A0,A1") and "wrong number" in said[2]
    assert float(said[3].split()[-1]) == pytest.approx(50, abs=0.05)
    bare = push_lines(int16(scaler({"fan": 1}, ["A0"])).blob())
    assert "error done not for this sketch: flash this model" in firmware.run(bare)


def test_link_value_and_the_calls_of_model_h_follow_a_push(tmp_path):
    code = r"""float out[MODEL_OUTPUTS]; model_predict(inputs, out);
    printf("said %.0f %.0f %.0f %.0f\r\n", link_value(0), link_value(link_find_value("b")),
           out[MODEL_OUTPUT_B], link_value(99));"""
    firmware = build(tmp_path, scaler({"a": 1, "b": 2}), code)
    found = stages(firmware, pushed(scaler({"a": 2, "b": 4})), pushed(scaler({"b": 3, "a": 1})))
    assert [said for _, said in found] == ["300 600 600 0", "600 1200 1200 0", "900 900 900 0"]


def test_link_score_and_the_constants_of_model_h_follow_a_push(tmp_path):
    code = r"""float out[MODEL_OUTPUTS]; char text[4]; int own = model_answer(inputs, out);
    printf("said %s %.2f %.2f %s %.2f %d\r\n", link_label_text(label, text, 4), link_score(label),
           link_score(link_find_label("open")), model_label(own), out[MODEL_LABEL_OPEN],
           model_classify(inputs) == MODEL_LABEL_OPEN);"""
    found = stages(
        build(tmp_path, chooser(["fist", "open"], "fist"), code),
        pushed(chooser(["open", "new", "fist"], "open")),
        pushed(chooser(["open", "new", "fist"], "new")),
    )
    assert [said for _, said in found] == [
        "fis 0.75 0.25 fist 0.25 0",
        "ope 0.60 0.60 open 0.60 1",
        "new 0.60 0.20 unknown 0.20 0",
    ]


def test_two_labels_that_share_an_output_each_have_a_score(tmp_path):
    model = on_board("xor")
    assert model.program.spread
    sketch = make_sketch(model, BOARDS["uno"])
    main = sketch.main.replace(b"return false;", b"inputs[0] = 1; inputs[1] = 0; return true;")
    main = main.replace(
        b"(void)label;", rb'printf("said %d %.3f %.3f\r\n", label, link_score(0), link_score(1));'
    )
    [(_, said)] = stages(Firmware(tmp_path, sketch._replace(main=main)))
    score = model.predict([[1, 0]])[0, 0]
    assert [*map(float, said.split())] == pytest.approx([1, 1 - score, score], abs=0.001)
