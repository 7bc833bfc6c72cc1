"""Clocks and event pairs that miss their work, and ones that do not."""

import time
import timeit
from time import perf_counter

import cupy as cp
import numpy as np
from numba import cuda

from .kernels import BLOCK, GRID, ROUNDS, SLOW, N, raw_relax, relax, zeros


class ImportedClock:
    """The clock, imported by name, is read as soon as the kernel is queued."""

    EXPECT = "unsynced-timer"

    @staticmethod
    def broken():
        signal = cp.zeros(N, np.float32)
        cp.cuda.Device().synchronize()
        began = perf_counter()
        raw_relax(GRID, BLOCK, (signal, ROUNDS))
        seconds = perf_counter() - began
        assert (signal.get() == 2).all()
        return seconds

    @staticmethod
    def fixed():
        signal = cp.zeros(N, np.float32)
        cp.cuda.Device().synchronize()
        began = perf_counter()
        raw_relax(GRID, BLOCK, (signal, ROUNDS))
        cp.cuda.Device().synchronize()
        seconds = perf_counter() - began
        assert (signal.get() == 2).all()
        return seconds


class ClockWaitsOnTheWrongStream:
    """There is a wait before the clock is read, but for a stream with nothing in it."""

    EXPECT = "unsynced-timer"
    ALLOWED = ("needless-sync",)

    @staticmethod
    def broken():
        compute = cuda.stream()
        transfer = cuda.stream()
        field = zeros()
        cuda.synchronize()
        began = time.time()
        relax[128, 64, compute](field, SLOW)
        transfer.synchronize()
        seconds = time.time() - began
        assert (field.copy_to_host() == 2).all()
        return seconds

    @staticmethod
    def fixed():
        compute = cuda.stream()
        field = zeros()
        cuda.synchronize()
        began = time.time()
        relax[128, 64, compute](field, SLOW)
        compute.synchronize()
        seconds = time.time() - began
        assert (field.copy_to_host() == 2).all()
        return seconds


class EventPairOnTheWrongStream:
    """The events go to the default stream, and the kernel to a non-blocking one."""

    EXPECT = "unsynced-timer"

    @staticmethod
    def broken():
        stream = cp.cuda.Stream(non_blocking=True)
        start, stop = cp.cuda.Event(), cp.cuda.Event()
        with stream:
            signal = cp.zeros(N, np.float32)
        start.record()
        with stream:
            raw_relax(GRID, BLOCK, (signal, ROUNDS))
        stop.record()
        stop.synchronize()
        milliseconds = cp.cuda.get_elapsed_time(start, stop)
        assert (signal.get(stream=stream) == 2).all()
        return milliseconds

    @staticmethod
    def fixed():
        stream = cp.cuda.Stream(non_blocking=True)
        start, stop = cp.cuda.Event(), cp.cuda.Event()
        with stream:
            signal = cp.zeros(N, np.float32)
        start.record(stream)
        with stream:
            raw_relax(GRID, BLOCK, (signal, ROUNDS))
        stop.record(stream)
        stop.synchronize()
        milliseconds = cp.cuda.get_elapsed_time(start, stop)
        assert (signal.get(stream=stream) == 2).all()
        return milliseconds


class DefaultStreamEventsAroundBlockingStream:
    """Records on the legacy stream are ordered against a blocking stream, so they do time it."""

    @staticmethod
    def fixed():
        stream, start, stop = cuda.stream(), cuda.event(), cuda.event()
        field = zeros()
        start.record()
        relax[128, 64, stream](field, SLOW)
        stop.record()
        stop.synchronize()
        assert start.elapsed_time(stop) > 1


class TimedByTimeit:
    """The waits guard only clock reads, which are inside the standard library."""

    @staticmethod
    def fixed():
        field = zeros()

        def step():
            relax[128, 64](field, SLOW // 4)
            cuda.synchronize()

        cuda.synchronize()
        assert min(timeit.repeat(step, number=1, repeat=3)) > 0
        assert (field.copy_to_host() == 2).all()


class ClockStoppedAfterDownload:
    """A blocking download ends the timed region as well as any sync."""

    @staticmethod
    def fixed():
        began = time.monotonic()
        signal = cp.zeros(N, np.float32)
        raw_relax(GRID, BLOCK, (signal, ROUNDS))
        result = signal.get()
        seconds = time.monotonic() - began
        assert (result == 2).all()
        return seconds


class ClockAroundHostWork:
    """The clock times NumPy while an earlier kernel runs, and claims nothing about the kernel."""

    @staticmethod
    def fixed():
        field = zeros()
        relax[128, 64](field, SLOW)
        began = perf_counter()
        np.sort(np.arange(100_000)[::-1])
        seconds = perf_counter() - began
        assert (field.copy_to_host() == 2).all()
        return seconds
