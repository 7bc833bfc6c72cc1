"""Gives the capture's own time after an operator or a call to the thread's next operation."""

import collections
from collections.abc import Iterable

from sync_widgets.sources.rawlog.descriptions import Fields
from sync_widgets.sources.rawlog.log import RawCall, RawOperator


def overhead_by_call(calls: Iterable[RawCall], operators: list[RawOperator]) -> dict[int, int]:
    """By correlation id, what it took on the call's thread since the call before."""
    pending: dict[int, collections.deque[RawOperator]] = collections.defaultdict(collections.deque)
    for operator in operators:
        pending[operator["thread"]].append(operator)
    found: dict[int, int] = collections.Counter()
    for call in calls if operators else ():
        own = pending[call["thread"]]
        while own and own[0]["span"][1] <= call["start"]:
            found[call["correlation"]] += own.popleft().get("overhead", 0)
    return found


def carry_overhead(in_order: Iterable[Fields]) -> None:
    owed: dict[object, int] = {}  # by thread
    for op in in_order:
        after, thread = op.pop("overhead_after", 0), op.get("thread")
        if op["kind"] != "label" and not op.get("parent"):
            if earlier := owed.get(thread):
                op["overhead"] = min((op.get("overhead") or 0) + earlier, op["call_start"])
            owed[thread] = after
