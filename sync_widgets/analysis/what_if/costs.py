"""The cost model: turns a run into a Program, with each call's host and GPU time."""

import statistics
from collections.abc import Iterator
from dataclasses import replace

from sync_widgets.analysis.happens_before.rules import OrderingRules
from sync_widgets.analysis.happens_before.steps import (
    call_step,
    is_call_step,
    work_step,
)
from sync_widgets.analysis.happens_before.threads import QueuedCalls
from sync_widgets.analysis.what_if.idle_time import IdleTime
from sync_widgets.analysis.what_if.program import Call, Cost, Program, numbered, rules_for, shifted
from sync_widgets.trace.device_spans import completion_times
from sync_widgets.trace.records import SYNCS, Op, Run, Thread

QUICK_CALL_NS = 15_000  # a wait that finds nothing to do, or an event call
_MOST_OVERHEAD_NS = 500_000  # a longer gap holds work of the user's own
_LONGEST_LAG_NS = 200_000  # of a start or a wake-up, on a GPU that has nothing else to do
_SPANS = ("label", "compile", "stall")


def measured_program(run: Run) -> Program:
    calls = _calls_of(run)
    ops = numbered([call.op for call in calls])
    rules = rules_for(run, calls, QueuedCalls)
    idle = IdleTime(run)
    completed = completion_times(run)
    finished: list[int] = []  # by step
    lags: list[tuple[int, int]] = []
    for place, op in enumerate(ops):
        ahead = _latest(rules, finished, work_step(op), on_host=False)
        children = max(0, completed.get(calls[place].op.id, 0) - op.end)
        finished += [(op.device_end or max(op.call_start, ahead)) + children, op.call_end]
        free = _latest(rules, finished, call_step(op), on_host=True)
        awaited = _latest(rules, finished, call_step(op), on_host=False)
        stalls = calls[place].stalls and (op.kind != "free" or awaited <= op.call_end)
        cost = _host_cost(op, free, awaited if stalls or op.kind != "free" else 0)
        if op.device_start is not None:
            begin = _begin(op, free)
            ready = max(ahead, begin + cost.call) if ahead > begin else op.call_end
            cost = _with_work(cost, op, begin, ahead, idle.between(ready, op.start))
            is_held = op.direction == "device-to-host" and op.start < op.call_end
            lags.append((max(ahead, begin) if is_held else ready, op.start))
        elif op.kind in SYNCS:
            lags.append((max(op.call_start, awaited), op.call_end))
        calls[place] = calls[place]._replace(cost=cost._replace(children=children), stalls=stalls)
    gaps = [call.cost.gap for call in calls if call.op.api and call.op.parent is None]
    return Program(
        header=replace(run, ops=(), device_spans=(), delays=()),
        calls=tuple(calls),
        tail=max(0, run.host_end - max((op.call_end for op in ops), default=0)),
        call_overhead=min(statistics.median_low(gaps or [0]), _MOST_OVERHEAD_NS),
        device_spans=tuple(shifted(span, -run.ops[span.op].start) for span in run.device_spans),
        unexplained=idle.within((a, b) for a, b in lags if b - a > _LONGEST_LAG_NS),
    )


def _calls_of(run: Run) -> list[Call]:
    return sorted(_with_spans_as_marks(run), key=lambda call: call.op.call_start)


def _with_spans_as_marks(run: Run) -> Iterator[Call]:
    """A span becomes a mark at each end, so that it stretches with the calls inside it."""
    busy_until: dict[Thread | None, int] = {}
    for op in run.ops:
        # The recording of a graph can hold other calls, such as allocations.
        if (op.kind not in _SPANS or op.api) and op.kind != "graph-build":
            busy_until[op.thread] = op.call_end
            yield Call(op, Cost(0), _may_stall(op))
        elif op.call_start >= busy_until.get(op.thread, 0):  # else it is part of that call's cost
            yield Call(replace(op, call_end=op.call_start), Cost(0))
            yield Call(replace(op, id=-1 - op.id, call_start=op.call_end), Cost(0), closes=op.id)


def _may_stall(op: Op) -> bool:
    if op.kind == "free":
        return op.stream is None and not op.error
    is_pageable = op.kind == "copy" and op.memory == "pageable" and op.parent is None
    return is_pageable and op.device_start is not None and op.device_start < op.call_end


def _latest(rules: OrderingRules, finished: list[int], step: int, on_host: bool) -> int:
    earlier = (edge.earlier for edge in rules.edges[step] if is_call_step(edge.earlier) == on_host)
    return max((finished[each] for each in earlier), default=0)


def _begin(op: Op, free: int) -> int:
    return min(max(op.call_start, free), op.call_end)


def _host_cost(op: Op, free: int, awaited: int) -> Cost:
    """The times are when the host was free, and when the awaited work ended."""
    start = _begin(op, free)
    call = op.call_end - start
    wake = min(call, QUICK_CALL_NS)
    if awaited > start:
        call, wake = wake, op.call_end - awaited
    return Cost(max(0, start - free), call, wake)


def _with_work(cost: Cost, op: Op, begin: int, ahead: int, lag: int) -> Cost:
    """The times are when its call began, and when the work ahead of it ended.

    The schedule works out anew how long it waits for other work. It cannot do so for the `lag`, in
    which it was ready and the GPU seemed idle, as in another process's turn. So that is kept.
    """
    # A dependent launch that starts beside the kernel ahead mostly waits for that one.
    work = op.end - (ahead if op.start < ahead <= op.end else op.start)
    if ahead > begin:
        latency, handover = min(op.start - begin, cost.call), lag
    else:
        latency, handover = min(op.start, op.call_end) - begin + lag, 0
    return cost._replace(latency=max(0, latency), work=work, handover=handover)
