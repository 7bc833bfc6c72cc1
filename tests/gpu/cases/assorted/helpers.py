"""Small utilities of the kind that users keep beside their GPU code."""

import ctypes
import functools

import cupy as cp
import numpy as np


@functools.cache
def stream_ordered_pool():
    return cp.cuda.MemoryAsyncPool()


@functools.cache
def managed_pool():
    return cp.cuda.MemoryPool(cp.cuda.malloc_managed)


def as_numpy(managed):
    """A NumPy view of a float32 CuPy array that lies in managed memory."""
    return np.ctypeslib.as_array((ctypes.c_float * managed.size).from_address(managed.data.ptr))


# CuPy's own host transfers refuse a capturing stream, so graphs go to the runtime.
def enqueue_upload(device, host, stream):
    kind = cp.cuda.runtime.memcpyHostToDevice
    cp.cuda.runtime.memcpyAsync(device.data.ptr, host.ctypes.data, host.nbytes, kind, stream.ptr)


def enqueue_download(host, device, stream):
    kind = cp.cuda.runtime.memcpyDeviceToHost
    cp.cuda.runtime.memcpyAsync(host.ctypes.data, device.data.ptr, host.nbytes, kind, stream.ptr)
