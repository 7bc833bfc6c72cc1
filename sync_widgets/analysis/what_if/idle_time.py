"""How long the GPU ran nothing that a trace shows, between any two of its times."""

import bisect
from collections.abc import Iterable

from sync_widgets.trace.records import Run


class IdleTime:
    def __init__(self, run: Run) -> None:
        spans = [(op.start, op.end) for op in run.ops if op.device_start is not None]
        spans += [(span.start, span.end) for span in run.device_spans]
        spans += [(delay.start, delay.end) for delay in run.delays]
        # Each idle stretch, and the idle time before it.
        self._starts, self._ends, self._before = [0], [0], [0]
        busy_until = 0
        for start, end in [*sorted(spans), (run.end, run.end)]:
            if start > busy_until:
                self._before.append(self._until(busy_until))
                self._starts.append(busy_until)
                self._ends.append(start)
            busy_until = max(busy_until, end)

    def between(self, start: int, end: int) -> int:
        return self._until(end) - self._until(start) if start < end else 0

    def within(self, spans: Iterable[tuple[int, int]]) -> int:
        """Where spans overlap, the time counts once."""
        total = counted_until = 0
        for start, end in sorted(spans):
            total += self.between(max(start, counted_until), end)
            counted_until = max(counted_until, end)
        return total

    def _until(self, time: int) -> int:
        place = max(0, bisect.bisect(self._starts, time) - 1)
        return self._before[place] + min(time, self._ends[place]) - self._starts[place]
