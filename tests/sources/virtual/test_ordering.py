"""Work takes effect in the modelled schedule. The naps are long, so a busy CPU changes nothing."""

import threading
import time

import numpy as np
import pytest
from numba import cuda

import sync_widgets as sw
from tests.sources.virtual.kernels import consume, produce, zeros

pytestmark = pytest.mark.usefixtures("either_gpu")
LONG = 300


def kinds(trace):
    return {finding.kind for finding in trace.findings()}


@pytest.mark.parametrize(("ms", "value"), [(LONG, 1), (0, 42)])
def test_a_race_is_reported_whether_it_is_lost_or_lucky(ms, value):
    x, y, first, second = zeros(), zeros(), cuda.stream(), cuda.stream()
    with sw.capture() as trace:
        produce[1, 64, first](x, ms)
        consume[1, 64, second](x, y, 0)
    assert (x[0], y[0]) == (41, value)
    (race,) = trace.findings()
    assert race.kind == "race"
    assert "`x`" in race.message


@pytest.mark.parametrize("how", ["event", "stream sync", "default stream", "device sync"])
def test_each_way_to_order_two_streams(how):
    x, y, first, second = zeros(), zeros(), cuda.stream(), cuda.stream()
    with sw.capture() as trace:
        produce[1, 64, first](x, 20)
        done = cuda.event()
        if how == "event":
            done.record(first)
            done.wait(second)
        elif how == "default stream":
            done.record()
        else:
            (first if how == "stream sync" else cuda).synchronize()
        consume[1, 64, second](x, y, 0)
    assert y[0] == 42
    assert "race" not in kinds(trace)


def test_a_wait_before_its_record_orders_nothing():
    x, y, first, second, done = zeros(), zeros(), cuda.stream(), cuda.stream(), cuda.event()
    done.wait(second)
    produce[1, 64, first](x, LONG)
    done.record(first)
    consume[1, 64, second](x, y, 0)
    assert y[0] == 1


def test_only_a_pinned_download_returns_before_it_lands():
    x, stream = zeros(), cuda.stream()
    pageable, pinned = np.zeros(64, np.int32), cuda.pinned_array(64, np.int32)
    pinned[:] = 0
    produce[1, 64, stream](x, LONG)
    x.copy_to_host(pinned, stream=stream)
    assert pinned[0] == 0
    x.copy_to_host(pageable, stream=stream)
    assert pinned[0] == pageable[0] == 41


@pytest.mark.parametrize(("make", "value"), [(cuda.pinned_array, 2), (np.empty, 1)])
def test_only_a_pinned_upload_sees_a_later_write(make, value):
    x, stream = zeros(), cuda.stream()
    source = (np.empty if make is np.empty else cuda.pinned_array)(64, np.int32)
    source[:] = 1
    produce[1, 64, stream](x, LONG)
    x.copy_to_device(source, stream=stream)
    source[:] = 2
    assert x[0] == value


@pytest.mark.parametrize("kind", ["mapped_array", "managed_array"])
def test_the_host_can_poll_memory_without_any_call(kind):
    flag = getattr(cuda, kind)(1, np.int32)
    produce[1, 1](flag, 0)
    cuda.synchronize()
    flag[0] = 0
    produce[1, 1](flag, LONG)
    assert flag[0] == 0
    while flag[0] == 0:
        pass
    assert flag[0] == 41


def test_an_event_is_polled_until_it_is_reached():
    x, before, after = zeros(), cuda.event(), cuda.event()
    before.record()
    produce[1, 64](x, LONG)
    after.record()
    assert not after.query()
    with pytest.raises(cuda.cudadrv.driver.CudaAPIError, match="NOT_READY"):
        before.elapsed_time(after)
    while not after.query():
        time.sleep(0.01)
    assert before.elapsed_time(after) == pytest.approx(1.04 * LONG, rel=0.1)


@pytest.mark.parametrize("get_stream", ["legacy_default_stream", "per_thread_default_stream"])
def test_two_threads_overlap_only_in_streams_of_their_own(get_stream):
    arrays, both_started = [zeros(), zeros()], threading.Barrier(2, timeout=30)

    def worker(array):
        stream = getattr(cuda, get_stream)()
        both_started.wait()
        produce[1, 64, stream](array, LONG)
        stream.synchronize()

    workers = [threading.Thread(target=worker, args=[array]) for array in arrays]
    with sw.capture() as trace:
        for each in workers:
            each.start()
        for each in workers:
            each.join()
    first, second = sorted((op.start, op.end) for op in trace.ops if op.kind == "kernel")
    assert (second[0] < first[1]) == (get_stream == "per_thread_default_stream")


def test_a_kernel_that_fills_the_card_holds_back_another_stream():
    x, y, first, second, gpu = zeros(), zeros(), cuda.stream(), cuda.stream(), cuda.gpus.current
    blocks = gpu.MULTIPROCESSOR_COUNT * gpu.MAX_THREADS_PER_MULTIPROCESSOR // 256
    produce[blocks, 256, first](x, 30)
    consume[1, 64, second](x, y, 0)
    assert y[0] == 42
