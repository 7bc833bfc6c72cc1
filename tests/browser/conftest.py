import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from tests.helpers.lab import KERNEL, PREAMBLE, Tab, chromium, jupyterlab


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    with jupyterlab(tmp_path_factory.mktemp("lab")) as started:
        yield started


@pytest.fixture(scope="package")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def tab(browser, server):
    opened = Tab(browser, server)
    yield opened
    opened.close()
    assert opened.outside_requests == []
    assert [error for error in opened.script_errors if "blob:" in error] == []  # ours


@pytest.fixture
def show(tab, request):
    """Opens a notebook of these cells, runs the first, and returns the widget that it drew."""

    def open_and_run(first, *others):
        cells = [new_code_cell(source) for source in (PREAMBLE + first, *others)]
        name = f"{request.node.name}.ipynb"
        nbformat.write(new_notebook(cells=cells, metadata=KERNEL), tab.server.folder / name)
        tab.open(name)
        widget = tab.run_cell(0).locator(".sw-widget")
        widget.scroll_into_view_if_needed()
        return widget

    return open_and_run
