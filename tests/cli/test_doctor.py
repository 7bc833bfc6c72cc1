"""`sync-widgets doctor` names each fault and its remedy. tests/gpu/ has the rest."""

import contextlib
import importlib.metadata
import json
import os
import shlex
import socket
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import pytest
from jupyter_server.serverapp import list_running_servers

from sync_widgets.cli.doctor import gpu, jupyter, packages
from sync_widgets.cli.doctor.check import Check
from sync_widgets.cli.main import main
from sync_widgets.course import mode
from sync_widgets.libraries.numba.numpy_version import require_numpy_that_compiles
from sync_widgets.sources.cupti import availability
from tests.helpers.doctor import doctor, examined, pretend_installed
from tests.helpers.support import ROOT

SOUND = {
    "numba_cuda": "0.30.4",
    "numpy": "2.4.6",
    "cupy_cuda13x": "14.2.0",
    "cupti_python": "13.4.0",
    "nvidia_cuda_cupti": "13.4.92",
}
REPLAY = {mode.MODE: "replay"}
probes_any_gpu = pytest.mark.xdist_group("gpu")  # so not beside the tests that time one


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """Makes these the only packages that Python knows the versions of."""

    def install(**changes):
        pretend_installed(tmp_path, **{name: v for name, v in (SOUND | changes).items() if v})
        discover = importlib.metadata.Distribution.discover

        def here(**query):
            return discover(**query | {"path": [str(tmp_path)]})

        monkeypatch.setattr(importlib.metadata.Distribution, "discover", here)
        return {c.name: c for c in packages.check_packages() if c.status != "ok"}

    require_numpy_that_compiles.cache_clear()
    yield install
    require_numpy_that_compiles.cache_clear()


def pip_calls(check):
    commands = check.remedy.removeprefix("Run: ").replace("\\", "/").split(" && ")
    calls = list(map(shlex.split, commands))
    assert {tuple(call[:3]) for call in calls} == {(Path(sys.executable).as_posix(), "-m", "pip")}
    return [call[3:] for call in calls]


def test_sound_packages_pass(installed):
    assert installed() == {}


def test_a_numpy_that_is_too_new_also_makes_lessons_replay(installed, monkeypatch):
    (check,) = installed(numpy="2.5.0rc1").values()
    assert pip_calls(check) == [["install", "numpy<2.5"]]
    monkeypatch.delenv(mode.MODE, raising=False)
    monkeypatch.setattr(mode, "check_capture_works", lambda: None)
    assert mode.why_not_live() == check.detail
    assert check.detail == "numba-cuda 0.30.4 cannot compile a kernel under NumPy 2.5.0rc1"


def test_two_cupy_builds_are_both_removed(installed):
    (check,) = installed(cupy_cuda12x="13.6.0", cupy_xarray="0.1").values()
    assert "cupy-cuda12x and cupy-cuda13x are installed" in check.detail
    assert pip_calls(check) == [
        ["uninstall", "-y", "cupy-cuda12x", "cupy-cuda13x"],
        ["install", "cupy-cuda13x>=14.2,<15", "numpy<2.5"],
    ]


@pytest.mark.parametrize(
    ("changes", "name", "detail"),
    [
        ({"cupy_cuda13x": None, "cupy_cuda12x": "14.2.0"}, "cupy", "not built for CUDA 13"),
        ({"cupy_cuda13x": None}, "cupy", "cupy-cuda13x is not installed"),
        ({"numba_cuda": "0.13.0"}, "numba-cuda", "numba-cuda is 0.13.0"),
        ({"cupti_python": None}, "cupti", "cupti-python is not installed"),
        ({"nvidia_cuda_cupti": "13.5.76"}, "cupti", "nvidia-cuda-cupti is 13.5.76"),
    ],
)
def test_a_missing_or_unfitting_package(installed, changes, name, detail):
    failed = installed(**changes)
    assert list(failed) == [name]
    assert detail in failed[name].detail
    assert "numpy<2.5" in pip_calls(failed[name])[-1]


def test_the_remedies_install_what_the_project_asks_for():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extra = {line.partition(";")[0] for line in project["optional-dependencies"]["cu13"]}
    assert {packages.NUMBA, packages.CUPY, packages.NUMPY, *packages.TRACING} <= extra


def test_a_probe_that_crashes_or_raises_is_a_failed_check():
    crashed = gpu.run_probe("probe", lambda: os._exit(9), ("some-package",))
    assert crashed[:3] == ("probe", "failed", "The process ended early, with status 9")
    assert "--force-reinstall some-package" in crashed.remedy
    raised = gpu.run_probe("probe", lambda: {}["two\nlines"], ())
    assert raised.detail == r"KeyError: 'two\nlines'"


@pytest.fixture
def quick(monkeypatch, tmp_path):
    """Leaves out the checks that start processes."""
    monkeypatch.setenv("JUPYTER_RUNTIME_DIR", str(tmp_path))
    monkeypatch.delenv(mode.MODE, raising=False)
    monkeypatch.setattr(jupyter, "check_lesson", lambda mode: Check("lesson", "ok", mode))


@pytest.mark.usefixtures("quick")
def test_an_old_driver_fails_and_the_lessons_replay(pretend_driver, capsys):
    pretend_driver(version=12080)
    assert main(["doctor"]) == 1
    printed = capsys.readouterr().out
    assert "FAILED  driver " in printed
    assert "-> Install driver 580 or newer" in printed
    assert "forward-compatibility" in printed
    assert "replay recorded runs, because the NVIDIA driver supports only CUDA 12.8." in printed


