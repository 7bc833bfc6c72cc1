import numpy as np
from exercises import capstone

from sync_widgets.analysis.observed.blocking import blocking_calls
from tests.course.claims import summary, table
from tests.helpers.support import ops_of, recorded


def test_the_draft_waits_in_three_lines_and_for_most_of_its_time():
    trace = recorded("run", "first_draft")[1]
    lines = {trace.ops[index].source.text for index in blocking_calls(trace._run)}
    assert len(lines) == capstone.how_many_waits._answer
    assert ops_of(trace, "device-sync") == []
    assert summary("run", "first_draft").host_blocked > summary("run", "first_draft").wall / 2


def test_the_snapshots_are_what_is_left():
    downloads = ops_of(recorded("run", "fewer_waits")[1], "copy")
    assert sum(op.end - op.start for op in downloads) > 0.8 * summary("run", "fewer_waits").wall


def test_each_snapshot_overlaps_the_next_round_only_in_a_side_stream():
    assert summary("run", "with_pinned").overlap == 0
    trace = recorded("run", "overlapped")[1]
    snapshots = [op for op in ops_of(trace, "copy") if op.stream.name == "side"]
    sweeps = [op for op in trace.ops if op.name == "sweep"]
    assert [any(s.start < op.start < s.end for op in sweeps) for s in snapshots] == [True] * 3


def test_each_step_gains_with_the_same_results_and_pinning_the_most():
    assert recorded("score")[0].count("the same results") == 4
    gains = -np.diff([ms for (ms,) in table("score").values()])
    assert (gains.min() > 0, gains.argmax()) == (True, 1)
