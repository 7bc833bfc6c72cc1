"""The what-if edits that the timeline offers for a selected operation."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from sync_widgets.analysis.findings.wording import line, named, stream_name
from sync_widgets.analysis.happens_before.steps import is_queued
from sync_widgets.analysis.what_if import edits
from sync_widgets.api.trace import review_of, run_of
from sync_widgets.api.what_if import Target, WhatIf
from sync_widgets.common.formatting import printable
from sync_widgets.trace.records import Op, Stream
from sync_widgets.view.columns import View

_MOST_AWAITED = 6


class Offer(NamedTuple):
    row: str
    label: str
    apply: Callable[[Target], None]


class Offers:
    def __init__(self, what_if: WhatIf, selected: Op) -> None:
        self._what_if, self._selected = what_if, selected
        # An edit may have moved or removed it since the picture that was clicked.
        self._is_imported = run_of(what_if._trace).is_imported
        self._op = None if self._is_imported else next(iter(what_if._ops_of(selected)), None)
        self._offers = list(self._for(self._op)) if self._op else []

    def view(self) -> View:
        op = self._op
        on_line = self._what_if._ops_of(op.source) if op and op.source and self._offers else []
        count = len({edits.python_call(other) for other in on_line if op and other.kind == op.kind})
        return {
            "offers": [(offer.row, printable(offer.label)) for offer in self._offers],
            "line": f"all {count:,} on {line(op)}" if op and count > 1 else None,
            "note": "" if self._is_imported else printable(self._change()),
        }

    def _change(self) -> str:
        """The offers are for the call as it is now, which the clicked picture may not show."""
        op, shown = self._op, self._selected
        if op is None:
            return "An edit has removed this call. Undo it to get the call back."
        if op.kind != shown.kind:
            return f"After your edits, this waits only for {stream_name(op.stream)}."
        if op.stream and shown.stream and op.stream.id != shown.stream.id:
            return f"After your edits, this is in {stream_name(op.stream)}."
        return ""

    def apply(self, index: int, whole_line: bool) -> None:
        source = self._selected.source
        self._offers[index].apply(source if whole_line and source else self._selected)

    def _for(self, op: Op) -> Iterator[Offer]:
        what_if = self._what_if
        if edits.is_removable(op):
            yield Offer("", "Remove the wait", what_if.remove_wait)
        for stream in self._used_before(op) if edits.is_narrowable(op) else ():
            yield Offer("Wait only for", stream.name, partial(what_if.narrow_sync, stream=stream))
        if edits.is_movable(op):
            yield from self._moves(op)
        for work in self._worth_waiting_for() if edits.can_wait(op) else ():
            label = f"{named(work, op)} in {work.stream}"
            yield Offer("Wait for an event after", label, partial(self._wait_for, work))
        if (own := op.stream) and own.kind == "blocking":
            yield Offer("Make non-blocking", own.name, lambda _: what_if.make_non_blocking(own))

    def _moves(self, op: Op) -> Iterator[Offer]:
        what_if = self._what_if
        others = (call.op for call in what_if._program.calls)
        in_use = {o.stream for o in others if edits.python_call(o) != edits.python_call(op)}
        measured = {stream.id for stream in what_if._trace.streams}
        # A stream that an edit made, and that a later one emptied, is no longer in the program.
        streams = [
            s for s in what_if._streams() if s in in_use or s.id in measured or s.kind == "legacy"
        ]
        # A wait or an event is of no use in a stream that has had no work.
        is_marker = op.kind in ("stream-sync", "stream-query", "event-record")
        known, context = what_if._program.header.streams, op.stream and op.stream.context
        for stream in self._used_before(op) if is_marker else streams:
            if stream != op.stream and (stream not in known or stream.context == context):
                yield Offer("Move to", stream.name, partial(what_if.move, stream=stream))
        if not is_marker and op.stream in streams:
            yield Offer("Move to", "a new stream", what_if.move)

    def _used_before(self, op: Op) -> list[Stream]:
        """The streams that hold anything by the time of this call."""
        ops = (call.op for call in self._what_if._program.calls)
        earlier = itertools.takewhile(lambda other: other.id != op.id, ops)
        used = {other.stream for other in earlier if is_queued(other)}
        return [
            stream for stream in self._what_if._streams() if stream in used and op.covers(stream)
        ]

    def _wait_for(self, work: Op, target: Target) -> None:
        after = work if target is self._selected else work.source or work
        self._what_if.add_event_wait(target, after)

    def _worth_waiting_for(self) -> list[Op]:
        """The work that it races with, and each stream's latest work that is unordered with it."""
        version = self._what_if._latest
        evidence = review_of(version.trace).evidence
        op = evidence.run.ops[version.ids.index(self._what_if._id_of(self._selected))]
        rivals = [conflict.first for conflict in evidence.conflicts.of(op)]
        latest = {work.stream: work for work in evidence.work if work.id < op.id}
        candidates = dict.fromkeys([*reversed(rivals), *latest.values()])
        unordered = [w for w in candidates if edits.is_work(w) and not evidence.order.before(w, op)]
        unordered = [w for w in unordered if edits.python_call(w) != edits.python_call(op)]
        # An edit goes into the program's order of calls, which a prediction's threads may not keep.
        place = {call.op.id: index for index, call in enumerate(version.program.calls)}
        earlier = [w for w in unordered if place[version.ids[w.id]] < place[version.ids[op.id]]]
        return earlier[:_MOST_AWAITED]
