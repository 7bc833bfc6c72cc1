"""CUDA's ordering rules, as edges between steps. docs/ordering.md states them."""

import bisect
import collections
from collections.abc import Hashable, Iterable, Iterator

from sync_widgets.order.event_bindings import event_bindings
from sync_widgets.order.steps import Edge, Reason, call_step, is_queued, work_step
from sync_widgets.order.threads import GuaranteedCalls
from sync_widgets.trace.records import BLOCKING_STREAMS, Op, Run, Stream, Thread

_Queue = tuple[Stream, Thread | None]  # what one thread has put into one stream


class Rules:
    """Fills in the edges into each step, and its lane: a chain of steps that is always in order."""

    def __init__(self, run: Run, calls: type[GuaranteedCalls]) -> None:
        self.edges: list[list[Edge]] = [[] for _ in range(2 * len(run.ops))]
        self.lanes = [0] * len(self.edges)  # lane 0 holds the steps that never happen
        self._calls = calls()
        self._lane_numbers: dict[Hashable, int] = {}
        self._last_call: dict[Thread | None, int] = {}
        self._queued: dict[_Queue, list[int]] = collections.defaultdict(list)
        self._queues_by_stream: dict[Stream, list[_Queue]] = collections.defaultdict(list)
        self._queues_by_kind: dict[str, list[_Queue]] = collections.defaultdict(list)
        self._last_steps: dict[int, list[int]] = {}  # of each queued operation; a graph has many
        self._linked: dict[_Queue, set[int]] = collections.defaultdict(set)
        self._bindings = event_bindings(run, calls())
        self._graph_launches: dict[int, Op] = {}
        for op in run.ops:
            if op.parent is None:
                self._add_call(op)
            else:
                self._add_graph_node(op, run.ops[op.parent])

    def _add_call(self, op: Op) -> None:
        before = self._calls.begin(op)
        if op.thread in self._last_call and op.thread:
            before.append(Edge(self._last_call[op.thread], "program"))
        call = self._last_call[op.thread] = call_step(op)
        self.lanes[call] = self._lane(op.thread or call)
        self.edges[call] = before
        if op.stream and is_queued(op):
            in_stream = list(self._stream_order(op, op.stream))
            launch = [Edge(edge.earlier, "launch") for edge in before]
            self.edges[work_step(op)] = launch + in_stream
            self.edges[call] += self._copy_holds_host(op, op.stream)
            self._enqueue(op, op.stream)
        elif not op.error:
            self.edges[call] += self._host_wait(op)

    def _stream_order(self, op: Op, stream: Stream) -> Iterator[Edge]:
        # What an earlier operation of this queue follows, this one follows through it.
        linked = self._linked[stream, op.thread]
        for edge in self._work_ahead(op, stream):
            if edge.reason == "stream" or edge.earlier not in linked:
                linked.add(edge.earlier)
                yield edge
        if op.kind == "event-wait":
            yield from self._bound_record(op, "event")
        if op.graph is not None:
            earlier = self._graph_launches.get(op.graph)
            if earlier and earlier.stream != stream and self._knows(op, earlier):
                yield from (Edge(step, "same-graph") for step in self._last_steps[earlier.id])
            self._graph_launches[op.graph] = op

    def _work_ahead(self, op: Op, stream: Stream) -> Iterator[Edge]:
        yield from self._ends_of(op, self._queues_by_stream[stream], "stream")
        if stream.kind == "legacy":
            yield from self._ends_of(op, self._blocking_queues(), "legacy-waits")
        elif stream.kind in BLOCKING_STREAMS:
            yield from self._ends_of(op, self._queues_by_kind["legacy"], "waits-for-legacy")

    def _copy_holds_host(self, op: Op, stream: Stream) -> list[Edge]:
        if op.kind == "copy" and op.direction == "host-to-host":
            return [Edge(work_step(op), "blocking-copy")]
        if op.asynchronous or op.kind not in ("copy", "memset"):
            return []
        if op.direction == "device-to-host" or op.memory == "pinned":
            return [Edge(work_step(op), "blocking-copy")]
        if op.direction == "host-to-device" and op.memory == "pageable":
            return list(self._stream_sync(op, stream, "staged-upload"))
        return []

    def _host_wait(self, op: Op) -> Iterable[Edge]:
        reason: Reason = "query" if op.ready else "sync"
        if op.kind == "device-sync":
            return self._ends_of(op, self._queued, reason)
        if op.kind == "event-sync" or (op.kind == "event-query" and op.ready):
            return self._bound_record(op, reason)
        if op.stream and (op.kind == "stream-sync" or (op.kind == "stream-query" and op.ready)):
            return self._stream_sync(op, op.stream, reason)
        return ()

    def _stream_sync(self, op: Op, stream: Stream, reason: Reason) -> Iterator[Edge]:
        also = self._blocking_queues() if stream.kind == "legacy" else []
        return self._ends_of(op, self._queues_by_stream[stream] + also, reason)

    def _bound_record(self, op: Op, reason: Reason) -> Iterator[Edge]:
        if record := self._bindings.get(op.id):
            yield Edge(work_step(record), reason)

    def _add_graph_node(self, op: Op, launch: Op) -> None:
        ends = self._last_steps.get(launch.id)
        if ends is None:
            return  # the launch failed
        step = work_step(op)
        earlier = [2 * index for index in op.after or (launch.id,)]
        self.edges[step] = [Edge(before, "graph") for before in earlier]
        # A node continues the lane of a node that it follows, unless a sibling already has.
        free = next((before for before in earlier if before in ends), None)
        branch = (launch.stream, launch.thread, op.id - launch.id)
        self.lanes[step] = self._lane(branch) if free is None else self.lanes[free]
        ends[:] = [end for end in ends if end not in earlier] + [step]

    def _enqueue(self, op: Op, stream: Stream) -> None:
        queue = (stream, op.thread)
        if queue not in self._queued:
            self._queues_by_stream[stream].append(queue)
            self._queues_by_kind[stream.kind].append(queue)
        self._queued[queue].append(op.id)
        self._last_steps[op.id] = [work_step(op)]
        self.lanes[work_step(op)] = self._lane(queue)

    def _ends_of(self, op: Op, queues: Iterable[_Queue], reason: Reason) -> Iterator[Edge]:
        """The last work in each queue that is certain to have been there at the call."""
        for queue in queues:
            ids = self._queued[queue]
            if count := bisect.bisect_right(ids, self._calls.last_known(op, queue[1])):
                yield from (Edge(step, reason) for step in self._last_steps[ids[count - 1]])

    def _blocking_queues(self) -> list[_Queue]:
        return self._queues_by_kind["blocking"] + self._queues_by_kind["per-thread"]

    def _knows(self, op: Op, earlier: Op) -> bool:
        return earlier.id <= self._calls.last_known(op, earlier.thread)

    def _lane(self, key: Hashable) -> int:
        return self._lane_numbers.setdefault(key, len(self._lane_numbers) + 1)
