"""Joins a torch.profiler file's API calls, GPU activities and sync records by correlation id."""

import bisect
import collections
import itertools
import math
from collections.abc import Iterator
from typing import Any

from sync_widgets.sources.files.torch_profiler import operators
from sync_widgets.sources.files.torch_profiler.descriptions import describe_call, describe_work
from sync_widgets.sources.files.torch_profiler.events import Span
from sync_widgets.sources.rawlog.descriptions import Fields, numbered
from sync_widgets.trace.records import DEVICE_WORK, Event, Op, Stream, Thread

_NO_STREAM = (None, -1, 2**32 - 1)
_IN_A_STREAM = ("stream-sync", "stream-query", "event-wait")
_EVENT_USERS = ("event-wait", "event-sync", "event-query")


class Conversion:
    def __init__(self, spans: list[Span], thread_names: dict[str, str]) -> None:
        self._thread_names = thread_names
        self._threads: dict[str, Thread] = {}
        self._streams: dict[tuple[int, int], Stream] = {}
        self._events = itertools.count()
        self.calls_without_work = 0
        self._work: dict[int | None, list[Span]] = collections.defaultdict(list)
        for span in spans:
            if span.category in DEVICE_WORK:
                self._work[span.args.get("correlation")].append(span)
        self.devices = sorted({_device(s) for work in self._work.values() for s in work})
        groups = self._calls(spans)
        labels = [[self._label(span)] for span in spans if span.category == "label"]
        # The sort is stable: at one time, a label opens first, and a recorded call comes last.
        groups = labels + [[fields] for fields in self._without_a_call(spans)] + groups
        groups.sort(key=lambda group: group[0]["call_start"])
        self.ops: tuple[Op, ...] = tuple(numbered(list(itertools.chain.from_iterable(groups))))
        self.threads = tuple(self._threads.values())
        self.streams = tuple(self._streams[key] for key in sorted(self._streams))

    def _calls(self, spans: list[Span]) -> list[list[Fields]]:
        """Each call, followed by the nodes of its graph if it launches one."""
        calls: list[tuple[Span, Fields]] = []
        by_correlation: dict[int | None, Fields] = {}
        nodes: list[list[Span]] = []
        for span in spans:
            correlation = span.args.get("correlation")
            if span.category != "call":
                continue
            if outer := by_correlation.get(correlation):
                self._require_inside(span, outer)
                continue
            work = [] if correlation is None else self._work.pop(correlation, [])
            if not (described := describe_call(span.name)) and not work:
                continue
            fields = self._host_side(span) | (described or {"api": span.name})
            if len(work) == 1 and fields.get("kind") != "graph-launch":
                fields |= self._device_side(work.pop())
            elif work:
                streams = {self._device_side(node)["stream"] for node in work}
                fields |= {"kind": "graph-launch", "name": fields.get("name", span.name)}
                fields["stream"] = streams.pop() if len(streams) == 1 else None
            elif fields["kind"] in DEVICE_WORK:  # it had no bytes, or ran after the profile's end
                fields |= {"kind": "other", "name": fields["api"]}
                self.calls_without_work += 1
            calls.append((span, fields))
            nodes.append(work)
            if correlation is not None:
                by_correlation[correlation] = fields
        for span in spans:
            if span.category == "sync" and (
                wait := by_correlation.get(span.args.get("correlation"))
            ):
                record = by_correlation.get(span.args.get("wait_on_cuda_event_record_corr_id"))
                self._add_sync_record(span, wait, record)
        operators.attribute(calls, spans)
        return [
            [call, *(call | self._device_side(n) | {"parent": call, "after": []} for n in work)]
            for (_, call), work in zip(calls, nodes, strict=True)
        ]

    def _require_inside(self, call: Span, outer: Fields) -> None:
        """Only a driver call inside a runtime call shares its correlation id."""
        if self._threads.get(call.thread) != outer["thread"] or call.start > outer["call_end"]:
            raise ValueError(
                f"two calls have the correlation id {call.args['correlation']}. If it was merged "
                "from several processes, open each one's own file"
            )

    def _add_sync_record(self, span: Span, wait: Fields, record: Fields | None) -> None:
        """Only a sync record names a wait's stream and event. Queries have one too."""
        if wait["kind"] in _IN_A_STREAM:
            wait["stream"] = self._stream(span, span.args.get("stream"))
        if wait["kind"] not in _EVENT_USERS or not record or record["kind"] != "event-record":
            return
        # Of an event that is recorded again and again, the file may name a later record.
        if record["call_start"] < wait["call_start"]:
            if "event" not in record:
                number = next(self._events)
                record["event"] = Event(number, f"event {number + 1}")
                record["stream"] = self._stream(span, span.args.get("wait_on_stream"))
            wait["event"] = record["event"]

    def _host_side(self, span: Span) -> Fields:
        if span.thread not in self._threads:
            name = self._thread_names.get(span.thread, f"thread {span.thread}")
            self._threads[span.thread] = Thread(len(self._threads), name)
        return {
            "thread": self._threads[span.thread],
            "call_start": span.start,
            "call_end": span.end,
        }

    def _device_side(self, span: Span) -> Fields:
        row = span.thread.removeprefix("stream ")
        number = span.args.get("stream", int(row) if row.isdecimal() else None)
        if not (stream := self._stream(span, number)):
            raise ValueError(f"the {span.category} {span.name!r} names no stream")
        return describe_work(span) | {"stream": stream}

    def _without_a_call(self, spans: list[Span]) -> Iterator[Fields]:
        """GPU work with no API call in the file. It was queued before the next correlation id."""
        numbered_calls = (s for s in spans if s.category == "call" and "correlation" in s.args)
        calls = sorted((call.args["correlation"], call.start) for call in numbered_calls)
        for span in sorted(itertools.chain(*self._work.values()), key=lambda span: span.start):
            later = bisect.bisect(calls, (span.args.get("correlation", math.inf), 0))
            queued = min([span.start, *(start for _, start in calls[later : later + 1])])
            yield self._device_side(span) | {"call_start": queued, "call_end": queued}

    def _label(self, span: Span) -> Fields:
        return self._host_side(span) | {"kind": "label", "name": span.name}

    def _stream(self, span: Span, number: Any) -> Stream | None:
        if number in _NO_STREAM:
            return None
        key = (_device(span), number)
        if key not in self._streams:
            card = f"GPU {key[0]}, " * (len(self.devices) > 1)
            self._streams[key] = Stream(len(self._streams), f"{card}stream {number}", "unknown")
        return self._streams[key]


def _device(span: Span) -> int:
    return int(span.args.get("device", 0))
