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
