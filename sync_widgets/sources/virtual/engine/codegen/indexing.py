"""Elements, views and fields of arrays, with every index checked."""

from collections.abc import Sequence
from typing import Any

from numba.core import cgutils, types
from numba.np import arrayobj

from sync_widgets.sources.virtual.engine.abi import Site
from sync_widgets.sources.virtual.engine.codegen import accesses
from sync_widgets.sources.virtual.engine.codegen.scope import Scope
from sync_widgets.sources.virtual.engine.codegen.values import BYTE, WORD, Cell, Operand, at, word
from sync_widgets.sources.virtual.unsupported import needs_a_gpu
from sync_widgets.trace.records import Mode


class ArrayParts:
    def __init__(self, scope: Scope, array: Operand) -> None:
        b, self.type = scope.builder, array.type
        model = scope.context.data_model_manager[array.type]
        self.data = model.get(b, array.value, "data")
        self.shape = cgutils.unpack_tuple(b, model.get(b, array.value, "shape"))
        self.strides = cgutils.unpack_tuple(b, model.get(b, array.value, "strides"))

    def pointer(self, scope: Scope, indexes: Sequence[Any]) -> Any:
        b, offset, strides = scope.builder, word(0), list(self.strides)
        if strides and self.type.layout in "CF":
            size = word(accesses.size_of(scope, self.type.dtype))
            strides[-1 if self.type.layout == "C" else 0] = size
        for index, stride in zip(indexes, strides, strict=False):
            offset = b.add(offset, b.mul(index, stride))
        return at(b, self.data, offset, BYTE)


def make_array(scope: Scope, array_type: Any, data: Any, shape: Any, strides: Any = None) -> Any:
    """Without strides, it is C-contiguous."""
    b, context = scope.builder, scope.context
    shape, size = [word(each) for each in shape], word(accesses.size_of(scope, array_type.dtype))
    if strides is None:
        strides = [size] * len(shape)
        for axis in reversed(range(len(shape) - 1)):
            strides[axis] = b.mul(strides[axis + 1], shape[axis + 1])
    count = word(1)
    for extent in shape:
        count = b.mul(count, extent)
    fields = {
        "nitems": count,
        "itemsize": size,
        "data": at(b, data, 0, context.get_data_type(array_type.dtype)),
        "shape": cgutils.pack_array(b, shape, WORD),
        "strides": cgutils.pack_array(b, [word(each) for each in strides], WORD),
    }
    model = context.data_model_manager[array_type]
    value = model.get_value_type()(None)
    for name, field in fields.items():
        value = model.set(b, value, field, name)
    return value


def is_element(scope: Scope, array: Operand, index: Operand) -> bool:
    parts = index.type if isinstance(index.type, types.BaseTuple) else [index.type]
    return len(parts) == array.type.ndim and all(map(_is_integer, parts))


def element_pointer(scope: Scope, array: Operand, index: Operand, mode: Mode) -> Any:
    parts = ArrayParts(scope, array)
    indexes = dict(enumerate(scope.unpack(index)))
    wrapped, is_outside = _wrapped(scope, parts, indexes)
    if not scope.program.is_checked:
        with scope.builder.if_then(is_outside, likely=False):
            _report(scope, array, parts, indexes, mode)
        return parts.pointer(scope, wrapped)
    pointer = Cell(scope.builder, BYTE.as_pointer(), parts.pointer(scope, wrapped))
    with scope.builder.if_then(is_outside, likely=False):
        _report(scope, array, parts, indexes, mode)
        pointer.set(scope.program.scratch(accesses.size_of(scope, array.type.dtype)))
    return pointer.get()


def view(scope: Scope, array: Operand, index: Operand, mode: Mode) -> Operand:
    b, context, parts = scope.builder, scope.context, ArrayParts(scope, array)
    items = [scope.present(each) for each in scope.unpack(index)]
    indexes, axis = {}, 0
    for position, item in enumerate(items):
        if _is_integer(item.type):
            indexes[axis] = item
            items[position] = Operand(scope.cast(item, types.intp), types.intp)
        elif item.type == types.ellipsis:
            axis += array.type.ndim - sum(each.type != types.none for each in items)
        elif item.type == types.none:
            axis -= 1
        elif not isinstance(item.type, types.SliceType):
            raise scope.refuse(f"A kernel cannot index an array with {item.type}.")
        axis += 1
    source = context.make_array(array.type)(context, b, array.value)
    given = [each.type for each in items], [each.value for each in items]
    data, shape, strides = arrayobj.basic_indexing(context, b, array.type, source, *given)
    is_outside = _wrapped(scope, parts, indexes)[1]
    with b.if_then(is_outside, likely=False):
        _report(scope, array, parts, indexes, mode)
    if scope.program.is_checked:  # the run goes on, with a view that has no elements
        if not shape:
            raise needs_a_gpu("A view with no dimensions")
        shape = [b.select(is_outside, word(0), extent) for extent in shape]
    view_type = array.type.copy(ndim=len(shape), layout="A")
    return Operand(make_array(scope, view_type, data, shape, strides), view_type, array.roots)


def get_field(scope: Scope, record: Operand, name: str) -> Operand:
    item, pointer = _field(scope, record, name)
    if isinstance(item, types.NestedArray):
        value = make_array(scope, item, pointer, item.shape, item.strides)
    else:
        value = accesses.load(scope, pointer, item, record.roots)
    return Operand(value, item, record.roots)


def set_field(scope: Scope, record: Operand, name: str, value: Operand) -> None:
    item, pointer = _field(scope, record, name)
    if isinstance(item, types.NestedArray):
        raise needs_a_gpu(f"Assigning to the whole of the nested array `{name}`")
    set_element(scope, pointer, item, record, value)


def set_element(scope: Scope, pointer: Any, item: Any, owner: Operand, value: Operand) -> None:
    if isinstance(item, types.Record):
        accesses.note_access(scope, "read", value.value, item, value.roots)
    accesses.store(scope, pointer, item, owner.roots, scope.cast(value, item))


def _field(scope: Scope, record: Operand, name: str) -> tuple[Any, Any]:
    return record.type.typeof(name), at(scope.builder, record.value, record.type.offset(name), BYTE)


def _is_integer(numba_type: Any) -> bool:
    if isinstance(numba_type, types.Optional):
        numba_type = numba_type.type
    return isinstance(numba_type, types.Integer | types.IntEnumMember)


def _wrapped(scope: Scope, parts: ArrayParts, indexes: dict[int, Operand]) -> tuple[list[Any], Any]:
    """The indexes, with negative ones counted from the end, and whether any is outside."""
    b, wrapped, is_outside = scope.builder, [], cgutils.false_bit
    for axis, operand in indexes.items():
        index, extent = scope.cast(operand, types.intp), parts.shape[axis]
        if getattr(operand.type, "signed", True):
            index = b.select(b.icmp_signed("<", index, word(0)), b.add(index, extent), index)
        wrapped.append(index)
        is_outside = b.or_(is_outside, b.icmp_unsigned(">=", index, extent))
    return wrapped, is_outside


def _report(
    scope: Scope, array: Operand, parts: ArrayParts, indexes: dict[int, Operand], mode: Mode
) -> None:
    site = Site("bad-index", scope.place, mode, accesses.in_order(array.roots), tuple(indexes))
    address = scope.builder.ptrtoint(parts.data, WORD)
    values = [address, *(scope.cast(each, types.intp) for each in indexes.values()), *parts.shape]
    scope.program.log(site, values, is_fatal=not scope.program.is_checked)
