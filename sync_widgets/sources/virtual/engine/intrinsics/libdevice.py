"""The common functions of `cuda.libdevice`, by way of `math`, with libdevice's own signatures."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import cuda
from numba.core import types

from sync_widgets.sources.virtual.engine.frontend.kernel_types import ROUTINES
from sync_widgets.sources.virtual.engine.intrinsics.registry import routine

_AS_IN_MATH = (
    "acos acosh asin asinh atan atanh ceil cos cosh erf erfc exp exp2 expm1 fabs floor lgamma log "
    "log10 log1p log2 sin sinh sqrt tan tanh trunc"
)
_PAIRS_AS_IN_MATH = "atan2 copysign fmod hypot nextafter pow remainder"


class _Declared(NamedTuple):
    py_func: Callable[..., Any]
    declared: list[tuple[list[Any], Any]]  # argument types, and the result's


def _unary(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda x: function(x)


def _binary(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda x, y: function(x, y)


_FLOAT_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: _unary(getattr(math, name)) for name in _AS_IN_MATH.split()},
    **{name: _binary(getattr(math, name)) for name in _PAIRS_AS_IN_MATH.split()},
    "cbrt": lambda x: cuda.cbrt(x),
    "cospi": lambda x: math.cos(math.pi * x),
    "divide": lambda x, y: x / y,
    "exp10": lambda x: 10.0**x,
    "fdim": lambda x, y: max(x - y, 0),
    "fdivide": lambda x, y: x / y,
    "fma": lambda x, y, z: cuda.fma(x, y, z),
    "fmax": lambda x, y: max(x, y),
    "fmin": lambda x, y: min(x, y),
    "nearbyint": lambda x: np.rint(x),
    "normcdf": lambda x: math.erfc(-x / math.sqrt(2)) / 2,
    "rcbrt": lambda x: 1 / cuda.cbrt(x),
    "rint": lambda x: np.rint(x),
    "round": lambda x: math.trunc(x) + math.trunc(2 * (x - math.trunc(x))),
    "rsqrt": lambda x: 1 / math.sqrt(x),
    "saturate": lambda x: min(max(x, 0), 1),
    "sinpi": lambda x: math.sin(math.pi * x),
    "tgamma": lambda x: math.gamma(x),
}
_INTEGER_FUNCTIONS: dict[str, tuple[Callable[..., Any], Any]] = {
    "abs": (lambda x: abs(x), types.int32),
    "llabs": (lambda x: abs(x), types.int64),
    "max": (lambda x, y: max(x, y), types.int32),
    "min": (lambda x, y: min(x, y), types.int32),
    "llmax": (lambda x, y: max(x, y), types.int64),
    "llmin": (lambda x, y: min(x, y), types.int64),
    "brev": (lambda x: cuda.brev(x), types.int32),
    "clz": (lambda x: cuda.clz(x), types.int32),
    "ffs": (lambda x: cuda.ffs(x), types.int32),
    "popc": (lambda x: cuda.popc(x), types.int32),
    "popcll": (lambda x: cuda.popc(x), types.int64),
    "mulhi": (lambda x, y: (x * y) >> 32, types.int32),
}


def _serve(name: str, function: Any, given: Any, result: Any = None) -> None:
    declared = [given] * function.__code__.co_argcount, result or given
    ROUTINES[f"cuda.libdevice.{name}"] = _Declared(function, [declared])


def _sincos(x: Any) -> Any:
    return math.sin(x), math.cos(x)


# Those of these names that libdevice lacks are never looked up.
for _form, _type in (("{}", types.float64), ("{}f", types.float32), ("fast_{}f", types.float32)):
    for _name, _function in _FLOAT_FUNCTIONS.items():
        _serve(_form.format(_name), _function, _type)
    _serve(_form.format("sincos"), _sincos, _type, types.UniTuple(_type, 2))
for _name, (_function, _type) in _INTEGER_FUNCTIONS.items():
    _serve(_name, _function, _type)


@routine("math.modf")
def _modf(x: Any) -> Any:
    whole = math.trunc(x)
    return math.copysign(math.fmod(x, 1) if math.isfinite(x) else 0, x), whole


@routine("method.bit_count")
def _bit_count(x: Any) -> Any:
    return cuda.popc(x)


def _load(array: Any, i: Any) -> Any:
    return array[i]


def _store(array: Any, i: Any, value: Any) -> None:
    array[i] = value


# Cache hints change no value.
routine(*(f"cuda.ld{hint}" for hint in ("ca", "cg", "cs", "lu", "cv")))(_load)
routine(*(f"cuda.st{hint}" for hint in ("cg", "cs", "wb", "wt")))(_store)
