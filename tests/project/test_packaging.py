"""The wheel, installed outside the checkout with only the dependencies that it declares."""

import subprocess
import sys
import zipfile

import pytest
from playwright.sync_api import expect

import sync_widgets as sw
from sync_widgets.course import lesson_files, locations
from sync_widgets.view.palette import LIGHT
from tests.helpers.lab import Tab, chromium, jupyterlab, painted
from tests.helpers.support import ROOT


def succeed(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from the source archive, so that a file missing from either one shows."""
    folder = tmp_path_factory.mktemp("dist")
    succeed(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def scripts(wheel, tmp_path_factory):
    venv = tmp_path_factory.mktemp("venv")
    succeed(sys.executable, "-m", "venv", "--without-pip", venv)
    succeed(sys.executable, "-m", "pip", "--python", venv, "install", "--no-compile", wheel)
    return venv / "bin"


def test_the_wheel_bundles_the_lessons_and_their_recordings_and_nothing_else(wheel):
    with zipfile.ZipFile(wheel) as archive:
        bundled = {name for name in archive.namelist() if name.startswith("sync_widgets/bundled/")}
    wanted = (*lesson_files.everything(), *locations.RECORDINGS.rglob("*.json.gz"))
    assert bundled == {f"sync_widgets/bundled/{path.relative_to(ROOT)}" for path in wanted}


def test_the_installed_command_restores_a_lesson_that_then_runs_in_jupyterlab(
    scripts, tmp_path, monkeypatch
):
    lay_out = (scripts / "sync-widgets", "lab", "--no-start")
    succeed(*lay_out, cwd=tmp_path)
    (tmp_path / "my-lessons/00_start_here.ipynb").write_text("my work")
    succeed(*lay_out, "--restore", "0", cwd=tmp_path)
    assert (tmp_path / "my-lessons/00_start_here.mine-1.ipynb").read_text() == "my work"

    monkeypatch.setattr(sys, "executable", str(scripts / "python"))  # which starts the server
    with jupyterlab(tmp_path) as server, chromium() as browser:
        tab = Tab(browser, server)
        tab.open("00_start_here.ipynb")
        tab.command("notebook:run-all-cells")
        expect(tab.page.locator(".sw-check")).to_contain_text("The fourth power")
        timeline = tab.page.locator(".sw-timeline", has_text="chores meanwhile")
        expect(timeline).to_contain_text("recorded on NVIDIA")
        assert painted(timeline, LIGHT.styles["kernel"].fill).any()
        tab.command("notebook:insert-cell-below")
        tab.command("notebook:replace-selection", text="print(sw.__file__)")
        tab.command("notebook:run-cell")
        expect(tab.page.locator(".jp-Notebook")).to_contain_text(f"{scripts.parent}/lib")
        tab.close()
    assert tab.outside_requests == []


def test_the_manual_covers_the_public_names():
    manual = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert [name for name in sw.__all__ if f"sw.{name}" not in manual] == []
