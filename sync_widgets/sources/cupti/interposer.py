"""Lets a forced schedule act inside the CUPTI callback, alone or ahead of a capture's recorder."""

import ctypes
import threading
from typing import Any

from cuda.bindings import driver as cuda
from cupti import cupti

from sync_widgets.sources.cupti.call_arguments import ArgumentReader, watched_calls
from sync_widgets.sources.cupti.callback import DROP, SEE_EXIT, Handlers
from sync_widgets.sources.cupti.delay_kernel import is_delay
from sync_widgets.sources.cupti.driver import checked
from sync_widgets.sources.forcing.schedule import Call, Schedule
from sync_widgets.sources.rawlog.driver_calls import base_name
from sync_widgets.sources.rawlog.log import RawLog

_PINNED_ALLOCATORS = ("cuMemHostAlloc", "cuMemAllocHost")
_HIGHEST_PRIORITY = -100  # the driver clamps it

# For the capture that is about to start.
waiting: list["Interposer"] = []


class _Thread(threading.local):
    is_inside = False  # our own driver calls come back to the callback


class Interposer:
    def __init__(self, schedule: Schedule) -> None:
        self.recorder: Handlers | None = None
        self._schedule = schedule
        self._readers = watched_calls()
        self._thread = _Thread()
        self._calls: dict[int, tuple[Call, ArgumentReader, dict[str, Any], int]] = {}  # by ticket
        self._filling_streams: dict[int, int] = {}  # by context
        self._filling_ids: set[int] = set()

    def on_entry(self, ticket: int, template: int, *raw: int) -> int:
        """See `callback.Handlers`."""
        if self._thread.is_inside:
            return DROP
        self._thread.is_inside = True
        try:
            entry_point, arguments, _, context = raw
            reader = self._readers[entry_point]
            args = reader.at_entry(arguments)
            call = self._schedule.prepare(reader.api, args.get("stream"), context)
            reply = self.recorder.on_entry(ticket, template, *raw) if self.recorder else SEE_EXIT
            if reply == DROP:
                self._schedule.gpu.delays.end_all()  # the host's waits are no longer seen
                return DROP
            self._calls[ticket] = (call, reader, args, context)
            self._schedule.begin(call)
            return reply | SEE_EXIT
        except Exception as error:  # CUPTI would discard it
            self._schedule.failure = error
            return DROP
        finally:
            self._thread.is_inside = False

    def on_exit(self, ticket: int, result: int, *raw: int) -> int:
        if ticket not in self._calls:
            return DROP  # it began before the run
        self._thread.is_inside = True
        try:
            call, reader, args, context = self._calls.pop(ticket)
            if call.role == "alloc" and not result:
                reader.at_exit(args, True)
                self._fill(base_name(reader.api), args, context)
            self._schedule.end(call, not result)
            return self.recorder.on_exit(ticket, result, *raw) if self.recorder else DROP
        except Exception as error:
            self._schedule.failure = error
            return DROP
        finally:
            self._thread.is_inside = False

    def set_own_work_apart(self, log: RawLog) -> None:
        """So that a trace does not take the delays and fills for the user's work."""
        streams = {stream.get("cupti_id"): index for index, stream in enumerate(log["streams"])}
        log["delays"] = [
            {"stream": streams[record["stream"]], "start": record["start"], "end": record["end"]}
            for record in log["activities"]
            if is_delay(record) and record["stream"] in streams
        ]
        log["activities"][:] = [
            record
            for record in log["activities"]
            if not is_delay(record) and record.get("stream") not in self._filling_ids
        ]

    def close(self) -> None:
        for stream in self._filling_streams.values():
            cuda.cuStreamDestroy(stream)

    def _fill(self, api: str, args: dict[str, Any], context: int) -> None:
        fill = self._schedule.plan.fill
        if fill is None or not args.get("address") or self._schedule.graphs_being_captured:
            return
        if api in _PINNED_ALLOCATORS:
            ctypes.memset(args["address"], fill, args["bytes"])
        elif api == "cuMemAlloc":
            stream = self._filling_stream(context)
            cuda.cuMemsetD8Async(args["address"], fill, args["bytes"], stream)
            cuda.cuStreamSynchronize(stream)

    def _filling_stream(self, context: int) -> int:
        if context not in self._filling_streams:
            flags = cuda.CUstream_flags.CU_STREAM_NON_BLOCKING
            stream = int(checked(cuda.cuStreamCreateWithPriority(flags, _HIGHEST_PRIORITY)))
            self._filling_streams[context] = stream
            if self.recorder:
                self._filling_ids.add(cupti.get_stream_id_ex(context, stream, False))
        return self._filling_streams[context]
