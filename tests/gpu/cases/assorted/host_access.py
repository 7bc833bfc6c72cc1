"""The host touches memory that the GPU may still be using."""

import zlib
from concurrent.futures import ThreadPoolExecutor

import cupy as cp
import cupyx
import numpy as np
from numba import cuda

from .helpers import as_numpy, managed_pool
from .kernels import (
    BLOCKS,
    LAUNCH,
    ONE,
    SPINS,
    THREADS,
    N,
    on_device,
    slow_accumulate,
    slow_add,
    slow_increment,
)

_STAGING = {}


def staging_for(size):
    if size not in _STAGING:
        _STAGING[size] = cupyx.empty_pinned(size, np.float32)
    return _STAGING[size]


def send(value, target, stream):
    staging = staging_for(target.size)
    staging.fill(value)
    target.set(staging, stream=stream)


def mean_brightness(picture):
    return float(picture.mean())


class ChecksumThroughMemoryview:
    """A checksum reads a pinned buffer through a memoryview while its download is pending."""

    EXPECT = "race"
    ARRAY = "frame"

    @staticmethod
    def broken():
        stream = cuda.stream()
        pixels = on_device(4)
        frame = cuda.pinned_array(N, np.float32)
        frame_bytes = memoryview(frame).cast("B")
        slow_increment[BLOCKS, THREADS, stream](pixels, SPINS)
        pixels.copy_to_host(frame, stream=stream)
        checksum = zlib.crc32(frame_bytes)
        stream.synchronize()
        return checksum

    @staticmethod
    def fixed():
        stream = cuda.stream()
        pixels = on_device(4)
        frame = cuda.pinned_array(N, np.float32)
        frame_bytes = memoryview(frame).cast("B")
        slow_increment[BLOCKS, THREADS, stream](pixels, SPINS)
        pixels.copy_to_host(frame, stream=stream)
        stream.synchronize()
        checksum = zlib.crc32(frame_bytes)
        assert checksum == zlib.crc32(np.full(N, 5, np.float32).tobytes())


class CopytoRefillsTheInbox:
    """np.copyto loads the next batch into a pinned buffer whose upload is still queued."""

    EXPECT = "race"
    ARRAY = "inbox"

    @staticmethod
    def broken():
        batches = [np.full(N, k, np.float32) for k in (1, 2, 3)]
        inbox = cupyx.empty_pinned(N, np.float32)
        sent = cp.cuda.Event(disable_timing=True)
        with cp.cuda.Stream(non_blocking=True) as stream:
            part, total = cp.empty(N, np.float32), cp.zeros(N, np.float32)
            for batch in batches:
                np.copyto(
                    dst=inbox,
                    src=batch,
                )
                part.set(inbox)
                sent.record(stream)
                slow_accumulate(*LAUNCH, (part, total, SPINS))
            return total.get()

    @staticmethod
    def fixed():
        batches = [np.full(N, k, np.float32) for k in (1, 2, 3)]
        inbox = cupyx.empty_pinned(N, np.float32)
        sent = cp.cuda.Event(disable_timing=True)
        with cp.cuda.Stream(non_blocking=True) as stream:
            part, total = cp.empty(N, np.float32), cp.zeros(N, np.float32)
            for number, batch in enumerate(batches):
                if number:
                    sent.synchronize()
                np.copyto(
                    dst=inbox,
                    src=batch,
                )
                part.set(inbox)
                sent.record(stream)
                slow_accumulate(*LAUNCH, (part, total, SPINS))
            assert (total.get() == 6).all()


class LossPrintedBeforeItArrives:
    """An f-string formats a pinned value straight after its non-blocking download is queued."""

    EXPECT = "race"
    ARRAY = "loss"

    @staticmethod
    def broken():
        loss = cupyx.zeros_pinned(1, np.float32)
        with cp.cuda.Stream(non_blocking=True) as stream:
            errors = cp.zeros(N, np.float32)
            slow_add(*LAUNCH, (errors, ONE, SPINS))
            worst = errors.max(keepdims=True)
            worst.get(out=loss, blocking=False)
        print(f"epoch 1: loss {loss[0]:.3f}")
        stream.synchronize()

    @staticmethod
    def fixed():
        loss = cupyx.zeros_pinned(1, np.float32)
        with cp.cuda.Stream(non_blocking=True) as stream:
            errors = cp.zeros(N, np.float32)
            slow_add(*LAUNCH, (errors, ONE, SPINS))
            worst = errors.max(keepdims=True)
            worst.get(out=loss, blocking=False)
        stream.synchronize()
        print(f"epoch 1: loss {loss[0]:.3f}")
        assert loss[0] == 1


