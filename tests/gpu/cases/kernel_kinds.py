"""Each way of writing a kernel, with one access that has to be found in it."""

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
    add_one_2d,
    add_one_striding,
    arithmetic,
    block_sums,
    fill,
    fill_rows,
    fill_through_helpers,
    jit_double,
    raw_relax,
    raw_relax_and_add,
    relax,
    squared_gap,
    sum_of_squares,
    tally,
    zeros,
)


class WriteInDeviceFunction:
    """The only write is two device functions deep."""

    EXPECT = "race"
    ARRAY = "field"

    @staticmethod
    def broken():
        one, two = cuda.stream(), cuda.stream()
        field, result = zeros(), zeros()
        fill_through_helpers[128, 64, one](field, SLOW)
        add_one[128, 64, two](field, result)
        return result.copy_to_host()

    @staticmethod
    def fixed():
        one, two = cuda.stream(), cuda.stream()
        field, result = zeros(), zeros()
        fill_through_helpers[128, 64, one](field, SLOW)
        one.synchronize()
        add_one[128, 64, two](field, result)
        assert (result.copy_to_host() == 3).all()


class AtomicsAgainstPlainReader:
    """Atomic additions are safe against each other, but not against a plain read."""

    EXPECT = "race"
    ARRAY = "bins"

    @staticmethod
    def broken():
        count = cuda.stream()
        report = cuda.stream()
        bins, result = zeros(64), zeros(64)
        tally[128, 64, count](bins)
        add_one[128, 64, report](bins, result)
        return result.copy_to_host()

    @staticmethod
    def fixed():
        count = cuda.stream()
        bins, result = zeros(64), zeros(64)
        tally[128, 64, count](bins)
        add_one[128, 64, count](bins, result)
        assert (result.copy_to_host() == 129).all()


class WriteThroughRowView:
    """The kernel writes through a row that it slices from its argument."""

    EXPECT = "race"
    ARRAY = "table"

    @staticmethod
    def broken():
        compute, transfer = cuda.stream(), cuda.stream()
        table, snapshot = zeros((N, 8)), zeros((N, 8))
        fill_rows[128, 64, compute](table, 4.0)
        snapshot.copy_to_device(table, stream=transfer)
        return snapshot.copy_to_host()

    @staticmethod
    def fixed():
        compute, transfer = cuda.stream(), cuda.stream()
        table, snapshot = zeros((N, 8)), zeros((N, 8))
        fill_rows[128, 64, compute](table, 4.0)
        filled = cuda.event(timing=False)
        filled.record(compute)
        filled.wait(transfer)
        snapshot.copy_to_device(table, stream=transfer)
        assert (snapshot.copy_to_host() == 4).all()


class TwoDimensionalStages:
    """The second stage of a 2-D pipeline does not wait for the first."""

    EXPECT = "race"
    ARRAY = "middle"

    @staticmethod
    def broken():
        one, two = cuda.stream(), cuda.stream()
        image, middle, result = zeros((256, 256)), zeros((256, 256)), zeros((256, 256))
        add_one_2d[(16, 16), (16, 16), one](image, middle)
        add_one_2d[(16, 16), (16, 16), two](middle, result)
        return result.copy_to_host()

    @staticmethod
    def fixed():
        one, two = cuda.stream(), cuda.stream()
        image, middle, result = zeros((256, 256)), zeros((256, 256)), zeros((256, 256))
        add_one_2d[(16, 16), (16, 16), one](image, middle)
        done = cuda.event(timing=False)
        done.record(one)
        done.wait(two)
        add_one_2d[(16, 16), (16, 16), two](middle, result)
        assert (result.copy_to_host() == 2).all()


class GridStrideReachesTheTail:
    """A small grid strides over the whole array, including the tail that another stream fills."""

    EXPECT = "race"
    ARRAY = "field"

    @staticmethod
    def broken():
        one, two = cuda.stream(), cuda.stream()
        source, field = zeros(8 * N), zeros(8 * N)
        add_one_striding[128, 64, one](source, field)
        fill[128, 64, two](field[7 * N :], 5.0)
        return field.copy_to_host()

    @staticmethod
    def fixed():
        one, two = cuda.stream(), cuda.stream()
        source, field = zeros(8 * N), zeros(8 * N)
        add_one_striding[128, 64, one](source, field[: 7 * N])
        fill[128, 64, two](field[7 * N :], 5.0)
        assert field.copy_to_host().sum() == 12 * N


class ReadIntoSharedMemory:
    """A reduction loads its tiles from an array that is still being written."""

    EXPECT = "race"
    ARRAY = "field"

    @staticmethod
    def broken():
        one, two = cuda.stream(), cuda.stream()
        field, sums = zeros(), zeros(128)
        relax[128, 64, one](field, SLOW)
        block_sums[128, 64, two](field, sums)
        return sums.copy_to_host()

    @staticmethod
    def fixed():
        one, two = cuda.stream(), cuda.stream()
        field, sums = zeros(), zeros(128)
        relax[128, 64, one](field, SLOW)
        one.synchronize()
        block_sums[128, 64, two](field, sums)
        assert (sums.copy_to_host() == 128).all()


