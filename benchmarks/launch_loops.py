"""Loops of tiny kernels, whose time is all the host's. Each sets up, and returns its loop."""

from collections.abc import Callable

import cupy as cp
import numpy as np
from numba import cuda

Loop = Callable[[], object]


@cuda.jit
def add_one(source, target):  # type: ignore[no-untyped-def]  # Numba infers the types
    i = cuda.grid(1)
    if i < target.size:
        target[i] = source[i] + 1


@cuda.jit
def fill(target, value):  # type: ignore[no-untyped-def]
    target[cuda.grid(1)] = value


def numba_swap(launches: int) -> Loop:
    arrays = [cuda.to_device(np.zeros(8192, np.float32)) for _ in range(2)]

    def loop() -> None:
        a, b = arrays
        for _ in range(launches):
            add_one[128, 64](a, b)
            a, b = b, a

    return loop


def numba_new_number(launches: int) -> Loop:
    target = cuda.to_device(np.zeros(8192, np.float32))

    def loop() -> None:
        for step in range(launches):
            fill[128, 64](target, step)

    return loop


def numba_new_view(launches: int) -> Loop:
    rows = cuda.to_device(np.zeros((launches, 8192), np.float32))

    def loop() -> None:
        for step in range(launches):
            fill[128, 64](rows[step], 1)

    return loop


def cupy_in_place(launches: int) -> Loop:
    a, b = cp.zeros(8192, np.float32), cp.ones(8192, np.float32)

    def loop() -> None:
        for _ in range(launches):
            cp.add(a, b, out=a)

    return loop


def cupy_new_result(launches: int) -> Loop:
    def loop() -> None:
        a = cp.zeros(8192, np.float32)
        for _ in range(launches):
            a = a + 1

    return loop


def cupy_raw_kernel(launches: int) -> Loop:
    source = 'extern "C" __global__ void put(int *x, int value) { x[threadIdx.x] = value; }'
    put, target = cp.RawKernel(source, "put"), cp.zeros(256, np.int32)

    def loop() -> None:
        for step in range(launches):
            put((1,), (256,), (target, np.int32(step)))

    return loop


def cupy_new_view(launches: int) -> Loop:
    rows = cp.zeros((launches, 256), np.float32)

    def loop() -> None:
        for row in rows:
            row += 1

    return loop


LOOPS = {
    "Numba, two arrays": numba_swap,
    "Numba, a new number each time": numba_new_number,
    "Numba, a new view each time": numba_new_view,
    "CuPy, `add` in place": cupy_in_place,
    "CuPy, `a = a + 1`": cupy_new_result,
    "CuPy, a raw kernel with a new number": cupy_raw_kernel,
    "CuPy, a new view each time": cupy_new_view,
}
