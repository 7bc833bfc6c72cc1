"""Joins a profiler's API calls, GPU activities and sync records by correlation id."""

import bisect
import collections
import itertools
import math
from collections.abc import Iterator

from sync_widgets.sources.files.descriptions import api_name, describe_call
from sync_widgets.sources.files.lanes import Lanes
from sync_widgets.sources.files.spans import Span
from sync_widgets.sources.rawlog.descriptions import Fields, numbered
from sync_widgets.trace.records import DEVICE_WORK, Event, Op

# A call that orders nothing is kept if it fails, or takes this long, or this share of the run.
_LONG_NS = 100_000
_LONG_SHARE = 0.01
_IN_A_STREAM = ("stream-sync", "stream-query", "event-wait")
_EVENT_USERS = ("event-wait", "event-sync", "event-query")
_MAY_QUEUE_WORK = {*DEVICE_WORK, "graph-launch", "other"}

_Id = tuple[int, int | None]  # a process, and one of its correlation or event ids


class Conversion:
    """An importer may add to the fields in `calls`, before it asks for the operations."""

    def __init__(self, spans: list[Span], lanes: Lanes) -> None:
        self.lanes = lanes
        self.calls: list[tuple[Span, Fields]] = []
        self.calls_without_work = 0
        self.reused_ids: list[int | None] = []  # correlation ids that two separate calls have
        self._spans: dict[str, list[Span]] = collections.defaultdict(list)
        self._work: dict[_Id, list[Span]] = collections.defaultdict(list)
        self._by_correlation: dict[_Id, Fields] = {}
        self._outermost: dict[_Id, Span] = {}
        self._nodes: dict[int, list[Span]] = {}  # by the id() of a graph launch's fields
        self._recording: set[tuple[int, str]] = set()  # the threads that are capturing a graph
        for span in spans:
            is_work = span.category in DEVICE_WORK
            (self._work[_id(span)] if is_work else self._spans[span.category]).append(span)
        self._long_ns = min(_LONG_NS, _LONG_SHARE * max((s.end for s in spans), default=0))
        for span in self._spans["call"]:
            self._add_call(span)
        self._link_waits()
        self._place_graph_launches()

    def operations(self) -> tuple[Op, ...]:
        labels = (
            self._host_side(span) | {"kind": "label", "name": span.name}
            for span in self._spans["label"]
        )
        # The sort is stable: at one time, a label opens first, and a recorded call comes last.
        issued = [*labels, *self._without_a_call(), *(fields for _, fields in self.calls)]
        issued.sort(key=lambda fields: fields["call_start"])
        in_order = []
        for call in issued:
            in_order.append(call)
            for node in self._nodes.get(id(call), ()):
                in_order.append(call | self._device_side(node) | {"parent": call, "after": []})
        return tuple(numbered(in_order))

    def _add_call(self, span: Span) -> None:
        described = describe_call(span.name)
        if span.correlation is not None and self._repeats_its_outer_call(span, described):
            return
        work = []
        if span.correlation is not None and (not described or described["kind"] in _MAY_QUEUE_WORK):
            work = self._work.pop(_id(span), [])
        matters = span.end - span.start >= self._long_ns or "error" in span.details
        if not (described or work or matters):
            return
        api = api_name(span.name)
        fields = self._host_side(span) | (described or {"kind": "other", "name": api, "api": api})
        fields |= span.details
        if fields["kind"] in ("device-sync", "free"):
            fields["contexts"] = self.lanes.contexts_of_process(span)
        elif api.endswith("StreamEndCapture"):
            self._recording.discard((span.process, span.thread))
        elif "StreamBeginCapture" in api:
            self._recording.add((span.process, span.thread))
        self.calls += ((span, part) for part in self._with_work(span, fields, work))
        if span.correlation is not None:
            self._by_correlation[_id(span)] = self.calls[-1][1]

    def _repeats_its_outer_call(self, span: Span, described: Fields | None) -> bool:
        """A driver call inside a runtime call shares its correlation id."""
        outer = self._outermost.setdefault(_id(span), span)
        kept = self._by_correlation.get(_id(span))
        if not kept:
            return False
        if span.thread == outer.thread and span.start <= outer.end:
            return kept["kind"] != "other" or not described or described["kind"] in DEVICE_WORK
        if described:
            self.reused_ids.append(span.correlation)
        return False

    def _with_work(self, span: Span, call: Fields, work: list[Span]) -> list[Fields]:
        """A call with several effects becomes an operation for each, and the last has its time."""
        if work and call["kind"] not in DEVICE_WORK and (work[1:] or call["kind"] != "other"):
            launch = call | {"kind": "graph-launch"}
            self._nodes[id(launch)] = work
            return [launch]
        parts = [call | self._device_side(each) for each in work]
        for part in parts:
            if part["kind"] != "kernel":  # a call that is not known promises no wait
                part.setdefault("asynchronous", True)
            if part["kind"] == "copy":  # ROCm's records can mistake pinned memory for the GPU's
                part |= span.details
        if _ends_with_a_sync(call):
            sync = self._host_side(span) | {"kind": "stream-sync", "name": "stream sync"}
            sync |= {"api": call["api"], "stream": parts[-1]["stream"] if parts else None}
            parts.append(sync)
        elif not work and call["kind"] in DEVICE_WORK:
            # It went into a graph, failed, had no bytes, or ran after the profile's end.
            is_explained = call["error"] or (span.process, span.thread) in self._recording
            self.calls_without_work += not is_explained
            return [call | {"kind": "other", "name": call["api"]}]
        for part in parts[:-1]:
            part |= {"call_end": span.start, "asynchronous": True}
        return parts or [call]

    def _link_waits(self) -> None:
        """Only these records name a call's stream and event."""
        events: dict[_Id, Event] = {}
        first_recorded: dict[Event, int] = {}
        for span, record in self._with_calls("record"):
            if record["kind"] == "event-record" and span.event is not None:
                fresh = Event(len(events), f"event {len(events) + 1}")
                event = events.setdefault((span.process, span.event), fresh)
                record |= {"event": event, "stream": self.lanes.stream(span)}
                first_recorded.setdefault(event, record["call_start"])
        for span, wait in self._with_calls("sync"):
            if wait["kind"] in _IN_A_STREAM:
                wait["stream"] = self.lanes.stream(span) or wait.get("stream")
            if wait["kind"] == "device-sync":
                wait["contexts"] = self.lanes.context(span)
            awaited = events.get((span.process, span.event))
            # Of an event that is recorded again and again, the file may name a later record.
            is_recorded = awaited and first_recorded[awaited] < wait["call_start"]
            if wait["kind"] in _EVENT_USERS and is_recorded:
                wait["event"] = awaited

    def _place_graph_launches(self) -> None:
        """Further branches run in the driver's own streams, which the program never names."""
        named = {call.get("stream") for _, call in self.calls}
        for _, call in self.calls:
            if nodes := self._nodes.get(id(call)):
                streams = {self.lanes.stream(node) for node in nodes}
                candidates = streams if len(streams) == 1 else streams & named
                call["stream"] = candidates.pop() if len(candidates) == 1 else None

    def _with_calls(self, category: str) -> list[tuple[Span, Fields]]:
        calls = self._by_correlation
        pairs = [(span, calls[_id(span)]) for span in self._spans[category] if _id(span) in calls]
        return sorted(pairs, key=lambda pair: pair[1]["call_start"])

    def _host_side(self, span: Span) -> Fields:
        return {"thread": self.lanes.thread(span), "call_start": span.start, "call_end": span.end}

    def _device_side(self, span: Span) -> Fields:
        times = {"device_start": span.start, "device_end": span.end}
        own = {"kind": span.category, "name": span.name, "stream": self.lanes.stream(span)}
        return own | times | dict(span.details)

    def _without_a_call(self) -> Iterator[Fields]:
        """GPU work with no API call in the file. It was queued before the next correlation id."""
        if not self._work:
            return
        calls = sorted(
            (call.process, call.correlation, call.start)
            for call in self._spans["call"]
            if call.correlation is not None
        )
        for span in sorted(itertools.chain(*self._work.values()), key=lambda span: span.start):
            later = bisect.bisect(calls, (span.process, span.correlation or math.inf, 0))
            starts = (
                start for owner, _, start in calls[later : later + 1] if owner == span.process
            )
            queued = min([span.start, *starts])
            held_no_host = {"asynchronous": True} if span.category != "kernel" else {}
            yield (
                self._device_side(span) | held_no_host | {"call_start": queued, "call_end": queued}
            )


def _id(span: Span) -> _Id:
    return span.process, span.correlation


def _ends_with_a_sync(call: Fields) -> bool:
    """HIP's blocking copies wait for their stream, whether or not they leave a copy's record."""
    if call["kind"] != "copy" or call["asynchronous"] or not call["api"].startswith("hip"):
        return False
    on_device = call.get("direction") == "device-to-device" or call["api"].endswith("DtoD")
    return call["api"].endswith("WithStream") or not on_device
