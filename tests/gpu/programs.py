"""Small real programs. Their raw logs, taken on a GPU, are the fixtures in tests/data/raw_logs/.

Each takes the capture to run under, so that its set-up stays outside.
"""

import contextlib
import threading
import time

import cupy as cp
import cupyx
import numpy as np
from numba import cuda

import sync_widgets as sw

N = 8192


@cuda.jit
def slow_fill(out, value, ms):
    for _ in range(ms):
        cuda.nanosleep(1_000_000)
    out[cuda.grid(1)] = value


@cuda.jit
def wild_store(out):
    out[cuda.grid(1) + (1 << 40)] = 1


def warm_array():
    x = cuda.device_array(N, np.float32)
    slow_fill[128, 64](x, 0.0, 0)
    return x


def numba_streams(capture):
    x, y = warm_array(), warm_array()
    producer = cuda.stream()
    with capture:
        consumer, ready = cuda.stream(), cuda.event()
        slow_fill[128, 64, producer](x, 1.0, 20)
        ready.record(producer)
        ready.query()
        ready.wait(consumer)
        slow_fill[128, 64, consumer](y, 2.0, 5)
        ready.synchronize()
        ready.query()
        consumer.synchronize()
        slow_fill[128, 64](x, 3.0, 1)
        cuda.synchronize()


def copies(capture):
    pageable, pinned = np.ones(1 << 20, np.float32), cuda.pinned_array(1 << 20, np.float32)
    a, b, x = cuda.device_array_like(pageable), cuda.device_array_like(pageable), warm_array()
    stream = cuda.stream()
    with capture:
        a.copy_to_device(pageable)
        slow_fill[128, 64, stream](x, 1.0, 10)
        a.copy_to_device(pinned, stream=stream)
        b.copy_to_device(a, stream=stream)
        b.copy_to_host(pinned, stream=stream)
        b.copy_to_host(pageable, stream=stream)
        b.copy_to_device(a)
        b.copy_to_host(pinned)


def cupy_calls(capture):
    side = cp.cuda.Stream(non_blocking=True)
    pinned = cupyx.empty_pinned(N, np.float32)
    x = cp.ones(N, cp.float32)
    float((x + x).sum())
    with capture:
        y = cp.zeros(N, cp.float32)
        done = cp.cuda.get_current_stream().record()
        side.wait_event(done)
        with side:
            cp.add(x, x, out=y)
            y.get(out=pinned, blocking=False)
            y.sum()
        side.synchronize()
        assert side.done
        cp.cuda.runtime.memcpy2D(y.data.ptr, 256, x.data.ptr, 512, 128, 4, 3)
        cp.cuda.Device().synchronize()


def cupy_libraries(capture):
    def work():
        cp.sort(x.ravel())
        cp.fft.fft(x @ x)
        return x[x > 0.5].sum().item()

    x = cp.random.default_rng(0).random((256, 256), dtype=cp.float32)
    work()
    with capture:
        work()


def allocations(capture):
    x = warm_array()
    with capture:
        address = cp.cuda.runtime.malloc(1 << 22)
        host = cp.cuda.runtime.hostAlloc(1 << 16, 0)
        slow_fill[128, 64](x, 1.0, 20)
        cp.cuda.runtime.free(address)
        cp.cuda.runtime.freeHost(host)
        with contextlib.suppress(cp.cuda.runtime.CUDARuntimeError):
            cp.cuda.runtime.malloc(1 << 50)


def graph(capture):
    x, y = warm_array(), warm_array()
    main, branch = cp.cuda.Stream(non_blocking=True), cp.cuda.Stream(non_blocking=True)
    with capture:
        main.begin_capture()
        branch.wait_event(main.record())
        slow_fill[128, 64, cuda.external_stream(main.ptr)](x, 1.0, 3)
        slow_fill[128, 64, cuda.external_stream(branch.ptr)](y, 2.0, 3)
        main.wait_event(branch.record())
        cp.cuda.runtime.memsetAsync(cp.asarray(x).data.ptr, 0, 64, main.ptr)
        built = main.end_capture()
        built.launch(main)
        built.launch(main)
        slow_fill[128, 64, cuda.external_stream(branch.ptr)](y, 2.0, 0)
        main.synchronize()


def threads(capture):
    def job(x, ms):
        stream = cuda.per_thread_default_stream()
        slow_fill[128, 64, stream](x, 1.0, ms)
        stream.synchronize()

    workers = [
        threading.Thread(target=job, args=(warm_array(), ms), name=name)
        for name, ms in (("slow", 40), ("quick", 10))
    ]
    with capture:
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join()


def names(capture):
    class Pipeline:
        def __init__(self):
            self.uploads = cp.cuda.Stream()

    def helper(stream):
        stream.synchronize()

    streams = [cuda.stream(), cuda.stream()]
    by_job = {"io": cp.cuda.Stream()}
    pipeline = Pipeline()
    passed_down = cuda.stream()
    with capture:
        for stream in streams:
            stream.synchronize()
        by_job["io"].synchronize()
        pipeline.uploads.synchronize()
        helper(passed_down)
        cp.cuda.Stream().synchronize()  # destroyed at once, so that its handle comes back
        cp.cuda.Stream(non_blocking=True).synchronize()


def first_run(capture):
    @cuda.jit
    def größe(out):
        out[cuda.grid(1)] = 1

    source = f'extern "C" __global__ void fresh(float* x) {{ x[0] = {time.time()}; }}'
    x, y = warm_array(), cp.empty(1, cp.float32)
    with capture, sw.label("set-up"):
        with sw.label("numba"):
            größe[128, 64](x)
        cp.RawKernel(source, "fresh")((1,), (1,), (y,))


def work_outlives_block(capture):
    x = warm_array()
    slow_fill[128, 64](x, 1.0, 30)
    with capture:
        slow_fill[128, 64](x, 2.0, 20)


def full_queue(capture):
    x, y = warm_array(), cp.zeros(1)
    cp.negative(y, out=y)
    with capture:
        slow_fill[128, 64](x, 1.0, 200)
        for _ in range(1100):
            cp.negative(y, out=y)


def fault(capture):
    """Ruins the process's CUDA context."""
    x = warm_array()
    wild_store.specialize(x)
    with contextlib.suppress(Exception), capture:
        slow_fill[128, 64](x, 1.0, 1)
        cuda.synchronize()
        wild_store[128, 64](x)
        cuda.synchronize()


HARMLESS = (
    numba_streams,
    copies,
    cupy_calls,
    cupy_libraries,
    allocations,
    graph,
    threads,
    names,
    first_run,
    work_outlives_block,
    full_queue,
)
