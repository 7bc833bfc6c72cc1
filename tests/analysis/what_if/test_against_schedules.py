"""Whatever is edited, a prediction is a schedule that the rules of helpers/schedules/ allow."""

from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

import sync_widgets as sw
from sync_widgets.api.what_if_offers import Offers
from sync_widgets.trace.records import Stream
from tests.helpers.branches import must_reach, reached
from tests.helpers.schedules.machine import GPU_WORK, always_before
from tests.helpers.schedules.programs import THREADS, examples, programs, written
from tests.helpers.schedules.runs import run_of

EVENT_WAIT = "Wait for an event after"
OFTEN = ("kernel", "kernel", "kernel", "device-sync")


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


def apply_an_offer(what_if, ops, random):
    """Chooses a row first: most offers are moves, which would crowd out the rest."""
    for op in random.sample(ops, len(ops)):
        offers, rows = Offers(what_if, op), {}
        for index, (row, _) in enumerate(offers.view()["offers"]):
            rows.setdefault(row, []).append(index)
        if rows:
            row = random.choice(list(rows))
            offers.apply(random.choice(rows[row]), whole_line=False)
            reached(
                edit=True, edited_wait=row in ("", "Wait only for"), added_wait=row == EVENT_WAIT
            )
            return


@must_reach(edit=130, edited_wait=20, added_wait=5, reversed_race=15)
@examples(130)
@given(
    programs(always=OFTEN, most_calls=6) | programs(always=OFTEN, threads=2, most_calls=5),
    st.randoms(use_true_random=True),
)
def test_offered_edits_and_reversed_races_give_legal_schedules(program, random):
    trace = sw.Trace(run_of(program))
    what_if = sw.WhatIf(trace)
    for _ in range(2):
        apply_an_offer(what_if, what_if.predicted.ops or trace.ops, random)
    assert_is_legal(what_if.predicted._run)
    for race in what_if._latest.trace.findings():
        if race.kind == "race":
            what_if.show_going_wrong(race)
            late, early = what_if._going_wrong.findings[0].ops
            assert early.start <= late.start
            assert_is_legal(what_if._going_wrong.evidence.run)
            reached(reversed_race=True)


def test_an_event_wait_that_is_offered_after_one_thread_overtakes_another_can_be_made():
    main, other = THREADS[:2]
    kernel = ("kernel", {"stream": Stream(0, "side", "non-blocking")})
    calls = (
        (main, *kernel),
        (main, "device-sync", {"intent": "wait"}),
        (other, *kernel),
        (main, *kernel),
    )
    trace = sw.Trace(run_of(written(*calls)))
    what_if = sw.WhatIf(trace)
    what_if.remove_wait(trace.ops[1])
    offers = Offers(what_if, trace.ops[2])
    waits = [i for i, (row, _) in enumerate(offers.view()["offers"]) if row == EVENT_WAIT]
    for index in waits:
        offers.apply(index, whole_line=False)
        what_if.undo()
    assert not any("line 4" in offers.view()["offers"][index][1] for index in waits)
