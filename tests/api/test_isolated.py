"""Code in a process of its own. The GPU's faults are in tests/course/claims/test_central.py."""

import ctypes
import os
import sys
import threading
import time
import warnings

import numpy as np
import psutil
import pytest
from nbformat.v4 import new_code_cell, new_notebook

import sync_widgets as sw
from sync_widgets.api.capture import on_captured
from sync_widgets.course import notebooks
from tests.helpers.platforms import posix_only
from tests.helpers.support import real_trace


def finish_a_capture(title):
    """As the end of a capture does, with a real log in place of a GPU."""

    for listener in on_captured:
        listener(real_trace("copies", title))


def test_the_result_and_the_printing_come_back(capsys):
    def double(values):
        print("größe")
        return 2 * values, os.getpid()

    outcome = sw.isolated(double, np.arange(3))
    assert (outcome.result[0].tolist(), outcome.error, outcome.trace) == ([0, 2, 4], None, None)
    assert outcome.result[1] != os.getpid()
    assert capsys.readouterr().out == "größe\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("ending", "error"),
    [
        (lambda: 1 / 0, "ZeroDivisionError: division by zero\n"),
        (lambda: sys.exit(3), "SystemExit: 3\n"),
        (lambda: ctypes.string_at(0), "The process ended early, with status -11."),
        (lambda: threading.Lock(), "The result cannot be sent back (cannot pickle"),
    ],
    ids=["exception", "exit", "crash", "unpicklable"],
)
def test_the_last_trace_survives_any_ending(ending, error):
    def program():
        finish_a_capture("first")
        finish_a_capture("last")
        return ending()

    outcome = sw.isolated(program)
    assert outcome.error.startswith(error)
    assert (outcome.result, outcome.trace.title) == (None, "last")


@pytest.mark.slow
@posix_only
def test_an_endless_function_is_stopped_along_with_the_tool_that_it_runs_under(tmp_path):
    def endless():
        (tmp_path / "pid").write_text(str(os.getpid()))
        time.sleep(600)

    outcome = sw.isolated(endless, under=["sh", "-c", '"$@"; true', "sh"], timeout=8)
    assert outcome.error == "The process was stopped after 8 s."
    pid = int((tmp_path / "pid").read_text())
    while psutil.pid_exists(pid) and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
        time.sleep(0.05)  # a survivor would hold the test until its time limit


def test_warnings_that_the_caller_ignores_stay_ignored(capsys):
    warnings.filterwarnings("ignore", "tiny on purpose")
    sw.isolated(lambda: [warnings.warn(text, stacklevel=1) for text in ("tiny on purpose", "new")])
    printed = capsys.readouterr().out
    assert ("Warning: tiny on purpose" in printed, "Warning: new" in printed) == (False, True)


def test_bad_arguments_name_their_cause():
    lock = threading.Lock()
    with pytest.raises(sw.SyncWidgetsError, match="Create that object inside the function"):
        sw.isolated(lambda: lock)
    with pytest.raises(sw.SyncWidgetsError, match="no-such-tool is not on the PATH"):
        sw.isolated(print, under=["no-such-tool"])
    with pytest.raises(TypeError, match="list of words"):
        sw.isolated(print, under="compute-sanitizer")
    with pytest.raises(TypeError, match="without calling it"):
        sw.isolated(None)


def test_lines_are_named_by_their_cells_and_kernels_keep_their_options(tmp_path):
    cells = [
        "import os\nfrom numba import cuda\nimport sync_widgets as sw\n"
        "@cuda.jit(lineinfo=True)\ndef kernel(x):\n    x[0] = 1",
        "def fail():\n"
        "    file = os.path.basename(kernel.py_func.__code__.co_filename)\n"
        "    print(kernel.targetoptions['lineinfo'], f'in {file}:6')\n"
        "    raise ValueError('<b>')",
        "print(sw.isolated(fail).error)",
    ]
    path = tmp_path / "mine.ipynb"
    notebooks.write(path, new_notebook(cells=list(map(new_code_cell, cells))))
    assert notebooks.execute(path, "replay").cells[-1].outputs[0].text.splitlines() == [
        "True in Cell In[1], line 6",
        "ValueError: <b>",
        "  Cell In[2], line 4: raise ValueError('<b>')",
    ]
