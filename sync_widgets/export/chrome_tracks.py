"""Assigns slices to tracks, and emits them and their arrows in Chrome's Trace Event Format."""

import collections
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from sync_widgets.common.formatting import printable

Event = dict[str, Any]
_CATEGORY = "cuda"  # Chrome's DevTools joins an arrow only to slices of its own category


class Lane(NamedTuple):
    """A group of as many tracks as its slices need. Lanes are shown in sort order."""

    process: int
    sort_key: tuple[int, int]
    name: str
    may_nest: bool


@dataclass(slots=True)
class Slice:
    """Times are ns. With no end, it is an instant."""

    lane: Lane
    name: str
    start: int
    end: int | None
    args: dict[str, str | int]
    track: int = 0


class Arrow(NamedTuple):
    name: str
    tail: Slice
    head: Slice


def events(processes: dict[int, str], slices: list[Slice], arrows: list[Arrow]) -> Iterator[Event]:
    for process, name in processes.items():
        yield from _metadata("process", name, process, 0)
    slices = sorted(slices, key=lambda each: (each.start, -(each.end or 0)))
    # Perfetto takes a thread whose id is a process's for that process's main thread.
    yield from _place_on_tracks(slices, itertools.count(max(processes) + 1))
    yield from map(_slice_event, slices)
    for number, (name, tail, head) in enumerate(arrows, 1):
        # An arrow's ends belong to the slices that start at their times, so these come after them.
        if tail.start <= head.start:
            flow = {"cat": _CATEGORY, "name": name, "id": number}
            yield {"ph": "s", **flow, **_where(tail)}
            yield {"ph": "f", "bp": "e", **flow, **_where(head)}


def _place_on_tracks(slices: list[Slice], numbers: Iterator[int]) -> Iterator[Event]:
    by_lane = collections.defaultdict(list)
    for each in slices:
        by_lane[each.lane].append(each)
    for lane, members in sorted(by_lane.items()):
        rows = _rows(members, lane.may_nest)
        tracks = list(itertools.islice(numbers, max(rows) + 1))
        for each, row in zip(members, rows, strict=True):
            each.track = tracks[row]
        for row, track in enumerate(tracks, 1):
            name = f"{lane.name} (row {row})" if row > 1 else lane.name
            yield from _metadata("thread", name, lane.process, track)


def _rows(slices: list[Slice], may_nest: bool) -> list[int]:
    """The format allows no partial overlap, and a shared start would leave an arrow two owners."""
    stacks: list[list[tuple[int, int]]] = []

    def row_for(start: int, end: int) -> int:
        for row, stack in enumerate(stacks):
            if stack[-1][0] == start:
                continue
            still_open = [span for span in stack if span[1] > start]
            if not still_open or (may_nest and end <= still_open[-1][1]):
                stack[:] = [*still_open, (start, end)]
                return row
        stacks.append([(start, end)])
        return len(stacks) - 1

    return [0 if each.end is None else row_for(each.start, each.end) for each in slices]


def _metadata(kind: str, name: str, process: int, track: int) -> Iterator[Event]:
    owner = {"ph": "M", "pid": process, "tid": track}
    yield {**owner, "name": f"{kind}_name", "args": {"name": printable(name)}}
    yield {**owner, "name": f"{kind}_sort_index", "args": {"sort_index": track or process}}


def _slice_event(each: Slice) -> Event:
    event = {"cat": _CATEGORY, "name": printable(each.name), **_where(each)}
    args = {key: printable(v) if isinstance(v, str) else v for key, v in each.args.items()}
    if each.end is None:
        return {"ph": "i", "s": "t", **event, "args": args}
    return {"ph": "X", **event, "dur": (each.end - each.start) / 1000, "args": args}


def _where(each: Slice) -> Event:
    return {"pid": each.lane.process, "tid": each.track, "ts": each.start / 1000}
