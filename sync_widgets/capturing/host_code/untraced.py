"""Keeps the trace function from slowing down our own callbacks.

sys.settrace(None) would do, but from 3.12 on each switch makes Python instrument all code again.
"""

import ctypes

_current_thread = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThreadState_Get", ctypes.pythonapi))
_switch = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)
_pause = _switch(("PyThreadState_EnterTracing", ctypes.pythonapi))
resume_tracing = _switch(("PyThreadState_LeaveTracing", ctypes.pythonapi))


def pause_tracing() -> int:
    """Returns what `resume_tracing` takes. Pauses nest."""
    thread: int = _current_thread()
    _pause(thread)
    return thread
