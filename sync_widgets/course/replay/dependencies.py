"""For the fingerprint: tells user objects from library objects, and unwraps library wrappers."""

import ast
import enum
import functools
import importlib
import importlib.util
import inspect
import pathlib
import sys
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from sync_widgets.common.errors import NoRecordingError
from sync_widgets.libraries.user_code import is_library, top_package

# Numba's own CUDA target and numba-cuda keep different defaults for the other options.
_KERNEL_OPTIONS = ("fastmath", "debug", "max_registers", "launch_bounds")
_CUPY_KERNEL_FIELDS = {
    "RawKernel": "name code options",
    "ElementwiseKernel": "name in_params out_params operation preamble kwargs",
    "ReductionKernel": "name in_params out_params map_expr reduce_expr post_map_expr identity",
}


def is_users_function(function: FunctionType) -> bool:
    return not is_library(function.__code__.co_filename, function.__globals__.get("__name__"))


def is_users_module(module: ModuleType | None) -> bool:
    if module is None:
        return False
    location = getattr(module, "__file__", None) or next(iter(getattr(module, "__path__", ())), "")
    return module.__name__ == "__main__" or (
        bool(location) and not is_library(location, module.__name__)
    )


def is_written_member(name: str, member: Any) -> bool:
    """False for what Python and dataclasses add to a class, which differs between versions."""
    if isinstance(member, FunctionType):
        is_generated = member.__code__.co_filename == "<string>" or name.startswith("__annotate")
        return is_users_function(member) and not is_generated
    is_slot = type(member).__name__ in ("member_descriptor", "_tuplegetter")
    return not is_slot and not name.startswith(("__", "_abc_", "_field", "_make"))


def wrapped_parts(value: Any) -> list[Any] | None:
    """The user's objects inside a library wrapper: a kernel's function, a partial's arguments."""
    if isinstance(value, enum.Enum):
        return [type(value).__name__, value.name, value.value]
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, property):
        return [value.fget, value.fset]
    if isinstance(value, functools.cached_property):
        return [value.func]
    if hasattr(value, "py_func"):
        options = getattr(value, "targetoptions", {})
        return [value.py_func, {key: options[key] for key in _KERNEL_OPTIONS if options.get(key)}]
    if hasattr(value, "__wrapped__") and _wraps_users_function(value):
        return [value.__wrapped__]
    if fields := _CUPY_KERNEL_FIELDS.get(type(value).__name__):
        return [str(getattr(value, field)) for field in fields.split()]
    return None


def _wraps_users_function(value: Any) -> bool:
    wrapped = inspect.unwrap(value)
    return isinstance(wrapped, FunctionType) and is_users_function(wrapped)


def library_object(name: str, value: Any) -> Any:
    if isinstance(value, np.dtype):
        return str(value)
    if isinstance(value, pathlib.PurePath):
        return value.as_posix()
    if top_package(type(value).__module__) == "numba" and hasattr(value, "bitwidth"):
        return ["numba", str(value)]
    value = inspect.unwrap(value) if callable(value) else value  # the virtual GPU's clocks
    if inspect.isroutine(value) or isinstance(value, type | np.ufunc):
        # Not its module, which libraries and Python move things between.
        return ["library", value.__name__]
    raise NoRecordingError(
        f"An experiment uses `{name}`, a {type(value).__name__} made outside it, whose state no "
        "recording can be matched to. Create it inside the experiment."
    )


def imported_user_modules(nodes: list[ast.AST], package: str | None) -> dict[str, ModuleType]:
    """Libraries are left alone: they may be missing here, as CuPy often is."""
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [
        importlib.util.resolve_name("." * node.level + (node.module or ""), package)
        for node in nodes
        if isinstance(node, ast.ImportFrom)
    ]
    modules = {}
    for name in names:
        if top_package(name) in sys.stdlib_module_names or is_library("", name):
            continue
        spec = importlib.util.find_spec(top_package(name))
        location = spec and (spec.origin or next(iter(spec.submodule_search_locations or ()), None))
        if location and not is_library(location, name):
            modules[name] = importlib.import_module(name)
    return modules
