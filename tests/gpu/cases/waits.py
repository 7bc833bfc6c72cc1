"""Waits that buy nothing, wait for too much, or do not look like waits."""

import cupy as cp
import numpy as np
from numba import cuda

from .kernels import BLOCK, GRID, ROUNDS, SLOW, N, add_one, raw_relax, relax, zeros


class SyncBeforeBlockingDownload:
    """The download waits for the kernel by itself."""

    EXPECT = "needless-sync"

    @staticmethod
    def broken():
        field = zeros()
        relax[128, 64](field, SLOW)
        cuda.synchronize()
        return field.copy_to_host()

    @staticmethod
    def fixed():
        field = zeros()
        relax[128, 64](field, SLOW)
        assert (field.copy_to_host() == 2).all()


class SyncBetweenStepsOfOneStream:
    """One stream already runs its steps in order."""

    EXPECT = "needless-sync"

    @staticmethod
    def broken():
        stream = cp.cuda.Stream(non_blocking=True)
        with stream:
            signal = cp.zeros(N, np.float32)
            for _ in range(4):
                raw_relax(GRID, BLOCK, (signal, np.int32(SLOW // 4)))
                stream.synchronize()
                signal += 1
            return signal.get()

    @staticmethod
    def fixed():
        stream = cp.cuda.Stream(non_blocking=True)
        with stream:
            signal = cp.zeros(N, np.float32)
            for _ in range(4):
                raw_relax(GRID, BLOCK, (signal, np.int32(SLOW // 4)))
                signal += 1
            assert (signal.get() == 3).all()


class SyncTwiceToBeSure:
    """Either wait would protect the read; only one of them may go."""

    EXPECT = "needless-sync"

    @staticmethod
    def broken():
        stream = cuda.stream()
        landing = cuda.pinned_array(N, np.float32)
        field = zeros()
        relax[128, 64, stream](field, SLOW)
        field.copy_to_host(landing, stream=stream)
        stream.synchronize()
        cuda.synchronize()
        return landing.sum()

    @staticmethod
    def fixed():
        stream = cuda.stream()
        landing = cuda.pinned_array(N, np.float32)
        field = zeros()
        relax[128, 64, stream](field, SLOW)
        field.copy_to_host(landing, stream=stream)
        stream.synchronize()
        assert landing.sum() == 2 * N


class HostWaitsAsWellAsTheStream:
    """The consumer stream already waits for the event, so the host need not."""

    EXPECT = "needless-sync"

    @staticmethod
    def broken():
        producer, consumer = cp.cuda.Stream(), cp.cuda.Stream()
        with producer:
            signal = cp.zeros(N, np.float32)
            raw_relax(GRID, BLOCK, (signal, ROUNDS))
            ready = producer.record()
        consumer.wait_event(ready)
        ready.synchronize()
        with consumer:
            return (signal + 1).get()

    @staticmethod
    def fixed():
        producer, consumer = cp.cuda.Stream(), cp.cuda.Stream()
        with producer:
            signal = cp.zeros(N, np.float32)
            raw_relax(GRID, BLOCK, (signal, ROUNDS))
            ready = producer.record()
        consumer.wait_event(ready)
        with consumer:
            assert ((signal + 1).get() == 3).all()


class SyncAfterPinnedUpload:
    """The host never touches the buffer again, and the kernel is in the upload's stream."""

    EXPECT = "needless-sync"

    @staticmethod
    def broken():
        n = 1 << 21
        stream = cuda.stream()
        staging = cuda.pinned_array(n, np.float32)
        staging[:] = 1
        samples = cuda.device_array(n, np.float32)
        samples.copy_to_device(staging, stream=stream)
        stream.synchronize()
        add_one[n // 256, 256, stream](samples, samples)
        return samples.copy_to_host()

    @staticmethod
    def fixed():
        n = 1 << 21
        stream = cuda.stream()
        staging = cuda.pinned_array(n, np.float32)
        staging[:] = 1
        samples = cuda.device_array(n, np.float32)
        samples.copy_to_device(staging, stream=stream)
        add_one[n // 256, 256, stream](samples, samples)
        assert (samples.copy_to_host() == 2).all()


class SyncBetweenIndependentStreams:
    """The streams share no data, and the waits make them take turns."""

    EXPECT = "needless-sync"

    @staticmethod
    def broken():
        streams = [cuda.stream() for _ in range(3)]
        chunks = [zeros() for _ in streams]
        for stream, chunk in zip(streams, chunks, strict=True):
            relax[128, 64, stream](chunk, SLOW)
            stream.synchronize()
        return [chunk.copy_to_host() for chunk in chunks]

    @staticmethod
    def fixed():
        streams = [cuda.stream() for _ in range(3)]
        chunks = [zeros() for _ in streams]
        for stream, chunk in zip(streams, chunks, strict=True):
            relax[128, 64, stream](chunk, SLOW)
        assert all((chunk.copy_to_host() == 2).all() for chunk in chunks)


class DeviceSyncForOneStream:
    """The host needs only the quick stream's result, and waits for the slow stream too."""

    EXPECT = "device-wide-sync"

    @staticmethod
    def broken():
        slow, quick = cuda.stream(), cuda.stream()
        landing = cuda.pinned_array(N, np.float32)
        background, preview = zeros(), zeros()
        relax[128, 64, slow](background, 4 * SLOW)
        relax[128, 64, quick](preview, SLOW // 10)
        preview.copy_to_host(landing, stream=quick)
        cuda.synchronize()
        assert landing.sum() == 2 * N
        assert (background.copy_to_host() == 2).all()

    @staticmethod
    def fixed():
        slow, quick = cuda.stream(), cuda.stream()
        landing = cuda.pinned_array(N, np.float32)
        background, preview = zeros(), zeros()
        relax[128, 64, slow](background, 4 * SLOW)
        relax[128, 64, quick](preview, SLOW // 10)
        preview.copy_to_host(landing, stream=quick)
        quick.synchronize()
        assert landing.sum() == 2 * N
        assert (background.copy_to_host() == 2).all()


class MaskIndexingBehindSlowKernel:
    """The size of the selection depends on the data, so the host has to wait for it."""

    EXPECT = "hidden-sync"

    @staticmethod
    def broken():
        signal = cp.zeros(N, np.float32)
        raw_relax(GRID, BLOCK, (signal, np.int32(2 * SLOW)))
        kept = signal[signal > 1]
        assert kept.sum().get() == 2 * N

    @staticmethod
    def fixed():
        signal = cp.zeros(N, np.float32)
        raw_relax(GRID, BLOCK, (signal, np.int32(2 * SLOW)))
        kept = cp.where(signal > 1, signal, np.float32(0))
        assert kept.sum().get() == 2 * N


class ArrayAsCondition:
    """An if statement on a device value downloads it."""

    EXPECT = "hidden-sync"

    @staticmethod
    def broken():
        signal = cp.zeros(N, np.float32)
        for _ in range(3):
            raw_relax(GRID, BLOCK, (signal, ROUNDS))
            if signal.max() > 1:
                signal /= 2
        assert (signal.get() == 1).all()

    @staticmethod
    def fixed():
        signal = cp.zeros(N, np.float32)
        for _ in range(3):
            raw_relax(GRID, BLOCK, (signal, ROUNDS))
            signal /= cp.where(signal.max() > 1, np.float32(2), np.float32(1))
        assert (signal.get() == 1).all()


class FreeBehindSlowKernel:
    """Giving memory back to the driver waits for kernels that never used it."""

    EXPECT = "hidden-sync"

    @staticmethod
    def broken():
        workspace = cp.cuda.Memory(1 << 22)
        signal = cp.zeros(N, np.float32)
        raw_relax(GRID, BLOCK, (signal, np.int32(2 * SLOW)))
        del workspace
        signal += 1
        assert (signal.get() == 3).all()

    @staticmethod
    def fixed():
        workspace = cp.cuda.Memory(1 << 22)
        signal = cp.zeros(N, np.float32)
        raw_relax(GRID, BLOCK, (signal, np.int32(2 * SLOW)))
        signal += 1
        assert (signal.get() == 3).all()
        del workspace
