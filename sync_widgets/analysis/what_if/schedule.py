"""A discrete-event scheduler: work starts as soon as happens-before and the GPU allow."""

import collections
import heapq
import math
from dataclasses import replace
from typing import NamedTuple

from sync_widgets.analysis.happens_before.steps import (
    is_call_step,
    is_queued,
    op_id_of,
)
from sync_widgets.analysis.happens_before.threads import GuaranteedCalls, QueuedCalls
from sync_widgets.analysis.what_if.program import Call, Program, numbered, rules_for, shifted
from sync_widgets.common.errors import EditError
from sync_widgets.trace.records import Op, Run

_CARD = "card"
_THREADS_THAT_FILL, _BYTES_THAT_FILL = 100_000, 4_000_000
_HANDOVER_NS = 1_000  # between neighbours in a stream
_MOST_ROUNDS = 8
# Each call is three moments. The last two are its steps in the happens-before graph.
_BEGIN, _WORK, _RETURN = range(3)


class Delay(NamedTuple):
    """Holds one operation back until another has finished. Both are ids in the program."""

    late: int
    until: int
    whole_call: bool


class Prediction(NamedTuple):
    run: Run
    ids: list[int]  # each operation's id in the program


def predict(program: Program, delay: Delay | None = None) -> Prediction:
    calls = list(program.calls)
    # What a stream runs first, and what a device sync covers, depends on which thread calls
    # first, and that on the times. So start from the guarantees, and repeat until they agree.
    has_threads = len({call.op.thread for call in calls}) > 1
    for round in range(_MOST_ROUNDS):
        threads = GuaranteedCalls if has_threads and not round else QueuedCalls
        timed = _timed(program, calls, threads, delay)
        calls = sorted(timed, key=lambda call: call.op.call_start)
        if threads is QueuedCalls and calls == timed:
            break
    ends = {call.closes: call.op.call_end for call in calls}
    ops = [call.op for call in calls if call.closes is None]
    ops = [replace(op, call_end=ends[op.id]) if op.id in ends else op for op in ops]
    header, provenance = program.header, program.header.provenance
    is_simulated = provenance.origin == "simulated"  # and must never pass for a real card's
    places = {op.id: place for place, op in enumerate(ops)}
    spans = (span._replace(op=places[span.op]) for span in program.device_spans)
    run = replace(
        header,
        device_spans=tuple(shifted(span, ops[span.op].start) for span in spans),
        ops=numbered(ops),
        host_end=max((op.call_end for op in ops), default=0) + program.tail,
        provenance=provenance if is_simulated else replace(provenance, origin="predicted"),
    )
    return Prediction(run, [op.id for op in ops])


def _timed(
    program: Program, calls: list[Call], threads: type[GuaranteedCalls], delay: Delay | None
) -> list[Call]:
    followers = _followers(program, calls, threads, delay)
    unmet = collections.Counter(later for each in followers for later in each)
    ready, starts, ends = ([0] * len(followers) for _ in range(3))
    free_at: dict[tuple[str, int], int] = collections.defaultdict(int)
    due = [(0, moment) for moment in range(len(followers)) if not unmet[moment]]
    while due:
        time, moment = heapq.heappop(due)
        place, phase = divmod(moment, 3)
        op, cost = calls[place][:2]
        if phase == _BEGIN:
            time += cost.gap if op.parent is None else 0
        elif phase == _WORK and cost.work is not None:
            unit, fills = _engine(op)
            engine = (unit, op.stream.device if op.stream else 0)
            time = max(time, free_at[engine])
            if fills:
                free_at[engine] = time + cost.work + _least_handover(op)
        starts[moment] = time
        ends[moment] = time + ((cost.work or 0) + cost.children) * (phase == _WORK)
        for later in followers[moment]:
            ready[later] = max(ready[later], ends[moment] + _lag(moment, later, calls))
            unmet[later] -= 1
            if not unmet[later]:
                heapq.heappush(due, (ready[later], later))
    if any(unmet.values()):
        raise EditError("No schedule was found that puts these two in the other order.")
    places = {call.op.id: place for place, call in enumerate(calls)}

    def with_times(place: int, call: Call) -> Call:
        own = 3 * (place if call.op.parent is None else places[call.op.parent])
        op = replace(call.op, call_start=ends[own + _BEGIN], call_end=ends[own + _RETURN])
        if call.cost.work is not None:
            work = 3 * place + _WORK
            op = replace(op, device_start=starts[work], device_end=starts[work] + call.cost.work)
        return call._replace(op=op)

    return [with_times(place, call) for place, call in enumerate(calls)]


def _followers(
    program: Program, calls: list[Call], threads: type[GuaranteedCalls], delay: Delay | None
) -> list[list[int]]:
    """By moment."""
    followers: list[list[int]] = [[] for _ in range(3 * len(calls))]
    places = {call.op.id: place for place, call in enumerate(calls)}
    for place, call in enumerate(calls):
        followers[3 * place + _BEGIN] += [3 * place + _WORK, 3 * place + _RETURN]
        if call.op.parent is not None:
            followers[3 * places[call.op.parent] + _BEGIN].append(3 * place + _BEGIN)
    for step, edges in enumerate(rules_for(program.header, calls, threads).edges):
        for earlier, reason in edges:
            if reason != "launch":
                # After a host call, the whole of the next call waits, and not only its return.
                later = 3 * op_id_of(step) + _BEGIN if is_call_step(earlier) else _moment_of(step)
                followers[_moment_of(earlier)].append(later)
    if delay:
        until = places[delay.until]
        end = _WORK if is_queued(calls[until].op) else _RETURN
        late = 3 * places[delay.late] + (_BEGIN if delay.whole_call else _WORK)
        followers[3 * until + end].append(late)
    return followers


def _moment_of(step: int) -> int:
    return 3 * op_id_of(step) + (_RETURN if is_call_step(step) else _WORK)


def _lag(earlier: int, later: int, calls: list[Call]) -> int:
    (op, cost), is_own_begin = calls[later // 3][:2], earlier == later - later % 3
    if later % 3 == _WORK:
        handover = 0 if cost.work is None else max(_least_handover(op), cost.handover)
        return cost.latency if is_own_begin else handover
    if later % 3 == _RETURN:
        # Only a pageable upload can return before the work that it stays for has ended.
        is_own_work = earlier == later - 1
        return cost.call if is_own_begin else cost.wake if is_own_work else max(0, cost.wake)
    return 0


def _least_handover(op: Op) -> int:
    """A graph's nodes follow each other more closely than a stream's work."""
    return _HANDOVER_NS if op.parent is None else 0


def _engine(op: Op) -> tuple[str, bool]:
    """What runs this work, and whether that leaves no room for work that comes later."""
    if op.direction in ("host-to-device", "device-to-host", "host-to-host"):
        return op.direction, True
    if op.kind == "kernel":
        return _CARD, math.prod((*(op.grid or ()), *(op.block or ()))) >= _THREADS_THAT_FILL
    return _CARD, (op.bytes or 0) >= _BYTES_THAT_FILL
