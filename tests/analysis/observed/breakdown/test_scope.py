import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.analysis.observed.breakdown.sketches import (
    MAIN,
    US,
    WORKER,
    A,
    B,
    assert_adds_up,
    call,
    kernels_on,
    sketch,
    spent,
    work,
)
from tests.helpers.files import ESCAPES, MARKUP

STEPS = sketch(
    work("earlier", 0, 10, 1000),
    call("label", 100, 120, "Step#1"),
    work("first", 110, 1000, 1200),
    call("label", 2000, 2100, "Step#2"),
    call("label", 2005, 2050, "forward"),
    work("second", 2010, 2020, 2060),
    end=3000,
)


def names(breakdown):
    return sorted(kernel.name for kernel in breakdown.kernels)


def test_a_label_lasts_until_its_work_has_run():
    first = STEPS.breakdown("Step#1")
    assert spent(first) == {"compute": 200, "other-work": 900}
    assert (names(first), kernels_on(first)) == (["first"], ["earlier", "first"])


def test_numbered_steps_are_occurrences_of_one_label():
    every = STEPS.breakdown("Step")
    assert_adds_up(every)
    assert (every.duration, names(every)) == (1200 * US, ["first", "second"])
    assert names(STEPS.breakdown("Step", occurrence=-1)) == ["second"]
    assert STEPS.breakdown("Step", start=1100 * US, end=2050 * US).duration == 150 * US


def test_only_a_number_that_stands_apart_is_an_occurrences():
    trace = sketch(
        *(call("label", n, n + 1, name) for n, name in enumerate(["IO 9", "IO_10", "IO2"]))
    )
    assert trace.breakdown("IO").duration == 2 * US


def test_a_label_inside_itself_counts_once():
    labels = call("label", 0, 100, "f"), call("label", 10, 30, "f")
    breakdown = sketch(*labels, work("k", 50, 60, 200)).breakdown("f")
    assert (breakdown.duration, names(breakdown)) == (200 * US, ["k"])


def test_a_name_that_a_label_has_still_stands_for_its_numbered_forms():
    trace = sketch(*(call("label", n, n + 1, name) for n, name in enumerate(["IO 1", "IO"])))
    assert trace.breakdown("IO").duration == 2 * US
    assert trace.breakdown("IO", occurrence=1).critical_path[0].start == US


def test_a_label_stalls_while_earlier_work_runs():
    stall = STEPS.breakdown("Step#1").stalls[0]
    assert (stall.duration, stall.kind, stall.op.name) == (900 * US, "other-work", "earlier")


@pytest.mark.parametrize(
    ("limits", "error", "words"),
    [
        ({"label": "forwrad"}, ValueError, "no label 'forwrad'. Did you mean 'forward'?"),
        ({"label": "FORW"}, ValueError, "Did you mean 'forward'?"),
        ({"label": "xyz"}, ValueError, "The trace has 'Step', 'Step#1', 'Step#2' and 'forward'."),
        ({"label": "Step", "occurrence": 2}, ValueError, "occurs 2 times, counted from 0"),
        ({"label": "forward", "end": 5}, ValueError, "does not occur in that range"),
        ({"occurrence": 0}, ValueError, "needs a label"),
        ({"start": 9000, "end": 8000}, ValueError, "end (8 µs) must come after its start (9 µs)"),
        ({"start": 0.001, "end": 0.002}, ValueError, "nanoseconds"),
        ({"start": 3e6}, ValueError, "after the trace's end, at 3 ms"),
        ({"start": -1}, ValueError, "from 0 on"),
        ({"end": math.nan}, ValueError, "from 0 on"),
        ({"gpu": 1}, ValueError, "no work on GPU 1, only on GPU 0"),
        ({"start": "1ms"}, TypeError, "number of nanoseconds, and not str"),
        ({"label": 3}, TypeError, "a label's name"),
    ],
)
def test_a_bad_limit_is_named(limits, error, words):
    with pytest.raises(error) as raised:
        STEPS.breakdown(**limits)
    assert words in str(raised.value)


def test_an_end_beyond_the_trace_is_cut_back():
    for end in (1e12, math.inf):
        assert STEPS.breakdown(start=np.int64(1000 * US), end=end).duration == 2000 * US


def test_names_stay_text():
    name = MARKUP + ESCAPES
    breakdown = sketch(call("label", 0, 9, name), work(name, 1, 10, 20)).breakdown(name)
    assert repr(breakdown).replace("\n", "").isprintable()
    assert "&lt;/script&gt;" in breakdown._repr_html_()
    assert "</script>" not in breakdown._repr_html_()


TIMES = st.integers(0, 12).map(lambda step: 25 * step)
KINDS = ("kernel", "copy", "stream-sync", "device-sync", "free", "label", "compile", "stream-query")


@st.composite
def any_call(draw):
    (start, end), (first, last) = (sorted([draw(TIMES), draw(TIMES)]) for _ in range(2))
    kind, thread = draw(st.sampled_from(KINDS)), draw(st.sampled_from([MAIN, WORKER, None]))
    fields = call(kind, start, end, thread=thread, stream=draw(st.sampled_from([A, B])))
    on_gpu = {"device_start": first * US, "device_end": last * US, "direction": "device-to-host"}
    return fields | on_gpu if kind in KINDS[:2] else fields


@given(st.lists(any_call(), max_size=8), st.sampled_from(["live", "imported"]))
def test_even_impossible_times_add_up(calls, origin):
    trace = sketch(call("label", 0, 100), *calls, origin=origin)
    assert_adds_up(trace.breakdown())
    assert_adds_up(trace.breakdown("label"))
    assert trace.breakdown().duration == trace._run.end
