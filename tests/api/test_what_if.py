"""What-if edits on real traces."""

import collections
import dataclasses

import pytest

import sync_widgets as sw
from sync_widgets.course.replay import results
from tests.helpers.prediction_pairs import FURTHER_PAIRS, LESSON_PAIRS, wall_times
from tests.helpers.support import CASE_LOGS, ROOT, case_trace, ops_of, recorded

PAIRS = [*LESSON_PAIRS, *FURTHER_PAIRS]
KNOWN_MISSES = [
    "The same for two of 65,536 threads",
    "Two streams for uploads and downloads",
]
CASES = sorted(path.name.removesuffix(".json.gz") for path in CASE_LOGS.iterdir())


def lesson(*words):
    trace = recorded(*words)[1]
    return trace, sw.WhatIf(trace)


def kinds(trace):
    return [finding.kind for finding in trace.findings()]


def test_predictions_are_within_15_percent_but_for_the_published_misses():
    times = {pair.name: wall_times(pair) for pair in PAIRS}
    assert [name for name, (_, p, m) in times.items() if abs(p / m - 1) > 0.15] == KNOWN_MISSES
    manual = (ROOT / "docs" / "measurements.md").read_text("utf-8")
    for name, (before, predicted, measured) in times.items():
        figures = " | ".join(f"{ns / 1e6:.1f}" for ns in (before, predicted, measured))
        assert f"| {name} | {figures} | {predicted / measured - 1:+.1%} |" in manual


@pytest.mark.parametrize("pair", PAIRS, ids=lambda pair: pair.name)
def test_a_prediction_has_the_calls_and_the_findings_of_the_edited_code(pair):
    predicted, real = pair.predicted(), pair.after()
    calls = [collections.Counter(op.kind for op in trace.ops) for trace in (predicted, real)]
    assert (calls[0] - calls[1]).keys() <= {"event-record"}  # a removed wait leaves its record
    assert not calls[1] - calls[0]
    assert kinds(predicted) == kinds(real)


def test_a_narrowed_sync_frees_its_thread_though_the_wall_time_stays():
    (pair,) = (pair for pair in LESSON_PAIRS if "thread" in pair.name)

    def waited(trace):
        start, stop = ops_of(trace, "clock-read")
        return stop.start - start.start

    assert waited(pair.predicted()) == pytest.approx(waited(pair.after()), rel=0.15)
    assert waited(pair.before()) > 5 * waited(pair.predicted())


@pytest.mark.slow
def test_with_no_edit_every_real_trace_keeps_its_races_and_each_can_go_wrong():
    reversed_races = 0
    for name in CASES:
        trace = case_trace(name)
        what_if = sw.WhatIf(trace)
        races = [finding for finding in trace.findings() if "race" in finding.kind]
        assert [kind for kind in kinds(what_if.predicted) if "race" in kind] == [
            race.kind for race in races
        ], name
        for race in (each for each in races if not each.inside):
            what_if.show_going_wrong(race)
            late, early = what_if._going_wrong.findings[0].ops
            assert (late.source, early.source) == (race.ops[0].source, race.ops[1].source), name
            is_untimed = early.kind in ("free", "other")
            assert (early.start if is_untimed else early.end) <= late.start, name
            reversed_races += 1
    assert reversed_races > 50


@pytest.mark.parametrize(
    ("name", "told"),
    [
        ("EventRecordedTooEarly.broken", "finds in `signal` the old values from the memset"),
        ("ReadInHelper.broken", "the host (line 12) finds in `landing` the values that it had"),
        ("pinned_buffer_refilled_too_early.broken", "have been overwritten: it sees those of"),
        ("StridedViewsMeet.broken", "writes `signal` last, so its values stay"),
        ("StreamOrderedFreeIgnoresTheReader.broken", "after its memory has been released"),
        ("PoolHandsOutBlockInUse.broken", "the pool's block that was `scratch` and is now `fresh`"),
        ("NumpyViewOfManagedCupyArray.broken", "finds in `counts_on_host` the old values"),
        ("InteriorAndHaloByArguments.fixed", "If this race is real: here"),
    ],
)
def test_going_wrong_says_who_sees_what(name, told):
    assert told in sw.WhatIf(case_trace(name)).show_going_wrong()


def test_undo_and_reset_restore_the_earlier_predictions_and_the_trace_never_changes():
    trace, what_if = lesson("one_stream")
    ops, unedited = trace.ops, what_if.predicted.ops
    what_if.move(ops[1])
    moved = what_if.predicted.ops
    assert kinds(what_if.predicted) == ["race"]
    what_if.add_event_wait(moved[1], after=ops[0])
    assert kinds(what_if.predicted) == []
    assert what_if.edits == (
        "Move kernel `consume` (line 3) to stream `new_stream`",
        "Make kernel `consume` (line 3) wait for an event after kernel `produce` (line 2)",
    )
    what_if.remove_wait(ops_of(what_if.predicted, "event-wait"))
    assert kinds(what_if.predicted) == ["race"]
    what_if.undo()
    what_if.undo()
    assert what_if.predicted.ops == moved
    what_if.reset()
    what_if.undo()
    assert (what_if.edits, what_if.predicted.ops, trace.ops) == ((), unedited, ops)


def test_a_line_is_named_by_its_source_or_its_number():
    trace, by_source = lesson("swap_and_sync", "6144")
    by_number = sw.WhatIf(trace)
    by_source.remove_wait(trace.ops[1].source)
    by_number.remove_wait(trace.ops[1].source.line)
    assert by_source.predicted.ops == by_number.predicted.ops
    assert [op.kind for op in by_source.predicted.ops] == ["kernel"] * 13 + ["copy"]


