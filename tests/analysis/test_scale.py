"""Happens-before and findings grow linearly. Work is counted, and never timed."""

import gc
import sys
import tracemalloc
import weakref

import pytest

from benchmarks.synthetic_runs import SHAPES, STREAMS, Program, synthetic_run
from sync_widgets.analysis.findings.review import review, review_of_order
from sync_widgets.trace.records import Access
from sync_widgets.trace.regions import Region

# Runs are compared by what they add, so that fixed costs cannot hide a faster growth.
SIZES = (500, 1000, 3000)
GROWTH = 4
MOST_GROWTH = 1.2 * GROWTH
WARM_UP = STREAMS**2  # until every stream has used every buffer, launches have fewer rivals


def lines_run(job, *arguments):
    """Unlike calls, lines also count the rounds of a loop that calls nothing."""
    count, previous = 0, sys.gettrace()

    def counter(frame, event, argument):
        nonlocal count
        count += 1
        return counter

    sys.settrace(counter)
    try:
        job(*arguments)
    finally:
        sys.settrace(previous)
    return count


def growth(costs):
    small, middle, large = costs
    return (large - middle) / (middle - small)


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES)
def test_the_python_that_runs_grows_linearly(shape):
    review(synthetic_run(shape, 100))  # NumPy imports some of its parts on first use
    assert growth(lines_run(review, synthetic_run(shape, size)) for size in SIZES) < MOST_GROWTH


def test_it_does_so_too_where_no_time_is_looked_at():
    runs = [synthetic_run("a needed device sync after every launch", size) for size in SIZES]
    review_of_order(runs[0])
    assert growth(lines_run(review_of_order, run) for run in runs) < MOST_GROWTH


@pytest.mark.parametrize(
    "shape",
    ["every buffer races", "a new row for every launch", "a host read after every download"],
)
def test_the_conflicts_that_numpy_goes_through_grow_linearly(shape):
    found = (review(synthetic_run(shape, WARM_UP + size)).evidence.conflicts for size in SIZES)
    assert growth(sum(len(pairs.first) for pairs in c.batches()) for c in found) < MOST_GROWTH


def test_work_that_no_thread_is_seen_to_queue_takes_linear_memory():
    def peak_bytes(size):
        program = Program()
        program.thread = None
        for _ in range(size):
            program.launch(1, program.streams[0], 0, 1)
        tracemalloc.start()
        try:
            review(program.run(""))
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert growth(map(peak_bytes, SIZES)) < 2 * GROWTH  # lists and tables grow in jumps


def test_each_of_many_parts_is_still_checked_against_the_whole():
    program = Program()
    writer, reader = program.streams[:2]
    whole = Access("read", Region(0, 800), allocation=0)
    for row in range(200):
        program.kernel(1, writer, whole._replace(mode="write", region=Region(4 * row, 4)))
    program.kernel(2, reader, whole)
    program.kernel(3, reader, whole)
    conflicts, (*rows, first_read, second_read) = (
        review(program.run("")).evidence.conflicts,
        program.ops,
    )
    assert [conflict.first for conflict in conflicts.of(first_read)] == rows
    assert [conflict.first for conflict in conflicts.of(second_read)] == rows[-1:]


def test_a_race_that_spans_many_batches_is_one_finding_with_every_launch():
    run = synthetic_run("every buffer races", 3000)
    result = review(run)
    assert len(list(result.evidence.conflicts.batches())) > 2
    (race,) = result.findings
    assert sorted(op.id for op in race.ops) == [op.id for op in run.ops if op.kind == "kernel"]
    assert race.count == len(race.ops) - 1


def test_an_empty_array_beside_a_race_is_no_obstacle():
    program = Program()
    shared = Access("write", Region(0, 8), allocation=0)
    empty = Access("write", Region(64, 0), certain=False, allocation=1)
    for stream in program.streams[:2]:
        program.kernel(1, stream, shared, empty)
    assert [finding.kind for finding in review(program.run("")).findings] == ["race"]


def test_a_review_is_freed_without_the_garbage_collector():
    run = synthetic_run("a needed device sync after every launch", 100)
    gc.disable()
    try:
        evidence = weakref.ref(review(run).evidence)
        assert evidence() is None
    finally:
        gc.enable()
