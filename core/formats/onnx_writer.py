"""Writes a model as ONNX: the encoder and the network, in float32 and standard operators only."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from perceptui.core.data.encoder import BLANK, UNSEEN, LabelColumn, NumberColumn, is_one_hot
from perceptui.core.errors import PerceptuiError
from perceptui.core.formats.foreign_files import is_onnx, require_onnx
from perceptui.core.model.familiarity import as_float32
from perceptui.core.model.model import Model

INPUT, OUTPUT = "inputs", "scores"
_OPSET, _IR_VERSION = 13, 7  # old enough for any runtime in use
_ACTIVATIONS = {"relu": "Relu", "tanh": "Tanh", "sigmoid": "Sigmoid", "softmax": "Softmax"}

# Some of the network's inputs: their tensor, and the place of each among all of them.
_Block = tuple[str, list[int]]


class _Graph:
    """Collects operators. An input is an earlier result's name, or else numbers to store."""

    def __init__(self) -> None:
        self.onnx = require_onnx()
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add(self, operator: str, *inputs: Any, name: str = "", **attributes: Any) -> str:
        names = [it if isinstance(it, str) else self._store(as_float32(it)) for it in inputs]
        name = name or f"{operator.lower()}{len(self.nodes)}"
        self.nodes.append(self.onnx.helper.make_node(operator, names, [name], **attributes))
        return name

    def columns(self, tensor: str, positions: list[int]) -> str:
        return self.add("Gather", tensor, self._store(np.array(positions, np.int64)), axis=1)

    def as_number(self, flags: str) -> str:
        return self.add("Cast", flags, to=self.onnx.TensorProto.FLOAT)

    def _store(self, array: np.ndarray) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(self.onnx.numpy_helper.from_array(np.asarray(array), name))
        return name


def model_file_content(model: Model, path: Path) -> bytes:
    """In the format that the file's name asks for."""
    return onnx_content(model) if is_onnx(path) else model.file_content(path)


def onnx_content(model: Model) -> bytes:
    """A graph from raw rows, as `model.h` takes them, to the scores that `predict` gives."""
    if model.window:
        raise PerceptuiError(
            "A model of motion cannot be written as ONNX: its network reads features of a window, "
            "which filters and a trigger work out reading by reading, and not a row of readings. "
            "Export it as a sketch, whose model.h has them."
        )
    if model.encoder.detects:
        raise PerceptuiError("A fault detector has no network to write. Export it as a sketch.")
    graph, encoder = _Graph(), model.encoder
    tensors, places = zip(*_encoded(graph, model), strict=True)
    values = graph.add("Concat", *tensors, axis=1)
    for at, (weights, biases, activation) in enumerate(model.network.layers):
        weights = weights if at else weights[:, np.concatenate(places)]
        values = graph.add("Gemm", values, weights, biases, transB=1)
        values = values if activation == "linear" else graph.add(_ACTIVATIONS[activation], values)
    graph.add("Identity", _in_own_units(graph, model, values), name=OUTPUT)

    helper, float32 = graph.onnx.helper, graph.onnx.TensorProto.FLOAT
    ends = [
        [helper.make_tensor_value_info(name, float32, ["rows", width])]
        for name, width in ((INPUT, len(encoder.inputs)), (OUTPUT, encoder.output_width))
    ]
    proto = helper.make_model(
        helper.make_graph(graph.nodes, "model", *ends, graph.constants),
        producer_name="perceptui",
        ir_version=_IR_VERSION,
        opset_imports=[helper.make_opsetid("", _OPSET)],
    )
    columns = (*encoder.inputs, *encoder.targets)
    about = {
        "inputs": [column.name for column in encoder.inputs],
        "scores": encoder.output_names(),
        "labels": {it.name: it.labels for it in columns if isinstance(it, LabelColumn)},
    }
    helper.set_model_props(proto, {key: json.dumps(value) for key, value in about.items()})
    return proto.SerializeToString()


def _encoded(graph: _Graph, model: Model) -> list[_Block]:
    """`Encoder.encode`, for all the columns of a kind at once."""
    kinds: dict[str, list[tuple[int, int, Any]]] = {}
    place = 0
    for at, column in sorted(enumerate(model.encoder.inputs), key=lambda it: is_one_hot(it[1])):
        if isinstance(column, LabelColumn):
            kind: str = column.encoding
        else:
            kind = "signed log" if column.signed_log else str(column.scaling == "log")
        kinds.setdefault(kind, []).append((at, place, column))
        place += column.width
    blocks = []
    for members in kinds.values():
        positions, places, columns = map(list, zip(*members, strict=True))
        encode = _labels if isinstance(columns[0], LabelColumn) else _numbers
        blocks += encode(graph, graph.columns(INPUT, positions), columns, places)
    return blocks


