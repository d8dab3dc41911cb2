from datetime import datetime, timedelta

import numpy as np
import pytest

from perceptui.core.data.table import join_tables

ROWS = np.arange(30)
JITTER = ROWS * 7 % 3


def table_of(read, name, clock):
    return read(f"{name},x\n" + "".join(f"{time},{row % 7}\n" for row, time in enumerate(clock)))


@pytest.mark.parametrize(
    ("name", "clock", "step"),
    [
        ("timestamp", 16 * ROWS + 300, 0.016),
        ("time", ROWS / 50, 0.02),
        ("time", ROWS, 1),
        ("t_us", 500 * ROWS, 0.0005),
        ("Time (s)", 10 * ROWS, 10),
        ("millis", 5000 * ROWS + JITTER, 5),
        ("time", 10_000 * ROWS + 4 * JITTER, 0.01),
        ("timestamp", 1_700_000_000 + 60 * ROWS, 60),
        ("timestamp", 1_700_000_000_000 + 20 * ROWS, 0.02),
    ],
)
def test_a_clocks_unit_comes_from_its_name_and_its_values(read, name, clock, step):
    assert np.diff(table_of(read, name, clock).times) == pytest.approx(step, rel=0.01)


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d %H:%M:%S",
        "%Y-%m-%dT%H:%M:%S.%f+01:00",
        "%d/%m/%Y %H:%M:%S",
        "%m/%d/%y %I:%M:%S %p",
        "%a %b %d %H:%M:%S %Y",
        "%d.%b.%Y,%-H:%-M:%-S",
        "%y/%-m/%-d,%-H:%-M:%-S",
        "%H:%M:%S",
    ],
)
def test_written_times_run_on_through_midnight_and_the_end_of_a_month(read, form):
    moments = [datetime(2024, 2, 29, 21) + timedelta(seconds=2711 * row) for row in range(30)]
    name = "date,time" if "," in form else "when"
    table = table_of(read, name, [moment.strftime(form) for moment in moments])
    assert np.diff(table.times).tolist() == [2711] * 29


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("pwm", 5 * ROWS),
        ("n", ROWS),
        ("time", ROWS * 7 % 11),
        ("lap", [f"1:{n * 23 % 50 + 10}" for n in ROWS]),
    ],
)
def test_a_sweep_a_counter_and_a_measured_time_are_no_clock(read, name, values):
    assert table_of(read, name, values).times is None


def test_times_stay_with_their_rows(read):
    timed, plain = table_of(read, "seconds", ROWS), read("x\n1\n")
    joined = join_tables([timed.take(np.array([3, 5])), plain], ["x"])
    np.testing.assert_array_equal(joined.times, [3, 5, np.nan])
    assert join_tables([plain, plain], ["x"]).times is None
