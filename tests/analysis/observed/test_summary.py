import dataclasses

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sync_widgets.analysis.observed.event_positions import event_positions
from sync_widgets.analysis.observed.summary import summarise, time_covered
from sync_widgets.common.formatting import duration_text, size_text
from sync_widgets.trace.records import Event, Op, Stream
from tests.helpers.branches import must_reach, reached
from tests.helpers.support import ops_of, real_trace

SPANS = st.lists(st.tuples(st.integers(0, 40), st.integers(0, 40)).map(sorted), max_size=8)


@must_reach(covered_once=8, covered_deeper=8)
@given(SPANS, st.integers(1, 3))
def test_time_covered_matches_counting(spans, depth):
    covered = sum(sum(start <= t < end for start, end in spans) >= depth for t in range(40))
    assert time_covered(spans, depth) == covered
    reached(covered_once=covered and depth == 1, covered_deeper=covered and depth > 1)


def test_two_threads_count_once_where_they_overlap():
    trace = real_trace("threads")
    quick, slow = sorted(ops_of(trace, "kernel"), key=lambda op: op.end - op.start)
    waits = ops_of(trace, "stream-sync")
    summary = summarise(trace._run)
    assert summary.gpu_busy == slow.end - min(slow.start, quick.start)
    assert summary.overlap == quick.end - max(slow.start, quick.start)
    assert summary.host_blocked == max(op.end for op in waits) - min(op.start for op in waits)


@pytest.mark.parametrize(
    ("kernel_in", "record_in", "reached"),
    [
        ("blocking", "legacy", 100),
        ("per-thread", "legacy", 100),
        ("legacy", "blocking", 100),
        ("non-blocking", "legacy", 5),
        ("legacy", "non-blocking", 5),
        ("blocking", "blocking", 5),
    ],
)
def test_an_event_follows_the_legacy_streams_rule(kernel_in, record_in, reached):
    kernel = Op(id=0, kind="kernel", name="", call_start=0, call_end=1)
    record = Op(id=1, kind="event-record", name="", call_start=5, call_end=6)
    ops = (
        dataclasses.replace(
            kernel, stream=Stream(0, "", kernel_in), device_start=2, device_end=100
        ),
        dataclasses.replace(record, stream=Stream(1, "", record_in), event=Event(0, "")),
    )
    run = dataclasses.replace(real_trace("copies")._run, ops=ops)
    assert event_positions(run).reached == {1: reached}


@pytest.mark.parametrize(
    ("ns", "text"),
    [(0, "0 ns"), (1234, "1.23 µs"), (999_900, "1 ms"), (45.6e6, "45.6 ms"), (1200e9, "1200 s")],
)
def test_durations(ns, text):
    assert duration_text(ns) == text


def test_sizes_are_decimal():
    assert [size_text(n) for n in (64, 64_000_000, 4 << 20)] == ["64 bytes", "64 MB", "4.19 MB"]
