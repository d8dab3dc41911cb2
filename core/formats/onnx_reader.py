"""Reads a dense network from an ONNX file. Nothing in the file is ever run."""

from math import prod
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from perceptui.core.errors import PerceptuiError
from perceptui.core.files import read_bytes, real_path
from perceptui.core.formats.dense import Foreign, Signal, Unsupported
from perceptui.core.formats.foreign_files import refuse_unconverted, require_onnx
from perceptui.core.formats.onnx_operators import OPERATORS, Label, Tensor, Value
from perceptui.core.net.defaults import MAX_PARAMETERS
from perceptui.core.wording import listing

if TYPE_CHECKING:
    from onnx import GraphProto, ModelProto, NodeProto, TensorProto

MAX_BYTES = 128 << 20  # the most weights that we take, as float64, and room to spare
_MAX_NODES = 5000
_MAX_VALUES = 10 * MAX_PARAMETERS  # that all the steps together may hold
_OLDEST_OPSET = 7  # before it, arithmetic broadcast in another way
_WE_RUN = (
    "We run fully connected layers with ReLU, tanh or sigmoid, batch normalization, dropout, "
    "scalers and a final softmax."
)


def read_onnx(path: Path) -> tuple[Foreign, list[Path]]:
    """The network, and the other files that hold its weights."""
    content = read_bytes(path, MAX_BYTES)
    refuse_unconverted(path, content)
    reader = _Reader(path)
    with np.errstate(all="ignore"):  # a weight that is no number is refused later
        return reader.follow(_parse(content, path).graph), list(reader.beside)


def _parse(content: bytes, path: Path) -> "ModelProto":
    onnx = require_onnx()
    from google.protobuf.message import DecodeError

    try:
        model = onnx.ModelProto.FromString(content)
    except DecodeError:
        model = onnx.ModelProto()
    if not (model.graph.node and model.graph.output and model.opset_import):
        raise PerceptuiError(f"{path} is not an ONNX file, or is cut short. Export it again.")
    if model.producer_name == "perceptui":
        raise PerceptuiError(f"{path} is one of our own exports. Use the model that it came from.")
    if len(model.graph.node) > _MAX_NODES:
        raise PerceptuiError(f"{path} has more than the limit of {_MAX_NODES:,} operators.")
    unknown = [name for node in model.graph.node if (name := _kind(node)) not in OPERATORS]
    if unknown:
        names = listing([name.removeprefix("ai.onnx.ml.") for name in dict.fromkeys(unknown)], 6)
        raise PerceptuiError(f"{path} has {names}, which we cannot run. {_WE_RUN}")
    ordinary = any(
        "." not in _kind(node) and node.op_type != "Identity" for node in model.graph.node
    )
    if ordinary and any(not it.domain and it.version < _OLDEST_OPSET for it in model.opset_import):
        raise PerceptuiError(f"{path} is older than opset {_OLDEST_OPSET}. Export it again.")
    return model


def _kind(node: "NodeProto") -> str:
    return node.op_type if node.domain in ("", "ai.onnx") else f"{node.domain}.{node.op_type}"


