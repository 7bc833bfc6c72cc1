"""A launch's arguments: their Numba types, and their bytes as the native code reads them."""

import enum
import functools
from collections.abc import Sequence
from typing import Any

import numba
import numpy as np
from numba.core import errors, types
from numba.np import numpy_support

from sync_widgets.sources.virtual.unsupported import needs_a_gpu
from sync_widgets.trace.array_layout import numpy_layout
from sync_widgets.trace.regions import Layout


def type_of(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        flags = value.flags
        layout = "C" if flags.c_contiguous else "F" if flags.f_contiguous else "A"
        return _array_type(value.dtype, value.ndim, layout)
    if isinstance(value, tuple):
        return types.BaseTuple.from_types([type_of(each) for each in value], type(value))
    if isinstance(value, np.generic):
        return _item_type(value.dtype)
    if value is None or isinstance(value, int | float | complex | enum.Enum):
        try:
            return numba.typeof(value)
        except ValueError as error:
            raise TypeError(f"A kernel cannot take {value!r}: {error}") from None
    raise TypeError(f"A kernel cannot take a {type(value).__name__}. Pass an array or a number.")


@functools.lru_cache(maxsize=256)
def _array_type(dtype: np.dtype[Any], ndim: int, layout: str) -> Any:
    return types.Array(_item_type(dtype), ndim, layout)


@functools.lru_cache(maxsize=256)
def _item_type(dtype: np.dtype[Any]) -> Any:
    if dtype == np.float16 or dtype.kind in "SU":
        raise needs_a_gpu(f"A kernel's use of {dtype}")
    try:
        if not dtype.hasobject:
            return numpy_support.from_dtype(dtype)
    except (errors.NumbaError, NotImplementedError):
        pass
    raise TypeError(f"A kernel cannot take data of type {dtype}.")


def fits(given: Any, declared: Any) -> bool:
    """Whether an argument of one type can be passed for a parameter of the other."""
    if isinstance(declared, types.Array):
        is_alike = isinstance(given, types.Array) and given.copy(layout="A") == types.Array(
            declared.dtype, declared.ndim, "A"
        )
        return bool(is_alike and declared.layout in ("A", given.layout))
    if isinstance(declared, types.BaseTuple):
        is_alike = isinstance(given, types.BaseTuple) and len(given) == len(declared)
        return is_alike and all(map(fits, given, declared))
    if isinstance(declared, types.Number | types.Boolean):
        is_narrowed = isinstance(given, types.Complex) and not isinstance(declared, types.Complex)
        return isinstance(given, types.Number | types.Boolean) and not is_narrowed
    return bool(given == declared)


class PackedArguments:
    def __init__(self, values: Sequence[Any], declared: Sequence[Any]) -> None:
        self.layouts: list[Layout] = []  # of the arrays
        self._held: list[Any] = []  # so that their memory outlives the launch
        self._words: list[int] = []
        for value, kind in zip(values, declared, strict=True):
            self._add(value, kind)
        self.words = np.array([*self._words, 0], np.int64)

    def _add(self, value: Any, kind: Any) -> None:
        if isinstance(kind, types.BaseTuple):
            for pair in zip(value, kind, strict=True):
                self._add(*pair)
        elif isinstance(kind, types.Array):
            address, _, shape, strides = layout = numpy_layout(value)
            self._held.append(value)
            self.layouts.append(layout)
            self._words += [address, *shape, *strides]
        elif isinstance(kind, types.Record):
            self._held.append(np.array(value, copy=True))
            self._words.append(self._held[-1].ctypes.data)
        elif value is None:
            self._words += [0, 0]
        else:
            if isinstance(kind, types.EnumMember):
                value, kind = value.value, kind.dtype
            scalar = np.array(value).astype(numpy_support.as_dtype(kind))
            self._words += np.frombuffer(scalar.tobytes().ljust(16, b"\0"), np.int64).tolist()
