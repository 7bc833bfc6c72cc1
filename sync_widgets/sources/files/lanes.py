"""Numbers and names the threads, streams and contexts of another profiler's file."""

import collections
from collections.abc import Mapping
from typing import NamedTuple

from sync_widgets.sources.files.operators import autograd_threads
from sync_widgets.sources.files.spans import LINKS, Span
from sync_widgets.trace.records import DEVICE_WORK, Stream, StreamKind, Thread
from sync_widgets.trace.thread_names import AUTOGRAD, process_suffix


class _Context(NamedTuple):
    process: int
    device: int
    number: int


class Lanes:
    """`thread_names` and `stream_kinds` go by the process and the file's own id."""

    def __init__(
        self,
        spans: list[Span],
        thread_names: Mapping[tuple[int, str], str],
        stream_kinds: Mapping[tuple[int, int | str], StreamKind],
    ) -> None:
        self._thread_names, self._stream_kinds = thread_names, stream_kinds
        self._autograd = autograd_threads(spans)
        self._threads: dict[tuple[int, str], Thread] = {}
        self._streams: dict[tuple[_Context, int | str], Stream] = {}
        self._homes: dict[tuple[int, object], set[_Context]] = collections.defaultdict(set)
        for span in spans:
            if span.category in DEVICE_WORK:
                self._homes[span.process, span.stream].add(_context_of(span))
        used = sorted(set().union(*self._homes.values()))
        self._contexts = {context: number for number, context in enumerate(used)}
        self.devices = sorted({context.device for context in used})
        self.processes = sorted({span.process for span in spans if span.category not in LINKS})

    @property
    def threads(self) -> tuple[Thread, ...]:
        return tuple(self._threads.values())

    @property
    def streams(self) -> tuple[Stream, ...]:
        keys = sorted(self._streams, key=lambda key: (key[0], isinstance(key[1], str), key[1]))
        return tuple(self._streams[key] for key in keys)

    def thread(self, span: Span) -> Thread:
        key = (span.process, span.thread)
        if key not in self._threads:
            name = self._thread_names.get(key, f"thread {span.thread}")
            if key in self._autograd and AUTOGRAD not in name:
                name = f"thread {span.thread} ({AUTOGRAD})"
            self._threads[key] = Thread(len(self._threads), name + self._owner(span))
        return self._threads[key]

    def stream(self, span: Span) -> Stream | None:
        if span.stream is None:
            return None
        # A wait's record may name the waiting GPU, where the stream is another's.
        homes = self._homes.get((span.process, span.stream), ())
        context = next(iter(homes)) if len(homes) == 1 else _context_of(span)
        key = (context, span.stream)
        if key not in self._streams:
            card = f"GPU {context.device}, " * (len(self.devices) > 1)
            name = span.stream if isinstance(span.stream, str) else f"stream {span.stream}"
            kind = self._stream_kinds.get((span.process, span.stream), "unknown")
            number = self._number(context)
            # A run's first context needs no device, and so its file needs no newer format.
            device = context.device if len(self._contexts) > 1 else 0
            name = card + name + self._owner(span)
            self._streams[key] = Stream(len(self._streams), name, kind, device, number)
        return self._streams[key]

    def context(self, span: Span) -> tuple[int, ...] | None:
        """What a device sync with this record covers. None stands for all."""
        return (self._number(_context_of(span)),) if len(self._contexts) > 1 else None

    def contexts_of_process(self, span: Span) -> tuple[int, ...] | None:
        """The most that a call can cover."""
        if len(self.processes) == 1:
            return None
        own = (n for context, n in self._contexts.items() if context.process == span.process)
        return tuple(own) or (self._number(_context_of(span)),)

    def _number(self, context: _Context) -> int:
        if len(self._contexts) <= 1 == len(self.processes):
            return 0
        return self._contexts.setdefault(context, len(self._contexts))

    def _owner(self, span: Span) -> str:
        """It comes last, since a lane has room only for the start of its name."""
        return process_suffix(span.process) * (len(self.processes) > 1)


def _context_of(span: Span) -> _Context:
    return _Context(span.process, span.device, span.context)
