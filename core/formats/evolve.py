"""evolve's file formats: its config, a network's state, and its output."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

import msgspec
import numpy as np

from perceptui.core.data.dataset import Part
from perceptui.core.data.encoder import Encoder, LabelColumn, NumberColumn, is_one_hot
from perceptui.core.data.reading.files import read_table
from perceptui.core.errors import PerceptuiError
from perceptui.core.files import spreadsheet_safe
from perceptui.core.formats.evolve_names import input_names, output_names
from perceptui.core.model.config import COLUMNS, Config, with_settings
from perceptui.core.model.familiarity import Box, Familiarity
from perceptui.core.model.model import Model
from perceptui.core.model.profile import SAMPLE_ROWS, HeldRows, sample_rows
from perceptui.core.model.recipes import with_recipe
from perceptui.core.net.network import Network
from perceptui.core.net.settings import Activation, Count, Width
from perceptui.core.outputs import Writer

Whole = Annotated[int, msgspec.Meta(ge=0)]
Format = TypeVar("Format")


class _State(msgspec.Struct, rename="pascal"):
    weights: list[list[list[float]]]  # [layer][to][from]
    biases: list[list[tuple[float]]]  # [layer][to][0]


class _Network(msgspec.Struct, rename="pascal", kw_only=True):
    layers: Annotated[list[Width], msgspec.Meta(min_length=2)]
    learning_rate: float = 0.01
    activation_function: str | msgspec.UnsetType | None = msgspec.UNSET
    state: _State | None = None

    @property
    def activation(self) -> Activation:
        given = (self.activation_function or "sigmoid").lower()
        for name in get_args(Activation):
            if name in given:
                return name
        raise PerceptuiError(
            f"There is no ActivationFunction {given}. Choose Sigmoid, Tanh, ReLU or Linear."
        )


class Experiment(msgspec.Struct, rename="pascal"):
    """evolve's config."""

    network: _Network
    data_set_tsv: str
    training_iterations: Count
    training_report_interval: Whole = 0
    hold_back_percentage: float = 0
    final_network_state_path: str | None = None


def read_experiment(tree: dict[str, Any], path: Path) -> Experiment:
    """Parse evolve's config, and make its paths, which are relative to the file, absolute."""
    experiment = _parse(tree, Experiment, path)
    experiment.data_set_tsv = str((path.parent / experiment.data_set_tsv).resolve())
    if state := experiment.final_network_state_path:
        experiment.final_network_state_path = str(path.parent / state)
    return experiment


def _parse(tree: dict[str, Any], kind: type[Format], path: Path) -> Format:
    try:
        return msgspec.convert(tree, kind, strict=False)
    except msgspec.ValidationError as error:
        raise PerceptuiError(f"{path} is not in evolve's format: {error}.") from error


def experiment_config(experiment: Experiment) -> Config:
    """Our config for the same run. The file's columns are inputs, outputs, then extras."""
    network = experiment.network
    inputs, *hidden, outputs = network.layers
    source = Path(experiment.data_set_tsv)
    table = read_table([source])
    if len(table.names) < inputs + outputs:
        raise PerceptuiError(
            f"{source.name} has {len(table.names)} columns, but Layers asks for "
            f"{inputs} inputs and {outputs} outputs."
        )
    targets = table.names[inputs : inputs + outputs]
    settings: dict[str, Any] = {
        "data.sources": [str(source)],
        "data.targets": targets,
        "data.holdback": experiment.hold_back_percentage,
        "data.split": "rows",
        "data.scaling": "none",
        "network.hidden": hidden,
        "network.activation": network.activation,
        "network.output": network.activation,
        "training.learning_rate": network.learning_rate,
        "training.iterations": experiment.training_iterations,
    }
    for name in table.names[:inputs]:
        column = {"role": "input", "kind": "number", "missing": "drop-row", "missing_codes": ()}
        settings |= {f"{COLUMNS}{name}.{field}": value for field, value in column.items()}
    for name in targets:
        is_flag = table.columns[name].distinct.tolist() == [0, 1]
        settings[f"{COLUMNS}{name}.kind"] = "label" if is_flag else "number"
        settings[f"{COLUMNS}{name}.scaling"] = "none"
    settings |= {f"{COLUMNS}{name}.role": "ignore" for name in table.names[inputs + outputs :]}
    if network.state:
        settings["network.weights"] = network.state.weights
        settings["network.biases"] = [[row[0] for row in layer] for layer in network.state.biases]
    return with_settings(with_recipe(Config(), "classic"), settings)


