"""Operations on whole arrays, as device functions, so that each of their accesses is checked."""

from typing import Any

from numba.core import cgutils, types

from sync_widgets.sources.virtual.engine.abi import Site
from sync_widgets.sources.virtual.engine.codegen import accesses, indexing, iterators
from sync_widgets.sources.virtual.engine.codegen.scope import Scope
from sync_widgets.sources.virtual.engine.codegen.values import Operand, larger, word
from sync_widgets.sources.virtual.engine.intrinsics.registry import (
    callable_from_routines,
    intrinsic,
    routine,
)

_index = callable_from_routines("index")
_broadcast_item = callable_from_routines("broadcast_item")
_zero_for_sums = callable_from_routines("zero_for_sums")


@intrinsic("index", lambda position, shape: shape, is_pure=True)
def _index_at(scope: Scope, result: Any, position: Operand, shape: Operand) -> Any:
    b = scope.builder
    extents = [larger(b, each.value, word(1)) for each in scope.unpack(shape)]
    indexes = iterators.unravel(b, scope.cast(position, types.intp), extents)
    return scope.context.make_tuple(b, result, indexes)


@intrinsic("zero_for_sums", lambda array: _sum_type(array.dtype), is_pure=True)
def _zero(scope: Scope, result: Any, array: Operand) -> Any:
    return scope.llvm_type(result)(None)


def _sum_type(item: Any) -> Any:
    if isinstance(item, types.Integer | types.Boolean):
        return types.int64 if getattr(item, "signed", True) else types.uint64
    return item


@routine("method.fill")
def _fill(array: Any, value: Any) -> None:
    for position in range(array.size):
        array[_index(position, array.shape)] = value


@routine("copy")
def _copy(target: Any, source: Any) -> None:
    for position in range(target.size):
        index = _index(position, target.shape)
        target[index] = _broadcast_item(source, index, target.shape)


@routine("copy_tuple")
def _copy_tuple(target: Any, values: Any) -> None:
    if len(target) != len(values):
        raise ValueError("cannot assign a slice from a tuple of another size")
    for position, value in enumerate(values):
        target[position] = value


@routine("ufunc1")
def _unary(ufunc: Any, x: Any, out: Any) -> Any:
    for position in range(out.size):
        index = _index(position, out.shape)
        out[index] = ufunc(_broadcast_item(x, index, out.shape))
    return out


@routine("ufunc2")
def _binary(ufunc: Any, x: Any, y: Any, out: Any) -> Any:
    for position in range(out.size):
        index = _index(position, out.shape)
        out[index] = ufunc(
            _broadcast_item(x, index, out.shape), _broadcast_item(y, index, out.shape)
        )
    return out


@intrinsic("broadcast_item", lambda source, index, shape: getattr(source, "dtype", source))
def _broadcast(scope: Scope, result: Any, source: Operand, index: Operand, shape: Operand) -> Any:
    if not isinstance(source.type, types.Array):
        return source
    b, own = scope.builder, indexing.ArrayParts(scope, source).shape
    # Leading axes that only the source has must be 1 long.
    pairs = [(word(0), word(1))] * len(own) + [
        (i.value, n.value) for i, n in zip(scope.unpack(index), scope.unpack(shape), strict=True)
    ]
    indexes, misfits = [], cgutils.false_bit
    for extent, (position, wanted) in zip(own, pairs[len(pairs) - len(own) :], strict=True):
        is_single = b.icmp_signed("==", extent, word(1))
        misfits = b.or_(misfits, b.and_(b.not_(is_single), b.icmp_signed("!=", extent, wanted)))
        indexes.append(Operand(b.select(is_single, word(0), position), types.intp))
    with b.if_then(misfits, likely=False):
        site = Site("raise", scope.place, detail="ValueError('the shapes do not match')")
        scope.program.log(site, [], is_fatal=True)
    pointer = indexing.element_pointer(scope, source, scope.pack(indexes), "read")
    return accesses.load(scope, pointer, result, source.roots)


@routine("method.sum", "numpy.sum")
def _sum(array: Any) -> Any:
    total = _zero_for_sums(array)
    for value in array.flat:
        total += value
    return total


@routine("method.prod", "numpy.prod")
def _product(array: Any) -> Any:
    total = _zero_for_sums(array) + True
    for value in array.flat:
        total *= value
    return total


@routine("method.mean", "numpy.mean")
def _mean(array: Any) -> Any:
    return array.sum() / array.size


@routine("method.min", "numpy.min", "numpy.amin")
def _least(array: Any) -> Any:
    best = array[_index(0, array.shape)]
    for value in array.flat:
        best = min(best, value)
    return best


@routine("method.max", "numpy.max", "numpy.amax")
def _greatest(array: Any) -> Any:
    best = array[_index(0, array.shape)]
    for value in array.flat:
        best = max(best, value)
    return best


@routine("method.any", "numpy.any")
def _any(array: Any) -> bool:
    is_found = False
    for value in array.flat:
        is_found |= bool(value)
    return is_found


@routine("method.all", "numpy.all")
def _all(array: Any) -> bool:
    holds = True
    for value in array.flat:
        holds &= bool(value)
    return holds


@routine("builtins.sum")
def _builtin_sum(values: Any, start: Any = 0) -> Any:
    total = start
    for value in values:
        total += value
    return total
