"""Abstract interpretation of calls: which host arrays a callee reads, writes or retains."""

import ast
import sys
import types
from typing import Any

import numpy as np

from sync_widgets.libraries.user_code import top_package
from sync_widgets.sources.host import known_functions as known
from sync_widgets.sources.host import lookup, values
from sync_widgets.sources.host.clocks import Reading, clock_for
from sync_widgets.sources.host.effects import Effects
from sync_widgets.sources.host.syntax import end_of, last_name
from sync_widgets.sources.host.values import DEVICE, FRESH, OPAQUE, CallResult, KnownObject, View

_NAMED = (types.FunctionType, types.BuiltinFunctionType, types.MethodDescriptorType, type)


class Call:
    """Each method records the call's effects, and returns the abstract value of its result."""

    def __init__(
        self, effects: Effects, node: ast.Call, args: list[Any], keywords: dict[str | None, Any]
    ) -> None:
        self._effects = effects
        self._node = node
        self._name = last_name(node.func) or ""
        self._args = args
        self._may_not_copy = keywords.get("copy", True) is not True
        self._out = keywords.pop("out", None)
        self._keywords = list(keywords)
        self._inputs = [*args, *keywords.values()]

    def method(self, owner: Any, member: Any) -> Any:
        if type(owner) is View:
            return self._array_method(owner)
        if type(owner) is KnownObject:
            if lookup.is_plain_container(owner.value) and not _is_users(member):
                return self._container_method(owner)
            if member is not OPAQUE:
                return self.function(member, owner)
        if owner is DEVICE or self._name in known.TRANSFERS:
            result = self._device_call()
            unknown = owner is OPAQUE or type(owner) in (KnownObject, CallResult)
            return OPAQUE if unknown and result is FRESH and self._name == "get" else result
        if self._name in known.READING_METHODS or type(owner) is str:
            self._effects.access(self._node, "read", owner)
            return self._compute()
        if self._name in known.WRITING_METHODS and self._name != "put":
            self._effects.access(self._node, "write", owner)
            return self._compute()
        self._effects.access_all(self._node, "keep", [*self._inputs, self._out])
        if type(owner) is CallResult:
            return CallResult(None)
        return OPAQUE if owner is OPAQUE or type(owner) is KnownObject else FRESH

    def function(self, callee: Any, owner: KnownObject | None = None) -> Any:
        if callee is DEVICE:
            return self._device_call()
        if type(callee) is not KnownObject:
            if not isinstance(self._node.func, ast.Subscript):  # else a launch
                self._effects.access_all(self._node, "keep", [*self._inputs, self._out])
            return CallResult(end_of(self._node))
        function = callee.value
        if clock := clock_for(function):
            reading = Reading(clock)
            self._effects.add(self._node, reading)
            return reading
        if values.is_users(function):
            return CallResult(end_of(self._node))
        if type(function) is types.BuiltinMethodType:
            receiver = values.abstract(function.__self__, callee.name)
            self._name = function.__name__
            if type(receiver) is View or receiver is DEVICE:
                return self.method(receiver, callee)
        module = _module_of(function)
        if values.is_gpu_module(module):
            return self._device_call()
        if top_package(module) == "numpy":
            return self._numpy_function(function)
        if module == "builtins" and owner is None:
            return self._builtin(function)
        if top_package(module) in sys.stdlib_module_names:
            name = getattr(function, "__name__", "") if type(function) in _NAMED else ""
            if name in known.STANDARD_WRITERS and self._args:
                self._out = self._inputs.pop(0)
            if name in known.STANDARD_READERS | known.STANDARD_WRITERS and not _stores(module):
                self._compute()
                return FRESH
        if top_package(module) in known.FORWARDING_MODULES:
            if not any(map(_is_users, self._inputs)):
                self._effects.access_all(self._node, "keep", self._inputs)
        elif not _stores(module):
            for given in (*self._inputs, self._out):
                self._effects.access_all(
                    self._node, "unknown" if type(given) is View else "keep", given
                )
        if owner and type(owner.value) is not types.ModuleType:
            return OPAQUE
        return self._may_alias(self._inputs)

    def _device_call(self) -> Any:
        if self._name.startswith("assert_"):  # cupy.testing compares on the host
            return self._compute()
        if self._name not in known.DEVICE_TO_HOST_COPIES:
            return DEVICE
        return next((v for v in (self._out, *self._inputs) if type(v) is View), FRESH)

    def _array_method(self, view: View) -> Any:
        if self._name in known.RESHAPES:
            return self._reshaped(view, self._name, self._args)
        if self._name in known.TRANSFERS:  # Numba's mapped arrays are device arrays too
            return self._device_call()
        if self._name in known.WRITING_METHODS:
            self._effects.access(
                self._node, "write", view.inexact() if self._name == "put" else view
            )
        elif self._name in known.READING_METHODS and not self._may_not_copy:
            partly = self._name in ("take", "item", "compress", "trace", "searchsorted")
            partly = partly and view.array.size > 1
            self._effects.access(self._node, "read", view.inexact() if partly else view)
        else:
            self._effects.access(self._node, "keep", view)
            return view.inexact()
        return self._compute()

    def _reshaped(self, view: View, method: str, args: list[Any]) -> View:
        if method in ("reshape", "ravel") and not view.array.flags.c_contiguous:
            self._effects.access(self._node, "keep", view)  # it may have to copy
            return view.inexact()
        flat = [n for arg in args for n in (arg if type(arg) is tuple else (arg,))]
        if not self._node.keywords and all(type(n) in lookup.INTEGERS for n in flat):
            try:
                return View(getattr(view.array, method)(*args), view.name, view.exact)
            except (ValueError, TypeError, AttributeError):
                pass
        return view.inexact()

    def _container_method(self, owner: KnownObject) -> Any:
        if self._name in ("append", "appendleft", "add", "insert", "clear", "keys", "update"):
            return FRESH
        if self._name == "extend":
            self._effects.iterate(self._node, self._args[0] if self._args else None)
            return FRESH
        return self._may_alias([owner, *self._inputs])

    def _numpy_function(self, function: Any) -> Any:
        first = self._inputs[0] if self._inputs else None
        name = self._name if type(function) is np.ufunc else getattr(function, "__name__", "")
        if name in known.NUMPY_METADATA_ONLY:
            return FRESH
        if name in ("array", "astype") and self._may_not_copy:
            name = "asarray"
        if name in known.NUMPY_VIEWS and type(first) not in (list, tuple, KnownObject):
            if type(first) is not View:
                return self._may_alias(self._inputs)
            if name in ("asarray", "asanyarray") and len(self._inputs) == 1:
                return first
            if name.startswith(("as", "nd", "require")):  # these may read
                self._effects.access(self._node, "keep", first)
            return first.inexact()
        if name in known.NUMPY_WRITES_FIRST | known.NUMPY_WRITES_PART_OF_FIRST and self._inputs:
            by_keyword = (
                i for i, k in enumerate(self._keywords) if k in known.NUMPY_TARGET_KEYWORDS
            )
            self._out = self._inputs.pop(0 if self._args else next(by_keyword, 0))
        elif type(function) is np.ufunc and len(self._args) > function.nin:
            self._out = self._inputs.pop(function.nin)
        masked = any(keyword.arg == "where" for keyword in self._node.keywords)
        partly = name in known.NUMPY_WRITES_PART_OF_FIRST or name.startswith(("take", "diag"))
        return self._compute(exactly=not (masked or partly))

    def _builtin(self, function: Any) -> Any:
        name, args = function.__name__, self._args
        first = args[0] if args else None
        if name == "len" and type(first) is View and first.exact and first.array.ndim:
            return len(first.array)
        sized: Any = first.value if type(first) is KnownObject else first
        if name == "len" and (type(sized) in (bytes, str, range) or _is_sequence(first)):
            return len(sized)
        if function in (min, max, int) and args and all(type(a) in lookup.INTEGERS for a in args):
            return function(*args) if (len(args) == 1) == (function is int) else FRESH
        if name in known.BUILTINS_METADATA_ONLY:
            return FRESH
        if name in known.BUILTINS_THAT_READ:
            return self._compute()
        if name == "memoryview":
            return first
        for given in self._inputs:
            if name in known.BUILTINS_THAT_ITERATE:
                self._effects.iterate(self._node, given)
            elif name not in ("next", "getattr", "setattr"):
                self._effects.access_all(self._node, "keep", given)
        return OPAQUE if name in ("next", "eval") else self._may_alias(self._inputs)

    def _compute(self, exactly: bool = True) -> Any:
        """Reads the inputs and writes `out`. Unless `exactly`, those are may-accesses."""
        effects = self._effects
        outer, effects.conditional = effects.conditional, effects.conditional or not exactly
        for given in self._inputs:
            in_object = type(given) is KnownObject and not lookup.is_plain_container(given.value)
            effects.access_all(self._node, "keep" if in_object else "read", given)
        effects.access_all(self._node, "write", self._out)
        effects.conditional = outer
        return FRESH if self._out is None else self._out

    @staticmethod
    def _may_alias(sources: list[Any]) -> Any:
        """The abstract value of a result that may alias any array in `sources`."""
        kinds = {type(view) for view in values.arrays_within(sources)}
        if kinds == {CallResult}:
            return CallResult(None)
        return OPAQUE if kinds else FRESH


def _is_sequence(abstract_value: Any) -> bool:
    return type(abstract_value) is KnownObject and type(abstract_value.value) in (
        list,
        tuple,
        dict,
        bytearray,
    )


def _stores(module: str) -> bool:
    return top_package(module) in known.STORING_MODULES


def _is_users(abstract_value: Any) -> bool:
    return type(abstract_value) is KnownObject and values.is_users(abstract_value.value)


def _module_of(function: Any) -> str:
    cls = type(function)
    if cls in (types.MethodDescriptorType, types.WrapperDescriptorType):
        return str(function.__objclass__.__module__)
    if cls is types.BuiltinFunctionType and function.__module__ is None:
        return type(function.__self__).__module__
    if issubclass(cls, type | types.FunctionType | types.BuiltinFunctionType | types.MethodType):
        return str(function.__module__)
    return str(function.__module__) if "cython" in cls.__name__ else cls.__module__
