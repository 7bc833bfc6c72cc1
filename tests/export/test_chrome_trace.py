"""The Chrome trace, read by the format's rules. tests/browser/ gives it to Chromium's parser."""

import json
from dataclasses import replace

import pytest

import sync_widgets as sw
from benchmarks.synthetic_runs import SHAPES, synthetic_run
from sync_widgets.export.exports import exported
from sync_widgets.trace.records import Op
from tests.helpers import chrome_format
from tests.helpers.files import SAVED_TRACES
from tests.helpers.support import CASE_LOGS, LOG_NAMES, case_trace, ops_of, real_trace


def viewed(trace):
    return chrome_format.read(exported(trace, ".json", "untitled"))


def assert_faithful(trace):
    """All work is there at its measured time, with an arrow from the call that queued it."""
    seen = viewed(trace)
    on_gpu = {s.args.get("Operation"): s for s in seen.slices if s.process.startswith("GPU")}
    callers = {head.args["Operation"]: tail for n, tail, head in seen.arrows if n == "queues"}
    for op in (op for op in trace.ops if op.device_start is not None):
        work, call = on_gpu[op.id], trace.ops[op.id if op.parent is None else op.parent]
        assert (work.start, work.end, work.parent) == (op.device_start, op.device_end, None)
        assert work.track.startswith(f"{op.stream} ({op.stream.kind})")
        # A profiler can miss a call, and the two clocks can disagree by a hair.
        if call.thread and call.call_start <= op.device_start:
            tail = callers[op.id]
            assert (tail.process, tail.start, tail.end) == ("CPU", call.call_start, call.call_end)
            assert tail.track.startswith(call.thread.name)


@pytest.mark.parametrize("name", LOG_NAMES)
def test_real_runs_keep_their_times_and_nest(name):
    assert_faithful(real_trace(name))


def test_so_do_the_labelled_programs_and_saved_and_imported_files():
    for log in CASE_LOGS.glob("*.broken.json.gz"):
        assert_faithful(case_trace(log.name.removesuffix(".json.gz")))
    for file in (*SAVED_TRACES.iterdir(), *SAVED_TRACES.with_name("torch_traces").iterdir()):
        assert_faithful(sw.load(file))


@pytest.mark.parametrize("shape", SHAPES)
def test_so_do_long_loops(shape):
    assert_faithful(sw.Trace(synthetic_run(shape, 500)))


def test_each_wait_for_an_event_has_an_arrow_from_its_record_to_its_end():
    trace = case_trace("event_waited_before_recorded.fixed")
    arrows = [(tail, head.parent) for n, tail, head in viewed(trace).arrows if n == "releases"]
    records = {wait.args["Operation"]: tail.args["Operation"] for tail, wait in arrows}
    waits = ops_of(trace, "event-wait")
    assert waits
    for wait in waits:
        earlier = [op for op in ops_of(trace, "event-record") if op.id < wait.id]
        assert records[wait.id] == [op for op in earlier if op.event == wait.event][-1].id


def test_a_sync_has_an_arrow_from_the_work_that_held_it_up():
    trace = case_trace("SyncTwiceToBeSure.broken")
    first, *_ = ops_of(trace, "stream-sync", "device-sync")
    last = [op for op in ops_of(trace, "kernel", "copy") if op.id < first.id][-1]
    arrows = [(tail, head) for name, tail, head in viewed(trace).arrows if name == "releases"]
    ((tail, head),) = arrows  # the second sync had nothing to wait for
    assert (tail.start, tail.end) == (last.device_start, last.device_end)
    assert head.parent.args["Operation"] == first.id
    assert first.call_end - head.end == 1


def test_a_finding_is_on_its_own_track_and_in_the_args_of_its_operations():
    trace = case_trace("TwoBlockingStreams.broken")
    race, slices = trace.findings()[0], viewed(trace).slices
    (listed,) = (each for each in slices if each.name == "1. race")
    assert (listed.args["Message"], listed.args["Fix"]) == (race.message, race.fix)
    told = [each for each in slices if race.message in each.args.get("Finding 1", "")]
    assert {each.args["Operation"] for each in told} == {op.id for op in race.ops}
    assert {each.args["Code"] for each in told} == {op.source.text for op in race.ops}


def test_labels_nest_and_those_that_cross_get_another_row():
    run = real_trace("copies")._run
    spans = {"outer": (0, 100), "inner": (10, 50), "crossing": (40, 120)}
    labels = [
        Op(id=id, kind="label", name=name, call_start=start, call_end=end, thread=run.threads[0])
        for id, (name, (start, end)) in enumerate(spans.items(), len(run.ops))
    ]
    seen = {s.name: s for s in viewed(sw.Trace(replace(run, ops=(*run.ops, *labels)))).slices}
    assert seen["inner"].parent == seen["outer"]
    assert seen["crossing"].track == f"{seen['outer'].track} (row 2)"


def test_it_says_who_made_it_and_where_its_times_came_from():
    trace = real_trace("copies")
    seen, origin = viewed(trace), f"recorded on {trace.provenance.card}"
    assert (seen.about["generator"], seen.about["origin"]) == ("sync-widgets", origin)
    assert {each.process for each in seen.slices} >= {"CPU", f"GPU ({origin})"}


@pytest.mark.parametrize(
    ("phase", "key", "change"), [("X", "dur", 1e9), ("s", "ts", 1e9), ("f", "id", 1000)]
)
def test_the_reader_notices_damage(phase, key, change):
    document = json.loads(exported(real_trace("copies"), ".json", ""))
    for event in document["traceEvents"]:
        if event["ph"] == phase:
            event[key] += change
    with pytest.raises((AssertionError, KeyError)):
        chrome_format.read(json.dumps(document))
