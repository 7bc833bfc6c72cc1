"""Tells the native callback of the calls that Python has read, so that it can record repeats."""

import array
import itertools
import sys
import threading
from collections.abc import Sequence
from types import CodeType, FrameType
from typing import NamedTuple

from sync_widgets.sources.cupti import callback
from sync_widgets.sources.cupti.native import layouts
from sync_widgets.sources.host.journal import ThreadState
from sync_widgets.sources.host.tracing import Tracer
from sync_widgets.sources.rawlog.log import RawAllocation

ONLY_COPIED = -1  # in place of a number of pointers


class Likeness(NamedTuple):
    """How far a launch may differ from an earlier one, and still count as its repeat."""

    sizes: Sequence[int] = ()  # of its parameters, negative where the numbers may differ
    pointers: int = 0
    pointers_may_differ: bool = False
    grid_may_differ: bool = False


class Templates:
    def __init__(self, watched: Sequence[object]) -> None:
        """While that list is not empty, all repeats but those of launches reach Python."""
        self._tables = callback.tables()
        self._numbers = itertools.count(1)
        self._places: dict[int, int] = {}  # of allocations in the table of ranges, oldest first
        self._free_places = list(reversed(range(layouts.MOST_RANGES)))
        self._lock = threading.RLock()
        self._tables.in_use.append(watched)
        self._tables.shared["watched"] = id(watched)
        self._tables.shared["may_lose_lines"] = Tracer.can_be_lost

    def add(self, likeness: Likeness, state: ThreadState | None = None) -> int:
        """For the call that this thread is in. Returns its number, or 0 if there is no room."""
        if (number := next(self._numbers)) >= layouts.MOST_TEMPLATES:
            return 0
        sizes = array.array("q", [*likeness.sizes, 0])
        # A stack is known by the addresses of its instructions, which must not be used again.
        self._tables.in_use += (sizes, state, *codes_on_the_stack())
        self._tables.templates[number] = (
            *(0, 0, sizes.buffer_info()[0], sum(map(abs, sizes)), *likeness[1:]),
            *((id(state.runs_in_epoch), state.step) if state else (0, 0)),
        )
        return number

    def forget_all(self) -> None:
        self._tables.shared["epoch"] += 1

    def forget_events(self) -> None:
        self._tables.shared["event_epoch"] += 1

    def set_stream_known(self, handle: int, is_known: bool) -> None:
        self._tables.known_streams[handle % layouts.STREAM_SLOTS] = handle * is_known

    def add_allocation(self, index: int, allocation: RawAllocation) -> None:
        """Only a pointer into one of these is known to be one."""
        with self._lock:
            if index not in self._places:
                if not self._free_places:
                    self.remove_allocation(next(iter(self._places)))
                place = self._places[index] = self._free_places.pop()
                start, is_device = allocation["address"], allocation["memory"] == "device"
                ranges, shared = self._tables.ranges, self._tables.shared
                ranges[place] = (start, 0, index, is_device)  # other threads may be reading it
                ranges["end"][place] = start + allocation["bytes"]
                shared["range_count"] = max(shared["range_count"], place + 1)

    def remove_allocation(self, index: int) -> None:
        with self._lock:
            if (place := self._places.pop(index, None)) is not None:
                self._tables.ranges["end"][place] = 0
                self._free_places.append(place)

    def remove_allocations(self, start: int = 0, end: int = sys.maxsize) -> None:
        """Those that overlap these addresses."""
        with self._lock:
            ranges = self._tables.ranges[: self._tables.shared["range_count"]]
            for index in ranges["allocation"][(ranges["start"] < end) & (ranges["end"] > start)]:
                self.remove_allocation(int(index))


def codes_on_the_stack() -> list[CodeType]:
    codes = []
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        codes.append(frame.f_code)
        frame = frame.f_back
    return codes
