"""Every lesson replays, compiles, and is committed as its recordings draw it."""

import ast
import os
import re

import nbformat
import pytest

from sync_widgets.course import locations, notebooks
from tests.helpers.course_replay import shares_the_replay
from tests.helpers.support import run_script

each_lesson = pytest.mark.parametrize("lesson", locations.lessons(), ids=lambda path: path.stem)


def texts_of(notebook):
    """Of a check, only what it faults: its inputs, and how a race turns out, vary."""
    texts = []
    for cell in notebook.cells:
        shown = [out.get("text") or out.data["text/plain"] for out in cell.get("outputs", ())]
        is_check = cell.cell_type == "code" and ".check(" in cell.source
        if is_check:
            faults = (
                re.sub(r" in [\d,]+ of .*| is \S+, and should .*", "", line)
                for line in re.findall("✗.*", shown[0])
            )
            shown = [shown[0].splitlines()[0], *faults]
        texts += shown
    return texts


@shares_the_replay
@each_lesson
def test_a_replay_without_gpu_packages_gives_the_committed_outputs(lesson, replayed):
    replay = notebooks.read(replayed.notebooks / lesson.name)
    assert texts_of(replay) == texts_of(notebooks.read(lesson))


@each_lesson
def test_the_committed_notebook_is_small_and_holds_stills_but_no_widgets(lesson):
    text = lesson.read_text("utf-8")
    nbformat.validate(notebooks.read(lesson))
    assert lesson.stat().st_size < 500_000
    assert "vnd.jupyter.widget" not in text
    assert '"image/png"' in text
    assert '"stderr"' not in text


INTS, FLOATS, PLATE = "int32[::1]", "float32[::1]", "float32[:, ::1]"
KERNELS = {
    "00_start_here": {"square": "int64[::1]", "slow_square": "int64[::1], int64"},
    "01_launch_returns_at_once": {"work": f"{INTS}, int64"},
    "02_jacobi": dict.fromkeys(("sweep", "tuned_sweep"), f"{PLATE}, {PLATE}"),
    "03_stream_ordering": {
        "produce": f"{INTS}, int64",
        "consume": f"{INTS}, {INTS}, int64",
        "add": f"{INTS}, {INTS}",
    },
    "04_async_copies": {"slow_add": f"{FLOATS}, {FLOATS}, int64", "count_up": f"{FLOATS}, int64"},
    "05_host_threads": {"work": f"{INTS}, int64", "double": f"{INTS}, {INTS}"},
    "06_errors_arrive_late": {
        "store": f"{INTS}, int64, int64",
        "tiled_sweep": f"{FLOATS}, {FLOATS}, int64",
        "report_load": f"{FLOATS}, uint8[:, ::1], int64",
        "guarded_sweep": f"{PLATE}, {PLATE}",
    },
    "07_barriers": {
        **dict.fromkeys(("shared_no_barrier", "shared_block_sync"), f"{INTS}, {INTS}"),
        **dict.fromkeys(("no_barrier", "block_sync", "grid_sync"), f"{INTS}, {INTS}"),
        **dict.fromkeys(("only_write", "only_read", "centre"), f"{INTS}, {INTS}"),
        "shared_warp_sync": f"{INTS}, {INTS}",
        "warp_sum": INTS,
        "rotate": f"{INTS}, int64",
    },
    "08_kernels_that_launch_kernels": {
        "append": f"{INTS}, int64",
        "read": f"{INTS}, {INTS}",
        "add_up": f"{FLOATS}, {FLOATS}",
        "scale": f"{FLOATS}, float32",
    },
    "09_capstone": {
        **dict.fromkeys(("sweep", "largest_change"), f"{PLATE}, {PLATE}, {FLOATS}"),
        "step": f"{INTS}, {INTS}",
    },
    "10_streams_in_pytorch": {},
    "11_graphs_and_memory": {"slow_add": f"{INTS}, int64, {INTS}, int64", "add_one": FLOATS},
}


@pytest.mark.slow
@each_lesson
def test_the_kernels_compile_to_ptx_without_a_gpu(lesson, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(lesson.parent), prepend=os.pathsep)  # for `exercises`
    pytest.importorskip("numba_cuda", reason="the cu13 extra exists only for Linux")
    _colab, *cells = (c.source for c in notebooks.read(lesson).cells if c.cell_type == "code")
    jitted = [
        ast.unparse(node)
        for source in cells
        for node in ast.parse(source).body
        if "cuda.jit" in ast.unparse(getattr(node, "decorator_list", []))
        or ast.unparse(node).startswith("THREADS =")
    ]
    kernels = KERNELS[lesson.stem]
    assert set(re.findall(r"@cuda.jit(?!\(device).*\ndef (\w+)", "\n".join(jitted))) == set(kernels)
    lines = [
        cells[0].replace("sw.simulate()", ""),
        "from types import SimpleNamespace",
        "from numba import cuda",
        # A device function asks the current card what to compile for, whatever `cc` says.
        "card = SimpleNamespace(compute_capability=(9, 0))",
        "cuda.dispatcher.get_current_device = lambda: card",
        *jitted,
        *(
            f"ptx, _ = cuda.compile_ptx({name}.py_func, 'void({types})', cc=(9, 0))\n"
            "print('PTX', '.entry' in ptx, '.global' in ptx, '.f64' in ptx)"
            for name, types in kernels.items()
        ),
    ]
    printed = run_script(tmp_path, "\n".join(lines))
    assert re.findall("PTX (.*)", printed) == ["True True False"] * len(kernels)
