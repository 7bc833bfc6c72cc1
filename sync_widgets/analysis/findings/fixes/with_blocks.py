"""Tells a wait that a `with` block makes as it ends from one that is written on the same line."""

import ast
import warnings
from collections.abc import Iterable


def waits_as_block_ends(code: str) -> bool:
    """For the source line of a wait."""
    if not code.startswith(("with ", "with(")):
        return False
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Python has given them once already
            block = ast.parse(code).body[0]
    except (SyntaxError, ValueError):  # its body is on the lines below
        return True
    if not isinstance(block, ast.With):
        return False
    return _names_a_sync(block.items) and not _names_a_sync(block.body)


def _names_a_sync(parts: Iterable[ast.AST]) -> bool:
    calls = (node for part in parts for node in ast.walk(part) if isinstance(node, ast.Call))
    return any("synchronize" in ast.unparse(call.func) for call in calls)