def import_state(tree: dict[str, Any], path: Path) -> Model:
    """A trained network as a model, with seeded rows from 0 to 1 in place of its data."""
    stored = _parse(tree, _Network, path)
    if stored.state is None:
        raise PerceptuiError(f"{path} has no State, so it holds no trained network.")
    try:
        with np.errstate(over="ignore"):
            network = Network(
                tuple(np.array(layer, np.float32) for layer in stored.state.weights),
                tuple(np.array(layer, np.float32).ravel() for layer in stored.state.biases),
                stored.activation,
                stored.activation,
            )
        if list(network.widths) != stored.layers:
            raise PerceptuiError("Its State does not fit its Layers.")
    except (PerceptuiError, ValueError) as error:
        raise PerceptuiError(f"The network in {path} is damaged. {error}") from error
    shape = (SAMPLE_ROWS, network.widths[0])
    return bare_model(network, np.random.default_rng(0).random(shape, np.float32))


def bare_model(network: Network, rows: np.ndarray) -> Model:
    """A model with no scaling, whose inputs range as in `rows`, and at least over 0 to 1."""
    width = network.widths[0]
    names = input_names(width)
    known = np.where(np.isfinite(rows), rows, 0)
    lows, highs = known.min(axis=0, initial=0).tolist(), known.max(axis=0, initial=1).tolist()
    encoder = Encoder(tuple(map(_unscaled, names, lows, highs)), _imported_targets(network))
    every = tuple(range(width))
    familiarity = Familiarity(every, (Box(tuple(lows), tuple(highs)),), every)
    return Model(encoder, network, familiarity, HeldRows(sample_rows(rows, 0)))


def _unscaled(name: str, low: float, high: float) -> NumberColumn:
    return NumberColumn(name, "none", center=0, scale=1, low=low, high=high, fill=(low + high) / 2)


def _imported_targets(network: Network) -> tuple[NumberColumn | LabelColumn, ...]:
    names = tuple(output_names(network.widths[-1]))
    if network.output != "sigmoid":
        return tuple(_unscaled(name, 0, 1) for name in names)
    if len(names) == 1:
        return (LabelColumn(names[0], ("0", "1"), "spread"),)
    return (LabelColumn("out", names, "one-hot"),)


def save_state(model: Model, path: Path, writer: Writer) -> None:
    """The bare network. It takes normalized rows, with the columns in the data's own order."""
    if model.encoder.detects:
        raise PerceptuiError("A fault detector has no network to write. Export it as a sketch.")
    network = model.network
    # Softmax and a sigmoid rank the same sums in the same order, so the top label survives.
    names = {"sigmoid" if name == "softmax" else name for name in network.activations}
    if len(names) > 1:
        raise PerceptuiError(
            f"evolve's format has one activation for all layers, and this model has "
            f"{network.activation} and {network.output}. Train it with --recipe classic."
        )
    first, *others = network.weights
    weights = [first[:, _in_data_order(model.encoder)], *others]
    stored = _Network(
        layers=list(network.widths),
        learning_rate=model.config.training.learning_rate or 0.01,
        activation_function=msgspec.UNSET if names == {"sigmoid"} else names.pop().title(),
        state=_State(
            [layer.tolist() for layer in weights],
            [layer[:, None].tolist() for layer in network.biases],
        ),
    )
    writer.write(path, msgspec.json.encode(stored) + b"\n")


def _in_data_order(encoder: Encoder) -> np.ndarray:
    """Our networks read their one-hot columns last. This puts each input back in its place."""
    columns = sorted(enumerate(encoder.inputs), key=lambda pair: is_one_hot(pair[1]))
    places = [place for place, column in columns for _ in range(column.width)]
    return np.argsort(places, kind="stable")


def output_lines(network: Network, part: Part) -> Iterator[str]:
    """evolve's TSV: the inputs, each output with its target and error, then the extra columns."""
    outputs = network.forward(part.inputs)
    triples = np.stack([outputs, part.targets, part.targets - outputs], axis=2)
    numbers = np.hstack([part.raw, triples.reshape(part.rows, -1)])
    inputs, *_, width = network.widths
    extra_names = part.table.names[inputs + width :]
    extras = [part.table.columns[name].texts(part.source_rows) for name in extra_names]

    def line(own: list[str], extra: list[str]) -> str:
        return "\t".join([*own, *(spreadsheet_safe(" ".join(text.split())) for text in extra)])

    header = input_names(inputs)
    header += [f"{kind}{index}" for index in range(width) for kind in ("out", "exp", "err")]
    yield line(header, list(extra_names))
    for row, values in enumerate(numbers.tolist()):
        yield line([f"{value:z.3f}" for value in values], [texts[row] for texts in extras])
