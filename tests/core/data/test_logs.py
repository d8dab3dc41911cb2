import csv
from pathlib import Path

import numpy as np
import pytest

from perceptui.core.data.dataset import prepare
from perceptui.core.data.reading.files import read_table
from perceptui.core.data.reading.line_format import learn
from perceptui.core.data.settings import DataSettings
from perceptui.core.device.capture import Take
from perceptui.core.device.listener import Listener
from perceptui.core.device.transcript import RECEIVED, Line
from perceptui.core.errors import PerceptuiError
from tests.core.data.conftest import content
from tests.core.data.invented_logs import by_file, judge
from tests.core.data.logs import from_port, record

LOGS = {
    "keys": "R: {} G: {} B: {}",
    "elektor": "R:\t{}\tG:\t{}\tB:\t{}",
    "stamped": "12:00:01.123 -> R={}, G={}, B={}",
    "units": "R: {} lux G: {} lux B: {} lux",
    "no colons": "R {} G {} B {}",
    "ours": "R:{} G:{} B:{} # red (0) 0.99 0.01",
    "bare": "{} {} {}",
    "brackets": "({}, {}, {})",
    "bare and stamped": "12:00:01.123 -> {},{},{}",
}


@pytest.mark.parametrize("style", LOGS)
def test_a_serial_log_with_banners_and_cut_lines(read, style):
    values = [(149 + row, 56, 61 - row) for row in range(12)]
    lines = [LOGS[style].format(*row) for row in values]
    cut = lines[0][: lines[0].index("56")]
    table = read(
        "\r\n".join(["Colour sensor ready", cut, *lines[:6], "Restarting", *lines[6:], cut])
    )
    assert list(zip(*content(table).values(), strict=True)) == values
    assert table.lines.tolist() == [*range(3, 9), *range(10, 16)]
    assert all(line in " ".join(table.notes) for line in ("1", "2", "9", "16"))
    assert table.is_log or style == "bare"


def test_a_reading_may_take_several_lines(read):
    rounds = [f"Humidity: {40 + n} %\nTemp: {n}.5 C\n\n" for n in range(6)]
    table = read("".join([*rounds[:3], "Humidity: 99 %\n", *rounds[3:]]))
    assert content(table) == {"Humidity": [*range(40, 46)], "Temp": [n + 0.5 for n in range(6)]}
    assert table.notes == ["Left out 1 line (cut short, or unlike the other lines): line 10."]


@pytest.mark.parametrize("ending", ["label: {}", "{}"])
def test_a_log_may_carry_its_labels(read, ending):
    labels = ["red", "green"] * 3
    table = read("".join(f"R: {n} G: 2 {ending.format(label)}\n" for n, label in enumerate(labels)))
    assert content(table)["label"] == labels


@pytest.mark.parametrize("style", ["{}: {} 2", "{} R: {} G: 2"])
def test_a_label_may_lead_each_line(read, style):
    labels = ["red"] * 4 + ["dark blue"] * 4 + ["red"]
    table = read("".join(style.format(label, n) + "\n" for n, label in enumerate(labels)))
    assert list(content(table).values()) == [[*range(9)], [2] * 9, labels]
    assert not table.notes


def test_lines_that_take_turns_are_one_reading_and_not_classes(read):
    table = read("".join(f"Accel: {n} 1\nGyro: 2 3\n" for n in range(6)))
    assert list(content(table).values()) == [[*range(6)], [1] * 6, [2] * 6, [3] * 6]


def test_a_label_of_several_words_stays_whole(read):
    table = read("R: 1 label: dark red\nR: 2 label: light red\n")
    assert content(table) == {"R": [1, 2], "label": ["dark red", "light red"]}


@pytest.mark.parametrize(
    ("saved", "expected"),
    [
        ("x=1,5 y=2,25\nx=-3 y=0,10\n", {"x": [1.5, -3], "y": [2.25, 0.1]}),
        (
            "12:00:21,123 T: 23,5 °C\n12:00:22,456 T: 24,0 °C\n",
            {"T": [23.5, 24], "time_s": [0, 1.333]},
        ),
        ("12:00:21,123 T: 23\n12:00:22,456 T: 24\n", {"T": [23, 24], "time_s": [0, 1.333]}),
        ("t=0.5 at=120,450\nt=1.5 at=3,4\n", {"t": [0.5, 1.5], "at": [120, 3], "field2": [450, 4]}),
        ("at=1,5\nat=2,40\n" * 3, {"at": [1, 2] * 3, "field1": [5, 40] * 3}),
    ],
)
def test_a_comma_in_a_value_marks_decimals_unless_the_log_shows_pairs(read, saved, expected):
    assert content(read(saved)) == expected


