"""Writes a repository's Colab and Binder links into its README, and its URL into its lessons."""

import re
import shutil
import subprocess
from pathlib import Path

import nbformat

from sync_widgets.common.atomic_write import write_together
from sync_widgets.common.errors import SyncWidgetsError
from sync_widgets.course import notebooks, working_copy
from sync_widgets.course.repository import Repository

_START, _END = "<!-- links -->", "<!-- /links -->"
_URL_IN_A_CELL = re.compile(r"""^( *repository = )(["']).*?\2""", re.MULTILINE)


def clone_around(folder: Path) -> Path:
    for each in (folder, *folder.parents):
        if (each / "README.md").is_file() and _lessons_of(each):
            return each
    raise SyncWidgetsError(
        "Run this in a clone of the course: a folder with README.md, and lessons in notebooks/."
    )


def default_branch(clone: Path) -> str:
    """The remote's, or before the first push the one that is checked out."""
    for reference in ("refs/remotes/origin/HEAD", "HEAD") if shutil.which("git") else ():
        command = ["git", "symbolic-ref", "--quiet", "--short", reference]
        asked = subprocess.run(command, cwd=clone, capture_output=True, encoding="utf-8")
        if not asked.returncode:
            return asked.stdout.strip().removeprefix("origin/")
    return "main"


def write_links(clone: Path, repository: Repository) -> list[Path]:
    """Changes all the files or none. Returns those that changed."""
    lessons, readme = _lessons_of(clone), clone / "README.md"
    contents = {readme: _with_links(readme, _paragraph(lessons, repository))}
    contents |= {lesson: _with_url(lesson, repository) for lesson in lessons}
    changed = {path: content for path, content in contents.items() if content != path.read_bytes()}
    write_together(changed)
    return list(changed)


def _lessons_of(clone: Path) -> list[Path]:
    return sorted((clone / "notebooks").glob("[0-9]*.ipynb"))


def _paragraph(lessons: list[Path], repository: Repository) -> list[str]:
    binder = repository.on_binder(f"{working_copy.DEFAULT_NAME}/{lessons[0].name}")
    numbers = (int(re.split(r"\D", lesson.name)[0]) for lesson in lessons)
    on_colab = (repository.on_colab(f"notebooks/{lesson.name}") for lesson in lessons)
    links = ",\n".join(f"[{number}]({url})" for number, url in zip(numbers, on_colab, strict=True))
    opening = (
        f"With nothing to install, open [the course on Binder]({binder}), or a lesson on Colab:"
    )
    return [opening, *f"{links}.".splitlines()]


def _with_links(readme: Path, lines: list[str]) -> bytes:
    text = readme.read_bytes()
    before, _, rest = text.partition(_START.encode())
    _, has_end, after = rest.partition(_END.encode())
    if not has_end:
        raise SyncWidgetsError(
            f"{readme} has no place for the links. Add the line {_START}, and below it {_END}."
        )
    line_end = "\r\n" if b"\r\n" in text else "\n"
    return before + line_end.join([_START, *lines, _END]).encode() + after


def _with_url(lesson: Path, repository: Repository) -> bytes:
    notebook = notebooks.read(lesson)
    tagged = (cell for cell in notebook.cells if "colab" in cell.metadata.get("tags", ()))
    cell = next((cell for cell in tagged if _URL_IN_A_CELL.search(cell.source)), None)
    if cell is None:
        raise SyncWidgetsError(
            f"{lesson} would not run on Colab. Copy into it another lesson's first code cell, "
            "with its tag `colab`."
        )
    source = _URL_IN_A_CELL.sub(rf'\1"{repository.for_pip}"', cell.source, count=1)
    if source == cell.source:
        return lesson.read_bytes()
    cell.source = source
    return f"{nbformat.writes(notebook)}\n".encode()
