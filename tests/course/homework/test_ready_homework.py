"""The marks that the ready homework's own test cells give, without nbgrader."""

import runpy
import sys
import warnings

import pytest

from sync_widgets.course.exercises import feedback
from sync_widgets.sources.virtual.install import virtual_gpu
from tests.course.homework import answers


@pytest.fixture(scope="module")
def shown():
    return []


@pytest.fixture(scope="module")
def mark(tmp_path_factory, shown):
    def load(name, source, names):
        file = tmp_path_factory.mktemp("cells") / f"{name}.py"
        file.write_text(source, "utf-8")
        return runpy.run_path(str(file), names)

    def mark(exercise, answer):
        test = answers.CELLS[f"{exercise}-test"]
        return load("answer", f"{answer}\nmark = {test}", given)["mark"]

    with pytest.MonkeyPatch.context() as patch, virtual_gpu(), warnings.catch_warnings():
        patch.syspath_prepend(answers.FOLDER)
        patch.setattr(sys, "dont_write_bytecode", True)
        patch.setattr("sync_widgets.simulate", lambda: None)  # it would outlast these tests
        patch.setattr(feedback, "show", lambda title, marks, hints: shown.append(marks))
        names = ["setup", *(f"{name}-kernels" for name in answers.EXERCISES)]
        given = load("given", "\n".join(answers.CELLS[name] for name in names), {})
        yield mark
        del sys.modules["checks"]


def reasons(marks):
    return " ".join(heading.reason for heading in marks.headings)


@pytest.mark.parametrize("exercise", answers.EXERCISES)
@pytest.mark.parametrize(
    ("kind", "points"), [("RIGHT", 10), ("OVER_SYNCHRONISED", 5), ("RACY", 3), ("CONSTANT", 0)]
)
def test_the_usual_answers(mark, shown, exercise, kind, points):
    assert mark(exercise, getattr(answers, kind)[exercise]) == points
    assert "surplus" not in reasons(shown[-1])


@pytest.mark.parametrize("name", answers.EXPLAINED)
def test_the_reason_names_the_slip(mark, shown, name):
    points, reason, answer = answers.EXPLAINED[name]
    assert mark(name.split()[0], answer) == points
    assert reason in reasons(shown[-1])


@pytest.mark.parametrize("name", answers.OTHERS)
def test_other_answers(mark, shown, name):
    exercise, (points, body) = name.split()[0].rstrip(","), answers.OTHERS[name]
    assert mark(exercise, answers.written(exercise, body)) == points
    assert points < 10 or "surplus" not in reasons(shown[-1])


@pytest.mark.parametrize("name", answers.EDITS)
def test_edited_solutions(mark, name):
    exercise, (points, *edits) = name.split()[0], answers.EDITS[name]
    assert mark(exercise, answers.edited(exercise, *edits)) == points
