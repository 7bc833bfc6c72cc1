"""NumPy column tables and value interning, which keep a view model small and quick to build."""

from collections.abc import Hashable, Iterable
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sync_widgets.analysis.happens_before.access_table import first_places, numbered

View = dict[str, Any]
Column = NDArray[Any]
Table = NDArray[np.void]  # its columns have names
T = TypeVar("T", bound=Hashable)


class Interner(Generic[T]):
    """Numbers distinct values, so that text which a loop repeats is sent only once."""

    def __init__(self) -> None:
        self._indexes: dict[T, int] = {}

    def index(self, value: T) -> int:
        return self._indexes.setdefault(value, len(self._indexes))

    def values(self) -> list[T]:
        return list(self._indexes)


def table(**columns: ArrayLike) -> Table:
    """The first column gives the length. A single number fills its column."""
    arrays = {name: np.asarray(column) for name, column in columns.items()}
    rows = np.empty(len(next(iter(arrays.values()))), [(n, a.dtype) for n, a in arrays.items()])
    for name, array in arrays.items():
        rows[name] = array
    return rows


def groups(keys: Iterable[Hashable]) -> tuple[list[int], Column]:
    """The position of each distinct key's first occurrence, and every key's group number."""
    numbers = numbered(keys)
    return first_places(numbers).tolist(), numbers
