"""What each ONNX operator of a dense network does to a `Signal`. Any other is refused.

The graph is followed for a batch of one row, so every shape is known. An operator gets its inputs
by position and its attributes by name, so one with an attribute that we do not know is refused too.
"""

import operator
from collections.abc import Callable
from functools import partial
from math import prod
from typing import Any, NamedTuple

import numpy as np

from perceptui.core.formats.dense import Signal, Unsupported, joined
from perceptui.core.net.defaults import MAX_PARAMETERS

_FLOAT_TYPES = (1, 11)  # ONNX's codes for float32 and float64
_WHOLE_TYPES = (6, 7)


class Tensor(NamedTuple):
    """Values that depend on the row."""

    signal: Signal
    shape: tuple[int, ...]
    classes: tuple = ()  # their names, once an operator has given them
    logarithm: bool = False  # the graph has the logarithms of the signal's values


class Label(NamedTuple):
    """The class with the highest of some scores."""

    scores: Tensor
    classes: tuple = ()


Value = Tensor | Label | np.ndarray


def _signal(value: Value) -> Signal:
    if not isinstance(value, Tensor) or value.logarithm:
        raise Unsupported("works on something other than a layer's values")
    return value.signal


def _row(value: Tensor) -> Signal:
    """Of a tensor whose values all lie along its last axis."""
    if _signal(value).width != (value.shape or (1,))[-1]:
        raise Unsupported("works on a sequence or an image, not on a row")
    return value.signal


def _constant(value: Value) -> np.ndarray:
    if not isinstance(value, np.ndarray):
        raise Unsupported("takes values that depend on the row, where weights should be")
    return value


def _each(constant: Value, tensor: Tensor) -> tuple[np.ndarray, tuple[int, ...]]:
    """A constant's number for each of a tensor's values, and the shape of a result of both."""
    shape = np.broadcast_shapes(_constant(constant).shape, tensor.shape)
    if prod(shape) != _signal(tensor).width:
        raise Unsupported("spreads a row over a larger shape")
    return np.broadcast_to(_constant(constant), shape).astype(np.float64).ravel(), shape


