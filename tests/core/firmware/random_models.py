"""Seeded models of every kind that a model file can describe, and rows to try them on."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from msgspec import structs

from perceptui.core.data.encoder import BLANK, Encoder, LabelColumn, NumberColumn
from perceptui.core.model.familiarity import fit_familiarity
from perceptui.core.model.model import Model
from perceptui.core.model.profile import HeldRows
from perceptui.core.net.network import Network

ACTIVATIONS = ["relu", "sigmoid", "tanh", "linear"]
OUTPUTS = ["softmax", "sigmoid", "linear", "tanh", "relu"]
PRECISIONS = ["int16", "int8", "float"]
EXTREMES = np.array(
    [np.nan, np.inf, 0, 1e-45, 1e-38, 0.5, 1, 255, 32767, 32768, 65535, 2**24, 2**31, 3.4e38], "f"
)


def number(name, low=0.0, high=1.0, **fields):
    middle, width = (low + high) / 2, high - low
    plain = {"scaling": "z-score", "center": middle, "scale": width / 4, "fill": middle}
    return NumberColumn(name, low=low, high=high, **plain | fields)


def labels(name, count, encoding="one-hot"):
    return LabelColumn(name, tuple(f"{name}{index}" for index in range(count)), encoding)


def make_model(inputs, targets, hidden=(), activation="relu", output="softmax", size=1.0, seed=0):
    """Random weights, `size` times as large as training tends to leave them."""
    random = np.random.default_rng(seed)
    encoder = Encoder(tuple(inputs), tuple(targets))
    widths = (encoder.input_width, *hidden, encoder.output_width)
    weights = [random.normal(0, 1.5 * size / a**0.5, (b, a)) for a, b in pairwise(widths)]
    biases = [random.normal(0, size / 2, width) for width in widths[1:]]
    network = Network(*(tuple(map(np.float32, p)) for p in (weights, biases)), activation, output)
    sample = ordinary_rows(encoder, 200, random)
    classes = random.integers(len(encoder.labels), size=200) if encoder.labels else None
    return Model(encoder, network, fit_familiarity(encoder, sample, classes), HeldRows(sample))


def random_model(seed, wild=False):
    """Seeds 0 to 19 give every pair of activations. A wild model has absurd ranges and weights."""
    random = np.random.default_rng(seed)
    output = OUTPUTS[seed % 5]
    inputs = [_column(f"in{index}", random, wild) for index in range(random.integers(1, 13))]
    targets = [labels("class", random.integers(2, 7))]
    if output != "softmax":
        targets = [_column(f"out{index}", random, wild) for index in range(random.integers(1, 4))]
    hidden = random.integers(1, 24, random.choice([0, 1, 1, 2, 2, 3])).tolist()
    size = 10 ** random.uniform(-3, 4) if wild else 1.0
    return make_model(inputs, targets, hidden, ACTIVATIONS[seed % 4], output, size, seed)


def ramped(model, seed=0, size=1.0):
    """A model of the same kind, with ramps of uneven widths for most of its numbers."""
    random, inputs, network = np.random.default_rng(seed), [], model.network
    for column in model.encoder.inputs:
        if isinstance(column, NumberColumn) and random.random() < 0.8:
            if column.scaling == "log" and len(inputs) % 2 == seed % 2:
                width = column.high - column.low
                signed = {"low": -width / 3, "high": width, "fill": 0.0, "log_shift": width / 20}
                column = structs.replace(column, signed_log=True, center=0.0, **signed)
            places = np.cumsum(10 ** random.uniform(-2, 0, random.choice([4, 6, 10, 10, 18])))
            knots = column.low + places[:-1] / places[-1] * (column.high - column.low)
            column = structs.replace(column, knots=tuple(knots.tolist()))
        inputs.append(column)
    layers = network.widths[1:-1], network.activation, network.output
    return make_model(inputs, model.encoder.targets, *layers, size, seed)


def random_detector(seed, wild=False):
    """Its first column has a long tail, and so a logarithmic axis."""
    random = np.random.default_rng(seed)
    inputs = [_column(f"in{index}", random, wild) for index in range(random.integers(1, 12))]
    target = labels("state", 1, "spread")
    model = make_model([number("tailed", 0, 50), *inputs], [target], output="sigmoid", seed=seed)
    rows = model.example_rows
    rows[:, 0] = np.where(random.random(len(rows)) < 0.1, np.nan, random.lognormal(size=len(rows)))
    return replace(model, familiarity=fit_familiarity(model.encoder, rows, np.zeros(len(rows))))


def usual_model(seed):
    """One of the kinds and sizes that people train."""
    random = np.random.default_rng(seed)
    output = OUTPUTS[random.choice([0, 0, 1, 1, 2, 3])]
    count, flagged = int(2 ** random.uniform(1, 5.5)), seed % 7 == 0
    inputs = [number(f"x{index}", 0, 255, flag_missing=flagged) for index in range(count)]
    inputs += [labels(f"kind{index}", 5) for index in range(random.choice([0, 0, 0, 2, 12]))]
    target = labels("class", 2, "spread") if output == "sigmoid" else number("y", 0, 50)
    if output == "softmax" or random.random() < 0.3:
        target = labels("class", random.integers(3, 11))
    hidden = (2 ** random.uniform(2, 5.4, random.choice([0, 1, 1, 1, 2, 2]))).astype(int).tolist()
    activation = ACTIVATIONS[random.choice([0, 0, 1, 2])]
    return make_model(inputs, [target], hidden, activation, output, 2.0, seed)


def usual_detector(seed):
    inputs = usual_model(seed).encoder.inputs
    return make_model(inputs, [labels("state", 1, "spread")], output="sigmoid", seed=seed)


def ordinary_rows(encoder, count, random):
    columns = [
        random.uniform(column.low, column.high, count)
        if isinstance(column, NumberColumn)
        else random.integers(len(column.labels), size=count)
        for column in encoder.inputs
    ]
    return np.column_stack(columns).astype(np.float32)


def extreme_rows(model, count, seed):
    """Ordinary rows with more and more of their values replaced by awkward ones."""
    random = np.random.default_rng(seed)
    rows = ordinary_rows(model.encoder, count, random)
    edges = dict(zip(model.familiarity.watched, model.familiarity.bounds(), strict=True))
    for position, column in enumerate(model.encoder.inputs):
        if isinstance(column, NumberColumn):
            own = [column.low, column.high, -column.log_shift, *column.missing_codes, *column.knots]
            own += edges[position].ravel().tolist()
        else:
            own = [len(column.labels), len(column.labels) - 1]
        own = np.array(own, np.float32)
        noise = random.integers(2**32, size=8, dtype=np.uint32).view(np.float32)
        near = [np.nextafter(own, np.float32(way)) for way in (-np.inf, np.inf)]
        awkward = np.concatenate([EXTREMES, -EXTREMES, noise[~np.isnan(noise)], own, own, *near])
        replaced = random.random(count) < np.linspace(0, 1, count) ** 2
        rows[replaced, position] = random.choice(awkward, replaced.sum())
    return rows


def _column(name, random, wild):
    kind = random.choice(["number", "number", "log", "one-hot", "spread"])
    if kind in ("one-hot", "spread"):
        column = labels(name, random.integers(1, 9), str(kind))
        blank = (BLANK,) if random.random() < 0.3 else ()
        return LabelColumn(name, column.labels + blank, column.encoding)
    width = 10 ** (random.uniform(-20, 20) if wild else random.uniform(-2, 4))
    low = width * (random.normal() * 10 ** random.uniform(0, 6 if wild else 1))
    fields = {"flag_missing": random.random() < 0.3}
    if random.random() < 0.3:
        fields["missing_codes"] = (-200.0, 65535.0)
        fields["flag_codes"] = random.random() < 0.7
    if kind == "log":
        fields |= {"scaling": "log", "log_shift": width / 20 - low}
        fields |= {"center": float(np.log(width / 4)), "scale": 1.0}
    return number(name, low, low + width, **fields)
