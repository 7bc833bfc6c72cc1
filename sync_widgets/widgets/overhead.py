"""Where the capture's own work held the host, in runs where that changes the picture."""

from collections.abc import Iterator
from typing import NamedTuple

from sync_widgets.order.summary import time_covered
from sync_widgets.trace.records import Op, Run, Thread
from sync_widgets.widgets.bars import Bar

_LEAST_SHARE = 0.05


class Overhead(NamedTuple):
    total: int  # how long it held at least one thread
    strips: dict[Thread, list[Bar]]


def is_measured(run: Run) -> bool:
    """A prediction's operations may still carry the overhead of the run that it came from."""
    return run.provenance.origin in ("live", "recorded")


def notable_overhead(run: Run) -> Overhead | None:
    if not is_measured(run) or not any(op.overhead for op in run.ops):
        return None
    by_thread: dict[Thread, list[Op]] = {}
    for op in run.ops:
        if op.thread and op.parent is None:
            by_thread.setdefault(op.thread, []).append(op)
    strips = {thread: list(_strips(ops)) for thread, ops in by_thread.items()}
    total = time_covered((bar[:2] for bars in strips.values() for bar in bars), 1)
    return Overhead(total, strips) if total and total >= _LEAST_SHARE * run.end else None


def _strips(ops: list[Op]) -> Iterator[Bar]:
    """Only its length is known, so each ends at its call and takes no more room than is free."""
    free_from = 0
    for op in sorted(ops, key=lambda op: op.call_start):
        start = max(op.call_start - (op.overhead or 0), free_from)
        if start < op.call_start:
            yield Bar(start, op.call_start, "overhead", ("capture overhead",), op.id)
            free_from = op.call_start
        if op.call_end > op.call_start and op.kind != "label":
            free_from = max(free_from, op.call_end)
