"""Finds a set of the user's waits that suffices, so that all the rest can be removed at once.

It starts with none of them, and puts one back whenever a required ordering is lost without it. Only
the stream that the ordering needs is put back, which also shows where a narrower wait would do.
"""

import bisect
import collections
import functools
import itertools
from collections.abc import Container, Hashable, Iterator

import numpy as np

from sync_widgets.analysis.findings.evidence import Evidence, grouped, stream_id
from sync_widgets.analysis.findings.waits.loop_needs import usual_needs
from sync_widgets.analysis.findings.waits.required_orderings import (
    RequiredOrdering,
    RequiredOrderings,
)
from sync_widgets.analysis.findings.waits.unseen_consumers import kept_for_unseen_consumers
from sync_widgets.analysis.happens_before.access_table import numbered
from sync_widgets.analysis.happens_before.steps import (
    Edge,
    call_step,
    is_call_step,
    op_id_of,
)
from sync_widgets.analysis.happens_before.vector_clocks import (
    HappensBefore,
    IncrementalHappensBefore,
)
from sync_widgets.trace.records import QUERIES, SYNCS, Op

_MOST_CANDIDATES = 16


def needed_waits(evidence: Evidence) -> "NeededWaits | None":
    """None where any wait may guard a read, a clock or an order that the trace lacks."""
    saw_all = evidence.run.is_complete and "host-code" in evidence.run.watched
    return evidence.shared(NeededWaits) if saw_all and not evidence.signals.first_gap else None