class GeneratorYieldsUnfinishedSnapshots:
    """A generator hands out a pinned buffer as soon as it has queued the download."""

    EXPECT = "race"
    ARRAY = "snapshot"

    @staticmethod
    def broken():
        stream = cuda.stream()
        state = on_device(0)

        def simulate(steps, snapshot):
            for _ in range(steps):
                slow_increment[BLOCKS, THREADS, stream](state, SPINS)
                state.copy_to_host(snapshot, stream=stream)
                yield snapshot

        snapshot = cuda.pinned_array(N, np.float32)
        peaks = [latest_snapshot.max() for latest_snapshot in simulate(3, snapshot)]
        stream.synchronize()
        return peaks

    @staticmethod
    def fixed():
        stream = cuda.stream()
        state = on_device(0)

        def simulate(steps, snapshot):
            for _ in range(steps):
                slow_increment[BLOCKS, THREADS, stream](state, SPINS)
                state.copy_to_host(snapshot, stream=stream)
                stream.synchronize()
                yield snapshot

        snapshot = cuda.pinned_array(N, np.float32)
        peaks = [latest_snapshot.max() for latest_snapshot in simulate(3, snapshot)]
        assert peaks == [1, 2, 3]


class ModuleLevelStagingUsedTwice:
    """Two calls of an upload helper share the pinned buffer that its module caches."""

    EXPECT = "race"
    ARRAY = "staging"

    @staticmethod
    def broken():
        with cp.cuda.Stream(non_blocking=True) as stream:
            busy, left, right = (cp.zeros(N, np.float32) for _ in range(3))
            slow_add(*LAUNCH, (busy, ONE, SPINS))
            send(2, left, stream)
            send(5, right, stream)
            return (left + right + busy).get()

    @staticmethod
    def fixed():
        with cp.cuda.Stream(non_blocking=True) as stream:
            busy, left, right = (cp.zeros(N, np.float32) for _ in range(3))
            slow_add(*LAUNCH, (busy, ONE, SPINS))
            send(2, left, stream)
            stream.synchronize()
            send(5, right, stream)
            assert ((left + right + busy).get() == 8).all()


class NumpyViewOfManagedCupyArray:
    """NumPy sums a CuPy array in managed memory while a kernel is still adding to it."""

    EXPECT = "race"
    ARRAY = "counts"

    @staticmethod
    def broken():
        with cp.cuda.using_allocator(managed_pool().malloc):
            counts = cp.zeros(N, np.float32)
        counts_on_host = as_numpy(counts)
        slow_add(*LAUNCH, (counts, ONE, SPINS))
        total = counts_on_host.sum()
        cp.cuda.get_current_stream().synchronize()
        return total

    @staticmethod
    def fixed():
        with cp.cuda.using_allocator(managed_pool().malloc):
            counts = cp.zeros(N, np.float32)
        counts_on_host = as_numpy(counts)
        slow_add(*LAUNCH, (counts, ONE, SPINS))
        cp.cuda.get_current_stream().synchronize()
        total = counts_on_host.sum()
        assert total == N


class PoolWorkerGetsPictureTooSoon:
    """A worker thread is handed a pinned picture that the main thread is still downloading."""

    EXPECT = "race"
    ARRAY = "picture"

    @staticmethod
    def broken():
        stream = cuda.stream()
        canvas = on_device(6)
        picture = cuda.pinned_array(N, np.float32)
        with ThreadPoolExecutor(max_workers=1) as pool:
            slow_increment[BLOCKS, THREADS, stream](canvas, SPINS)
            canvas.copy_to_host(picture, stream=stream)
            brightness = pool.submit(mean_brightness, picture).result()
        stream.synchronize()
        return brightness

    @staticmethod
    def fixed():
        stream = cuda.stream()
        canvas = on_device(6)
        picture = cuda.pinned_array(N, np.float32)
        with ThreadPoolExecutor(max_workers=1) as pool:
            slow_increment[BLOCKS, THREADS, stream](canvas, SPINS)
            canvas.copy_to_host(picture, stream=stream)
            stream.synchronize()
            brightness = pool.submit(mean_brightness, picture).result()
        assert brightness == 7
