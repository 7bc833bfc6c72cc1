import pytest

pytest.importorskip("playwright.sync_api")

from sync_widgets.export.exports import exported
from tests.helpers.lab import PREAMBLE, Tab, chromium, jupyterlab
from tests.helpers.saved_page import saved_page


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    with jupyterlab(tmp_path_factory.mktemp("lab")) as started:
        yield started


@pytest.fixture(scope="package")
def browser():
    with chromium("--disable-gpu") as started:  # an emulated one draws slowly
        yield started


@pytest.fixture(scope="package")
def spare_tabs(browser, server):
    """The last test's tab, if that test passed: loading JupyterLab takes most of a test."""
    tabs = []
    yield tabs
    for tab in tabs:
        tab.close()


def assert_no_problems(tab):
    requests, errors = tab.take_problems()
    assert requests == []
    assert [error for error in errors if "blob:" in error] == []  # ours


@pytest.fixture
def new_tab(browser, server):
    opened = Tab(browser, server)
    yield opened
    opened.close()
    assert_no_problems(opened)


@pytest.fixture
def tab(browser, server, spare_tabs, request):
    opened = spare_tabs.pop() if spare_tabs else Tab(browser, server)
    failures = request.session.testsfailed
    yield opened
    if request.session.testsfailed == failures:
        opened.clear()
        spare_tabs.append(opened)
    else:
        opened.close()
    assert_no_problems(opened)


@pytest.fixture
def show(tab):
    """Fills a notebook with these cells, runs the first, and returns the widget that it drew."""

    def fill_and_run(first, *others):
        tab.fill(PREAMBLE + first, *others)
        widget = tab.run_cell(0).locator(".sw-widget")
        widget.scroll_into_view_if_needed()
        return widget

    return fill_and_run


@pytest.fixture
def open_export(browser, tmp_path):
    def export_and_open(trace, **options):
        file = tmp_path / "run.html"
        file.write_bytes(exported(trace, ".html", "untitled"))
        return saved_page(browser, file.as_uri(), **options)

    return export_and_open
