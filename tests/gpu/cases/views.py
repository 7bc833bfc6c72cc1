"""Views of one array on two streams: they race only where they share bytes."""

import cupy as cp
import numpy as np
from numba import cuda

from .kernels import (
    BLOCK,
    GRID,
    HALF,
    ROUNDS,
    N,
    fill,
    fill_range,
    raw_relax,
    raw_relax_and_add,
    zeros,
)


class NumbaSlicesOverlap:
    """The two halves share one element."""

    EXPECT = "race"
    ARRAY = "field"

    @staticmethod
    def broken():
        one, two = cuda.stream(), cuda.stream()
        field = zeros()
        fill[128, 64, one](field[: HALF + 1], 1.0)
        fill[128, 64, two](field[HALF:], 2.0)
        return field.copy_to_host()

    @staticmethod
    def fixed():
        one, two = cuda.stream(), cuda.stream()
        field = zeros()
        fill[128, 64, one](field[:HALF], 1.0)
        fill[128, 64, two](field[HALF:], 2.0)
        assert field.copy_to_host().sum() == 3 * HALF


class ElementwiseSlicesOverlap:
    """Each stream updates its chunk and sixteen elements of the next."""

    EXPECT = "race"
    ARRAY = "signal"

    @staticmethod
    def broken():
        streams = [cp.cuda.Stream() for _ in range(4)]
        signal = cp.zeros(N, np.float32)
        size = N // 4
        for k, stream in enumerate(streams):
            with stream:
                signal[k * size : (k + 1) * size + 16] += 1
        return signal.get()

    @staticmethod
    def fixed():
        streams = [cp.cuda.Stream() for _ in range(4)]
        signal = cp.zeros(N, np.float32)
        size = N // 4
        for k, stream in enumerate(streams):
            with stream:
                signal[k * size : (k + 1) * size] += 1
        assert (signal.get() == 1).all()


class RawKernelSlicesOverlap:
    """A raw kernel sees only a pointer; the second one starts inside the first one's part."""

    EXPECT = "race"
    ARRAY = "signal"

    @staticmethod
    def broken():
        one, two = cp.cuda.Stream(), cp.cuda.Stream()
        signal = cp.zeros(2 * N, np.float32)
        with one:
            raw_relax(GRID, BLOCK, (signal[:N], ROUNDS))
        with two:
            raw_relax(GRID, BLOCK, (signal[HALF : HALF + N], ROUNDS))
        return signal.get()

    @staticmethod
    def fixed():
        one, two = cp.cuda.Stream(), cp.cuda.Stream()
        signal = cp.zeros(2 * N, np.float32)
        with one:
            raw_relax(GRID, BLOCK, (signal[:N], ROUNDS))
        with two:
            raw_relax(GRID, BLOCK, (signal[N:], ROUNDS))
        assert (signal.get() == 2).all()


class StridedViewsMeet:
    """Every second element and every third element share every sixth."""

    EXPECT = "race"
    ARRAY = "signal"

    @staticmethod
    def broken():
        one, two = cp.cuda.Stream(), cp.cuda.Stream()
        signal = cp.zeros(N, np.float32)
        with one:
            signal[::2] = 1
        with two:
            signal[1::3] = 2
        return signal.get()

    @staticmethod
    def fixed():
        one, two = cp.cuda.Stream(), cp.cuda.Stream()
        signal = cp.zeros(N, np.float32)
        with one:
            signal[::2] = 1
        with two:
            signal[1::2] = 2
        assert signal.get().sum() == 3 * HALF


class RowCrossesColumn:
    """The top and left edges are set on two streams, and both include the corner."""

    EXPECT = "race"
    ARRAY = "plate"

    @staticmethod
    def broken():
        one, two = cuda.stream(), cuda.stream()
        plate = zeros((128, 64))
        fill[128, 64, one](plate[0], 1.0)
        fill[128, 64, two](plate[:, 0], 2.0)
        return plate.copy_to_host()

    @staticmethod
    def fixed():
        one, two = cuda.stream(), cuda.stream()
        plate = zeros((128, 64))
        fill[128, 64, one](plate[0], 1.0)
        fill[128, 64, two](plate[1:, 0], 2.0)
        assert plate.copy_to_host().sum() == 64 + 2 * 127