def _numbers(graph: _Graph, raw: str, columns: list[Any], places: list[int]) -> list[_Block]:
    def each(field: str) -> np.ndarray:
        return np.array([getattr(column, field) for column in columns], np.float64)

    missing = graph.add("IsNaN", raw)
    for turn in range(max(len(column.missing_codes) for column in columns)):
        codes = [(*column.missing_codes[turn:], np.nan)[0] for column in columns]
        missing = graph.add("Or", missing, graph.add("Equal", raw, codes))
    # Taking a float32 near the centre away first keeps the digits of readings that are far from 0.
    logarithmic = columns[0].scaling == "log"
    origin = as_float32(-each("log_shift") if logarithmic else each("center")).astype(np.float64)
    if columns[0].signed_log:
        origin = np.zeros(1)
    shift = each("log_shift") + origin
    moved = graph.add("Sub", raw, origin)
    values = graph.add("Where", missing, each("fill") - origin, moved)
    values = graph.add("Min", graph.add("Max", values, each("low") - origin), each("high") - origin)
    if columns[0].signed_log:
        sizes = graph.add("Add", graph.add("Div", graph.add("Abs", values), shift), 1)
        values = graph.add("Mul", graph.add("Log", sizes), graph.add("Sign", values))
    elif logarithmic:
        values, origin = graph.add("Log", graph.add("Add", values, shift)), np.zeros(1)
    values = graph.add("Div", graph.add("Sub", values, each("center") - origin), each("scale"))

    blocks = _ramps(graph, values, columns, places)
    if plain := [at for at, column in enumerate(columns) if not column.knots]:
        blocks.append(
            (graph.columns(values, plain) if blocks else values, [places[at] for at in plain])
        )
    places = [place + (column.ramps or 1) for place, column in zip(places, columns, strict=True)]
    if flagged := [at for at, column in enumerate(columns) if column.flag_missing]:
        flags = graph.columns(graph.as_number(missing), flagged)
        blocks.append((flags, [places[at] for at in flagged]))
    coded = [
        (at, code, places[at] + column.flag_missing + turn)
        for at, column in enumerate(columns)
        for turn, code in enumerate(column.flagged_codes)
    ]
    return blocks + _equals(graph, raw, coded)


def _ramps(graph: _Graph, scaled: str, columns: list[Any], places: list[int]) -> list[_Block]:
    ramps = []
    for at, column in enumerate(columns):
        if column.knots:
            knots = column.scaled(np.array(column.knots))
            limits = column.ramped(np.array([column.low, column.high]))
            for turn, (least, most) in enumerate(limits):
                width = knots[turn + 1] - knots[turn]
                zero = knots[turn] + width * (column.ramp_means[turn] if column.ramp_means else 0)
                ramps.append((at, places[at] + turn, zero, width, least, most))
    if not ramps:
        return []
    sources, own, zeros, widths, least, most = map(list, zip(*ramps, strict=True))
    rises = graph.add("Div", graph.add("Sub", graph.columns(scaled, sources), zeros), widths)
    return [(graph.add("Min", graph.add("Max", rises, least), most), own)]


def _labels(graph: _Graph, raw: str, columns: list[Any], places: list[int]) -> list[_Block]:
    counts = np.array([len(column.labels) for column in columns])
    blanks = [it.labels.index(BLANK) if BLANK in it.labels else UNSEEN for it in columns]
    known = graph.add("And", graph.add("GreaterOrEqual", raw, 0), graph.add("Less", raw, counts))
    other = graph.add("Where", graph.add("IsNaN", raw), blanks, UNSEEN)
    indices = graph.add("Where", known, graph.add("Floor", raw), other)
    if columns[0].encoding == "spread":
        spread = graph.add("Div", indices, np.maximum(counts - 1, 1))
        return [(graph.add("Where", graph.add("Less", indices, 0), 0.5, spread), places)]
    hot = [(at, n, places[at] + n) for at, count in enumerate(counts) for n in range(count)]
    return _equals(graph, indices, hot)


def _equals(graph: _Graph, tensor: str, tests: list[Any]) -> list[_Block]:
    """Each test is a column, a value, and the place of the input that is 1 where they match."""
    if not tests:
        return []
    columns, values, places = map(list, zip(*tests, strict=True))
    return [(graph.as_number(graph.add("Equal", graph.columns(tensor, columns), values)), places)]


def _in_own_units(graph: _Graph, model: Model, outputs: str) -> str:
    """`Encoder.scores`."""
    if model.encoder.classifies:
        return outputs
    blocks, start = [], 0
    for column in model.encoder.targets:
        values = graph.columns(outputs, list(range(start, start := start + column.width)))
        if isinstance(column, NumberColumn):
            values = graph.add("Add", graph.add("Mul", values, column.scale), column.center)
            if column.scaling == "log":
                values = graph.add("Sub", graph.add("Exp", values), column.log_shift)
        blocks.append(values)
    return graph.add("Concat", *blocks, axis=1)
