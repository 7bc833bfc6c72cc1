"""The controls that need Python: after a restart, while it is busy, and under a double click."""

import pytest
from playwright.sync_api import expect

from sync_widgets.view.palette import LIGHT
from tests.browser.test_learning_in_lab import click_bar, press
from tests.helpers.lab import PREAMBLE, painted

GONE, BUSY = "Run the cells again", "Waiting for Python"
SLIDERS = """sw.Sliders(
    lambda chunks: recorded(call=f"pipeline(chunks={chunks}, streams=4)")[1], chunks=[1, 8, 16]
)"""
TWO_EDITS = """trace = recorded("one_stream")[1]
what_if = sw.WhatIf(trace)
what_if.move(ops_of(trace, "kernel")[1])
what_if.make_non_blocking("new_stream")
what_if"""
SESSION = "jupyterapp.shell.currentWidget.sessionContext"


def wait_for_answers(tab):
    """The kernel takes requests in order, so all earlier ones are over when this one is."""
    tab.page.wait_for_timeout(300)
    tab.page.evaluate(f"{SESSION}.session.kernel.requestExecute({{code: '0'}}).done.then(() => 0)")


@pytest.mark.parametrize("ending", ["restart", "shutdown", "crash"])
def test_every_control_that_needs_python_says_to_run_the_cells_again(new_tab, ending):
    tab = new_tab
    tab.fill(PREAMBLE + TWO_EDITS, SLIDERS, "sw.Predict('Sure?', answer=1)")
    edited, sliders, question = (tab.run_cell(index) for index in range(3))
    expect(question.locator(".sw-question")).to_be_visible()
    if ending == "crash":
        code = "import os; os._exit(1)"
        tab.page.evaluate(f"void {SESSION}.session.kernel.requestExecute({{code: '{code}'}})")
        tab.page.locator(".jp-Dialog button").last.click()
    else:
        tab.page.evaluate(f"{SESSION}.{'restartKernel' if ending == 'restart' else ending}()")
    problem = edited.locator(".sw-problem")
    for use in (
        lambda: press(edited, "Show it going wrong"),
        lambda: press(edited, "Undo the last edit"),
        lambda: click_bar(edited, "kernel"),
    ):
        expect(problem).to_be_hidden()
        use()
        expect(problem).to_contain_text(GONE)
        expect(problem).to_be_in_viewport()
        problem.evaluate("node => node.replaceChildren()")
    sliders.get_by_role("slider").press("End")
    expect(sliders.locator(".sw-problem")).to_contain_text(GONE)
    question.get_by_label("Your guess").fill("1")
    press(question, "Show the answer")
    expect(question).to_contain_text("Right.")


def test_a_kernel_that_no_longer_knows_the_widget_is_as_good_as_gone(tab, show):
    widget = show(
        "timeline = sw.Timeline(recorded('no_event')[1])\ntimeline",
        "import comm\ncomm.get_comm_manager().unregister_comm(timeline.comm)",
        "comm.get_comm_manager().register_comm(timeline.comm)",
    )
    tab.run_cell(1)
    press(widget, "Show it going wrong")
    expect(widget.locator(".sw-problem")).to_contain_text(GONE)
    tab.run_cell(2)


def test_a_busy_kernel_is_waited_for(tab, show):
    # Newer kernels answer widgets while a cell runs, so it is the answer itself that takes long.
    widget = show(
        "import time\nwhat_if = sw.WhatIf(recorded('no_event')[1])\n"
        "what_if._listeners.append(lambda: time.sleep(7))\nwhat_if"
    )
    problem = widget.locator(".sw-problem")
    problem.evaluate("""node => {
        window.told = [];
        new MutationObserver(() => told.push(node.textContent)).observe(node, { childList: true });
    }""")
    press(widget, "Show it going wrong")
    expect(problem).to_contain_text(BUSY)
    expect(widget.locator(".sw-going-wrong")).to_be_visible()
    wait_for_answers(tab)
    expect(problem).to_be_hidden()
    assert not [text for text in tab.page.evaluate("told") if GONE in text]