class TransposeIsNoCopy:
    """Rows of the transpose are columns of the original, and cross its rows."""

    EXPECT = "race"
    ARRAY = "matrix"

    @staticmethod
    def broken():
        one, two = cp.cuda.Stream(), cp.cuda.Stream()
        matrix = cp.ones((128, 128), np.float32)
        with one:
            matrix[:64] *= 2
        with two:
            matrix.T[64:] *= 3
        return matrix.get()

    @staticmethod
    def fixed():
        one, two = cp.cuda.Stream(), cp.cuda.Stream()
        matrix = cp.ones((128, 128), np.float32)
        with one:
            matrix[:, :64] *= 2
        with two:
            matrix.T[64:] *= 3
        assert matrix.get().sum() == 5 * 64 * 128


class RangesChosenByArguments:
    """Both kernels get the whole array, and the ranges that their arguments pick overlap."""

    EXPECT = "possible-race"

    @staticmethod
    def broken():
        one, two = cuda.stream(), cuda.stream()
        done = cuda.event(timing=False)
        field = zeros()
        fill_range[128, 64, one](field, 0, HALF + 64, 1.0)
        done.record(one)
        fill_range[128, 64, two](field, HALF, N, 2.0)
        return field.copy_to_host()

    @staticmethod
    def fixed():
        one, two = cuda.stream(), cuda.stream()
        done = cuda.event(timing=False)
        field = zeros()
        fill_range[128, 64, one](field, 0, HALF + 64, 1.0)
        done.record(one)
        done.wait(two)
        fill_range[128, 64, two](field, HALF, N, 2.0)
        assert field.copy_to_host().sum() == 3 * HALF


class PoolHandsOutBlockInUse:
    """A dropped array's block goes to the next allocation while a side stream still reads it."""

    EXPECT = "race"
    ARRAY = "scratch"

    @staticmethod
    def broken():
        main, side = cp.cuda.get_current_stream(), cp.cuda.Stream(non_blocking=True)
        pool = cp.cuda.MemoryPool()  # empty, so that the block to be reused is certain
        with cp.cuda.using_allocator(pool.malloc):
            result = cp.zeros(N, np.float32)
            scratch = cp.ones(N, np.float32)
            side.wait_event(main.record())
            with side:
                raw_relax_and_add(GRID, BLOCK, (scratch, result, ROUNDS))
            del scratch
            fresh = cp.full(N, 7, np.float32)
            main.wait_event(side.record())
            return (result + fresh).get()

    @staticmethod
    def fixed():
        main, side = cp.cuda.get_current_stream(), cp.cuda.Stream(non_blocking=True)
        pool = cp.cuda.MemoryPool()  # empty, so that the block to be reused is certain
        with cp.cuda.using_allocator(pool.malloc):
            result = cp.zeros(N, np.float32)
            scratch = cp.ones(N, np.float32)
            side.wait_event(main.record())
            with side:
                raw_relax_and_add(GRID, BLOCK, (scratch, result, ROUNDS))
            main.wait_event(side.record())
            del scratch
            fresh = cp.full(N, 7, np.float32)
            assert ((result + fresh).get() == 10).all()


class DroppedStreamLeavesItsBlocks:
    """A new stream gets a dropped one's handle, and with it the pool's blocks still in use."""

    EXPECT = "race"

    @staticmethod
    def broken():
        results = [cp.zeros(N, np.float32) for _ in range(4)]
        for result in results:
            with cp.cuda.Stream():
                raw_relax_and_add(GRID, BLOCK, (cp.ones(N, np.float32), result, ROUNDS))
        return cp.stack(results).get()

    @staticmethod
    def fixed():
        results = [cp.zeros(N, np.float32) for _ in range(4)]
        streams = [cp.cuda.Stream() for _ in results]
        for stream, result in zip(streams, results, strict=True):
            with stream:
                raw_relax_and_add(GRID, BLOCK, (cp.ones(N, np.float32), result, ROUNDS))
        assert (cp.stack(results).get() == 3).all()
