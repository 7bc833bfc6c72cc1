"""The GPU work of a label: its own thread's, and what other threads are shown to do for it."""

import collections
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sync_widgets.analysis.happens_before.threads import GuaranteedCalls, thread_id
from sync_widgets.analysis.observed.breakdown.critical_path import Moment
from sync_widgets.analysis.observed.breakdown.host_calls import HostCalls
from sync_widgets.analysis.observed.breakdown.segments import has_run
from sync_widgets.trace.records import Op, Run


class Labelled(NamedTuple):
    work: list[Op]
    spans: list[tuple[int, Moment]]  # from a label's start until it and its work had ended
    of_autograd: int  # how much of the work is from an autograd thread
    left_out: int  # how much other threads launched meanwhile, and might have been for it


def labelled(run: Run, labels: Sequence[Op], calls: HostCalls) -> Labelled:
    ends = {label.id: Moment(label.call_end, label, False) for label in labels}
    work: dict[int, Op] = {}
    unproven = set()
    for op, label in _claims(run, labels, calls):
        if label is None:
            unproven.add(op.id)
            continue
        work[op.id] = op
        if op.end > ends[label.id].time:
            ends[label.id] = Moment(op.end, op, True)
    threads = {*map(thread_id, labels)}
    helpers = (op for op in work.values() if thread_id(op) not in threads)
    return Labelled(
        list(work.values()),
        [(label.call_start, ends[label.id]) for label in labels],
        of_autograd=sum(op.id in calls.backward_callers for op in helpers),
        left_out=len(unproven - work.keys()),
    )


def _claims(run: Run, labels: Sequence[Op], calls: HostCalls) -> Iterator[tuple[Op, Op | None]]:
    """Work with a label that it belongs to, or with None if the trace cannot say."""
    chosen, end = {label.id for label in labels}, max(label.call_end for label in labels)
    open_labels: dict[int, Op] = {}  # by thread, the outermost
    handoffs, errands = GuaranteedCalls(), _Errands()
    unawaited: dict[int, list[Op]] = collections.defaultdict(list)  # by label, its workers' work
    for op in run.ops[labels[0].id :]:
        if op.call_start > end and op.id > labels[-1].id:
            break
        thread = thread_id(op)
        handoffs.begin(op, thread)
        open_labels = {t: at for t, at in open_labels.items() if op.call_start < at.call_end}
        own = open_labels.get(thread)
        if op.id in chosen:
            if not own or op.call_end > own.call_end:
                open_labels[thread] = op
        elif op.kind == "thread-signal":
            errands.give(op, own)
        elif op.kind == "thread-resume":
            errands.take(op)
            for each in unawaited.pop(own.id, ()) if own else ():
                if handoffs.last_known(op, thread_id(each)) >= each.id:
                    yield each, own
                elif own:
                    unawaited[own.id].append(each)
        elif has_run(op):
            serves = {thread, calls.backward_callers.get(op.id, thread)}
            for other, label in open_labels.items():
                is_unseen = other != thread and calls.may_wait_unseen(other, thread, op.call_start)
                if other in serves or (is_unseen and None in serves):
                    yield op, label
                elif label.id in errands.of(thread):
                    unawaited[label.id].append(op)
                elif is_unseen and op.thread:
                    yield op, None


class _Errands:
    """The labels that have handed work to each thread. A worker's next job replaces its last."""

    def __init__(self) -> None:
        self._given: dict[int, set[int]] = {}  # by signal
        self._taken: dict[int, dict[str, set[int]]] = collections.defaultdict(dict)

    def of(self, thread: int) -> set[int]:
        return set().union(*self._taken[thread].values())

    def give(self, signal: Op, label: Op | None) -> None:
        self._given[signal.id] = {label.id} if label else self.of(thread_id(signal))

    def take(self, resume: Op) -> None:
        taken = self._taken[thread_id(resume)]
        if resume.name == "submitted job":  # a pool's thread is started for whoever comes first
            taken.clear()
        taken[resume.name] = set().union(*(self._given.get(s, ()) for s in resume.after or ()))
