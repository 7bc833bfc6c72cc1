"""Pickles a notebook's function, with its globals and the source of its cells."""

import functools
import io
import linecache
import marshal
import pickle
import sys
from collections.abc import Callable
from types import CodeType
from typing import Any, BinaryIO

import cloudpickle

_CACHED = type(functools.cache(len))
# What pickling an unpicklable object may raise.
PICKLING_ERRORS = (pickle.PicklingError, TypeError, ValueError)


class JobPickler(cloudpickle.Pickler):  # type: ignore[misc]  # cloudpickle ships no types
    def __init__(self) -> None:
        self._file = io.BytesIO()
        self._filenames: set[str] = set()
        super().__init__(self._file)

    def packed(self, content: Any) -> bytes:
        """Two pickles: the first is what the other process needs before it can load the second."""
        self.dump(content)
        cells = {name: linecache.getlines(name) for name in self._filenames}
        return pickle.dumps((sys.path, cells)) + self._file.getvalue()

    def reducer_override(self, value: Any) -> Any:
        cls = type(value)
        if cls is CodeType:  # cloudpickle would drop the name of its file
            self._filenames.add(value.co_filename)
            return marshal.loads, (marshal.dumps(value),)
        if cls is _CACHED and value.__module__ == "__main__":  # else pickled by reference
            return _cached, (value.__wrapped__, value.cache_parameters())
        if cls.__module__.startswith(("numba.cuda.cudadrv", "cupy")) and not callable(value):
            raise TypeError(f"a {cls.__name__} belongs to the GPU")
        return super().reducer_override(value)


def unpacked(file: BinaryIO) -> Any:
    sys.path[:], cells = pickle.load(file)
    for name, lines in cells.items():
        linecache.cache[name] = (0, None, lines, name)
    return pickle.load(file)


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)
