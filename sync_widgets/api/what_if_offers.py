"""The what-if edits that the timeline offers for a selected operation."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from sync_widgets.analysis.findings.wording import line, named
from sync_widgets.analysis.what_if import edits
from sync_widgets.api.trace import review_of, run_of
from sync_widgets.api.what_if import Target, WhatIf
from sync_widgets.common.formatting import printable
from sync_widgets.trace.records import Op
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
        is_removed = not (op or self._is_imported)
        return {
            "offers": [(offer.row, printable(offer.label)) for offer in self._offers],
            "line": f"all {count:,} on {line(op)}" if op and count > 1 else None,
            "note": "An edit has removed this call. Undo it to get the call back." * is_removed,
        }

    def apply(self, index: int, whole_line: bool) -> None:
        source = self._selected.source
        self._offers[index].apply(source if whole_line and source else self._selected)

    def _for(self, op: Op) -> Iterator[Offer]:
        what_if = self._what_if
        streams = what_if._streams()
        if edits.is_removable(op):
            yield Offer("", "Remove the wait", what_if.remove_wait)
        for stream in streams if edits.is_narrowable(op) else ():
            if stream in what_if._program.header.streams:
                yield Offer(
                    "Wait only for", stream.name, partial(what_if.narrow_sync, stream=stream)
                )
        if edits.is_movable(op):
            for stream in streams:
                if stream != op.stream:
                    yield Offer("Move to", stream.name, partial(what_if.move, stream=stream))
            yield Offer("Move to", "a new stream", what_if.move)
        for work in self._worth_waiting_for() if edits.can_wait(op) else ():
            label = f"{named(work, op)} in {work.stream}"
            yield Offer("Wait for an event after", label, partial(self._wait_for, work))
        if (own := op.stream) and own.kind == "blocking":
            yield Offer("Make non-blocking", own.name, lambda _: what_if.make_non_blocking(own))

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
