"""Happens-before between host threads: which of another thread's calls precede this one."""

import collections
import heapq

from sync_widgets.analysis.happens_before.steps import Edge, call_step
from sync_widgets.trace.records import Op

NO_THREAD = -1


def thread_id(op: Op) -> int:
    """A key that is much quicker to hash and compare than the thread itself."""
    return op.thread.id if op.thread else NO_THREAD


class GuaranteedCalls:
    """Only a hand-off, such as a start or a join, tells one thread about another."""

    def __init__(self) -> None:
        self._known: dict[int, dict[int, int]] = collections.defaultdict(dict)
        self._signals: dict[int, tuple[Op, dict[int, int]]] = {}

    def begin(self, op: Op, thread: int) -> list[Edge]:
        known = self._known[thread]
        known[thread] = op.id
        if op.kind == "thread-signal":
            self._signals[op.id] = (op, known.copy())
        if op.kind != "thread-resume":
            return []
        signals = [self._signals[index] for index in op.after or () if index in self._signals]
        for _, theirs in signals:
            known |= {other: max(last, known.get(other, -1)) for other, last in theirs.items()}
        return [Edge(call_step(signal), "handoff") for signal, _ in signals]

    def last_known(self, op: Op, other: int) -> int:
        return self._known[thread_id(op)].get(other, -1)


class QueuedCalls(GuaranteedCalls):
    """Work reaches the streams in the order of this run, but no thread waits for its turn."""

    def last_known(self, op: Op, other: int) -> int:
        return op.id


class ObservedCalls(QueuedCalls):
    """Takes the threads' calls to come in the order of this run, as if a lock made them."""

    def __init__(self) -> None:
        super().__init__()
        self._running: list[tuple[int, int, int]] = []
        self._returned: dict[int, Edge] = {}

    def begin(self, op: Op, thread: int) -> list[Edge]:
        while self._running and self._running[0][0] <= op.call_start:
            _, step, other = heapq.heappop(self._running)
            if other not in self._returned or step > self._returned[other].earlier:
                self._returned[other] = Edge(step, "seen")
        heapq.heappush(self._running, (op.call_end, call_step(op), thread))
        seen = [edge for other, edge in self._returned.items() if other != thread]
        return super().begin(op, thread) + seen
