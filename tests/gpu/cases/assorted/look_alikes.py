"""Correct programs that resemble faulty ones."""

import threading
import time
from types import SimpleNamespace

import cupy as cp
import cupyx
import numpy as np
from numba import cuda

from .helpers import as_numpy, enqueue_download, enqueue_upload, managed_pool, stream_ordered_pool
from .kernels import (
    BLOCKS,
    BRIEF,
    LAUNCH,
    ONE,
    PARTICLE,
    SIDE,
    SPINS,
    THREADS,
    N,
    grow_older,
    on_device,
    slow_accumulate,
    slow_add,
    slow_drift,
    slow_increment,
    slow_paint,
    templates,
)


class QuadrantsOnFourStreams:
    """Four streams paint quadrants whose address ranges interleave but share no byte."""

    @staticmethod
    def fixed():
        sheet = on_device(0, (SIDE, SIDE))
        halves = slice(None, SIDE // 2), slice(SIDE // 2, None)
        quadrants = [sheet[rows, cols] for rows in halves for cols in halves]
        streams = [cuda.stream() for _ in quadrants]
        for shade, (quadrant, stream) in enumerate(zip(quadrants, streams, strict=True)):
            slow_paint[(8, 16), (8, 4), stream](quadrant, np.float32(shade), SPINS)
        expected = np.kron([[0, 1], [2, 3]], np.ones((SIDE // 2, SIDE // 2)))
        assert (sheet.copy_to_host() == expected).all()


class RealAndImaginaryViews:
    """Two streams update the real and the imaginary parts of one complex array."""

    @staticmethod
    def fixed():
        z = cp.zeros(N, np.complex64)
        re, im = z.real, z.imag
        streams = cp.cuda.Stream(), cp.cuda.Stream()
        with streams[0]:
            re += 3
        with streams[1]:
            im -= 4
        assert (z.get() == 3 - 4j).all()


class DifferentFieldsOfTheSameRecords:
    """Two streams get the same structured array and touch different fields of it."""

    ALLOWED = ("possible-race",)

    @staticmethod
    def fixed():
        start = np.zeros(N, PARTICLE)
        start["v"] = 2
        bodies = cuda.to_device(start)
        moving, ageing = cuda.stream(), cuda.stream()
        slow_drift[BLOCKS, THREADS, moving](bodies, SPINS)
        grow_older[BLOCKS, THREADS, ageing](bodies)
        end = bodies.copy_to_host()
        assert (end["x"] == 2).all()
        assert (end["age"] == 1).all()


class TemplatesShareAConstantInput:
    """Two instances of a template read one input through restricted pointers, unordered."""

    @staticmethod
    def fixed():
        shared = cp.full(N, 5, np.float32)
        outputs = {factor: cp.empty_like(shared) for factor in (2, 3)}
        streams = {factor: cp.cuda.Stream() for factor in outputs}
        for factor, out in outputs.items():
            with streams[factor]:
                templates.get_function(f"slow_scale<float, {factor}>")(
                    *LAUNCH, (shared, out, SPINS)
                )
        for factor, out in outputs.items():
            assert (out.get(stream=streams[factor]) == 5 * factor).all()


class ResultsCollectedAsTheyFinish:
    """A generator polls events and yields each pinned result once its query succeeds."""

    @staticmethod
    def fixed():
        def as_finished(pending):
            while pending:
                for key in [key for key, (done, _) in pending.items() if done.query()]:
                    yield key, pending.pop(key)[1]
                time.sleep(0.001)

        inputs = {k: on_device(k) for k in range(3)}
        streams = {k: cuda.stream() for k in inputs}
        jobs = {k: (cuda.event(timing=False), cuda.pinned_array(N, np.float32)) for k in inputs}
        for k, (done, host) in jobs.items():
            slow_increment[BLOCKS, THREADS, streams[k]](inputs[k], SPINS)
            inputs[k].copy_to_host(host, stream=streams[k])
            done.record(streams[k])
        assert {k: host.max() for k, host in as_finished(dict(jobs))} == {0: 1, 1: 2, 2: 3}


class HostFunctionSignalsArrival:
    """A host function queued behind a download tells the main thread that it may read."""

    @staticmethod
    def fixed():
        arrived = threading.Event()
        parcel = cupyx.zeros_pinned(N, np.float32)
        with cp.cuda.Stream(non_blocking=True) as stream:
            x = cp.zeros(N, np.float32)
            slow_add(*LAUNCH, (x, ONE, SPINS))
            x.get(out=parcel, blocking=False)
            stream.launch_host_func(threading.Event.set, arrived)
            assert arrived.wait(timeout=10)
            assert (parcel == 1).all()
            assert (x.get() == 1).all()


class MemoryviewFillsTheIdleHalf:
    """A memoryview fills one half of a pinned buffer while the other's upload is queued."""

    @staticmethod
    def fixed():
        spool = cupyx.empty_pinned(2 * N, np.float32)
        raw = memoryview(spool).cast("B")
        ones, twos = (np.full(N, k, np.float32).tobytes() for k in (1, 2))
        with cp.cuda.Stream(non_blocking=True):
            total, front, back = (cp.zeros(N, np.float32) for _ in range(3))
            slow_add(*LAUNCH, (total, ONE, SPINS))
            raw[: len(ones)] = ones
            front.set(spool[:N])
            raw[len(ones) :] = twos
            back.set(spool[N:])
            assert ((total + front + back).get() == 4).all()


class GraphServesThreeRequests:
    """A graph of upload, memset, kernel and download is replayed with one needed wait each time."""

    @staticmethod
    def fixed():
        request, reply = (cupyx.zeros_pinned(N, np.float32) for _ in range(2))
        with cp.cuda.Stream(non_blocking=True) as stream:
            part, total = cp.empty(N, np.float32), cp.empty(N, np.float32)
            stream.begin_capture()
            enqueue_upload(part, request, stream)
            total.data.memset_async(0, total.nbytes, stream)
            slow_accumulate(*LAUNCH, (part, total, SPINS))
            enqueue_download(reply, total, stream)
            serve = stream.end_capture()
            for value in (3, 5, 7):
                np.copyto(request, value)
                serve.launch()
                stream.synchronize()
                assert (reply == value).all()


class StreamOrderedTemporariesOnTwoStreams:
    """Two streams allocate and free their own temporaries from one stream-ordered pool."""

    @staticmethod
    def fixed():
        totals = [cp.zeros(N, np.float32) for _ in range(2)]
        streams = [cp.cuda.Stream() for _ in totals]
        with cp.cuda.using_allocator(stream_ordered_pool().malloc):
            for value in (1, 2, 3):
                for stream, total in zip(streams, totals, strict=True):
                    with stream:
                        temporary = cp.full(N, value, np.float32)
                        slow_accumulate(*LAUNCH, (temporary, total, SPINS))
                        del temporary
        assert all((total.get() == 6).all() for total in totals)


class HostPreparesAnotherManagedArray:
    """The host fills one managed array while a kernel works on its neighbour from the pool."""

    @staticmethod
    def fixed():
        with cp.cuda.using_allocator(managed_pool().malloc):
            current, upcoming = cp.zeros(N, np.float32), cp.empty(N, np.float32)
        slow_add(*LAUNCH, (current, ONE, SPINS))
        as_numpy(upcoming)[:] = 4
        slow_accumulate(*LAUNCH, (upcoming, current, BRIEF))
        cp.cuda.Device().synchronize()
        assert (as_numpy(current) == 5).all()


class BothLibrariesOnOneWrappedStream:
    """Numba and CuPy alternate on one non-blocking stream with no wait between them."""

    @staticmethod
    def fixed():
        with cp.cuda.Stream(non_blocking=True) as stream:
            wrapped = cuda.external_stream(stream.ptr)
            x = cp.ones(N, np.float32)
            for _ in range(2):
                slow_increment[BLOCKS, THREADS, wrapped](x, SPINS)
                x *= 2
            assert (x.get() == 10).all()


class PingPongWithPinnedBuffersPerLane:
    """Two lanes each reuse a pinned input and output, waiting only for the lane they revisit."""

    @staticmethod
    def fixed():
        lanes = [
            SimpleNamespace(
                stream=cuda.stream(),
                inbox=cuda.pinned_array(N, np.float32),
                outbox=cuda.pinned_array(N, np.float32),
                values=cuda.device_array(N, np.float32),
            )
            for _ in range(2)
        ]
        batches, results = 6, []
        for step in range(batches + 2):
            lane = lanes[step % 2]
            if step >= 2:
                lane.stream.synchronize()
                results.append(float(lane.outbox.mean()))
            if step < batches:
                lane.inbox[:] = step
                lane.values.copy_to_device(lane.inbox, stream=lane.stream)
                slow_increment[BLOCKS, THREADS, lane.stream](lane.values, SPINS)
                lane.values.copy_to_host(lane.outbox, stream=lane.stream)
        assert results == [1, 2, 3, 4, 5, 6]
