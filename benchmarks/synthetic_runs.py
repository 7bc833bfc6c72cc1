"""Generated runs of any size, for measuring the analysis and the timeline. No GPU made them."""

import itertools
from collections.abc import Callable
from typing import Any

from sync_widgets.trace.records import (
    Access,
    Event,
    Memory,
    Mode,
    Op,
    Provenance,
    Run,
    Source,
    Stream,
    Thread,
)
from sync_widgets.trace.regions import Region

STREAMS = 32
_BUFFER_BYTES = 1 << 20
_CALL_NS, _GAP_NS, _KERNEL_NS, _COPY_NS = 4_000, 26_000, 200_000, 50_000
_LEGACY = Stream(STREAMS, "default", "legacy")
_WORKERS = [Thread(n + 1, f"worker {n}") for n in range(8)]
_LARGE_ARRAY = Region(1 << 40, 1 << 32)
_ROW_BYTES = 1 << 10


def _buffer(mode: Mode, number: int, memory: Memory = "device") -> Access:
    region = Region((number + 1) * _BUFFER_BYTES, _BUFFER_BYTES)
    return Access(mode, region, memory=memory, name=f"x[{number}]", allocation=number)


class Program:
    """Times each call as a card that runs all its streams at once would."""

    def __init__(self) -> None:
        self.streams = [Stream(n, f"streams[{n}]", "blocking") for n in range(STREAMS)]
        self.ops: list[Op] = []
        self.thread = Thread(0, "MainThread")
        self._now = 0
        self._idle_at: dict[Stream | Event, int] = {}

    def launch(self, line: int, stream: Stream, source: int, target: int, **fields: Any) -> None:
        self.kernel(line, stream, _buffer("read", source), _buffer("write", target), **fields)

    def kernel(
        self, line: int, stream: Stream, *accesses: Access, ns: int = _KERNEL_NS, **fields: Any
    ) -> None:
        fields |= {"grid": (128, 1, 1), "block": (256, 1, 1), "accesses": accesses}
        self._add(line, "kernel", "step", "launch", **self._queue(stream, ns), **fields)

    def download(self, line: int, stream: Stream, source: int, target: Access, intent: str) -> None:
        fields = self._queue(stream, _COPY_NS) | {"accesses": (_buffer("read", source), target)}
        fields |= {"direction": "device-to-host", "memory": target.memory, "asynchronous": True}
        until = fields["device_end"] if target.memory == "pageable" else 0
        self._add(line, "copy", "download", intent, until, bytes=target.region.size, **fields)

    def on_host(self, line: int, kind: str, **fields: Any) -> int:
        self._add(line, kind, kind.replace("-", " "), None, **fields)
        return self.ops[-1].id

    def host_function(self, line: int, stream: Stream) -> None:
        self._add(line, "other", "host function", "implicit", stream=stream, unchecked="host code")

    def pass_on(self, line: int, earlier: Stream, later: Stream) -> None:
        event = Event(earlier.id, f"done[{earlier.id}]")
        self._idle_at[later] = max(self._idle_at.get(later, 0), self._idle_at.get(earlier, 0))
        self._add(line, "event-record", "event record", "implicit", stream=earlier, event=event)
        self._add(line + 1, "event-wait", "event wait", "implicit", stream=later, event=event)

    def sync(self, line: int, stream: Stream | None = None) -> None:
        until = self._idle_at.get(stream, 0) if stream else max(self._idle_at.values())
        kind = "stream-sync" if stream else "device-sync"
        self._add(line, kind, kind.replace("-", " "), "wait", until, stream=stream)

    def run(self, title: str) -> Run:
        return Run(
            title=title,
            provenance=Provenance("predicted", "no card", "none", ""),
            host_end=self._now,
            ops=tuple(self.ops),
            threads=tuple(dict.fromkeys(op.thread for op in self.ops if op.thread)),
            streams=(*self.streams, *[_LEGACY] * (_LEGACY in self._idle_at)),
            watched=("cuda-calls", "gpu-work", "compiling", "accesses", "host-code"),
            notes=(),
        )

    def _queue(self, stream: Stream, ns: int) -> dict[str, Any]:
        ahead = self._idle_at if stream is _LEGACY else (stream, _LEGACY)
        start = max([self._now + _GAP_NS + _CALL_NS, *(self._idle_at.get(s, 0) for s in ahead)])
        self._idle_at[stream] = start + ns
        return {"stream": stream, "device_start": start, "device_end": start + ns}

    def _add(
        self, line: int, kind: Any, name: str, intent: Any, until: int = 0, **fields: Any
    ) -> None:
        number, start = len(self.ops), self._now + _GAP_NS
        self._now = max(start, until) + _CALL_NS
        fields |= {"thread": self.thread, "source": Source("generated.py", line, name)}
        fields |= {"invocation": number, "intent": intent, "library": "numba"}
        self.ops.append(
            Op(id=number, kind=kind, name=name, call_start=start, call_end=self._now, **fields)
        )


def _independent(program: Program, stream: Stream, turn: int) -> None:
    program.launch(1, stream, 2 * stream.id + turn % 2, 2 * stream.id + 1 - turn % 2)


def _chained(program: Program, stream: Stream, turn: int) -> None:
    program.launch(1, stream, stream.id, (stream.id + 1) % STREAMS)
    program.pass_on(2, stream, program.streams[(stream.id + 1) % STREAMS])


def _racing(program: Program, stream: Stream, turn: int) -> None:
    program.launch(1, stream, (stream.id + turn) % STREAMS, (stream.id + turn + 1) % STREAMS)


