"""The lesson that docs/teaching.md has an instructor write."""

import re

import nbformat
from nbformat.v4 import new_code_cell, new_notebook

from tests.helpers.support import ROOT

RECORDINGS = ROOT / "tests" / "data" / "sample_lesson"


def _code_under(page, heading):
    text = (ROOT / "docs" / page).read_text("utf-8")
    section = text.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    return re.findall(r"```python\n(.*?)```", section, re.DOTALL)


def opening_cells():
    return _code_under("teaching.md", "Writing a lesson")


def exercise_cells():
    """The guide ends its lesson with a link to these."""
    return _code_under("exercises.md", "Writing an exercise")


def write_lesson(folder, cells):
    path = folder / "my_lesson.ipynb"
    nbformat.write(new_notebook(cells=list(map(new_code_cell, cells))), path)
    return path
