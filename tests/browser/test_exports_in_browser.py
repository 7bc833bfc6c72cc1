"""Exported files, opened from disk."""

import json

import pytest
from playwright.sync_api import expect

import sync_widgets as sw
from benchmarks.synthetic_runs import synthetic_run
from sync_widgets.export.exports import exported
from sync_widgets.view.palette import DARK, LIGHT
from tests.helpers import chrome_format
from tests.helpers.hostile import SHOWN, hostile_trace
from tests.helpers.lab import painted
from tests.helpers.saved_page import overflow, saved_page
from tests.helpers.support import ROOT, case_trace, real_trace

KERNEL = LIGHT.styles["kernel"].fill
DEVTOOLS_ARROWS = """async (events) => {
    const { Handlers, TraceModel } = await import("./models/trace/trace.js");
    const model = new TraceModel.Model(Handlers.ModelHandlers);
    await model.parse(events);
    return model.parsedTrace().data.Flows.flows.map((flow) => flow.map((slice) => slice.name));
}"""


def click_a_kernel(page):
    rows, columns = painted(page, KERNEL).nonzero()
    page.locator(".sw-canvas").click(position={"x": int(columns[0]) + 3, "y": int(rows[0]) + 3})


def test_it_selects_and_zooms_and_offers_no_edit(open_export):
    with open_export(case_trace("TwoBlockingStreams.broken")) as page:
        expect(page.locator(".sw-badge")).to_contain_text("recorded on NVIDIA")
        expect(page.locator(".sw-invitation")).not_to_contain_text("what-if")
        click_a_kernel(page)
        expect(page.locator(".sw-details")).to_contain_text("What did this wait for?")
        expect(page.locator(".sw-key")).to_be_visible()
        expect(page.locator(".sw-offers")).to_have_text("What-if edits need a notebook.")
        page.get_by_label("Zoom in").click()
        expect(page.locator(".sw-readout")).to_contain_text("Showing")
        buttons = page.locator(".sw-button").all_text_contents()
        toolbar = ["−", "+", "Fit", "Measure", "Legend"]
    assert buttons == ["✕", "Why?", "Show it going wrong", "More", *toolbar]


def test_a_race_is_shown_going_wrong_as_the_kernel_would_show_it(open_export):
    trace = case_trace("TwoBlockingStreams.broken")
    story = sw.WhatIf(trace).show_going_wrong().replace("`", "")
    with open_export(trace) as page:
        page.get_by_text("Show it going wrong").click()
        expect(page.locator(".sw-going-wrong .sw-finding")).to_contain_text(story)
        expect(page.locator(".sw-going-wrong .sw-badge")).to_contain_text("predicted")
        page.get_by_label("Close this schedule").click()
        expect(page.locator(".sw-panel")).to_have_count(1)


def test_a_large_trace_has_its_details_and_no_button_without_an_answer(open_export):
    trace = sw.Trace(synthetic_run("two lines race for every result", 6_000))
    with open_export(trace) as page:
        expect(page.locator(".sw-finding").first).to_contain_text("race")
        expect(page.locator(".sw-go-wrong")).to_have_count(0)
        page.locator(".sw-plot").press("ArrowRight")
        expect(page.locator(".sw-chain")).to_be_visible()


def test_it_fits_a_phone_and_follows_its_theme(open_export):
    phone = {"viewport": {"width": 360, "height": 700}}
    with open_export(case_trace("TwoBlockingStreams.broken"), **phone) as page:
        click_a_kernel(page)
        expect(page.locator(".sw-details-heading")).to_contain_text("kernel")
        assert overflow(page) == 0
        page.emulate_media(color_scheme="dark")
        expect(page.locator(".sw-widget")).to_have_attribute("data-theme", "dark")
        assert painted(page, DARK.gpu).any()


@pytest.mark.parametrize("has_script", [True, False])
def test_names_stay_text(open_export, has_script):
    with open_export(hostile_trace(), java_script_enabled=has_script) as page:
        assert page.title() == f"title{SHOWN}"
        pieces = ["title", "card", "note", "array", "op"]
        if has_script:
            page.locator(".sw-plot").press("ArrowRight")
            page.locator(".sw-plot").press("ArrowDown")
            pieces += ["line", "file", "thread0"]
        for piece in pieces:
            assert piece + SHOWN in page.locator("main").inner_text(), piece
        assert page.locator("img").count() == 0


@pytest.mark.parametrize("name", ["numba_streams", "threads", "graph"])
def test_chromiums_own_parser_joins_the_same_slices_by_arrows(browser, name):
    content = exported(real_trace(name), ".json", name)
    with saved_page(browser, "devtools://devtools/bundled/trace_app.html", "devtools:") as page:
        flows = page.evaluate(DEVTOOLS_ARROWS, json.loads(content)["traceEvents"])
    expected = [[tail.name, head.name] for _, tail, head in chrome_format.read(content).arrows]
    assert len(expected) > 3
    assert sorted(flows) == sorted(expected)


def test_an_imported_trace_says_nothing_of_edits(open_export):
    with open_export(sw.load(ROOT / "tests" / "data" / "torch_traces" / "streams.json.gz")) as page:
        page.locator(".sw-plot").press("ArrowRight")
        expect(page.locator(".sw-details-heading")).to_be_visible()
        expect(page.locator(".sw-widget")).not_to_contain_text("what-if", ignore_case=True)
