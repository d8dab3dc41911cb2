"""Teaches numba to read the structs of `structs`, so that kernels can be written as with numpy.

`matrix[row, column]` is a number. `matrix[row, units]` is a vector, where `units` is a run of
columns as wide as a register: `for units in lanes(width)`. Nothing checks bounds, and the last run
may reach into the row's padding.
"""

import operator
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple, get_args, get_origin, get_type_hints

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl, lower_getattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from perceptui.core.net.engine import PROGRESS
from perceptui.core.net.kernels.compiler.processor import LANES
from perceptui.core.net.kernels.compiler.vectors import (
    FLOATS,
    INTEGERS,
    Vector,
    as_vector,
    broadcast,
    vector,
)
from perceptui.core.net.kernels.structs import Indices, Matrix, Progress

OPTIONS = {"error_model": "numpy", "_nrt": False, "no_rewrites": True}
SUBROUTINES: set[str] = set()

Units = Annotated[Any, "units"]

_WORD = ir.IntType(64)


class _Header(NamedTuple):
    """How `structs.pack` writes a matrix."""

    address: int
    shape: tuple[int, int]
    steps: tuple[int, int]


class Packed(types.Type):
    """A pointer to the packed form of a named tuple, a matrix or a tuple of layers."""

    def __init__(self, hint: Any) -> None:
        self.hint = hint
        self.cell = {Matrix: types.float32, Indices: types.int32}.get(hint)
        self.fields, self.words = {}, 0
        for name, field in get_type_hints(_Header if self.cell else hint).items():
            kind = numba_type(field)
            self.fields[name] = (kind, self.words)
            self.words += getattr(kind, "words", getattr(kind, "count", 1))
        super().__init__(str(hint))


class PackedSequence(types.Type):
    def __init__(self, item: Packed) -> None:
        self.item = item
        super().__init__(f"sequence of {item}")


class UnitsType(types.Type):
    """LANES adjacent columns, held as the first one's index."""


class UnitsIterator(types.SimpleIteratorType):
    pass


units_type = UnitsType("units")


def numba_type(hint: Any) -> Any:
    plain = {
        int: types.int64,
        float: types.float64,
        Vector: vector,
        Units: units_type,
        type(None): types.none,
    }
    if hint in plain:
        return plain[hint]
    if hint is Progress:
        return numba.from_dtype(PROGRESS)
    if get_origin(hint) is tuple:
        item, rest = get_args(hint)
        return PackedSequence(Packed(item)) if rest is ... else types.UniTuple(plain[item], 2)
    return Packed(hint)


def signature(function: Callable) -> Any:
    *arguments, result = map(numba_type, get_type_hints(function, include_extras=True).values())
    return result(*arguments)


def kernel(function: Callable) -> Any:
    """Compile for the annotated types alone. Each caller gets its own inlined copy."""
    bare = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(signature(function), **OPTIONS, **bare)(function)


def subroutine(function: Callable) -> Any:
    """A kernel that is too long to be worth a copy in each caller."""
    compiled = kernel(function)
    SUBROUTINES.update(result.fndesc.mangled_name for result in compiled.overloads.values())
    return compiled


@register_model(Packed)
@register_model(PackedSequence)
class _PointerModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _WORD.as_pointer())


@register_model(UnitsType)
class _UnitsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _WORD)


