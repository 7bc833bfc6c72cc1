"""Pinned host arrays, and the pinned buffers through which `asarray` uploads."""

import collections
import ctypes
import math
from typing import Any

import numpy as np

from sync_widgets.sources.virtual.cupy_api.calls import cupy_call
from sync_widgets.sources.virtual.cupy_api.memory import malloc_pinned
from sync_widgets.sources.virtual.cupy_api.pools import Allocator, default_pinned_pool
from sync_widgets.sources.virtual.gpu import streams, transfers
from sync_widgets.sources.virtual.gpu.driver import driver
from sync_widgets.sources.virtual.gpu.memory import Array

_STAGED_BYTES_PER_NS = 8

_uploading: collections.deque[tuple[streams.Event, Array]] = collections.deque()
_allocator: Allocator = default_pinned_pool.malloc


def set_pinned_memory_allocator(allocator: Allocator | None = None) -> None:
    global _allocator
    _allocator = allocator or malloc_pinned


@cupy_call
def alloc_pinned_memory(size: int) -> Any:
    """A ctypes array, since before Python 3.12 a plain class cannot offer a buffer."""
    _forget_finished_uploads()
    mem = _allocator(size).mem
    pointer: Any = (ctypes.c_ubyte * size).from_address(mem.ptr)
    pointer.mem, pointer.ptr, pointer.size = mem, mem.ptr, lambda: size
    return pointer


@cupy_call
def empty_pinned(shape: Any, dtype: Any = float, order: Any = "C") -> Array:
    shape = np.broadcast_shapes(shape)
    buffer = alloc_pinned_memory(math.prod(shape) * np.dtype(dtype).itemsize)
    return np.ndarray(shape, dtype, buffer, order=order)


@cupy_call
def zeros_pinned(shape: Any, dtype: Any = float, order: Any = "C") -> Array:
    array = empty_pinned(shape, dtype, order)
    array.fill(0)
    return array


@cupy_call
def upload(target: Array, source: Array, stream: streams.Stream) -> None:
    """Never waits. A source that is not pinned is first copied into a buffer that is."""
    is_as_target = source.dtype == target.dtype and source.strides == target.strides
    if not (is_as_target and driver.memory.kind_of(source) == "pinned"):
        staged = empty_pinned(target.shape, target.dtype, "C" if target.flags.c_contiguous else "F")
        np.copyto(staged, source, "unsafe")
        driver.clock.advance(staged.nbytes // _STAGED_BYTES_PER_NS)
        source = staged
    transfers.copy(target, source, stream)
    uploaded = streams.Event(has_timing=False)
    uploaded.record(stream)
    _uploading.append((uploaded, source))
    _forget_finished_uploads()


def _forget_finished_uploads() -> None:
    while _uploading and _uploading[0][0].query():
        _uploading.popleft()
