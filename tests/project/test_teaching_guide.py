"""The instructor's guide agrees with the lessons, and its sample lesson works."""

import itertools
import re

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from sync_widgets.cli.main import main
from sync_widgets.course import locations, notebooks
from tests.helpers.support import ROOT

GUIDE = (ROOT / "docs" / "teaching.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("plan", "minutes"), [("90 minutes", 90), ("Three hours", 180), ("A full day", 480)]
)
def test_a_plan_adds_up(plan, minutes):
    table = GUIDE.partition(f"### {plan}")[2].partition("###")[0]
    rows = [tuple(map(int, row)) for row in re.findall(r"\| (\d+):(\d+) \| (\d+) \|", table)]
    starts, lengths = [60 * h + m for h, m, _ in rows], [row[2] for row in rows]
    assert starts == list(itertools.accumulate(lengths[:-1], initial=starts[0]))
    assert sum(lengths) == minutes


def test_each_lesson_has_misconceptions_and_the_sections_that_they_name():
    table = GUIDE.partition("## The usual misconceptions")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| (\d) \|.*\|(.*)\|$", table, re.MULTILINE)
    lessons = [str(notebooks.read(path).cells) for path in locations.lessons()]
    assert {int(number) for number, _ in rows} == set(range(len(lessons)))
    for number, text in rows:
        for section in re.findall(r"\*(.+?)\*", text):
            assert f"## {section}" in lessons[int(number)].replace("\\'", "'")


@pytest.fixture
def path(tmp_path):
    cells = map(new_code_cell, re.findall(r"```python\n(.*?)```", GUIDE, re.DOTALL))
    nbformat.write(new_notebook(cells=list(cells)), tmp_path / "my_lesson.ipynb")
    return tmp_path / "my_lesson.ipynb"


def test_the_sample_lesson_runs_as_far_as_its_missing_recording(path, capsys):
    assert main(["record", "--outputs-only", str(path)]) == 1
    assert "NoRecordingError" in capsys.readouterr().err


@pytest.mark.gpu
def test_the_sample_lesson_records_and_replays_its_race(path):
    assert main(["record", str(path)]) == 0
    shown = str(notebooks.read(path).cells[-1].outputs)
    assert "Replayed from a run on" in shown
    assert "1. race" in shown
