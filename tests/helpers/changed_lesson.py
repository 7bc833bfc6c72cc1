"""Makes the edit that a lesson's "Change this and see" asks for, and runs it as a learner would."""

import ast

from nbformat.v4 import new_code_cell, new_notebook

from sync_widgets.course import locations, notebooks
from sync_widgets.course.replay.without_gpu import RECORDINGS_ONLY
from tests.helpers.support import ROOT

_AS_FOR_A_LEARNER = f"""import os, sys
sys.path[:0] = {[str(ROOT), str(locations.LESSONS)]!r}
os.environ.pop({RECORDINGS_ONLY!r})  # an edited experiment runs on the virtual GPU
"""


def shown_after_change(folder, mode, lesson, old, new, *, until=None, then=None):
    """What the changed cell prints and shows, as text. `lesson` is a part of the file's name.

    `until` is text that marks a later cell, to run and read in place of the changed one.
    `then` is more code to run at the end, where `_` is that cell's value. Its output is added.
    """
    (path,) = (path for path in locations.lessons() if lesson in path.stem)
    _colab, *cells = (c.source for c in notebooks.read(path).cells if c.cell_type == "code")
    changed = _only_cell_with(old, cells)
    last = _only_cell_with(until, cells) if until else changed
    assert 0 < changed <= last, "The change must come after the set-up, and not after `until`."
    cells[changed] = cells[changed].replace(old, new)

    read = [cells[last], *filter(None, [then])]
    sources = [_AS_FOR_A_LEARNER, cells[0], *_needed_of(cells[1:last], read), *read]
    short = folder / path.name
    notebooks.write(short, new_notebook(cells=list(map(new_code_cell, sources))))
    ran = notebooks.execute(short, mode).cells[-len(read) :]
    texts = (
        out.get("text") or out.data.get("text/plain", "") for cell in ran for out in cell.outputs
    )
    return "\n".join(text.rstrip("\n") for text in texts)


def _only_cell_with(text, cells):
    count = sum(cell.count(text) for cell in cells)
    assert count == 1, f"The lesson's code has {text!r} {count} times, and not once."
    return next(number for number, cell in enumerate(cells) if text in cell)


def _needed_of(earlier, later):
    """Drops bare expressions (questions, checks, experiments), and assignments that none reads."""
    statements = [node for cell in earlier for node in ast.parse(cell).body]
    definitions = [node for node in statements if not isinstance(node, ast.Expr | ast.Assign)]
    wanted = _names_in(*definitions, *map(ast.parse, later))
    kept = []
    for node in reversed(statements):
        if node in definitions or (
            isinstance(node, ast.Assign) and _names_in(*node.targets) & wanted
        ):
            wanted |= _names_in(node)
            kept.append(ast.unparse(node))
    return ["\n".join(reversed(kept))]


def _names_in(*trees):
    return {node.id for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Name)}
