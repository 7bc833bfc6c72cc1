"""Finds the lessons and reference pages in a folder, with their titles and their pages' names."""

import itertools
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from nbformat import NotebookNode

from sync_widgets.common.errors import SyncWidgetsError
from sync_widgets.common.formatting import printable
from sync_widgets.course import notebooks
from sync_widgets.course.site.site_text import is_on_the_site, site_text

INDEX = "index.html"
# What `lab --restore` and Jupyter name the files that they leave about.
_STRAY = re.compile(r".*\.mine-\d+|.*-Copy\d+|Untitled\d*")
_FENCED_CODE = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)
_TITLE = re.compile(r"^# +(.*\S)", re.MULTILINE)
_QUESTION = re.compile(r"(?:\s|\[?!\[.*)*\*\*((?:(?!\*\*|\n\n)[\s\S])+)\*\* *$", re.MULTILINE)
_MINUTES = re.compile(r"^About (\d+) minutes", re.MULTILINE)
_NEXT_HEADING = re.compile(r"^#+ ", re.MULTILINE)


class Entry(NamedTuple):
    source: Path
    name: str  # all pages lie side by side, so a link is the same from everywhere
    text: str  # all its Markdown
    title: str
    has_title: bool  # if not, `title` comes from the file's name
    question: str
    minutes: str

    @property
    def is_lesson(self) -> bool:
        return self.source.suffix == ".ipynb"

    @property
    def url(self) -> str:
        return quote(self.name)


def contents_of(course: Path, warn: Callable[[str], object]) -> list[Entry]:
    if not course.is_dir():
        raise SyncWidgetsError(printable(f"{course} is not a folder. Name the lessons' folder."))
    entries: list[Entry] = []
    for source in (*_in_order(course, "*.ipynb"), *_in_order(course / "reference", "*.md")):
        if reason := _why_left_out(source):
            warn(f"Left out {source}, {reason}.")
        else:
            entries.append(_entry(source, _free_name(source, entries)))
    if not any(entry.is_lesson for entry in entries):
        raise SyncWidgetsError(printable(f"There is no lesson (*.ipynb) directly in {course}."))
    return entries


def read_text(source: Path) -> str:
    try:
        return source.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise SyncWidgetsError(printable(f"{source} is not UTF-8. Save it as that.")) from error


def _in_order(folder: Path, pattern: str) -> list[Path]:
    """Lesson 2 comes before lesson 10."""
    files = (path for path in folder.glob(f"[!.]{pattern}") if path.is_file())
    return sorted(files, key=lambda p: re.sub(r"\d+", lambda n: n[0].zfill(9), p.name.casefold()))


def _why_left_out(source: Path) -> str:
    if _STRAY.fullmatch(source.stem):
        return "which is named like a spare copy or a draft. Rename it to include it"
    if source.suffix != ".ipynb":
        return ""
    cells = notebooks.read(source).cells
    if any(cell.metadata.get("nbgrader", {}).get("solution") for cell in cells):
        return "which is nbgrader homework"
    return "" if any(cell.source.strip() for cell in cells) else "which is empty"


def _free_name(source: Path, earlier: list[Entry]) -> str:
    """Some file systems take two names that differ only in case for one."""
    taken = {INDEX, *(entry.name.casefold() for entry in earlier)}
    stems = itertools.chain([source.stem], (f"{source.stem}-{n}" for n in itertools.count(2)))
    return next(f"{stem}.html" for stem in stems if f"{stem}.html".casefold() not in taken)


def _markdown_of(notebook: NotebookNode) -> Iterator[str]:
    return (c.source for c in notebook.cells if c.cell_type == "markdown" and is_on_the_site(c))


def _entry(source: Path, name: str) -> Entry:
    is_notebook = source.suffix == ".ipynb"
    parts = _markdown_of(notebooks.read(source)) if is_notebook else [read_text(source)]
    text = "\n\n".join(map(site_text, parts))
    heading = _TITLE.search(prose := _FENCED_CODE.sub("", text))
    title = heading[1] if heading else re.sub(r"^\d+[ _-]+", "", source.stem).replace("_", " ")
    number = re.match(r"\d{1,3}(?=[ _-])", source.name)
    if number and not re.search(rf"(?<!\d)0*{int(number[0])}[.:]", title):
        title = f"{int(number[0])}. {title}"
    opening = _NEXT_HEADING.split(prose[heading.end() :])[0] if heading else ""
    question, minutes = _QUESTION.match(opening), _MINUTES.search(opening)
    found = (each[1] if each else "" for each in (question, minutes))
    return Entry(source, name, text, title, bool(heading), *found)
