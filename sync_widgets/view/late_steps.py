"""Finds the steps that came later than the ordering rules account for."""

from dataclasses import replace
from typing import Literal

from sync_widgets.analysis.happens_before.steps import call_step, op_id_of, work_step
from sync_widgets.analysis.observed.breakdown.segments import device_of
from sync_widgets.analysis.observed.causes import Cause
from sync_widgets.analysis.observed.lateness import (
    LONGEST_CALL_NS,
    LONGEST_LATENCY_NS,
    is_untimed,
    queued_at,
)
from sync_widgets.analysis.what_if.idle_time import IdleTime
from sync_widgets.trace.records import SYNCS, Op, Run

_CROWDED_OUT_NS = 500_000  # far more than a launch takes to reach a GPU that has room

# What it was late with: a GPU that was idle or busy, or behind a step that has no times.
Lateness = Literal["idle", "busy", "untimed"]


class LateSteps:
    def __init__(self, run: Run, causes: dict[int, Cause], finished: list[int]) -> None:
        self._run, self._causes, self._finished = run, causes, finished
        self._idle: dict[int | None, IdleTime] = {}  # by GPU, or for all as one

    def of_work(self, work: Op, is_blocking: bool) -> Lateness | None:
        if (start := work.device_start) is None:
            return None
        step = work_step(work)
        delay = start - max(self._free_at(step), queued_at(work, is_blocking) if work.thread else 0)
        if delay <= LONGEST_LATENCY_NS:
            return None
        if self._follows_untimed(step):
            return "untimed"
        if self._was_idle(device_of(work), start, LONGEST_LATENCY_NS):
            return "idle"
        return "busy" if delay > _CROWDED_OUT_NS else None

    def of_call(self, call: Op) -> Lateness | None:
        if call.kind not in SYNCS or call.error or (step := call_step(call)) not in self._causes:
            return None
        if call.call_end - max(self._free_at(step), call.call_start) <= LONGEST_CALL_NS:
            return None
        if self._follows_untimed(step):
            return "untimed"
        return "idle" if self._was_idle(None, call.call_end, LONGEST_CALL_NS) else None

    def _free_at(self, step: int) -> int:
        return self._finished[cause.earlier] if (cause := self._causes.get(step)) else 0

    def _follows_untimed(self, step: int) -> bool:
        cause = self._causes.get(step)
        return cause is not None and is_untimed(self._run.ops[op_id_of(cause.earlier)])

    def _was_idle(self, gpu: int | None, until: int, ns: int) -> bool:
        if gpu not in self._idle:
            ops = tuple(op for op in self._run.ops if gpu is None or device_of(op) == gpu)
            self._idle[gpu] = IdleTime(replace(self._run, ops=ops))
        return self._idle[gpu].between(until - ns, until) == ns
