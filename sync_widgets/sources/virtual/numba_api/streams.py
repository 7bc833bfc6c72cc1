"""Numba's streams and events."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

from sync_widgets.sources.rawlog.log import LEGACY_HANDLE, PER_THREAD_HANDLE
from sync_widgets.sources.virtual.gpu import operations, recording, streams
from sync_widgets.sources.virtual.numba_api.calls import SMALL_CALL_NS, costing
from sync_widgets.sources.virtual.unsupported import StandIn

_small_call = costing(SMALL_CALL_NS)


class Stream(StandIn):
    _unsupported = ("async_done",)

    def __init__(self, handle: int, owned: streams.Stream | None = None) -> None:
        self.handle, self.external, self._owned = handle, owned is None, owned

    def __int__(self) -> int:
        return self.handle or LEGACY_HANDLE

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.handle

    def __repr__(self) -> str:
        return f"<CUDA stream {self.handle} on the virtual GPU>"

    @_small_call
    def synchronize(self) -> None:
        queue_of(self).synchronize()

    @contextlib.contextmanager
    def auto_synchronize(self) -> Iterator["Stream"]:
        yield self
        self.synchronize()

    @_small_call
    def add_callback(self, callback: Callable[..., object], arg: Any = None) -> None:
        called = operations.host_function(functools.partial(callback, self, 0, arg))
        queue_of(self).submit("cuStreamAddCallback", called)


class Event:
    def __init__(self, timing: bool = True) -> None:
        self._event = streams.Event(timing)
        self.handle = self._event.handle

    @_small_call
    def record(self, stream: Any = 0) -> None:
        self._event.record(queue_of(stream))

    @_small_call
    def wait(self, stream: Any = 0) -> None:
        queue_of(stream).wait_event(self._event)

    @_small_call
    def synchronize(self) -> None:
        self._event.synchronize()

    @_small_call
    def query(self) -> bool:
        return self._event.query()

    @_small_call
    def elapsed_time(self, evtend: "Event") -> float:
        return self._event.milliseconds_until(evtend._event)


def queue_of(stream: Any) -> streams.Stream:
    if isinstance(stream, Stream):
        return streams.stream_with(stream.handle)
    if stream is None or (isinstance(stream, int) and stream == 0):
        return streams.legacy
    if type(stream).__module__.startswith("numba.cuda") and hasattr(stream, "handle"):
        return streams.twin_of(int(stream), stream)
    advice = " Wrap it: `cuda.external_stream(stream.ptr)`." * hasattr(stream, "ptr")
    raise TypeError(
        f"Expected a stream from cuda.stream(), or 0, got {type(stream).__name__}.{advice}"
    )


@costing(20_000)
def stream() -> Stream:
    made = streams.create_stream()
    return Stream(made.handle, made)


def default_stream() -> Stream:
    return Stream(0)


def legacy_default_stream() -> Stream:
    return Stream(LEGACY_HANDLE)


def per_thread_default_stream() -> Stream:
    return Stream(PER_THREAD_HANDLE)


def external_stream(ptr: int) -> Stream:
    if not isinstance(ptr, int):
        raise TypeError("ptr for external stream must be an int, such as a CuPy stream's `.ptr`")
    return Stream(ptr)


def event(timing: bool = True) -> Event:
    return Event(timing)


def event_elapsed_time(evtstart: Event, evtend: Event) -> float:
    return evtstart.elapsed_time(evtend)


@_small_call
def synchronize() -> None:
    streams.synchronize_device()


recording.handle_readers[Stream] = ("stream", lambda stream: stream.handle)
recording.handle_readers[Event] = ("event", lambda event: event.handle)
