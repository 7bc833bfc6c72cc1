"""Recognises host clock reads, and matches a timestamp value to the read that produced it."""

import bisect
import datetime
import time
import types
from collections.abc import Callable
from typing import Any

NAMES = [name + suffix for name in ("perf_counter", "monotonic", "time") for suffix in ("", "_ns")]
_FUNCTIONS = [getattr(time, name) for name in NAMES]
_BY_ID: dict[int, Callable[[], Any]] = {id(function): function for function in _FUNCTIONS}
_NOW: Any = datetime.datetime.now
_BY_ID[id(vars(datetime.datetime)["now"])] = datetime.datetime.now
TIME_TYPES = (float, int, datetime.datetime)


def recognise(function: object, clock: Callable[[], Any]) -> None:
    """`function`, which must stay alive, reads the same clock as `clock` does."""
    _BY_ID[id(function)] = clock


def clock_for(function: Any) -> Callable[[], Any] | None:
    """The clock that calling `function` reads."""
    if type(function) is types.BuiltinMethodType and function == _NOW:
        return datetime.datetime.now  # bound anew on each look-up
    return _BY_ID.get(id(function))


class Reading:
    """One clock read by the user. Its value lies between our own reads, `before` and `after`."""

    def __init__(self, clock: Callable[[], Any]) -> None:
        self.clock = clock
        self.before = clock()
        self.after = self.before
        self.id: int | None = None


class Readings:
    def __init__(self) -> None:
        self.by_clock: dict[str, list[Reading]] = {}

    def add(self, reading: Reading) -> None:
        reading.after = reading.clock()
        self.by_clock.setdefault(reading.clock.__name__, []).append(reading)

    def origin_of(self, value: Any) -> Reading | None:
        if type(value) is datetime.datetime and value.tzinfo is datetime.UTC:
            value = value.astimezone().replace(tzinfo=None)
        if type(value) not in TIME_TYPES or getattr(value, "tzinfo", None) is not None:
            return None
        for readings in list(self.by_clock.values()):
            if type(readings[0].after) is type(value):
                first = bisect.bisect_left(readings, value, key=lambda reading: reading.after)
                if first < len(readings) and readings[first].before <= value:
                    return readings[first]
        return None
