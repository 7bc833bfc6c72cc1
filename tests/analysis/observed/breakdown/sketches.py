"""Small runs with chosen times, in µs."""

import itertools

import sync_widgets as sw
from sync_widgets.trace.records import Event, Op, Provenance, Run, Stream, Thread

US = 1000
MAIN, WORKER = Thread(0, "main"), Thread(1, "worker")
A, B = (Stream(number, name, "non-blocking") for number, name in enumerate("ab"))
FAR = Stream(2, "far", "non-blocking", device=1, context=1)
DONE = Event(0, "done")


def call(kind, start, end, name=None, thread=MAIN, **fields):
    times = {"call_start": start * US, "call_end": end * US}
    return {"kind": kind, "name": name or kind, "thread": thread, **times, **fields}


def work(name, launch, start, end, stream=A, kind="kernel", **fields):
    """Its launch takes 5 µs."""
    on_gpu = {"device_start": start * US, "device_end": end * US, "stream": stream}
    return call(kind, launch, launch + 5, name, **on_gpu, **fields)


def sketch(*calls, origin="live", end=0):
    ops = tuple(Op(id=number, **fields) for number, fields in enumerate(calls))
    run = Run(
        title="",
        provenance=Provenance(origin, "no card", "", ""),
        host_end=max([end * US, *(op.call_end for op in ops)]),
        ops=ops,
        threads=tuple(dict.fromkeys(op.thread for op in ops if op.thread)),
        streams=tuple(dict.fromkeys(op.stream for op in ops if op.stream)),
        watched=("gpu-work",) if origin == "imported" else ("cuda-calls", "gpu-work"),
        notes=(),
    )
    return sw.Trace(run)


def kernels_on(breakdown):
    """The path's GPU work, with a question mark after an inferred link."""
    path = breakdown.critical_path
    kinds = ("compute", "communication", "copy")
    return [each.op.name + "?" * each.inferred for each in path if each.kind in kinds]


def spent(breakdown):
    return {kind: ns // US for kind, ns in (breakdown.busy | breakdown.idle).items() if ns}


def assert_adds_up(breakdown):
    path = breakdown.critical_path
    assert all(segment.duration > 0 for segment in path)
    assert all(a.end <= b.start for a, b in itertools.pairwise(path))
    assert sum(segment.duration for segment in path) == breakdown.duration
    times = [*breakdown.busy.values(), *breakdown.idle.values()]
    assert min(times) >= 0
    assert sum(times) == breakdown.duration
