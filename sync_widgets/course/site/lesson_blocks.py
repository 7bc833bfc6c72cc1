"""Converts an executed notebook into the blocks that export/templates/lesson.html shows."""

import ast
import base64
import collections
import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from markupsafe import Markup
from nbformat import NotebookNode

from sync_widgets.common.formatting import without_colours
from sync_widgets.course.site.prose import Prose, highlighted
from sync_widgets.course.site.saved_widgets import SAVED_WIDGET
from sync_widgets.course.site.site_text import is_on_the_site

_HEADING = re.compile(r"(<h[1-6] .*?</h[1-6]>)", re.DOTALL)
_ONLY_A_QUESTION = re.compile(r"\s*(\w+ = )?([\w.]+\(\.\.\.\)\s*)?[\w.]*")
_MAGIC = re.compile(r"^[%!].*", re.MULTILINE)
_OUTPUTS = ("widget", "html", "image", "text")


class Block(NamedTuple):
    kind: str  # heading, prose, code, question, one of _OUTPUTS, or with blocks: exercise, result
    content: Any
    label: str = ""  # a cell's number, a question's id, or the ids that a result waits for
    is_answer: bool = False  # its cell has the tag `answer`


def lesson_blocks(notebook: NotebookNode, prose: Prose) -> list[Block]:
    cells = filter(is_on_the_site, notebook.cells)
    blocks = (block for cell in cells for block in _blocks_of(cell, prose))
    return _with_results_folded(_with_question_ids(blocks))


def _with_results_folded(blocks: Iterable[Block]) -> list[Block]:
    """A result runs from the first output after a question to a heading, question or exercise.

    Questions in a row share their result. A cell tagged `answer` starts one more for them.
    """
    page: list[Block] = []
    place, asked, is_in_a_row, awaits_result = page, list[str](), False, False
    for block in blocks:
        starts_result = block.is_answer or (awaits_result and block.kind in _OUTPUTS)
        if block.kind == "question":
            asked = [*asked, block.label] if is_in_a_row else [block.label]
            place, is_in_a_row, awaits_result = page, True, True
        elif block.kind in ("heading", "exercise"):
            place, is_in_a_row = page, False
            awaits_result &= block.kind == "heading"
        elif starts_result and asked and place is page:
            place, is_in_a_row, awaits_result = [], False, False
            page.append(Block("result", place, " ".join(asked)))
        place.append(block)
    return page


def _with_question_ids(blocks: Iterable[Block]) -> Iterator[Block]:
    """A guess is stored under this id, so it changes with the question and not with its place."""
    seen = collections.Counter[str]()
    for block in blocks:
        if block.kind != "question":
            yield block
            continue
        view = block.content["scenes"][0]["state"]["_view"]
        asked = [view["question"], [option for option, _ in view["options"]], view["shown"]]
        digest = hashlib.sha256(json.dumps(asked).encode()).hexdigest()[:12]
        seen[digest] += 1
        yield block._replace(label=f"question-{digest}-{seen[digest]}")


def _blocks_of(cell: NotebookNode, prose: Prose) -> Iterator[Block]:
    is_answer = "answer" in cell.metadata.get("tags", ())
    if cell.cell_type == "markdown":
        parts = _HEADING.split(prose.html(cell.source, cell.get("attachments")))
        for number, part in enumerate(parts):
            if part.strip():
                yield Block("heading" if number % 2 else "prose", Markup(part), "", is_answer)
    if cell.cell_type != "code" or not cell.source.strip():
        return
    outputs = [_output(each, prose)._replace(is_answer=is_answer) for each in cell.outputs]
    source = _without_answers(cell.source)
    code = Block("code", highlighted(source), str(cell.execution_count or ""))
    if any(each.kind == "html" and 'class="sw-check"' in each.content for each in outputs):
        yield Block("exercise", [code, *outputs])
    elif any(each.kind == "question" for each in outputs) and _ONLY_A_QUESTION.fullmatch(source):
        yield from outputs
    else:
        yield from (code, *outputs)


def _without_answers(source: str) -> str:
    """Leaves out the arguments of each `Predict(...)`, and keeps the other lines' numbers."""
    try:
        nodes = ast.walk(ast.parse(_MAGIC.sub("pass", source)))
    except SyntaxError:  # not Python, as under %%bash
        return source
    shown = source
    for call in (node for node in nodes if isinstance(node, ast.Call)):
        name = ast.unparse(call.func)
        if name.rpartition(".")[2] == "Predict" and (whole := ast.get_source_segment(source, call)):
            shown = shown.replace(whole, f"{name}(...)" + "\n" * whole.count("\n"))
    return shown.rstrip()


def _output(output: NotebookNode, prose: Prose) -> Block:
    match output.get("data"):
        case {**data} if SAVED_WIDGET in data:
            saved = output.data[SAVED_WIDGET]
            return Block("question" if saved["kind"] == "question" else "widget", saved)
        case {"text/html": html}:
            return Block("html", Markup(html))
        case {"text/markdown": markdown}:
            return Block("html", prose.html(markdown))
        case {"image/svg+xml": svg}:
            return Block("image", f"image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}")
        case {"image/png": png}:
            return Block("image", f"image/png;base64,{png.strip()}")
        case {"image/jpeg": jpeg}:
            return Block("image", f"image/jpeg;base64,{jpeg.strip()}")
        case {"text/plain": text}:
            return Block("text", text)
    if output.output_type == "error":  # in a cell tagged `raises-exception`
        return Block("text", f"{output.ename}: {output.evalue}")
    return Block("text", without_colours(output.get("text", "")).rstrip("\n"))
