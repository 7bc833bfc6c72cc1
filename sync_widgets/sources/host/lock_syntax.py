"""Finds the expressions that may be locks which a statement holds, takes or gives back."""

import ast
import functools
import itertools
from typing import NamedTuple

from sync_widgets.sources.host.syntax import Path

Expressions = tuple[ast.expr, ...]


class LockUses(NamedTuple):
    held: Expressions  # by the `with` blocks around it
    acquired: Expressions
    released: Expressions


def lock_uses(
    path: Path, own_parts: list[ast.AST], inline_blocks: list[ast.AST]
) -> LockUses | None:
    """Equal results are one object, so that the tracer notices a change at little cost."""
    blocks: list[ast.AST] = []
    for outer, inner in itertools.pairwise(path):
        if isinstance(outer, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
            blocks.clear()
        elif isinstance(outer, ast.With) and inner in outer.body:
            blocks.append(outer)
    withs = (
        block for block in dict.fromkeys(blocks + inline_blocks) if isinstance(block, ast.With)
    )
    items = (item.context_expr for block in withs for item in block.items)
    methods = [node.func for node in own_parts if isinstance(node, ast.Call)]
    acquired, released = (
        tuple(m.value for m in methods if isinstance(m, ast.Attribute) and m.attr == name)
        for name in ("acquire", "release")
    )
    uses = LockUses(
        tuple(item for item in items if not isinstance(item, ast.Call)), acquired, released
    )
    return _interned(uses) if any(uses) else None


@functools.lru_cache(maxsize=1024)
def _interned(uses: LockUses) -> LockUses:
    return uses
