"""Which memory each variable may point into, and which code touches none."""

from collections.abc import Iterable, Sequence
from typing import Any

from numba.core import ir, types
from numba.core.registry import cpu_target

from sync_widgets.sources.virtual.engine.abi import Root
from sync_widgets.sources.virtual.engine.frontend.flow import used_by
from sync_widgets.sources.virtual.engine.frontend.inference import DeviceFunction, TypedFunction
from sync_widgets.sources.virtual.engine.frontend.kernel_types import (
    INTRINSICS,
    IntrinsicType,
    Namespace,
    holds_memory,
)

Roots = frozenset[Root]
CONSTANT = Root("constant", "a constant array")
DYNAMIC_SHARED = Root("shared", "a shared array")


def callee_of(function: TypedFunction, call: Any) -> TypedFunction:
    types_of = function.typemap
    args = [types_of[each.name] for each in call.args]
    args += types_of[call.vararg.name] if call.vararg else ()
    kws = [(name, types_of[each.name]) for name, each in call.kws]
    default = cpu_target.typing_context.resolve_value_type_prefer_literal
    callee: DeviceFunction = types_of[call.func.name]
    return callee.typed(tuple(callee.bind(args, kws, default, types.Tuple)))


def roots_of_variables(function: TypedFunction, arguments: Sequence[Roots]) -> dict[str, Roots]:
    """Also has the roots of the result, under "return"."""
    roots: dict[str, Roots] = {}
    flows = []
    for statement in function.flow.within(function.flow.order):
        if isinstance(statement, ir.Assign) and holds_memory(
            function.typemap[statement.target.name]
        ):
            flows.append((statement.target.name, statement))
        elif isinstance(statement, ir.Return):
            flows.append(("return", statement))
    has_grown = True
    while has_grown:
        has_grown = False
        for name, statement in flows:
            found = _roots_of(statement, function, arguments, roots)
            if not found <= roots.get(name, frozenset()):
                roots[name], has_grown = found | roots.get(name, frozenset()), True
    return roots


def _roots_of(
    statement: Any, function: TypedFunction, arguments: Sequence[Roots], known: dict[str, Roots]
) -> Roots:
    value = statement.value
    if isinstance(value, ir.Arg):
        return arguments[value.index]  # type: ignore[no-any-return]
    if isinstance(value, ir.Const | ir.Global | ir.FreeVar):
        return frozenset([CONSTANT])
    inherited = frozenset[Root]().union(*(known.get(name, ()) for name in used_by(statement)))
    if isinstance(value, ir.Expr) and value.op == "call":
        called = function.typemap[value.func.name]
        if isinstance(called, DeviceFunction):
            callee = callee_of(function, value)
            given = [inherited] * len(callee.argument_types)
            return roots_of_variables(callee, given).get("return", frozenset())
        if called.name == "cuda.shared.array":
            shape = dict(value.kws).get("shape") or value.args[0]
            is_dynamic = getattr(function.typemap[shape.name], "literal_value", None) == 0
            return frozenset([DYNAMIC_SHARED._replace(key=0 if is_dynamic else id(value))])
        if called.name == "cuda.local.array":
            return frozenset([Root("local", "a local array")])
    return inherited


def is_pure(function: TypedFunction, labels: Iterable[int]) -> bool:
    """Whether these blocks compute from their variables alone, and change nothing else."""
    return all(_is_pure(function, statement) for statement in function.flow.within(labels))


def _is_pure(function: TypedFunction, statement: Any) -> bool:
    if isinstance(statement, ir.Jump | ir.Branch | ir.Return | ir.PopBlock):
        return True
    if not isinstance(statement, ir.Assign):
        return False
    touched = [function.typemap[name] for name in (*used_by(statement), statement.target.name)]
    if any(isinstance(each, Namespace) or holds_memory(each) for each in touched):
        # Naming `cuda` is harmless, but its registers differ from thread to thread.
        return isinstance(statement.value, ir.Global) and not holds_memory(touched[-1])
    if isinstance(statement.value, ir.Expr) and statement.value.op == "call":
        called = function.typemap[statement.value.func.name]
        if isinstance(called, DeviceFunction):
            callee = callee_of(function, statement.value)
            return is_pure(callee, callee.flow.order)
        if isinstance(called, IntrinsicType):
            return INTRINSICS[called.name].is_pure
    return True
