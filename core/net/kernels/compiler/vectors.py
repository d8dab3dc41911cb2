"""A numba type for one register of float32 values, written in portable LLVM IR.

Arithmetic works lane by lane, and a plain number beside a vector stands for every lane.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from perceptui.core.net.kernels.compiler.processor import LANES

Vector = Any  # in annotations; `vector` is the type that numba sees

FLOATS = ir.VectorType(ir.FloatType(), LANES)
INTEGERS = ir.VectorType(ir.IntType(32), LANES)


class VectorType(types.Type):
    pass


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, FLOATS)


vector = VectorType("vector")


def shuffle(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, INTEGERS(lanes))


def broadcast(builder: Any, scalar: Any) -> Any:
    empty = ir.VectorType(scalar.type, LANES)(ir.Undefined)
    one_lane = builder.insert_element(empty, scalar, cgutils.int32_t(0))
    return shuffle(builder, one_lane, empty, [0] * LANES)


def as_vector(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == vector:
        return value
    return broadcast(builder, context.cast(builder, value, kind, types.float32))


def operation(emit: Callable, name: Callable | None = None, result: Any = vector) -> Callable:
    """Let kernels call `name`, or else `emit` itself. `emit(builder, *vectors)` writes the IR."""
    name = name or emit

    def type_of(first: Any, second: Any = vector) -> Any:
        numeric = all(kind == vector or isinstance(kind, types.Number) for kind in (first, second))
        return result if numeric and vector in (first, second) else None

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return emit(builder, *map(partial(as_vector, context, builder), arguments, signature.args))

    type_callable(name)(lambda context: type_of)
    either = (VectorType, types.Number)
    if emit.__code__.co_argcount == 2:
        for kind in either:
            lower_builtin(name, kind)(lower)
    else:
        for kinds in ((VectorType, VectorType), either, either[::-1]):
            lower_builtin(name, *kinds)(lower)
    return name


def _arithmetic(instruction: str) -> Callable:
    # A product and a sum may fuse, but nothing is reordered: results stay the same to the bit.
    return lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"])


for _operator, _instruction in {
    operator.add: "fadd",
    operator.iadd: "fadd",
    operator.sub: "fsub",
    operator.mul: "fmul",
    operator.truediv: "fdiv",
}.items():
    operation(_arithmetic(_instruction), _operator)


@operation
def splat(builder: Any, number: Any) -> Any:
    """The number in every lane."""
    return number


@operation
def maximum(builder: Any, bound: Any, value: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", bound, value), bound, value)


@operation
def minimum(builder: Any, bound: Any, value: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", bound, value), bound, value)


@operation
def is_positive(builder: Any, value: Any) -> Any:
    """1 or 0."""
    return builder.uitofp(builder.fcmp_ordered(">", value, FLOATS(None)), FLOATS)


@operation
def sqrt(builder: Any, value: Any) -> Any:
    kind = ir.FunctionType(FLOATS, [FLOATS])
    root = cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{LANES}f32")
    return builder.call(root, [value])


@operation
def as_exponent(builder: Any, value: Any) -> Any:
    """2ⁿ, where n is the whole number in the value's lowest bits."""
    biased = builder.add(builder.bitcast(value, INTEGERS), INTEGERS([127] * LANES))
    return builder.bitcast(builder.shl(biased, INTEGERS([23] * LANES)), FLOATS)


def _across_lanes(builder: Any, value: Any, combine: Callable) -> Any:
    for bit in range(LANES.bit_length() - 1):
        partners = [lane ^ (1 << bit) for lane in range(LANES)]
        value = combine(builder, value, shuffle(builder, value, value, partners))
    return value


@operation
def largest(builder: Any, value: Any) -> Any:
    """The largest lane, in every lane."""
    return _across_lanes(builder, value, maximum)


@partial(operation, result=types.float32)
def total(builder: Any, value: Any) -> Any:
    """The sum of the lanes, as a number."""
    summed = _across_lanes(builder, value, _arithmetic("fadd"))
    return builder.extract_element(summed, cgutils.int32_t(0))


def _interleaved(builder: Any, first: Any, second: Any, start: int) -> Any:
    lanes = [start + lane // 2 + lane % 2 * LANES for lane in range(LANES)]
    return shuffle(builder, first, second, lanes)


@operation
def zip_low(builder: Any, first: Any, second: Any) -> Any:
    """Lanes from the first half of each vector in turn."""
    return _interleaved(builder, first, second, 0)


@operation
def zip_high(builder: Any, first: Any, second: Any) -> Any:
    return _interleaved(builder, first, second, LANES // 2)
