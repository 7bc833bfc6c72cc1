"""Partitions code into units: the statements that run between two line events."""

import ast
import dis
import functools
from typing import NamedTuple

from sync_widgets.sources.host.lock_syntax import LockUses, lock_uses
from sync_widgets.sources.host.syntax import Listing, Path, Point, end_of, start_of

Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
COMPREHENSION_FRAMES = ("<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>")
# The compiler gives a statement's line to code that runs after it, or after its body.
_NEVER_FIRST = ("FOR_ITER", "JUMP", "END_", "POP_", "PUSH_EXC", "SWAP", "RE", "STORE_", "NOP")


class Unit:
    """Statements that share a line, a lambda's body, or one iteration of a single-line loop."""

    def __init__(self, nodes: list[ast.AST], is_iteration: bool, scope: ast.AST) -> None:
        self.nodes = nodes
        self.is_iteration = is_iteration
        inner = self.parts = [node for outer in nodes for node in _parts(outer, is_iteration)]
        self.names = tuple({node.id for node in inner if isinstance(node, ast.Name)})
        self.may_read_clock = any(
            isinstance(node, ast.Call) and _may_read_clock(node) for node in inner
        )
        self.has_loop = is_iteration or any(isinstance(n, Comprehension) for n in inner)
        self.has_loop |= any(isinstance(n, ast.For) and bool(inline_body(n)) for n in nodes)
        self.subtracts = any(isinstance(node, ast.Sub) for node in inner)
        self.subtracted = _later_subtracted(nodes, scope) if self.may_read_clock else {}


class InstructionInfo(NamedTuple):
    """An instruction's unit and loop iteration. What ends before `point` has been evaluated."""

    unit: Unit | None
    iteration: Unit | None
    point: Point
    begins: bool  # it can be the first instruction of its unit
    opname: str
    line: int | None
    is_plain: bool = False  # of no interest while no memory is watched
    locks: LockUses | None = None


def info_at(listing: Listing, offset: int) -> InstructionInfo:
    info: InstructionInfo | None = listing.infos.get(offset)
    if info is None:
        instruction = listing.instructions[listing.index_at(max(0, offset))]
        info = listing.infos[offset] = _locate(listing, instruction)
    return info


def inline_body(statement: ast.AST) -> list[ast.stmt]:
    """The body of `if ready: read()` or the like, which gets no line event of its own."""
    if isinstance(statement, ast.If | ast.While | ast.For | ast.With):
        header_end = max(end_of(part)[0] for part in header_of(statement))
        return [inner for inner in statement.body if inner.lineno == header_end]
    return []


def header_of(statement: ast.AST) -> list[ast.expr]:
    """A statement's expressions, without those of the statements in it."""
    if isinstance(statement, ast.With | ast.AsyncWith):
        return [item.context_expr for item in statement.items]
    return [node for node in ast.iter_child_nodes(statement) if isinstance(node, ast.expr)]


def _locate(listing: Listing, instruction: dis.Instruction) -> InstructionInfo:
    opname, line = instruction.opname, instruction.positions and instruction.positions.lineno
    path = listing.path_to(instruction)
    if listing.tree is None or not path:
        return InstructionInfo(None, None, (0, 0), False, opname, line or None)
    path = (listing.tree, *path)
    node = path[-1]
    point = end_of(node)
    if isinstance(getattr(node, "ctx", None), ast.Store):
        statement = next(outer for outer in reversed(path) if isinstance(outer, ast.stmt))
        point = end_of(statement) if isinstance(statement, ast.Assign | ast.AugAssign) else point
    elif isinstance(node, ast.stmt) and opname.startswith(("POP_JUMP", "BEFORE_WITH", "GET_ITER")):
        point = max(map(end_of, header_of(node)), default=point)
    if not opname.startswith(("CALL", "PRECALL", "BINARY_", "STORE_", "COMPARE_", "LOAD_ATTR")):
        point = (point[0], point[1] + 0.25)  # the instruction uses the node's finished value
    begins = not opname.startswith(_NEVER_FIRST)
    if opname == "LOAD_CONST" and instruction.argval is None:
        begins = begins and not any(
            isinstance(outer, ast.With) for outer in _within_statement(path)[:1]
        )
    unit = _statement_unit(listing, path)
    if isinstance(node, ast.stmt) and hasattr(node, "body"):
        begins = False
    if loop := _loop_closed_by(listing, instruction):
        inner_loop = info_at(listing, loop.offset).iteration
    else:
        inner_loop = _iteration_unit(listing, path, looping=opname == "FOR_ITER")
    is_plain = not inner_loop and not (unit and (unit.may_read_clock or unit.subtracts))
    one_liners = [node for node in unit.nodes if inline_body(node)] if unit else []
    locks = lock_uses(path, unit.parts, one_liners) if unit else None
    return InstructionInfo(unit, inner_loop, point, begins, opname, line or None, is_plain, locks)


