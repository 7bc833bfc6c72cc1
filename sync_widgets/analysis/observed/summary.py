"""A run's wall time, GPU busy time, overlap and host blocked time."""

from collections.abc import Iterable
from dataclasses import dataclass

from sync_widgets.analysis.observed.blocking import blocking_calls
from sync_widgets.trace.records import Run


@dataclass(frozen=True)
class Summary:
    """In ns."""

    wall: int
    gpu_busy: int  # at least one operation on the GPU
    overlap: int  # at least two
    host_blocked: int  # at least one thread waiting for the GPU


def summarise(run: Run) -> Summary:
    work = [(op.start, op.end) for op in run.ops if op.device_start is not None]
    blocking = blocking_calls(run)
    waits = [(op.call_start, op.call_end) for op in run.ops if op.id in blocking]
    return Summary(run.end, time_covered(work, 1), time_covered(work, 2), time_covered(waits, 1))


def time_covered(spans: Iterable[tuple[int, int]], depth: int) -> int:
    """How long at least `depth` of the spans are open at once."""
    listed = list(spans)
    starts, ends = sorted(start for start, _ in listed), sorted(end for _, end in listed)
    total, previous = 0, min(starts[:1] + ends[:1], default=0)
    # Between the ends of the first n spans and of the next, n + depth must have started.
    for start, end in zip(starts[depth - 1 :], ends, strict=False):
        if start < end:
            total += end - (start if start > previous else previous)
        previous = end
    return total
