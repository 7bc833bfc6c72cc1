"""The stretches of time that the user's own clocks and event pairs measured."""

from collections.abc import Iterable
from typing import NamedTuple

from sync_widgets.findings.evidence import Timer, grouped
from sync_widgets.order.event_positions import EventPositions
from sync_widgets.readable import duration_text
from sync_widgets.trace.records import Op, Stream, Thread
from sync_widgets.widgets.bars import Bar, stacked

_MOST_ROWS = 3


class Interval(NamedTuple):
    start: int
    end: int
    reading: Op
    lane: Thread | Stream | None
    is_estimate: bool  # the GPU's own times for events are not in the trace


def intervals(timers: Iterable[Timer], positions: EventPositions) -> list[Interval]:
    found, reached = [], positions.reached
    for start, stop, reading in timers:
        if stop.kind == "clock-read":
            found.append(Interval(start.start, stop.start, reading, stop.thread, False))
        elif start.id in reached and stop.id in reached:
            found.append(Interval(reached[start.id], reached[stop.id], reading, stop.stream, True))
    return [interval for interval in found if interval.start <= interval.end]


def timer_rows(found: list[Interval]) -> dict[Thread | Stream | None, list[list[Bar]]]:
    """By lane. Those that are left out still show when their reading is selected."""
    rows = {}
    for in_lane in grouped(found, lambda interval: interval.lane):
        # A progress report measures from one start again and again; each would take a row.
        series = grouped(in_lane, lambda interval: interval.start)
        bars = {_bar(interval) for same_start in series for interval in _ends(same_start)}
        rows[in_lane[0].lane] = stacked(sorted(bars))[:_MOST_ROWS]
    return rows


def _ends(series: list[Interval]) -> tuple[Interval, Interval]:
    return series[0], series[-1]


def _bar(interval: Interval) -> Bar:
    caption = "≈ " * interval.is_estimate + duration_text(interval.end - interval.start)
    return Bar(interval.start, interval.end, "timer", (caption,), interval.reading.id)
