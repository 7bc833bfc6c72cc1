"""Values that come from outside a function's arithmetic: arguments, constants and registers."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numba.core import ir, types

from sync_widgets.sources.virtual.engine.abi import Root, Word
from sync_widgets.sources.virtual.engine.codegen import accesses, indexing, iterators
from sync_widgets.sources.virtual.engine.codegen.scope import Scope
from sync_widgets.sources.virtual.engine.codegen.values import BYTE, INT, WORD, Operand, at, word
from sync_widgets.sources.virtual.engine.frontend.effects import CONSTANT
from sync_widgets.sources.virtual.engine.frontend.kernel_types import Namespace
from sync_widgets.sources.virtual.gpu import card


def kernel_arguments(scope: Scope, names: Sequence[str], given: Sequence[Any]) -> list[Operand]:
    """Reads what `runtime.arguments` packed."""
    b, context = scope.builder, scope.context
    packed, arrays = scope.program.loop.read(Word.ARGUMENTS), itertools.count()
    words: Iterator[Any] = (at(b, packed, position) for position in itertools.count())

    def read(name: str, kind: Any) -> Operand:
        if isinstance(kind, types.BaseTuple):
            parts = scope.pack([read(name, each) for each in kind])
            return parts._replace(type=kind)
        if isinstance(kind, types.Array):
            data, *sizes = (b.load(next(words)) for _ in range(1 + 2 * kind.ndim))
            value = indexing.make_array(scope, kind, data, sizes[: kind.ndim], sizes[kind.ndim :])
            return Operand(value, kind, frozenset([Root("global", f"`{name}`", next(arrays))]))
        if isinstance(kind, types.Record):
            value = b.inttoptr(b.load(next(words)), context.get_value_type(kind))
            return Operand(value, kind, frozenset([CONSTANT]))
        pointer, _ = next(words), next(words)
        pointer = at(b, pointer, 0, context.get_data_type(kind))
        return Operand(context.unpack_value(b, kind, pointer, align=1), kind)

    return [read(*pair)._replace(is_uniform=True) for pair in zip(names, given, strict=True)]


def constant(scope: Scope, value: Any, wanted: Any = None) -> Operand:
    """It is uniform if it is `wanted` for a variable, for which it is built in the prologue."""
    kind = wanted or scope.context.typing_context.resolve_value_type_prefer_literal(value)
    if isinstance(value, np.ndarray):
        scope.program.constants.append(value)
        result = indexing.make_array(
            scope, kind, word(value.ctypes.data), value.shape, value.strides
        )
    elif isinstance(value, np.void):  # Numba would copy it to the stack, which no frame outlives
        scope.program.constants.append(np.array(value))
        address = word(scope.program.constants[-1].ctypes.data)
        result = scope.builder.inttoptr(address, scope.llvm_type(kind))
    else:
        result = scope.context.get_constant_generic(scope.builder, kind, value)
    return Operand(result, kind, is_uniform=wanted is not None)


def register(scope: Scope, name: str, axis: int = 0) -> Any:
    b, loop = scope.builder, scope.program.loop
    if name == "threadIdx":
        return loop.thread_index(axis)
    if name == "blockIdx":
        return loop.block_index[axis]
    if name == "laneid":
        return b.trunc(b.urem(loop.thread, WORD(card.WARP_SIZE)), INT)
    if name == "warpsize":
        return INT(card.WARP_SIZE)
    with scope.program.in_prologue():
        size = loop.read((Word.BLOCK_X if name == "blockDim" else Word.GRID_X) + axis)
        return b.trunc(b.and_(size, word(2**31 - 1)), INT)  # tells LLVM that it is not negative


def index_of(scope: Scope, subscript: Any) -> Operand:
    if isinstance(subscript.index, ir.Var):
        return scope.operand(subscript.index)
    if subscript.index_var is None or isinstance(subscript.index, str):
        return constant(scope, subscript.index)
    return scope.operand(subscript.index_var)


def field_name(record: Operand, index: Operand) -> str:
    key = index.type.literal_value
    return str(key if isinstance(key, str) else list(record.type.fields)[key])


def part_of(scope: Scope, owner: Operand, expression: Any, wanted: Any) -> Operand | None:
    """An item or attribute, unless it is one that Numba's own code can fetch."""
    kind, attribute = owner.type, expression.attr if expression.op == "getattr" else None
    if isinstance(kind, Namespace):
        if isinstance(wanted, types.Dummy):
            return Operand(scope.context.get_dummy_value(), wanted, is_uniform=True)
        if kind.name == "cuda":
            return Operand(register(scope, str(attribute)), types.int32)
        axis = "xyz".index(str(attribute))
        return Operand(register(scope, kind.name.removeprefix("cuda."), axis), types.int32)
    if isinstance(kind, types.Record):
        name = attribute or field_name(owner, index_of(scope, expression))
        return indexing.get_field(scope, owner, name)
    if isinstance(kind, types.NumpyFlatType) or (isinstance(kind, types.Array) and not attribute):
        return _item_of_array(scope, owner, expression, wanted)
    if isinstance(kind, types.Array) and attribute == "flat":
        return Operand(iterators.counted(scope, owner, word(0)), wanted)
    if isinstance(kind, types.Array) and attribute in ("ctypes", "flags"):
        raise scope.refuse(f"A kernel cannot use an array's `{attribute}`.")
    return None


def _item_of_array(scope: Scope, array: Operand, expression: Any, wanted: Any) -> Operand | None:
    if not isinstance(array.type, types.Array):
        return None  # refused later, like any other use of an iterator
    if expression.op == "exhaust_iter":
        return _unpacked(scope, array, expression.count)
    index = index_of(scope, expression)
    if isinstance(index.type, types.StringLiteral):
        name, parts = index.type.literal_value, indexing.ArrayParts(scope, array)
        data = at(scope.builder, parts.data, array.type.dtype.offset(name), BYTE)
        field = array.type.copy(dtype=array.type.dtype.typeof(name), layout="A")
        return Operand(indexing.make_array(scope, field, data, parts.shape, parts.strides), field)
    if not indexing.is_element(scope, array, index):
        view = indexing.view(scope, array, index, "read")
        return view._replace(type=wanted) if isinstance(wanted, types.Array) else view
    pointer, item = indexing.element_pointer(scope, array, index, "read"), array.type.dtype
    return Operand(accesses.load(scope, pointer, item, array.roots), item)


def _unpacked(scope: Scope, array: Operand, count: int) -> Operand:
    """As in `x, y = point`."""
    items = []
    for position in range(count):
        index = Operand(word(position), types.intp)
        if array.type.ndim > 1:
            row = indexing.view(scope, array, index, "read")
            items.append(row._replace(type=array.type.iterator_type.yield_type))
        else:
            pointer, item = indexing.element_pointer(scope, array, index, "read"), array.type.dtype
            value = accesses.load(scope, pointer, item, array.roots, in_step=False)
            items.append(Operand(value, item))
    return scope.pack(items)
