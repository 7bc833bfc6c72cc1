"""Retakes the README's picture. python -m tests.browser.take_screenshot"""

import tempfile
from pathlib import Path

import nbformat
from nbformat.v4 import new_code_cell, new_notebook

from tests.helpers.lab import KERNEL, PREAMBLE, Tab, chromium, jupyterlab
from tests.helpers.support import ROOT

CELL = """traces = [recorded(program)[1] for program in ("no_event", "with_event")]
sw.Timeline(*traces, titles=["Two streams share an array", "With an event between them"])"""


def main():
    with tempfile.TemporaryDirectory() as home, jupyterlab(Path(home)) as server, chromium() as b:
        notebook = new_notebook(cells=[new_code_cell(PREAMBLE + CELL)], metadata=KERNEL)
        nbformat.write(notebook, server.folder / "race.ipynb")
        tab = Tab(b, server, viewport={"width": 1220, "height": 1400}, device_scale_factor=1.5)
        tab.open("race.ipynb")
        tab.command("application:toggle-left-area")
        tab.run_cell(0).locator(".sw-widget").screenshot(path=ROOT / "docs" / "timeline.png")


if __name__ == "__main__":
    main()
