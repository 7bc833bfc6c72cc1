"""Kernels inside CUDA graphs."""

import functools

import cupy as cp
import numpy as np
from numba import cuda

from .kernels import (
    BLOCK,
    BRIEF,
    GRID,
    ROUNDS,
    SLOW,
    N,
    add_one,
    raw_fill,
    raw_relax,
    raw_relax_and_add,
    relax,
    zeros,
)


@functools.cache
def prepared_graph():
    """Built by the warm-up call, so a later capture sees only its launches."""
    stream = cp.cuda.Stream(non_blocking=True)
    with stream:
        state = cp.empty(N, np.float32)
        stream.begin_capture()
        raw_fill(GRID, BLOCK, (state, np.float32(0), np.int32(N)))
        raw_relax(GRID, BLOCK, (state, ROUNDS))
        return stream.end_capture(), state


class GraphAgainstAnotherStream:
    """Another stream reads what a graph is still writing."""

    EXPECT = "race"
    ARRAY = "state"

    @staticmethod
    def broken():
        main, side = cp.cuda.Stream(non_blocking=True), cp.cuda.Stream(non_blocking=True)
        with main:
            state = cp.zeros(N, np.float32)
            main.begin_capture()
            raw_relax(GRID, BLOCK, (state, ROUNDS))
            state += 1
            graph = main.end_capture()
            graph.launch()
        with side:
            result = (state * 2).get()
        main.synchronize()
        return result

    @staticmethod
    def fixed():
        main, side = cp.cuda.Stream(non_blocking=True), cp.cuda.Stream(non_blocking=True)
        with main:
            state = cp.zeros(N, np.float32)
            main.begin_capture()
            raw_relax(GRID, BLOCK, (state, ROUNDS))
            state += 1
            graph = main.end_capture()
            graph.launch()
        side.wait_event(main.record())
        with side:
            assert ((state * 2).get() == 6).all()


class GraphBuiltEarlier:
    """The graph and its array were made long before the launch that races with a download."""

    EXPECT = "race"
    ARRAY = "state"

    @staticmethod
    def broken():
        graph, state = prepared_graph()
        stream = cp.cuda.Stream(non_blocking=True)
        graph.launch(stream)
        result = state.get()
        stream.synchronize()
        return result

    @staticmethod
    def fixed():
        graph, state = prepared_graph()
        stream = cp.cuda.Stream(non_blocking=True)
        graph.launch(stream)
        assert (state.get(stream=stream) == 2).all()


class BranchesOfOneGraph:
    """The branch forks before the kernel whose output it reads."""

    EXPECT = "race"
    ARRAY = "state"

    @staticmethod
    def broken():
        main, branch = cp.cuda.Stream(non_blocking=True), cp.cuda.Stream(non_blocking=True)
        with main:
            state, result = cp.zeros(N, np.float32), cp.zeros(N, np.float32)
            main.begin_capture()
            branch.wait_event(main.record())
            raw_relax(GRID, BLOCK, (state, ROUNDS))
            with branch:
                raw_relax_and_add(GRID, BLOCK, (state, result, BRIEF))
            main.wait_event(branch.record())
            graph = main.end_capture()
            graph.launch()
            return result.get()

    @staticmethod
    def fixed():
        main, branch = cp.cuda.Stream(non_blocking=True), cp.cuda.Stream(non_blocking=True)
        with main:
            state, result = cp.zeros(N, np.float32), cp.zeros(N, np.float32)
            main.begin_capture()
            raw_relax(GRID, BLOCK, (state, ROUNDS))
            branch.wait_event(main.record())
            with branch:
                raw_relax_and_add(GRID, BLOCK, (state, result, BRIEF))
            main.wait_event(branch.record())
            graph = main.end_capture()
            graph.launch()
            assert (result.get() == 4).all()


class NumbaGraphBeforeItsInput:
    """A graph of Numba kernels is launched while another stream prepares its input."""

    EXPECT = "race"
    ARRAY = "field"

    @staticmethod
    def broken():
        recording, main = cp.cuda.Stream(non_blocking=True), cp.cuda.Stream()
        prepare = cuda.stream()
        field, result = zeros(), zeros()
        add_one[128, 64](field, result)  # compile outside the graph
        recording.begin_capture()
        add_one[128, 64, cuda.external_stream(recording.ptr)](field, result)
        graph = recording.end_capture()

        relax[128, 64, prepare](field, SLOW)
        graph.launch(main)
        return result.copy_to_host()

    @staticmethod
    def fixed():
        recording, main = cp.cuda.Stream(non_blocking=True), cp.cuda.Stream()
        prepare = cuda.stream()
        field, result = zeros(), zeros()
        add_one[128, 64](field, result)  # compile outside the graph
        recording.begin_capture()
        add_one[128, 64, cuda.external_stream(recording.ptr)](field, result)
        graph = recording.end_capture()

        relax[128, 64, prepare](field, SLOW)
        prepare.synchronize()
        graph.launch(main)
        assert (result.copy_to_host() == 3).all()


class OneGraphOnTwoStreams:
    """Launches of one executable graph run in order, whichever streams they are given."""

    @staticmethod
    def fixed():
        graph, state = prepared_graph()
        one, two = cp.cuda.Stream(non_blocking=True), cp.cuda.Stream(non_blocking=True)
        graph.launch(one)
        graph.launch(two)
        assert (state.get(stream=two) == 2).all()


class IndependentBranches:
    """Two branches read one input, write their own outputs, and join."""

    @staticmethod
    def fixed():
        main, branch = cp.cuda.Stream(non_blocking=True), cp.cuda.Stream(non_blocking=True)
        with main:
            source = cp.ones(N, np.float32)
            left, right = cp.zeros(N, np.float32), cp.zeros(N, np.float32)
            main.begin_capture()
            branch.wait_event(main.record())
            raw_relax_and_add(GRID, BLOCK, (source, left, ROUNDS))
            with branch:
                raw_relax_and_add(GRID, BLOCK, (source, right, ROUNDS))
            main.wait_event(branch.record())
            left += right
            graph = main.end_capture()
            for _ in range(2):
                graph.launch()
            assert (left.get() == 6).all()
