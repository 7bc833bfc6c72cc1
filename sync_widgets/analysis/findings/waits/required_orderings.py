"""The happens-before edges that a program may rely on, which removing a wait must keep."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from sync_widgets.analysis.findings.evidence import Evidence
from sync_widgets.analysis.happens_before.access_table import numbered
from sync_widgets.analysis.happens_before.steps import (
    STEPS_PER_OP,
    call_step,
    is_call_step,
    is_queued,
    main_step,
    work_step,
)
from sync_widgets.analysis.happens_before.threads import NO_THREAD
from sync_widgets.analysis.happens_before.vector_clocks import (
    Flags,
    IncrementalHappensBefore,
    Integers,
)
from sync_widgets.trace.records import QUERIES, Op

Purpose = Literal["data", "unordered", "unchecked", "clock", "query", "end", "unseen"]


class RequiredOrdering(NamedTuple):
    earlier: int  # steps
    later: int
    purpose: Purpose
    array: str | None = None


class RequiredOrderings:
    """Only those that hold with every wait in place.

    A component is in order, so of one step's orderings with a component, the latest stands for all.
    """

    def __init__(self, evidence: Evidence, keeps_ends: bool) -> None:
        self._evidence = evidence
        self._order = evidence.order
        self._earlier = np.full_like(evidence.order.clocks, -1)  # by later step and component
        self._why = np.zeros(self._earlier.shape, np.int32)  # places in the list below
        self._reasons: list[tuple[Purpose, str | None]] = []
        self._add_data()
        self._add_unchecked_work()
        ends = list(evidence.last_calls.values())
        self._before_ends = ends, self._earlier[ends], self._why[ends]
        self._add_clocks_and_ends(keeps_ends)

    def drop_ends(self) -> None:
        """Leaves only what the captured code itself relies on."""
        ends, self._earlier[ends], self._why[ends] = self._before_ends
        self._add_clocks_and_ends(keeps_ends=False)

    def later_steps(self) -> list[int]:
        steps: list[int] = np.flatnonzero((self._earlier >= 0).any(axis=1)).tolist()
        return steps

    def unmet(self, later: int, order: IncrementalHappensBefore) -> Iterator[RequiredOrdering]:
        """Latest first. Meeting one may meet the next, which is then left out."""
        order.advance_to(later)
        wanted = self._earlier[later]
        for earlier in sorted(wanted[wanted > order.clocks[later]].tolist(), reverse=True):
            if not order.reaches(earlier, later):
                reason = self._reasons[self._why.item(later, order.components[earlier])]
                yield RequiredOrdering(earlier, later, *reason)

    def _add_data(self) -> None:
        conflicts, uses = self._evidence.conflicts, self._evidence.conflicts.uses
        names = [None, *(name or None for name in uses.field("name"))]
        self._reasons += [("data", name) for name in dict.fromkeys(names)]
        unordered = len(self._reasons)  # the offset to the same name's other reason
        self._reasons += [("unordered", name) for name in dict.fromkeys(names)]
        name_of = numbered(names)[1:]
        for pairs in conflicts.batches():
            known = self._order.last_known(uses.component[pairs.first], uses.step[pairs.second])
            if not (holds := known >= 0).all():
                pairs, known = pairs.only(holds), known[holds]
            # If a pair is unordered, an earlier use in the component may still rely on a wait.
            earlier = np.minimum(uses.step[pairs.first], known)
            places = conflicts.heaviest(pairs, earlier)
            first, second = pairs.only(places)
            cells = uses.step[second] * self._earlier.shape[1] + uses.component[first]
            self._earlier.put(cells, earlier[places])
            why = np.where(name_of[second], name_of[second], name_of[first])
            self._why.put(cells, why + unordered * (earlier[places] < uses.step[first]))

    def _add_unchecked_work(self) -> None:
        """What cannot be checked is taken to use everything."""
        ops = self._evidence.run.ops
        unchecked = [op for op in ops if op.unchecked]
        if queued := [work_step(op) for op in unchecked if is_queued(op)]:
            self._add(queued, self._work_before(queued), "unchecked")
            self._add_latest(queued, [main_step(op) for op in ops if op.accesses or op.unchecked])
        if on_host := [call_step(op) for op in unchecked if not is_queued(op)]:
            self._add_latest([work_step(op) for op in ops if _changes_host_memory(op)], on_host)

    def _add_latest(self, earlier: list[int], later: list[int]) -> None:
        self._add(later, self._order.latest_among(earlier)[self._order.clocks[later]], "unchecked")

    def _add_clocks_and_ends(self, keeps_ends: bool) -> None:
        evidence, ops = self._evidence, self._evidence.run.ops
        ends = {thread: step for thread, step in evidence.last_calls.items() if thread != NO_THREAD}
        by_events = [
            step
            for start, stop, reading in evidence.timers
            if reading.kind == "event-time"
            for step in (work_step(start), work_step(stop), call_step(reading))
        ]
        points: list[tuple[list[int], Purpose]] = [
            (list(ends.values()) if keeps_ends else [], "end"),
            ([call_step(op) for op in ops if op.kind == "clock-read"], "clock"),
            ([call_step(op) for op in ops if op.kind in QUERIES and _is_users(op)], "query"),
            (by_events, "clock"),
        ]
        threads = evidence.thread_ids.repeat(STEPS_PER_OP)
        is_awaited = self._awaited_by_own_thread(ends)
        for steps, purpose in points:
            work = self._work_before(steps)
            # Another thread that waits for its own work is not this one's concern.
            work[is_awaited[work] & (threads[work] != threads[steps][:, None])] = -1
            self._add(steps, work, purpose)

    def _awaited_by_own_thread(self, ends: dict[int, int]) -> Flags:
        """By step."""
        order, threads = self._order, self._evidence.thread_ids.repeat(STEPS_PER_OP)
        found = np.zeros(len(threads), bool)
        for thread, end in ends.items():
            steps = np.flatnonzero(threads == thread)
            found[steps] = order.clocks[end][order.component_array[steps]] >= steps
        return found

    def _work_before(self, steps: Sequence[int]) -> Integers:
        known = self._order.clocks[steps]
        known[is_call_step(known)] = -1
        return known

    def _add(self, later: Sequence[int], earlier: Integers, purpose: Purpose) -> None:
        """`earlier` has a row for each later step. Of two equal orderings, the first stays."""
        steps = np.array(later, np.intp)
        before = self._earlier[steps]
        self._why[steps] = np.where(earlier > before, len(self._reasons), self._why[steps])
        self._earlier[steps] = np.maximum(earlier, before)
        self._reasons.append((purpose, None))


def _is_users(query: Op) -> bool:
    return query.intent == "wait" and bool(query.ready)


def _changes_host_memory(op: Op) -> bool:
    accesses = op.accesses or ()
    return is_queued(op) and any(a.memory != "device" and a.mode != "read" for a in accesses)
