"""Records driver calls for a capture with checks: also their pointers, arrays and stacks."""

import ctypes
import itertools
import struct
from collections.abc import Callable
from types import FrameType
from typing import Any, NamedTuple

from sync_widgets.libraries import adapter_for
from sync_widgets.sources.cupti.call_arguments import ArgumentReader
from sync_widgets.sources.cupti.call_recorder import CallRecorder
from sync_widgets.sources.cupti.callback import Row
from sync_widgets.sources.cupti.calling_library import calling_library
from sync_widgets.sources.cupti.likeness import likeness_of
from sync_widgets.sources.cupti.memory.late_pointers import LatePointers
from sync_widgets.sources.cupti.memory.observer import MemoryObserver
from sync_widgets.sources.cupti.templates import ONLY_COPIED, Likeness
from sync_widgets.sources.logwriter.writer import LogWriter
from sync_widgets.sources.rawlog.driver_calls import role_of
from sync_widgets.sources.rawlog.log import RawCall

_ADDRESS = struct.Struct("<Q")
_CHANGE_GRAPHS = ("graph-build", "graph-update")


class _Template(NamedTuple):
    call: RawCall
    place: tuple[int, int] | None
    likeness: Likeness
    payloads: dict[bytes, tuple[dict[str, Any], dict[int, int]]]  # see `_launched_with`