@pytest.mark.parametrize(
    ("way", "seeds"),
    [
        (
            by_file,
            [
                *range(150),
                500014,
                500421,
                500435,
                500440,
                900149,
                1000061,
                1000073,
                2000097,
                3000154,
                5000346,
                5000522,
                7000123,
                7000188,
                8100618,
                8100927,
                9200708,
                91000485,
                91000892,
                92000480,
                92003901,
                92006840,
                93006294,
                93009649,
            ],
        ),
        (lambda text: from_port(text, 7), range(150, 200)),
    ],
)
def test_an_invented_format_gives_every_number_in_its_column_or_a_refusal(way, seeds):
    verdicts = {seed: judge(way, seed) for seed in seeds}
    assert {seed: it for seed, it in verdicts.items() if it not in ("right", "refused")} == {}
    assert [*verdicts.values()].count("refused") <= len(seeds) // 50


def both(read, text):
    """The columns, which are the same from a file and from a port."""
    columns = content(read(text))
    assert from_port(text) == columns
    return columns


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("A0,A1,A2", "{},{},{}"),
        ("Sensor 1\tSensor 2\tSensor 3", "{}\t{}\t{}"),
        ("# x y z", "{} {} {}"),
        ("x,y,z", "({},{},{})"),
        ("b'x,y,z\\r\\n'", "b'{},{},{}\\r\\n'"),
    ],
)
def test_a_header_names_the_columns(read, header, row):
    rows = "".join(row.format(n * 7 % 10, n % 4, n % 3) + "\n" for n in range(12))
    names = [
        name.strip("b'#\\rn ")
        for name in header.replace("# x y z", "x,y,z").replace("\t", ",").split(",")
    ]
    assert list(both(read, f"Starting...\n{header}\n{rows}")) == names


def test_a_header_from_long_before_a_take_names_it_and_the_live_readings():
    def lines(*texts):
        return [Line(0, RECEIVED, f"{text}\n".encode()) for text in texts]

    listener, take = Listener(), Take(Path("take.csv"), "a", 5)
    listener.hear(lines("aX,aY"))
    for n in range(100):
        heard = listener.hear(lines(*[f"{n % 7},{n % 5}"] * 20, f"Free heap {n}"))
    take.add(heard, listener.stream)
    assert take.path.read_text().startswith("aX,aY,time_s,label\n1,4,0,a\n")
    assert listener.readings.recent()[-1].keys == ("aX", "aY")


def test_the_live_readings_follow_a_sketch_that_starts_to_print_something_else():
    _, listener = record("x=1 y=2\n" * 500 + "Light: 3\n" * 70)
    assert listener.readings.traces(2) == {"Light": [3, 3]}


@pytest.mark.parametrize(
    "cut",
    [
        "R:149 G:56 B:6Starting\n",
        "R:149 G:56 B:6R:150 G:57 B:62\n",
        "R:149 G:56 B:6ets Jun  8 2016 00:22:57\n",
        "R:149 G:56 B:6\ufffd\n",
        "R:149 G:56 B:6\n\nrst:0x1 (POWERON_RESET),boot:0x13\n",
        "R:149 G:56 B:6\nColour sensor ready\n",
    ],
)
@pytest.mark.parametrize("bare", [False, True])
def test_a_line_cut_by_a_restart_is_no_reading(read, cut, bare):
    text = ("R:149 G:56 B:61\n" * 8 + cut) * 2 + "R:149 G:56 B:61\n" * 8
    if bare:
        text = text.replace("R:", "").replace(" G:", ",").replace(" B:", ",")
    assert list(both(read, text).values()) == [[149] * 24, [56] * 24, [61] * 24]


def test_a_last_line_with_no_end_is_left_out_if_its_value_is_short(read):
    assert read("T: 21.25\n" * 5 + "T: 21.2").rows == 5
    assert read("T: 21.25\n" * 5 + "T: 21.20").rows == 6