class _Reader:
    """Takes a graph's operators in turn, and keeps the value that each of them names."""

    def __init__(self, path: Path) -> None:
        self.beside: dict[Path, bytes] = {}  # files of external data
        self._path = path
        self._values: dict[str, Value] = {}
        self._held = 0

    def follow(self, graph: "GraphProto") -> Foreign:
        step = "a tensor"
        try:
            self._values = {tensor.name: self._array(tensor) for tensor in graph.initializer}
            step = "an input"
            names = self._start(graph)
            for node in graph.node:
                step = f"{node.op_type} ({node.name})" if node.name else node.op_type
                self._apply(node)
            step = "an output"
            return self._ending([self._values[it.name] for it in graph.output], names)
        except Unsupported as error:
            raise PerceptuiError(f"In {self._path}, {step} {error}. {_WE_RUN}") from error
        except (TypeError, ValueError, LookupError, AttributeError, ArithmeticError) as error:
            raise PerceptuiError(
                f"In {self._path}, {step} is damaged, or has a form that we do not know. {_WE_RUN}"
            ) from error

    def _start(self, graph: "GraphProto") -> tuple[str, ...]:
        """Several inputs of one value each are columns, and their names are given back."""
        inputs = [it for it in graph.input if it.name not in self._values]
        shapes = []
        for given in inputs:
            sizes = [it.dim_value for it in given.type.tensor_type.shape.dim]
            shapes.append((1, *sizes[1:]) if sizes[1:] else (max(*sizes, 1),))
            if min(shapes[-1]) < 1:
                raise Unsupported("does not state its width")
        if inputs[1:] and max(map(prod, shapes)) > 1:
            raise Unsupported("is one of several tensors, where a row should be")
        whole = Signal.of_inputs(sum(map(prod, shapes)))
        for at, (given, shape) in enumerate(zip(inputs, shapes, strict=True)):
            self._values[given.name] = Tensor(whole.taken(at + np.arange(prod(shape))), shape)
        return tuple(it.name for it in inputs) if inputs[1:] else ()

    def _apply(self, node: "NodeProto") -> None:
        helper = require_onnx().helper
        attributes = {it.name: self._plain(helper.get_attribute_value(it)) for it in node.attribute}
        inputs = [self._values[name] if name else None for name in node.input]
        result = OPERATORS[_kind(node)](*inputs, **attributes)
        results = result if isinstance(result, list) else [result]
        self._values |= zip(node.output, results, strict=False)
        if isinstance(made := results[-1], Tensor | np.ndarray):
            self._hold(made.signal.weights.size if isinstance(made, Tensor) else made.size)

    def _hold(self, values: int) -> None:
        self._held += values
        if self._held > _MAX_VALUES:
            raise PerceptuiError(f"{self._path} is past the limit of {MAX_PARAMETERS:,} weights.")

    def _plain(self, attribute: Any) -> Any:
        if isinstance(attribute, list):
            return list(map(self._plain, attribute))
        if isinstance(attribute, require_onnx().TensorProto):
            return self._array(attribute)
        return attribute.decode() if isinstance(attribute, bytes) else attribute

    def _array(self, tensor: "TensorProto") -> np.ndarray:
        self._hold(abs(prod(tensor.dims)))
        if tensor.data_location == tensor.EXTERNAL:
            tensor.raw_data = self._external({it.key: it.value for it in tensor.external_data})
            tensor.data_location = tensor.DEFAULT
        array = require_onnx().numpy_helper.to_array(tensor)
        return array if array.dtype.kind in "biuOU" else array.astype(np.float64)

    def _external(self, place: dict[str, str]) -> bytes:
        """PyTorch keeps the weights in a second file. One outside the folder is never read."""
        file = self._path.parent / place["location"]
        if real_path(file).parent != real_path(self._path.parent) or not file.is_file():
            raise PerceptuiError(
                f"{self._path} keeps its weights in {place['location']}, which must be a file "
                "beside it. Copy that too, or export with external_data=False."
            )
        if (file := real_path(file)) not in self.beside:
            self.beside[file] = read_bytes(file, MAX_BYTES)
            self._hold(len(self.beside[file]) // 8)
        start, length = int(place.get("offset", 0)), int(place.get("length", MAX_BYTES))
        return self.beside[file][start : start + length]

    def _ending(self, outputs: list[Value], inputs: tuple[str, ...]) -> Foreign:
        labels = [it for it in outputs if isinstance(it, Label)]
        tensors = [it for it in outputs if isinstance(it, Tensor)]
        scores = tensors[0] if tensors else labels[0].scores
        signal = scores.signal
        if tensors[1:] or not all(_ranks_alike(it.scores.signal, signal) for it in labels):
            raise Unsupported("is one of several, where one row of scores should be")
        classes = scores.classes or next((it.classes for it in labels if it.classes), ())
        if labels and not classes:
            classes = tuple(range(signal.width))
        notes = ("The network gives log-probabilities; the scores are the probabilities.",)
        signal = signal.second_of_two() or signal
        return Foreign(self._path.name, signal, inputs, classes, notes=notes * scores.logarithm)


def _ranks_alike(chooser: Signal, scores: Signal) -> bool:
    """Whether the label is chosen from the scores themselves, or from the sums before them."""
    if chooser is scores:
        return True
    if (chooser.width, scores.width) == (2, 1) and chooser.layers is scores.layers:  # −z and z
        both, one = (np.c_[it.matrix(), it.biases] for it in (chooser, scores))
        return np.array_equal(both, np.r_[-one, one])
    before = scores.ends_in in ("softmax", "sigmoid") and not chooser.ends_in
    return before and all(
        map(np.array_equal, (chooser.matrix(), chooser.biases), scores.layers[-1][:2])
    )
