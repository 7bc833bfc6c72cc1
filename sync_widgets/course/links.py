"""Writes a repository's Colab and Binder links into its README, and the copies that Colab opens."""

import re
import shutil
import subprocess
from pathlib import Path

from sync_widgets.common.atomic_write import cannot_write, write_together
from sync_widgets.common.errors import SyncWidgetsError
from sync_widgets.course import colab_copies, working_copy
from sync_widgets.course.repository import Repository

_START, _END = "<!-- links -->", "<!-- /links -->"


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
    folder = clone / colab_copies.FOLDER
    contents |= {folder / each.name: colab_copies.of(each, lessons, repository) for each in lessons}
    changed = {
        path: content
        for path, content in contents.items()
        if not path.is_file() or content != path.read_bytes()
    }
    if folder.is_file():
        raise cannot_write(folder, "it is not a folder")
    folder.mkdir(exist_ok=True)
    write_together(changed)
    return list(changed)


def _lessons_of(clone: Path) -> list[Path]:
    return sorted((clone / "notebooks").glob("[0-9]*.ipynb"))


def _paragraph(lessons: list[Path], repository: Repository) -> list[str]:
    binder = repository.on_binder(f"{working_copy.DEFAULT_NAME}/{lessons[0].name}")
    numbers = (int(re.split(r"\D", lesson.name)[0]) for lesson in lessons)
    on_colab = (colab_copies.link_to(lesson, repository) for lesson in lessons)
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
