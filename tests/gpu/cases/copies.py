"""Copies and memsets: which have finished on return, and which bytes they touch."""

import cupy as cp
import numpy as np
from cupy.cuda import runtime
from numba import cuda

from .kernels import (
    BLOCK,
    GRID,
    ROUNDS,
    SLOW,
    N,
    add_one,
    raw_relax,
    raw_relax_and_add,
    relax,
    relax_and_add,
    zeros,
)


class NonBlockingAfterPlainUpload:
    """A plain upload from pageable memory may return before the data has reached the device."""

    EXPECT = "race"
    ARRAY = "samples"

    @staticmethod
    def broken():
        owner = cp.cuda.Stream(non_blocking=True)
        side = cuda.external_stream(owner.ptr)
        landing = cuda.pinned_array(N, np.float32)
        result = cuda.device_array(N, np.float32)
        samples = cuda.to_device(np.ones(N, np.float32))
        add_one[128, 64, side](samples, result)
        result.copy_to_host(landing, stream=side)
        side.synchronize()
        answer = landing.copy()
        cuda.synchronize()
        return answer

    @staticmethod
    def fixed():
        owner = cp.cuda.Stream(non_blocking=True)
        side = cuda.external_stream(owner.ptr)
        landing = cuda.pinned_array(N, np.float32)
        result = cuda.device_array(N, np.float32)
        samples = cuda.to_device(np.ones(N, np.float32))
        owner.wait_event(cp.cuda.Stream.null.record())
        add_one[128, 64, side](samples, result)
        result.copy_to_host(landing, stream=side)
        side.synchronize()
        assert (landing == 2).all()


class DeviceCopyDoesNotWait:
    """A plain copy within the device does not hold the host, though it is not called async."""

    EXPECT = "race"
    ARRAY = "backup"

    @staticmethod
    def broken():
        side = cp.cuda.Stream(non_blocking=True)
        signal, backup = cp.zeros(N, np.float32), cp.empty(N, np.float32)
        raw_relax(GRID, BLOCK, (signal, ROUNDS))
        runtime.memcpy(
            backup.data.ptr, signal.data.ptr, signal.nbytes, runtime.memcpyDeviceToDevice
        )
        result = backup.get(stream=side)
        cp.cuda.Stream.null.synchronize()
        return result

    @staticmethod
    def fixed():
        side = cp.cuda.Stream(non_blocking=True)
        signal, backup = cp.zeros(N, np.float32), cp.empty(N, np.float32)
        raw_relax(GRID, BLOCK, (signal, ROUNDS))
        runtime.memcpy(
            backup.data.ptr, signal.data.ptr, signal.nbytes, runtime.memcpyDeviceToDevice
        )
        side.wait_event(cp.cuda.Stream.null.record())
        assert (backup.get(stream=side) == 2).all()


class PlainMemsetDoesNotWait:
    """A plain memset does not hold the host either, so it may wipe a later update."""

    EXPECT = "race"
    ARRAY = "counts"

    @staticmethod
    def broken():
        side = cp.cuda.Stream(non_blocking=True)
        counts = cp.empty(N, np.float32)
        runtime.memset(counts.data.ptr, 0, counts.nbytes)
        with side:
            counts += 1
            result = counts.get()
        cp.cuda.Stream.null.synchronize()
        return result

    @staticmethod
    def fixed():
        side = cp.cuda.Stream(non_blocking=True)
        counts = cp.empty(N, np.float32)
        runtime.memsetAsync(counts.data.ptr, 0, counts.nbytes, side.ptr)
        with side:
            counts += 1
            assert (counts.get() == 1).all()


class AsyncMemsetClearsInputInUse:
    """The input is cleared on another stream while a kernel still reads it."""

    EXPECT = "race"
    ARRAY = "source"

    @staticmethod
    def broken():
        compute, tidy = cp.cuda.Stream(), cp.cuda.Stream()
        source, result = cp.ones(N, np.float32), cp.zeros(N, np.float32)
        with compute:
            raw_relax_and_add(GRID, BLOCK, (source, result, ROUNDS))
        source.data.memset_async(0, source.nbytes, tidy)
        return result.get()

    @staticmethod
    def fixed():
        compute, tidy = cp.cuda.Stream(), cp.cuda.Stream()
        source, result = cp.ones(N, np.float32), cp.zeros(N, np.float32)
        with compute:
            raw_relax_and_add(GRID, BLOCK, (source, result, ROUNDS))
        tidy.wait_event(compute.record())
        source.data.memset_async(0, source.nbytes, tidy)
        assert (result.get() == 3).all()


