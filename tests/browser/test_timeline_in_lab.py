import re

import numpy as np
import pytest
from playwright.sync_api import expect

from sync_widgets.common.formatting import duration_text
from sync_widgets.view.palette import DARK, LIGHT
from tests.helpers.lab import painted
from tests.helpers.support import ops_of, real_trace

SHOW = "trace = real_trace('numba_streams')\ntimeline = sw.Timeline(trace)\ntimeline"
TRACE = real_trace("numba_streams")
PRODUCER, CONSUMER, _ = ops_of(TRACE, "kernel")


def widest_kernel(widget, panel=0):
    """Left, right and y on the page, found from the pixels as a reader would."""
    mask = painted(widget, LIGHT.styles["kernel"].fill, panel)
    y = mask.sum(axis=1).argmax()
    xs = np.flatnonzero(mask[y])
    box = widget.locator(".sw-canvas").nth(panel).bounding_box()
    return box["x"] + int(xs[0]), box["x"] + int(xs[-1]), box["y"] + int(y) + 2


def drag(page, from_x, to_x, y):
    page.mouse.move(from_x, y)
    page.mouse.down()
    page.mouse.move(to_x, y, steps=3)
    page.mouse.up()


def test_hover_click_and_the_selection_in_python(tab, show):
    widget = show(
        SHOW, "print(timeline.selection.id)", f"timeline.selection = trace.ops[{CONSUMER.id}]"
    )
    expect(widget.locator(".sw-badge")).to_have_text(f"live on {TRACE.provenance.card}")
    expect(widget.locator(".sw-summary")).to_contain_text(duration_text(TRACE._run.end))
    left, _, y = widest_kernel(widget)
    tab.page.mouse.move(left + 30, y)
    expect(widget.locator(".sw-tooltip")).to_contain_text(
        duration_text(PRODUCER.end - PRODUCER.start)
    )
    tab.page.mouse.click(left + 30, y)
    expect(widget.locator(".sw-source")).to_have_text(f"{PRODUCER.source}{PRODUCER.source.text}")
    expect(tab.run_cell(1)).to_have_text(str(PRODUCER.id))
    tab.run_cell(2)
    expect(widget.locator(".sw-source")).to_contain_text(CONSUMER.source.text)


def test_measure_zoom_pan_and_fit(tab, show):
    widget, page = show(SHOW), tab.page
    readout = widget.locator(".sw-readout")
    left, right, y = widest_kernel(widget)
    page.keyboard.down("Shift")
    drag(page, left, right, y)
    page.keyboard.up("Shift")
    measured = float(re.fullmatch(r"Measured (.*) ms", readout.inner_text())[1])
    assert measured * 1e6 == pytest.approx(PRODUCER.end - PRODUCER.start, rel=0.02)
    page.keyboard.press("Escape")

    page.mouse.move(right, y)
    page.keyboard.down("Control")
    page.mouse.wheel(0, -200)
    page.keyboard.up("Control")
    expect(readout).to_contain_text("Showing")
    assert widest_kernel(widget)[1] == pytest.approx(right, abs=4)  # zooms about the pointer
    drag(page, right, right + 60, y)
    assert widest_kernel(widget)[1] == pytest.approx(right + 60, abs=4)
    widget.get_by_label("Fit the whole trace").click()
    assert widest_kernel(widget)[:2] == (left, right)
    widget.get_by_label("Zoom in").click()
    expect(readout).to_contain_text(f"Showing {duration_text(TRACE._run.end / 2)}")


def test_the_wheel_scrolls_the_notebook(tab, show):
    widget = show(SHOW, "\n" * 100)
    left, _, y = widest_kernel(widget)
    tab.page.mouse.click(left + 30, y)
    tab.page.mouse.wheel(0, 200)
    tab.page.wait_for_function("document.querySelector('.jp-WindowedPanel-outer').scrollTop > 100")
    expect(widget.locator(".sw-readout")).to_have_text("")


