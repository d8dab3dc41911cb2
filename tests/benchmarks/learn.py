"""The board that learns by itself, on the simulated Uno."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from perceptui import core
from tests.benchmarks.harness import Row
from tests.conftest import DATA
from tests.core.device.learners import cycles_a_step, learner_config, learner_on, spare_on_uno

PORT = "sim://uno?fast"
LIGHTS = ("red", "amber", "green")
SEEDS, FRESH_READINGS = 20, 50
DRAWS, ROWS_TAUGHT = 10, 10
LARGEST = ("analog:A0,A1,A2,A3,A4", "tcs34725", "mpu6050", "custom:a,b,c,d,e,f,g,h")


def run():
    yield from traffic_light(noise=2, has_targets=True)
    yield from traffic_light(noise=8, has_targets=False)
    iris = pd.read_csv(DATA / "tables" / "iris.data", names=[*"abcd", "label"])
    files = sorted((DATA / "colour-sensor" / "tcs3200").glob("*.csv"))
    cards = (pd.read_csv(file).drop(columns="Timestamp").assign(label=file.stem) for file in files)
    yield few_rows("iris", iris)
    yield few_rows("tcs3200", pd.concat(cards, ignore_index=True))
    with tempfile.TemporaryDirectory() as scratch:
        for sensor in LARGEST:
            flash, ram, lesson = spare_on_uno(Path(scratch, sensor.partition(":")[0]), sensor)
            yield Row(
                f"Six full classes, `{sensor}`: left over, and the longest `learn`",
                f"{flash:,} bytes of flash, {ram} of RAM; {lesson.microseconds / 1e6:.1f} s",
                "",
                "≥ 8,192 and 500",
                flash >= 8_192 and ram >= 500,
            )


def traffic_light(noise, has_targets):
    trials = [light_trial(seed, noise) for seed in range(SEEDS)]
    seconds, cycles, before, after, refused = np.array(trials).T
    rows = [
        (
            "Red, amber and green from nothing: the slowest `learn` and the worst score",
            f"{seconds.max():.2f} s; {before.min():.1%}",
            "< 1 s; ≥ 97%",
            seconds.max() < 1 and before.min() >= 0.97,
        ),
        (
            "Blue taught later: the most that the three lose",
            f"{100 * (before - after).max():.1f} points",
            "≤ 2",
            (before - after).max() <= 0.02,
        ),
        ("Five cards that it was not taught", f"{refused.mean():.1%} unknown", "", None),
    ]
    if has_targets:
        ours = f"{cycles.mean():,.0f} cycles, and at worst {cycles.max():,.0f}"
        yield Row("A step on 3-6-4", ours, "", "≤ 10,000", cycles.max() <= 10_000)
    for work, ours, target, met in rows:
        yield Row(
            f"{work}, noise ±{noise}", ours, "", *((target, met) if has_targets else ("", None))
        )


def light_trial(seed, noise):
    with learner_on(PORT, learner_config(), seed=seed) as talk:
        sensor, teacher = talk.rig.sensor, talk.teacher

        def teach(cards):
            for card in cards:
                sensor.show(card, noise=noise)
                talk.wait_for("R:"), talk.wait_for("R:")  # the sensor's measurement takes a while
                teacher.teach(card)
            return teacher.learn()

        def fresh(card):
            sensor.show(card)
            return [sensor.read(0).values for _ in range(FRESH_READINGS)]

        def share(rows, expected):
            with talk.client.paused(teacher.identity):
                return np.mean(np.equal([talk.client.infer(row).index for row in rows], expected))

        first = teach(LIGHTS)
        rows = [row for card in LIGHTS for row in fresh(card)]
        others = [row for card in sensor.scenes if card not in LIGHTS for row in fresh(card)[:10]]
        truth = np.repeat(range(len(LIGHTS)), FRESH_READINGS)
        before, refused = share(rows, truth), share(others, -1)
        second = teach(["blue"])
        assert share(fresh("blue"), len(LIGHTS)) > 0.9
        cycles = max(cycles_a_step(first), cycles_a_step(second))
        return first.microseconds / 1e6, cycles, before, share(rows, truth), refused


def few_rows(name, table):
    """The board learns on the simulator. Its network is read back, and the twin scores it."""
    labels, keys = sorted({*table.label}), [*table.columns.drop("label")]
    ours, theirs, seconds = [], [], []
    with learner_on(PORT, learner_config(f"custom:{','.join(keys)}", labels)) as talk:
        for seed in range(DRAWS):
            taught = table.groupby("label").sample(ROWS_TAUGHT, random_state=seed)
            rest = table.drop(taught.index)
            raw = rest[keys].to_numpy(np.float32)
            talk.teacher.forget()
            for *values, label in taught.itertuples(index=False):
                talk.teacher.teach(label, values)
            seconds.append(talk.teacher.learn().microseconds / 1e6)
            answers, _ = talk.teacher.network().answers(raw)
            ours.append(np.mean(answers == rest.label.map(labels.index)))

            shuffled = taught.sample(frac=1, random_state=seed)
            model = core.train(shuffled, target="label")
            _, answers, familiar = model.predict(raw)
            named = np.array(model.encoder.labels)[answers[:, 0].astype(int)]
            theirs.append(np.mean(familiar & (named == rest.label)))
    gaps = 100 * (np.array(theirs) - ours)
    return Row(
        f"{name}, {ROWS_TAUGHT} rows of each class",
        f"{np.mean(ours):.1%}, in up to {max(seconds):.1f} s",
        f"`train` {np.mean(theirs):.1%}; our worst draw {-gaps.max():+.1f} points",
        "Within 5 points",
        gaps.mean() <= 5,
    )
