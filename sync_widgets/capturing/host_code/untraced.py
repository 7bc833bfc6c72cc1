"""Keeps the trace function from slowing down our own callbacks, and launches.

sys.settrace(None) would do, but from 3.12 on each switch makes Python instrument all code again.
"""

import contextlib
import ctypes
import functools
from collections.abc import Iterator
from typing import Any

_current_thread = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThreadState_Get", ctypes.pythonapi))
_switch = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)
_pause = _switch(("PyThreadState_EnterTracing", ctypes.pythonapi))
resume_tracing = _switch(("PyThreadState_LeaveTracing", ctypes.pythonapi))


def pause_tracing() -> int:
    """Returns what `resume_tracing` takes. Pauses nest."""
    thread: int = _current_thread()
    _pause(thread)
    return thread


@contextlib.contextmanager
def untraced_method(cls: type, name: str) -> Iterator[None]:
    """For a library's hot path, which must run none of the user's code that matters."""
    original = getattr(cls, name)

    @functools.wraps(original)
    def method(*args: Any, **kwargs: Any) -> Any:
        paused = pause_tracing()
        try:
            return original(*args, **kwargs)
        finally:
            resume_tracing(paused)

    setattr(cls, name, method)
    try:
        yield
    finally:
        setattr(cls, name, original)
