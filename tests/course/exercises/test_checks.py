"""What a learner and an instructor meet when a check cannot give a verdict, or explains one."""

import _thread
import functools
import sys
import threading
import time
import traceback

import numpy as np
import pytest
from numba import cuda

import sync_widgets as sw
from sync_widgets.course.exercises import time_limit
from sync_widgets.course.exercises.results import difference
from sync_widgets.course.mode import MODE
from tests.data.answers import streams
from tests.data.answers.course import capstone, jacobi
from tests.data.answers.lessons import Page
from tests.helpers.platforms import posix_only

pytestmark = pytest.mark.usefixtures("no_driver")

DEFINITION = {
    "inputs": lambda size: cuda.to_device(np.ones(size)),
    "expected": lambda size: np.full(size, 2.0),
    "cases": [{"size": 4}],
}
DOUBLE = sw.Exercise("Double it", **DEFINITION)


@pytest.fixture(autouse=True)
def automatic_mode(monkeypatch):
    monkeypatch.delenv(MODE, raising=False)


@cuda.jit
def double(x):
    x[cuda.grid(1)] *= 2


def doubled(x):
    double[1, 4](x)
    return x


class PlateError(Exception):
    def __init__(self, rows, columns):
        super().__init__(f"{rows} by {columns}")


def own_lines(error):
    frames = traceback.extract_tb(error.__traceback__)
    return [frame.line for frame in frames if frame.filename == __file__][1:]


def test_an_exception_comes_back_with_the_learners_frames_and_what_was_printed(capsys):
    def helper():
        raise PlateError(3, 4)

    def answer(x):
        print("so far", x.shape)
        helper()

    with pytest.raises(PlateError, match="3 by 4") as caught:
        DOUBLE.check(answer)
    assert own_lines(caught.value) == ["helper()", "raise PlateError(3, 4)"]
    assert capsys.readouterr().out == "so far (4,)\n"


def test_a_bad_index_names_its_line_and_thread():
    with pytest.raises(IndexError, match=r"(?s)thread 4.*x\[cuda.grid\(1\)\] \*= 2"):
        DOUBLE.check(lambda x: double[1, 5](x))
    assert DOUBLE.check(doubled).passed


def test_a_kernels_overflow_is_as_silent_as_on_a_gpu(capfd):
    @cuda.jit
    def overflows_unused(x):
        i = cuda.grid(1)
        x[i] = min(x[i] * 1e308 * 1e308, 2 * x[i])

    def answer(x):
        overflows_unused[1, 4](x)
        return x

    assert DOUBLE.check(answer).passed
    assert capfd.readouterr() == ("", "")


def test_an_exception_in_another_thread_is_not_lost():
    def answer(x):
        worker = threading.Thread(target=lambda: 1 / 0)
        worker.start()
        worker.join()
        return doubled(x)

    with pytest.raises(ZeroDivisionError):
        DOUBLE.check(answer)


@cuda.jit
def with_a_child(x):
    double[1, 4](x)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda x: with_a_child[1, 1](x), r"double\[1, 4\].*\n.*cannot launch another kernel"),
        (lambda x: cuda.device_array(1 << 30), "2 GB"),
        (lambda x: sys.exit(3), "ended with SystemExit"),
    ],
)
def test_what_cannot_run_is_named(answer, cause):
    with pytest.raises(sw.SyncWidgetsError, match=cause):
        DOUBLE.check(answer)


def test_a_member_that_numba_lacks_too_is_an_ordinary_error():
    with pytest.raises(AttributeError, match="'Stream' object has no attribute 'query'"):
        DOUBLE.check(lambda x: cuda.stream().query())


def test_a_thread_that_is_not_joined_is_named_however_soon_it_ends():
    def answer(x):
        threading.Thread(target=doubled, args=[x]).start()
        time.sleep(0.3)
        return x

    with pytest.raises(sw.SyncWidgetsError, match="without waiting for 1 of its threads"):
        DOUBLE.check(answer)


@pytest.mark.filterwarnings("ignore:.*Grid size")
def test_a_notebooks_ways_of_holding_code_reach_the_virtual_gpu():
    page = Page()
    source = """
import functools
import numba
from numba import cuda, float32
from numba.cuda import stream as new_stream

@cuda.jit
def scale(x, by):
    x[numba.cuda.grid(1)] *= float32(by)

launch = scale[1, 4]

@functools.cache
def own_stream():
    return new_stream()

class Solver:
    def solve(self, first, x):
        launch(x, first)
        scale[1, 4, own_stream()](x, 0.5)
        return x
"""
    page.run(source, "ways")
    assert DOUBLE.check(functools.partial(page.names["Solver"]().solve, 4)).passed


def test_asking_once_is_no_wait():
    def answer(x):
        first, second, done = cuda.stream(), cuda.stream(), cuda.event()
        double[1, 4, first](x)
        done.record(first)
        done.query()
        result = cuda.pinned_array(4)
        x.copy_to_host(result, stream=second)
        second.synchronize()
        return result

    assert DOUBLE.check(answer).faults == ("race",)


@cuda.jit
def spin(x):
    while x[0] > 0:
        pass


def endless_kernel(x):
    spin[1, 1](x)
    return x.copy_to_host()


def endless_loop(x):
    while True:  # on the host
        double[1, 4](x)


