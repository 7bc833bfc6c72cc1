"""A submission's cells are put back as the handout had them, without losing the student's own."""

import copy

import nbformat
import pytest
from nbformat.v4 import new_code_cell

from tests.course.homework import answers

restore = pytest.importorskip("sync_widgets.course.homework.restore_cells").restore

HANDOUT = nbformat.read(answers.FOLDER / "ordering.ipynb", 4).cells


def without(*ids):
    return [copy.deepcopy(cell) for cell in HANDOUT if cell.id not in ids]


def code_ids(cells):
    return [cell.id for cell in cells if cell.cell_type == "code"]


@pytest.mark.parametrize(
    "deleted",
    [["setup"], ["slots-test"], ["fork-test", "frames-kernels"], ["setup", "fork-kernels"]],
)
def test_deleted_cells_return_to_their_places(deleted):
    cells = without(*deleted)
    restore(cells, HANDOUT)
    assert code_ids(cells) == code_ids(HANDOUT)


def test_an_answer_in_the_students_own_cell_comes_between_its_kernels_and_its_test():
    cells = without("fork-kernels", "fork-test")
    (place,) = (place for place, cell in enumerate(cells) if cell.id == "fork-answer")
    cells[place] = new_code_cell("def sharpen(): ...", id="mine")
    restore(cells, HANDOUT)
    assert code_ids(cells)[:4] == ["setup", "fork-kernels", "mine", "fork-test"]


def test_a_test_cell_loses_the_tag_that_would_skip_it():
    cells = without()
    cells[-1].metadata.tags = ["skip-execution"]
    cells[-1].metadata.nbgrader.points = 100
    restore(cells, HANDOUT)
    assert cells == HANDOUT


def test_copies_and_other_homeworks_cells_become_ordinary_cells():
    foreign = {"nbgrader": {"grade_id": "other", "grade": True, "schema_version": 1}}
    cells = [new_code_cell(metadata=foreign), copy.deepcopy(HANDOUT[-1]), *without()]
    restore(cells, HANDOUT)
    assert [cell.metadata for cell in cells[:2]] == [{}, {}]
    assert cells[2:] == HANDOUT
