"""The simulator's parts, as a user's own sketch meets them."""

from pathlib import Path

import numpy as np
import pytest

from perceptui.core.device.emulated.rig import make_rig
from perceptui.core.device.ports import open_port
from perceptui.core.model.config import Config, with_settings
from tests.core.device.boards import Talk, needs_simulator, until

pytestmark = needs_simulator

MPU = """
#include <Wire.h>
void set(uint8_t target, uint8_t value) {
  Wire.beginTransmission(0x68); Wire.write(target); Wire.write(value); Wire.endTransmission();
}
int get(uint8_t target, uint8_t bytes = 1) {
  Wire.beginTransmission(0x68); Wire.write(target); Wire.endTransmission(false);
  Wire.requestFrom((uint8_t)0x68, bytes);
  int value = Wire.read();
  return bytes == 1 ? value : value << 8 | Wire.read();
}
"""


def running(setup, loop="", board="uno", sensor="mpu6050", options="", before=""):
    Path("own").mkdir()
    Path("own/own.ino").write_text(
        f'{before}\n#define SAY(name, value) Serial.print(name " "), Serial.println(value)\n'
        f'void setup() {{ Serial.begin(115200); {setup} Serial.println("end"); }}\n'
        f"void loop() {{ {loop} }}\n"
    )
    url, config = f"sim://{board}?fast{options}", with_settings(Config(), {"sensor": sensor})
    rig = make_rig(url, None, config, Path("own"))
    if not options:
        rig.sensor.noise = 0
    return url, rig


def said(port):
    lines = []
    Talk(port).wait_for(lambda line: line == "end" or lines.append(line.split()))
    return [(name, int(value)) for name, value in lines]


def test_the_mpu6050_follows_its_register_map():
    url, rig = running(
        """Wire.begin();
        SAY("who", get(0x75)); SAY("asleep", get(0x6B)); delay(5); SAY("nothing", get(0x3B, 2));
        set(0x75, 1); SAY("still", get(0x75));
        set(0x6B, 0); set(0x1A, 1); set(0x19, 99); set(0x38, 1); delay(110);
        SAY("ready", get(0x3A)); SAY("cleared", get(0x3A));
        SAY("x2g", get(0x3B, 2)); SAY("z2g", get(0x3F, 2)); SAY("warm", get(0x41, 2));
        SAY("y250", get(0x45, 2));
        set(0x1C, 0x18); set(0x1B, 0x10); set(0x6C, 0x04); delay(100);
        SAY("x16g", get(0x3B, 2)); SAY("y1000", get(0x45, 2)); SAY("standby", get(0x43, 2));
        set(0x6B, 0x80); SAY("reset", get(0x6B) + get(0x19));
        long start = micros(); get(0x75); SAY("slow", micros() - start);
        Wire.setClock(400000); start = micros(); get(0x75); SAY("quick", micros() - start);
        Wire.beginTransmission(0x29); SAY("absent", Wire.endTransmission() != 0);""",
        before=MPU,
    )
    rig.sensor.show((-0.5, 0, 3, 10, -100, 0))
    with open_port(url, rig=rig) as port:
        heard = dict(said(port))
    # Two starts and four bytes of nine bits, at 10 and at 2.5 microseconds a bit.
    assert heard.pop("slow") - heard.pop("quick") == pytest.approx(38 * 7.5, abs=15)
    assert heard == {
        **{"who": 0x68, "asleep": 0x40, "nothing": 0, "still": 0x68, "ready": 1, "cleared": 0},
        **{"x2g": -8192, "z2g": 32767, "warm": -3920, "y250": -13100},
        **{"x16g": -1024, "y1000": -3280, "standby": 0, "reset": 0x40, "absent": 1},
    }


def test_the_mpu6050_s_fifo_keeps_every_sample_while_the_sketch_is_busy_until_it_overflows():
    ramp = np.column_stack([np.arange(400) / 100, np.arange(400) / 1024, np.zeros((400, 2))])
    np.savetxt("ramp.csv", ramp, "%.10f", ",", header="time_s,ax,ay,az", comments="")
    url, rig = running(
        """Wire.begin(); set(0x6B, 1); set(0x1A, 3); set(0x19, 9); set(0x38, 0x10);
        set(0x23, 0x08); set(0x6A, 0x44); delay(505);
        int count = get(0x72, 2); SAY("count", count);
        for (; count; count -= 6) { SAY("x", get(0x74, 2)); get(0x74, 2); get(0x74, 2); }
        SAY("flag", get(0x3A)); delay(2000); SAY("full", get(0x72, 2)); SAY("flag", get(0x3A));
        set(0x6A, 0x04); SAY("empty", get(0x72, 2));""",
        options="&replay=ramp.csv",
        before=MPU,
    )
    with open_port(url, rig=rig) as port:
        heard = said(port)
    samples = [("x", 16 * row) for row in range(50)]
    end = [("flag", 0), ("full", 1024), ("flag", 0x10), ("empty", 0)]
    assert heard == [("count", 300), *samples, *end]


def test_each_analog_input_and_each_pin_of_a_mega_is_its_own():
    pwm = [*range(2, 14), 44, 45, 46]
    url, rig = running(
        """for (int at = 0; at < 16; at++) SAY("A", analogRead(at));
        analogReference(INTERNAL2V56); SAY("A", analogRead(A8));""",
        loop="""for (int pin = 2; pin < 70; pin++) analogWrite(pin, pin % 3 ? pin : 200 - pin);
        for (;;) sleep_mode();""",
        board="mega",
        sensor="analog:A0,A7,A8,A15",
        before="#include <avr/sleep.h>",
    )
    rig.sensor.show((1, 1023, 256, 512))
    duties = {pin: pin if pin % 3 else 200 - pin for pin in range(2, 70)}
    expected = {pin: duty if pin in pwm else 255 * (duty > 127) for pin, duty in duties.items()}
    with open_port(url, rig=rig) as port:
        assert [value for _, value in said(port)] == [1, *[0] * 6, 1023, 256, *[0] * 6, 512, 500]
        until(lambda: port.pins == expected)


def test_timers_run_for_a_sketch_that_uses_them_and_a_button_pulls_a_pin_low():
    url, rig = running(
        """pinMode(2, INPUT_PULLUP); pinMode(7, OUTPUT); pinMode(12, OUTPUT); tone(8, 500);
        TCCR1A = 0; TCCR1B = _BV(WGM12) | _BV(CS11); OCR1A = 39999; OCR1B = 2999;
        TIMSK1 = _BV(OCIE1A) | _BV(OCIE1B);""",
        loop="digitalWrite(12, !digitalRead(2)); digitalWrite(4, LOW); sleep_mode();",
        before="""#include <avr/sleep.h>
        ISR(TIMER1_COMPA_vect) { digitalWrite(7, HIGH); }
        ISR(TIMER1_COMPB_vect) { digitalWrite(7, LOW); }""",
    )
    servo = {7: 255 * 1.5 / 20, 8: 127.5}
    with open_port(url, rig=rig) as port:
        for down in (False, True, False):
            port.simulator.set_button(2, down)
            until(lambda down=down: port.pins == pytest.approx(servo | {12: 255 * down}, abs=1))
