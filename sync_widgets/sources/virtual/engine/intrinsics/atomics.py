"""`cuda.atomic`. One thread runs at a time, so each is a load and a store with nothing between."""

import functools
from collections.abc import Callable
from typing import Any

from numba.core import types

from sync_widgets.sources.virtual.engine.codegen import accesses, indexing
from sync_widgets.sources.virtual.engine.codegen.scope import Scope
from sync_widgets.sources.virtual.engine.codegen.values import Operand, at, to_words, word
from sync_widgets.sources.virtual.engine.intrinsics.registry import are_real, intrinsic

_UNSIGNED = (types.uint32, types.uint64)
_INTEGERS = (types.int32, types.int64, *_UNSIGNED)
_NUMBERS = (types.float32, types.float64, *_INTEGERS)


def _extreme(sign: str, ignores_nan: bool, b: Any, item: Any, old: Any, value: Any) -> Any:
    if isinstance(item, types.Integer):
        wins = (b.icmp_signed if item.signed else b.icmp_unsigned)(sign, value, old)
    else:
        wins = b.fcmp_ordered(sign, value, old)
        if ignores_nan:
            wins = b.or_(wins, b.fcmp_unordered("uno", old, old))
    return b.select(wins, value, old)


def _increment(b: Any, item: Any, old: Any, limit: Any) -> Any:
    return b.select(b.icmp_unsigned(">=", old, limit), old.type(0), b.add(old, old.type(1)))


def _decrement(b: Any, item: Any, old: Any, limit: Any) -> Any:
    wraps = b.or_(b.icmp_unsigned("==", old, old.type(0)), b.icmp_unsigned(">", old, limit))
    return b.select(wraps, limit, b.sub(old, old.type(1)))


def _swap(b: Any, item: Any, old: Any, expected: Any, value: Any) -> Any:
    return b.select(b.icmp_unsigned("==", old, expected), value, old)


_UPDATES: dict[str, tuple[tuple[Any, ...], Callable[..., Any]]] = {
    "add": (_NUMBERS, lambda b, item, *pair: (b.add if item in _INTEGERS else b.fadd)(*pair)),
    "sub": (_NUMBERS, lambda b, item, *pair: (b.sub if item in _INTEGERS else b.fsub)(*pair)),
    "and_": (_INTEGERS, lambda b, item, *pair: b.and_(*pair)),
    "or_": (_INTEGERS, lambda b, item, *pair: b.or_(*pair)),
    "xor": (_INTEGERS, lambda b, item, *pair: b.xor(*pair)),
    "exch": (_INTEGERS, lambda b, item, old, value: value),
    "inc": (_UNSIGNED, _increment),
    "dec": (_UNSIGNED, _decrement),
    "max": (_NUMBERS, functools.partial(_extreme, ">", False)),
    "min": (_NUMBERS, functools.partial(_extreme, "<", False)),
    "nanmax": (_NUMBERS, functools.partial(_extreme, ">", True)),
    "nanmin": (_NUMBERS, functools.partial(_extreme, "<", True)),
}


def _result_type(allowed: tuple[Any, ...], array: Any, index: Any, *values: Any) -> Any:
    indexes = index if isinstance(index, types.BaseTuple) else [index]
    fits = isinstance(array, types.Array) and array.mutable and array.ndim == len(indexes)
    return array.dtype if fits and array.dtype in allowed and are_real(*indexes, *values) else None


def _atomic(
    update: Callable[..., Any],
    scope: Scope,
    item: Any,
    array: Operand,
    index: Operand,
    *values: Any,
) -> Any:
    b, loop = scope.builder, scope.program.loop
    pointer = indexing.element_pointer(scope, array, index, "atomic")
    accesses.note_access(scope, "atomic", pointer, item, array.roots)
    pointer = at(b, pointer, 0, scope.llvm_type(item))
    old = b.load(pointer, align=1)
    new = update(b, item, old, *(scope.cast(each, item) for each in values))
    b.store(new, pointer, align=1)
    has_changed = b.icmp_unsigned("!=", *to_words(b, old), *to_words(b, new))
    loop.has_stored.set(b.or_(loop.has_stored.get(), has_changed))
    return old


def _typer(allowed: tuple[Any, ...]) -> Callable[..., Any]:
    return lambda ary, idx, val: _result_type(allowed, ary, idx, val)


for _name, (_allowed, _update) in _UPDATES.items():
    intrinsic(f"cuda.atomic.{_name}", _typer(_allowed))(functools.partial(_atomic, _update))

intrinsic(
    "cuda.atomic.cas", lambda ary, idx, old, val: _result_type(_INTEGERS, ary, idx, old, val)
)(functools.partial(_atomic, _swap))


@intrinsic(
    "cuda.atomic.compare_and_swap",
    lambda ary, old, val: _result_type(_INTEGERS, ary, types.intp, old, val),
)
def _compare_and_swap(scope: Scope, item: Any, array: Operand, *values: Operand) -> Any:
    return _atomic(_swap, scope, item, array, Operand(word(0), types.intp), *values)
