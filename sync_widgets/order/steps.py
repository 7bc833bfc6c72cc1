"""Each operation is two steps: its turn in a stream, and the return of its call.

Steps are numbered so that a step follows only steps with lower numbers.
"""

from typing import Literal, NamedTuple

from sync_widgets.trace.records import DEVICE_WORK, Op

Reason = Literal[
    "program",  # a thread makes its calls one after another
    "launch",  # work starts only once it has been queued
    "stream",
    "legacy-waits",  # the legacy stream follows the blocking streams
    "waits-for-legacy",
    "event",
    "sync",
    "query",
    "blocking-copy",
    "staged-upload",  # a plain upload from pageable memory first waits for its stream
    "graph",
    "same-graph",
    "handoff",  # one thread starts, joins or signals another
    "seen",  # one thread's call had returned when another's began, in this run
]

_QUEUED = DEVICE_WORK | {"graph-launch", "event-record", "event-wait", "alloc", "free", "other"}


class Edge(NamedTuple):
    earlier: int
    reason: Reason


def work_step(op: Op) -> int:
    return 2 * op.id


def call_step(op: Op) -> int:
    return 2 * op.id + 1


def is_queued(op: Op) -> bool:
    return op.kind in _QUEUED and op.stream is not None and not op.error


def main_step(op: Op) -> int:
    """The step in which the operation has its effect."""
    return 2 * op.id + (not is_queued(op))
