"""Which other threads a path follows, and whose work a label has."""

import pytest

from sync_widgets.analysis.observed.breakdown.autograd import backward_callers
from sync_widgets.trace.records import Thread
from tests.analysis.observed.breakdown.sketches import (
    MAIN,
    WORKER,
    A,
    B,
    assert_adds_up,
    call,
    kernels_on,
    sketch,
    spent,
    work,
)
from tests.sources.rawlog.test_times_only import timed_case

THIRD = Thread(2, "third")


def signal(at, name, thread=MAIN):
    return call("thread-signal", at, at, name, thread)


def resume(at, name, after=None, thread=MAIN):
    return call("thread-resume", at, at, name, thread, after=after and tuple(after))


def awaited(name, start, end, thread=MAIN):
    stream = A if thread is MAIN else B
    return (
        work(name, start, start + 10, end, stream, thread=thread),
        call("stream-sync", start + 10, end + 5, thread=thread, stream=stream),
    )


def names(breakdown):
    assert_adds_up(breakdown)
    return sorted(kernel.name for kernel in breakdown.kernels)


def joining(*of_main, worker_until):
    """As in a capture, the worker's end is stamped by the join."""
    calls = [
        signal(1, "thread start"),
        resume(5, "thread start", [0], WORKER),
        *awaited("theirs", 10, worker_until, WORKER),
        *of_main,
        signal(50_100, "thread end", WORKER),
    ]
    return sketch(*calls, resume(50_200, "join", [len(calls) - 1])).breakdown()


@pytest.mark.parametrize(
    ("of_main", "worker_until", "path"),
    [
        (awaited("mine", 30, 50_000), 1000, ["mine"]),
        (awaited("mine", 30, 1000), 50_000, ["theirs"]),
        ([call("label", 30, 50_000)], 1000, []),
    ],
)
def test_a_join_leads_to_the_thread_that_was_busy_last(of_main, worker_until, path):
    breakdown = joining(*of_main, worker_until=worker_until)
    assert (kernels_on(breakdown), breakdown.notes) == (path, ())


def test_a_join_after_both_were_silent_is_a_guess():
    breakdown = joining(worker_until=1000)
    assert kernels_on(breakdown) == ["theirs"]
    assert "1 link inferred" in breakdown.notes[0]


def test_an_idle_pool_is_not_waited_for():
    job_end = signal(1100, "job end", WORKER)
    assert kernels_on(joining(job_end, worker_until=1000)) == []


@pytest.mark.parametrize("released_at", [50_010, 50_120])  # the second is stamped late
def test_a_lock_that_is_stamped_as_its_wait_begins(released_at):
    calls = [
        resume(1, "lock 1", thread=WORKER),
        *awaited("first", 10, 50_000, WORKER),
        resume(500, "lock 1"),
        signal(released_at, "lock 1", WORKER),
        *awaited("second", 50_100, 90_000),
        signal(90_010, "lock 1"),
    ]
    breakdown = sketch(*sorted(calls, key=lambda each: each["call_start"])).breakdown()
    assert_adds_up(breakdown)
    assert kernels_on(breakdown) == ["first", "second"]


@pytest.mark.parametrize(("joined_at", "found"), [(800, ["theirs"]), (950, [])])
def test_a_label_has_the_work_of_a_thread_that_it_starts_and_waits_for(joined_at, found):
    trace = sketch(
        call("label", 1, 900, "part"),
        signal(10, "thread start"),
        resume(20, "thread start", [1], WORKER),
        work("theirs", 100, 110, 200, thread=WORKER),
        signal(joined_at - 1, "thread end", WORKER),
        resume(joined_at, "join", [4]),
    )
    assert names(trace.breakdown("part")) == found


def test_a_label_has_only_its_own_jobs_of_a_shared_pool():
    trace = sketch(
        call("label", 1, 900, "part"),
        *(signal(at, "submitted job", by) for at, by in ((2, MAIN), (3, THIRD), (4, MAIN))),
        resume(10, "submitted job", [1], WORKER),
        work("first", 20, 30, 40, thread=WORKER),
        resume(110, "submitted job", [2], WORKER),
        work("another's", 120, 130, 140, thread=WORKER),
        resume(210, "submitted job", [3], WORKER),
        work("last", 220, 230, 240, thread=WORKER),
        signal(300, "job end", WORKER),
        resume(310, "future's result", [10]),
    )
    assert names(trace.breakdown("part")) == ["first", "last"]


def test_silence_gives_a_label_no_other_threads_work():
    trace = sketch(
        call("label", 0, 9000, "request"),
        *awaited("mine", 10, 1000),
        *awaited("theirs", 2000, 8000, WORKER),
        origin="imported",
    )
    request = trace.breakdown("request")
    assert (names(request), kernels_on(request)) == (["mine"], ["mine"])
    assert "other-work" not in spent(request)
    assert "leaves out 1 GPU operation" in request.notes[0]


def test_a_backward_pass_belongs_to_the_thread_that_ran_the_forward_one():
    trace = sketch(
        call("label", 0, 3000, "step"),
        call("label", 0, 3000, "load", THIRD),
        work("forward", 10, 20, 30),
        work("loss", 40, 50, 60),
        work("augment", 70, 80, 90, B, thread=THIRD),
        *awaited("backward", 1000, 1900, Thread(1, "thread 7 (pt_autograd)")),
        call("event-query", 1950, 1951, thread=THIRD),
        work("update", 2000, 2010, 2020),
        origin="imported",
    )
    step = trace.breakdown("step")
    assert names(step) == ["backward", "forward", "loss", "update"]
    assert kernels_on(step) == ["backward"]
    assert "includes 1 GPU operation that PyTorch's autograd" in " ".join(step.notes)
    assert names(trace.breakdown("load")) == ["augment"]


def test_so_does_a_real_one_in_a_capture_without_checks():
    run = timed_case("CheckpointedBlocks.fixed")._run
    backward = [op.id for op in run.ops if op.thread != run.threads[0] and op.kind == "kernel"]
    assert {backward_callers(run)[each] for each in backward} == {run.threads[0].id}


def test_nothing_crosses_to_another_process():
    mine, theirs = Thread(0, "python, pid 40"), Thread(1, "pt_autograd_0, pid 50")
    trace = sketch(
        call("label", 0, 3000, "step", mine),
        *awaited("theirs", 1000, 1900, theirs),
        work("mine", 2000, 2010, 4000, thread=mine),
        origin="imported",
    )
    assert (names(trace.breakdown("step")), trace.breakdown("step").notes) == (["mine"], ())
    assert kernels_on(trace.breakdown()) == ["mine"]
