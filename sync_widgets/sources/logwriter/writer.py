"""Gives each driver call its thread, source line, stream, event and library call."""

import contextlib
import functools
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from types import FrameType
from typing import Any, Literal, Protocol

from sync_widgets.libraries.hooks import ArrayReaders, HandleReaders
from sync_widgets.sources.host.call_sites import CallSites, describe_line
from sync_widgets.sources.host.line_counter import LineCounter
from sync_widgets.sources.host.watch import HostWatch
from sync_widgets.sources.logwriter.handles import Handles
from sync_widgets.sources.logwriter.invocations import Invocations
from sync_widgets.sources.logwriter.labels import labels_going_to
from sync_widgets.sources.logwriter.nvtx_ranges import nvtx_ranges_as_labels
from sync_widgets.sources.logwriter.observer import Observer, current_observer
from sync_widgets.sources.rawlog.accesses.copies import copied_regions
from sync_widgets.sources.rawlog.driver_calls import role_of
from sync_widgets.sources.rawlog.log import RawCall, RawLog, RawSpan, RawThread
from sync_widgets.trace.regions import Region


class Backend(Protocol):
    """What differs between a real GPU and the virtual GPU."""

    now: Callable[[], int]
    handle_readers: HandleReaders
    array_readers: ArrayReaders
    lines: LineCounter

    def new_thread(self) -> int:
        """Called on each thread that turns up. Returns its id."""

    def describe_stream(self, handle: int, context: int) -> tuple[int | None, int | None]:
        """Its flags, and its id in the activity records."""

    def calling_library(self, user: FrameType) -> str | None:
        """The library through which this frame is making the current call."""


class LogWriter:
    def __init__(self, log: RawLog, owner: FrameType, backend: Backend) -> None:
        """`owner` is the frame that opened the capture."""
        self.log = log
        self.checks = not log.get("times_only")
        self.now = backend.now
        self.sites = CallSites(owner)
        self.handles = Handles(log, backend.handle_readers, backend.describe_stream)
        self.invocations = Invocations(log, backend.array_readers, backend.calling_library)
        self.host = HostWatch(
            log["host"],
            self.sites,
            now=backend.now,
            thread=self.thread,
            line_of=self.line_of,
            streams_in=self.handles.streams_in,
            lines=backend.lines,
        )
        self._owner = owner
        self._backend = backend
        self._observer = current_observer()
        self.is_observed = type(self._observer) is not Observer
        self._lines: dict[tuple[str, int], int] = {}
        self._threads: set[int] = set()
        self._this_thread = threading.local()
        self._lock = threading.RLock()
        self.thread()

    @contextlib.contextmanager
    def watching_host(self) -> Iterator[None]:
        watching = self.host.watching() if self.checks else contextlib.nullcontext()
        try:
            labels = labels_going_to(functools.partial(self.span, "label"))
            with labels, nvtx_ranges_as_labels(), watching:
                yield
        finally:
            self.log["host_blind_spot"] = self.host.blind_spot

    def new_call(
        self, api: str, args: dict[str, Any], frame: FrameType | None, context: int = 0
    ) -> RawCall:
        """`frame` is the user's innermost. The caller adds the times, and appends the call."""
        state = self.host.note_call(frame) if self.checks else self.host.state()
        source = self.line_of(frame)
        self.handles.identify(args, api, context, state.id)
        call = RawCall(api=api, correlation=0, thread=state.id, source=source, args=args, start=0)
        if frame:
            if wanted := self.handles.nameless(args, source):
                self.handles.search(list(self.sites.user_frames(frame)), wanted, source)
            try:  # `noting_failure` would slow down each launch that is not cached
                call["invocation"] = self.invocations.current(frame, state.id, state.step)
            except Exception as error:
                self.log["failures"].append(repr(error))
        self._observer.entering(call, frame, self.host)
        return call

    def watch_host_allocations(self, indexes: Iterable[int]) -> None:
        """Once GPU work uses pinned or managed memory, the host's own accesses to it matter."""
        for index in indexes:
            used = self.log["allocations"][index]
            if used["memory"] != "device":
                end = used["address"] + used["bytes"]
                self.host.watch_memory(used["address"], end, used["memory"], index)

    def watch_pageable_side(
        self, call: RawCall, allocation_at: Callable[[int], int | None]
    ) -> Region | None:
        """The same for an asynchronous copy's pageable memory, which is returned."""
        pageable = None
        if role_of(call["api"]) == "copy" and "Async" in call["api"]:
            for _, address, region in copied_regions(call["args"]):
                if allocation_at(address) is None:
                    self.host.watch_memory(region.address, region.end, "pageable", None)
                    pageable = region
        return pageable

    @contextlib.contextmanager
    def span(self, kind: Literal["compile", "label"], name: str) -> Iterator[RawSpan]:
        span = RawSpan(
            kind=kind,
            name=name,
            thread=self.thread(),
            source=self.line_of(self.sites.innermost(sys._getframe())),
            start=self.now(),
        )
        if not self.log["end"]:
            self.log["spans"].append(span)
        try:
            # A compiler makes millions of Python calls, and none is the user's.
            with self.host.suspended() if kind == "compile" else contextlib.nullcontext():
                yield span
        finally:
            span["end"] = self.log["end"] or self.now()

    @contextlib.contextmanager
    def noting_failure(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # the rest of the trace is still worth having
            self.log["failures"].append(repr(error))

    def finish(self) -> None:
        """Does the look-ups that were too slow, or too early, for a callback."""
        self.handles.search(list(self.sites.user_frames(self._owner)), [], None)
        self.log["sources"] = [describe_line(*line) for line in list(self._lines)]
        # Cycles keep this object for a while, but must not keep the user's arrays or large tables.
        del self._owner, self.invocations
        self._observer = Observer()

    def thread(self) -> int:
        # Asking the system each time is slow in sandboxes.
        thread: int | None = getattr(self._this_thread, "id", None)
        if thread is None:
            thread = self._this_thread.id = self._backend.new_thread()
            if thread not in self._threads:  # a driver's thread gets new locals at each callback
                self._threads.add(thread)
                name = threading.current_thread().name
                self.log["threads"].append(RawThread(id=thread, name=name))
        return thread

    def line_of(self, frame: FrameType | None) -> int | None:
        if frame is None:
            return None
        frame = self._observer.blamed(frame)
        with self._lock:
            line = (frame.f_code.co_filename, frame.f_lineno or 0)
            return self._lines.setdefault(line, len(self._lines))
