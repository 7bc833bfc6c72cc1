"""Symptom: four independent streams run one after another despite blocking=False.

Cause: the destination is ordinary NumPy memory, so each copy holds the host until its
stream has drained and the next stream is fed late.

Returns: a 4 x 8192 array of 2.0 from both.
"""

import cupy as cp
import cupyx
import numpy as np

EXPECT = "pageable-copy"


# Slow on purpose: takes 128 * 64 floats to exactly 2.0 (no change if rounds is 0).
relax = cp.RawKernel(
    r"""
    extern "C" __global__ void relax(float* x, int rounds) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        float v = x[i];
        for (int k = 0; k < rounds; ++k) v = v * 0.5f + 1.0f;
        x[i] = v;
    }
    """,
    "relax",
)


def broken():
    streams = [cp.cuda.Stream(non_blocking=True) for _ in range(4)]
    host = np.zeros((4, 8192), np.float32)
    chunks = []
    for stream in streams:
        with stream:
            chunks.append(cp.zeros(8192, cp.float32))

    for stream, chunk, row in zip(streams, chunks, host, strict=True):
        with stream:
            relax((128,), (64,), (chunk, np.int32(3_000_000)))
            chunk.get(out=row, blocking=False)
    for stream in streams:
        stream.synchronize()
    return host.copy()


def fixed():
    streams = [cp.cuda.Stream(non_blocking=True) for _ in range(4)]
    host = cupyx.zeros_pinned((4, 8192), np.float32)
    chunks = []
    for stream in streams:
        with stream:
            chunks.append(cp.zeros(8192, cp.float32))

    for stream, chunk, row in zip(streams, chunks, host, strict=True):
        with stream:
            relax((128,), (64,), (chunk, np.int32(3_000_000)))
            chunk.get(out=row, blocking=False)
    for stream in streams:
        stream.synchronize()
    return host.copy()
