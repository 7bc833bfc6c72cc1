"""Stands in for the source line of a call that no PyTorch operator holds, and for its intent."""

from collections.abc import Hashable

from sync_widgets.sources.files.spans import Span
from sync_widgets.sources.rawlog.descriptions import Fields
from sync_widgets.trace.records import DEVICE_WORK, QUERIES, SYNCS, Source

_BEFORE_A_WAIT = ("copy", "event-record", "free", "other")


def attribute(calls: list[tuple[Span, Fields]]) -> None:
    """Findings then name a call by its function, and group the calls of each."""
    sources: dict[str, Source] = {}
    waits_next: dict[Hashable, bool] = {}  # by thread: it queues only copies until its next wait
    has_waits = any(fields["kind"] in SYNCS for _, fields in calls)
    for place, (span, fields) in reversed(list(enumerate(calls))):
        kind, thread = fields["kind"], (span.process, span.thread)
        if kind not in _BEFORE_A_WAIT:
            waits_next[thread] = kind in SYNCS or kind in QUERIES
        may_stall = kind == "free" and not fields["asynchronous"]
        is_named = kind in DEVICE_WORK or kind == "graph-launch" or may_stall or fields.get("error")
        if "source" in fields or not is_named:
            continue
        fields["source"] = sources.setdefault(fields["api"], Source(fields["api"], 0, ""))
        fields["invocation"] = len(calls) + place  # the operators have the lower numbers
        if kind == "copy" and has_waits:
            # Libraries make a blocking copy from the Async call and a wait.
            is_async = fields["asynchronous"] and not waits_next.get(thread, True)
            fields["intent"] = "async-copy" if is_async else "copy"
