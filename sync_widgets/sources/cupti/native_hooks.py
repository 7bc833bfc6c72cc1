"""Native callbacks for Python's line events and for memory pools. Both run around every launch."""

import ctypes
import functools
from collections.abc import Callable, MutableSequence, Sized
from types import CodeType, FrameType
from typing import Any

import numpy as np

from sync_widgets.sources.cupti import callback
from sync_widgets.sources.cupti.native import layouts, line_events, pool_events
from sync_widgets.sources.host.line_counter import LineCounter
from sync_widgets.sources.rawlog.log import RawBlock

_FAST_CALL, _KEYWORDS = 0x80, 0x02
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
def _definition(code: int, flags: int) -> _MethodDef:
    return _MethodDef(b"sync_widgets_hook", code, flags, None)


def _builtin(code: int, flags: int, *bound: object) -> Callable[..., None]:
    definition = ctypes.addressof(_definition(code, flags))
    function: Callable[..., None] = _new_function(
        definition, (callback.tables().address, *bound, None), None
    )
    return function


def _step_counter() -> int:
    """As `native.threads.step_counter`."""
    key = int(callback.tables().shared["thread_key"])
    if not (counter := _get_local(key)):
        _set_local(key, counter := _allocate(1, layouts.THREAD.itemsize))
    return int(counter)


class NativeLines(LineCounter):
    def __init__(self) -> None:
        self._tables = callback.tables()
        self._slots = memoryview(self._tables.plain_lines)

    def steps_of_this_thread(self) -> MutableSequence[int]:
        view: Any = memoryview((ctypes.c_char * 8).from_address(_step_counter())).cast("B")
        steps: MutableSequence[int] = view.cast("q")
        return steps

    def in_front_of(self, on_line: Callable[..., Any], busy: Sized) -> Callable[..., Any]:
        if not self._tables.finds_repeats:
            return on_line
        self._tables.plain_lines.fill(0)
        self._tables.in_use.append(busy)
        self._tables.shared["busy"] = id(busy)
        return _builtin(line_events.address(), _FAST_CALL, on_line)

    def note_plain(self, frame: FrameType) -> None:
        instruction = id(frame.f_code) + CodeType.__basicsize__ + frame.f_lasti
        self._slots[(instruction >> 1) % layouts.LINE_SLOTS] = instruction


class NativeBlocks:
    def __init__(self) -> None:
        self._threads: dict[int, int] = {}  # by their step counters

    def add_thread(self, thread: int) -> None:
        self._threads[_step_counter()] = thread

    def callback(self, address: str, size: str) -> Callable[..., None]:
        """See `Listener.block_callback`."""
        return _builtin(pool_events.address(), _FAST_CALL | _KEYWORDS, address, size)

    def taken(self) -> list[RawBlock]:
        tables = callback.tables()
        if (count := int(tables.shared["block_count"])) > layouts.MOST_BLOCKS:
            raise OverflowError(f"a memory pool was used {count:,} times, which is too many")
        rows = np.frombuffer(tables.blocks, layouts.BLOCK, count).tolist()
        if any(address < 0 or size < 0 for *_, address, size in rows):
            raise TypeError("a memory pool's callback did not get the keywords that it expects")
        return [
            (time, self._threads.get(thread, 0), step, address, size)
            for time, thread, step, address, size in rows
        ]
