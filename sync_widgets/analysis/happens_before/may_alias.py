"""May-alias analysis: which of one allocation's regions overlap, found by a sweep line."""

import bisect
import statistics
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sync_widgets.trace.regions import Region

_Span = tuple[int, int]
_FEW = 16


class Users(NamedTuple):
    """Who uses a region, as far as that rules a conflict out."""

    only_component: int  # or -1 for several
    only_read: bool

    def can_conflict(self, other: "Users") -> bool:
        in_one_component = self.only_component == other.only_component >= 0
        return not in_one_component and not (self.only_read and other.only_read)


def overlapping(
    regions: Sequence[Region], users: Sequence[Users]
) -> Iterator[tuple[int, int, bool]]:
    """The places of two regions whose users can conflict, and whether the overlap is sure."""
    spans = _tightest_spans(regions)
    open_spans: dict[Users, list[int]] = {}
    for place in sorted(range(len(spans)), key=spans.__getitem__):
        start, own = spans[place][0], users[place]
        for theirs in [theirs for theirs in open_spans if own.can_conflict(theirs)]:
            still_open = [other for other in open_spans.pop(theirs) if spans[other][1] > start]
            if still_open:
                open_spans[theirs] = still_open
            for other in still_open:
                if (overlap := regions[other].overlaps(regions[place])) is not False:
                    yield other, place, bool(overlap)
        open_spans.setdefault(own, []).append(place)


def _tightest_spans(regions: Sequence[Region]) -> list[_Span]:
    """A matrix's columns all span the same addresses, but keep to different parts of a row."""
    by_address = [(region.address, region.end) for region in regions]
    strides = [region.steps[-1][1] for region in regions if region.steps]
    if len(strides) <= _FEW or (row := statistics.mode(strides)) <= 0:
        return by_address
    origin = min(by_address)[0]
    by_column = [_within_a_row(region, origin, row) for region in regions]
    return min(by_address, by_column, key=_crossings)


def _within_a_row(region: Region, origin: int, row: int) -> _Span:
    start = (region.address - origin) % row
    end = start + region.width + sum((n - 1) * stride for n, stride in region.steps if stride % row)
    return (start, end) if end <= row else (0, row)


def _crossings(spans: list[_Span]) -> int:
    """Rises by one with each pair of spans that overlap."""
    starts = sorted(start for start, _ in spans)
    return sum(bisect.bisect_left(starts, end) for _, end in spans)
