"""The settings that we choose when the user does not, and a network's starting weights."""

from collections.abc import Sequence
from itertools import pairwise
from math import ceil, sqrt

import numpy as np

from perceptui.core.data.encoder import Encoder, NumberColumn, is_one_hot
from perceptui.core.errors import PerceptuiError
from perceptui.core.net.network import Network
from perceptui.core.net.settings import (
    MAX_COUNT,
    Architecture,
    Hyperparameters,
    Loss,
    NetworkSettings,
    Optimizer,
    OutputActivation,
    TrainingSettings,
)

MAX_PARAMETERS = 10_000_000
MAX_UNITS = 131_072
MAX_STARTING_WEIGHT = 1e4

_DECAY_CHOICES = (0.03, 0.0, 0.3, 3.0)  # no one decay suits every regression
_WORTH_A_TRIAL = 20  # times the usual decay
_RATES = {"adamw": 0.01, "momentum": 0.02, "sgd": 0.1}
_BATCH_SIZE = 32
_EPOCHS, _FEWEST_EPOCHS = 50, 4
_FEWEST_STEPS, _AMPLE_STEPS = 2_000, 10_000
_FEWEST_LARGE_STEPS = 500
# A regression gains from more steps, while steps × parameters leaves time for the score's turns.
_CURVE_STEPS, _MOST_CURVE_WORK = 20_000, 9e7
# A tiny network has no spare units to learn with, so it takes more and longer steps.
_TINY, _LARGE = 300, 200_000  # parameters


def resolve(
    network: NetworkSettings,
    training: TrainingSettings,
    encoder: Encoder,
    rows: int,
    memory: float = 1,
    calibration: bool = False,
    windowed: bool = False,
) -> tuple[Architecture, list[Hyperparameters]]:
    """Fill in every open choice. Where only a trial can decide the decay, give the usual first.

    `memory` is how many consecutive rows of a log tell as much as one independent row. A
    `calibration` has only a few values of its number, however many its rows.
    """
    if rows < 1:
        raise PerceptuiError("There are no rows to train on. Hold back fewer, or add data.")
    squared = training.loss == "squared" or training.rule == "classic"
    output = network.output or _output(encoder, squared)
    loss: Loss = "cross-entropy" if output in ("sigmoid", "softmax") and not squared else "squared"
    loss = training.loss or loss
    check_output(output, loss, encoder.output_width)
    _check_reach(output, encoder)
    if network.hidden is not None:
        hidden = network.hidden
    elif network.weights:
        hidden = tuple(len(layer) for layer in network.weights[:-1])
    else:
        hidden = _hidden(encoder, rows, calibration)
    widths = (encoder.input_width, *hidden, encoder.output_width)
    check_size(widths)

    batch_size = min(training.batch_size or _BATCH_SIZE, rows)
    size = parameter_count(widths)
    learning_rate = training.learning_rate or _learning_rate(training.optimizer, size)
    decays: Sequence[float] = _DECAY_CHOICES
    if training.weight_decay is not None:
        decays = [training.weight_decay]
    elif training.optimizer != "adamw":
        decays = [0.0]
    elif calibration:  # a trial would have too few values to go by
        decays = _DECAY_CHOICES[:1]
    elif encoder.classifies:
        # A slow log holds far less than its rows suggest, and a network may fit its drift.
        usual, wary = (_decay(count, size, learning_rate) for count in (rows, rows / memory))
        decays = [usual, wary] if wary > _WORTH_A_TRIAL * usual else [usual]
    # Only a trial of decays makes it safe to fit a curve closely.
    closely = not (encoder.classifies or calibration or windowed)
    steps = training.iterations or _steps(training.epochs, rows, batch_size, size, closely)
    one_label = encoder.classifies and len(encoder.targets) == 1
    architecture = Architecture(widths, network.activation or "relu", output, network.learn_biases)
    return architecture, [
        Hyperparameters(
            loss=loss,
            optimizer=training.optimizer,
            rule=training.rule,
            learning_rate=learning_rate,
            schedule=training.schedule,
            momentum=training.momentum,
            weight_decay=decay,
            batch_size=batch_size,
            iterations=steps,
            target_error=training.target_error or 0.0,
            target_margin=training.target_margin if encoder.classifies else 0.0,
            balance=one_label and training.balance is not False,
        )
        for decay in decays
    ]


def _hidden(encoder: Encoder, rows: int, calibration: bool) -> tuple[int, ...]:
    if len(encoder.inputs) > 48 or encoder.output_width > 20:
        return (128,)
    if encoder.classifies or calibration:
        if encoder.input_width <= 6 and encoder.output_width <= 8 and rows <= 10_000:
            return (16,)  # a sensor's problem: at most 500 bytes, which `push` can send to an Uno
        if rows < 1_000:
            return (32,)
    return (32, 32)


def _output(encoder: Encoder, squared: bool) -> OutputActivation:
    if not encoder.classifies:
        return "linear"
    one_of_many = len(encoder.targets) == 1 and is_one_hot(encoder.targets[0])
    return "softmax" if one_of_many and encoder.output_width > 1 and not squared else "sigmoid"


