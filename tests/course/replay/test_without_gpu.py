"""When an experiment replays, and when it runs on the virtual GPU."""

import sys

import pytest

from sync_widgets.common.errors import NoRecordingError, SimulatorError
from sync_widgets.course import locations, notebooks
from sync_widgets.course.replay.without_gpu import RECORDINGS_ONLY
from sync_widgets.sources.virtual.install import virtual_gpu


@pytest.fixture
def lesson(monkeypatch, tmp_path):
    """Runs the cells of a lesson that hold these words, after an edit."""

    def run(number, *words, edit=("", "")):
        (path,) = (each for each in locations.lessons() if each.stem.startswith(number))
        cells = [cell.source for cell in notebooks.read(path).cells if cell.cell_type == "code"]
        wanted = [cell for cell in cells if any(word in cell for word in words)]
        imports = "import re, threading, time, numpy as np\nfrom numba import cuda, float32"
        source = "\n".join([imports, "import sync_widgets as sw", *wanted]).replace(*edit)
        file = tmp_path / f"lesson_{len(list(tmp_path.iterdir()))}.py"
        file.write_text(source, "utf-8")
        with virtual_gpu():
            exec(compile(source, file, "exec"), {"__name__": "__main__"})

    monkeypatch.setenv("SYNC_WIDGETS_MODE", "replay")
    monkeypatch.setitem(sys.modules, "IPython", None)  # so that notices go to stderr
    return run


NO_EVENT = ("03", "def delay", "def run(", "def no_event")
LONGER = ("(x, 20)", "(x, 300)")


def test_an_unedited_experiment_prefers_its_recording(lesson, capsys):
    lesson(*NO_EVENT)
    printed, notice = capsys.readouterr()
    assert printed == "no_event: x is 41, y is 1\n"
    assert notice.startswith("Replayed from a run on NVIDIA H100")


@pytest.mark.parametrize(("edit", "y"), [(LONGER, 1), (("64, second]", "64, first]"), 42)])
def test_an_edited_one_is_simulated_and_says_so_in_one_line(lesson, capsys, edit, y):
    lesson(*NO_EVENT, edit=edit)
    printed, notice = capsys.readouterr()
    assert printed == f"no_event: x is 41, y is {y}\n"
    (line,) = notice.splitlines()
    assert line.startswith("Simulated on the virtual GPU")


def test_stored_outputs_never_come_from_the_virtual_gpu(lesson, monkeypatch):
    monkeypatch.setenv(RECORDINGS_ONLY, "1")
    with pytest.raises(NoRecordingError, match="`no_event` changed") as caught:
        lesson(*NO_EVENT, edit=LONGER)
    assert "SYNC_WIDGETS_MODE" not in str(caught.value)
    assert "leave out `@sw.experiment`" in str(caught.value)


def test_only_someone_who_set_the_mode_is_told_of_it(lesson, monkeypatch, capsys):
    lesson(*NO_EVENT)
    assert capsys.readouterr().err.endswith("HBM3, because SYNC_WIDGETS_MODE is set to replay.\n")
    monkeypatch.setenv(RECORDINGS_ONLY, "1")
    lesson(*NO_EVENT)
    assert capsys.readouterr().err.endswith("HBM3.\n")


def test_no_stored_output_names_the_mode():
    named = [each.name for each in locations.lessons() if b"_MODE is set" in each.read_bytes()]
    assert named == []


def test_simulate_mode_ignores_a_recording(lesson, monkeypatch, capsys):
    monkeypatch.setenv("SYNC_WIDGETS_MODE", "simulate")
    lesson("03", "def delay", "def run(", "def lucky")
    printed, notice = capsys.readouterr()
    assert printed.startswith("lucky: x is 41, y is 42\n")
    assert notice.startswith("Simulated on the virtual GPU")


CUDA_C = ("05", "def run_in_threads", "WITH_A_GLOBAL")
CHILDREN = ("08", "COMMON = ", "def count_children")
STRAY_READS = ("06", "def attempt", "def tiled_sweep", "def sweep_both_ways")


@pytest.mark.parametrize("cells", [CUDA_C, CHILDREN, STRAY_READS])
def test_what_only_a_card_can_do_replays_in_simulate_mode(lesson, monkeypatch, capsys, cells):
    monkeypatch.setenv("SYNC_WIDGETS_MODE", "simulate")
    lesson(*cells)
    assert capsys.readouterr().err.endswith("because the virtual GPU cannot simulate this.\n")


def test_edited_it_says_why_not(lesson):
    with pytest.raises(NoRecordingError, match=r"cannot run it, because it needs libcudadevrt"):
        lesson(*CHILDREN, edit=("children(64)", "children(65)"))
    with pytest.raises(SimulatorError, match="needs a real GPU"):
        lesson(*CUDA_C, edit=("setting = value", "setting = -value"))
