"""Which sensor and pins a sketch gets, and which models may meet which readings."""

import pytest

from perceptui.core.boards import BOARDS
from perceptui.core.errors import PerceptuiError
from perceptui.core.firmware.circuit import circuit_for, output_notes
from perceptui.core.firmware.keys import NeedsRename, keys_taken
from perceptui.core.firmware.quantize import quantize
from perceptui.core.firmware.sketch import make_sketch
from tests.core.device.boards import on_board
from tests.core.firmware.gadgets import KEYS, SENSOR, chooser, int16, scaler
from tests.core.firmware.random_models import labels, make_model, number


def taking(*keys, sensor=None):
    return int16(chooser("ab", "a", keys, sensor=sensor))


def test_a_model_takes_its_own_readings_in_any_case_or_by_a_chip_s_other_names():
    assert keys_taken(taking("a0", "a1", "a2"), KEYS, "") == (True, True, True)
    assert keys_taken(taking("Red", "Green", "Blue"), "RGB", "") == (True, True, True)
    assert keys_taken(taking("A0", "A2", sensor=SENSOR), KEYS, "") == (True, False, True)


def test_other_names_need_a_rename_and_other_places_or_counts_are_refused():
    weather = taking("temp", "damp", "wind")
    with pytest.raises(
        NeedsRename, match="It reads R, G, B, but this model takes temp, damp, wind"
    ):
        keys_taken(weather, "RGB", "It")
    assert all(keys_taken(weather, "RGB", "It", rename=True))
    for keys in (["G", "R", "B"], ["green", "x", "y"], ["R", "G"], ["R", "G", "B", "C"]):
        with pytest.raises(
            PerceptuiError, match=f"takes {', '.join(keys)}. (Use flash|Only the order)"
        ):
            keys_taken(taking(*keys), "RGB", "It", rename=True)


def test_a_named_sketch_overrules_the_config_s_sensor_and_its_pins():
    model = on_board()
    general = circuit_for(model.config, model, "general")
    assert (general.sensor.spec, general.outputs) == ("custom:R,G,B", ())
    glove = int16(chooser("ab", "a", outputs={"a": 7}))
    light = circuit_for(glove.config, glove, "traffic-light")
    assert (light.kind, light.sensor.keys) == ("traffic-light", KEYS)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"sensor": "analog:A0,A1,A2=A6"}, "no analog input A6. It has A0 to A5"),
        ({"sensor": "mpu6050"}, "reads ax, ay, az, gx, gy, gz, but this model takes A0, A1, A2"),
        ({"outputs": {"fan": 4}}, "pin 4 of the Uno has no PWM. These have: 3, 5, 6, 9, 10 and 11"),
        ({"outputs": {"fan": 9, "x": 9}}, "needs pin 9 to itself"),
        ({"outputs": {"x": 1}}, "taken by the serial port"),
        ({"outputs": {"x": 15}}, "taken by the sensor"),
        ({"outputs": {"x": 13, "y": "led"}}, "taken by x"),
        ({"outputs": {"x": 20}}, "no output pin 20"),
        ({"outputs": {"x": "A4"}, "sensor": "tcs34725"}, "taken by the sensor's I2C bus"),
    ],
)
def test_wiring_that_cannot_work_is_refused(settings, message):
    with pytest.raises(PerceptuiError, match=message):
        make_sketch(int16(scaler({"fan": 1}, **settings)), BOARDS["uno"])


def test_a_sensor_s_numbers_are_not_passed_for_labels():
    model = make_model([number("A0"), labels("A1", 3)], [labels("class", 2)])
    model = quantize(model.with_hardware({"sensor": "analog:A0,A1"}), "int16")
    with pytest.raises(PerceptuiError, match=r"data\.columns\.A1\.kind=number"):
        make_sketch(model, BOARDS["uno"])


@pytest.mark.parametrize(
    ("gain", "outputs", "note"),
    [
        (0.2, {"fan": 9, "unknown": 2}, None),
        (1, {"fan": {"pin": 9, "range": [1023, 0]}}, None),
        (1, {"fan": 9}, "give the output a range"),
        (0.001, {"fan": 9}, "give the output a range"),
        (0.2, {"fna": 9}, "Pin 9 is for fna, and stays off: this model has fan."),
    ],
)
def test_a_pin_that_will_not_do_what_was_meant_gets_a_note(gain, outputs, note):
    model = int16(scaler({"fan": gain}, outputs=outputs))
    notes = list(output_notes(circuit_for(model.config), model))
    assert [note in text for text in notes] == [True] * bool(note)
