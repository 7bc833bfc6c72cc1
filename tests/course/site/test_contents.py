"""Which files of an instructor's folder get a page, and what the index says of each."""

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from sync_widgets import SyncWidgetsError
from sync_widgets.course.site.contents import contents_of
from tests.helpers.small_course import small_course

BADGE = "[![Open in Colab](https://example.org/badge.svg)](https://example.org/a.ipynb)"


def test_spare_copies_drafts_and_homework_are_left_out_with_a_word(tmp_path):
    strays = ["1_a.mine-1", "1_a-Copy2", "Untitled", "Untitled3"]
    for stem in ["10_b", "2_c", "1_a", "._1_a", *strays]:
        small_course(tmp_path, name=f"{stem}.ipynb")
    small_course(tmp_path, "", opening="", name="empty.ipynb")
    answer = new_code_cell("secret = 1", metadata={"nbgrader": {"solution": True}})
    nbformat.write(new_notebook(cells=[answer]), tmp_path / "week.ipynb")
    warnings = []
    entries = contents_of(tmp_path, warnings.append)
    assert [entry.name for entry in entries] == ["1_a.html", "2_c.html", "10_b.html"]
    left_out = {
        warning.partition(".ipynb")[0].rpartition(tmp_path.name)[2][1:] for warning in warnings
    }
    assert left_out == {*strays, "empty", "week"}


def test_no_two_pages_share_a_name(tmp_path):
    for name in ("Index.ipynb", "terms.ipynb", "ü #1.ipynb"):
        small_course(tmp_path, name=name)
    (tmp_path / "reference").mkdir()
    (tmp_path / "reference" / "terms.md").write_bytes("\ufeff# Terms\r\n".encode())
    entries = contents_of(tmp_path, pytest.fail)
    urls = ["Index-2.html", "terms.html", "%C3%BC%20%231.html", "terms-2.html"]
    assert [entry.url for entry in entries] == urls
    assert entries[-1].title == "Terms"


@pytest.mark.parametrize(
    ("stem", "opening", "expected"),
    [
        ("03_a", "# A\n\n**Why?**\n\nAbout 5 minutes.", ("3. A", "Why?", "5")),
        ("a", f"{BADGE}\n\n# A\r\n\r\n{BADGE}\n\n**Why\nso?**", ("A", "Why\nso?", "")),
        ("a", "# A\nAbout 5 minutes", ("A", "", "5")),
        ("a", "# A\n\n**Kernels** and **streams**\n\n## B\n\nAbout 5 minutes", ("A", "", "")),
        ("3 a", "# Lab 3: A", ("Lab 3: A", "", "")),
        ("2031_a", "# A", ("A", "", "")),
        ("04_my_lesson", "```python\n# a comment\n```", ("4. my lesson", "", "")),
    ],
)
def test_the_index_says_only_what_a_lesson_does(tmp_path, stem, opening, expected):
    small_course(tmp_path, opening=opening, name=f"{stem}.ipynb")
    (entry,) = contents_of(tmp_path, pytest.fail)
    assert (entry.title, entry.question, entry.minutes) == expected


@pytest.mark.parametrize(("name", "message"), [("", "There is no lesson"), ("a", "not a folder")])
def test_a_wrong_folder_is_named(tmp_path, name, message):
    with pytest.raises(SyncWidgetsError, match=message):
        contents_of(tmp_path / name, pytest.fail)