def _loop_closed_by(listing: Listing, instruction: dis.Instruction) -> dis.Instruction | None:
    """The FOR_ITER of a back edge. The edge's own position may be that of a nested loop."""
    yields = listing.code.co_name == "<genexpr>" and instruction.opname in ("YIELD_VALUE", "RESUME")
    yields = yields and any(
        earlier.opname == "FOR_ITER" and earlier.offset < instruction.offset
        for earlier in listing.instructions
    )
    if yields or instruction.opname == "JUMP_BACKWARD":
        for jump in listing.instructions[listing.index_at(instruction.offset) :]:
            if jump.opname == "JUMP_BACKWARD":
                target = listing.instructions[listing.index_at(jump.argval)]
                return target if target.opname == "FOR_ITER" else None
    return None


def _within_statement(path: Path) -> Path:
    """From the innermost statement on."""
    starts = [depth for depth, node in enumerate(path) if isinstance(node, ast.stmt)]
    return path[starts[-1] :]


def _statement_unit(listing: Listing, path: Path) -> Unit | None:
    name = listing.code.co_name
    if name in COMPREHENSION_FRAMES:
        return None
    if name == "<lambda>":
        bodies = [node.body for node in path[:-1] if isinstance(node, ast.Lambda)]
        return _unit(listing, [bodies[-1]], False, path) if bodies else None
    depth = len(path) - len(_within_statement(path))
    statement, parent = path[depth], path[depth - 1]
    if statement in inline_body(parent):
        return _unit(listing, [parent], False, path)
    siblings = [node for node in ast.iter_child_nodes(parent) if isinstance(node, ast.stmt)]
    # IPython compiles each statement of a cell by itself.
    lines = (start_of(statement)[0], end_of(statement)[0])
    same_line: list[ast.AST] = [
        node
        for node in siblings
        if node is statement
        or ((node.lineno in lines or node.end_lineno in lines) and _is_compiled(listing, node))
    ]
    return _unit(listing, same_line if statement in siblings else [statement], False, path)


def _iteration_unit(listing: Listing, path: Path, looping: bool) -> Unit | None:
    for depth in reversed(range(len(path))):
        node, inner = path[depth], path[depth + 1 : depth + 2]
        if isinstance(node, Comprehension):
            inside = bool(inner) and inner[0] is not node.generators[0].iter
            if inside or looping:
                return _unit(listing, [node], True, path)
        elif isinstance(node, ast.For) and (body := inline_body(node)):
            if looping or (inner and inner[0] in body):
                return _unit(listing, [node], True, path)
        elif isinstance(node, ast.Lambda) or hasattr(node, "decorator_list"):
            break
        if looping and isinstance(node, ast.For | ast.While):
            break
    return None


def _unit(listing: Listing, nodes: list[ast.AST], is_iteration: bool, path: Path) -> Unit:
    key = (id(nodes[0]), is_iteration)
    if key not in listing.units:
        scope = next(n for n in reversed(path) if isinstance(n, ast.Module | ast.FunctionDef))
        listing.units[key] = Unit(nodes, is_iteration, scope)
    unit: Unit = listing.units[key]
    return unit


def _is_compiled(listing: Listing, statement: ast.stmt) -> bool:
    return any(
        line and column and start_of(statement) < (line, column) <= end_of(statement)
        for _, line, _, column in listing.code.co_positions()
    )


def _parts(node: ast.AST, is_iteration: bool) -> list[ast.AST]:
    outer: list[ast.AST] = [node]
    if hasattr(node, "body") and isinstance(node, ast.stmt):
        outer = [*inline_body(node)] if is_iteration else [*header_of(node), *inline_body(node)]
    elif isinstance(node, ast.Match):
        outer = [node.subject]
    return [inner for part in outer for inner in ast.walk(part)]


def _may_read_clock(call: ast.Call) -> bool:
    name = call.func.attr if isinstance(call.func, ast.Attribute) else None
    return name == "now" or not (call.args or call.keywords or name == "synchronize")


@functools.lru_cache(maxsize=256)
def _arithmetic_in(scope: ast.AST) -> list[ast.AST]:
    return [node for node in ast.walk(scope) if isinstance(node, ast.Compare | ast.BinOp)]


def _later_subtracted(nodes: list[ast.AST], scope: ast.AST) -> dict[str, str]:
    """For `t1 = clock()`, the t0 of a later `t1 - t0`, which may run after the capture ends."""
    if not any(isinstance(node, ast.Assign) for node in nodes):
        return {}
    found: dict[str, str] = {}
    for node in _arithmetic_in(scope):
        match node:
            case ast.Compare():
                found.update({n.id: "" for n in ast.walk(node) if isinstance(n, ast.Name)})
            case ast.BinOp(ast.Name(later), ast.Sub(), ast.Name(earlier)):
                if start_of(node) > start_of(nodes[0]):
                    found[later] = earlier if found.get(later, earlier) == earlier else ""
    return {later: earlier for later, earlier in found.items() if earlier}
