"""The abstract domain: what is known of an expression's value before its statement runs."""

import datetime
import enum
import functools
import itertools
import types
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sync_widgets.libraries import ADAPTERS
from sync_widgets.libraries.user_code import is_library
from sync_widgets.sources.host import lookup
from sync_widgets.sources.host.clocks import clock_for
from sync_widgets.sources.host.syntax import Point
from sync_widgets.sources.host.variable_names import is_users_class, members_of
from sync_widgets.trace.regions import Region

_GPU_PACKAGES = ("cuda.", *(f"{name}." for one in ADAPTERS for name in one.device_modules))
_GPU_MODULES = (*_GPU_PACKAGES, "sync_widgets.sources.virtual.")  # with Numba's stand-ins
_PLAIN = (int, float, complex, str, bytes, range, slice, type(None), np.generic, datetime.datetime)
_MOST_MEMBERS = 1024


class Symbolic(enum.Enum):
    """Abstract values with no concrete object behind them. OPAQUE is the lattice's top."""

    FRESH = "a number or a new object, and so no watched memory"
    DEVICE = "an object of a GPU library, whose accesses are CUDA calls"
    OPAQUE = "anything, watched memory included"


FRESH, DEVICE, OPAQUE = Symbolic.FRESH, Symbolic.DEVICE, Symbolic.OPAQUE


@dataclass(slots=True)
class View:
    """All of a host array if `exact`, and otherwise some unknown part of it."""

    array: np.ndarray[Any, Any]
    name: str
    exact: bool = True

    def inexact(self) -> "View":
        return replace(self, exact=False)

    def region(self) -> Region:
        array = self.array
        steps = zip(array.shape, array.strides, strict=True)
        return Region.of(array.__array_interface__["data"][0], array.itemsize, steps)


@dataclass(slots=True)
class KnownObject:
    """A concrete container or other object, with the expression that names it."""

    value: Any
    name: str


@dataclass(slots=True)
class CallResult:
    """The future return value of the user call that ends at `point`, or of any if None."""

    point: Point | None


def abstract(value: Any, name: str) -> Any:
    """The abstraction function. Numbers and strings are their own abstract values."""
    cls: type = type(value)
    kind = _kind_of(cls)
    if kind == "plain":
        return value
    if kind == "array":
        try:
            return View(np.asarray(value), name)
        except (ValueError, TypeError, NotImplementedError):  # a released or exotic memoryview
            return FRESH
    if kind == "device" or (cls is types.ModuleType and is_gpu_module(value.__name__)):
        return DEVICE
    if value is lookup.MISSING:
        return OPAQUE
    if cls is types.GeneratorType:
        return CallResult(None)
    return value if value is Ellipsis else KnownObject(value, name)


def is_inert(value: Any) -> bool:
    """Whether no expression made of such values alone can reach host arrays or a clock."""
    cls: type = type(value)
    if _kind_of(cls) in ("plain", "device"):
        return True
    if cls is types.ModuleType:
        return value.__name__ in ("numpy", "math") or is_gpu_module(value.__name__)
    if cls is types.BuiltinFunctionType:
        return value.__module__ == "builtins" and not clock_for(value)
    return value is range or value is int or value is float


def arrays_within(value: Any, depth: int = 2) -> Iterator[Any]:
    """The abstract values within `value` that may alias host arrays, containers included."""
    if type(value) in (View, CallResult) or value is OPAQUE:
        yield value
    elif type(value) in (list, tuple):
        for member in value:
            yield from arrays_within(member, depth)
    elif type(value) is KnownObject and depth:
        for count, member in enumerate(abstract_members(value)):
            if count == _MOST_MEMBERS:
                yield OPAQUE
                return
            if count == 8 and type(member) in (int, float, str) and type(value.value) is list:
                return  # a long list of data
            yield from arrays_within(member, depth - 1)


def abstract_members(held: KnownObject) -> Iterator[Any]:
    value = held.value
    members: Any
    if not lookup.is_plain_container(value):
        pattern, members = members_of(value)
    elif issubclass(type(value), dict):
        pattern, members = "{}[{!r}]", dict.items(value)
    elif lookup.class_attribute(type(value), "__iter__").__class__ is types.FunctionType:
        return
    else:
        pattern, members = "{}[{!r}]", enumerate(value)
    for key, member in list(itertools.islice(members, _MOST_MEMBERS + 1)):
        spelt = type(key) in (int, str) and not is_inert(member)
        yield abstract(member, pattern.format(held.name, key) if spelt else held.name)


def is_gpu_module(name: Any) -> bool:
    return type(name) is str and f"{name}.".startswith(_GPU_MODULES)


def is_users(value: Any) -> bool:
    """Whether it is a function, class or object whose code we watch."""
    cls = type(value)
    if cls is types.MethodType:
        return is_users(value.__func__)
    if cls is functools.partial:
        return is_users(value.func)
    if cls is types.FunctionType:
        if "__wrapped__" in value.__dict__ and is_users(value.__dict__["__wrapped__"]):
            return True
        return not is_library(value.__code__.co_filename, value.__globals__.get("__name__"))
    return is_users_class(value if issubclass(cls, type) else cls)


@functools.lru_cache(maxsize=1024)
def _kind_of(cls: type) -> str:
    if issubclass(cls, np.ndarray | memoryview):
        return "array"
    if issubclass(cls, _PLAIN):
        return "plain"
    return "device" if any(is_gpu_module(base.__module__) for base in cls.__mro__) else "other"
