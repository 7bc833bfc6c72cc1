"""Fills a raw log with all that the host does during one capture on a real GPU."""

import contextlib
import functools
import sys
import threading
from collections.abc import Iterator
from types import FrameType

from cupti import cupti

from sync_widgets.libraries.guarded_hooks import GuardedHooks
from sync_widgets.libraries.hooks import ArrayReaders, HandleReaders
from sync_widgets.sources.cupti import driver
from sync_widgets.sources.cupti.call_recorder import CallRecorder
from sync_widgets.sources.cupti.calling_library import calling_library, library_code
from sync_widgets.sources.cupti.checked_calls import CheckedCalls
from sync_widgets.sources.cupti.memory.observer import MemoryObserver
from sync_widgets.sources.cupti.native_hooks import NativeBlocks, NativeLines
from sync_widgets.sources.cupti.timed_calls import TimedCalls
from sync_widgets.sources.host.cache_warming import warm_caches
from sync_widgets.sources.host.line_counter import LineCounter
from sync_widgets.sources.host.tracing import Tracer
from sync_widgets.sources.logwriter.writer import LogWriter
from sync_widgets.sources.rawlog.log import RawLog


class Recorder:
    """Also the LogWriter's backend."""

    def __init__(self, log: RawLog, owner: FrameType) -> None:
        self._log = log
        self._owner = owner
        self._hooks = GuardedHooks(log["adapter_notes"])
        self._follows_libraries = False
        self.now = cupti.get_timestamp
        self.handle_readers: HandleReaders = self._hooks.handle_readers
        self.array_readers: ArrayReaders = self._hooks.array_readers
        self.lines: LineCounter = NativeLines()
        self._blocks = NativeBlocks()
        self._writer = LogWriter(log, owner, self)
        self._memory = MemoryObserver(self._writer, self._hooks, self._blocks.callback)
        self.calls: CallRecorder = (
            CheckedCalls(self._writer, self._cut_short, self._memory)
            if self._writer.checks
            else TimedCalls(self._writer, self._cut_short)
        )
        library_code(len(sys.modules))  # before the clock starts

    @contextlib.contextmanager
    def watching_python(self) -> Iterator[None]:
        writer = self._writer
        untraced = Tracer.skipping if writer.checks else None
        with self._hooks.patched(functools.partial(writer.span, "compile"), untraced):
            if writer.checks:
                with writer.noting_failure():
                    self._memory.read_graphs(writer.sites.user_frames(self._owner))
                self._follows_libraries = True
                self._hooks.watch_thread(self._memory.operators)
            with writer.noting_failure():
                warm_caches(self._owner)
            try:
                with writer.watching_host():
                    yield
            finally:
                self._leave_libraries()

    def finish(self) -> None:
        self.calls.finish()
        self._leave_libraries()
        with self._writer.noting_failure():
            self._memory.finish()
        with self._writer.noting_failure():
            self._log["blocks"] += self._blocks.taken()
        self._writer.finish()
        del self._owner  # cycles keep this object for a while, but must not keep the user's arrays

    def new_thread(self) -> int:
        if self._follows_libraries:
            self._hooks.watch_thread(self._memory.operators)
        self._blocks.add_thread(thread := threading.get_native_id())
        return thread

    def describe_stream(self, handle: int, context: int) -> tuple[int | None, int | None]:
        # Without checks, a stream gets into the log when it may have gone.
        return driver.describe_stream(handle, context) if self._writer.checks else (None, None)

    def calling_library(self, user: FrameType) -> str | None:
        return calling_library(user)

    def _cut_short(self) -> None:
        self._log["cut_short"], self._log["end"] = True, self._log["end"] or self.now()
        self._writer.host.stop_early()
        self._leave_libraries()

    def _leave_libraries(self) -> None:
        self._follows_libraries = False
        self._hooks.watch_thread(None)
