"""Logs that invite a misread. All the values are generated."""

import random

import numpy as np
import pytest

from perceptui.core.data.dataset import prepare
from perceptui.core.data.settings import DataSettings
from perceptui.core.errors import PerceptuiError
from tests.core.data.conftest import content
from tests.core.data.logs import from_file, from_port, measured, record
from tests.core.data.test_takes import lengths_in, swings

_random = random.Random(1)
A, B, C = ([_random.randrange(low, low + 99) for _ in range(40)] for low in (100, 300, 500))
ROWS = "".join(f"{a},{b},{c}\n" for a, b, c in zip(A, B, C, strict=True))


def log(line):
    return "".join(line(row) + "\n" for row in range(40))


def both(text):
    columns = measured(from_file(text))
    assert from_port(text, 4) == columns
    return columns


@pytest.mark.parametrize(
    ("form", "name"), [("T={} CRC={:02X}", "CRC"), ("$PT,{},M*{:02X}", "checksum")]
)
def test_a_checksum_leaves_decimals_alone_and_is_not_learnt_from(form, name):
    text = log(lambda n: f"H={B[n]} " + form.format(20 + A[n] % 5, C[n] * 37 % 256))
    assert list(both(text).values()) == [B, [20 + a % 5 for a in A], [c * 37 % 256 for c in C]]
    roles = {c.name: c.role for c in prepare(from_file(text), DataSettings(), 0).columns}
    assert roles[name] == "ignore"


@pytest.mark.parametrize("unit", ["", " ppm", "%"])
@pytest.mark.parametrize("remark", [" ALARM", " | Smoke detected!", ", too hot"])
def test_a_remark_on_some_readings_is_a_class_and_so_is_its_absence(remark, unit):
    text = log(lambda n: f"T: {A[n]} Gas: {B[n]}{unit}" + remark * (n % 10 > 6))
    labels = [remark.strip(" |,") if n % 10 > 6 else "none" for n in range(40)]
    assert both(text) == {"T": A, "Gas": B, "label": labels}
    assert set(prepare(from_file(text), DataSettings(), 0).encoder.labels) == set(labels)


@pytest.mark.parametrize("odd", ["T:{} H:{} CO2:{}", "T:{} H:{} error {}", "! T:{} H:{} ({})"])
def test_readings_that_fit_no_format_are_refused_and_shown(odd):
    text = log(lambda n: (odd if n % 10 > 7 else "T:{} H:{}").format(A[n], B[n], C[n]))
    with pytest.raises(PerceptuiError, match=r"8 lines look like readings.*T:\d+.* as: T:\{T\}"):
        from_file(text)
    assert "8 lines look like readings" in record(text)[0].problem


@pytest.mark.parametrize(
    ("key", "labels"), [("class", "10c 20c 50c 1e"), ("coin", "10p 20p 50p none")]
)
def test_labels_may_start_with_digits(key, labels):
    labels = np.repeat(labels.split(), 10).tolist()
    assert both(log(lambda n: f"w={A[n]} {key}={labels[n]}")) == {"w": A, key: labels}


@pytest.mark.parametrize("every", [2, 4, 31])
def test_a_message_in_place_of_a_line_costs_only_its_reading(every):
    text = log(lambda n: (f"D: {A[n]} cm" if n % every else "Out of range") + f"\nL: {B[n]}")
    kept = [n for n in range(40) if n % every]
    assert both(text) == {"D": [A[n] for n in kept], "L": [B[n] for n in kept]}
    assert "no numbers" in from_file(text).notes[0]


def test_the_order_is_named_where_nothing_shows_the_start_of_a_reading():
    text = log(lambda n: f"T = {A[n]}\nP = {B[n]}")
    assert "order: P = {P} / T = {T}" in from_file("P = 300\n" + text).notes[-1]
    assert "order" not in " ".join(from_file("Ready\n" + text).notes)


@pytest.mark.parametrize(("text", "line"), [("7,350,550\n" + ROWS, 1), (ROWS + "150,350,5", 41)])
def test_a_cut_first_or_last_line_is_left_out(text, line):
    table = from_file(text)
    assert list(content(table).values()) == [A, B, C]
    assert table.notes[0].endswith(f"line {line}.")


