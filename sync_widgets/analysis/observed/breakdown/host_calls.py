"""Which call each host thread was in, at any time."""

import bisect
import collections
import operator
from collections.abc import Iterator
from typing import NamedTuple

from sync_widgets.analysis.happens_before.threads import thread_id
from sync_widgets.analysis.observed.breakdown.autograd import backward_callers
from sync_widgets.analysis.observed.breakdown.wakes import lock_wakes
from sync_widgets.trace.records import HANDOFFS, Op, Run
from sync_widgets.trace.thread_names import process_of

_AWAY_NS = 200_000  # a thread that makes no call for so long may be waiting for another
_NO_CALLS = ("label", "host-access", "clock-read")
_END = operator.attrgetter("end")


class Stay(NamedTuple):
    """A time in one call. A call that holds others, as compiling does, has several."""

    start: int
    end: int
    op: Op


class HostCalls:
    def __init__(self, run: Run) -> None:
        calls = [
            op
            for op in run.ops
            if op.thread and op.parent is None and not op.early and op.kind not in _NO_CALLS
        ]
        self.lock_wakes = lock_wakes(calls)
        self.backward_callers = backward_callers(run)
        spans = collections.defaultdict(list)
        for op in calls:
            wake = self.lock_wakes.get(op.id)
            start, end = (wake.time, wake.time) if wake else (op.call_start, op.call_end)
            # A call that took no time gets the nanosecond before it.
            spans[thread_id(op)].append(Stay(min(start, end - 1), end, op))
        self._stays = {thread: list(_innermost(own)) for thread, own in spans.items()}
        self._starts = {t: [stay.start for stay in stays] for t, stays in self._stays.items()}
        self._process = {thread.id: process_of(thread) for thread in run.threads}
        self._by_end: dict[int, list[Stay]] = collections.defaultdict(list)  # by process
        for thread, stays in self._stays.items():
            self._by_end[self._process.get(thread, 0)] += stays
        for stays in self._by_end.values():
            stays.sort(key=_END)
        self._with_handoffs = {thread_id(op) for op in run.ops if op.kind in HANDOFFS}
        self._partners: dict[int, set[int]] = collections.defaultdict(set)  # in a backward pass
        for work, caller in self.backward_callers.items():
            if caller is not None:
                self._partners[caller].add(thread_id(run.ops[work]))
                self._partners[thread_id(run.ops[work])].add(caller)

    def last_before(self, thread: int, time: int) -> Stay | None:
        """The last that had begun."""
        place = bisect.bisect_left(self._starts.get(thread, ()), time)
        return self._stays[thread][place - 1] if place else None

    def unseen_handoff(self, thread: int, time: int) -> Stay | None:
        """The last call to return, if it is another thread's that this one may have waited for."""
        by_end = self._by_end[self._process.get(thread, 0)]
        place = bisect.bisect(by_end, time, key=_END)
        return self._if_awaited(thread, by_end[place - 1] if place else None)

    def backward_handoff(self, thread: int, time: int) -> Stay | None:
        """The same, but only between an autograd thread and the caller of `backward()`."""
        if thread not in self._partners:
            return None
        stays = (self.last_before(each, time) for each in (thread, *self._partners[thread]))
        returned = (stay for stay in stays if stay and stay.end <= time)
        return self._if_awaited(thread, max(returned, key=_END, default=None))

    def _if_awaited(self, thread: int, last: Stay | None) -> Stay | None:
        if not last or (other := thread_id(last.op)) == thread:
            return None
        return last if self.may_wait_unseen(thread, other, last.end) else None

    def may_wait_unseen(self, thread: int, other: int, time: int) -> bool:
        """Whether the thread was silent then, and a handoff to the other would not be in the trace.

        Imported traces hold no handoffs, and no trace has those of PyTorch's autograd thread.
        """
        if thread in self._with_handoffs and other in self._with_handoffs:
            return False
        if self._process.get(thread, 0) != self._process.get(other, 0):
            return False
        starts = self._starts.get(thread, [])
        place = bisect.bisect_left(starts, time)
        if not place:
            return True
        since = self._stays[thread][place - 1].end
        return since <= time and (place == len(starts) or starts[place] - since >= _AWAY_NS)


def _innermost(spans: list[Stay]) -> Iterator[Stay]:
    """Disjoint and in order."""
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
