"""Arranges bars so that no two in a row overlap."""

import heapq
from collections.abc import Iterable
from typing import NamedTuple


class Bar(NamedTuple):
    start: int
    end: int
    style: str
    caption: tuple[str, ...]  # the first of these that fits is drawn
    op: int


def _outermost_first(bars: Iterable[Bar]) -> list[Bar]:
    return sorted(bars, key=lambda bar: (bar.start, -bar.end))


def stacked(bars: Iterable[Bar]) -> list[list[Bar]]:
    """Puts each bar in the first row that is free: a graph's branches, or nested labels."""
    rows: list[list[Bar]] = []
    free: list[int] = []
    busy: list[tuple[int, int]] = []
    for bar in _outermost_first(bars):
        while busy and busy[0][0] <= bar.start:
            heapq.heappush(free, heapq.heappop(busy)[1])
        row = heapq.heappop(free) if free else len(rows)
        if row == len(rows):
            rows.append([])
        rows[row].append(bar)
        heapq.heappush(busy, (bar.end, row))
    return rows


def flattened(bars: Iterable[Bar]) -> list[Bar]:
    """A thread does one thing at a time, so a bar inside another cuts a piece out of it."""
    row: list[Bar] = []
    open_bars: list[Bar] = []
    cursor = 0

    def draw_until(time: float) -> None:
        nonlocal cursor
        while open_bars:
            bar = open_bars[-1]
            end = int(min(bar.end, time))
            if end > cursor or bar.start == bar.end:
                row.append(bar._replace(start=cursor, end=end))
                cursor = end
            if bar.end > time:
                return
            open_bars.pop()

    for bar in _outermost_first(bars):
        draw_until(bar.start)
        cursor = bar.start
        open_bars.append(bar)
    draw_until(float("inf"))
    return row
