"""Races and advice on waits, against every legal schedule of small programs."""

import functools
import itertools
import re

import pytest
from hypothesis import given, note
from hypothesis import strategies as st

from sync_widgets.analysis.findings.review import review
from tests.helpers.branches import must_reach, reached
from tests.helpers.schedules.machine import (
    GPU_WORK,
    always_before,
    call,
    effect,
    is_stream_action,
    work,
)
from tests.helpers.schedules.programs import examples, programs
from tests.helpers.schedules.runs import run_of

WAITS = ("stream-sync", "stream-sync", "device-sync", "device-sync", "host-access", "kernel")
APART = ("per-thread", "blocking", "non-blocking")


@functools.lru_cache(maxsize=1)
def all_findings_of(program):
    return review(run_of(program)).findings


def findings_of(program, kind):
    return [finding for finding in all_findings_of(program) if finding.kind == kind]


def bytes_of(access):
    return set(range(access.region.address, access.region.end))


def conflicting_pairs(program):
    return {
        (effect(first), effect(second))
        for first, second in itertools.combinations(program, 2)
        for a, b in itertools.product(first.accesses or (), second.accesses or ())
        if bytes_of(a) & bytes_of(b)
        and {a.mode, b.mode} not in ({"read"}, {"atomic"})
        and {first.kind, second.kind} != {"host-access"}
    }


def relied_on(program, **rewrites):
    """Those orderings that decide a result, a time, or what is left running, and that hold."""
    before = always_before(program, **rewrites)
    gpu_work = [op for op in program if op.kind in GPU_WORK and is_stream_action(op)]
    pairs = conflicting_pairs(program) | {
        (work(op), call(clock))
        for op, clock in itertools.product(gpu_work, program)
        if clock.kind == "clock-read" and clock.thread == op.thread
    }
    known_at_end = set().union(*(before[call(op)] for op in program if op.parent is None))
    finished = {(work(op), "end") for op in gpu_work if work(op) in known_at_end}
    return {(a, b) for a, b in pairs if a in before[b]} | finished


def streams_named(fix, wait, program):
    names = re.findall(r"([\w.]+)\.synchronize\(\)", fix)

    def is_named(op):
        if op.stream.kind == "per-thread":  # that name means the stream of the thread that says it
            return "cp.cuda.Stream.ptds" in names and op.thread == wait.thread
        return ("cp.cuda.Stream.null" if op.stream.kind == "legacy" else op.stream.name) in names

    return {op.stream for op in program if op.stream and is_named(op)}


def assert_advice_is_safe(program):
    removed = {op.id: [] for finding in findings_of(program, "needless-sync") for op in finding.ops}
    narrowed = {
        finding.ops[0].id: streams_named(finding.fix, finding.ops[0], program)
        for finding in findings_of(program, "device-wide-sync")
    }
    note(f"removed {list(removed)}, narrowed {narrowed}")
    original = relied_on(program)
    assert relied_on(program, only_streams=removed) == original
    if narrowed:
        assert relied_on(program, only_streams=removed | narrowed) >= original
    reached(
        removed=removed,
        narrowed=narrowed,
        both=removed and narrowed,
        narrowed_to_several=any(len(streams) > 1 for streams in narrowed.values()),
    )


@must_reach(race=70, race_with_the_host=20, all_conflicts_ordered=45)
@examples(500)
@given(programs(always=["host-access", "kernel"], most_calls=7))
def test_a_race_is_reported_exactly_when_conflicting_accesses_are_unordered(program):
    before = always_before(program)
    unordered = {(a.op, b.op) for a, b in conflicting_pairs(program) if a not in before[b]}
    blamed = {op.id for finding in findings_of(program, "race") for op in finding.ops}
    assert bool(blamed) == bool(unordered)
    assert blamed <= set().union(*unordered)
    assert not findings_of(program, "possible-race")
    reached(
        race=blamed,
        race_with_the_host=any(program[op].kind == "host-access" for op in blamed),
        all_conflicts_ordered=conflicting_pairs(program) and not unordered,
    )


@must_reach(removed=70, narrowed=25, both=25)
@examples(350)
@given(programs(always=[*WAITS, "wide wait"], most_calls=10))
def test_all_advice_on_waits_can_be_followed_together(program):
    assert_advice_is_safe(program)


@must_reach(removed=30, narrowed=15)
@examples(150)
@given(
    programs(always=[*WAITS, "wide wait"], threads=2, in_turns=True)
    | programs(
        always=WAITS, threads=2, least_calls=1, most_calls=2, ending=["wide wait"], in_turns=True
    )
    | programs(always=WAITS, threads=2, most_calls=6)
)
def test_advice_on_waits_is_safe_between_threads(program):
    assert_advice_is_safe(program)


@pytest.mark.parametrize("threads", [1, 2])
@must_reach(removed=60, narrowed=30, both=25, narrowed_to_several=15)
@examples(170)
@given(data=st.data())
def test_a_narrower_wait_is_enough(threads, data):
    shape = {"themes": ["device waits"], "streams": APART, "least_calls": 0, "most_calls": 2}
    program = data.draw(programs(threads=threads, in_turns=True, ending=["wide wait"], **shape))
    assert_advice_is_safe(program)