def test_a_clock_from_zero_and_a_whole_last_line_are_not_cut():
    assert from_file(log(lambda n: f"{n * 100},{A[n]}").rstrip()).rows == 40


@pytest.mark.parametrize("marker", ["--- {} {} ---\n", "Recording {}\n"])
def test_markers_that_differ_in_a_word_name_their_takes_classes(marker):
    names, lengths = ["punch", "punch", "flex", "flex"], [20, 31, 17, 26]
    takes = enumerate(zip(names, swings(lengths), strict=True))
    table = from_file("".join(marker.format(name, n % 2 + 1) + take for n, (name, take) in takes))
    assert lengths_in(table) == lengths
    assert content(table)["label"] == np.repeat(names, lengths).tolist()


def test_a_regular_message_amid_an_unbroken_signal_makes_no_takes():
    table = from_file(log(lambda n: "WiFi OK\n" * (n % 8 == 0) + f"R:{A[n]} G:{B[n]}"))
    assert lengths_in(table) == [40] and "5 lines" in table.notes[0]


def test_a_dash_before_padding_is_a_sign_only_if_some_lines_lack_it():
    signed = [-a if a % 2 else a for a in A]
    assert both(log(lambda n: f"X:{' -'[A[n] % 2]}{A[n]:6} Y:{B[n]}")) == {"X": signed, "Y": B}
    assert both(log(lambda n: f"X:- {A[n]} Y:- {B[n]}")) == {"X": A, "Y": B}


def test_a_unit_that_changes_on_every_third_line_is_converted():
    text = log(lambda n: "W: " + (f"{A[n]} g" if n % 3 else f"{A[n] / 100} kg") + f" T: {B[n]}")
    assert both(text) == {"W": [a if n % 3 else 10 * a for n, a in enumerate(A)], "T": B}


def test_two_tagged_messages_never_share_columns():
    text = log(lambda n: f"XYZ,{A[n]},{B[n]}" + f"\nBAT,{C[n]},1" * (n % 8 == 0))
    with pytest.raises(PerceptuiError, match=r"start with XYZ.*every 9 with BAT"):
        from_file(text)
    assert "every 9 with BAT" in record(text)[0].problem


@pytest.mark.parametrize(
    "form", ["(2024, 5, 17, 12, {}, {}, 4, 138)", "(2024, 5, 17, 4, 12, {}, {}, 0)"]
)
def test_a_time_tuple_is_a_time(form):
    text = log(lambda n: f"{form.format(*divmod(7 * n, 60))} {A[n]} {B[n]}")
    assert list(both(text).values()) == [A, B]
    assert set(np.diff(from_file(text).times)) == {7}


@pytest.mark.parametrize("restart", ["", "150\nReady\n"])
def test_lone_numbers_between_blank_lines_are_one_reading(restart):
    text = log(lambda n: restart * (n == 20) + f"{A[n]}\n{B[n]}\n{C[n]}\n")
    assert list(both(text).values()) == [A, B, C]


@pytest.mark.parametrize("header", ["", "a,b\n"])
@pytest.mark.parametrize("remark", [" ALARM", ",ALARM"])
def test_a_remark_after_bare_values_is_a_class_too(header, remark):
    text = header + log(lambda n: f"{A[n]},{B[n]}" + remark * (n % 9 > 6))
    labels = ["ALARM" if n % 9 > 6 else "none" for n in range(40)]
    assert list(both(text).values()) == [A, B, labels]
    assert from_file(text).names[0] == ("a" if header else "field0")


def test_a_padded_minus_among_bare_numbers_is_a_sign():
    rows = [((n % 7 - 3) * 1.25, (n % 5 - 2) * 0.5) for n in range(40)]
    lines = [" ".join(f"{'-' if it < 0 else ' '}{abs(it):6.2f}" for it in row) for row in rows]
    table = from_file("\n".join(lines) + "\n")
    assert [*zip(*(own.numbers for own in table.columns.values()), strict=True)] == rows


