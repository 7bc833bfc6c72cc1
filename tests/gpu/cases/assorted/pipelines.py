"""Races in graphs, allocators, fused functions and buffered pipelines."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import cupy as cp
import cupyx
import numpy as np

from .helpers import enqueue_download, stream_ordered_pool
from .kernels import (
    LAUNCH,
    ONE,
    SPINS,
    N,
    slow_accumulate,
    slow_add,
)


@cp.fuse()
def leaky(x):
    return cp.maximum(x, 0) + 0.5 * cp.minimum(x, 0)


@dataclass
class Slot:
    chunk: cp.ndarray
    loaded: cp.cuda.Event
    consumed: cp.cuda.Event


def new_slot():
    return Slot(cp.empty(N, np.float32), cp.cuda.Event(), cp.cuda.Event())


class DoubleBufferWithoutBackPressure:
    """Kernels wait for their uploads, but uploads do not wait for their slot to be free."""

    EXPECT = "race"
    ARRAY = "chunk"

    @staticmethod
    def broken():
        data = cupyx.empty_pinned((4, N), np.float32)
        data[:] = np.arange(1, 5)[:, None]
        slots = [new_slot(), new_slot()]
        total = cp.zeros(N, np.float32)
        loader, worker = cp.cuda.Stream(), cp.cuda.Stream()
        for step in range(4):
            slot = slots[step % 2]
            slot.chunk.set(data[step], stream=loader)
            slot.loaded.record(loader)
            worker.wait_event(slot.loaded)
            with worker:
                slow_accumulate(*LAUNCH, (slot.chunk, total, SPINS))
                slot.consumed.record()
        return total.get(stream=worker)

    @staticmethod
    def fixed():
        data = cupyx.empty_pinned((4, N), np.float32)
        data[:] = np.arange(1, 5)[:, None]
        slots = [new_slot(), new_slot()]
        total = cp.zeros(N, np.float32)
        loader, worker = cp.cuda.Stream(), cp.cuda.Stream()
        for step in range(4):
            slot = slots[step % 2]
            if step >= 2:
                loader.wait_event(slot.consumed)
            slot.chunk.set(data[step], stream=loader)
            slot.loaded.record(loader)
            worker.wait_event(slot.loaded)
            with worker:
                slow_accumulate(*LAUNCH, (slot.chunk, total, SPINS))
                slot.consumed.record()
        assert (total.get(stream=worker) == 10).all()


class GraphMemsetWipesRunningTally:
    """A graph's memset clears an array that a kernel on another stream is reading."""

    EXPECT = "race"
    ARRAY = "tally"

    @staticmethod
    def broken():
        tally, archive = cp.full(N, 4, np.float32), cp.zeros(N, np.float32)
        saving, resetting = cp.cuda.Stream(), cp.cuda.Stream()
        with cp.cuda.Stream(non_blocking=True) as recorder:
            recorder.begin_capture()
            tally.data.memset_async(0, tally.nbytes, recorder)
            reset = recorder.end_capture()
        with saving:
            slow_accumulate(*LAUNCH, (tally, archive, SPINS))
        reset.launch(resetting)
        return archive.get()

    @staticmethod
    def fixed():
        tally, archive = cp.full(N, 4, np.float32), cp.zeros(N, np.float32)
        saving, resetting = cp.cuda.Stream(), cp.cuda.Stream()
        with cp.cuda.Stream(non_blocking=True) as recorder:
            recorder.begin_capture()
            tally.data.memset_async(0, tally.nbytes, recorder)
            reset = recorder.end_capture()
        with saving:
            slow_accumulate(*LAUNCH, (tally, archive, SPINS))
        resetting.wait_event(saving.record())
        reset.launch(resetting)
        assert (archive.get() == 4).all()
        assert not tally.get().any()


