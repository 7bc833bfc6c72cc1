"""What a capture makes of CuPy programs on the virtual GPU."""

import pytest
from numba import cuda

import sync_widgets as sw
from sync_widgets.sources.virtual.cupy_api.modules import MODULES

cp, cupyx = MODULES["cupy"], MODULES["cupyx"]
pytestmark = pytest.mark.usefixtures("virtual")


def races(trace):
    return [finding for finding in trace.findings() if finding.kind.endswith("race")]


def two_streams():
    return cp.cuda.Stream(non_blocking=True), cp.cuda.Stream(non_blocking=True)


@pytest.mark.parametrize(
    ("other", "kinds"),
    [(slice(0, 1), ["race"]), (slice(1, None, 2), []), ([1], ["possible-race"])],
    ids=["overlapping", "interleaved", "picked on the GPU"],
)
def test_writes_race_only_where_they_meet(other, kinds):
    field, (left, right) = cp.zeros(8), two_streams()
    with sw.capture() as trace:
        with left:
            field[::2] += 1
        with right:
            field[other] = 2
    assert [finding.kind for finding in races(trace)] == kinds
    assert all("`field" in race.message and "`left`" in race.message for race in races(trace))


@pytest.mark.parametrize("drops_it", [True, False])
def test_a_reused_block_is_a_race(drops_it):
    side, total = cp.cuda.Stream(non_blocking=True), cp.zeros(64)
    with sw.capture() as trace, cp.cuda.using_allocator(cp.cuda.MemoryPool().malloc):
        scratch = cp.ones(64)
        side.wait_event(cp.cuda.Stream.null.record())
        with side:
            total += scratch
        if drops_it:
            del scratch
        cp.ones(64)
    assert ["pool" in race.message for race in races(trace)] == [True] * drops_it


def test_a_new_stream_inherits_a_dropped_ones_blocks():
    pool = cp.cuda.MemoryPool()

    def address():
        with cp.cuda.Stream(), cp.cuda.using_allocator(pool.malloc):
            return cp.empty(4).data.ptr

    assert address() == address()


def test_a_stream_dropped_while_recording_frees_the_default_stream():
    cp.cuda.Stream().begin_capture()
    assert cp.ones(2).sum() == 2


def test_a_condition_is_a_download_and_a_sync():
    a = cp.ones(4)
    bool(abs(a - a).max() < 1)
    with sw.capture() as trace:
        bool(abs(a - a).max() < 1)
    kernels = [f"cupy_{name}" for name in ("subtract", "absolute", "max", "less")]
    assert [op.name for op in trace.ops] == [*kernels, "download", "stream sync"]
    assert {op.library for op in trace.ops} == {"cupy"}


def test_a_fused_function_is_one_kernel():
    @cp.fuse()
    def softsign(x):
        return x / (1 + abs(x))

    x = cp.ones(4)
    with sw.capture() as trace:
        softsign(x)
    (kernel,) = (op for op in trace.ops if op.kind == "kernel")
    assert (kernel.name, [access.mode for access in kernel.accesses]) == (
        "softsign",
        ["read", "write"],
    )


def test_a_host_function_may_read_what_its_stream_downloaded():
    host, seen, stream = cupyx.zeros_pinned(4), [], cp.cuda.Stream()

    def read(_):
        seen.append(host.sum())

    with sw.capture() as trace, stream:
        cp.ones(4).get(out=host, blocking=False)
        stream.launch_host_func(read, None)
        cp.ones(4).get()
    assert (seen, races(trace)) == ([4], [])


def test_numba_and_cupy_share_arrays_and_streams():
    @cuda.jit
    def double(x):
        x[cuda.grid(1)] *= 2

    stream, x = cp.cuda.Stream(non_blocking=True), cp.arange(4.0)
    with sw.capture() as trace:
        double[1, 4, cuda.external_stream(stream.ptr)](x)
        stream.synchronize()
        cp.asarray(cuda.as_cuda_array(x))[0] = 9
    assert (x.tolist(), races(trace)) == ([9, 2, 4, 6], [])
