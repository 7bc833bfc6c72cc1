"""`device-wide-sync`: a needed wait that also waited for unrelated work."""

from collections.abc import Iterator
from typing import NamedTuple

from sync_widgets.findings.evidence import Evidence, call_time, distinct, grouped, stream_id
from sync_widgets.findings.finding import Finding
from sync_widgets.findings.needed_waits import NeededWaits
from sync_widgets.findings.wording import (
    in_all,
    in_numba,
    line,
    listed,
    named,
    sentence,
    stream_code,
    stream_name,
)
from sync_widgets.readable import duration_text
from sync_widgets.trace.records import BLOCKING_STREAMS, Op, Stream

_LEAST_NS = 200_000
_LEAST_SHARE = 0.2  # of the time in the wait
_LOOK_BACK = 64  # operations, for a good example of the unrelated work


class _Excess(NamedTuple):
    wait: Op
    unrelated: Op
    ns: int


def find(evidence: Evidence, needed: NeededWaits) -> Iterator[Finding]:
    for waits in narrowable_lines(evidence, needed):
        excesses = [excess for wait in waits if (excess := _excess(wait, evidence, needed))]
        lost = sum(excess.ns for excess in excesses)
        if lost < max(_LEAST_NS, _LEAST_SHARE * sum(map(call_time, waits))):
            continue
        cost = f" That held the host {duration_text(lost)} longer{in_all(len(excesses))}."
        worst = max(excesses, key=lambda excess: excess.ns)
        pairs = [excess[:2] for excess in excesses]
        yield finding(waits, pairs, evidence, needed, worst[:2], cost)


def narrowable_lines(evidence: Evidence, needed: NeededWaits) -> list[list[Op]]:
    """The needed waits of each line."""
    kept = [wait for wait in needed.waits if needed.needed_steps.get(wait.id)]
    lines = grouped(kept, lambda wait: wait.source)
    return [waits for waits in lines if _can_be_narrowed(waits, evidence, needed)]


def covered_anyway(wait: Op, evidence: Evidence, needed: NeededWaits) -> set[int | None]:
    """The ids of the streams that the narrowest wait in its place would cover too."""
    work = [evidence.run.ops[step // 2] for step in needed.needed_steps[wait.id]]
    ids = set(map(stream_id, work))
    if any(op.stream and op.stream.kind == "legacy" for op in work):
        ids |= {stream.id for stream in evidence.run.streams if stream.kind in BLOCKING_STREAMS}
    return ids


def finding(
    waits: list[Op],
    excesses: list[tuple[Op, Op]],
    evidence: Evidence,
    needed: NeededWaits,
    example: tuple[Op, Op],
    cost: str = "",
) -> Finding:
    """`waits` are those of one line, and each excess is one of them with its unrelated work."""
    wait, unrelated = example
    streams = [stream for one, _ in excesses for stream in _needed_streams(one, evidence, needed)]
    whose = f", from thread {unrelated.thread}" * (unrelated.thread != wait.thread)
    message = (
        f"{sentence(named(wait))} is needed only for {listed(map(stream_name, streams))}. It "
        f"also waited for unrelated work in {stream_name(unrelated.stream)}{whose}, such as "
        f"{named(unrelated, wait)}.{cost}"
    )
    ops = distinct(op for excess in excesses for op in excess)
    fix = _fix(wait, [_needed_streams(one, evidence, needed) for one in waits])
    return Finding("device-wide-sync", message, fix, ops, len(excesses))


def _needed_streams(wait: Op, evidence: Evidence, needed: NeededWaits) -> list[Stream | None]:
    steps = sorted(needed.needed_steps[wait.id])
    return list(dict.fromkeys(evidence.run.ops[step // 2].stream for step in steps))


def _can_be_narrowed(waits: list[Op], evidence: Evidence, needed: NeededWaits) -> bool:
    """No code can name the per-thread stream of another thread."""
    ops = evidence.run.ops
    work = ((wait, ops[step // 2]) for wait in waits for step in needed.needed_steps[wait.id])
    return not any(
        op.stream and op.stream.kind == "per-thread" and op.thread != wait.thread
        for wait, op in work
    )


def _excess(wait: Op, evidence: Evidence, needed: NeededWaits) -> _Excess | None:
    times, ops = evidence.finish_times, evidence.run.ops
    could_end, others = wait.call_start, []
    pending = [s for s in needed.awaited(wait, evidence.seen_order) if times[s] > could_end]
    if needed.needed_steps[wait.id].issuperset(pending):
        return None
    covered = covered_anyway(wait, evidence, needed)
    for step in pending:
        if stream_id(ops[step // 2]) in covered:
            could_end = max(could_end, times[step])
        else:
            others.append(step)
    last = max(others, key=times.__getitem__, default=None)
    if last is None or (ns := min(times[last], wait.call_end) - could_end) <= 0:
        return None
    nearby = ops[max(0, last // 2 - _LOOK_BACK) : last // 2 + 1]
    stream = stream_id(ops[last // 2])
    recent = [op for op in nearby if op.stream and op.stream.id == stream and op.end > could_end]
    longest = max(recent, key=lambda op: op.end - op.start, default=ops[last // 2])
    return _Excess(wait, longest, ns)


def _fix(wait: Op, streams_by_call: list[list[Stream | None]]) -> str:
    def code(streams: list[Stream | None]) -> str:
        return "; ".join(f"{stream_code(s, in_numba(wait))}.synchronize()" for s in streams)

    if len(set(map(code, streams_by_call))) == 1:
        return f"On {line(wait)}, write `{code(streams_by_call[0])}` instead."
    example = code(streams_by_call[0])
    return f"On {line(wait)}, wait only for the streams of each round, as in `{example}`."
