"""A wait in a loop is one line, so it is too wide only if a narrower line would do."""

import numpy as np
import pytest
from numba import cuda

import sync_widgets as sw
from sync_widgets.analysis.findings.waits.loop_needs import usual_needs

pytestmark = pytest.mark.usefixtures("virtual")


def accumulate(slot, total):
    total[0] += slot[0]


def checked(batches, wait, beside=False):
    """Two slots, of which one is filled while the other is read."""
    kernel = cuda.jit(accumulate)

    def pipeline(rows, slots, total, other):
        up, run, third = cuda.stream(), cuda.stream(), cuda.stream()
        slots[0].copy_to_device(rows[0], stream=up)
        for k in range(batches):
            if beside:
                kernel[1, 1, third](other, other)
            wait(up, run)
            kernel[1, 1, run](slots[k % 2], total)
            if k + 1 < batches:
                slots[(k + 1) % 2].copy_to_device(rows[k + 1], stream=up)
        return total

    def inputs():
        rows = cuda.pinned_array((batches, 1))
        rows[:] = 1
        first, second, total, other = (cuda.to_device(np.zeros(1)) for _ in range(4))
        return rows, [first, second], total, other

    exercise = sw.Exercise("", inputs=inputs, expected=lambda: np.array([batches]), cases=[{}])
    return exercise.check(pipeline)


def for_the_device(up, run):
    cuda.synchronize()


@pytest.mark.parametrize("batches", [3, 4, 7])
def test_a_last_iteration_that_needs_less_is_no_fault(batches):
    assert checked(batches, for_the_device).faults == ()
    assert checked(batches, lambda up, _: up.synchronize()).faults[0] == "race"


def test_a_third_stream_is_still_unrelated_and_both_others_are_needed():
    (finding,) = checked(5, for_the_device, beside=True).trace.findings()
    unrelated, _, needed = finding.message.partition("It has to cover only")
    assert "`third`" in unrelated
    assert "`up`" in needed
    assert "`run`" in needed


@pytest.mark.parametrize(
    "calls",
    [
        [{1}, {2}, {1}, {2}, {1}, {2}],  # streams in turn
        [{1}, {1}, {1}, {1, 2}],  # background work, which the last call sees through
        [{1}, {1}, {1, 2}, {1}, {1}, {1}],  # an occasional snapshot
        [{1}, {1, 2}],
    ],
)
def test_a_stream_that_is_seldom_needed_with_the_others_stays_unrelated(calls):
    assert all(own == wider for own, wider in usual_needs(list(map(frozenset, calls))).items())
