"""Defers SIGINT while a CUPTI callback runs, so that Ctrl-C is not lost.

An interrupt that arrives during a GPU wait is raised in the next Python code to run. Under capture
that is our callback, and the C code that called it discards exceptions.
"""

import _thread
import contextlib
import signal
import threading
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any


class _SignalAgain:
    # Dropped by the interpreter after the handler has returned. As __del__ is C code, no bytecode
    # runs that could handle the new signal before the interrupted code has moved on.
    __del__ = staticmethod(_thread.interrupt_main)


@contextlib.contextmanager
def deferred_inside(*callbacks: Callable[..., Any]) -> Iterator[None]:
    """Holds SIGINT back until none of `callbacks` is running on the main thread."""
    previous = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(previous):
        yield
        return
    protected = {callback.__code__ for callback in callbacks}

    def handler(number: int, frame: FrameType | None) -> Any:
        caller = frame
        while caller is not None:
            if caller.f_code in protected:
                return _SignalAgain()
            caller = caller.f_back
        return previous(number, frame)

    signal.signal(signal.SIGINT, handler)
    try:
        yield
    finally:
        if signal.getsignal(signal.SIGINT) is handler:  # else the block set its own
            signal.signal(signal.SIGINT, previous)
