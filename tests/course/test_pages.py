"""The lessons have the parts that each promises, and every link in the course leads somewhere."""

import operator
import re

import pytest

from sync_widgets.course import locations, notebooks, working_copy
from tests.helpers.support import ROOT

REFERENCE = sorted(locations.LESSONS.glob("reference/*.md"))
each_lesson = pytest.mark.parametrize("lesson", locations.lessons(), ids=lambda path: path.stem)


def cells_of(lesson, kind):
    return [cell.source for cell in notebooks.read(lesson).cells if cell.cell_type == kind]


def prose_of(page):
    is_notebook = page.suffix == ".ipynb"
    return "\n\n".join(cells_of(page, "markdown")) if is_notebook else page.read_text("utf-8")


@pytest.mark.parametrize(
    "page", [*locations.lessons(), *REFERENCE, ROOT / "README.md"], ids=lambda path: path.stem
)
def test_links_lead_to_files_and_to_the_lessons_headings(page):
    without_code = re.sub(r"`[^`\n]*`", "", prose_of(page))
    links = re.findall(r"\]\((?!https:)([^)#]+)(?:#([^)]+))?\)", without_code)
    assert links
    for file, anchor in links:
        target = page.parent / file
        assert target.exists(), file
        if anchor and target.suffix == ".ipynb":
            headings = re.findall(r"^#+ (.*)", prose_of(target), re.M)
            assert anchor in [heading.replace(" ", "-") for heading in headings]


@each_lesson
def test_a_lesson_opens_with_its_question_asks_for_guesses_and_sums_up(lesson):
    prose = prose_of(lesson)
    opening = re.match(r"# .*\n\n\*\*.*\?\*\*\n\nAbout (\d+) minutes", prose)
    assert 15 <= int(opening[1]) <= 30
    assert f"({lesson.relative_to(ROOT).as_posix()})" in prose_of(ROOT / "README.md")
    assert "In CUDA C" in prose.partition("## Key points")[2]
    shown = [o.data["text/plain"] for o in outputs_of(lesson) if "data" in o]
    assert sum(text.startswith("Predict: ") for text in shown) >= 3


@each_lesson
def test_a_lesson_has_one_edit_to_try_with_its_outcome_folded_away(lesson):
    _, *sections = re.split(r"^### Change this and see$", prose_of(lesson), flags=re.M)
    assert len(sections) == 1
    section = re.split(r"^#+ ", sections[0], flags=re.M)[0]
    assert re.search(r"<details><summary>What you should see</summary>.+</details>", section, re.S)


def outputs_of(lesson):
    return [output for cell in notebooks.read(lesson).cells for output in cell.get("outputs", ())]


def test_the_recordings_are_small_and_all_belong_to_a_lesson():
    files = list(locations.RECORDINGS.rglob("*.json.gz"))
    assert {file.parent.name for file in files} - {"earlier_releases"} == {
        path.stem for path in locations.lessons()
    }
    assert sum(file.stat().st_size for file in files) < 4_000_000


@pytest.mark.parametrize(
    ("prefix", "package"),
    [
        ("cuda", "numba.cuda"),
        ("cp", "cupy"),
        ("cupyx", "cupyx"),
        pytest.param("torch", "torch", marks=pytest.mark.slow),
    ],
)
def test_the_calls_on_the_reference_pages_exist(prefix, package):
    module = pytest.importorskip(package, reason="the cu13 extra exists only for Linux")
    names = re.findall(rf"[` ]{prefix}\.([\w.]*\w)", "\n".join(map(prose_of, REFERENCE)))
    assert names
    for name in names:
        operator.attrgetter(name)(module)


def test_a_learners_copy_has_everything_that_the_lessons_import_or_link_to(tmp_path):
    working_copy.copy_lessons(tmp_path)
    copied = {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.*")}
    assert {"reference/glossary.md", "pictures/threads.py", "exercises/common.py"} <= copied
