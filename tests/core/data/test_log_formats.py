"""What firmware prints, each from a file and from a port. All the values are generated."""

import random
import re
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest

from perceptui.core.data.dataset import prepare
from perceptui.core.data.settings import DataSettings
from tests.core.data.logs import from_file, from_port, measured

SAVED = Path(__file__).parents[2] / "fixtures" / "logs"
BARE = ("field0", "field1", "field2")
DATED = ("field2", "field3", "field4")

# Each file's rows, its first row, and the seconds between its first two.
CASES = {
    "capture-header.txt": (30, {"aX": 22.51, "aY": 52.52, "aZ": 654}, None),
    "esp32-boot-banner.log": (30, dict(zip(BARE, (22.06, 52.45, 399), strict=True)), None),
    "espidf-clock.log": (40, {"time": 1000, "temp": 21.73, "hum": 53.97, "state": "cold"}, 0.5),
    "frame-marks.txt": (30, dict(zip(BARE, (22.52, 52.68, 580), strict=True)), None),
    "glued-keys.txt": (30, {"Air": 52, "Heat": 22, "Soil Wet": 394, "Tank": 15}, 3600),
    "hex.txt": (30, {"X": 0x22D, "Y": 0x212, "Z": 0xDD}, None),
    "json-value-with-space.txt": (30, {"door": "is open", "temp": 21.95, "hum": 53.26}, None),
    "kilo-ohms.csv": (60, {"ldr": 4000, "label": "dark"}, None),
    "mixed-units.log": (60, {"Dist": 397, "label": "far"}, None),
    "no-colon-two-lines.txt": (
        25,
        {"TVOC": 353, "eCO2": 753, "Raw H2": 13221, "Raw Ethanol": 19534},
        None,
    ),
    "plx-daq.txt": (30, {"Temp": 21.79, "Hum": 51.72, "Light": 630}, None),
    "python-bytes.txt": (30, dict(zip(BARE, (22.18, 52.39, 432), strict=True)), None),
    "rtc-short-date.csv": (50, dict(zip(DATED, (21.95, 53.26, 633), strict=True)), 433),
    "rtc-unpadded-date.csv": (50, dict(zip(DATED, (21.93, 53.49, 598), strict=True)), 2707),
    "sentence-line.txt": (
        14,
        {"Temp": 21.95, "Hum": 53.33, "Pressure": 1004.17, "Light": 417},
        None,
    ),
    "stamp-tab-csv.txt": (30, dict(zip(BARE, (22.11, 53.5, 671), strict=True)), 1),
    "teleplot-stamps.txt": (25, {"time": 1000, "temp": 22.29, "hum": 53.08}, 0.05),
    "teraterm-stamp.log": (30, dict(zip(BARE, (21.95, 52.84, 375), strict=True)), 1.279),
    "two-word-unit.txt": (19, {"Temp": 21.88, "Hum": 53.07, "Pressure": 1003.07}, None),
    "units-in-cells.csv": (30, {"field0": 21.7, "field1": 52, "field2": 66, "field3": 0}, None),
    "word-line-in-reading.txt": (
        19,
        {"Heading angle": 205, "Air speed": 21.84, "Heading name": "N"},
        None,
    ),
    "zephyr.log": (30, {"temp": 22.11, "hum": 52.35}, 0.742),
}


@pytest.mark.parametrize("name", CASES)
def test_a_saved_case_reads_alike_from_a_file_and_from_a_port(name):
    rows, first, step = CASES[name]
    text = (SAVED / name).read_text(encoding="utf-8")
    table = from_file(text)
    columns = measured(table)
    assert (table.rows, {key: cells[0] for key, cells in columns.items()}) == (rows, first)
    assert from_port(text) == columns
    if step:
        assert table.times[1] - table.times[0] == pytest.approx(step, abs=1e-4)
        # The take has the board's times, though here its lines all came at once.
        taken = np.loadtxt("take.csv", delimiter=",", skiprows=1, usecols=-2)
        assert taken[:9] == pytest.approx(table.times[:9] - table.times[0], abs=1e-4)
    else:
        assert table.times is None
    used = {c.name for c in prepare(table, DataSettings(), 0).columns if c.role != "ignore"}
    assert used == {key for key, cells in columns.items() if key != "time" and len(set(cells)) > 1}


