"""Binds each event wait to the cuEventRecord that it is certain to follow.

A wait binds to the record that is current at its call. Where threads share an event, that can be
another record in another run.
"""

import bisect
import collections
from collections.abc import Iterator
from typing import NamedTuple

from sync_widgets.analysis.happens_before.steps import is_queued
from sync_widgets.analysis.happens_before.threads import GuaranteedCalls, thread_id
from sync_widgets.trace.records import Op, Run

_WAITS = ("event-wait", "event-sync", "event-query")


class _Use(NamedTuple):
    op: Op
    known: dict[int, int]  # each thread's last call that is certain to precede it
    stream_changes: int = 0  # among its thread's records of the event, up to this one

    def knows(self, other: "_Use") -> bool:
        return other.op.id <= self.known[thread_id(other.op)]


def event_bindings(run: Run, calls: GuaranteedCalls) -> dict[int, Op]:
    """By the wait's id. A wait that is certain of no record is absent."""
    with_events = [(op, op.event.id) for op in run.ops if op.event]
    users: dict[int, set[int]] = collections.defaultdict(set)
    for op, event in with_events:
        users[event].add(thread_id(op))
    shared = {event: threads for event, threads in users.items() if len(threads) > 1}
    bindings = _between_threads(run, calls, shared) if shared else {}
    latest: dict[int, Op] = {}
    for op, event in with_events:
        if op.kind in _WAITS and event in latest:
            bindings[op.id] = latest[event]
        elif op.kind == "event-record" and is_queued(op) and event not in shared:
            latest[event] = op
    return bindings


def _between_threads(run: Run, calls: GuaranteedCalls, users: dict[int, set[int]]) -> dict[int, Op]:
    records: dict[int, dict[int, list[_Use]]] = collections.defaultdict(dict)
    waits = []
    for op in run.ops:
        if op.parent is None:
            calls.begin(op, thread_id(op))
        if not op.event or op.event.id not in users:
            continue
        use = _Use(op, {thread: calls.last_known(op, thread) for thread in users[op.event.id]})
        if op.kind in _WAITS:
            waits.append((use, records[op.event.id]))
        elif op.kind == "event-record" and is_queued(op):
            own = records[op.event.id].setdefault(thread_id(op), [])
            changes = own[-1].stream_changes + (own[-1].op.stream != op.stream) if own else 0
            own.append(_Use(op, use.known, changes))
    return {
        wait.op.id: record.op
        for wait, by_thread in waits
        if (record := _certain_record(wait, list(by_thread.values())))
    }


def _certain_record(wait: _Use, by_thread: list[list[_Use]]) -> _Use | None:
    known = [own[count - 1] for own in by_thread if (count := _count_known(wait, own))]
    if not known:
        return None
    record = max(known, key=lambda use: use.op.id)
    for first, last in _rivals(record, wait, by_thread):
        # A later record in the same stream covers this one, so binding to it loses nothing.
        if first.op.stream != record.op.stream or first.stream_changes != last.stream_changes:
            return None
    return record


def _rivals(record: _Use, wait: _Use, by_thread: list[list[_Use]]) -> Iterator[tuple[_Use, _Use]]:
    """The first and last of each thread's records that may come between the two."""
    for own in by_thread:
        start = _count_known(record, own)
        stop = bisect.bisect_left(own, True, key=lambda use: use.knows(wait))
        if start < stop:
            yield own[start], own[stop - 1]


def _count_known(use: _Use, own: list[_Use]) -> int:
    return bisect.bisect_right(own, use.known[thread_id(own[0].op)], key=lambda other: other.op.id)
