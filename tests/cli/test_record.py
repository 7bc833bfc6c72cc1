"""`sync-widgets record` shows its progress on a terminal, and outlasts a notebook that fails."""

import os
import subprocess
import sys

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from sync_widgets.cli.main import main


def notebook(path, *sources):
    cells = [new_markdown_cell("Words"), *map(new_code_cell, sources)]
    nbformat.write(new_notebook(cells=cells), path)
    return str(path)


@pytest.mark.slow
def test_a_terminal_gets_a_bar_that_counts_the_cells(tmp_path):
    termios = pytest.importorskip("termios")
    paths = notebook(tmp_path / "a.ipynb", "1", "", "2"), notebook(tmp_path / "b.ipynb", "3")
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (24, 100))
    command = [sys.executable, "-m", "sync_widgets", "record", "--outputs-only", *paths]
    subprocess.run(command, stderr=theirs, stdout=subprocess.DEVNULL, check=True)
    shown = os.read(ours, 1 << 16).decode()
    os.close(ours)
    os.close(theirs)
    assert all(text in shown for text in ("Replaying a.ipynb", "Replaying b.ipynb", "2/3", "3/3"))


@pytest.mark.slow
def test_one_failure_does_not_stop_the_rest_and_a_log_gets_no_bar(tmp_path, capsys):
    paths = notebook(tmp_path / "a.ipynb", "1 / 0"), notebook(tmp_path / "b.ipynb", "6 * 7")
    assert main(["record", "--outputs-only", *paths]) == 1
    printed = capsys.readouterr()
    assert printed.out == "a.ipynb: failed\nb.ipynb: outputs saved\n"
    assert printed.err.startswith("sync-widgets: ")
    assert "ZeroDivisionError" in printed.err
    assert nbformat.read(paths[1], 4).cells[1].outputs[0].data == {"text/plain": "42"}