# In braces: a column's name, then f for a decimal, d for a whole number, x for hexadecimal,
# w for a word, t for a clock in milliseconds; or the form of a date.
FORMATS = [
    (
        "Humidity: {Humidity f}%  Temperature: {Temperature f}°C {field2 f}°F"
        "  Heat index: {Heat index f}°C"
    ),
    (
        "Temperature = {Temperature f} *C\nPressure = {Pressure f} hPa\n"
        "Approx. Altitude = {Approx. Altitude f} m\n"
    ),
    (
        "Acceleration X: {Acceleration X f}, Y: {Y f}, Z: {Z f} m/s^2\n"
        "Rotation X: {Rotation X f}, Y: {Y_2 f}, Z: {Z_2 f} rad/s\n"
        "Temperature: {Temperature f} degC\n"
    ),
    (
        "\nAccelerometer:\n X1 = {Accelerometer X1 f}\n Y1 = {Accelerometer Y1 f}\n\nGyroscope:\n"
        " X1 = {Gyroscope X1 f}\n Y1 = {Gyroscope Y1 f}"
    ),
    "Accel: x={Accel x f} y={Accel y f}\nGyro: x={Gyro x f} y={Gyro y f}",
    "Yaw, Pitch, Roll: {Yaw f}, {Pitch f}, {Roll f}",
    "Accel (x,y,z): {Accel x f} {Accel y f} {Accel z f}",
    "a/g:\t{a/g d}\t{field1 d}\t{field2 d}\t{field3 d}",
    "ypr\t{ypr f}\t{field1 f}\t{field2 f}",
    (
        "ax = {ax f} ay = {ay f} az = {az f} mg\ngx = {gx f} gy = {gy f} gz = {gz f} deg/s\n"
        "Gyro temperature is {Gyro temperature f} degrees C"
    ),
    "AcX = {AcX d} | AcY = {AcY d} | AcZ = {AcZ d} | Tmp = {Tmp f}",
    "x = {x f},{field1 f},{field2 f} | y = {y f},{field4 f},{field5 f}",
    "Color Temp: {Color Temp d} K - Lux: {Lux d} - R: {R d} G: {G d} B: {B d} C: {C d} ",
    (
        "Particles > 0.3um / 0.1L air:{Particles > 0.3um / 0.1L air d}\n"
        "Particles > 0.5um / 0.1L air:{Particles > 0.5um / 0.1L air d}\n------"
    ),
    "PM 1.0: {PM 1.0 d}\t\tPM 2.5: {PM 2.5 d}\t\tPM 10: {PM 10 d}",
    (
        "Requesting temperatures...DONE\n"
        "Temperature for device 1 is: {Temperature for device 1 f}\n"
        "Temperature for device 2 is: {Temperature for device 2 f}"
    ),
    "A0: {A0 d}\nA1: {A1 d}\nA2: {A2 d}",
    "ch[0]={ch[0] d} ch[1]={ch[1] d}",
    "AIN0: {AIN0 d}  {field1 f}V\nAIN1: {AIN1 d}  {field3 f}V\n-----------",
    "F1 415nm : {F1 415nm d}\nF2 445nm : {F2 445nm d}\nClear    : {Clear d}\n",
    (
        "Bus Voltage:   {Bus Voltage f} V\nCurrent:       {Current f} mA\n"
        "Power:         {Power f} mW\n"
    ),
    "Temp: {Temp f} C\nTemp: {Temp_2 f} F",
    "Distance: {Distance d} cm",
    "{field0 d}in, {field1 d}cm",
    "{field0 f} volts\n{field1 f} degrees C",
    "red={red d}, ir={ir d}, HR={HR d}, SPO2={SPO2 d}",
    "sensor = {sensor d}\t output = {output d}",
    "one reading:\t{one reading f}\t| average:\t{average f}",
    "Pressure [Pa]={Pressure [Pa] d}\nTemp[C]={Temp[C] f}",
    "X{X d}Y{Y d}Z{Z d}",
    "T{T f} H{H f}",
    "<{field0 d},{field1 d},{field2 d}>",
    "[{field0 f}, {field1 f}]",
    "({field0 d},{field1 d})",
    "${field0 d};{field1 d};{field2 d}#",
    "#{field0 d}|{field1 d}|{field2 d}",
    "{field0 d}:{field1 d}:{field2 d}",
    "{field0 d}/{field1 d}",
    "{field0 x},{field1 x}",
    "Temp-{Temp d} Hum-{Hum d}",
    "b'Temp: {Temp f} Hum: {Hum f}\\r\\n'",
    "{{'temp': {temp f}, 'door': '{door w}', 'hum': {hum d}}}",
    '{{"acc": {{"x": {acc_x f}, "y": {acc_y f}}}, "rgb": [{rgb_0 d}, {rgb_1 d}], "on": "{on w}"}}',
    '{{"temp": {temp f}}}\n{{"hum": {hum f}}}',
    "T=+{T d} state={state w} P={P d}hPa",
    "Door is {Door w}, temp {temp f}",
    "Light: {Light d} - {label w}",
    "Light: {Light d}\n{label w}",
    "{label w}: {field0 d} {field1 d}",
    "{field0 d} {field1 d} {field2 w}",
    "{field0 t},{field1 f},{field2 f},{field3 w}",
    "{field0 t}: {field1 f}, {field2 f}",
    "[{time t}] temp={temp f}",
    "I ({time t}) imu: ax={ax f}\nI ({- t}) env: temp={temp f}",
    "t={t t} ms; v={v f}",
    "Sample #{Sample t}: x={x f} y={y f}",
    '{%H:%M:%S.%f} -> {{"acc": {{"x": {acc_x f}}}, "hum": {hum f}}}',
    "[INFO] [{time t}]: range {range f}",
    "GET /update?key=K&a={a f}&b={b d} HTTP/1.1",
    "Reading a measurement... Distance (mm): {Distance (mm) d}",
    "温度：{温度 f}℃ 湿度：{湿度 f}%",
    '"{field0 f}","{field1 d}","{field2 w}"',
    '"{%-H:%-M:%-S}","{%Y.%-m.%-d}","{field2 f}","{field3 d}"',
    " temperature: {temperature f}^C  pH:{pH f} Oxygen {Oxygen d}Software time: {%-H:%-M:%-S}",
    "{%m/%d/%Y %H:%M:%S} {field0 f}C, {field1 f}C",
    ">a:{a f}\n>b:{b f}",
    "{%Y/%-m/%-d (%A) %-H:%-M:%-S} Temp: {Temp f} C",
    "{%Y/%-m/%-d %-H:%-M:%-S}\nTemperature: {Temperature f} C\n",
    "{%Y-%m-%dT%H:%M:%SZ} sensors/room1/temp {sensors/room1/temp f}",
    "{%b %d %H:%M:%S} pi logger: co2={co2 d} tvoc={tvoc d}",
    "{%Y-%m-%d %H:%M:%S},123 - INFO - temp={temp f}",
    "{%I:%M:%S %p}, {field1 f}, {field2 f}",
    "{%H:%M:%S.%f} -> {field0 d} {field1 d}",
    "{%H:%M:%S.%f} > [INFO] rssi={rssi d}dBm snr={snr f}dB",
    "192.168.1.17 5C:CF:7F:12:0A:9B rssi: {rssi d}",
    "\x1b[0;32mI ({time t}) bme280: {bme280 f} degC / {field2 f} hPa\x1b[0m",
    "R:{R d} G:{G d} #ms={- t} # red (0) 0.99 0.01",
]
_FIELD = re.compile(r"(?<!\{)\{([^{}]+)\}")