@register_model(UnitsIterator)
class _UnitsIteratorModel(models.StructModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        members = [("next", types.EphemeralPointer(types.int64)), ("stop", types.int64)]
        super().__init__(manager, kind, members)


def _read(builder: Any, packed: Any, offset: int, kind: Any = _WORD) -> Any:
    value = builder.load(builder.bitcast(builder.gep(packed, [_WORD(offset)]), kind.as_pointer()))
    # Nothing writes to the structs, so LLVM may read a field once and not in every loop.
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


@infer_getattr
class _Fields(AttributeTemplate):
    key = Packed

    def generic_resolve(self, packed: Packed, name: str) -> Any:
        return packed.fields[name][0]


@lower_getattr_generic(Packed)
def _field(context: Any, builder: Any, packed: Packed, value: Any, name: str) -> Any:
    kind, offset = packed.fields[name]
    if isinstance(kind, Packed | PackedSequence):
        return builder.gep(value, [_WORD(offset)])
    return _read(builder, value, offset, context.get_value_type(kind))


@type_callable(operator.getitem)
def _type_of_item(context: Any) -> Callable:
    def type_of(container: Any, index: Any) -> Any:
        if isinstance(container, PackedSequence):
            return container.item
        if isinstance(container, Packed):
            return vector if index[1] == units_type else container.cell
        return None

    return type_of


@type_callable(operator.setitem)
def _type_of_assignment(context: Any) -> Callable:
    return lambda container, index, value: types.none if isinstance(container, Packed) else None


@lower_builtin(operator.getitem, PackedSequence, types.Integer)
def _item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    first, index = arguments
    return builder.gep(first, [builder.mul(index, _WORD(signature.return_type.words))])


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    (packed, index_type), (matrix, index) = signature.args[:2], arguments[:2]
    row, column = cgutils.unpack_tuple(builder, index)
    row = context.cast(builder, row, index_type[0], types.int64)
    steps = packed.fields["steps"][1]
    if index_type[1] != units_type:
        column = context.cast(builder, column, index_type[1], types.int64)
        column = builder.mul(column, _read(builder, matrix, steps + 1))
    offset = builder.add(builder.mul(row, _read(builder, matrix, steps)), column)
    cells = _read(builder, matrix, 0, context.get_value_type(packed.cell).as_pointer())
    cell = builder.gep(cells, [offset])
    return builder.bitcast(cell, FLOATS.as_pointer()) if index_type[1] == units_type else cell


@lower_builtin(operator.getitem, Packed, types.BaseTuple)
def _load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.load(_address(context, builder, signature, arguments), align=4)


@lower_builtin(operator.setitem, Packed, types.BaseTuple, types.Any)
def _store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    packed, index, kind = signature.args
    cell = vector if index[1] == units_type else packed.cell
    value = context.cast(builder, arguments[2], kind, cell)
    builder.store(value, _address(context, builder, signature, arguments), align=4)
    return context.get_dummy_value()


@intrinsic
def lanes_at(typing: Any, column: Any) -> Any:
    """The run of columns that starts at `column`."""
    return units_type(types.int64), lambda context, builder, signature, arguments: arguments[0]


@intrinsic
def lanes(typing: Any, width: Any) -> Any:
    """The runs of columns that cover `width` of them."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        iterator = context.make_helper(builder, signature.return_type)
        iterator.next = cgutils.alloca_once_value(builder, _WORD(0))
        iterator.stop = arguments[0]
        return iterator._getvalue()

    return UnitsIterator("lanes", units_type)(types.int64), emit


@lower_builtin("iternext", UnitsIterator)
@iternext_impl(RefType.UNTRACKED)
def _next_units(context: Any, builder: Any, signature: Any, arguments: Any, result: Any) -> None:
    iterator = context.make_helper(builder, signature.args[0], arguments[0])
    column = builder.load(iterator.next)
    result.set_valid(builder.icmp_signed("<", column, iterator.stop))
    result.yield_(column)
    builder.store(builder.add(column, _WORD(LANES), flags=["nsw"]), iterator.next)


@intrinsic
def within(typing: Any, width: Any, units: Any, inside: Any, outside: Any) -> Any:
    """`inside` for the units below `width`, and `outside` for the others."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        width, column, inside, outside = arguments
        count = broadcast(builder, builder.trunc(builder.sub(width, column), cgutils.int32_t))
        real = builder.icmp_signed("<", INTEGERS(list(range(LANES))), count)
        return builder.select(real, inside, as_vector(context, builder, outside, signature.args[3]))

    return vector(types.int64, units_type, vector, outside), emit


@intrinsic
def prefetch(typing: Any, matrix: Any, cell: Any) -> Any:
    """Start to bring `matrix[cell]` into the cache. Any address is harmless."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = builder.bitcast(
            _address(context, builder, signature, arguments), cgutils.voidptr_t
        )
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        to_read, into_every_level, as_data = map(cgutils.int32_t, (0, 3, 1))
        builder.call(function, [address, to_read, into_every_level, as_data])
        return context.get_dummy_value()

    return types.none(matrix, cell), emit


def _atomic(emit: Callable) -> Callable:
    """`emit(builder, address, *numbers)` acts on a cell of `Indices`, and gives an integer."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        numbers = (builder.trunc(number, cgutils.int32_t) for number in arguments[2:])
        address = _address(context, builder, signature, arguments)
        return builder.sext(emit(builder, address, *numbers), _WORD)

    return lower


@intrinsic
def atomic_load(typing: Any, matrix: Any, cell: Any) -> Any:
    """`matrix[cell]`. Whatever a thread wrote before it changed that cell can then be read."""
    emit = _atomic(lambda builder, address: builder.load_atomic(address, "acquire", 4))
    return types.int64(matrix, cell), emit


@intrinsic
def atomic_add(typing: Any, matrix: Any, cell: Any, addend: Any) -> Any:
    """Add to `matrix[cell]`, and give what it was."""
    emit = _atomic(lambda builder, *operands: builder.atomic_rmw("add", *operands, "acq_rel"))
    return types.int64(matrix, cell, types.int64), emit


@intrinsic
def compare_and_swap(typing: Any, matrix: Any, cell: Any, old: Any, new: Any) -> Any:
    """Whether `matrix[cell]` was `old`, in which case it is now `new`."""

    def swap(builder: Any, *operands: Any) -> Any:
        return builder.extract_value(builder.cmpxchg(*operands, "acq_rel", "acquire"), 1)

    return types.int64(matrix, cell, types.int64, types.int64), _atomic(swap)


@intrinsic(prefer_literal=True)
def registers(typing: Any, count: Any) -> Any:
    """Room for a constant number of vectors, which LLVM keeps in registers."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        room = cgutils.alloca_once(builder, ir.ArrayType(FLOATS, count.literal_value))
        return builder.bitcast(room, FLOATS.as_pointer())

    return types.CPointer(vector)(count), emit
