"""A capture without checks, from real logs with all that only the checks see taken out."""

import copy
from dataclasses import replace

import pytest

import sync_widgets as sw
from sync_widgets.api.trace import run_of
from sync_widgets.cli.main import main
from sync_widgets.trace.records import Thread
from tests.gpu.case_list import PROGRAMS
from tests.helpers.support import CASE_LOGS, case_trace, ops_of, raw_log, real_trace, trace_from

TIMES = ("call_start", "call_end", "device_start", "device_end")


def without_checks(log, slower=1):
    log = copy.deepcopy(log) | {"times_only": True, "host": [], "blocks": [], "operators": []}
    log |= {"kernels": [], "graphs": [], "arrays": [], "helped_calls": []}
    for call in log["calls"]:
        for name in ("parameters", "pointers", "kernel", "nodes", "operands"):
            call["args"].pop(name, None)
    for invocation in log["invocations"]:
        invocation.pop("arrays", None)
    for timed in (log, *log["calls"], *log["activities"], *log["spans"]):
        for name in {"start", "end"} & timed.keys():
            timed[name] *= slower
    return trace_from(log)


def timed_case(name, slower=1):
    return without_checks(raw_log(name, CASE_LOGS), slower)


def kinds(trace):
    return {finding.kind for finding in trace.findings()}


def times_of(trace):
    return [[getattr(op, name) for name in TIMES] for op in trace.ops]


def test_it_says_what_was_not_checked_and_survives_saving(tmp_path):
    timed_case("TwoBlockingStreams.broken").save(tmp_path / "timed.json.gz")
    trace = sw.load(tmp_path / "timed.json.gz")
    assert (trace.findings(), trace.notes) == ([], ())
    assert "races were not looked for" in repr(trace)
    assert all(op.source and op.device_start for op in ops_of(trace, "kernel"))
    assert not any(op.accesses or op.unchecked for op in trace.ops)


def test_failing_on_a_race_is_an_error(tmp_path, capsys):
    timed_case("TwoBlockingStreams.broken").save(path := tmp_path / "timed.json.gz")
    assert main(["report", str(path), "--fail-on", "race"]) == 1
    assert "could never fail on a trace without checks" in capsys.readouterr().err


@pytest.mark.slow
def test_no_labelled_program_gets_a_finding_that_the_checks_would_not_give():
    extra, found = {}, set()
    for program in PROGRAMS:
        found |= (own := kinds(timed_case(program.name)))
        if more := own - kinds(case_trace(program.name)) - {"launch-bound"}:
            extra[program.name] = more
    assert extra == {}
    assert found == {"hidden-sync", "pageable-copy", "launch-bound", "late-error"}


@pytest.mark.parametrize("name", ["numba_streams", "graph"])
def test_two_passes_give_the_findings_of_one_and_the_times_of_the_other(name, tmp_path):
    checked, timed = real_trace(name, "title"), without_checks(raw_log(name), slower=2)
    checked.with_times_of(timed).save(tmp_path / "joined.json.gz")
    joined = sw.load(tmp_path / "joined.json.gz")
    assert (joined.title, joined.notes) == ("title", ())
    assert times_of(joined) == times_of(timed) != times_of(checked)
    assert run_of(joined).end == run_of(timed).end
    for field in ("accesses", "stack", "after", "stream"):
        assert [getattr(op, field) for op in joined.ops] == [getattr(o, field) for o in checked.ops]


def test_compiling_in_the_checked_pass_is_left_out():
    checked, timed = case_trace(name := "TwoBlockingStreams.broken"), timed_case(name)
    run = run_of(checked)
    compiling = replace(run.ops[0], kind="compile", stream=None, accesses=None, device_start=None)
    ops = tuple(replace(op, id=index) for index, op in enumerate((compiling, *run.ops)))
    joined = sw.Trace(replace(run, ops=ops)).with_times_of(timed)
    assert (times_of(joined), kinds(joined)) == (times_of(timed), {"race"})


@pytest.mark.parametrize(
    ("checked", "timed", "reason"),
    [
        ("TwoBlockingStreams.broken", "TwoBlockingStreams.fixed", "the timed run made other calls"),
        ("TwoBlockingStreams.fixed", "TwoBlockingStreams.broken", "the timed run made other calls"),
        (*["wall_clock_times_only_the_launch.broken"] * 2, "the code reads a clock on line"),
    ],
)
def test_runs_that_cannot_be_joined_keep_the_checked_times(checked, timed, reason):
    checked = case_trace(checked)
    joined = checked.with_times_of(timed_case(timed, slower=2))
    assert (joined.ops, kinds(joined)) == (checked.ops, kinds(checked))
    assert reason in joined.notes[-1]


@pytest.mark.parametrize("delay", [0, 2_000_000])
def test_a_host_access_stands_at_the_call_that_it_follows_at_once(delay):
    run = run_of(case_trace(name := "host_reads_before_download_lands.broken"))
    ops = list(run.ops)
    for read in (reads := ops_of(run, "host-access")):
        time = ops[read.id - 1].call_end + delay
        ops[read.id] = replace(read, call_start=time, call_end=time)
    joined = sw.Trace(replace(run, ops=tuple(ops))).with_times_of(timed_case(name, slower=200))
    assert "race" in kinds(joined)
    if delay:
        assert "does not follow a CUDA call at once" in joined.notes[-1]
    else:
        placed = ops_of(joined, "host-access")
        assert [op.accesses for op in placed] == [op.accesses for op in reads]
        assert all(op.start == joined.ops[op.id - 1].call_end for op in placed)
        assert joined.notes == ()


def test_polls_numbered_labels_and_a_backward_thread_do_not_keep_the_passes_apart():
    checked, run = case_trace(name := "TwoBlockingStreams.broken"), run_of(timed_case(name))
    first, second, *rest = run.ops
    bare = replace(first, stream=None, device_start=None, device_end=None)
    poll = replace(bare, kind="stream-query", stream=first.stream, ready=False)
    label, helper = replace(bare, kind="label"), Thread(1, "Dummy-1")

    def with_ops(run, *ops):
        numbered = (replace(op, id=index) for index, op in enumerate(ops))
        return sw.Trace(replace(run, ops=tuple(numbered)))

    checked = with_ops(run_of(checked), replace(label, name="step 0"), poll, *checked.ops)
    unseen = replace(second, thread=helper, source=None)
    timed = with_ops(run, replace(label, name="step 9"), first, poll, poll, unseen, *rest)
    joined = checked.with_times_of(timed)
    assert (joined.notes, kinds(joined), times_of(joined)) == ((), {"race"}, times_of(timed))
    assert (joined.ops[0].name, {op.thread for op in joined.ops}) == ("step 9", {first.thread})


def test_the_passes_cannot_be_swapped():
    checked, timed = real_trace("graph"), without_checks(raw_log("graph"))
    for one, other in ((timed, checked), (checked, checked), (timed, timed)):
        with pytest.raises(ValueError, match=r"sw\.capture\(check=False\)"):
            one.with_times_of(other)
    with pytest.raises(TypeError, match="takes a trace, not str"):
        checked.with_times_of("timed.json.gz")
