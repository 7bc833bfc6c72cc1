"""What a capture costs, on a GPU: python benchmarks/capture_cost.py"""

import statistics
import time
from collections.abc import Callable

import cupy as cp
import numpy as np
from numba import cuda

import sync_widgets as sw

LAUNCHES, ROUNDS = 5000, 5


@cuda.jit
def add_one(source, target):  # type: ignore[no-untyped-def]  # Numba infers the types
    i = cuda.grid(1)
    if i < target.size:
        target[i] = source[i] + 1


def numba_loop() -> None:
    a, b = (cuda.to_device(np.zeros(8192, np.float32)) for _ in range(2))
    for _ in range(LAUNCHES):
        add_one[128, 64](a, b)
        a, b = b, a


def cupy_loop() -> None:
    a = cp.zeros(8192, np.float32)
    for _ in range(LAUNCHES):
        a = a + 1


def cupy_rows() -> None:
    for row in cp.zeros((LAUNCHES, 256), np.float32):
        row += 1


def seconds(function: Callable[[], object]) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def measure(loop: Callable[[], None]) -> list[float]:
    plain = seconds(loop)
    with sw.capture() as trace:
        captured = seconds(loop)
        block_ended = time.perf_counter()
    return [plain, captured, time.perf_counter() - block_ended, seconds(trace.findings)]


if __name__ == "__main__":
    print(f"{'µs per launch':14}{'plain':>10}{'captured':>10}{'at exit':>10}{'findings':>10}")
    for loop in (numba_loop, cupy_loop, cupy_rows):
        measure(loop)  # compiles
        rounds = [measure(loop) for _ in range(ROUNDS)]
        medians = (
            statistics.median(column) / LAUNCHES * 1e6 for column in zip(*rounds, strict=True)
        )
        print(f"{loop.__name__:14}", *(f"{median:10.1f}" for median in medians), sep="")
