"""Defined before the virtual GPU is on, as a user's may be."""

import numpy as np
from numba import cuda


@cuda.jit(device=True)
def nap(ms):
    for _ in range(ms):
        cuda.nanosleep(1_000_000)


@cuda.jit
def produce(out, ms):
    nap(ms)
    i = cuda.grid(1)
    if i < out.size:
        out[i] = 41


@cuda.jit
def consume(source, out, ms):
    i = cuda.grid(1)
    value = source[i]
    nap(ms)
    out[i] = value + 1


def zeros(size=64):
    """With both kernels compiled."""
    scratch = cuda.device_array(1, np.int32)
    produce[1, 1](scratch, 0)
    consume[1, 1](scratch, scratch, 0)
    return cuda.to_device(np.zeros(size, np.int32))
