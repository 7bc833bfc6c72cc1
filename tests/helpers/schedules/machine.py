"""Tries every legal schedule of a small program.

Threads step through their calls, which put work in queues and may block. The GPU runs any piece
of work that nothing in the queues holds back.
"""

from typing import NamedTuple

GPU_WORK = ("kernel", "copy", "memset")
_STREAM_ACTIONS = (*GPU_WORK, "graph-launch", "event-record", "event-wait", "alloc", "other")

# What a call waits for before it returns, by direction, host memory and Async form.
_COPIES = {
    ("host-to-device", "pageable", False): "stream",
    ("host-to-device", "pinned", False): "itself",
    ("device-to-host", "pageable", False): "itself",
    ("device-to-host", "pinned", False): "itself",
    ("host-to-host", "pageable", False): "itself",
    ("host-to-host", "pageable", True): "itself",
    ("host-to-host", "pinned", False): "itself",
    ("host-to-host", "pinned", True): "itself",
    (None, "pinned", False): "itself",  # a memset
}


class Moment(NamedTuple):
    """An operation's turn on the GPU, or the return of its call."""

    op: int
    side: str


def work(op):
    return Moment(op.id, "work")


def call(op):
    return Moment(op.id, "call")


def is_stream_action(op):
    return op.kind in _STREAM_ACTIONS and op.stream is not None and not op.error


def effect(op):
    return work(op) if is_stream_action(op) else call(op)


def always_before(ops, *, only_streams=None, calls_as_listed=False):
    """For each moment, the moments that have passed by then in every schedule.

    `only_streams` rewrites waits, by id, to wait for those streams instead: none removes the wait.
    """
    return _Machine(ops, only_streams or {}, calls_as_listed).explore()


class _State(NamedTuple):
    passed: frozenset = frozenset()
    queued: tuple = ()  # (op id, the record that it waits for), oldest first, until finished
    records: frozenset = frozenset()  # (event id, its latest record)
    inside: frozenset = frozenset()  # (op id, the work that its call is blocked on)


class _Machine:
    def __init__(self, ops, only_streams, calls_as_listed):
        self.ops, self.only_streams = ops, only_streams
        self.nodes = {op.id: [node for node in ops if node.parent == op.id] for op in ops}
        self.threads = {}
        for op in ops:
            if op.parent is None:
                self.threads.setdefault(None if calls_as_listed else op.thread, []).append(op)

    def explore(self):
        before, seen, todo = {}, set(), [_State()]
        while todo:
            state = todo.pop()
            for moment, following in (*self._host_moves(state), *self._gpu_moves(state)):
                if moment:
                    before[moment] = before.get(moment, state.passed) & state.passed
                if following not in seen:
                    seen.add(following)
                    todo.append(following)
        return before

    def _host_moves(self, state):
        inside = dict(state.inside)
        unfinished = {index for index, _ in state.queued}
        for calls in self.threads.values():
            op = next((op for op in calls if call(op) not in state.passed), None)
            if op is None:
                continue
            if op.id not in inside:
                yield None, self._enter(op, state)
            elif unfinished.isdisjoint(inside[op.id]) and self._is_signalled(op, state):
                left = state.inside - {(op.id, inside[op.id])}
                yield call(op), state._replace(passed=state.passed | {call(op)}, inside=left)

    def _is_signalled(self, op, state):
        signals = op.after if op.kind == "thread-resume" else ()
        return all(call(self.ops[signal]) in state.passed for signal in signals)

    def _enter(self, op, state):
        queued, records = state.queued, dict(state.records)
        record = records.get(op.event.id) if op.event else None
        awaited = frozenset(self._awaited(op, [self.ops[index] for index, _ in queued], record))
        if is_stream_action(op):
            queued += ((op.id, record if op.kind == "event-wait" else None),)
            if op.kind == "event-record":
                records[op.event.id] = op.id
        inside = state.inside | {(op.id, awaited)}
        return _State(state.passed, queued, frozenset(records.items()), inside)

    def _awaited(self, op, queued, record):
        # A query that said yes allows the same schedules as a wait.
        kind = op.kind.replace("query", "sync") if op.ready else op.kind
        copy_waits_for = _COPIES.get((op.direction, op.memory, op.asynchronous))
        if op.error:
            return []
        if op.id in self.only_streams:
            return [i for stream in self.only_streams[op.id] for i in _synced(stream, queued)]
        if kind == "device-sync":
            return [other.id for other in queued]
        if kind == "stream-sync" or copy_waits_for == "stream":
            return _synced(op.stream, queued)
        if kind == "event-sync":
            return [record]
        return [op.id] if copy_waits_for == "itself" else []

    def _gpu_moves(self, state):
        for place, (index, record) in enumerate(state.queued):
            op, ahead = self.ops[index], [self.ops[i] for i, _ in state.queued[:place]]
            if any(other.id == record or _holds_back(other, op) for other in ahead):
                continue
            # A graph launch stays in its queue until its last node has run.
            parts = [part for part in (op, *self.nodes[index]) if work(part) not in state.passed]
            rest = state.queued[:place] + state.queued[place + 1 :]
            for part in parts:
                needs = () if part is op else (index, *part.after)
                if all(work(self.ops[need]) in state.passed for need in needs):
                    passed, queued = state.passed | {work(part)}, state.queued
                    queued = queued if parts[1:] else rest
                    yield work(part), state._replace(passed=passed, queued=queued)


def _is_blocking(stream):
    return stream.kind in ("blocking", "per-thread")


def _covers(stream, other):
    return stream.id == other.id or (stream.kind == "legacy" and _is_blocking(other))


def _synced(stream, queued):
    return [op.id for op in queued if _covers(stream, op.stream)]


def _holds_back(earlier, later):
    same_graph = earlier.kind == later.kind == "graph-launch" and earlier.graph == later.graph
    first, second = earlier.stream, later.stream
    return same_graph or _covers(first, second) or _covers(second, first)