def _needlessly_synced(program: Program, stream: Stream, turn: int) -> None:
    _independent(program, stream, turn)
    program.sync(2, stream)


def _ordered_by_syncs(program: Program, stream: Stream, turn: int) -> None:
    _racing(program, stream, turn)
    program.sync(2)


def _one_stream(program: Program, stream: Stream, turn: int) -> None:
    program.launch(1, _LEGACY, stream.id % 2, 1 - stream.id % 2, ns=5_000)


def _ordered_by_stream_syncs(program: Program, stream: Stream, turn: int) -> None:
    """Each launch reads what another stream wrote a whole round ago."""
    neighbour = program.streams[(stream.id + 1) % STREAMS]
    program.sync(2, neighbour)
    program.launch(1, stream, turn * STREAMS + neighbour.id, (turn + 1) * STREAMS + stream.id)


def _racing_twice(program: Program, stream: Stream, turn: int) -> None:
    """The fix for the first reader's race mends the second's."""
    if stream.id == 0:
        program.launch(1, stream, 0, turn + 1)
    else:
        for line in (2, 3):
            program.kernel(line, stream, _buffer("read", turn + 1))


def _new_buffers(program: Program, stream: Stream, turn: int) -> None:
    count = turn * STREAMS + stream.id
    program.launch(1, stream, count, count + 1)


def _row(mode: Mode, program: Program, memory: Memory = "device") -> Access:
    region = Region(_LARGE_ARRAY.address + len(program.ops) * _ROW_BYTES, _ROW_BYTES)
    return Access(mode, region, memory=memory, name="rows", allocation=-1)


def _new_rows(program: Program, stream: Stream, turn: int) -> None:
    """As a kernel that gets the whole array, and picks its row by an argument."""
    row = _row("write", program)
    program.kernel(1, stream, row._replace(region=_LARGE_ARRAY, certain=False), row)


def _new_columns(program: Program, stream: Stream, turn: int) -> None:
    column = Region(_LARGE_ARRAY.address + 8 * len(program.ops), 8, ((64, 1 << 24),))
    program.kernel(1, stream, Access("write", column, name="matrix", allocation=-1))


def _timed(program: Program, stream: Stream, turn: int) -> None:
    start = program.on_host(3, "clock-read")
    _independent(program, stream, turn)
    if turn % 2:
        program.sync(2, stream)
    program.on_host(4, "clock-read", after=(start,))


def _read_by_the_host(program: Program, stream: Stream, turn: int) -> None:
    """The host reads all the rows so far, after each has landed."""
    row = _row("write", program, "pinned")
    program.download(1, stream, stream.id, row, "async-copy")
    program.sync(2, stream)
    program.on_host(3, "host-access", accesses=(row._replace(mode="read", region=_LARGE_ARRAY),))


def _pageable_copies(program: Program, stream: Stream, turn: int) -> None:
    """The first stream's queue only grows, so that ever more work is pending at each stall."""
    if stream.id == 0:
        return
    program.launch(1, program.streams[0], 0, 0, ns=10 * _KERNEL_NS)
    target = _buffer("write", STREAMS + stream.id, "pageable")
    program.download(2 + turn % 2, stream, stream.id, target, ("async-copy", "implicit")[turn % 2])
    program.on_host(4, "host-access", accesses=(target._replace(mode="read"),))


def _legacy_barriers(program: Program, stream: Stream, turn: int) -> None:
    _independent(program, stream, turn)
    if stream.id % 4 == 0:
        program.launch(2, _LEGACY, 2 * STREAMS, 2 * STREAMS + 1)


def _unchecked(program: Program, stream: Stream, turn: int) -> None:
    program.launch(1, stream, 2 * stream.id, 2 * stream.id + 1, unchecked="a library's kernel")
    program.sync(2, stream)


def _host_functions(program: Program, stream: Stream, turn: int) -> None:
    _new_buffers(program, stream, turn)
    program.host_function(2, stream)


def _threaded(program: Program, stream: Stream, turn: int) -> None:
    """Nothing visible orders the threads, and each passes a buffer on to the next."""
    program.thread = _WORKERS[stream.id % len(_WORKERS)]
    program.launch(1, stream, stream.id, (stream.id + 1) % STREAMS)
    program.sync(2, stream)


SHAPES: dict[str, Callable[[Program, Stream, int], None]] = {
    "independent streams": _independent,
    "streams chained by events": _chained,
    "every buffer races": _racing,
    "a needless sync after every launch": _needlessly_synced,
    "a needed device sync after every launch": _ordered_by_syncs,
    "a needed stream sync before every launch": _ordered_by_stream_syncs,
    "short kernels in the default stream": _one_stream,
    "two lines race for every result": _racing_twice,
    "a new buffer for every launch": _new_buffers,
    "a new row for every launch": _new_rows,
    "a new column for every launch": _new_columns,
    "a timer around every launch": _timed,
    "a host read after every download": _read_by_the_host,
    "pageable copies beside a growing queue": _pageable_copies,
    "default-stream barriers": _legacy_barriers,
    "a sync after every unchecked kernel": _unchecked,
    "a host function after every launch": _host_functions,
    "eight threads": _threaded,
}


def synthetic_run(shape: str, operations: int) -> Run:
    program = Program()
    for turn, stream in ((t, stream) for t in itertools.count() for stream in program.streams):
        if len(program.ops) >= operations - 1:
            break
        SHAPES[shape](program, stream, turn)
    program.sync(9)
    return program.run(shape)
