"""`sync-widgets links` writes one repository's links, however its URL was pasted."""

import re
import shutil
import subprocess

import pytest

from sync_widgets.cli.main import main
from sync_widgets.course import locations, notebooks
from tests.helpers.support import ROOT

LESSONS = [locations.lessons()[number] for number in (0, 6)]
URL = "https://github.com/a-lab/cuda.course"


@pytest.fixture
def clone(tmp_path, monkeypatch):
    (tmp_path / "notebooks").mkdir()
    for lesson in LESSONS:
        shutil.copy(lesson, tmp_path / "notebooks")
    for folder in ("diagrams", "reference", "solutions"):
        shutil.copytree(locations.LESSONS / folder, tmp_path / "notebooks" / folder)
    shutil.copy(ROOT / "README.md", tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    return tmp_path


def files_of(clone):
    return {path: path.read_bytes() for path in (clone / "README.md", *clone.glob("*/*.ipynb"))}


def links_in(clone):
    text = (clone / "README.md").read_text("utf-8")
    return re.findall(r"\((https://(?:colab|mybinder).*?)\)", text)


def urls_in_lessons(clone):
    cells = (cell for path in clone.glob("colab/*") for cell in notebooks.read(path).cells)
    return [url for cell in cells for url in re.findall('repository = "(.*)"', cell.source)]


@pytest.mark.parametrize(
    ("url", "branch"),
    [
        (URL, "main"),
        (f"{URL}.git", "main"),
        (f" <{URL}/>\r\n", "main"),
        (f"{URL}?tab=readme-ov-file#lessons", "main"),
        ("git@github.com:a-lab/cuda.course.git", "main"),
        ("ssh://git@github.com:22/a-lab/cuda.course.git", "main"),
        ("www.GitHub.com/a-lab/cuda.course", "main"),
        ("https://me:token@github.com/a-lab/cuda.course.git/", "main"),
        (f"{URL}/tree/spring", "spring"),
        (f"git+{URL}.git@v1.0", "v1.0"),
        (f"{URL}/tree/term/2/", "term/2"),
        (f"{URL}/tree/term%2F2/notebooks", "term/2"),
        (f"{URL}/blob/spring/notebooks/00_start_here.ipynb", "spring"),
    ],
)
def test_the_links_and_the_lessons_get_the_repository(clone, url, branch):
    assert main(["links", url]) == 0
    in_a_link = branch.replace("/", "%2F")
    colab = f"https://colab.research.google.com/github/a-lab/cuda.course/blob/{in_a_link}"
    assert links_in(clone) == [
        f"https://mybinder.org/v2/gh/a-lab/cuda.course/{in_a_link}"
        "?urlpath=lab/tree/my-lessons/00_start_here.ipynb",
        f"{colab}/colab/00_start_here.ipynb",
        f"{colab}/colab/06_errors_arrive_late.ipynb",
    ]
    assert urls_in_lessons(clone) == [f"{URL}@{branch}"] * 2


def test_a_second_run_changes_nothing_and_a_fork_leaves_no_trace(clone, capsys, monkeypatch):
    main(["links", URL])
    first = files_of(clone)
    monkeypatch.chdir("notebooks")
    main(["links", URL])
    assert "already" in capsys.readouterr().out.splitlines()[1]
    main(["links", "https://github.com/fork/other"])
    assert not any(b"a-lab" in content for content in files_of(clone).values())
    main(["links", URL])
    assert files_of(clone) == first


def test_colabs_copy_gives_no_result_away_and_the_lesson_stays_as_it_was(clone):
    main(["links", URL])
    name = LESSONS[0].name
    assert (clone / "notebooks" / name).read_bytes() == LESSONS[0].read_bytes()
    own, copied = (notebooks.read(clone / each / name).cells for each in ("notebooks", "colab"))
    assert not any(cell.get("outputs") for cell in copied)
    pairs = zip(own, copied, strict=True)
    changed = [new for old, new in pairs if old.source != new.source and old.cell_type == "code"]
    assert [cell.metadata.tags for cell in changed] == [["colab"]]


FILES = "https://github.com/a-lab/cuda.course/blob/main"


@pytest.mark.parametrize(
    ("target", "absolute"),
    [
        (
            "diagrams/two_buffers.svg",
            "https://raw.githubusercontent.com/a-lab/cuda.course/main"
            "/notebooks/diagrams/two_buffers.svg",
        ),
        (
            "./06_errors_arrive_late.ipynb",
            "https://colab.research.google.com/github/a-lab/cuda.course/blob/main"
            "/colab/06_errors_arrive_late.ipynb",
        ),
        ("reference/glossary.md#stream", f"{FILES}/notebooks/reference/glossary.md#stream"),
        ("../README.md", f"{FILES}/README.md"),
        *((same, same) for same in ("https://example.org/a.svg", "#Key-points", "x", "...")),
    ],
)
def test_colab_can_follow_a_copys_links(clone, target, absolute):
    path = clone / "notebooks" / LESSONS[0].name
    notebook = notebooks.read(path)
    notebook.cells[0].source = f"[See]({target})"
    notebooks.write(path, notebook)
    main(["links", URL])
    assert notebooks.read(clone / "colab" / path.name).cells[0].source == f"[See]({absolute})"


def test_a_file_in_the_place_of_the_folder_is_kept(clone, capsys):
    (clone / "colab").write_text("mine")
    before = files_of(clone)
    assert main(["links", URL]) == 1
    assert "not a folder" in capsys.readouterr().err
    assert files_of(clone) == before


def test_a_readme_saved_on_windows_keeps_its_bytes(clone):
    head, tail = "\ufeff# Größe\r\n<!-- links -->\r\n".encode(), b"<!-- /links -->\r\nEnd"
    (clone / "README.md").write_bytes(head + tail)
    main(["links", URL])
    written = (clone / "README.md").read_bytes()
    assert written.startswith(head + b"With")
    assert written.endswith(tail)
    assert written.count(b"\n") == written.count(b"\r\n")


def test_the_branch_is_the_remotes_default_or_else_the_clones(clone):
    subprocess.run(["git", "init", "--quiet", "--initial-branch=draft"], check=True)
    main(["links", URL])
    assert urls_in_lessons(clone)[0] == f"{URL}@draft"
    remote = "refs/remotes/origin"
    subprocess.run(["git", "symbolic-ref", f"{remote}/HEAD", f"{remote}/trunk"], check=True)
    main(["links", URL])
    assert urls_in_lessons(clone)[0] == f"{URL}@trunk"


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("https://me:token@gitlab.com/a/b", "only repositories on github.com, and this is on gitl"),
        ("git@github.example.org:a/b.git", "this is on github.example.org"),
        ("https://github.com/a-lab", "no repository"),
        (f"{URL}/issues/3", "no repository"),
        ("https://github.com/a-lab/..", "no repository"),
        (f"{URL}/tree/a;b", "The branch 'a;b'"),
        ("../course", "no repository's URL"),
        ("", "no repository's URL"),
    ],
)
def test_what_colab_cannot_open_is_refused_with_the_cause(clone, capsys, url, cause):
    before = files_of(clone)
    assert main(["links", url]) == 1
    said = capsys.readouterr().err
    assert cause in said
    assert "token" not in said
    assert files_of(clone) == before


@pytest.mark.parametrize(
    ("name", "old", "cause"),
    [
        ("README.md", b"<!-- /links -->", "no place for the links"),
        (f"notebooks/{LESSONS[1].name}", b"repository = ", "would not run on Colab"),
    ],
)
def test_one_file_with_no_place_for_it_leaves_all_as_they_were(clone, capsys, name, old, cause):
    (clone / name).write_bytes((clone / name).read_bytes().replace(old, b""))
    before = files_of(clone)
    assert main(["links", URL]) == 1
    assert cause in capsys.readouterr().err
    assert files_of(clone) == before


def test_outside_a_clone_it_says_where_to_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["links", URL]) == 1
    assert "in a clone" in capsys.readouterr().err
