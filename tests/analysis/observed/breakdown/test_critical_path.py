import itertools

import pytest
from hypothesis import given

import sync_widgets as sw
from tests.analysis.observed.breakdown.sketches import (
    DONE,
    US,
    WORKER,
    A,
    B,
    assert_adds_up,
    call,
    kernels_on,
    sketch,
    work,
)
from tests.helpers.branches import must_reach, reached
from tests.helpers.schedules import machine
from tests.helpers.schedules.programs import examples, programs
from tests.helpers.schedules.runs import run_of
from tests.helpers.support import case_trace


@must_reach(across_streams=15, beside_the_path=15)
@examples(150)
@given(programs(always=("kernel", "kernel")))
def test_it_is_a_longest_chain_of_the_second_statement_of_the_rules(program):
    run = run_of(program)
    breakdown = sw.Trace(run).breakdown()
    assert_adds_up(breakdown)
    # A pageable upload holds its call for a part of its time, which no rule promises.
    running = [each for each in breakdown.critical_path if each.kind in breakdown.busy]
    chain = [each.op for each in running if each.end == each.op.end]
    before = machine.always_before(program, calls_as_listed=True)
    for earlier, later in itertools.pairwise(chain):
        assert machine.work(earlier) in before[machine.work(later)]
    # Work takes 1 ms or more, and a call 10 µs: a chain that missed some would fall short.
    assert run.end - sum(op.end - op.start for op in chain) < 900 * US
    reached(
        across_streams=len({op.stream for op in chain}) > 1,
        beside_the_path=sum(op.device_start is not None for op in run.ops) > len(chain),
    )


def joined(*wait, origin):
    return sketch(
        work("long", 0, 10, 900),
        work("short", 10, 20, 300, B),
        *wait,
        work("last", 40, 902, 1000, B),
        origin=origin,
    )


def test_an_event_is_followed_and_a_missing_one_is_inferred_and_said_to_be():
    record = call("event-record", 20, 22, stream=A, event=DONE)
    wait = call("event-wait", 30, 32, stream=B, event=DONE)
    known = joined(record, wait, origin="imported").breakdown()
    assert kernels_on(known) == ["long", "last"]
    assert "inferred" not in repr(known)
    guessed = joined(origin="imported").breakdown()
    assert kernels_on(guessed) == ["long?", "last"]
    assert "1 link inferred from times alone" in guessed.notes[0]


def test_work_that_only_ends_nearby_is_no_cause():
    trace = sketch(work("other", 0, 10, 508, B), work("prompt", 500, 510, 900))
    assert kernels_on(trace.breakdown()) == ["prompt"]


def test_a_kernel_waits_for_room_behind_one_that_fills_the_gpu():
    trace = sketch(work("full", 0, 10, 1000), work("next", 10, 950, 2000, B))
    assert kernels_on(trace.breakdown()) == ["full?", "next"]


@pytest.mark.parametrize(
    ("wait", "origin", "path"),
    [
        (call("stream-sync", 20, 505, stream=A), "live", ["mine"]),
        (call("device-sync", 20, 805), "live", ["other"]),
        (call("stream-sync", 600, 850, stream=A), "live", []),  # it had nothing to wait for
        (call("stream-sync", 20, 805), "imported", ["other?"]),
        (call("free", 20, 950), "live", ["other?"]),
    ],
)
def test_a_wait_leads_to_the_work_that_released_it(wait, origin, path):
    calls = work("mine", 0, 10, 500), work("other", 10, 20, 800, B), wait
    assert kernels_on(sketch(*calls, origin=origin, end=1000).breakdown()) == path


@pytest.mark.parametrize(
    ("answers", "path"),
    [((False, True), ["polled"]), ((None, None), ["polled?"]), ((True, True), [])],
)
def test_polling_is_a_wait(answers, path):
    times = (490, 510) if not answers[0] else (505, 510)
    queries = (
        call("stream-query", at, at + 2, stream=A, ready=ready)
        for at, ready in zip(times, answers, strict=True)
    )
    assert kernels_on(sketch(work("polled", 0, 10, 500), *queries, end=600).breakdown()) == path


@pytest.mark.parametrize(("joined_at", "path"), [(1_100, ["theirs"]), (50_000, [])])
def test_a_join_leads_to_the_other_thread_only_if_it_waited(joined_at, path):
    trace = sketch(
        call("thread-signal", 1, 1),
        call("thread-resume", 50, 50, thread=WORKER, after=(0,)),
        work("theirs", 60, 70, 1000, thread=WORKER),
        call("stream-sync", 70, 1005, thread=WORKER, stream=A),
        call("thread-signal", 1010, 1010, thread=WORKER),
        call("thread-resume", joined_at, joined_at, after=(4,)),
    )
    assert kernels_on(trace.breakdown()) == path


def test_a_lock_leads_to_the_thread_that_held_it():
    trace = sketch(
        call("thread-resume", 1, 1, "lock 1", WORKER),
        work("held", 10, 20, 1000, thread=WORKER),
        call("stream-sync", 20, 1005, thread=WORKER, stream=A),
        call("thread-signal", 1010, 1010, "lock 1", WORKER),
        call("thread-resume", 1050, 1050, "lock 1"),
    )
    assert kernels_on(trace.breakdown()) == ["held"]
    assert any(segment.inferred for segment in trace.breakdown().critical_path)


def test_it_crosses_to_an_autograd_thread_and_back():
    trace = sketch(
        work("forward", 0, 10, 1000),
        call("device-sync", 10, 1005),
        work("backward", 1100, 1110, 2000, thread=WORKER),
        call("device-sync", 1110, 2005, thread=WORKER),
        work("update", 2100, 2110, 2500),
        origin="imported",
    )
    assert kernels_on(trace.breakdown()) == ["forward", "backward", "update"]
    assert "2 links inferred" in trace.breakdown().notes[0]


def test_a_call_inside_compiling_leaves_the_rest_to_it():
    trace = sketch(call("compile", 10, 900), call("alloc", 100, 150), work("k", 900, 910, 950))
    path = [(each.kind, each.duration // US) for each in trace.breakdown().critical_path]
    assert path[:4] == [("host-code", 10), ("compile", 90), ("host-waiting", 50), ("compile", 750)]


def test_a_real_device_sync_leads_to_the_other_threads_kernel():
    trace = case_trace("device_sync_waits_for_other_thread.broken")
    longest = max((op for op in trace.ops if op.kind == "kernel"), key=lambda op: op.end - op.start)
    path = trace.breakdown().critical_path
    assert (longest.start, longest.end, "compute", longest, False) in path
