"""Which rows count as a log, whatever their columns are called."""

from itertools import product

import numpy as np
import pytest

from perceptui.core.data.settings import DataSettings
from perceptui.core.errors import PerceptuiError
from perceptui.core.formats.sources import load_data

SEEDS = range(8)


def named(*columns):
    return dict(zip("abcdefg", (np.round(column, 3) for column in columns), strict=False))


def walks(random, count, rows=300):
    return random.normal(size=(count, rows)).cumsum(axis=1)


def drifts(random):
    return named(*walks(random, 4))


def drift_under_noise(random):
    states = random.integers(0, 3, 30).repeat(20)
    noisy = walks(random, 3, 600) / 5 + random.normal(size=(3, 600)) + states
    return named(*noisy) | {"label": np.array(list("xyz"))[states]}


def coarse_sensors(random):
    return named(*np.round(walks(random, 3, 2000) / 4), walks(random, 1, 2000)[0])


def weather_by_the_hour(random):
    return named(np.arange(300) % 24, *walks(random, 4))


def grid(random):
    a, b, c = np.array(list(product([1, 2, 5, 10], np.linspace(0, 1, 7), range(12)))).T
    return named(a, b, c, a * b + np.sin(c / 4) + random.normal(0, 0.05, len(a)))


def repeated_sweep(random):
    volts = np.tile(np.linspace(0, 5, 60), 3).repeat(2)
    return named(volts, volts**2 + random.normal(0, 0.1, 360), np.sin(volts))


def cooling_calibration(random):
    degrees = 20 + 70 * np.exp(-np.arange(200) / 80)
    return named(900 - 8 * degrees + random.normal(0, 2, 200), degrees + random.normal(0, 0.2, 200))


def sorted_by_input(random):
    x = np.sort(random.uniform(0, 10, 200))
    return named(x, np.sin(x) + random.normal(0, 0.05, 200))


def sorted_by_a_label(random):
    kinds = np.arange(300) // 60
    return {"kind": np.array(list("vwxyz"))[kinds]} | named(*random.normal(5 * kinds, 1, (3, 300)))


def adjacent_copies(random):
    return named(*random.normal(size=(3, 60)).repeat(6, axis=1))


@pytest.mark.parametrize("make", [drifts, drift_under_noise, coarse_sensors, weather_by_the_hour])
def test_a_log_with_no_clock_is_tested_on_its_last_rows(dataset, make):
    kinds = [dataset(make(np.random.default_rng(seed))).split.kind for seed in SEEDS]
    assert kinds == ["tail"] * len(SEEDS)


@pytest.mark.parametrize(
    "make",
    [
        grid,
        repeated_sweep,
        cooling_calibration,
        sorted_by_input,
        sorted_by_a_label,
        adjacent_copies,
    ],
)
def test_a_table_in_another_order_is_split_at_random(dataset, make):
    kinds = [dataset(make(np.random.default_rng(seed))).split.kind for seed in SEEDS]
    assert kinds == ["rows"] * len(SEEDS)


@pytest.mark.parametrize(
    ("source", "kind"),
    [
        ("robot.csv", "tail"),
        ("airfoil_self_noise.dat", "rows"),
        ("concrete.csv", "rows"),
        ("sonar.csv", "rows"),
        ("winequality-white.csv", "rows"),
    ],
)
def test_public_logs_and_tables_are_told_apart(public_data, source, kind):
    assert load_data(DataSettings((str(public_data / "tables" / source),)), 0).split.kind == kind


def test_mushrooms_are_no_log_even_with_their_labels_as_numbers(public_data, cli):
    cli("normalize", public_data / "mushrooms", "--target", "class", "--out", "numbers.tsv")
    assert load_data(DataSettings(("numbers.tsv",)), 0).split.kind == "rows"


def save_pieces(write, streams, pieces):
    """`streams` are [channel, row] by name. Piece 10 sorts before piece 2."""
    for name, stream in streams.items():
        for number, piece in enumerate(np.split(stream.T.round(2), pieces), 1):
            rows = "".join(",".join(map(str, row)) + "\n" for row in piece)
            write("x,y,z\n" + rows, f"cut/{name.format(number)}.csv")


def held_files(prepared):
    table = prepared.table
    return {table.files[index].stem for index in table.recordings[prepared.test.source_rows]}


@pytest.mark.parametrize("seed", SEEDS)
def test_files_cut_from_one_sitting_are_tested_on_the_last_of_them(write, seed):
    random = np.random.default_rng(seed)
    save_pieces(write, {"tea_{}": walks(random, 3), "air_{}": walks(random, 3)}, 12)
    prepared = load_data(DataSettings(("cut",)), seed)
    assert held_files(prepared) == {"tea_11", "tea_12", "air_11", "air_12"}
    assert (prepared.split.kind, prepared.test.rows) == ("tail", 100)
    assert load_data(DataSettings(("cut",), split="files"), seed).split.kind == "files"


@pytest.mark.parametrize("seed", SEEDS)
def test_takes_that_start_and_end_at_rest_are_not_one_sitting(write, seed):
    random = np.random.default_rng(seed)
    wave = np.tile(np.sin(np.linspace(0, 2 * np.pi, 25)), (3, 12))
    streams = {"up_{}": wave, "down_{}": -wave}
    save_pieces(write, {n: 9 * it + random.normal(size=it.shape) for n, it in streams.items()}, 12)
    assert load_data(DataSettings(("cut",)), seed).split.kind == "files"


def test_the_split_setting_overrules(dataset):
    random = np.random.default_rng(0)
    assert dataset(drifts(random), split="rows").split.kind == "rows"
    table = dataset(named(*random.normal(size=(3, 100))), split="tail", holdback=30)
    assert table.test.source_rows.tolist() == list(range(70, 100))
    assert table.validation(0).split.kind == "tail"
    with pytest.raises(PerceptuiError, match="one take"):
        dataset(drifts(random), split="files")
