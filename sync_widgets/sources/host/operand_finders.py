"""Compiles a call's AST into closures that fetch its operands from a frame, cheaply, per launch."""

import ast
from collections.abc import Callable, Iterator
from typing import Any, Literal, NamedTuple

from sync_widgets.sources.host import lookup
from sync_widgets.sources.host.lookup import MISSING, Scope
from sync_widgets.sources.host.syntax import Path

Role = Literal["argument", "output"]
Index = tuple[Any, ...] | None
# Text, value, index, and whether the expression is exactly that value, not derived from it.
Found = tuple[str, Any, Index, bool]


class Finder(NamedTuple):
    find: Callable[[Scope], Found]
    role: Role


def finders_for(path: Path) -> tuple[Finder, ...]:
    node = path[-1]
    if len(path) > 1 and isinstance(getattr(node, "ctx", None), ast.Store):
        node = next(outer for outer in reversed(path) if isinstance(outer, ast.stmt))
    return tuple(Finder(_variable(part), role) for part, role in _involved(node))


def _involved(node: ast.AST) -> Iterator[tuple[ast.expr, Role]]:
    match node:
        case ast.Call(func, args, keywords):
            if isinstance(func, ast.Attribute):
                yield from _variables(func.value, "argument")
            for argument in args:
                yield from _variables(argument, "argument")
            for keyword in keywords:
                role: Role = "output" if keyword.arg == "out" else "argument"
                yield from _variables(keyword.value, role)
        case ast.AugAssign(target, _, value):
            yield from _variables(target, "output")
            yield from _variables(value, "argument")
        case ast.Assign(targets, value):
            for stored in targets:
                for part in stored.elts if isinstance(stored, ast.Tuple) else [stored]:
                    if isinstance(part, ast.Subscript):
                        yield from _variables(part, "output")
            yield from _variables(value, "argument")
        case ast.Name() | ast.Attribute() | ast.Subscript():
            yield from _variables(node, "argument")
        case _:
            for child in ast.iter_child_nodes(node):
                if isinstance(child, ast.expr):
                    yield from _variables(child, "argument")


def _variables(node: ast.expr, role: Role) -> Iterator[tuple[ast.expr, Role]]:
    """Operators are left out: they have sites of their own, and their results have no name."""
    match node:
        case ast.Tuple(parts) | ast.List(parts):
            for part in parts:
                yield from _variables(part, role)
        case ast.Starred(value) | ast.NamedExpr(_, value) | ast.FormattedValue(value):
            yield from _variables(value, role)
        case ast.IfExp(_, body, orelse):
            yield from _possible_variables(body, role)
            yield from _possible_variables(orelse, role)
        case ast.Name() | ast.Attribute() | ast.Subscript() | ast.Call():
            yield node, role
            if isinstance(node, ast.Subscript):
                yield from _variables(node.slice, "argument")
            elif isinstance(node, ast.Call) and node.args:  # it may only wrap its argument
                yield from _possible_variables(node.args[0], "argument")


def _possible_variables(node: ast.expr, role: Role) -> Iterator[tuple[ast.expr, Role]]:
    """Variables that may be passed in whole or in part. A dummy method call marks them so."""
    for part, its_role in _variables(node, role):
        yield ast.Call(ast.Attribute(part, "part"), [], []), its_role


def _variable(node: ast.expr) -> Callable[[Scope], Found]:
    match node:
        case ast.Name(name):
            return lambda scope: (name, scope.get(name), None, True)
        case ast.Attribute(owner, name):
            return _attribute(_variable(owner), name)
        case ast.Subscript(owner, key):
            return _subscript(_variable(owner), _value(key))
        case ast.Call(ast.Attribute(owner)):
            receiver = _variable(owner)
            return lambda scope: (*receiver(scope)[:2], None, False)
    return lambda scope: ("", MISSING, None, False)


def _attribute(owner: Callable[[Scope], Found], name: str) -> Callable[[Scope], Found]:
    def find(scope: Scope) -> Found:
        text, value, _, itself = owner(scope)
        # An array's attributes, such as its data pointer, stand for the array.
        if itself and not hasattr(type(value), "__cuda_array_interface__"):
            member = lookup.attribute(value, name)
            if member is not MISSING:
                return f"{text}.{name}", member, None, True
        return text, value, None, False

    return find


def _subscript(
    owner: Callable[[Scope], Found], key_of: Callable[[Scope], Any]
) -> Callable[[Scope], Found]:
    def find(scope: Scope) -> Found:
        text, value, _, itself = owner(scope)
        if not itself:
            return text, value, None, False
        key = key_of(scope)
        if not lookup.is_plain_container(value):
            return text, value, lookup.basic_index(key), False
        member = lookup.item(value, key)
        if member is MISSING or type(key) is slice:
            return text, value, None, False
        return f"{text}[{int(key) if type(key) in lookup.INTEGERS else key!r}]", member, None, True

    return find


def _value(node: ast.expr | None) -> Callable[[Scope], Any]:
    match node:
        case None:
            return lambda scope: None
        case ast.Constant(constant):
            return lambda scope: constant
        case ast.Slice(lower, upper, step):
            start, stop, stride = _value(lower), _value(upper), _value(step)
            return lambda scope: slice(start(scope), stop(scope), stride(scope))
        case ast.Tuple(elements):
            parts = [_value(element) for element in elements]
            return lambda scope: tuple([part(scope) for part in parts])
        case ast.UnaryOp(ast.USub(), operand):
            return _value(ast.BinOp(ast.Constant(0), ast.Sub(), operand))
        case ast.BinOp(left, operator, right):
            first, second, operation = _value(left), _value(right), type(operator)
            return lambda scope: lookup.calculate(operation, first(scope), second(scope))
    variable = _variable(node)
    return lambda scope: found[1] if (found := variable(scope))[3] else MISSING
