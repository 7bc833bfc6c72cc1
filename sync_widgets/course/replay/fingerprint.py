"""The content hash of an experiment: the user's code and data that it transitively refers to."""

import ast
import contextlib
import hashlib
import json
import sys
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from sync_widgets.course.replay.canonical_code import canonical, definitions_of, global_names
from sync_widgets.course.replay.dependencies import (
    imported_user_modules,
    is_users_function,
    is_users_module,
    is_written_member,
    library_object,
    wrapped_parts,
)

_PLAIN = (type(None), bool, int, float, complex, str, bytes, range, slice, type(...))


def digest(description: Any) -> str:
    return hashlib.sha256(json.dumps(description, sort_keys=True).encode()).hexdigest()[:12]


class Fingerprint:
    """`describe` returns canonical JSON values; `parts` gathers a digest for each name visited."""

    def __init__(self) -> None:
        self.parts: dict[str, str] = {}
        self.filenames: set[str] = set()
        self._open: list[int] = []

    def describe(self, name: str, value: Any, attributes: frozenset[str] = frozenset()) -> Any:
        if id(value) in self._open:
            return ["cycle", self._open.index(id(value))]
        self._open.append(id(value))
        try:
            return self._describe(name, value, attributes)
        finally:
            self._open.pop()

    def _describe(self, name: str, value: Any, attributes: frozenset[str]) -> Any:
        def inner(part: Any) -> Any:
            return self.describe(name, part, attributes)

        cls = type(value)
        if cls in _PLAIN:
            return ascii(value)
        if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
            return [value.dtype.str, value.shape, hashlib.sha256(value.tobytes()).hexdigest()]
        if isinstance(value, list | tuple):
            return [cls.__name__, *map(inner, value)]
        if isinstance(value, set | frozenset):
            return ["set", *sorted(digest(inner(item)) for item in value)]
        if isinstance(value, dict):
            return ["dict", *map(inner, value.items())]
        if isinstance(value, ModuleType):
            return self._module(value, attributes)
        if isinstance(value, FunctionType) and is_users_function(value):
            return self._function(value)
        if isinstance(value, type) and is_users_module(sys.modules.get(value.__module__)):
            members = {k: v for k, v in vars(value).items() if is_written_member(k, v)}
            return ["class", value.__name__, inner(value.__bases__), inner(members)]
        if parts := wrapped_parts(value):
            return inner(parts)
        if is_users_module(sys.modules.get(cls.__module__)) or cls is SimpleNamespace:
            slots = {slot: getattr(value, slot, None) for slot in getattr(cls, "__slots__", ())}
            return [inner(cls), inner(getattr(value, "__dict__", slots))]
        return library_object(name, value)

    def _function(self, function: FunctionType) -> Any:
        definitions = definitions_of(function)
        nodes = [node for definition in definitions for node in ast.walk(definition)]
        attributes = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
        attributes |= {node.name for node in nodes if isinstance(node, ast.alias)}
        scope, code = function.__globals__, function.__code__
        self.filenames.add(code.co_filename)
        used = {name: scope[name] for name in global_names(code) if name in scope}
        used.pop("__name__", None)
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):  # a variable that is not assigned yet
                used[name] = cell.cell_contents
        used |= imported_user_modules(nodes, scope.get("__package__"))
        own_code = canonical(definitions)
        self.parts[function.__name__] = digest(own_code)
        described = {}
        for name in sorted(used):
            described[name] = self.describe(name, used[name], frozenset(attributes))
            if not callable(used[name]):
                self.parts[name] = digest(described[name])
        defaults = (function.__defaults__, function.__kwdefaults__)
        return [own_code, described, self.describe(function.__name__, defaults)]

    def _module(self, module: ModuleType, attributes: frozenset[str]) -> Any:
        if not is_users_module(module):
            return module.__name__
        members = vars(module)
        used = sorted(name for name in attributes & members.keys() if not name.startswith("__"))
        return {name: self.describe(name, members[name], attributes) for name in used}
