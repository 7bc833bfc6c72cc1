"""What kernels are found to read and write, from PTX that is compiled here without a GPU."""

import struct
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sync_widgets.sources.ptx.footprints import KernelAnalysis
from sync_widgets.sources.ptx.parsing import parse_kernel
from sync_widgets.trace.regions import Region
from tests.helpers.branches import must_reach, reached

N = 1 << 20


def analysis_of_c(body, extra="", parameters="float* x, float* y, int n"):
    pytest.importorskip("cupy", reason="needs the cu13 extra")
    from cupy.cuda.compiler import _NVRTCProgram

    source = f"""{extra}
    extern "C" __global__ void k({parameters}) {{
        int i = blockIdx.x * blockDim.x + threadIdx.x; {body}
    }}"""
    ptx, _ = _NVRTCProgram(source).compile(("-arch=compute_90",))
    return KernelAnalysis(parse_kernel(ptx.decode(), "k"))


def launch(analysis, n=N, blocks=N // 256, threads=256):
    parameters = [bytes(8), bytes(8), struct.pack("<i", n)]
    found = analysis.footprint(parameters, {(0, 0), (1, 0)}, (blocks, 1, 1), (threads, 1, 1))
    uses = {("xy"[index], mode): regions for ((index, _), mode), regions in found.uses.items()}
    return uses, found.blind_spot


def floats(start, stop, step=1):
    return [Region.of(4 * start, 4, [(len(range(start, stop, step)), 4 * step)])]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (
            "if (i < n - 1) y[i] = x[i + 1];",
            {("x", "read"): floats(1, 1000), ("y", "write"): floats(0, 999)},
        ),
        ("if (i >= n) x[i] = 1;", {("x", "write"): floats(1000, N)}),
        ("x[2 * i + 1] = 1;", {("x", "write"): floats(1, 2 * N, 2)}),
        ("if (i == 0 || i == n) x[i] = 1;", {("x", "write"): floats(0, 1) + floats(1000, 1001)}),
        ("atomicAdd(y, x[i]);", {("x", "read"): floats(0, N), ("y", "atomic"): floats(0, 1)}),
        ("y[(int)x[i]] = 1;", {("x", "read"): floats(0, N), ("y", "write"): []}),
        ("if (x[i] > 0) y[i] = 1;", {("x", "read"): floats(0, N), ("y", "write"): []}),
        (
            "float v = x[i]; while (v < n) v = sqrtf(v) + v; y[i] = v;",
            {("x", "read"): floats(0, N), ("y", "write"): floats(0, N)},
        ),
        ("(n > 5 ? x : y)[i] = 1;", {("x", "write"): floats(0, N), ("y", "write"): []}),
        (
            "__shared__ float s[256]; s[threadIdx.x] = x[i]; __syncthreads(); y[i] = s[0];",
            {("x", "read"): floats(0, N), ("y", "write"): floats(0, N)},
        ),
        ('printf("%f", x[i]);', {("x", "read"): floats(0, N)}),
    ],
)
def test_directions_and_extents(body, expected):
    assert launch(analysis_of_c(body), n=1000) == (expected, None)


def test_a_grid_stride_loop_covers_its_array():
    analysis = analysis_of_c("for (; i < n; i += gridDim.x * blockDim.x) x[i] = 1;")
    assert launch(analysis, blocks=32) == ({("x", "write"): floats(0, N)}, None)


def test_pointers_are_followed_through_calls():
    extra = "__noinline__ __device__ float* next(float* p, int i) { p[i] += 1; return p + 1; }"
    uses, blind_spot = launch(analysis_of_c("next(x, i); next(y, 0)[i] = 2;", extra))
    assert uses == {
        ("x", "read"): floats(0, N),
        ("x", "write"): floats(0, N),
        ("y", "read"): floats(0, 1),
        ("y", "write"): floats(0, N + 1),
    }
    assert blind_spot is None


@pytest.mark.parametrize(
    ("extra", "body", "reason"),
    [
        ("", "((float**)x)[i][0] = 1;", "not one of its arguments"),
        ("__device__ int total;", "total = i;", "variable of its module"),
        ("", "x[i] = tex1Dfetch<float>((cudaTextureObject_t)y, i);", "instruction tex"),
        ("", "free(x);", "cannot be read"),
    ],
)
def test_what_cannot_be_followed_is_owned_up_to(extra, body, reason):
    assert reason in launch(analysis_of_c(body, extra))[1]


GUARDS = ["1", "i < n", "i % 2", "i % 3 == 1", "i / 100 % 2", "threadIdx.x > 0", "i < 7 || i > n"]
INDEXES = ["i", "3 * i + 2", "i / 2", "(i + n) % 5000", "i ^ 1", "9000 - i", "i * i % 977"]


@must_reach(all_claimed=4, part_claimed=7)
@settings(max_examples=40)
@given(st.sampled_from(GUARDS), st.sampled_from(INDEXES), st.integers(8, 5000), st.integers(1, 70))
def test_every_byte_that_is_claimed_is_really_written(guard, index, n, blocks):
    uses, _ = launch(analysis_of_c(f"if ({guard}) x[{index}] = 1;"), n, blocks, 128)
    in_python = str.maketrans({"/": "//"})
    guard = guard.translate(in_python).replace("||", "or").replace("threadIdx.x", "i % 128")
    program = f"{{{index.translate(in_python)} for i in range({blocks * 128}) if {guard}}}"
    written = eval(program, {"n": n})
    claimed = set()
    for region in uses["x", "write"]:
        starts = np.arange(region.address, region.address + region.width, 4)
        for count, stride in region.steps:
            starts = np.add.outer(starts, np.arange(count) * stride)
        claimed |= set(starts.ravel() // 4)
    assert claimed <= written
    assert claimed
    reached(all_claimed=claimed == written, part_claimed=claimed < written)


def test_a_numba_stencil_through_a_device_function(monkeypatch):
    from numba import cuda, float32

    card = SimpleNamespace(compute_capability=(9, 0))
    monkeypatch.setattr(cuda.dispatcher, "get_current_device", lambda: card)

    @cuda.jit(device=True)
    def above(row, x):
        return row[x]

    def sweep(old, new):
        x, y = cuda.grid(2)
        if 0 < y < old.shape[0] - 1 and 0 < x < old.shape[1] - 1:
            new[y, x] = above(old[y - 1], x)

    ptx, _ = cuda.compile_ptx(sweep, (float32[:, ::1],) * 2, cc=(9, 0))
    symbol = ptx.partition(".entry ")[2].partition("(")[0]
    array = [struct.pack("<q", v) for v in (0, 0, 300 * 500, 4, 0, 300, 500, 2000, 4)]
    analysis = KernelAnalysis(parse_kernel(ptx, symbol))
    assert analysis.footprint(array * 2, {(4, 0), (13, 0)}, (16, 38, 1), (32, 8, 1)) == (
        {
            ((4, 0), "read"): [Region(4, 498 * 4, ((298, 2000),))],
            ((13, 0), "write"): [Region(2004, 498 * 4, ((298, 2000),))],
        },
        None,
    )
