"""Gives a submission the cells and the cell metadata that its handout had.

With nbgrader alone, a deleted or copied cell can cost a student every mark, and a test cell that
is tagged `skip-execution` earns all of its points. nbgrader's next step restores the cells' text.
"""

import copy
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode
from nbgrader.coursedir import CourseDirectory
from nbgrader.preprocessors import NbGraderPreprocessor, OverwriteCells
from nbgrader.utils import compute_checksum, is_grade, is_locked, is_solution

_MINOR_VERSION_WITH_IDS = 5


class RestoreCells(NbGraderPreprocessor):  # type: ignore[misc]  # nbgrader ships no types
    def preprocess(self, nb: NotebookNode, resources: Any) -> Any:
        course, names = CourseDirectory(parent=self), resources["nbgrader"]
        folder = course.format_path(course.release_directory, ".", names["assignment"])
        restore(nb.cells, nbformat.read(Path(folder, f"{names['notebook']}.ipynb"), 4).cells)
        # A restored cell's id may be taken, or be the only one in a notebook that Colab saved.
        nb.nbformat_minor = max(nb.nbformat_minor, _MINOR_VERSION_WITH_IDS)
        for number, cell in enumerate(nb.cells, 1):
            cell.id = f"cell-{number}"
        return nb, resources


class QuietOverwriteCells(OverwriteCells):  # type: ignore[misc]  # nbgrader ships no types
    """Does not warn of a cell that differs from the instructor's only by its hidden tests."""

    def preprocess_cell(self, cell: NotebookNode, resources: Any, cell_index: int) -> Any:
        handed_out = cell.metadata.get("nbgrader", {}).get("checksum")
        self._is_as_handed_out = bool(handed_out) and handed_out == compute_checksum(cell)
        return super().preprocess_cell(cell, resources, cell_index)

    def report_change(self, name: str, attr: str, old: Any, new: Any) -> None:
        if not (attr == "checksum" and self._is_as_handed_out):
            super().report_change(name, attr, old, new)


def restore(cells: list[NotebookNode], handout: list[NotebookNode]) -> None:
    originals = {_id_of(c): c for c in handout if is_solution(c) or is_locked(c)}
    kept = {_id_of(cell): cell for cell in cells if _id_of(cell) in originals}  # the last copy
    for cell in cells:
        cell.metadata.pop("nbgrader", None)
    for name, cell in kept.items():
        cell.metadata = copy.deepcopy(originals[name].metadata)
    names = list(originals)
    for position, name in enumerate(names):
        if name in kept or is_solution(originals[name]):
            continue
        # An answer may be in a cell of the student's own. So a test goes as late as it can, and
        # what the answer may use as early.
        places = {_id_of(cell): place for place, cell in enumerate(cells)}
        if is_grade(originals[name]):
            place = next((places[n] for n in names[position:] if n in places), len(cells))
        else:
            place = next((places[n] + 1 for n in names[position::-1] if n in places), 0)
        cells.insert(place, copy.deepcopy(originals[name]))


def _id_of(cell: NotebookNode) -> Any:
    return cell.metadata.get("nbgrader", {}).get("grade_id")
