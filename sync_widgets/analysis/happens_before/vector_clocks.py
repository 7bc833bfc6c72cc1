"""Vector clocks over the happens-before graph: is one step certain to precede another?

A clock has one *component* for each chain of steps that is totally ordered: the calls of one host
thread, the work that one thread put into one stream, or a branch of a CUDA graph.
"""

import functools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sync_widgets.analysis.happens_before.rules import OrderingRules
from sync_widgets.analysis.happens_before.steps import Edge, main_step
from sync_widgets.analysis.happens_before.threads import GuaranteedCalls, ObservedCalls
from sync_widgets.trace.records import Op, Run

Integers = NDArray[np.signedinteger[Any]]
Flags = NDArray[np.bool_]

_FEW_STEPS = 6  # with more, one masked call to NumPy is quicker than a call for each


class HappensBefore:
    """A vector clock for each step: the last step in every component that it follows, or is."""

    def __init__(
        self,
        edges: Sequence[Sequence[Edge]],
        components: Sequence[int],
        unchained: Collection[int] = (),
    ) -> None:
        """In the `unchained` components, a step need not follow all that the one before it does."""
        self.edges = edges
        self.components = components
        self._unchained = unchained
        self._width = max(components, default=0) + 1
        self.clocks = np.full((len(components), self._width), -1, np.int32)
        self._cells = self.clocks.reshape(-1).data  # NumPy is slow to hand out single numbers
        self._clocked = 0
        self._start()

    def reaches(self, earlier: int, later: int) -> bool:
        return self._cells[later * self._width + self.components[earlier]] >= earlier

    def before(self, first: Op, second: Op) -> bool:
        return first.id < second.id and self.reaches(main_step(first), main_step(second))

    @functools.cached_property
    def component_array(self) -> Integers:
        return np.array(self.components, np.intp)

    def last_known(self, components: Integers, later: Integers) -> Integers:
        """Pair by pair, the last step in the component that the later step follows, or -1."""
        return self.clocks.take(later * self._width + components)

    def first_following(self, steps: Integers, followers: Sequence[int]) -> Integers:
        """For each step, the place of the first follower that comes after it, or their number."""
        later = np.array(followers, np.int32)
        known = np.maximum.accumulate(np.minimum(self.clocks[later], later[:, None] - 1))
        components, places = self.component_array[steps], np.empty(len(steps), np.intp)
        for component in np.flatnonzero(np.bincount(components)):
            in_component = components == component
            places[in_component] = np.searchsorted(known[:, component], steps[in_component])
        return places

    def latest_among(self, chosen: Iterable[int]) -> Integers:
        """By step, the last chosen one in its component so far. A clock's -1 also indexes a -1."""
        wanted, latest, found = set(chosen), [-1] * self._width, []
        for step, component in enumerate(self.components):
            if step in wanted:
                latest[component] = step
            found.append(latest[component])
        return np.array([*found, -1], np.int32)

    def _start(self) -> None:
        self._set_clocks(len(self.components))

    def _set_clocks(self, stop: int) -> None:
        cells, width, components, clocks = self._cells, self._width, self.components, self.clocks
        edges, unchained, maximum = self.edges, self._unchained, np.maximum
        for step in range(self._clocked, stop):
            row = step * width
            if incoming := edges[step]:
                # The latest step tends to follow the others, which then need no merging.
                count = len(incoming)
                source = (max(incoming) if count > 2 else incoming[0])[0] * width
                cells[row : row + width] = cells[source : source + width]
                for edge in incoming if count > 1 else ():
                    earlier = edge[0]
                    component = components[earlier]
                    if cells[row + component] < earlier or (unchained and component in unchained):
                        clock = clocks[step]
                        maximum(clock, clocks[earlier], out=clock)
            if component := components[step]:
                cells[row + component] = step
        if stop > self._clocked:
            self._clocked = stop


class IncrementalHappensBefore(HappensBefore):
    """Has clocks only as far as it has been advanced, so that one more edge changes few."""

    def __init__(self, whole: HappensBefore, changes: Mapping[int, Sequence[Edge]]) -> None:
        """It starts as the whole order, but with other edges into some steps."""
        edges = list(whole.edges)
        for step, incoming in changes.items():
            edges[step] = incoming
        super().__init__(edges, whole.components)
        self._clocked = min(changes, default=len(edges))
        self.clocks[: self._clocked] = whole.clocks[: self._clocked]

    def _start(self) -> None:
        pass

    def advance_to(self, step: int) -> None:
        self._set_clocks(step + 1)

    def join(self, earlier: int, later: int) -> None:
        """Orders two steps that it has been advanced past. `edges` stays as it is."""
        clocks, cells, width = self.clocks, self._cells, self._width
        component = self.components[later]
        if self._clocked - later > _FEW_STEPS:
            since = clocks[later : self._clocked]
            np.maximum(since, clocks[earlier], out=since, where=since[:, component, None] >= later)
            return
        for step in range(later, self._clocked):
            if cells[step * width + component] >= later:
                clock = clocks[step]
                np.maximum(clock, clocks[earlier], out=clock)

    def bridges(
        self, earlier: int, groups: Sequence[Sequence[int]], places: Iterable[int]
    ) -> Iterator[tuple[int, int]]:
        """Each of these groups in which a step follows `earlier`, with that step.

        One in the same component is preferred.
        """
        cells, width, components = self._cells, self._width, self.components
        component = components[earlier]
        for place in places:
            found = None
            for step in groups[place]:
                if step >= earlier and cells[step * width + component] >= earlier:
                    if components[step] == component:
                        found = step
                        break
                    if found is None:
                        found = step
            if found is not None:
                yield place, found


def guaranteed_order(run: Run) -> HappensBefore:
    """What holds in every run that makes these calls. No time is looked at."""
    rules = OrderingRules(run, GuaranteedCalls)
    return HappensBefore(rules.edges, rules.components)


def observed_thread_order(run: Run) -> HappensBefore:
    """What would be guaranteed if unseen locks made the threads call in this run's order."""
    rules = OrderingRules(run, ObservedCalls)
    return HappensBefore(rules.edges, rules.components)
