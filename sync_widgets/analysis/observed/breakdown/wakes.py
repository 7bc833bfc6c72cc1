"""When a thread that takes a lock really got it, which is not when the trace says."""

import collections
from collections.abc import Iterable
from typing import NamedTuple

from sync_widgets.analysis.happens_before.threads import thread_id
from sync_widgets.trace.records import LOCK_PREFIX, Op


class Wake(NamedTuple):
    unlock: Op  # the release, by another thread, that came before
    time: int


def lock_wakes(calls: Iterable[Op]) -> dict[int, Wake]:
    """By the taking of a lock. The calls are in order.

    A `with lock:` is stamped as its wait begins, and a release a little after it happened. So only
    the releases show in which order the threads held the lock.
    """
    taken: dict[tuple[int, str], list[Op]] = collections.defaultdict(list)
    waiting: dict[int, list[Op]] = collections.defaultdict(list)  # by thread, since its last call
    went_on: dict[int, int] = {}  # by a taking, when its thread next made a call
    busy_until: dict[int, int] = {}  # by thread
    released: dict[str, tuple[Op, int]] = {}  # with the end of the call before it
    wakes = {}
    for op in calls:
        thread, is_lock = thread_id(op), op.name.startswith(LOCK_PREFIX)
        if op.kind == "thread-resume" and (is_lock or op.name == "condition"):
            taken[thread, op.name].append(op)
            waiting[thread].append(op)
            if op.name in released:  # for one that is never given back
                wakes[op.id] = Wake(released[op.name][0], op.call_end)
            continue
        for taking in waiting.pop(thread, ()):
            went_on[taking.id] = op.call_start
        if op.kind != "thread-signal" or not is_lock:
            busy_until[thread] = op.call_end
            continue
        if taken[thread, op.name]:
            taking = taken[thread, op.name].pop()
            unlock, held_until = released.get(op.name, (op, 0))
            if thread_id(unlock) != thread and held_until <= went_on[taking.id]:
                time = min(unlock.call_end + 1, went_on[taking.id] - 1)
                wakes[taking.id] = Wake(unlock, max(time, taking.call_end))
        released[op.name] = (op, busy_until.get(thread, 0))
    return wakes
