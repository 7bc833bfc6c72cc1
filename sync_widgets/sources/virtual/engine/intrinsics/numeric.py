"""CUDA's numeric intrinsics, and the built-ins that behave differently on a GPU."""

import functools
from collections.abc import Callable
from typing import Any

from numba.core import cgutils, types
from numba.core.registry import cpu_target

from sync_widgets.sources.virtual.engine import costs
from sync_widgets.sources.virtual.engine.codegen.scope import Scope
from sync_widgets.sources.virtual.engine.codegen.statements import call_routine
from sync_widgets.sources.virtual.engine.codegen.values import INT, Operand, call_llvm
from sync_widgets.sources.virtual.engine.intrinsics.registry import are_real, intrinsic


def _float_type(*given: Any) -> Any:
    if not are_real(*given):
        return None
    return types.float32 if all(each == types.float32 for each in given) else types.float64


def _integer_type(x: Any) -> Any:
    return types.unliteral(x) if isinstance(x, types.Integer) else None


def _by_llvm(name: str, extra: tuple[Any, ...], scope: Scope, result: Any, *args: Operand) -> Any:
    scope.program.charge(costs.ARITHMETIC)
    suffix = f"{'f' if isinstance(result, types.Float) else 'i'}{result.bitwidth}"
    values = [scope.cast(each, result) for each in args]
    return call_llvm(scope.builder, f"llvm.{name}.{suffix}", values[0].type, *values, *extra)


_typer: Callable[..., Any]
for _name, _typer, _llvm_name, _extra in (
    # On a GPU these three give floats.
    ("math.floor", lambda x: _float_type(x), "floor", ()),
    ("math.ceil", lambda x: _float_type(x), "ceil", ()),
    ("math.trunc", lambda x: _float_type(x), "trunc", ()),
    ("math.log2", lambda x: _float_type(x), "log2", ()),
    ("math.exp2", lambda x: _float_type(x), "exp2", ()),
    ("cuda.fma", lambda a, b, c: _float_type(a, b, c), "fma", ()),
    ("cuda.popc", _integer_type, "ctpop", ()),
    ("cuda.brev", _integer_type, "bitreverse", ()),
    ("cuda.clz", _integer_type, "ctlz", (cgutils.false_bit,)),
):
    intrinsic(_name, _typer, is_pure=True)(functools.partial(_by_llvm, _llvm_name, _extra))


def _by_c_library(name: str, scope: Scope, result: Any, *args: Operand) -> Any:
    scope.program.charge(costs.MATH_FUNCTION)
    values = [scope.cast(each, types.float64) for each in args]
    exact = call_llvm(scope.builder, name, values[0].type, *values)
    return scope.cast(Operand(exact, types.float64), result)


for _name, _typer in (
    ("cuda.cbrt", lambda x: _float_type(x)),
    ("math.fmod", lambda x, y: _float_type(x, y)),
    ("math.remainder", lambda x, y: _float_type(x, y)),
):
    intrinsic(_name, _typer, is_pure=True)(functools.partial(_by_c_library, _name.split(".")[1]))


@intrinsic("cuda.ffs", lambda x: _integer_type(x) and types.uint32, is_pure=True)
def _first_set_bit(scope: Scope, result: Any, x: Operand) -> Any:
    b, kind = scope.builder, types.unliteral(x.type)
    zeros = Operand(_by_llvm("cttz", (cgutils.false_bit,), scope, kind, x), kind)
    position = b.add(scope.cast(zeros, result), INT(1))
    return b.select(cgutils.is_null(b, x.value), INT(0), position)


def _common_type(*given: Any) -> Any:
    plain = map(types.unliteral, given)
    return cpu_target.typing_context.unify_types(*plain) if are_real(*given) else None


@intrinsic("cuda.selp", lambda test, a, b: _common_type(a, b), is_pure=True)
def _select(scope: Scope, result: Any, test: Operand, *choices: Operand) -> Any:
    values = (scope.cast(each, result) for each in choices)
    return scope.builder.select(scope.cast(test, types.boolean), *values)


def _extreme_type(first: Any, *others: Any) -> Any:
    if others:
        return _common_type(first, *others)
    if isinstance(first, types.Array):
        return first.dtype if first.ndim == 1 else None
    return _common_type(*first) if isinstance(first, types.BaseTuple) and len(first) else None


def _extreme(name: str, scope: Scope, result: Any, *args: Operand) -> Any:
    """Unlike Python's, a GPU's `min` and `max` ignore NaN."""
    if isinstance(args[0].type, types.Array):
        return call_routine(scope, f"method.{name}", *args)
    best, *others = args if args[1:] else scope.unpack(args[0])
    if isinstance(result, types.Boolean):
        combine = scope.builder.and_ if name == "min" else scope.builder.or_
        return functools.reduce(combine, (each.value for each in others), best.value)
    name = f"{name}num" if isinstance(result, types.Float) else f"{'us'[result.signed]}{name}"
    for other in others:
        best = Operand(_by_llvm(name, (), scope, result, best, other), result)
    return scope.cast(best, result)


for _name in ("min", "max"):
    intrinsic(f"builtins.{_name}", _extreme_type, is_pure=True)(functools.partial(_extreme, _name))
