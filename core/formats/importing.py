"""A foreign network and some rows, made into a model like one that was trained here.

The model gets the encoder that its config gives for those rows, and the network's own scaling is
folded into the first layer to suit. So every view and command that works on a trained model does on
this one, and fixed point meets inputs of a known size.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from msgspec import structs

from perceptui.core.data.encoder import UNSEEN, Column, Encoder, LabelColumn, NumberColumn
from perceptui.core.data.fitting import CLASSIFIER_MARGIN, REGRESSION_MARGIN, fit_number
from perceptui.core.data.matching import misread_notes, source_columns
from perceptui.core.data.part import Part
from perceptui.core.data.settings import ColumnSettings, DataSettings
from perceptui.core.data.table import Table
from perceptui.core.errors import PerceptuiError
from perceptui.core.firmware.quantize import with_measurements
from perceptui.core.formats.dense import Foreign
from perceptui.core.formats.import_columns import (
    Choices,
    Columns,
    find_columns,
)
from perceptui.core.formats.import_outputs import Outputs, better_order, find_outputs
from perceptui.core.model.config import Config
from perceptui.core.model.familiarity import Box, Familiarity, fit_familiarity
from perceptui.core.model.metrics import IMPORTED, Metrics
from perceptui.core.model.model import Model
from perceptui.core.model.profile import profile_of, sample_rows
from perceptui.core.net.backprop import Layer
from perceptui.core.net.metrics import baseline
from perceptui.core.net.network import Network
from perceptui.core.net.settings import NetworkSettings
from perceptui.core.training.scoring import try_on
from perceptui.core.wording import as_typed, counted, listing

MAY_HAVE_TRAINED = (
    "We cannot know whether the network was trained on these rows. If it was, it will do worse on "
    "new ones."
)
_MISMATCH = "Check that the data has the columns, order and units that the network was trained on."
_FEW_ROWS = 30
_FAR = 10  # a scaled reading, where about 1 is usual


def imported_model(foreign: Foreign, table: Table, choices: Choices, source: DataSettings) -> Model:
    """`table` names the inputs and gives their ranges, and a score if it has the answers.

    `source` says how the table was read, for the model to find it again.
    """
    columns = find_columns(foreign, table, choices)
    outputs = find_outputs(foreign, table, columns, choices.labels)
    imputed = {columns.inputs[at] for at in foreign.outputs.fills}
    chosen = outputs.targets | {
        name: ColumnSettings(
            "input", "number", missing="flag" if name in imputed else "median", missing_codes=()
        )
        for name in columns.inputs
    }
    answered = np.ones(table.rows, bool)
    for name in columns.targets:
        cells = table.columns[name]
        answered &= ~(np.isnan(cells.numbers) if chosen[name].kind == "number" else cells.blank)
    if not answered.any():
        raise PerceptuiError(
            f"No row of {table.title} has an answer in {listing(columns.targets)}."
        )
    encoder = _encoder(table, np.flatnonzero(answered), columns, chosen, foreign)
    network = _network(foreign.origin, outputs, columns.inputs, encoder)
    part = Part(table, encoder, np.flatnonzero(answered))
    sample = sample_rows(part.raw, 0)
    data = DataSettings(
        source.sources,
        source.header,
        source.takes,
        targets=tuple(outputs.targets),
        holdback=0,
        window="none",
        columns=dict.fromkeys(table.names, ColumnSettings("ignore")) | chosen,
    )
    shape = NetworkSettings(network.widths[1:-1], network.activation, network.output)
    model = Model(
        encoder,
        network,
        _familiarity(encoder, network, part.raw),
        profile_of(encoder, network, sample),
        Config(data=data, network=shape),
        origin=foreign.origin,
    )
    notes = [*table.notes, *misread_notes(table, encoder), *foreign.notes, *columns.notes]
    notes += [
        *outputs.notes,
        *table.left_out(~answered, "no answer"),
        *_input_notes(foreign, columns.inputs, part),
    ]
    if columns.targets:
        model = replace(model, metrics=_score(model, part, columns, outputs.order_guessed))
        notes += model.metrics.notes if model.metrics else ()
    else:
        notes.append(f"There is no score, since {table.title} has no column of answers.")
    return with_measurements(replace(model, notes=tuple(notes)), sample)


def _encoder(
    table: Table,
    rows: np.ndarray,
    columns: Columns,
    chosen: dict[str, ColumnSettings],
    foreign: Foreign,
) -> Encoder:
    names = [name for name in chosen if name not in columns.inputs]
    regression = any(chosen[name].kind == "number" for name in names)
    margin = REGRESSION_MARGIN if regression else CLASSIFIER_MARGIN

    def fitted(name: str) -> Column:
        own = chosen[name]
        if own.labels and own.encoding:
            spelled = all(isinstance(it, str) and it.isdecimal() for it in foreign.classes)
            return LabelColumn(name, own.labels, own.encoding, bool(foreign.classes) and spelled)
        if name not in table.columns:
            return NumberColumn(name, "none", center=0, scale=1, low=0, high=1, fill=0)
        return fit_number(name, table.columns[name].numbers[rows], own, "z-score", margin)

    places = {name: at for at, name in enumerate(table.names)}
    inputs, targets = (
        tuple(map(fitted, sorted(it, key=lambda name: places.get(name, 0))))
        for it in (columns.inputs, names)
    )
    return Encoder(inputs, targets, source_columns(table))


def _network(origin: str, outputs: Outputs, inputs: list[str], encoder: Encoder) -> Network:
    """The layers, made to take and give the encoder's columns, in its order and at its scales."""
    signal, targets = outputs.signal, list(outputs.targets)
    (weights, biases, activation), *others = signal.finished()
    places, blocks = {name: at for at, name in enumerate(inputs)}, []
    for column in _numbers(encoder.inputs):
        own = weights[:, places[column.name]]
        blocks.append(own * column.scale)
        biases = biases + own * column.center
        if column.flag_missing:  # the flag makes up the way from our fill to the imputer's
            blocks.append(own * (signal.fills[places[column.name]] - column.fill))
    layers = [Layer(np.column_stack(blocks), biases, activation), *others]

    weights, biases, activation = layers[-1]
    if targets[1:]:
        order = [targets.index(column.name) for column in encoder.targets]
        weights, biases = weights[order], biases[order]
    if numbers := _numbers(encoder.targets):  # they are unscaled unless the layer is linear
        center, scale = np.array([(column.center, column.scale) for column in numbers]).T
        weights, biases = weights / scale[:, None], (biases - center) / scale
    layers[-1] = Layer(weights, biases, activation)
    hidden = list(dict.fromkeys(layer.activation for layer in layers[:-1]))
    if hidden[1:] or "softmax" in hidden:
        raise PerceptuiError(
            f"{origin} has {' and '.join(hidden)} before its last layer, which we cannot run. "
            "All the hidden layers must have the same one of ReLU, tanh and sigmoid."
        )
    try:
        with np.errstate(over="ignore"):
            return Network(
                tuple(layer.weights.astype(np.float32) for layer in layers),
                tuple(layer.biases.astype(np.float32) for layer in layers),
                (*hidden, "relu")[0],  # type: ignore[arg-type]
                layers[-1].activation,  # type: ignore[arg-type]
            )
    except PerceptuiError as error:
        raise PerceptuiError(f"{origin} cannot be used. {error}") from error


