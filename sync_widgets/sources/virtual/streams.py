"""Stand-ins for Numba's streams and events, which log their driver calls."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

from sync_widgets.sources.rawlog.log import LEGACY_HANDLE, PER_THREAD_HANDLE
from sync_widgets.sources.virtual.driver import driver
from sync_widgets.sources.virtual.unsupported import StandIn


class Stream(StandIn):
    _unsupported = ("add_callback", "async_done")

    def __init__(self, handle: int) -> None:
        self.handle = handle

    def synchronize(self) -> None:
        driver.call("cuStreamSynchronize", stream=self.handle)

    @contextlib.contextmanager
    def auto_synchronize(self) -> Iterator["Stream"]:
        yield self
        self.synchronize()


class Event:
    def __init__(self, timing: bool = True) -> None:
        self.handle = next(driver.handles)
        self._has_timing = timing
        self._recorded_at: int | None = None  # by the driver's count of host waits
        self._was_asked = False

    def record(self, stream: Any = 0) -> None:
        driver.call("cuEventRecord", stream=handle_of(stream), event=self.handle)
        self._recorded_at, self._was_asked = driver.host_waits, False

    def wait(self, stream: Any = 0) -> None:
        driver.call("cuStreamWaitEvent", stream=handle_of(stream), event=self.handle)

    def synchronize(self) -> None:
        driver.call("cuEventSynchronize", event=self.handle)

    def query(self) -> bool:
        """Not ready at the first poll, unless the host has synchronised since the record."""
        is_ready = self._was_asked or self._recorded_at != driver.host_waits
        self._was_asked = True
        driver.call("cuEventQuery", event=self.handle, is_ready=is_ready)
        return is_ready

    def elapsed_time(self, evtend: "Event") -> float:
        """NaN: nothing is timed here, and a made-up number would pass for a measurement."""
        if not all(each._has_timing and each._recorded_at is not None for each in (self, evtend)):
            raise RuntimeError("elapsed_time needs two events that have timing and were recorded")
        driver.call("cuEventElapsedTime", start_event=self.handle, event=evtend.handle)
        return math.nan


def handle_of(stream: Any) -> int:
    if isinstance(stream, Stream):
        return stream.handle
    if type(stream) is int and stream == 0:
        return LEGACY_HANDLE
    raise TypeError(f"Expected a stream from cuda.stream(), or 0, got {type(stream).__name__}")


def stream() -> Stream:
    driver.call("cuStreamCreate")
    return Stream(next(driver.handles))


def default_stream() -> Stream:
    return Stream(LEGACY_HANDLE)


def per_thread_default_stream() -> Stream:
    return Stream(PER_THREAD_HANDLE)


def synchronize() -> None:
    driver.call("cuCtxSynchronize")


driver.handle_readers |= {
    Stream: ("stream", lambda stream: stream.handle),
    Event: ("event", lambda event: event.handle),
}
