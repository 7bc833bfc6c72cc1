"""Which calls of other threads are certain to have been made when a thread makes its own."""

import collections
import heapq

from sync_widgets.order.steps import Edge, call_step
from sync_widgets.trace.records import Op, Thread


class GuaranteedCalls:
    """Only a hand-off, such as a start or a join, tells one thread about another."""

    def __init__(self) -> None:
        self._known: dict[Thread | None, dict[Thread | None, int]] = collections.defaultdict(dict)
        self._signals: dict[int, tuple[Op, dict[Thread | None, int]]] = {}

    def begin(self, op: Op) -> list[Edge]:
        known = self._known[op.thread]
        known[op.thread] = op.id
        if op.kind == "thread-signal":
            self._signals[op.id] = (op, known.copy())
        if op.kind != "thread-resume":
            return []
        signals = [self._signals[index] for index in op.after or () if index in self._signals]
        for _, theirs in signals:
            known |= {thread: max(last, known.get(thread, -1)) for thread, last in theirs.items()}
        return [Edge(call_step(signal), "handoff") for signal, _ in signals]

    def last_known(self, op: Op, other: Thread | None) -> int:
        return self._known[op.thread].get(other, -1)


class QueuedCalls(GuaranteedCalls):
    """Work reaches the streams in the order of this run, but no thread waits for its turn."""

    def last_known(self, op: Op, other: Thread | None) -> int:
        return op.id


class SeenCalls(QueuedCalls):
    """Takes the threads' calls to come in the order of this run, as if a lock made them."""

    def __init__(self) -> None:
        super().__init__()
        self._running: list[tuple[int, int, Op]] = []
        self._returned: dict[Thread | None, Op] = {}

    def begin(self, op: Op) -> list[Edge]:
        while self._running and self._running[0][0] <= op.call_start:
            done = heapq.heappop(self._running)[2]
            if done.id >= self._returned.get(done.thread, done).id:
                self._returned[done.thread] = done
        heapq.heappush(self._running, (op.call_end, op.id, op))
        others = (done for thread, done in self._returned.items() if thread != op.thread)
        return super().begin(op) + [Edge(call_step(done), "seen") for done in others]
