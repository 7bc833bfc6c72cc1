"""Decorators that serve a name, with generated code or with a device function."""

from collections.abc import Callable
from typing import Any, TypeVar

from numba.core import types

from sync_widgets.sources.virtual.engine.frontend.kernel_types import (
    INTRINSICS,
    ROUTINES,
    Intrinsic,
    IntrinsicType,
    Known,
)

Function = TypeVar("Function", bound=Callable[..., Any])


def intrinsic(
    name: str, typer: Callable[..., Any], is_pure: bool = False
) -> Callable[[Function], Function]:
    def register(emit: Function) -> Function:
        INTRINSICS[name] = Intrinsic(typer, emit, is_pure)
        return emit

    return register


def routine(*names: str) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        ROUTINES.update(dict.fromkeys(names, function))
        return function

    return register


def callable_from_routines(name: str) -> Any:
    return Known(IntrinsicType(name))


def are_integers(*given: Any) -> bool:
    return all(isinstance(each, types.Integer | types.Boolean) for each in given)


def are_real(*given: Any) -> bool:
    return all(isinstance(each, types.Integer | types.Boolean | types.Float) for each in given)
