"""The files that make up the lessons, as a learner gets them."""

import re
from pathlib import Path

import nbformat

from sync_widgets.common.errors import SyncWidgetsError
from sync_widgets.common.formatting import printable
from sync_widgets.course import locations, notebooks

_TOPIC = re.compile(r"^from exercises import (\w+)", re.MULTILINE)
_SUFFIXES = (".py", ".md", ".svg")
_LINK = r"\[[^\]]*\]\(solutions/[^)]*\)"
_OFFERS_OF_A_SOLUTION = (
    re.compile(rf", or \w+ {_LINK}"),  # the end of a sentence
    re.compile(rf"(?:^|(?<=\.) )[^.\n]*{_LINK}\.", re.MULTILINE),  # a whole one
    re.compile(r"<details><summary>A fix</summary>.*?</details>", re.DOTALL),  # a puzzle's
)


def everything() -> list[Path]:
    """The notebooks, and their exercises, solutions, pictures, diagrams, pages and slide style."""
    beside = (path for path in locations.LESSONS.glob("[!.]*/*") if path.suffix in _SUFFIXES)
    return [*locations.lessons(), *sorted(beside), *locations.LESSONS.glob("*.css")]


def belonging_to(lesson: Path) -> list[Path]:
    """The notebook, and the modules named after the exercises that it imports."""
    topics = _TOPIC.findall("\n".join(cell.source for cell in notebooks.read(lesson).cells))
    modules = (path for path in everything() if path.suffix == ".py")
    return [lesson, *(path for path in modules if path.stem.partition("_")[0] in topics)]


def shared_modules() -> list[Path]:
    return [path for path in everything() if path.name in ("__init__.py", "common.py")]


def is_solution(original: Path) -> bool:
    return original.parent.name == "solutions"


def fresh(original: Path, solutions: bool = True) -> bytes:
    """A notebook comes without its outputs, which would give the answers away."""
    if original.suffix != ".ipynb":
        return original.read_bytes()
    notebook = notebooks.read(original)
    notebook.metadata.pop("widgets", None)
    for cell in list(notebook.cells):
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
        elif not solutions:
            cell.source = _without_solutions(cell.source)
            if not cell.source:
                notebook.cells.remove(cell)
    return f"{nbformat.writes(notebook)}\n".encode()


def _without_solutions(markdown: str) -> str:
    for offer in _OFFERS_OF_A_SOLUTION:
        markdown = offer.sub("", markdown)
    return markdown.strip()


def lesson_called(name: str) -> Path:
    """By its number, such as 3 or 03, or by its file's name."""
    for lesson in locations.lessons():
        number = lesson.stem.partition("_")[0]
        if Path(name).name in (number, str(int(number)), lesson.stem, lesson.name):
            return lesson
    listed = "".join(f"\n  {lesson.name}" for lesson in locations.lessons())
    raise SyncWidgetsError(
        f"There is no lesson '{printable(name)}'. Give the number or the name of one of:{listed}"
    )
