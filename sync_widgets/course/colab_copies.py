"""A lesson as Colab opens it: with no outputs, and with no other file beside it."""

import os
import re
from pathlib import Path
from urllib.parse import unquote

import nbformat

from sync_widgets.common.errors import SyncWidgetsError
from sync_widgets.course import lesson_files
from sync_widgets.course.repository import Repository

FOLDER = "colab"
_URL_IN_A_CELL = re.compile(r"""^( *repository = )(["']).*?\2""", re.MULTILINE)
_TARGET = re.compile(r"(?<=\]\()[^\s()#]+")
_PICTURES = (".svg", ".png", ".jpg", ".jpeg", ".gif")


def link_to(lesson: Path, repository: Repository) -> str:
    return repository.on_colab(f"{FOLDER}/{lesson.name}")


def of(lesson: Path, lessons: list[Path], repository: Repository) -> bytes:
    notebook = nbformat.reads(lesson_files.fresh(lesson).decode(), as_version=4)
    tagged = (cell for cell in notebook.cells if "colab" in cell.metadata.get("tags", ()))
    first = next((cell for cell in tagged if _URL_IN_A_CELL.search(cell.source)), None)
    if first is None:
        raise SyncWidgetsError(
            f"{lesson} would not run on Colab. Copy into it another lesson's first code cell, "
            "with its tag `colab`."
        )
    first.source = _URL_IN_A_CELL.sub(rf'\1"{repository.for_pip}"', first.source, count=1)
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = _TARGET.sub(
                lambda target: _absolute(target[0], lesson.parent, lessons, repository), cell.source
            )
    return f"{nbformat.writes(notebook)}\n".encode()


def _absolute(target: str, folder: Path, lessons: list[Path], repository: Repository) -> str:
    """What names no file of the clone stays: a URL, or the `x` of `kernel[1, 64](x)`."""
    file, clone = Path(os.path.normpath(folder / unquote(target))), folder.parent
    if file in lessons:
        return link_to(file, repository)
    if not (file.is_relative_to(clone) and os.path.isfile(file)):  # noqa: PTH113 (Path's own raises on a long name)
        return target
    url_of = repository.raw if file.suffix.lower() in _PICTURES else repository.on_github
    return url_of(file.relative_to(clone).as_posix())
