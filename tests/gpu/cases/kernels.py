"""Kernels and sizes that the cases share. Nothing here touches the GPU on import."""

import cupy as cp
import numpy as np
from cupyx import jit
from numba import cuda, float32

N = 8192
HALF = N // 2
GRID, BLOCK = (128,), (64,)  # one thread for each of N elements
SLOW = 4_000_000  # rounds: about 10 ms
ROUNDS = np.int32(SLOW)  # the same, for raw kernels
BRIEF = np.int32(100_000)


def zeros(shape=N):
    """A Numba array, uploaded on the default stream: only blocking streams are sure to see it."""
    return cuda.to_device(np.zeros(shape, np.float32))


@cuda.jit(device=True)
def settle(v, rounds):
    """Slow on purpose: takes any modest value to exactly 2.0."""
    for _ in range(rounds):
        v = v * float32(0.5) + float32(1.0)
    return v


@cuda.jit
def relax(x, rounds):
    i = cuda.grid(1)
    if i < x.size:
        x[i] = settle(x[i], rounds)


@cuda.jit
def relax_and_add(src, dst, rounds):
    """Only reads src; dst becomes src + 2."""
    i = cuda.grid(1)
    if i < dst.size:
        dst[i] = settle(dst[i], rounds) + src[i]


@cuda.jit
def add_one(src, dst):
    i = cuda.grid(1)
    if i < dst.size:
        dst[i] = src[i] + float32(1.0)


@cuda.jit
def add(a, b, out):
    i = cuda.grid(1)
    if i < out.size:
        out[i] = a[i] + b[i]


@cuda.jit
def fill(out, value):
    i = cuda.grid(1)
    if i < out.size:
        out[i] = value


@cuda.jit
def fill_range(out, start, stop, value):
    i = start + cuda.grid(1)
    if i < stop:
        out[i] = value


@cuda.jit(device=True)
def put(target, i, value):
    target[i] = value


@cuda.jit(device=True)
def put_settled(target, i, rounds):
    put(target, i, settle(float32(i), rounds))


@cuda.jit
def fill_through_helpers(out, rounds):
    i = cuda.grid(1)
    if i < out.size:
        put_settled(out, i, rounds)


@cuda.jit
def tally(bins):
    cuda.atomic.add(bins, cuda.grid(1) % bins.size, float32(1.0))


@cuda.jit
def fill_rows(matrix, value):
    i = cuda.grid(1)
    if i < matrix.shape[0]:
        row = matrix[i]
        for j in range(row.size):
            row[j] = value


@cuda.jit
def add_one_2d(src, dst):
    j, i = cuda.grid(2)
    if i < dst.shape[0] and j < dst.shape[1]:
        dst[i, j] = src[i, j] + float32(1.0)


@cuda.jit
def add_one_striding(src, dst):
    for i in range(cuda.grid(1), dst.size, cuda.gridsize(1)):
        dst[i] = src[i] + float32(1.0)


@cuda.jit
def block_sums(src, sums):
    tile = cuda.shared.array(64, float32)
    tile[cuda.threadIdx.x] = src[cuda.grid(1)]
    cuda.syncthreads()
    if cuda.threadIdx.x == 0:
        total = float32(0.0)
        for k in range(64):
            total += tile[k]
        sums[cuda.blockIdx.x] = total


@cuda.jit
def smooth_interior(src, dst):
    i = cuda.grid(1)
    if 0 < i < dst.size - 1:
        dst[i] = float32(0.5) * (src[i - 1] + src[i + 1])


@cuda.jit
def smooth_halo(src, dst):
    last = dst.size - 1
    if cuda.grid(1) == 0:
        dst[0] = float32(0.5) * (src[last] + src[1])
        dst[last] = float32(0.5) * (src[last - 1] + src[0])


@cuda.jit
def paint(board, colour, value):
    """Writes only the red squares (colour 0) or the black ones (colour 1)."""
    j, i = cuda.grid(2)
    if i < board.shape[0] and j < board.shape[1] and (i + j) % 2 == colour:
        board[i, j] = value


@cuda.jit
def fill_even(out, value):
    i = 2 * cuda.grid(1)
    if i < out.size:
        out[i] = value


@cuda.jit
def fill_odd(out, value):
    i = 2 * cuda.grid(1) + 1
    if i < out.size:
        out[i] = value


@cuda.jit
def fill_unchecked(out, offset):
    out[cuda.grid(1) + offset] = 1.0


raw_relax = cp.RawKernel(
    r"""
    extern "C" __global__ void raw_relax(float* x, int rounds) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        float v = x[i];
        for (int k = 0; k < rounds; ++k) v = v * 0.5f + 1.0f;
        x[i] = v;
    }
    """,
    "raw_relax",
)

# src is only read, though not declared const: many users leave that out.
raw_relax_and_add = cp.RawKernel(
    r"""
    extern "C" __global__ void raw_relax_and_add(float* src, float* dst, int rounds) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        float v = dst[i];
        for (int k = 0; k < rounds; ++k) v = v * 0.5f + 1.0f;
        dst[i] = v + src[i];
    }
    """,
    "raw_relax_and_add",
)

raw_fill = cp.RawKernel(
    r"""
    extern "C" __global__ void raw_fill(float* out, float value, int n) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) out[i] = value;
    }
    """,
    "raw_fill",
)

arithmetic = cp.RawModule(
    code=r"""
    __device__ float cubed(float v) { return v * v * v; }

    extern "C" __global__ void set_three(float* out, int n) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) out[i] = 3.0f;
    }

    extern "C" __global__ void cube(const float* __restrict__ src, float* dst, int n) {
        for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
            dst[i] = cubed(src[i]);
    }
    """
)

squared_gap = cp.ElementwiseKernel(
    "float32 a, float32 b", "float32 gap", "gap = (a - b) * (a - b)", "squared_gap"
)

sum_of_squares = cp.ReductionKernel(
    "float32 v", "float32 total", "v * v", "a + b", "total = a", "0", "sum_of_squares"
)


@jit.rawkernel()
def jit_double(src, dst):
    i = jit.blockIdx.x * jit.blockDim.x + jit.threadIdx.x
    dst[i] = src[i] + src[i]
