"""The orderings that a program may rely on, and that removing a wait must therefore keep."""

import bisect
import collections
from collections.abc import Iterator
from typing import Literal, NamedTuple

from sync_widgets.findings.evidence import Evidence
from sync_widgets.order.steps import call_step, is_queued, main_step, work_step
from sync_widgets.trace.records import QUERIES, Op

Purpose = Literal["data", "unchecked", "clock", "query", "end", "unseen"]


class Demand(NamedTuple):
    earlier: int  # steps
    later: int
    purpose: Purpose
    array: str | None = None


def demands(evidence: Evidence) -> list[Demand]:
    """Only those that hold with every wait in place, by their later step."""
    found = [*_of_data(evidence), *_of_unchecked_work(evidence), *_of_clocks_and_ends(evidence)]
    return sorted(found, key=lambda demand: (demand.later, -demand.earlier))


def _of_data(evidence: Evidence) -> Iterator[Demand]:
    order = evidence.order
    for first, first_access, second, second_access, _ in evidence.conflicts:
        earlier, later = main_step(first), main_step(second)
        # If this pair is unordered, an earlier use in the lane may still rely on a wait.
        earlier = min(earlier, int(order.clocks[later, order.lanes[earlier]]))
        if earlier >= 0:
            yield Demand(earlier, later, "data", second_access.name or first_access.name)


def _of_unchecked_work(evidence: Evidence) -> Iterator[Demand]:
    """What cannot be checked is taken to use everything."""
    unchecked: dict[int, list[int]] = collections.defaultdict(list)  # steps, by lane
    with_host_memory: dict[int, list[int]] = collections.defaultdict(list)
    for op in evidence.run.ops:
        step = main_step(op)
        if op.unchecked and is_queued(op):
            yield from (Demand(last, step, "unchecked") for last in _work_before(evidence, step))
        elif op.unchecked:
            yield from _after_latest(evidence, with_host_memory, step)
        if op.accesses or op.unchecked:
            yield from _after_latest(evidence, unchecked, step)
        if is_queued(op):
            lane = evidence.order.lanes[step]
            if op.unchecked:
                unchecked[lane].append(step)
            if any(a.memory != "device" and a.mode != "read" for a in op.accesses or ()):
                with_host_memory[lane].append(step)


def _after_latest(evidence: Evidence, steps: dict[int, list[int]], later: int) -> Iterator[Demand]:
    for lane, in_lane in steps.items():
        if count := bisect.bisect_right(in_lane, int(evidence.order.clocks[later, lane])):
            yield Demand(in_lane[count - 1], later, "unchecked")


def _of_clocks_and_ends(evidence: Evidence) -> Iterator[Demand]:
    ops = evidence.run.ops
    ends = {op.thread: call_step(op) for op in ops if op.thread and op.parent is None}
    points: list[tuple[int, Purpose]] = [(step, "end") for step in ends.values()]
    points += [(call_step(op), "clock") for op in ops if op.kind == "clock-read"]
    points += [(call_step(op), "query") for op in ops if op.kind in QUERIES and _is_users(op)]
    for start, stop, reading in evidence.timers:
        if reading.kind == "event-time":
            points += [(work_step(start), "clock"), (work_step(stop), "clock")]
            points.append((call_step(reading), "clock"))
    for step, purpose in points:
        for last in _work_before(evidence, step):
            owner = ops[last // 2].thread
            # Another thread that waits for its own work is not this one's concern.
            their_end = ends.get(owner) if owner and owner != ops[step // 2].thread else None
            if not (their_end and evidence.order.reaches(last, their_end)):
                yield Demand(last, step, purpose)


def _is_users(query: Op) -> bool:
    return query.intent == "wait" and bool(query.ready)


def _work_before(evidence: Evidence, step: int) -> Iterator[int]:
    for last in evidence.order.clocks[step].tolist():
        if last >= 0 and last % 2 == 0 and last != step:
            yield last
