"""Every labelled answer gets its verdict, and the same one with a GPU and without."""

import pytest
from answers import Answer, jacobi, manual, streams

from sync_widgets.course import locations
from sync_widgets.course.mode import MODE

ANSWERS = {
    name: value
    for module in (jacobi, manual, streams)
    for name, value in vars(module).items()
    if isinstance(value, Answer)
}
each_answer = pytest.mark.parametrize("answer", ANSWERS.values(), ids=list(ANSWERS))


def verdict(answer):
    result = answer.exercise.check(answer.function)
    assert result.faults == answer.faults, f"{result}\n{result.trace}"
    assert result.passed == (answer.faults == ())
    assert result.trace.notes == ()
    if "race" not in answer.faults:
        assert "possible-race" not in repr(result.trace)
    return result.trace.provenance.origin


@each_answer
def test_on_the_simulator(answer, monkeypatch):
    monkeypatch.setenv(MODE, "replay")
    assert verdict(answer) == "simulated"


@pytest.mark.gpu
@each_answer
def test_on_the_gpu(answer, monkeypatch):
    monkeypatch.setenv(MODE, "live")
    assert verdict(answer) == "live"


def test_every_exercise_in_a_lesson_has_all_its_kinds_of_answer():
    solutions = list((locations.LESSONS / "solutions").glob("*.py"))
    assert len(solutions) == len(jacobi.lesson.starters) == 2
    for exercise in jacobi.lesson.starters:
        labels = {name: a.faults for name, a in ANSWERS.items() if a.exercise is exercise}
        kinds = ("starter", "solution", "lucky_race", "syncs_everywhere", "does_nothing")
        assert {name.partition("_")[2] for name in labels} >= set(kinds)
        assert list(labels.values()).count(()) >= 2
