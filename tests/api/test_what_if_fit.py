"""How well what-if fits the run it starts from, and how its offers fit the edited program."""

from dataclasses import replace

import pytest

import sync_widgets as sw
from sync_widgets.api.what_if_offers import Offers
from sync_widgets.trace.records import Delay
from tests.helpers.prediction_pairs import unedited_rows
from tests.helpers.support import MS, ROOT, case_trace, ops_of, recorded


def wall(trace):
    return trace._run.end


def retimed(trace, op, **times):
    ops = tuple(replace(each, **times) if each is op else each for each in trace.ops)
    return sw.Trace(replace(trace._run, ops=ops))


def offers(what_if, op):
    return {f"{row} {label}".strip() for row, label in Offers(what_if, op).view()["offers"]}


@pytest.mark.parametrize("title", ["a tail launch", "a short pause"])
def test_a_parent_lasts_until_its_children_end(title):
    trace = next(each for each in _parts(recorded(call=title)[1]) if isinstance(each, sw.Trace))
    what_if = sw.WhatIf(trace)
    assert wall(what_if.predicted) == pytest.approx(wall(trace), rel=0.02)
    what_if.move(ops_of(trace, "kernel"))
    predicted = what_if.predicted
    spans, measured = predicted._run.device_spans, trace._run.device_spans
    assert [(s.name, s.end - s.start) for s in spans] == [
        (s.name, s.end - s.start) for s in measured
    ]
    assert ops_of(predicted, "copy")[0].start >= max(span.end for span in spans)

    unseen = sw.WhatIf(sw.Trace(replace(trace._run, device_spans=()))).predicted
    assert wall(unseen) == pytest.approx(wall(trace), rel=0.02)
    assert "child kernels" in unseen.notes[-1]


def _parts(result):
    return result if isinstance(result, tuple) else (result,)


@pytest.mark.parametrize(
    "name",
    ["PeerCopyBetweenContexts.fixed", "DependentNeverWaits.fixed", "GraphedTrainingStep.fixed"],
    ids=["a shared card", "a dependent launch", "a call while a graph is recorded"],
)
def test_with_no_edit_a_run_keeps_its_length(name):
    trace = case_trace(name)
    assert wall(sw.WhatIf(trace).predicted) == pytest.approx(wall(trace), rel=0.02)


@pytest.mark.slow
def test_the_published_fit_is_the_measured_one():
    manual = (ROOT / "docs" / "measurements.md").read_text("utf-8")
    assert [row for row in unedited_rows() if row not in manual] == []


def test_a_prediction_that_is_far_from_its_run_says_so_after_every_edit():
    trace = case_trace("TwoBlockingStreams.broken")
    slow, quick = ops_of(trace, "kernel")
    assert sw.WhatIf(trace).predicted.notes == trace.notes
    # The model lets small kernels share the card, and here the second waited for the first.
    serial = retimed(trace, slow, grid=(1,), block=(1,))
    serial = retimed(serial, serial.ops[quick.id], device_start=slow.end, device_end=2 * slow.end)
    what_if = sw.WhatIf(serial)
    (note,) = what_if.predicted.notes
    assert note.startswith("With no edit, the model gives")
    what_if.move(serial.ops[quick.id])
    what_if.move(serial.ops[slow.id])
    assert what_if.predicted.notes == (note,)
    assert note.rstrip(".") in repr(what_if.predicted)
    assert [panel["notes"] for panel in sw.Timeline(what_if)._view["panels"]] == [[], [note]]


def test_the_delays_of_a_stressed_run_are_left_out_and_named():
    trace = case_trace("TwoBlockingStreams.fixed")
    last = ops_of(trace, "copy")[-1]
    held = retimed(trace, last, device_start=last.start + 99 * MS, device_end=last.end + 99 * MS)
    held = retimed(held, held.ops[last.id], call_end=last.call_end + 99 * MS)
    delay = Delay(last.id, last.start, last.start + 99 * MS)
    predicted = sw.WhatIf(sw.Trace(replace(held._run, delays=(delay,)))).predicted
    assert "delays of sw.stress" in predicted.notes[-1]


def test_offers_follow_a_kernel_from_stream_to_stream():
    trace = recorded("one_stream")[1]
    (_, consume), (sync,) = ops_of(trace, "kernel"), ops_of(trace, "device-sync")
    what_if = sw.WhatIf(trace)
    assert offers(what_if, sync) == {"Remove the wait", "Wait only for first"}
    what_if.move(consume)
    event = "Wait for an event after kernel `produce` (line 2) in first"
    moves = {"Move to first", "Move to default stream"}
    assert offers(what_if, consume) == {*moves, event, "Make non-blocking new_stream"}
    assert "in stream `new_stream`" in Offers(what_if, consume).view()["note"]
    assert "Wait only for new_stream" in offers(what_if, sync)

    what_if.add_event_wait(consume, after=trace.ops[0])
    what_if.make_non_blocking("new_stream")
    assert not [each for each in offers(what_if, consume) if each.startswith(("Wait", "Make"))]

    what_if.reset()
    what_if.move(consume)
    what_if.move(consume, "first")
    assert not [each for op in trace.ops for each in offers(what_if, op) if "new_stream" in each]


def test_a_narrowed_or_removed_sync_says_what_became_of_it():
    trace = recorded("two_streams")[1]
    (sync,), what_if = ops_of(trace, "device-sync"), sw.WhatIf(trace)
    what_if.narrow_sync(sync, "first")
    assert {each for each in offers(what_if, sync) if "Make" not in each} == {
        "Remove the wait",
        "Move to second",
    }
    assert "waits only for stream `first`" in Offers(what_if, sync).view()["note"]
    what_if.remove_wait(sync)
    assert offers(what_if, sync) == set()
    assert "removed" in Offers(what_if, sync).view()["note"]


@pytest.mark.parametrize(
    "name", ["DefaultStreamOfTheOtherContext.broken", "BranchesOfOneGraph.broken"]
)
def test_whatever_is_offered_can_be_done(name):
    trace = case_trace(name)
    what_if = sw.WhatIf(trace)
    made = 0
    for op in trace.ops:
        for index in range(len(Offers(what_if, op).view()["offers"])):
            Offers(what_if, op).apply(index, whole_line=False)
            made += len(what_if.edits)
            what_if.undo()
    assert made > 5


def test_going_wrong_says_whether_the_run_already_did():
    trace = case_trace("TwoBlockingStreams.broken")
    slow, quick = ops_of(trace, "kernel")
    story = sw.WhatIf(trace).show_going_wrong()
    assert story.startswith("The measured run already went wrong: kernel `add_one` (line 35) began")
    lucky = retimed(trace, quick, device_start=slow.end + 1, device_end=slow.end + 2)
    assert sw.WhatIf(lucky).show_going_wrong().startswith("Here kernel `relax`")

    what_if = sw.WhatIf(recorded("one_stream")[1])
    what_if.move(ops_of(what_if._trace, "kernel")[1])
    assert what_if.show_going_wrong().startswith("The prediction already went wrong")
