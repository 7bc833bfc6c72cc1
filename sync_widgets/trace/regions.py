"""Strided byte ranges, and an exact test of whether two of them overlap."""

import functools
import math
from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any, NamedTuple

Layout = tuple[int, int, tuple[int, ...], tuple[int, ...]]  # address, item size, shape, strides

_MOST_WORK: Any = 10_000  # deciding overlap is NP-hard; real views take a handful of steps


class Region(NamedTuple):
    """`width` bytes at `address`, repeated by each (count, stride) in `steps`, innermost first."""

    address: int
    width: int
    steps: tuple[tuple[int, int], ...] = ()

    @classmethod
    def of(cls, address: int, width: int, steps: Iterable[tuple[int, int]] = ()) -> "Region":
        """The canonical form, which is the same for a view, its transpose and its reverse."""
        upward = []
        for count, stride in steps:
            if count <= 0:
                return cls(address, 0)
            if count > 1 and stride:
                address += min(0, (count - 1) * stride)
                upward.append((abs(stride), count))
        merged: list[tuple[int, int]] = []
        for stride, count in sorted(upward):
            if not merged and stride <= width:
                width += (count - 1) * stride
            elif merged and stride == merged[-1][0] * merged[-1][1]:
                merged[-1] = (merged[-1][0] * count, merged[-1][1])
            else:
                merged.append((count, stride))
        return cls(address, width, tuple(merged))

    @property
    def end(self) -> int:
        end = self.address + self.width
        for count, stride in self.steps:
            end += (count - 1) * stride
        return end

    @property
    def size(self) -> int:
        return self.width * math.prod(count for count, _ in self.steps)

    def covers(self, other: "Region") -> bool:
        """Conservative: it may return False for a strided region that does cover `other`."""
        spans = self.address <= other.address and other.end <= self.end
        return self == other or (spans and not self.steps)

    def overlaps(self, other: "Region") -> bool | None:
        """Whether they share a byte, or None if that is too hard to tell."""
        if not self.width or not other.width:
            return False
        if self.end <= other.address or other.end <= self.address:
            return False
        if self.address == other.address or not (self.steps or other.steps):
            return True
        # The GCD test: for example, two columns of one matrix differ modulo the row's stride.
        period = math.gcd(*(stride for _, stride in self.steps + other.steps))
        if self.width <= (other.address - self.address) % period <= period - other.width:
            return False
        return _share_a_byte(self, other)


@functools.lru_cache(maxsize=4096)
def _share_a_byte(first: Region, second: Region) -> bool | None:
    import numpy as np

    def stand_in(region: Region) -> Any:
        # Nothing is behind its address, and NumPy's overlap test never looks there.
        counts, strides = zip((region.width, 1), *region.steps, strict=True)
        interface = {"data": (region.address + 1, True), "shape": counts, "strides": strides}
        return np.asarray(SimpleNamespace(__array_interface__=interface | {"typestr": "|u1"}))

    try:
        return np.shares_memory(stand_in(first), stand_in(second), max_work=_MOST_WORK)
    except (np.exceptions.TooHardError, OverflowError, ValueError):
        return None
