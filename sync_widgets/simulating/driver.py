"""Stands in for the CUDA driver and CUPTI: it writes each call into a raw log."""

import contextlib
import itertools
import sys
import threading
from collections.abc import Iterator
from types import FrameType
from typing import Any, Literal

import numpy as np

from sync_widgets.capturing.accesses.copies import copied_regions
from sync_widgets.capturing.adapters import ArrayReaders, HandleReaders
from sync_widgets.capturing.call_sites import CallSites
from sync_widgets.capturing.control import labelling
from sync_widgets.capturing.descriptions import NOT_READY
from sync_widgets.capturing.host_code.watch import HostWatch
from sync_widgets.capturing.memory.invocations import Invocations
from sync_widgets.capturing.memory.views import numpy_layout, span_of
from sync_widgets.capturing.raw_log import (
    PER_THREAD_HANDLE,
    RawAllocation,
    RawCall,
    RawHandle,
    RawLog,
    RawSource,
    RawSpan,
    RawThread,
)
from sync_widgets.capturing.variable_names import named_handles
from sync_widgets.trace.records import Memory

Array = np.ndarray[Any, Any]


class Driver:
    """Work runs at once, one piece at a time. Only the log knows that it was queued."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.handles = itertools.count(PER_THREAD_HANDLE + 1)
        self.host_waits = 0
        self.array_readers: ArrayReaders = {np.ndarray: numpy_layout}
        self.handle_readers: HandleReaders = {}
        self._allocations: list[RawAllocation] = []
        self._registered: dict[int, range] = {}
        self._kept: list[Array] = []  # so that no address is ever used twice
        self._recording: _Recording | None = None

    def allocate(self, array: Array, memory: Memory, api: str) -> int:
        span = span_of(numpy_layout(array))
        with self.lock:
            index = len(self._allocations)
            self._allocations.append(
                RawAllocation(address=span.start, bytes=len(span), memory=memory)
            )
            self._registered[index] = span
            self._kept.append(array)
            self.call(api, bytes=len(span))
        return index

    def release(self, index: int, api: str) -> None:
        with self.lock:
            span = self._registered[index]
            self.call(api, arrays=[span.start])
            del self._registered[index]
            if self._recording:
                self._recording.host.forget_memory(span.start, span.stop)

    def keep(self, array: Array) -> None:
        self._kept.append(array)

    def memory_at(self, address: int) -> Memory:
        index = self._allocation_at(address)
        return "pageable" if index is None else self._allocations[index]["memory"]

    def call(
        self, api: str, arrays: list[int] | None = None, work: Any = None, **args: Any
    ) -> None:
        """`arrays` are the addresses that it uses, and `work` is its activity record."""
        with self.lock:
            self.host_waits += api.endswith(("Synchronize", "DtoH"))
            if self._recording is None:
                return
            if arrays is not None:
                found = ((address, self._allocation_at(address)) for address in arrays)
                args["pointers"] = [(0, 0, at, index) for at, index in found if index is not None]
            self._recording.add_call(api, args, work)

    def unwatched(self) -> contextlib.AbstractContextManager[None]:
        """A kernel is the user's Python here, but no part of the host's code."""
        return self._recording.host.suspended() if self._recording else contextlib.nullcontext()

    @contextlib.contextmanager
    def recording(self, log: RawLog) -> Iterator[None]:
        log["allocations"] = self._allocations
        recording = self._recording = _Recording(log, self)
        try:
            with labelling(recording), recording.host.watching():
                yield
        finally:
            self._recording = None
            log["end"] = recording.now()
            log["host_blind_spot"] = recording.host.blind_spot

    def _allocation_at(self, address: int) -> int | None:
        return next((i for i, span in list(self._registered.items()) if address in span), None)


class _Recording:
    def __init__(self, log: RawLog, driver: Driver) -> None:
        self.now = itertools.count(1).__next__
        self._log = log
        self._driver = driver
        self._sites = CallSites(sys._getframe())
        self._invocations = Invocations(log, driver.array_readers)
        self._this_thread = threading.local()
        self._lines: dict[tuple[str, int], int] = {}
        self._indexes: dict[tuple[str, int, int], int] = {}
        self._lock = threading.RLock()
        self.host = HostWatch(
            log["host"], self._sites, now=self.now, thread=self._thread, line_of=self._line_of
        )
        self._thread()

    def add_call(self, api: str, args: dict[str, Any], work: Any) -> None:
        log, thread, step = self._log, self._thread(), self.host.note_call(sys._getframe()).step
        frames = list(self._sites.user_frames(sys._getframe()))
        self._identify(args, frames)
        self._watch_host_memory(api, args)
        call = RawCall(
            api=api,
            correlation=len(log["calls"]),
            thread=thread,
            source=self._line_of(frames[0] if frames else None),
            start=self.now(),
            args=args,
        )
        if frames:
            index = call["invocation"] = self._invocations.current(frames[0], thread, step)
            log["invocations"][index]["library"] = "numba"
            self._invocations.name_arrays(index, frames[0], (), [], is_graph=False)
        if not args.pop("is_ready", True):
            call["result"] = NOT_READY
        if work:
            times = {"correlation": call["correlation"], "start": self.now(), "end": self.now()}
            log["activities"].append(work | times)
        call["end"] = self.now()
        log["calls"].append(call)

    @contextlib.contextmanager
    def span(self, kind: Literal["label"], name: str) -> Iterator[None]:
        source = self._line_of(next(self._sites.user_frames(sys._getframe()), None))
        span = RawSpan(kind=kind, name=name, thread=self._thread(), source=source, start=self.now())
        self._log["spans"].append(span)
        try:
            yield
        finally:
            span["end"] = self.now()

    def _identify(self, args: dict[str, Any], frames: list[FrameType]) -> None:
        entries = {"stream": self._log["streams"], "event": self._log["events"]}
        is_nameless = False
        for field in args.keys() & {"stream", "event", "start_event"}:
            kind, handle = field.removeprefix("start_"), args[field]
            key = (kind, handle, self._thread() * (handle == PER_THREAD_HANDLE))
            if key not in self._indexes:
                self._indexes[key] = len(entries[kind])
                entry = RawHandle(handle=handle, names=[], flags=0, cupti_id=None, thread=key[2])
                entries[kind].append(entry)
            args[field] = self._indexes[key]
            is_nameless |= handle > PER_THREAD_HANDLE and not entries[kind][args[field]]["names"]
        names = named_handles(frames, self._driver.handle_readers) if is_nameless else ()
        for kind, handle, name, _ in names:
            index = self._indexes.get((kind, handle, 0))
            if index is not None and name not in entries[kind][index]["names"]:
                entries[kind][index]["names"].append(name)

    def _watch_host_memory(self, api: str, args: dict[str, Any]) -> None:
        for *_, index in args.get("pointers", ()):
            used = self._log["allocations"][index]
            if used["memory"] != "device":
                end = used["address"] + used["bytes"]
                self.host.watch_memory(used["address"], end, used["memory"], index)
        for _, address, region in copied_regions(args) if "Async" in api else ():
            if self._driver.memory_at(address) == "pageable":
                self.host.watch_memory(region.address, region.end, "pageable", None)

    def _thread(self) -> int:
        if not hasattr(self._this_thread, "id"):
            with self._lock:
                threads = self._log["threads"]
                self._this_thread.id = len(threads)
                threads.append(RawThread(id=len(threads), name=threading.current_thread().name))
        thread: int = self._this_thread.id
        return thread

    def _line_of(self, frame: FrameType | None) -> int | None:
        if frame is None:
            return None
        line = (frame.f_code.co_filename, frame.f_lineno or 0)
        with self._lock:
            if line not in self._lines:
                self._lines[line] = len(self._lines)
                # Only the notebook's process knows what its cells are called.
                self._log["sources"].append(RawSource(file=line[0], line=line[1], text=""))
            return self._lines[line]


driver = Driver()