def endless_wait(x):
    threading.Event().wait()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("answer", "told"),
    [
        (endless_kernel, r"A kernel was still running.*spin\[1, 1\]"),
        (endless_loop, r"a loop that never ends.*(while True|double\[1, 4\])"),
        pytest.param(endless_wait, r"Event\(\).wait\(\)", marks=posix_only),
    ],
)
def test_an_endless_answer_is_stopped_and_located(answer, told, monkeypatch):
    assert DOUBLE.check(doubled).passed
    with monkeypatch.context() as patch:
        patch.setattr(time_limit, "SECONDS_ALLOWED", 4)
        with pytest.raises(sw.SyncWidgetsError, match=f"(?s)stopped after 4 s.*{told}"):
            DOUBLE.check(answer)
    assert DOUBLE.check(doubled).passed


def test_the_stop_button_ends_a_check():
    def interrupted(x):
        spin[1, 1](x)
        _thread.interrupt_main()
        return x.copy_to_host()

    with pytest.raises(KeyboardInterrupt):
        DOUBLE.check(interrupted)
    assert DOUBLE.check(doubled).passed


def test_a_check_leaves_this_process_as_it_was():
    before = cuda.to_device, time.perf_counter, threading.Thread.start
    assert DOUBLE.check(doubled).passed
    assert (cuda.to_device, time.perf_counter, threading.Thread.start) == before


def test_code_whose_waits_cannot_be_judged_gets_no_verdict():
    names = {"__name__": "__main__", "double": double}
    exec("def answer(x):\n    double[1, 4](x)\n    return x", names)
    with pytest.raises(sw.SyncWidgetsError, match=r"cannot judge.*no source"):
        DOUBLE.check(names["answer"])


@pytest.mark.slow
def test_a_checks_times_are_labelled_as_simulated_even_after_saving(tmp_path):
    answer = jacobi.fix_syncs_everywhere
    answer.exercise.check(answer.function).trace.save(tmp_path / "run.json.gz")
    trace = sw.load(tmp_path / "run.json.gz")
    assert "needless-sync" in {finding.kind for finding in trace.findings()}
    assert "simulated" in repr(trace).splitlines()[0]


def test_a_what_if_on_a_checks_timeline_is_judged_by_the_exercise():
    answer = streams.pipeline_in_one_stream
    trace = answer.exercise.check(answer.function).trace
    (finding,) = trace.findings()
    assert "both are in stream `stream`" in finding.message
    what_if, work = sw.WhatIf(trace), [op for op in trace.ops if op.device_end]
    for first in (3, 6, 9):
        what_if.move(work[first : first + 3])
    assert [each.kind for each in what_if.predicted.findings()] == ["race"]  # one stream's sync
    assert what_if.predicted.provenance.origin == "simulated"


def test_only_the_hints_for_the_faults_are_offered_and_all_stays_text():
    hints = {"wrong-values": ["<b>$x$</b>", "second"], "race": "not this"}
    html = sw.Exercise("<i>", hints=hints, **DEFINITION).check(lambda x: x)._report.html()
    assert "&lt;b&gt;<span>$</span>x" in html
    assert "Hint 2 of 2" in html
    assert [text for text in ("not this", "<i>") if text in html] == []


@pytest.mark.parametrize(
    ("result", "expected", "told"),
    [
        (None, 1.0, "Is a `return` missing?"),
        (np.zeros(3), np.zeros(4), "has the shape (3,), and should have (4,)"),
        (np.array([0.0, np.nan]), np.zeros(2), "1 of its 2 values. The one at [1] is nan"),
        (1_000_001, 1_000_000, "is 1000001, and should be 1000000"),
        ("text", 1.0, "cannot be read as an array of numbers"),
        (1.0, (1.0, 2.0), "should have 2 parts"),
        ([1.0, 3.0], (1.0, 2.0), "Part 2 of the result is 3.0"),
    ],
)
def test_a_wrong_result_is_described(result, expected, told):
    assert told in difference(result, expected, 1e-5)
    assert difference(list(expected) if type(expected) is tuple else expected, expected, 0) is None


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"expected": np.ones(4)}, "must be functions"),
        ({"cases": [4]}, "lists of dicts"),
        ({"cases": []}, "lists of dicts"),
        ({"overlap": ("upload", "double")}, "list of pairs"),
        ({"hints": {"races": []}}, "has the key 'races'"),
    ],
)
def test_a_wrong_definition_names_the_cause(change, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        sw.Exercise("Double it", **DEFINITION | change)


def test_checking_a_result_in_place_of_a_function_is_explained():
    with pytest.raises(TypeError, match="without calling it"):
        DOUBLE.check(np.ones(4))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("starter", "cause"),
    [
        ("round_with_no_wait", "the launch on line 3 waits, because it was given a NumPy array"),
        ("ask_once_a_round", "the device-to-host copy (line 15) blocks the host"),
        ("snapshots", "both are in the default stream"),
    ],
)
def test_a_missing_overlap_is_blamed_once_and_on_the_learners_own_wait(starter, cause):
    exercise = getattr(capstone.lesson.names["capstone"], starter)
    (finding,) = exercise.check(capstone.lesson.starters[exercise]).trace.findings()
    assert cause in finding.message
