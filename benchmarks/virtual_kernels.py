"""Threads per second on the virtual GPU's engine, beside Numba's own simulator, in CPU time."""

import math
import statistics
import time
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np
from numba import cuda, float32
from numba.cuda.simulator.kernel import FakeCUDAKernel

from benchmarks.measuring import interleaved, print_table, spread
from sync_widgets.sources.virtual.engine.launch import compile_kernel

ROUNDS = 5
BLOCK = (16, 16, 1)


def sweep(old, new):
    x, y = cuda.grid(2)
    rows, columns = old.shape
    if 0 < y < rows - 1 and 0 < x < columns - 1:
        new[y, x] = float32(0.25) * (old[y - 1, x] + old[y + 1, x] + old[y, x - 1] + old[y, x + 1])


def transpose_tiles(old, new):
    tile = cuda.shared.array((16, 16), float32)
    x, y = cuda.grid(2)
    tile[cuda.threadIdx.y, cuda.threadIdx.x] = old[y, x]
    cuda.syncthreads()
    new[y, x] = tile[cuda.threadIdx.x, cuda.threadIdx.y]


def sum_tiles(old, new):
    part = cuda.shared.array(256, float32)
    x, y = cuda.grid(2)
    t, half = 16 * cuda.threadIdx.y + cuda.threadIdx.x, 128
    part[t] = old[y, x]
    cuda.syncthreads()
    while half:
        if t < half:
            part[t] += part[t + half]
        cuda.syncthreads()
        half //= 2
    new[y, x] = part[0]


CASES = [
    ("No barrier (a Jacobi sweep)", sweep, (6144, 8192)),
    ("1 barrier (a tiled transpose)", transpose_tiles, (2048, 2048)),
    ("9 barriers (a reduction)", sum_tiles, (1024, 1024)),
]
SIMULATED_SHAPE = (32, 32)


def cpu_seconds(job: Callable[[], object]) -> float:
    start = time.process_time()
    job()
    return time.process_time() - start


def plate(shape: tuple[int, int]) -> tuple[tuple[Any, Any], tuple[int, int, int]]:
    arrays = np.ones(shape, np.float32), np.ones(shape, np.float32)
    return arrays, (shape[1] // BLOCK[0], shape[0] // BLOCK[1], 1)


def ns_a_thread(kernel: Any, shape: tuple[int, int]) -> dict[str, list[float]]:
    (arrays, grid), (small, small_grid) = plate(shape), plate(SIMULATED_SHAPE)
    compiled = compile_kernel(kernel, arrays)

    def engine(track: bool) -> float:
        launch = compiled.launch(arrays, grid, BLOCK, 0, track=track)
        return cpu_seconds(lambda: list(launch.run())) * 1e9 / math.prod(shape)

    def simulator() -> float:
        # On a copy, because it swaps `cuda` in a kernel's globals.
        copy = FunctionType(kernel.__code__, {"cuda": cuda, "float32": float32})
        launch = FakeCUDAKernel(copy, device=False)[small_grid, BLOCK]
        return cpu_seconds(lambda: launch(*small)) * 1e9 / math.prod(SIMULATED_SHAPE)

    cases = {
        "simulator": simulator,
        "plain": lambda: engine(False),
        "tracked": lambda: engine(True),
    }
    return interleaved(cases, ROUNDS)


def compile_ms(kernel: Any) -> list[float]:
    arrays, _ = plate(SIMULATED_SHAPE)
    # Another file name each time, so that none is found in the cache.
    codes = (kernel.__code__.replace(co_filename=f"copy {n}") for n in range(ROUNDS))
    copies = [FunctionType(code, kernel.__globals__) for code in codes]
    return [cpu_seconds(lambda copy=copy: compile_kernel(copy, arrays)) * 1e3 for copy in copies]


def main() -> None:
    rows = []
    for title, kernel, shape in CASES:
        times = ns_a_thread(kernel, shape)
        theirs, ours = (statistics.median(times[name]) for name in ("simulator", "plain"))
        rates = f"{1e9 / theirs:,.0f}", f"{1e9 / ours:,.0f}", f"{theirs / ours:,.0f}×"
        costs = spread(times["plain"]), spread(times["tracked"]), spread(compile_ms(kernel), 0)
        rows.append([title, *rates, *costs])
    header = ["Kernel", "Numba's simulator, threads/s", "Engine, threads/s", "Ratio"]
    header += ["ns a thread", "With accesses tracked", "Compiling, ms"]
    print_table("Kernels on the CPU", header, rows)


if __name__ == "__main__":
    main()
