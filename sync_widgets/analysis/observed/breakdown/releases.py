"""What let a piece of work start, or a waiting call return.

The happens-before edges say so wherever they account for the time. Where they leave a delay
unexplained, the work that ended just then is taken for its cause, and is marked as inferred.
"""

import bisect
from collections.abc import Iterator
from typing import NamedTuple

from sync_widgets.analysis.happens_before.rules import OrderingRules
from sync_widgets.analysis.happens_before.steps import call_step, is_call_step, op_id_of, work_step
from sync_widgets.analysis.happens_before.threads import QueuedCalls, thread_id
from sync_widgets.analysis.observed.blocking import blocking_calls
from sync_widgets.analysis.observed.breakdown.segments import has_run
from sync_widgets.analysis.observed.causes import causes
from sync_widgets.analysis.observed.lateness import LONGEST_CALL_NS, is_untimed, queued_at
from sync_widgets.trace.records import SYNCS, Op, Run

_SOON_NS = 20_000  # a launch or a wake-up takes less
_BACK_TO_BACK_NS = 2_000


class Release(NamedTuple):
    """The end of `op`'s work on the GPU, or if it has none, of its call."""

    op: Op
    time: int
    inferred: bool = False


class Releases:
    def __init__(self, run: Run) -> None:
        self._ops = run.ops
        self._lacks_waits = not run.is_complete
        self._causes = causes(run, OrderingRules(run, QueuedCalls))
        self._origins: dict[int, Op] = {}  # by the step of a record or a wait that was held up
        for step, cause in self._causes.items():
            if cause.held_up and not is_call_step(step) and not has_run(self._op_at(step)):
                self._origins[step] = self._origin(cause.earlier)
        self._host_functions = dict(_behind_host_functions(run)) if run.is_imported else {}
        self._has_untimed = any(map(is_untimed, run.ops))
        held = (step for step, cause in self._causes.items() if cause.reason == "blocking-copy")
        self.blocking = blocking_calls(run) | {*map(op_id_of, held)}
        self._by_end = sorted(filter(has_run, run.ops), key=lambda op: op.end)
        self._ends = [op.end for op in self._by_end]

    def of_work(self, work: Op) -> Release | None:
        """None if it waited only for its launch."""
        start = work.start
        launched = self.queued_at(work) if work.thread else 0
        known = self._known(work_step(work), start)
        if known and known.time < launched:
            # It was free to go before its call returned, but the call may have stayed for that.
            stayed = work.id in self.blocking or start - known.time < _BACK_TO_BACK_NS
            if not stayed or known.time <= work.call_start:
                known = None
        ready = known.time if known else launched
        lacks_edges = self._lacks_waits and work.parent is not None
        if start - ready > _SOON_NS or lacks_edges:
            return self._ended_at(ready, start) or self._made_room(ready, start) or known
        return known

    def queued_at(self, work: Op) -> int:
        return queued_at(work, work.id in self.blocking)

    def is_unexplained(self, call: Op, ns: int) -> bool:
        """Whether a sync that stays this long after its work must be waiting for something else."""
        follows_work = call.kind in SYNCS and not call.error and call_step(call) in self._causes
        return ns > LONGEST_CALL_NS and follows_work and not self._has_untimed

    def untimed_before(self, work: Op) -> tuple[Op, bool] | None:
        """The host function, or the wait for a value, just ahead of it; and if that is inferred."""
        cause = self._causes.get(work_step(work))
        if cause and is_untimed(ahead := self._op_at(cause.earlier)):
            return ahead, False
        return (self._host_functions[work.id], True) if work.id in self._host_functions else None

    def of_wait(self, call: Op, end: int) -> Release | None:
        """For a blocking call, up to `end`. None if the GPU had nothing for it to wait for."""
        if call.kind == "copy" and has_run(call) and call.start < end:
            return Release(call, min(call.end, end))
        if (known := self._known(call_step(call), end)) and known.time <= call.call_start:
            known = None
        ready = known.time if known else call.call_start
        if end - ready <= _SOON_NS:
            return known
        if not known and (self._lacks_waits or call.kind in ("free", "stall")):
            return self._ended_at(ready, end, within=end - ready)
        return (self._ended_at(ready, end) if self._lacks_waits else None) or known

    def of_poll(self, query: Op, asked_before: int, end: int) -> Release | None:
        """The work that ended between an earlier query and this one."""
        if query.ready is None:
            return self._ended_at(asked_before, end, within=end - asked_before)
        known = self._known(call_step(query), end)
        return known if known and known.time > asked_before else None

    def signal_of(self, resume: Op) -> Op | None:
        """The last of those that it follows."""
        cause = self._causes.get(call_step(resume))
        return self._op_at(cause.earlier) if cause else None

    def _known(self, step: int, moment: int) -> Release | None:
        if not (cause := self._causes.get(step)):
            return None
        origin = self._origin(cause.earlier)
        # Threads can reach a stream in another order than the one in which their calls began.
        if origin.start >= moment:
            return None
        return Release(origin, min(origin.end, moment) if has_run(origin) else origin.call_start)

    def _ended_at(self, ready: int, moment: int, within: int = _SOON_NS) -> Release | None:
        place = bisect.bisect(self._ends, moment)
        if place and self._ends[place - 1] > max(ready, moment - within):
            return Release(self._by_end[place - 1], self._ends[place - 1], inferred=True)
        return None

    def _made_room(self, ready: int, start: int) -> Release | None:
        """A kernel that fills the GPU lets the next one in as its last blocks run."""
        place = bisect.bisect(self._ends, start)
        for other in self._by_end[place : place + 2]:  # one may be the work itself
            if 4 * (other.end - start) < start - max(ready, other.start):
                return Release(other, start, inferred=True)
        return None

    def _origin(self, step: int) -> Op:
        return self._origins.get(step) or self._op_at(step)

    def _op_at(self, step: int) -> Op:
        return self._ops[op_id_of(step)]


def _behind_host_functions(run: Run) -> Iterator[tuple[int, Op]]:
    """A file names no stream for one. So its thread's next work in any may be behind it."""
    latest: dict[int, tuple[Op, set[int]]] = {}  # by thread, with the streams used since
    for op in run.ops:
        if is_untimed(op) and not op.stream:
            latest[thread_id(op)] = (op, set())
        elif op.kind in SYNCS:
            latest.pop(thread_id(op), None)
        elif latest and op.stream and has_run(op) and thread_id(op) in latest:
            function, used = latest[thread_id(op)]
            if op.stream.id not in used:
                used.add(op.stream.id)
                yield op.id, function