def test_a_failed_value_takes_its_whole_reading_with_it(read):
    rounds = [("1", "nan"), ("nan", "4"), *((f"{n}", f"{-n}") for n in range(5, 9))]
    columns = both(read, "".join(f"T: {t}\nH: {h}\n" for t, h in rounds))
    assert columns == {"T": [5, 6, 7, 8], "H": [-5, -6, -7, -8]}


def test_a_reading_starts_after_the_blank_line_though_the_log_does_not(read):
    text = "H: 99\n\n" + "".join(f"T: {n % 4}\nH: {-(n % 4)}\n\n" for n in range(8))
    assert both(read, text) == {"T": [0, 1, 2, 3] * 2, "H": [0, -1, -2, -3] * 2}


def test_like_lines_are_columns_only_if_their_values_differ_by_turn(read):
    sensors = "".join(f"Gain: {n % 2}\n{500 + n % 3}\n{20 + n % 2}\n" for n in range(9))
    assert [cells[0] for cells in both(read, sensors).values()] == [0, 500, 20]
    one = "".join(f"Heap: {n % 2}\nx: {500 + n % 3}\nx: {500 + n % 5}\nx: 501\n" for n in range(9))
    assert list(both(read, one)) == ["x"]


def test_a_word_or_a_unit_that_only_a_few_lines_have_is_learnt_too(read):
    lines = [f"d={n % 90 + 10} cm state=ok\n" for n in range(3000)]
    lines[700], lines[1400] = "d=5 cm state=fault\n", "d=1.5 m state=ok\n"
    columns = both(read, "".join(lines))
    assert (len(columns["d"]), columns["state"][700], columns["d"][1400]) == (3000, "fault", 150)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["4.7k", "470", "1M"], [4700, 470, 1e6]),
        (["4.7K", "470", "10K"], [4700, 470, 10_000]),
        (["4500K", "5600K", "3000K"], [4500, 5600, 3000]),
        (["4.7 kΩ", "470 Ω", "1 MΩ"], [4700, 470, 1e6]),
        (["0x1F", "0b101", "12"], [31, 5, 12]),
        (["20 °C", "68 °F", "32°F"], [20, 20, 0]),
        (["1.2 kg", "950 g", "1 lb"], [1200, 950, 453.59237]),
    ],
)
@pytest.mark.parametrize(("header", "row"), [("v,n\n", "{},{}\n"), ("", "v: {} n: {}\n")])
def test_a_column_comes_in_one_unit(read, cells, values, header, row):
    rows = "".join(
        row.format(cell, n % 2) for n, cell in enumerate(sorted(cells * 4, key=cells.index))
    )
    assert both(read, header + rows)["v"] == pytest.approx(np.repeat(values, 4))


def test_logs_in_different_units_are_converted_with_a_note(write):
    write("".join(f"d: {50 + n % 3} cm\n" for n in range(9)), "logs/near.txt")
    write("".join(f"d: {2 + n % 3}.5 m\n" for n in range(9)), "logs/far.txt")
    dataset = prepare(read_table([Path("logs")]), DataSettings(), 0)
    assert dataset.table.columns["d"].distinct.tolist() == [50, 51, 52, 250, 350, 450]
    assert "Converted m to cm in d." in dataset.notes


@pytest.mark.parametrize(("header", "row"), [("v,label\n", "{},{}\n"), ("", "v: {} label: {}\n")])
def test_units_that_do_not_convert_are_refused_by_name(read, header, row):
    text = header + "".join(
        row.format(f"{n * n % 13} {'mV' if n < 9 else 'lux'}", "ab"[n % 2]) for n in range(20)
    )
    with pytest.raises(PerceptuiError, match="values in lux and mV, which do not convert"):
        prepare(read(text), DataSettings(), 0)
    if not header:
        assert "comes in lux and mV" in " ".join(record(text)[0].left_out())


def test_a_comma_that_may_group_thousands_is_refused_and_not_read_as_two_values(read):
    with pytest.raises(PerceptuiError, match=r"the comma in '101,320\.5'"):
        read("".join(f"P: 101,32{n}.5 Pa\n" for n in range(9)))


def test_a_refusal_shows_the_shape_and_the_lines_left_out(read):
    ragged = "".join(f"peaks: {' '.join(['7'] * (1 + n * n % 11))}\n" for n in range(60))
    with pytest.raises(
        PerceptuiError, match=r"Left out \d+ lines.*Read the lines as: peaks: \{peaks"
    ):
        read(ragged)
    with pytest.raises(PerceptuiError, match=r"no column to learn.*line 1\. .* as: T: \{T\} C"):
        prepare(read("Ready\n" + "T: 21 C\nT: 22 C\n" * 9), DataSettings(), 0)


