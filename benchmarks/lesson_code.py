"""A lesson's own functions, so that what is measured is what the learner reads."""

import ast
import types

import nbformat

from sync_widgets.course import locations


def definitions(name: str) -> types.ModuleType:
    """Runs the imports, functions and constants of the lesson with `name` in its file's name."""
    (path,) = (lesson for lesson in locations.lessons() if name in lesson.stem)
    cells = [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    tree = ast.Module([node for node in ast.parse("\n".join(cells)).body if _defines(node)], [])
    module = types.ModuleType(name)
    exec(compile(tree, path.name, "exec"), vars(module))
    return module


def _defines(node: ast.stmt) -> bool:
    match node:
        case ast.ImportFrom(module):
            return module != "exercises"
        case ast.Assign([ast.Name(constant)]):
            return constant.isupper()
    return isinstance(node, ast.Import | ast.FunctionDef)
