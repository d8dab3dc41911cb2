"""A typical reading or movement of each of the user's classes, for a pretend sensor to show."""

import csv
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from perceptui.core.data.cells import label_key
from perceptui.core.data.motion.window import MIN_LENGTH
from perceptui.core.data.names import loose, tidy
from perceptui.core.device.capture import LABEL_COLUMN
from perceptui.core.device.emulated.pretend.acting import of_takes, resting_pose
from perceptui.core.device.emulated.pretend.sensor import Typical, Values
from perceptui.core.sensors import Sensor, key_for

if TYPE_CHECKING:
    from perceptui.core.data.dataset import Dataset
    from perceptui.core.data.part import Part

_MOST_ROWS = 5_000
_MOST_TAKES = 500
_ROWS_OF_A_TAKE = 20
_NUMBERS_SHOWN = 5
_TAKES_OF_A_CLASS = 20
_LONGEST_RUN = 10  # windows
_REST = "rest"


def named_columns(sensor: Sensor, names: Sequence[str]) -> list[str | None]:
    """For each of the sensor's channels, the column that has its key, its alias or its pin."""
    plain = {loose(key_for(name)): name for name in reversed(names)}
    return [
        next((plain[loose(it)] for it in (key, alias, pin) if it and loose(it) in plain), None)
        for key, alias, pin in ((it.key, it.alias, it.pin) for it in sensor.channels)
    ]


def typical_of_rows(sensor: Sensor, part: "Part") -> Typical:
    """By class; for an answer that is a number, a few rows from its least to its most."""
    some = np.unique(np.linspace(0, part.rows - 1, min(part.rows, _MOST_ROWS)).astype(int))
    names = named_columns(sensor, part.table.number_columns())
    if all(names):
        columns = (part.table.columns[name].numbers for name in names if name)
        rows = np.column_stack([numbers[part.source_rows[some]] for numbers in columns])
    elif len(part.encoder.inputs) == len(sensor.keys):
        rows = part.raw[some].astype(float)
    else:
        return Typical({})
    answers, labels = part.answers[some, 0], part.encoder.labels
    whole = np.isfinite(rows).all(axis=1)
    rows, answers = rows[whole], answers[whole]
    if labels:
        groups = {label: rows[answers == at] for at, label in enumerate(labels)}
        return _of_classes({label: group for label, group in groups.items() if len(group)})
    order = np.argsort(answers)
    picks = order[np.linspace(0, len(order) - 1, min(len(order), _NUMBERS_SHOWN)).astype(int)]
    return Typical({f"{answers[at]:.4g}": tuple(rows[at].tolist()) for at in picks})


def typical_of_windows(sensor: Sensor, dataset: "Dataset") -> Typical:
    """Some takes of each class to act out, and for gestures a rest. Other channels stay at 0."""
    windowing, window, labels = dataset.pool.windowing, dataset.window, dataset.encoder.labels
    assert windowing and window
    names, channels = named_columns(sensor, windowing.channels), list(windowing.channels)
    places = [names.index(name) for name in channels if name in names]
    if len(places) < len(channels):
        if len(channels) != len(sensor.keys):
            return Typical({})
        places = list(range(len(channels)))
    samples = windowing.samples(dataset.table, dataset.pool.rows)
    cells = dataset.table.columns[dataset.encoder.targets[0].name]
    spelling, is_gesture = {label_key(label): label for label in labels}, bool(window.trigger)
    groups: defaultdict[str, list[np.ndarray]] = defaultdict(list)
    for span, text in zip(samples.spans(), cells.texts(samples.rows[samples.firsts]), strict=True):
        readings = samples.readings[span][: _LONGEST_RUN * window.length]
        readings = readings[np.isfinite(readings).all(axis=1)]
        label = spelling.get(label_key(text), text)
        is_wanted = len(groups.get(label, ())) < _TAKES_OF_A_CLASS
        is_wanted &= bool(labels) or label in groups or len(groups) < _NUMBERS_SHOWN
        if is_wanted and len(readings) >= (MIN_LENGTH if is_gesture else window.length):
            groups[label].append(take := np.zeros((len(readings), len(sensor.keys))))
            take[:, places] = readings
    if not groups:
        return Typical({})
    takes = [take for group in groups.values() for take in group]
    if is_gesture and _REST not in groups:
        groups[_REST] = [np.median([resting_pose(take)[None] for take in takes], axis=0)]
    steps = np.quantile([np.abs(np.diff(take, axis=0)).mean(axis=0) for take in takes], 0.1, axis=0)
    rate = window.rate or sensor.rate
    return Typical(
        {label: tuple(group[0][0].tolist()) for label, group in groups.items()},
        tuple((steps / (20 if is_gesture else 1)).tolist()),  # a rest is far from any gesture
        {label: of_takes(group, rate, is_gesture) for label, group in groups.items()},
    )


def typical_of_takes(sensor: Sensor, folder: Path) -> Typical:
    """From the first rows of the takes in a folder. Any other file there is passed over."""
    groups: defaultdict[str, list[list[float]]] = defaultdict(list)
    for path in sorted(filter(Path.is_file, islice(folder.glob("*.csv"), _MOST_TAKES))):
        with suppress(OSError, ValueError, LookupError, csv.Error), path.open("rb") as file:
            lines = file.read(1 << 16).decode().splitlines()[: 1 + _ROWS_OF_A_TAKE]
            for row in csv.DictReader(lines, restval=""):
                values = [float(row[key]) for key in sensor.keys]
                if np.isfinite(values).all() and (label := tidy(row[LABEL_COLUMN])):
                    groups[label].append(values)
    return _of_classes({label: np.array(rows) for label, rows in groups.items()})


def _of_classes(groups: dict[str, np.ndarray]) -> Typical:
    deviations = np.median([rows.std(axis=0) for rows in groups.values()] or [[]], axis=0)
    scenes = {label: _typical(rows) for label, rows in groups.items()}
    return Typical(scenes, tuple(deviations.tolist()))


def _typical(rows: np.ndarray) -> Values:
    """The mean of the rows that only noise parts from the most central one.

    That of all may lie between two kinds of one class. One row has noise, which the sensor adds.
    """
    spread = rows.std(axis=0)
    distances = np.abs(rows - np.median(rows, axis=0)) / np.where(spread > 0, spread, 1)
    offsets = np.abs(rows - rows[distances.sum(axis=1).argmin()])
    near = (offsets <= 10 * np.quantile(offsets, 0.35, axis=0)).all(axis=1)
    return tuple(rows[near].mean(axis=0).tolist())
