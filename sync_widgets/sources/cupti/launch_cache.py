"""A cache of launches, so that a repeated one skips argument decoding."""

import itertools
import struct
import sys
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from types import CodeType, FrameType
from typing import Any, NamedTuple

from sync_widgets.sources.cupti.callback import KEY_HEAD_BYTES
from sync_widgets.sources.host.journal import ThreadState
from sync_widgets.sources.host.watch import HostWatch
from sync_widgets.sources.rawlog.log import ADDRESSES, RawCall

_MOST_LAUNCHES = 4096
_WORD = 8


@dataclass(slots=True)
class CachedLaunch:
    call: RawCall
    key: bytes
    place: tuple[int, int]
    code: CodeType  # keeps its id, in `place`, from being used again
    state: ThreadState
    is_plain: bool
    step: int

    def args_for(self, key: bytes) -> dict[str, Any]:
        args = self.call["args"]
        if key == self.key:
            return args
        text = key[KEY_HEAD_BYTES:].hex()
        edges = itertools.accumulate(map(len, args["parameters"]), initial=0)
        return args | {"parameters": [text[a:b] for a, b in itertools.pairwise(edges)]}


CacheHit = tuple[CachedLaunch, int, bytes]  # with the thread's step, and this launch's key


class _Kernel(NamedTuple):
    depth: int
    unpack: Callable[[bytes], tuple[int | bytes, ...]]

    def masked_key(self, key: bytes) -> Hashable:
        """The key with its scalars masked out, and only what can be an address kept."""
        return tuple([p if type(p) is bytes or p in ADDRESSES else 0 for p in self.unpack(key)])


class LaunchCache:
    """Keys are the callback's: they stand for a thread, kernel, stream and arguments.

    `find` and `add` count frames, so both must be called by the function that the callback calls.
    """

    def __init__(self, host: HostWatch) -> None:
        self._host = host
        self._watched = host.watched_ranges
        self._depths: dict[bytes, int] = {}  # of the user's frame
        self._kernels: dict[bytes, _Kernel] = {}  # by the head of a key
        self._launches: dict[tuple[Hashable, int, int], CachedLaunch] = {}  # by key, also masked

    def find(self, key: bytes) -> CacheHit | None:
        """Nearly every launch runs this, so it spares each call that it can."""
        wanted: Hashable = key
        if (depth := self._depths.get(key)) is None:
            if (kernel := self._kernels.get(key[:KEY_HEAD_BYTES])) is None:
                return None
            depth, wanted = kernel.depth, kernel.masked_key(key)
        try:
            frame = sys._getframe(depth)
            known = self._launches[wanted, id(frame.f_code), frame.f_lasti]
        except (KeyError, ValueError):
            return None
        state = known.state
        if not known.is_plain or self._watched or state.runs_in_epoch or state.step == known.step:
            self._host.note_call(frame)
        known.step = state.step
        return known, state.step, key

    def add(self, key: bytes, call: RawCall, frame: FrameType, passes_shapes: bool) -> None:
        if len(self._launches) >= _MOST_LAUNCHES:
            self.clear()
        inner, depth = sys._getframe(), 0
        while inner is not frame and inner.f_back:
            inner, depth = inner.f_back, depth + 1
        place, state = (id(frame.f_code), frame.f_lasti), self._host.state()
        is_plain = self._host.is_plain(frame)
        known = CachedLaunch(call, key, place, frame.f_code, state, is_plain, state.step)
        self._depths[key], self._launches[key, *place] = depth, known
        # A scalar may change from round to round. But beside a bare pointer it can be the array's
        # size, which only the statement's own arrays tell.
        parameters = call["args"]["parameters"]
        if passes_shapes or all(
            len(parameters[p[0]]) > 2 * _WORD for p in call["args"]["pointers"]
        ):
            head = key[:KEY_HEAD_BYTES]
            kernel = self._kernels.get(head)
            if kernel is None or kernel.depth != depth:
                kernel = self._kernels[head] = _Kernel(depth, _unpacker(parameters))
            self._launches[kernel.masked_key(key), *place] = known

    def clear(self) -> None:
        for known in (self._depths, self._kernels, self._launches):
            known.clear()


def _unpacker(parameters: list[str]) -> Callable[[bytes], tuple[int | bytes, ...]]:
    """It keeps the head and structures whole, and skips what is too short for an address."""
    sizes = (len(text) // 2 for text in parameters)
    forms = ("Q" if size == _WORD else f"{size}{'s' if size > _WORD else 'x'}" for size in sizes)
    return struct.Struct(f"<{KEY_HEAD_BYTES}s{''.join(forms)}").unpack
