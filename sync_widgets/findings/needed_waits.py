"""Decides which of the user's waits have to stay, so that all the others can go together.

It starts with none of them, and puts one back whenever a demand is not met without it. Only the
stream that the demand needs is put back, which also shows where a narrower wait would do.
"""

import bisect
import collections
import functools
import itertools
from collections.abc import Hashable, Iterator

import numpy as np

from sync_widgets.findings.demands import Demand, Purpose, demands
from sync_widgets.findings.evidence import Evidence, grouped
from sync_widgets.order.guarantees import Order
from sync_widgets.order.steps import call_step, is_queued, main_step
from sync_widgets.trace.records import QUERIES, SYNCS, Op

_MOST_CANDIDATES = 16


class NeededWaits:
    def __init__(self, evidence: Evidence, keeps_ends: bool = True) -> None:
        """With `keeps_ends`, work that was over when its thread ended has to stay so."""
        self._evidence = evidence
        run, order = evidence.run, evidence.order
        self.waits = [op for op in run.ops if op.kind in SYNCS and _is_explicit(op)]
        self.reasons: dict[int, Demand] = {}  # the first one for each wait that stays
        self.needed_steps: dict[int, set[int]] = collections.defaultdict(set)
        if not self.waits:
            return
        self._optional = sorted([*self.waits, *_lucky_queries(run.ops)], key=lambda op: op.id)
        self._ids = [op.id for op in self._optional]
        self._repeats = collections.Counter(map(_what_it_waits_for, self._optional))
        edges = list(order.edges)
        for op in self._optional:
            edges[call_step(op)] = [e for e in edges[call_step(op)] if e.earlier % 2]
        self._without = Order(edges, order.lanes)
        # Clocks are brought up to date only as far as the demands have come.
        self._current = 0
        self._clocks_changed = False
        for op, demand in self._kept_for_the_unseen():
            self.reasons.setdefault(op.id, demand)
            self.needed_steps[op.id] |= set(self.awaited(op, evidence.seen_order))
        for demand in demands(evidence):
            if demand.purpose == "end" and not keeps_ends:
                continue
            self._advance_to(demand.later)
            if not self._without.reaches(demand.earlier, demand.later):
                self._put_back(demand)
        self._keep_waits_beside_clocks()

    def awaited(self, wait: Op, order: Order) -> list[int]:
        """The last step of each stream that the wait covers."""
        return [edge.earlier for edge in order.edges[call_step(wait)] if edge.earlier % 2 == 0]

    def adds_nothing(self, wait: Op) -> bool:
        """Whether the thread already knew that all it waits for had finished."""
        order = self._evidence.seen_order
        previous = [e.earlier for e in order.edges[call_step(wait)] if e.reason == "program"]
        steps = self.awaited(wait, order)
        return all(previous and order.reaches(step, previous[0]) for step in steps)

    def _advance_to(self, last: int) -> None:
        clocks, order = self._without.clocks, self._evidence.order
        for step in range(self._current + 1, last + 1):
            needed = self.needed_steps.get(step // 2, ()) if step % 2 else ()
            kept = [earlier for earlier in needed if order.reaches(earlier, step)]
            self._clocks_changed |= bool(kept)
            if self._clocks_changed:
                for earlier in (*kept, *(edge.earlier for edge in self._without.edges[step])):
                    np.maximum(clocks[step], clocks[earlier], out=clocks[step])
        self._current = max(self._current, last)

    def _put_back(self, demand: Demand) -> None:
        candidates = itertools.islice(self._candidates(demand), _MOST_CANDIDATES)
        wait, step = min(candidates, key=lambda candidate: self._reluctance(candidate[0]))
        self.reasons.setdefault(wait.id, demand)
        self.needed_steps[wait.id].add(step)
        clocks, call = self._without.clocks, call_step(wait)
        since = clocks[call : self._current + 1]
        later = since[:, self._without.lanes[call]] >= call
        since[later] = np.maximum(since[later], clocks[step])
        self._clocks_changed = True

    def _candidates(self, demand: Demand) -> Iterator[tuple[Op, int]]:
        """The waits that would meet the demand, latest first."""
        without, lane = self._without, self._without.lanes[demand.earlier]
        first = bisect.bisect_left(self._ids, demand.earlier // 2)
        for index in reversed(range(first, bisect.bisect_right(self._ids, demand.later // 2))):
            wait = self._optional[index]
            if without.reaches(call_step(wait), demand.later):
                steps = self.awaited(wait, self._evidence.order)
                if steps := [step for step in steps if without.reaches(demand.earlier, step)]:
                    yield wait, min(steps, key=lambda step: without.lanes[step] != lane)

    def _reluctance(self, wait: Op) -> tuple[object, ...]:
        return (
            wait.kind in QUERIES,
            self._repeats[_what_it_waits_for(wait)],  # a wait after a loop beats the one in it
            wait.kind == "device-sync",
            wait.id not in self.reasons,
            self.adds_nothing(wait),
            -wait.id,
        )

    def _kept_for_the_unseen(self) -> Iterator[tuple[Op, Demand]]:
        """Each thread's first wait for work whose users the trace may not show in order."""
        order, by_thread = self._evidence.seen_order, grouped(self.waits, lambda op: op.thread)
        for op, waits in itertools.product(_work_with_unseen_users(self._evidence), by_thread):
            first = bisect.bisect_left(waits, True, key=functools.partial(order.before, op))
            for wait in waits[first : first + 1]:
                step, edges = main_step(op), order.edges[call_step(wait)]
                if not any(e.earlier % 2 and order.reaches(step, e.earlier) for e in edges):
                    yield wait, Demand(step, call_step(wait), "unseen")

    def _keep_waits_beside_clocks(self) -> None:
        """A wait just before a clock is good practice, even where it finds nothing to do."""
        purpose: Purpose = "clock"
        for op in self._evidence.run.ops:
            for earlier, reason in self._evidence.order.edges[call_step(op)]:
                if op.kind == "clock-read" and reason == "program":
                    self.reasons.setdefault(earlier // 2, Demand(earlier, call_step(op), purpose))


def _is_explicit(wait: Op) -> bool:
    return wait.intent == "wait" and not wait.error


def _what_it_waits_for(wait: Op) -> Hashable:
    return wait.source, wait.stream, wait.event


def _lucky_queries(ops: tuple[Op, ...]) -> list[Op]:
    """Without the waits they might have said no. A line that asks again until yes is a wait."""
    polled = set()
    previous: dict[Hashable, int] = {}
    for op in ops:
        if op.kind in QUERIES and op.intent == "wait":
            key = (op.thread, _what_it_waits_for(op))
            if previous.get(key) == op.id - 1:
                polled.add(op.id)
            previous[key] = -1 if op.ready else op.id
    return [op for op in ops if op.kind in QUERIES and op.ready and op.id not in polled]


def _work_with_unseen_users(evidence: Evidence) -> list[Op]:
    found = [
        op
        for first, _, second, _, _ in evidence.conflicts
        if first.thread != second.thread and not evidence.order.before(first, second)
        for op in (first, second)
    ]
    read_until: dict[int | None, int] = {}
    for op in evidence.run.ops:
        if op.kind == "host-access":
            read_until |= {access.allocation: op.id for access in op.accesses or ()}
    for op in evidence.run.ops:
        # Nobody downloads what they will never read, and a host function acts unwatched.
        landed = (a for a in op.accesses or () if a.memory != "device" and a.mode == "write")
        is_unread = any(read_until.get(access.allocation, -1) < op.id for access in landed)
        if is_unread or (op.unchecked and op.kind in ("other", "graph-launch")):
            found.append(op)
    return [op for op in {op.id: op for op in found}.values() if is_queued(op)]
