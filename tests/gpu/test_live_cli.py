"""`sync-widgets run` on a real card."""

import os
import subprocess
import sys
import textwrap

import pytest

import sync_widgets as sw
from tests.helpers.support import ROOT, ops_of

pytestmark = pytest.mark.gpu

KERNELS = """\
import numpy as np
from numba import cuda

@cuda.jit
def fill(out, offset):
    out[cuda.grid(1) + offset] = 1

x = cuda.device_array(8192, np.float32)
"""


def run(folder, source, *options):
    """The finished process, and the trace that it left."""
    (folder / "script.py").write_text(KERNELS + textwrap.dedent(source), "utf-8")
    paths = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    done = subprocess.run(
        [sys.executable, "-m", "sync_widgets", "run", "script.py", *options],
        capture_output=True,
        text=True,
        cwd=folder,
        env=os.environ | {"PYTHONPATH": paths},
        timeout=120,
    )
    assert (folder / "run.json.gz").exists(), done.stderr
    return done, sw.load(folder / "run.json.gz")


def test_a_race_is_reported_on_the_scripts_lines_after_it_changed_directory(tmp_path):
    source = """
        import os
        os.mkdir("elsewhere")
        os.chdir("elsewhere")
        first, second = cuda.stream(), cuda.stream()
        fill[128, 64, first](x, 0)
        fill[128, 64, second](x, 0)
        print(int(x.copy_to_host().sum()))
    """
    done, _ = run(tmp_path, source, "--fail-on", "race,possible-race")
    assert (done.returncode, done.stdout) == (3, "8192\n"), done.stderr
    assert "script.py:15  fill[128, 64, second](x, 0)" in done.stderr


def test_the_host_is_watched_in_a_thread_that_outlives_the_script(tmp_path):
    source = """
        import threading

        def late():
            threading.main_thread().join()
            stream, result = cuda.stream(), cuda.pinned_array(8192, np.float32)
            fill[128, 64, stream](x, 0)
            x.copy_to_host(result, stream=stream)
            stream.synchronize()
            print(int(result.sum()))

        fill[128, 64](x, 0)
        threading.Thread(target=late, name="late").start()
    """
    done, trace = run(tmp_path, source, "--fail-on", "race,possible-race")
    assert (done.returncode, done.stdout) == (0, "8192\n"), done.stderr
    assert [op.thread.name for op in ops_of(trace, "kernel")][1:] == ["late"]
    assert ops_of(trace, "host-access")


def test_a_gpu_fault_still_leaves_a_trace_and_a_report(tmp_path):
    done, trace = run(tmp_path, "fill[128, 64](x, 1 << 40)\ncuda.synchronize()")
    assert done.returncode == 1, done.stderr
    assert "Saved run.json.gz" in done.stderr
    assert "late-error" in [finding.kind for finding in trace.findings()]


def test_ctrl_c_still_leaves_a_trace(tmp_path):
    source = "import signal\nfill[128, 64](x, 0)\nsignal.raise_signal(signal.SIGINT)"
    done, trace = run(tmp_path, source)
    assert done.returncode == 130, done.stderr
    assert "sync_widgets/cli" not in done.stderr
    assert [op.name for op in ops_of(trace, "kernel")] == ["fill"]


def test_a_script_cannot_open_a_capture_of_its_own(tmp_path):
    done, _ = run(tmp_path, "import sync_widgets as sw\nwith sw.capture():\n    pass")
    assert done.returncode == 1
    assert "A capture is already running" in done.stderr
