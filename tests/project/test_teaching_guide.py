"""The instructor's guide agrees with the lessons, and its sample lesson works."""

import functools
import itertools
import re
import shutil
import sys

import pytest

from sync_widgets.cli.main import main
from sync_widgets.course import locations, notebooks
from tests.helpers.sample_lesson import (
    RECORDINGS,
    exercise_cells,
    in_the_guide,
    opening_cells,
    write_lesson,
)
from tests.helpers.support import ROOT, succeed

GUIDE = (ROOT / "docs" / "teaching.md").read_text("utf-8")
SOLUTION = """
def add_both(x, y):
    add.forall(x.size, stream=cuda.stream())(x, 1)
    add.forall(y.size, stream=cuda.stream())(y, 2)
    return x, y


two_arrays.check(add_both)
"""


@pytest.mark.parametrize(
    ("plan", "minutes"), [("90 minutes", 90), ("Three hours", 180), ("A full day", 480)]
)
def test_a_plan_adds_up(plan, minutes):
    table = GUIDE.partition(f"### {plan}")[2].partition("###")[0]
    rows = [tuple(map(int, row)) for row in re.findall(r"\| (\d+):(\d+) \| (\d+) \|", table)]
    starts, lengths = [60 * h + m for h, m, _ in rows], [row[2] for row in rows]
    assert starts == list(itertools.accumulate(lengths[:-1], initial=starts[0]))
    assert sum(lengths) == minutes


def rows_under(heading):
    """The cells of each row that starts with a lesson's number, by that number."""
    table = GUIDE.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| (\d+) \|(.*)\|$", table, re.MULTILINE)
    return [(int(number), [cell.strip() for cell in rest.split("|")]) for number, rest in rows]


@functools.cache
def prose_of(number):
    cells = notebooks.read(locations.lessons()[number]).cells
    return "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")


@pytest.mark.parametrize("heading", ["The lessons' parts", "The usual misconceptions"])
def test_a_table_has_each_lesson_and_names_only_its_sections(heading):
    rows = rows_under(heading)
    assert {number for number, _ in rows} == set(range(len(locations.lessons())))
    for number, cells in rows:
        sections = re.findall(r"^#+ (.*)", prose_of(number), re.MULTILINE)
        assert set(re.findall(r"\*(.+?)\*", cells[-1])) <= set(sections)


def test_the_puzzles_are_where_the_guide_says():
    for number, (_, _, puzzles, _) in rows_under("The lessons' parts"):
        assert re.findall(r"\d+", puzzles) == re.findall(r"### Puzzle (\d+)", prose_of(number))


def test_a_plan_gives_a_whole_lesson_the_time_of_its_main_path():
    needed = {number: int(cells[0]) for number, cells in rows_under("The lessons' parts")}
    slots = re.findall(r"^\| \d+:\d+ \| (\d+) \| (\d+)\. ", GUIDE, re.MULTILINE)
    assert slots
    assert [number for minutes, number in slots if int(minutes) < needed[int(number)]] == []


def test_the_readme_gives_each_lessons_minutes_and_counts_the_exercises():
    readme = (ROOT / "README.md").read_text("utf-8")
    lessons = [prose_of(number) for number in range(len(locations.lessons()))]
    stated = [re.search(r"About (\d+) minutes", prose)[1] for prose in lessons]
    assert re.findall(r"\.ipynb\) \|.*\| (\d+) \|$", readme, re.MULTILINE) == stated
    assert f"{sum(prose.count('### Exercise') for prose in lessons)} [exercises]" in readme


def text_of(cell):
    return "".join(out.get("text") or out.data.get("text/plain", "") for out in cell.outputs)


def assert_asks_its_question(cell):
    assert "Is the result sure to be 2? (Yes / No)" in text_of(cell)
    assert "✓ No" in cell.outputs[0].data["text/html"]


def assert_passes_only_once_solved(as_given, solved):
    assert "return both: not yet" in text_of(as_given)
    assert re.findall(r"✗ (.*?)\.", text_of(as_given)) == ["The overlap cannot happen"]
    assert "A stream runs its work in order." in str(as_given.outputs)
    assert "return both: passed" in text_of(solved)


def assert_shows_its_race(cell):
    assert "Replayed from a run on" in text_of(cell)
    assert "1. race" in text_of(cell)
    assert any("image/png" in out.get("data", ()) for out in cell.outputs)


def test_the_sample_lesson_holds_all_of_the_guides_code():
    assert in_the_guide("python") == re.findall(r"```python\n(.*?)```", GUIDE, re.DOTALL)
    assert "End with an [exercise](exercises.md#writing-an-exercise)" in GUIDE


def test_unrecorded_the_sample_lesson_stops_at_its_experiment_and_says_what_to_do(tmp_path, capsys):
    path = write_lesson(tmp_path, opening_cells())
    assert main(["record", "--outputs-only", str(path)]) == 1
    message = capsys.readouterr().err
    assert "NoRecordingError: two_streams() is to be replayed, but it has no recording." in message
    assert re.search(r"sync-widgets record.*leave out `@sw.experiment`.*sw.simulate", message)


def test_the_sample_lesson_asks_its_question_and_grades_its_exercise(tmp_path):
    kernel, question, _ = opening_cells()
    exercise, starter = exercise_cells()
    path = write_lesson(tmp_path, [kernel, question, exercise, starter, SOLUTION])
    _, _, asked, _, as_given, solved = notebooks.execute(path, "replay").cells
    assert_asks_its_question(asked)
    assert_passes_only_once_solved(as_given, solved)


def test_the_sample_lesson_replays_from_its_first_cell_to_its_last(tmp_path):
    """After an edit to its kernel or experiment: python -m tests.gpu.record_sample_lesson"""
    path = write_lesson(tmp_path, [*opening_cells(), *exercise_cells(), SOLUTION])
    shutil.copytree(RECORDINGS, tmp_path / "data" / path.stem)
    assert main(["record", "--outputs-only", str(path)]) == 0
    _, _, asked, experiment, _, as_given, solved = notebooks.read(path).cells
    assert_asks_its_question(asked)
    assert_shows_its_race(experiment)
    assert_passes_only_once_solved(as_given, solved)


@pytest.mark.slow
def test_the_shared_sample_lesson_gives_nothing_away_and_still_replays(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = write_lesson(tmp_path, opening_cells())
    shutil.copytree(RECORDINGS, tmp_path / "data" / path.stem)
    record, clear = (line.split() for line in in_the_guide("sh")[0].splitlines())
    spoilers = ["Both may read the 0.", "1. race", "image/png"]

    assert main([*record[1:], "--outputs-only"]) == 0
    assert [text for text in spoilers if text in path.read_text("utf-8")] == spoilers
    succeed(sys.executable, "-m", *clear, cwd=tmp_path)
    assert [text for text in spoilers if text in path.read_text("utf-8")] == []

    title, _, asked, experiment = notebooks.execute(path, "replay").cells
    assert title.source.startswith("# ")
    assert_asks_its_question(asked)
    assert_shows_its_race(experiment)


@pytest.mark.gpu
def test_the_sample_lesson_records_and_replays_its_race(tmp_path):
    path = write_lesson(tmp_path, opening_cells())
    assert main(["record", str(path)]) == 0
    assert_shows_its_race(notebooks.read(path).cells[-1])
