"""Records driver calls for a capture without checks.

Python sees a call only if its stack or its stream is new, and notes where it came from. The
arguments of the others are decoded afterwards, from the native callback's copies.
"""

import collections
import ctypes
from collections.abc import Callable
from types import FrameType
from typing import Any, NamedTuple

from sync_widgets.sources.cupti import driver
from sync_widgets.sources.cupti.call_arguments import ArgumentReader
from sync_widgets.sources.cupti.call_recorder import CallRecorder
from sync_widgets.sources.cupti.callback import Row
from sync_widgets.sources.cupti.templates import Likeness
from sync_widgets.sources.logwriter.writer import LogWriter
from sync_widgets.sources.rawlog.log import PER_THREAD_HANDLE, RawCall


class _Origin(NamedTuple):
    """What a call shares with its repeats."""

    reader: ArgumentReader
    thread: int
    source: int | None
    place: int | None  # the log's invocation for all calls from there
    context: int
    args: dict[str, Any]


class _Invocation(NamedTuple):
    place: int
    own: int
    calls: set[tuple[str, str | None]]


class TimedCalls(CallRecorder):
    def __init__(self, writer: LogWriter, on_full: Callable[[], None]) -> None:
        super().__init__(writer, on_full, checks=False)
        self._origins: dict[int, _Origin] = {}  # by ticket
        self._known: dict[int, _Origin] = {}  # by template
        self._live_streams: set[int] = set()
        # By handle, the flags, id and context of each stream that has had it.
        self._streams: dict[int, list[tuple[int | None, ...]]] = collections.defaultdict(list)
        self._latest: dict[int, _Invocation] = {}  # by thread

    def _can_wait(self, reader: ArgumentReader, frame: FrameType | None) -> bool:
        return reader.role in ("kernel", "graph-launch")

    def _read(self, ticket: int, frame: FrameType | None, *raw: int) -> int:
        entry_point, arguments, symbol, context = raw
        reader, writer = self._readers[entry_point], self._writer
        args = reader.at_entry(arguments)
        if reader.role == "kernel":
            args["symbol"] = ctypes.string_at(symbol).decode() if symbol else ""
        if args.get("stream", 0) > PER_THREAD_HANDLE:
            self._meet_stream(args["stream"], context, reader.role == "stream-destroy")
        self._contexts.identify(reader.api, args)
        self._contexts.current(context)
        thread = writer.thread()
        place = writer.invocations.current(frame, thread, 0) if frame else None
        origin = _Origin(reader, thread, writer.line_of(frame), place, context, args)
        self._origins[ticket] = origin
        if entry_point not in self._forms or ("event" in args and reader.role == "kernel"):
            return 0
        number = self._templates.add(Likeness())
        self._known[number] = origin
        return number

    def _call_of(self, ticket: int, row: Row) -> RawCall | None:
        origin = self._origins.get(ticket) or (row.template and self._known[row.template])
        if not origin:
            return None
        reader, args = origin.reader, origin.args.copy()
        if reader.role == "kernel":
            args["stream"] = row.payload if row.template else args["stream"]
        elif row.payload:
            own = reader.at_entry(row.payload)
            args |= {name: value for name, value in own.items() if name != "contexts"}
        if reader.role == "alloc":
            args.pop("address", None)  # of the variable for its result
        self._handles.identify(args, reader.api, origin.context, origin.thread)
        if "stream" in args and "context" not in (new := self._log["streams"][args["stream"]]):
            new["context"] = self._contexts.current(origin.context)
            if described := self._streams[new["handle"]]:
                new["flags"], new["cupti_id"], new["context"] = described.pop(0)
        call = RawCall(
            api=reader.api,
            correlation=0,
            thread=origin.thread,
            source=origin.source,
            args=args,
            start=0,
        )
        if origin.place is not None:
            call["invocation"] = self._invocation_of(call, origin.place)
        return call

    def _meet_stream(self, handle: int, context: int, is_destroyed: bool) -> None:
        """The driver must not be asked about a stream that has gone."""
        if is_destroyed:
            self._live_streams.discard(handle)
        elif handle not in self._live_streams:
            self._live_streams.add(handle)
            described = driver.describe_stream(handle, context)
            self._streams[handle].append((*described, self._contexts.of_stream(handle)))
        self._templates.set_stream_known(handle, not is_destroyed)

    def _invocation_of(self, call: RawCall, place: int) -> int:
        """With no count of lines, a library call ends where one of its driver calls recurs."""
        entries = self._log["invocations"]
        latest, kind = self._latest.get(call["thread"]), (call["api"], call["args"].get("symbol"))
        if latest is None or latest.place != place or kind in latest.calls:
            latest = self._latest[call["thread"]] = _Invocation(place, len(entries), set())
            entries.append(entries[place])
        latest.calls.add(kind)
        return latest.own
