"""Fills a raw log with all that the host does during one capture."""

import contextlib
import sys
import threading
from collections.abc import Iterator, Sequence
from types import FrameType
from typing import Literal

from cupti import cupti

from sync_widgets.capturing.adapters import Adapter
from sync_widgets.capturing.call_recorder import CallRecorder
from sync_widgets.capturing.call_sites import CallSites, describe_line
from sync_widgets.capturing.handles import Handles
from sync_widgets.capturing.host_code.reading_ahead import read_ahead
from sync_widgets.capturing.host_code.watch import HostWatch
from sync_widgets.capturing.memory.observer import MemoryObserver
from sync_widgets.capturing.raw_log import RawLog, RawSpan, RawThread


class Recorder:
    def __init__(self, log: RawLog, owner: FrameType, adapters: Sequence[Adapter]) -> None:
        self._log = log
        self._adapters = adapters
        self._owner = owner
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
        self.calls = CallRecorder(
            log,
            self._sites,
            self._handles,
            self._host,
            self._memory,
            line_of=self._line_of,
            on_full=self._cut_short,
        )
        self._follows_pools = False
        self._lines: dict[tuple[str, int], int] = {}
        self._lines_lock = threading.RLock()
        self._threads: set[int] = set()
        self._this_thread = threading.local()
        self._current_thread()

    @contextlib.contextmanager
    def span(self, kind: Literal["compile", "label"], name: str) -> Iterator[RawSpan]:
        span = RawSpan(
            kind=kind,
            name=name,
            thread=self._current_thread(),
            source=self._line_of(next(self._sites.user_frames(sys._getframe()), None)),
            start=cupti.get_timestamp(),
        )
        if not self._log["end"]:
            self._log["spans"].append(span)
        try:
            # A compiler makes millions of Python calls, and none is the user's.
            with self._host.suspended() if kind == "compile" else contextlib.nullcontext():
                yield span
        finally:
            span["end"] = self._log["end"] or cupti.get_timestamp()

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
        self.calls.finish()
        self._leave_pools()
        with self._noting_failure():
            self._memory.finish()
        self._handles.search(list(self._sites.user_frames(self._owner)), [], None)
        self._log["sources"] = [describe_line(*line) for line in list(self._lines)]
        del self._owner  # cycles keep this object for a while, but must not keep the user's arrays

    def _cut_short(self) -> None:
        self._log["cut_short"], self._log["end"] = True, self._log["end"] or cupti.get_timestamp()
        self._host.give_up()
        self._leave_pools()

    def _leave_pools(self) -> None:
        self._follows_pools = False
        for adapter in self._adapters:
            adapter.watch_pool(None)

    def _watch_pools(self) -> None:
        for adapter in self._adapters if self._follows_pools else ():
            adapter.watch_pool(self._note_block)

    def _note_block(self, address: int, size: int) -> None:
        state = self._host.state()
        self._log["blocks"].append((cupti.get_timestamp(), state.id, state.step, address, size))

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
        if thread not in self._threads:
            self._threads.add(thread)
            self._watch_pools()
            self._log["threads"].append(RawThread(id=thread, name=threading.current_thread().name))
        return thread

    def _line_of(self, frame: FrameType | None) -> int | None:
        if frame is None:
            return None
        with self._lines_lock:
            line = (frame.f_code.co_filename, frame.f_lineno or 0)
            return self._lines.setdefault(line, len(self._lines))
