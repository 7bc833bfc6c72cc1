"""Writes what was seen as plain events, and keeps each thread's place."""

import itertools
import threading
import weakref
from collections.abc import Callable
from types import FrameType
from typing import Any

from sync_widgets.sources.host.clocks import Reading, Readings
from sync_widgets.sources.host.effects import Touch
from sync_widgets.sources.host.ranges import WatchedRanges

Event = dict[str, Any]
_NAMES = {"read": "host read", "write": "host write", "unknown": "host use", "keep": "host keeps"}


class ThreadState:
    """A stretch is what a thread does between two of its CUDA calls or handoffs."""

    def __init__(self, id: int) -> None:
        self.id = id
        self.step = 0
        self.suspensions = 0
        self.adopted = False
        self.last_reading: Reading | None = None
        self.runs_in_stretch: dict[object, int] = {}
        self.events_in_stretch: dict[tuple[int | None, str], Event] = {}
        self.touches_in_stretch: set[tuple[int | None, Touch]] = set()

    def end_stretch(self) -> None:
        self.runs_in_stretch.clear()
        if self.events_in_stretch:
            self.events_in_stretch.clear()
            self.touches_in_stretch.clear()


class Journal:
    def __init__(
        self,
        events: list[Event],
        now: Callable[[], int],
        thread: Callable[[], int],
        line_of: Callable[[FrameType], int | None],
    ) -> None:
        self.line_of = line_of
        self.watched = WatchedRanges()
        self.readings = Readings()
        self.closed = False
        self.blind_spot: str | None = None
        self.tokens = itertools.count()
        self.start_tokens = weakref.WeakKeyDictionary[threading.Thread, int]()
        self.states = weakref.WeakKeyDictionary[threading.Thread, ThreadState]()
        self._events = events
        self._now = now
        self._thread = thread
        self._local = threading.local()

    def state(self) -> ThreadState:
        try:
            state: ThreadState = self._local.state
        except AttributeError:
            state = self._local.state = ThreadState(self._thread())
            thread = threading.current_thread()
            self.states[thread] = state
            if (token := self.start_tokens.pop(thread, None)) is not None:
                self.write(state, "thread-resume", "thread start", None, token=token)
        return state

    def admit(self, blind_spot: str) -> None:
        if not self.closed:
            self.blind_spot = self.blind_spot or blind_spot

    def admit_error(self, error: Exception) -> None:
        self.admit(f"Some Python lines could not be watched ({error!r}).")

    def write(
        self, state: ThreadState, kind: str, name: str, source: int | None, **details: Any
    ) -> Event:
        event = {"kind": kind, "name": name, "thread": state.id, "source": source, **details}
        event["time"] = self._now()
        if not self.closed:
            self._events.append(event)
        return event

    def touch(self, state: ThreadState, source: int | None, touch: Touch) -> None:
        region = touch.region
        found = self.watched.find(region.address, region.end)
        if found is None or (source, touch) in state.touches_in_stretch:
            return
        state.touches_in_stretch.add((source, touch))
        key = (source, _NAMES[touch.mode])
        if key not in state.events_in_stretch:
            state.events_in_stretch[key] = self.write(
                state, "host-access", key[1], source, accesses=[]
            )
        state.events_in_stretch[key]["accesses"].append(
            {
                "mode": touch.mode,
                "region": [region.address, region.width, [list(step) for step in region.steps]],
                "certain": touch.certain,
                "memory": found.memory,
                "name": touch.name,
                "allocation": found.allocation,
            }
        )

    def unchecked(self, state: ThreadState, source: int | None, reason: str) -> None:
        if self.watched.ranges and (source, reason) not in state.events_in_stretch:
            state.events_in_stretch[source, reason] = self.write(
                state, "host-access", "host read", source, unchecked=reason
            )

    def clock_read(self, state: ThreadState, source: int | None, name: str) -> int:
        token = next(self.tokens)
        self.write(state, "clock-read", name, source, token=token)
        return token

    def interval(self, state: ThreadState, begin: int, end: int, guessed: bool = False) -> None:
        self.write(state, "interval", "", None, begin=begin, end=end, guessed=guessed)
