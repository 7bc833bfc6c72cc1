"""Keeps the waits for results whose consumer the trace may not show, such as another thread."""

import itertools
from collections.abc import Iterator

import numpy as np

from sync_widgets.analysis.findings.evidence import Evidence, grouped
from sync_widgets.analysis.findings.waits.required_orderings import RequiredOrdering
from sync_widgets.analysis.happens_before.steps import (
    call_step,
    is_call_step,
    is_queued,
    step_of,
    work_step,
)
from sync_widgets.analysis.happens_before.threads import thread_id
from sync_widgets.analysis.happens_before.vector_clocks import HappensBefore, Integers
from sync_widgets.trace.records import Op


def kept_for_unseen_consumers(
    evidence: Evidence, waits: list[Op]
) -> Iterator[tuple[Op, RequiredOrdering]]:
    """Each thread's first wait for such work, unless the thread knew before that it was over."""
    ops = evidence.run.ops
    ids = dict.fromkeys(
        [*_shared_between_threads(evidence), *_last_under_locks(evidence), *_used_unwatched(ops)]
    )
    steps = np.array([step_of(index, False) for index in ids if is_queued(ops[index])], np.intp)
    for own in grouped(waits, thread_id) if len(steps) else ():
        order = evidence.observed_order
        places = order.first_following(steps, [call_step(wait) for wait in own])
        awaited, places = steps[places < len(own)], places[places < len(own)]
        is_news = _known_before(own, order)[places, order.component_array[awaited]] < awaited
        kept, firsts = np.unique(places[is_news], return_index=True)
        for place, step in zip(kept.tolist(), awaited[is_news][firsts].tolist(), strict=True):
            yield own[place], RequiredOrdering(step, call_step(own[place]), "unseen")


def _known_before(waits: list[Op], order: HappensBefore) -> Integers:
    """For each wait, the clock that it would have if it waited for nothing."""
    calls = ([e[0] for e in order.edges[call_step(wait)] if is_call_step(e[0])] for wait in waits)
    known = np.full((len(waits), order.clocks.shape[1]), -1, np.int32)
    never = work_step(waits[0])  # a wait queues no work, so this step's clock is empty
    for steps in itertools.zip_longest(*calls, fillvalue=never):
        np.maximum(known, order.clocks.take(steps, axis=0), out=known)
    return known


def _shared_between_threads(evidence: Evidence) -> Iterator[int]:
    conflicts = evidence.conflicts
    threads = evidence.thread_ids[conflicts.uses.op_id]
    for pairs in conflicts.batches() if len(evidence.last_calls) > 1 else ():
        pairs = pairs.only(threads[pairs.first] != threads[pairs.second])
        yield from conflicts.op_ids(pairs.only(~conflicts.are_ordered(pairs, evidence.order)))


def _last_under_locks(evidence: Evidence) -> Iterator[int]:
    """In another run, another thread may take the lock after any critical section."""
    releases = evidence.critical_sections.releases
    sections = ((op, end.id) for op in evidence.work for end in releases.get(op.id, {}).values())
    return iter({(end, op.stream): op.id for op, end in sections}.values() if releases else ())


def _used_unwatched(ops: tuple[Op, ...]) -> Iterator[int]:
    """Nobody downloads what they will never read, and a host function acts unwatched."""
    reads = (op for op in ops if op.kind == "host-access")
    read_until = {access.allocation: op.id for op in reads for access in op.accesses or ()}
    for op in ops:
        if op.unchecked and op.kind in ("other", "graph-launch"):
            yield op.id
        for access in op.accesses or ():
            has_landed = access.memory != "device" and access.mode == "write"
            if has_landed and read_until.get(access.allocation, -1) < op.id:
                yield op.id
