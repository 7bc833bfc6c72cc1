"""Canonicalises a function's AST for hashing, ignoring comments, layout and Python's version."""

import ast
import dis
import functools
import linecache
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

from sync_widgets.common.errors import NoRecordingError

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_IGNORED_FIELDS = {"ctx", "kind", "type_comment"}


def definitions_of(function: FunctionType) -> list[Definition]:
    """The function's syntax tree; several only for lambdas that share a line."""
    code = function.__code__
    source = "".join(linecache.getlines(code.co_filename, function.__globals__))
    found = [
        node
        for node in _definitions_in(source)
        if getattr(node, "name", "<lambda>") == code.co_name
        and _first_line(node) == code.co_firstlineno
    ]
    if not found:
        raise NoRecordingError(
            f"The source of {function.__qualname__}() cannot be found, so no recording can be "
            "matched to it. Define it in a notebook cell or a file, and run that again."
        )
    return found


@functools.lru_cache(maxsize=64)
def _definitions_in(source: str) -> list[Definition]:
    try:
        return [node for node in ast.walk(ast.parse(source)) if isinstance(node, Definition)]
    except SyntaxError:  # the file has been edited since it was imported
        return []


def _first_line(node: Definition) -> int:
    return min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))


def canonical(node: Any) -> Any:
    """Unlike ast.dump, this leaves out empty fields, which each Python release adds more of."""
    if isinstance(node, list):
        return [canonical(item) for item in node if not _is_docstring(item)]
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):
        return ["f-string", *_f_string_parts(node)]
    if not isinstance(node, ast.AST):
        return node
    fields = {
        name: canonical(value)
        for name, value in ast.iter_fields(node)
        if name not in _IGNORED_FIELDS
    }
    return [type(node).__name__, {k: v for k, v in fields.items() if v not in (None, [])}]


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _f_string_parts(node: ast.JoinedStr) -> list[Any]:
    # Parsers differ in how they split the literal text, and in the empty pieces they leave.
    parts: list[Any] = [""]
    for value in node.values:
        if isinstance(value, ast.Constant):
            parts[-1] += value.value
        else:
            parts += [canonical(value), ""]
    return parts


def global_names(code: CodeType) -> Iterator[str]:
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield instruction.argval
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from global_names(constant)
