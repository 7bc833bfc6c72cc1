"""Puts a run's operations into lanes and rows."""

import collections
from collections.abc import Iterator
from typing import Literal

from sync_widgets.findings.review import Review
from sync_widgets.order.event_positions import event_positions
from sync_widgets.order.steps import call_step, main_step, work_step
from sync_widgets.readable import duration_text
from sync_widgets.trace.records import DEVICE_WORK, DeviceSpan, Op, Stream, Thread
from sync_widgets.widgets import op_text
from sync_widgets.widgets.bars import Bar, flattened, stacked
from sync_widgets.widgets.columns import Shared, View
from sync_widgets.widgets.overhead import notable_overhead
from sync_widgets.widgets.timers import intervals, timer_rows

_RowKind = Literal["labels", "timers", "marks", "overhead", "calls", "events", "work", "spans"]

BAR, _STRIP = 26, 16
_LABEL_BAR, _TIMER_BAR, _MARK, _ROW_GAP = 18, 14, 16, 3
_LANE_PAD, _MARK_PAD, _LANE_GAP, _SIDE_GAP = 8, 4, 2, 18
_STREAM_NOTES = {
    "legacy": "legacy default",
    "per-thread": "per-thread default",
    "blocking": "ordinary stream",  # a beginner reads "blocking" as "blocks the host"
    "non-blocking": "non-blocking stream",
    "unknown": "stream",
}
_COPY_STYLES = {
    "host-to-device": "upload",
    "device-to-host": "download",
    "device-to-device": "copy",
}
_MARK_STYLES = {"host-access": "access", "clock-read": "clock"}
_WAIT_STYLES = {
    "needed": "needed-wait",
    **dict.fromkeys(("needless", "too wide", "hidden", "not async"), "avoidable-wait"),
}
# What to add to twice an operation's id, to get the step that a bar in such a row stands for.
_STEP_OFFSETS = {"marks": 1, "calls": 1, "events": 0, "work": 0}


