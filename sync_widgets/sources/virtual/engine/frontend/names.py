"""Replaces the CUDA names in a function's IR, however they are spelled, with our own."""

import contextlib
import functools
import importlib
import operator
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numba
import numpy as np
from numba.core import ir, ir_utils, types
from numba.core.errors import TypingError

from sync_widgets.sources.virtual.engine.frontend.fingerprint import python_function
from sync_widgets.sources.virtual.engine.frontend.kernel_types import (
    INTRINSICS,
    REGISTERS,
    ROUTINES,
    SCALAR_REGISTERS,
    IntrinsicType,
    Known,
    Namespace,
)
from sync_widgets.sources.virtual.unsupported import needs_a_gpu, not_simulated

_NAMESPACES = ("cuda", "cuda.atomic", "cuda.shared", "cuda.local", "cuda.const", "cuda.cg")
_ALLOCATING = """
    array asarray arange empty full linspace ones zeros empty_like ones_like zeros_like
    dot vdot matmul outer"""
_NO_ALLOCATION = "A kernel cannot allocate memory, so {}. Use `cuda.local.array` or a tuple."
_CONTAINERS = {"build_list": "list", "build_map": "dict", "build_set": "set"}
_UNKNOWN = object()


def resolve_names(func_ir: Any, device_function: Callable[[Any], Any]) -> None:
    """`device_function` gives the type of an object that has a `py_func`."""
    found: dict[str, tuple[str, Any]] = {}  # by variable: how it is spelled, and its value
    definitions = ir_utils.build_definitions(func_ir.blocks)
    for label in ir_utils.find_topo_order(func_ir.blocks):
        body = []
        for statement in func_ir.blocks[label].body:
            if isinstance(statement, ir.Assign):
                spelling, value = _static_value(statement.value, found)
                if value is not _UNKNOWN:
                    if len(definitions[statement.target.name]) == 1:
                        found[statement.target.name] = spelling, value
                    body += _replace(statement, spelling, value, device_function)
                elif isinstance(statement.value, ir.Expr):
                    _refuse_allocations(statement.value)
                    _call_method_as_routine(statement.value, definitions, body, device_function)
            body.append(statement)
        func_ir.blocks[label].body = body
    func_ir._definitions = ir_utils.build_definitions(func_ir.blocks)


def _static_value(value: Any, found: dict[str, tuple[str, Any]]) -> tuple[str, Any]:
    if isinstance(value, ir.Global | ir.FreeVar):
        return value.name, value.value
    if isinstance(value, ir.Var) and value.name in found and _is_container(found[value.name][1]):
        return found[value.name]
    if isinstance(value, ir.Expr) and value.op == "getattr" and value.value.name in found:
        spelling, owner = found[value.value.name]
        if _is_container(owner):
            spelling = f"{spelling}.{value.attr}"
            try:
                return spelling, getattr(owner, value.attr)
            except AttributeError:
                if spelling.endswith("cuda.fp16"):
                    raise not_simulated(spelling) from None
                raise TypingError(f"There is no `{spelling}`.", loc=value.loc) from None
    return "", _UNKNOWN


def _is_container(value: Any) -> bool:
    return isinstance(value, ModuleType) or _served().get(id(value)) in _NAMESPACES


def _replace(
    statement: Any, spelling: str, value: Any, device_function: Callable[[Any], Any]
) -> list[Any]:
    """Changes the statement, and returns any that must come before it."""
    name, location = _served().get(id(value)), statement.loc
    if name in SCALAR_REGISTERS:
        cuda = _constant(statement.target.scope, Known(Namespace("cuda")), location)
        statement.value = ir.Expr.getattr(cuda.target, name.removeprefix("cuda."), location)
        return [cuda]
    if name in (*_NAMESPACES, *REGISTERS):
        value = Known(Namespace(name))
    elif name in INTRINSICS:
        value = Known(IntrinsicType(name))
    elif name in ROUTINES or python_function(value):
        value = Known(device_function(ROUTINES[name] if name else value))
    elif isinstance(value, np.ndarray | np.void):
        value = value.copy()  # Numba freezes it now, and we may generate code later
    else:
        value = _vetted(value, spelling, location)
    statement.value = ir.Global(spelling, value, location)
    return []


def _vetted(value: Any, spelling: str, location: Any) -> Any:
    if isinstance(value, ModuleType | types.Type | Known):
        return value
    if hasattr(value, "__cuda_array_interface__"):
        raise needs_a_gpu(
            f"A kernel's use of the global device array `{spelling}`", "Pass it instead."
        )
    module = getattr(value, "__module__", None) or type(getattr(value, "__self__", 0)).__module__
    is_linalg = module.startswith("numpy.linalg")
    if is_linalg or any(value is getattr(np, name) for name in _ALLOCATING.split()):
        raise TypingError(_NO_ALLOCATION.format(f"it cannot call `{spelling}`"), loc=location)
    if module == "random" or module.startswith("numpy.random"):
        raise TypingError(f"A kernel cannot call `{spelling}`. Use `numba.cuda.random`.", location)
    if module.startswith("numba.cuda"):
        if getattr(value, "__name__", None) == "literal_unroll":
            return numba.literal_unroll
        return Known(IntrinsicType(spelling))  # refused if it is ever called
    return value


def _refuse_allocations(expression: Any) -> None:
    if expression.op == "binop" and expression.fn is operator.matmul:
        raise TypingError(_NO_ALLOCATION.format("it cannot use `@`"), loc=expression.loc)
    if kind := _CONTAINERS.get(expression.op):
        raise TypingError(_NO_ALLOCATION.format(f"it cannot make a {kind}"), loc=expression.loc)


def _call_method_as_routine(
    call: Any, definitions: Any, body: list[Any], device_function: Callable[[Any], Any]
) -> None:
    """`x.sum()` becomes `sum(x)`, so that its accesses are checked like any other."""
    if call.op != "call" or len(definitions[call.func.name]) != 1:
        return
    [method] = definitions[call.func.name]
    is_method = isinstance(method, ir.Expr) and method.op == "getattr"
    if is_method and (routine := ROUTINES.get(f"method.{method.attr}")):
        for statement in body:
            if isinstance(statement, ir.Assign) and statement.value is method:
                statement.value = ir.Global(method.attr, Known(device_function(routine)), call.loc)
                call.args = [method.value, *call.args]


def _constant(scope: Any, value: Any, location: Any) -> Any:
    target = scope.redefine("$cuda", location)
    return ir.Assign(ir.Global("cuda", value, location), target, location)


@functools.cache
def _served() -> dict[int, str]:
    """The dotted name of each object that we serve, by its identity."""
    importlib.import_module("numba.cuda.libdevice")
    modules = {"cuda": "numba.cuda", "math": "math", "numpy": "numpy", "builtins": "builtins"}
    names = {}
    for name in (*_NAMESPACES, *REGISTERS, *SCALAR_REGISTERS, *INTRINSICS, *ROUTINES):
        first, *rest = name.split(".")
        if first in modules:
            with contextlib.suppress(AttributeError):  # not in this version
                module = importlib.import_module(modules[first])
                names[id(functools.reduce(getattr, rest, module))] = name
    return names
