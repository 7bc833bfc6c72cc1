"""What a timeline leaves out at first: idle lanes, legend entries, figures and crowded lines."""

from dataclasses import replace

import numpy as np
import pytest

import sync_widgets as sw
from sync_widgets.trace.records import Op, Thread
from sync_widgets.view.columns import table
from sync_widgets.view.idle_lanes import folded
from sync_widgets.view.stills.links import thinned_out
from sync_widgets.view.stills.timeline import legend_in_still
from tests.helpers.screens import with_compile_first
from tests.helpers.support import case_trace, real_trace, recorded


def view_of(*traces):
    return sw.Timeline(*traces)._view


def test_a_stream_that_only_passes_an_event_on_folds_away_with_its_arrows():
    (panel,) = view_of(case_trace("OrderedThroughAThirdStream.fixed"))["panels"]
    shown = folded(panel)
    assert [lane["name"] for lane in shown["lanes"]] == ["MainThread", "producer", "consumer"]
    assert panel["lanes"][-1]["name"] == "relay"
    assert (len(panel["arrows"]), len(shown["arrows"])) == (2, 0)
    assert max(row["top"] for row in shown["rows"]) < shown["height"] < panel["height"]


@pytest.mark.parametrize(
    ("kind", "share", "is_idle"),
    [("event-query", 0.001, True), ("event-query", 0.5, False), ("alloc", 0.001, False)],
)
def test_a_thread_folds_away_if_it_only_polls_briefly(kind, share, is_idle):
    run, watchdog = real_trace("copies")._run, Thread(99, "watchdog")
    times = {"call_start": run.host_end, "call_end": int(run.host_end * (1 + share))}
    call = Op(id=len(run.ops), kind=kind, name=kind, thread=watchdog, **times)
    run = replace(run, ops=(*run.ops, call), threads=(*run.threads, watchdog))
    (panel,) = view_of(sw.Trace(run))["panels"]
    assert "watchdog" in [lane["name"] for lane in panel["lanes"]]
    assert ("watchdog" not in [lane["name"] for lane in folded(panel)["lanes"]]) == is_idle


def test_a_stream_with_no_work_stays_if_a_finding_is_about_it():
    (panel,) = view_of(case_trace("EventPairOnTheWrongStream.broken"))["panels"]
    assert panel["idle"] == 0


@pytest.mark.parametrize(
    ("ns", "in_widget", "in_still"), [(0, False, False), (1000, True, False), (10**6, True, True)]
)
def test_the_legend_names_compiling_only_if_it_can_be_seen(ns, in_widget, in_still):
    view = view_of(with_compile_first(real_trace("numba_streams"), ns))
    assert ("compile" in view["legend"]) == in_widget
    assert ("compile" in legend_in_still(view)) == in_still


def test_a_race_leads_the_legend():
    assert view_of(recorded("no_event")[1])["leadingStyles"][:2] == ["race", "kernel"]


def test_overlap_is_a_leading_figure_of_all_panels_if_one_has_some():
    serial, overlapping = recorded("three_steps")[1], recorded("no_event")[1]
    assert view_of(serial)["leadingFigures"] == ["Wall time", "GPU busy"]
    assert view_of(serial, overlapping)["leadingFigures"][2:] == ["GPU overlap"]


def test_copies_name_their_direction_at_any_width():
    captions = view_of(recorded("three_steps")[1])["panels"][0]["captions"]
    for long, short in ("host-to-device", "H→D"), ("device-to-host", "D→H"):
        assert (f"{long}, 128 MB, pageable", f"{long}, 128 MB", long, short) in captions


def test_crowded_launch_lines_thin_out_in_the_still_and_a_lone_one_stays():
    def kept(count):
        times = np.append(8.0 * np.arange(count), 690)
        return thinned_out(table(to_time=times, to_y=0 * times), 1, 700)["to_time"]

    assert len(kept(10)) == 11
    assert 8 < len(kept(60)) < 22
    assert kept(60)[-1] == 690


def test_the_wait_that_fills_most_of_the_picture_is_in_the_short_legend():
    leading = view_of(recorded("first_draft", "run")[1])["leadingStyles"]
    assert leading[-2:] == ["avoidable-wait", "wait"]
