"""A key that is equal for two functions only if they compile to the same code."""

import contextlib
import dis
import functools
from collections.abc import Hashable
from types import CodeType, ModuleType
from typing import Any

import numpy as np
from numba.core.typing import signature


class _Identity:
    """Holds the object, so that no other takes its address."""

    def __init__(self, value: object) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and other.value is self.value


def python_function(value: Any) -> Any:
    """The function behind any kind of device function, or None."""
    if isinstance(value, ModuleType | type):
        return None
    function = getattr(value, "py_func", None)
    return function if hasattr(function, "__code__") else None


def declared_signatures(device_function: Any) -> tuple[Any, ...]:
    """Those given to its decorator, to which its arguments and result are cast."""
    if getattr(device_function, "_can_compile", True):
        declared = getattr(device_function, "declared", None) or ()
        return tuple(signature(result, *arguments) for arguments, result in declared)
    return tuple(device_function.nopython_signatures)


def fingerprint(function: Any, within: tuple[Any, ...] = ()) -> Hashable:
    if function in within:
        return within.index(function)
    code, within = function.__code__, (*within, function)
    names = _names(code, "LOAD_ATTR", "LOAD_METHOD")
    values = [function.__globals__.get(name, _Identity) for name in _names(code, "LOAD_GLOBAL")]
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # an empty cell
            values.append(cell.cell_contents)
    values += [function.__defaults__, *(function.__kwdefaults__ or {}).values()]
    return code, code.co_filename, tuple(_frozen(value, names, within) for value in values)


@functools.lru_cache(maxsize=512)
def _names(code: CodeType, *opnames: str) -> list[str]:
    own = {each.argval for each in dis.get_instructions(code) if each.opname in opnames}
    inner = (_names(each, *opnames) for each in code.co_consts if isinstance(each, CodeType))
    return sorted(own.union(*inner))


def _frozen(value: Any, names: list[str], within: tuple[Any, ...]) -> Hashable:
    if type(value) in (bool, int, float, complex, str):
        return repr(value)
    if isinstance(value, tuple):
        return type(value), tuple(_frozen(part, names, within) for part in value)
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype, value.shape, np.isfortran(np.asarray(value)), value.tobytes()
    if isinstance(value, ModuleType):
        if value in within or value.__name__.partition(".")[0] in ("numba", "numpy"):
            return _Identity(value)
        members = vars(value)
        used = (members[name] for name in names if name in members)
        return _Identity(value), tuple(_frozen(each, names, (*within, value)) for each in used)
    if function := python_function(value):
        return fingerprint(function, within), declared_signatures(value)
    return _Identity(value)
