"""The lesson that docs/teaching.md has an instructor write."""

import re

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from tests.helpers.support import ROOT

RECORDINGS = ROOT / "tests" / "data" / "sample_lesson"


def _code_under(page, heading, language="python"):
    text = (ROOT / "docs" / page).read_text("utf-8")
    section = text.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    return re.findall(rf"```{language}\n(.*?)```", section, re.DOTALL)


def in_the_guide(language):
    return _code_under("teaching.md", "Writing a lesson", language)


def opening_cells():
    kernel, _module, question, experiment = in_the_guide("python")
    return [kernel, question, experiment]


def exercise_cells():
    """The guide ends its lesson with a link to these."""
    return _code_under("exercises.md", "Writing an exercise")


def write_lesson(folder, cells):
    """The title, then these cells, and the module of questions beside them."""
    (folder / "my_questions.py").write_text(in_the_guide("python")[1], "utf-8")
    path, (title,) = folder / "my_lesson.ipynb", in_the_guide("markdown")
    nbformat.write(new_notebook(cells=[new_markdown_cell(title), *map(new_code_cell, cells)]), path)
    return path
