"""Joins two runs of one program: what the checks saw in one, and the times of the other."""

import itertools
import operator
from dataclasses import replace

from sync_widgets.trace.records import HANDOFFS, Op, Run

_ONLY_TIME = ("compile", "stall")  # a run may have these or not, and nothing follows from them
_SEEN_BY_CHECKS = (*HANDOFFS, "host-access", "clock-read")
_TIMES = ("call_start", "call_end", "device_start", "device_end", "overhead")
_what_it_does = operator.attrgetter(
    *("kind", "api", "symbol", "grid", "block", "bytes", "direction", "memory", "ready", "error")
)


def with_times(checked: Run, timed: Run) -> Run:
    """Where the two cannot be joined, `checked` keeps its own times, with a note that says why."""
    if "accesses" not in checked.watched or not timed.is_times_only:
        raise ValueError(
            "Call `with_times_of` on a trace with checks, and give it one that "
            "`sw.capture(check=False)` took of the same code."
        )
    ours, theirs = ([op for op in run.ops if op.kind not in _ONLY_TIME] for run in (checked, timed))
    if obstacle := _obstacle(checked, timed, ours, theirs):
        note = f"These times include the cost of the checks, since {obstacle}."
        return replace(checked, notes=(*checked.notes, note))
    ids = {own.id: other.id for own, other in zip(ours, theirs, strict=True)}
    threads = {other.thread: own.thread for own, other in zip(ours, theirs, strict=True)}
    main = next(iter(checked.threads), None)
    ops = [replace(op, thread=threads.get(op.thread, main)) for op in timed.ops]
    for own, other in zip(ours, theirs, strict=True):
        ops[other.id] = replace(
            own,
            id=other.id,
            parent=other.parent,
            after=own.after and tuple(ids[earlier] for earlier in own.after),
            **{name: getattr(other, name) for name in _TIMES},
        )
    notes = tuple(dict.fromkeys((*checked.notes, *timed.notes)))
    return replace(checked, ops=tuple(ops), host_end=timed.host_end, notes=notes)


def _obstacle(checked: Run, timed: Run, ours: list[Op], theirs: list[Op]) -> str | None:
    if len({(run.provenance.card, run.provenance.driver) for run in (checked, timed)}) > 1:
        return "the timed run was on another GPU"
    if not (checked.is_complete and timed.is_complete) or checked.exit_error or timed.exit_error:
        return "one of the two runs is incomplete"
    if checked.device_spans or checked.delays:
        return "other times have been added to them"
    if unseen := next((op for op in ours if op.kind in _SEEN_BY_CHECKS), None):
        return f"a run without checks has no time for the {_described(unseen)}"
    for own, other in itertools.zip_longest(_steps(ours), _steps(theirs)):
        if not (own and other and own[1:] == other[1:]):
            return f"the timed run made other calls, from the {_described((own or other)[0])} on"
    timed_as = {own.id: other for own, other in zip(ours, theirs, strict=True)}
    edges = ((timed_as[at], timed_as[op.id]) for op in ours for at in op.after or ())
    if any(first.end > second.end for first, second in edges):
        return "a graph's branches ran in another order in the timed run"
    return None


def _steps(ops: list[Op]) -> list[tuple[Op, object, tuple[int, ...]]]:
    """Each with what it does, and its thread, stream and event as numbered by their first uses."""
    numbers: dict[object, int] = {}
    return [
        (
            op,
            (_what_it_does(op), op.kind == "label" and op.name, op.stream and op.stream.kind),
            tuple(
                numbers.setdefault(one, len(numbers)) for one in (op.thread, op.stream, op.event)
            ),
        )
        for op in ops
    ]


def _described(op: Op) -> str:
    name = f"kernel `{op.name}`" if op.kind == "kernel" else op.name
    return f"{name} on line {op.source.line}" if op.source else name
