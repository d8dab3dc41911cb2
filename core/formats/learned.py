"""The network of a board that learns by itself, made into a model like one that was trained here.

The model keeps the board's normalization, its limits and its boxes. So its answer differs from the
board's only where rounding decides between two classes.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import compress

import numpy as np
from msgspec.structs import replace

from perceptui.core.data.encoder import Encoder, LabelColumn, NumberColumn
from perceptui.core.data.settings import ColumnSettings, DataSettings
from perceptui.core.firmware.quantize import with_measurements
from perceptui.core.firmware.twin.learning import MOST_HIDDEN, WEIGHT_ONE, Learned
from perceptui.core.firmware.twin.scaling import MOST_INPUT, SIGNAL_ONE
from perceptui.core.model.config import Config
from perceptui.core.model.familiarity import Box, Familiarity
from perceptui.core.model.model import Model
from perceptui.core.model.profile import profile_of
from perceptui.core.net.network import Network
from perceptui.core.net.settings import NetworkSettings

NO_SCORE = (
    "It has no score: the board learned from all its readings, so none was held back. The guided"
    " test in the Device tab measures the board on new ones."
)
_CAPPED = (
    f"The board's neurons stop at {MOST_HIDDEN}. For each that can get so far, the model has one"
    " more, which takes off the excess."
)


def origin_of(board_hash: str | None) -> str:
    """What a model says of where it came from, which ties it to that network."""
    return f"a board that learned it by itself, as network {board_hash}"


def learned_model(
    learned: Learned,
    columns: Sequence[str],
    readings: Mapping[str, np.ndarray],
    sources: Sequence[str],
    config: Config,
) -> Model:
    """`columns` names the inputs and then the label. `readings` has every class of the board.

    `sources` are the files that hold those readings, and `config` gives the hardware.
    """
    (*keys, target), taught = columns, learned.taught
    labels = tuple(compress(readings, taught))
    inputs = [*_inputs(learned, keys)]
    encoder = Encoder(tuple(inputs), (LabelColumn(target, labels, "one-hot"),), tuple(columns))

    # The board's softmax is in base 2, and 2 ** x is e ** (x * ln 2).
    output = learned.output[taught] / WEIGHT_ONE * math.log(2)
    hidden, output = _with_caps(learned.hidden / WEIGHT_ONE, output)
    layers = [_on_ramps(hidden, inputs), output]
    if encoder.detects:  # the boxes are all there is to one class, so the network is a constant
        layers = [np.zeros((1, encoder.input_width + 1))]
    network = Network(
        tuple(layer[:, :-1].astype(np.float32) for layer in layers),
        tuple(layer[:, -1].astype(np.float32) for layer in layers),
        "relu",
        "softmax" if labels[1:] else "sigmoid",
    )
    every = tuple(range(len(keys)))

    chosen = dict.fromkeys(keys, ColumnSettings("input", "number", missing_codes=()))
    chosen[target] = ColumnSettings("target", "label", encoding="one-hot", labels=labels)
    config = replace(
        config,
        data=DataSettings(
            tuple(sources), targets=(target,), holdback=0, window="none", columns=chosen
        ),
        network=NetworkSettings(network.widths[1:-1], network.activation, network.output),
    )
    rows = np.vstack([*readings.values()])
    model = Model(
        encoder,
        network,
        Familiarity(every, _boxes(learned), complete=every),
        profile_of(encoder, network, rows),
        config,
        notes=(NO_SCORE, *[_CAPPED] * (len(layers[0]) > len(learned.hidden))),
        origin=origin_of(learned.hash),
    )
    return with_measurements(model, rows)


def _inputs(learned: Learned, keys: Sequence[str]) -> Iterator[NumberColumn]:
    scaling = learned.scaling
    parts = keys, scaling.center.tolist(), scaling.gain.tolist(), scaling.knots
    for key, center, gain, own in zip(*parts, strict=True):
        scale, knots = SIGNAL_ONE / gain, tuple(own.tolist())
        low, high = center - MOST_INPUT * scale, center + MOST_INPUT * scale
        if knots:
            low, high = 2 * knots[0] - knots[1], 2 * knots[-1] - knots[-2]
        yield NumberColumn(key, "robust", center, scale, low, high, fill=center, knots=knots)


def _with_caps(hidden: np.ndarray, output: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A ReLU that stops at a cap is a plain one, less another that starts there."""
    tops = MOST_INPUT * np.abs(hidden[:, :-1]).sum(axis=1) + hidden[:, -1]
    capped = np.flatnonzero(tops > MOST_HIDDEN)
    excess = hidden[capped]
    excess[:, -1] -= MOST_HIDDEN
    return np.vstack([hidden, excess]), np.c_[output[:, :-1], -output[:, capped], output[:, -1]]


def _on_ramps(hidden: np.ndarray, inputs: Sequence[NumberColumn]) -> np.ndarray:
    """An input with knots is the sum of its ramps, less half their number."""
    weights, ramps = hidden[:, :-1], np.array([column.ramps for column in inputs])
    return np.c_[weights.repeat(ramps.clip(1), axis=1), hidden[:, -1] - weights @ ramps / 2]


def _boxes(learned: Learned) -> tuple[Box, ...]:
    """Each supports only its own class. Readings that are the same need only one."""
    labels = np.flatnonzero(learned.taught).tolist()
    boxes = (
        Box(tuple(low.tolist()), tuple(high.tolist()), place if labels[1:] else None)
        for place, label in enumerate(labels)
        for low, high in zip(*learned.boxes(label), strict=True)
        if not np.isnan(low[0])
    )
    return tuple(dict.fromkeys(boxes))


def rows_around_boxes(model: Model, count: int = 1000) -> np.ndarray:
    """Generated raw rows in each reading's box, and just outside it, to try a board with."""
    low, high = model.familiarity.bounds().astype(float).T
    boxes, reach = np.arange(count) % len(low), 0.2 / max(low.shape[1], 1)
    places = np.random.RandomState(0).uniform(-reach, 1 + reach, (count, low.shape[1]))
    return (low[boxes] + places * (high - low)[boxes]).astype(np.float32)
