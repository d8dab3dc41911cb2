"""Sensors and output pins as people name them, in a config or on a command line."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from perceptui.core.boards import BOARDS
from perceptui.core.errors import PerceptuiError
from perceptui.core.model.config import Config, load_config, save_config, sensor_of, with_settings
from perceptui.core.model.options import format_setting, parse_setting
from perceptui.core.pins import Output, outputs_in
from perceptui.core.sensors import find_sensor


@pytest.mark.parametrize(
    ("typed", "spec", "keys"),
    [
        ("analog:A0,A1,A2", "analog:A0,A1,A2", ("A0", "A1", "A2")),
        (" Analog: a0, a1 ", "analog:A0,A1", ("A0", "A1")),
        ("analog:thumb = a0, index=A3", "analog:thumb=A0,index=A3", ("thumb", "index")),
        ("analog:GPIO34", "analog:pin34=34", ("pin34",)),
        ("TCS34725", "tcs34725", ("R", "G", "B")),
        ("MPU-6050", "mpu6050", ("ax", "ay", "az", "gx", "gy", "gz")),
        ("custom:Temp,PM2.5,温度", "custom:Temp,PM2.5,温度", ("Temp", "PM2.5", "温度")),
    ],
)
def test_a_sensor_as_it_is_typed(typed, spec, keys):
    sensor = find_sensor(typed)
    assert (sensor.spec, sensor.keys) == (spec, keys)
    assert find_sensor(spec) == sensor


@given(
    st.sampled_from(["analog:", "custom:", "mpu6050", ""]), st.text('aA01=,:_ é"\\\n', max_size=12)
)
def test_any_text_is_a_sensor_that_names_itself_or_gets_a_message(start, rest):
    try:
        sensor = find_sensor(start + rest)
    except PerceptuiError:
        return
    assert find_sensor(sensor.spec) == sensor


def test_full_scale_and_wiring_follow_the_board():
    config = with_settings(Config(), {"sensor": "analog:34", "board": "esp32", "rate": 50})
    assert (sensor_of(config).channels[0].full_scale, sensor_of(config).rate) == ((0, 4095), 50)
    motion = find_sensor("mpu6050")
    assert ("SDA", "pin A4") in motion.wiring(BOARDS["uno"])
    assert ("SDA", "pin 20") in motion.wiring(BOARDS["mega"])
    assert ("power", "3.3V") in motion.wiring(BOARDS["zero"])


def test_outputs_keep_their_names_through_a_file_and_a_typed_line():
    Path("c.toml").write_text(
        '[outputs]\nRipe = 2\n"a, b" = "a1"\nunknown = "led"\n'
        "speed = {pin = 9, range = [100, -1.5]}"
    )
    config = load_config(Path("c.toml"))
    expected = (
        Output("Ripe", "2"),
        Output("a, b", "A1"),
        Output("unknown", "LED_BUILTIN"),
        Output("speed", "9", (100, -1.5)),
    )
    assert outputs_in(config.outputs) == expected
    assert outputs_in(parse_setting("outputs", format_setting(config.outputs))) == expected
    save_config(config, Path("again.toml"))
    assert load_config(Path("again.toml")) == config


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sensor = 'analog'", "Choose from analog:PINS"),
        ("sensor = 'bme280'", "no sensor 'bme280'"),
        ("sensor = 'analog:A0,a0'", "names A0 twice"),
        ("sensor = 'analog:B7'", "'B7' is not a pin"),
        ("sensor = 'custom:2x'", "cannot name a reading"),
        ("sensor = 'custom:nan'", "cannot name a reading"),
        ("sensor = 'tcs34725'\nrate = 100", "to 19.6 readings a second"),
        ("rate = 0", "from 0.01 to 1000"),
        ("outputs = {red = -1}", "'-1' is not a pin"),
        ("outputs = {red = true}", "outputs.red must be"),
        ("outputs = {x = {pin = 9, range = [1, 1]}}", "two different numbers"),
        ("outputs = {x = {pin = 9, range = [0, nan]}}", "two different numbers"),
        ("outputs = {x = {pin = 9, rnage = [0, 1]}}", "rnage"),
    ],
)
def test_a_wrong_sensor_or_output_says_what_is_wrong(text, message):
    Path("c.toml").write_text(text)
    with pytest.raises(PerceptuiError, match=message):
        load_config(Path("c.toml"))


@pytest.mark.parametrize("typed", ["red", "red=", "red=2 green=3", "x=9:0-100", "a=2,a=3"])
def test_a_mistyped_line_of_outputs_gets_an_example(typed):
    with pytest.raises(PerceptuiError, match="such as open=2"):
        parse_setting("outputs", typed)
