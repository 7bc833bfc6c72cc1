"""The intervals that the user's own clock reads and event pairs measured."""

from collections.abc import Sequence

import numpy as np

from sync_widgets.analysis.findings.evidence import Timer
from sync_widgets.view.columns import Table, table
from sync_widgets.view.op_table import OpTable, StreamTimes

MOST_ROWS = 3  # in a lane; those that are left out still show when their reading is selected


def intervals(timers: Sequence[Timer], ops: OpTable, times: StreamTimes) -> Table:
    """An event pair's interval is an estimate: the trace has no GPU timestamps for events."""
    first, last, reading = np.array([op.id for t in timers for op in t], int).reshape(-1, 3).T
    is_estimate = ops.each(lambda op: op.kind != "clock-read", bool)[last]
    start, end = (np.where(is_estimate, times.reached[i], times.start[i]) for i in (first, last))
    found = table(reading=reading, stop=last, start=start, end=end, is_estimate=is_estimate)
    return found[start <= end]


def first_and_last(found: Table) -> Table:
    """Of intervals that share a start, as a progress report's do, keeps the first and last."""
    first = np.unique(found["start"], return_index=True)[1]
    last = len(found) - 1 - np.unique(found["start"][::-1], return_index=True)[1]
    differs = found["reading"][first] != found["reading"][last]
    return np.take(found, np.concatenate([first, last[differs]]))
