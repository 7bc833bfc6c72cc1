"""Puts a breakdown together, for a whole run or for a part of it."""

import functools
from dataclasses import dataclass, field, replace

from sync_widgets.analysis.observed.breakdown import gpu_time, labels
from sync_widgets.analysis.observed.breakdown.critical_path import Moment, PathFinder
from sync_widgets.analysis.observed.breakdown.gpu_time import Gap, KernelTime
from sync_widgets.analysis.observed.breakdown.label_work import Labelled, labelled
from sync_widgets.analysis.observed.breakdown.scope import Scope
from sync_widgets.analysis.observed.breakdown.segments import (
    BUSY,
    IDLE,
    Busy,
    Idle,
    Range,
    Segment,
    busy_kind,
    clipped,
    device_of,
    has_run,
    length,
    merged,
)
from sync_widgets.common.formatting import listed
from sync_widgets.common.gc_pause import without_full_collections
from sync_widgets.trace.device_spans import with_kernels_completed
from sync_widgets.trace.records import Op, Run


@dataclass(frozen=True)
class TimeSpent:
    """In ns. `busy` and `idle` add up to the length of the ranges, and so does the path."""

    run: Run
    scope: Scope
    ranges: list[Range] = field(default_factory=list)
    busy: dict[Busy, int] = field(default_factory=lambda: dict.fromkeys(BUSY, 0))
    idle: dict[Idle, int] = field(default_factory=lambda: dict.fromkeys(IDLE, 0))
    path: list[Segment] = field(default_factory=list)
    stalls: list[Segment] = field(default_factory=list)
    longest_busy: list[Segment] = field(default_factory=list)  # of each kind
    kernels: list[KernelTime] = field(default_factory=list)
    gpus: tuple[int, ...] = ()
    occurrences: int = 0
    autograd_work: int = 0  # of a label's operations
    work_left_out: int = 0  # launched by other threads while the label's was silent

    @functools.cached_property
    def duration(self) -> int:
        return length(self.ranges)


class Analyser:
    """Keeps what all the breakdowns of one run share."""

    def __init__(self, run: Run) -> None:
        self._given, self.run = run, with_kernels_completed(run)
        self._work = list(filter(has_run, self.run.ops))
        self._gpus = tuple(sorted({*map(device_of, self._work)})) or (0,)
        self._gaps: dict[int | None, list[Gap]] = {}  # by GPU

    @without_full_collections()
    def time_spent(self, scope: Scope) -> TimeSpent:
        """Raises ValueError for a scope that the run does not have."""
        spent = self._time_spent(scope)
        return spent if self.run is self._given else _with_ops_of(self._given, spent)

    def _time_spent(self, scope: Scope) -> TimeSpent:
        run, label = self.run, scope.label
        found = [] if label is None else labels.occurrences(run, label, scope.occurrence)
        if scope.gpu is not None and scope.gpu not in self._gpus:
            used = listed(f"GPU {gpu}" for gpu in self._gpus)
            raise ValueError(f"This trace has no work on GPU {scope.gpu}, only on {used}.")
        if not run.is_timed:
            return TimeSpent(run, scope)
        window = scope.range_in(self._end.time)
        if found:
            own = labelled(run, found, self._finder.calls)
            finder, spans = self._finder.for_labels(), _joined(own.spans)
            whole_path = [part for start, end in spans for part in finder.path_to(end, start)]
            gaps = list(gpu_time.gaps_between(_on(scope, own.work), spans, finder))
        else:
            own = Labelled(self._work, [], 0, 0)
            whole_path, gaps = self._whole_path, self._gaps_on(scope)
        path = list(clipped(whole_path, [window]))
        if found and scope.has_range and not path:
            raise ValueError("The label does not occur in that range of time.")
        ranges = merged(segment[:2] for segment in path) if found else merged([window])
        work = _on(scope, own.work)
        spans_of_work = (Segment(op.start, op.end, busy_kind(op), op) for op in work)
        running = list(clipped(spans_of_work, ranges))
        exposed = gpu_time.exposed(running, window[1])
        busy = {kind: length(merged(each[:2] for each in exposed[kind])) for kind in BUSY}
        stalls, idle = gpu_time.stalls_in(gaps, ranges)
        return TimeSpent(
            run,
            scope,
            ranges=ranges,
            busy=busy,
            idle={reason: idle[reason] for reason in IDLE},
            path=path,
            stalls=stalls,
            longest_busy=[max(of, key=lambda each: each.duration) for of in exposed.values() if of],
            kernels=gpu_time.kernel_times(running),
            gpus=self._gpus,
            occurrences=len(found),
            autograd_work=own.of_autograd,
            work_left_out=own.left_out,
        )

    def _gaps_on(self, scope: Scope) -> list[Gap]:
        if scope.gpu not in self._gaps:
            gaps = gpu_time.gaps_between(_on(scope, self._work), [(0, self._end)], self._finder)
            self._gaps[scope.gpu] = list(gaps)
        return self._gaps[scope.gpu]

    @functools.cached_property
    def _finder(self) -> PathFinder:
        return PathFinder(self.run)

    @functools.cached_property
    def _whole_path(self) -> list[Segment]:
        return self._finder.path_to(self._end, 0)

    @functools.cached_property
    def _end(self) -> Moment:
        end = self.run.end
        last = max(self._work, key=lambda op: op.end, default=None)
        calls = (op for op in self.run.ops if op.thread)
        last_call = max(calls, key=lambda op: op.call_end, default=None)
        if last and last.end > max(self.run.host_end - 1, last_call.call_end if last_call else 0):
            return Moment(end, last, True)
        return Moment(end, last_call, False)


def _with_ops_of(run: Run, spent: TimeSpent) -> TimeSpent:
    """The trace's own operations, in place of the copies that were made to last longer."""

    def own(segments: list[Segment]) -> list[Segment]:
        return [each._replace(op=each.op and run.ops[each.op.id]) for each in segments]

    return replace(
        spent,
        run=run,
        path=own(spent.path),
        stalls=own(spent.stalls),
        longest_busy=own(spent.longest_busy),
        kernels=[each._replace(longest=run.ops[each.longest.id]) for each in spent.kernels],
    )


def _joined(spans: list[tuple[int, Moment]]) -> list[tuple[int, Moment]]:
    """Occurrences that overlap share one path, to the end of the last."""
    ends = {end.time: end for start, end in spans if start < end.time}
    return [(start, ends[end]) for start, end in merged((start, end.time) for start, end in spans)]


def _on(scope: Scope, work: list[Op]) -> list[Op]:
    return work if scope.gpu is None else [op for op in work if device_of(op) == scope.gpu]
