"""A real JupyterLab, started by `sync-widgets lab`, and a notebook in it as a user sees it."""

import collections
import contextlib
import io
import json
import os
import secrets
import shutil
import subprocess
import sys
import time

import nbformat
import numpy as np
from nbformat.v4 import new_code_cell, new_notebook
from PIL import Image, ImageColor
from playwright.sync_api import expect, sync_playwright

from tests.helpers.support import ROOT

PATIENCE_MS = 90_000
KERNEL = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
PREAMBLE = f"""import sys
sys.path.append({json.dumps(str(ROOT))})
import sync_widgets as sw
from tests.helpers.support import *
"""
_SETTINGS = {
    # Cells out of sight stay in the page, where the tests can find them.
    "@jupyterlab/notebook-extension/tracker": {"windowingMode": "none"},
}
_SET_CELLS = """(sources) => {
    const cells = jupyterapp.shell.currentWidget.content.model.sharedModel;
    const old = cells.cells.length;
    const metadata = { trusted: true };
    cells.insertCells(old, sources.map((source) => ({ cell_type: "code", source, metadata })));
    cells.deleteCellRange(0, old);
}"""
_FORGET = """async () => {
    const code = "import ipywidgets; ipywidgets.Widget.close_all(); get_ipython().reset()";
    const { kernel } = jupyterapp.shell.currentWidget.sessionContext.session;
    return (await kernel.requestExecute({ code, silent: true }).done).content.status;
}"""


Server = collections.namedtuple("Server", "url token folder")


@contextlib.contextmanager
def jupyterlab(home):
    for name, settings in _SETTINGS.items():
        path = home / "settings" / f"{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(settings))
    token = secrets.token_hex(16)
    env = os.environ | {
        "JUPYTER_TOKEN": token,
        "JUPYTER_CONFIG_DIR": str(home / "config"),
        "JUPYTER_DATA_DIR": str(home / "data"),
        "JUPYTER_RUNTIME_DIR": str(home / "runtime"),
        "JUPYTERLAB_SETTINGS_DIR": str(home / "settings"),
        "JUPYTERLAB_WORKSPACES_DIR": str(home / "workspaces"),
        "IPYTHONDIR": str(home / "ipython"),
        "SYNC_WIDGETS_MODE": "replay",
    }
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--port=0",
        "--expose-app-in-browser",
        # These two would contact the internet.
        "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    command = [sys.executable, "-m", "sync_widgets", "lab", "--", *options]
    with (home / "log").open("w") as log:
        process = subprocess.Popen(command, cwd=home, env=env, stdout=log, stderr=log)
    try:
        yield Server(_url_of(process, home), token, home / "my-lessons")
    finally:
        process.terminate()
        process.wait(60)


def _url_of(process, home):
    deadline = time.monotonic() + PATIENCE_MS / 1000
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(OSError, ValueError):
            return json.loads((home / f"runtime/jpserver-{process.pid}.json").read_text())["url"]
        time.sleep(0.2)
    raise AssertionError((home / "log").read_text())


@contextlib.contextmanager
def chromium(*options):
    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    assert path, "The browser tests need Chromium. Install it, or set CHROMIUM to its path."
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=list(options))


def painted(widget, colour, panel=0):
    """Which pixels of a panel's picture have exactly this colour."""
    pixels = np.asarray(
        Image.open(io.BytesIO(widget.locator(".sw-canvas").nth(panel).screenshot()))
    )
    return (pixels[..., :3] == ImageColor.getrgb(colour)).all(axis=2)


class Tab:
    """Refuses, and lists, every request that is not for our own server."""

    def __init__(self, browser, server, **options):
        self.server = server
        self.outside_requests, self.script_errors = [], []
        self.own_notebook = None
        self.page = browser.new_page(**{"viewport": {"width": 1400, "height": 1000}} | options)
        self.page.set_default_timeout(PATIENCE_MS)
        self.page.route(lambda url: not url.startswith((server.url, "blob:")), self._refuse)
        self.page.on("pageerror", lambda error: self.script_errors.append(error.stack))

    def _refuse(self, route):
        self.outside_requests.append(route.request.url)
        route.abort()

    def open(self, name):
        """As the only notebook, with a new kernel. JupyterLab is loaded only the first time."""
        self.own_notebook = None
        if self.page.url == "about:blank":
            return self.load(name)
        self._close_notebooks()
        self.command("docmanager:open", path=name)
        self.wait_for_kernel()

    def load(self, name):
        workspace = secrets.token_hex(4)  # a fresh one, with no other notebook open
        path = f"lab/workspaces/{workspace}/tree/{name}"
        self.page.goto(f"{self.server.url}{path}?token={self.server.token}")
        self.wait_for_kernel()

    def trust(self, name):
        url = f"{self.server.url}api/contents/{name}/trust?token={self.server.token}"
        assert self.page.request.post(url).ok

    def fill(self, *sources):
        """Shows a notebook of these cells. Its kernel stays from one filling to the next."""
        if not self.own_notebook:
            name = f"{secrets.token_hex(4)}.ipynb"
            notebook = new_notebook(cells=[new_code_cell()], metadata=KERNEL)
            nbformat.write(notebook, self.server.folder / name)
            self.open(name)
            self.own_notebook = name
        self.page.evaluate(_SET_CELLS, list(sources))

    def clear(self):
        """Leaves no cell, variable or widget of the last test."""
        if self.own_notebook:
            self.page.evaluate(_SET_CELLS, [""])
            assert self.page.evaluate(_FORGET) == "ok"
        else:
            self._close_notebooks()
        self.page.mouse.move(0, 0)
        expect(self.page.locator(".sw-widget")).to_have_count(0)

    def _close_notebooks(self):
        self.shut_down_kernels()
        self.page.evaluate("[...jupyterapp.shell.widgets('main')].forEach((one) => one.dispose())")
        expect(self.page.locator(".jp-Notebook")).to_have_count(0)

    def take_problems(self):
        problems = self.outside_requests, self.script_errors
        self.outside_requests, self.script_errors = [], []
        return problems

    def wait_for_kernel(self):
        self.page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus === 'idle'"
        )
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)

    def command(self, name, **args):
        script = "async ([name, args]) => { await jupyterapp.commands.execute(name, args) }"
        self.page.evaluate(script, [name, args])

    def run_cell(self, index):
        self.page.evaluate("i => jupyterapp.shell.currentWidget.content.activeCellIndex = i", index)
        self.command("notebook:run-cell")
        return self.page.locator(".jp-Notebook .jp-Cell").nth(index).locator(".jp-OutputArea")

    def shut_down_kernels(self):
        """Only those of this tab's notebooks, since another tab may be waiting for its turn."""
        self.page.evaluate("""async () => {
            const open = [...jupyterapp.shell.widgets("main")];
            await Promise.all(open.map((each) => each.sessionContext?.session?.shutdown()));
        }""")

    def close(self):
        self.shut_down_kernels()
        self.page.close()
