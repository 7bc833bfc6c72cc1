"""Writes the virtual driver's calls into a raw log, as CUPTI's recorder does with real ones."""

import itertools
import sys
import threading
from collections.abc import Callable, Sequence
from types import FrameType
from typing import Any

from sync_widgets.libraries.hooks import ArrayReaders, HandleReaders
from sync_widgets.sources.host.line_counter import LineCounter
from sync_widgets.sources.logwriter.writer import LogWriter
from sync_widgets.sources.rawlog.log import MOST_CALLS, RawAllocation, RawCall, RawLog
from sync_widgets.sources.virtual.gpu.memory import AddressSpace, Allocation, Array, address_of
from sync_widgets.sources.virtual.gpu.operations import Operation

# Each library's stand-ins add their classes, so that variables can name streams and arrays.
handle_readers: dict[type, tuple[str, Callable[[Any], int | None]]] = {}
array_readers: dict[type, Any] = {}


class Caller(threading.local):
    is_inside = False  # a stand-in
    library: str | None = None


class Recording:
    """It is its LogWriter's backend too."""

    def __init__(
        self,
        log: RawLog,
        owner: FrameType,
        now: Callable[[], int],
        memory: AddressSpace,
        caller: Caller,
    ) -> None:
        self.log, self.now = log, now
        self.handle_readers: HandleReaders = handle_readers
        self.array_readers: ArrayReaders = array_readers
        self.lines = LineCounter()
        self.non_blocking: set[int] = set()  # handles
        self._memory, self._caller = memory, caller
        self._thread_ids = itertools.count()
        self._indexes: dict[Allocation, int] = {}
        self.writer = LogWriter(log, owner, self)

    def new_thread(self) -> int:
        return next(self._thread_ids)

    def describe_stream(self, handle: int, context: int) -> tuple[int | None, int | None]:
        return int(handle in self.non_blocking), None

    def calling_library(self, user: FrameType) -> str | None:
        return self._caller.library

    def begin(self, api: str, args: dict[str, Any], arrays: Sequence[Array]) -> RawCall | None:
        """The caller adds its end."""
        log, writer = self.log, self.writer
        if len(log["calls"]) >= MOST_CALLS:
            log["cut_short"], log["end"] = True, log["end"] or self.now()
            writer.host.stop_early()
            return None
        frame = writer.sites.innermost(sys._getframe())
        call = writer.new_call(api, args, frame)
        pointers = self.pointers(arrays)
        if arrays and api != "cuGraphLaunch":
            args["pointers"] = pointers
        writer.watch_host_allocations(index for *_, index in pointers)
        writer.watch_pageable_side(call, self._index_at)
        if frame and arrays and "invocation" in call:
            with writer.noting_failure():
                callers, addresses = writer.sites.user_frames(frame), [p[2] for p in pointers]
                is_graph = api == "cuGraphLaunch"
                writer.invocations.name_arrays(
                    call["invocation"], frame, callers, addresses, is_graph
                )
        call["correlation"], call["start"] = len(log["calls"]), self.now()
        log["calls"].append(call)
        return call

    def pointers(self, arrays: Sequence[Array]) -> list[tuple[int, int, int, int]]:
        found = ((address, self._index_at(address)) for address in map(address_of, arrays))
        return [(0, 0, address, index) for address, index in found if index is not None]

    def activity(self, call: RawCall, operation: Operation) -> dict[str, Any] | None:
        """Its times stay zero, as CUPTI's do after a fault, unless the work runs."""
        if operation.activity is None:
            return None
        record = operation.activity | {"correlation": call["correlation"], "start": 0, "end": 0}
        self.log["activities"].append(record)
        return record

    def delay(self, handle: int) -> dict[str, Any]:
        """The record of one that sw.stress adds to a stream."""
        record = {"stream": handle, "start": 0, "end": 0}
        self.writer.handles.identify(record, "", 0, self.writer.host.state().id)
        self.log.setdefault("delays", []).append(record)
        return record

    def note_block(self, address: int, size: int) -> None:
        """A library's pool hands out a block, or with a size of 0 takes it back."""
        state = self.writer.host.state()
        self.log["blocks"].append((self.now(), state.id, state.step, address, size))

    def _index_at(self, address: int) -> int | None:
        found = self._memory.at(address)
        if found and found not in self._indexes:
            self._indexes[found] = len(self.log["allocations"])
            self.log["allocations"].append(
                RawAllocation(address=found.address, bytes=found.bytes, memory=found.memory)
            )
        return self._indexes[found] if found else None
