"""`new --learn`, and the commands in such a project."""

from pathlib import Path

import pytest

from perceptui import core
from perceptui.core.actions.here import Here
from perceptui.core.actions.reporting import Reporter
from perceptui.core.actions.wiring import lost_lessons
from perceptui.core.device import flashing
from perceptui.core.device.teaching import Teacher
from perceptui.core.model.config import with_settings
from tests.core.device.boards import until


@pytest.fixture
def lamp(cli, monkeypatch):
    made = cli("new", "lamp", "--sensor", "tcs34725", "--outputs", "red=2,green=6", "--learn")
    assert "pin 3, for red -> a button -> GND" in made.out and "pin 4, for green" in made.out
    monkeypatch.chdir("lamp")


def press_red():
    bench = Here().bench("virtual://", Reporter())
    bench.connect("virtual://")
    try:
        bench.emulation.press("Red")
        until(lambda: bench.identity and bench.identity.model)
        assert bench.listener.learning[-1].steps == 60 and not bench.listener.warning
        with bench.client() as client:
            return Teacher(client).identity
    finally:
        bench.disconnect()


def test_its_emulated_board_learns_and_remembers_between_commands(cli, lamp):
    assert "taught nothing yet" in cli("flash", "--port", "virtual://").out
    press_red()
    assert "runs the learner sketch, and has been taught red." in cli("flash").out
    assert "learns by itself" in cli("push").err


def test_a_flash_that_would_lose_its_lessons_needs_consent(lamp, monkeypatch):
    identity, config = press_red(), Here().config
    monkeypatch.setattr(flashing, "greeting_on", lambda port: identity)
    assert lost_lessons("COM3", with_settings(config, {"buttons": {"red": 8, "green": 9}})) is None
    more = with_settings(config, {"buttons": {"red": 3, "green": 4, "blue": 5}})
    assert "has been taught red" in lost_lessons("COM3", more)


def test_export_writes_the_learner_and_follows_the_config(cli, lamp):
    config = Path("perceptui.toml")
    config.write_text(config.read_text().replace("green = 4}", 'green = 4, Blue = "A0"}'))
    assert "for red, green and Blue." in cli("export").out
    assert "#define LEARNER_BUTTONS 3,4,A0" in Path("sketch/settings.h").read_text()
    assert cli("export", "--out", "copy").code == 0 and Path("copy/backprop.h").exists()
    assert "--force" in cli("export", "--out", "copy").err
    config.write_text(config.read_text() + 'window = "1s"\n')
    assert "no room for the windows" in cli("export").err


def test_spare_pins_are_named_as_on_the_board(cli):
    outputs = "a=2,b=3,c=4,d=5,e=6,f=7"
    assert (
        "pin A0," in cli("new", "six", "--sensor", "custom:a", "--learn", "--outputs", outputs).out
    )


def test_python_makes_the_same_project_and_buttons_bring_their_leds(cli):
    cli("new", "one", "--sensor", "mpu6050", "--buttons", "up=2,down=3")
    started = core.new("two", "mpu6050", buttons={"up": 2, "down": 3})
    text = Path("two/perceptui.toml").read_text()
    assert text == Path("one/perceptui.toml").read_text()
    assert "outputs = {up = 4, down = 5}" in text and "\nrate = 20" in text
    assert "not how it moves" in started.notes[0]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("--sensor custom:a,b,c,d,e,f,g,h,i", "This job has 9 inputs"),
        ("--outputs a=2,b=3,c=4,d=5,e=6,f=7,g=8", "This job has 7 classes"),
        ("--outputs a=2,unknown=3", "named unknown is not a class"),
        ("--outputs 01=2,1=3", "one and the same in a CSV file"),
        ("--sensor mpu6050 --rate 100", "windows of motion"),
        ("--outputs a=2,speed=9:0..100", "not numbers such as speed"),
        ("--outputs a=2,grün=3", "could not be typed"),
        ("--outputs a=2,A=3", "is taken, in any case"),
        ("--buttons a=A0,b=3", "Pin A0 is taken by the sensor"),
        ("--buttons a=2,b=2", "taken by the button of a"),
        ("--buttons a", "such as open=5"),
        ("--board due", "EEPROM"),
    ],
)
def test_a_job_that_it_cannot_learn_is_refused_with_the_reason(cli, options, reason):
    result = cli("new", "gadget", "--sensor", "analog:A0", "--learn", *options.split())
    assert result.code and reason in " ".join(result.err.split())
    assert not Path("gadget").exists()