def test_chatter_with_as_many_words_as_a_row_has_cells_is_no_row():
    lines = [f"{498 + n % 5}.2  -5{n % 7}.49 OK" for n in range(27)]
    lines.insert(20, "Publishing message 94")
    assert from_file("\n".join(lines) + "\n").rows == 27


@pytest.mark.parametrize("form", ["raw={} t={}", "{},{}"])
def test_one_lettered_value_among_decimals_is_refused(form):
    text = log(lambda n: form.format("1A" if n == 31 else A[n] // 10, B[n]))
    with pytest.raises(PerceptuiError, match="1A may be hexadecimal or garbled"):
        from_file(text)
    assert "1A may be hexadecimal" in record(text)[0].problem


def test_a_remark_in_front_is_a_class_if_it_comes_in_runs_and_is_otherwise_refused():
    text = log(lambda n: "ALARM " * (n % 10 > 6) + f"T: {A[n]} H: {B[n]}")
    labels = ["ALARM" if n % 10 > 6 else "none" for n in range(40)]
    assert both(text) == {"T": A, "H": B, "label": labels}
    with pytest.raises(PerceptuiError, match=r"4 lines look like readings.*'ALARM T: "):
        from_file(log(lambda n: "ALARM " * (n % 10 == 6) + f"T: {A[n]} H: {B[n]}"))


def test_a_summary_that_ends_in_a_readings_key_is_a_message():
    text = log(lambda n: f"Temp: {A[n]}" + f"\nAverage Temp: {B[n]}" * (n % 10 == 0))
    assert both(text) == {"Temp": A}


def test_a_line_that_comes_with_most_readings_but_not_all_is_refused():
    with pytest.raises(PerceptuiError, match=r"look like readings.*'P: "):
        from_file(log(lambda n: f"T: {A[n]} H: {B[n]}" + f"\nP: {C[n]}" * (n % 3 > 0)))


def test_values_glued_to_letters_beside_a_free_one_are_refused():
    with pytest.raises(PerceptuiError, match=r"the digits of T\d+ H\d+ may be a value"):
        from_file(log(lambda n: f"{C[n]} T{A[n]} H{B[n]}"))


def test_the_boards_own_times_show_where_a_reading_starts():
    lines = log(lambda n: f"2024-05-17 12:{n:02}:00 T={A[n]}\n2024-05-17 12:{n:02}:00 P={B[n]}")
    assert measured(from_file("2024-05-17 11:59:00 P=300\n" + lines)) == {"T": A, "P": B}


def refused(text, reason):
    with pytest.raises(PerceptuiError, match=reason):
        from_file(text)
    with pytest.raises(PerceptuiError, match=f"(?i){reason}"):
        from_port(text, 4)


@pytest.mark.parametrize("header", ["", "raw,t\n"])
@pytest.mark.parametrize("form", ["raw={:X} t={}", "{:X},{}"])
def test_hexadecimal_with_no_0x_is_never_read(form, header):
    text = header + log(lambda n: form.format(0x40 + A[n] % 13, B[n]))
    refused(text, "Print 0x")
    assert not record(text, out="other.csv")[0].rows


@pytest.mark.parametrize("code", ["A1", "FF", "1E5"])
def test_a_lone_lettered_value_is_refused_however_late_it_comes(code):
    refused(log(lambda n: f"a={A[n]} b={B[n]}") * 9 + f"a={code} b=301\na=101 b=302\n", "Print 0x")


def test_a_lone_lettered_value_in_a_bare_table_is_refused():
    refused(ROWS * 4 + "A1,301,501\n" + ROWS, "A1 may be hexadecimal")


@pytest.mark.parametrize("form", ["pins={:08b} t={}", "pins={:b} t={}", "{:08b},{}"])
def test_binary_with_no_0b_is_refused(form):
    refused(log(lambda n: form.format(A[n], B[n])), "may be binary")


def test_powers_of_ten_are_not_binary():
    gains = [10 ** (n % 5) for n in range(40)]
    assert both(log(lambda n: f"gain={gains[n]} t={B[n]}")) == {"gain": gains, "t": B}


@pytest.mark.parametrize("more", ["", "\nT: {}"])
def test_headings_that_take_turns_name_their_sensors(more):
    form = "Accel\nX: {} Y: 1.{}\nGyro\nX: {} Y: 2.{}" + more
    columns = both(log(lambda n: form.format(A[n], n, B[n], n, C[n])))
    assert (columns["Accel X"], columns["Gyro X"], columns.get("T", C)) == (A, B, C)


def test_a_comma_and_a_tab_are_one_separator():
    assert both(("a,b,c\n" + ROWS).replace(",", ",\t")) == {"a": A, "b": B, "c": C}


@pytest.mark.parametrize("header", ["", "a,b,c\n"])
@pytest.mark.parametrize("before", [1, 4])
def test_a_row_that_runs_into_a_banner_is_left_out(header, before):
    text = header + ROWS * before + "150,350,5Ready\n" + ROWS
    assert list(both(text).values()) == [own * (before + 1) for own in (A, B, C)]


@pytest.mark.parametrize("second", ["b,a,c", "a,b,d"])
@pytest.mark.parametrize("between", ["", "Ready\n"])
def test_a_second_header_with_other_columns_is_refused(second, between):
    text = f"a,b,c\n{ROWS}{between}{second}\n{ROWS}"
    refused(text, "a second header has other columns")
    take, listener = record(text, out="other.csv")
    assert take.rows == 40
    assert listener.readings.recent()[-1].keys == tuple(second.split(","))


def test_the_same_header_again_changes_nothing():
    assert both(f"a,b,c\n{ROWS}" * 2) == {"a": A * 2, "b": B * 2, "c": C * 2}


def test_a_list_over_several_lines_is_refused():
    refused(log(lambda n: f"[{A[n]}, {B[n]},\n{B[n]}, {C[n]},\n{C[n]}, {A[n]},\n]\n"), "3 lines")


def test_a_time_and_a_date_on_lines_of_their_own_stay_with_their_reading():
    text = log(lambda n: f"\nTime: 12:01:{n:02}.000\nDate: 14/3/2024\nA: {A[n]}\nB: {B[n]}")
    assert both(text) == {"A": A, "B": B}
    assert from_file(text).shape.startswith("Time")


def test_a_sketchs_na_is_a_class():
    labels = ["red"] * 20 + ["NA"] * 20
    assert both(log(lambda n: f"R: {A[n]}\nColor: {labels[n]}")) == {"R": A, "Color": labels}


def test_signs_may_be_all_that_parts_the_values():
    rows = [[value - middle for value in own] for own, middle in ((A, 150), (B, 350), (C, 550))]
    text = log(lambda n: "".join(f"{own[n]:+.2f}" for own in rows))
    assert list(both(text).values()) == rows


def test_an_unfinished_last_reading_costs_no_column():
    form = "a={0} b={1} c={2} d={0} e={1} f={2}\ng={0} h={1} i={2} j={0} k={1}\nl={2}\n"
    lines = "".join(map(form.format, A, B, C)).splitlines(keepends=True)
    assert both("".join(lines[:29]))["l"] == C[:9]


def test_a_doubled_carriage_return_is_no_blank_line():
    assert list(both(log(lambda n: f"{A[n]}\r\n{B[n]}\r\n\r")).values()) == [A, B]


@pytest.mark.parametrize("form", [lambda n: f"{0x49 + (n % 9 > 0):X}", lambda n: f"{n % 16:X}"])
def test_hexadecimal_is_not_taken_for_a_unit_or_a_message(form):
    refused(log(lambda n: f"raw={form(n)} t={B[n]}"), "Print 0x")


def test_a_typed_unit_in_a_named_column_is_not_hexadecimal():
    table = from_file("t,b\n" + log(lambda n: f"{A[n]}{'C' * (n == 7)},{B[n]}"))
    assert table.columns["t"].numbers.tolist() == A


def test_a_header_above_every_row_is_still_a_header():
    assert both(log(lambda n: f"x,y,z\n{A[n]},{B[n]},{C[n]}")) == {"x": A, "y": B, "z": C}
