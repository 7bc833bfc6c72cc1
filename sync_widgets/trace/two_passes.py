"""Joins two runs of one program: what the checks saw in one, and the times of the other."""

import collections
import itertools
import operator
from collections.abc import Iterator
from dataclasses import replace

from sync_widgets.trace.records import HANDOFFS, Op, Run

_SEEN_BY_CHECKS = (*HANDOFFS, "host-access", "clock-read")
_HOUSEKEEPING = ("cuStreamCreate", "cuStreamCreateWithPriority", "cuStreamDestroy")
_AT_ONCE_NS = 1_000_000  # the checks themselves take much of this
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
    ours, theirs = ([op for op in run.ops if _is_compared(op)] for run in (checked, timed))
    if obstacle := _obstacle(checked, timed, ours, theirs):
        note = f"These times include the cost of the checks, since {obstacle}."
        return replace(checked, notes=(*checked.notes, note))
    pairs = list(zip(ours, theirs, strict=True))
    checked_as = {other.id: own for own, other in pairs}
    threads = {other.thread: own.thread for own, other in pairs}
    accesses = _accesses_after(checked, {own.id: other for own, other in pairs})
    ops: list[Op] = []
    ids: dict[int, int] = {}
    for other in timed.ops:
        if own := checked_as.get(other.id):
            for op in (_timed_as(own, other), *accesses[own.id]):
                ids[op.id] = len(ops)
                ops.append(op)
        else:
            ops.append(replace(other, thread=threads.get(other.thread, checked.threads[0])))
    numbered = (
        replace(
            op,
            id=index,
            parent=None if op.parent is None else ids[op.parent],
            after=op.after and tuple(ids[earlier] for earlier in op.after),
        )
        for index, op in enumerate(ops)
    )
    notes = tuple(dict.fromkeys((*checked.notes, *timed.notes)))
    return replace(checked, ops=tuple(numbered), host_end=timed.host_end, notes=notes)


def _is_compared(op: Op) -> bool:
    """Either run may have the others or not: no order follows from them."""
    is_housekeeping = op.api in _HOUSEKEEPING and not op.error
    return op.kind not in ("compile", "stall", *_SEEN_BY_CHECKS) and not is_housekeeping


def _timed_as(own: Op, other: Op) -> Op:
    return replace(own, **{name: getattr(other, name) for name in _TIMES})


def _followed_by(run: Run) -> Iterator[tuple[Op | None, Op]]:
    """Each step that only the checks saw, with the call or label that it follows at once."""
    last = None
    for op in run.ops:
        if op.kind in _SEEN_BY_CHECKS:
            is_prompt = last and op.call_start - _moment(last, op) < _AT_ONCE_NS
            is_placed = op.kind == "host-access" and last and last.thread == op.thread
            yield last if is_prompt and is_placed else None, op
        elif _is_compared(op):
            last = op


def _moment(earlier: Op, access: Op) -> int:
    """When the host went on from it. An access may lie inside a label."""
    is_inside = earlier.kind == "label" and access.call_start < earlier.call_end
    return earlier.call_start if is_inside else earlier.call_end


def _accesses_after(checked: Run, timed_as: dict[int, Op]) -> dict[int, list[Op]]:
    """The timed run did not see the host's accesses. Each stands where the step before it ends."""
    found: dict[int, list[Op]] = collections.defaultdict(list)
    for last, access in _followed_by(checked):
        assert last is not None
        timed = timed_as[last.id]
        time = timed.call_end if _moment(last, access) == last.call_end else timed.call_start
        found[last.id].append(replace(access, call_start=time, call_end=time))
    return found


def _obstacle(checked: Run, timed: Run, ours: list[Op], theirs: list[Op]) -> str | None:
    if len({(run.provenance.card, run.provenance.driver) for run in (checked, timed)}) > 1:
        return "the timed run was on another GPU"
    if not (checked.is_complete and timed.is_complete) or checked.exit_error or timed.exit_error:
        return "one of the two runs is incomplete"
    if checked.device_spans or checked.delays:
        return "other times have been added to them"
    if unseen := next((op for last, op in _followed_by(checked) if not last), None):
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
