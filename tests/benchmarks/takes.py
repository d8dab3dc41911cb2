"""How often a planted mislabel is marked and how often a good take is; and edits of many takes.

Each trial gives one take the label of another. Good takes are counted in those trials, and in one
more for each set with nothing planted.
"""

import tempfile
import time
from collections import Counter
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd

from perceptui.core.actions.take_edits import delete_take, relabelled
from perceptui.core.data.dataset import prepare
from perceptui.core.data.reading.files import Parsed
from perceptui.core.data.take_list import list_takes
from perceptui.core.formats.sources import open_sources, read_data
from perceptui.core.model.config import with_settings
from perceptui.core.net.trainer import warm_up
from perceptui.core.training.review import review
from tests.benchmarks.harness import Row
from tests.conftest import DATA
from tests.core.training.sensors import Sensor
from tests.takes import record

COLOUR = DATA / "colour-sensor"


def trials(source, count, seed=1, **settings):
    config = with_settings(open_sources([source]).config, settings)
    table, random, tally = read_data(config.data), np.random.default_rng(seed), Counter()
    clean = prepare(table, config.data, 0)
    takes = list_takes(clean)
    for trial in range(count + 1):
        victim = takes[random.integers(len(takes))] if trial else None
        planted = config
        if victim:
            label = random.choice(sorted({it.label for it in takes} - {victim.label}))
            planted = relabelled(config, clean, {victim: str(label)})
        dataset = prepare(table, planted.data, 0)
        for take, verdict in zip(takes, review(planted, dataset, list_takes(dataset)), strict=True):
            tally[take is victim, bool(verdict and verdict.suspect)] += 1
    return tally


def row(name, tally):
    planted, good = (tally[kind, True] + tally[kind, False] for kind in (True, False))
    marked = f"{tally[True, True] / planted:.0%} of {planted} planted"
    marked += f", {tally[False, True] / good:.1%} of {good:,} good"
    return Row(f"Takes marked: {name}", marked, "", "", None)


def in_takes(frames, folder, count):
    """Each class's rows, cut in order."""
    Path(folder).mkdir()
    for label, frame in frames:
        for take, rows in enumerate(np.array_split(np.arange(len(frame)), count(len(frame))), 1):
            frame.iloc[rows].to_csv(f"{folder}/{label}_{take}.csv", index=False)
    return folder


def generated_sensor(seed):
    """Some of these have classes that overlap, or drift further than they lie apart."""
    sensor = Sensor(seed)
    sensor.layout, sensor.rows = "takes", max(sensor.rows, 600)
    return trials(sensor.record(), 2, seed)


def generated_calibration(seed):
    random = np.random.default_rng(seed)
    values = np.sort(random.choice(np.arange(0, 101, 10), random.integers(4, 9), replace=False))
    bend, drift = random.choice([80, 300, 3000]), random.choice([1, 3, 8])
    Path("takes").mkdir()
    for take, value in enumerate(values.repeat(random.integers(2, 4))):
        level = 50 + 8 * value * (bend + 100) / (bend + value) + random.normal(0, drift)
        frame = pd.DataFrame({"A0": random.normal(level, 3, 60).round(), "label": value})
        frame.to_csv(f"takes/{take}.csv", index=False)
    return trials("takes", 2, seed, **{"data.columns.label.kind": "number"})


def in_new_folder(work, *arguments):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        return work(*arguments)


def public_sets():
    files = sorted((COLOUR / "tcs3200").glob("*.csv"))
    cut = in_takes([(it.stem, pd.read_csv(it).iloc[:, 1:]) for it in files], "cut", lambda _: 4)
    photos = pd.read_csv(COLOUR / "traffic-light-photos.csv").drop(columns=["image", "split"])
    by_class = photos.groupby("label")
    return [
        row("LDR recordings", trials(COLOUR / "ldr-recordings", 60)),
        row("TCS3200, each file cut in four", trials(cut, 40)),
        row("photos, in tens", trials(in_takes(by_class, "photos", lambda rows: rows // 10), 20)),
        row("micro:bit gestures", trials(DATA / "motion" / "microbit-wand", 20)),
        row("Nano gestures", trials(DATA / "motion" / "nano-gestures", 20)),
        row("magic wand", trials(DATA / "motion" / "magic-wand", 20)),
    ]


def many_takes():
    config, parsed, times = open_sources([record(takes=1000)]).config, Parsed(), []

    def timed(work):
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
        return result

    table = read_data(config.data, parsed=parsed)
    dataset = prepare(table, config.data, 0)
    takes = timed(lambda: list_takes(dataset))
    timed(lambda: review(config, dataset, takes))
    timed(lambda: prepare(table, relabelled(config, dataset, {takes[0]: "red"}).data, 0))
    timed(lambda: delete_take(config, dataset, takes[0], parsed=parsed))
    figures = ", ".join(f"{seconds:.2f} s" for seconds in times)
    return Row("3,000 takes: list, judge, relabel, delete", figures, "", "", None)


def run():
    warm_up()
    yield from in_new_folder(public_sets)
    for name, generate in (("sensors", generated_sensor), ("calibrations", generated_calibration)):
        tallies = (in_new_folder(generate, seed) for seed in range(40))
        yield row(f"generated {name}", sum(tallies, Counter()))
    yield in_new_folder(many_takes)
