"""Adds to each driver call its pointers, its kernel and the user's names for its arrays."""

import sys
from collections.abc import Iterable
from types import FrameType
from typing import Any

from sync_widgets.libraries import adapter_for
from sync_widgets.libraries.guarded_hooks import GuardedHooks
from sync_widgets.libraries.operators import Operand
from sync_widgets.sources.cupti.memory.allocations import (
    Allocations,
    addresses_in,
    is_stream_ordered,
)
from sync_widgets.sources.cupti.memory.graph_reading import GraphReader
from sync_widgets.sources.cupti.memory.kernel_catalog import KernelCatalog
from sync_widgets.sources.host.operands import visible_values
from sync_widgets.sources.logwriter.operators import BlockCallback, OperatorLog
from sync_widgets.sources.logwriter.writer import LogWriter
from sync_widgets.sources.rawlog.driver_calls import Role
from sync_widgets.sources.rawlog.log import RawCall
from sync_widgets.trace.regions import Region


class MemoryObserver:
    def __init__(self, writer: LogWriter, hooks: GuardedHooks, blocks: BlockCallback) -> None:
        log = self._log = writer.log
        self._writer = writer
        self._host = writer.host
        self._hooks = hooks
        self._graph_readers = hooks.graph_readers
        self._allocations = Allocations(log["allocations"])
        self.operators = OperatorLog(writer, self._allocations.at, blocks)
        self._kernels = KernelCatalog(log["kernels"], hooks)
        self._graphs = GraphReader(log["graphs"], self._allocations, self._kernels, writer.handles)
        self._graphs_changed = False
        self._pageable: dict[int, tuple[int | None, Region]] = {}  # each thread's latest copy

    def entering(
        self,
        call: RawCall,
        role: Role | None,
        frame: FrameType | None,
        callers: Iterable[FrameType],
    ) -> None:
        args = call["args"]
        users = [args]
        if role == "graph-launch":
            callers = list(callers)
            users = self._graph_nodes(args, [frame, *callers] if frame else [])
        elif role in ("kernel", "copy", "memset", "free", "stream-value", "discard", "decompress"):
            self._allocations.add_to(args)
            if role == "free" and "stream" not in args and is_stream_ordered(args["address"]):
                args["stream_ordered"] = True
        else:
            if role == "stream-sync":
                self._forget_finished_copy(call)
            self._graphs_changed |= role == "graph-update"
            return
        if role == "kernel":
            is_new = not self._kernels.has(args["function"], args["symbol"])
            args["kernel"] = self._kernels.index_of(args["function"], args["symbol"])
        elif region := self._writer.watch_pageable_side(call, self._allocations.at):
            self._pageable[call["thread"]] = (call.get("invocation"), region)
        pointers = [pointer for user in users for pointer in user["pointers"]]
        if role != "free":
            self._writer.watch_host_allocations(index for *_, index in pointers)
        if frame and role != "free":
            addresses = [pointer[2] for pointer in pointers] + addresses_in(args)
            self._writer.invocations.name_arrays(
                call["invocation"], frame, callers, addresses, role == "graph-launch"
            )
            if role == "kernel":
                self._ask_its_library(call, frame, is_new)

    def returned(self, call: RawCall, role: Role | None) -> None:
        args = call["args"]
        if role == "alloc":
            self._allocations.changed(args.get("address"))
            if "stream" in args:
                self._allocations.add_to(args)
        elif role == "free":
            self._allocations.changed(None)
            for *_, index in args["pointers"]:
                freed = self._log["allocations"][index]
                self._host.forget_memory(freed["address"], freed["address"] + freed["bytes"])
        elif role == "graph-build":
            self._graphs.read(args["graph"], args["created"])

    def allocation_of(self, args: dict[str, Any]) -> int | None:
        """The one that a call has just made."""
        return self._allocations.at(args["address"]) if args.get("address") else None

    def read_graphs(self, frames: Iterable[FrameType]) -> None:
        """Graphs that were prepared before the capture are found through their variables."""
        for frame in frames:
            for _, value in visible_values(frame, tuple(self._graph_readers)):
                for cls, read in self._graph_readers.items():
                    handles = read(value) if isinstance(value, cls) else None
                    if handles and self._graphs.index_of(handles[1]) is None:
                        self._graphs.read(*handles)

    def finish(self) -> None:
        self._kernels.describe_all(self._log)

    def _ask_its_library(self, launch: RawCall, user: FrameType, is_new: bool) -> None:
        invocation = self._log["invocations"][launch["invocation"]]
        library, args = invocation["library"], launch["args"]
        if is_new and (classes := self._hooks.launch_objects(library)):
            self._kernels.keep(value for _, value in self.operators.variables(classes))
        adapter = adapter_for(library)
        if adapter.runs_library_kernels and not adapter.should_describe(
            self._log["kernels"][args["kernel"]]
        ):
            arrays = [self._log["arrays"][index] for index in invocation["arrays"]]
            given = [array[1:5] if array[5] else None for array in arrays]
            found = self._hooks.operands(_frames_inside(user), library, invocation["callee"], given)
            if found is not None:
                # It may reach an argument through an array of pointers.
                found += [Operand("read", layout, whole=False) for layout in given if layout]
                args["operands"] = self.operators.raw(dict.fromkeys(found))

    def _graph_nodes(self, args: dict[str, Any], frames: list[FrameType]) -> list[dict[str, Any]]:
        if self._graphs.index_of(args["graph"]) is None:
            self.read_graphs(frames)
        index = self._graphs.index_of(args["graph"])
        if index is None or self._graphs_changed:
            return []
        args["nodes"] = index
        return [node["args"] for node in self._log["graphs"][index]]

    def _forget_finished_copy(self, sync: RawCall) -> None:
        """A library that waits for its own copy hands back an array with nothing pending."""
        invocation, region = self._pageable.pop(sync["thread"], (None, None))
        if region and invocation == sync.get("invocation"):
            self._host.forget_memory(region.address, region.end)


def _frames_inside(outer: FrameType) -> list[FrameType]:
    frames: list[FrameType] = []
    frame: FrameType | None = sys._getframe(1).f_back
    while frame is not None and frame is not outer:
        frames.append(frame)
        frame = frame.f_back
    return frames
