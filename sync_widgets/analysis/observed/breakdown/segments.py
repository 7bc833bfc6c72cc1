"""Segments of time. The critical path tiles a run with them, and so does the GPU's activity."""

import bisect
import collections
import operator
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple, get_args

from sync_widgets.trace.records import Op

Busy = Literal["compute", "communication", "copy"]
Idle = Literal["host-late", "host-waiting", "other-work", "launch-latency", "unexplained"]
Kind = Literal[Busy, Idle, "host-code", "host-call", "compile"]
Range = tuple[int, int]

BUSY: tuple[Busy, ...] = get_args(Busy)  # each hides those after it
IDLE: tuple[Idle, ...] = get_args(Idle)
ON_THE_PATH: tuple[Kind, ...] = tuple(kind for kind in get_args(Kind) if kind != "host-late")
_END = operator.itemgetter(1)
# At the start of a name, or of its outermost namespace, which may be mangled.
_COLLECTIVE = re.compile(r"(void |_ZN?\d+)?(nccl|rccl|msccl|nvshmem)", re.IGNORECASE)
_COPYING = ("__amd_rocclr_copy", "__amd_rocclr_fill")  # ROCm copies and sets memory with kernels


class Segment(NamedTuple):
    """In ns. It is `inferred` if only the times, and no call, link it to what follows it."""

    start: int
    end: int
    kind: Kind
    op: Op | None
    inferred: bool = False

    @property
    def duration(self) -> int:
        return self.end - self.start


def has_run(op: Op) -> bool:
    """Whether it took time on the GPU."""
    return op.device_start is not None and op.end > op.device_start


def busy_kind(work: Op) -> Busy:
    if work.kind != "kernel" or work.name.startswith(_COPYING):
        return "copy"
    is_collective = _COLLECTIVE.match(work.name) or _COLLECTIVE.match(work.symbol or "")
    return "communication" if is_collective else "compute"


def device_of(work: Op) -> int:
    return work.stream.device if work.stream else 0


def merged(ranges: Iterable[Range]) -> list[Range]:
    """Their union, in order."""
    union: list[Range] = []
    for start, end in sorted(ranges):
        if union and start <= union[-1][1]:
            if end > union[-1][1]:
                union[-1] = (union[-1][0], end)
        elif start < end:
            union.append((start, end))
    return union


def length(ranges: Iterable[Range]) -> int:
    return sum(end - start for start, end in ranges)


def clipped(segments: Iterable[Segment], ranges: Sequence[Range]) -> Iterator[Segment]:
    """The parts that lie in the ranges, which are merged."""
    low, high = ranges[0] if ranges else (0, 0)
    for segment in segments:
        start, end = segment[0], segment[1]
        if low <= start and end <= high:  # as most are, in the range of the one before
            yield segment
            continue
        place = bisect.bisect(ranges, start, key=_END)
        while place < len(ranges) and ranges[place][0] < end:
            low, high = ranges[place]
            yield Segment(max(start, low), min(end, high), *segment[2:])
            place += 1


def totals(segments: Iterable[Segment]) -> collections.Counter[Kind]:
    by_kind: collections.Counter[Kind] = collections.Counter()
    for start, end, kind, _, _ in segments:
        by_kind[kind] += end - start
    return by_kind
