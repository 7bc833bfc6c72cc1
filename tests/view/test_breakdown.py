import sync_widgets as sw
from sync_widgets.view.breakdown.panel import WHOLE, PanelBreakdowns
from sync_widgets.view.breakdown.path_line import INFERRED_LINK, KNOWN_LINK, NO_LINK
from tests.analysis.observed.breakdown.sketches import US, B, call, sketch, work

TRACE = sketch(
    call("label", 0, 30, "part"),
    work("long", 10, 20, 900),
    work("after it", 40, 902, 1000, B),
    call("label", 950, 960, "part"),
    origin="imported",
)


def view_of(scope):
    (panel,) = sw.Timeline(TRACE)._view["panels"]
    under = [row["top"] + row["height"] for row in panel["rows"] if row["kind"] != "labels"]
    view = PanelBreakdowns(TRACE._run, panel).view(scope)
    return view, [(a / US, b / US, under.index(y), link) for a, b, y, link in view["path"].tolist()]


def test_the_line_runs_under_the_rows_of_the_path():
    view, line = view_of(WHOLE)
    assert line == [(0, 15, 0, KNOWN_LINK), (20, 900, 1, INFERRED_LINK), (902, 1000, 2, NO_LINK)]
    assert view["choices"]["labels"] == [("part", 2)]


def test_it_breaks_between_a_labels_occurrences():
    _, line = view_of([0, None, None, None, None])
    assert line[1:] == [(20, 900, 1, NO_LINK), (950, 960, 0, NO_LINK)]


def test_a_range_beyond_a_shorter_panel_is_answered_in_words():
    view, line = view_of([None, None, 5e6, 6e6, None])
    assert ("after the trace's end" in view["headline"], view["sections"], line) == (True, [], [])


def test_exposed_communication_leads_to_its_longest_stretch():
    trace = sketch(work("ncclKernel", 0, 10, 900), work("gemm", 10, 100, 300, B))
    view = PanelBreakdowns(trace._run, sw.Timeline(trace)._view["panels"][0]).view(WHOLE)
    row = view["sections"][0]["rows"][1]
    assert (row["duration"], row["op"], row["focus"]) == ("690 µs", 0, (300 * US, 900 * US))


def test_nothing_is_worked_out_until_it_is_asked_for():
    timeline = sw.Timeline(TRACE)
    assert (timeline._breakdown, timeline._breakdowns) == ({}, {})
