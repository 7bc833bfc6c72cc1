"""The widgets on a projector, beside the file browser in a narrow window, and on a phone."""

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import assert_no_problems
from tests.browser.test_stress_in_lab import SETUP
from tests.helpers.lab import PREAMBLE, Tab
from tests.helpers.screens import (
    SCREENS,
    TALL,
    assert_controls_stay_in_view,
    clipped,
    is_seen,
    lowest_kernel,
    selection_is_seen,
)

SHOW_TALL = "from tests.helpers.screens import TALL\nsw.Timeline(*[TALL] * {})"
NARROW_CELLS = [
    "sw.Timeline(*(recorded(name)[1] for name in ('no_event', 'with_event', 'device_sync')))",
    "sw.Sliders(lambda number_of_chunks: real_trace('copies'), number_of_chunks=[1, 1000000])",
    "from tests.widgets.test_field import HISTORY, SOLUTION\nsw.Field(HISTORY, SOLUTION)",
    "sw.Predict('Which?', options={'a_long_name_' * 6: 'Yes.', 'b': 'No.'}, answer='b')",
    "from sync_widgets.view.check_report import Item, Report\nfrom IPython.display import HTML\n"
    "HTML(Report('Sum', False, [Item(False, '`' + 'a_long_name_' * 6 + '`')], ['Hm.'], '').html())",
    f"{SETUP}\n\nsw.stress(pipeline, np.arange(1024.0) / 7e5, False)",
]


@pytest.fixture(scope="module", params=SCREENS)
def screen(browser, server, request):
    opened = Tab(browser, server, **SCREENS[request.param])
    opened.fill("")
    if request.param == "phone":
        opened.command("application:toggle-left-area")
    yield opened
    opened.close()


@pytest.fixture
def tab(screen):
    yield screen
    assert_no_problems(screen)


def test_the_axis_and_the_buttons_stay_in_view_on_a_tall_trace(show):
    assert_controls_stay_in_view(show(SHOW_TALL.format(1), "\n" * 60))


def test_they_do_inside_another_widget_too(show):
    boxed = "import ipywidgets as w\nw.HBox([sw.Timeline(TALL)])"
    assert_controls_stay_in_view(show(f"from tests.helpers.screens import TALL\n{boxed}"))


def test_details_and_edits_open_in_view_at_the_panel_that_was_clicked(tab, show):
    widget = show(SHOW_TALL.format(2), "\n" * 60)
    for index in (0, 1):
        panel = widget.locator(".sw-panel").nth(index)
        panel.locator(".sw-canvas").evaluate("canvas => canvas.scrollIntoView()")
        x, y = lowest_kernel(tab.page)  # where the details will open
        tab.page.mouse.click(x, y)
        expect(panel.locator(".sw-offers")).to_contain_text("What if?")
        assert is_seen(panel.locator(".sw-details"))
        assert is_seen(panel.locator(".sw-offers > b"))
        assert selection_is_seen(panel)
    widget.get_by_label("Close the details").click()
    expect(widget.locator(".sw-details")).to_be_hidden()


def test_a_double_click_zooms_though_the_details_open_under_it(tab, show):
    widget = show(SHOW_TALL.format(1), "\n" * 60)
    widget.locator(".sw-canvas").evaluate("canvas => canvas.scrollIntoView()")
    tab.page.mouse.dblclick(*lowest_kernel(tab.page))
    kernel = TALL.ops[0].end - TALL.ops[0].start
    expect(widget.locator(".sw-readout")).to_have_text(f"Showing {3 * kernel // 1000} µs")


def test_the_arrow_keys_keep_the_selection_in_view(tab, show):
    widget = show(SHOW_TALL.format(1), "\n" * 60)
    widget.locator(".sw-plot").focus()
    for key, times in {"ArrowRight": 1, "Enter": 1, "-": 3, "ArrowDown": 20}.items():
        for _ in range(times):
            tab.page.keyboard.press(key)
    for key in ["ArrowDown", "ArrowRight", "ArrowDown", "ArrowLeft", *["ArrowUp"] * 8]:
        tab.page.keyboard.press(key)
        expect(widget.locator(".sw-offers")).to_contain_text("What if?")
        assert selection_is_seen(widget), key


def test_nothing_is_clipped(tab):
    tab.fill(PREAMBLE, *NARROW_CELLS)
    tab.run_cell(0)
    for index in range(1, len(NARROW_CELLS) + 1):
        output = tab.run_cell(index)
        expect(output.locator(".sw-widget, .sw-check").first).to_be_visible()
        if index == 1:
            output.get_by_label("More figures").first.click()
            output.get_by_label("Legend and controls").click()
            for key in ("ArrowRight", "ArrowDown", "+"):
                tab.page.keyboard.press(key)
            expect(output.locator(".sw-offers")).to_contain_text("What if?")
        assert clipped(output) == [], NARROW_CELLS[index - 1]
    tab.own_notebook = None  # its kernel stays on the virtual GPU
