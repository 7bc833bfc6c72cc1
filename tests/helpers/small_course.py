"""A course of one lesson, which builds in seconds."""

import json

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from tests.helpers.support import ROOT

OPENING = "# A lesson\n\n**Does it build?**\n\nAbout 5 minutes."
IMPORTS = f"import sys\nsys.path.append({json.dumps(str(ROOT))})\n"


def small_course(folder, *code, opening=OPENING, name="00_small.ipynb"):
    folder.mkdir(exist_ok=True)
    cells = [new_markdown_cell(opening), *map(new_code_cell, code)]
    nbformat.write(new_notebook(cells=cells), folder / name)
    return folder
