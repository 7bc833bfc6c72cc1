"""A finding at first sight and after a click, on a projector and in narrow windows."""

import pytest
from playwright.sync_api import expect

from sync_widgets.view.palette import LIGHT
from tests.browser.test_learning_in_lab import press
from tests.helpers.lab import PREAMBLE, Tab, painted
from tests.helpers.screens import SCREENS, clipped, is_seen
from tests.helpers.support import case_trace

RACE = "TwoBlockingStreams.broken"


@pytest.fixture(params=SCREENS)
def small_tab(request, browser, server):
    opened = Tab(browser, server, **SCREENS[request.param])
    opened.fill("")
    if request.param == "phone":
        opened.command("application:toggle-left-area")
    yield opened
    opened.close()


def test_a_race_opens_short_stands_out_and_asks_for_python_in_view(small_tab):
    small_tab.fill(f"{PREAMBLE}sw.Sliders(case_trace, name=[{RACE!r}, 'AllAddToOneTotal.broken'])")
    output = small_tab.run_cell(0)
    (race,) = case_trace(RACE).findings()
    opening, reason = race.message.replace("`", "").split(". ")
    finding, coverage = output.locator(".sw-finding"), output.locator(".sw-coverage")
    expect(finding).to_contain_text(opening, use_inner_text=True)
    expect(finding).to_contain_text(race.fix.replace("`", ""), use_inner_text=True)
    for folded, words, name in ((finding, reason, "Why?"), (coverage, "a sample of", "More")):
        expect(folded).not_to_contain_text(words, use_inner_text=True)
        press(folded, name)
        expect(folded).to_contain_text(words, use_inner_text=True)
    assert clipped(output.locator(".sw-sliders")) == []
    assert clipped(output.locator(".sw-findings")) == []

    output.locator(".sw-canvas").scroll_into_view_if_needed()
    red, orange = (painted(output, LIGHT.styles[each].edge) for each in ("race", "needed-wait"))
    assert red.sum() > 300
    assert not orange.any()

    small_tab.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    press(output, "Show it going wrong")
    expect(output.locator(".sw-problem")).to_contain_text("Run the cells again")
    assert is_seen(output.locator(".sw-problem"))


def test_a_tiny_kernel_in_a_finding_keeps_its_name(tab, show):
    tab.fill("")
    tab.page.evaluate("""() => {
        const { prototype } = CanvasRenderingContext2D;
        const { fillText } = prototype;
        window.written = new Set();
        window.stopListening = () => { prototype.fillText = fillText };
        prototype.fillText = function (text, ...rest) {
            written.add(text);
            fillText.call(this, text, ...rest);
        };
    }""")
    show("case_trace('TwoBlockingStreams.fixed')", f"case_trace({RACE!r})")
    tab.page.wait_for_function("written.has('relax')")
    assert not tab.page.evaluate("written.has('add_one')")
    tab.run_cell(1)
    tab.page.wait_for_function("written.has('add_one')")
    tab.page.evaluate("stopListening()")
