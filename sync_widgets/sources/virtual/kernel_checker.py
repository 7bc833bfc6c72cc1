"""Checks a simulated launch for data races, divergent barriers and out-of-bounds accesses."""

import collections
import sys
import threading
from collections.abc import Hashable, Iterable
from itertools import zip_longest
from typing import Any, Literal, NamedTuple

from sync_widgets.libraries.user_code import is_library
from sync_widgets.trace.records import Mode

_ThreadId = tuple[tuple[int, ...], tuple[int, ...]]  # a block, and a thread in it
_VERBS = {"read": "reads", "write": "writes", "atomic": "updates"}


class KernelFault(NamedTuple):
    kind: Literal["out-of-bounds", "split-barrier", "race-in-kernel"]
    kernel: str
    message: str
    fix: str


class _Access(NamedTuple):
    mode: Mode
    block: tuple[int, ...]
    thread: tuple[int, ...]
    barriers: int  # how many the thread has passed
    line: int

    def races_with(self, other: "_Access") -> bool:
        if self.mode == other.mode != "write":
            return False
        if self.block != other.block:
            return True
        return self.thread != other.thread and self.barriers == other.barriers


class KernelChecker:
    """Orders accesses by barrier counts, so the result does not depend on the schedule."""

    def __init__(self, kernel: str) -> None:
        self._kernel = kernel
        self._accesses: dict[Hashable, list[_Access]] = collections.defaultdict(list)
        self._names: dict[Hashable, str] = {}
        self._out_of_bounds: list[tuple[_Access, str]] = []
        self._barriers: dict[_ThreadId, list[int]] = {}  # the lines of those that each has passed

    def start_thread(self) -> None:
        self._barriers[_this_thread()] = []

    def pass_barrier(self) -> None:
        self._barriers[_this_thread()].append(users_line()[1])

    def access(self, mode: Mode, name: str, addresses: Iterable[int], is_shared: bool) -> None:
        access = self._current_access(mode)
        for address in addresses:
            place = (access.block if is_shared else None, address)
            self._accesses[place].append(access)
            self._names[place] = name

    def note_out_of_bounds(self, mode: Mode, name: str, index: Any, shape: tuple[int, ...]) -> None:
        at = ", ".join(map(str, index if isinstance(index, tuple) else (index,)))
        self._out_of_bounds.append(
            (self._current_access(mode), f"{name} at [{at}], whose shape is {shape}")
        )

    def faults(self) -> list[KernelFault]:
        # Once threads disagree on their barriers, a count of them orders nothing.
        return [
            *self._first_out_of_bounds(),
            *(list(self._first_divergent_barrier()) or self._first_race()),
        ]

    def _first_out_of_bounds(self) -> Iterable[KernelFault]:
        if self._out_of_bounds:
            access, what = min(self._out_of_bounds)
            message = (
                f"In `{self._kernel}`, {_who(access)} {_VERBS[access.mode]} {what} (line "
                f"{access.line}). Accesses outside an array in this launch: "
                f"{len(self._out_of_bounds)}. A GPU may not report them."
            )
            fix = "Use the element only if its index is inside the array."
            yield KernelFault("out-of-bounds", self._kernel, message, fix)

    def _first_divergent_barrier(self) -> Iterable[KernelFault]:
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
            for place, accesses in self._accesses.items()
            for first in accesses
            if first.mode != "read"
            for second in accesses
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

    def _current_access(self, mode: Mode) -> _Access:
        place = _this_thread()
        return _Access(mode, *place, len(self._barriers[place]), users_line()[1])


def _this_thread() -> _ThreadId:
    thread: Any = threading.current_thread()
    return tuple(thread.blockIdx), tuple(thread.threadIdx)


def users_line() -> tuple[str, int]:
    frame = sys._getframe()
    while frame.f_back and is_library(frame.f_code.co_filename, frame.f_globals.get("__name__")):
        frame = frame.f_back
    return frame.f_code.co_filename, frame.f_lineno


def _who(access: _Access) -> str:
    return f"thread {_position(access.thread)} of block {_position(access.block)}"


def _position(xyz: tuple[int, ...]) -> str:
    x, y, z = xyz
    return str((x, y, z) if z else (x, y) if y else x)
