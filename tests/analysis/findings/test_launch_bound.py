import dataclasses

import sync_widgets as sw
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
