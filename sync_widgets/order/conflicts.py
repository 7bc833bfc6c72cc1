"""Pairs of operations that use the same bytes in ways whose order may matter."""

import bisect
import collections
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from sync_widgets.order.steps import is_queued, main_step
from sync_widgets.trace.records import Access, Op, Run
from sync_widgets.trace.regions import Region

_HARMLESS = (("read", "read"), ("atomic", "atomic"))


class Conflict(NamedTuple):
    first: Op
    first_access: Access
    second: Op
    second_access: Access
    overlap_is_sure: bool


class _History:
    """One lane's latest use of each region of one allocation."""

    def __init__(self) -> None:
        self._uses: dict[Region, dict[Hashable, tuple[Op, Access]]] = {}
        # Regions of like length, by address, so that a search looks only at its neighbours.
        self._by_length: dict[int, list[Region]] = collections.defaultdict(list)

    def add(self, op: Op, access: Access) -> None:
        region = access.region
        if region not in self._uses:
            self._uses[region] = {}
            bisect.insort(self._by_length[(region.end - region.address).bit_length()], region)
        self._uses[region][access.mode, access.certain] = (op, access)

    def near(self, region: Region) -> Iterator[tuple[Op, Access]]:
        for bits, regions in self._by_length.items():
            first = bisect.bisect_left(regions, (region.address - (1 << bits),))
            for other in regions[first : bisect.bisect_left(regions, (region.end,))]:
                yield from self._uses[other].values()


def conflicts(run: Run, lanes: Sequence[int]) -> list[Conflict]:
    """In the order of their second operations.

    A lane is in order, so its latest use of a region stands for its earlier ones.
    """
    found = []
    histories: dict[int | None, dict[int, _History]] = collections.defaultdict(dict)
    for op in run.ops:
        lane = lanes[main_step(op)]
        for access in op.accesses or ():
            by_lane = histories[access.allocation]
            for other_lane, history in by_lane.items():
                for earlier, use in history.near(access.region) if other_lane != lane else ():
                    if (use.mode, access.mode) in _HARMLESS:
                        continue
                    on_gpu = is_queued(earlier) or is_queued(op)
                    if on_gpu and (overlap := use.region.overlaps(access.region)) is not False:
                        found.append(Conflict(earlier, use, op, access, bool(overlap)))
            if lane not in by_lane:
                by_lane[lane] = _History()
            by_lane[lane].add(op, access)
    return found
