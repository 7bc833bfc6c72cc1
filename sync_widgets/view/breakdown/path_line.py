"""The critical path as a line along the timeline's rows."""

from collections.abc import Sequence

import numpy as np

from sync_widgets.analysis.happens_before.threads import thread_id
from sync_widgets.analysis.observed.breakdown.segments import BUSY, Segment
from sync_widgets.trace.records import Run
from sync_widgets.view.columns import Table, View, table

_BETWEEN_ROWS = ("other-work", "launch-latency", "unexplained")
NO_LINK, KNOWN_LINK, INFERRED_LINK = range(3)  # as in js/draw_critical_path.js


class PathLine:
    def __init__(self, run: Run, panel: View) -> None:
        self._under_work: dict[int, float] = {}  # by operation
        self._under_calls: dict[int, float] = {}  # by thread
        for row in panel["rows"]:
            ops, y = row["op"].tolist(), row["top"] + row["height"]
            if row["kind"] == "work":
                self._under_work |= dict.fromkeys(ops, y)
            elif row["kind"] == "calls" and ops:
                self._under_calls[thread_id(run.ops[ops[0]])] = y
        # A thread that only starts and joins the others has no lane, and borrows the first.
        self._under_first = min(self._under_calls.values(), default=0)

    def stretches(self, path: Sequence[Segment]) -> Table:
        """Each stays in one row, and has the kind of link that leads on to the next."""
        found: list[list[float]] = []
        reached, is_inferred, is_broken = -1, False, False
        for start, end, kind, op, inferred in path:
            is_broken, reached = is_broken or start != reached, end
            if kind in _BETWEEN_ROWS:
                continue
            if op and kind in BUSY:
                y = self._under_work.get(op.id, self._under_first)
            else:
                y = self._under_calls.get(thread_id(op) if op else -1, self._under_first)
            last = found[-1] if found and not is_broken else None
            if last and last[2] == y and last[1] == start and not is_inferred:
                last[1] = end
            else:
                if last:
                    last[3] = INFERRED_LINK if is_inferred else KNOWN_LINK
                found.append([start, end, y, NO_LINK])
            is_inferred, is_broken = inferred, False
        start_at, end_at, heights, links = np.array(found, float).reshape(-1, 4).T
        return table(start=start_at, end=end_at, y=heights, link=links)
