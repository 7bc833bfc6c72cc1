"""Maps bytecode instructions to the AST nodes that they were compiled from."""

import ast
import bisect
import dis
import functools
import linecache
import warnings
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any

Point = tuple[int, float]  # line and column
Path = tuple[ast.AST, ...]  # outermost node first

_MOST_LISTINGS = 4096
_listings: dict[int, "Listing"] = {}  # by id, as hashing code is slow and ignores its file


class Listing:
    """A code object's disassembly, its AST if there is source, and per-instruction caches."""

    def __init__(self, code: CodeType, module_globals: dict[str, Any]) -> None:
        self.code = code
        self.instructions = [i for i in dis.get_instructions(code) if i.opname != "EXTENDED_ARG"]
        self.tree: ast.Module | None = None
        if any(column for _, _, _, column in code.co_positions()):
            self.tree = _parse("".join(linecache.getlines(code.co_filename, module_globals)))
        self.sites: dict[int, Any] = {}
        self.surroundings: dict[int, Any] = {}
        self.infos: dict[int, Any] = {}
        self.units: dict[tuple[int, bool], Any] = {}
        self._offsets = [instruction.offset for instruction in self.instructions]

    def index_at(self, offset: int) -> int:
        # A frame's offset may lie in an instruction's prefix, or in the cache after it.
        while self.code.co_code[offset] == dis.EXTENDED_ARG:
            offset += 2
        return max(0, bisect.bisect_right(self._offsets, offset) - 1)

    def path_to(self, instruction: dis.Instruction) -> Path:
        """The AST nodes that enclose an instruction. Empty if it has no source."""
        span: Any = instruction.positions
        if self.tree is None or span is None or None in span:
            return ()
        start, end = (span.lineno, span.col_offset), (span.end_lineno, span.end_col_offset)
        return _descend(self.tree, start, end)


def listing_of(frame: FrameType) -> Listing:
    return _listings.get(id(frame.f_code)) or listing_for(frame.f_code, frame.f_globals)


def listing_for(code: CodeType, module_globals: dict[str, Any]) -> Listing:
    listing = _listings.get(id(code))
    if listing is None:
        if len(_listings) >= _MOST_LISTINGS:
            _listings.clear()
        listing = _listings[id(code)] = Listing(code, module_globals)
    return listing


def start_of(node: Any) -> Point:
    return node.lineno, node.col_offset


def end_of(node: Any) -> Point:
    return node.end_lineno, node.end_col_offset


def last_name(node: ast.expr) -> str | None:
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else None


@functools.lru_cache(maxsize=64)
def _parse(source: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):  # the user has seen them once already
            return ast.parse(source) if source else None
    except (SyntaxError, ValueError):
        return None


def _descend(node: ast.AST, start: Point, end: Point) -> Path:
    # On 3.11 all parts of an f-string claim the whole of it, so several children can match.
    paths = [
        (child, *_descend(child, start, end))
        for first, last, child in _spans_in(node)
        if first <= start and end <= last
    ]
    return max(paths, key=len, default=())


@functools.lru_cache(maxsize=_MOST_LISTINGS)
def _spans_in(node: ast.AST) -> list[tuple[Point, Point, ast.AST]]:
    return [(start_of(child), end_of(child), child) for child in _located_children(node)]


def _located_children(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        if hasattr(child, "lineno"):
            yield child
        else:
            yield from _located_children(child)
