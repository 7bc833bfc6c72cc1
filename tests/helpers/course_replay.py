"""Replays the course once, for both its site and the outputs that a notebook would show.

The site's kernels save each widget in place of showing it. Here they do both, and each reader gets
its own half of the outputs.
"""

import copy
import os
import sys
import zipfile
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.helpers.support import ROOT, succeed

# Each worker of xdist has fixtures of its own, and would replay the course again.
shares_the_replay = pytest.mark.xdist_group("replay")

_SHOW_AS_WELL = """from sync_widgets.widgets import base as _base
def _show_and_save(widget, save=_base.display_instead):
    _base.display_instead = None
    widget._ipython_display_()
    _base.display_instead = _show_and_save
    save(widget)
_base.display_instead = _show_and_save
"""


class Replayed(NamedTuple):
    site: Path
    notebooks: Path


def replay_course(wheel, home):
    """By `sync-widgets site`, from the wheel, without GPU packages, and told to run live."""
    installed = home / "installed"
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(installed)
    for package in ("cupy", "cupti", "torch"):
        (installed / f"{package}.py").write_text("raise ImportError('not installed')")
    (home / "notebooks").mkdir()
    path = os.pathsep.join(map(str, (installed, ROOT)))
    env = os.environ | {"PYTHONPATH": path, "SYNC_WIDGETS_MODE": "live"}
    succeed(sys.executable, "-m", __name__, cwd=home, env=env)
    return Replayed(home / "site", home / "notebooks")


def _build_the_site_and_keep_the_notebooks():
    from sync_widgets.cli.main import main
    from sync_widgets.course import notebooks
    from sync_widgets.course.site import replaying
    from sync_widgets.course.site.saved_widgets import SAVED_WIDGET

    execute = notebooks.execute

    def execute_and_split(path, *args, **kwargs):
        for_site = execute(path, *args, **kwargs)
        as_shown = copy.deepcopy(for_site)
        for site_cell, shown_cell in zip(for_site.cells, as_shown.cells, strict=True):
            outputs = site_cell.get("outputs", ())
            saved = [n for n, out in enumerate(outputs) if SAVED_WIDGET in out.get("data", ())]
            for n in reversed(saved):  # each follows its widget's fallback
                del shown_cell.outputs[n], site_cell.outputs[n - 1]
        notebooks.write(Path("notebooks", path.name), as_shown)
        return for_site

    replaying._SET_UP += _SHOW_AS_WELL
    notebooks.execute = execute_and_split
    return main(["site"])


if __name__ == "__main__":
    sys.exit(_build_the_site_and_keep_the_notebooks())