def printed(form, rows=40):
    """The text, and the columns that it should give."""
    generator, lines, columns = random.Random(form), [], {}

    def fill(match):
        if match[1].startswith("%"):
            return (datetime(2024, 3, 9, 23, 58) + timedelta(seconds=7 * row)).strftime(match[1])
        name, _, kind = match[1].rpartition(" ")
        value = generator.randrange(1024)
        if kind == "w":
            bright = "bright" if "d} {field2 w" in form else "very bright"
            value = text = ("dark", bright, "dim")[row // 5 % 3]
        elif kind == "f":
            value = float(text := f"{generator.uniform(-20, 90):.2f}")
        else:
            value = 1000 + 250 * row + row % 2 if kind == "t" else value
            text = f"0x{value:03x}" if kind == "x" else str(value)
        columns.setdefault(name, []).append(value)
        return text

    for row in range(rows):  # noqa: B007
        lines.append(_FIELD.sub(fill, form).replace("{{", "{").replace("}}", "}") + "\n")
    columns.pop("-", None)
    return "".join(lines), columns


@pytest.mark.parametrize("form", FORMATS, ids=lambda form: form[:30])
def test_a_format_reads_alike_from_a_file_and_from_a_port(form):
    text, expected = printed(form)
    for banner in ("", "Sensor v2 on I2C address 0x76\nSetup done.\n"):
        columns = measured(from_file(banner + text))
        # A word or a number that never varies may be a column too, of no use and no harm.
        assert {key: own for key, own in columns.items() if len(set(own)) > 1} == expected
        assert from_port(banner + text, lines_at_once=3) == columns
