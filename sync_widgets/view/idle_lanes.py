"""The lanes that fold away: streams that ran no work, and threads that only polled."""

import numpy as np

from sync_widgets.analysis.findings.review import Review
from sync_widgets.trace.records import Stream, Thread
from sync_widgets.view.columns import Column, Table, View
from sync_widgets.view.op_table import OpTable, StreamTimes
from sync_widgets.view.op_text import is_drawn

_POLLS = ("event-query", "stream-query")
_MOST_POLLING = 0.01  # of the run: beyond it, a thread is spinning, which is worth seeing


def idle_threads(lanes: dict[Thread, Column], ops: OpTable, review: Review) -> list[Thread]:
    """Such as NCCL's watchdogs. `lanes` gives each thread's operations."""
    if len(lanes) < 2:
        return []
    is_told = ops.each(lambda op: is_drawn(op) and op.kind not in _POLLS, bool)
    is_told[_in_findings(review)] = True
    times, most = ops.call_end - ops.call_start, _MOST_POLLING * ops.run.host_end
    idle = [t for t, ids in lanes.items() if not is_told[ids].any() and times[ids].sum() < most]
    return idle if len(idle) < len(lanes) else []


def idle_streams(
    lanes: dict[Stream, Column], times: StreamTimes, timers: Table, review: Review
) -> list[Stream]:
    """`lanes` gives each stream's operations. One with a timer or a finding on it is not idle."""
    idle = [stream for stream, ids in lanes.items() if not times.on_gpu[ids].any()]
    if not idle or len(idle) == len(lanes):
        return []
    is_told = np.zeros(len(times.on_gpu), bool)
    is_told[_in_findings(review)] = is_told[timers["stop"]] = True
    is_told &= ~np.isnan(times.reached)  # the others are drawn only in their thread's lane
    return [stream for stream in idle if not is_told[lanes[stream]].any()]


def _in_findings(review: Review) -> list[int]:
    return [op.id for finding in review.findings for op in finding.ops]


def folded(panel: View) -> View:
    """As in widgets/js/idle_lanes.js."""
    if not panel["idle"]:
        return panel
    lanes, arrows = panel["lanes"][: -panel["idle"]], panel["arrows"]
    height = lanes[-1]["top"] + lanes[-1]["height"]
    return panel | {
        "lanes": lanes,
        "height": height,
        "rows": [row for row in panel["rows"] if row["top"] < height],
        "arrows": arrows[np.maximum(arrows["from_y"], arrows["to_y"]) < height],
    }
