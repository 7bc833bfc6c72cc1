"""Makes CuPy arrays, and copies them: from the host, to it, and into one another."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sync_widgets.sources.virtual.cupy_api import pinned
from sync_widgets.sources.virtual.cupy_api.arrays import (
    adopted,
    launch_copy,
    ndarray,
    transfer_queue,
)
from sync_widgets.sources.virtual.cupy_api.calls import cupy_call
from sync_widgets.sources.virtual.cupy_api.kernels import fusion
from sync_widgets.sources.virtual.cupy_api.routines import Function, deferred, operand
from sync_widgets.sources.virtual.cupy_api.streams import BaseStream, queue_of
from sync_widgets.sources.virtual.gpu import transfers
from sync_widgets.sources.virtual.gpu.memory import Array
from sync_widgets.trace.array_layout import numpy_layout

_stack = deferred(lambda *parts: np.array(parts), "concatenate")
_copy_where = deferred(np.copyto, "copy", writes="some")


def empty(shape: Any, dtype: Any = float, order: str = "C") -> ndarray:
    return ndarray(shape, dtype, order=order)


@cupy_call
def full(shape: Any, fill_value: Any, dtype: Any = None, order: str = "C") -> ndarray:
    if dtype is None:
        dtype = (fill_value if isinstance(fill_value, ndarray) else np.asarray(fill_value)).dtype
    result = empty(shape, dtype, order)
    copyto(result, fill_value, "unsafe")
    return result


def zeros(shape: Any, dtype: Any = float, order: str = "C") -> ndarray:
    return _filled(shape, dtype, order, 0)


def ones(shape: Any, dtype: Any = float, order: str = "C") -> ndarray:
    return _filled(shape, dtype, order, 1)


@cupy_call
def _filled(shape: Any, dtype: Any, order: str, value: int) -> ndarray:
    result = empty(shape, dtype, order)
    result.fill(value)
    return result


def like(make: Callable[..., Any]) -> Callable[..., Any]:
    """`zeros_like` from `zeros`, and so on."""

    def make_like(
        a: Any, dtype: Any = None, order: str = "K", subok: None = None, shape: Any = None
    ) -> Any:
        if order in "KA":
            order = "F" if isinstance(a, ndarray | np.ndarray) and a.flags.fnc else "C"
        return make(a.shape if shape is None else shape, a.dtype if dtype is None else dtype, order)

    return make_like


def full_like(a: Any, fill_value: Any, *args: Any, **kwargs: Any) -> Any:
    return like(lambda shape, *rest: full(shape, fill_value, *rest))(a, *args, **kwargs)


@cupy_call
def array(
    obj: Any,
    dtype: Any = None,
    copy: bool | None = True,
    order: str | None = "K",
    subok: bool = False,
    ndmin: int = 0,
    *,
    blocking: bool = False,
) -> ndarray:
    obj, order = adopted(obj), (order or "K").upper()
    if _holds_device_arrays(obj):
        obj, copy = _stack(*obj), False
    if isinstance(obj, ndarray):
        result = obj.astype(obj.dtype if dtype is None else dtype, order, copy=bool(copy))
    else:
        host, queue = np.asarray(obj, dtype), transfer_queue(None)
        if order in "KA":
            order = "F" if host.flags.fnc else "C"
        result = ndarray(host.shape, host.dtype.newbyteorder("="), order=order)
        if result.size:
            pinned.upload(result._view, host, queue)
        if blocking:
            queue.synchronize()
    missing = ndmin - result.ndim
    return result._viewed_as(result._view[(None,) * missing]) if missing > 0 else result


def asarray(
    a: Any,
    dtype: Any = None,
    order: str | None = None,
    *,
    copy: bool | None = None,
    blocking: bool = False,
) -> ndarray:
    return array(a, dtype, copy, order, blocking=blocking)


def ascontiguousarray(a: Any, dtype: Any = None) -> ndarray:
    return array(a, dtype, False, "C", ndmin=1)


def asfortranarray(a: Any, dtype: Any = None) -> ndarray:
    return array(a, dtype, False, "F", ndmin=1)


def copy(a: Any, order: str = "K") -> ndarray:
    return array(a, order=order)


@cupy_call
def asnumpy(
    a: Any,
    stream: BaseStream | None = None,
    order: Any = "C",
    out: Array | None = None,
    *,
    blocking: bool = True,
) -> Array:
    if isinstance(a := adopted(a), ndarray):
        return a.get(stream, order, out, blocking)
    if out is None:
        return np.asarray(a, order=order)
    out[...] = a
    return out


@cupy_call
def copyto(dst: ndarray, src: Any, casting: Any = "same_kind", where: Any = None) -> None:
    if not isinstance(dst, ndarray):
        raise TypeError(f"copyto writes to a cupy.ndarray, and got a {type(dst).__name__}.")
    src = operand(src)
    sample = np.empty((), src.dtype) if isinstance(src, ndarray) else src
    np.copyto(np.empty((), dst.dtype), sample, casting)  # raises now, if it may not be cast
    if where is not None:
        _copy_where(dst, src, casting, where)
    elif isinstance(src, ndarray):
        assign(dst, src)
    else:
        launch_copy(dst._view, np.asarray(src))


def assign(target: ndarray, value: Any) -> None:
    if not isinstance(value := adopted(value), ndarray):
        return target.fill(value)
    into, source = target._view, value._view
    while source.ndim > into.ndim and len(source) == 1:
        source = source[0, ...]
    is_alike = (into.dtype, into.shape, into.strides) == (
        source.dtype,
        source.shape,
        source.strides,
    )
    if not (is_alike and into.flags.forc) or fusion.kernels is not None:
        launch_copy(into, source)
    elif numpy_layout(into) != numpy_layout(source):  # as at the end of `a[1:] += 1`
        transfers.copy(into, source, queue_of())


def uploading(routine: Function) -> Function:
    """For the few that take NumPy arrays, such as a histogram's edges."""

    def uploaded(value: Any) -> Any:
        return asarray(value) if isinstance(value, np.ndarray) else value

    return lambda *args, **kwargs: routine(
        *map(uploaded, args), **{key: uploaded(value) for key, value in kwargs.items()}
    )


def _holds_device_arrays(obj: Any) -> bool:
    if not isinstance(obj, list | tuple) or not obj:
        return False
    return isinstance(obj[0], ndarray) or _holds_device_arrays(obj[0])
