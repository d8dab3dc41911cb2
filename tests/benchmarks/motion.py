"""Motion with default settings: the five public sets beside two baselines, events, and time.

Everyone gets the same whole takes to learn from. Our answers are counted here, from the stream
that a board would see, and not by the code that scores `train`.
"""

import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from perceptui.core.data.dataset import prepare
from perceptui.core.data.motion.stream import windows_in
from perceptui.core.data.reading.files import read_table
from perceptui.core.data.settings import DataSettings
from perceptui.core.data.table import Table
from perceptui.core.model.config import Config
from perceptui.core.training.run import Run
from tests.benchmarks import peer_motion
from tests.benchmarks.harness import PERCEPTUI, Row, time_process
from tests.conftest import DATA
from tests.core.data.motion import generated

RATES = {
    "nano-gestures": 119,
    "magic-wand": 100,
    "microbit-wand": 50,
    "ei-motion": 59,
    "uci-fan": 50,
}
GESTURES = tuple(RATES)[:3]
NO_GESTURE = ("negative", "Not a spell")
SEEDS, FOLDS = (101,), 5  # the defaults were chosen on others
FAN_SEEDS = range(101, 111)  # which speeds are held back moves its score by several points
SILENT = "no event"


class Takes(NamedTuple):
    table: Table
    readings: list[np.ndarray]
    labels: np.ndarray
    rows: list[np.ndarray]


def load(name):
    dataset = prepare(read_table([DATA / "motion" / name]), DataSettings(holdback=0), 0)
    table, windowing = dataset.table, dataset.pool.windowing
    samples = windowing.samples(table, dataset.pool.rows)
    labels = table.columns[dataset.encoder.targets[0].name].texts(samples.rows[samples.firsts])
    spans = samples.spans()
    return Takes(
        table,
        [samples.readings[it] for it in spans],
        np.array(labels, str),
        [samples.rows[it] for it in spans],
    )


