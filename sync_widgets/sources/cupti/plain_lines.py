"""Counts the user's lines natively while they are of no interest."""

import ctypes
import functools
from collections.abc import Callable, MutableSequence, Sized
from types import CodeType, FrameType
from typing import Any

from sync_widgets.sources.cupti import callback
from sync_widgets.sources.cupti.native import layouts, line_events
from sync_widgets.sources.host.line_counter import LineCounter

_FAST_CALL = 0x80
_Word = ctypes.c_void_p
_libc = ctypes.CDLL(None)
_get_local = ctypes.PYFUNCTYPE(_Word, ctypes.c_uint)(("pthread_getspecific", _libc))
_set_local = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_uint, _Word)(("pthread_setspecific", _libc))
_allocate = ctypes.PYFUNCTYPE(_Word, ctypes.c_size_t, ctypes.c_size_t)(("calloc", _libc))
_new_function = ctypes.PYFUNCTYPE(ctypes.py_object, _Word, ctypes.py_object, _Word)(
    ("PyCFunction_NewEx", ctypes.pythonapi)
)


class _MethodDef(ctypes.Structure):
    _fields_ = (("name", ctypes.c_char_p), ("code", _Word), ("flags", ctypes.c_int), ("doc", _Word))


@functools.cache
def _definition() -> _MethodDef:
    return _MethodDef(b"on_line", line_events.address(), _FAST_CALL, None)


class PlainLines(LineCounter):
    def __init__(self) -> None:
        self._tables = callback.tables()
        self._key = int(self._tables.shared["thread_key"])
        self._slots = memoryview(self._tables.plain_lines)

    def steps_of_this_thread(self) -> MutableSequence[int]:
        if not self._tables.finds_repeats:
            return super().steps_of_this_thread()
        if not (counter := _get_local(self._key)):  # as `native.threads.step_counter` does
            _set_local(self._key, counter := _allocate(1, 8))
        view: Any = memoryview((ctypes.c_char * 8).from_address(counter)).cast("B").cast("q")
        steps: MutableSequence[int] = view
        return steps

    def in_front_of(self, on_line: Callable[..., Any], busy: Sized) -> Callable[..., Any]:
        if not self._tables.finds_repeats:
            return on_line
        self._tables.plain_lines.fill(0)
        self._tables.in_use.append(busy)
        self._tables.shared["busy"] = id(busy)
        bound = (self._tables.address, on_line, None)
        function: Callable[..., Any] = _new_function(ctypes.addressof(_definition()), bound, None)
        return function

    def note_plain(self, frame: FrameType) -> None:
        instruction = id(frame.f_code) + CodeType.__basicsize__ + frame.f_lasti
        self._slots[(instruction >> 1) % layouts.LINE_SLOTS] = instruction
