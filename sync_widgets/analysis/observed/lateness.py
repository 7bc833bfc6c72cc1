"""When work counts as starting late, and a wait as returning late."""

from sync_widgets.trace.records import Op

LONGEST_LATENCY_NS = 100_000  # work that is free to start does so sooner
LONGEST_CALL_NS = 1_000_000  # a call with nothing to wait for takes far less


def queued_at(work: Op, is_blocking: bool) -> int:
    """A download that holds the host has nothing to stage, so it is queued as its call begins."""
    is_held = is_blocking and work.direction == "device-to-host"
    if is_held and work.start - work.call_start > LONGEST_CALL_NS:
        return work.call_start
    return min(work.call_end, work.start)


def is_untimed(op: Op) -> bool:
    """A host function or a wait for a value, which holds its stream up for an unknown time."""
    return op.kind == "other" and bool(op.unchecked or op.flag)