class ReplyReadRightAfterReplay:
    """The host reads the pinned target of a graph's last copy as soon as it has launched it."""

    EXPECT = "race"
    ARRAY = "reply"

    @staticmethod
    def broken():
        reply = cupyx.zeros_pinned(N, np.float32)
        with cp.cuda.Stream(non_blocking=True) as stream:
            work = cp.ones(N, np.float32)
            stream.begin_capture()
            slow_add(*LAUNCH, (work, ONE, SPINS))
            enqueue_download(reply, work, stream)
            graph = stream.end_capture()
            graph.launch()
        answers = reply[:4].tolist()
        stream.synchronize()
        return answers

    @staticmethod
    def fixed():
        reply = cupyx.zeros_pinned(N, np.float32)
        with cp.cuda.Stream(non_blocking=True) as stream:
            work = cp.ones(N, np.float32)
            stream.begin_capture()
            slow_add(*LAUNCH, (work, ONE, SPINS))
            enqueue_download(reply, work, stream)
            graph = stream.end_capture()
            graph.launch()
        stream.synchronize()
        answers = reply[:4].tolist()
        assert answers == [2, 2, 2, 2]


class StreamOrderedFreeIgnoresTheReader:
    """A block is freed and taken again in its own stream's order while another stream reads it."""

    EXPECT = "race"
    ARRAY = "tile"

    @staticmethod
    def broken():
        owner, reader = cp.cuda.Stream(), cp.cuda.Stream()
        total = cp.zeros(N, np.float32)
        with cp.cuda.using_allocator(stream_ordered_pool().malloc), owner:
            tile = cp.full(N, 3, np.float32)
            reader.wait_event(owner.record())
            with reader:
                slow_accumulate(*LAUNCH, (tile, total, SPINS))
            del tile
            tile = cp.full(N, 9, np.float32)
        return total.get(), tile.get()

    @staticmethod
    def fixed():
        owner, reader = cp.cuda.Stream(), cp.cuda.Stream()
        total = cp.zeros(N, np.float32)
        with cp.cuda.using_allocator(stream_ordered_pool().malloc), owner:
            tile = cp.full(N, 3, np.float32)
            reader.wait_event(owner.record())
            with reader:
                slow_accumulate(*LAUNCH, (tile, total, SPINS))
            owner.wait_event(reader.record())
            del tile
            tile = cp.full(N, 9, np.float32)
        assert (total.get() == 3).all()
        assert (tile.get() == 9).all()


class FusedActivationRunsAhead:
    """A fused function reads scores that a raw kernel on another stream has yet to finish."""

    EXPECT = "race"
    ARRAY = "scores"

    @staticmethod
    def broken():
        scores = cp.full(N, -5, np.float32)
        layer, activation = cp.cuda.Stream(), cp.cuda.Stream()
        with layer:
            slow_add(*LAUNCH, (scores, ONE, SPINS))
        with activation:
            activated = leaky(scores)
        return activated.get()

    @staticmethod
    def fixed():
        scores = cp.full(N, -5, np.float32)
        layer, activation = cp.cuda.Stream(), cp.cuda.Stream()
        with layer:
            slow_add(*LAUNCH, (scores, ONE, SPINS))
        activation.wait_event(layer.record())
        with activation:
            activated = leaky(scores)
        assert (activated.get() == -2).all()


class WorkerThreadForgetsTheCurrentStream:
    """The current stream is per thread, so a worker launches outside the caller's `with` block."""

    EXPECT = "race"
    ARRAY = "signal"

    @staticmethod
    def broken():
        stream = cp.cuda.Stream(non_blocking=True)

        def square():
            return cp.square(signal).get()

        with stream, ThreadPoolExecutor(1, initializer=cp.cuda.Device().use) as pool:
            signal = cp.full(N, 2, np.float32)
            slow_add(*LAUNCH, (signal, ONE, SPINS))
            energy = pool.submit(square).result()
        stream.synchronize()
        return energy

    @staticmethod
    def fixed():
        stream = cp.cuda.Stream(non_blocking=True)

        def square():
            with stream:
                return cp.square(signal).get()

        with stream, ThreadPoolExecutor(1, initializer=cp.cuda.Device().use) as pool:
            signal = cp.full(N, 2, np.float32)
            slow_add(*LAUNCH, (signal, ONE, SPINS))
            energy = pool.submit(square).result()
        assert (energy == 9).all()