def _learning_rate(optimizer: Optimizer, size: int) -> float:
    if optimizer == "adamw" and not _TINY < size < _LARGE:
        return 0.03 if size <= _TINY else 0.003
    return _RATES[optimizer]


def _steps(epochs: int | None, rows: int, batch_size: int, size: int, closely: bool) -> int:
    if epochs:
        return min(ceil(epochs * rows / batch_size), MAX_COUNT)
    epoch = rows / _BATCH_SIZE
    fewest = max(_AMPLE_STEPS if size <= _TINY else _FEWEST_STEPS, _FEWEST_EPOCHS * epoch)
    if closely:
        fewest = max(fewest, min(_CURVE_STEPS, _MOST_CURVE_WORK / size))
    steps = ceil(max(min(_EPOCHS * epoch, _AMPLE_STEPS), fewest))
    # Another batch size sees as many rows, as long as that leaves it enough steps.
    return max(steps * min(_BATCH_SIZE, rows) // batch_size, _FEWEST_LARGE_STEPS)


def _decay(rows: float, size: int, learning_rate: float) -> float:
    """More, the more weights there are to each row."""
    decay = min(min(size / 2, 600) / rows, 1.5)
    # Each step shrinks the weights by rate × decay, which a higher rate must not make ruinous.
    decay *= min(_RATES["adamw"] / learning_rate, 1)
    return float(f"{decay:.2g}")


def parameter_count(widths: Sequence[int]) -> int:
    return sum((before + 1) * after for before, after in pairwise(widths))


def check_size(widths: Sequence[int]) -> None:
    if min(widths) < 1:
        raise PerceptuiError("A network needs at least one input, and one neuron in each layer.")
    if (count := parameter_count(widths)) > MAX_PARAMETERS:
        raise PerceptuiError(
            f"A network of {count:,} weights is past the limit of {MAX_PARAMETERS:,}. "
            "Use narrower or fewer hidden layers."
        )
    if (count := sum(widths[1:])) > MAX_UNITS:
        raise PerceptuiError(
            f"A network of {count:,} neurons is past the limit of {MAX_UNITS:,}. "
            "Use narrower or fewer hidden layers."
        )


def check_output(output: OutputActivation, loss: Loss, outputs: int) -> None:
    """Refuse an output layer that cannot learn by this loss."""
    if output == "softmax" and outputs == 1:
        raise PerceptuiError("Softmax over one output always gives 1. Use a sigmoid output.")
    if output == "softmax" and loss == "squared":
        raise PerceptuiError(
            "Softmax outputs learn by cross-entropy. Choose that loss, or sigmoid outputs."
        )
    if loss == "cross-entropy" and output not in ("sigmoid", "softmax"):
        raise PerceptuiError(
            f"Cross-entropy needs probabilities, which {output} outputs do not give. "
            "Choose squared error, or sigmoid outputs."
        )


def _check_reach(output: OutputActivation, encoder: Encoder) -> None:
    """A target that is scaled to both sides of 0, with no bound, needs a linear output."""
    for target in encoder.targets if output != "linear" else ():
        if isinstance(target, NumberColumn) and target.scaling not in ("min-max", "none"):
            raise PerceptuiError(
                f"A {output} output cannot reach every value of {target.name} under "
                f"{target.scaling} normalization. Choose a linear output, or min-max."
            )


def initial_network(architecture: Architecture, network: NetworkSettings, seed: int) -> Network:
    """The starting weights that the settings give, or else seeded random ones."""
    widths = architecture.widths
    random = np.random.default_rng(seed)

    def draw(bounds: tuple[float, float], shape: tuple[int, ...]) -> np.ndarray:
        low, high = _checked(sorted(bounds))
        return random.uniform(low, high, shape).astype(np.float32)

    weights, biases = [], []
    for before, after in pairwise(widths):
        glorot = sqrt(6 / (before + after))
        weights.append(draw(network.weight_range or (-glorot, glorot), (after, before)))
        biases.append(draw(network.bias_range or (0, 0), (after,)))
    return Network(
        _given(network.weights, weights, "weights", widths),
        _given(network.biases, biases, "biases", widths),
        architecture.activation,
        architecture.output,
    )


def _given(
    layers: Sequence[Sequence] | None, drawn: list[np.ndarray], name: str, widths: Sequence[int]
) -> tuple[np.ndarray, ...]:
    if layers is None:
        return tuple(drawn)
    try:
        given = tuple(_checked(layer) for layer in layers)
    except ValueError:  # rows of unequal length
        given = ()
    if [layer.shape for layer in given] != [layer.shape for layer in drawn]:
        raise PerceptuiError(
            f"The starting {name} do not fit a {'-'.join(map(str, widths))} network. "
            "Change the layers to match them, or remove them."
        )
    return given


def _checked(values: Sequence) -> np.ndarray:
    numbers = np.array(values, np.float64)
    if not (np.abs(numbers) <= MAX_STARTING_WEIGHT).all():
        raise PerceptuiError(
            f"Starting weights and biases must be numbers within ±{MAX_STARTING_WEIGHT:,.0f}."
        )
    return numbers.astype(np.float32)