def _arithmetic(name: str, first: Value, second: Value) -> Value:
    if isinstance(first, np.ndarray) and isinstance(second, np.ndarray):
        if prod(np.broadcast_shapes(first.shape, second.shape)) > MAX_PARAMETERS:
            raise Unsupported("makes more weights than the limit")
        whole = name == "truediv" and first.dtype.kind == "i"
        return np.asarray(first // second if whole else getattr(operator, name)(first, second))
    tensor, other = (first, second) if isinstance(first, Tensor) else (second, first)
    if not isinstance(tensor, Tensor) or not isinstance(other, np.ndarray):
        raise Unsupported("joins branches, as a skip connection or a gate does")
    if name == "truediv" and tensor is second:
        raise Unsupported("divides by a layer's values")
    numbers, shape = _each(other, tensor)
    if name in ("mul", "truediv"):
        return Tensor(tensor.signal.scaled(numbers if name == "mul" else 1 / numbers), shape)
    if name == "sub" and tensor is second:
        return Tensor(tensor.signal.scaled(-1, numbers), shape)
    return Tensor(tensor.signal.scaled(1, numbers if name == "add" else -numbers), shape)


def _matmul(x: Tensor, weights: Value) -> Tensor:
    matrix = _constant(weights)
    signal = _row(x).multiplied(np.atleast_2d(matrix.T))
    return Tensor(signal, x.shape[:-1] + matrix.shape[1:])


def _gemm(
    x: Tensor,
    weights: Value,
    biases: Value | None = None,
    *,
    alpha: float = 1,
    beta: float = 1,
    transA: int = 0,
    transB: int = 0,
) -> Value:
    if transA:
        raise Unsupported("transposes the rows")
    product = _matmul(x, alpha * (_constant(weights).T if transB else _constant(weights)))
    return product if biases is None else _arithmetic("add", product, beta * _constant(biases))


def _batch_normalization(
    x: Tensor, *figures: Value, epsilon: float = 1e-5, training_mode: int = 0, **_: Any
) -> Tensor:
    if training_mode:
        raise Unsupported("was exported in training mode (call eval() first)")
    along = (-1, *[1] * (len(x.shape) - 2))
    gain, shift, mean, variance = (_each(_constant(it).reshape(along), x)[0] for it in figures)
    factors = gain / np.sqrt(variance + epsilon)
    return Tensor(x.signal.scaled(factors, shift - mean * factors), x.shape)


def _dropout(x: Value, _ratio: Any = None, training: Any = None, **_: Any) -> Value:
    if training is not None and _constant(training).any():
        raise Unsupported("was exported in training mode (call eval() first)")
    return x


def _activation(name: str, x: Tensor) -> Tensor:
    return Tensor(_signal(x).activated(name), x.shape)


def _clip(x: Tensor, low: Any = None, high: Any = None) -> Tensor:
    if low is None or _constant(low).any() or (high is not None and _constant(high) < 1e38):
        raise Unsupported("limits values in another way than ReLU")
    return _activation("relu", x)


def _maximum(first: Any, second: Any) -> Value:
    if isinstance(first, np.ndarray) and isinstance(second, np.ndarray) and second.size == 1:
        return np.asarray(np.maximum(first, second))
    return _clip(first, second)


def _softmax(logarithm: bool, x: Tensor, *, axis: int = -1) -> Tensor:
    if not 1 < _signal(x).width == x.shape[axis]:
        raise Unsupported("is not taken over a row's outputs")
    return _activation("softmax", x)._replace(logarithm=logarithm)


def _log(x: Tensor) -> Tensor:
    if _signal(x).ends_in != "softmax":
        raise Unsupported("is not that of a softmax")
    return x._replace(logarithm=True)


def _cast(x: Value, *, to: int, **_: Any) -> Value:
    if isinstance(x, np.ndarray) and to in _FLOAT_TYPES + _WHOLE_TYPES:
        return x.astype(np.int64 if to in _WHOLE_TYPES else np.float64)
    if not isinstance(x, Label) and to not in _FLOAT_TYPES:
        raise Unsupported("rounds values to a narrower type")
    return x


def _rearranged(x: Value, move: Callable[[np.ndarray], np.ndarray]) -> Value:
    """`move` is done to the values' positions."""
    if isinstance(x, Label):
        if move(np.zeros((1, 1))).size != 1:
            raise Unsupported("repeats the label")
        return x
    if isinstance(x, np.ndarray):
        return np.asarray(move(x))
    places = np.asarray(move(np.arange(x.signal.width).reshape(x.shape)))
    if np.array_equal(places.ravel(), np.arange(x.signal.width)):
        return x._replace(shape=places.shape)
    return Tensor(_signal(x).taken(places.ravel()), places.shape)


def _reshape(x: Value, shape: Value, **_: Any) -> Value:
    def move(values: np.ndarray) -> np.ndarray:
        sizes = [size or values.shape[at] for at, size in enumerate(_constant(shape).tolist())]
        if isinstance(x, np.ndarray) or len(sizes) < 2:
            return values.reshape(sizes if isinstance(x, np.ndarray) else [-1])
        return values.reshape([1, *sizes[1:]])  # the exporter's batch may have had several rows

    return _rearranged(x, move)


def _axes(given: Any) -> Any:
    return None if given is None else tuple(np.ravel(given).tolist())


def _slice(x: Value, starts: Any, ends: Any, axes: Any = None, steps: Any = None) -> Value:
    def move(values: np.ndarray) -> np.ndarray:
        cuts = [slice(None)] * values.ndim
        for at, axis in enumerate(_axes(axes) or range(len(starts))):
            cuts[axis] = slice(starts[at], ends[at], None if steps is None else steps[at])
        return values[tuple(cuts)]

    return _rearranged(x, move)


def _gather(x: Value, indices: Value, *, axis: int = 0) -> Value:
    if isinstance(indices, Label) and not indices.classes:
        return indices._replace(classes=tuple(_constant(x).ravel().tolist()))

    def move(values: np.ndarray) -> np.ndarray:
        if values.size // values.shape[axis] * _constant(indices).size > MAX_PARAMETERS:
            raise Unsupported("makes more values than the limit")
        return values.take(_constant(indices), axis)

    return _rearranged(x, move)


def _concat(*parts: Any, axis: int) -> Value:
    if all(isinstance(part, np.ndarray) for part in parts):
        if sum(part.size for part in parts) > MAX_PARAMETERS:
            raise Unsupported("makes more weights than the limit")
        return np.concatenate(parts, axis)
    signal = joined([_row(part) for part in parts])
    if axis not in (-1, len(parts[0].shape) - 1):
        raise Unsupported("stacks rows")
    return Tensor(signal, (*parts[0].shape[:-1], signal.width))


def _argmax(x: Tensor, *, axis: int = 0, **_: Any) -> Label:
    if x.shape[axis] != x.signal.width:
        raise Unsupported("is not taken over a row's outputs")
    return Label(x)


def _imputer(x: Tensor, *, imputed_value_floats: list, replaced_value_float: float = 0) -> Tensor:
    if not np.isnan(replaced_value_float):
        raise Unsupported("replaces another value than NaN")
    return Tensor(_row(x).imputed(np.array(imputed_value_floats)), x.shape)


def _scaler(x: Tensor, *, offset: Any = 0, scale: Any = 1) -> Tensor:
    return Tensor(_row(x).scaled(1, -np.array(offset)).scaled(np.array(scale)), x.shape)


def _linear(
    x: Tensor, *, coefficients: list, intercepts: Any = 0, post_transform: str = "NONE", **_: Any
) -> Tensor:
    activation = {"NONE": "linear", "LOGISTIC": "sigmoid", "SOFTMAX": "softmax"}.get(post_transform)
    if activation is None:
        raise Unsupported(f"ends in {post_transform}")
    matrix = np.reshape(coefficients, (-1, _row(x).width))
    signal = x.signal.multiplied(matrix).scaled(1, np.array(intercepts)).activated(activation)
    return Tensor(signal, (1, signal.width))


def _linear_classifier(x: Tensor, **attributes: Any) -> list[Value]:
    classes = tuple(attributes.get("classlabels_strings") or attributes["classlabels_ints"])
    scores = _linear(x, **attributes)._replace(classes=classes)
    return [Label(scores, classes), scores]


def _normalizer(x: Tensor, *, norm: str = "MAX") -> Tensor:
    if norm != "L1" or not (_signal(x).ends_in == "softmax" or x.signal.second_of_two()):
        raise Unsupported("divides each row by its own size")
    return x  # the scores add up to 1 already


def _zip_map(x: Tensor, *, classlabels_int64s: Any = (), classlabels_strings: Any = ()) -> Tensor:
    return x._replace(classes=tuple(classlabels_strings or classlabels_int64s))


def _of_weights(function: Callable[..., Any]) -> Callable[..., np.ndarray]:
    return lambda *values: np.asarray(function(*map(_constant, values)))


OPERATORS: dict[str, Callable[..., Any]] = {
    "Add": partial(_arithmetic, "add"),
    "ArgMax": _argmax,
    "BatchNormalization": _batch_normalization,
    "Cast": _cast,
    "Clip": _clip,
    "Concat": _concat,
    "Constant": lambda **value: np.asarray(*value.values()),
    "Div": partial(_arithmetic, "truediv"),
    "Dropout": _dropout,
    "Flatten": lambda x, *, axis=1: _rearranged(
        x, lambda it: it.reshape(prod(it.shape[:axis]), -1)
    ),
    "Gather": _gather,
    "Gemm": _gemm,
    "Identity": lambda x: x,
    "Log": _log,
    "LogSoftmax": partial(_softmax, True),
    "MatMul": _matmul,
    "Max": _maximum,
    "Mul": partial(_arithmetic, "mul"),
    "Neg": lambda x: _arithmetic("mul", x, np.array(-1)),
    "Reciprocal": _of_weights(np.reciprocal),
    "Relu": partial(_activation, "relu"),
    "Reshape": _reshape,
    "Shape": lambda x, *, start=0, end=None: np.array(x.shape[start:end], np.int64),
    "Sigmoid": partial(_activation, "sigmoid"),
    "Slice": _slice,
    "Softmax": partial(_softmax, False),
    "Sqrt": _of_weights(np.sqrt),
    "Squeeze": lambda x, axes=None: _rearranged(x, lambda it: it.squeeze(_axes(axes))),
    "Sub": partial(_arithmetic, "sub"),
    "Tanh": partial(_activation, "tanh"),
    "Transpose": lambda x, *, perm=None: _rearranged(x, lambda it: it.transpose(perm)),
    "Unsqueeze": lambda x, axes: _rearranged(x, lambda it: np.expand_dims(it, _axes(axes))),
    "ai.onnx.ml.ArrayFeatureExtractor": partial(_gather, axis=-1),
    "ai.onnx.ml.Imputer": _imputer,
    "ai.onnx.ml.LinearClassifier": _linear_classifier,
    "ai.onnx.ml.LinearRegressor": _linear,
    "ai.onnx.ml.Normalizer": _normalizer,
    "ai.onnx.ml.Scaler": _scaler,
    "ai.onnx.ml.ZipMap": _zip_map,
}
