"""Copies, default-stream work and tiny launches that keep the GPU from being busy."""

import cupy as cp
import cupyx
import numpy as np
from numba import cuda

from .kernels import (
    BLOCKS,
    LAUNCH,
    ONE,
    SPINS,
    THREADS,
    N,
    count_up,
    on_device,
    slow_accumulate,
    slow_add,
    slow_increment,
)


class StreamedDownloadsIntoFreshArrays:
    """copy_to_host with a stream but no destination lands in pageable memory."""

    EXPECT = "pageable-copy"

    @staticmethod
    def broken():
        lanes = [(cuda.stream(), on_device(k)) for k in range(3)]
        results = []
        for stream, values in lanes:
            slow_increment[BLOCKS, THREADS, stream](values, SPINS)
            results.append(values.copy_to_host(stream=stream))
        firsts = []
        for (stream, _), result in zip(lanes, results, strict=True):
            stream.synchronize()
            firsts.append(result[0])
        return firsts

    @staticmethod
    def fixed():
        lanes = [(cuda.stream(), on_device(k)) for k in range(3)]
        landing = [cuda.pinned_array(N, np.float32) for _ in lanes]
        results = []
        for stream, values in lanes:
            slow_increment[BLOCKS, THREADS, stream](values, SPINS)
            results.append(values.copy_to_host(landing.pop(), stream=stream))
        firsts = []
        for (stream, _), result in zip(lanes, results, strict=True):
            stream.synchronize()
            firsts.append(result[0])
        assert firsts == [1, 2, 3]


class UploadsQueuedFromOrdinaryMemory:
    """Large uploads given a stream come from plain NumPy memory and hold up the host."""

    EXPECT = "pageable-copy"

    @staticmethod
    def broken():
        size = 1 << 21
        shards = np.empty((3, size), np.float32)
        shards[:] = 2
        with cp.cuda.Stream(non_blocking=True) as stream:
            shard, total = cp.empty(size, np.float32), cp.zeros(N, np.float32)
            for row in shards:
                shard.set(row, stream=stream)
                slow_accumulate(*LAUNCH, (shard[:N], total, SPINS))
            return total.get()

    @staticmethod
    def fixed():
        size = 1 << 21
        shards = cupyx.empty_pinned((3, size), np.float32)
        shards[:] = 2
        with cp.cuda.Stream(non_blocking=True) as stream:
            shard, total = cp.empty(size, np.float32), cp.zeros(N, np.float32)
            for row in shards:
                shard.set(row, stream=stream)
                slow_accumulate(*LAUNCH, (shard[:N], total, SPINS))
            assert (total.get() == 6).all()


class ScalingSlipsOutOfTheWithBlock:
    """One dedented line runs on the default stream and makes three streams take turns."""

    EXPECT = "default-stream-barrier"

    @staticmethod
    def broken():
        channels = {name: (cp.cuda.Stream(), cp.ones(N, np.float32)) for name in "rgb"}
        for stream, plane in channels.values():
            with stream:
                slow_add(*LAUNCH, (plane, ONE, SPINS))
            plane *= 3
        planes = [plane.get(stream=stream) for stream, plane in channels.values()]
        return planes

    @staticmethod
    def fixed():
        channels = {name: (cp.cuda.Stream(), cp.ones(N, np.float32)) for name in "rgb"}
        for stream, plane in channels.values():
            with stream:
                slow_add(*LAUNCH, (plane, ONE, SPINS))
                plane *= 3
        planes = [plane.get(stream=stream) for stream, plane in channels.values()]
        assert (np.stack(planes) == 6).all()


class MarkerRecordedWithoutAStream:
    """An event recorded with no stream goes to the default stream and separates the jobs."""

    EXPECT = "default-stream-barrier"

    @staticmethod
    def broken():
        jobs = [
            (
                cuda.stream(),
                cuda.event(timing=False),
                on_device(k),
                cuda.pinned_array(N, np.float32),
            )
            for k in range(3)
        ]
        for stream, done, values, host in jobs:
            slow_increment[BLOCKS, THREADS, stream](values, SPINS)
            values.copy_to_host(host, stream=stream)
            done.record()
        lasts = []
        for _, done, _, host in jobs:
            done.synchronize()
            lasts.append(host[-1])
        return lasts

    @staticmethod
    def fixed():
        jobs = [
            (
                cuda.stream(),
                cuda.event(timing=False),
                on_device(k),
                cuda.pinned_array(N, np.float32),
            )
            for k in range(3)
        ]
        for stream, done, values, host in jobs:
            slow_increment[BLOCKS, THREADS, stream](values, SPINS)
            values.copy_to_host(host, stream=stream)
            done.record(stream)
        lasts = []
        for _, done, _, host in jobs:
            done.synchronize()
            lasts.append(host[-1])
        assert lasts == [1, 2, 3]


class OneLaunchPerTick:
    """A clock of 600 ticks is advanced with one microscopic launch for each."""

    EXPECT = "launch-bound"

    @staticmethod
    def broken():
        ticks = on_device(0)
        advance = count_up[BLOCKS, THREADS]
        for _ in range(600):
            advance(ticks, 1)
        return ticks.copy_to_host()

    @staticmethod
    def fixed():
        ticks = on_device(0)
        advance = count_up[BLOCKS, THREADS]
        advance(ticks, 600)
        assert (ticks.copy_to_host() == 600).all()


class BuiltinSumOverDeviceRows:
    """Python's sum adds the rows of a CuPy matrix with one tiny launch each."""

    EXPECT = "launch-bound"

    @staticmethod
    def broken():
        readings = cp.ones((800, 64), np.float32)
        return sum(readings).get()

    @staticmethod
    def fixed():
        readings = cp.ones((800, 64), np.float32)
        assert (readings.sum(axis=0).get() == 800).all()