@pytest.mark.parametrize(
    ("form", "steps"),
    [
        ("x={x}", [0.2, 0.3] * 7),  # as they arrived
        ("x={x} #ms={ms}", [0.05] * 14),
        ("millis={ms} x={x}", [0.05] * 14),
        ("[00:00:{s:06.3f},000] x={x}", [0.05] * 14),
    ],
)
def test_a_take_and_the_live_readings_keep_the_time(form, steps):
    listener, take = Listener(), Take(Path("take.csv"), "a", 15)
    for n in range(15):
        text = form.format(x=n * n % 7, ms=3000 + 50 * n, s=n / 20)
        line = Line(1e9 + n / 4 - n % 2 / 20, RECEIVED, f"{text}\n".encode())
        take.add(listener.hear([line]), listener.stream)
    assert np.diff(read_table([take.path]).times) == pytest.approx(steps, abs=1e-5)
    assert np.diff([one.time for one in listener.readings.recent()])[-2:] == pytest.approx(
        steps[-2:], abs=1e-5
    )


def test_a_takes_time_runs_on_when_the_board_starts_again():
    record("".join(f"x={n % 3} #ms={50 * (n % 10)}\n" for n in range(20)))
    times = [
        float(row["time_s"]) for row in csv.DictReader(Path("take.csv").read_text().splitlines())
    ]
    assert times == sorted(times) and times[-1] == pytest.approx(0.9, abs=0.1)


@pytest.mark.parametrize("row", ["{},7", "x={}"])
def test_a_monitors_stamps_are_times_and_no_column(read, row):
    stamps = ["23:59:59.500", "23:59:59.900", "00:00:00.400"]
    table = read(
        "23:59:58.000 # connected\n" + "".join(f"{s} -> {row.format(s[-3])}\n" for s in stamps)
    )
    assert np.diff(table.times) == pytest.approx([0.4, 0.5]) and "time_s" not in table.names


@pytest.mark.parametrize("label", ["NA", "nan", "null", "N/A", "?"])
def test_any_label_survives_from_a_take_to_training_beside_takes_with_no_times(write, label):
    write("R,G,label\n" + "".join(f"{n % 5},{n % 3},red\n" for n in range(20)), "takes/red_1.csv")
    record(
        "".join(f"R:{50 + n % 5} G:{n % 3}\n" for n in range(20)), label=label, out="takes/new.csv"
    )
    correction = write("R,G,label\n51,1,null\n", "null_1.csv")
    settings = DataSettings(corrections=(str(correction),))
    dataset = prepare(read_table([Path("takes")]), settings, 0)
    assert set(dataset.encoder.labels) == {label, "red", "null"}
    assert [column.name for column in dataset.encoder.inputs] == ["R", "G"]
    assert not dataset.table.notes


def test_a_column_of_missing_labels_in_any_other_file_stays_missing(read):
    assert read("x,label\n1,NA\n2,NA\n").columns["label"].blank.all()


@pytest.mark.parametrize(
    ("style", "odd_start"),
    [("R {} G {} B {}", ""), ("R: {}\nG: {}\nB: {}", "B: 7\n"), ("({}, {}, {})", "R, G, B\n")],
)
def test_a_folder_of_logs_is_learnt_once_and_read_as_each_file_would_be(
    tmp_path, monkeypatch, style, odd_start
):
    takes = np.random.default_rng(0).integers(100, 999, (4, 30, 3))
    files = [tmp_path / f"{name}.txt" for name in ("ash", "elm", "oak", "yew")]
    for file, rows, start in zip(files, takes, ["", "", "", odd_start], strict=True):
        file.write_text(start + "".join(style.format(*row) + "\n" for row in rows))
    alone = [read_table([file]) for file in files]
    learnt, name = [], "perceptui.core.data.reading.text.learn"
    monkeypatch.setattr(name, lambda *given: learnt.append(given) or learn(*given))

    together = read_table([tmp_path])

    assert len(learnt) == 1 + bool(odd_start)
    for place, name in enumerate(together.names[:3]):
        own = [it.columns[name if name in it.names else it.names[place]].numbers for it in alone]
        np.testing.assert_equal(together.columns[name].numbers, np.concatenate(own))
