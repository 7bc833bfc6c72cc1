"""Converts an executed notebook's cells for export/templates/lesson.html."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from markupsafe import Markup
from nbformat import NotebookNode

from sync_widgets.course.mode import MODE
from sync_widgets.course.site.prose import Prose, highlighted
from sync_widgets.course.site.saved_widgets import SAVED_WIDGET

# A reader has set no mode, so this would explain nothing.
_WHY_REPLAYED = f", because {MODE} is set to replay"
_BEFORE_A_HEADING = re.compile(r"(?=<h[1-6] )")


class Output(NamedTuple):
    kind: str  # widget, html, image or text
    content: Any


class Cell(NamedTuple):
    html: Markup
    outputs: tuple[Output, ...] = ()
    is_exercise: bool = False
    is_prose: bool = False
    question: str = ""  # the id that its question gets
    answers: str = ""  # the id of the question that its outputs answer
    explanation: Markup = Markup()  # hidden with the outputs until the reader has guessed


def lesson_cells(notebook: NotebookNode, prose: Prose) -> list[Cell]:
    """The prose after a question's result explains it, up to the next heading."""
    cells: list[Cell] = []
    for cell in _cells(notebook, prose):
        if cells and cells[-1].answers and cell.is_prose:
            explanation = _BEFORE_A_HEADING.split(cell.html, maxsplit=1)[0]
            cells[-1] = cells[-1]._replace(explanation=Markup(explanation))
            cell = cell._replace(html=cell.html[len(explanation) :])
        cells.append(cell)
    return cells


def _cells(notebook: NotebookNode, prose: Prose) -> Iterator[Cell]:
    open_question = ""
    for number, cell in enumerate(notebook.cells):
        if cell.cell_type == "markdown":
            yield Cell(prose.html(cell.source), is_prose=True)
        if cell.cell_type != "code" or not cell.source.strip():
            continue
        code, outputs = highlighted(cell.source), tuple(map(_output, cell.outputs))
        if any(kind == "widget" and shown["kind"] == "question" for kind, shown in outputs):
            open_question = f"question-{number}"
            only_names_it = re.fullmatch(r"[\w.]+", cell.source.strip())
            yield Cell(Markup() if only_names_it else code, outputs, question=open_question)
        elif outputs:
            is_exercise = any(
                kind == "html" and 'class="sw-check"' in html for kind, html in outputs
            )
            yield Cell(code, outputs, is_exercise, answers="" if is_exercise else open_question)
            open_question = ""
        else:
            yield Cell(code)


def _output(output: NotebookNode) -> Output:
    match output.get("data"):
        case {**data} if SAVED_WIDGET in data:
            return Output("widget", data[SAVED_WIDGET])
        case {"text/html": html}:
            return Output("html", Markup(html.replace(_WHY_REPLAYED, "")))
        case {"image/png": image}:
            return Output("image", image.strip())
        case {"text/plain": text}:
            return Output("text", text)
    return Output("text", output.get("text", "").rstrip("\n"))
