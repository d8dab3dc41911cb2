"""The network of a board that learns by itself, made into a model like one that was trained here.

The model keeps the board's normalization, its limits and its boxes. So it answers unknown exactly
where the board does, and differs in its label only where rounding decides between two classes.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np
from msgspec.structs import replace

from perceptui.core.data.encoder import Encoder, LabelColumn, NumberColumn
from perceptui.core.data.settings import ColumnSettings, DataSettings
from perceptui.core.firmware.quantize import with_measurements
from perceptui.core.firmware.twin.learning import MOST_INPUT, SIGNAL_ONE, WEIGHT_ONE, Learned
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
    inputs = []
    for key, center, gain in zip(keys, learned.center.tolist(), learned.gain.tolist(), strict=True):
        scale = SIGNAL_ONE / gain
        low, high = center - MOST_INPUT * scale, center + MOST_INPUT * scale
        inputs.append(NumberColumn(key, "robust", center, scale, low, high, fill=center))
    encoder = Encoder(tuple(inputs), (LabelColumn(target, labels, "one-hot"),), tuple(columns))

    # The board's softmax is in base 2, and 2 ** x is e ** (x * ln 2).
    layers = [learned.hidden / WEIGHT_ONE, learned.output[taught] / WEIGHT_ONE * math.log(2)]
    if encoder.detects:  # the box is all there is to one class, so the network is a constant
        layers = [np.zeros((1, len(keys) + 1))]
    network = Network(
        tuple(layer[:, :-1].astype(np.float32) for layer in layers),
        tuple(layer[:, -1].astype(np.float32) for layer in layers),
        "relu",
        "softmax" if labels[1:] else "sigmoid",
    )
    every = tuple(range(len(keys)))
    limits = zip(learned.low[taught].tolist(), learned.high[taught].tolist(), strict=True)
    boxes = tuple(Box(tuple(low), tuple(high)) for low, high in limits)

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
        Familiarity(every, boxes, complete=every),
        profile_of(encoder, network, rows),
        config,
        notes=(NO_SCORE,),
        origin=origin_of(learned.hash),
    )
    return with_measurements(model, rows)


def rows_around_boxes(model: Model, count: int = 1000) -> np.ndarray:
    """Generated raw rows in each class's box, and just outside it, to try a board with."""
    low, high = model.familiarity.bounds().astype(float).T
    boxes, reach = np.arange(count) % len(low), 0.2 / max(low.shape[1], 1)
    places = np.random.RandomState(0).uniform(-reach, 1 + reach, (count, low.shape[1]))
    return (low[boxes] + places * (high - low)[boxes]).astype(np.float32)
