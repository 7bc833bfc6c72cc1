"""Adds to each call what it takes to know its bytes, and tells the host watch which to follow."""

from collections.abc import Iterable, Sequence
from types import FrameType
from typing import Any

import numpy as np

from sync_widgets.capturing.accesses.copies import copied_regions
from sync_widgets.capturing.adapters import Adapter, ArrayReaders, GraphReaders
from sync_widgets.capturing.apis import Role
from sync_widgets.capturing.host_code.operands import visible_values
from sync_widgets.capturing.host_code.watch import HostWatch
from sync_widgets.capturing.memory.allocations import Allocations, addresses_in
from sync_widgets.capturing.memory.graph_reading import GraphReader
from sync_widgets.capturing.memory.invocations import Invocations
from sync_widgets.capturing.memory.kernel_catalog import KernelCatalog
from sync_widgets.capturing.memory.views import numpy_layout
from sync_widgets.capturing.raw_log import RawCall, RawLog
from sync_widgets.trace.regions import Region


class MemoryObserver:
    def __init__(self, log: RawLog, adapters: Sequence[Adapter], host: HostWatch) -> None:
        self._log = log
        self._host = host
        readers: ArrayReaders = {np.ndarray: numpy_layout}
        self._graph_classes: GraphReaders = {}
        for adapter in adapters:
            readers |= adapter.ARRAY_READERS
            self._graph_classes |= adapter.GRAPH_READERS
        self.invocations = Invocations(log, readers)
        self._allocations = Allocations(log["allocations"])
        self._kernels = KernelCatalog(log["kernels"], adapters)
        self._graphs = GraphReader(log["graphs"], self._allocations, self._kernels)
        self._graphs_changed = False
        self._pageable: dict[int, tuple[int | None, Region]] = {}  # each thread's latest copy

    def entering(
        self,
        call: RawCall,
        role: Role | None,
        step: int,
        frame: FrameType | None,
        callers: Iterable[FrameType],
    ) -> None:
        if frame:
            call["invocation"] = self.invocations.current(frame, call["thread"], step)
        args = call["args"]
        users = [args]
        if role == "graph-launch":
            callers = list(callers)
            users = self._graph_nodes(args, [frame, *callers] if frame else [])
        elif role in ("kernel", "copy", "memset", "free"):
            self._allocations.add_to(args)
        else:
            if role == "stream-sync":
                self._forget_finished_copy(call)
            self._graphs_changed |= role == "graph-update"
            return
        if role == "kernel":
            args["kernel"] = self._kernels.index_of(args["function"], args["symbol"])
        elif role == "copy" and "Async" in call["api"]:
            self._watch_pageable_side(call)
        pointers = [pointer for user in users for pointer in user["pointers"]]
        if role != "free":
            for *_, index in pointers:
                self._watch_allocation(index)
        if frame and role != "free":
            addresses = [pointer[2] for pointer in pointers] + addresses_in(args)
            self.invocations.name_arrays(
                call["invocation"], frame, callers, addresses, role == "graph-launch"
            )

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

    def read_graphs(self, frames: Iterable[FrameType]) -> None:
        """Graphs that were prepared before the capture are found through their variables."""
        for frame in frames:
            for _, value in visible_values(frame, tuple(self._graph_classes)):
                for cls, read in self._graph_classes.items():
                    if isinstance(value, cls) and self._graphs.index_of(read(value)[1]) is None:
                        self._graphs.read(*read(value))

    def finish(self) -> None:
        self._kernels.describe_all()

    def _graph_nodes(self, args: dict[str, Any], frames: list[FrameType]) -> list[dict[str, Any]]:
        if self._graphs.index_of(args["graph"]) is None:
            self.read_graphs(frames)
        index = self._graphs.index_of(args["graph"])
        if index is None or self._graphs_changed:
            return []
        args["nodes"] = index
        return [node["args"] for node in self._log["graphs"][index]]

    def _watch_allocation(self, index: int) -> None:
        used = self._log["allocations"][index]
        if used["memory"] != "device":
            end = used["address"] + used["bytes"]
            self._host.watch_memory(used["address"], end, used["memory"], index)

    def _watch_pageable_side(self, call: RawCall) -> None:
        for _, address, region in copied_regions(call["args"]):
            if self._allocations.at(address) is None:
                self._host.watch_memory(region.address, region.end, "pageable", None)
                self._pageable[call["thread"]] = (call.get("invocation"), region)

    def _forget_finished_copy(self, sync: RawCall) -> None:
        """A library that waits for its own copy hands back an array with nothing pending."""
        invocation, region = self._pageable.pop(sync["thread"], (None, None))
        if region and invocation == sync.get("invocation"):
            self._host.forget_memory(region.address, region.end)
