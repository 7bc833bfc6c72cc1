"""The streams that ran no work, whose lanes fold away."""

import numpy as np

from sync_widgets.analysis.findings.review import Review
from sync_widgets.trace.records import Stream
from sync_widgets.view.columns import Column, Table, View
from sync_widgets.view.op_table import StreamTimes


def idle_streams(
    lanes: dict[Stream, Column], times: StreamTimes, timers: Table, review: Review
) -> list[Stream]:
    """`lanes` gives each stream's operations. One with a timer or a finding on it is not idle."""
    idle = [stream for stream, ids in lanes.items() if not times.on_gpu[ids].any()]
    if not idle or len(idle) == len(lanes):
        return []
    marked = [op.id for finding in review.findings for op in finding.ops]
    is_told = np.zeros(len(times.on_gpu), bool)
    is_told[marked] = is_told[timers["stop"]] = True
    is_told &= ~np.isnan(times.reached)  # the others are drawn only in their thread's lane
    return [stream for stream in idle if not is_told[lanes[stream]].any()]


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
