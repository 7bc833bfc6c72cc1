"""Classifies the expression that a frame is executing: a call, a subscript, a truth test..."""

import ast
from types import FrameType
from typing import NamedTuple

from sync_widgets.sources.host.operand_finders import Finder, finders_for
from sync_widgets.sources.host.syntax import Listing, Path, last_name, listing_of

_CALLS = ("CALL", "PRECALL")
_TRUTH_TESTS = ("POP_JUMP", "JUMP_IF", "TO_BOOL", "UNARY_NOT")
_FORMATTING = ("FORMAT_", "CONVERT_VALUE")


class Site(NamedTuple):
    """`callee` is a call's last name, "[]()", "[]", "[]=", "format", "with", "if" or "assert"."""

    callee: str | None
    operands: tuple[Finder, ...]


def site_of(frame: FrameType) -> Site:
    listing = listing_of(frame)
    return listing.sites.get(frame.f_lasti) or site_at(listing, frame.f_lasti)


def site_at(listing: Listing, offset: int) -> Site:
    site: Site | None = listing.sites.get(offset)
    if site is None:
        index = listing.index_at(offset)
        path = listing.path_to(listing.instructions[index])
        callee = _callee(listing, index, path)
        finders = finders_for(path) if path and callee != "with" else ()
        site = listing.sites[offset] = Site(callee, finders)
    return site


def _callee(listing: Listing, index: int, path: Path) -> str | None:
    instruction = listing.instructions[index]
    opname = instruction.opname
    node = path[-1] if path else None
    if opname in ("BEFORE_WITH", "WITH_EXCEPT_START") or _leaves_with(listing, index):
        return "with"
    # From 3.13 on a comparison tests its own result.
    if opname.startswith(_TRUTH_TESTS) or (
        opname == "COMPARE_OP" and instruction.argrepr.startswith("bool(")
    ):
        return "assert" if any(isinstance(outer, ast.Assert) for outer in path) else "if"
    if opname.startswith(_FORMATTING):
        return "format"
    if opname in ("STORE_SUBSCR", "STORE_SLICE"):
        return "[]="
    if opname in ("BINARY_SUBSCR", "BINARY_SLICE") or instruction.argrepr == "[]":
        return "[]"
    if opname.startswith(_CALLS) and isinstance(node, ast.Call):
        return "[]()" if isinstance(node.func, ast.Subscript) else last_name(node.func)
    return None


def _leaves_with(listing: Listing, index: int) -> bool:
    """Whether this is the call of __exit__, whose Nones have no place in the source."""
    call = listing.instructions[index]
    if call.opname not in _CALLS or call.arg not in (2, 3):
        return False
    before = [i for i in listing.instructions[max(0, index - 4) : index] if i.opname != "PRECALL"]
    return all(
        i.opname == "LOAD_CONST" and i.argval is None and i.positions == call.positions
        for i in before[-3:]
    )
