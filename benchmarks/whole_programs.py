"""Ordinary programs with short kernels. Each sets up, and returns a run that ends with a wait."""

import importlib.util
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import cupy as cp
import numpy as np
from numba import cuda

from benchmarks.launch_loops import add_one

Run = Callable[[], object]


def numba_thread_pool() -> Run:
    """Four threads share 64 tasks. Each uploads, launches 20 kernels, and downloads."""
    inputs = [np.full(1 << 16, task, np.float32) for task in range(64)]

    def task(values: np.ndarray) -> float:
        stream = cuda.stream()
        a = cuda.to_device(values, stream)
        b = cuda.device_array_like(a, stream)
        for _ in range(20):
            add_one[256, 256, stream](a, b)
            a, b = b, a
        result = a.copy_to_host(stream=stream)
        stream.synchronize()
        return float(result.sum())

    def run() -> list[float]:
        with ThreadPoolExecutor(4) as pool:
            return list(pool.map(task, inputs))

    return run


def sparse_cg() -> Run:
    """Ten solves by conjugate gradients, with 147,456 unknowns."""
    from tests.gpu.cases.reported import cupy_sparse_cg

    matrix = cupy_sparse_cg.screened_poisson(384)
    b = cp.random.RandomState(0).standard_normal(matrix.shape[0])

    def run() -> None:
        for _ in range(10):
            cupy_sparse_cg.solve(matrix, b)

    return run


def torch_training() -> Run:
    """24 steps of a small convolutional net, with Adam, autocast and a pinned prefetcher."""
    from tests.gpu.cases.reported import torch_training_with_prefetcher

    run: Run = torch_training_with_prefetcher.fixed
    return run


PROGRAMS = {"Numba in a thread pool": numba_thread_pool, "Sparse CG in CuPy": sparse_cg}
if importlib.util.find_spec("torch"):
    PROGRAMS["PyTorch training"] = torch_training
