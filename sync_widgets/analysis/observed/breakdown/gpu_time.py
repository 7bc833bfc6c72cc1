"""What the GPU ran at each time, and for the gaps between, why it had nothing to run."""

import collections
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from sync_widgets.analysis.observed.breakdown.critical_path import Moment, PathFinder
from sync_widgets.analysis.observed.breakdown.segments import (
    BUSY,
    IDLE,
    Busy,
    Kind,
    Range,
    Segment,
    clipped,
    merged,
)
from sync_widgets.trace.records import Op

# What it means for an idle GPU that its next work's critical path is in a segment of this kind.
_REASONS: dict[Kind, Kind] = {
    **{kind: kind for kind in IDLE},
    **dict.fromkeys(BUSY, "other-work"),  # on another GPU, or from outside the label
    **dict.fromkeys(("host-code", "host-call", "compile"), "host-late"),
}


class Gap(NamedTuple):
    """A time with none of the chosen work, and the critical path of the work that ended it."""

    path: list[Segment]
    next_work: Op | None


class KernelTime(NamedTuple):
    """All the launches of the kernels that have one name."""

    name: str
    launches: int
    duration: int
    longest: Op


def gaps_between(
    work: Iterable[Op], spans: Iterable[tuple[int, Moment]], finder: PathFinder
) -> Iterator[Gap]:
    """Within the spans, which are disjoint and in order."""
    to_come = collections.deque(sorted(work, key=lambda op: op.start))
    busy_until = 0
    for start, end in spans:
        busy_until = max(busy_until, start)
        while to_come and to_come[0].start < end.time:
            op = to_come.popleft()
            if op.start > busy_until:
                yield Gap(finder.path_to(Moment(op.start, op, True), busy_until), op)
            busy_until = max(busy_until, op.end)
        if end.time > busy_until:
            yield Gap(finder.path_to(end, busy_until), None)


def exposed(running: Sequence[Segment], end: int) -> dict[Busy, list[Segment]]:
    """By kind, its work while none of the kinds before it runs."""
    by_kind: dict[Busy, list[Segment]] = {kind: [] for kind in BUSY}
    hidden: list[Range] = []
    for kind in BUSY:
        if own := [each for each in running if each.kind == kind]:
            edges = [0, *itertools.chain.from_iterable(merged(hidden)), end]
            free = merged(zip(edges[::2], edges[1::2], strict=True))
            by_kind[kind] = list(clipped(own, free))
            hidden += (each[:2] for each in own)
    return by_kind


def stalls_in(
    gaps: Iterable[Gap], ranges: Sequence[Range]
) -> tuple[list[Segment], collections.Counter[Kind]]:
    """Each with its main reason, the longest first; and the exact time for each reason."""
    stalls = []
    in_all: collections.Counter[Kind] = collections.Counter()
    for path, next_work in gaps:
        for parts in _unbroken(clipped(path, ranges)):
            by_reason: dict[Kind, int] = {}
            for start, end, kind, _, _ in parts:
                reason = _REASONS[kind]
                by_reason[reason] = by_reason.get(reason, 0) + end - start
                in_all[reason] += end - start
            stalls.append(_stall(parts, max(by_reason, key=by_reason.__getitem__), next_work))
    return sorted(stalls, key=lambda stall: stall.start - stall.end), in_all


def _unbroken(segments: Iterable[Segment]) -> list[list[Segment]]:
    stretches: list[list[Segment]] = []
    for segment in segments:
        if stretches and stretches[-1][-1].end == segment.start:
            stretches[-1].append(segment)
        else:
            stretches.append([segment])
    return stretches


def _stall(parts: list[Segment], reason: Kind, next_work: Op | None) -> Segment:
    main = max((p for p in parts if _REASONS[p.kind] == reason), key=lambda p: p.end - p.start)
    op = next_work if main.kind in ("host-code", "host-call") else main.op
    is_inferred = reason == "other-work" and main.inferred
    return Segment(parts[0].start, parts[-1].end, reason, op, is_inferred)


def kernel_times(running: Iterable[Segment]) -> list[KernelTime]:
    """The most time first."""
    by_name: dict[str, dict[int, tuple[int, Op]]] = collections.defaultdict(dict)
    for start, end, kind, op, _ in running:
        if op and kind != "copy":
            launches = by_name[op.name]
            launches[op.id] = (launches.get(op.id, (0,))[0] + end - start, op)
    kernels = []
    for name, launches in by_name.items():
        _, longest = max(launches.values(), key=lambda launch: launch[0])
        total = sum(time for time, _ in launches.values())
        kernels.append(KernelTime(name, len(launches), total, longest))
    return sorted(kernels, key=lambda kernel: -kernel.duration)
