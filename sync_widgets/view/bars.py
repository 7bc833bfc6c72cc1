"""Lays out time intervals as bars, so that no two in a row overlap."""

import heapq
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from sync_widgets.view.columns import Column, Table, table


def bars_of(op: Column, start: Column, end: Column, style: ArrayLike, caption: ArrayLike) -> Table:
    """`style` is an index into the palette, and `caption` one into the panel's captions."""
    return table(start=start, end=end, style=style, caption=caption, op=op)


def stacked(bars: Table) -> list[Table]:
    """Puts each bar in the first free row, as for a graph's branches or nested labels."""
    bars = _outermost_first(bars)
    rows = np.zeros(len(bars), int)
    overlapping = _overlaps_another(bars)
    rows[overlapping] = list(_free_rows(bars[overlapping]))
    by_row = np.take(bars, np.argsort(rows, kind="stable"))
    return np.split(by_row, np.cumsum(np.bincount(rows)))[:-1]


def flattened(bars: Table) -> Table:
    """Puts nested bars in one row: an inner bar cuts a piece out of the outer one."""
    bars = _outermost_first(bars)
    overlapping = _overlaps_another(bars)
    if not overlapping.any():
        return bars
    pieces = np.array(list(_pieces(bars[overlapping])))
    cut = bars[overlapping][pieces[:, 0].astype(int)]
    cut["start"], cut["end"] = pieces[:, 1], pieces[:, 2]
    return in_time_order(np.concatenate([bars[~overlapping], cut]))


def in_time_order(bars: Table) -> Table:
    return np.take(bars, np.lexsort((bars["end"], bars["start"])))


def without_slight_overlaps(bars: Table) -> Table:
    """Trims the timestamp jitter between neighbours in a stream, which is not worth a new row."""
    bars = in_time_order(bars)
    start, end = bars["start"][1:], bars["end"][1:]
    overlap = bars["end"][:-1] - start
    start += np.where((overlap > 0) & (overlap < np.minimum(1000, (end - start) / 2)), overlap, 0)
    return bars


def _outermost_first(bars: Table) -> Table:
    return np.take(bars, np.lexsort((-bars["end"], bars["start"])))


def _overlaps_another(bars: Table) -> Column:
    """Most bars overlap no other, and can skip the loops below."""
    begins_early = bars["start"][1:] < np.maximum.accumulate(bars["end"])[:-1]
    overlapping = np.zeros(len(bars), bool)
    overlapping[1:] |= begins_early
    overlapping[:-1] |= begins_early
    return overlapping


def _spans(bars: Table) -> Iterator[tuple[float, float]]:
    return zip(bars["start"].tolist(), bars["end"].tolist(), strict=True)


def _free_rows(bars: Table) -> Iterator[int]:
    free: list[int] = []
    busy: list[tuple[float, int]] = []
    for start, end in _spans(bars):
        while busy and busy[0][0] <= start:
            heapq.heappush(free, heapq.heappop(busy)[1])
        row = heapq.heappop(free) if free else len(busy)
        heapq.heappush(busy, (end, row))
        yield row


def _pieces(bars: Table) -> Iterator[tuple[int, float, float]]:
    """The index of a bar, and the start and end of a part of it that stays in sight."""
    open_bars: list[tuple[int, float, float]] = []
    cursor = 0.0
    for index, (time, until) in enumerate([*_spans(bars), (np.inf, np.inf)]):
        while open_bars:
            bar, start, end = open_bars[-1]
            if min(end, time) > cursor or start == end:
                yield bar, cursor, min(end, time)
                cursor = min(end, time)
            if end > time:
                break
            open_bars.pop()
        cursor = time
        open_bars.append((index, time, until))
