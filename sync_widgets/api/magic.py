"""The %%timeline cell magic."""

import ast
import keyword
from typing import Any

from IPython.core.error import UsageError
from IPython.core.magic import Magics, cell_magic, magics_class, no_var_expand
from IPython.display import display

from sync_widgets.api.capture import capture


@magics_class
class TimelineMagic(Magics):
    @no_var_expand
    @cell_magic
    def timeline(self, line: str, cell: str) -> Any:
        """Captures the cell and draws its timeline. `%%timeline name` keeps the trace as `name`."""
        variable = line.partition("#")[0].strip()
        if variable and (not variable.isidentifier() or keyword.iskeyword(variable)):
            raise UsageError(f"%%timeline takes only a variable name for the trace, not {line!r}")
        shell: Any = self.shell
        statements, last_expression = _compiled(shell, cell)
        trace = None
        try:
            with capture() as trace:
                exec(statements, shell.user_global_ns, shell.user_ns)
                return last_expression and eval(
                    last_expression, shell.user_global_ns, shell.user_ns
                )
        finally:
            if trace is not None:
                if variable:
                    shell.user_ns[variable] = trace
                display(trace)


def _compiled(shell: Any, cell: str) -> tuple[Any, Any]:
    # IPython drops leading blank lines; with them and the magic's line, numbers match the editor's.
    blank_lines = cell[: len(cell) - len(cell.lstrip())].count("\n")
    source = "\n" * (1 + blank_lines) + shell.transform_cell(cell)
    filename = shell.compile.cache(source, _running_cell_number(shell))
    tree = shell.transform_ast(shell.compile.ast_parse(source, filename))
    last_expression = None
    if tree.body and isinstance(tree.body[-1], ast.Expr):
        last_expression = shell.compile(ast.Expression(tree.body.pop().value), filename, "eval")
    return shell.compile(tree, filename, "exec"), last_expression


def _running_cell_number(shell: Any) -> int:
    # Whether execution_count has already moved on depends on IPython's version; the history's not.
    return len(shell.history_manager.input_hist_raw) - 1
