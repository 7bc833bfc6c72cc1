"""What the lessons' prose says must hold in their recordings. Nothing is timed here."""

import itertools
import re
import statistics

import pytest
from support import MS, ops_of, recorded

import sync_widgets as sw
from sync_widgets.order.blocking import blocking_calls
from sync_widgets.order.summary import summarise

LARGE, SMALL = "6144", "384"


def summary(*words):
    return summarise(recorded(*words)[1]._run)


def table(*words):
    rows = [re.split(r"\s{2,}", line.strip()) for line in recorded(*words)[0].splitlines()]
    return {name: cells for name, *cells in rows}


def gaps(*words):
    kernels = ops_of(recorded(*words)[1], "kernel")
    return [after.start - before.end for before, after in itertools.pairwise(kernels)]


@pytest.mark.parametrize(
    ("call", "kinds"),
    [
        (("run", "in_place"), set()),
        (("run", "copy_back"), {"needless-sync"}),
        (("run", "swap_and_sync", LARGE), {"needless-sync"}),
        (("run", "swap", LARGE), set()),
        (("run", "swap_and_sync", SMALL), {"needless-sync"}),
        (("run", "swap", SMALL), {"launch-bound"}),
        (("run", "graph"), set()),
        (("one_stream",), set()),
        (("same_stream",), set()),
        (("two_streams",), set()),
        (("no_event",), {"race"}),
        (("lucky",), {"race"}),
        (("with_event",), set()),
        (("forgotten_stream",), {"default-stream-barrier"}),
        (("stream_restored",), set()),
        (("download_into", "pageable"), {"pageable-copy"}),
        (("download_into", "pinned"), {"race"}),
        (("pipeline", "1", "pinned"), set()),
        (("pipeline", "4", "pinned"), set()),
        (("pipeline", "4", "pageable"), {"pageable-copy"}),
        (("device_sync",), {"device-wide-sync"}),
        (("stream_sync",), set()),
        (("launch_during_a_device_sync",), {"needless-sync"}),
    ],
    ids=lambda value: "-".join(value),
)
def test_each_run_is_checked_whole_and_gets_the_findings_that_its_lesson_names(call, kinds):
    trace = recorded(*call)[1]
    assert {finding.kind for finding in trace.findings()} == kinds
    assert [op for op in trace.ops if op.stream and op.unchecked] == []


def test_only_the_in_place_solver_is_wrong():
    assert "WRONG" in recorded("run", "in_place")[0]
    assert not recorded("compare_two_runs")[0].startswith("0 ")
    for solver, size in [("copy_back", LARGE), ("swap_and_sync", LARGE), ("swap", LARGE)]:
        assert recorded("run", solver, size)[0] == f"{solver}: right\n"
    assert recorded("run", "graph")[0] == "graph: right\n"


def test_each_wrong_swap_fails_where_the_lesson_says():
    printed = recorded("check", "blank_second_buffer")[0]
    verdicts = [re.findall("right|WRONG", line) for line in printed.splitlines()[1:]]
    assert ["".join(word[0] for word in row) for row in verdicts] == [
        "rrrr",
        "WWWW",
        "rWrW",
        "rrWW",
    ]
    assert recorded("check", "tuned")[0].count("right") == 8


def test_removing_the_sync_closes_the_gaps_only_on_the_large_plate():
    assert min(gaps("run", "swap_and_sync", LARGE)) > 20_000
    assert all(0 <= gap < 5000 for gap in gaps("run", "swap", LARGE)[1:])
    for solver in ("swap_and_sync", "swap"):
        assert summary("run", solver, SMALL).gpu_busy < 0.1 * summary("run", solver, SMALL).wall


def test_the_final_score():
    rows = list(table("time_per_sweep").values())[1:]
    large, small = ([float(row[column]) for row in rows] for column in (0, 1))
    for copy_back, synced, swap, graph in (large, small):
        assert copy_back - synced > max(synced - swap, swap - graph)
        assert 0.6 * synced < swap < synced
    assert large[3] == pytest.approx(large[2], rel=0.02)
    assert small[3] < small[2] / 5
    launch_with_a_timeline = statistics.median(gaps("run", "swap", SMALL)) / 1000
    assert 4 < launch_with_a_timeline / small[2] < 5


def test_the_tuned_sweep_nears_the_copy():
    _, plain, tuned = map(int, re.findall(r"(\d+)%", recorded("bandwidth")[0]))
    assert plain < 80 < tuned <= 100


@pytest.mark.parametrize(
    ("program", "y", "overlaps"),
    [
        ("one_stream", 42, False),
        ("same_stream", 41, False),
        ("two_streams", 41, True),
        ("no_event", 1, True),
        ("lucky", 42, False),
        ("with_event", 42, False),
        ("forgotten_stream", 41, False),
        ("stream_restored", 41, True),
    ],
)
def test_stream_ordering(program, y, overlaps):
    assert recorded(program)[0].endswith(f"y is {y}\n")
    assert summary(program).overlap > 15 * MS if overlaps else summary(program).overlap == 0


def test_only_the_pinned_download_frees_the_host():
    (_, pageable), (printed, pinned) = (
        recorded("download_into", m) for m in ("pageable", "pinned")
    )
    (_, slow, late), (kernel, quick, early) = (
        ops_of(trace, "kernel", "copy", "label") for trace in (pageable, pinned)
    )
    assert slow.start < slow.call_end < late.start
    assert quick.call_end < early.start < kernel.end
    assert quick.end - quick.start < slow.end - slow.start
    assert printed.startswith("pinned: -1 after the call")


def test_only_the_pinned_pipeline_overlaps():
    whole, chunked, pageable = ("1", "pinned"), ("4", "pinned"), ("4", "pageable")
    assert all("right" in recorded("pipeline", *run)[0] for run in (whole, chunked, pageable))
    assert summary("pipeline", *chunked).wall < 0.8 * summary("pipeline", *whole).wall
    assert summary("pipeline", *whole).overlap == summary("pipeline", *pageable).overlap == 0
    trace = recorded("pipeline", *pageable)[1]
    assert {op.id for op in ops_of(trace, "copy")} <= blocking_calls(trace._run)
    slow, quick = (
        sum(op.end - op.start for op in ops_of(recorded("pipeline", *run)[1], "copy"))
        for run in (pageable, chunked)
    )
    extra = summary("pipeline", *pageable).wall - summary("pipeline", *chunked).wall
    assert slow > 3 * quick
    assert slow - quick > extra / 2


def test_a_device_sync_waits_for_every_thread_and_holds_up_only_its_own():
    device, stream = (
        int(re.search(r"(\d+) ms", recorded(wait)[0])[1]) for wait in ("device_sync", "stream_sync")
    )
    assert stream < 15 < 90 < device
    trace = recorded("launch_during_a_device_sync")[1]
    (sync,) = ops_of(trace, "device-sync")
    assert [sync.start < op.start < op.end < sync.end for op in ops_of(trace, "kernel")[1:]] == [
        True
    ] * 3


def test_the_second_sweep_in_a_stream_of_its_own_races_though_it_runs_in_turn():
    swapped = recorded("swap", LARGE)[1]
    what_if = sw.WhatIf(swapped)
    what_if.move(swapped.ops[1])
    assert what_if.predicted.findings() == []
    what_if.make_non_blocking("new_stream")
    (race,) = what_if.predicted.findings()
    assert (race.kind, "only by luck" in race.message) == ("race", True)
    story = what_if.show_going_wrong()
    assert "launch 2 of `sweep` (line 3) finds in `a` whatever it held before" in story
