"""Finds a label by its name, and the GPU work that was launched inside it."""

import collections
import difflib
import string
from collections.abc import Sequence
from typing import NamedTuple

from sync_widgets.analysis.happens_before.threads import GuaranteedCalls, thread_id
from sync_widgets.analysis.observed.breakdown.critical_path import Moment
from sync_widgets.analysis.observed.breakdown.host_calls import HostCalls
from sync_widgets.analysis.observed.breakdown.segments import has_run
from sync_widgets.common.formatting import counted, listed, shortened
from sync_widgets.trace.records import Op, Run

_MOST_NAMED = 6
_BEFORE_A_NUMBER = " #:=_-"


class Labelled(NamedTuple):
    work: list[Op]
    spans: list[tuple[int, Moment]]  # from a label's start until it and its work had ended
    guessed: int  # how much of the work only its time puts inside the label


def labels_by_name(run: Run) -> dict[str, list[Op]]:
    """Loops number their labels, so `Step` also stands for `Step#1` and for `Step 2`."""
    named, numbered = collections.defaultdict(list), collections.defaultdict(list)
    for op in run.ops:
        if op.kind == "label":
            named[op.name].append(op)
            without_number = op.name.rstrip(string.digits)
            stem = without_number.rstrip(_BEFORE_A_NUMBER)
            if stem and stem != without_number != op.name:
                numbered[stem].append(op)
    return numbered | named


def occurrences(run: Run, name: str, occurrence: int | None) -> list[Op]:
    by_name = labels_by_name(run)
    if name not in by_name:
        raise ValueError(f"There is no label {_quoted(name)}. {_suggestion(name, list(by_name))}")
    found = by_name[name]
    if occurrence is None:
        return found
    if not -len(found) <= occurrence < len(found):
        raise ValueError(
            f"The label {_quoted(name)} occurs {counted(len(found), 'time')}, counted from 0, "
            f"so it has no occurrence {occurrence}."
        )
    return [found[occurrence]]


def labelled(run: Run, labels: Sequence[Op], calls: HostCalls) -> Labelled:
    """Work belongs to a label if its thread launched it, or a thread that it handed over to."""
    ends = {label.id: Moment(label.call_end, label, False) for label in labels}
    open_labels: dict[int, Op] = {}  # by thread, the outermost
    handoffs, work, guessed = GuaranteedCalls(), [], 0
    for op in run.ops[labels[0].id :]:
        thread = thread_id(op)
        handoffs.begin(op, thread)
        if op.id in ends:
            if thread not in open_labels or op.call_end > open_labels[thread].call_end:
                open_labels[thread] = op
        elif has_run(op):
            open_labels = {t: at for t, at in open_labels.items() if op.call_start < at.call_end}
            if not open_labels and op.id > labels[-1].id:
                break
            owners = [at for t, at in open_labels.items() if handoffs.last_known(op, t) >= at.id]
            if not owners:
                away = (t for t in open_labels if calls.may_wait_unseen(t, thread, op.call_start))
                owners = [open_labels[t] for t in away]
                guessed += bool(owners)
            work += [op] * bool(owners)
            for label in owners:
                if op.end > ends[label.id].time:
                    ends[label.id] = Moment(op.end, op, True)
    return Labelled(work, [(label.call_start, ends[label.id]) for label in labels], guessed)


def _suggestion(name: str, names: list[str]) -> str:
    if not names:
        return "This trace has none: name a span with `with sw.label(...)`, or an NVTX range."
    folded = {shortened(each).casefold(): each for each in names}
    wanted = shortened(name).casefold()
    near = [each for each in folded if wanted in each] or difflib.get_close_matches(wanted, folded)
    if near:
        return f"Did you mean {' or '.join(_quoted(folded[each]) for each in near[:3])}?"
    return f"The trace has {listed(map(_quoted, names), _MOST_NAMED)}."


def _quoted(name: str) -> str:
    return repr(shortened(name))