class PrefetchOverwritesCurrentBatch:
    """The next batch is uploaded into the array that the kernel is still reading."""

    EXPECT = "race"
    ARRAY = "current"

    @staticmethod
    def broken():
        compute, transfer = cuda.stream(), cuda.stream()
        staging = cuda.pinned_array(N, np.float32)
        staging[:] = 7
        current, result = zeros(), zeros()
        relax_and_add[128, 64, compute](current, result, SLOW)
        current.copy_to_device(staging, stream=transfer)
        return result.copy_to_host()

    @staticmethod
    def fixed():
        compute, transfer = cuda.stream(), cuda.stream()
        staging = cuda.pinned_array(N, np.float32)
        staging[:] = 7
        current, result = zeros(), zeros()
        upcoming = cuda.device_array_like(current)
        relax_and_add[128, 64, compute](current, result, SLOW)
        upcoming.copy_to_device(staging, stream=transfer)
        assert (result.copy_to_host() == 2).all()


class SnapshotOnTheCopyStream:
    """An asynchronous copy within the device reads an array that is still being computed."""

    EXPECT = "race"
    ARRAY = "field"

    @staticmethod
    def broken():
        compute = cuda.stream()
        transfer = cuda.stream()
        field, snapshot = zeros(), zeros()
        relax[128, 64, compute](field, SLOW)
        snapshot.copy_to_device(field, stream=transfer)
        return snapshot.copy_to_host()

    @staticmethod
    def fixed():
        compute = cuda.stream()
        field, snapshot = zeros(), zeros()
        relax[128, 64, compute](field, SLOW)
        snapshot.copy_to_device(field, stream=compute)
        assert (snapshot.copy_to_host() == 2).all()


class PitchedCopiesShareColumns:
    """Two 2-D copies overlap by eight columns. Side by side they interleave but never meet."""

    EXPECT = "race"
    ARRAY = "mosaic"

    @staticmethod
    def broken():
        streams = cp.cuda.Stream(), cp.cuda.Stream()
        tile = cp.ones((64, 64), np.float32)
        mosaic = cp.zeros((64, 128), np.float32)
        pitch, width, kind = mosaic.strides[0], tile.strides[0], runtime.memcpyDeviceToDevice
        for stream, column in zip(streams, (0, 56), strict=True):
            corner = mosaic.data.ptr + column * mosaic.itemsize
            runtime.memcpy2DAsync(corner, pitch, tile.data.ptr, width, width, 64, kind, stream.ptr)
        return mosaic.get()

    @staticmethod
    def fixed():
        streams = cp.cuda.Stream(), cp.cuda.Stream()
        tile = cp.ones((64, 64), np.float32)
        mosaic = cp.zeros((64, 128), np.float32)
        pitch, width, kind = mosaic.strides[0], tile.strides[0], runtime.memcpyDeviceToDevice
        for stream, column in zip(streams, (0, 64), strict=True):
            corner = mosaic.data.ptr + column * mosaic.itemsize
            runtime.memcpy2DAsync(corner, pitch, tile.data.ptr, width, width, 64, kind, stream.ptr)
        assert (mosaic.get() == 1).all()


class PageableUpload:
    """An upload from ordinary NumPy memory holds the host until the stream gets to it."""

    EXPECT = "pageable-copy"

    @staticmethod
    def broken():
        n = 1 << 20
        stream = cuda.stream()
        batch = np.empty(n, np.float32)
        batch[:] = 1
        field, samples = zeros(), cuda.device_array(n, np.float32)
        relax[128, 64, stream](field, 2 * SLOW)
        samples.copy_to_device(batch, stream=stream)
        add_one[n // 256, 256, stream](samples, samples)
        return samples.copy_to_host()

    @staticmethod
    def fixed():
        n = 1 << 20
        stream = cuda.stream()
        batch = cuda.pinned_array(n, np.float32)
        batch[:] = 1
        field, samples = zeros(), cuda.device_array(n, np.float32)
        relax[128, 64, stream](field, 2 * SLOW)
        samples.copy_to_device(batch, stream=stream)
        add_one[n // 256, 256, stream](samples, samples)
        assert (samples.copy_to_host() == 2).all()


class PageableDownloadReadEarly:
    """The early read works only because the download could not be asynchronous."""

    EXPECT = "pageable-copy"

    @staticmethod
    def broken():
        stream = cuda.stream()
        field = zeros()
        relax[128, 64, stream](field, 2 * SLOW)
        landing = field.copy_to_host(stream=stream)
        total = landing.sum()
        stream.synchronize()
        return total

    @staticmethod
    def fixed():
        stream = cuda.stream()
        landing = cuda.pinned_array(N, np.float32)
        field = zeros()
        relax[128, 64, stream](field, 2 * SLOW)
        field.copy_to_host(landing, stream=stream)
        stream.synchronize()
        assert landing.sum() == 2 * N
