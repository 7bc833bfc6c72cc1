"""Replays each lesson, and renders it and the reference pages as static HTML."""

import re
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from nbformat import NotebookNode
from tqdm import tqdm

from sync_widgets.common.errors import SyncWidgetsError
from sync_widgets.common.formatting import printable
from sync_widgets.course import notebooks
from sync_widgets.course.site import output_folder
from sync_widgets.course.site.lesson_cells import Cell, lesson_cells
from sync_widgets.course.site.prose import Prose, code_colours, page_name
from sync_widgets.export.pages import page

INDEX = "index.html"
_OPENING = re.compile(r"# (.+)(?:\n\n\*\*(.+)\*\*\n\nAbout (\d+) minutes)?")
_SET_UP = "from sync_widgets.course.site.saved_widgets import save_widgets; save_widgets()\n"


class Entry(NamedTuple):
    source: Path
    name: str
    title: str
    question: str
    minutes: int


def build_site(course: Path, folder: Path) -> int:
    """Returns the number of pages. None is written until all are ready."""
    lessons, references = sorted(course.glob("*.ipynb")), sorted(course.glob("reference/*.md"))
    entries = list(map(_entry, lessons + references))
    names = [INDEX, *(entry.name for entry in entries)]
    output_folder.check_writable(folder, names)  # a refusal should not wait for the lessons to run
    executed = _replay(course, lessons)
    pages = {INDEX: _index(entries, len(lessons), names)}
    for before, entry, after in zip([None, *entries], entries, [*entries[1:], None], strict=False):
        prose, notebook = Prose(entry.source, names), executed.get(entry.source)
        cells = (
            lesson_cells(notebook, prose) if notebook else [Cell(prose.html(_text(entry.source)))]
        )
        pages[entry.name] = page(
            "lesson.html",
            title=entry.title,
            has_widgets=bool(notebook),
            code_colours=code_colours(),
            cells=cells,
            before=before,
            after=after,
        )
    output_folder.write_pages(folder, pages)
    return len(pages)


def _text(source: Path) -> str:
    if source.suffix == ".md":
        return source.read_text("utf-8")
    return "\n\n".join(cell.source for cell in notebooks.read(source).cells)


def _entry(source: Path) -> Entry:
    if not (opening := _OPENING.match(_text(source))):
        raise SyncWidgetsError(printable(f"{source} must open with its title, as in `# Title`."))
    title, question, minutes = opening.groups("")
    if number := re.match(r"\d+", source.name):
        title = f"{int(number[0])}. {title}"
    return Entry(source, page_name(source), title, question, int(minutes or 0))


def _index(entries: list[Entry], lesson_count: int, names: list[str]) -> bytes:
    lessons = [(e, Prose(e.source, names).html(e.question)) for e in entries[:lesson_count]]
    return page(
        "index.html",
        title="CUDA synchronisation, on real timelines",
        has_widgets=False,
        code_colours="",
        lessons=lessons,
        references=entries[lesson_count:],
    )


def _replay(course: Path, lessons: list[Path]) -> dict[Path, NotebookNode]:
    total = sum(notebooks.cells_to_run(notebooks.read(lesson)) for lesson in lessons)
    executed = {}
    # disable=None draws the bar only on a terminal.
    bar = tqdm(total=total, unit="cell", disable=None, leave=False)
    with tempfile.TemporaryDirectory() as scratch, bar:
        # The originals may be read-only, and a copy must not inherit that.
        for file in (*course.glob("*.ipynb"), *course.glob("[!.]*/*.py")):
            copy = scratch / file.relative_to(course)
            copy.parent.mkdir(exist_ok=True)
            shutil.copyfile(file, copy)
        for lesson in lessons:
            bar.set_description(printable(f"Replaying {lesson.name}"))
            executed[lesson] = _with_saved_widgets(Path(scratch, lesson.name), bar.update)
    return executed


def _with_saved_widgets(copy: Path, on_cell: Callable[[], object]) -> NotebookNode:
    """Prepends the set-up to the first code cell: a new cell would renumber the others."""
    notebook = notebooks.read(copy)
    for cell in _first_code(notebook):
        cell.source = _SET_UP + cell.source
    notebooks.write(copy, notebook)
    executed = notebooks.execute(copy, "replay", on_cell=on_cell)
    for cell in _first_code(executed):
        cell.source = cell.source.removeprefix(_SET_UP)
    return executed


def _first_code(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if cell.cell_type == "code"][:1]
