"""Answers whether one operation is certain to finish before another starts."""

import functools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sync_widgets.order.rules import Rules
from sync_widgets.order.steps import Edge, main_step
from sync_widgets.order.threads import GuaranteedCalls, SeenCalls
from sync_widgets.trace.records import Op, Run

Integers = NDArray[np.signedinteger[Any]]
Flags = NDArray[np.bool_]

_FEW_STEPS = 6  # with more, one masked call to NumPy is quicker than a call for each


class Order:
    """A vector clock for each step: the last step in every lane that it follows, or is."""

    def __init__(
        self,
        edges: Sequence[Sequence[Edge]],
        lanes: Sequence[int],
        broken_lanes: Collection[int] = (),
    ) -> None:
        """In `broken_lanes`, a step need not follow all that the one before it does."""
        self.edges = edges
        self.lanes = lanes
        self._broken_lanes = broken_lanes
        self._width = max(lanes, default=0) + 1
        self.clocks = np.full((len(lanes), self._width), -1, np.int32)
        self._cells = self.clocks.reshape(-1).data  # NumPy is slow to hand out single numbers
        self._clocked = 0
        self._start()

    def reaches(self, earlier: int, later: int) -> bool:
        return self._cells[later * self._width + self.lanes[earlier]] >= earlier

    def before(self, first: Op, second: Op) -> bool:
        return first.id < second.id and self.reaches(main_step(first), main_step(second))

    @functools.cached_property
    def lane_array(self) -> Integers:
        return np.array(self.lanes, np.intp)

    def last_known(self, lanes: Integers, later: Integers) -> Integers:
        """Pair by pair, the last step in the lane that the later step follows, or -1."""
        return self.clocks.take(later * self._width + lanes)

    def first_following(self, steps: Integers, followers: Sequence[int]) -> Integers:
        """For each step, the place of the first follower that comes after it, or their number."""
        later = np.array(followers, np.int32)
        known = np.maximum.accumulate(np.minimum(self.clocks[later], later[:, None] - 1))
        lanes, places = self.lane_array[steps], np.empty(len(steps), np.intp)
        for lane in np.flatnonzero(np.bincount(lanes)):
            in_lane = lanes == lane
            places[in_lane] = np.searchsorted(known[:, lane], steps[in_lane])
        return places

    def latest_among(self, chosen: Iterable[int]) -> Integers:
        """By step, the last chosen one in its lane so far. A clock's -1 also indexes a -1."""
        wanted, latest, found = set(chosen), [-1] * self._width, []
        for step, lane in enumerate(self.lanes):
            if step in wanted:
                latest[lane] = step
            found.append(latest[lane])
        return np.array([*found, -1], np.int32)

    def _start(self) -> None:
        self._set_clocks(len(self.lanes))

    def _set_clocks(self, stop: int) -> None:
        cells, width, lanes, clocks = self._cells, self._width, self.lanes, self.clocks
        edges, broken, maximum = self.edges, self._broken_lanes, np.maximum
        for step in range(self._clocked, stop):
            row = step * width
            if incoming := edges[step]:
                # The latest step tends to follow the others, which then need no merging.
                count = len(incoming)
                source = (max(incoming) if count > 2 else incoming[0])[0] * width
                cells[row : row + width] = cells[source : source + width]
                for edge in incoming if count > 1 else ():
                    earlier = edge[0]
                    lane = lanes[earlier]
                    if cells[row + lane] < earlier or (broken and lane in broken):
                        clock = clocks[step]
                        maximum(clock, clocks[earlier], out=clock)
            if lane := lanes[step]:
                cells[row + lane] = step
        if stop > self._clocked:
            self._clocked = stop


class GrowingOrder(Order):
    """Has clocks only as far as it has been advanced, so that one more edge changes few."""

    def __init__(self, whole: Order, changes: Mapping[int, Sequence[Edge]]) -> None:
        """It starts as the whole order, but with other edges into some steps."""
        edges = list(whole.edges)
        for step, incoming in changes.items():
            edges[step] = incoming
        super().__init__(edges, whole.lanes)
        self._clocked = min(changes, default=len(edges))
        self.clocks[: self._clocked] = whole.clocks[: self._clocked]

    def _start(self) -> None:
        pass

    def advance_to(self, step: int) -> None:
        self._set_clocks(step + 1)

    def join(self, earlier: int, later: int) -> None:
        """Orders two steps that it has been advanced past. `edges` stays as it is."""
        clocks, cells, width, lane = self.clocks, self._cells, self._width, self.lanes[later]
        if self._clocked - later > _FEW_STEPS:
            since = clocks[later : self._clocked]
            np.maximum(since, clocks[earlier], out=since, where=since[:, lane, None] >= later)
            return
        for step in range(later, self._clocked):
            if cells[step * width + lane] >= later:
                clock = clocks[step]
                np.maximum(clock, clocks[earlier], out=clock)

    def bridges(
        self, earlier: int, groups: Sequence[Sequence[int]], places: Iterable[int]
    ) -> Iterator[tuple[int, int]]:
        """Each of these groups in which a step follows `earlier`, with that step.

        One in the same lane is preferred.
        """
        cells, width, lanes = self._cells, self._width, self.lanes
        lane = lanes[earlier]
        for place in places:
            found = None
            for step in groups[place]:
                if step >= earlier and cells[step * width + lane] >= earlier:
                    if lanes[step] == lane:
                        found = step
                        break
                    if found is None:
                        found = step
            if found is not None:
                yield place, found


def guaranteed_order(run: Run) -> Order:
    """What holds in every run that makes these calls. No time is looked at."""
    rules = Rules(run, GuaranteedCalls)
    return Order(rules.edges, rules.lanes)


def order_as_threads_ran(run: Run) -> Order:
    """What would be guaranteed if unseen locks made the threads call in this run's order."""
    rules = Rules(run, SeenCalls)
    return Order(rules.edges, rules.lanes)
