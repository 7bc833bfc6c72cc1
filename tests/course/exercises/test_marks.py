"""`Exercise.mark` on exercises of several kinds, and what it shows."""

import sys
import threading
import time

import numpy as np
import pytest
from numba import cuda, float64

import sync_widgets as sw
from sync_widgets.course.exercises import exercise, time_limit
from sync_widgets.sources.virtual.install import virtual_gpu

POINTS = {"values": 4, "safe": 2, "waits": 1}


def drawn(size, seed):
    return np.random.default_rng(seed).random(size)


def doubling(**changes):
    definition = {
        "inputs": lambda size, seed: cuda.to_device(drawn(size, seed)),
        "expected": lambda size, seed: 2 * drawn(size, seed),
        "cases": [{"size": 4}],
    }
    return sw.Exercise("Double <it>", **definition | changes)


@pytest.fixture(autouse=True)
def shown(monkeypatch):
    outputs = []
    monkeypatch.setenv("NBGRADER_EXECUTION", "autograde")
    monkeypatch.setattr("IPython.display.display", lambda data, **_: outputs.append(data))
    return outputs


@cuda.jit
def double(x):
    x[cuda.grid(1)] *= 2


@cuda.jit
def forever(x):
    while x[0] >= 0:
        x[0] = 1


@cuda.jit
def reverse(x, has_barrier):
    tile = cuda.shared.array(4, float64)
    i = cuda.threadIdx.x
    tile[i] = x[i]
    if has_barrier:
        cuda.syncthreads()
    x[i] = tile[3 - i]


def right(x):
    double[1, x.size](x)
    return x


def unfinished(x):
    stream, result = cuda.stream(), cuda.pinned_array(x.size)
    double[1, x.size, stream](x)
    x.copy_to_host(result, stream=stream)
    return result


def unfinished_but_lucky(x):
    result = unfinished(x)
    time.sleep(0.1)
    return result


def waits_needlessly(x):
    double[1, x.size](x)
    cuda.synchronize()
    return x.copy_to_host()


def only_four(x):
    double[1, 4](x)
    return x


def on_the_host(x):
    return x.copy_to_host() * 2


@pytest.mark.parametrize(
    ("answer", "points"),
    [
        (right, 7),
        (waits_needlessly, 6),
        (unfinished, 4),
        (unfinished_but_lucky, 4),
        (only_four, 3.5),
        (on_the_host, 0),
    ],
)
def test_an_exercise_needs_no_kernels_argument_to_be_marked(answer, points):
    assert doubling().mark(answer, **POINTS, hidden=[{"size": 9}]) == points


@pytest.mark.parametrize("answer", [right, waits_needlessly])
def test_another_fault_does_not_excuse_a_demand(answer, shown):
    assert doubling(demands=[lambda work: "Use two kernels."]).mark(answer, **POINTS) == 4
    assert "Use two kernels." in shown[0]["text/plain"]


def test_a_race_inside_a_kernel_is_not_safe():
    def answer(has_barrier):
        def reversed_in_place(x):
            reverse[1, 4](x, has_barrier)
            return x

        return reversed_in_place

    reversing = doubling(expected=lambda size, seed: drawn(size, seed)[::-1], inside_kernels=True)
    assert reversing.mark(answer(True), safe=2, waits=1) == 3
    assert reversing.mark(answer(False), safe=2, waits=1) == 0


@pytest.mark.parametrize(("waits", "points"), [(True, 7), (False, 4)])
def test_a_timer_that_misses_the_work_earns_only_the_values(waits, points):
    def timed(x):
        start = time.perf_counter()
        double[1, x.size](x)
        if waits:
            cuda.synchronize()
        return x, (time.perf_counter() - start) * 1000

    timing = doubling(expected=lambda size, seed: (2 * drawn(size, seed), ...), timed="double")
    assert timing.mark(timed, **POINTS) == points


def test_the_inputs_are_the_same_at_each_grading_and_not_the_handouts():
    def inputs_seen(hidden):
        seen = []
        doubling().mark(lambda x: seen.append(x[0]), values=1, hidden=hidden)
        return seen

    graded = inputs_seen([{"size": 4}])
    assert inputs_seen([{"size": 4}]) == graded
    assert len({*graded, *inputs_seen([])}) == 3


def test_the_mark_never_exceeds_the_points():
    assert doubling().mark(right, values=0.1, safe=0.2) == 0.3
    assert doubling().mark(right, values=0.125) <= 0.125


def test_a_real_gpu_is_not_used(monkeypatch, shown):
    monkeypatch.setattr(exercise, "why_not_live", lambda: None)
    assert doubling().mark(right, **POINTS) == 7
    assert "simulated" in shown[1]["text/plain"]


def test_feedback_gives_each_heading_its_reason_and_a_picture(shown):
    doubling().mark(unfinished, **POINTS)
    report, picture = shown
    heading, values, safe, waits, _ = report["text/plain"].splitlines()
    assert heading == "Double <it>: 4 of 7 points"
    assert "✓ Right values, 4 of 4" in values
    assert "✗ Safe, 0 of 2" in safe
    assert "See finding 1 below" in safe
    assert "✗ No wasted waits, 0 of 1" in waits
    assert "<it>" not in report["text/html"]
    assert picture["image/png"]
    assert "race" in picture["text/plain"]


def test_an_error_in_a_hidden_case_is_raised_and_the_case_is_named(shown):
    with pytest.raises(IndexError):
        doubling().mark(only_four, **POINTS, hidden=[{"size": 2}])
    assert "0 of 7 points" in shown[0]["text/plain"]
    assert "size=2" in shown[0]["text/plain"]


def test_nothing_reaches_stderr_where_nbgrader_would_take_it_for_a_failure(capsys):
    def noisy(x):
        print("careful", file=sys.stderr)
        return right(x)

    assert doubling().mark(noisy, **POINTS) == 7
    assert capsys.readouterr() == ("careful\n", "")


def in_a_kernel(x):
    forever[1, 1](x)


def in_a_thread(x):
    thread = threading.Thread(target=in_sleep, args=(x,))
    thread.start()
    thread.join()


def in_sleep(x):
    while True:
        time.sleep(0.01)


@pytest.mark.parametrize("endless", [in_a_kernel, in_a_thread, in_sleep])
def test_an_endless_answer_is_stopped_and_the_next_is_marked(endless, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(time_limit, "SECONDS_ALLOWED", 0.2)
        with pytest.raises(sw.SyncWidgetsError, match="stopped after"):
            doubling().mark(endless, **POINTS)
    assert doubling().mark(right, **POINTS) == 7


def test_work_that_another_cell_left_behind_costs_nothing():
    with virtual_gpu():
        double[1, 8](cuda.to_device(np.ones(2)))  # its IndexError would arrive late
        assert doubling().mark(right, **POINTS) == 7


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "some above 0"),
        ({"values": 2, "safe": -1}, "0 or more"),
        ({"values": "3"}, "0 or more"),
        ({"values": float("nan")}, "0 or more"),
        ({"overlap": 1}, "asks for no overlap"),
        ({"values": 1, "hidden": {"size": 3}}, "list of dicts"),
    ],
)
def test_an_instructors_mistake_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        doubling().mark(right, **arguments)