def test_the_host_waits_for_an_event_before_its_read():
    trace, what_if = lesson("sync_before")
    (download,), (read,) = ops_of(trace, "copy"), ops_of(trace, "host-access")
    assert "race" in kinds(trace)
    what_if.add_event_wait(read, after=download)
    predicted = what_if.predicted
    assert "race" not in kinds(predicted)
    assert ops_of(predicted, "host-access")[0].start >= ops_of(predicted, "copy")[0].end


def test_the_hosts_own_work_keeps_its_length():
    trace, what_if = lesson("with_host_wait")
    what_if.remove_wait(ops_of(trace, "stream-sync"))
    (label,), (measured,) = ops_of(what_if.predicted, "label"), ops_of(trace, "label")
    assert label.start < measured.start
    assert label.end - label.start == measured.end - measured.start


def test_in_a_loop_each_round_waits_for_its_own_event():
    trace = recorded(call="pipeline(chunks=4, streams=4)")[1]
    what_if = sw.WhatIf(trace)
    upload, kernel, download = (op.source for op in trace.ops[:3])
    what_if.move(kernel)
    assert kinds(what_if.predicted) == ["race", "race"]
    what_if.add_event_wait(kernel, after=upload)
    what_if.add_event_wait(download, after=kernel)
    assert kinds(what_if.predicted) == []
    assert len(ops_of(what_if.predicted, "event-wait")) == 8


def test_a_graph_moves_whole():
    trace = case_trace("BranchesOfOneGraph.fixed")
    what_if = sw.WhatIf(trace)
    what_if.move(next(op for op in trace.ops if op.parent is not None))
    ops = what_if.predicted.ops
    nodes = [op for op in ops if op.parent is not None]
    assert {str(op.stream) for node in nodes for op in (node, ops[node.parent])} == {"new_stream"}


def test_a_plain_numba_copy_becomes_asynchronous_in_a_stream():
    trace, what_if = lesson("copy_back", "6144")
    what_if.move(trace.ops[2])
    assert (trace.ops[2].asynchronous, what_if.predicted.ops[2].asynchronous) == (False, True)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda w, ops: w.remove_wait(ops[0]), r"kernel `produce` \(line 2\) is not"),
        (lambda w, ops: w.narrow_sync(ops[2], "frist"), "no stream called 'frist'.*'first'"),
        (lambda w, ops: w.move(ops[0], "first"), "already in stream `first`"),
        (lambda w, ops: w.move(ops[2]), "in a stream"),
        (lambda w, ops: w.move(99), "99 is a line with no call"),
        (lambda w, ops: w.add_event_wait(ops[0], after=ops[1]), "not issued before it"),
        (lambda w, ops: w.make_non_blocking("default stream"), "Only a blocking stream"),
        (lambda w, ops: w.move(recorded("no_event")[1].ops[0]), "neither this trace"),
        (lambda w, ops: w.show_going_wrong(), "no race"),
    ],
)
def test_an_edit_that_does_not_apply_names_the_cause_and_changes_nothing(edit, cause):
    trace, what_if = lesson("one_stream")
    with pytest.raises(sw.SyncWidgetsError, match=cause):
        edit(what_if, trace.ops)
    assert what_if.edits == ()


def test_a_long_list_of_lines_counts_those_left_out():
    run = lesson("one_stream")[0]._run
    kernel = run.ops[0]
    sources = (dataclasses.replace(kernel.source, line=line) for line in range(1, 16))
    ops = tuple(dataclasses.replace(kernel, id=n, source=each) for n, each in enumerate(sources))
    with pytest.raises(sw.SyncWidgetsError, match=r"12; and 3 more\.$"):
        sw.WhatIf(sw.Trace(dataclasses.replace(run, ops=ops))).move(99)


def test_a_removed_wait_cannot_be_edited_again():
    trace, what_if = lesson("one_stream")
    what_if.remove_wait(trace.ops[2])
    with pytest.raises(sw.SyncWidgetsError, match="removed by an earlier edit"):
        what_if.narrow_sync(trace.ops[2], "first")


def test_a_prediction_stays_marked_when_it_is_saved_or_recorded(tmp_path):
    trace, what_if = lesson("no_event")
    what_if.add_event_wait(trace.ops[1], after=trace.ops[0])
    what_if.predicted.save(tmp_path / "predicted.json.gz")
    replayed = results.decode(results.encode(what_if.predicted), "")
    for copy in sw.load(tmp_path / "predicted.json.gz"), replayed:
        assert copy.ops == what_if.predicted.ops
        assert str(copy.provenance) == f"predicted from a run on {trace.provenance.card}"


def test_a_click_on_a_picture_that_has_been_replaced_is_ignored():
    timeline = sw.Timeline(recorded("swap_and_sync", "6144")[1])
    click = {"action": "edit", "panel": 0, "op": 1, "offer": 0, "wholeLine": False}
    click["revision"] = timeline._view["revision"]
    timeline._handle_message(timeline, click, [])
    timeline._handle_message(timeline, click | {"op": 3}, [])
    assert timeline.what_ifs[0].edits == ("Remove the device sync (line 4)",)


def test_escapes_in_a_streams_name_reach_no_terminal():
    run = lesson("one_stream")[0]._run
    stream = dataclasses.replace(run.ops[0].stream, name="\x1b[2Jmine")
    ops = tuple(dataclasses.replace(op, stream=op.stream and stream) for op in run.ops)
    streams = tuple(stream if one.id == stream.id else one for one in run.streams)
    trace = sw.Trace(dataclasses.replace(run, ops=ops, streams=streams))
    with pytest.raises(sw.SyncWidgetsError, match="already in") as refusal:
        sw.WhatIf(trace).move(ops[0], stream)
    for text in (str(refusal.value), repr(ops[0])):
        assert ("\x1b" in text, r"\x1b[2Jmine" in text) == (False, True)