class NeededWaits:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        run, order = evidence.run, evidence.order
        self.waits = [op for op in run.ops if op.kind in SYNCS and _is_explicit(op)]
        self.reasons: dict[int, RequiredOrdering] = {}  # the first one for each wait that stays
        self.needed_steps: dict[int, set[int]] = collections.defaultdict(set)
        self._awaited_in: dict[HappensBefore, dict[int, list[int]]] = collections.defaultdict(dict)
        self._adds_nothing: dict[int, bool] = {}
        self.purposes: dict[int, RequiredOrdering] = {}  # the same, but "end" only if none other
        if not self.waits:
            return
        self._optional = sorted([*self.waits, *_lucky_queries(run.ops)], key=lambda op: op.id)
        self._labels = [op.id for op in run.ops if op.kind == "label"]
        self._calls = [call_step(op) for op in self._optional]
        self._awaited = [self.awaited(op, order) for op in self._optional]
        for op, ordering in kept_for_unseen_consumers(evidence, self.waits):
            self.reasons[op.id] = ordering
            self.needed_steps[op.id] = set(self.awaited(op, evidence.observed_order))
        self._without = self._order_without_the_waits()
        # Work that was over when its thread ended has to stay so. But if an exercise leaves work
        # running, its caller has to wait anyway, and no wait is there for the caller's sake.
        keeps_ends = not (evidence.order_only and evidence.left_running(order))
        required = RequiredOrderings(evidence, keeps_ends)
        for later in required.later_steps():
            for unmet in required.unmet(later, self._without):
                self._put_back(unmet)
        self._keep_waits_beside_clocks()
        final = {i: r._replace(purpose="end") for i, r in self.reasons.items() if self._is_final(i)}
        self.purposes = self.reasons | final | dict(self._other_purposes(set(final), required))
        self._widen_to_their_lines()

    def awaited(self, wait: Op, order: HappensBefore) -> list[int]:
        """The last step of each stream that the wait covers."""
        known = self._awaited_in[order]
        if wait.id not in known:
            edges = order.edges[call_step(wait)]
            known[wait.id] = [step for step, _ in edges if not is_call_step(step)]
        return known[wait.id]

    def adds_nothing(self, wait: Op) -> bool:
        """Whether the thread already knew that all it waits for had finished."""
        if wait.id not in self._adds_nothing:
            order = self._evidence.observed_order
            previous = [e.earlier for e in order.edges[call_step(wait)] if e.reason == "program"]
            steps = sorted(self.awaited(wait, order), reverse=True)  # the latest is likeliest news
            known = (previous and order.reaches(step, previous[0]) for step in steps)
            self._adds_nothing[wait.id] = all(known)
        return self._adds_nothing[wait.id]

    def _order_without_the_waits(self, dropped: Container[int] = ()) -> IncrementalHappensBefore:
        """The steps that are needed so far stay, unless their wait is among the `dropped`."""
        order, changes = self._evidence.order, {}
        for call, awaited in zip(self._calls, self._awaited, strict=True):
            # The edges from other calls come first.
            edges = changes[call] = [*order.edges[call][: len(order.edges[call]) - len(awaited)]]
            if op_id_of(call) not in dropped and (kept := self.needed_steps.get(op_id_of(call))):
                edges += [Edge(step, "sync") for step in kept if order.reaches(step, call)]
        return IncrementalHappensBefore(order, changes)

    def _put_back(self, ordering: RequiredOrdering) -> None:
        candidates = self._candidates(ordering)
        place = min(candidates, key=self._reluctance if len(candidates) > 1 else None)
        wait, step = self._optional[place], candidates[place]
        self.reasons.setdefault(wait.id, ordering)
        self.needed_steps[wait.id].add(step)
        self._without.join(step, call_step(wait))

    def _candidates(self, ordering: RequiredOrdering) -> dict[int, int]:
        """The latest waits that would meet the ordering, by place, with the step to wait for."""
        calls, found = self._calls, {}
        between = range(
            bisect.bisect(calls, ordering.earlier - 1), bisect.bisect(calls, ordering.later)
        )
        for place, step in self._without.bridges(ordering.earlier, self._awaited, between[::-1]):
            if self._without.reaches(calls[place], ordering.later):
                found[place] = step
                if len(found) == _MOST_CANDIDATES:
                    break
        return found

    @functools.cached_property
    def _repeats(self) -> list[int]:
        """By place, how often the same line waits for the same thing."""
        kinds = numbered(map(_what_it_waits_for, self._optional))
        counts: list[int] = np.bincount(kinds)[kinds].tolist()
        return counts

    def _reluctance(self, place: int) -> tuple[object, ...]:
        wait = self._optional[place]
        return (
            wait.kind in QUERIES,
            self._repeats[place],  # a wait after a loop beats the one in it
            -bisect.bisect(self._labels, wait.id),  # a later one lets the host's own work overlap
            wait.kind == "device-sync",
            wait.id not in self.reasons,
            -bisect.bisect(self._evidence.work, wait.id, key=lambda op: op.id),  # and the GPU's
            self.adds_nothing(wait),
            -wait.id,
        )

    def _is_final(self, wait: int) -> bool:
        """Whether it was kept for a thread's end, or for a last download that is not read here."""
        reason, evidence = self.reasons[wait], self._evidence
        if reason.purpose != "unseen":
            return reason.purpose == "end"
        is_download = evidence.run.ops[op_id_of(reason.earlier)].direction == "device-to-host"
        return is_download and evidence.work[-1].id < wait

    def _other_purposes(
        self, final: set[int], required: RequiredOrderings
    ) -> Iterator[tuple[int, RequiredOrdering]]:
        """A wait that was kept for the end may also be what a later read or clock relies on."""
        if not final:
            return
        required.drop_ends()
        laters = [step for step in required.later_steps() if op_id_of(step) > min(final)]
        if not laters:
            return
        order, without = self._evidence.order, self._order_without_the_waits(dropped=final)
        waits = [wait for wait in self.waits if wait.id in final]
        for later in laters:
            for unmet in required.unmet(later, without):
                bridges = (
                    (wait, step)
                    for wait in waits
                    for step in self.needed_steps[wait.id]
                    if order.reaches(unmet.earlier, step) and order.reaches(call_step(wait), later)
                )
                for wait, step in itertools.islice(bridges, 1):
                    without.join(step, call_step(wait))
                    yield wait.id, unmet

    def _widen_to_their_lines(self) -> None:
        ops, order = self._evidence.run.ops, self._evidence.order

        def stream_of(step: int) -> int | None:
            return stream_id(ops[op_id_of(step)])

        kept = [wait for wait in self.waits if self.needed_steps.get(wait.id)]
        for waits in grouped(kept, lambda wait: (wait.source, wait.thread)):
            calls = [frozenset(map(stream_of, self.needed_steps[wait.id])) for wait in waits]
            wider = usual_needs(calls)
            for wait, streams in zip(waits, calls, strict=True):
                if more := wider.get(streams, streams) - streams:
                    steps = self.awaited(wait, order)
                    self.needed_steps[wait.id].update(s for s in steps if stream_of(s) in more)

    def _keep_waits_beside_clocks(self) -> None:
        """A wait just before a clock is good practice, even where it finds nothing to do."""
        for call in (call_step(op) for op in self._evidence.run.ops if op.kind == "clock-read"):
            for earlier, reason in self._evidence.order.edges[call]:
                if reason == "program":
                    self.reasons.setdefault(
                        op_id_of(earlier), RequiredOrdering(earlier, call, "clock")
                    )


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
