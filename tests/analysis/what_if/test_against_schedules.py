"""Whatever is edited, a prediction is a schedule that the rules of tests/schedules/ allow."""

from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

import sync_widgets as sw
from sync_widgets.api.what_if_offers import Offers
from tests.helpers.schedules.machine import GPU_WORK, always_before
from tests.helpers.schedules.programs import examples, programs
from tests.helpers.schedules.runs import run_of


def assert_is_legal(run):
    def span(moment):
        op = run.ops[moment.op]
        if moment.side == "call":
            return op.call_end, op.call_end
        return (op.start, op.end) if op.kind in GPU_WORK and op.device_end else None

    for later, earlier_ones in always_before(
        [replace(op, after=op.after or ()) for op in run.ops]
    ).items():
        for earlier in earlier_ones:
            if span(earlier) and span(later):
                # Work may begin before the call that queued it has returned.
                is_launch = (earlier.side, later.side) == ("call", "work")
                end = run.ops[earlier.op].call_start if is_launch else span(earlier)[1]
                assert end <= span(later)[0], (earlier, later)


@examples(150)
@given(programs(most_calls=6) | programs(threads=2, most_calls=5), st.data())
def test_offered_edits_and_reversed_races_give_legal_schedules(program, data):
    trace = sw.Trace(run_of(program))
    what_if = sw.WhatIf(trace)
    for _ in range(2):
        offers = Offers(what_if, data.draw(st.sampled_from(what_if.predicted.ops or trace.ops)))
        if count := len(offers.view()["offers"]):
            offers.apply(data.draw(st.integers(0, count - 1)), whole_line=False)
    assert_is_legal(what_if.predicted._run)
    for race in what_if._latest.trace.findings():
        if race.kind == "race":
            what_if.show_going_wrong(race)
            late, early = what_if._going_wrong.findings[0].ops
            assert early.start <= late.start
            assert_is_legal(what_if._going_wrong.evidence.run)
