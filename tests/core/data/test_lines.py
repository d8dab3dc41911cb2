import math

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.core.data.logs import reading_in, record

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
        ("2026-01-07 12:00:01.123\t149,56,61", BARE),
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
    reading = reading_in(line)
    assert dict(zip(reading.keys, reading.values, strict=True)) == expected


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("Red", "no numbers"),
        ("TCS34725 found", "unlike the other lines"),
        ("Starting in 3 seconds, please wait", "unlike the other lines"),
        ("# too dark: 3 counts", "comment"),
        ("R: 149 G:", "cut short"),
        ("R: nan G: 56", "nan in place"),
        ("R: 1.5 G: ovf", "ovf in place"),
        ("R: 1e999 G: 2", "too large"),
        ("R: 1 G: \ufffd3", "unreadable"),
        ("1 " * 8000, "unlike the other lines"),
    ],
    ids=lambda text: text[:20],
)
def test_a_file_and_a_take_say_why_a_line_is_left_out(read, line, reason):
    text = "R: 10 G: 2\n" * 4 + f"{line}\n" + "R: 11 G: 3\n" * 4
    table, (take, _) = read(text), record(text)
    assert table.rows == take.rows == 8
    [note], [said] = table.notes, take.left_out()
    assert reason in note and note.endswith("line 5.") and reason in said


@pytest.mark.parametrize(
    "whole", ["R: 149 G: 56 B: 61 lux", "x=149 state=dark red y=61;", "(149,56)"]
)
def test_a_line_that_lost_its_start_or_its_end_is_no_reading(read, whole):
    pieces = [whole[:at] for at in range(1, len(whole))] + [
        whole[at:] for at in range(1, len(whole))
    ]
    for piece in pieces:
        assert read(f"{whole}\n" * 6 + f"{piece}\n" + f"{whole}\n" * 6).rows == 12, piece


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
    assert reading_in(line)[:2] == (tuple(values), tuple(values.values()))


@given(st.text() | st.text("0123456789 .,:=-+eE#[]/\tRGnaf°"))
def test_any_text_gives_finite_values_or_none(line):
    if reading := reading_in(line):
        assert len(set(reading.keys)) == len(reading.values) > 0
        assert all(map(math.isfinite, reading.values))


PIECES = [
    *",;\t |\"'\n\n\n\n:=.-#(){}/%\0²",
    "1",
    "23",
    "4.5",
    "0x1F",
    "2B",
    "k",
    "K",
    " cm",
    " m",
    "nan",
]
PIECES += ["a", "R: ", "red", "12:00:01", "1/2/24", " -> ", '"a":', "ready", "٣", "1e99", " #ms=5"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(
    st.lists(st.lists(st.sampled_from(PIECES), max_size=12).map("".join), min_size=1, max_size=4),
    st.data(),
)
def test_no_lines_can_stop_the_thread_that_reads_a_port(kinds, data):
    lines = data.draw(st.lists(st.sampled_from(kinds), max_size=14))
    take, listener = record("\n".join(lines), lines_at_once=2)
    assert not take.problem or "Print " in take.problem  # a refusal says what to print
    assert all(
        math.isfinite(value)
        for one in listener.readings.recent()
        for value in (*one.values, one.time)
    )
