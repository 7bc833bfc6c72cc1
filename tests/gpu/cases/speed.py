"""Correct programs that leave the GPU idle, or its streams in single file."""

import cupy as cp
import numpy as np
from numba import cuda

from .kernels import BLOCK, GRID, ROUNDS, SLOW, N, add_one, raw_relax, relax, zeros


class CupyArraysAsNumbaArguments:
    """Each CuPy argument records an event on the default stream, between the launches."""

    EXPECT = "default-stream-barrier"

    @staticmethod
    def broken():
        streams = [cuda.stream() for _ in range(3)]
        chunks = [cp.zeros(N, np.float32) for _ in streams]
        for stream, chunk in zip(streams, chunks, strict=True):
            relax[128, 64, stream](chunk, SLOW)
        assert all((chunk.get() == 2).all() for chunk in chunks)

    @staticmethod
    def fixed():
        streams = [cuda.stream() for _ in range(3)]
        chunks = [cp.zeros(N, np.float32) for _ in streams]
        views = [cuda.as_cuda_array(chunk, sync=False) for chunk in chunks]
        for stream, view in zip(streams, views, strict=True):
            relax[128, 64, stream](view, SLOW)
        assert all((chunk.get() == 2).all() for chunk in chunks)


class AllocationOutsideTheWithBlock:
    """cp.zeros() clears its array on the default stream, between one stream's work and the next."""

    EXPECT = "default-stream-barrier"

    @staticmethod
    def broken():
        streams = [cp.cuda.Stream() for _ in range(3)]
        chunks = []
        for stream in streams:
            chunk = cp.zeros(N, np.float32)
            with stream:
                raw_relax(GRID, BLOCK, (chunk, ROUNDS))
            chunks.append(chunk)
        assert all((chunk.get() == 2).all() for chunk in chunks)

    @staticmethod
    def fixed():
        streams = [cp.cuda.Stream() for _ in range(3)]
        chunks = []
        for stream in streams:
            with stream:
                chunk = cp.zeros(N, np.float32)
                raw_relax(GRID, BLOCK, (chunk, ROUNDS))
            chunks.append(chunk)
        assert all((chunk.get() == 2).all() for chunk in chunks)


class ManyTinyLaunches:
    """Each launch takes the host far longer than its kernel takes the GPU."""

    EXPECT = "launch-bound"

    @staticmethod
    def broken():
        field = zeros()
        for _ in range(601):
            add_one[128, 64](field, field)
        assert (field.copy_to_host() == 601).all()

    @staticmethod
    def fixed():
        field = zeros()
        add_one[128, 64](field, field)  # compile outside the graph
        owner = cp.cuda.Stream(non_blocking=True)
        stream = cuda.external_stream(owner.ptr)
        owner.begin_capture()
        for _ in range(200):
            add_one[128, 64, stream](field, field)
        graph = owner.end_capture()
        for _ in range(3):
            graph.launch(cp.cuda.Stream.null)
        assert (field.copy_to_host() == 601).all()


class LoopOverRows:
    """A Python loop launches one small kernel for each row."""

    EXPECT = "launch-bound"

    @staticmethod
    def broken():
        table = cp.ones((1000, 256), np.float32)
        for row in table:
            row *= 2
        assert (table.get() == 2).all()

    @staticmethod
    def fixed():
        table = cp.ones((1000, 256), np.float32)
        table *= 2
        assert (table.get() == 2).all()
