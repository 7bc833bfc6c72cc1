"""The tracer for Python 3.12 and later, on sys.monitoring (PEP 669).

Library code runs at full speed, and a debugger can work alongside.
"""

import contextlib
import inspect
import sys
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from types import CodeType, FrameType
from typing import Any

from sync_widgets.sources.host.journal import Journal

assert sys.version_info >= (3, 12)

Trace = Callable[[FrameType, str, Any], Any]
_monitoring, _Event = sys.monitoring, sys.monitoring.events
_UNRESERVED_TOOLS = (4, 3)
_EVERYWHERE = _Event.PY_START | _Event.PY_RESUME | _Event.PY_THROW | _Event.RAISE | _Event.PY_UNWIND
_WHERE_FOLLOWED = _Event.LINE | _Event.JUMP | _Event.PY_RETURN | _Event.PY_YIELD
# By the frame's id, since holding a frame would keep its variables alive.
_followed: dict[int, tuple[Trace | None, CodeType]] = {}
# By the id of code whose frames may have started unseen, the way to follow one from now on.
_late_entries: dict[int, Callable[[FrameType], None]] = {}
_UNFOLLOWED = (None, None)
_RESUMABLE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


def trace_of(frame: FrameType) -> Trace | None:
    trace, code = _followed.get(id(frame), _UNFOLLOWED)
    if code is frame.f_code:  # a generator can just vanish, and leave its id to another frame
        return trace
    if enter_anew := _late_entries.get(id(frame.f_code)):
        enter_anew(frame)
        return _followed.get(id(frame), _UNFOLLOWED)[0]
    return None


class Tracer:
    """Has the members of `by_settrace.Tracer`."""

    can_be_lost = False

    def __init__(
        self, enter: Callable[[FrameType], Trace | None], skipped_files: set[str], journal: Journal
    ) -> None:
        self._enter = enter
        self._lines, self._busy, self._watched = journal.lines, journal.busy, journal.watched.ranges
        self._skipped_files = skipped_files
        self._tool: int | None = None
        self._lock = threading.RLock()
        self._codes: dict[int, CodeType] = {}
        self._loops_in_a_line: set[tuple[int, int]] = set()

    @staticmethod
    def skipping(cls: type, method: str) -> AbstractContextManager[None]:
        return contextlib.nullcontext()

    def start(self) -> bool:
        self._tool = next((t for t in _UNRESERVED_TOOLS if not _monitoring.get_tool(t)), None)
        if self._tool is None:
            return False
        _monitoring.use_tool_id(self._tool, "sync-widgets")
        on_line = {_Event.LINE: self._lines.in_front_of(_on_line, self._busy)}
        for event, handler in (self._handlers() | on_line).items():
            _monitoring.register_callback(self._tool, event, handler)
        _monitoring.restart_events()  # what an earlier capture skipped may be this one's user
        _monitoring.set_events(self._tool, _EVERYWHERE)
        return True

    def stop(self) -> None:
        with self._lock:
            tool, self._tool = self._tool, None
        if tool is not None:
            _monitoring.set_events(tool, 0)
            for code in list(self._codes.values()):
                _monitoring.set_local_events(tool, code, 0)
            for event in self._handlers():
                _monitoring.register_callback(tool, event, None)
            _monitoring.free_tool_id(tool)
            _late_entries.clear()
            _followed.clear()

    leave_thread = stop

    def covers_thread(self, was_joined: bool) -> bool:
        """Frames that were already running at the start have to be followed one by one."""
        return was_joined

    def join_thread(self) -> bool:
        return True

    def may_skip(self, code: CodeType) -> None:
        if self._tool is not None and not code.co_flags & _RESUMABLE:
            _late_entries[id(code)] = self._enter_anew

    def follow(self, frame: FrameType, trace: Trace | None) -> None:
        if trace is None:
            _followed.pop(id(frame), None)
            return
        code = frame.f_code
        _followed[id(frame)] = (trace, code)
        if id(code) not in self._codes:
            with self._lock:  # another thread may be ending the capture
                if self._tool is not None:
                    self._codes[id(code)] = code
                    _monitoring.set_local_events(self._tool, code, _WHERE_FOLLOWED)

    def paused(self) -> AbstractContextManager[None]:
        return contextlib.nullcontext()

    def _handlers(self) -> dict[int, Callable[..., Any]]:
        return {
            _Event.PY_START: self._on_start,
            _Event.PY_RESUME: self._on_resume,
            _Event.PY_THROW: self._on_throw,
            _Event.JUMP: self._on_jump,
            _Event.LINE: _on_line,
            _Event.RAISE: self._on_raise,
            _Event.PY_YIELD: _on_yield,
            _Event.PY_RETURN: self._on_return,
            _Event.PY_UNWIND: _on_unwind,
        }

    def _enter_anew(self, frame: FrameType) -> None:
        _followed[id(frame)] = (None, frame.f_code)  # `enter` asks for it too
        self.follow(frame, self._enter(frame))

    def _on_start(self, code: CodeType, _offset: int) -> Any:
        if id(code) in _late_entries and not self._watched and not self._busy:
            return None
        if code.co_filename in self._skipped_files:
            return _monitoring.DISABLE
        self._enter_anew(sys._getframe(1))
        return _monitoring.DISABLE if code.co_filename in self._skipped_files else None

    def _on_return(self, _code: CodeType, _offset: int, value: Any) -> None:
        frame = sys._getframe(1)
        if self._watched or self._busy or id(frame) in _followed:
            _leave(frame, value)

    def _on_resume(self, code: CodeType, _offset: int) -> Any:
        return self._offer(code, sys._getframe(1))

    def _on_throw(self, code: CodeType, _offset: int, _error: BaseException) -> None:
        self._offer(code, sys._getframe(1))  # this event cannot be disabled

    def _on_raise(self, code: CodeType, _offset: int, _error: BaseException) -> None:
        if id(code) in self._codes:  # nor can this, and Numba raises one in every launch
            _deliver(sys._getframe(1), "exception", None)

    def _offer(self, code: CodeType, frame: FrameType) -> Any:
        if code.co_filename in self._skipped_files:
            return _monitoring.DISABLE
        return self.follow(frame, self._enter(frame))

    def _on_jump(self, code: CodeType, source: int, target: int) -> Any:
        """A loop that stays within one line gives no line events of its own."""
        if (id(code), source) not in self._loops_in_a_line:
            if target > source or _line_at(code, source) != _line_at(code, target):
                return _monitoring.DISABLE
            self._loops_in_a_line.add((id(code), source))
        return _deliver(sys._getframe(1), "line", None)


def _line_at(code: CodeType, offset: int) -> int | None:
    return next((line for start, end, line in code.co_lines() if start <= offset < end), None)


def _deliver(frame: FrameType, event: str, value: Any) -> None:
    if trace := trace_of(frame):
        trace(frame, event, value)


def _on_line(_code: CodeType, _line: int) -> None:
    frame = sys._getframe(1)
    if trace := trace_of(frame):
        trace(frame, "line", None)


def _on_yield(_code: CodeType, _offset: int, value: Any) -> None:
    _deliver(sys._getframe(1), "return", value)


def _on_unwind(_code: CodeType, _offset: int, _error: BaseException) -> None:
    _leave(sys._getframe(1), None)


def _leave(frame: FrameType, value: Any) -> None:
    try:
        _deliver(frame, "return", value)
    finally:
        _followed.pop(id(frame), None)