class ElementwiseKernelInput:
    """An ElementwiseKernel reads an unfinished input."""

    EXPECT = "race"
    ARRAY = "guess"

    @staticmethod
    def broken():
        one, two = cp.cuda.Stream(), cp.cuda.Stream()
        guess, truth = cp.zeros(N, np.float32), cp.full(N, 5, np.float32)
        with one:
            raw_relax_and_add(GRID, BLOCK, (truth, guess, ROUNDS))
        with two:
            error = squared_gap(guess, truth)
        return error.get()

    @staticmethod
    def fixed():
        one, two = cp.cuda.Stream(), cp.cuda.Stream()
        guess, truth = cp.zeros(N, np.float32), cp.full(N, 5, np.float32)
        with one:
            raw_relax_and_add(GRID, BLOCK, (truth, guess, ROUNDS))
        two.wait_event(one.record())
        with two:
            error = squared_gap(guess, truth)
        assert (error.get() == 4).all()


class ReductionKernelInput:
    """A ReductionKernel reads an unfinished input."""

    EXPECT = "race"
    ARRAY = "residual"

    @staticmethod
    def broken():
        solve, monitor = cp.cuda.Stream(), cp.cuda.Stream()
        residual = cp.zeros(N, np.float32)
        with solve:
            raw_relax(GRID, BLOCK, (residual, ROUNDS))
        with monitor:
            norm = sum_of_squares(residual)
        return norm.get()

    @staticmethod
    def fixed():
        solve, monitor = cp.cuda.Stream(), cp.cuda.Stream()
        residual = cp.zeros(N, np.float32)
        with solve:
            raw_relax(GRID, BLOCK, (residual, ROUNDS))
        monitor.wait_event(solve.record())
        with monitor:
            norm = sum_of_squares(residual)
        assert norm.get() == 4 * N


class SumWhileOverwritten:
    """sum() runs library kernels, whose input another stream goes on to change."""

    EXPECT = "race"
    ARRAY = "density"

    @staticmethod
    def broken():
        step, monitor = cp.cuda.Stream(), cp.cuda.Stream()
        density = cp.ones(1 << 20, np.float32)
        with monitor:
            mass = density.sum()
        with step:
            density *= 2
        return mass.get()

    @staticmethod
    def fixed():
        step, monitor = cp.cuda.Stream(), cp.cuda.Stream()
        density = cp.ones(1 << 20, np.float32)
        with monitor:
            mass = density.sum()
        step.wait_event(monitor.record())
        with step:
            density *= 2
        assert mass.get() == density.size


class RawModuleKernels:
    """Two kernels of one RawModule run as producer and consumer on two streams."""

    EXPECT = "race"
    ARRAY = "sides"

    @staticmethod
    def broken():
        set_three, cube = arithmetic.get_function("set_three"), arithmetic.get_function("cube")
        one, two = cp.cuda.Stream(), cp.cuda.Stream()
        sides, volumes = cp.zeros(N, np.float32), cp.zeros(N, np.float32)
        with one:
            set_three(GRID, BLOCK, (sides, np.int32(N)))
        with two:
            cube(GRID, BLOCK, (sides, volumes, np.int32(N)))
        return volumes.get()

    @staticmethod
    def fixed():
        set_three, cube = arithmetic.get_function("set_three"), arithmetic.get_function("cube")
        one, two = cp.cuda.Stream(), cp.cuda.Stream()
        sides, volumes = cp.zeros(N, np.float32), cp.zeros(N, np.float32)
        with one:
            set_three(GRID, BLOCK, (sides, np.int32(N)))
        two.wait_event(one.record())
        with two:
            cube(GRID, BLOCK, (sides, volumes, np.int32(N)))
        assert (volumes.get() == 27).all()


class JitKernelOutput:
    """The output of a cupyx.jit kernel is used on another stream."""

    EXPECT = "race"
    ARRAY = "doubled"

    @staticmethod
    def broken():
        one, two = cp.cuda.Stream(), cp.cuda.Stream()
        source, doubled = cp.ones(N, np.float32), cp.zeros(N, np.float32)
        with one:
            jit_double(GRID, BLOCK, (source, doubled))
        with two:
            result = doubled + source
        return result.get()

    @staticmethod
    def fixed():
        one, two = cp.cuda.Stream(), cp.cuda.Stream()
        source, doubled = cp.ones(N, np.float32), cp.zeros(N, np.float32)
        with one:
            jit_double(GRID, BLOCK, (source, doubled))
        two.wait_event(one.record())
        with two:
            result = doubled + source
        assert (result.get() == 3).all()