def divisions(takes, seeds, taught=None):
    """Flags for the takes to learn from: all but a fold, or just so many of each class."""
    for seed in seeds:
        random, ranks = np.random.default_rng(seed), np.zeros(len(takes.labels), int)
        for label in np.unique(takes.labels):
            ranks[takes.labels == label] = random.permutation(np.sum(takes.labels == label))
        sizes = np.array([np.sum(takes.labels == label) for label in takes.labels])
        for fold in range(FOLDS):
            shifted = (ranks + fold * sizes // FOLDS) % sizes
            yield seed, shifted < taught if taught else ranks % FOLDS != fold


def trained(takes, learned, seed):
    table = takes.table.take(np.concatenate([takes.rows[at] for at in np.flatnonzero(learned)]))
    config = Config(seed=seed, data=DataSettings(holdback=0))
    return Run(config, prepare(table, config.data, seed), points=0).finish().model()


def events(model, readings):
    """The first sample of each window, and its answer."""
    windows = windows_in(model.window, readings)
    prediction = model.predict(windows.raw)
    labels = np.array(model.encoder.labels)[prediction.answers[:, 0].astype(int)]
    return windows.firsts, np.where(prediction.familiar, labels, "unknown")


def our_answers(model, takes, tested):
    """Each is an answer and the truth."""
    for at in np.flatnonzero(tested):
        answers = events(model, takes.readings[at])[1].tolist()
        for answer in (answers[:1] or [SILENT]) if model.window.trigger else answers[::2]:
            yield answer, takes.labels[at]


def is_right(answer, label):
    return answer == label or (answer == SILENT and label in NO_GESTURE)


def peers_right(takes, learned, seed, length):
    """Flags for each baseline: raw windows, as in Arduino's tutorial, and spectral features."""
    sides = []
    for side, step in (learned, length and length // 4), (~learned, length):
        readings = [takes.readings[at] for at in np.flatnonzero(side)]
        size = length or int(np.median(list(map(len, takes.readings))))
        sides.append(peer_motion.windows_of(readings, takes.labels[side], size, step))
    (train, taught), (test, expected) = sides
    methods = (
        (lambda it: it.reshape(len(it), -1), (50, 15)),
        (peer_motion.spectral_features, (20, 10)),
    )
    return [
        peer_motion.fitted(features(train), taught, hidden, seed).predict(features(test))
        == expected
        for features, hidden in methods
    ]


def single_events(model, takes, tested, rate, seed, glide):
    """Whether each held-back gesture of one joined recording gave one event, the right one."""
    random = np.random.default_rng(seed)
    order = random.permutation(np.flatnonzero(tested & ~np.isin(takes.labels, NO_GESTURE)))
    noise = generated.noise_of(takes.readings)
    readings, starts = generated.joined(
        random, [takes.readings[at] for at in order], rate, noise, glide
    )
    firsts, answers = events(model, readings)
    owners = (starts - 0.75 * rate).searchsorted(firsts).clip(1) - 1
    return [
        answers[owners == place].tolist() == [takes.labels[at]] for place, at in enumerate(order)
    ]


def events_at_rest(model, takes, rate, seed):
    random = np.random.default_rng(seed)
    pose = takes.readings[random.integers(len(takes.readings))][-1]
    rest = random.normal(pose, generated.noise_of(takes.readings), (600 * rate, len(pose)))
    return len(windows_in(model.window, rest).firsts)


def measured(name, seeds=SEEDS, taught=None, peers=True, takes=None):
    """Shares in percent, over every fold of every seed."""
    takes, found = takes or load(name), {}
    for seed, learned in divisions(takes, seeds, taught):
        model = trained(takes, learned, seed)
        answers = list(our_answers(model, takes, ~learned))
        new = {"ours": [is_right(*it) for it in answers], "strict": [a == b for a, b in answers]}
        if peers:
            length = None if name in GESTURES else model.window.length
            new["raw"], new["spectral"] = peers_right(takes, learned, seed, length)
        if name in GESTURES and not taught:
            for key, glide in ("glide", True), ("jump", False):
                new[key] = single_events(model, takes, ~learned, RATES[name], seed, glide)
            new["rest"] = [events_at_rest(model, takes, RATES[name], seed)]
        for key, values in new.items():
            found.setdefault(key, []).extend(values)
    return {key: max(it) if key == "rest" else 100 * np.mean(it) for key, it in found.items()}


def in_fifths(takes):
    """Each take as five, which `divisions` cannot tell from takes of their own."""
    rows = [piece for take in takes.rows for piece in np.array_split(take, FOLDS)]
    readings = [piece for take in takes.readings for piece in np.array_split(take, FOLDS)]
    return Takes(takes.table, readings, takes.labels.repeat(FOLDS), rows)


def accuracy_row(work, results, target):
    ours, strict, raw, spectral = (
        np.mean([it[key] for it in results]) for key in ("ours", "strict", "raw", "spectral")
    )
    return Row(
        work,
        f"{ours:.1f}%" + f" ({strict:.1f}% if silence is never right)" * bool(strict < ours),
        f"raw {raw:.1f}%, spectral {spectral:.1f}%",
        f"{target}%" + ", and ahead" * (len(results) > 1),
        ours >= target and (len(results) == 1 or ours > max(raw, spectral)),
    )


def accuracy_rows():
    results = {name: measured(name, FAN_SEEDS if name == "uci-fan" else SEEDS) for name in RATES}
    for name, result in results.items():
        yield accuracy_row(f"{name}: right on held-back takes", [result], 90)
    yield accuracy_row("The mean of the five", list(results.values()), 95)
    known = measured("uci-fan", takes=in_fifths(load("uci-fan")))
    yield accuracy_row("uci-fan, on other fifths of runs that it has learned from", [known], 90)
    few = [measured(name, taught=5) for name in GESTURES]
    yield accuracy_row("The three gesture sets, from five takes a class", few, 88)
    for name in GESTURES:
        glide, jump, rest = (results[name][key] for key in ("glide", "jump", "rest"))
        shares = f"{glide:.1f}% with rests that glide, {jump:.1f}% that jump"
        yield Row(f"{name}: exactly one right event", shares, "", "92%", min(glide, jump) >= 92)
        yield Row(f"{name}: events in ten minutes of rest", f"{rest}", "", "none", rest == 0)


def time_rows(folder):
    peer = [sys.executable, Path(peer_motion.__file__)]
    for name in RATES:
        source = DATA / "motion" / name
        ours = time_process([*PERCEPTUI, "train", source, "--out", "ours.json"], cwd=folder)
        theirs = time_process([*peer, source, "peer.joblib"], cwd=folder)
        ratio = theirs.seconds / ours.seconds
        times = f"{ours.seconds:.2f} s ({ratio:.1f}×)", f"spectral script {theirs.seconds:.2f} s"
        yield Row(f"{name}: a whole `train`", *times, "2×", ratio >= 2)
    kinds = {
        "gestures of 180 samples, 300 and 3,000": [(generated.gesture, n, {}) for n in (100, 1000)],
        "vibration in 3 recordings, 150,000 and 1,500,000 samples": [
            (generated.vibration, 1, {"seconds": seconds}) for seconds in (500, 5000)
        ],
    }
    for number, (work, sizes) in enumerate(kinds.items()):
        sources = [
            generated.write_takes(folder / f"set{number}{size}", make, count, **settings)
            for size, (make, count, settings) in enumerate(sizes)
        ]
        small, large = (time_process([*PERCEPTUI, "train", it], 1, folder) for it in sources)
        growth = np.divide(large, small)
        ours = f"{large.seconds:.1f} s ({growth[0]:.1f}×), "
        ours += f"{large.megabytes:,.0f} MB ({growth[1]:.1f}×)"
        yield Row(
            f"Ten times the samples: generated {work}", ours, "", "12× at most", growth.max() <= 12
        )


def run():
    # Times come first: a child's peak memory counts what its parent held when it started.
    with tempfile.TemporaryDirectory() as folder:
        times = list(time_rows(Path(folder)))
    yield from accuracy_rows()
    yield from times
