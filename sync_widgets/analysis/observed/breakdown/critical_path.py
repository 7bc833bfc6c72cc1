"""The critical path to any moment: going back in time, always to what was waited for last."""

import copy
from collections.abc import Iterator
from typing import NamedTuple

from sync_widgets.analysis.happens_before.threads import NO_THREAD, thread_id
from sync_widgets.analysis.observed.breakdown.host_calls import HostCalls, Stay
from sync_widgets.analysis.observed.breakdown.releases import Release, Releases
from sync_widgets.analysis.observed.breakdown.resumes import Resumes
from sync_widgets.analysis.observed.breakdown.segments import Kind, Segment, busy_kind, has_run
from sync_widgets.analysis.observed.lateness import LONGEST_CALL_NS, LONGEST_LATENCY_NS
from sync_widgets.trace.records import QUERIES, Op, Run

_WAITS_FOR_THE_DRIVER = ("alloc", "free", "other")


class Moment(NamedTuple):
    """A time in `op`'s work on the GPU, or else on the host thread that made its call."""

    time: int
    op: Op | None
    on_gpu: bool
    inferred: bool = False


_Step = tuple[tuple[Segment, ...], Moment]  # the latest segment comes first


class PathFinder:
    def __init__(self, run: Run) -> None:
        self.calls = HostCalls(run)
        self._releases = Releases(run)
        self._resumes = Resumes(run, self.calls)
        self._unseen_handoff = self.calls.unseen_handoff

    def for_labels(self) -> "PathFinder":
        """A label's path stays off the threads that are only guessed to serve it."""
        finder = copy.copy(self)
        finder._unseen_handoff = self.calls.backward_handoff
        return finder

    def path_to(self, moment: Moment, since: int) -> list[Segment]:
        """In order of time. The segments tile the time from `since` to the moment."""
        return list(self._backwards(moment, since))[::-1]

    def _backwards(self, moment: Moment, since: int) -> Iterator[Segment]:
        # Each step either goes back in time, or goes to work that had already started.
        while moment.time > since:
            if moment.on_gpu and moment.op:
                segments, earlier = self._before_work(moment, moment.op)
            else:
                segments, earlier = self._before_host(moment)
            is_unmarked = moment.inferred and earlier.time == moment.time
            moment = earlier._replace(inferred=True) if is_unmarked else earlier
            for segment in segments:
                if segment.start < since < segment.end:
                    yield segment._replace(start=since)
                elif since <= segment.start < segment.end:
                    yield segment

    def _before_work(self, moment: Moment, work: Op) -> _Step:
        start = work.start
        running = Segment(start, moment.time, busy_kind(work), work, moment.inferred)
        if release := self._releases.of_work(work):
            gap = Segment(release.time, start, "other-work", release.op, release.inferred)
            earlier = _moment_of(release)
        else:
            gap = Segment(self._releases.queued_at(work), start, "launch-latency", work)
            earlier = Moment(gap.start, work, False, work.thread is None)
        if start - gap.start > LONGEST_LATENCY_NS:
            if untimed := self._releases.untimed_before(work):
                gap = Segment(gap.start, start, "other-work", *untimed)
            else:
                gap = Segment(gap.start, start, "unexplained", work)
        return (running, gap), earlier

    def _before_host(self, moment: Moment) -> _Step:
        now, later = moment.time, moment.op
        thread = thread_id(later) if later else NO_THREAD
        stay = self.calls.last_before(thread, now)
        if stay and stay.end >= now:
            return self._before_call(moment, stay)
        other = self._unseen_handoff(thread, now)
        if not (stay := other or stay):
            return (Segment(0, now, "host-code", later, moment.inferred),), Moment(0, None, False)
        code = Segment(stay.end, now, "host-code", later, moment.inferred)
        return (code,), Moment(stay.end, stay.op, False, inferred=other is not None)

    def _before_call(self, moment: Moment, stay: Stay) -> _Step:
        now, call = moment.time, stay.op
        release = self._release_of(stay, now)
        earlier = _moment_of(release) if release else Moment(stay.start, call, False)
        kind: Kind = "host-waiting" if release else self._kind_of(call)
        if self._releases.is_unexplained(call, now - earlier.time):
            kind = "unexplained"
        return (Segment(earlier.time, now, kind, call, moment.inferred),), earlier

    def _release_of(self, stay: Stay, now: int) -> Release | None:
        call = stay.op
        if call.id in self._releases.blocking:
            return self._releases.of_wait(call, now)
        if call.kind == "thread-resume":
            return self._resumes.release_of(stay, self._releases.signal_of(call))
        if call.kind not in QUERIES:
            return None
        previous = self.calls.last_before(thread_id(call), stay.start)
        if previous and previous.op.kind in QUERIES and not previous.op.ready:
            return self._releases.of_poll(call, previous.start, now)
        return self._releases.of_poll(call, stay.start, now) if call.ready else None

    def _kind_of(self, call: Op) -> Kind:
        if call.kind == "compile":
            return "compile"
        is_held = (
            call.kind in _WAITS_FOR_THE_DRIVER or call.call_end - call.call_start > LONGEST_CALL_NS
        )
        return "host-waiting" if is_held or call.id in self._releases.blocking else "host-call"


def _moment_of(release: Release) -> Moment:
    return Moment(release.time, release.op, has_run(release.op), release.inferred)
