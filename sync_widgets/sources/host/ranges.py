"""An interval map of the host memory that GPU work has used. Only accesses to it are logged."""

import bisect
import threading
from typing import NamedTuple

from sync_widgets.trace.records import Memory


class Range(NamedTuple):
    start: int
    end: int
    memory: Memory
    allocation: int | None


class WatchedRanges:
    """Disjoint ranges in address order. A newer range replaces what it overlaps."""

    def __init__(self) -> None:
        self.ranges: list[Range] = []
        self._lock = threading.RLock()  # a finaliser may free memory while we hold it

    def add(self, new: Range) -> None:
        if new.start >= new.end:
            return
        with self._lock:
            old = self.find(new.start, new.end)
            if not (old and old.start <= new.start and new.end <= old.end and old[2:] == new[2:]):
                self._replace(new.start, new.end, [new])

    def remove(self, start: int, end: int) -> None:
        with self._lock:
            self._replace(start, end, [])

    def find(self, start: int, end: int) -> Range | None:
        """The first range that shares a byte with these."""
        with self._lock:
            first, last = self._overlapping(start, end)
            return self.ranges[first] if first < last else None

    def _overlapping(self, start: int, end: int) -> tuple[int, int]:
        first = bisect.bisect_left(self.ranges, (start,))
        if first and self.ranges[first - 1].end > start:
            first -= 1
        return first, bisect.bisect_left(self.ranges, (end,))

    def _replace(self, start: int, end: int, new: list[Range]) -> None:
        first, last = self._overlapping(start, end)
        if first < last:
            if self.ranges[first].start < start:
                new.insert(0, self.ranges[first]._replace(end=start))
            if self.ranges[last - 1].end > end:
                new.append(self.ranges[last - 1]._replace(start=end))
        self.ranges[first:last] = new
