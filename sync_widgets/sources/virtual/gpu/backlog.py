"""Lazy evaluation of large repeated work, so that a timing loop costs no more than its first round.

A repeat takes the time that its first run took. Its effect is put off until other work uses its
memory, and is dropped if that memory is freed first.
"""

import collections
import gc
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

import numpy as np

from sync_widgets.sources.virtual.gpu import interrupts, memory
from sync_widgets.sources.virtual.gpu.memory import AddressSpace, Allocation, Array, address_of
from sync_widgets.sources.virtual.gpu.work import Stretch, Work

_LEAST_BYTES = 500_000  # smaller work is as quick to do as to put off


class Repeatable(NamedTuple):
    """Work whose duration hardly depends on the values in its arrays."""

    key: Hashable  # the same for the same work on other arrays of the same shapes
    run_on: Callable[[Sequence[Array]], Work]  # must hold no array itself


class Backlog:
    def __init__(self, space: AddressSpace) -> None:
        self.is_open = False
        self._space = space
        self._running = 0
        self._durations: dict[Hashable, list[Stretch]] = {}
        self._effects: collections.deque[Work] = collections.deque()
        self._involved: set[Allocation | None] = set()

    def run(self, work: Work, arrays: Sequence[Array], repeatable: Repeatable | None) -> Work:
        """Stands for `work` in the scheduler."""
        homes = [self._space.at(address_of(array)) for array in arrays]
        key = repeatable and self._key(repeatable, arrays, homes)
        self._drop_if_unobservable()
        if repeatable and key in self._durations and not self._running and self._has_room():
            self._effects.append(repeatable.run_on(list(map(_unowned, arrays, homes))))
            self._involved.update(homes)
            yield from self._durations[key]
            return
        if not self._involved.isdisjoint(homes):
            self.settle()
        stretches = []
        self._running += 1
        try:
            for stretch in work:
                stretches += [stretch] * bool(key)
                yield stretch
        finally:
            self._running -= 1
        if key:
            total = sum(stretch.ns for stretch in stretches)
            self._durations[key] = [Stretch(total, stretches[0].share)]

    def settle(self) -> None:
        self._drop_if_unobservable()
        try:
            while self._effects:
                for _ in self._effects.popleft():
                    interrupts.deliver()
        finally:
            self.drop()

    def close(self) -> None:
        self.is_open = False
        self._durations.clear()
        if self._effects:
            gc.collect()  # a reference cycle may be all that holds their arrays
        self.settle()

    def drop(self) -> None:
        self._effects.clear()
        self._involved.clear()

    def _key(
        self, repeatable: Repeatable, arrays: Sequence[Array], homes: list[Allocation | None]
    ) -> Hashable:
        # The host can look at any other kind of memory without a call.
        is_private = all(home and home.memory == "device" for home in homes)
        if self.is_open and is_private and sum(array.nbytes for array in arrays) >= _LEAST_BYTES:
            return repeatable.key, *((array.shape, array.strides, array.dtype) for array in arrays)
        return None

    def _drop_if_unobservable(self) -> None:
        if all(home is None or home.buffer() is None for home in self._involved):
            self.drop()

    def _has_room(self) -> bool:
        return sum(home.bytes for home in self._involved if home) <= memory.limit() // 2


def _unowned(array: Array, home: Allocation | None) -> Array:
    """A view that keeps the bytes, but lets their allocation end."""
    assert home is not None
    buffer = home.buffer()
    assert buffer is not None
    offset = address_of(array) - home.address
    return np.ndarray(array.shape, array.dtype, buffer.base, offset, array.strides)
