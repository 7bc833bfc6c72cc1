"""The wheel, installed outside the checkout with only the dependencies that it declares."""

import os
import sys
import zipfile

import pytest

from sync_widgets.course import lesson_files, locations
from sync_widgets.view.palette import LIGHT
from tests.helpers.support import ROOT, succeed

pytestmark = pytest.mark.xdist_group("installed")


@pytest.fixture(autouse=True)
def nothing_else_on_the_path(monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)


@pytest.fixture(scope="module")
def scripts(wheel, tmp_path_factory):
    venv = tmp_path_factory.mktemp("venv")
    succeed(sys.executable, "-m", "venv", "--without-pip", venv)
    succeed(sys.executable, "-m", "pip", "--python", venv, "install", "--no-compile", wheel)
    return venv / "bin"


def test_the_wheel_bundles_the_lessons_and_their_recordings_and_nothing_else(wheel):
    with zipfile.ZipFile(wheel) as archive:
        bundled = {name for name in archive.namelist() if name.startswith("sync_widgets/bundled/")}
    homework = (*locations.HOMEWORK.rglob("*.py"), *locations.HOMEWORK.rglob("*.ipynb"))
    wanted = (*lesson_files.everything(), *locations.RECORDINGS.rglob("*.json.gz"), *homework)
    assert bundled == {f"sync_widgets/bundled/{path.relative_to(ROOT)}" for path in wanted}


def test_the_installed_command_restores_a_lesson_that_then_runs_in_jupyterlab(
    scripts, tmp_path, monkeypatch
):
    expect = pytest.importorskip("playwright.sync_api").expect
    from tests.helpers.lab import Tab, chromium, jupyterlab, painted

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
        timeline = tab.page.locator(".sw-timeline", has_text="work without waiting")
        expect(timeline).to_contain_text("recorded on NVIDIA")
        assert painted(timeline, LIGHT.styles["kernel"].fill).any()
        tab.command("notebook:insert-cell-below")
        tab.command("notebook:replace-selection", text="print(sw.__file__)")
        tab.command("notebook:run-cell")
        expect(tab.page.locator(".jp-Notebook")).to_contain_text(f"{scripts.parent}/lib")
        tab.close()
    assert tab.outside_requests == []


def test_a_base_install_collects_all_the_tests_and_judges_real_logs(scripts, tmp_path):
    tools = ("pytest", "pytest-timeout", "hypothesis")
    install = (sys.executable, "-m", "pip", "install", "--no-compile", "--target", tmp_path)
    succeed(*install, *tools)  # beside the environment, which must keep to what the wheel declares
    chosen = ("-k", "test_from_the_log_and_after_saving and TwoBlockingStreams.")
    command = (scripts / "python", "-m", "pytest", "-p", "no:cacheprovider", *chosen)
    printed = succeed(*command, cwd=ROOT, env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert " 2 passed" in printed