def test_a_click_during_a_long_cell_is_carried_out(tab, show):
    widget = show("recorded('no_event')[1]")
    code = "import time; time.sleep(5)"
    tab.page.evaluate(f"void {SESSION}.session.kernel.requestExecute({{code: '{code}'}})")
    press(widget, "Show it going wrong")
    expect(widget.locator(".sw-going-wrong")).to_be_visible()
    expect(widget.locator(".sw-problem")).to_be_hidden()


def test_a_restart_ends_the_wait_for_a_busy_kernel(new_tab):
    new_tab.fill(
        f"{PREAMBLE}import time\nwhat_if = sw.WhatIf(recorded('no_event')[1])\n"
        "what_if._listeners.append(lambda: time.sleep(600))\nwhat_if"
    )
    output = new_tab.run_cell(0)
    press(output, "Show it going wrong")
    expect(output.locator(".sw-problem")).to_contain_text(BUSY)
    new_tab.page.evaluate(f"{SESSION}.restartKernel()")
    expect(output.locator(".sw-problem")).to_contain_text(GONE)


@pytest.mark.parametrize("delay", [0, 200])
def test_a_double_click_counts_once(tab, show, delay):
    """With a delay, the picture is redrawn between the two clicks."""
    widget = show(TWO_EDITS)

    def double_click(control):
        control.hover()
        for count in (1, 2):
            tab.page.mouse.down(click_count=count)
            tab.page.mouse.up(click_count=count)
            tab.page.wait_for_timeout(delay)
        wait_for_answers(tab)

    double_click(widget.get_by_role("button", name="Undo the last edit"))
    expect(widget.locator(".sw-edits li")).to_have_count(1)
    for name, state in (("Why?", "expanded"), ("Measure by dragging", "pressed")):
        double_click(control := widget.get_by_role("button", name=name))
        expect(control).to_have_attribute(f"aria-{state}", "true")
    double_click(widget.locator(".sw-finding-name"))
    expect(widget.locator(".sw-finding-name")).to_have_attribute("aria-pressed", "true")

    press(widget, "Fit the whole trace")
    press(widget, "Zoom in")
    once = widget.locator(".sw-readout").inner_text()
    press(widget, "Fit the whole trace")
    double_click(widget.get_by_role("button", name="Zoom in"))
    expect(widget.locator(".sw-readout")).not_to_have_text(once)


def zoom_to_the_end(widget):
    for key in ["+"] * 3 + ["Shift+ArrowRight"] * 40:
        widget.locator(".sw-plot").press(key)
    expect(widget.locator(".sw-readout")).to_contain_text("Showing")


def test_sliders_keep_the_edits_and_drop_a_zoom_that_would_show_nothing(tab, show):
    widget = show(SLIDERS)
    slider, note = tab.page.get_by_role("slider"), tab.page.locator(".sw-kept-edits")
    click_bar(widget, "kernel")
    press(widget, "Move to a new stream")
    expect(widget.locator(".sw-edited")).to_be_visible()
    zoom_to_the_end(widget)
    slider.press("ArrowRight")
    expect(note).to_contain_text("edits are kept with (chunks=1)")
    expect(slider).to_be_focused()
    expect(widget.locator(".sw-readout")).to_have_text("")
    assert painted(widget, LIGHT.styles["kernel"].fill).any()

    press(widget, "Zoom in")
    slider.press("ArrowRight")
    expect(widget.locator(".sw-title")).to_contain_text("chunks: 16")
    expect(widget.locator(".sw-readout")).to_contain_text("Showing")
    slider.press("Home")
    expect(widget.locator(".sw-edited")).to_contain_text("to stream new_stream")
    expect(note).to_have_text("")


def test_a_prediction_that_ends_before_the_zoom_is_shown_whole(show):
    widget = show("recorded('same_stream')[1]")
    zoom_to_the_end(widget)
    click_bar(widget, "kernel")
    press(widget, "Move to a new stream")
    expect(widget.locator(".sw-edited")).to_be_visible()
    expect(widget.locator(".sw-readout")).to_have_text("")
    assert painted(widget, LIGHT.styles["kernel"].fill, 1).any()
