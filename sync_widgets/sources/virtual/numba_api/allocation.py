"""Numba's functions that make, pin and convert arrays."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any

import numpy as np

from sync_widgets.libraries.numba import NumbaAdapter
from sync_widgets.sources.virtual.gpu import transfers
from sync_widgets.sources.virtual.gpu.memory import Array
from sync_widgets.sources.virtual.numba_api import arrays, streams
from sync_widgets.sources.virtual.numba_api.arrays import DeviceNDArray, allocated, order_of
from sync_widgets.sources.virtual.numba_api.calls import ARRAY_NS, costing

_array_call = costing(ARRAY_NS)


@_array_call
def device_array(
    shape: Any, dtype: Any = np.float64, strides: Any = None, order: Any = "C", stream: Any = 0
) -> DeviceNDArray:
    return DeviceNDArray.of(allocated(shape, dtype, strides, order, "device"), stream)


@_array_call
def pinned_array(
    shape: Any, dtype: Any = np.float64, strides: Any = None, order: Any = "C"
) -> Array:
    return allocated(shape, dtype, strides, order, "pinned")


def mapped_array(
    shape: Any,
    dtype: Any = np.float64,
    strides: Any = None,
    order: Any = "C",
    stream: Any = 0,
    portable: bool = False,
    wc: bool = False,
) -> Array:
    array = pinned_array(shape, dtype, strides, order).view(arrays.MappedNDArray)
    array.stream = stream
    return array


@_array_call
def managed_array(
    shape: Any,
    dtype: Any = np.float64,
    strides: Any = None,
    order: Any = "C",
    stream: Any = 0,
    attach_global: bool = True,
) -> Array:
    array = allocated(shape, dtype, strides, order, "managed").view(arrays.ManagedNDArray)
    array.stream = stream
    return array


def device_array_like(ary: Any, stream: Any = 0) -> DeviceNDArray:
    return device_array(ary.shape, ary.dtype, order=order_of(ary), stream=stream)


def pinned_array_like(ary: Any) -> Array:
    return pinned_array(ary.shape, ary.dtype, order=order_of(ary))


def mapped_array_like(ary: Any, stream: Any = 0, portable: bool = False, wc: bool = False) -> Array:
    return mapped_array(ary.shape, ary.dtype, order=order_of(ary), stream=stream)


@_array_call
def to_device(obj: Any, stream: Any = 0, copy: bool = True, to: Any = None) -> Any:
    if to is None:
        if arrays.data_of(obj) is not None:
            return obj if hasattr(obj, "__cuda_ndarray__") else as_cuda_array(obj)
        obj = np.asarray(obj)
        if obj.size and 0 in obj.strides:  # a broadcast, of which only the core is copied
            core = obj[(*(slice(None if step else 1) for step in obj.strides), ...)]
            data = to_device(core.copy(), stream, copy)._data
            steps = [step * bool(own) for step, own in zip(data.strides, obj.strides, strict=True)]
            return DeviceNDArray(obj.shape, steps, obj.dtype, stream, data)
        arrays.contiguous(obj)
        # A queued upload may lose a race, and then what was there before must show.
        data = allocated(obj.shape, obj.dtype, None, order_of(obj), "device", stream or not copy)
        to = DeviceNDArray.of(data, stream)
    if copy:
        to.copy_to_device(obj, stream)
    return to


@_array_call
def from_cuda_array_interface(
    desc: dict[str, Any], owner: object = None, sync: bool = True
) -> DeviceNDArray:
    stream = streams.external_stream(desc["stream"]) if desc.get("stream") else None
    if stream and sync and os.environ.get("NUMBA_CUDA_ARRAY_INTERFACE_SYNC") != "0":
        stream.synchronize()
    return DeviceNDArray.of(arrays.data_at(desc), stream or 0, owner)


def as_cuda_array(obj: Any, sync: bool = True) -> DeviceNDArray:
    if not hasattr(obj, "__cuda_array_interface__"):
        raise TypeError("*obj* doesn't implement the cuda array interface.")
    return from_cuda_array_interface(obj.__cuda_array_interface__, obj, sync)


@contextlib.contextmanager
def pinned(*arylist: Array) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for array in arylist:
            stack.enter_context(transfers.pinned(arrays.contiguous(array), NumbaAdapter.name))
        yield


@contextlib.contextmanager
def mapped(*arylist: Array, stream: Any = 0) -> Iterator[Any]:
    with pinned(*arylist):
        views = [DeviceNDArray.of(array, stream) for array in arylist]
        yield views[0] if len(views) == 1 else views
