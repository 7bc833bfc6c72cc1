"""Whether a thread that went on after a handoff had waited for it. A trace has only the waking."""

import bisect
import collections

from sync_widgets.analysis.happens_before.threads import thread_id
from sync_widgets.analysis.observed.breakdown.host_calls import HostCalls, Stay
from sync_widgets.analysis.observed.breakdown.releases import Release
from sync_widgets.trace.records import Op, Run

_THREAD_SWITCH_NS = 6_000_000  # Python hands the GIL over every 5 ms


class Resumes:
    def __init__(self, run: Run, calls: HostCalls) -> None:
        self._calls = calls
        self._label_edges: dict[int, list[int]] = collections.defaultdict(list)
        for op in run.ops:
            if op.kind == "label":
                self._label_edges[thread_id(op)] += (op.call_start, op.call_end)
        for edges in self._label_edges.values():
            edges.sort()

    def release_of(self, resume: Stay, signal: Op | None) -> Release | None:
        """None if the signal came before the thread needed it."""
        is_inferred = signal is None  # a lock promises no order, and so has no edge
        if not signal and (wake := self._calls.lock_wakes.get(resume.op.id)):
            signal = wake.unlock
        if not signal:
            return None
        time = earliest = min(signal.call_end, resume.end - 1)
        if signal.name == "thread end":
            # The join stamps this. The thread ended at some time since it was last seen.
            last = self._calls.last_before(thread_id(signal), signal.call_end - 1)
            earliest = self._last_seen(thread_id(signal), signal.call_end - 1)
            if last and last.op.name == "job end":  # from then on, a pool's worker only idles
                signal, time = last.op, min(last.end, time)
            is_inferred = time - earliest > _THREAD_SWITCH_NS
        was_busy = self._last_seen(thread_id(resume.op), resume.start) >= min(earliest, time)
        if was_busy or time <= resume.end - _THREAD_SWITCH_NS:
            return None
        return Release(signal, time, is_inferred)

    def _last_seen(self, thread: int, time: int) -> int:
        """When it last ended a call, or began or ended a label. -1 if never."""
        edges = self._label_edges.get(thread, [])
        place = bisect.bisect_left(edges, time)
        stay = self._calls.last_before(thread, time)
        return max(stay.end if stay else -1, edges[place - 1] if place else -1)
