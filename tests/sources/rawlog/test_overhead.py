"""What the capture does once a call has returned counts against the thread's next step."""

import copy

from tests.helpers.support import CASE_LOGS, ops_of, raw_log, trace_from

HELD = 5_000_000


def test_a_clock_that_the_capture_held_past_a_kernels_end_is_still_reported():
    log = copy.deepcopy(raw_log("wall_clock_times_only_the_launch.broken", CASE_LOGS))
    before = trace_from(log)
    stop, _, *missed = before.findings()[0].ops
    launch = next(c for c in log["calls"] if c["start"] - log["start"] == missed[-1].call_start)
    held = missed[-1].end - stop.start + HELD

    def kinds_when_later(by):
        later = copy.deepcopy(log)
        for step in (*later["calls"], *later["host"], later):
            for name in {"start", "end", "time"} & step.keys():
                step[name] += held * (step[name] > launch["end"])
        later["calls"][log["calls"].index(launch)]["overhead_after"] = by
        trace = trace_from(later)
        assert ops_of(trace, "clock-read")[1].overhead == (by or None)
        return {finding.kind for finding in trace.findings()}

    assert "unsynced-timer" in kinds_when_later(by=held)
    assert "unsynced-timer" not in kinds_when_later(by=0)