def test_the_keyboard_reaches_the_timeline_and_not_the_notebook(tab, show):
    widget, press = show(SHOW), tab.page.keyboard.press
    widget.locator(".sw-plot").focus()
    for _ in range(PRODUCER.id + 1):
        press("ArrowRight")
    expect(widget.locator(".sw-details-heading")).to_have_text("kernel slow_fill")
    press("ArrowRight")
    expect(widget.locator(".sw-source")).to_contain_text("ready.record(producer)")
    press("Enter")
    expect(widget.locator(".sw-readout")).to_contain_text("Showing")
    for key in "00dd":  # in a notebook, these restart the kernel and delete the cell
        press(key)
    expect(widget.locator(".sw-readout")).to_have_text("")
    press("Escape")
    expect(widget.locator(".sw-details")).to_be_hidden()
    expect(tab.page.locator(".jp-Dialog")).to_have_count(0)
    expect(widget).to_be_visible()


def test_two_traces_share_a_scale_and_short_bars_stay_findable(tab, show):
    widget = show(
        "sw.Timeline(real_trace('numba_streams'), real_trace('threads'), real_trace('cupy_calls'))"
    )
    slow = max(op.end - op.start for op in ops_of(real_trace("threads"), "kernel"))
    first, second = (right - left for left, right, _ in (widest_kernel(widget, i) for i in (0, 1)))
    assert second / first == pytest.approx(slow / (PRODUCER.end - PRODUCER.start), rel=0.03)
    ys, xs = np.nonzero(painted(widget, LIGHT.styles["memset"].edge, 2))
    widget.locator(".sw-canvas").nth(2).click(
        position={"x": int(xs[0]) - 3, "y": int(np.median(ys))}
    )
    expect(widget.locator(".sw-details-heading")).to_contain_text("memset")


def test_it_follows_the_theme(tab, show):
    widget = show(SHOW)
    assert painted(widget, LIGHT.gpu).mean() > 0.2
    try:
        tab.command("apputils:change-theme", theme="JupyterLab Dark")
        expect(widget).to_have_attribute("data-theme", "dark")
        expect(tab.page.locator("#jupyterlab-splash")).to_have_count(0)
        assert painted(widget, DARK.gpu).mean() > 0.2
    finally:
        tab.command("apputils:change-theme", theme="JupyterLab Light")
    expect(widget).to_have_attribute("data-theme", "light")


def test_the_captures_overhead_is_drawn_before_its_call_and_told(tab, show):
    widget = show(
        "from dataclasses import replace\nrun = real_trace('numba_streams')._run\n"
        "at = 2 * run.end\n"
        "late = replace(run.ops[-1], call_start=at, call_end=2 * at, overhead=at // 4)\n"
        "others = (replace(op, overhead=None) for op in run.ops[:-1])\n"
        "sw.Trace(replace(run, ops=(*others, late)))"
    )
    took = f"at least {duration_text(TRACE._run.end // 2)}"
    expect(widget.locator(".sw-overhead")).to_contain_text(took)
    widget.get_by_label("Legend and controls").click()
    expect(widget.get_by_text(LIGHT.styles["overhead"].legend)).to_be_visible()
    ys, xs = np.nonzero(painted(widget, LIGHT.styles["overhead"].fill))
    position = {"x": int(xs.max()) + 10, "y": int(np.median(ys))}
    widget.locator(".sw-canvas").click(position=position)
    expect(widget.locator(".sw-facts")).to_contain_text(f"Capturetook {took}")


def test_the_keys_work_after_a_toolbar_button_is_clicked_or_pressed(tab, show):
    widget, press = show(SHOW), tab.page.keyboard.press
    readout, zoom_in = widget.locator(".sw-readout"), widget.get_by_label("Zoom in")
    for use in (zoom_in.click, lambda: zoom_in.press("Enter")):
        use()
        press("+")
        expect(readout).to_have_text(f"Showing {duration_text(TRACE._run.end / 4)}")
        press("0")
        expect(readout).to_have_text("")
