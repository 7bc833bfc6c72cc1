"""The lessons' first cell, with stand-ins for Colab, pip and the driver."""

import ctypes
import importlib.metadata
import os
import re
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest

from sync_widgets.common.errors import CaptureUnavailableError
from sync_widgets.course import colab, locations, mode, notebooks

# From pip-freeze.gpu.txt in googlecolab/backend-info.
OCTOBER_2026 = {
    "cuda-bindings": "13.0.3",
    "cuda-pathfinder": "1.8.4",
    "numba-cuda": "0.28.2",
    "cupy-cuda13x": "14.0.1",
}
FEBRUARY_2026 = {"cuda-bindings": "12.9.4", "cuda-pathfinder": "1.3.5", "numba-cuda": "0.22.2"}


def first_code_cell(lesson):
    return next(cell for cell in notebooks.read(lesson).cells if cell.cell_type == "code")


def run_first_cell(repository="https://github.com/a/b@main"):
    """Returns what it asked IPython to run."""
    source = first_code_cell(locations.lessons()[0]).source
    shell = mock.Mock()
    filled_in = re.sub('repository = ".*"', f"repository = {repository!r}", source)
    exec(filled_in, {"get_ipython": lambda: shell})
    return [call.args for call in shell.run_line_magic.call_args_list]


@pytest.fixture
def output(monkeypatch, tmp_path):
    """Colab's module of that name, in an empty folder on a runtime with no GPU."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "google.colab", mock.Mock())
    monkeypatch.setitem(sys.modules, "google.colab.output", mock.Mock())
    monkeypatch.delenv(mode.MODE, raising=False)
    no_driver = CaptureUnavailableError("the driver is too old", "")
    monkeypatch.setattr(colab, "require_driver", mock.Mock(side_effect=no_driver))
    return sys.modules["google.colab.output"]


@pytest.fixture
def gpu(output, monkeypatch, tmp_path):
    def version(name):
        if name not in runtime.packages:
            raise importlib.metadata.PackageNotFoundError(name)
        return runtime.packages[name]

    def pip(command, **_):
        target = Path(command[command.index("--target") + 1])
        target.mkdir(parents=True)
        (target / "libcupti.so.13").touch()
        return subprocess.CompletedProcess(command, 0)

    runtime = mock.Mock(packages=OCTOBER_2026, pip=mock.Mock(side_effect=pip))
    monkeypatch.setattr(colab, "require_driver", lambda: "13.0")
    monkeypatch.setattr(mode, "why_not_live", lambda: None)
    monkeypatch.setattr(importlib.metadata, "version", version)
    monkeypatch.setattr(subprocess, "run", runtime.pip)
    monkeypatch.setattr(ctypes, "CDLL", runtime.load)
    monkeypatch.setattr(Path, "home", lambda: tmp_path / "home")
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setenv("PYTHONPATH", "colabs")
    monkeypatch.setenv("LD_PRELOAD", "")
    return runtime


def test_every_lesson_starts_with_the_same_cell_tagged_and_left_out_of_the_slides():
    cells = list(map(first_code_cell, locations.lessons()))
    assert len({cell.source for cell in cells}) == 1
    assert all("colab" in cell.metadata.tags for cell in cells)
    assert {cell.metadata.slideshow.slide_type for cell in cells} == {"skip"}


def test_anywhere_else_it_does_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert run_first_cell("") == []
    assert list(tmp_path.iterdir()) == []
    assert capsys.readouterr() == ("", "")


def test_with_no_url_it_says_what_to_fill_in(output):
    with pytest.raises(AssertionError, match="Set `repository`"):
        run_first_cell("")


def test_it_installs_only_the_package_and_only_once(output, monkeypatch):
    monkeypatch.setattr(colab, "set_up", mock.Mock())
    assert run_first_cell() == []
    monkeypatch.delitem(sys.modules, "sync_widgets")
    installed = "install --quiet --no-deps git+https://github.com/a/b@main"
    assert run_first_cell() == [("pip", installed)]
    assert colab.set_up.call_count == 2


def test_it_fetches_the_lessons_files_keeps_edits_and_says_why_it_is_not_live(output, capsys):
    run_first_cell()
    Path("exercises/start.py").write_text("mine")
    run_first_cell()
    assert Path("exercises/start.py").read_text() == "mine"
    assert {"exercises", "pictures", "diagrams", "solutions"} <= {p.name for p in Path().iterdir()}
    output.enable_custom_widget_manager.assert_called()
    assert "the virtual GPU, because the driver is too old." in capsys.readouterr().out


def test_a_gpu_runtime_gets_cupti_once_and_outside_colabs_packages(gpu, tmp_path, capsys):
    run_first_cell()
    run_first_cell()
    assert capsys.readouterr().out.count("live runs on this GPU") == 2
    folder = tmp_path / "home/.cache/sync-widgets/colab"
    assert [call.args[0][5:] for call in gpu.pip.call_args_list] == [
        ["--no-deps", "--target", str(folder / "library"), "nvidia-cuda-cupti==13.4.*"],
        ["--no-deps", "--target", str(folder / "bindings"), "cupti-python==13.4.*", "pyelftools"],
    ]
    assert sys.path[-1] == str(folder / "bindings")
    assert os.environ["PYTHONPATH"].split(os.pathsep) == ["colabs", str(folder / "bindings")]
    assert os.environ["LD_PRELOAD"] == str(folder / "library/libcupti.so.13")


def test_an_older_runtime_is_left_alone(gpu, capsys):
    gpu.packages = FEBRUARY_2026
    run_first_cell()
    assert "need cuda-bindings>=13.0.2, and this runtime has 12.9.4" in capsys.readouterr().out
    gpu.pip.assert_not_called()


def test_a_failed_download_gives_its_cause(gpu, capsys):
    gpu.pip.side_effect = [subprocess.CompletedProcess([], 1, "", "Retrying\nERROR: No network\n")]
    run_first_cell()
    assert "because pip could not fetch CUPTI (No network)" in capsys.readouterr().out


def test_our_bindings_never_meet_colabs_older_library(gpu, capsys):
    gpu.load.side_effect = lambda name: mock.Mock(_handle=name)
    before = list(sys.path)
    run_first_cell()
    assert "older CUPTI was loaded before this cell ran" in capsys.readouterr().out
    assert sys.path == before