class CheckedCalls(CallRecorder):
    def __init__(
        self, writer: LogWriter, on_full: Callable[[], None], memory: MemoryObserver
    ) -> None:
        super().__init__(writer, on_full, checks=True)
        self._host, self._memory = writer.host, memory
        self._parameter_sizes: dict[int, list[int]] = {}
        self._calls: dict[int, RawCall] = {}  # those that Python has read, by ticket
        self._late_pointers = LatePointers(writer.log["allocations"])
        self._known: dict[int, _Template] = {}

    def _is_only_a_repeat(self, reader: ArgumentReader, frame: FrameType | None) -> bool:
        if self._host.watched_ranges and reader.role == "stream-sync":
            return False  # it may end the watch on pageable memory
        self._host.note_call(frame, with_stack=False)
        return True

    def _can_wait(self, reader: ArgumentReader, frame: FrameType | None) -> bool:
        is_work = reader.role in ("kernel", "graph-launch")
        if not is_work or not frame or self._writer.is_observed or self._host.watched_ranges:
            return False
        return self._host.is_plain(frame)

    def _read(self, ticket: int, frame: FrameType | None, *raw: int) -> int:
        entry_point, arguments, symbol, context = raw
        reader = self._readers[entry_point]
        args = reader.at_entry(arguments, self._parameter_sizes)
        if reader.role == "kernel":
            args["symbol"] = ctypes.string_at(symbol).decode() if symbol else ""
        if reader.role == "stream-destroy" or reader.role in _CHANGE_GRAPHS:
            self._templates.forget_all()
        call = self._calls[ticket] = self._new_call(reader, args, frame, context)
        has_own_event = reader.role == "kernel" and "event" in args
        if entry_point not in self._forms or has_own_event or self._log["failures"]:
            return 0
        return self._template_of(reader, call, frame)

    def _new_call(
        self, reader: ArgumentReader, args: dict[str, Any], frame: FrameType | None, context: int
    ) -> RawCall:
        call = self._writer.new_call(reader.api, args, frame, context)
        if frame:
            call["stack_time"] = self._writer.now()
        try:
            self._contexts.identify(reader.api, args)
            if "stream" in args and "context" not in (own := self._log["streams"][args["stream"]]):
                own["context"] = self._contexts.of_stream(own["handle"])
            callers = self._sites.user_frames(frame and frame.f_back)
            self._memory.entering(call, reader.role, frame, callers)
        except Exception as error:  # the call still belongs in the trace, as unchecked
            self._log["failures"].append(repr(error))
        if reader.role == "event-destroy":
            self._templates.forget_events()
        elif reader.role == "context-destroy":
            self._templates.remove_allocations()
        elif reader.role == "free":
            for *_, index in args.get("pointers", ()):
                self._templates.remove_allocation(index)
        return call

    def _template_of(self, reader: ArgumentReader, call: RawCall, frame: FrameType | None) -> int:
        args, likeness = call["args"], Likeness()
        if self._handles.nameless(args, call["source"]):
            return 0  # the next round may find out more
        if reader.role == "copy" and not self._can_repeat_copy(call):
            return 0
        if reader.role == "kernel":
            invocation = self._log["invocations"][call["invocation"]] if frame else None
            likeness = likeness_of(
                args,
                self._log["kernels"][args["kernel"]],
                [self._log["arrays"][i] for i in invocation["arrays"]] if invocation else (),
                adapter_for(invocation["library"] if invocation else calling_library(None)),
            )
        for *_, index in args.get("pointers", ()):
            self._templates.add_allocation(index, self._log["allocations"][index])
        number = self._templates.add(likeness, frame and self._host.state())
        place = (id(frame.f_code), frame.f_lasti) if frame else None
        self._known[number] = _Template(call.copy(), place, likeness, {})
        return number

    def _can_repeat_copy(self, call: RawCall) -> bool:
        """Pageable memory can be any array's next time, and an exercise looks at what is copied."""
        return len(call["args"]["pointers"]) == 2 and not self._writer.is_observed

    def _needs_exit(self, reader: ArgumentReader) -> bool:
        return reader.needs_exit

    def _returned(self, ticket: int, reader: ArgumentReader, succeeded: bool) -> None:
        if not reader.needs_exit or not (call := self._calls.get(ticket)):
            return
        reader.at_exit(args := call["args"], succeeded)
        if reader.role == "code-load":
            self._parameter_sizes.clear()  # new code may take over an old function's handle
        if not succeeded:
            return
        self._memory.returned(call, reader.role)
        if reader.role in ("stream-create", "event-create"):
            self._handles.forget(reader.role.removesuffix("-create"), args["created"])
        elif reader.role == "alloc" and (index := self._memory.allocation_of(args)) is not None:
            new = self._log["allocations"][index]
            self._templates.remove_allocations(new["address"], new["address"] + new["bytes"])
            self._templates.add_allocation(index, new)
        elif reader.role == "alloc":
            self._templates.forget_all()

    def _call_of(self, ticket: int, row: Row) -> RawCall | None:
        if ticket in self._calls or not row.template:
            if (call := self._calls.pop(ticket, None)) and role_of(call["api"]) == "free":
                self._late_pointers.free(index for *_, index in call["args"].get("pointers", ()))
            return call
        known = self._known[row.template]
        call = known.call.copy()
        moved: dict[int, int] = {}
        if row.payload:
            call["args"], moved = self._launched_with(known, row.payload)
        if known.place:
            call["invocation"] = self._writer.invocations.repeat(
                call["invocation"], known.place, call["thread"], row.step, moved
            )
        return call

    def _launched_with(self, known: _Template, at: int) -> tuple[dict[str, Any], dict[int, int]]:
        """A repeat's own arguments, and where the template's pointers went, if any has moved."""
        args, sizes = known.call["args"], list(map(abs, known.likeness.sizes))
        indexes = struct.Struct(f"<{max(known.likeness.pointers, 0)}q")
        payload = ctypes.string_at(at, indexes.size + sum(sizes))
        if payload in known.payloads:
            return known.payloads[payload]
        edges = itertools.pairwise(itertools.accumulate(sizes, initial=indexes.size))
        parameters = [payload[start:end] for start, end in edges]
        addresses = [_ADDRESS.unpack_from(parameters[p[0]], p[1])[0] for p in args["pointers"]]
        moves = list(zip(args["pointers"], addresses, strict=True))
        if known.likeness.pointers == ONLY_COPIED:
            pointers = self._late_pointers.among(parameters)
        else:
            found = zip(moves, indexes.unpack_from(payload), strict=True)
            pointers = [(old[0], old[1], new, index) for (old, new), index in found]
        own = args | {"parameters": [each.hex() for each in parameters], "pointers": pointers}
        moved = {old[2]: new for old, new in moves}
        known.payloads[payload] = own, moved if any(a != b for a, b in moved.items()) else {}
        return known.payloads[payload]
