"""Where CPython keeps a thread's frames, so that they can be read without the GIL."""

import ctypes
import sys
from types import CodeType, FrameType
from typing import NamedTuple

_FRAME_DATA = object.__basicsize__ + 8  # PyFrameObject.f_frame, which follows f_back
_thread_state = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThreadState_Get", ctypes.pythonapi))


class FrameLayout(NamedTuple):
    frame_offset: int  # in PyThreadState
    inner_frame_offset: int  # in the _PyCFrame there, or -1 where that is the frame itself
    caller_offset: int  # in _PyInterpreterFrame
    instruction_offset: int


def frame_layout() -> FrameLayout | None:
    """None if this Python differs. A later release is tried with the last layout that is known."""
    known = {(3, 11): FrameLayout(56, 8, 48, 56), (3, 12): FrameLayout(56, 0, 8, 56)}
    layout = known.get(sys.version_info[:2], FrameLayout(72, -1, 8, 56))
    return layout if _fits(layout, sys._getframe()) else None


def _fits(layout: FrameLayout, caller: FrameType) -> bool:
    own, outer = (_word(id(frame) + _FRAME_DATA) for frame in (sys._getframe(), caller))
    current = ctypes.c_uint64.from_address(_thread_state() + layout.frame_offset).value
    if layout.inner_frame_offset >= 0:
        current = ctypes.c_uint64.from_address(current + layout.inner_frame_offset).value
    offset = _word(outer + layout.instruction_offset) - id(caller.f_code) - CodeType.__basicsize__
    is_linked = current == own and _word(own + layout.caller_offset) == outer
    return is_linked and offset == caller.f_lasti


def _word(address: int) -> int:
    return ctypes.c_uint64.from_address(address).value
