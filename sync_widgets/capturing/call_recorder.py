"""Writes down driver calls. It runs on the user's threads, inside each call."""

import ctypes
import itertools
import sys
from collections.abc import Callable
from types import FrameType

from sync_widgets.capturing import callback, driver
from sync_widgets.capturing.arguments import ArgumentReader, watched_calls
from sync_widgets.capturing.call_sites import CallSites
from sync_widgets.capturing.handles import Handles
from sync_widgets.capturing.host_code.watch import HostWatch
from sync_widgets.capturing.known_launches import KnownLaunch, KnownLaunches, Repetition
from sync_widgets.capturing.memory.observer import MemoryObserver
from sync_widgets.capturing.raw_log import MOST_CALLS, RawCall, RawLog

_DESTROYS = {"stream-destroy": "stream", "event-destroy": "event"}
_CREATES = {"stream-create": "stream", "event-create": "event"}
# After these, the same addresses and handles can stand for something else.
_REASSIGNING = ("alloc", "free", "code-load", "stream-create")


class CallRecorder:
    def __init__(
        self,
        log: RawLog,
        sites: CallSites,
        handles: Handles,
        host: HostWatch,
        memory: MemoryObserver,
        *,
        line_of: Callable[[FrameType | None], int | None],
        on_full: Callable[[], None],
    ) -> None:
        self._log = log
        self._sites = sites
        self._handles = handles
        self._host = host
        self._memory = memory
        self._line_of = line_of
        self._on_full = on_full
        self._readers = watched_calls()
        self._parameter_sizes: dict[int, list[int]] = {}
        self._launches = KnownLaunches(host)
        self._rows = itertools.count()
        self._calls: dict[int, RawCall | Repetition] = {}  # by row
        self._awaited: dict[int, tuple[ArgumentReader, RawCall]] = {}
        self._is_open = True

    def on_entry(
        self, key: bytes | None, entry_point: int, arguments: int, symbol: int, context: int
    ) -> int:
        """See `callback.OnEntry`."""
        try:
            if key and (repeated := self._launches.find(key)):
                return self._ticket_for(repeated)
            if not self._is_open:
                return callback.NO_TICKET
            reader = self._readers[entry_point]
            frame = self._sites.innermost(sys._getframe().f_back)
            call = self._read(reader, arguments, symbol, context, frame)
            if key and frame and self._is_fully_known(call):
                library = self._log["invocations"][call["invocation"]]["library"]
                self._launches.add(key, call, frame, library == "numba")
            ticket = self._ticket_for(call)
            if reader.needs_exit and ticket != callback.NO_TICKET:
                self._awaited[ticket + 1] = (reader, call)
                return ticket + 1
            return ticket
        except Exception as error:  # CUPTI would discard it; the trace has to own up to it
            self._lose(error)
            return callback.NO_TICKET

    def on_exit(self, ticket: int, result: int) -> int:
        try:
            if awaited := self._awaited.pop(ticket, None):
                self._returned(*awaited, succeeded=not result)
        except Exception as error:
            self._lose(error)
        return 0

    def finish(self) -> None:
        """Moves the calls into the log, with the times and results that the machine code kept."""
        self._is_open = False
        self._launches.clear()
        for index, row in enumerate(callback.take_rows(next(self._rows))):
            correlation, entered, start, end, result = row
            if start and (found := self._calls.pop(index, None)):
                call = self._repetition(*found) if isinstance(found, tuple) else found
                call["correlation"], call["start"] = correlation, start
                call["overhead"] = start - entered
                if end:
                    call["end"] = end
                if result:
                    call["result"] = driver.result_name(result)
                self._log["calls"].append(call)

    def _lose(self, error: Exception) -> None:
        self._log["failures"].append(repr(error))
        self._log["lost"] += 1

    def _ticket_for(self, call: RawCall | Repetition) -> int:
        row = next(self._rows)
        if row < MOST_CALLS and self._is_open:
            self._calls[row] = call
            return 2 * row
        self._launches.clear()
        if self._is_open:
            self._is_open = False
            self._on_full()
        return callback.NO_TICKET

    def _repetition(self, known: KnownLaunch, step: int, key: bytes) -> RawCall:
        first = known.call
        return RawCall(
            api=first["api"],
            correlation=0,
            thread=first["thread"],
            source=first["source"],
            args=known.args_for(key),
            start=0,
            invocation=self._memory.invocations.repeat(
                first["invocation"], known.place, first["thread"], step
            ),
        )

    def _read(
        self,
        reader: ArgumentReader,
        arguments: int,
        symbol: int,
        context: int,
        frame: FrameType | None,
    ) -> RawCall:
        state = self._host.note_call(frame)
        thread, source = state.id, self._line_of(frame)
        args = reader.at_entry(arguments, self._parameter_sizes)
        if reader.role == "kernel":
            args["symbol"] = ctypes.string_at(symbol).decode() if symbol else ""
            if (sizes := self._parameter_sizes.get(args["function"])) is not None:
                callback.describe_kernel(args["function"], sizes)
        if kind := _DESTROYS.get(reader.role or ""):
            self._handles.forget(kind, args.pop(kind))
        self._handles.identify(args, reader.api, context, thread)
        if frame and (wanted := self._handles.nameless(args, source)):
            self._handles.search(list(self._sites.user_frames(frame)), wanted, source)
        call = RawCall(
            api=reader.api, correlation=0, thread=thread, source=source, args=args, start=0
        )
        try:
            callers = self._sites.user_frames(frame and frame.f_back)
            self._memory.entering(call, reader.role, state.step, frame, callers)
        except Exception as error:  # the call still belongs in the trace, as unchecked
            self._log["failures"].append(repr(error))
        return call

    def _is_fully_known(self, call: RawCall) -> bool:
        """Otherwise the next round may find out more."""
        nameless = self._handles.nameless(call["args"], call["source"])
        return not nameless and not self._log["failures"]

    def _returned(self, reader: ArgumentReader, call: RawCall, succeeded: bool) -> None:
        reader.at_exit(call["args"], succeeded)
        if reader.role in _REASSIGNING:
            self._launches.clear()
        if reader.role == "code-load":
            callback.forget_kernels()  # new code may take over an old function's handle
            self._parameter_sizes.clear()
        elif (kind := _CREATES.get(reader.role or "")) and succeeded:
            self._handles.forget(kind, call["args"]["created"])
        elif succeeded:
            self._memory.returned(call, reader.role)
