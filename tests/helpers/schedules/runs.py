"""Gives a program the times of one legal schedule, as a capture would have."""

import dataclasses
import math

from sync_widgets.trace.records import Provenance, Run
from tests.helpers.schedules.machine import GPU_WORK, always_before, call, is_stream_action, work

_CALL_NS = 10_000
_WORK_NS = (1_000_000, 9_000_000, 3_000_000)  # uneven, so that some waits last longer than needed


def run_of(program):
    before = always_before(program, calls_as_listed=True)
    starts, ends = {}, {}
    for moment in sorted(before, key=lambda moment: len(before[moment])):
        is_work = moment.side == "work" and program[moment.op].kind in GPU_WORK
        starts[moment] = max((ends[earlier] for earlier in before[moment]), default=0)
        work_ns = _WORK_NS[moment.op % 3] * math.prod(program[moment.op].grid or ())
        ends[moment] = starts[moment] + (work_ns if is_work else _CALL_NS)
    ops, times = [], {"call_end": 0}
    for op in program:
        if op.parent is None:
            times = {"call_start": times["call_end"], "call_end": ends[call(op)]}
        op = dataclasses.replace(op, library="cupy", **times)
        if op.kind in GPU_WORK and is_stream_action(op):
            op = dataclasses.replace(op, device_start=starts[work(op)], device_end=ends[work(op)])
        ops.append(op)
    return Run(
        title="",
        provenance=Provenance("live", "no card", "", ""),
        host_end=times["call_end"],
        ops=tuple(ops),
        threads=tuple(dict.fromkeys(op.thread for op in ops)),
        streams=tuple(dict.fromkeys(op.stream for op in ops if op.stream)),
        watched=("cuda-calls", "gpu-work", "accesses", "host-code"),
        notes=(),
    )
