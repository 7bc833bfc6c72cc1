"""Answers whether one operation is certain to finish before another starts."""

from collections.abc import Sequence

import numpy as np

from sync_widgets.order.rules import Rules
from sync_widgets.order.steps import Edge, main_step
from sync_widgets.order.threads import GuaranteedCalls, SeenCalls
from sync_widgets.trace.records import Op, Run


class Order:
    """A vector clock for each step: the last step in every lane that it follows, or is."""

    def __init__(self, edges: Sequence[Sequence[Edge]], lanes: Sequence[int]) -> None:
        self.edges = edges
        self.lanes = lanes
        clocks = self.clocks = np.full((len(lanes), max(lanes, default=0) + 1), -1, np.int32)
        for step, (lane, incoming) in enumerate(zip(lanes, edges, strict=True)):
            if lane:
                clock = clocks[step]
                for edge in incoming:
                    np.maximum(clock, clocks[edge.earlier], out=clock)
                clock[lane] = step

    def reaches(self, earlier: int, later: int) -> bool:
        return bool(self.clocks[later, self.lanes[earlier]] >= earlier)

    def before(self, first: Op, second: Op) -> bool:
        return first.id < second.id and self.reaches(main_step(first), main_step(second))


def guaranteed_order(run: Run) -> Order:
    """What holds in every run that makes these calls. No time is looked at."""
    rules = Rules(run, GuaranteedCalls)
    return Order(rules.edges, rules.lanes)


def order_as_threads_ran(run: Run) -> Order:
    """What would be guaranteed if unseen locks made the threads call in this run's order."""
    rules = Rules(run, SeenCalls)
    return Order(rules.edges, rules.lanes)
