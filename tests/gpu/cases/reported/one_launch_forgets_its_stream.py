"""Symptom: three independent streams give the right answer but never overlap.

Cause: one small launch lacks its stream argument. On the legacy default stream it waits
for all blocking streams and they all wait for it. That also means there is no race.

Returns: a 3 x 8192 array of 3.0 from both.
"""

import numpy as np
from numba import cuda, float32

EXPECT = "default-stream-barrier"


@cuda.jit
def relax(x, rounds):
    """Slow on purpose: takes every element to exactly 2.0 (no change if rounds is 0)."""
    i = cuda.grid(1)
    if i < x.size:
        v = x[i]
        for _ in range(rounds):
            v = v * float32(0.5) + float32(1.0)
        x[i] = v


@cuda.jit
def add_one(src, dst):
    i = cuda.grid(1)
    if i < dst.size:
        dst[i] = src[i] + float32(1.0)


def broken():
    streams = [cuda.stream() for _ in range(3)]
    host = cuda.pinned_array((3, 8192), np.float32)
    host[:] = 0
    chunks = [cuda.to_device(row, stream=s) for row, s in zip(host, streams, strict=True)]

    for stream, chunk in zip(streams, chunks, strict=True):
        relax[128, 64, stream](chunk, 2_000_000)
        add_one[128, 64](chunk, chunk)
    for stream, chunk, row in zip(streams, chunks, host, strict=True):
        chunk.copy_to_host(row, stream=stream)
    for stream in streams:
        stream.synchronize()
    return host.copy()


def fixed():
    streams = [cuda.stream() for _ in range(3)]
    host = cuda.pinned_array((3, 8192), np.float32)
    host[:] = 0
    chunks = [cuda.to_device(row, stream=s) for row, s in zip(host, streams, strict=True)]

    for stream, chunk in zip(streams, chunks, strict=True):
        relax[128, 64, stream](chunk, 2_000_000)
        add_one[128, 64, stream](chunk, chunk)
    for stream, chunk, row in zip(streams, chunks, host, strict=True):
        chunk.copy_to_host(row, stream=stream)
    for stream in streams:
        stream.synchronize()
    return host.copy()
