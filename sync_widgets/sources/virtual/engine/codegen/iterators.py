"""Iterators as plain values (see `plain_type`), which can be kept in a thread's frame."""

from typing import Any

from numba.core import cgutils, types

from sync_widgets.sources.virtual.engine.codegen import accesses, indexing
from sync_widgets.sources.virtual.engine.codegen.scope import Scope, plain_type
from sync_widgets.sources.virtual.engine.codegen.values import Cell, Operand, word
from sync_widgets.sources.virtual.unsupported import needs_a_gpu


def start(scope: Scope, iterable: Operand) -> Any:
    if plain_type(iterable.type) is not iterable.type:
        return iterable.value
    if isinstance(iterable.type, types.RangeType):
        return _start_range(scope, iterable)
    if isinstance(iterable.type, types.BaseTuple):
        uniform = types.unliteral(iterable.type)
        iterable = Operand(scope.cast(iterable, uniform), uniform)
    if isinstance(iterable.type, types.Array | types.UniTuple):
        return counted(scope, iterable, word(0))
    raise needs_a_gpu(f"A kernel's loop over {iterable.type}")


def counted(scope: Scope, source: Operand, first: Any) -> Any:
    plain = Operand(source.value, plain_type(source.type))
    return scope.pack([plain, Operand(first, types.intp)]).value


def started(scope: Scope, iterable: Operand) -> Operand:
    return Operand(start(scope, iterable), plain_type(types.unliteral(iterable.type).iterator_type))


def advance(scope: Scope, iterator: Operand) -> tuple[Any, Any, Any]:
    """The iterator's next state, its item, and whether there was one."""
    b, kind = scope.builder, iterator.type
    state = scope.unpack(iterator._replace(type=plain_type(kind)))
    if isinstance(kind, types.RangeIteratorType):
        item, left, step = (each.value for each in state)
        after = cgutils.pack_array(b, [b.add(item, step), b.sub(left, left.type(1)), step])
        return after, item, cgutils.is_not_null(b, left)
    if isinstance(kind, types.ZipType):
        sources = (
            each._replace(type=own) for each, own in zip(state, kind.source_types, strict=True)
        )
        states, items, flags = zip(*(advance(scope, each) for each in sources), strict=True)
        is_valid = cgutils.true_bit
        for flag in flags:
            is_valid = b.and_(is_valid, flag)
        after = scope.context.make_tuple(b, plain_type(kind), states)
        return after, scope.context.make_tuple(b, kind.yield_type, items), is_valid
    source, count = state[0], state[1].value
    if isinstance(kind, types.EnumerateType):
        inner, item, is_valid = advance(scope, source._replace(type=kind.source_type))
        source = source._replace(value=inner)
        item = scope.context.make_tuple(b, kind.yield_type, [count, item])
    elif isinstance(kind, types.UniTupleIter):
        item, *others = (each.value for each in scope.unpack(source))
        for position, other in enumerate(others, 1):
            item = b.select(b.icmp_signed("==", count, word(position)), other, item)
        is_valid = b.icmp_signed("<", count, word(len(source.type)))
    else:
        item, is_valid = _item_of_array(scope, source, count, kind.yield_type)
    return counted(scope, source, b.add(count, word(1))), item, is_valid


def unravel(builder: Any, position: Any, shape: list[Any]) -> list[Any]:
    """The index of an element from its position in C order, which must be inside the shape."""
    indexes = []
    for extent in reversed(shape[1:]):
        indexes.append(builder.urem(position, extent))
        position = builder.udiv(position, extent)
    return [position, *reversed(indexes)][: len(shape)]


def _item_of_array(scope: Scope, array: Operand, position: Any, item_type: Any) -> tuple[Any, Any]:
    b, parts = scope.builder, indexing.ArrayParts(scope, array)
    if isinstance(item_type, types.Array):
        data = parts.pointer(scope, [position])
        row = indexing.make_array(scope, item_type, data, parts.shape[1:], parts.strides[1:])
        return row, b.icmp_signed("<", position, parts.shape[0])
    size = scope.context.data_model_manager[array.type].get(b, array.value, "nitems")
    is_valid, llvm_type = b.icmp_signed("<", position, size), scope.llvm_type(item_type)
    item = Cell(b, llvm_type, llvm_type(None))
    with b.if_then(is_valid):
        pointer = parts.pointer(scope, unravel(b, position, parts.shape))
        item.set(accesses.load(scope, pointer, item_type, array.roots, in_step=False))
    return item.get(), is_valid


def _start_range(scope: Scope, bounds: Operand) -> Any:
    b = scope.builder
    first, stop, step = cgutils.unpack_tuple(b, bounds.value, 3)
    zero, one = step.type(0), step.type(1)
    is_down = b.icmp_signed("<", step, zero)
    distance = b.select(is_down, b.sub(first, stop), b.sub(stop, first))
    stride = b.select(is_down, b.neg(step), step)
    # A step of zero raises, which on a card quietly ends the thread.
    with b.if_then(cgutils.is_null(b, step), likely=False):
        b.branch(scope.program.loop.exit)
    count = b.add(b.udiv(b.sub(distance, one), stride), one)
    count = b.select(b.icmp_signed(">", distance, zero), count, zero)
    return cgutils.pack_array(b, [first, count, step])