def _numbers(columns: Sequence[Column]) -> list[NumberColumn]:
    return [column for column in columns if isinstance(column, NumberColumn)]


def _familiarity(encoder: Encoder, network: Network, raw: np.ndarray) -> Familiarity:
    """Unknown wherever we could differ from the source: at a value that we clamp or fill in."""
    classes = None
    if encoder.labels:
        classes = encoder.answers(encoder.scores(network.forward(encoder.encode(raw))))[:, 0]
    fit = fit_familiarity(encoder, raw, classes)
    inputs = _numbers(encoder.inputs)
    every = tuple(range(len(inputs)))
    low, high = np.array([(column.low, column.high) for column in inputs]).T
    if fit.watched != every:
        fit = Familiarity()
    elif not fit.allowance:
        low, high = np.maximum(low, fit.boxes[0].low), np.minimum(high, fit.boxes[0].high)
    return structs.replace(
        fit,
        watched=every,
        boxes=(Box(tuple(low.tolist()), tuple(high.tolist())),),
        complete=tuple(at for at in every if not inputs[at].flag_missing),
        allowance=0,
    )


def _input_notes(foreign: Foreign, names: list[str], part: Part) -> list[str]:
    """`names` are in the network's order."""
    columns, scaler = _numbers(part.encoder.inputs), foreign.outputs.scaler
    more = " Import with more rows to widen them." if part.rows < _FEW_ROWS else ""
    notes = [
        f"Beyond the ranges of the {counted(part.rows, 'row')}, with a margin, inputs are "
        f"clamped and a board answers unknown.{more}"
    ]
    blanks = zip(columns, np.isnan(part.raw).any(axis=0), strict=True)
    if gaps := [column.name for column, blank in blanks if blank and not column.flag_missing]:
        notes.append(f"The network has no imputer, so a row that lacks {listing(gaps)} is unknown.")
    if scaler and scaler.picks is not None:
        medians = {column.name: column.fill for column in columns}
        scaled = np.array([medians[names[at]] for at in scaler.picks]) * scaler.weights
        far = (np.abs(scaled + scaler.biases) > _FAR) & (scaler.biases != 0)
        if far.any():
            strange = listing([names[at] for at in scaler.picks[far]])
            notes.append(f"Its scaler expects quite other values of {strange}. {_MISMATCH}")
    return notes


def _score(model: Model, part: Part, columns: Columns, order_guessed: bool) -> Metrics:
    encoder, answers = model.encoder, try_on(model, part).answers
    labels, cautions, recall = encoder.labels, [MAY_HAVE_TRAINED], {}
    if labels:
        actual = answers.actual[:, 0]
        order = better_order(actual, answers.given[:, 0], len(labels)) if order_guessed else None
        if order is not None:
            fitting = as_typed(",".join(labels[at] for at in order))
            raise PerceptuiError(
                f"{model.origin} does not name its classes, and its answers do not fit their "
                f"sorted order. They fit --labels {fitting}: give "
                "that, if it is the order that it was trained with."
            )
        if strange := int(np.sum(actual == UNSEEN)):
            cautions.append(f"The network lacks the class of {counted(strange, 'row')}.")
        shares = answers.confusion(encoder).recall.tolist()
        recall = {it: share for it, share in zip(labels, shares, strict=True) if share >= 0}
    metrics = Metrics(
        split=IMPORTED,
        split_description=f"the rows of {part.table.title}",
        train_rows=0,
        test_rows=0,
        samples=0,
        train_seconds=0,
        scores=answers.scores(encoder),
        baseline=baseline(encoder, part.answers, part.answers).accuracy,
        recall=recall,
        lost=tuple(label for label, share in recall.items() if not share),
        cautions=tuple(cautions),
    )
    if metrics.problem and columns.doubtful:
        raise PerceptuiError(
            f"With {listing(columns.targets)} as the answers, "
            f"{model.origin} does badly, so that may be a wrong guess. Say which column is "
            "which with --target, --inputs or --ignore."
        )
    return structs.replace(metrics, advice=(_MISMATCH,)) if metrics.problem else metrics
