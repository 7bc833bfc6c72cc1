"""cupy.cuda's streams, events and graphs, and each thread's current stream."""

import contextlib
import threading
import weakref
from collections.abc import Callable
from typing import Any, ClassVar, Self

from sync_widgets.sources.rawlog.log import PER_THREAD_HANDLE
from sync_widgets.sources.virtual.cupy_api.calls import cupy_call
from sync_widgets.sources.virtual.gpu import graphs, operations, recording, streams
from sync_widgets.sources.virtual.gpu.driver import driver
from sync_widgets.sources.virtual.unsupported import StandIn

# A pool's free lists go by a stream's handle, and a card gives a destroyed stream's handle to the
# next new one. The virtual driver does not, so that stream inherits a key instead.
_pool_keys: dict[streams.Stream, int] = {}
_spare_pool_keys: list[int] = []


class Event(StandIn):
    def __init__(
        self, block: bool = False, disable_timing: bool = False, interprocess: bool = False
    ) -> None:
        self._event = streams.Event(has_timing=not disable_timing)
        self.ptr = self._event.handle

    @property
    @cupy_call
    def done(self) -> bool:
        return self._event.query()

    @cupy_call
    def record(self, stream: "BaseStream | None" = None) -> None:
        self._event.record(queue_of(stream))

    @cupy_call
    def synchronize(self) -> None:
        self._event.synchronize()


class Graph(StandIn):
    def __init__(self, graph: graphs.Graph) -> None:
        self._graph = graph
        self.graph = self.graphExec = graph.handle

    @cupy_call
    def launch(self, stream: "BaseStream | None" = None) -> None:
        self._graph.launch(queue_of(stream))

    @cupy_call
    def upload(self, stream: "BaseStream | None" = None) -> None:
        """It only makes a card's first launch quicker, which the model does not slow."""
        queue_of(stream)


class BaseStream(StandIn):
    def __init__(self, ptr: int, device_id: int = -1) -> None:
        self.ptr, self.device_id = ptr, device_id

    def __eq__(self, other: object) -> bool:
        return isinstance(other, BaseStream) and self.ptr == other.ptr

    def __hash__(self) -> int:
        return self.ptr

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.ptr} (device {self.device_id})>"

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.ptr

    def __enter__(self) -> Self:
        _current.stack.append(self)
        return self

    def __exit__(self, *_: object) -> None:
        _current.stack.pop()

    def use(self) -> Self:
        _current.stack[-1] = self
        return self

    @property
    def is_non_blocking(self) -> bool:
        return not queue_of(self).is_blocking

    @property
    @cupy_call
    def done(self) -> bool:
        return queue_of(self).query()

    @cupy_call
    def synchronize(self) -> None:
        queue_of(self).synchronize()

    @cupy_call
    def record(self, event: Event | None = None) -> Event:
        event = Event(disable_timing=True) if event is None else event
        _event_of(event).record(queue_of(self))
        return event

    @cupy_call
    def wait_event(self, event: Event) -> None:
        queue_of(self).wait_event(_event_of(event))

    @cupy_call
    def launch_host_func(self, callback: Callable[[Any], object], arg: Any) -> None:
        def run() -> None:
            # A card's driver runs it on its own thread, so it is not the waiting thread's work.
            host = driver.recording and driver.recording.writer.host
            with host.suspended() if host else contextlib.nullcontext():
                callback(arg)

        queue_of(self).submit("cuLaunchHostFunc", operations.host_function(run))
        driver.keep_running()

    def add_callback(self, callback: Callable[[Any, int, Any], object], arg: Any) -> None:
        self.launch_host_func(lambda given: callback(self, 0, given), arg)

    @cupy_call
    def begin_capture(self, mode: int | None = None) -> None:
        graphs.begin_capture(queue_of(self))

    @cupy_call
    def end_capture(self) -> Graph:
        return Graph(graphs.end_capture(queue_of(self)))

    def is_capturing(self) -> bool:
        return queue_of(self).capture is not None


class ExternalStream(BaseStream):
    pass


class Stream(BaseStream):
    null: ClassVar["Stream"]
    ptds: ClassVar["Stream"]

    def __init__(
        self,
        null: bool = False,
        non_blocking: bool = False,
        ptds: bool = False,
        priority: int | None = None,
    ) -> None:
        self.priority = priority or 0  # a hint, which the model ignores
        if null or ptds:
            super().__init__(0 if null else PER_THREAD_HANDLE)
        else:
            self._owner = cupy_call(streams.create_stream)(is_blocking=not non_blocking)
            super().__init__(self._owner.handle, 0)
            _pool_keys[self._owner] = _spare_pool_keys.pop() if _spare_pool_keys else self.ptr
            weakref.finalize(self, _destroy, self._owner).atexit = False

    @classmethod
    def from_external(cls, owner: Any) -> "Stream":
        if not hasattr(owner, "__cuda_stream__"):
            raise TypeError(f"A {type(owner).__name__} has no `__cuda_stream__` method.")
        stream = cls(null=True)
        stream.ptr, stream._owner = owner.__cuda_stream__()[1], owner
        return stream


Stream.null, Stream.ptds = Stream(null=True), Stream(ptds=True)


class _Current(threading.local):
    def __init__(self) -> None:
        self.stack: list[BaseStream] = [Stream.null]


_current = _Current()


def get_current_stream(device_id: int = -1) -> BaseStream:
    return _current.stack[-1]


@cupy_call
def get_elapsed_time(start_event: Event, end_event: Event) -> float:
    return _event_of(start_event).milliseconds_until(_event_of(end_event))


def queue_of(stream: BaseStream | None = None) -> streams.Stream:
    """The driver's stream behind this one, or behind the current one."""
    if stream is not None and not isinstance(stream, BaseStream):
        raise TypeError(
            f"CuPy needs a stream of its own, and got {stream!r}. "
            "Wrap another library's with `cp.cuda.Stream.from_external(stream)`."
        )
    return streams.stream_with((stream or get_current_stream()).ptr)


def pool_key_of(stream: BaseStream | None = None) -> object:
    queue = queue_of(stream)
    return _pool_keys.get(queue, queue)


def _destroy(queue: streams.Stream) -> None:
    queue.leave_capture()  # an error may have left it recording, which bars the default stream
    _spare_pool_keys.append(_pool_keys.pop(queue))


def _event_of(event: Event) -> streams.Event:
    if not isinstance(event, Event):
        raise TypeError(f"CuPy needs a `cp.cuda.Event`, and got {event!r}.")
    return event._event


recording.handle_readers[Event] = ("event", lambda event: event.ptr)
recording.handle_readers[Stream] = ("stream", lambda stream: stream.ptr)
recording.handle_readers[ExternalStream] = recording.handle_readers[Stream]
