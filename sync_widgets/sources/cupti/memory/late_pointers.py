"""Finds the pointers in a launch's parameters after the capture, among the allocations it met."""

import bisect
import struct
from collections.abc import Iterable

from sync_widgets.sources.cupti.memory.allocations import Pointer
from sync_widgets.sources.rawlog.log import ADDRESSES, RawAllocation


class LatePointers:
    """Takes launches and frees in order. Of the allocations at one address, the oldest is live."""

    def __init__(self, allocations: list[RawAllocation]) -> None:
        self._allocations = allocations
        self._freed: set[int] = set()
        self._live: list[tuple[int, int, int]] | None = None  # start, end and index

    def free(self, indexes: Iterable[int]) -> None:
        self._freed.update(indexes)
        self._live = None

    def among(self, parameters: list[bytes]) -> list[Pointer]:
        live = self._live = self._live or self._find_live()
        return [
            (position, 8 * place, word, live[after - 1][2])
            for position, parameter in enumerate(parameters)
            for place, word in enumerate(struct.unpack_from(f"<{len(parameter) // 8}Q", parameter))
            if word in ADDRESSES
            and (after := bisect.bisect(live, (word + 1,)))
            and word < live[after - 1][1]
        ]

    def _find_live(self) -> list[tuple[int, int, int]]:
        live: list[tuple[int, int, int]] = []
        for index, allocation in enumerate(self._allocations):
            start, end = allocation["address"], allocation["address"] + allocation["bytes"]
            place = bisect.bisect(live, (end,))
            if index not in self._freed and not (place and live[place - 1][1] > start):
                live.insert(place, (start, end, index))
        return live
