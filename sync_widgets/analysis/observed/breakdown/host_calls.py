"""Which call each host thread was in, at any time."""

import bisect
import collections
from collections.abc import Iterator
from typing import NamedTuple

from sync_widgets.analysis.happens_before.threads import thread_id
from sync_widgets.trace.records import HANDOFFS, Op, Run

_AWAY_NS = 200_000  # a thread that makes no call for so long may be waiting for another
_NO_CALLS = ("label", "host-access", "clock-read")


class Stay(NamedTuple):
    """A time in one call. A call that holds others, as compiling does, has several."""

    start: int
    end: int
    op: Op


class HostCalls:
    def __init__(self, run: Run) -> None:
        calls = collections.defaultdict(list)
        for op in run.ops:
            if op.thread and op.parent is None and not op.early and op.kind not in _NO_CALLS:
                calls[op.thread.id].append(op)
        self._stays = {thread: list(_innermost(ops)) for thread, ops in calls.items()}
        self._starts = {t: [stay.start for stay in stays] for t, stays in self._stays.items()}
        every = (stay for stays in self._stays.values() for stay in stays)
        self._by_end = sorted(every, key=lambda stay: stay.end)
        self._ends = [stay.end for stay in self._by_end]
        self._with_handoffs = {thread_id(op) for op in run.ops if op.kind in HANDOFFS}

    def last_before(self, thread: int, time: int) -> Stay | None:
        """The last that had begun."""
        place = bisect.bisect_left(self._starts.get(thread, ()), time)
        return self._stays[thread][place - 1] if place else None

    def unseen_handoff(self, thread: int, time: int) -> Stay | None:
        """The last call to return, if it is another thread's that this one may have waited for."""
        if not (place := bisect.bisect(self._ends, time)):
            return None
        last = self._by_end[place - 1]
        other = thread_id(last.op)
        return last if other != thread and self.may_wait_unseen(thread, other, last.end) else None

    def may_wait_unseen(self, thread: int, other: int, time: int) -> bool:
        """Whether the thread was silent then, and a handoff to the other would not be in the trace.

        Imported traces hold no handoffs, and no trace has those of PyTorch's autograd thread.
        """
        if thread in self._with_handoffs and other in self._with_handoffs:
            return False
        starts = self._starts.get(thread, [])
        place = bisect.bisect_left(starts, time)
        if not place:
            return True
        since = self._stays[thread][place - 1].end
        return since <= time and (place == len(starts) or starts[place] - since >= _AWAY_NS)


def _innermost(calls: list[Op]) -> Iterator[Stay]:
    """Disjoint and in order. A call that took no time gets the nanosecond before it."""
    spans = (Stay(min(op.call_start, op.call_end - 1), op.call_end, op) for op in calls)
    outer: list[Stay] = []
    now = -1
    for span in [*sorted(spans, key=lambda span: (span.start, -span.end)), None]:
        while outer:
            _, end, op = outer[-1]
            until = min(end, span.start) if span else end
            if until > now:
                yield Stay(now, until, op)
                now = until
            if end > until:
                break
            outer.pop()
        if span:
            outer.append(span)
            now = span.start
