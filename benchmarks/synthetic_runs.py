"""Generated runs of any size, for measuring the analysis and the timeline. No GPU made them."""

import itertools
from collections.abc import Callable
from typing import Any

from sync_widgets.trace.records import Access, Event, Op, Provenance, Run, Source, Stream, Thread
from sync_widgets.trace.regions import Region

STREAMS = 32
_BUFFER_BYTES = 1 << 20
_CALL_NS, _GAP_NS, _KERNEL_NS = 4_000, 26_000, 200_000


class Program:
    """Times each call as a card that runs all its streams at once would."""

    def __init__(self) -> None:
        self.streams = [Stream(n, f"streams[{n}]", "blocking") for n in range(STREAMS)]
        self.ops: list[Op] = []
        self._thread = Thread(0, "MainThread")
        self._now = 0
        self._idle_at: dict[Stream | Event, int] = {}

    def launch(self, line: int, stream: Stream, source: int, target: int) -> None:
        start = max(self._now + _GAP_NS + _CALL_NS, self._idle_at.get(stream, 0))
        end = self._idle_at[stream] = start + _KERNEL_NS
        accesses = tuple(
            Access(
                mode, Region((n + 1) * _BUFFER_BYTES, _BUFFER_BYTES), name=f"x[{n}]", allocation=n
            )
            for mode, n in (("read", source), ("write", target))
        )
        shape = {"grid": (128, 1, 1), "block": (256, 1, 1), "accesses": accesses}
        times = {"device_start": start, "device_end": end}
        self._add(line, "kernel", "step", "launch", stream=stream, **shape, **times)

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
            threads=(self._thread,),
            streams=tuple(self.streams),
            watched=("cuda-calls", "gpu-work", "compiling", "accesses", "host-code"),
            notes=(),
        )

    def _add(
        self, line: int, kind: Any, name: str, intent: Any, until: int = 0, **fields: Any
    ) -> None:
        number, start = len(self.ops), self._now + _GAP_NS
        self._now = max(start, until) + _CALL_NS
        fields |= {"thread": self._thread, "source": Source("generated.py", line, name)}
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


SHAPES: dict[str, Callable[[Program, Stream, int], None]] = {
    "independent streams": _independent,
    "streams chained by events": _chained,
    "every buffer races": _racing,
    "a needless sync after every launch": _needlessly_synced,
    "a needed device sync after every launch": _ordered_by_syncs,
}


def synthetic_run(shape: str, operations: int) -> Run:
    program = Program()
    for turn, stream in ((t, stream) for t in itertools.count() for stream in program.streams):
        if len(program.ops) >= operations - 1:
            break
        SHAPES[shape](program, stream, turn)
    program.sync(9)
    return program.run(shape)
