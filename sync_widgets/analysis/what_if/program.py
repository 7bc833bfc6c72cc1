"""A Program: a run's calls with their costs and no timestamps, to be edited and rescheduled."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from sync_widgets.analysis.happens_before.rules import OrderingRules
from sync_widgets.analysis.happens_before.threads import GuaranteedCalls
from sync_widgets.analysis.observed.blocking import as_promised_wait
from sync_widgets.trace.records import DeviceSpan, Op, Run


class Cost(NamedTuple):
    """In ns."""

    gap: int  # the host's own work before the call
    call: int = 0  # the call, if it has nothing to wait for
    wake: int = 0  # from the end of what it waits for to its return
    latency: int = 0  # from its start until an idle GPU begins the work
    work: int | None = None
    handover: int = 0  # from the end of the work ahead of it until it begins
    children: int = 0  # from its own end to that of the kernels it launched, which complete it


class Call(NamedTuple):
    """`op.id` stays the same through all edits, and so is not its place in the program."""

    op: Op
    cost: Cost
    stalls: bool = False  # it holds the host for the GPU, though CUDA does not promise that
    closes: int | None = None  # it only marks the end of the span with this id


@dataclass(frozen=True)
class Program:
    header: Run  # all but the operations
    calls: tuple[Call, ...]
    tail: int  # the host's own work after its last call
    call_overhead: int  # what Python typically takes to make one call
    device_spans: tuple[DeviceSpan, ...]  # each timed from the start of its kernel
    unexplained: int  # how long, as measured, something waited while the GPU seemed idle


def numbered(ops: Sequence[Op]) -> tuple[Op, ...]:
    """Gives each operation its place as its id, as a Run needs."""
    places = {op.id: place for place, op in enumerate(ops)}

    def renumbered(place: int, op: Op) -> Op:
        after = tuple(places[i] for i in op.after or () if places.get(i, place) < place)
        parent = None if op.parent is None else places[op.parent]
        return replace(op, id=place, parent=parent, after=after or None)

    return tuple(renumbered(place, op) for place, op in enumerate(ops))


def rules_for(header: Run, calls: Sequence[Call], threads: type[GuaranteedCalls]) -> OrderingRules:
    """The edges that decide the timing, by each call's place."""
    ops = numbered([as_promised_wait(call.op) if call.stalls else call.op for call in calls])
    return OrderingRules(replace(header, ops=ops), threads)


def shifted(span: DeviceSpan, ns: int) -> DeviceSpan:
    return span._replace(start=span.start + ns, end=span.end + ns)
