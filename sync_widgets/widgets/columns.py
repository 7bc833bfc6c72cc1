"""Keeps a view model small."""

from collections.abc import Hashable
from typing import Any, Generic, TypeVar

View = dict[str, Any]
T = TypeVar("T", bound=Hashable)


class Shared(Generic[T]):
    """A loop repeats the same words thousands of times, so they are sent once and numbered."""

    def __init__(self) -> None:
        self._indexes: dict[T, int] = {}

    def index(self, value: T) -> int:
        return self._indexes.setdefault(value, len(self._indexes))

    def values(self) -> list[T]:
        return list(self._indexes)
