import pytest

from tests.core.data.conftest import content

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
