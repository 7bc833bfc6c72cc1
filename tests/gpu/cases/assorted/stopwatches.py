"""Home-made timers that do and do not cover the work they are meant to measure."""

import contextlib
import functools
import time

import cupy as cp
import numpy as np
from numba import cuda

from .kernels import (
    BLOCKS,
    LAUNCH,
    ONE,
    SPINS,
    THREADS,
    N,
    on_device,
    slow_add,
    slow_increment,
)


@contextlib.contextmanager
def stopwatch(laps, name):
    begun = time.perf_counter()
    try:
        yield
    finally:
        laps[name] = time.perf_counter() - begun


def timed(function):
    @functools.wraps(function)
    def wrapper(*args):
        begun = time.monotonic_ns()
        function(*args)
        return (time.monotonic_ns() - begun) / 1e6

    return wrapper


class EventTimer:
    def __init__(self, stream):
        self.stream = stream
        self.begin, self.end = cp.cuda.Event(), cp.cuda.Event()

    def __enter__(self):
        self.begin.record(self.stream)
        return self

    def __exit__(self, *error):
        self.end.record(self.stream)

    @property
    def milliseconds(self):
        self.end.synchronize()
        return cp.cuda.get_elapsed_time(self.begin, self.end)


class StopwatchBlockEndsAtTheLaunch:
    """A context manager stops its clock when the kernel has merely been queued."""

    EXPECT = "unsynced-timer"

    @staticmethod
    def broken():
        laps = {}
        field = on_device(0)
        with stopwatch(laps, "solve"):
            slow_increment[BLOCKS, THREADS](field, SPINS)
        print(f"solve took {laps['solve'] * 1e3:.2f} ms")
        return field.copy_to_host()

    @staticmethod
    def fixed():
        laps = {}
        field = on_device(0)
        with stopwatch(laps, "solve"):
            slow_increment[BLOCKS, THREADS](field, SPINS)
            cuda.synchronize()
        print(f"solve took {laps['solve'] * 1e3:.2f} ms")
        assert laps["solve"] > 1e-3
        assert (field.copy_to_host() == 1).all()


class DecoratorTimesAGraphLaunch:
    """A timing decorator wraps a function that returns once its graph is launched."""

    EXPECT = "unsynced-timer"

    @staticmethod
    def broken():
        @timed
        def replay(graph, stream):
            graph.launch(stream)

        with cp.cuda.Stream(non_blocking=True) as stream:
            x = cp.zeros(N, np.float32)
            stream.begin_capture()
            slow_add(*LAUNCH, (x, ONE, SPINS))
            slow_add(*LAUNCH, (x, ONE, SPINS))
            graph = stream.end_capture()
            milliseconds = replay(graph, stream)
            return milliseconds, x.get()

    @staticmethod
    def fixed():
        @timed
        def replay(graph, stream):
            graph.launch(stream)
            stream.synchronize()

        with cp.cuda.Stream(non_blocking=True) as stream:
            x = cp.zeros(N, np.float32)
            stream.begin_capture()
            slow_add(*LAUNCH, (x, ONE, SPINS))
            slow_add(*LAUNCH, (x, ONE, SPINS))
            graph = stream.end_capture()
            milliseconds = replay(graph, stream)
            assert milliseconds > 1
            assert (x.get() == 2).all()


class EventTimerMissesTheForkedBranch:
    """The timed block forks its heavy kernel to a side stream and ends without joining it."""

    EXPECT = "unsynced-timer"

    @staticmethod
    def broken():
        main, side = cp.cuda.Stream(non_blocking=True), cp.cuda.Stream(non_blocking=True)
        with main:
            heavy = cp.zeros(N, np.float32)
        with EventTimer(main) as timer:
            side.wait_event(timer.begin)
            with side:
                slow_add(*LAUNCH, (heavy, ONE, SPINS))
        return timer.milliseconds, heavy.get(stream=side)

    @staticmethod
    def fixed():
        main, side = cp.cuda.Stream(non_blocking=True), cp.cuda.Stream(non_blocking=True)
        with main:
            heavy = cp.zeros(N, np.float32)
        with EventTimer(main) as timer:
            side.wait_event(timer.begin)
            with side:
                slow_add(*LAUNCH, (heavy, ONE, SPINS))
            main.wait_event(side.record())
        assert timer.milliseconds > 1
        assert (heavy.get(stream=side) == 1).all()


class LapsReadAfterEachStage:
    """Event timers around consecutive stages are each awaited only to read their time."""

    @staticmethod
    def fixed():
        laps = []
        with cp.cuda.Stream(non_blocking=True) as stream:
            x = cp.zeros(N, np.float32)
            for _ in range(3):
                with EventTimer(stream) as timer:
                    slow_add(*LAUNCH, (x, ONE, SPINS))
                laps.append(timer.milliseconds)
            assert (x.get() == 3).all()
        assert min(laps) > 1
