"""tests/browser/test_lessons_in_lab.py moves them with real keys."""

import pytest

import sync_widgets as sw
from tests.helpers.support import recorded


def pipeline(chunks, streams):
    return recorded(call=f"pipeline(chunks={chunks}, streams={streams})")[1]


def test_each_combination_runs_once_and_all_share_one_time_scale():
    calls = []
    sliders = sw.Sliders(
        lambda **chosen: calls.append(chosen) or pipeline(**chosen),
        chunks=(8, 1, 8),
        streams=iter([4, 1]),
    )
    assert list(sliders.traces) == [(8, 4), (8, 1), (1, 4), (1, 1)]
    timeline, ends = sliders._timeline, [trace._run.end for trace in sliders.traces.values()]
    for choice, title in {2: "1, streams: 4", 3: "1, streams: 1"}.items():
        assert timeline._view["end"] == max(ends) > min(ends)
        timeline.selection = timeline.what_ifs[0]._trace.ops[0]
        timeline._choice = choice
        assert [panel["title"] for panel in timeline._view["panels"]] == [f"chunks: {title}"]
        assert timeline.selection is None
    assert len(calls) == 4


def test_what_if_edits_stay_with_their_trace():
    sliders = sw.Sliders(pipeline, chunks=[1, 2], streams=[1])
    timeline = sliders._timeline
    timeline._choice = 1
    timeline.what_ifs[0].move(sliders.traces[2, 1].ops[3:6])
    for choice, roles in ((1, ["given", "edited"]), (0, ["given"]), (1, ["given", "edited"])):
        timeline._choice = choice
        assert [panel["role"] for panel in timeline._view["panels"]] == roles
        assert ("(chunks=2, streams=1)" in timeline._kept_edits) == (choice == 0)


@pytest.mark.parametrize(
    ("function", "choices", "message"),
    [
        (pipeline, {}, "Name an argument"),
        (pipeline, {"chunks": 4}, "`chunks` needs a list"),
        (pipeline, {"chunks": []}, "`chunks` needs a list"),
        (pipeline, {"chunks": "124"}, "`chunks` needs a list"),
        (lambda size: None, {"size": [1]}, "returned NoneType, and not a trace"),
    ],
)
def test_bad_arguments_name_their_cause(function, choices, message):
    with pytest.raises((TypeError, ValueError), match=message):
        sw.Sliders(function, **choices)
