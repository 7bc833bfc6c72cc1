"""Each step's critical predecessor: the GPU work or other thread that it waited for last."""

from typing import TYPE_CHECKING, NamedTuple

from sync_widgets.analysis.happens_before.rules import OrderingRules
from sync_widgets.analysis.happens_before.steps import Reason, op_id_of
from sync_widgets.trace.records import Run

if TYPE_CHECKING:  # it imports NumPy, which starting the command line does not need
    from sync_widgets.analysis.happens_before.vector_clocks import HappensBefore

_OWN_THREAD = ("program", "launch", "seen")


class Cause(NamedTuple):
    earlier: int  # a step
    reason: Reason
    held_up: bool  # in this run, that step was unfinished when this one's call began


def finish_times(run: Run, order: "HappensBefore | OrderingRules") -> list[int]:
    """By step. A record or a stream's wait is not timed, and ends with what it follows."""
    times: list[int] = []
    for op in run.ops:
        if not (finish := op.device_end):
            finish = op.call_start
            for earlier, reason in order.edges[len(times)]:
                if reason != "launch" and times[earlier] > finish:
                    finish = times[earlier]
        times += (finish, op.call_end)
    return times


def causes(
    run: Run, order: "HappensBefore | OrderingRules", times: list[int] | None = None
) -> dict[int, Cause]:
    """By step. Following them from one step to the next gives its chain of reasons."""
    times, found = times or finish_times(run, order), {}
    for step, incoming in enumerate(order.edges):
        if edges := [edge for edge in incoming if edge.reason not in _OWN_THREAD]:
            last = max(edges, key=lambda edge: (times[edge.earlier], edge.earlier))
            found[step] = Cause(*last, times[last.earlier] > run.ops[op_id_of(step)].call_start)
    return found
