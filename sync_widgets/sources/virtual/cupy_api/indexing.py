"""Indexing a CuPy array: a view, a gather or a scatter. A mask makes the host wait."""

from typing import Any

import numpy as np

from sync_widgets.sources.virtual.cupy_api.arrays import adopted, ndarray
from sync_widgets.sources.virtual.cupy_api.calls import cupy_call
from sync_widgets.sources.virtual.cupy_api.creation import asarray, assign
from sync_widgets.sources.virtual.cupy_api.routines import await_value, deferred, sized_by_values
from sync_widgets.sources.virtual.gpu.memory import Array

Index = tuple[Any, ...]


@cupy_call
def getitem(array: ndarray, index: Any) -> Any:
    items = _on_the_device(index)
    if not any(isinstance(item, ndarray) for item in items):
        return _view(array, items)
    return (_gather_masked if _masks(items) else _gather)(array, items)


@cupy_call
def setitem(array: ndarray, index: Any, value: Any) -> None:
    items = _on_the_device(index)
    if not any(isinstance(item, ndarray) for item in items):
        return assign(_view(array, items), value)
    value = asarray(value) if np.iterable(value) else value
    if masks := _masks(items):
        views = tuple(item._view if isinstance(item, ndarray) else item for item in items)
        # How many it picks, and so whether the values fit, is known only now.
        picked = await_value(lambda: _read(np.broadcast_to(False, array.shape), views), masks)
        np.broadcast_to(np.broadcast_to(False, getattr(value, "shape", ())), picked.shape)
        _scatter_masked(array, items, value)
    else:
        _scatter(array, items, value)


def take(a: Array, indices: Any, axis: int | None = None, out: None = None) -> Any:
    return np.take(a, indices, axis, mode="wrap")


def _view(array: ndarray, items: Index) -> ndarray:
    """With an ellipsis, NumPy gives even a single element as a view."""
    if items and isinstance(items[0], str):  # a field of its records
        return array._viewed_as(array._view[items[0]])
    has_ellipsis = any(item is ... for item in items)
    return array._viewed_as(array._view[items if has_ellipsis else (*items, ...)])


def _on_the_device(index: Any) -> Index:
    return tuple(map(_item, index if isinstance(index, tuple) else (index,)))


def _item(item: Any) -> Any:
    if isinstance(item, slice):
        ends = (item.start, item.stop, item.step)
        return slice(*(end.item() if isinstance(end, ndarray) else end for end in ends))
    if isinstance(item, list | tuple | range) and not item:
        return ndarray(0, np.intp)
    if isinstance(item := adopted(item), list | tuple | range | np.ndarray | bool | np.bool_):
        return asarray(item)
    return item


def _masks(items: Index) -> list[Array]:
    return [item._view for item in items if isinstance(item, ndarray) and item.dtype == bool]


def _wrapped(array: Array, items: Index) -> Index:
    """CuPy cannot raise from a kernel, so an index that is out of bounds wraps around."""
    spans = [
        0 if item is None or item is ... else item.ndim if _is_kind(item, "b") else 1
        for item in items
    ]
    axis, wrapped = 0, []
    for item, span in zip(items, spans, strict=True):
        is_wrapped = _is_kind(item, "iu") and axis < array.ndim and array.shape[axis]
        wrapped.append(item.astype(np.intp) % array.shape[axis] if is_wrapped else item)
        axis += array.ndim - sum(spans) if item is ... else span
    return tuple(wrapped)


def _is_kind(item: Any, kinds: str) -> bool:
    return isinstance(item, np.ndarray) and item.dtype.kind in kinds


def _read(array: Array, items: Index) -> Any:
    return array[_wrapped(array, items)]


def _write(array: Array, items: Index, value: Any) -> None:
    array[_wrapped(array, items)] = value


_gather = deferred(_read, "take", reads="some")
_gather_masked = sized_by_values(_read, "getitem_mask")
_scatter = deferred(_write, "scatter_update", writes="some")
_scatter_masked = deferred(_write, "scatter_update_mask", writes="some", rehearsal=lambda *_: None)
