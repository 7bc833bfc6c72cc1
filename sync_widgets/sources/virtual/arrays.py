"""Stand-ins for Numba's device arrays, pinned memory and copies, backed by NumPy."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from sync_widgets.sources.virtual.driver import Array, driver
from sync_widgets.sources.virtual.streams import handle_of
from sync_widgets.sources.virtual.unsupported import StandIn, needs_a_gpu
from sync_widgets.trace.array_layout import numpy_layout

_POISON = 0x7F  # a huge number in any type, so uninitialised memory cannot pass for zeros


class DeviceNDArray(StandIn):
    __cuda_ndarray__ = True
    _unsupported = (
        *("T", "transpose", "split", "squeeze", "view", "getitem", "setitem", "flags", "gpu_data"),
        *("alloc_size", "device_ctypes_pointer", "get_ipc_handle", "__cuda_array_interface__"),
        *("is_c_contiguous", "is_f_contiguous"),
    )

    def __init__(self, data: Array, stream: Any = 0) -> None:
        self._data = data
        self.stream = stream
        self.shape, self.strides, self.dtype = data.shape, data.strides, data.dtype
        self.size, self.ndim, self.nbytes = data.size, data.ndim, data.nbytes

    def __len__(self) -> int:
        return len(self._data)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self.copy_to_host(), dtype)

    def __getitem__(self, index: Any) -> Any:
        parts = index if isinstance(index, tuple) else (index,)
        if not all(isinstance(part, int | np.integer | slice) for part in parts):
            raise TypeError("A device array takes only integers and slices as its index")
        part = DeviceNDArray(self._data[(*parts, ...)], self.stream)
        return part if part.ndim else part.copy_to_host()[()]

    def __setitem__(self, index: Any, value: Any) -> None:
        raise needs_a_gpu(
            "Assigning to a device array from the host, in place of `copy_to_device`,"
        )

    def bind(self, stream: Any = 0) -> "DeviceNDArray":
        return DeviceNDArray(self._data, stream)

    def reshape(self, *shape: Any, order: Any = "C") -> "DeviceNDArray":
        return DeviceNDArray(_contiguous(self._data).reshape(*shape, order=order), self.stream)

    def ravel(self, order: Any = "C", stream: Any = 0) -> "DeviceNDArray":
        return self.reshape(-1, order=order).bind(stream or self.stream)

    def copy_to_device(self, ary: Any, stream: Any = 0) -> None:
        source = ary._data if isinstance(ary, DeviceNDArray) else np.ascontiguousarray(ary)
        _check_alike(self._data, source)
        copy(self._data, source, stream or self.stream)

    def copy_to_host(self, ary: Any = None, stream: Any = 0) -> Array:
        target: Array = np.empty_like(self._data) if ary is None else ary
        if isinstance(target, DeviceNDArray):
            raise TypeError("copy_to_host needs a NumPy array. On the GPU, use copy_to_device")
        _check_alike(self._data, target)
        copy(target, self._data, stream or self.stream)
        return target


class MappedNDArray(np.ndarray[Any, Any]):
    """Host memory that a kernel uses in place."""


def copy(target: Array, source: Array, stream: Any) -> None:
    if not target.size:
        return
    dst, src = (numpy_layout(_contiguous(array))[0] for array in (target, source))
    with driver.lock:
        memory = {"src": driver.memory_at(src), "dst": driver.memory_at(dst)}
        ends = ["D" if kind == "device" else "H" for kind in memory.values()]
        work = {"kind": "copy", "bytes": target.nbytes, "direction": "TO".join(ends), **memory}
        api = f"cuMemcpy{'to'.join(ends)}{'Async' if stream else ''}"
        where = {"src": src, "dst": dst, "bytes": target.nbytes, "stream": handle_of(stream)}
        driver.call(api, [src, dst], work, **where)
        driver.keep(source if ends[0] == "H" else target)
        target[...] = source.reshape(target.shape)


def _contiguous(array: Array) -> Array:
    if not (array.flags.c_contiguous or array.flags.f_contiguous):
        raise ValueError("A copy moves one block of memory, and this array is not contiguous")
    return array


def _check_alike(first: Array, second: Array) -> None:
    if first.dtype != second.dtype:
        raise TypeError(f"incompatible dtype: {first.dtype} vs. {second.dtype}")
    if first.squeeze().shape != second.squeeze().shape:
        raise ValueError(f"incompatible shape: {first.shape} vs. {second.shape}")


def uninitialised(shape: Any, dtype: Any, strides: Any, order: Any) -> Array:
    if strides is not None:
        raise needs_a_gpu("An array with `strides` of its own")
    array: Array = np.empty(shape, dtype, order)
    if array.dtype.kind not in "biufc":
        raise needs_a_gpu(f"An array of {array.dtype}")
    array.reshape(-1, order=order).view(np.uint8)[:] = _POISON
    return array


def _order_of(ary: Any) -> str:
    flags = (ary._data if isinstance(ary, DeviceNDArray) else ary).flags
    return "F" if flags.f_contiguous and not flags.c_contiguous else "C"


def device_array(
    shape: Any, dtype: Any = np.float64, strides: Any = None, order: Any = "C", stream: Any = 0
) -> DeviceNDArray:
    data = uninitialised(shape, dtype, strides, order)
    driver.allocate(data, "device", "cuMemAlloc")
    return DeviceNDArray(data, stream)


def pinned_array(
    shape: Any, dtype: Any = np.float64, strides: Any = None, order: Any = "C"
) -> Array:
    data = uninitialised(shape, dtype, strides, order)
    driver.allocate(data, "pinned", "cuMemHostAlloc")
    return data


def mapped_array(
    shape: Any, dtype: Any = np.float64, strides: Any = None, order: Any = "C", stream: Any = 0
) -> Array:
    return pinned_array(shape, dtype, strides, order).view(MappedNDArray)


def device_array_like(ary: Any, stream: Any = 0) -> DeviceNDArray:
    return device_array(ary.shape, ary.dtype, order=_order_of(ary), stream=stream)


def pinned_array_like(ary: Any) -> Array:
    return pinned_array(ary.shape, ary.dtype, order=_order_of(ary))


def mapped_array_like(ary: Any, stream: Any = 0) -> Array:
    return mapped_array(ary.shape, ary.dtype, order=_order_of(ary))


def to_device(obj: Any, stream: Any = 0, copy: bool = True, to: Any = None) -> Any:
    if to is None:
        if isinstance(obj, DeviceNDArray | MappedNDArray):
            return obj
        obj = _contiguous(np.asanyarray(obj))
        to = device_array_like(obj, stream)
    if copy:
        to.copy_to_device(obj, stream)
    return to


@contextlib.contextmanager
def pinned(*arylist: Array) -> Iterator[None]:
    indexes = [driver.allocate(array, "pinned", "cuMemHostRegister") for array in arylist]
    try:
        yield
    finally:
        for index in indexes:
            driver.release(index, "cuMemHostUnregister")


def is_cuda_array(obj: Any) -> bool:
    return isinstance(obj, DeviceNDArray | MappedNDArray)


driver.array_readers[DeviceNDArray] = lambda array: numpy_layout(array._data)
