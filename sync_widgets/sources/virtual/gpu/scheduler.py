"""A discrete-event scheduler: a task takes effect once its predecessors end and it has room."""

import collections
import heapq
import itertools
from collections.abc import Iterable
from typing import Literal

from sync_widgets.sources.rawlog.log import RawActivity
from sync_widgets.sources.virtual.gpu import card
from sync_widgets.sources.virtual.gpu.work import Work

Engine = Literal["multiprocessors", "HTOD", "DTOH", "none"]


class Task:
    """Queued work. With none, it is a marker, such as an event's record."""

    def __init__(
        self,
        work: Work | None = None,
        engine: Engine = "none",
        activity: RawActivity | None = None,
        handover_ns: int = card.HANDOVER_NS,
    ) -> None:
        self.work, self.engine, self.activity = work, engine, activity
        self.handover_ns = handover_ns if work else 0
        self.ready = 0
        self.start: int | None = None
        self.end: int | None = None
        self.unmet = 0
        self.is_queried = False
        self.followers: list[Task] = []


class Scheduler:
    def __init__(self) -> None:
        self.unfinished: dict[Task, None] = {}
        self._due: list[tuple[int, int, Task]] = []
        self._serial = itertools.count()
        self._shares: dict[Engine, dict[Task, float]] = collections.defaultdict(dict)
        self._waiting: dict[Engine, collections.deque[Task]] = collections.defaultdict(
            collections.deque
        )

    def submit(self, task: Task, after: Iterable[Task], now: int) -> Task:
        self.unfinished[task] = None
        task.ready = now
        for earlier in after:
            if earlier.end is None:
                earlier.followers.append(task)
                task.unmet += 1
        if not task.unmet:
            self._schedule(now, task)
        return task

    def next_time(self) -> int | None:
        return self._due[0][0] if self._due else None

    def step(self) -> None:
        """Lets the next thing happen. Raises what the work raises."""
        time, _, task = heapq.heappop(self._due)
        shares, waiting = self._shares[task.engine], self._waiting[task.engine]
        if task.start is None and (waiting or self._is_full(task.engine)):
            waiting.append(task)
            return
        self._resume(task, time, shares)
        while waiting and not self._is_full(task.engine):
            self._resume(waiting.popleft(), time, shares)

    def abandon(self, now: int) -> None:
        for task in self.unfinished:
            self._close(task, now)
        for table in (self.unfinished, self._due, self._shares, self._waiting):
            table.clear()

    def _is_full(self, engine: Engine) -> bool:
        return engine != "none" and sum(self._shares[engine].values()) > 0.999

    def _resume(self, task: Task, time: int, shares: dict[Task, float]) -> None:
        if task.start is None:
            task.start = time
        if stretch := task.work and next(task.work, None):
            shares[task] = stretch.share
            self._schedule(time + int(stretch.ns), task)
            return
        shares.pop(task, None)
        del self.unfinished[task]
        for later in task.followers:
            later.ready = max(later.ready, time + later.handover_ns)
            later.unmet -= 1
            if not later.unmet:
                self._schedule(later.ready, later)
        self._close(task, time)

    def _close(self, task: Task, time: int) -> None:
        task.end, task.work, task.followers = time, None, []
        if task.activity is not None and task.start is not None:
            task.activity |= {"start": task.start, "end": max(time, task.start)}

    def _schedule(self, time: int, task: Task) -> None:
        heapq.heappush(self._due, (time, next(self._serial), task))
