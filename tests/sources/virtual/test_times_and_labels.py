"""Captures without checks, and NVTX ranges, on the virtual GPU and on a card."""

import sys
import types

import numpy as np
import pytest
from numba import cuda

import sync_widgets as sw
from tests.helpers.support import ops_of

pytestmark = pytest.mark.usefixtures("either_gpu")


@pytest.fixture
def program():
    @cuda.jit
    def add_one(x):
        x[cuda.grid(1)] += 1

    x, done = cuda.to_device(np.zeros(64, np.int32)), cuda.event()
    streams = cuda.stream(), cuda.stream()

    def program():
        for _ in range(3):
            for stream in streams:
                add_one[1, 64, stream](x)
                done.record(stream)
        x.copy_to_host()

    return program


def test_a_capture_without_checks_has_the_same_calls_and_lines(program):
    program()
    with sw.capture() as checked:
        program()
    with sw.capture(check=False) as timed:
        program()

    def calls(trace):
        return [
            (op.kind, op.name, op.source, op.library, op.bytes, op.stream and op.stream.kind)
            for op in trace.ops
        ]

    assert (calls(timed), timed.notes, timed.findings()) == (calls(checked), (), [])
    assert all(op.device_end > op.device_start for op in ops_of(timed, "kernel", "copy"))
    assert not any(op.accesses or op.stack for op in timed.ops)


def test_two_passes_show_a_race_with_no_compiling(program):
    with sw.capture() as checked:
        program()
    with sw.capture(check=False) as timed:
        program()
    joined = checked.with_times_of(timed)
    assert (bool(ops_of(checked, "compile")), ops_of(joined, "compile")) == (True, [])
    assert (joined.notes, {finding.kind for finding in joined.findings()}) == ((), {"race"})
    assert [op.end for op in joined.ops] == [op.end for op in timed.ops]


@pytest.mark.parametrize("check", ["no", None, "False"])
def test_check_has_to_be_true_or_false(check):
    with pytest.raises(TypeError, match="True or False"):
        sw.capture(check=check)


@pytest.mark.parametrize("check", [True, False])
def test_nvtx_ranges_are_labels(monkeypatch, check):
    class annotate:
        def __init__(self, message):
            self.init_args = (message, None)

        def __enter__(self):
            return self

        def __exit__(self, *_):
            return False

    seen = []
    nvtx = types.SimpleNamespace(
        annotate=annotate, push_range=lambda message: seen.append(message), pop_range=list
    )
    before = vars(nvtx).copy()
    monkeypatch.setitem(sys.modules, "nvtx", nvtx)
    with sw.capture(check=check) as trace:
        nvtx.pop_range()  # of a range from before
        nvtx.push_range(message="<outer>")
        with nvtx.annotate("inner"):
            cuda.synchronize()
        nvtx.pop_range()
        cuda.synchronize()
        nvtx.push_range("left open")
    outer, inner, left_open = ops_of(trace, "label")
    first, second = ops_of(trace, "device-sync")
    assert [outer.name, inner.name, left_open.name] == ["<outer>", "inner", "left open"]
    assert outer.start < inner.start < first.start < inner.end < outer.end < second.start
    assert inner.source.text == 'with nvtx.annotate("inner"):'
    assert (seen, vars(nvtx)) == (["<outer>", "left open"], before)
