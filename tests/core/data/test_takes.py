import json
from pathlib import Path

import numpy as np
import pytest

from perceptui.core.data.reading.files import read_table
from tests.core.data.conftest import content

FORMS = {
    "csv": lambda x, y, z: f"{x},{y},{z}\n",
    "keys": lambda x, y, z: f"x: {x} y: {y} z: {z}\n",
    "a line each": lambda x, y, z: f"x: {x}\ny: {y}\nz: {z}\n",
    "json": lambda x, y, z: json.dumps({"x": x, "y": y, "z": z}) + "\n",
}


def swings(lengths, form="csv"):
    """The text of each generated take: a smooth movement on three axes."""
    random = np.random.default_rng(1)
    takes = [np.sin(np.arange(n)[:, None] / 4 + random.uniform(0, 6, 3)).round(3) for n in lengths]
    return ["".join(FORMS[form](*row) for row in take.tolist()) for take in takes]


def lengths_in(table):
    return np.bincount(table.recordings).tolist()


@pytest.mark.parametrize("lengths", [[20] * 3, [20, 31, 17, 26, 22]])
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "framing",
    [
        "{take}\n",
        "\n-,-,-,{n}\n{take}",
        "-,-,-\n{take}",
        "# take {n}\n{take}",
        "START\n{take}END\n",
    ],
)
def test_takes_are_found_between_blank_or_marker_lines(read, framing, form, lengths):
    takes = swings(lengths, form)
    plain = content(read("".join(takes)))
    table = read("".join(framing.format(take=take, n=n) for n, take in enumerate(takes, 1)))
    assert lengths_in(table) == lengths
    assert content(table) == plain
    [note] = table.notes
    assert note.startswith(f"Found {len(lengths)} takes, between ")


@pytest.mark.parametrize("between", ["\n", ",,\n", "x,y,z\n", "\n\n-----\n"])
def test_takes_below_a_header(read, between):
    table = read("x,y,z\n" + between.join(swings([20] * 4)))
    assert (table.names, lengths_in(table)) == (("x", "y", "z"), [20] * 4)


def test_a_row_of_dashes_for_units_is_no_reading(read):
    assert lengths_in(read("x,y,z\n-,-,-\n" + "\n".join(swings([20] * 4)))) == [20] * 4


def test_a_take_is_named_and_messages_point_at_its_file(write):
    for name in ("flex", "punch"):
        write("x,y,z\n" + "\n".join(swings([10] * 3)), f"takes/{name}.csv")
    table = read_table([Path("takes")])
    assert content(table)["label"] == ["flex"] * 30 + ["punch"] * 30
    assert table.origins[5].name == "punch.csv, take 3"
    assert table.title == "flex.csv and punch.csv"
    assert table.where(np.array([0, 30, 59])) == "line 2 of flex.csv; lines 2 and 33 of punch.csv"


def test_a_stray_blank_line_does_not_cut_a_take(read):
    takes = swings([20] * 5)
    takes[2] = takes[2].replace("\n", "\n\n", 1)
    assert lengths_in(read("\n".join(takes))) == [20] * 5


def test_takes_can_be_turned_off(read):
    assert lengths_in(read("\n".join(swings([20] * 4)), takes=False)) == [80]


@pytest.mark.parametrize("places", [[60], [60, 120], [7, 90], [40, 80], [20, 45, 60, 85, 100, 120]])
@pytest.mark.parametrize("classes", ["sorted", "mixed", None])
def test_blank_lines_in_a_plain_table_change_nothing(read, places, classes):
    if classes is None and places == [40, 80]:
        places = [40, 70]  # three equal blocks of bare numbers are takes
    random = np.random.default_rng(0)
    kinds = np.repeat(list("abc"), 40) if classes == "sorted" else random.choice(list("abc"), 120)
    rows = [f"{x:.2f},{y:.2f}" for x, y in random.normal(size=(120, 2))]
    rows = [
        f"{row},{kind if classes else len(row)}\n" for row, kind in zip(rows, kinds, strict=True)
    ]
    clean = read("x,y,z\n" + "".join(rows))
    table = read("x,y,z\n" + "".join(row + "\n" * (n in places) for n, row in enumerate(rows, 1)))
    assert (table.fingerprint, table.is_log, table.notes) == (clean.fingerprint, False, [])


def test_numbered_comments_in_a_plain_table_change_nothing(read):
    random = np.random.default_rng(0)
    rows = [f"{random.normal():.2f},{random.choice(['a', 'b'])}\n" for _ in range(90)]
    text = "".join(f"# page {n}\n" + "".join(rows[n : n + 30]) for n in (0, 30, 60))
    assert lengths_in(read("x,kind\n" + text)) == [90]


def test_a_monitor_stamps_the_blank_lines_too(read):
    lines = "\n".join(swings([20, 31, 17, 26, 22])).splitlines()
    clock = np.cumsum([0.01 if line else 3 for line in lines])
    stamped = [f"12:00:{time:06.3f} -> {line}\n" for time, line in zip(clock, lines, strict=True)]
    assert lengths_in(read("".join(stamped))) == [20, 31, 17, 26, 22]


def test_a_double_spaced_file_is_one_recording(read):
    assert lengths_in(read(swings([60])[0].replace("\n", "\n\n"))) == [60]


@pytest.mark.parametrize("chatter", ["Sensor timeout\n", "nan,nan,nan\n"])
def test_messages_here_and_there_do_not_end_a_take(read, chatter):
    assert lengths_in(read(chatter.join(swings([20, 31, 17, 26, 22])))) == [116]


def test_a_regular_message_does_not_end_a_take_while_the_clock_runs_on(read):
    rows = [f"{1000 + 10 * n},{n % 7}\n" + "alive\n" * (n % 20 == 19) for n in range(99)]
    assert lengths_in(read("millis,x\n" + "".join(rows))) == [99]


@pytest.mark.parametrize(("vibrates", "lengths"), [(True, [100] * 6), (False, [600])])
def test_a_sensors_runs_at_each_setting_are_takes(read, vibrates, lengths):
    values = np.sin(np.arange(600) * 2.8) if vibrates else np.random.default_rng(0).random(600)
    rows = [f"{n // 300},{n // 100 % 3},{value:.3f}\n" for n, value in enumerate(values)]
    assert lengths_in(read("load,speed,x\n" + "".join(rows))) == lengths


def test_public_tables_are_one_recording_each(public_data):
    paths = [path for path in (public_data / "tables").rglob("*.*") if path.suffix != ".md"]
    assert {len(read_table([path]).origins) for path in paths if "LICEN" not in path.name} == {1}


@pytest.mark.parametrize("message", ["battery: 3.{} V\n", "Free heap: {} bytes\n"])
def test_a_regular_message_with_a_measurement_ends_no_take(read, message):
    values = (71, 69, 70, 66, 68)
    takes = [take + message.format(n) for take, n in zip(swings([20] * 5), values, strict=True)]
    assert lengths_in(read("".join(takes))) == [100]


def test_messages_within_readings_of_two_lines_lose_no_reading(read):
    lines = [f"Wind {n % 9}\n" + "timeout\n" * (n % 11 == 4) + f"Soil {n % 7}\n" for n in range(60)]
    assert lengths_in(read("".join(lines))) == [60]
