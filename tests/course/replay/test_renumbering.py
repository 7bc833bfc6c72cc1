"""Findings name the cell that holds a line now, unless they are shown below that very cell."""

import shutil

import pytest
from nbformat.v4 import new_code_cell, new_notebook

from sync_widgets.course import locations, notebooks
from sync_widgets.course.replay.renumbering import with_present_cells

KERNEL = """\
import numpy as np
from numba import cuda
import sync_widgets as sw
sw.simulate()

@cuda.jit
def add_one(x):
    x[cuda.grid(1)] += 1

def launch(x):
    add_one[1, 4, cuda.stream()](x)
"""
RACE = """\
x = cuda.to_device(np.zeros(4))
with sw.capture() as trace:
    launch(x)
    add_one[1, 4, cuda.stream()](x)
"""


def shown_by(folder, *cells, mode="replay"):
    path = folder / "cells.ipynb"
    notebooks.write(path, new_notebook(cells=list(map(new_code_cell, cells))))
    return [
        "".join(out.get("text") or out.data.get("text/plain", "") for out in cell.outputs)
        for cell in notebooks.execute(path, mode).cells
    ]


@pytest.mark.slow
def test_only_a_line_of_another_cell_is_named_with_its_cell(tmp_path):
    drawn = "print(timeline._view['panels'][0]['findings'][0]['opening'])"
    here = f"{RACE}timeline = sw.Timeline(trace)\n{drawn}\ntimeline"
    cells = (KERNEL, here, f"display(timeline)\n{drawn}")
    _, below, later = shown_by(tmp_path, *cells, mode="simulate")
    assert below.count("(line 11 of Cell In[1])") == later.count("(line 11 of Cell In[1])") == 2
    assert below.count("(line 4)") == later.count("(line 4 of Cell In[2])") == 2
    assert "In[2]" not in below


@pytest.mark.slow
def test_a_recording_names_the_cells_of_this_run(tmp_path):
    shutil.copytree(locations.LESSONS, tmp_path, dirs_exist_ok=True)
    lesson = notebooks.read(locations.LESSONS / "07_barriers.ipynb")
    code = [cell.source for cell in lesson.cells if cell.cell_type == "code"]
    kernel = next(n for n, source in enumerate(code) if "def shared_no_barrier" in source)
    shown = "\n".join(shown_by(tmp_path, *["pass"] * 20, *code))
    cited = {int(part.partition("]")[0]) for part in shown.split("Cell In[")[1:]}
    assert kernel + 21 in cited
    assert min(cited) > 20


def test_printed_places_are_renamed_by_their_text_or_their_kernel(tmp_path):
    files = {"a.py": "# new\ndef sweep():\n    pass\n", "b.py": "check()\n", "c.py": "\ncheck()\n"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    printed = "at __main__::sweep[abi:v1] in Cell In[3], line 2\n  Cell In[4], line 2: check()\n"
    unknown = "  Cell In[5], line 1: gone()"
    assert with_present_cells(printed + unknown, [str(tmp_path / name) for name in files]) == (
        printed.replace("Cell In[3]", str(tmp_path / "a.py")).replace(
            "Cell In[4]", str(tmp_path / "c.py")
        )
        + unknown
    )


def test_lines_move_with_new_comments_even_where_their_code_repeats(tmp_path):
    recorded = ["a()", "sync()", "b()  # old", "sync()", "sync()"]
    (file := tmp_path / "a.py").write_text("# new\na()\nsync()\n\n# new\nb( )\nsync()\nsync()\n")
    sources = [{"file": "Cell In[2]", "line": n, "text": t} for n, t in enumerate(recorded, 1)]
    frame = {"source": sources[2], "first_line": 3, "last_line": 4}
    printed = "  Cell In[2], line 4: sync()\n"
    moved, frame, printed = with_present_cells([sources, frame, printed], [str(file)])
    assert [source["line"] for source in moved] == [2, 3, 6, 7, 8]
    assert (frame["first_line"], frame["last_line"]) == (6, 7)
    assert printed == f"  {file}, line 7: sync()\n"
