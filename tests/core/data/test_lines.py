import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from perceptui.core.data.reading.serial_line import Reading, Rejected, parse_line

RGB = {"R": 149, "G": 56, "B": 61}
BARE = {"field0": 149, "field1": 56, "field2": 61}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("149 56 61", BARE),
        ("149,56,61\r", BARE),
        ("149, 56, 61,", BARE),
        ("149\t56\t61", BARE),
        ("149;56;61", BARE),
        ("(149, 56, 61)", BARE),
        ("149 | 56 | 61", BARE),
        ("R: 149 G: 56 B: 61", RGB),
        ("R:\t149\tG:\t56\tB:\t61", RGB),
        ("R:149,G:56,B:61", RGB),
        ("R= 149  G= 56  B= 61", RGB),
        ("R = 149 - G = 56 - B = 61", RGB),
        ("R 149 G 56 B 61", RGB),
        ("R:149G:56B:61", RGB),
        ('{"R": 149, "G": 56, "B": 61}', RGB),
        ("Colour: R=149 G=56 B=61", RGB),
        ("R:149 G:56 B:61 # red (0) 0.991 0.004", RGB),
        ("12:00:01.123 -> R: 149 G: 56 B: 61", RGB),
        ("[12:00:01] 149 56 61", BARE),
        ("2026-01-07 12:00:01.123,149,56,61", BARE),
        ("x=1.5 y=-.5 z=+2e-3", {"x": 1.5, "y": -0.5, "z": 0.002}),
        ("A0: 512 A1: 7 PM2.5: 12", {"A0": 512, "A1": 7, "PM2.5": 12}),
        ("Sensor 1: 512 Sensor 2: 7", {"Sensor 1": 512, "Sensor 2": 7}),
        ("acc-1:5 größe:2 温度:3", {"acc-1": 5, "größe": 2, "温度": 3}),
        ("ä1:5 ä2:6", {"ä1": 5, "ä2": 6}),
        ("Temp: 23.5 °C Humidity: 40 %", {"Temp": 23.5, "Humidity": 40}),
        ("Humidity: 40.00%  Temperature: 23.50*C", {"Humidity": 40, "Temperature": 23.5}),
        ("T=23.5C P=1013hPa", {"T": 23.5, "P": 1013}),
        ("X: 0.1 m/s^2 Y: 9.8 m/s^2", {"X": 0.1, "Y": 9.8}),
        ("Color Temp: 4500 K - Lux: 120 - C: 7 ", {"Color Temp": 4500, "Lux": 120, "C": 7}),
        ("Temp (C): 23.5, Dist [cm]: 4", {"Temp (C)": 23.5, "Dist [cm]": 4}),
        ("23.5 C 40 %", {"field0": 23.5, "field1": 40}),
        ("acc: 1, 2, 3", {"acc": 1, "field1": 2, "field2": 3}),
        ("v=1 v=2", {"v": 1, "v_2": 2}),
    ],
)
def test_reads_what_sketches_print(line, expected):
    reading = parse_line(line)
    assert dict(zip(reading.names, reading.values, strict=True)) == expected


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("", "empty"),
        ("Red", "no numbers"),
        ("TCS34725 found", "no numbers"),
        ("Firmware v1.2.3", "no numbers"),
        ("ID: 0x44", "no numbers"),
        ("Found the sensor at address 41", "a message"),
        ("Starting in 3 seconds, please wait", "a message"),
        ("# too dark: 3 counts", "comment"),
        ("R: 149 G: 56 B:", "cut short"),
        ("R: nan G: 56", "nan"),
        ("1.5 ovf 2", "ovf"),
        ("1,,3", "missing"),
        ("1e999", "too large"),
        ("\x1b[2J1 2 3", "unreadable"),
        ("1 \ufffd 3", "unreadable"),
        ("1 " * 20_000, "longer"),
    ],
    ids=lambda text: text[:20],
)
def test_says_why_a_line_is_rejected(line, reason):
    assert reason in parse_line(line).reason


def test_words_are_kept_apart_from_the_shape():
    red, green = parse_line("R: 149 label: red G: 5"), parse_line("R: 67 label: green G: 9")
    assert red.shape == green.shape == ("R", "G")
    assert (red.words, green.words) == ((("label", "red"),), (("label", "green"),))


def test_a_cut_line_has_another_shape():
    whole = "R: 149 G: 56 B: 61"
    for start in range(1, len(whole)):
        reading = parse_line(whole[start:])
        assert isinstance(reading, Rejected) or reading.shape != ("R", "G", "B")


@given(
    st.dictionaries(
        st.from_regex(r"[A-DF-Z][a-z]{0,5}[0-9]?", fullmatch=True).filter(
            lambda key: key.lower() not in ("nan", "inf", "ovf")
        ),
        st.floats(-1e30, 1e30),
        min_size=1,
        max_size=6,
    ),
    st.sampled_from([":", ": ", "=", " = ", ":\t"]),
    st.sampled_from([" ", ",", ", ", "\t", "; ", " | "]),
    st.sampled_from(["", "12:00:01.123 -> "]),
)
def test_printed_values_read_back(values, colon, separator, stamp):
    line = stamp + separator.join(f"{key}{colon}{value!r}" for key, value in values.items())
    assert parse_line(line) == Reading(tuple(values), tuple(values.values()))


@given(st.text() | st.text("0123456789 .,:=-+eE#[]/\tRGnaf°"))
def test_any_text_gives_finite_values_or_a_reason(line):
    reading = parse_line(line)
    if isinstance(reading, Rejected):
        assert reading.reason
    else:
        assert len(set(reading.names)) == len(reading.values) > 0
        assert all(map(math.isfinite, reading.values))