@pytest.mark.usefixtures("quick")
def test_a_card_older_than_turing_is_not_tried_and_the_lessons_replay(pretend_driver, capsys):
    pretend_driver(card="Tesla P100", capability=(6, 0))
    assert main(["doctor"]) == 0
    printed = capsys.readouterr().out
    assert "numba-kernel" not in printed
    assert "replay recorded runs, because the Tesla P100 (compute capability 6.0) is" in printed


@pytest.mark.usefixtures("quick", "no_driver")
def test_no_gpu_is_a_fault_only_where_live_runs_are_demanded(monkeypatch, capsys):
    assert main(["doctor"]) == 0
    assert "No check failed. The lessons will replay" in capsys.readouterr().out
    monkeypatch.setenv(mode.MODE, "live")
    assert main(["doctor"]) == 1
    assert "will fail, because SYNC_WIDGETS_MODE is set to live, but" in capsys.readouterr().out
    monkeypatch.setenv(mode.MODE, "replya")
    assert main(["doctor", "--json"]) == 1
    assert "'replya'" in json.loads(capsys.readouterr().out)["reason"]


@pytest.mark.usefixtures("quick")
def test_a_failed_kernel_is_not_called_live(monkeypatch, capsys):
    monkeypatch.setattr(availability, "require_driver", lambda: "13.0")
    monkeypatch.setattr(mode, "why_not_live", lambda: None)
    monkeypatch.setattr(gpu, "check_probes", lambda: [Check("cupy-kernel", "failed", "\x1b[2J")])
    assert main(["doctor"]) == 1
    printed = capsys.readouterr().out
    assert "will fail, because they will use the GPU, where cupy-kernel failed" in printed
    assert r"\x1b[2J" in printed


@pytest.mark.slow
@probes_any_gpu
def test_the_whole_check_runs_a_lesson(tmp_path):
    status, document, checks = examined(tmp_path, **REPLAY)
    assert (status, document["format"], document["lessons"]) == (0, "sync-widgets-doctor", "replay")
    assert checks["lesson"]["status"] == checks["widgets"]["status"] == "ok"


WITHOUT_THE_PACKAGE = (
    "import sys, runpy; sys.modules['sync_widgets'] = None; "
    "runpy.run_module('ipykernel_launcher', run_name='__main__')"
)


@pytest.mark.slow
@probes_any_gpu
@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ([sys.executable, "-c", WITHOUT_THE_PACKAGE], "ModuleNotFoundError"),
        ([sys.executable, "-c", "pass"], "Jupyter's kernel python3 did not start"),
        (["./a-deleted-python"], "Jupyter's kernel python3 did not start"),
    ],
)
def test_a_kernel_of_another_python(tmp_path, command, cause):
    kernel = tmp_path / "kernels" / "python3"
    kernel.mkdir(parents=True)
    spec = {"argv": [*command, "-f", "{connection_file}"], "language": "python"}
    (kernel / "kernel.json").write_text(json.dumps(spec | {"display_name": "Other"}))
    done = doctor(tmp_path, JUPYTER_PATH=str(tmp_path), **REPLAY)
    assert done.returncode == 1
    assert f"stops with: {cause}" in done.stdout
    assert "Traceback" not in done.stderr
    assert "ipykernel install" in done.stdout


def test_missing_and_disabled_extensions(tmp_path, monkeypatch):
    (tmp_path / "labconfig").mkdir()
    disabled = {"disabledExtensions": {"anywidget": True}}
    (tmp_path / "labconfig" / "page_config.json").write_text(json.dumps(disabled))
    monkeypatch.setenv("JUPYTER_CONFIG_PATH", str(tmp_path))
    assert jupyter.check_extensions().remedy.endswith("labextension enable anywidget")
    monkeypatch.setattr(jupyter, "jupyter_path", lambda _: [str(tmp_path)])
    assert pip_calls(jupyter.check_extensions())[0][-2:] == ["anywidget", "jupyterlab_widgets"]


def test_a_missing_jupyterlab(monkeypatch):
    monkeypatch.setitem(sys.modules, "jupyterlab_server.config", None)
    (check,) = jupyter.check_widgets()
    assert pip_calls(check) == [["install", "--upgrade", "jupyterlab"]]


def is_listening(server):
    """A server announces itself before it opens its port."""
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", server["port"])) == 0


@contextlib.contextmanager
def lab_server(folder, *options):
    command = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1"]
    server = subprocess.Popen([*command, *options], cwd=folder, stderr=subprocess.DEVNULL)
    try:
        while not any(map(is_listening, list_running_servers())):
            assert server.poll() is None
            time.sleep(0.2)
        yield
    finally:
        server.terminate()
        server.wait()


@pytest.mark.slow
def test_a_real_server_with_and_without_the_widgets(tmp_path, monkeypatch):
    monkeypatch.setenv("JUPYTER_RUNTIME_DIR", str(tmp_path))
    with lab_server(tmp_path, "--ServerApp.base_url=/user/ada/"):
        assert [check.status for check in jupyter.check_servers()] == ["ok"]
    with lab_server(tmp_path, f"--LabApp.labextensions_path={tmp_path}"):
        (check,) = jupyter.check_servers()
    assert check.status == "failed"
    assert "pip install anywidget jupyterlab_widgets" in check.remedy
