"""Adds to a run the intervals that a kernel timed with the GPU's own clock."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from sync_widgets.trace.records import DeviceSpan, Op, Run


def with_device_spans(run: Run, kernel: Op, times: Mapping[str, Sequence[int]]) -> Run:
    """The device clock has a different origin, so the earliest time maps to the kernel's start."""
    if not isinstance(kernel, Op) or kernel not in run.ops[kernel.id : kernel.id + 1]:
        raise ValueError(f"{kernel!r} is not one of this trace's `ops`.")
    if kernel.kind != "kernel" or kernel.device_start is None:
        raise ValueError(f"{kernel!r} is not a kernel with GPU times.")
    if not isinstance(times, Mapping) or not times:
        raise ValueError('Give a dict of names with their start and end: {"child": (start, end)}.')
    pairs = {str(name): tuple(map(int, pair)) for name, pair in times.items()}
    for name, pair in pairs.items():
        if len(pair) != 2 or not 0 < pair[0] <= pair[1]:
            raise ValueError(f"{name!r} needs a start and a later end, and has {pair}. Did it run?")
    shift = kernel.start - min(start for start, _ in pairs.values())
    spans = (DeviceSpan(kernel.id, name, a + shift, b + shift) for name, (a, b) in pairs.items())
    return replace(run, device_spans=(*run.device_spans, *spans))


def completion_times(run: Run) -> dict[int, int]:
    """By id, for the kernels that such intervals outlast, as those of their children do."""
    ends = {span.op: span.end for span in sorted(run.device_spans, key=lambda span: span.end)}
    kernels = (run.ops[index] for index in ends)
    return {op.id: ends[op.id] for op in kernels if op.device_end and op.end < ends[op.id]}


def with_kernels_completed(run: Run) -> Run:
    """A copy in which each kernel lasts until the last of its intervals has ended."""
    if not (ends := completion_times(run)):
        return run
    ops = (replace(op, device_end=ends[op.id]) if op.id in ends else op for op in run.ops)
    return replace(run, ops=tuple(ops))
