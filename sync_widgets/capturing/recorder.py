"""The callbacks that fill a raw log. They run on the user's threads, inside CUDA calls."""

import contextlib
import ctypes
import functools
import sys
import threading
from collections.abc import Iterator, Sequence
from types import FrameType
from typing import Any, Literal

from cupti import cupti

from sync_widgets.capturing import apis, driver
from sync_widgets.capturing.adapters import Adapter
from sync_widgets.capturing.arguments import ArgumentReader
from sync_widgets.capturing.call_sites import CallSites, describe_line
from sync_widgets.capturing.handles import Handles
from sync_widgets.capturing.host_code.reading_ahead import read_ahead
from sync_widgets.capturing.host_code.untraced import pause_tracing, resume_tracing
from sync_widgets.capturing.host_code.watch import HostWatch
from sync_widgets.capturing.memory.observer import MemoryObserver
from sync_widgets.capturing.raw_log import RawCall, RawLog, RawSpan, RawThread

_ENTER = cupti.ApiCallbackSite.API_ENTER
_DESTROYS = {"stream-destroy": "stream", "event-destroy": "event"}
_CREATES = {"stream-create": "stream", "event-create": "event"}


@functools.cache
def watched_calls() -> dict[int, ArgumentReader]:
    """By CUPTI's callback id."""
    return {
        int(call): ArgumentReader(call.name)
        for call in cupti.DriverApiTraceCbid
        if apis.role_of(call.name)
    }


class Recorder:
    def __init__(self, log: RawLog, owner: FrameType, adapters: Sequence[Adapter]) -> None:
        self._log = log
        self._adapters = adapters
        self._owner = owner
        self._readers = watched_calls()
        self._sites = CallSites(owner)
        readers = {cls: how for one in adapters for cls, how in one.HANDLE_READERS.items()}
        self._handles = Handles(log, readers)
        self._host = HostWatch(
            log["host"],
            self._sites,
            now=cupti.get_timestamp,
            thread=self._current_thread,
            line_of=self._line_of,
        )
        self._memory = MemoryObserver(log, adapters, self._host)
        self._follows_pools = False
        self._lines: dict[tuple[str, int], int] = {}
        self._lines_lock = threading.RLock()
        self._open_calls: dict[int, list[RawCall]] = {}
        self._this_thread = threading.local()
        self._parameter_sizes: dict[int, list[int]] = {}
        self._current_thread()

    def on_call(self, _userdata: object, _domain: int, callback_id: int, data: Any) -> None:
        returned = 0 if data.callback_site == _ENTER else cupti.get_timestamp()
        paused = pause_tracing()
        try:
            if returned:
                self._exit(returned, self._readers[callback_id], data)
            else:
                self._enter(self._readers[callback_id], data)
        except Exception as error:  # CUPTI would discard it; the trace has to own up to it
            self._log["failures"].append(repr(error))
        finally:
            resume_tracing(paused)

    @contextlib.contextmanager
    def span(self, kind: Literal["compile", "label"], name: str) -> Iterator[RawSpan]:
        span = RawSpan(
            kind=kind,
            name=name,
            thread=self._current_thread(),
            source=self._line_of(next(self._sites.user_frames(sys._getframe()), None)),
            start=cupti.get_timestamp(),
        )
        self._log["spans"].append(span)
        try:
            # A compiler makes millions of Python calls, and none is the user's.
            with self._host.suspended() if kind == "compile" else contextlib.nullcontext():
                yield span
        finally:
            span["end"] = cupti.get_timestamp()

    @contextlib.contextmanager
    def watching_python(self) -> Iterator[None]:
        with self._noting_failure():
            self._memory.read_graphs(self._sites.user_frames(self._owner))
        self._follows_pools = True
        self._watch_pools()
        with self._noting_failure():
            read_ahead(self._owner)
        try:
            with self._host.watching():
                yield
        finally:
            self._log["host_blind_spot"] = self._host.blind_spot

    def finish(self) -> None:
        """Does the look-ups that were too slow, or too early, for a callback."""
        self._follows_pools = False
        for adapter in self._adapters:
            adapter.watch_pool(None)
        with self._noting_failure():
            self._memory.finish()
        self._handles.search(list(self._sites.user_frames(self._owner)), [], None)
        self._log["sources"] = [describe_line(*line) for line in list(self._lines)]
        del self._owner  # CUPTI keeps our callbacks, which must not keep the user's arrays

    def _enter(self, reader: ArgumentReader, data: Any) -> None:
        thread = self._current_thread()
        frames = self._sites.user_frames(sys._getframe())
        frame = next(frames, None)
        source = self._line_of(frame)
        args = reader.at_entry(data.function_params, self._parameter_sizes)
        if kind := _DESTROYS.get(reader.role or ""):
            self._handles.forget(kind, args.pop(kind))
        self._handles.identify(args, reader.api, data.context, thread)
        if frame and (wanted := self._handles.nameless(args, source)):
            self._handles.search(list(self._sites.user_frames(frame)), wanted, source)
        if reader.role == "kernel":
            args["symbol"] = data.symbol_name
        call = RawCall(
            api=reader.api,
            correlation=data.correlation_id,
            thread=thread,
            source=source,
            args=args,
            start=0,
        )
        try:
            self._memory.entering(call, reader.role, frame, frames)
        except Exception as error:  # the call still belongs in the trace, as unchecked
            self._log["failures"].append(repr(error))
        call["start"] = cupti.get_timestamp()  # last, so that our work is not timed as the call's
        self._log["calls"].append(call)
        self._open_calls[thread].append(call)

    def _exit(self, now: int, reader: ArgumentReader, data: Any) -> None:
        open_calls = self._open_calls.get(getattr(self._this_thread, "id", 0))
        if not open_calls or open_calls[-1]["api"] != reader.api:
            return  # the call began before the capture did
        call = open_calls.pop()
        call["end"] = now
        result = ctypes.c_int.from_address(data.function_return_value).value
        if result:
            call["result"] = driver.result_name(result)
        reader.at_exit(call["args"], succeeded=not result)
        if reader.role == "code-load":
            self._parameter_sizes.clear()  # new code may take over an old function's handle
        elif (kind := _CREATES.get(reader.role or "")) and not result:
            self._handles.forget(kind, call["args"]["created"])
        elif not result:
            self._memory.returned(call, reader.role)

    def _watch_pools(self) -> None:
        for adapter in self._adapters if self._follows_pools else ():
            adapter.watch_pool(self._note_block)

    def _note_block(self, address: int, size: int) -> None:
        when = (cupti.get_timestamp(), self._current_thread(), self._host.step())
        self._log["blocks"].append((*when, address, size))

    @contextlib.contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # the rest of the trace is still worth having
            self._log["failures"].append(repr(error))

    def _current_thread(self) -> int:
        # Asking the system each time is slow in sandboxes.
        thread: int = getattr(self._this_thread, "id", 0) or threading.get_native_id()
        self._this_thread.id = thread
        if thread not in self._open_calls:
            self._open_calls[thread] = []
            self._watch_pools()
            self._log["threads"].append(RawThread(id=thread, name=threading.current_thread().name))
        return thread

    def _line_of(self, frame: FrameType | None) -> int | None:
        if frame is None:
            return None
        with self._lines_lock:
            line = (frame.f_code.co_filename, frame.f_lineno or 0)
            return self._lines.setdefault(line, len(self._lines))
