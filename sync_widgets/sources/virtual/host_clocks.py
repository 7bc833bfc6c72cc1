"""Gives the user's code the modelled clock. Libraries, such as Jupyter, keep the real one."""

import contextlib
import ctypes
import datetime
import functools
import gc
import sys
import time
import timeit
from collections.abc import Callable, Iterator
from typing import Any

from sync_widgets.libraries.user_code import is_library
from sync_widgets.sources.host import clocks
from sync_widgets.sources.virtual.gpu import notices
from sync_widgets.sources.virtual.gpu.driver import driver

_TIMING_FOR_USERS = ("timeit", "IPython.core.magics.execution")
_real_timer_init = timeit.Timer.__init__


class _ForUsers:
    """An object, because a function would become a method where a class keeps it."""

    __module__ = "time"  # a capture would take the virtual GPU's classes for device objects

    def __init__(self, real: Callable[..., Any], modelled: Callable[..., Any]) -> None:
        functools.update_wrapper(self, real)
        self._real, self._modelled = real, modelled

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        caller = sys._getframe().f_back
        module = caller.f_globals.get("__name__") if caller else None
        is_users = caller and not is_library(caller.f_code.co_filename, module)
        clock = self._modelled if is_users or module in _TIMING_FOR_USERS else self._real
        return clock(*args, **kwargs)

    def __reduce__(self) -> Any:
        return getattr, (time, self._real.__name__)


class _Reads:
    calls_before = 0  # the driver's count at the last read


def _stand_in(name: str) -> _ForUsers:
    offset = getattr(time, f"{name.removesuffix('_ns')}_ns")() - _real_counter()

    def peek() -> float | int:
        ns: int = driver.clock.now() + offset
        return ns if name.endswith("_ns") else ns / 1e9

    def read() -> float | int:
        with driver.entered():
            driver.catch_up()
            if _Reads.calls_before != driver.calls:
                _Reads.calls_before = driver.calls
                notices.times_are_modelled()
            return peek()

    peek.__name__ = name
    stand_in = _ForUsers(getattr(time, name), read)
    clocks.recognise(stand_in, peek)
    return stand_in


class _DatetimeClock(_ForUsers):
    """A class method of `datetime`, which subclasses keep as it was."""

    __module__ = "datetime"

    def __init__(self, name: str, modelled: Callable[..., datetime.datetime]) -> None:
        super().__init__(getattr(datetime.datetime, name), modelled)
        self.name, self.original = name, vars(datetime.datetime)[name]

    def __get__(self, instance: object, cls: type) -> Any:
        return self if cls is datetime.datetime else self.original.__get__(None, cls)

    def __reduce__(self) -> Any:
        return getattr, (datetime.datetime, self.name)


def _datetime_clocks(wall_clock: _ForUsers) -> list[_DatetimeClock]:
    peek = clocks.clock_for(wall_clock)
    assert peek

    def read(tz: datetime.tzinfo | None = None) -> datetime.datetime:
        return datetime.datetime.fromtimestamp(wall_clock._modelled(), tz)

    def now() -> datetime.datetime:
        return datetime.datetime.fromtimestamp(peek())

    local = _DatetimeClock("now", read)
    clocks.recognise(local, now)
    return [local, _DatetimeClock("utcnow", lambda: read(datetime.UTC).replace(tzinfo=None))]


def _sleep(seconds: float) -> None:
    if seconds < 0:
        raise ValueError("sleep length must be non-negative")
    with driver.entered():
        until = driver.clock.now() + int(seconds * 1e9)
        driver.pass_time(until)
        while driver.clock.now() < until:
            driver.pass_time(until)


def _timer_init(timer: Any, /, *args: Any, **kwargs: Any) -> None:
    """timeit's default arguments hold the real clock."""
    _real_timer_init(timer, *args, **kwargs)
    for stand_in in _STAND_INS.values():
        if timer.timer is stand_in._real:
            timer.timer = stand_in._modelled


_real_counter = time.perf_counter_ns
_STAND_INS = {name: _stand_in(name) for name in clocks.NAMES}
_STAND_INS["sleep"] = _ForUsers(time.sleep, _sleep)
_DATETIME_CLOCKS = _datetime_clocks(_STAND_INS["time"])


@contextlib.contextmanager
def modelled_datetime() -> Iterator[None]:
    """`setattr` refuses a built-in type, and a subclass in its place breaks compiled libraries."""

    def install(methods: dict[str, object]) -> None:
        (members,) = gc.get_referents(vars(datetime.datetime))
        members.update(methods)
        ctypes.pythonapi.PyType_Modified(ctypes.py_object(datetime.datetime))

    install({clock.name: clock for clock in _DATETIME_CLOCKS})
    try:
        yield
    finally:
        install({clock.name: clock.original for clock in _DATETIME_CLOCKS})


def replacements() -> Iterator[tuple[Any, str, Any]]:
    """Each is an owner, the name of its attribute, and the stand-in."""
    yield from ((time, name, stand_in) for name, stand_in in _STAND_INS.items())
    yield timeit, "default_timer", _STAND_INS["perf_counter"]
    yield timeit.Timer, "__init__", _timer_init
