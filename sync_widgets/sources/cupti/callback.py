"""Python's side of the native CUPTI callback: its tables, its handlers and its rows."""

import ctypes
import functools
import mmap
import os
from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np

from sync_widgets.sources.cupti.native import entry_point, layouts
from sync_widgets.sources.cupti.native.frame_layout import frame_layout
from sync_widgets.sources.rawlog.log import MOST_CALLS

DROP, KEEP, SEE_EXIT = 0, layouts.KEEP, layouts.SEE_EXIT
_ENTRY_POINTS = 1 << 12
_RESIDENT_BYTES = 1 << 22  # the first use of a page would hold a launch up
_Thunk = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * 6)


class Handlers(Protocol):
    """Both end with the callback id, and the addresses of the arguments, kernel name and context.

    They reply with flags, and may add `remembering(...)`.
    """

    def on_entry(self, ticket: int, template: int, *call: int) -> int:
        """A `template` other than 0 is that of an earlier call which this one repeats."""

    def on_exit(self, ticket: int, result: int, *call: int) -> int:
        """Only for a call whose entry replied with SEE_EXIT."""


class Form(NamedTuple):
    """How an entry point's calls are compared. `masks` cover its arguments, if they are FLAT."""

    kind: int
    masks: bytes = b""
    uses_events: bool = False
    stream_offset: int = -1
    is_query: bool = False


class Row(NamedTuple):
    """See `layouts.ROW`."""

    correlation: int
    entered: int
    start: int
    end: int
    left: int
    result: int
    template: int
    step: int
    payload: int


class Tables:
    """Never freed: a thread can still be inside the callback when a capture ends."""

    def __init__(self) -> None:
        self._memory = np.zeros(1, layouts.SHARED)
        self.shared: Any = self._memory[0]
        self.address = self._memory.ctypes.data
        self.rows = self._table("rows", MOST_CALLS + 1, layouts.ROW)
        self.forms = self._table("forms", _ENTRY_POINTS, layouts.FORM)
        self.templates = self._table("templates", layouts.MOST_TEMPLATES, layouts.TEMPLATE)
        self.ranges = self._table("ranges", layouts.MOST_RANGES, layouts.RANGE)
        self.slots = self._table("slots", layouts.SLOTS, np.dtype(np.int64))
        self.plain_lines = self._table("plain_lines", layouts.LINE_SLOTS, np.dtype(np.int64))
        self.known_streams = self._table("known_streams", layouts.STREAM_SLOTS, np.dtype(np.int64))
        self.masks = np.zeros((_ENTRY_POINTS, layouts.MOST_ARGUMENT_WORDS), np.int64)
        self.forms["masks"] = self.masks.ctypes.data + self.masks.strides[0] * np.arange(
            _ENTRY_POINTS
        )
        self.payloads = self._growing("payloads", layouts.PAYLOAD_BYTES)
        self.blocks = self._growing("blocks", (layouts.MOST_BLOCKS + 1) * layouts.BLOCK.itemsize)
        self.shared["row_count"] = MOST_CALLS
        self.in_use: list[object] = []  # what templates point to, until the next capture

        key = ctypes.c_uint()
        if status := _libc.pthread_key_create(ctypes.byref(key), None):
            raise OSError(status, os.strerror(status))
        self.finds_repeats = bool(layout := frame_layout())
        self.shared["thread_key"] = key.value
        for name, offset in layout._asdict().items() if layout else ():
            self.shared[name] = offset
        self._thunks = {"on_entry": _Thunk(on_entry), "on_exit": _Thunk(on_exit)}
        for name, thunk in self._thunks.items():
            self.shared[name] = ctypes.cast(thunk, ctypes.c_void_p).value

    def _growing(self, name: str, size: int) -> mmap.mmap:
        memory = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
        memory[:_RESIDENT_BYTES] = bytes(_RESIDENT_BYTES)
        self.shared[name] = ctypes.addressof(ctypes.c_char.from_buffer(memory))
        return memory

    def _table(self, name: str, count: int, layout: np.dtype[Any]) -> Any:
        table = np.empty(count, layout)
        table.view(np.int64).fill(0)  # which makes its pages resident
        self.shared[name] = table.ctypes.data
        return table


_libc = ctypes.CDLL(None)
_handlers: Handlers | None = None
tables = functools.cache(Tables)


def on_entry(*call: int) -> int:
    return handlers.on_entry(*call) if (handlers := _handlers) else DROP


def on_exit(*call: int) -> int:
    return handlers.on_exit(*call) if (handlers := _handlers) else DROP


def addresses(clock: int) -> tuple[int, int]:
    """The callback and its user data, for cuptiSubscribe. `clock` is that of cuptiGetTimestamp."""
    tables().shared["clock"] = clock
    return entry_point.address(), tables().address


def connect(handlers: Handlers, always_asks: bool = False) -> None:
    """Until then, all calls are dropped."""
    global _handlers
    tables().shared["always_asks"], _handlers = always_asks, handlers


def disconnect() -> None:
    global _handlers
    _handlers = None
    tables().shared["epoch"] += 1


def start_afresh(forms: Mapping[int, Form], checks: bool) -> None:
    """Forgets all calls, ranges and templates. With `checks`, pointers tell two calls apart."""
    own = tables()
    own.shared["epoch"] += 1
    own.rows[: int(own.shared["tickets"]) + 1].view(np.int64).fill(0)
    for memory in (own.payloads, own.blocks):
        memory.madvise(mmap.MADV_DONTNEED, _RESIDENT_BYTES)
    for name in ("tickets", "payload_used", "range_count", "block_count"):
        own.shared[name] = 0
    own.shared["checks"], own.shared["finds_repeats"] = checks, own.finds_repeats
    own.slots.fill(0)
    own.known_streams.fill(0)
    own.forms["kind"] = layouts.NEVER_REPEATED
    for callback_id, (kind, masks, *rest) in forms.items():
        own.masks[callback_id, : len(masks) // 8] = np.frombuffer(masks, np.int64)
        own.forms[callback_id] = (kind, len(masks), own.forms["masks"][callback_id], *rest)
    own.in_use.clear()


def remembering(template: int) -> int:
    return template << layouts.TEMPLATE_SHIFT


def rows() -> list[Row]:
    """By ticket. Their payloads are valid until `start_afresh`."""
    own = tables()
    return list(map(Row._make, own.rows[: min(int(own.shared["tickets"]), MOST_CALLS)].tolist()))
