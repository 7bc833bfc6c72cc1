"""Joins two runs of one program: what the checks saw in one, and the times of the other."""

import bisect
import collections
import itertools
import operator
from dataclasses import replace

from sync_widgets.trace.records import HANDOFFS, Op, Run

_SEEN_BY_CHECKS = (*HANDOFFS, "host-access", "clock-read")
_HOUSEKEEPING = ("cuStreamCreate", "cuStreamCreateWithPriority", "cuStreamDestroy")
_AT_ONCE_NS = 1_000_000
_TIMES = ("call_start", "call_end", "device_start", "device_end", "overhead")
_what_it_does = operator.attrgetter(
    "kind", "api", "symbol", "grid", "block", "bytes", "direction", "memory", "error"
)


class _MismatchError(Exception):
    """Its text says why the two runs cannot be joined."""


def with_times(checked: Run, timed: Run) -> Run:
    """Where the two cannot be joined, `checked` keeps its own times, with a note that says why."""
    if "accesses" not in checked.watched or not timed.is_times_only:
        raise ValueError(
            "Call `with_times_of` on a trace with checks, and give it one that "
            "`sw.capture(check=False)` took of the same code."
        )
    try:
        _require_alike(checked, timed)
        ops = _joined(checked, timed, _paired(checked, timed))
    except _MismatchError as reason:
        note = f"These times include the cost of the checks, since {reason}."
        return replace(checked, notes=(*checked.notes, note))
    notes = tuple(dict.fromkeys((*checked.notes, *timed.notes)))
    return replace(checked, ops=ops, host_end=timed.host_end, notes=notes)


def _require_alike(checked: Run, timed: Run) -> None:
    if len({(run.provenance.card, run.provenance.driver) for run in (checked, timed)}) > 1:
        raise _MismatchError("the timed run was on another GPU")
    if not (checked.is_complete and timed.is_complete) or checked.exit_error or timed.exit_error:
        raise _MismatchError("one of the two runs is incomplete")
    if checked.device_spans or checked.delays:
        raise _MismatchError("other times have been added to them")
    for op in checked.ops:
        if op.kind in (*HANDOFFS, "clock-read"):
            what = "reads a clock" if op.kind == "clock-read" else "hands work between threads"
            raise _MismatchError(f"the code {what}{_where(op)}, which only the checks can time")


def _is_compared(op: Op) -> bool:
    """Either run may have the others or not: no order follows from them."""
    is_idle = (op.api in _HOUSEKEEPING and not op.error) or op.ready is False
    return op.kind not in ("compile", "stall", *_SEEN_BY_CHECKS) and not is_idle


def _paired(checked: Run, timed: Run) -> list[tuple[Op, Op]]:
    ours, theirs = (list(filter(_is_compared, run.ops)) for run in (checked, timed))
    same: dict[tuple[bool, object], object] = {}  # both ways, between the runs' streams and events

    def matches(own: Op, other: Op) -> bool:
        # With checks, the calls of a library's own threads are given to the thread that waits.
        threads = [(own.thread, other.thread)] * bool(other.source)
        pairs = [(own.stream, other.stream), (own.event, other.event), *threads]
        return _what_it_does(own) == _what_it_does(other) and all(
            same.setdefault((True, a), b) == b and same.setdefault((False, b), a) == a
            for a, b in pairs
        )

    for own, other in itertools.zip_longest(ours, theirs):
        if not (own and other and matches(own, other)):
            first = own or other
            name = (
                f"{first.kind} `{first.name}`" if first.kind in ("kernel", "label") else first.name
            )
            raise _MismatchError(
                f"the timed run made other calls, from the {name}{_where(first)} on"
            )
    timed_as = {own.id: other for own, other in zip(ours, theirs, strict=True)}
    if any(timed_as[at].end > timed_as[op.id].end for op in ours for at in op.after or ()):
        raise _MismatchError("a graph's branches ran in another order in the timed run")
    return list(zip(ours, theirs, strict=True))


def _joined(checked: Run, timed: Run, pairs: list[tuple[Op, Op]]) -> tuple[Op, ...]:
    checked_as = {other.id: own for own, other in pairs}
    places = ("thread", "stream", "event")
    ours = {getattr(other, name): getattr(own, name) for own, other in pairs for name in places}
    accesses = _accesses_after(checked, timed, {own.id: other for own, other in pairs})
    ops: list[Op] = []
    ids: dict[int, int] = {}
    for other in timed.ops:
        if own := checked_as.get(other.id):
            taken = (*_TIMES, "name") if own.kind == "label" else _TIMES  # which may count rounds
            own = replace(own, **{name: getattr(other, name) for name in taken})
            for op in (own, *accesses[own.id]):
                ids[op.id] = len(ops)
                ops.append(op)
        elif all(place is None or place in ours for place in (other.stream, other.event)):
            ops.append(
                replace(
                    other,
                    thread=ours.get(other.thread, checked.threads[0]),
                    stream=other.stream and ours[other.stream],
                    event=other.event and ours[other.event],
                    invocation=None,
                )
            )
    return tuple(
        replace(
            op,
            id=index,
            parent=None if op.parent is None else ids[op.parent],
            after=op.after and tuple(ids[earlier] for earlier in op.after),
        )
        for index, op in enumerate(ops)
    )


def _accesses_after(checked: Run, timed: Run, timed_as: dict[int, Op]) -> dict[int, list[Op]]:
    """The timed run did not see the host's accesses. Each stands where the step before it ends."""
    moments = sorted(
        {timed.host_end, *(t for op in timed.ops for t in (op.call_start, op.call_end))}
    )
    found: dict[int, list[Op]] = collections.defaultdict(list)
    last = None
    for op in checked.ops:
        if op.kind == "host-access":
            if last is None or last.thread != op.thread:
                raise _MismatchError(_unplaced(op))
            is_inside = last.kind == "label" and op.call_start < last.call_end
            went_on = operator.attrgetter("call_start" if is_inside else "call_end")
            time = went_on(timed_as[last.id])
            following = moments[min(bisect.bisect(moments, time), len(moments) - 1)]
            if min(op.call_start - went_on(last), following - time) > _AT_ONCE_NS:
                raise _MismatchError(_unplaced(op))
            found[last.id].append(replace(op, call_start=time, call_end=time, overhead=None))
        elif op.id in timed_as:
            last = op
    return found


def _unplaced(access: Op) -> str:
    return (
        f"the {access.name}{_where(access)} does not follow a CUDA call at once, and so has no "
        "time in the timed run. Put that line in a `sw.label`"
    )


def _where(op: Op) -> str:
    return f" on line {op.source.line}" if op.source else ""
