"""Takes starters and solutions from where the learner finds them, so that there is one copy."""

import ast
import linecache
import sys

from answers import Answer
from sync_widgets.course import locations, notebooks

sys.path.append(str(locations.LESSONS))  # as for a notebook, which imports `exercises`


class Page:
    """Cells that share their variables."""

    def __init__(self):
        self.names = {"__name__": "__main__"}

    def run(self, source, name, wanted=lambda node: True):
        filename = f"{name}.cell"
        linecache.cache[filename] = (0, None, source.splitlines(keepends=True), filename)
        nodes = list(filter(wanted, ast.parse(source).body))
        exec(compile(ast.Module(nodes, []), filename, "exec"), self.names)

    def define(self, source, name):
        """Runs what needs no GPU. Returns the exercise and the function, if it checks one."""
        self.run(source, name, _is_definition)
        match ast.parse(source).body:
            case [*_, ast.Expr(ast.Call(ast.Attribute(exercise, "check"), [function]))]:
                return [eval(ast.unparse(part), self.names) for part in (exercise, function)]
        return None


class Lesson(Page):
    def __init__(self, name):
        super().__init__()
        cells = notebooks.read(locations.LESSONS / f"{name}.ipynb").cells
        checks = (self.define(cell.source, cell.id) for cell in cells if cell.cell_type == "code")
        self.starters = dict(filter(None, checks))

    def starter(self, exercise, *faults):
        return Answer(exercise, self.starters[exercise], faults)

    def solution(self, name):
        path = locations.LESSONS / "solutions" / f"{name}.py"
        return Answer(*self.define(path.read_text("utf-8"), name), ())


def _is_definition(node):
    is_constant = isinstance(node, ast.Assign) and ast.unparse(node.targets[0]).isupper()
    return is_constant or isinstance(node, ast.FunctionDef | ast.Import | ast.ImportFrom)
