"""Appends host events to the raw log, and holds the tracing state of each thread."""

import itertools
import threading
import weakref
from collections.abc import Callable, MutableSequence
from types import FrameType
from typing import Any

from sync_widgets.sources.host.clocks import Reading, Readings
from sync_widgets.sources.host.effects import HostAccess
from sync_widgets.sources.host.line_counter import LineCounter
from sync_widgets.sources.host.ranges import WatchedRanges
from sync_widgets.sources.host.stacks import StackReader
from sync_widgets.trace.records import LOCK_PREFIX

Event = dict[str, Any]
_NAMES = {"read": "host read", "write": "host write", "unknown": "host use", "keep": "host keeps"}
_MOST_LOCK_EVENTS = 100_000  # a hot loop may take a lock in every round


class ThreadState:
    """An *epoch* is the span between two of a thread's CUDA calls or release/acquire edges.

    All host accesses in an epoch are ordered alike against the GPU, so repeats are logged once.
    """

    def __init__(self, id: int, steps: MutableSequence[int]) -> None:
        self.id = id
        self.steps = steps  # its count of lines
        self.busy: set[object] = set()
        self.suspensions = 0
        self.attached = False
        self.last_reading: Reading | None = None
        self.stacks: dict[int | None, object] = {}  # the last one logged, by line
        # While this is empty, a repeated CUDA call need not be reported.
        self.runs_in_epoch: dict[object, int] = {}
        self.events_in_epoch: dict[tuple[int | None, str], Event] = {}
        self.accesses_in_epoch: set[tuple[int | None, HostAccess]] = set()

    @property
    def step(self) -> int:
        return self.steps[0]

    def end_epoch(self) -> None:
        self.runs_in_epoch.clear()
        if self.busy:
            self.runs_in_epoch[ThreadState] = 0
        if self.events_in_epoch:
            self.events_in_epoch.clear()
            self.accesses_in_epoch.clear()


class Journal:
    def __init__(
        self,
        events: list[Event],
        now: Callable[[], int],
        thread: Callable[[], int],
        line_of: Callable[[FrameType], int | None],
        stacks: StackReader,
        lines: LineCounter,
    ) -> None:
        self.lines = lines
        # What has effects still to log. With none, and no watched memory, most events are skipped.
        self.busy: dict[object, None] = {}
        self._line_of = line_of
        self._stacks = stacks
        self.watched = WatchedRanges()
        self.readings = Readings()
        self.closed = False
        self.blind_spot: str | None = None
        self.tokens = itertools.count()
        self.start_tokens = weakref.WeakKeyDictionary[threading.Thread, int]()
        self.states = weakref.WeakKeyDictionary[threading.Thread, ThreadState]()
        self.notifications: dict[object, int] = {}  # a token for the lock of each condition
        self.logs_locks = True
        self._locks: dict[int, tuple[str, object]] = {}  # holding one keeps its id from reuse
        self._lock_events = itertools.count()
        self._events = events
        self._now = now
        self._thread = thread
        self._local = threading.local()

    def state(self) -> ThreadState:
        try:
            state: ThreadState = self._local.state
        except AttributeError:
            state = self._local.state = ThreadState(
                self._thread(), self.lines.steps_of_this_thread()
            )
            thread = threading.current_thread()
            self.states[thread] = state
            if (token := self.start_tokens.pop(thread, None)) is not None:
                self.write(state, "thread-resume", "thread start", None, token=token)
        return state

    def set_busy(self, state: ThreadState, what: object, is_busy: bool) -> None:
        if is_busy:
            self.busy[what] = None
            state.busy.add(what)
            state.runs_in_epoch[ThreadState] = 0
        else:
            self.busy.pop(what, None)
            state.busy.discard(what)

    def line_of(self, frame: FrameType) -> int | None:
        """The source of what this frame does next. Its stack is logged too, if that has changed."""
        source, state = self._line_of(frame), self.state()
        stack = self._stacks.read(frame)
        if stack != state.stacks.get(source, ()):
            state.stacks[source] = stack
            self.write(state, "stack", "", source, frames=stack)
        return source

    def note_gap(self, blind_spot: str) -> None:
        """Records why the log is incomplete. The first reason is kept."""
        if not self.closed:
            self.blind_spot = self.blind_spot or blind_spot

    def note_error(self, error: Exception) -> None:
        self.note_gap(f"Some Python lines could not be watched ({error!r}).")

    def write(
        self, state: ThreadState, kind: str, name: str, source: int | None, **details: Any
    ) -> Event:
        event = {"kind": kind, "name": name, "thread": state.id, "source": source, **details}
        event["time"] = self._now()
        if not self.closed:
            self._events.append(event)
        return event

    def access(self, state: ThreadState, source: int | None, access: HostAccess) -> None:
        region = access.region
        found = self.watched.find(region.address, region.end)
        if found is None or (source, access) in state.accesses_in_epoch:
            return
        state.accesses_in_epoch.add((source, access))
        state.runs_in_epoch[ThreadState] = 0
        key = (source, _NAMES[access.mode])
        if key not in state.events_in_epoch:
            state.events_in_epoch[key] = self.write(
                state, "host-access", key[1], source, accesses=[]
            )
        state.events_in_epoch[key]["accesses"].append(
            {
                "mode": access.mode,
                "region": [region.address, region.width, [list(step) for step in region.steps]],
                "certain": access.certain,
                "memory": found.memory,
                "name": access.name,
                "allocation": found.allocation,
            }
        )

    def unchecked(self, state: ThreadState, source: int | None, reason: str) -> None:
        if self.watched.ranges and (source, reason) not in state.events_in_epoch:
            state.events_in_epoch[source, reason] = self.write(
                state, "host-access", "host read", source, unchecked=reason
            )

    def lock(self, lock: object, taken: bool) -> None:
        if self.logs_locks:
            self.logs_locks = next(self._lock_events) < _MOST_LOCK_EVENTS
            if id(lock) not in self._locks:
                self._locks.setdefault(id(lock), (f"{LOCK_PREFIX}{next(self.tokens)}", lock))
            state = self.state()
            self.write(state, "acquire" if taken else "release", self._locks[id(lock)][0], None)
            state.end_epoch()

    def clock_read(self, state: ThreadState, source: int | None, name: str) -> int:
        token = next(self.tokens)
        self.write(state, "clock-read", name, source, token=token)
        return token

    def interval(self, state: ThreadState, begin: int, end: int, guessed: bool = False) -> None:
        self.write(state, "interval", "", None, begin=begin, end=end, guessed=guessed)
