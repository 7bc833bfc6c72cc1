"""Stands in for the CUDA driver and CUPTI, and writes each call into a raw log."""

import contextlib
import itertools
import sys
import threading
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

import numpy as np

from sync_widgets.libraries.hooks import ArrayReaders, HandleReaders
from sync_widgets.libraries.numba import NumbaAdapter
from sync_widgets.sources.logwriter.writer import LogWriter
from sync_widgets.sources.rawlog.descriptions import NOT_READY
from sync_widgets.sources.rawlog.log import (
    PER_THREAD_HANDLE,
    RawAllocation,
    RawLog,
)
from sync_widgets.trace.array_layout import numpy_layout, span_of
from sync_widgets.trace.records import Memory

Array = np.ndarray[Any, Any]


class Driver:
    """Work runs synchronously, in issue order. Only the log shows it as asynchronous."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.handles = itertools.count(PER_THREAD_HANDLE + 1)
        self.host_waits = 0
        self.array_readers: dict[type, Any] = {}
        self.handle_readers: dict[type, Any] = {}
        self._allocations: list[RawAllocation] = []
        self._registered: dict[int, range] = {}
        self._kept: list[Array] = []  # so that no address is ever used twice
        self._writer: LogWriter | None = None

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
            if self._writer:
                self._writer.host.forget_memory(span.start, span.stop)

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
            if self._writer is None:
                return
            if arrays is not None:
                found = ((address, self._allocation_at(address)) for address in arrays)
                args["pointers"] = [(0, 0, at, index) for at, index in found if index is not None]
            self._write(self._writer, api, args, work)

    def unwatched(self) -> contextlib.AbstractContextManager[None]:
        """Suspends host tracing: a simulated kernel is user Python, but not host code."""
        return self._writer.host.suspended() if self._writer else contextlib.nullcontext()

    @contextlib.contextmanager
    def recording(self, log: RawLog) -> Iterator[None]:
        log["allocations"] = self._allocations
        writer = self._writer = LogWriter(log, sys._getframe(), _Backend(self))
        try:
            with writer.watching_host():
                yield
        finally:
            self._writer = None
            log["end"] = writer.now()
            writer.finish()

    def _write(self, writer: LogWriter, api: str, args: dict[str, Any], work: Any) -> None:
        log, now, frame = writer.log, writer.now, writer.sites.innermost(sys._getframe())
        call = writer.new_call(api, args, frame)
        writer.watch_host_allocations(index for *_, index in args.get("pointers", ()))
        writer.watch_pageable_side(call, self._allocation_at)
        call["correlation"], call["start"] = len(log["calls"]), now()
        if frame:
            writer.invocations.name_arrays(call["invocation"], frame, (), [], is_graph=False)
        if not args.pop("is_ready", True):
            call["result"] = NOT_READY
        if work:
            times = {"correlation": call["correlation"], "start": now(), "end": now()}
            log["activities"].append(work | times)
        call["end"] = now()
        log["calls"].append(call)

    def _allocation_at(self, address: int) -> int | None:
        return next((i for i, span in list(self._registered.items()) if address in span), None)


class _Backend:
    """For LogWriter. The clock is a counter, and every stream is a blocking stream."""

    def __init__(self, driver: Driver) -> None:
        self.now: Callable[[], int] = itertools.count(1).__next__
        self.handle_readers: HandleReaders = driver.handle_readers
        self.array_readers: ArrayReaders = driver.array_readers
        self._thread_ids = itertools.count()

    def new_thread(self) -> int:
        return next(self._thread_ids)

    def describe_stream(self, handle: int, context: int) -> tuple[int | None, int | None]:
        return 0, None

    def calling_library(self, user: FrameType) -> str | None:
        return NumbaAdapter.name


driver = Driver()
