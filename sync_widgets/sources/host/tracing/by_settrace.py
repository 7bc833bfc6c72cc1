"""The tracer for Python 3.11, on sys.settrace: one trace function a thread, for every call."""

import contextlib
import operator
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from types import CodeType, FrameType
from typing import Any

from sync_widgets.sources.host.journal import Journal
from sync_widgets.sources.host.tracing.untraced import untraced_method

Trace = Callable[[FrameType, str, Any], Any]
trace_of: Callable[[FrameType], Trace | None] = operator.attrgetter("f_trace")


class Tracer:
    """`enter` is asked for the trace function of each new frame outside `skipped_files`."""

    can_be_lost = True  # anyone may call sys.settrace

    def __init__(
        self, enter: Callable[[FrameType], Trace | None], skipped_files: set[str], _: Journal
    ) -> None:
        def on_call(frame: FrameType, _event: str, _arg: Any) -> Trace | None:
            # This runs for every call inside every library.
            return None if frame.f_code.co_filename in skipped_files else enter(frame)

        self._on_call = on_call

    @staticmethod
    def skipping(cls: type, method: str) -> AbstractContextManager[None]:
        """Suspends tracing inside a library's hot method."""
        return untraced_method(cls, method)

    def start(self) -> bool:
        """False if another tool is in the way."""
        if sys.gettrace() is not None or threading.gettrace() is not None:
            return False
        threading.settrace(self._on_call)
        return True

    def stop(self) -> None:
        self.leave_thread()
        if threading.gettrace() is self._on_call:
            threading.settrace(None)

    def covers_thread(self, _was_joined: bool) -> bool:
        return sys.gettrace() is self._on_call

    def join_thread(self) -> bool:
        """False if another tool is in the way."""
        if sys.gettrace() is not None:
            return False
        sys.settrace(self._on_call)
        return True

    def leave_thread(self) -> None:
        if sys.gettrace() is self._on_call:
            sys.settrace(None)

    def may_skip(self, code: CodeType) -> None:
        """While nothing is busy or watched, `enter` may wait until its trace is asked for."""

    def follow(self, frame: FrameType, trace: Trace | None) -> None:
        frame.f_trace = trace

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        was_tracing = sys.gettrace() is self._on_call
        try:
            self.leave_thread()
            yield
        finally:
            if was_tracing:
                sys.settrace(self._on_call)
