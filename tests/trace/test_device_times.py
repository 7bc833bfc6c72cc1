"""Times that a kernel took for itself are drawn and saved, and decide no finding."""

import numpy as np
import pytest

import sync_widgets as sw
from sync_widgets.trace import file_format
from tests.helpers.support import MS, ops_of, recorded

CLOCK = 1_800_000_000_000_000_000  # beyond what a float holds exactly


@pytest.fixture
def trace():
    return recorded("no_event")[1]


@pytest.fixture
def timed(trace):
    times = {"<b>late</b>": np.array([CLOCK + 1, CLOCK + 90 * MS]), "early": (CLOCK, CLOCK + 5)}
    return trace.with_device_times(trace.ops[1], times)


def test_the_earliest_time_becomes_the_kernels_start(trace, timed):
    start = trace.ops[1].start
    assert timed._run.device_spans == (
        (1, "<b>late</b>", start + 1, start + 90 * MS),
        (1, "early", start, start + 5),
    )
    assert trace._run.device_spans == ()


def test_each_gets_a_lane_that_says_where_its_times_came_from(trace, timed):
    view = sw.Timeline(timed)._view
    lanes = [(lane["name"], lane["note"]) for lane in view["panels"][0]["lanes"][-2:]]
    assert lanes == [(name, "timed on the device") for name in ("<b>late</b>", "early")]
    assert view["end"] == trace.ops[1].start + 90 * MS
    assert "device-timed" in view["legend"]


def test_they_are_saved_and_follow_their_kernel_but_are_not_judged(trace, timed, tmp_path):
    timed.save(tmp_path / "run.json.gz")
    assert sw.load(tmp_path / "run.json.gz")._run == timed._run
    assert timed.findings() == trace.findings()
    what_if = sw.WhatIf(timed)
    what_if.move(timed.ops[1], "first")
    predicted = what_if.predicted._run
    assert min(span.start for span in predicted.device_spans) == predicted.ops[1].start


@pytest.mark.parametrize("damage", [{"op": 99}, {"end": 0}, {"name": 5}])
def test_a_damaged_span_is_refused(timed, damage):
    document = file_format.encode(timed._run)
    document["device_spans"][0] |= damage
    with pytest.raises(sw.SyncWidgetsError, match="damaged trace"):
        file_format.decode(document, "run.json")


def test_bad_arguments_name_their_cause(trace):
    kernel, good = trace.ops[0], {"child": (1, 2)}
    for op, times, message in [
        (recorded("lucky")[1].ops[0], good, "not one of this trace's"),
        (ops_of(trace, "device-sync")[0], good, "not a kernel"),
        (kernel, {}, "Give a dict"),
        (kernel, {"child": (0, 0)}, "Did it run?"),
        (kernel, {"child": (2, 1)}, "a start and a later end"),
        (kernel, {"child": (1, 2, 3)}, "a start and a later end"),
    ]:
        with pytest.raises(ValueError, match=message):
            trace.with_device_times(op, times)
