"""Traces the user's Python frames during one capture. The entry point of this package."""

import contextlib
import itertools
import linecache
import sys
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

from sync_widgets.libraries.user_code import is_library
from sync_widgets.sources.host import timers, values
from sync_widgets.sources.host.call_sites import CallSites
from sync_widgets.sources.host.effects import HostAccess
from sync_widgets.sources.host.frames import FrameWatch, watch_of, watched_frames
from sync_widgets.sources.host.handoffs import FUTURES_FILE, Handoffs
from sync_widgets.sources.host.journal import Journal, ThreadState
from sync_widgets.sources.host.line_counter import LineCounter
from sync_widgets.sources.host.ranges import Range
from sync_widgets.sources.host.stacks import StackReader, StreamsIn
from sync_widgets.sources.host.tracing import Tracer
from sync_widgets.trace.records import Memory
from sync_widgets.trace.regions import Region

_UNSEEN = "so host reads, writes and clocks"
_OTHER_TRACER = f"A debugger or coverage tool was tracing Python, {_UNSEEN} were not watched."
_TRACER_REMOVED = f"Python's tracing was switched off during the capture, {_UNSEEN} may be missing."
_NO_SOURCE = f"Some code that called CUDA has no source, {_UNSEEN} in it were not watched."


class HostWatch:
    def __init__(
        self,
        events: list[dict[str, Any]],
        sites: CallSites,
        *,
        now: Callable[[], int],
        thread: Callable[[], int],
        line_of: Callable[[FrameType], int | None],
        streams_in: StreamsIn = lambda variable, held: (),
        lines: LineCounter | None = None,
    ) -> None:
        self._sites = sites
        stacks = StackReader(sites, streams_in)
        self._journal = Journal(events, now, thread, line_of, stacks, lines or LineCounter())
        self.state = self._journal.state
        self.watched_ranges = self._journal.watched.ranges
        self._handoffs = Handoffs(self._journal, self._before_handoff)
        self._library_files: set[str] = set()
        self._tracing = False
        self._tracer = Tracer(self._enter, self._library_files, self._journal)

    @property
    def blind_spot(self) -> str | None:
        """A sentence on why the events may be incomplete."""
        return self._journal.blind_spot

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            stack.enter_context(self._handoffs.patched())
            stack.callback(self._stop)
            if self._tracer.start():
                self._tracing = True
                self._attach(self._journal.state())
                if not self._receives_events():
                    self._journal.note_gap(_TRACER_REMOVED)
            else:
                self._journal.note_gap(_OTHER_TRACER)
            yield

    def note_call(self, frame: FrameType | None, with_stack: bool = True) -> ThreadState:
        """To be called as each CUDA call begins, with the user's innermost frame or one inside."""
        state = self._journal.state()
        try:
            if not self._tracer.covers_thread(state.attached) and not state.suspensions:
                self._attach(state)
                state.steps[0] += 1  # no line events have told this call from the one before
            while frame is not None:
                if watch := watch_of(frame):
                    watch.flush(frame)
                    if with_stack:
                        self._journal.line_of(frame)
                    if watch.listing.tree is None:
                        self._journal.note_gap(_NO_SOURCE)
                    break
                frame = frame.f_back
        except Exception as error:
            self._journal.note_error(error)
        state.end_epoch()
        return state

    def is_watched(self, region: Region) -> bool:
        return self._journal.watched.find(region.address, region.end) is not None

    def note_access(self, frame: FrameType, access: HostAccess) -> None:
        """A library has made it for the user's frame."""
        self._flush(frame)
        self._journal.access(self._journal.state(), self._journal.line_of(frame), access)

    def note_result(self, frame: FrameType, value: Any, name: str) -> None:
        """The library call that the frame is making gives this host array."""
        if watch := watch_of(frame):
            watch.reinterpret(frame, values.abstract(value, name))

    def is_plain(self, frame: FrameType) -> bool:
        """Whether this line has no effects to log, as long as no memory is watched."""
        watch = watch_of(frame)
        return watch is not None and watch.is_plain(frame)

    def stop_early(self) -> None:
        """Ends the watch early, from any thread."""
        self._journal.closed = True
        self._library_files.clear()  # so that each thread notices at its next call

    def watch_memory(self, start: int, end: int, memory: Memory, allocation: int | None) -> None:
        watched = self._journal.watched
        is_first = not watched.ranges
        watched.add(Range(start, end, memory, allocation))
        if is_first:
            try:
                _attach_mid_line(list(watched_frames(sys._getframe(1))))
            except Exception as error:
                self._journal.note_error(error)

    def forget_memory(self, start: int, end: int) -> None:
        self._journal.watched.remove(start, end)

    @contextlib.contextmanager
    def suspended(self) -> Iterator[None]:
        state = self._journal.state()
        state.suspensions += 1
        try:
            with self._tracer.paused():
                yield
        finally:
            state.suspensions -= 1

    def _receives_events(self) -> bool:
        """False inside another trace function, such as a debugger's prompt: Python traces none."""
        self._library_files.discard(__file__)
        self.forget_memory(0, 0)  # any function of this file will do
        return __file__ in self._library_files

    def _enter(self, frame: FrameType) -> Any:
        journal = self._journal
        if journal.closed:
            self._tracer.leave_thread()
            return None
        try:
            filename = frame.f_code.co_filename
            if timers.is_timer(frame.f_code):
                return timers.trace_timer(frame, journal, self._flush(frame.f_back))
            if filename == FUTURES_FILE:
                return self._handoffs.trace_for(frame)
            if not self._sites.is_users(frame) or _is_generated(frame):
                anonymous = filename.startswith("<") and not filename.startswith("<frozen")
                is_mixed = anonymous or self._sites.is_rewritten(frame.f_code)
                if not is_mixed and not filename.endswith(timers.BENCHMARK_FILE):
                    self._library_files.add(filename)
                return None
            state = journal.state()
            if state.suspensions:
                return None
            watch = watch_of(frame) or FrameWatch(frame, journal, state)
            for caller, callers_watch in watched_frames(frame.f_back):
                callers_watch.flush(caller)
                watch.called_by(callers_watch)
                break
            watch.state = state  # a generator may be resumed on another thread
            self._tracer.may_skip(frame.f_code)
            return watch.trace
        except Exception as error:
            journal.note_error(error)
            return None

    def _attach(self, state: ThreadState) -> None:
        """Attaches the tracer to a running thread, and to the user frames on its stack."""
        if not self._tracing or self._journal.closed:
            return
        if not self._tracer.join_thread():
            self._journal.note_gap(_OTHER_TRACER)
            return
        if state.attached:
            self._journal.note_gap(_TRACER_REMOVED)
        state.attached = True
        new = []
        for frame in self._sites.user_frames(sys._getframe()):
            if not watch_of(frame) and not _is_generated(frame):
                new.append((frame, watch := FrameWatch(frame, self._journal, state)))
                self._tracer.follow(frame, watch.trace)
        _attach_mid_line(new)

    def _flush(self, frame: FrameType | None) -> int | None:
        for user_frame, watch in watched_frames(frame):
            watch.flush(user_frame)
            return self._journal.line_of(user_frame)
        return None

    def _before_handoff(self, attach: bool) -> int | None:
        state, here = self._journal.state(), sys._getframe(1)
        untraced = not self._tracer.covers_thread(state.attached) and not state.suspensions
        if untraced and (attach or self._sites.innermost(here)):
            self._attach(state)
        source = self._flush(here)
        state.end_epoch()
        return source

    def _stop(self) -> None:
        try:
            if self._tracing and not self._tracer.covers_thread(True):
                self._journal.note_gap(_TRACER_REMOVED)
            for frame, watch in list(watched_frames(sys._getframe(1))):
                self._tracer.follow(frame, None)
                watch.flush(frame)
        finally:
            self._tracer.stop()
            self.stop_early()


def _attach_mid_line(frames: list[tuple[FrameType, FrameWatch]]) -> None:
    """Innermost first."""
    for frame, watch in frames:
        watch.attach_mid_line(frame)
    for (_, inner), (_, outer) in itertools.pairwise(frames):
        inner.called_by(outer)


def _is_generated(frame: FrameType) -> bool:
    """Whether a library wrote this code, as it does a named tuple's or a dataclass's methods."""
    code = frame.f_code
    if not code.co_filename.startswith("<"):
        return False
    if code.co_filename != "<string>" and code.co_filename in linecache.cache:
        return False  # a notebook's cell
    if code.co_name.startswith("__"):
        return True
    name = frame.f_globals.get("__name__")
    filename = getattr(sys.modules.get(name or ""), "__file__", None)
    return name != "__main__" and (filename is None or is_library(filename, name))
