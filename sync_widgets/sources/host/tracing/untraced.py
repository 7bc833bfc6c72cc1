"""Suspends sys.settrace inside a library's launch path, through CPython's C API."""

import contextlib
import ctypes
import functools
from collections.abc import Iterator
from typing import Any

_current_thread = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThreadState_Get", ctypes.pythonapi))
_switch = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)
_pause = _switch(("PyThreadState_EnterTracing", ctypes.pythonapi))
_resume = _switch(("PyThreadState_LeaveTracing", ctypes.pythonapi))


@contextlib.contextmanager
def untraced_method(cls: type, name: str) -> Iterator[None]:
    """Any user code that the method calls goes untraced too."""
    original = getattr(cls, name)

    @functools.wraps(original)
    def method(*args: Any, **kwargs: Any) -> Any:
        thread = _current_thread()
        _pause(thread)
        try:
            return original(*args, **kwargs)
        finally:
            _resume(thread)

    setattr(cls, name, method)
    try:
        yield
    finally:
        setattr(cls, name, original)
