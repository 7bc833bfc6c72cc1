"""What the syntax says of a statement: where code can go beside it, and which names it can use."""

import ast
import functools
from collections.abc import Iterator
from typing import NamedTuple

from sync_widgets.sources.host.syntax import Path, end_of
from sync_widgets.sources.host.units import header_of, inline_body
from sync_widgets.trace.records import StatementForm

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_Loop = ast.For | ast.AsyncFor | ast.While


class Surroundings(NamedTuple):
    first_line: int
    last_line: int
    form: StatementForm
    function: int
    loops: tuple[int, ...]
    variables: tuple[str, ...]  # all that its function mentions
    usable: tuple[str, ...]  # those that are bound before it, and that it leaves alone


def surroundings_of(tree: ast.Module, path: Path, in_lambda: bool) -> Surroundings | None:
    chain: list[ast.AST] = [tree, *(node for node in path if isinstance(node, ast.stmt))]
    if len(chain) > 2 and chain[-1] in inline_body(chain[-2]):
        chain.pop()
    return _surroundings(tree, tuple(chain), in_lambda)


@functools.lru_cache(maxsize=4096)
def _surroundings(tree: ast.Module, chain: Path, in_lambda: bool) -> Surroundings | None:
    if not isinstance(statement := chain[-1], ast.stmt):
        return None
    depth = max(n for n, node in enumerate(chain[:-1]) if isinstance(node, _Function | ast.Module))
    scope = chain[depth]
    first, last, form = _extent(statement, chain)
    variables, bindings = _variables_of(scope), _bindings_in(scope)
    usable = [
        name
        for name in sorted({*variables, *_bindings_in(tree)})
        if (lines := bindings.get(name)) is None
        or (min(lines) < first and not any(first <= line <= last for line in lines))
    ]
    return Surroundings(
        first,
        last,
        "lambda" if in_lambda else form,
        getattr(scope, "lineno", 0),
        tuple(node.lineno for node in chain[depth:] if isinstance(node, _Loop)),
        variables,
        tuple(usable),
    )


def _extent(statement: ast.stmt, chain: Path) -> tuple[int, int, StatementForm]:
    first, last = statement.lineno, end_of(statement)[0]
    if isinstance(statement, ast.Return):
        return first, last, "return"
    has_block = hasattr(statement, "body") or isinstance(statement, ast.Match)
    if not has_block or (inline_body(statement) and not isinstance(statement, ast.If)):
        return first, last, "plain"
    for outer in reversed(chain[:-1]):  # nothing can go right before an `elif`
        if not (isinstance(outer, ast.If) and outer.col_offset == statement.col_offset):
            break
        first = outer.lineno
    return first, max((end_of(part)[0] for part in header_of(statement)), default=first), "header"


@functools.lru_cache(maxsize=256)
def _variables_of(scope: ast.AST) -> tuple[str, ...]:
    mentioned = {node.id for node in _own_nodes(scope) if isinstance(node, ast.Name)}
    return tuple(sorted({*mentioned, *_bindings_in(scope)}))


@functools.lru_cache(maxsize=256)
def _bindings_in(scope: ast.AST) -> dict[str, list[int]]:
    """The lines that bind each of a function's or a module's own names."""
    bindings: dict[str, list[int]] = {}
    outer: set[str] = set()
    for node in _own_nodes(scope):
        match node:
            case ast.Name(name, ast.Store() | ast.Del()):
                bindings.setdefault(name, []).append(node.lineno)
            case ast.FunctionDef(name) | ast.ClassDef(name):
                bindings.setdefault(name, []).append(node.lineno)
            case ast.arg(name):
                bindings.setdefault(name, []).append(0)
            case ast.Global(names) | ast.Nonlocal(names):
                outer.update(names)
            case ast.alias(name, alias):
                bindings.setdefault(alias or name.partition(".")[0], []).append(node.lineno)
    return {name: lines for name, lines in bindings.items() if name not in outer}


def _own_nodes(scope: ast.AST) -> Iterator[ast.AST]:
    """Without nested functions. A comprehension's variables count, since 3.12 shows them."""
    for child in ast.iter_child_nodes(scope):
        yield child
        if not isinstance(child, _Function | ast.Lambda | ast.ClassDef):
            yield from _own_nodes(child)
