"""Builds the arguments of a learner's function, and compares its result with the expected one."""

import functools
import inspect
import numbers
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from sync_widgets.trace.array_layout import numpy_layout, region_of
from sync_widgets.trace.regions import Region


class Located(NamedTuple):
    """An array or a number among the arguments or in the result."""

    values: np.ndarray[Any, Any]
    region: Region | None = None
    on_host: bool = True


def called_with(function: Callable[..., Any], case: Mapping[str, Any], seed: int) -> Any:
    """`inputs` and `expected` get the seed if they need a `seed`, and the case has none."""
    try:
        wanted = inspect.signature(function).parameters.get("seed")
    except ValueError:  # a built-in function
        wanted = None
    is_wanted = wanted is not None and wanted.default is wanted.empty
    return function(**({"seed": seed, **case} if is_wanted else case))


def arguments_from(
    inputs: Callable[..., Any], case: Mapping[str, Any], seed: int = 0
) -> tuple[Any, ...]:
    arguments = called_with(inputs, case, seed)
    return arguments if isinstance(arguments, tuple) else (arguments,)


def copied_to_host(result: Any) -> tuple[Any, list[Region]]:
    """The result with its device arrays copied to the host, and its host arrays' regions."""
    on_host = []

    def fetched(value: Any) -> Any:
        if isinstance(value, tuple | list):
            return [fetched(part) for part in value]
        if isinstance(value, np.ndarray):
            on_host.append(region_of(numpy_layout(value)))
            return np.array(value)
        if hasattr(value, "__cuda_ndarray__"):
            return value.bind(0).copy_to_host()
        return value.get() if hasattr(value, "__cuda_array_interface__") else value

    return fetched(result), on_host


def located(value: Any) -> list[Located]:
    """Each array in it, as it is now. A partial function holds those that it was given."""
    if isinstance(value, functools.partial):
        value = [*value.args, *value.keywords.values()]
    if isinstance(value, tuple | list):
        if value and all(isinstance(each, numbers.Number) for each in value):
            return [Located(np.array(value))]
        return [found for each in value for found in located(each)]
    if isinstance(value, np.ndarray):
        return [Located(np.array(value), region_of(numpy_layout(value)))]
    if interface := getattr(value, "__cuda_array_interface__", None):
        values = np.asarray(copied_to_host(value)[0])
        layout = (interface["data"][0], values.itemsize, values.shape, value.strides)
        return [Located(values, region_of(layout), on_host=False)]
    return [Located(np.array(value))] if isinstance(value, numbers.Number) else []


def difference(
    result: Any, expected: Any, tolerance: float, name: str = "The result"
) -> str | None:
    """How they differ, if they do. A tuple is compared part by part, and `...` is anything."""
    if expected is ... and result is not None:
        return None
    if result is None and expected is not None:
        return f"{name} is None. Is a `return` missing?"
    if isinstance(expected, tuple):
        if not isinstance(result, list) or len(result) != len(expected):
            return f"{name} should have {len(expected)} parts."
        parts = enumerate(zip(result, expected, strict=True), 1)
        found = (difference(*pair, tolerance, f"Part {n} of {name.lower()}") for n, pair in parts)
        return next(filter(None, found), None)
    wanted = np.asarray(expected)
    try:
        got = np.asarray(result)
        if got.shape != wanted.shape:
            return f"{name} has the shape {got.shape}, and should have {wanted.shape}."
        is_exact = wanted.dtype.kind not in "fc"
        right = got == wanted if is_exact else np.isclose(got, wanted, tolerance, tolerance, True)
    except (TypeError, ValueError):
        return f"{name} is a {type(result).__name__} that cannot be read as an array of numbers."
    if np.all(right):
        return None
    at = np.unravel_index(np.argmin(right), wanted.shape)
    example = f"is {got[at]!s}, and should be {wanted[at]!s}."
    if not at:
        return f"{name} {example}"
    count = f"{wanted.size - np.count_nonzero(right):,} of its {wanted.size:,} values"
    return f"{name} is wrong in {count}. The one at {list(map(int, at))} {example}"
