import dataclasses

import sync_widgets as sw
from sync_widgets.trace.records import Source
from tests.analysis.observed.breakdown.sketches import sketch, work
from tests.helpers.support import MS, case_trace


def test_kernels_that_sat_in_the_queue_did_not_wait_for_their_launch():
    def later(op):
        if op.device_start is None:
            return op
        return dataclasses.replace(op, device_start=op.start + 40 * MS, device_end=op.end + 40 * MS)

    trace = case_trace("ManyTinyLaunches.broken")
    queued = sw.Trace(dataclasses.replace(trace._run, ops=tuple(map(later, trace.ops))))
    assert "launch-bound" in {finding.kind for finding in trace.findings()}
    assert "launch-bound" not in {finding.kind for finding in queued.findings()}


def found_in_a_loop(behind, every):
    """300 launches of 1 µs each, after one kernel that runs until `behind`."""
    calls, free = [work("long", 0, 6, behind)], behind
    for at in range(10, 10 + 300 * every, every):
        start = max(at + 7, free)
        calls.append(work("tiny", at, start, free := start + 1, source=Source("a.py", 3, "")))
    return [each for each in sketch(*calls).findings() if each.kind == "launch-bound"]


def test_the_work_that_a_loop_queued_behind_is_not_idle_time():
    assert not found_in_a_loop(behind=13_000, every=50)
    assert "idle 78%" in found_in_a_loop(behind=3000, every=50)[0].message


def test_a_graph_is_no_fix_for_slow_code_between_launches():
    assert "graph" in found_in_a_loop(behind=7, every=50)[0].fix
    assert "code between the launches" in found_in_a_loop(behind=7, every=350)[0].fix
