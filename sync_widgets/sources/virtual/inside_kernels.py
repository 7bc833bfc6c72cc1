"""Watches one launch's threads for races, split barriers and indexes outside an array."""

import collections
import sys
import threading
from collections.abc import Hashable, Iterable
from itertools import zip_longest
from typing import Any, Literal, NamedTuple

from sync_widgets.libraries.user_code import is_library
from sync_widgets.trace.records import Mode

_Place = tuple[tuple[int, ...], tuple[int, ...]]  # a block, and a thread in it
_VERBS = {"read": "reads", "write": "writes", "atomic": "updates"}


class KernelFault(NamedTuple):
    kind: Literal["out-of-bounds", "split-barrier", "race-in-kernel"]
    kernel: str
    message: str
    fix: str


class _Touch(NamedTuple):
    mode: Mode
    block: tuple[int, ...]
    thread: tuple[int, ...]
    barriers: int  # how many the thread has passed
    line: int

    def races_with(self, other: "_Touch") -> bool:
        if self.mode == other.mode != "write":
            return False
        if self.block != other.block:
            return True
        return self.thread != other.thread and self.barriers == other.barriers


class ThreadWatch:
    """Judges by barriers and not by values, so the order in which the threads ran has no say."""

    def __init__(self, kernel: str) -> None:
        self._kernel = kernel
        self._touches: dict[Hashable, list[_Touch]] = collections.defaultdict(list)
        self._names: dict[Hashable, str] = {}
        self._outside: list[tuple[_Touch, str]] = []
        self._barriers: dict[_Place, list[int]] = {}  # the lines of those that each has passed

    def start_thread(self) -> None:
        self._barriers[_this_thread()] = []

    def pass_barrier(self) -> None:
        self._barriers[_this_thread()].append(users_line()[1])

    def touch(self, mode: Mode, name: str, addresses: Iterable[int], is_shared: bool) -> None:
        touch = self._now(mode)
        for address in addresses:
            place = (touch.block if is_shared else None, address)
            self._touches[place].append(touch)
            self._names[place] = name

    def miss(self, mode: Mode, name: str, index: Any, shape: tuple[int, ...]) -> None:
        at = ", ".join(map(str, index if isinstance(index, tuple) else (index,)))
        self._outside.append((self._now(mode), f"{name} at [{at}], whose shape is {shape}"))

    def faults(self) -> list[KernelFault]:
        # Once threads disagree on their barriers, a count of them orders nothing.
        return [*self._first_miss(), *(list(self._first_split()) or self._first_race())]

    def _first_miss(self) -> Iterable[KernelFault]:
        if self._outside:
            touch, what = min(self._outside)
            message = (
                f"In `{self._kernel}`, {_who(touch)} {_VERBS[touch.mode]} {what} (line "
                f"{touch.line}). Accesses outside an array in this launch: {len(self._outside)}. "
                "A GPU may not report them."
            )
            fix = "Use the element only if its index is inside the array."
            yield KernelFault("out-of-bounds", self._kernel, message, fix)

    def _first_split(self) -> Iterable[KernelFault]:
        for (block, thread), lines in sorted(self._barriers.items()):
            if lines != (firsts := self._barriers[block, (0, 0, 0)]):
                pair = next(pair for pair in zip_longest(firsts, lines) if pair[0] != pair[1])
                passes, skips = ((0, 0, 0), thread) if pair[0] else (thread, (0, 0, 0))
                message = (
                    f"In `{self._kernel}`, thread {_position(passes)} of block {_position(block)} "
                    f"waits at the barrier on line {pair[0] or pair[1]}, and thread "
                    f"{_position(skips)} does not. A GPU may hang there, or order nothing."
                )
                fix = "Put `cuda.syncthreads()` where every thread of the block reaches it."
                yield KernelFault("split-barrier", self._kernel, message, fix)
                return

    def _first_race(self) -> Iterable[KernelFault]:
        races = (
            (first, second, self._names[place])
            for place, touches in self._touches.items()
            for first in touches
            if first.mode != "read"
            for second in touches
            if first.races_with(second)
        )
        if race := min(races, default=None):
            first, second, name = race
            why = "No `cuda.syncthreads()` stands between them"
            why += ", which in a loop may mean between two rounds." if first.barriers else "."
            fix = "Put `cuda.syncthreads()` between the two, where the whole block reaches it."
            if first.block != second.block:
                why = "They are in different blocks, which `cuda.syncthreads()` cannot order."
                fix = "Make the two accesses in separate launches, one after the other."
            message = (
                f"In `{self._kernel}`, {_who(first)} {_VERBS[first.mode]} an element of {name} "
                f"(line {first.line}) that {_who(second)} {_VERBS[second.mode]} (line "
                f"{second.line}). {why}"
            )
            yield KernelFault("race-in-kernel", self._kernel, message, fix)

    def _now(self, mode: Mode) -> _Touch:
        place = _this_thread()
        return _Touch(mode, *place, len(self._barriers[place]), users_line()[1])


def _this_thread() -> _Place:
    thread: Any = threading.current_thread()
    return tuple(thread.blockIdx), tuple(thread.threadIdx)


def users_line() -> tuple[str, int]:
    frame = sys._getframe()
    while frame.f_back and is_library(frame.f_code.co_filename, frame.f_globals.get("__name__")):
        frame = frame.f_back
    return frame.f_code.co_filename, frame.f_lineno


def _who(touch: _Touch) -> str:
    return f"thread {_position(touch.thread)} of block {_position(touch.block)}"


def _position(xyz: tuple[int, ...]) -> str:
    x, y, z = xyz
    return str((x, y, z) if z else (x, y) if y else x)
