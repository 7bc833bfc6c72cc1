"""The lines between lanes: from launches to their GPU work, and from events to their waits."""

import numpy as np

from sync_widgets.analysis.happens_before.steps import (
    WORK_STEPS,
)
from sync_widgets.view.columns import Column, Table, table
from sync_widgets.view.layout import BAR, Layout


def launches(layout: Layout) -> Table:
    """From the bottom of a host call to the top of its work, or of a graph's first node."""
    ops, times, stream_y = layout.ops, layout.times, layout.step_y[WORK_STEPS]
    is_wanted = times.on_gpu & (layout.host_y > 0) & (stream_y > 0)
    nodes = np.flatnonzero(ops.each(lambda op: op.parent is not None, bool)).tolist()
    is_wanted[[node for node in nodes if ops.run.ops[node].parent != node - 1]] = False
    ids = np.flatnonzero(is_wanted)
    issued = np.clip(times.start, ops.call_start, ops.call_end)[ids]
    from_y, to_y = layout.host_y[ids] + BAR / 2, stream_y[ids] - BAR / 2
    return _links(ids, issued, from_y, times.start[ids], to_y)


def arrows(layout: Layout) -> Table:
    """From an event to the end of each wait for it."""
    times, stream_y = layout.times, layout.step_y[WORK_STEPS]
    in_stream = ~np.isnan(times.released)
    ids = np.flatnonzero(~np.isnan(times.record) & (in_stream | (layout.host_y > 0)))
    records = times.record[ids].astype(int)
    time = np.where(in_stream, times.released, layout.ops.call_end)[ids]
    y = np.where(in_stream, stream_y, layout.host_y)[ids]
    edge = np.where(y > stream_y[records], y - BAR / 2, y + BAR / 2)
    return _links(ids, times.reached[records], stream_y[records], time, edge)


def _links(op: Column, from_time: Column, from_y: Column, to_time: Column, to_y: Column) -> Table:
    return table(op=op, from_time=from_time, from_y=from_y, to_time=to_time, to_y=to_y)
