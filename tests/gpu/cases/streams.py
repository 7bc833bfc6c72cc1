"""Which kinds of stream are ordered against which."""

import time

import cupy as cp
import numpy as np
from numba import cuda

from .kernels import (
    BLOCK,
    GRID,
    ROUNDS,
    SLOW,
    N,
    add_one,
    fill,
    raw_relax,
    relax,
    relax_and_add,
    zeros,
)


class TwoBlockingStreams:
    """Blocking streams are ordered against the default stream, but not against each other."""

    EXPECT = "race"
    ARRAY = "field"

    @staticmethod
    def broken():
        first, second = cuda.stream(), cuda.stream()
        field, result = zeros(), zeros()
        relax[128, 64, first](field, SLOW)
        add_one[128, 64, second](field, result)
        return result.copy_to_host()

    @staticmethod
    def fixed():
        first, second = cuda.stream(), cuda.stream()
        field, result = zeros(), zeros()
        relax[128, 64, first](field, SLOW)
        relaxed = cuda.event(timing=False)
        relaxed.record(first)
        relaxed.wait(second)
        add_one[128, 64, second](field, result)
        assert (result.copy_to_host() == 3).all()


class NonBlockingAfterDefaultSetUp:
    """A non-blocking stream does not wait for the default stream to fill its input."""

    EXPECT = "race"
    ARRAY = "weights"

    @staticmethod
    def broken():
        side = cp.cuda.Stream(non_blocking=True)
        weights = cp.full(N, 3, np.float32)
        with side:
            result = (weights * 2).get()
        cp.cuda.Stream.null.synchronize()
        return result

    @staticmethod
    def fixed():
        side = cp.cuda.Stream()
        weights = cp.full(N, 3, np.float32)
        with side:
            assert ((weights * 2).get() == 6).all()


class DownloadOutsideTheWithBlock:
    """Leaving the block waits for nothing, and get() then uses the default stream."""

    EXPECT = "race"
    ARRAY = "signal"

    @staticmethod
    def broken():
        side = cp.cuda.Stream(non_blocking=True)
        with side:
            signal = cp.zeros(N, np.float32)
            raw_relax(GRID, BLOCK, (signal, ROUNDS))
        result = signal.get()
        side.synchronize()
        return result

    @staticmethod
    def fixed():
        side = cp.cuda.Stream(non_blocking=True)
        with side:
            signal = cp.zeros(N, np.float32)
            raw_relax(GRID, BLOCK, (signal, ROUNDS))
        assert (signal.get(stream=side) == 2).all()


class PerThreadStreamIsNoBarrier:
    """Unlike the legacy default stream, the per-thread one does not wait for other streams."""

    EXPECT = "race"
    ARRAY = "field"

    @staticmethod
    def broken():
        producer = cuda.stream()
        consumer = cuda.per_thread_default_stream()
        field, result = zeros(), zeros()
        relax[128, 64, producer](field, SLOW)
        add_one[128, 64, consumer](field, result)
        return result.copy_to_host()

    @staticmethod
    def fixed():
        producer = cuda.stream()
        consumer = cuda.legacy_default_stream()
        field, result = zeros(), zeros()
        relax[128, 64, producer](field, SLOW)
        add_one[128, 64, consumer](field, result)
        assert (result.copy_to_host() == 3).all()


class DefaultStreamAfterSideStream:
    """The legacy stream waits for the per-thread stream, but not for a non-blocking one."""

    EXPECT = "race"
    ARRAY = "signal"

    @staticmethod
    def broken():
        producer = cp.cuda.Stream(non_blocking=True)
        with producer:
            signal = cp.zeros(N, np.float32)
            raw_relax(GRID, BLOCK, (signal, ROUNDS))
        result = cp.asnumpy(signal + 1)
        producer.synchronize()
        return result

    @staticmethod
    def fixed():
        producer = cp.cuda.Stream.ptds
        with producer:
            signal = cp.zeros(N, np.float32)
            raw_relax(GRID, BLOCK, (signal, ROUNDS))
        assert (cp.asnumpy(signal + 1) == 3).all()


class WriteAfterRead:
    """The input is reset for the next step while another stream is still reading it."""

    EXPECT = "race"
    ARRAY = "source"

    @staticmethod
    def broken():
        compute, prepare = cuda.stream(), cuda.stream()
        source, result = zeros(), zeros()
        relax_and_add[128, 64, compute](source, result, SLOW)
        fill[128, 64, prepare](source, 9.0)
        return result.copy_to_host()

    @staticmethod
    def fixed():
        compute, prepare = cuda.stream(), cuda.stream()
        source, result = zeros(), zeros()
        relax_and_add[128, 64, compute](source, result, SLOW)
        consumed = cuda.event(timing=False)
        consumed.record(compute)
        consumed.wait(prepare)
        fill[128, 64, prepare](source, 9.0)
        assert (result.copy_to_host() == 2).all()


class WriteAfterWrite:
    """Two streams fill one array, and nothing says which fill comes last."""

    EXPECT = "race"
    ARRAY = "canvas"

    @staticmethod
    def broken():
        first, second = cp.cuda.Stream(), cp.cuda.Stream()
        canvas = cp.empty(N, np.float32)
        with first:
            canvas.fill(1)
        with second:
            canvas.fill(5)
        return canvas.get()

    @staticmethod
    def fixed():
        first, second = cp.cuda.Stream(), cp.cuda.Stream()
        canvas = cp.empty(N, np.float32)
        with first:
            canvas.fill(1)
        second.wait_event(first.record())
        with second:
            canvas.fill(5)
        assert (canvas.get() == 5).all()


class RightAnswerByLuck:
    """A sleep makes the answer right in this run, and guarantees nothing."""

    EXPECT = "race"
    ARRAY = "field"

    @staticmethod
    def broken():
        first, second = cuda.stream(), cuda.stream()
        field, result = zeros(), zeros()
        fill[128, 64, first](field, 2.0)
        time.sleep(0.02)
        add_one[128, 64, second](field, result)
        return result.copy_to_host()

    @staticmethod
    def fixed():
        first, second = cuda.stream(), cuda.stream()
        field, result = zeros(), zeros()
        fill[128, 64, first](field, 2.0)
        first.synchronize()
        add_one[128, 64, second](field, result)
        assert (result.copy_to_host() == 3).all()


class ScratchSharedByAllStreams:
    """Every chunk has its own stream, but all pass through one scratch array."""

    EXPECT = "race"
    ARRAY = "scratch"

    @staticmethod
    def broken():
        streams = [cuda.stream() for _ in range(4)]
        chunks = [zeros() for _ in streams]
        scratch = zeros()
        for stream, chunk in zip(streams, chunks, strict=True):
            add_one[128, 64, stream](chunk, scratch)
            relax_and_add[128, 64, stream](scratch, chunk, SLOW)
        return [chunk.copy_to_host() for chunk in chunks]

    @staticmethod
    def fixed():
        streams = [cuda.stream() for _ in range(4)]
        chunks = [zeros() for _ in streams]
        spares = [zeros() for _ in streams]
        for stream, chunk, scratch in zip(streams, chunks, spares, strict=True):
            add_one[128, 64, stream](chunk, scratch)
            relax_and_add[128, 64, stream](scratch, chunk, SLOW)
        assert all((chunk.copy_to_host() == 3).all() for chunk in chunks)
