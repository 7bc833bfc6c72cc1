"""Instruments a launch's arrays, shared memory and barriers, to report to a KernelChecker."""

import inspect
import threading
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from sync_widgets.sources.virtual.arrays import uninitialised
from sync_widgets.sources.virtual.driver import Array
from sync_widgets.sources.virtual.footprint import KernelArray
from sync_widgets.sources.virtual.kernel_checker import KernelChecker, users_line
from sync_widgets.trace.records import Mode


class InstrumentedLaunch:
    def __init__(self, kernel: str) -> None:
        self.checker = KernelChecker(kernel)
        self._shared: dict[Any, Array] = {}

    def arguments(self, function: Callable[..., Any], args: tuple[Any, ...]) -> tuple[Any, ...]:
        def watched(arg: Any, name: str) -> Any:
            if isinstance(arg, tuple):
                return tuple(watched(part, name) for part in arg)
            is_array = isinstance(arg, KernelArray)
            return _WatchedArray(arg, self.checker, f"`{name}`", False) if is_array else arg

        named = inspect.signature(function).bind(*args).arguments
        return tuple(watched(arg, name) for name, arg in named.items())

    def member(self, name: str, member: Any) -> Any:
        """In place of the simulator's `cuda.name`."""

        def barrier(*args: Any) -> Any:
            result = member(*args)
            self.checker.pass_barrier()
            return result

        def shared_array(shape: Any, dtype: Any) -> _WatchedArray:
            data = member.array(shape, dtype)
            if shape != 0:  # the simulator would give every call from here the same array
                thread: Any = threading.current_thread()
                place = tuple(thread.blockIdx), users_line()
                data = self._shared.setdefault(place, uninitialised(shape, data.dtype, None, "C"))
            return _WatchedArray(KernelArray.of(data), self.checker, "a shared array", True)

        if name == "shared":
            return SimpleNamespace(array=shared_array)
        return barrier if name.startswith("syncthreads") else member


class _WatchedArray(KernelArray):
    def __init__(
        self, array: KernelArray, checker: KernelChecker, name: str, is_shared: bool
    ) -> None:
        super().__init__(array._data, array._addresses, array._used)
        self._checker, self._name, self._is_shared = checker, name, is_shared

    def __getitem__(self, index: Any) -> Any:
        if self._check_bounds("read", index):
            return self.dtype.type(0)
        value = super().__getitem__(index)
        if isinstance(value, KernelArray):
            return _WatchedArray(value, self._checker, self._name, self._is_shared)
        return value

    def __setitem__(self, index: Any, value: Any) -> None:
        if not self._check_bounds("write", index):
            super().__setitem__(index, value)

    def __iter__(self) -> Any:
        return (self[i] for i in range(len(self)))  # no IndexError would end the loop

    def _check_bounds(self, mode: Mode, index: Any) -> bool:
        parts = zip(index if isinstance(index, tuple) else (index,), self.shape, strict=False)
        is_outside = any(isinstance(i, int | np.integer) and not -n <= i < n for i, n in parts)
        if is_outside:
            self._checker.note_out_of_bounds(mode, self._name, index, self.shape)
        return is_outside

    def _record(self, mode: Mode, addresses: list[int]) -> None:
        super()._record(mode, addresses)
        self._checker.access(mode, self._name, addresses, self._is_shared)
