"""Puts a breakdown together, for a whole run or for a part of it."""

import functools
from dataclasses import dataclass, field

from sync_widgets.analysis.observed.breakdown import gpu_time, labels
from sync_widgets.analysis.observed.breakdown.critical_path import Moment, PathFinder
from sync_widgets.analysis.observed.breakdown.gpu_time import Gap, KernelTime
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
    guessed_work: int = 0  # launched by another thread while the label's was silent

    @functools.cached_property
    def duration(self) -> int:
        return length(self.ranges)


class Analyser:
    """Keeps what all the breakdowns of one run share."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self._work = list(filter(has_run, run.ops))
        self._gpus = tuple(sorted({*map(device_of, self._work)})) or (0,)
        self._gaps: dict[int | None, list[Gap]] = {}  # by GPU

    @without_full_collections()
    def time_spent(self, scope: Scope) -> TimeSpent:
        """Raises ValueError for a scope that the run does not have."""
        run, label = self.run, scope.label
        found = [] if label is None else labels.occurrences(run, label, scope.occurrence)
        if scope.gpu is not None and scope.gpu not in self._gpus:
            used = listed(f"GPU {gpu}" for gpu in self._gpus)
            raise ValueError(f"This trace has no work on GPU {scope.gpu}, only on {used}.")
        if not run.is_timed:
            return TimeSpent(run, scope)
        window = scope.range_in(self._end.time)
        if found:
            work, spans, guessed = labels.labelled(run, found, self._finder.calls)
            whole_path = self._path_through(spans)
        else:
            work, whole_path, guessed = self._work, self._whole_path, 0
        path = list(clipped(whole_path, [window]))
        if found and scope.has_range and not path:
            raise ValueError("The label does not occur in that range of time.")
        ranges = merged(segment[:2] for segment in path) if found else merged([window])
        spans_of_work = (Segment(op.start, op.end, busy_kind(op), op) for op in _on(scope, work))
        running = list(clipped(spans_of_work, ranges))
        exposed = gpu_time.exposed(running, window[1])
        busy = {kind: length(merged(each[:2] for each in exposed[kind])) for kind in BUSY}
        stalls, idle = gpu_time.stalls_in(self._gaps_on(scope), ranges)
        # What is left is the time in which the GPU ran only work from outside the label.
        idle["other-work"] += length(ranges) - sum(busy.values()) - idle.total()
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
            guessed_work=guessed,
        )

    def _path_through(self, spans: list[tuple[int, Moment]]) -> list[Segment]:
        """Occurrences that overlap share one path, to the end of the last."""
        ends = {end.time: end for start, end in spans if start < end.time}
        ranges = merged((start, end.time) for start, end in spans)
        return [part for start, end in ranges for part in self._finder.path_to(ends[end], start)]

    def _gaps_on(self, scope: Scope) -> list[Gap]:
        if scope.gpu not in self._gaps:
            gaps = gpu_time.gaps_between(_on(scope, self._work), self._end, self._finder)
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


def _on(scope: Scope, work: list[Op]) -> list[Op]:
    return work if scope.gpu is None else [op for op in work if device_of(op) == scope.gpu]
