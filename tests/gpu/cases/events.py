"""Events and queries: what a record captures, and what a wait or a poll then proves."""

import time

import cupy as cp
import cupyx
import numpy as np
from numba import cuda

from .kernels import BLOCK, GRID, ROUNDS, SLOW, N, add, add_one, fill, raw_relax, relax, zeros


class EventRecordedAgain:
    """The second record replaces the first, so the wait covers only one of two producers."""

    EXPECT = "race"
    ARRAY = "left"

    @staticmethod
    def broken():
        one, two, merge = cuda.stream(), cuda.stream(), cuda.stream()
        ready = cuda.event(timing=False)
        left, right, total = zeros(), zeros(), zeros()
        relax[128, 64, one](left, SLOW)
        ready.record(one)
        fill[128, 64, two](right, 1.0)
        ready.record(two)
        ready.wait(merge)
        add[128, 64, merge](left, right, total)
        return total.copy_to_host()

    @staticmethod
    def fixed():
        one, two, merge = cuda.stream(), cuda.stream(), cuda.stream()
        ready = cuda.event(timing=False)
        left, right, total = zeros(), zeros(), zeros()
        relax[128, 64, one](left, SLOW)
        ready.record(one)
        ready.wait(merge)  # binds to this record, whatever is recorded later
        fill[128, 64, two](right, 1.0)
        ready.record(two)
        ready.wait(merge)
        add[128, 64, merge](left, right, total)
        assert (total.copy_to_host() == 3).all()


class EventRecordedTooEarly:
    """The event is recorded before the kernel that it should stand for."""

    EXPECT = "race"
    ARRAY = "signal"

    @staticmethod
    def broken():
        producer, consumer = cp.cuda.Stream(), cp.cuda.Stream()
        signal = cp.zeros(N, np.float32)
        with producer:
            ready = producer.record()
            raw_relax(GRID, BLOCK, (signal, ROUNDS))
        consumer.wait_event(ready)
        with consumer:
            result = signal * signal
        return result.get()

    @staticmethod
    def fixed():
        producer, consumer = cp.cuda.Stream(), cp.cuda.Stream()
        signal = cp.zeros(N, np.float32)
        with producer:
            raw_relax(GRID, BLOCK, (signal, ROUNDS))
            ready = producer.record()
        consumer.wait_event(ready)
        with consumer:
            result = signal * signal
        assert (result.get() == 4).all()


class WaitQueuedAfterTheLaunch:
    """A stream's wait holds back only the work that is queued after it."""

    EXPECT = "race"
    ARRAY = "field"

    @staticmethod
    def broken():
        producer, consumer = cuda.stream(), cuda.stream()
        ready = cuda.event(timing=False)
        field, result = zeros(), zeros()
        relax[128, 64, producer](field, SLOW)
        ready.record(producer)
        add_one[128, 64, consumer](field, result)
        ready.wait(consumer)
        return result.copy_to_host()

    @staticmethod
    def fixed():
        producer, consumer = cuda.stream(), cuda.stream()
        ready = cuda.event(timing=False)
        field, result = zeros(), zeros()
        relax[128, 64, producer](field, SLOW)
        ready.record(producer)
        ready.wait(consumer)
        add_one[128, 64, consumer](field, result)
        assert (result.copy_to_host() == 3).all()


class HostWaitsOnUnrecordedEvent:
    """An event that was never recorded counts as complete."""

    EXPECT = "race"
    ARRAY = "landing"
    ALLOWED = ("needless-sync",)

    @staticmethod
    def broken():
        stream, done = cp.cuda.Stream(non_blocking=True), cp.cuda.Event()
        landing = cupyx.zeros_pinned(N, np.float32)
        with stream:
            signal = cp.zeros(N, np.float32)
            raw_relax(GRID, BLOCK, (signal, ROUNDS))
            signal.get(out=landing, blocking=False)
        done.synchronize()
        first = landing[0]
        stream.synchronize()
        return first

    @staticmethod
    def fixed():
        stream, done = cp.cuda.Stream(non_blocking=True), cp.cuda.Event()
        landing = cupyx.zeros_pinned(N, np.float32)
        with stream:
            signal = cp.zeros(N, np.float32)
            raw_relax(GRID, BLOCK, (signal, ROUNDS))
            signal.get(out=landing, blocking=False)
        done.record(stream)
        done.synchronize()
        assert landing[0] == 2


class PollsOnlyOnce:
    """A query that answers "not ready" proves nothing."""

    EXPECT = "race"
    ARRAY = "landing"

    @staticmethod
    def broken():
        stream, done = cuda.stream(), cuda.event(timing=False)
        landing = cuda.pinned_array(N, np.float32)
        field = zeros()
        relax[128, 64, stream](field, 3 * SLOW)
        field.copy_to_host(landing, stream=stream)
        done.record(stream)
        if not done.query():
            time.sleep(0.001)
        first = landing[0]
        stream.synchronize()
        return first

    @staticmethod
    def fixed():
        stream, done = cuda.stream(), cuda.event(timing=False)
        landing = cuda.pinned_array(N, np.float32)
        field = zeros()
        relax[128, 64, stream](field, 3 * SLOW)
        field.copy_to_host(landing, stream=stream)
        done.record(stream)
        while not done.query():
            time.sleep(0.001)
        assert landing[0] == 2


class PollsTheWrongStream:
    """The host polls the idle consumer when it should poll the producer."""

    EXPECT = "race"
    ARRAY = "signal"

    @staticmethod
    def broken():
        producer, consumer = cp.cuda.Stream(), cp.cuda.Stream()
        with producer:
            signal = cp.zeros(N, np.float32)
            raw_relax(GRID, BLOCK, (signal, ROUNDS))
        while not consumer.done:
            time.sleep(0.001)
        with consumer:
            result = signal + 1
        return result.get()

    @staticmethod
    def fixed():
        producer, consumer = cp.cuda.Stream(), cp.cuda.Stream()
        with producer:
            signal = cp.zeros(N, np.float32)
            raw_relax(GRID, BLOCK, (signal, ROUNDS))
        while not producer.done:
            time.sleep(0.001)
        with consumer:
            result = signal + 1
        assert (result.get() == 3).all()