class Layout:
    def __init__(self, review: Review) -> None:
        run = self._run = review.evidence.run
        self._verdicts = review.verdicts
        self.overhead = notable_overhead(run)
        self._positions = event_positions(run)
        self._intervals = intervals(review.evidence.timers if run.is_timed else (), self._positions)
        self._timer_rows = timer_rows(self._intervals)
        self._captions: Shared[tuple[str, ...]] = Shared()
        self._lanes: list[View] = []
        self._rows: list[View] = []
        self._height = 0
        self._host_y: dict[Thread, float] = {}
        self.middles: dict[int, float] = {}  # the height of each step that is drawn

        by_thread: dict[Thread | None, list[Op]] = collections.defaultdict(list)
        by_stream: dict[Stream | None, list[Op]] = collections.defaultdict(list)
        for op in run.ops:
            by_thread[op.thread].append(op)
            by_stream[op.stream].append(op)
        # A thread that only starts and joins the workers would be an empty lane.
        busy = [thread for thread in run.threads if any(map(op_text.is_drawn, by_thread[thread]))]
        for thread in busy or run.threads[:1]:
            self._add_thread(thread, by_thread[thread])
        self._height += _SIDE_GAP
        for stream in sorted(run.streams, key=lambda stream: stream.kind != "legacy"):
            self._add_stream(stream, by_stream[stream])
        for span in run.device_spans:
            self._add_device_span(span)

    def view(self) -> View:
        return {
            "height": max((lane["top"] + lane["height"] for lane in self._lanes), default=0),
            "lanes": self._lanes,
            "rows": self._rows,
            "captions": self._captions.values(),
            "launches": list(self._launches()),
            "arrows": list(self._arrows()),
            "timers": [(t.reading.id, t.start, t.end, t.is_estimate) for t in self._intervals],
        }

    def step_of(self, op: Op) -> int:
        """The step that stands for the whole operation: its turn in a stream, if that matters."""
        is_work = op.kind in DEVICE_WORK or op.kind == "graph-launch"
        return main_step(op) if is_work or work_step(op) in self.middles else call_step(op)

    def extent(self, step: int) -> tuple[int, int]:
        op = self._run.ops[step // 2]
        if step == call_step(op):
            return op.call_start, op.call_end
        if (reached := self._positions.reached.get(op.id)) is not None:
            return reached, self._positions.released.get(op.id, reached)
        return op.start, op.end

    def _add_thread(self, thread: Thread, ops: list[Op]) -> None:
        labels, marks, calls = [], [], []
        for op in filter(op_text.is_drawn, ops):
            if op.kind == "label":
                labels.append(Bar(op.start, op.end, "label", (op.name,), op.id))
            elif style := _MARK_STYLES.get(op.kind):
                marks.append(Bar(op.start, op.start, style, (op_text.mark_caption(op),), op.id))
            elif op.parent is None:
                calls.append(self._host_bar(op))
        top = self._height
        self._height += _MARK_PAD if marks and not labels else _LANE_PAD
        for row in stacked(labels):
            self._add_row("labels", row, _LABEL_BAR)
        self._add_marks("marks", marks, thread)
        if self.overhead:
            strips = self.overhead.strips.get(thread, [])
            self._place_row("overhead", strips, self._height + (BAR - _STRIP) // 2, _STRIP)
        y = self._host_y[thread] = self._add_row("calls", flattened(calls), BAR)
        active = (0, self._run.host_end)
        if thread != self._run.threads[0] and ops:
            active = (ops[0].call_start, max(op.call_end for op in ops))
        self._close_lane(top, name=thread.name, note="host thread", side="CPU", active=(*active, y))

    def _host_bar(self, op: Op) -> Bar:
        verdict = self._verdicts.get(op.id)
        style = "compile" if op.kind == "compile" else "call"
        if verdict:
            style = _WAIT_STYLES.get(verdict.label, "wait")
        return Bar(op.call_start, op.call_end, style, op_text.host_captions(op, verdict), op.id)

    def _add_stream(self, stream: Stream, ops: list[Op]) -> None:
        reached, released = self._positions.reached, self._positions.released
        work, events = [], []
        for op in ops:
            if op.device_start is not None:
                caption = op_text.device_caption(op)
                work.append(Bar(op.start, op.end, _work_style(op), (caption,), op.id))
            elif op.id in released:
                caption = f"waits for {op.event}"
                work.append(Bar(reached[op.id], released[op.id], "held", (caption,), op.id))
            elif op.id in reached:
                events.append(Bar(reached[op.id], reached[op.id], "event", (str(op.event),), op.id))
        if all(op.kind in ("other", "graph-build") for op in ops) and not work:
            return  # nothing was ever queued in it
        top = self._height
        self._height += _MARK_PAD if events else _LANE_PAD
        self._add_marks("events", events, stream)
        for row in stacked(_without_slight_overlaps(work)) or [[]]:
            self._add_row("work", row, BAR)
        self._close_lane(top, name=stream.name, note=_STREAM_NOTES[stream.kind], side="GPU")

    def _add_device_span(self, span: DeviceSpan) -> None:
        captions = (f"{span.name}: {duration_text(span.end - span.start)}", span.name)
        top = self._height
        self._height += _LANE_PAD
        self._add_row("spans", [Bar(span.start, span.end, "device-timed", captions, span.op)], BAR)
        self._close_lane(top, name=span.name, note="timed on the device", side="GPU")

    def _add_marks(self, kind: _RowKind, marks: list[Bar], owner: Thread | Stream) -> None:
        """Timers stand right above the marks that start and stop them."""
        for row in self._timer_rows.get(owner, ()):
            self._add_row("timers", row, _TIMER_BAR)
        if marks:
            self._add_row(kind, sorted(marks), _MARK)
            self._height -= _ROW_GAP

    def _add_row(self, kind: _RowKind, bars: list[Bar], height: int) -> float:
        top = self._height
        self._height += height + _ROW_GAP
        return self._place_row(kind, bars, top, height)

    def _place_row(self, kind: _RowKind, bars: list[Bar], top: int, height: int) -> float:
        offset = _STEP_OFFSETS.get(kind)
        if bars:
            row = dict(zip(Bar._fields, map(list, zip(*bars, strict=True)), strict=True))
            row["caption"] = list(map(self._captions.index, row["caption"]))
            self._rows.append({"kind": kind, "step": offset, "top": top, "height": height, **row})
        if offset is not None:
            self.middles |= dict.fromkeys((2 * bar.op + offset for bar in bars), top + height / 2)
        return top + height / 2

    def _close_lane(self, top: int, **lane: object) -> None:
        self._height += _LANE_PAD - _ROW_GAP
        self._lanes.append({"top": top, "height": self._height - top, **lane})
        self._height += _LANE_GAP

    def _launches(self) -> Iterator[tuple[int, int, float, int, float]]:
        """From the bottom of a host call to the top of its work; a graph's leads to its first."""
        for op in self._run.ops:
            if op.device_start is None or op.parent not in (None, op.id - 1):
                continue
            if op.thread in self._host_y and (stream_y := self.middles.get(work_step(op))):
                issued = max(op.call_start, min(op.call_end, op.start))
                yield op.id, issued, self._host_y[op.thread] + BAR / 2, op.start, stream_y - BAR / 2

    def _arrows(self) -> Iterator[tuple[int, int, float, int, float]]:
        """From an event to the end of each wait for it."""
        for wait_id, record in self._positions.record_of.items():
            wait = self._run.ops[wait_id]
            if wait_id in self._positions.released:
                time, y = self._positions.released[wait_id], self.middles[work_step(wait)]
            elif wait.thread:
                time, y = wait.call_end, self._host_y[wait.thread]
            else:
                continue
            record_y = self.middles[work_step(record)]
            edge = y - BAR / 2 if y > record_y else y + BAR / 2
            yield wait_id, self._positions.reached[record.id], record_y, time, edge


def _work_style(op: Op) -> str:
    if op.kind == "copy":
        return _COPY_STYLES.get(op.direction or "", "other-copy")
    return "memset" if op.kind == "memset" else "kernel"


def _without_slight_overlaps(bars: list[Bar]) -> Iterator[Bar]:
    """Neighbours in a stream can be timed a hair into each other; that is not worth a new row."""
    previous = None
    for bar in sorted(bars):
        if previous and 0 < previous.end - bar.start < min(1000, (bar.end - bar.start) / 2):
            bar = bar._replace(start=previous.end)
        previous = bar
        yield bar
